//! Takes the leaders of a search to a decision: tries them at other costs, looks for a safer plan if
//! need be, and confirms the choice by a full run.

use std::collections::BTreeSet;

use hiersim_base::input::InputError;
use hiersim_engine::cost::CostRange;

use super::{
    candidate::{Candidate, Ends, Trial},
    case::Conditions,
    choice,
    clock::Clock,
    goal::Goal,
    runner::Runner,
    search::Search,
    space::Space,
};
use crate::Control;

/// A full run may overturn the choice, and then the next is run too.
const MOST_CONFIRMED: usize = 3;
/// Of the search at the slow end, these many become finalists.
const MOST_SAFE: usize = 4;

pub(super) struct Finalists<'a> {
    pub(super) trials: &'a mut Vec<Trial>,
    pub(super) space: &'a Space,
    pub(super) runner: &'a Runner,
    pub(super) goal: Goal,
    pub(super) range: CostRange,
}

impl Finalists<'_> {
    /// Returns the index of the trial to advise.
    pub(super) fn decide(&mut self, clock: Clock) -> Result<usize, InputError> {
        let (mut has_sought_safety, mut has_widened, mut confirmed) = (false, false, 0);
        loop {
            let leaders = choice::leaders(self.trials, self.goal);
            let leaders = Vec::from_iter(leaders.into_iter().map(|trial| self.index_of(trial)));
            self.try_at_both_ends(&leaders, clock);
            let at = self.index_of(choice::choose(self.trials, self.goal));
            let chosen = &self.trials[at];
            let is_unsafe =
                !self.goal.is_late(chosen) && self.goal.holds_when_slow(chosen) == Some(false);
            let rejects = chosen.runs[0].summary.rejected > self.runner.case.census.misfits;
            if (self.goal.is_late(chosen) || rejects) && !has_widened {
                // Only the whole machine can show that the work does not fit.
                has_widened = true;
                let wider = self.space.widened(&chosen.candidate);
                self.add(&wider, clock.part(0.5));
            } else if is_unsafe && !has_sought_safety {
                has_sought_safety = true;
                self.seek_safety(at, clock)?;
            } else if chosen.is_estimate && confirmed < MOST_CONFIRMED && self.confirm(at, clock)? {
                confirmed += 1;
            } else {
                return Ok(at);
            }
        }
    }

    /// Adds those of the candidates that are new and end in time. Returns the index of each that
    /// has a trial.
    pub(super) fn add(&mut self, candidates: &[Candidate], clock: Clock) -> Vec<usize> {
        let find =
            |trials: &[Trial], own: &Candidate| trials.iter().position(|it| it.candidate == *own);
        let new = (candidates.iter()).filter(|&it| find(self.trials, it).is_none());
        let pending = Vec::from_iter(new.map(|it| self.runner.simulate(it, Conditions::ASSUMED)));
        (self.trials).extend(pending.iter().filter_map(|it| it.trial(clock.deadline)));
        self.agree_on_failures();
        (candidates.iter().filter_map(|it| find(self.trials, it))).collect()
    }

    pub(super) fn try_at_both_ends(&mut self, indices: &[usize], clock: Clock) {
        let untried = indices.iter().filter(|&&at| self.trials[at].ends.is_none());
        let start = |&at: &usize| {
            let trial = &self.trials[at];
            let at_scale =
                |scale| (self.runner).simulate(&trial.candidate, self.conditions(trial, scale));
            (at, [self.range.slowest, self.range.fastest].map(at_scale))
        };
        for (at, pending) in Vec::from_iter(untried.map(start)) {
            if let [Some(slow), Some(fast)] = pending.map(|it| it.trial(clock.deadline)) {
                self.trials[at].ends = Some(Box::new(Ends { fast, slow }));
            }
        }
    }

    fn index_of(&self, trial: &Trial) -> usize {
        let index = self.trials.iter().position(|it| std::ptr::eq(it, trial));
        index.expect("the choice is among the trials")
    }

    fn conditions(&self, trial: &Trial, cost_scale: f64) -> Conditions {
        Conditions {
            cost_scale,
            keeps_deadline: self.goal.is_late(trial),
            may_estimate: true,
        }
    }

    /// Searches again at the slow end, from a plan that is late there.
    fn seek_safety(&mut self, from: usize, clock: Clock) -> Result<(), InputError> {
        let (from, goal) = (&self.trials[from], self.goal.without_margin());
        let mut space = self.space.clone();
        // Fewer might be in time at the slow end, and lack the margin at the assumed costs.
        space.fewest_nodes = from.nodes();
        let search = Search {
            space: &space,
            runner: self.runner,
            goal,
            conditions: self.conditions(from, self.range.slowest),
            clock: clock.part(0.6),
        };
        let mut first = vec![from.candidate.clone()];
        first.extend(
            space
                .first()
                .into_iter()
                .filter(|it| it.nodes == from.candidate.nodes),
        );
        let found = search.run(first, None, &Control::default())?;
        let ranked = goal
            .ranked(&found.trials)
            .into_iter()
            .map(|(trial, _)| trial);
        let mut seen = BTreeSet::new();
        let safe = ranked
            .filter(|it| goal.risk(it) == 0 && seen.insert((it.nodes(), &it.candidate.shape)));
        let safe = Vec::from_iter(safe.take(MOST_SAFE).map(|trial| trial.candidate.clone()));
        let added = self.add(&safe, clock);
        self.try_at_both_ends(&added, clock);
        Ok(())
    }

    /// Replaces an estimate by full runs, at the slow end too if there is time. Says whether it did.
    fn confirm(&mut self, at: usize, clock: Clock) -> Result<bool, InputError> {
        let trial = &self.trials[at];
        if clock
            .left()
            .is_some_and(|left| trial.full_wall > left.saturating_mul(2))
        {
            return Ok(false);
        }
        let in_full =
            |conditions: Conditions| self.runner.simulate(&trial.candidate, conditions.in_full());
        let assumed = in_full(Conditions::ASSUMED);
        let slow = in_full(self.conditions(trial, self.range.slowest));
        let Some(mut full) = assumed.wait(clock.deadline).transpose()?.flatten() else {
            return Ok(false);
        };
        log::debug!(
            "estimated {} s, and {} s in full",
            trial.total_s(),
            full.total_s()
        );
        if self.goal.is_late(&full) == self.goal.is_late(trial) {
            full.ends = self.trials[at].ends.take();
            if let Some((ends, slow)) = full.ends.as_mut().zip(slow.trial(clock.deadline)) {
                ends.slow = slow;
            }
        }
        self.trials[at] = full;
        self.agree_on_failures();
        Ok(true)
    }

    /// The same tasks fail under every plan. An estimate must not rank by having expected fewer.
    fn agree_on_failures(&mut self) {
        let is_whole = |trial: &Trial| trial.runs[0].summary.unfinished == 0;
        let full = (self.trials.iter()).filter(|trial| !trial.is_estimate && is_whole(trial));
        let summaries = full.flat_map(|trial| &trial.runs).map(|run| &run.summary);
        let Some(known) = summaries
            .min_by_key(|it| (it.rejected, it.completed))
            .cloned()
        else {
            return;
        };
        for trial in (self.trials.iter_mut()).filter(|trial| trial.is_estimate && is_whole(trial)) {
            let own = &mut trial.runs[0].summary;
            (own.completed, own.killed, own.rejected) =
                (known.completed, known.killed, known.rejected);
        }
    }
}
