//! What is saved of a run's instances and its course, in a size that does not follow the run's.

use serde::{Deserialize, Serialize};

use super::Gantt;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Diagnosis {
    /// The largest.
    pub groups: Vec<PeerGroup>,
    /// The worst, each as its name and the reason.
    pub outliers: Vec<(String, String)>,
    pub outlier_count: usize,
    /// Each as its name, how often it was done, and the seconds that took.
    pub(crate) operations: Vec<(String, u64, f64)>,
    /// The simulated time of the first submission. The times of instances count from it.
    pub(crate) origin_s: f64,
    pub(crate) step_s: f64,
    /// Means over each step.
    pub(crate) running_cores: Vec<f32>,
    pub(crate) waiting_jobs: Vec<f32>,
    /// The most in each step, if that is known.
    pub(crate) peak_waiting_jobs: Vec<u32>,
    /// Parents come first, and each one's parent is there.
    pub(crate) instances: Vec<Subtree>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gantt: Option<Gantt>,
}

/// Instances of one level that behave alike.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct PeerGroup {
    pub number: u32,
    pub level: u32,
    pub instances: usize,
    pub example: String,
    pub utilization: f64,
    /// Empty if they lose nothing.
    pub main_loss: String,
}

/// An instance, with all that is beneath it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Subtree {
    pub(crate) name: String,
    pub(crate) children: usize,
    pub(crate) cores: u32,
    pub(crate) jobs: u64,
    pub(crate) group: u32,
    pub(crate) outlier: String,
    pub(crate) up_s: f32,
    pub(crate) last_release_s: f32,
    /// The part of its core time that went to each use.
    #[serde(rename = "account")]
    pub(crate) core_time: Vec<f32>,
}

impl Diagnosis {
    /// The start of each step and the cores running jobs in it, and then the end of the last.
    pub fn running_cores(&self, makespan_s: f64) -> impl Iterator<Item = (f64, f64)> {
        let levels = self.running_cores.iter().chain(&[0.0]).enumerate();
        levels.map(move |(step, &cores)| (makespan_s.min(step as f64 * self.step_s), cores.into()))
    }
}
