//! The answer of a search, and what can be asked of it.

use std::{collections::BTreeSet, sync::Arc};

use hiersim_base::{input::InputError, time::Delay};
use hiersim_engine::{
    settings::{Objective, Setting, Simulation},
    simulator::CoreUse,
    workload::Census,
};

use super::{
    alternatives::Tool,
    candidate::{Candidate, FLAT, Trial},
    case::Case,
    choice::{self, AS_GOOD},
    goal::Goal,
    request::{Allocations, Request},
    search::Found,
};
use crate::{
    Control, Error,
    analysis::{Configuration, run_quietly},
    launch::{LaunchPlan, Prediction, limits::ROUTINGS},
    results::{Metric, RunResult, RunSettings, grouped_warnings},
    sweep::{Plan, Run},
};

/// The way to run a workload, with its rivals and how sure the choice is.
pub struct Advice {
    pub(super) plan: Plan,
    /// On what the search could not try.
    gaps: Vec<String>,
    /// What all candidates start from.
    pub assumed: Simulation,
    pub(super) census: Arc<Census>,
    pub(super) goal: Goal,
    pub(super) trials: Vec<Trial>,
    tried: usize,
    /// Into `trials`. `None` if every tree rejects jobs that flat may run, and flat did not end in time.
    pub(super) advised: Option<usize>,
    /// The advised runs, under the objective whose bottleneck the recommendation names.
    pub(super) explained: Vec<RunResult>,
    /// If the launch script cannot run what is advised: the nearest to it that the script can.
    pub(super) runnable: Option<Trial>,
    /// If the search had no bundles: the best of a few plans that have.
    pub(super) bundled: Option<Trial>,
    pub(super) tools: Vec<Tool>,
    /// If it misses the deadline.
    pub(super) allocations: Option<Allocations>,
    /// The most that the advised plan loses to another finalist, over the range of costs.
    pub regret: Option<f64>,
    /// Whether the advised plan is simpler than the best at the assumed costs.
    pub is_simpler: bool,
    /// The least and the most, over that range.
    pub gains_over_flat: Option<(f64, f64)>,
    /// Whether the budget ended before the bottleneck was measured.
    pub has_cut_reruns_short: bool,
    /// Whether the search ended before the budget did.
    pub has_converged: bool,
}

/// One row of the table that goes with the advice.
#[non_exhaustive]
pub struct Contender<'a> {
    /// Its figures at the assumed costs.
    pub configuration: Configuration<'a>,
    /// Those at the slow end of the range, if it was a finalist. They have no deadline unless it
    /// misses that at the assumed costs too.
    pub at_slow_end: Option<Configuration<'a>>,
    /// Whether they come from a scaled-down run, which no full run has confirmed.
    pub is_estimate: bool,
    /// Only the first row can be.
    pub is_advised: bool,
}

impl Advice {
    /// With the advised one.
    const MOST_CONTENDERS: usize = 6;

    /// Before the choice.
    pub(super) fn new(
        plan: Plan,
        case: &Case,
        goal: Goal,
        found: Found,
        gaps: Vec<String>,
    ) -> Advice {
        Advice {
            plan,
            gaps,
            assumed: case.seeds[0].simulation.clone(),
            census: Arc::clone(&case.census),
            goal,
            tried: found.trials.len(),
            trials: found.trials,
            advised: None,
            explained: Vec::new(),
            runnable: None,
            bundled: None,
            tools: Vec::new(),
            allocations: None,
            regret: None,
            is_simpler: false,
            gains_over_flat: None,
            has_cut_reruns_short: false,
            has_converged: found.has_converged,
        }
    }

    /// Sets the advised plan beside the other finalists and flat.
    pub(super) fn note_rivals(&mut self) {
        let (goal, Some(advised)) = (self.goal, self.advised.map(|at| &self.trials[at])) else {
            return;
        };
        let rivals = choice::tested(&self.trials, goal).into_iter();
        let losses = rivals.filter_map(|rival| choice::gains(rival, advised, goal));
        self.regret = losses.flatten().reduce(f64::max).map(|most| most - 1.0);
        self.is_simpler = advised.complexity() < goal.ranked(&self.trials)[0].0.complexity();
        let gains = self
            .flat_trial()
            .and_then(|flat| choice::gains(advised, flat, goal));
        self.gains_over_flat = gains.map(|[a, b, c]| (a.min(b).min(c), a.max(b).max(c)));
    }

    pub(super) fn advised_trial(&self) -> Option<&Trial> {
        self.advised.map(|at| &self.trials[at])
    }

    /// On the advised nodes.
    pub(super) fn flat_trial(&self) -> Option<&Trial> {
        let is_on_them = |flat: &Trial| {
            (self.advised_trial()).is_none_or(|it| it.candidate.nodes == flat.candidate.nodes)
        };
        (self.trials.iter()).find(|trial| trial.candidate.is_baseline() && is_on_them(trial))
    }

    /// Whether a trial is judged by how soon all the work is done.
    pub(super) fn is_about_time(&self, at: usize) -> bool {
        let configuration = self.trials[at].configuration();
        !configuration.objective.is_of_waits() && !configuration.is_limited()
    }

    /// Whether bundles were left out by default, and there is time for them to save.
    pub(super) fn might_gain_by_bundles(&self) -> bool {
        let is_settled =
            self.plan.searches(Setting::Bundle) || self.plan.study.has(Setting::Bundle);
        let has_room = |at: usize| {
            self.goal.is_late(&self.trials[at])
                || self
                    .above_lower_bound()
                    .is_none_or(|excess| excess > AS_GOOD)
        };
        !is_settled
            && self
                .advised
                .is_some_and(|at| self.is_about_time(at) && has_room(at))
    }

    /// Each shape on some nodes with its best other settings, or the advised ones, best first.
    fn best_of_each_shape(&self) -> Vec<(&Trial, Configuration<'_>)> {
        let ranked = self.goal.ranked(&self.trials).into_iter();
        let all = (self.advised_trial().into_iter()).chain(ranked.map(|(trial, _)| trial));
        let mut seen = BTreeSet::new();
        (self.goal).ranked(all.filter(|it| seen.insert((it.candidate.nodes, &it.candidate.shape))))
    }

    fn is_advised(&self, trial: &Trial) -> bool {
        self.advised_trial()
            .is_some_and(|own| std::ptr::eq(own, trial))
    }

    /// Each shape under its best routing, order and bundles, or the advised ones, best first, and
    /// whether it is advised.
    pub fn ranking(&self) -> Vec<(Configuration<'_>, bool)> {
        let shapes = self.best_of_each_shape().into_iter();
        (shapes.map(|(trial, configuration)| (configuration, self.is_advised(trial)))).collect()
    }

    /// The advised plan, and then the best few of the others.
    pub fn contenders(&self) -> Vec<Contender<'_>> {
        let mut shapes = self.best_of_each_shape();
        shapes.sort_by_key(|(trial, _)| !self.is_advised(trial));
        shapes.truncate(Advice::MOST_CONTENDERS);
        let contenders = shapes.into_iter().map(|(trial, configuration)| Contender {
            configuration,
            at_slow_end: trial.ends.as_ref().map(|ends| ends.slow.configuration()),
            is_estimate: trial.is_estimate,
            is_advised: self.is_advised(trial),
        });
        contenders.collect()
    }

    /// The advised plan. `None` if every tree rejects jobs, and flat did not end in time: then run flat.
    pub fn best(&self) -> Option<Configuration<'_>> {
        let mut ranking = self.ranking().into_iter();
        ranking.find_map(|(configuration, is_advised)| is_advised.then_some(configuration))
    }

    /// What to ask the batch system for. `None` when [`Advice::best`] is.
    pub fn request(&self) -> Option<Request> {
        Some(Request {
            allocations: self.allocations.map_or(Some(1), Allocations::count),
            ..Request::of(self.advised_trial()?, self.goal)
        })
    }

    /// Whether the search was for the fewest node-hours, and not for the best objective.
    pub fn saves_node_hours(&self) -> bool {
        self.goal.saves_node_hours
    }

    /// How many times as good as flat on the same nodes the advised plan is, at the assumed costs.
    pub fn gain_over_flat(&self) -> Option<f64> {
        Some(self.goal.gain(self.advised_trial()?, self.flat_trial()?))
    }

    /// By what fraction the advised plan's makespan is above its lower bound. `None` if that is 0.
    pub fn above_lower_bound(&self) -> Option<f64> {
        let best = self.advised_trial()?.configuration();
        let bound = best.counted(Metric::LowerBound);
        (bound > 0.0).then(|| best.counted(Metric::Makespan) / bound - 1.0)
    }

    /// One flat instance on the advised nodes. `None` if there was no time for it.
    pub fn flat(&self) -> Option<Configuration<'_>> {
        self.flat_trial().map(Trial::configuration)
    }

    /// Whether the advice is to submit the jobs in another order than flat's.
    pub fn is_reordered(&self) -> bool {
        (self.advised_trial()).is_some_and(|trial| trial.candidate.order.is_some())
    }

    /// The warnings of the search and of the advised runs.
    pub fn warnings(&self) -> Vec<String> {
        let runs = self.advised_trial().into_iter().flat_map(|it| &it.runs);
        let seed = |run: &RunResult| format!("seed {}", run.settings.get(Setting::Seed));
        let of_runs = grouped_warnings(runs.map(|run| (seed(run), &run.warnings[..])));
        self.gaps.iter().cloned().chain(of_runs).collect()
    }

    /// The warnings about the inputs, which no one run gave.
    pub fn input_warnings(&self) -> impl Iterator<Item = String> {
        self.plan.warnings().into_iter().map(|each| each.warning)
    }

    /// The settings that all candidates share.
    pub(super) fn settings(&self) -> &RunSettings {
        &self.trials[0].runs[0].settings
    }

    pub(super) fn objective(&self) -> Objective {
        self.trials[0].runs[0].objective()
    }

    /// Those of the advice that the launch script cannot follow.
    pub(super) fn unrunnable(&self) -> Vec<Setting> {
        let changes = self.advised_trial().map(Trial::unrunnable);
        (changes.into_iter().flatten().map(|(setting, _)| setting)).collect()
    }

    /// If the launch script cannot run what is advised: the nearest to it that the script can.
    pub fn runnable(&self) -> Option<Configuration<'_>> {
        self.runnable.as_ref().map(Trial::configuration)
    }

    /// The plan to start: the advised one, or else the best of the shapes that were named. If there
    /// is a deadline, its script asks for the time limit.
    pub fn launch_plan(&self, control: &Control) -> Result<LaunchPlan, Error> {
        let (named, flat) = (self.plan.named_shapes(), Candidate::new(FLAT, ROUTINGS[0]));
        let advised = self.advised_trial();
        let others = self.goal.ranked(&self.trials).into_iter();
        let mut all = [(advised.map_or(&flat, |it| &it.candidate), advised)]
            .into_iter()
            .chain(others.map(|(trial, _)| (&trial.candidate, Some(trial))));
        let (candidate, trial) = all
            .find(|(each, _)| named.is_empty() || named.contains(&each.shape))
            .ok_or_else(|| {
                InputError::new(
                    "there was no time to simulate the shape that was named",
                    "raise --budget",
                )
            })?;
        let base = Run {
            simulation: self.assumed.clone(),
            settings: self.plan.run(0)?.settings,
        };
        let Run {
            mut simulation,
            settings,
        } = candidate.applied_to(&base)?;
        let result = match trial {
            Some(trial) => &trial.runs[0],
            None => &run_quietly(&simulation, &settings, &|| {
                !control.cancellation.is_cancelled()
            })?,
        };
        control.cancellation.check()?;
        let summary = &result.summary;
        let predicted = Prediction {
            tasks_run: summary.completed + summary.killed,
            makespan_s: summary.makespan_s,
            mean_wait_s: summary.mean_wait_s,
            mean_runtime_s: self.census.runtime_s.mean(),
            rejected: summary.rejected,
            has_drained: result.core_seconds(CoreUse::Draining) > 0.0,
        };
        // The figure of what the script cannot run says little of how long it needs.
        let runnable = trial.filter(|trial| trial.unrunnable().is_empty());
        let needed_s = runnable.map(|trial| Request::of(trial, self.goal).time_limit_s);
        let limit_s = self.goal.limit_s.map(|all_s| needed_s.unwrap_or(all_s));
        let labels = simulation.workload.labels();
        // The script's writer starts a run to learn the shares, which would submit every task.
        simulation.workload = simulation.workload.listing(self.census.sample.thinned(1));
        LaunchPlan::new(
            &simulation,
            &Vec::from_iter(labels.iter().map(|it| it.queue())),
            predicted,
            limit_s.map(Delay::clamped_from_secs_f64),
        )
    }

    /// How many plans the search got a figure for.
    pub fn tried(&self) -> usize {
        self.tried
    }
}
