//! What is saved of a run's instances, its classes and its course, in a size that does not follow
//! the run's.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{Gantt, GroupBy, JobGroup, RunResult};

/// A log has a class for each job name.
const MOST_CLASSES: usize = 60;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Diagnosis {
    /// The largest.
    pub groups: Vec<PeerGroup>,
    /// The worst, each as its name and the reason.
    pub outliers: Vec<(String, String)>,
    pub outlier_count: usize,
    /// The leaf that releases the last job. `None` if the leaves do not differ in that.
    pub(crate) last_leaf: Option<String>,
    /// Likewise, the leaf of the lowest utilisation.
    pub(crate) least_used_leaf: Option<String>,
    /// Each as its name, how often it was done, and the seconds that took.
    pub(crate) operations: Vec<(String, u64, f64)>,
    /// `None` if no job has a class, or they were not counted.
    pub(crate) classes: Option<Classes>,
    /// The simulated time of the first submission. The times of instances count from it.
    pub(crate) origin_s: f64,
    pub(crate) step_s: f64,
    /// Means over each step.
    pub(crate) running_cores: Vec<f32>,
    /// As a part of the machine's GPUs. Empty if no job held any.
    pub(crate) gpu_utilization: Vec<f32>,
    pub(crate) waiting_jobs: Vec<f32>,
    /// The most in each step, if that is known.
    pub(crate) peak_waiting_jobs: Vec<u32>,
    /// Parents come first, and each one's parent is there.
    pub(crate) instances: Vec<Subtree>,
    /// `None` if `instances` has all that there is room for.
    pub(crate) outline: Option<Outline>,
    /// Each is the classes of some instance, in words. The first is empty.
    pub(crate) class_lists: Vec<String>,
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
    /// A place in [`Diagnosis::class_lists`].
    pub(crate) classes: usize,
    pub(crate) group: u32,
    pub(crate) outlier: String,
    pub(crate) up_s: f32,
    pub(crate) last_release_s: f32,
    /// As in `instances.csv`, in thousandths. `None` if it is not known.
    pub(crate) utilization: Option<u32>,
    /// The part of its core time that went to each use. In the rest, an ancestor had its cores.
    pub(crate) core_time: Vec<f32>,
    /// `None` if they were not recorded.
    pub(crate) charges: Option<SubtreeCharges>,
}

/// What the decisions of a subtree were charged over time.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct SubtreeCharges {
    pub(crate) step_s: f64,
    /// Each as its level, whether it is of matches that failed, and its steps.
    pub(crate) curves: Vec<(u32, bool, Vec<ChargeStep>)>,
    /// If set, the instances from this level down have no record of their own, and no curve.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) missing_from: Option<u32>,
}

/// Its index, its decisions, and their mean charge in seconds.
pub(crate) type ChargeStep = (u32, u64, f32);

/// A few figures of very many instances, each as in [`Subtree`]. Instances are in order level by
/// level, so their counts of children give their names.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Outline {
    pub(crate) children: Packed,
    pub(crate) cores: Packed,
    pub(crate) jobs: Packed,
    pub(crate) classes: Packed,
    pub(crate) group: Packed,
    pub(crate) utilization: Packed,
}

/// A list of counts, in which `-n` stands for `n` more of the one before.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Packed(Vec<i64>);

impl FromIterator<u64> for Packed {
    fn from_iter<I: IntoIterator<Item = u64>>(counts: I) -> Packed {
        let (mut packed, mut previous) = (Vec::new(), None);
        for count in counts {
            match packed.last_mut() {
                _ if previous != Some(count) => packed.push(count as i64),
                Some(repeats @ ..0) => *repeats -= 1,
                _ => packed.push(-1),
            }
            previous = Some(count);
        }
        Packed(packed)
    }
}

/// What became of the jobs of a run's classes.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Classes {
    /// Of all that there are.
    pub count: usize,
    /// Those with unfinished jobs first, and then by name. If there are many, those with most jobs.
    pub rows: Vec<ClassRow>,
}

/// Some of the fields of a [`JobGroup`].
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ClassRow {
    pub name: String,
    jobs: u64,
    completed: u64,
    killed: u64,
    rejected: u64,
    cancelled: u64,
    pub unfinished: u64,
    mean_wait_s: Option<f64>,
    last_finish_s: Option<f64>,
}

impl Classes {
    /// `None` if no job has a class.
    pub(crate) fn of(groups: &[JobGroup]) -> Option<Classes> {
        let mut groups = Vec::from_iter(groups.iter().filter(|group| group.by == GroupBy::Class));
        let count = groups.len();
        groups.iter().find(|group| !group.name.is_empty())?;
        groups.sort_by_key(|&group| (group.unfinished == 0, Reverse(group.jobs), &group.name));
        groups.truncate(MOST_CLASSES);
        groups.sort_by_key(|&group| (group.unfinished == 0, &group.name));
        let row = |group: &JobGroup| ClassRow {
            name: group.name.clone(),
            jobs: group.jobs,
            completed: group.completed,
            killed: group.killed,
            rejected: group.rejected,
            cancelled: group.cancelled,
            unfinished: group.unfinished,
            mean_wait_s: group.mean_wait_s,
            last_finish_s: group.last_finish_s,
        };
        let rows = groups.into_iter().map(row).collect();
        Some(Classes { count, rows })
    }
}

impl RunResult {
    /// `None` if no job has a class, or the run was neither diagnosed nor grouped by class.
    #[doc(hidden)]
    pub fn classes(&self) -> Option<Classes> {
        let diagnosed = self.diagnosis.as_ref().and_then(|it| it.classes.clone());
        diagnosed.or_else(|| Classes::of(&self.groups))
    }
}

impl Diagnosis {
    /// The start of each step and the cores running jobs in it, and then the end of the last.
    pub fn running_cores(&self, makespan_s: f64) -> impl Iterator<Item = (f64, f64)> {
        let levels = self.running_cores.iter().chain(&[0.0]).enumerate();
        levels.map(move |(step, &cores)| (makespan_s.min(step as f64 * self.step_s), cores.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::Packed;

    #[test]
    fn repeats_are_packed() {
        let packed = Packed::from_iter([0, 0, 7, 3, 3, 3, 3, 0]);
        assert_eq!(packed.0, [0, -1, 7, 3, -3, 0]);
    }
}
