//! A jobspec, once it has been read and checked.

use hiersim_base::{input::InputError, time::Delay};

use super::{constraint::Constraint, count::Count};

pub(super) const SLOT: &str = "slot";
/// A slot that is taken instead of its siblings, under Fluxion's flexible traverser.
pub(super) const XOR_SLOT: &str = "xor_slot";

/// A request for resources.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Jobspec {
    #[doc(hidden)]
    pub resources: Vec<Resource>,
    /// `None` is until the horizon.
    #[doc(hidden)]
    pub duration: Option<Delay>,
    #[doc(hidden)]
    pub constraint: Option<Constraint>,
    /// What each selected node draws from the pools above it.
    #[doc(hidden)]
    pub demands: Vec<Demand>,
    /// The parts of a heterogeneous job in a log, each for nodes of its own. `resources` then has
    /// their totals.
    #[doc(hidden)]
    pub components: Vec<Jobspec>,
    /// For errors that show only against a machine.
    #[doc(hidden)]
    pub file: Option<String>,
}

/// One entry of `resources` or of a `with`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    #[doc(hidden)]
    pub type_name: String,
    #[doc(hidden)]
    pub count: Count,
    /// Whether it says `exclusive: true`.
    pub(crate) exclusive: bool,
    #[doc(hidden)]
    pub with: Vec<Resource>,
    /// Whether `with` may match at any depth, as the top level does. No file can say so; it is for
    /// requests made from a trace, which knows nothing of sockets.
    pub(crate) with_any_depth: bool,
    /// For a slot that can be filled in several ways: the counts of each way, by position in `with`.
    pub(crate) configs: Vec<SlotConfig>,
    pub(crate) label: Option<String>,
    pub(crate) line: u64,
}

/// Some of a slot's members, each by its position and with its count.
pub(crate) type SlotConfig = Vec<(usize, Count)>;

/// An amount for each node, such as watts, from one subsystem.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Demand {
    pub subsystem: String,
    pub per_node: u64,
    pub line: u64,
}

impl Jobspec {
    #[doc(hidden)]
    pub fn of(resources: Vec<Resource>) -> Jobspec {
        Jobspec {
            resources,
            duration: None,
            constraint: None,
            demands: Vec::new(),
            components: Vec::new(),
            file: None,
        }
    }

    /// Places an error on one of the jobspec's lines.
    pub(crate) fn locate(&self, line: u64, error: InputError) -> InputError {
        match &self.file {
            Some(file) => error.at_line(line).in_file(file),
            None => error.at_line(line),
        }
    }
}

impl Resource {
    #[doc(hidden)]
    pub fn shared(type_name: &str, count: u64) -> Resource {
        Resource {
            type_name: type_name.to_owned(),
            count: Count::exactly(count),
            exclusive: false,
            with: Vec::new(),
            with_any_depth: false,
            configs: Vec::new(),
            label: None,
            line: 0,
        }
    }

    #[doc(hidden)]
    pub fn exclusive(type_name: &str, count: u64) -> Resource {
        Resource {
            exclusive: true,
            ..Resource::shared(type_name, count)
        }
    }

    #[doc(hidden)]
    pub fn holding_at_any_depth(self, with: Vec<Resource>) -> Resource {
        Resource {
            with,
            with_any_depth: true,
            ..self
        }
    }

    pub(crate) fn is_slot(&self) -> bool {
        self.type_name == SLOT
    }
}
