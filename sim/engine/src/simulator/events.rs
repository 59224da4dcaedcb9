//! What can happen. A part puts an event in the event queue for later, or sends it as a message for now.

use hiersim_resource::machine::VertexId;

use super::ids::{InstanceId, JobHandle, Stage, Work};
use crate::queue::JobKey;

/// A field named `at` is the instance that the event reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub(super) enum Event {
    // The workload.
    /// Its next jobs are due.
    JobsSubmitted,
    /// All the jobs before a barrier have ended.
    BarrierLifted,
    /// The last job that it depended on has ended.
    JobUnblocked { job: JobHandle },
    /// By its user, at the root.
    JobCancelled { job: JobHandle },

    // A job's way through the tree.
    JobArrived { at: InstanceId, job: JobKey },
    CancellationArrived { at: InstanceId, job: JobHandle },
    /// It has come to the instance that has the job.
    CancellationMetJob { job: JobKey },
    /// No child can run it, so the parent is to run it itself.
    JobKept { at: InstanceId, job: JobKey },
    /// The parent has agreed to that, and is to ingest it.
    WideJobAccepted { at: InstanceId, job: JobKey },
    /// It leaves whichever queue it waits in.
    JobWithdrawn { at: InstanceId, job: JobKey },
    /// It has been withdrawn for want of nodes, and needs another place.
    JobEvicted { at: InstanceId, job: JobKey },
    /// It has gone back up, and is the parent's again.
    JobReturned { at: InstanceId, job: JobKey },
    /// The parent has taken it from one child for another.
    JobReassigned { thief: InstanceId, job: JobKey },
    /// It has come back from that child, and can go down again.
    JobStolen { thief: InstanceId, job: JobKey },
    /// The matcher has given it resources.
    JobAllocated { at: InstanceId, job: JobKey },
    /// It has run to its end or its limit.
    JobFinished { at: InstanceId, job: JobKey },
    /// It has been launched, and has been cancelled, has lost a node or has no time left to run in.
    JobKilled { at: InstanceId, job: JobKey },
    /// It has been released after a failure, and is to start over.
    JobRequeued { at: InstanceId, job: JobKey },
    /// Its fate is settled before it has had resources, and it is in no queue.
    JobEnded { at: InstanceId, job: JobKey },

    // Clients. Each runs in the instance that is its `owner`.
    /// The client has done its part, and the work is to be ingested.
    WorkSubmitted { owner: InstanceId, work: Work },
    ClientFreed { owner: InstanceId },

    // Stages.
    /// The brokers have done their part, and the stage of that name is next.
    BrokersPassed { at: InstanceId, stage: Stage, work: Work },
    /// A service thread has done its part, and is free.
    WorkServed { at: InstanceId, stage: Stage, work: Work },
    /// The work took no time, and so needed no thread.
    ServiceSkipped { at: InstanceId, stage: Stage, work: Work },
    /// The stage's delay is over too.
    WorkPassed { at: InstanceId, stage: Stage, work: Work },
    /// The stage's backlog has grown enough to start another thread.
    BacklogGrew { at: InstanceId, stage: Stage },
    /// Some work on the shared host may be done.
    HostDue,
    ReservationDue { at: InstanceId },
    /// A time has come that its routing or its queue policy asked for.
    PolicyWoken { at: InstanceId, is_routing: bool },

    // Parents and children.
    /// The child holds its share, and is to start.
    ChildSubmitted { at: InstanceId, child: InstanceId },
    /// The child has exited, and the parent can use its share.
    ShareReturned { at: InstanceId, child: InstanceId },
    DrainOrdered { at: InstanceId },
    DrainCalledOff { at: InstanceId, child: InstanceId },
    /// It has had its last job, and its children are all up or gone.
    CloseOrdered { at: InstanceId },
    /// It is closing, and its children have all exited.
    ShutdownOrdered { at: InstanceId },
    /// The last job has left the instance's subtree.
    SubtreeEmptied { at: InstanceId },
    /// A job has been left to wait at the parent.
    JobHeld { at: InstanceId },
    /// A child's load has changed in a way that may let the parent route or steal.
    LoadChanged { at: InstanceId },
    /// Something waits to cross the link between the instance and its parent.
    LinkLoaded { at: InstanceId },
    /// A batch from its parent has reached the instance.
    OrdersDelivered { at: InstanceId },
    /// A batch from the instance has reached its parent.
    NoticesDelivered { at: InstanceId },

    // Resizing.
    /// An order from its parent has reached the instance, and has been paid for.
    ResizeOrdered { at: InstanceId },
    /// Likewise a notice from a child.
    ResizeNoticed { at: InstanceId, child: InstanceId },
    /// It has gained or lost nodes, and needs a new resource graph.
    Resized { at: InstanceId },
    /// The nodes that it must keep new jobs off have changed.
    NodesRecalled { at: InstanceId },
    /// One of its nodes has been idle for long enough to be given up.
    IdleTimeUp { at: InstanceId },
    /// A node has come free in its subtree, or has left it.
    NodeFreed { at: InstanceId },

    // Outages.
    /// A line of the events file.
    OutageListed { index: u32 },
    /// By chance.
    NodeFailed,
    NodeRepaired { node: VertexId },
    /// It is down, and will never come back.
    NodeRetired { node: VertexId },
    NodeChanged { at: InstanceId, node: VertexId, is_down: bool },
    /// The jobs on the node die. All instances know by now that it is down.
    NodeLost { at: InstanceId, node: VertexId },
    /// Waiting jobs may no longer fit the instance.
    CapacityLost { at: InstanceId },
    /// All the nodes of one outage or repair have been dealt with.
    OutageSettled,
}

const _: () = assert!(size_of::<Event>() <= 16);
