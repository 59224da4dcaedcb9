//! Plans a campaign within a budget: the allocation, the tree and the bundles, and how sure that is.
//!
//! `search` tries the candidates of a `space`, and a `goal` ranks them. `case` gives each its figures,
//! for a large campaign by an `estimate`. `finalists` takes the leaders to a `choice`, and `advice`
//! holds the answer.

mod advice;
mod alternatives;
mod candidate;
mod case;
mod choice;
mod clock;
mod estimate;
mod finalists;
mod goal;
mod json;
mod neighbours;
mod orders;
mod partitions;
mod plan;
mod recommendation;
mod request;
mod rounds;
mod runnable;
mod runner;
mod search;
mod space;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

pub use advice::{Advice, Contender};
use case::{Case, Conditions};
use clock::Clock;
use finalists::Finalists;
use goal::Goal;
use hiersim_engine::settings::{Objective, Setting};
pub use plan::Budget;
use request::Allocations;
pub use request::Request;
use runner::Runner;
use search::{Found, Search};
use space::Space;
pub(crate) use space::shapes_for_classes;

use crate::{
    Control, Error,
    analysis::{Configuration, Reruns},
    results::{Metric, RunResult},
    sweep::Plan,
};

/// Of the budget. The rest is for printing the advice and writing its script.
const FOR_SIMULATING: f64 = 0.95;
/// Of the time that the search leaves. The rest is for what the choice is set beside.
const FOR_FINALISTS: f64 = 0.85;
/// However long the inputs took to read, estimates get this. The alternative is a full run of flat.
const LEAST_FOR_ESTIMATES: Duration = Duration::from_secs(1);

/// Searches for the best way to run the jobs, as `hiersim advise` does, and writes nothing.
///
/// Any plan is read as [`Plan::for_advice`] would have made it, but for the defaults of tasks that
/// have commands.
pub fn advise(plan: Plan, budget: Budget, control: &Control) -> Result<Advice, Error> {
    let mut clock = Clock::start(budget, plan.reading_time).part(FOR_SIMULATING);
    let (plan, cancellation) = (plan.into_advisable()?, &control.cancellation);
    let pool = control.thread_pool(usize::MAX)?;
    if !plan.named_shapes().is_empty() {
        let runs = Vec::from_iter(0..plan.len());
        pool.install(|| plan.check_trees_while(&runs, &|| !cancellation.is_cancelled()))?;
    }
    let case = Case::new(&plan, cancellation)?;
    cancellation.check()?;
    if case.is_large() {
        clock = clock.part(1.0).with_at_least(LEAST_FOR_ESTIMATES);
    }

    let goal = Goal::new(&case, plan.searches(Setting::Nodes));
    let space = Space::new(&plan, &case, goal)?;
    let runner = Runner::new(pool, case, cancellation.clone());
    let found = search(&space, &runner, goal, clock, control)?;
    cancellation.check()?;

    let mut advice = Advice::new(plan, &runner.case, goal, found, space.gaps());
    if advice.flat().is_some() || !goal.ranked(&advice.trials)[0].1.has_rejected() {
        advice.conclude(&space, &runner, clock)?;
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

/// It finds at least one trial, unless it is cancelled.
fn search(
    space: &Space,
    runner: &Runner,
    goal: Goal,
    clock: Clock,
    control: &Control,
) -> Result<Found, Error> {
    let (flat, conditions) = (space.baseline(None), Conditions::ASSUMED);
    let search = Search {
        space,
        runner,
        goal,
        conditions,
        clock,
    };
    let mut found = search.run(space.first(), Some(flat.clone()), control)?;
    if found.trials.is_empty() {
        let in_full = runner.simulate(&flat, conditions.in_full()).wait(None);
        found.trials.extend(in_full.transpose()?.flatten());
    }
    Ok(found)
}

impl Advice {
    /// Makes the choice, and then works out what goes with it, the most needed first.
    fn conclude(&mut self, space: &Space, runner: &Runner, clock: Clock) -> Result<(), Error> {
        let (goal, deadline) = (self.goal, clock.deadline);
        let mut finalists = Finalists {
            trials: &mut self.trials,
            space,
            runner,
            goal,
            range: self.assumed.cost_range(),
        };
        let at = finalists.decide(clock.part(FOR_FINALISTS))?;
        let advised = &finalists.trials[at];
        let (is_late, nodes) = (goal.is_late(advised), advised.candidate.nodes);
        self.allocations =
            is_late.then(|| Allocations::of(advised, goal, runner, clock.part(0.5).deadline));
        if self.is_about_time(at) {
            self.tools =
                alternatives::other_tools(&self.trials[at], runner, clock.part(0.5).deadline)?;
        }
        self.advised = Some(at);
        self.runnable = runnable::nearest(
            &self.trials[at],
            &self.trials,
            goal,
            space,
            runner,
            deadline,
        );
        if self.might_gain_by_bundles() {
            let stop = clock.part(0.6).deadline;
            self.bundled = alternatives::with_bundles(&self.trials[at], goal, space, runner, stop);
        }
        self.compare_with_flat(nodes, space, runner, clock.part(0.5));
        self.measure_bottleneck(at, runner, deadline);
        self.note_rivals();
        Ok(())
    }

    fn compare_with_flat(
        &mut self,
        nodes: Option<u64>,
        space: &Space,
        runner: &Runner,
        clock: Clock,
    ) {
        // If the search had no time for flat on these nodes, there is none now.
        if self.flat().is_none() && !self.goal.saves_node_hours {
            return;
        }
        let mut finalists = Finalists {
            trials: &mut self.trials,
            space,
            runner,
            goal: self.goal,
            range: self.assumed.cost_range(),
        };
        let flat = finalists.add(&[space.baseline(nodes)], clock);
        finalists.try_at_both_ends(&flat, clock);
    }

    fn measure_bottleneck(&mut self, at: usize, runner: &Runner, deadline: Option<Instant>) {
        let (reruns, trial) = (self.plan.reruns(), &mut self.trials[at]);
        // Once every job is completed in time, the question is what keeps that from being sooner.
        let is_race = trial.configuration().standing().done_in_s.is_some();
        let mut by_makespan = if is_race {
            trial.runs.clone()
        } else {
            Vec::new()
        };
        for run in &mut by_makespan {
            run.settings.set(Setting::Objective, Objective::Makespan);
        }
        if !trial.is_estimate {
            let start = |(seed, run): (usize, &RunResult)| {
                let (case, candidate) = (Arc::clone(&runner.case), trial.candidate.clone());
                let run = run.clone();
                runner.start(move |is_wanted| {
                    let simulation = candidate.applied_to(&case.seeds[seed]).ok()?.simulation;
                    reruns.measure(&simulation, &run, is_wanted)
                })
            };
            let all = (trial.runs.iter().enumerate()).chain(by_makespan.iter().enumerate());
            let pending: Vec<_> = all.map(start).collect();
            for (run, pending) in trial.runs.iter_mut().chain(&mut by_makespan).zip(&pending) {
                let measured = pending.wait(deadline);
                self.has_cut_reruns_short |= measured.is_none() && reruns != Reruns::None;
                run.reruns = measured.flatten();
            }
        }
        self.explained = if is_race {
            by_makespan
        } else {
            trial.runs.clone()
        };
    }
}
