//! What a run emits: records, as it goes.

use hdrhistogram::Histogram;
use hiersim_base::{
    input::named_enum,
    labels::Labels,
    time::{Delay, Time},
};
use hiersim_resource::{jobspec::IdSet, matcher::Effort};
use serde::{Deserialize, Serialize};

use crate::{
    simulator::{facts::JobAt, ids::Stage, jobs::Fate},
    workload::JobName,
};

/// How much of a run is recorded. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Summary,
    Jobs,
    Decisions,
}
named_enum!(Detail, "level of recording", { Summary => "summary", Jobs => "jobs", Decisions => "decisions" });

/// Takes the records that its level of detail includes.
pub trait Recorder {
    fn detail(&self) -> Detail;

    /// Whether the outcome is to have a profile of every instance.
    fn wants_profiles(&self) -> bool {
        false
    }

    fn job(&mut self, _record: &JobRecord) {}

    /// A run of a job that will start over. Its state says why.
    fn lost_run(&mut self, _record: &JobRecord) {}

    fn decision(&mut self, _record: &DecisionRecord) {}

    /// At the end of the run, along with jobs.
    fn instance(&mut self, _record: &InstanceRecord) {}

    /// Told now and then how many jobs have ended, and of how many. Returning `false` stops the run.
    fn progress(&mut self, _ended: u64, _total: Option<u64>) -> bool {
        true
    }
}

pub struct NoRecords;

impl Recorder for NoRecords {
    fn detail(&self) -> Detail {
        Detail::Summary
    }
}

/// How a job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FinalState {
    /// It ran to its end.
    Completed,
    /// It ran into its limit.
    KilledAtLimit,
    /// One of its nodes failed.
    KilledByFailure,
    /// Its last attempt failed by itself.
    Failed,
    /// By its user.
    Cancelled,
    /// It could never be placed.
    Rejected,
    /// It was running or waiting at the deadline, or could not have finished by then.
    Unfinished,
}
// Batsim's names, where it has one.
named_enum!(FinalState, "final state", {
    Completed => "COMPLETED_SUCCESSFULLY",
    KilledAtLimit => "COMPLETED_WALLTIME_REACHED",
    KilledByFailure => "COMPLETED_KILLED",
    Failed => "COMPLETED_FAILED",
    Cancelled => "CANCELLED",
    Rejected => "REJECTED",
    Unfinished => "UNFINISHED",
});

impl FinalState {
    #[inline]
    pub(super) fn of(ended: &JobAt) -> FinalState {
        match ended.fate() {
            Fate::Completes => FinalState::Completed,
            Fate::Overruns => FinalState::KilledAtLimit,
            Fate::Fails => FinalState::Failed,
            Fate::NodeFailed => FinalState::KilledByFailure,
            Fate::Unfinished => FinalState::Unfinished,
            Fate::Cancelled => FinalState::Cancelled,
            Fate::Rejected(_) => FinalState::Rejected,
        }
    }
}

/// Empty unless the job was rejected.
pub(super) fn rejection_reason(job: &JobAt) -> String {
    match (job.fate(), &job.needs.lacking) {
        (Fate::Rejected(why), Some(lacking)) => format!("{}: {lacking}", why.reason()),
        (Fate::Rejected(why), None) => why.reason().to_owned(),
        _ => String::new(),
    }
}

pub(super) fn ratio(amount: f64, over: f64) -> Option<f64> {
    (over > 0.0).then(|| amount / over)
}

pub struct JobRecord<'a> {
    pub name: &'a JobName,
    pub labels: Labels,
    pub submit: Time,
    /// Those that it held, or else those that it asked for.
    pub cores: u32,
    pub limit: Option<Delay>,
    pub state: FinalState,
    pub start: Option<Time>,
    pub end: Time,
    /// Machine-wide core numbers.
    pub resources: &'a IdSet,
    pub instance: &'a str,
    /// Why it was rejected.
    pub reason: &'a str,
}

/// What came of one call of a matcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DecisionOutcome {
    /// The job, or the child instance, got resources.
    Allocated,
    /// They were not free, and were booked for later.
    Reserved,
    /// They were not free.
    Busy,
    /// A child gave nodes back.
    Released,
}
named_enum!(DecisionOutcome, "outcome", {
    Allocated => "allocated",
    Reserved => "reserved",
    Busy => "busy",
    Released => "released",
});

impl DecisionOutcome {
    /// Whether the match found nothing that was free at the time.
    pub fn is_failure(self) -> bool {
        matches!(self, DecisionOutcome::Reserved | DecisionOutcome::Busy)
    }
}

pub struct DecisionRecord<'a> {
    pub time: Time,
    pub instance: &'a str,
    pub job: &'a JobName,
    pub operation: &'static str,
    pub outcome: &'static str,
    pub effort: Effort,
    pub charged: Delay,
    pub wall: Delay,
}

pub struct InstanceRecord<'a> {
    pub name: &'a str,
    pub children: usize,
    pub nodes: u32,
    pub cores: u32,
    pub gpus: u64,
    pub memory: u64,
    pub resources: &'a IdSet,
    /// Those that ended here.
    pub jobs: u64,
    pub decisions: u64,
    pub starts: u64,
    pub stage_times: [Delay; Stage::COUNT],
    pub draining: Delay,
    /// The part of the makespan with no job anywhere in its subtree.
    pub idle: Delay,
    pub utilization: Option<f64>,
}

/// How many decisions took how long, to two digits.
#[derive(Clone, Debug)]
pub struct WallTimes(Histogram<u64>);

impl Default for WallTimes {
    fn default() -> WallTimes {
        WallTimes(Histogram::new(2).expect("it allows up to five digits"))
    }
}

impl WallTimes {
    pub(super) fn add(&mut self, time: Delay, weight: u64) {
        // It grows to hold any time under 292 years.
        self.0.record_n(time.as_nanos(), weight).ok();
    }

    /// In nanoseconds.
    pub fn quantile(&self, fraction: f64) -> Option<u64> {
        let WallTimes(all) = self;
        (!all.is_empty()).then(|| all.median_equivalent(all.value_at_quantile(fraction)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(100))]

        #[test]
        fn quantiles_are_within_one_percent_of_a_sort(
            mut times in prop::collection::vec((0..40_u32, 0..1000_u64).prop_map(|(e, m)| m << e), 1..100),
            fraction in 0.0..=1.0_f64,
        ) {
            let mut histogram = WallTimes::default();
            times.iter().for_each(|&time| histogram.add(Delay::from_nanos(time), 1));
            times.sort_unstable();
            let exact = times[((times.len() as f64 * fraction).ceil() as usize).max(1) - 1];
            prop_assert!(histogram.quantile(fraction).unwrap().abs_diff(exact) <= exact / 100);
        }
    }
}
