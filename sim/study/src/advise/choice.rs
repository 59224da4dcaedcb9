//! Chooses among the leaders of a search, by how they do if the costs are not as assumed.

use std::{collections::BTreeSet, time::Instant};

use super::{candidate::Trial, runner::Runner, search::ranked};
use crate::{
    analysis::ranking::{Standing, shortfalls},
    results::Metric,
};

/// Machines differ by about this much in how quickly they run a scheduler.
const COST_SCALES: [f64; 2] = [0.5, 2.0];
/// Trees that lose no more than this beyond the best are as good as it, for all the model can tell.
const AS_GOOD: f64 = 0.02;
const MOST_SIZES: usize = 5;
const MOST_SIMPLE: usize = 3;

pub(super) struct Choice<'a> {
    pub(super) trial: &'a Trial,
    /// Than the best at the assumed costs. If it is another tree and not simpler, it is safer.
    pub(super) is_simpler: bool,
    /// The most that it loses to another leader at any of the costs, as a fraction.
    /// `None` if there was no time to try other costs.
    pub(super) regret: Option<f64>,
    /// The least and the most, over those costs.
    pub(super) gains_over_flat: Option<(f64, f64)>,
}

/// A leader's standing at the assumed costs, and then at each of the others that were simulated.
struct Scores<'a> {
    trial: &'a Trial,
    values: Vec<Standing>,
}

pub(super) fn choose<'a>(
    trials: &'a [Trial],
    runner: &Runner,
    deadline: Option<Instant>,
) -> Choice<'a> {
    let leaders = leaders(trials);
    let flat = trials.iter().find(|trial| trial.candidate.is_baseline());
    let is_leader = |trial: &Trial| leaders.iter().any(|&leader| std::ptr::eq(leader, trial));
    let all = leaders
        .iter()
        .copied()
        .chain(flat.filter(|flat| !is_leader(flat)));
    let start = |trial: &'a Trial| {
        (
            trial,
            COST_SCALES.map(|scale| runner.simulate(&trial.candidate, scale)),
        )
    };
    let pending: Vec<_> = all.map(start).collect();
    let scores = pending.iter().map(|&(trial, ref pending)| {
        let scaled = pending
            .iter()
            .filter_map(|each| Some(each.wait(deadline)?.ok()?.configuration().standing()));
        Scores {
            trial,
            values: [trial.configuration().standing()]
                .into_iter()
                .chain(scaled)
                .collect(),
        }
    });
    let mut scores: Vec<Scores> = scores.collect();
    // It takes the best and a rival, if there is one, to speak of regret.
    let is_whole = |scores: &Scores| scores.values.len() > COST_SCALES.len();
    let is_tested = scores.iter().take(2).all(is_whole);
    if is_tested {
        scores.retain(is_whole)
    } else {
        scores
            .iter_mut()
            .for_each(|scores| scores.values.truncate(1))
    }
    let rivals: Vec<&Scores> = scores
        .iter()
        .filter(|scores| is_leader(scores.trial))
        .collect();
    let regret = |own: &Scores| {
        let ratios = rivals.iter().flat_map(|rival| gains(rival, own));
        ratios.fold(1.0, f64::max) - 1.0
    };
    let least = rivals
        .iter()
        .map(|own| regret(own))
        .fold(f64::INFINITY, f64::min);
    let as_good = rivals.iter().filter(|own| regret(own) <= least + AS_GOOD);
    let chosen = *as_good
        .min_by_key(|own| own.trial.complexity())
        .unwrap_or(&rivals[0]);
    let flat = scores
        .iter()
        .find(|scores| scores.trial.candidate.is_baseline());
    let range = |flat| {
        gains(chosen, flat).fold((f64::INFINITY, 0.0_f64), |(least, most), gain| {
            (least.min(gain), most.max(gain))
        })
    };
    Choice {
        trial: chosen.trial,
        is_simpler: chosen.trial.complexity() < leaders[0].complexity(),
        regret: is_tested.then(|| regret(chosen)),
        gains_over_flat: flat.filter(|_| is_tested).map(range),
    }
}

/// At each of the costs.
fn gains<'a>(of: &'a Scores, over: &'a Scores) -> impl Iterator<Item = f64> + 'a {
    (of.values.iter().zip(&over.values)).map(|(own, &other)| own.gain_over(other))
}

/// The best, first; the simplest that are as good; and the best of some other sizes, since other
/// costs favour other sizes. None of them loses jobs that the best does not, or misses a deadline
/// that it meets.
fn leaders(trials: &[Trial]) -> Vec<&Trial> {
    let (trials, configurations): (Vec<_>, Vec<_>) = ranked(trials).into_iter().unzip();
    let (best, shortfalls) = (configurations[0].standing(), shortfalls(&configurations));
    let is_in_time =
        |at: usize| best.done_in_s.is_none() || configurations[at].standing().done_in_s.is_some();
    let sound = (0..trials.len()).filter(|&at| shortfalls[at] == shortfalls[0] && is_in_time(at));
    let mut simple: Vec<usize> = sound.clone().collect();
    simple.retain(|&at| best.gain_over(configurations[at].standing()) <= 1.0 + AS_GOOD);
    simple.sort_by_key(|&at| trials[at].complexity());
    let mut octaves = BTreeSet::new();
    let sizes = sound.filter(|&at| {
        octaves.insert(
            (configurations[at].count(Metric::Leaves) as u64)
                .max(1)
                .ilog2(),
        )
    });
    let mut seen = BTreeSet::new();
    let all = [0]
        .into_iter()
        .chain(simple.into_iter().take(MOST_SIMPLE))
        .chain(sizes.take(MOST_SIZES));
    all.filter(|&at| seen.insert(at))
        .map(|at| trials[at])
        .collect()
}
