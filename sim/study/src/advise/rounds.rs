//! The sizes of bundle and of allocation that are worth a try.
//!
//! Both go by *rounds*: how many jobs each core runs, one after another. Equal tasks waste least
//! where the last round is full, and unequal ones where a round is short beside the whole.

use hiersim_engine::workload::Census;

use super::goal::MARGIN;

/// The likeliest first.
const FIRST_ROUNDS: [u64; 6] = [16, 4, 64, 1, 256, 1024];
/// Beyond this many, one round more or less changes little.
const FEW_ROUNDS: u64 = 8;
/// Allocations are weighed for up to this many rounds. A part-filled last one wastes under 2% of more.
const MOST_ROUNDS_WEIGHED: u64 = 64;
/// A bundle of more would save under a thousandth of a job's cost on each task.
const LARGEST_BUNDLE: u64 = 1024;

#[derive(Clone, Copy)]
pub(super) struct Rounds<'a> {
    pub(super) census: &'a Census,
    pub(super) fewest_nodes: u64,
    /// Of the machine.
    pub(super) most_nodes: u64,
}

impl Rounds<'_> {
    fn of(self, nodes: u64, bundle: u64) -> u64 {
        (self.census.jobs).div_ceil(self.census.slots_on(nodes) * bundle)
    }

    /// One that makes so many rounds do, or a slightly larger one whose last round is fuller.
    fn bundle_for(self, nodes: u64, rounds: u64) -> u64 {
        let fewest = self.of(nodes, LARGEST_BUNDLE);
        let least = self.of(nodes, rounds.max(fewest).max(1)).max(1);
        let near = least..=(least + least / 4).min(LARGEST_BUNDLE).max(least);
        (near.min_by_key(|&bundle| bundle * self.of(nodes, bundle))).unwrap_or(least)
    }

    /// The fewest nodes that make so many rounds do, for tasks that are not bundled.
    fn nodes_for(self, rounds: u64) -> u64 {
        let slots = self.census.jobs.div_ceil(rounds.max(1));
        let each = self.census.slots_on(self.most_nodes) as f64 / self.most_nodes as f64;
        (slots as f64 / each - 1e-9).ceil() as u64
    }

    fn within_limits(self, nodes: u64) -> u64 {
        nodes.max(self.fewest_nodes).min(self.most_nodes).max(1)
    }

    /// Each has two tasks or more.
    pub(super) fn first_bundles(self, nodes: u64) -> Vec<u64> {
        let mut bundles = Vec::new();
        for bundle in FIRST_ROUNDS.map(|rounds| self.bundle_for(nodes, rounds)) {
            bundles.extend((bundle > 1 && !bundles.contains(&bundle)).then_some(bundle));
        }
        bundles
    }

    pub(super) fn bundles_near(self, nodes: u64, bundle: u64) -> Vec<u64> {
        let rounds = self.of(nodes, bundle);
        let mut near = vec![2 * rounds, rounds / 2, rounds / 4];
        if rounds <= FEW_ROUNDS {
            near.extend([rounds + 1, rounds - 1]);
        }
        let bundles = near
            .into_iter()
            .map(|rounds| self.bundle_for(nodes, rounds));
        bundles.collect()
    }

    /// The one that takes as many rounds on `to` nodes as `bundle` does on `from`.
    pub(super) fn bundle_on(self, to: u64, from: u64, bundle: u64) -> u64 {
        self.bundle_for(to, self.of(from, bundle))
    }

    /// The fewest that could do the work in time, and then any whose last round is much fuller.
    /// `attempts` is how often a task is expected to run.
    pub(super) fn first_nodes(self, deadline_s: f64, attempts: f64) -> Vec<u64> {
        let work_s = self.census.node_seconds.mean() * self.census.jobs as f64 * attempts;
        let fewest = self.within_limits((work_s * (1.0 + MARGIN) / deadline_s).ceil() as u64);
        let cost = |nodes: u64| nodes * self.of(nodes, 1);
        let mut all = vec![fewest];
        for rounds in (1..self.of(fewest, 1).min(MOST_ROUNDS_WEIGHED)).rev() {
            let nodes = self.within_limits(self.nodes_for(rounds));
            let is_fuller = all.iter().all(|&other| 50 * cost(nodes) < 49 * cost(other));
            all.extend(is_fuller.then_some(nodes));
        }
        all
    }

    /// For a plan that takes `excess` times as long as it may.
    pub(super) fn nodes_near(self, nodes: u64, excess: f64) -> Vec<u64> {
        let fitting = (nodes as f64 * excess).ceil() as u64;
        let mut near = vec![fitting, nodes + 1, nodes - 1];
        if excess > 1.0 {
            near.extend([2 * nodes, nodes + nodes / 8]);
        }
        // A long task or a long chain takes as long on fewer.
        near.extend([nodes / 2, nodes - nodes / 8]);
        let rounds = self.of(nodes, 1);
        if rounds <= MOST_ROUNDS_WEIGHED {
            near.extend([rounds, rounds - 1, rounds + 1].map(|rounds| self.nodes_for(rounds)));
        }
        near.into_iter().map(|n| self.within_limits(n)).collect()
    }
}
