//! What the model tells the measurements. Nothing comes back.

use hiersim_base::time::{Delay, Time};
use hiersim_resource::matcher::{Effort, IfBusy, Matcher};

use super::{
    DecisionOutcome,
    ids::{InstanceId, InstanceState, Stage, Work},
    jobs::{Fate, Jobs, LiveJob},
    requests::Needs,
};
use crate::{
    cost::{BrokerWork, CpuPlace},
    queue::JobKey,
    workload::{JobName, Task},
};

/// Each holds at the present instant. A job's instance is the one in its record.
#[rustfmt::skip]
pub(super) enum Fact<'a> {
    /// The first job is due. The root's start came before, and took this long.
    RootStarted(Delay),
    JobSubmitted { has_limit: bool, tasks: u32 },
    CancellationSent,
    /// The number of jobs that a client has yet to submit to it has changed.
    Submitting { at: InstanceId, change: i32 },
    /// The number of jobs in the ingest stage has changed, other than by one passing it.
    Ingesting { at: InstanceId, change: i32 },
    Ingested { at: InstanceId },
    JobQueued { submit: Time },
    Decided(Decision, &'a Jobs),
    JobAllocated(JobAt<'a>),
    /// The decision that placed it has been paid for.
    JobScheduled(&'a LiveJob),
    /// Its start is set. That may lie ahead, and it may be stopped before then.
    JobLaunched(&'a LiveJob),
    /// It has run from its start to this end, or has been cut short without a start.
    JobStopped(&'a LiveJob, Time),
    /// In place of that, for a bundle that has started.
    BundleStopped(&'a LiveJob, Time, BundleTimes),
    JobReleased(JobAt<'a>),
    JobRequeued { had_started: bool, tasks: u32 },
    /// For a bundle, it is told of each task.
    JobEnded(JobAt<'a>),
    /// The last of its tasks has ended.
    BundleEnded(&'a LiveJob),
    /// The job of this ordinal has been waiting for the one that ended last.
    Awaited { by: u32 },
    /// No job is live, and none is to come.
    WorkloadEnded,
    /// Nothing follows but the ends of the jobs that are live, if there are any.
    DeadlineReached { has_jobs: bool },
    /// Charged to a service thread, without any waiting for a core.
    CpuCharged(CpuPlace, Delay),
    BrokersCharged(&'a BrokerWork),
    /// Time on a stage's threads, with that waiting.
    Served { at: InstanceId, stage: Stage, time: Delay },
    /// Its cores pass from its parent to it.
    InstanceStarting { at: InstanceId },
    /// It takes in jobs.
    InstanceUp { at: InstanceId },
    /// Its cores pass back.
    InstanceStopped { at: InstanceId },
    /// So many of the parent's free cores have set out for a child. Negative if they have come back.
    NodesMoving { at: InstanceId, cores: i32 },
    /// So many have reached the child. Negative if they have set out for its parent.
    Resized { at: InstanceId, cores: i32 },
    Draining { at: InstanceId, is_draining: bool },
    /// Its subtree has gained its only job, or lost it.
    Occupied { at: InstanceId, is_occupied: bool },
    /// Only the last at an instant counts.
    Status { at: InstanceId, status: Status },
}

/// A job, with its request's needs and its instance's matcher.
pub(super) struct JobAt<'a> {
    pub(super) key: JobKey,
    pub(super) jobs: &'a Jobs,
    pub(super) needs: &'a Needs,
    pub(super) matcher: &'a Matcher,
    /// Set if the fact is of one task of a bundle, and not of its job.
    pub(super) task: Option<&'a EndedTask<'a>>,
}

/// What results say of a job that has ended, or of its task.
impl JobAt<'_> {
    pub(super) fn name(&self) -> JobName {
        (self.task).map_or_else(|| self.jobs.name(self.key), |ended| ended.task.name())
    }

    #[inline]
    pub(super) fn fate(&self) -> Fate {
        (self.task).map_or_else(|| self.jobs[self.key].fate(), |ended| ended.fate)
    }

    #[inline]
    pub(super) fn end(&self) -> Time {
        (self.task).map_or_else(|| self.jobs.end_time(self.key), |ended| ended.end)
    }

    /// Its start and its end, if it started.
    #[inline]
    pub(super) fn run(&self) -> Option<(Time, Time)> {
        let of_job = || Some(self.jobs[self.key].start()).filter(|&start| start < Time::NEVER);
        let start = self.task.map_or_else(of_job, |ended| ended.start)?;
        Some((start, self.end()))
    }

    pub(super) fn run_time(&self) -> Delay {
        self.run().map_or(Delay::ZERO, |(start, end)| end - start)
    }

    pub(super) fn limit(&self) -> Option<Delay> {
        (self.task).map_or_else(
            || self.jobs.attributes(self.key).limit(),
            |ended| ended.limit,
        )
    }

    #[inline]
    pub(super) fn logged_wait(&self) -> Option<Delay> {
        (self.task).map_or_else(
            || self.jobs.logged_wait(self.key),
            |ended| ended.task.logged_wait(),
        )
    }
}

/// What became of one attempt at a task of a bundle.
pub(super) struct EndedTask<'a> {
    pub(super) task: &'a Task,
    pub(super) limit: Option<Delay>,
    pub(super) fate: Fate,
    pub(super) start: Option<Time>,
    pub(super) end: Time,
}

/// Parts of a bundle's run. The rest went on starting its tasks.
#[derive(Clone, Copy, Default)]
pub(super) struct BundleTimes {
    pub(super) useful: Delay,
    pub(super) lost: Delay,
}

/// One call of a matcher.
pub(super) struct Decision {
    pub(super) at: InstanceId,
    pub(super) subject: Work,
    pub(super) operation: Operation,
    pub(super) outcome: DecisionOutcome,
    pub(super) effort: Effort,
    pub(super) charged: Delay,
    pub(super) wall: Delay,
    /// How many decisions its wall time stands for, as not all are timed.
    pub(super) weight: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Place(IfBusy),
    Grow,
    Shrink,
}

/// What explains why an instance's free cores are free.
pub(super) struct Status {
    pub(super) state: InstanceState,
    pub(super) is_leaf: bool,
    pub(super) is_draining: bool,
    /// Its scheduler has jobs in its queue.
    pub(super) has_waiting: bool,
    /// Jobs wait elsewhere in it: to be routed, for it to come up, or for an ingest thread.
    pub(super) has_backlog: bool,
    pub(super) is_deciding: bool,
    /// Its scheduler is still starting, although jobs are taken in.
    pub(super) is_warming_up: bool,
    /// It is below its limit on live processes.
    pub(super) may_launch: bool,
    /// Jobs have been sent to it that have no resources yet.
    pub(super) has_unplaced: bool,
    pub(super) cores_down: u32,
}
