//! Chooses leaves within one node by whole words: the cores, GPUs and memory that the general walk
//! would choose one by one.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::probe::Probe;
use crate::{
    machine::ResourceType,
    matcher::{
        bits::{Taken, Word},
        graph::{Graph, Place, Run},
        request::{Entry, Leaves, Level},
    },
};

/// For one type of leaf.
#[derive(Default)]
pub(super) struct Offered {
    /// Each is of one row.
    pub(super) words: SmallVec<[Word; 8]>,
    pub(super) count: u64,
}

impl Offered {
    pub(super) fn reach(offers: &[Offered], goals: &[u64]) -> bool {
        (offers.iter().zip(goals)).all(|(offered, &goal)| offered.count >= goal)
    }
}

pub(super) struct InNode<'a> {
    probe: &'a Probe<'a>,
    pub(super) taken: Taken<'a>,
    /// How many leaves of each type.
    wanted: &'a [(ResourceType, u64)],
    any_depth: bool,
    prefers_low: bool,
}

impl<'a> InNode<'a> {
    /// `None` unless the level asks only for fixed amounts of leaves, and place alone says which are best.
    pub(super) fn new(
        probe: &'a Probe<'a>,
        (level, wanted): (&Level, &'a Leaves),
        any_depth: bool,
        taken: Taken<'a>,
    ) -> Option<Self> {
        let is_plain = |inner: &Entry| {
            inner.kind.is_some_and(|kind| {
                let facts = probe.catalog.facts(kind);
                facts.smallest_size == facts.largest_size
                    && probe.matcher.survey(kind).is_orderly_leaf
            }) && inner.exclusive
                && inner.with.is_empty()
                && inner.count.min() == inner.count.largest()
        };
        let with = &probe.request.entries[level.clone()];
        // Entries of one type, or for nothing, would leave fewer kinds of leaves than entries.
        (with.len() == wanted.len() && with.iter().all(is_plain)).then_some(InNode {
            probe,
            taken,
            wanted,
            any_depth,
            prefers_low: probe.matcher.fast_scoring?.low,
        })
    }

    /// Whether [`InNode::choose`] would find enough.
    pub(super) fn has_enough(&self, node: Place) -> bool {
        (self.wanted.iter()).all(|&(kind, count)| self.shortfall(node, kind, count) == 0)
    }

    fn shortfall(&self, parent: Place, kind: ResourceType, mut wanted: u64) -> u64 {
        for run in self.probe.graph.runs(parent) {
            if wanted == 0 {
                break;
            } else if run.kind == kind {
                let free = Word::covering(run.range()).map(|word| self.taken.free_of(word).len());
                wanted = wanted.saturating_sub(free.sum());
            } else if self.leads_to(run, kind) {
                for child in run.places().filter(|&child| !self.taken.contains(child)) {
                    wanted = self.shortfall(child, kind, wanted);
                }
            }
        }
        wanted
    }

    fn leads_to(&self, run: &Run, kind: ResourceType) -> bool {
        self.any_depth && run.stride > 1 && self.probe.catalog.facts(run.kind).has_beneath(kind)
    }

    /// Sets a bit of `pattern` for each chosen leaf, counting from the node, which must have enough.
    pub(super) fn choose(&self, node: Place, pattern: &mut Vec<u64>) {
        let mut offers = SmallVec::<[Offered; 3]>::new();
        offers.resize_with(self.wanted.len(), Offered::default);
        self.offer(node, &mut offers);
        pattern.clear();
        pattern.resize(
            (self.probe.graph.end(node).0 - node.0).div_ceil(64) as usize,
            0,
        );
        for (offered, &(_, mut wanted)) in offers.iter_mut().zip(self.wanted) {
            (offered.words).sort_unstable_by_key(|word| Reverse(word.last()));
            if self.prefers_low {
                offered.words.reverse();
            }
            for &word in &offered.words {
                let count = word.len().min(wanted);
                let Word { index, bits } = if self.prefers_low {
                    word.lowest(count)
                } else {
                    word.highest(count)
                };
                wanted -= count;
                // Counted from a word before the node, the offset is never negative.
                let offset = (index * 64 + 64 - node.0) as usize;
                let shifted = u128::from(bits) << (offset % 64);
                for (half, bits) in [shifted as u64, (shifted >> 64) as u64]
                    .into_iter()
                    .enumerate()
                {
                    if bits != 0 {
                        pattern[offset / 64 + half - 1] |= bits;
                    }
                }
            }
        }
    }

    /// Under an early stop, a vertex aims at the full counts, whatever its siblings have found.
    pub(super) fn goals(&self, offers: &[Offered]) -> SmallVec<[u64; 3]> {
        let early_stop = self.probe.matcher.policy.early_stop;
        let goal = |(offered, &(_, count)): (&Offered, &(ResourceType, u64))| {
            if early_stop {
                offered.count + count
            } else {
                u64::MAX
            }
        };
        offers.iter().zip(self.wanted).map(goal).collect()
    }

    /// Adds what a node, or a vertex in one, has to offer.
    pub(super) fn offer(&self, parent: Place, offers: &mut [Offered]) {
        let Probe { graph, ledger, .. } = *self.probe;
        let goals = self.goals(offers);
        // A row of leaves with the index of its type, or a vertex on the way to some.
        let mut turns = SmallVec::<[(u64, Place, Option<(usize, Run)>); 8]>::new();
        for run in graph.runs(parent) {
            if let Some(index) = self.wanted.iter().position(|&(kind, _)| kind == run.kind) {
                turns.push((u64::MAX, run.first, Some((index, *run))));
            } else if self
                .wanted
                .iter()
                .any(|&(kind, _)| self.leads_to(run, kind))
            {
                let open = run.places().filter(|&child| !self.taken.contains(child));
                turns.extend(open.map(|child| (ledger.weight(graph, child), child, None)));
            }
        }
        turns.sort_unstable_by_key(|&(weight, place, _)| Reverse((weight, place)));
        for (_, place, row) in turns {
            match row {
                Some((index, row)) => self.offer_row(row, goals[index], &mut offers[index]),
                None => self.offer(place, offers),
            }
            if Offered::reach(offers, &goals) {
                break;
            }
        }
    }

    fn offer_row(&self, row: Run, goal: u64, offered: &mut Offered) {
        for word in Word::covering(row.range()).rev() {
            let free = self.taken.free_of(word);
            let count = free.len().min(goal.saturating_sub(offered.count));
            if count > 0 {
                offered.words.push(free.highest(count));
                offered.count += count;
            }
        }
    }

    /// Whether two nodes of one layout are walked in the same order.
    pub(super) fn have_same_weights(
        &self,
        one: Place,
        other: Place,
        inner_branches: usize,
    ) -> bool {
        let Probe { graph, ledger, .. } = *self.probe;
        // A vertex's branch comes right after those beneath it.
        let weights = |node| {
            let own = graph.branch(node).unwrap_or(0);
            (own - inner_branches..own).map(|branch| ledger.state(branch).weight)
        };
        inner_branches == 0 || weights(one).eq(weights(other))
    }
}

/// The vertices strictly beneath a place that have children.
pub(super) fn branches_beneath(graph: &Graph, place: Place) -> usize {
    let runs = graph.runs(place).iter().filter(|run| run.stride > 1);
    let children = runs.flat_map(|run| run.places());
    children
        .map(|child| 1 + branches_beneath(graph, child))
        .sum()
}
