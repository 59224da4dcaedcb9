//! All that is known of a run that has ended.

use hiersim_base::time::Delay;

use super::{
    activity::Profile,
    charges::{ChargeCurves, LevelCharges},
    classes::ClassTally,
    core_time::CoreTime,
    pools::PoolSeries,
    records::WallTimes,
    summary::Summary,
    usage::Usage,
};
use crate::cost::CpuPlace;

/// A summary, and the detail that diagnosis and calibration need.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub summary: Summary,
    /// Those of the root.
    pub nodes: u32,
    pub root_start: Delay,
    pub root_shutdown: Delay,
    /// Charged to all instances and their clients, by place, without the waiting for a core.
    pub cpu: [Delay; CpuPlace::COUNT],
    /// From submission to joining a queue, summed over the jobs.
    pub total_ingest_s: f64,
    pub pools: Vec<PoolSeries>,
    pub wall_times: WallTimes,
    pub levels: Vec<LevelCharges>,
    pub charges: ChargeCurves,
    pub warnings: Vec<String>,
    /// Adds up to the machine's cores times the makespan.
    pub core_time: CoreTime,
    pub usage: Usage,
    /// By instance. Empty unless the recorder wants them.
    pub profiles: Vec<Profile>,
    /// Likewise empty.
    pub classes: Vec<ClassTally>,
}
