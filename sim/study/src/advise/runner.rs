//! Simulates candidates in the background, so that nobody has to wait for one beyond a deadline.

use std::{
    sync::{
        Arc,
        mpsc::{self, Receiver},
    },
    time::Instant,
};

use hiersim_base::input::InputError;
use hiersim_engine::settings::CostChange;

use super::candidate::{Candidate, Trial};
use crate::{Cancellation, analysis::run_quietly, sweep::Run};

/// Says whether anybody still wants the answer.
pub(super) type IsWanted<'a> = &'a (dyn Fn() -> bool + Sync);

pub(super) struct Runner {
    pool: rayon::ThreadPool,
    cancellation: Cancellation,
    /// The study's run for each seed.
    pub(super) seeds: Arc<[Run]>,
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

impl Runner {
    pub(super) fn new(
        pool: rayon::ThreadPool,
        seeds: Vec<Run>,
        cancellation: Cancellation,
    ) -> Runner {
        Runner {
            pool,
            cancellation,
            seeds: seeds.into(),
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

    /// With the CPU costs multiplied by `cost_scale`.
    pub(super) fn simulate(
        &self,
        candidate: &Candidate,
        cost_scale: f64,
    ) -> Pending<Result<Trial, InputError>> {
        let (seeds, candidate) = (Arc::clone(&self.seeds), candidate.clone());
        self.start(move |is_wanted| {
            let began = Instant::now();
            let simulate = |base| {
                let mut run = candidate.applied_to(base)?;
                if cost_scale != 1.0 {
                    run.simulation
                        .levels
                        .change_costs(CostChange::Scale(cost_scale));
                }
                run_quietly(&run.simulation, &run.settings, is_wanted)
            };
            let runs = seeds
                .iter()
                .take_while(|_| is_wanted())
                .map(simulate)
                .collect::<Result<_, _>>()?;
            Ok(Trial {
                candidate,
                runs,
                wall: began.elapsed(),
            })
        })
    }
}
