//! Figures for a campaign that is too large to simulate often, from runs of a part of it.
//!
//! The leaves of an even tree are alike, so a few stand for all: `miniature` runs those on their
//! share of the tasks, or on the first few rounds of it. `parents` times how long the instances above
//! them take to start them all, and `projection` puts the two together with the longest tasks.

mod miniature;
mod parents;
mod projection;

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use hiersim_base::input::InputError;
use hiersim_engine::{
    cost::Clients,
    settings::{Objective, Setting},
    workload::{Census, MachineSize},
};
use hiersim_resource::machine::Machine;
use miniature::Miniature;
use parents::Parents;
use projection::Projection;
use rustc_hash::FxHashMap;

use super::{neighbours, runner::IsWanted};
use crate::{results::RunResult, sweep::Run};

/// Up to this many tasks and cores, a full run takes about a tenth of a second.
const MOST_TASKS_IN_FULL: u64 = 60_000;
const MOST_CORES_IN_FULL: u64 = 500_000;
/// Larger parts of the machine are not kept for the next run.
const MOST_CORES_KEPT: u64 = 200_000;
/// Each ties the leaves together, or singles out some jobs, in a way that a few leaves cannot show.
const UNSCALABLE: [Setting; 5] = [
    Setting::Events,
    Setting::NodeMtbf,
    Setting::HostCores,
    Setting::ObjectiveClasses,
    Setting::Windows,
];

pub(super) struct Estimator {
    census: Arc<Census>,
    allocations: Allocations,
    parents: Parents,
    /// An allocation of up to this many has only like nodes, which every task may use.
    pub(super) like_nodes: u64,
}

pub(super) struct Estimate {
    pub(super) result: RunResult,
    /// About how long hiersim would take over the full run.
    pub(super) full_wall: Duration,
}

/// An even tree on like nodes.
#[derive(Clone)]
struct Tree {
    /// Beneath the root.
    fan_outs: Vec<u64>,
    nodes: u64,
}

impl Tree {
    fn leaves(&self) -> u64 {
        self.fan_outs.iter().product()
    }

    /// The nodes of the smallest leaf, or the part of one.
    fn smallest_share(&self) -> f64 {
        let divided = |nodes: f64, &children: &u64| match children as f64 {
            children if nodes >= children => (nodes / children).floor(),
            children if nodes >= 1.0 => 1.0 / (children / nodes).ceil(),
            children => nodes / children,
        };
        self.fan_outs.iter().fold(self.nodes as f64, divided)
    }
}

/// Parts of the machine, by their nodes.
struct Allocations {
    machine: Arc<Machine>,
    cores_per_node: u64,
    kept: Mutex<FxHashMap<u64, Arc<Machine>>>,
}

impl Allocations {
    fn of(&self, nodes: u64) -> Result<Arc<Machine>, InputError> {
        let kept = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(part) = kept().get(&nodes) {
            return Ok(Arc::clone(part));
        }
        let part = self.machine.with_nodes(nodes)?;
        if nodes * self.cores_per_node <= MOST_CORES_KEPT {
            kept().insert(nodes, Arc::clone(&part));
        }
        Ok(part)
    }
}

impl Estimator {
    /// `None` if full runs are quick enough, or no part of the campaign can stand for the whole.
    pub(super) fn new(
        run: &Run,
        census: &Arc<Census>,
        is_nodes_open: bool,
    ) -> Result<Option<Estimator>, InputError> {
        let machine = &run.simulation.machine;
        let is_large =
            census.jobs > MOST_TASKS_IN_FULL || machine.total("core") > MOST_CORES_IN_FULL;
        let objective = run.settings.get(Setting::Objective).parse();
        let is_scalable = census.come_at_once
            && census.are_plain
            && (census.widest == 1 || census.are_alike)
            && !objective.is_ok_and(Objective::is_of_waits)
            && (UNSCALABLE.iter()).all(|&setting| run.settings.get(setting).is_empty())
            && run.settings.get(Setting::Resize) == Setting::Resize.default()
            && run.simulation.clients == Clients::PerLeaf
            && machine.node_count() > 0;
        if !(is_large && is_scalable) {
            return Ok(None);
        }
        let like_nodes = like_nodes(machine, census)?;
        if like_nodes
            < if is_nodes_open {
                1
            } else {
                machine.node_count()
            }
        {
            return Ok(None);
        }
        let allocations = Allocations {
            machine: Arc::clone(machine),
            cores_per_node: machine.with_nodes(1)?.total("core"),
            kept: Mutex::default(),
        };
        Ok(Some(Estimator {
            census: Arc::clone(census),
            allocations,
            parents: Parents::new()?,
            like_nodes,
        }))
    }

    /// What `run` would give on so many nodes. Its costs have been multiplied by `cost_scale`.
    /// `None` if its tree is uneven or too fine for the tasks, or even its miniature is too large.
    pub(super) fn estimate(
        &self,
        run: &Run,
        nodes: u64,
        cost_scale: f64,
        is_wanted: IsWanted,
    ) -> Result<Option<Estimate>, InputError> {
        let simulation = &run.simulation;
        let fan_outs = neighbours::fan_outs(&simulation.shape.to_string());
        let Some(fan_outs) = fan_outs.filter(|_| simulation.shape.source().is_none()) else {
            return Ok(None);
        };
        let tree = Tree { fan_outs, nodes };
        let one_core = 1.0 / self.allocations.cores_per_node as f64;
        let needed = match self.census.widest {
            1 => self.census.largest_share.max(one_core),
            widest => widest as f64,
        };
        if tree.smallest_share() + 1e-9 < needed {
            return Ok(None);
        }
        let miniature = Miniature::run(run, &tree, &self.census, &self.allocations, is_wanted)?;
        let Some(miniature) = miniature.filter(|_| is_wanted()) else {
            return Ok(None);
        };
        let parents = (self.parents).at(simulation, cost_scale, &self.allocations);
        let projection = Projection {
            census: &self.census,
            tree: &tree,
            miniature: &miniature,
            later_start: parents.start(&tree)? - parents.start(&miniature.tree)?,
        };
        Ok(Some(Estimate {
            result: projection.result(run),
            full_wall: (miniature.wall).mul_f64(self.census.jobs as f64 / miniature.count() as f64),
        }))
    }
}

/// The most nodes that an allocation can have, all alike, up, and open to every task.
fn like_nodes(machine: &Arc<Machine>, census: &Census) -> Result<u64, InputError> {
    let is_even = |nodes| -> Result<bool, InputError> {
        let part = machine.with_nodes(nodes)?;
        Ok(MachineSize::of(&part).unlike_nodes.is_none() && part.down_at_start().is_empty())
    };
    let open = census.open_nodes.min(machine.node_count());
    if open == 0 || is_even(open)? {
        return Ok(open);
    }
    let (mut even, mut uneven) = (0, open);
    while even + 1 < uneven {
        match even.midpoint(uneven) {
            middle if is_even(middle)? => even = middle,
            middle => uneven = middle,
        }
    }
    Ok(even)
}
