//! Simulates candidates in the background, so that nobody has to wait for one beyond a deadline.

use std::{
    sync::{
        Arc,
        mpsc::{self, Receiver},
    },
    time::Instant,
};

use hiersim_base::input::InputError;

use super::{
    candidate::{Candidate, Trial},
    case::{Case, Conditions},
};
use crate::Cancellation;

/// Says whether anybody still wants the answer.
pub(super) type IsWanted<'a> = &'a (dyn Fn() -> bool + Sync);

pub(super) struct Runner {
    pool: rayon::ThreadPool,
    cancellation: Cancellation,
    pub(super) case: Arc<Case>,
}

/// Dropping it stops the work, as soon as that next looks up. Building a tree may take seconds.
pub(super) struct Pending<T> {
    answer: Receiver<T>,
    _interest: Arc<()>,
}

impl<T> Pending<T> {
    /// Without a deadline, it waits until the work ends or is cancelled. It gives its answer only once.
    pub(super) fn wait(&self, deadline: Option<Instant>) -> Option<T> {
        match deadline {
            None => self.answer.recv().ok(),
            Some(deadline) => self
                .answer
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
                .ok(),
        }
    }
}

/// Its answer is `None` if the candidate is too large to estimate.
pub(super) type PendingTrial = Pending<Result<Option<Trial>, InputError>>;

impl PendingTrial {
    /// `None` if there is no figure by then, for any reason.
    pub(super) fn trial(&self, deadline: Option<Instant>) -> Option<Trial> {
        self.wait(deadline)?.ok()?
    }
}

impl Runner {
    pub(super) fn new(pool: rayon::ThreadPool, case: Case, cancellation: Cancellation) -> Runner {
        Runner {
            pool,
            cancellation,
            case: Arc::new(case),
        }
    }

    pub(super) fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Work begins in the order of these calls.
    pub(super) fn start<T: Send + 'static>(
        &self,
        work: impl FnOnce(IsWanted) -> T + Send + 'static,
    ) -> Pending<T> {
        let ((sender, answer), interest) = (mpsc::channel(), Arc::new(()));
        let (watcher, cancellation) = (Arc::downgrade(&interest), self.cancellation.clone());
        self.pool.spawn_fifo(move || {
            let is_wanted = || watcher.strong_count() > 0 && !cancellation.is_cancelled();
            // Work that was stopped halfway must not pass for an answer.
            if let Some(answer) = is_wanted()
                .then(|| work(&is_wanted))
                .filter(|_| is_wanted())
            {
                // It may be too late by now.
                let _ = sender.send(answer);
            }
        });
        Pending {
            answer,
            _interest: interest,
        }
    }

    pub(super) fn simulate(&self, candidate: &Candidate, conditions: Conditions) -> PendingTrial {
        let (case, candidate) = (Arc::clone(&self.case), candidate.clone());
        self.start(move |is_wanted| case.trial(candidate, conditions, is_wanted))
    }
}
