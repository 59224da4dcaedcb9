//! What to run in place of advice that the launch script cannot follow.

use std::{collections::BTreeSet, time::Instant};

use hiersim_engine::settings::Setting;

use super::{
    candidate::{Candidate, FLAT, Trial},
    case::Conditions,
    goal::Goal,
    runner::Runner,
    space::Space,
};
use crate::launch::limits::ROUTINGS;

/// Beside the advised shape and flat.
const MOST_OTHER_SHAPES: usize = 3;

/// The best of a few shapes under settings that the script has: the advised one, flat, and the best
/// others of `trials` whose leaves may hold every job. `None` if the script can run `advised`, or time is up.
pub(super) fn nearest(
    advised: &Trial,
    trials: &[Trial],
    goal: Goal,
    space: &Space,
    runner: &Runner,
    deadline: Option<Instant>,
) -> Option<Trial> {
    let mut changes = advised.unrunnable();
    if changes.is_empty() {
        return None;
    }
    changes.retain(|&(setting, _)| setting != Setting::Routing);
    let settings = [&advised.candidate.settings[..], &changes].concat();
    let own = &advised.candidate.shape;
    let mut seen = BTreeSet::from([own.as_str(), FLAT]);
    let others = (goal.ranked(trials).into_iter())
        .map(|(trial, _)| &trial.candidate)
        .filter(|it| it.nodes == advised.candidate.nodes && !space.is_too_fine(it))
        .map(|candidate| &candidate.shape)
        .filter(|shape| seen.insert(shape))
        .take(MOST_OTHER_SHAPES);
    let trees = ([own].into_iter().chain(others))
        .filter(|&shape| shape != FLAT)
        .flat_map(|shape| ROUTINGS.map(|routing| Candidate::new(shape, routing)));
    let start = |each: Candidate| {
        let candidate = Candidate {
            shape: each.shape,
            routing: each.routing,
            settings: settings.clone(),
            ..advised.candidate.clone()
        };
        runner.simulate(&candidate, Conditions::ASSUMED)
    };
    let flat = Candidate::new(FLAT, ROUTINGS[0]);
    let pending: Vec<_> = trees.chain([flat]).map(start).collect();
    let trials: Vec<Trial> = pending
        .iter()
        .filter_map(|each| each.trial(deadline))
        .filter(|trial| trial.unrunnable().is_empty())
        .collect();
    goal.best_of(trials)
}
