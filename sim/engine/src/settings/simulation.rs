//! The settings of one simulation.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hiersim_base::{
    input::{InputError, Inputs, Limit, Source, named_enum},
    time::Delay,
};
use hiersim_resource::{
    machine::Machine,
    matcher::{MatchOptions, MatchPolicy},
};

use super::{Objective, OwnPolicies, Setting, failures::Failures};
use crate::{
    cost::{Brokers, Client, Clients, CostKind, CostProfile},
    hierarchy::{PerLevel, Shape},
    policy::PolicyCommand,
    queue::{QueuePolicy, Reservations},
    routing::Routing,
    workload::{ClassList, Workload},
};

/// One workload through one tree of instances on one machine.
///
/// Lists of policies give one for each level from the root, and the last repeats.
#[derive(Clone, Debug)]
pub struct Simulation {
    #[doc(hidden)]
    pub machine: Arc<Machine>,
    #[doc(hidden)]
    pub workload: Workload,
    #[doc(hidden)]
    pub shape: Shape,
    #[doc(hidden)]
    pub levels: Levels,
    /// Its policy is not used: `levels` has those.
    #[doc(hidden)]
    pub matching: MatchOptions,
    #[doc(hidden)]
    pub wide_jobs: WideJobs,
    #[doc(hidden)]
    pub resize: Resize,
    /// Under `on-demand`: how long a child keeps a node that it does not use.
    pub(crate) resize_idle: Delay,
    /// Under `pull`: how many jobs a leaf may hold beyond those that it can run.
    #[doc(hidden)]
    pub pull_depth: u64,
    #[doc(hidden)]
    pub client: Client,
    #[doc(hidden)]
    pub clients: Clients,
    pub(crate) brokers: Brokers,
    /// Multiplies the CPU times of every level's profile.
    pub(crate) cost_scale: f64,
    pub(crate) host_cores: Option<u32>,
    pub(crate) runtime_on_full_node: Option<Delay>,
    #[doc(hidden)]
    pub failures: Failures,
    /// How often a job that has failed is tried again.
    #[doc(hidden)]
    pub retries: u8,
    /// The chance that an attempt fails.
    #[doc(hidden)]
    pub fail_rate: f64,
    /// The most tasks that one job runs.
    #[doc(hidden)]
    pub bundle: u32,
    /// From the first submission to the end of the allocation.
    #[doc(hidden)]
    pub deadline: Option<Delay>,
    /// It does not change the simulation. Without one, the jobs decide it.
    pub(crate) objective: Option<Objective>,
    /// Those whose jobs the objective counts. Empty for all jobs.
    pub(crate) objective_classes: ClassList,
    #[doc(hidden)]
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
    pub(super) own_policies: Arc<OwnPolicies>,
    /// The defaults of the site's configuration that no run can follow, and that nothing has replaced.
    pub(super) refused_defaults: BTreeMap<Setting, InputError>,
}

#[derive(Clone, Copy, Debug)]
pub enum CostChange {
    Free(CostKind),
    /// Multiplies the CPU costs.
    Scale(f64),
}

impl Levels {
    /// Fails if the site's configuration has a default that must be replaced, and was not.
    pub(crate) fn check_defaults(&self) -> Result<(), InputError> {
        let first = self.refused_defaults.values().next();
        first.cloned().map_or(Ok(()), Err)
    }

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
named_enum!(WideJobs, "action for wide jobs", { Drain => "drain", Shrink => "shrink", Reject => "reject" });

/// Whether children give up nodes that they do not use, and ask for more when jobs wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resize {
    Never,
    OnDemand,
}
named_enum!(Resize, "way of resizing", { Never => "never", OnDemand => "on-demand" });

impl Simulation {
    /// A flat instance with the defaults of `hiersim run`: the `flux` costs, and Fluxion's policies
    /// or those of the site's configuration, if the machine was read from one.
    ///
    /// If the site has a policy that cannot be simulated, a run fails unless it is given another.
    pub fn new(machine: Arc<Machine>, workload: Workload) -> Simulation {
        Simulation::blank(machine, workload).with_defaults()
    }

    /// Whatever has a default in the table of settings has only a placeholder here.
    fn blank(machine: Arc<Machine>, workload: Workload) -> Simulation {
        Simulation {
            machine,
            workload,
            shape: Shape::default(),
            levels: Levels {
                queue_policy: PerLevel::default(),
                queue_depth: PerLevel::everywhere(Limit::ALL),
                reservation_depth: None,
                reservations: PerLevel::default(),
                match_policy: PerLevel::default(),
                routing: PerLevel::default(),
                cost: PerLevel::default(),
                cost_changes: Vec::new(),
                own_policies: Arc::default(),
                refused_defaults: BTreeMap::new(),
            },
            matching: MatchOptions::default(),
            wide_jobs: WideJobs::Reject,
            resize: Resize::Never,
            resize_idle: Delay::ZERO,
            pull_depth: 0,
            client: Client::default(),
            clients: Clients::default(),
            brokers: Brokers::default(),
            cost_scale: 0.0,
            host_cores: None,
            runtime_on_full_node: None,
            failures: Failures::default(),
            retries: 0,
            fail_rate: 0.0,
            bundle: 1,
            deadline: None,
            objective: None,
            objective_classes: ClassList::default(),
            seed: 0,
        }
    }

    /// Whether nodes move between running instances. Children that can do that are never drained.
    #[doc(hidden)]
    pub fn is_elastic(&self) -> bool {
        self.shape.instance_count() > 1
            && (self.wide_jobs == WideJobs::Shrink || self.resize == Resize::OnDemand)
    }

    /// Whether a job that no leaf can hold is rejected. The launch script never drains a child.
    #[doc(hidden)]
    pub fn rejects_wide_jobs(&self) -> bool {
        match self.wide_jobs {
            WideJobs::Reject => true,
            WideJobs::Drain => self.workload.has_commands() && !self.is_elastic(),
            WideJobs::Shrink => false,
        }
    }

    pub(crate) fn check_bundles(&self) -> Result<(), InputError> {
        if self.bundle > 1 && self.runtime_on_full_node.is_some() {
            return Err(InputError::new(
                "the run times of bundled tasks cannot stretch as their node fills",
                "leave out --runtime-on-full-node, or give --bundle 1",
            ));
        }
        Ok(())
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
        self.levels.refused_defaults.remove(&Setting::QueuePolicy);
        self.levels.queue_policy = PerLevel::new(policies).unwrap_or_default();
        self
    }

    /// Which resources are preferred, by level.
    pub fn match_policies(mut self, policies: impl IntoIterator<Item = MatchPolicy>) -> Simulation {
        self.levels.refused_defaults.remove(&Setting::MatchPolicy);
        self.levels.match_policy = PerLevel::new(policies).unwrap_or_default();
        self
    }

    /// How parents deal jobs to their children, by level.
    pub fn routings(mut self, routings: impl IntoIterator<Item = Routing>) -> Simulation {
        self.levels.routing = PerLevel::new(routings).unwrap_or_default();
        self
    }

    /// Lets the settings that follow, and the groups of a hierarchy file, name these programs as
    /// routings or queue policies.
    pub fn policy_commands(mut self, commands: &[PolicyCommand]) -> Simulation {
        let own = Arc::make_mut(&mut self.levels.own_policies);
        commands.iter().for_each(|command| own.add_command(command));
        self
    }

    /// As [`Simulation::policy_commands`], for policies in this process. Call it first.
    #[doc(hidden)]
    pub fn own_policies(mut self, policies: &OwnPolicies) -> Simulation {
        self.levels.own_policies = Arc::new(policies.clone());
        self
    }

    /// The seed of every random quantity.
    pub fn seed(self, seed: u64) -> Simulation {
        Simulation { seed, ..self }
    }

    /// Every file that it was made from or that a run reads.
    pub fn inputs(&self) -> Inputs {
        let mut inputs = self.machine.inputs();
        inputs.extend(self.sources());
        inputs.extend(self.levels.own_policies.files.iter().cloned());
        let of_groups = self.shape.groups().flat_map(|group| &group.settings);
        let costs = of_groups.filter(|(key, ..)| key == Setting::Cost.key());
        for text in BTreeSet::from_iter(costs.map(|(_, text, _)| text)) {
            // Building the tree reports a profile that cannot be read, at its line.
            if let Ok(profiles) = PerLevel::parse(text, CostProfile::load) {
                inputs.extend(profiles.values().iter().map(|it| it.source().clone()));
            }
        }
        inputs
    }

    /// The files and presets that it was made from, but for the machine's.
    #[doc(hidden)]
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
