//! What a walk notes on its way, so that a failure can be explained.

use std::collections::BTreeMap;

use super::probe::{Obstacle, Probe};
use crate::{machine::ResourceType, matcher::graph::Place};

/// What a walk met.
#[derive(Default)]
pub(super) struct FailureReasons {
    pub(super) obstacles: BTreeMap<(ResourceType, Obstacle), u64>,
    /// By entry: the most on offer anywhere that was still too little.
    pub(super) best_short_offers: BTreeMap<usize, u64>,
    /// The nodes that only a full pool ruled out.
    pub(super) short_of_room: Vec<Place>,
}

impl FailureReasons {
    pub(super) fn note_obstacle(
        &mut self,
        probe: &Probe,
        place: Place,
        is_wanted: bool,
        why: Obstacle,
    ) {
        if why == Obstacle::PoolFull {
            self.short_of_room.push(place);
        }
        // A busy core on the way to something else stands in nobody's way.
        if is_wanted || probe.graph.branch(place).is_some() {
            *self
                .obstacles
                .entry((probe.graph.kind(place), why))
                .or_default() += 1;
        }
    }

    pub(super) fn note_offer(&mut self, entry: usize, offer: u64, is_enough: bool) {
        if !is_enough {
            let best = self.best_short_offers.entry(entry).or_default();
            *best = offer.max(*best);
        }
    }
}
