//! Finds the earliest later time at which a request matches.

use super::{
    Effort, Grant, Matcher, Request, Selection,
    graph::Place,
    search::{Probe, When, search},
    state::{Booking, Change, Draws, Timeline},
};
use crate::time::{Delay, Time, Window};

impl Matcher {
    /// Reserves at a time after `now` that the caller accepts too. `accepted_from` gives the first
    /// such time from a given one on.
    pub(crate) fn reserve_subject_to(
        &mut self,
        request: &Request,
        now: Time,
        duration: Delay,
        accepted_from: impl Fn(Time) -> Option<Time>,
    ) -> Option<Grant> {
        self.effort = Effort::default();
        let mut from = accepted_from(now + Delay::TICK)?;
        loop {
            let (selection, draws, window) = self.search_from(request, from, duration)?;
            from = accepted_from(window.start)?;
            if from == window.start {
                self.effort.modelled = self.modelled_walk(&selection, self.graph.len() as u64);
                return Some(self.book(Booking::new(selection, window, true, draws)));
            }
        }
    }

    /// For a request that does not match at present.
    pub(super) fn search_later(
        &mut self,
        request: &Request,
        now: Time,
        duration: Delay,
    ) -> Option<(Selection, Draws, Window)> {
        self.start_timeline();
        let timeline = self.timeline.as_deref()?;
        // An allocation past its planned end may be released at any moment.
        let is_overdue = timeline.end_from(Time::ZERO).is_some_and(|end| end <= now);
        let soonest = now + Delay::TICK;
        let start = if is_overdue {
            soonest
        } else {
            timeline.end_from(soonest)?
        };
        self.search_from(request, start, duration)
    }

    /// Tries `start`, and then the ends of live bookings, as nothing comes free between them.
    fn search_from(
        &mut self,
        request: &Request,
        mut start: Time,
        duration: Delay,
    ) -> Option<(Selection, Draws, Window)> {
        self.start_timeline();
        let timeline = self.timeline.as_deref()?;
        let mut jump = self.fast_scoring.and_then(|_| Jump::new(self, request));
        let needs = Probe::new(self, request, When::Idle).needs_beneath(Place::ROOT);
        let mut visits = self.effort.visits;
        let found = loop {
            if start >= self.horizon {
                break None;
            }
            let mut bound = Some(start);
            if !self.graph.has_twins() {
                bound =
                    timeline.earliest_totals(start, duration, &needs, self.catalog.columns.len());
            }
            if let Some(jump) = &mut jump {
                bound = bound.and_then(|from| jump.earliest(timeline, from, duration));
            }
            if bound == Some(start) {
                let window = self.window(start, duration);
                let probe = Probe::new(self, request, When::Later(window));
                if let Some((selection, draws)) = search(probe, Place::ROOT, &mut visits) {
                    break Some((selection, draws, window));
                }
                bound = Some(start + Delay::TICK);
            }
            match bound.and_then(|bound| timeline.end_from(bound)) {
                Some(next) => start = next,
                None => break None,
            }
        };
        self.effort.visits = visits;
        found
    }

    pub(super) fn start_timeline(&mut self) {
        if self.timeline.is_none() {
            let mut timeline = Timeline::new(&self.graph);
            for booking in self.bookings.iter() {
                timeline.apply(&self.catalog, &self.graph, booking, Change::Book);
            }
            self.timeline = Some(Box::new(timeline));
        }
    }
}

/// A request for k vertices to itself cannot start before the k-th earliest of them is free for
/// long enough. That skips most end times without a walk.
struct Jump {
    needed: usize,
    /// Each vertex of the kind, after a lower bound on its earliest fit.
    fits: Vec<(Time, Place)>,
}

impl Jump {
    fn new(matcher: &Matcher, request: &Request) -> Option<Jump> {
        let top = &request.entries[request.top.start];
        let (entry, slots) = match top.kind {
            Some(_) => (top, 1),
            None => (&request.entries[top.with.start], top.count.min()),
        };
        // Only nodes are few enough for a pass over all of them to be cheaper than a walk.
        let node = entry
            .kind
            .filter(|&kind| entry.exclusive && Some(kind) == matcher.catalog.node)?;
        let each = entry
            .count
            .min()
            .div_ceil(matcher.catalog.facts(node).largest_size.max(1));
        Some(Jump {
            needed: each
                .saturating_mul(slots)
                .try_into()
                .ok()
                .filter(|&needed| needed > 0)?,
            fits: matcher
                .nodes()
                .iter()
                .map(|&place| (Time::ZERO, place))
                .collect(),
        })
    }

    /// `from` must not fall between calls.
    fn earliest(&mut self, timeline: &Timeline, from: Time, duration: Delay) -> Option<Time> {
        let mut ready = 0;
        for (fit, place) in &mut self.fits {
            if *fit < from || *fit == Time::ZERO {
                *fit = timeline.earliest_alone(*place, from, duration);
            }
            ready += usize::from(*fit == from);
            if ready == self.needed {
                return Some(from);
            }
        }
        (self.needed <= self.fits.len()).then(|| self.fits.select_nth_unstable(self.needed - 1).1.0)
    }
}
