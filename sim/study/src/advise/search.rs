//! Tries shapes, routings and orders: some first guesses, and then the neighbours of the best so far.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use hiersim_base::input::InputError;
use hiersim_engine::policy::PolicyHost;

use super::{
    Budget,
    candidate::{Candidate, Trial},
    runner::{Pending, Runner},
    space::Space,
};
use crate::{
    Control,
    analysis::{Configuration, ranking},
};

/// The search ends early once every neighbour of this many of the best shapes has been tried.
const BEAM: usize = 12;
/// The leaders are then run again about this many times in all, which the search leaves time for.
const LATER_RUNS: u32 = 24;
/// But it leaves no more than this part of the budget.
const MOST_RESERVED: f64 = 0.4;

/// A budget that is being spent.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    began: Instant,
    time: Option<Duration>,
    runs: Option<usize>,
}

impl Clock {
    pub(super) fn start(budget: Budget, spent: Duration) -> Clock {
        let now = Instant::now();
        Clock {
            began: now.checked_sub(spent).unwrap_or(now),
            time: budget.time_limit(),
            runs: budget.runs.map(Into::into),
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.began.checked_add(self.time?)
    }

    /// The deadline, less some time for later work.
    fn keeping(&self, reserve: Duration) -> Option<Instant> {
        Some(self.deadline()? - reserve.min(self.time?.mul_f64(MOST_RESERVED)))
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

pub(super) struct Search {
    /// Of the candidates that were simulated to their end.
    pub(super) trials: Vec<Trial>,
    /// Whether it ended before the budget did.
    pub(super) has_converged: bool,
    /// While it is still being simulated.
    flat: Option<Pending<Result<Trial, InputError>>>,
}

impl Search {
    /// Flat goes on beyond the budget only if nothing else has ended by then.
    pub(super) fn run(
        space: &Space,
        runner: &Runner,
        budget: Clock,
        control: &Control,
    ) -> Result<Search, InputError> {
        let flat = space.baseline();
        let most = budget
            .runs
            .map_or(usize::MAX, |runs| runs / runner.seeds.len());
        let mut seen = BTreeSet::from([flat.clone()]);
        let mut untried = |candidates: Vec<Candidate>| -> Vec<Candidate> {
            let all = candidates
                .into_iter()
                .map(|candidate| space.canonical(candidate));
            all.filter(|candidate| seen.insert(candidate.clone()))
                .collect()
        };
        let mut search = Search {
            trials: Vec::new(),
            has_converged: false,
            flat: None,
        };
        let mut batch = untried(space.first());
        let mut flat = Some(flat);
        loop {
            let stop = search.stop(runner, budget);
            let done = search.trials.len() + usize::from(search.flat.is_some() || flat.is_some());
            let room = if has_passed(stop) {
                0
            } else {
                most.saturating_sub(done)
            };
            let mut starts = batch
                .iter()
                .take(room)
                .map(|candidate| runner.simulate(candidate, 1.0));
            // Flat may be the slowest of all, so one tree goes before it.
            let mut pending: Vec<_> = starts.next().into_iter().collect();
            if let Some(flat) = flat.take() {
                search.flat = Some(runner.simulate(&flat, 1.0));
            }
            pending.extend(starts);
            let is_whole = search.collect(pending, runner, budget, control)? && batch.len() <= room;
            search.await_flat(budget.deadline().map(|_| Instant::now()))?;
            if !is_whole {
                break;
            }
            let mut near = search
                .best_shapes()
                .into_iter()
                .map(|best| untried(space.near(&best.candidate)));
            match near.find(|batch| !batch.is_empty()) {
                Some(next) => batch = next,
                None if search.flat.is_none() => {
                    search.has_converged = true;
                    break;
                }
                None => {
                    search.await_flat(budget.deadline())?;
                    if search.flat.is_some() {
                        break;
                    }
                    batch.clear();
                }
            }
        }
        search.await_flat(budget.deadline().filter(|_| !search.trials.is_empty()))?;
        search.flat = None;
        control.report((search.trials.len() * runner.seeds.len()) as f64, None);
        Ok(search)
    }

    /// When to stop trying candidates.
    fn stop(&self, runner: &Runner, budget: Clock) -> Option<Instant> {
        let walls = self.trials.iter().map(|trial| trial.wall);
        let mean = walls.sum::<Duration>() / self.trials.len().max(1) as u32;
        budget.keeping(mean * LATER_RUNS / runner.threads() as u32)
    }

    /// Keeps those that end in time, in the order given, and says whether all did.
    fn collect(
        &mut self,
        pending: Vec<Pending<Result<Trial, InputError>>>,
        runner: &Runner,
        budget: Clock,
        control: &Control,
    ) -> Result<bool, InputError> {
        let mut is_whole = true;
        for each in &pending {
            match each.wait(self.stop(runner, budget)) {
                Some(Ok(trial)) => {
                    let configuration = trial.configuration();
                    log::debug!("{}: {}", configuration.label, configuration.score());
                    self.trials.push(trial);
                    control.report((self.trials.len() * runner.seeds.len()) as f64, None);
                }
                Some(Err(error)) if PolicyHost::is_failure(&error) => return Err(error),
                // A neighbour that does not fit the machine is no fault of the user's.
                Some(Err(_)) => {}
                None => is_whole = false,
            }
        }
        Ok(is_whole)
    }

    fn await_flat(&mut self, deadline: Option<Instant>) -> Result<(), InputError> {
        if let Some(trial) = self.flat.as_ref().and_then(|flat| flat.wait(deadline)) {
            self.trials.insert(0, trial?);
            self.flat = None;
        }
        Ok(())
    }

    fn best_shapes(&self) -> Vec<&Trial> {
        let mut seen = BTreeSet::new();
        let best = ranked(&self.trials).into_iter().map(|(trial, _)| trial);
        best.filter(|trial| seen.insert(&trial.candidate.shape))
            .take(BEAM)
            .collect()
    }
}

/// The best first, and among equals the simplest.
pub(super) fn ranked<'a>(
    trials: impl IntoIterator<Item = &'a Trial>,
) -> Vec<(&'a Trial, Configuration<'a>)> {
    let mut trials: Vec<&Trial> = trials.into_iter().collect();
    trials.sort_by_key(|trial| trial.complexity());
    let ranking = ranking::rank(trials.iter().map(|trial| trial.configuration()).collect());
    let with_trial = |configuration: Configuration<'a>| {
        let is_own = |trial: &&&Trial| std::ptr::eq(&trial.runs[0], configuration.runs[0]);
        Some((*trials.iter().find(is_own)?, configuration))
    };
    ranking.into_iter().filter_map(with_trial).collect()
}
