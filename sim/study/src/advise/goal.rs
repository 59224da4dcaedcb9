//! What makes one trial better than another: the objective, or under `--nodes auto` the node-hours.

use hiersim_base::time::Delay;
use hiersim_engine::settings::Objective;

use super::{candidate::Trial, case::Case};
use crate::{
    analysis::{Configuration, ranking},
    results::{Metric, RunResult},
};

/// Time to spare before the deadline, as a part of the run's. It is for what the range of costs
/// does not cover, such as tasks that are longer than was thought.
pub(super) const MARGIN: f64 = 0.1;
/// Where no plan has one of these, the next will do.
const MARGINS: [f64; 4] = [MARGIN, 0.05, 0.02, 0.0];
/// Estimates and node-hours that differ by less than this are equal.
const INDISTINCT: f64 = 0.005;

#[derive(Clone, Copy)]
pub(super) struct Goal {
    /// By when the work must be done, which for the launch script is a little before `limit_s`.
    pub(super) deadline_s: Option<f64>,
    /// The longest that an allocation may last.
    pub(super) limit_s: Option<f64>,
    longest_chain_s: f64,
    /// With those that would be submitted after the deadline, which a run leaves out.
    tasks: u64,
    pub(super) saves_node_hours: bool,
    margins: &'static [f64],
}

impl Goal {
    pub(super) fn new(case: &Case, saves_node_hours: bool) -> Goal {
        Goal {
            deadline_s: case.seeds[0].simulation.deadline.map(Delay::as_secs_f64),
            limit_s: case.limit_s,
            longest_chain_s: case.census.longest_chain_s(),
            tasks: case.census.jobs,
            saves_node_hours,
            margins: &MARGINS,
        }
    }

    /// At the slow end of the range it is enough to be in time.
    pub(super) fn without_margin(self) -> Goal {
        Goal {
            margins: &[0.0],
            ..self
        }
    }

    /// What a run may take, and keep its margin.
    pub(super) fn usable_s(self) -> Option<f64> {
        Some(self.deadline_s? / (1.0 + self.margins[0]))
    }

    pub(super) fn is_late(self, trial: &Trial) -> bool {
        self.deadline_s.is_some_and(|deadline_s| {
            let is_late =
                |run: &RunResult| run.summary.unfinished > 0 || run.summary.makespan_s > deadline_s;
            trial.runs.iter().any(is_late) || trial.runs[0].summary.jobs < self.tasks
        })
    }

    /// How long the longest chain takes, if chance failures cut it short and so ended the run sooner.
    pub(super) fn unbroken_chain_s(self, trial: &Trial) -> Option<f64> {
        let has_failed = trial.runs.iter().any(|run| run.summary.killed > 0);
        (has_failed && self.longest_chain_s > trial.total_s()).then_some(self.longest_chain_s)
    }

    /// Whether both are in time, and one loses more jobs. An estimate cannot tell.
    pub(super) fn loses_more(self, of: &Trial, than: &Trial) -> bool {
        let is_known = |trial: &Trial| !trial.is_estimate && !self.is_late(trial);
        let completed = |trial: &Trial| Configuration::of(&trial.runs).count(Metric::Completed);
        is_known(of) && is_known(than) && completed(of) < completed(than)
    }

    /// 0 if it keeps the full margin, or there is no deadline. It is highest if it is late.
    pub(super) fn risk(self, trial: &Trial) -> usize {
        match self.deadline_s {
            None => 0,
            Some(_) if self.is_late(trial) => self.margins.len() + 1,
            Some(deadline_s) => {
                let lacks = |margin: &&f64| trial.total_s() * (1.0 + **margin) > deadline_s;
                self.margins.iter().take_while(lacks).count()
            }
        }
    }

    /// `None` if it was not tried at the slow end.
    pub(super) fn holds_when_slow(self, trial: &Trial) -> Option<bool> {
        Some(self.without_margin().risk(&trial.ends.as_ref()?.slow) == 0)
    }

    /// How many times as good one is as the other.
    pub(super) fn gain(self, of: &Trial, over: &Trial) -> f64 {
        let [own, other] = [of, over].map(|trial| Configuration::of(&trial.runs));
        let is_cut = own.count(Metric::Unfinished) + other.count(Metric::Unfinished) > 0.0;
        if self.saves_node_hours && !is_cut {
            Objective::Makespan.gain(of.node_hours(), over.node_hours())
        } else if own.objective == Objective::Completed
            && !is_cut
            && of.is_estimate != over.is_estimate
        {
            // An estimate has only the expected number of failures.
            Objective::Makespan.gain(
                own.counted(Metric::Makespan),
                other.counted(Metric::Makespan),
            )
        } else {
            own.standing().gain_over(other.standing())
        }
    }

    pub(super) fn best_of(self, mut trials: Vec<Trial>) -> Option<Trial> {
        let best = self.ranked(&trials).first()?.0;
        let at = trials.iter().position(|trial| std::ptr::eq(trial, best))?;
        Some(trials.swap_remove(at))
    }

    /// The best first, and among equals the simplest.
    pub(super) fn ranked<'a>(
        self,
        trials: impl IntoIterator<Item = &'a Trial>,
    ) -> Vec<(&'a Trial, Configuration<'a>)> {
        let mut trials: Vec<&Trial> = trials.into_iter().collect();
        trials.sort_by_key(|trial| trial.complexity());
        let ranking = ranking::rank(trials.iter().map(|trial| trial.configuration()).collect());
        let with_trial = |configuration: Configuration<'a>| {
            let is_own = |trial: &&&Trial| std::ptr::eq(&trial.runs[0], configuration.runs[0]);
            Some((*trials.iter().find(is_own)?, configuration))
        };
        let mut ranked: Vec<_> = ranking.into_iter().filter_map(with_trial).collect();
        let has_estimates = trials.iter().any(|trial| trial.is_estimate);
        if self.saves_node_hours {
            // None of these is negative, so their bits are in the order of their values.
            ranked.sort_by_cached_key(|(trial, configuration)| {
                let undone = self.tasks as f64 - configuration.count(Metric::Completed);
                let (undone, cost) = match configuration.count(Metric::Unfinished) {
                    // Where there are estimates, the same tasks fail under every plan.
                    _ if !self.is_late(trial) && has_estimates => (0.0, trial.node_hours()),
                    _ if !self.is_late(trial) => (undone.max(0.0), trial.node_hours()),
                    0.0 if trial.runs[0].summary.jobs == self.tasks => (0.0, trial.total_s()),
                    _ => (undone.max(0.0), trial.nodes() as f64),
                };
                let is_flawed = configuration.flaw.is_some();
                let figures = [undone, cost].map(f64::to_bits);
                (is_flawed, self.risk(trial), figures, trial.complexity())
            });
        }
        if self.saves_node_hours || has_estimates {
            self.renumber(&mut ranked);
        }
        ranked
    }

    /// Those that cannot be told from the best tie with it, and the simplest of them goes first.
    /// A search would otherwise chase the last digits among ever odder trees.
    fn renumber(self, ranked: &mut [(&Trial, Configuration)]) {
        let Some(((best, first), others)) = ranked.split_first() else {
            return;
        };
        let is_equal = |(trial, configuration): &&(&Trial, Configuration)| {
            let has_lost = configuration.count(Metric::Killed) > first.count(Metric::Killed);
            (configuration.flaw, self.risk(trial)) == (first.flaw, self.risk(best))
                && (self.is_late(best) || !has_lost)
                && self.gain(best, trial) <= 1.0 + INDISTINCT
        };
        let equals = 1 + others.iter().take_while(is_equal).count();
        ranked[..equals].sort_by_key(|(trial, _)| trial.complexity());
        for (at, (_, configuration)) in ranked.iter_mut().enumerate() {
            let rank = if at < equals { 1 } else { at + 1 };
            configuration.rank = configuration.rank.map(|_| rank);
            configuration.is_tied = equals > 1 && configuration.rank == Some(1);
        }
    }
}
