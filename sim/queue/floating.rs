//! The plan of textbook backfilling: how much is taken when, and not which resources.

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
    planner: Planner,
    /// The latest reservation, if the planner lacks it. Most are dropped before anything asks of them.
    deferred: Option<(Window, Counts)>,
    /// By request number: what it takes on the idle graph. Reservations count this.
    footprints: Vec<Option<Counts>>,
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
            deferred: None,
            footprints: Vec::new(),
        }
    }

    pub(super) fn counts_of(&self, matcher: &Matcher, selection: &Selection) -> Counts {
        let graph = matcher.graph();
        // Plain cores are the usual case, and need no look beneath them.
        match selection
            .held()
            .all(|place| graph.end(place).index() == place.index() + 1)
        {
            true => count(&self.kinds, matcher, selection.held()),
            false => count(&self.kinds, matcher, selection.occupied(graph)),
        }
    }

    #[inline(always)]
    pub(super) fn footprint(
        &mut self,
        matcher: &Matcher,
        number: u32,
        request: &Request,
    ) -> &Counts {
        if self.footprints.len() <= number as usize {
            self.footprints.resize(number as usize + 1, None);
        }
        self.footprints[number as usize]
            .get_or_insert_with(|| count_when_idle(&self.kinds, matcher, request))
    }

    fn catch_up(&mut self) {
        if let Some((window, counts)) = self.deferred.take() {
            self.planner.book(window, &counts);
        }
    }

    pub(super) fn fits(&mut self, window: Window, counts: &[u64]) -> bool {
        self.catch_up();
        self.planner.fits_window(window, counts)
    }

    pub(super) fn book(&mut self, window: Window, counts: &[u64]) {
        self.planner.book(window, counts);
    }

    pub(super) fn unbook(&mut self, window: Window, counts: &[u64]) {
        let is_it =
            |deferred: &mut (Window, Counts)| deferred.0 == window && *deferred.1 == *counts;
        if self.deferred.take_if(is_it).is_none() {
            self.planner.unbook(window, counts);
        }
    }

    pub(super) fn free_at(&mut self, now: Time) -> Counts {
        if self
            .deferred
            .as_ref()
            .is_some_and(|(window, _)| window.start <= now)
        {
            self.catch_up();
        }
        (0..self.kinds.len())
            .map(|kind| self.planner.available_at(now, kind))
            .collect()
    }

    /// Whether a request's counts fit a window. Most that do not are over what is `free` at its start.
    #[inline(always)]
    pub(super) fn admits(
        &mut self,
        matcher: &Matcher,
        (number, request): (u32, &Request),
        window: Window,
        free: &[u64],
    ) -> bool {
        let counts = self.footprint(matcher, number, request);
        if counts.iter().zip(free).any(|(count, free)| count > free) {
            return false;
        }
        let counts = Counts::from_slice(counts);
        self.fits(window, &counts)
    }

    /// For a job that could not start now. If the counts alone would have let it, the resources
    /// were scattered, overdue or down, and it claims its counts from the very next instant.
    pub(super) fn reserve(
        &mut self,
        now: Time,
        duration: Delay,
        counts: &Counts,
    ) -> Option<Window> {
        self.catch_up();
        let start = self
            .planner
            .earliest_fit(now, duration, counts)?
            .max(now + Delay::TICK);
        let window = Window::new(start, duration);
        self.deferred = Some((window, Counts::from_slice(counts)));
        Some(window)
    }
}

#[cold]
fn count_when_idle(kinds: &[Kind], matcher: &Matcher, request: &Request) -> Counts {
    let selection = matcher.select_when_idle(request).0.unwrap_or_default();
    count(kinds, matcher, selection.occupied(matcher.graph()))
}

fn count(kinds: &[Kind], matcher: &Matcher, places: impl Iterator<Item = Place>) -> Counts {
    let graph = matcher.graph();
    let mut counts = Counts::from_elem(0, kinds.len());
    let totals = &mut counts[..];
    places.for_each(|place| {
        if let Some(index) = kinds.iter().position(|&kind| kind == graph.kind(place)) {
            totals[index] += graph.size(matcher.catalog(), place);
        }
    });
    counts
}
