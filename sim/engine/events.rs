//! What can happen.

use super::{
    instance::InstanceId,
    jobs::Ticket,
    stages::{Stage, Work},
};
use crate::{machine::VertexId, queue::JobKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Event {
    /// The workload's next jobs are due.
    JobsSubmitted,
    /// All the jobs before a barrier have ended.
    BarrierLifted,
    /// The last job that it depended on has ended.
    JobUnblocked {
        job: Ticket,
    },
    /// By its user.
    JobCancelled {
        job: Ticket,
    },
    /// The job has come back from a sibling of the thief.
    JobStolen {
        job: JobKey,
        thief: InstanceId,
    },
    /// It has run to its end or its limit.
    JobFinished {
        job: JobKey,
    },
    /// A service thread has done its part, and is free.
    WorkServed {
        instance: InstanceId,
        stage: Stage,
        work: Work,
    },
    /// Some work on the shared host may be done.
    HostDue,
    /// The stage's delay is over too.
    WorkPassed {
        instance: InstanceId,
        stage: Stage,
        work: Work,
    },
    /// A message from its parent has reached the instance.
    JobsDelivered {
        instance: InstanceId,
    },
    /// A message from the instance has reached its parent.
    NoticesDelivered {
        instance: InstanceId,
    },
    ReservationDue {
        instance: InstanceId,
    },
    /// A line of the events file.
    OutageListed {
        index: u32,
    },
    /// By chance.
    NodeFailed,
    NodeRepaired {
        node: VertexId,
    },
}
