//! What to ask the batch system for: nodes, a time limit, and how many such allocations.

use std::{sync::Arc, time::Instant};

use hiersim_base::{input::InputError, telemetry};
use hiersim_engine::{
    settings::Simulation,
    simulator::{CoreUse, Detail, FinalState, JobRecord, Recorder},
    workload::{Census, JobName},
};
use rustc_hash::FxHashSet;

use super::{
    candidate::Trial,
    goal::{Goal, MARGIN},
    runner::{IsWanted, Runner},
};
use crate::results::Metric;

/// For the allocation's own start, and for the launch script to stop before its end.
const ALLOWANCE_S: f64 = 60.0;
/// Resumed allocations are simulated until they have been given this many tasks in all.
const MOST_TASKS_RESUMED: u64 = 2_000_000;

/// One allocation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// Whole ones.
    pub nodes: u64,
    /// It covers the margin and the slow end of the range of costs, as far as the deadline allows.
    pub time_limit_s: f64,
    /// The nodes times the time limit. The run is expected to take fewer.
    pub node_hours: f64,
    /// How many it takes to finish, each but the first with `--resume`. `None` if no number would.
    pub allocations: Option<u64>,
}

impl Request {
    /// Of one allocation. Without a figure for the slow end, it asks for the whole of a deadline.
    pub(super) fn of(trial: &Trial, goal: Goal) -> Request {
        let slow_s = trial.ends.as_ref().map(|ends| ends.slow.total_s());
        let run_s = goal.unbroken_chain_s(trial).unwrap_or(trial.total_s());
        let needed_s = (run_s * (1.0 + MARGIN)).max(slow_s.unwrap_or(0.0));
        // Batch systems count minutes.
        let rounded_s = ((needed_s + ALLOWANCE_S) / 60.0 - 1e-9).ceil() * 60.0;
        let time_limit_s = match goal.limit_s {
            Some(deadline_s) if slow_s.is_none() || goal.is_late(trial) => deadline_s,
            Some(deadline_s) => rounded_s.min(deadline_s),
            None => rounded_s,
        };
        Request {
            nodes: trial.nodes(),
            time_limit_s,
            node_hours: trial.nodes() as f64 * time_limit_s / 3600.0,
            allocations: Some(1),
        }
    }
}

/// How many allocations a late plan takes.
#[derive(Clone, Copy)]
pub(super) enum Allocations {
    /// Each was simulated.
    Counted(u64),
    /// At the pace of the first.
    About(u64),
    Endless,
}

impl Allocations {
    pub(super) fn of(
        trial: &Trial,
        goal: Goal,
        runner: &Runner,
        stop: Option<Instant>,
    ) -> Allocations {
        let census = &runner.case.census;
        if goal.deadline_s < Some(census.longest_s()) {
            return Allocations::Endless;
        }
        let (case, candidate) = (Arc::clone(&runner.case), trial.candidate.clone());
        let pending = runner.start(move |is_wanted| {
            let simulation = candidate.applied_to(&case.seeds[0]).ok()?.simulation;
            resumed(simulation, &case.census, is_wanted).ok()?
        });
        (pending.wait(stop).flatten()).unwrap_or_else(|| at_first_pace(trial, census))
    }

    pub(super) fn count(self) -> Option<u64> {
        match self {
            Allocations::Counted(count) | Allocations::About(count) => Some(count),
            Allocations::Endless => None,
        }
    }
}

fn at_first_pace(trial: &Trial, census: &Census) -> Allocations {
    let (run, tasks) = (&trial.runs[0], census.jobs as f64);
    let ended = (run.summary.jobs - run.summary.unfinished) as f64;
    let by_work = census.core_seconds.mean() * tasks / run.core_seconds(CoreUse::Useful);
    let times = if by_work.is_finite() {
        by_work
    } else {
        tasks / ended
    };
    if run.number(Metric::Completed) > Some(0.0) {
        Allocations::About((times.ceil() as u64).max(2))
    } else {
        Allocations::Endless
    }
}

/// Runs what each allocation leaves in the next. `None` if there are too many tasks for that.
fn resumed(
    mut simulation: Simulation,
    census: &Census,
    is_wanted: IsWanted,
) -> Result<Option<Allocations>, InputError> {
    if census.sample.count() < census.jobs {
        return Ok(None);
    }
    let (mut left, mut count, mut given) = (census.sample.clone(), 0, 0);
    while left.count() > 0 {
        given += left.count();
        if given > MOST_TASKS_RESUMED || !is_wanted() {
            return Ok(None);
        }
        let mut ended = Ended {
            names: FxHashSet::default(),
            is_wanted,
        };
        simulation.workload = simulation.workload.listing(left.clone());
        telemetry::muted(|| simulation.run_with(&mut ended))?;
        if ended.names.is_empty() {
            return Ok(Some(Allocations::Endless));
        }
        (left, count) = (left.without(&ended.names), count + 1);
    }
    // Another seed may be the one that is late.
    Ok(Some(Allocations::Counted(count.max(2))))
}

struct Ended<'a> {
    names: FxHashSet<JobName>,
    is_wanted: IsWanted<'a>,
}

impl Recorder for Ended<'_> {
    fn detail(&self) -> Detail {
        Detail::Jobs
    }

    fn progress(&mut self, _ended: u64, _total: Option<u64>) -> bool {
        (self.is_wanted)()
    }

    fn job(&mut self, record: &JobRecord) {
        if record.state != FinalState::Unfinished {
            self.names.insert(record.name.clone());
        }
    }
}
