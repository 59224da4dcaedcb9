//! What launching and releasing a job cost the brokers of an instance, thread by thread.
//!
//! Rank 0, the first broker, has three threads that can each be its busiest: the router of
//! messages, the key-value store (KVS), and the overlay, which talks to its direct children.

use std::num::NonZeroU32;

use hiersim_base::{input::named_enum, time::Delay};
use serde::Deserialize;

use super::{Costs, amount::scale, overlay::FanOut};

/// How many brokers an instance has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Brokers {
    #[default]
    PerNode,
    PerInstance,
}
named_enum!(Brokers, "number of brokers", { PerNode => "per-node", PerInstance => "per-instance" });

impl Brokers {
    pub(crate) fn count(self, nodes: u32) -> u32 {
        match self {
            Brokers::PerNode => nodes.max(1),
            Brokers::PerInstance => 1,
        }
    }
}

/// Where CPU time is spent, as far as a measurement can tell the places apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpuPlace {
    Client,
    Router,
    Kvs,
    Scheduler,
    /// All other threads of all brokers.
    OtherThreads,
    /// Validators, job shells, and the start of tasks.
    Processes,
    StartAndShutdown,
}

impl CpuPlace {
    pub(crate) const COUNT: usize = 7;
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RankZero {
    /// Jobs that pass together share commits and broadcasts. With this many, each costs what is
    /// stated. With fewer it takes more CPU time, by the fourth root of the ratio.
    full_batch: Option<NonZeroU32>,
    /// Every broker hears of each job, so rank 0 sends a copy to each of its children.
    pub(crate) overlay_fanout: FanOut,
    launch: RankZeroStep,
    /// Every job pays this, a mock one too, so it has all the keeping of a job's records.
    release: RankZeroStep,
}

/// CPU times for one job.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RankZeroStep {
    router_cpu: Delay,
    /// For each of the job's nodes but the first.
    router_cpu_per_node: Delay,
    kvs_cpu: Delay,
    /// Times the square root, rounded down, of the jobs that the instance has seen.
    kvs_cpu_growth: Delay,
    overlay_cpu_per_child: Delay,
    /// A dozen threads, none of which is ever the busiest.
    other_cpu: Delay,
    other_cpu_per_node: Delay,
    other_cpu_growth: Delay,
    /// In each of the other brokers, which all hear of it.
    cpu_per_broker: Delay,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Node {
    launch: NodeStep,
    release: NodeStep,
}

/// CPU times on each of a job's nodes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct NodeStep {
    /// In the busiest thread of the node's broker, one job after another.
    broker_cpu: Delay,
    /// In that broker's other threads, unless it is rank 0, whose own costs cover them.
    remote_cpu: Delay,
    /// The job's shell with its first task. It runs on the job's own cores.
    shell_cpu: Delay,
    /// The shell starts, or reaps, its further tasks one after another.
    cpu_per_task: Delay,
}

impl RankZero {
    pub(super) fn scale_cpu(&mut self, factor: f64) {
        for step in [&mut self.launch, &mut self.release] {
            scale(
                [
                    &mut step.router_cpu,
                    &mut step.router_cpu_per_node,
                    &mut step.kvs_cpu,
                    &mut step.kvs_cpu_growth,
                    &mut step.overlay_cpu_per_child,
                    &mut step.other_cpu,
                    &mut step.other_cpu_per_node,
                    &mut step.other_cpu_growth,
                    &mut step.cpu_per_broker,
                ],
                factor,
            );
        }
    }
}

impl Node {
    pub(super) fn start_one_task(&mut self) {
        self.launch.cpu_per_task = Delay::ZERO;
        self.release.cpu_per_task = Delay::ZERO;
    }

    pub(super) fn scale_cpu(&mut self, factor: f64) {
        for step in [&mut self.launch, &mut self.release] {
            scale(
                [
                    &mut step.broker_cpu,
                    &mut step.remote_cpu,
                    &mut step.shell_cpu,
                    &mut step.cpu_per_task,
                ],
                factor,
            );
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BrokerStep {
    Launch,
    Release,
}

/// A job has a task for each of its cores, and a child one for each of its brokers. They are
/// taken to be spread evenly over its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct JobWidth {
    pub(crate) nodes: u32,
    pub(crate) tasks: u32,
}

/// The state of an instance, as far as its brokers' costs depend on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BrokerLoad {
    pub(crate) brokers: u32,
    pub(crate) jobs_seen: u32,
    /// Those that have resources, and those that wait and would fit.
    pub(crate) jobs_together: u32,
}

/// One step of one job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BrokerWork {
    /// In the thread of rank 0 that is busiest with such jobs.
    pub(crate) rank0: Delay,
    /// Then in the broker of each of the job's nodes.
    pub(crate) node_broker: Delay,
    /// Then side by side with other jobs, on the node with the most tasks.
    pub(crate) shell: Delay,
    /// With the work for which the job does not wait.
    pub(crate) cpu: [(CpuPlace, Delay); 4],
}

impl BrokerWork {
    /// For processes on the job's own cores, which hold it up for `time`.
    pub(crate) fn add_processes(&mut self, cpu: Delay, time: Delay) {
        let [.., (_, processes)] = &mut self.cpu;
        *processes += cpu;
        self.shell += time;
    }

    pub(crate) fn total_cpu(&self) -> Delay {
        self.cpu
            .iter()
            .fold(Delay::ZERO, |sum, &(_, cpu)| sum + cpu)
    }
}

impl Costs {
    /// Whether any step costs the brokers anything. The stages alone make a whole profile too.
    pub fn charges_brokers(&self) -> bool {
        [&self.rank0.launch, &self.rank0.release] != [&RankZeroStep::default(); 2]
            || [&self.node.launch, &self.node.release] != [&NodeStep::default(); 2]
    }

    #[inline(always)]
    pub(crate) fn broker_work(
        &self,
        step: BrokerStep,
        job: JobWidth,
        load: BrokerLoad,
    ) -> BrokerWork {
        let (rank0, other_step, node) = match step {
            BrokerStep::Launch => (&self.rank0.launch, &self.rank0.release, &self.node.launch),
            BrokerStep::Release => (&self.rank0.release, &self.rank0.launch, &self.node.release),
        };
        let (nodes, others) = (u64::from(job.nodes), u64::from(load.brokers - 1));
        let (children, age) = (
            self.rank0.overlay_fanout.children_of_rank0(load.brokers),
            f64::from(load.jobs_seen).sqrt() as u32,
        );
        let threads = |step: &RankZeroStep| {
            [
                step.router_cpu + step.router_cpu_per_node.times(nodes - 1),
                step.kvs_cpu + step.kvs_cpu_growth.times(age.into()),
                step.overlay_cpu_per_child.times(children),
            ]
        };
        // The threads work side by side, so only the one that has most to do for a job holds it up.
        let (own, rest) = (threads(rank0), threads(other_step));
        let whole = |thread: usize| own[thread] + rest[thread];
        let busiest = usize::from(whole(1) > whole(0));
        let busiest = if whole(2) > whole(busiest) {
            2
        } else {
            busiest
        };

        let [mut router, mut kvs, overlay] = own;
        let mut other = overlay + rank0.other_cpu + rank0.cpu_per_broker.times(others);
        if let Some(full) = self
            .rank0
            .full_batch
            .filter(|full| load.jobs_together < full.get())
        {
            let ratio = f64::from(full.get()) / f64::from(load.jobs_together.max(1));
            // In 1,024ths, as converting each time to a float and back would be slow.
            let excess = (1024.0 * (ratio.sqrt().sqrt() - 1.0)) as u32;
            let excess = |cpu: Delay| Delay::from_nanos(cpu.times(excess.into()).as_nanos() / 1024);
            router += excess(rank0.router_cpu);
            kvs += excess(rank0.kvs_cpu);
            other += excess(other);
        }
        other +=
            rank0.other_cpu_per_node.times(nodes - 1) + rank0.other_cpu_growth.times(age.into());
        let mut shell = node.shell_cpu;
        if others > 0 && node.remote_cpu > Delay::ZERO {
            // One node in `others + 1` is rank 0's own.
            other +=
                Delay::from_nanos(node.remote_cpu.times(nodes * others).as_nanos() / (others + 1));
            shell += node.remote_cpu;
        }
        let mut processes = node.shell_cpu.times(nodes);
        if job.tasks > job.nodes {
            processes += node.cpu_per_task.times((job.tasks - job.nodes).into());
            shell += node
                .cpu_per_task
                .times((job.tasks.div_ceil(job.nodes) - 1).into());
        }
        BrokerWork {
            rank0: own[busiest],
            node_broker: node.broker_cpu,
            shell,
            cpu: [
                (CpuPlace::Router, router),
                (CpuPlace::Kvs, kvs),
                (CpuPlace::OtherThreads, other + node.broker_cpu.times(nodes)),
                (CpuPlace::Processes, processes),
            ],
        }
    }
}
