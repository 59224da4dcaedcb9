//! What to run in place of advice that the launch script cannot follow.

use std::{collections::BTreeSet, time::Instant};

use hiersim_engine::settings::Setting;

use super::{
    candidate::{Candidate, FLAT, Trial},
    runner::Runner,
    search::ranked,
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
    let others = (ranked(trials).into_iter())
        .map(|(trial, _)| &trial.candidate.shape)
        .filter(|shape| !space.is_too_fine(shape) && seen.insert(shape))
        .take(MOST_OTHER_SHAPES);
    let trees = ([own].into_iter().chain(others))
        .filter(|&shape| shape != FLAT)
        .flat_map(|shape| ROUTINGS.map(|routing| Candidate::new(shape, routing)));
    let start = |each| {
        let candidate = Candidate {
            order: advised.candidate.order.clone(),
            settings: settings.clone(),
            ..each
        };
        runner.simulate(&candidate, 1.0)
    };
    let flat = Candidate::new(FLAT, ROUTINGS[0]);
    let pending: Vec<_> = trees.chain([flat]).map(start).collect();
    let mut trials: Vec<Trial> = pending
        .iter()
        .filter_map(|each| each.wait(deadline)?.ok())
        .filter(|trial| trial.unrunnable().is_empty())
        .collect();
    let best = ranked(&trials).first()?.0;
    let at = trials.iter().position(|trial| std::ptr::eq(trial, best))?;
    Some(trials.swap_remove(at))
}
