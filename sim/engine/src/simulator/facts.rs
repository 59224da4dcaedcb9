//! What the model tells the measurements. Nothing comes back.

use hiersim_base::time::{Delay, Time};
use hiersim_resource::matcher::{Effort, IfBusy, Matcher};

use super::{
    DecisionOutcome,
    ids::{InstanceId, InstanceState, Stage, Work},
    jobs::{Jobs, LiveJob},
    requests::Needs,
};
use crate::{
    cost::{BrokerWork, CpuPlace},
    queue::JobKey,
};

/// Each holds at the present instant. A job's instance is the one in its record.
#[rustfmt::skip]
pub(super) enum Fact<'a> {
    /// The first job is due. The root's start came before, and took this long.
    RootStarted(Delay),
    JobSubmitted { has_limit: bool },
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
    JobReleased(JobAt<'a>),
    JobRequeued { had_started: bool },
    JobEnded(JobAt<'a>),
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
