//! Who is next? An instance's waiting jobs, and its passes over them.

mod floating;
mod policy;
mod scheduler;

pub use policy::{Attempt, Discipline, Pass, QueuePolicy, WaitingJob};
pub(crate) use scheduler::{JobKey, Outcome, QueueSettings, Reservations, Scheduler, Waiting};

/// Gives back the room that a burst took. 100,000 instances would otherwise each keep theirs.
#[inline]
pub(crate) fn free_if_emptied<T>(queue: &mut std::collections::VecDeque<T>) {
    if queue.is_empty() {
        *queue = std::collections::VecDeque::new();
    }
}
