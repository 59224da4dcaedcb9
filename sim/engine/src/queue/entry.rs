//! What a queue holds of a job.

use std::cmp::Reverse;

use hiersim_base::time::Delay;

use super::WaitingJob;

/// The engine's handle on a live job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JobKey(pub(crate) u32);

/// The highest priority comes first, and then the earliest submission.
pub(super) type Order = (Reverse<i64>, u32);

/// A job in a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Waiting {
    pub(super) priority: i64,
    pub(crate) key: JobKey,
    /// An index of the engine's requests.
    pub(crate) request: u32,
    pub(crate) job: WaitingJob,
}

impl Waiting {
    pub(super) fn order(&self) -> Order {
        (Reverse(self.priority), self.job.id)
    }

    /// The same for another job, which is equal in all else.
    pub(super) fn renamed(mut self, (id, key): (u32, JobKey)) -> Waiting {
        (self.job.id, self.key) = (id, key);
        self
    }

    pub(super) fn is_followed_by_equal(&self, next: &Waiting) -> bool {
        self.job.id < next.job.id && self.renamed((next.job.id, next.key)) == *next
    }

    pub(crate) fn duration(&self) -> Delay {
        self.job.limit.unwrap_or(Delay::FOREVER)
    }
}
