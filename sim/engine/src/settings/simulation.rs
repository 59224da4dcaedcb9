//! The settings of one simulation.

use std::sync::Arc;

use hiersim_base::{
    input::{InputError, Limit, Source, named_enum},
    time::Delay,
};
use hiersim_resource::{
    machine::Machine,
    matcher::{MatchOptions, MatchPolicy},
};

use super::{Objective, failures::Failures};
use crate::{
    cost::{Brokers, Client, Clients, CostKind, CostProfile},
    hierarchy::{PerLevel, Shape},
    queue::{QueuePolicy, QueueSettings, Reservations},
    routing::Routing,
    workload::{ClassList, Workload},
};

/// One workload through one tree of instances on one machine.
///
/// Lists of policies give one for each level from the root, and the last repeats.
#[derive(Clone, Debug)]
pub struct Simulation {
    pub machine: Arc<Machine>,
    pub workload: Workload,
    pub shape: Shape,
    pub levels: Levels,
    /// Its policy is not used: `levels` has those.
    pub matching: MatchOptions,
    pub wide_jobs: WideJobs,
    pub(crate) resize: Resize,
    /// Under `on-demand`: how long a child keeps a node that it does not use.
    pub(crate) resize_idle: Delay,
    /// Under `pull`: how many jobs a leaf may hold beyond those that it can run.
    pub pull_depth: u64,
    pub client: Client,
    pub clients: Clients,
    pub(crate) brokers: Brokers,
    /// Multiplies the CPU times of every level's profile.
    pub(crate) cost_scale: f64,
    pub(crate) host_cores: Option<u32>,
    pub(crate) runtime_on_full_node: Option<Delay>,
    pub failures: Failures,
    /// From the first submission to the end of the allocation.
    pub(crate) deadline: Option<Delay>,
    /// It does not change the simulation. Without one, the jobs decide it.
    pub(crate) objective: Option<Objective>,
    /// Those whose jobs the objective counts. Empty for all jobs.
    pub(crate) objective_classes: ClassList,
    pub seed: u64,
}

/// What can differ from level to level, and from group to group in a hierarchy file.
#[derive(Clone, Debug)]
pub struct Levels {
    pub queue_policy: PerLevel<QueuePolicy>,
    pub queue_depth: PerLevel<Limit>,
    pub reservation_depth: Option<PerLevel<Limit>>,
    pub reservations: PerLevel<Reservations>,
    pub match_policy: PerLevel<MatchPolicy>,
    pub routing: PerLevel<Routing>,
    pub cost: PerLevel<CostProfile>,
    /// Those made to `cost`, which a group's own profile is to have too.
    cost_changes: Vec<CostChange>,
}

#[derive(Clone, Copy, Debug)]
pub enum CostChange {
    Free(CostKind),
    /// Multiplies the CPU costs.
    Scale(f64),
}

impl Levels {
    pub fn change_costs(&mut self, change: CostChange) {
        let changed = self.cost.values().iter().map(|profile| match change {
            CostChange::Free(kind) => profile.without(kind),
            CostChange::Scale(factor) => profile.scaled(factor),
        });
        self.cost = PerLevel::new(changed).unwrap_or_default();
        self.cost_changes.push(change);
    }

    /// For profiles that have just been replaced.
    pub(super) fn repeat_cost_changes(&mut self) {
        for change in std::mem::take(&mut self.cost_changes) {
            self.change_costs(change);
        }
    }

    /// Replaces one field of the cost profiles, with a value for each level.
    pub(crate) fn tune(&mut self, field: &str, values: &str) -> Result<(), InputError> {
        let values = PerLevel::parse(values, |value| Ok(value.to_owned()))?;
        let levels = 0..values.values().len().max(self.cost.values().len());
        let tuned = levels.map(|level| self.cost.at(level).tuned(field, values.at(level)));
        self.cost = PerLevel::new(tuned.collect::<Result<Vec<_>, _>>()?).unwrap_or_default();
        Ok(())
    }
}

/// What becomes of a job that is too wide for any leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideJobs {
    /// It runs higher up, once the children that it needs have finished and exited.
    Drain,
    /// The same, once the children have given up the nodes that it needs. They go on with the rest.
    Shrink,
    Reject,
}
named_enum!(WideJobs, "treatment of wide jobs", { Drain => "drain", Shrink => "shrink", Reject => "reject" });

/// Whether children give up nodes that they do not use, and ask for more when jobs wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resize {
    Never,
    OnDemand,
}
named_enum!(Resize, "way of resizing", { Never => "never", OnDemand => "on-demand" });

impl Simulation {
    /// A flat instance with Fluxion's default policies and the `flux` costs.
    pub fn new(machine: Arc<Machine>, workload: Workload) -> Simulation {
        Simulation {
            machine,
            workload,
            shape: Shape::default(),
            levels: Levels {
                queue_policy: PerLevel::default(),
                queue_depth: PerLevel::everywhere(QueueSettings::DEFAULT_DEPTH),
                reservation_depth: None,
                reservations: PerLevel::default(),
                match_policy: PerLevel::default(),
                routing: PerLevel::default(),
                cost: PerLevel::default(),
                cost_changes: Vec::new(),
            },
            matching: MatchOptions::default(),
            wide_jobs: WideJobs::Drain,
            resize: Resize::Never,
            resize_idle: Delay::from_secs(1),
            pull_depth: 0,
            client: Client::default(),
            clients: Clients::default(),
            brokers: Brokers::default(),
            cost_scale: 1.0,
            host_cores: None,
            runtime_on_full_node: None,
            failures: Failures::default(),
            deadline: None,
            objective: None,
            objective_classes: ClassList::default(),
            seed: 1,
        }
    }

    /// Whether nodes move between running instances. Children that can do that are never drained.
    pub fn is_elastic(&self) -> bool {
        self.shape.instance_count() > 1
            && (self.wide_jobs == WideJobs::Shrink || self.resize == Resize::OnDemand)
    }

    /// The tree of instances.
    pub fn shape(self, shape: Shape) -> Simulation {
        Simulation { shape, ..self }
    }

    /// What each step costs, at every level.
    pub fn cost(mut self, cost: CostProfile) -> Simulation {
        self.levels.cost = PerLevel::everywhere(cost);
        self
    }

    /// Who goes next, by level.
    pub fn queue_policies(mut self, policies: impl IntoIterator<Item = QueuePolicy>) -> Simulation {
        self.levels.queue_policy = PerLevel::new(policies).unwrap_or_default();
        self
    }

    /// Which resources are preferred, by level.
    pub fn match_policies(mut self, policies: impl IntoIterator<Item = MatchPolicy>) -> Simulation {
        self.levels.match_policy = PerLevel::new(policies).unwrap_or_default();
        self
    }

    /// How parents deal jobs to their children, by level.
    pub fn routings(mut self, routings: impl IntoIterator<Item = Routing>) -> Simulation {
        self.levels.routing = PerLevel::new(routings).unwrap_or_default();
        self
    }

    /// The seed of every random quantity.
    pub fn seed(self, seed: u64) -> Simulation {
        Simulation { seed, ..self }
    }

    /// The files and presets that it was made from, but for the machine's.
    pub fn sources(&self) -> Vec<Source> {
        let costs = self.levels.cost.values().iter().map(CostProfile::source);
        let events = self.failures.listed.iter().map(|(source, _)| source);
        costs
            .chain(events)
            .chain(self.shape.source())
            .cloned()
            .chain(self.workload.sources())
            .collect()
    }
}
