//! What a search may vary, and how long it may take.

use std::{
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use hiersim_base::input::InputError;
use hiersim_engine::{
    cost::Client,
    settings::{Key, Resize, Setting, WideJobs},
};

use crate::sweep::{Plan, Settings, Study, shapes::AUTO};

const DEFAULT_TIME: Duration = Duration::from_secs(10);
/// Those that may have several values.
const OPEN_SETTINGS: [Setting; 7] = [
    Setting::Shape,
    Setting::Breadth,
    Setting::Depth,
    Setting::Windows,
    Setting::Routing,
    Setting::Order,
    Setting::Seed,
];

/// When a search stops, unless it finds nothing better before. With neither limit, it has 10 s.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    /// Wall time. What [`Plan::for_advice`] took to read the inputs counts too.
    pub time: Option<Duration>,
    /// Simulations of the search, with flat's. A plan takes one for each seed, or one estimate.
    /// The finalists' runs come on top. With only this limit, the advice repeats exactly.
    pub runs: Option<NonZeroUsize>,
}

impl Budget {
    /// The limit on wall time that applies.
    pub fn time_limit(&self) -> Option<Duration> {
        self.time.or(self.runs.is_none().then_some(DEFAULT_TIME))
    }
}

impl Plan {
    /// The case that `hiersim advise` makes of these settings.
    ///
    /// Shapes, routings or orders that they give limit the search to those, and flat. Unless they
    /// say otherwise, it tries only what the launch script can run. `nodes` and `bundle` may be
    /// `auto`. If the tasks have commands, it is the same as [`Plan::for_script`].
    pub fn for_advice(settings: &Settings) -> Result<Plan, InputError> {
        Plan::to_advise_on(settings, false)
    }

    /// The case of `hiersim advise --script`. By default the launch script submits the tasks, and
    /// `bundle` is `auto`.
    pub fn for_script(settings: &Settings) -> Result<Plan, InputError> {
        Plan::to_advise_on(settings, true)
    }

    fn to_advise_on(settings: &Settings, is_for_script: bool) -> Result<Plan, InputError> {
        let began = Instant::now();
        let mut study = with_wide_jobs(settings.load_study()?);
        let mut searched = Vec::from_iter(study.take_auto_nodes().then_some(Setting::Nodes));
        if !searched.is_empty() && !study.has(Setting::Deadline) {
            return Err(InputError::new(
                "`nodes` is `auto`, but there is no deadline to size the allocation for",
                "add the time by which the work must be done, as in --deadline 2h",
            ));
        }
        let bundles = study.axes.get(&Setting::Bundle.into());
        if bundles.is_some_and(|axis| axis.values == [AUTO]) {
            study.axes.remove(&Setting::Bundle.into());
            searched.push(Setting::Bundle);
        }
        let mut plan = Plan::new(study)?.into_advisable()?;
        if is_for_script || plan.workloads[0].has_commands() {
            plan.default_to(Setting::Client, Client::Script.name());
            searched.extend((!plan.study.has(Setting::Bundle)).then_some(Setting::Bundle));
        }
        if searched.contains(&Setting::Nodes) {
            // It refuses a machine that has no nodes.
            plan.machines[0].with_nodes(1)?;
        }
        (plan.searched, plan.reading_time) = (searched, began.elapsed());
        Ok(plan)
    }

    /// Changes nothing in a plan from [`Plan::for_advice`].
    pub(super) fn into_advisable(mut self) -> Result<Plan, InputError> {
        if !self.study.has(Setting::WideJobs) {
            self = Plan::new(with_wide_jobs(self.study))?;
        }
        let open = OPEN_SETTINGS.map(Key::from);
        match self.varied().into_iter().find(|key| !open.contains(key)) {
            None => Ok(self),
            Some(key) => Err(InputError::new(
                format!("`advise` answers for one case, but `{key}` has several values"),
                if [Setting::Nodes, Setting::Bundle]
                    .iter()
                    .any(|&it| key == it)
                {
                    "give it one value or `auto`, or compare them with `hiersim sweep`"
                } else {
                    "give it one value, or compare them with `hiersim sweep`"
                },
            )),
        }
    }

    pub(super) fn searches(&self, setting: Setting) -> bool {
        self.searched.contains(&setting)
    }

    /// Empty if the search is to find the shape.
    pub(super) fn named_shapes(&self) -> &[String] {
        let shapes = self.study.axes.get(&Setting::Shape.into());
        if !self.study.has_tree() || shapes.is_some_and(|axis| axis.values == [AUTO]) {
            &[]
        } else {
            self.values(Setting::Shape)
        }
    }
}

fn with_wide_jobs(mut study: Study) -> Study {
    if !study.has(Setting::WideJobs) {
        // A tree that resizes is beyond the script anyway, and so need not turn jobs away.
        let resize = study.axes.get(&Setting::Resize.into());
        let is_on_demand = |value: &String| value.parse() == Ok(Resize::OnDemand);
        let wide_jobs = if resize.is_some_and(|axis| axis.values.iter().any(is_on_demand)) {
            WideJobs::Shrink
        } else {
            WideJobs::Reject
        };
        study.set(Setting::WideJobs, [wide_jobs.name()]);
    }
    study
}
