//! All the totals of a run that has ended.

use super::{
    activity::Profile,
    core_time::CoreTime,
    counted::Counted,
    pools::PoolSeries,
    records::{Summary, WallTimes},
    resources::Resource,
    usage::Usage,
    waits::Waits,
};
use crate::{cost::CpuPlace, time::Delay};

/// A summary, and what only the command line reports.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    pub(crate) summary: Summary,
    /// Jobs that started, for each second of the makespan.
    pub(crate) throughput: Option<f64>,
    pub(crate) root_start: Delay,
    pub(crate) root_shutdown: Delay,
    /// Charged to all instances and their clients, by place, without the waiting for a core.
    pub(crate) cpu: [Delay; CpuPlace::COUNT],
    /// The most that brokers take on one node. `None` if no profile states their memory.
    pub(crate) broker_memory_mib: Option<f64>,
    /// From submission to joining a queue, summed over the jobs.
    pub(crate) total_ingest_s: f64,
    /// An estimate of the vertices that Fluxion's walk would have visited, on which costs are charged.
    pub(crate) vertices_modelled: u64,
    pub(crate) planner_operations: u64,
    pub(crate) events: u64,
    pub(crate) requeues: u64,
    /// The most jobs that held resources at one time.
    pub(crate) peak_live_jobs: u64,
    /// From the first cancellation until the last cancelled job was gone.
    pub(crate) cancelling: Option<Delay>,
    pub(crate) peak_pool_load: Option<f64>,
    pub(crate) pool_overload: Delay,
    pub(crate) pools: Vec<PoolSeries>,
    pub(crate) wall_times: WallTimes,
    pub(crate) warnings: Vec<String>,
    pub(crate) tree: TreeSize,
    /// No scheduler could have run the same jobs in a shorter makespan.
    pub(crate) lower_bound_s: f64,
    /// `None` if the times of submission set it.
    pub(crate) lower_bound_by: Option<Resource>,
    /// Each is `None` if the machine has none. That of pools is the busiest one's.
    pub(crate) gpu_utilization: Option<f64>,
    pub(crate) memory_utilization: Option<f64>,
    pub(crate) pool_utilization: Option<f64>,
    /// The time within the makespan in which some instance had a queue.
    pub(crate) queued_s: f64,
    /// The resource of which jobs held the largest part in that time, and that part.
    pub(crate) scarcest: Option<(Resource, f64)>,
    /// From the first submission to the last.
    pub(crate) arrival_span: Delay,
    /// Of the jobs that started: in the simulation, and in the log that they come from.
    pub(crate) waits: Waits,
    pub(crate) logged_waits: Waits,
    /// `None` unless the objective is limited to some classes.
    pub(crate) counted: Option<Counted>,
    /// Adds up to the machine's cores times the makespan.
    pub(crate) core_time: CoreTime,
    pub(crate) usage: Usage,
    /// By instance. Empty unless the recorder wants them.
    pub(crate) profiles: Vec<Profile>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TreeSize {
    pub(crate) instances: usize,
    pub(crate) leaves: u32,
    pub(crate) levels: usize,
    /// With those that are reserved.
    pub(crate) cores: u64,
}
