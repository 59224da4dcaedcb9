//! Finds the earliest later time at which a request matches.

use hiersim_base::time::{Delay, Time, Window};

use super::{
    Effort, Grant, Matcher, Request, Selection,
    catalog::Amounts,
    graph::Place,
    search::{Probe, When, search},
    state::{Booking, Draws},
};

impl Matcher {
    /// Reserves at a time after `now` that the caller accepts too. `accepted_from` gives the first
    /// such time from a given one on.
    #[doc(hidden)]
    pub fn reserve_subject_to(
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
                self.effort.modelled = self.modelled_walk(&selection, self.ledger.idle_walk_size());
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
        // An allocation past its planned end may be released at any moment.
        let is_overdue = match &self.calendar {
            Some(calendar) => calendar.has_ended_by(now),
            None => self.end_from(Time::ZERO).is_some_and(|end| end <= now),
        };
        let soonest = now + Delay::TICK;
        let start = if is_overdue {
            soonest
        } else {
            self.end_from(soonest)?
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
        let needs = Probe::new(self, request, When::Idle).needs_beneath(Place::ROOT);
        while start < self.horizon {
            let bound = self.earliest_totals(start, duration, &needs)?;
            if bound > start {
                start = self.end_from(bound)?;
                // Totals come free only at an end, so mostly that is the bound itself.
                if start > bound || start >= self.horizon {
                    continue;
                }
            }
            let window = self.window(start, duration);
            self.turn_calendar(When::Later(window));
            if let Some(shortage) = self.shortage(request) {
                start = self.end_of(shortage)?;
                continue;
            }
            let mut visits = self.effort.visits;
            let found = search(
                Probe::new(self, request, When::Later(window)),
                Place::ROOT,
                &mut visits,
            );
            self.effort.visits = visits;
            if let Some((selection, draws)) = found {
                return Some((selection, draws, window));
            }
            start = self.end_from(start + Delay::TICK)?;
        }
        None
    }

    /// Makes questions about a time quick to answer.
    pub(super) fn turn_calendar(&mut self, when: When) {
        match (&mut self.calendar, when) {
            (Some(calendar), When::Now(window)) => calendar.turn_to(&self.bookings, window),
            (Some(calendar), When::Later(window)) => calendar.turn_to_later(&self.bookings, window),
            (None, _) | (_, When::Idle) => {}
        }
    }

    /// The first end of a booking from `from` on.
    fn end_from(&self, from: Time) -> Option<Time> {
        match &self.calendar {
            Some(calendar) => calendar.end_from(from),
            None => self.timeline.as_ref()?.end_from(from),
        }
    }

    /// A lower bound on the time from `from` on when the amounts are free beneath the root.
    fn earliest_totals(&self, from: Time, duration: Delay, needs: &Amounts) -> Option<Time> {
        let columns = self.catalog.columns.len();
        match (&self.calendar, &self.timeline) {
            (Some(calendar), _) => {
                calendar
                    .totals()
                    .earliest_fit(from, duration, &needs[..columns])
            }
            (_, Some(timeline)) if !self.graph.has_twins() => {
                timeline.earliest_totals(from, duration, needs, columns)
            }
            _ => Some(from),
        }
    }
}
