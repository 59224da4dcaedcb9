//! The plan of textbook backfilling: how much is taken when, and not which resources.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    machine::Kind,
    matcher::{Matcher, Place, Request, Selection},
    planner::Planner,
    time::{Delay, Time, Window},
};

/// An amount of each counted kind.
pub(super) type Counts = SmallVec<[u64; 3]>;

pub(super) struct FloatingPlan {
    /// Cores, and every other kind that the graph has as a leaf.
    kinds: Vec<Kind>,
    pub(super) planner: Planner,
    /// By request number: what it takes on the idle graph. Reservations count this.
    footprints: FxHashMap<u32, Counts>,
}

impl FloatingPlan {
    pub(super) fn new(matcher: &Matcher) -> FloatingPlan {
        let graph = matcher.graph();
        let leaves = graph
            .places()
            .filter(|&place| graph.children(place).next().is_none());
        let mut kinds: Vec<Kind> = leaves
            .map(|leaf| graph.kind(leaf))
            .chain(matcher.catalog().core)
            .collect();
        kinds.sort_unstable();
        kinds.dedup();
        FloatingPlan {
            planner: Planner::new(&count(&kinds, matcher, graph.places())),
            kinds,
            footprints: FxHashMap::default(),
        }
    }

    pub(super) fn counts_of(&self, matcher: &Matcher, selection: &Selection) -> Counts {
        count(&self.kinds, matcher, selection.occupied(matcher.graph()))
    }

    pub(super) fn footprint(
        &mut self,
        matcher: &Matcher,
        number: u32,
        request: &Request,
    ) -> Counts {
        let measure = || {
            let selection = matcher.select_when_idle(request).0.unwrap_or_default();
            count(&self.kinds, matcher, selection.occupied(matcher.graph()))
        };
        self.footprints
            .entry(number)
            .or_insert_with(measure)
            .clone()
    }

    /// For a job that could not start now. If the counts alone would have let it, the resources
    /// were scattered, overdue or down, and it claims its counts from the very next instant.
    pub(super) fn reserve(
        &mut self,
        now: Time,
        duration: Delay,
        counts: &Counts,
    ) -> Option<Window> {
        let start = self
            .planner
            .earliest_fit(now, duration, counts)?
            .max(now + Delay::TICK);
        let window = Window::new(start, duration);
        self.planner.book(window, counts);
        Some(window)
    }
}

fn count(kinds: &[Kind], matcher: &Matcher, places: impl Iterator<Item = Place>) -> Counts {
    let graph = matcher.graph();
    let mut counts = Counts::from_elem(0, kinds.len());
    for place in places {
        if let Some(index) = kinds.iter().position(|&kind| kind == graph.kind(place)) {
            counts[index] += graph.size(matcher.catalog(), place);
        }
    }
    counts
}
