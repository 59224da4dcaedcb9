//! Which child? How a parent chooses among its children for each job.

mod process;
mod router;

use std::{fmt, str::FromStr, sync::Arc};

use hiersim_base::input::{InputError, choose};
use process::ProcessRouter;
pub use router::{Child, Children, Handover, Router};

use crate::policy::{PolicyCommand, PolicyError, PolicyInstance, Remote};

macro_rules! built_in {
    ($($name:literal => $file:ident :: $router:ident,)+) => {
        $(mod $file;)+

        impl Routing {
            /// The built-in names, with commas between them.
            pub(crate) const NAMES: &str = concat!($(", ", $name),+).split_at(2).1;

            /// The first is the default.
            pub(crate) fn built_in() -> Vec<Routing> {
                vec![$(Routing {
                    is_built_in: true,
                    ..Routing::custom($name, |_| Ok($file::$router::default()))
                }),+]
            }
        }
    };
}

built_in! {
    "round-robin" => round_robin::RoundRobin,
    "least-loaded" => least_loaded::LeastLoaded,
    "pull" => pull::Pull,
    "steal" => steal::Steal,
    "random" => random::Random,
}

type MakeRouter = dyn Fn(&PolicyInstance) -> Result<Box<dyn Router>, PolicyError> + Send + Sync;

/// How parents choose a child for each job. Parse `round-robin`, `least-loaded`, `pull`, `steal` or
/// `random`, or bring a [`Router`].
#[derive(Clone)]
pub struct Routing {
    name: Arc<str>,
    make_router: Arc<MakeRouter>,
    is_built_in: bool,
}

impl Routing {
    /// A routing of your own. `make_router` is called once in each run for each parent that uses it.
    pub fn custom<R: Router + 'static>(
        name: &str,
        make_router: impl Fn(&PolicyInstance) -> Result<R, PolicyError> + Send + Sync + 'static,
    ) -> Routing {
        Routing {
            name: name.into(),
            make_router: Arc::new(move |parent| Ok(Box::new(make_router(parent)?))),
            is_built_in: false,
        }
    }

    pub(crate) fn of_command(command: &PolicyCommand) -> Routing {
        let own = command.clone();
        Routing::custom(&command.name, move |parent| {
            ProcessRouter::new(Remote::new(&own, "routing", parent))
        })
    }

    pub(crate) fn router(&self, parent: &PolicyInstance) -> Result<Box<dyn Router>, PolicyError> {
        (self.make_router)(parent)
    }

    /// Such a router goes only by the children that accept a job, so it can be shown just those.
    pub(crate) fn is_built_in(&self) -> bool {
        self.is_built_in
    }

    /// Whether its routers may go by the pull depth.
    pub(crate) fn may_pull(&self) -> bool {
        !self.is_built_in || self.name() == "pull"
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }
}

impl Default for Routing {
    fn default() -> Routing {
        Routing::built_in().swap_remove(0)
    }
}

impl FromStr for Routing {
    type Err = InputError;

    fn from_str(name: &str) -> Result<Routing, InputError> {
        let all = Routing::built_in();
        let named = Vec::from_iter(all.iter().map(|one| (one.name(), one)));
        choose("routing", name, &named).cloned()
    }
}

impl fmt::Display for Routing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.name)
    }
}

impl fmt::Debug for Routing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
