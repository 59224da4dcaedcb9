//! The winner of each ranking, at every job count, and what it gains over one flat instance.

use hiersim_engine::settings::{Key, Role, Setting};
use rustc_hash::FxHashMap;

use super::{Configuration, rankings_of_all_sizes};
use crate::results::Results;

/// The outcome of one ranking.
pub struct Winner<'a> {
    /// What sets the ranking apart from the others, in words.
    pub scenario: String,
    /// The same but for its job count, which names the series that it is a point of.
    pub series: String,
    /// At least one, with the best first.
    pub ranking: Vec<Configuration<'a>>,
}

impl<'a> Winner<'a> {
    /// The first of its ranking.
    pub fn best(&self) -> &Configuration<'a> {
        &self.ranking[0]
    }

    /// The best flat configuration, where flat competes with trees.
    pub fn flat(&self) -> Option<&Configuration<'a>> {
        let flat = self.ranking.iter().find(|it| it.is_flat());
        flat.filter(|_| self.ranking.iter().any(|it| !it.is_flat()))
    }

    /// Whether a tree beats flat by more than noise. `None` unless the two compete.
    pub fn tree_pays(&self) -> Option<bool> {
        Some(!self.best().ties_with(self.flat()?))
    }
}

impl Configuration<'_> {
    /// Whether they did the same work, and neither is better by more than noise.
    #[doc(hidden)]
    pub fn ties_with(&self, other: &Configuration) -> bool {
        let share_a_rank = self.rank.is_some() && self.rank == other.rank;
        share_a_rank
            || other.flaw.is_none() && other.lost() <= self.lost() && self.is_within_noise_of(other)
    }
}

/// Series by series, and in each by rising job count.
pub fn winners(results: &Results) -> Vec<Winner<'_>> {
    let is_of_series = |key: &&Key| key.role() == Role::Scenario && **key != Setting::Njobs;
    let keys = Vec::from_iter(results.manifest.varied.iter().filter(is_of_series).cloned());
    let mut winners = Vec::new();
    let mut order = FxHashMap::default();
    for (scenario, ranking) in rankings_of_all_sizes(results) {
        let (series, next) = (ranking[0].describe(&keys), order.len());
        order.entry(series.clone()).or_insert(next);
        winners.push(Winner {
            scenario,
            series,
            ranking,
        });
    }
    let njobs = |it: &Winner| it.best().mean(Setting::Njobs).map(|count| count as u64);
    winners.sort_by_cached_key(|winner| (order[&winner.series], njobs(winner)));
    winners
}
