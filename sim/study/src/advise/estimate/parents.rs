//! Times how long the parents of a tree take to start their children.
//!
//! A *probe* is a run of one parent, whose children cost nothing and whose tasks take no time.

use std::{
    ops::Sub,
    sync::{Mutex, PoisonError},
};

use hiersim_base::{input::InputError, telemetry, time::Delay};
use hiersim_engine::{
    cost::CostProfile,
    hierarchy::{PerLevel, Shape},
    settings::{Setting, Simulation},
    simulator::Summary,
    workload::{Workload, WorkloadOptions},
};
use rustc_hash::FxHashMap;

use super::{Allocations, Tree};
use crate::launch::limits::ROUTINGS;

/// A parent of either size takes some seconds to start its children, which is long beside the
/// time that one child takes, and about 10 ms to simulate.
const USUAL_CORES: f64 = 65_536.0;
const USUAL_CHILDREN: f64 = 128.0;
const FEWEST_CHILDREN: f64 = 4.0;

/// When children are up, in seconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Start {
    pub(super) mean_s: f64,
    pub(super) last_s: f64,
}

impl Start {
    /// From the first to the last, as they come up at an even pace.
    pub(super) fn spread_s(self) -> f64 {
        2.0 * (self.last_s - self.mean_s).max(0.0)
    }

    pub(super) fn first_s(self) -> f64 {
        self.last_s - self.spread_s()
    }

    fn plus(self, times: f64, other: Start) -> Start {
        Start {
            mean_s: self.mean_s + times * other.mean_s,
            last_s: self.last_s + times * other.last_s,
        }
    }
}

impl Sub for Start {
    type Output = Start;

    fn sub(self, other: Start) -> Start {
        self.plus(-1.0, other)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Probe {
    level: usize,
    nodes: u64,
    children: u64,
}

pub(super) struct Parents {
    one_core_tasks: Workload,
    free: CostProfile,
    /// By the names of the cost profiles, and the bits of their scale. Many trees share a probe.
    known: Mutex<FxHashMap<(String, u64, Probe), Start>>,
}

/// Under the costs and the policies of one simulation.
pub(super) struct ParentsAt<'a> {
    parents: &'a Parents,
    simulation: &'a Simulation,
    cost_scale: f64,
    allocations: &'a Allocations,
}

impl Parents {
    pub(super) fn new() -> Result<Parents, InputError> {
        Ok(Parents {
            one_core_tasks: Workload::load("throughput")?,
            free: CostProfile::load("ideal")?,
            known: Mutex::default(),
        })
    }

    pub(super) fn at<'a>(
        &'a self,
        simulation: &'a Simulation,
        cost_scale: f64,
        allocations: &'a Allocations,
    ) -> ParentsAt<'a> {
        ParentsAt {
            parents: self,
            simulation,
            cost_scale,
            allocations,
        }
    }
}

impl ParentsAt<'_> {
    /// Of the leaves, without the time that each takes to start itself.
    pub(super) fn start(&self, tree: &Tree) -> Result<Start, InputError> {
        let (mut start, mut nodes) = (Start::default(), tree.nodes);
        for (level, &children) in tree.fan_outs.iter().enumerate() {
            start = start.plus(1.0, self.start_of_children(level, nodes, children)?);
            nodes = nodes.div_ceil(children);
        }
        Ok(start)
    }

    /// A large parent's time grows in step with its nodes and its children. It is carried on from
    /// two smaller parents that have them in the same proportion.
    fn start_of_children(&self, level: usize, nodes: u64, all: u64) -> Result<Start, InputError> {
        let at = |part: f64, children: f64| {
            self.run(Probe {
                level,
                nodes: (nodes as f64 * part).ceil() as u64,
                children: children as u64,
            })
        };
        let cores = (nodes * self.allocations.cores_per_node) as f64;
        let all = all as f64;
        let times = (cores / USUAL_CORES).max(all / USUAL_CHILDREN);
        if times <= 3.0 {
            return at(1.0, all);
        }
        // Fewer children than this are too large for their number to matter.
        let (times, children) = match (all / times).round() {
            children if children >= FEWEST_CHILDREN => (all / children, [children, 2.0 * children]),
            _ => (times, [all.min(FEWEST_CHILDREN); 2]),
        };
        let (one, two) = (at(1.0 / times, children[0])?, at(2.0 / times, children[1])?);
        Ok(one.plus(times - 1.0, two - one))
    }

    fn run(&self, probe: Probe) -> Result<Start, InputError> {
        let known = || (self.parents.known.lock()).unwrap_or_else(PoisonError::into_inner);
        let profiles = self.simulation.levels.cost.to_string();
        let key = (profiles, self.cost_scale.to_bits(), probe);
        if let Some(&start) = known().get(&key) {
            return Ok(start);
        }
        let summary = self.simulate(&key.2)?;
        let start = Start {
            mean_s: summary.mean_wait_s,
            last_s: summary.makespan_s,
        };
        known().insert(key, start);
        Ok(start)
    }

    fn simulate(&self, probe: &Probe) -> Result<Summary, InputError> {
        let shape = Shape::load(&format!("1x{}", probe.children))?;
        let mut simulation = self.simulation.clone().shape(shape);
        let mut options = WorkloadOptions::default();
        Setting::Routing.apply(ROUTINGS[0], &mut simulation, &mut options)?;
        // Even a child with half the usual share gets one.
        (options.njobs, options.runtime) = (Some(2 * probe.children), Some(Delay::ZERO));
        simulation.workload = self.parents.one_core_tasks.with_options(&options)?;
        simulation.machine = self.allocations.of(probe.nodes)?;
        let costs = [simulation.levels.cost.at(probe.level), &self.parents.free];
        simulation.levels.cost = PerLevel::new(costs.map(CostProfile::clone)).unwrap_or_default();
        (simulation.bundle, simulation.fail_rate) = (1, 0.0);
        simulation.deadline = None;
        telemetry::muted(|| simulation.run())
    }
}
