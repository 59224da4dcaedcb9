//! All the totals of a run that has ended.

use hiersim_base::time::Delay;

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
use crate::cost::CpuPlace;

/// A summary, and what only the command line reports.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub summary: Summary,
    /// Jobs that started, for each second of the makespan.
    pub throughput: Option<f64>,
    pub root_start: Delay,
    pub root_shutdown: Delay,
    /// Charged to all instances and their clients, by place, without the waiting for a core.
    pub cpu: [Delay; CpuPlace::COUNT],
    /// The most that brokers take on one node. `None` if no profile states their memory.
    pub broker_memory_mib: Option<f64>,
    /// From submission to joining a queue, summed over the jobs.
    pub total_ingest_s: f64,
    /// An estimate of the vertices that Fluxion's walk would have visited, on which costs are charged.
    pub vertices_modelled: u64,
    pub planner_operations: u64,
    pub events: u64,
    pub requeues: u64,
    /// The most jobs that held resources at one time.
    pub peak_live_jobs: u64,
    /// From the first cancellation until the last cancelled job was gone.
    pub cancelling: Option<Delay>,
    pub peak_pool_load: Option<f64>,
    pub pool_overload: Delay,
    pub pools: Vec<PoolSeries>,
    pub wall_times: WallTimes,
    pub warnings: Vec<String>,
    pub tree: TreeSize,
    /// No scheduler could have run the same jobs in a shorter makespan.
    pub lower_bound_s: f64,
    /// `None` if the times of submission set it.
    pub lower_bound_by: Option<Resource>,
    /// Each is `None` if the machine has none. That of pools is the busiest one's.
    pub gpu_utilization: Option<f64>,
    pub memory_utilization: Option<f64>,
    pub pool_utilization: Option<f64>,
    /// The time within the makespan in which some instance had a queue.
    pub queued_s: f64,
    /// The resource of which jobs held the largest part in that time, and that part.
    pub scarcest: Option<(Resource, f64)>,
    /// From the first submission to the last.
    pub arrival_span: Delay,
    /// Of the jobs that started: in the simulation, and in the log that they come from.
    pub waits: Waits,
    pub logged_waits: Waits,
    /// `None` unless the objective is limited to some classes.
    pub counted: Option<Counted>,
    /// Adds up to the machine's cores times the makespan.
    pub core_time: CoreTime,
    pub usage: Usage,
    /// By instance. Empty unless the recorder wants them.
    pub profiles: Vec<Profile>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TreeSize {
    pub instances: usize,
    pub leaves: u32,
    pub levels: usize,
    /// With those that are reserved.
    pub cores: u64,
}
