//! Finds the tree to run a workload on, within a budget, and says how sure that is.

mod candidate;
mod choice;
mod json;
mod neighbours;
mod orders;
mod partitions;
mod plan;
mod runnable;
mod runner;
mod search;
mod space;

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use candidate::{Candidate, FLAT, Trial};
use hiersim_base::input::InputError;
use hiersim_engine::settings::{Setting, Simulation};
pub use plan::Budget;
use runner::Runner;
use search::{Clock, Search, ranked};
use space::Space;
pub(crate) use space::shapes_for_classes;

use crate::{
    Control, Error,
    analysis::{Configuration, Reruns},
    launch::{LaunchPlan, Prediction, limits::ROUTINGS},
    results::{Metric, RunResult, RunSettings, grouped_warnings},
    sweep::Plan,
};

/// The tree to run a workload on, with its rivals and how sure the choice is.
pub struct Advice {
    plan: Plan,
    /// On what the search could not try.
    gaps: Vec<String>,
    /// What all candidates start from.
    pub assumed: Simulation,
    trials: Vec<Trial>,
    /// Whether no shape was named.
    is_free: bool,
    /// Into `trials`. `None` if every tree rejects jobs that flat may run, and flat did not end in time.
    advised: Option<usize>,
    /// If the launch script cannot run what is advised: the nearest to it that the script can.
    runnable: Option<Trial>,
    /// The most that the advised tree loses to another leader, at half to twice the costs.
    pub regret: Option<f64>,
    /// Whether the advised tree is simpler than the best at the assumed costs.
    pub is_simpler: bool,
    /// The least and the most, over those costs.
    pub gains_over_flat: Option<(f64, f64)>,
    /// Whether the budget ended before the bottleneck was measured.
    pub has_cut_reruns_short: bool,
    /// Whether the search ended before the budget did.
    pub has_converged: bool,
}

/// Searches for the best shape, routing and order of classes, as `hiersim advise` does, and writes nothing.
///
/// Any plan is read as [`Plan::for_advice`] would have made it.
pub fn advise(plan: Plan, budget: Budget, control: &Control) -> Result<Advice, Error> {
    let clock = Clock::start(budget, plan.reading_time);
    let (plan, cancellation) = (plan.into_advisable()?, &control.cancellation);
    let pool = control.thread_pool(usize::MAX)?;
    let shapes = plan.study.axes.get(&Setting::Shape.into());
    let is_free = shapes.is_none_or(|axis| axis.values == ["auto"]);
    if !is_free {
        let runs = Vec::from_iter(0..plan.len());
        pool.install(|| plan.check_trees_while(&runs, &|| !cancellation.is_cancelled()))?;
    }
    // The seed varies fastest, so the first runs differ in nothing else.
    let seeds = (0..plan.values(Setting::Seed).len()).map(|index| plan.run(index));
    let runner = Runner::new(pool, seeds.collect::<Result<_, _>>()?, cancellation.clone());
    let space = Space::new(&plan, is_free)?;
    let search = Search::run(&space, &runner, clock, control)?;
    cancellation.check()?;
    let mut advice = Advice {
        plan,
        gaps: space.gaps(),
        assumed: runner.seeds[0].simulation.clone(),
        trials: search.trials,
        is_free,
        advised: None,
        runnable: None,
        regret: None,
        is_simpler: false,
        has_cut_reruns_short: false,
        gains_over_flat: None,
        has_converged: search.has_converged,
    };
    if advice.flat().is_some() || !ranked(&advice.trials)[0].1.has_rejected() {
        advice.conclude(&space, &runner, clock.deadline());
    }
    cancellation.check()?;
    let rejects_all =
        |best: Configuration| best.count(Metric::Rejected) == best.count(Metric::Jobs);
    if advice.best().is_some_and(rejects_all) {
        let warnings = advice.warnings();
        return Err(Error::NoJobCanRun { warnings });
    }
    Ok(advice)
}

impl Advice {
    fn conclude(&mut self, space: &Space, runner: &Runner, deadline: Option<Instant>) {
        let reruns = self.plan.reruns();
        let choice = choice::choose(&self.trials, runner, deadline);
        (self.regret, self.gains_over_flat) = (choice.regret, choice.gains_over_flat);
        self.is_simpler = choice.is_simpler;
        self.advised = (self.trials.iter()).position(|trial| std::ptr::eq(trial, choice.trial));
        self.runnable = runnable::nearest(choice.trial, &self.trials, space, runner, deadline);
        let Some(trial) = self.advised.map(|at| &mut self.trials[at]) else {
            return;
        };
        let start = |(seed, run): (usize, &RunResult)| {
            let (seeds, candidate) = (Arc::clone(&runner.seeds), trial.candidate.clone());
            let run = run.clone();
            runner.start(move |is_wanted| {
                reruns.measure(
                    &candidate.applied_to(&seeds[seed]).ok()?.simulation,
                    &run,
                    is_wanted,
                )
            })
        };
        let pending: Vec<_> = trial.runs.iter().enumerate().map(start).collect();
        for (run, pending) in trial.runs.iter_mut().zip(&pending) {
            let measured = pending.wait(deadline);
            self.has_cut_reruns_short |= measured.is_none() && reruns != Reruns::None;
            run.reruns = measured.flatten();
        }
    }

    /// Each shape under its best routing and order, or the advised ones, best first, and whether it is advised.
    pub fn ranking(&self) -> Vec<(Configuration<'_>, bool)> {
        let advised = self.advised.map(|at| &self.trials[at]);
        let all = advised
            .into_iter()
            .chain(ranked(&self.trials).into_iter().map(|(trial, _)| trial));
        let mut seen = BTreeSet::new();
        let shapes = ranked(all.filter(|trial| seen.insert(&trial.candidate.shape))).into_iter();
        shapes
            .map(|(trial, configuration)| {
                (
                    configuration,
                    advised.is_some_and(|own| std::ptr::eq(own, trial)),
                )
            })
            .collect()
    }

    /// The advised tree. `None` if every tree rejects jobs, and flat did not end in time: then run flat.
    pub fn best(&self) -> Option<Configuration<'_>> {
        let mut ranking = self.ranking().into_iter();
        ranking.find_map(|(configuration, is_advised)| is_advised.then_some(configuration))
    }

    /// How many times as good as flat the advised tree is, at the assumed costs.
    pub fn gain_over_flat(&self) -> Option<f64> {
        Some(self.best()?.standing().gain_over(self.flat()?.standing()))
    }

    /// By what fraction the advised tree's makespan is above its lower bound. `None` if that is 0.
    pub fn above_lower_bound(&self) -> Option<f64> {
        let best = self.best()?;
        let bound = best.counted(Metric::LowerBound);
        (bound > 0.0).then(|| best.counted(Metric::Makespan) / bound - 1.0)
    }

    /// One flat instance. `None` if it did not end in time.
    pub fn flat(&self) -> Option<Configuration<'_>> {
        let flat = self
            .trials
            .iter()
            .find(|trial| trial.candidate.is_baseline());
        flat.map(Trial::configuration)
    }

    /// Whether the advice is to submit the classes in another order than flat's.
    pub fn is_reordered(&self) -> bool {
        (self.advised).is_some_and(|at| self.trials[at].candidate.order.is_some())
    }

    /// The warnings of the search and of the advised runs.
    pub fn warnings(&self) -> Vec<String> {
        let runs = self.advised.iter().flat_map(|&at| &self.trials[at].runs);
        let seed = |run: &RunResult| format!("seed {}", run.settings.get(Setting::Seed));
        let of_runs = grouped_warnings(runs.map(|run| (seed(run), &run.warnings[..])));
        self.gaps.iter().cloned().chain(of_runs).collect()
    }

    /// The warnings about the inputs, which no one run gave.
    pub fn input_warnings(&self) -> impl Iterator<Item = String> {
        self.plan.warnings().into_iter().map(|each| each.warning)
    }

    /// The settings that all candidates share.
    #[doc(hidden)]
    pub fn settings(&self) -> &RunSettings {
        &self.trials[0].runs[0].settings
    }

    /// Those of the advice that the launch script cannot follow.
    #[doc(hidden)]
    pub fn unrunnable(&self) -> Vec<Setting> {
        let changes = self.advised.map(|at| self.trials[at].unrunnable());
        changes
            .into_iter()
            .flatten()
            .map(|(setting, _)| setting)
            .collect()
    }

    /// If the launch script cannot run what is advised: the nearest to it that the script can.
    pub fn runnable(&self) -> Option<Configuration<'_>> {
        self.runnable.as_ref().map(Trial::configuration)
    }

    /// The tree to start: the advised one, or else the best of the shapes that were named.
    pub fn launch_plan(&self, control: &Control) -> Result<LaunchPlan, Error> {
        let flat = Candidate::new(FLAT, ROUTINGS[0]);
        let advised = self.advised.map_or(&flat, |at| &self.trials[at].candidate);
        let others = ranked(&self.trials)
            .into_iter()
            .map(|(trial, _)| &trial.candidate);
        let named = self.plan.values(Setting::Shape);
        let mut all = [advised].into_iter().chain(others);
        let candidate = all
            .find(|each| self.is_free || named.contains(&each.shape))
            .ok_or_else(|| {
                InputError::new(
                    "there was no time to simulate the shape that was named",
                    "raise --budget",
                )
            })?;
        let run = candidate.applied_to(&self.plan.run(0)?)?;
        let predicted = Prediction::of(&run.simulation, &control.cancellation)?;
        LaunchPlan::new(&run.simulation, predicted, None)
    }

    /// How many shapes, routings and orders were simulated to their end.
    pub fn tried(&self) -> usize {
        self.trials.len()
    }
}
