//! A budget that is being spent.

use std::time::{Duration, Instant};

use super::Budget;

#[derive(Clone, Copy)]
pub(super) struct Clock {
    began: Instant,
    /// `None` if only runs are limited.
    pub(super) deadline: Option<Instant>,
    pub(super) runs: Option<usize>,
}

impl Clock {
    pub(super) fn start(budget: Budget, spent: Duration) -> Clock {
        let began = Instant::now();
        Clock {
            began,
            deadline: (budget.time_limit())
                .and_then(|time| began.checked_add(time.saturating_sub(spent))),
            runs: budget.runs.map(Into::into),
        }
    }

    /// For one step, which may take this part of the time that is left.
    pub(super) fn part(self, share: f64) -> Clock {
        let began = Instant::now();
        Clock {
            began,
            deadline: self.left().map(|left| began + left.mul_f64(share)),
            ..self
        }
    }

    pub(super) fn with_at_least(self, time: Duration) -> Clock {
        Clock {
            deadline: self
                .deadline
                .map(|deadline| deadline.max(self.began + time)),
            ..self
        }
    }

    pub(super) fn left(self) -> Option<Duration> {
        Some(self.deadline?.saturating_duration_since(Instant::now()))
    }

    /// The deadline, less some time for later work, but no more than the part `most` of all.
    pub(super) fn keeping(self, reserve: Duration, most: f64) -> Option<Instant> {
        let deadline = self.deadline?;
        Some(deadline - reserve.min((deadline - self.began).mul_f64(most)))
    }
}
