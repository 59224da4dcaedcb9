//! Who is next? An instance's waiting jobs, and its passes over them.

mod entry;
mod equal_jobs;
mod floating;
mod instance_policy;
mod policy;
mod process;
mod queueing;
mod scheduler;
mod sorted_jobs;
mod waiting;

pub(crate) use entry::{JobKey, Waiting};
pub use policy::{Discipline, QueuePolicy};
pub use queueing::{Attempt, Pass, Priorities, Queueing, WaitingJob};
pub(crate) use scheduler::{Outcome, QueueSettings, Reservations, Scheduler};
pub(crate) use waiting::WaitingJobs;

/// Gives back the room that a burst took. 100,000 instances would otherwise each keep theirs.
#[inline]
pub(crate) fn free_if_emptied<T>(queue: &mut std::collections::VecDeque<T>) {
    if queue.is_empty() {
        *queue = std::collections::VecDeque::new();
    }
}
