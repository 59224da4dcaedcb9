//! Chooses among the leaders of a search, by how they do if the costs are not as assumed.

use std::collections::BTreeSet;

use super::{candidate::Trial, goal::Goal};
use crate::analysis::ranking::shortfalls;

/// Plans that lose no more than this beyond the best are as good as it, for all the model can tell.
pub(super) const AS_GOOD: f64 = 0.02;
/// An estimate must promise more than this to displace a plan that a full run has confirmed.
const WORTH_A_DOUBT: f64 = 0.05;
/// A plan may lose this much if it is so many times as good at the slow end.
const WORTH_SAFETY: f64 = 0.05;
pub(super) const FAR_SAFER: f64 = 1.25;
const MOST_SIZES: usize = 5;
const MOST_SIMPLE: usize = 5;

/// Best first. None of them loses jobs that the best does not, or misses a deadline that it meets.
fn sound(trials: &[Trial], goal: Goal) -> Vec<&Trial> {
    let (trials, configurations): (Vec<_>, Vec<_>) = goal.ranked(trials).into_iter().unzip();
    let shortfalls = shortfalls(&configurations);
    let is_in_time = |at: usize| match configurations[0].standing().done_in_s {
        Some(_) => configurations[at].standing().done_in_s.is_some(),
        None => goal.is_late(trials[0]) || !goal.is_late(trials[at]),
    };
    // Node-hours say nothing of lost jobs, as an objective would.
    let is_lossy = |at: usize| goal.saves_node_hours && goal.loses_more(trials[at], trials[0]);
    let sound = (0..trials.len())
        .filter(|&at| shortfalls[at] == shortfalls[0] && is_in_time(at) && !is_lossy(at));
    sound.map(|at| trials[at]).collect()
}

/// The best, first; the simplest that are as good; and the best of some other sizes of tree and
/// of bundle, since other costs favour other sizes.
pub(super) fn leaders(trials: &[Trial], goal: Goal) -> Vec<&Trial> {
    let sound = sound(trials, goal);
    let mut simple = sound.clone();
    simple.retain(|trial| {
        goal.risk(trial) == goal.risk(sound[0]) && goal.gain(sound[0], trial) <= 1.0 + AS_GOOD
    });
    simple.sort_by_key(|trial| trial.complexity());
    let mut octaves = BTreeSet::new();
    let sizes = sound.iter().filter(|trial| {
        let leaves = trial.runs[0].summary.leaves.max(1);
        octaves.insert((leaves.ilog2(), trial.bundle().ilog2()))
    });
    let mut seen = BTreeSet::new();
    let all = (sound.iter().take(1))
        .chain(simple.iter().take(MOST_SIMPLE))
        .chain(sizes.take(MOST_SIZES));
    all.copied()
        .filter(|it| seen.insert(&it.candidate))
        .collect()
}

/// Those that were tried at both ends of the range, best first. Empty unless they include the best
/// and a rival, if there is one.
pub(super) fn tested(trials: &[Trial], goal: Goal) -> Vec<&Trial> {
    let has_ends = |trial: &&Trial| trial.ends.is_some();
    let is_fair = leaders(trials, goal).iter().take(2).all(has_ends);
    let sound = sound(trials, goal).into_iter();
    sound.filter(|trial| is_fair && has_ends(trial)).collect()
}

/// In turn it keeps those that are safest for the deadline, those as good as the best at the
/// assumed costs, and those as good as the best at the slow end. Of the rest it takes the simplest.
pub(super) fn choose(trials: &[Trial], goal: Goal) -> &Trial {
    let tested = tested(trials, goal);
    let is_tested = !tested.is_empty();
    let mut rivals = if is_tested {
        tested
    } else {
        leaders(trials, goal)
    };
    let danger = |trial: &Trial| {
        let may_be_late = is_tested && goal.holds_when_slow(trial) == Some(false);
        (goal.risk(trial), may_be_late)
    };
    let least = rivals.iter().map(|trial| danger(trial)).min();
    rivals.retain(|trial| Some(danger(trial)) == least);

    let loses_at_most =
        |best: &Trial, trial: &Trial, loss: f64| goal.gain(best, trial) <= 1.0 + loss;
    let is_confirmed = |it: &&Trial| !it.is_estimate && loses_at_most(rivals[0], it, WORTH_A_DOUBT);
    if rivals.iter().any(is_confirmed) {
        rivals.retain(|trial| !trial.is_estimate);
    }
    let best = rivals[0];
    rivals.retain(|trial| loses_at_most(best, trial, WORTH_SAFETY));
    let is_as_good = |trial: &&Trial| loses_at_most(best, trial, AS_GOOD);
    let is_far_safer = |trial: &&Trial| {
        let mut as_good = rivals.iter().copied().filter(is_as_good);
        as_good.all(|other| gain_when_slow(trial, other, goal) >= Some(FAR_SAFER))
    };
    if !(is_tested && rivals.iter().any(is_far_safer)) {
        rivals.retain(is_as_good);
    }

    let slow_ends = Vec::from_iter(rivals.iter().flat_map(|&it| Some(&it.ends.as_ref()?.slow)));
    let is_robust = |trial: &&Trial| {
        let own = trial.ends.as_ref().filter(|_| is_tested);
        own.is_none_or(|own| (slow_ends.iter()).all(|it| loses_at_most(it, &own.slow, AS_GOOD)))
    };
    let robust = rivals.iter().copied().filter(is_robust);
    robust
        .min_by_key(|trial| trial.complexity())
        .unwrap_or(best)
}

/// How many times as good one is as the other at the slow end.
pub(super) fn gain_when_slow(of: &Trial, over: &Trial, goal: Goal) -> Option<f64> {
    gains(of, over, goal).map(|[_, _, slow]| slow)
}

/// How many times as good one is as the other: at the assumed costs, and at both ends of the range.
pub(super) fn gains(of: &Trial, over: &Trial, goal: Goal) -> Option<[f64; 3]> {
    let (own, other) = (of.ends.as_ref()?, over.ends.as_ref()?);
    let pairs = [
        (of, over),
        (&own.fast, &other.fast),
        (&own.slow, &other.slow),
    ];
    // Otherwise only one of them has a deadline at the ends.
    (goal.is_late(of) == goal.is_late(over)).then(|| pairs.map(|(of, over)| goal.gain(of, over)))
}
