//! Tries candidates: some first guesses, and then the neighbours of the best so far.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use hiersim_base::input::InputError;
use hiersim_engine::policy::PolicyHost;

use super::{
    candidate::{Candidate, Trial},
    case::Conditions,
    clock::Clock,
    goal::Goal,
    runner::{PendingTrial, Runner},
    space::Space,
};
use crate::Control;

/// The search ends early once every neighbour of this many of the best shapes has been tried.
const BEAM: usize = 12;
/// Estimates cannot tell so many near equals apart.
const BEAM_OF_ESTIMATES: usize = 4;
/// The leaders are then run again about this many times in all, which the search leaves time for.
const LATER_RUNS: u32 = 32;
/// But it leaves no more than this part of its time.
const MOST_RESERVED: f64 = 0.4;
/// A search by estimates leaves this part for full runs, once it has a few figures.
const RESERVED_FOR_FULL_RUNS: f64 = 0.6;
const FEW_FIGURES: usize = 3;

pub(super) struct Search<'a> {
    pub(super) space: &'a Space,
    pub(super) runner: &'a Runner,
    pub(super) goal: Goal,
    pub(super) conditions: Conditions,
    pub(super) clock: Clock,
}

#[derive(Default)]
pub(super) struct Found {
    /// Of the candidates that got a figure.
    pub(super) trials: Vec<Trial>,
    /// Whether it ended before the budget did.
    pub(super) has_converged: bool,
    /// While it is still being simulated.
    flat: Option<PendingTrial>,
}

impl Search<'_> {
    /// `flat` goes on beyond the budget only if nothing else has ended by then.
    pub(super) fn run(
        &self,
        first: Vec<Candidate>,
        mut flat: Option<Candidate>,
        control: &Control,
    ) -> Result<Found, InputError> {
        let most = (self.clock.runs).map_or(usize::MAX, |runs| runs / self.runs_per_trial());
        let mut seen = BTreeSet::from_iter(flat.clone());
        let mut untried = |candidates: Vec<Candidate>| -> Vec<Candidate> {
            let all = (candidates.into_iter()).map(|candidate| self.space.canonical(candidate));
            all.filter(|candidate| seen.insert(candidate.clone()))
                .collect()
        };
        let (mut found, mut batch) = (Found::default(), untried(first));
        loop {
            let done = found.trials.len() + usize::from(found.flat.is_some() || flat.is_some());
            let room = match self.stop(&found) {
                Some(stop) if Instant::now() >= stop => 0,
                _ => most.saturating_sub(done),
            };
            let simulate = |candidate: &Candidate| self.runner.simulate(candidate, self.conditions);
            let mut starts = batch.iter().take(room).map(simulate);
            // Flat may be the slowest of all, so one tree goes before it.
            let mut pending: Vec<_> = starts.next().into_iter().collect();
            if let Some(flat) = flat.take() {
                found.flat = Some(simulate(&flat));
            }
            pending.extend(starts);
            let is_whole = self.collect(pending, &mut found, control)? && batch.len() <= room;
            found.await_flat(self.clock.deadline.map(|_| Instant::now()))?;
            if !is_whole {
                break;
            }
            let near = |best| untried(self.space.near(best, self.goal));
            let next = (self.best(&found).into_iter().map(near)).find(|batch| !batch.is_empty());
            match next {
                Some(next) => batch = next,
                None if found.flat.is_none() => {
                    found.has_converged = true;
                    break;
                }
                None => {
                    found.await_flat(self.last_wait(&found))?;
                    if found.flat.is_some() {
                        break;
                    }
                    batch.clear();
                }
            }
        }
        found.await_flat(self.last_wait(&found))?;
        found.flat = None;
        self.report(&found, control);
        Ok(found)
    }

    fn runs_per_trial(&self) -> usize {
        let case = &self.runner.case;
        if case.is_large() { 1 } else { case.seeds.len() }
    }

    fn report(&self, found: &Found, control: &Control) {
        control.report((found.trials.len() * self.runs_per_trial()) as f64, None);
    }

    /// When to stop trying candidates.
    fn stop(&self, found: &Found) -> Option<Instant> {
        if !self.runner.case.is_large() {
            let walls = found.trials.iter().map(|trial| trial.full_wall);
            let mean = walls.sum::<Duration>() / found.trials.len().max(1) as u32;
            let reserve = mean * LATER_RUNS / self.runner.threads() as u32;
            self.clock.keeping(reserve, MOST_RESERVED)
        } else if found.trials.len() < FEW_FIGURES {
            self.clock.deadline
        } else {
            self.clock.keeping(Duration::MAX, RESERVED_FOR_FULL_RUNS)
        }
    }

    /// When to give up on flat. It may be all that can run every job.
    fn last_wait(&self, found: &Found) -> Option<Instant> {
        let ranked = self.goal.ranked(&found.trials);
        let (stop, deadline) = (self.stop(found)?, self.clock.deadline?);
        if ranked.first()?.1.has_rejected() {
            Some(deadline)
        } else {
            Some(stop + (deadline - stop) / 3)
        }
    }

    /// Keeps those that end in time, in the order given, and says whether all did.
    fn collect(
        &self,
        pending: Vec<PendingTrial>,
        found: &mut Found,
        control: &Control,
    ) -> Result<bool, InputError> {
        let mut is_whole = true;
        for each in &pending {
            match each.wait(self.stop(found)) {
                Some(Ok(Some(trial))) => {
                    let (configuration, nodes) = (trial.configuration(), trial.nodes());
                    let (label, score) = (&configuration.label, configuration.score());
                    log::debug!("{label} on {nodes} nodes: {score} in {} s", trial.total_s());
                    found.trials.push(trial);
                    self.report(found, control);
                }
                Some(Err(error)) if PolicyHost::is_failure(&error) => return Err(error),
                // A neighbour that does not fit the machine is no fault of the user's.
                Some(Ok(None) | Err(_)) => {}
                None => is_whole = false,
            }
        }
        Ok(is_whole)
    }

    /// One for each of the best shapes on some nodes.
    fn best<'a>(&self, found: &'a Found) -> Vec<&'a Trial> {
        let mut seen = BTreeSet::new();
        let ranked = self.goal.ranked(&found.trials).into_iter();
        let beam = if self.runner.case.is_large() {
            BEAM_OF_ESTIMATES
        } else {
            BEAM
        };
        (ranked.map(|(trial, _)| trial))
            .filter(|trial| seen.insert((trial.candidate.nodes, &trial.candidate.shape)))
            .take(beam)
            .collect()
    }
}

impl Found {
    fn await_flat(&mut self, deadline: Option<Instant>) -> Result<(), InputError> {
        if let Some(trial) = self.flat.as_ref().and_then(|flat| flat.wait(deadline)) {
            self.trials.splice(..0, trial?);
            self.flat = None;
        }
        Ok(())
    }
}
