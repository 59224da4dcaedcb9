//! What the advice is set beside: other tools on the same nodes, and bundles where it has none.

use std::{sync::Arc, time::Instant};

use hiersim_base::input::InputError;
use hiersim_engine::settings::Setting;

use super::{
    candidate::{Candidate, FLAT, Trial},
    case::Conditions,
    goal::Goal,
    runner::{PendingTrial, Runner},
    space::Space,
};
use crate::{
    launchers::{self, Tasks},
    sweep::Run,
};

/// The figures of other tools are rough, so one within this of the plan's is as good.
const AS_GOOD: f64 = 0.1;

pub(super) struct Tool {
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    /// With no deadline, or the limit that rules it out. `None` if there was no time for it.
    pub(super) trial: Result<Option<Trial>, String>,
}

impl Tool {
    pub(super) fn makespan_s(&self) -> Option<f64> {
        Some(
            self.trial.as_ref().ok()?.as_ref()?.runs[0]
                .summary
                .makespan_s,
        )
    }

    /// Beside a plan that is late, it is if it meets the deadline.
    pub(super) fn is_as_good_as(&self, advised: &Trial, goal: Goal) -> Option<bool> {
        let (own_s, plan_s) = (self.makespan_s()?, advised.runs[0].summary.makespan_s);
        let is_in_time = goal.deadline_s.is_none_or(|deadline_s| own_s <= deadline_s);
        Some(is_in_time && own_s <= plan_s * (1.0 + AS_GOOD))
    }
}

/// Empty unless the tasks are a bag: all ready at once, and waiting for no other.
pub(super) fn other_tools(
    advised: &Trial,
    runner: &Runner,
    deadline: Option<Instant>,
) -> Result<Vec<Tool>, InputError> {
    let (base, census) = (&runner.case.seeds[0], &runner.case.census);
    if !census.come_at_once || base.simulation.workload.has_dependencies() {
        return Ok(Vec::new());
    }
    let candidate = Candidate {
        nodes: advised.candidate.nodes,
        order: advised.candidate.order.clone(),
        bundle: Some(1),
        ..Candidate::new(FLAT, &advised.candidate.routing)
    };
    let mut base = candidate.applied_to(base)?;
    base.simulation.deadline = None;
    let tasks = Tasks {
        count: census.jobs,
        at_once: census.slots_on(advised.nodes()),
        widest_nodes: census.widest,
        are_alike: census.are_alike,
    };
    let start = |simulation| -> PendingTrial {
        let (case, candidate) = (Arc::clone(&runner.case), candidate.clone());
        let settings = base.settings.clone();
        let run = Run {
            simulation,
            settings,
        };
        runner.start(move |is_wanted| case.trial_of_tool(&candidate, run, is_wanted))
    };
    let tools = launchers::alternatives(&base.simulation, tasks).into_iter();
    let pending =
        Vec::from_iter(tools.map(|it| (it.name, it.description, it.simulation.map(start))));
    let finish = |pending: PendingTrial| match pending.wait(deadline) {
        Some(Err(error)) => Err(error.problem().to_owned()),
        Some(Ok(Some(own))) if own.runs[0].summary.rejected > advised.runs[0].summary.rejected => {
            Err("it cannot place some of the tasks".to_owned())
        }
        answer => Ok(answer.and_then(Result::ok).flatten()),
    };
    let tools = pending
        .into_iter()
        .map(|(name, description, pending)| Tool {
            name,
            description,
            trial: pending.and_then(finish),
        });
    Ok(tools.collect())
}

/// The best of a few sizes of bundle, on the advised tree and on flat. `None` if no core would have
/// two tasks, or time is up.
pub(super) fn with_bundles(
    advised: &Trial,
    goal: Goal,
    space: &Space,
    runner: &Runner,
    deadline: Option<Instant>,
) -> Option<Trial> {
    let mut candidates = space.bundled(&advised.candidate);
    if advised.runs[0].settings.get(Setting::Shape) != FLAT {
        candidates.extend(space.bundled(&space.baseline(advised.candidate.nodes)));
    }
    let start = |candidate| runner.simulate(candidate, Conditions::ASSUMED);
    let pending = Vec::from_iter(candidates.iter().map(start));
    goal.best_of(pending.iter().filter_map(|it| it.trial(deadline)).collect())
}
