//! Enters a booking in everything that a matcher keeps, and takes it out again.

use super::{
    Grant, Holding, Matcher, Selection,
    state::{Booking, BranchState, Calendar, Change, Slot, Timeline},
};

impl Matcher {
    pub(crate) fn release(&mut self, holding: Holding) {
        let booking = self.unbook(holding);
        if let Some(calendar) = self.calendar.as_mut().filter(|_| booking.is_reservation()) {
            calendar.kept.hand_in(booking);
        }
    }

    pub(super) fn book(&mut self, booking: Booking) -> Grant {
        if booking.is_reservation() {
            self.start_timeline();
            self.reweigh(&booking.selection, true);
        }
        self.enter(booking)
    }

    /// Books without setting the weights of a reservation.
    #[inline]
    pub(super) fn enter(&mut self, booking: Booking) -> Grant {
        let start = booking.window.start;
        let holding = self.bookings.insert(booking);
        self.apply(holding.slot(), Change::Book);
        Grant { start, holding }
    }

    #[inline]
    pub(super) fn unbook(&mut self, holding: Holding) -> Booking {
        self.apply(holding.slot(), Change::Unbook);
        self.bookings.remove(holding)
    }

    fn apply(&mut self, slot: Slot, change: Change) {
        let (catalog, graph, booking) = (&*self.catalog, &self.graph, self.bookings.at(slot));
        if !booking.is_reservation() {
            let reweighs = change == Change::Book && self.policy.early_stop;
            let refile = |place, branch, state: &BranchState| {
                if let Some(index) = &mut self.index {
                    index.refile((place, branch), state, change);
                }
            };
            (self.ledger).apply(
                (catalog, graph),
                &booking.selection,
                change,
                reweighs,
                refile,
            );
            if let Some(index) = &mut self.index {
                index.refile_leaves((catalog, graph), &booking.selection, change);
            }
        }
        if !booking.draws().is_empty() {
            self.budget.apply(booking, change);
        }
        if self.calendar.is_some() || self.timeline.is_some() {
            self.plan(slot, change);
        }
    }

    fn plan(&mut self, slot: Slot, change: Change) {
        let (catalog, graph) = (&*self.catalog, &self.graph);
        if let Some(timeline) = &mut self.timeline {
            timeline.apply(catalog, graph, self.bookings.at(slot), change);
        }
        if let Some(calendar) = &mut self.calendar {
            let booking = self.bookings.at_mut(slot);
            if !booking.is_reservation() {
                calendar.kept.outdate();
            }
            let totals = booking.totals(catalog, graph);
            match change {
                Change::Book => calendar.book(&self.bookings, slot, &totals),
                Change::Unbook => calendar.unbook(&self.bookings, slot, &totals),
            }
        }
    }

    /// Sets the weights of a selection that is reserved or, unless `is_booked`, only looked at.
    pub(super) fn reweigh(&mut self, selection: &Selection, is_booked: bool) {
        if !self.policy.early_stop {
            return;
        }
        let refile = |place, branch, state: &BranchState| {
            if let Some(index) = &mut self.index {
                index.refile((place, branch), state, Change::Book);
            }
            if let Some(calendar) = &mut self.calendar {
                calendar.kept.outdate();
            }
        };
        (self.ledger).reweigh((&self.catalog, &self.graph), selection, is_booked, refile);
    }

    /// Starts to plan over time, if the matcher does not yet.
    pub(super) fn start_timeline(&mut self) {
        if self.calendar.is_some() || self.timeline.is_some() {
            return;
        }
        match self.fast_scoring {
            Some(_) => self.calendar = Some(Box::new(Calendar::new(&self.catalog, &self.graph))),
            None => self.timeline = Some(Box::new(Timeline::new(&self.graph))),
        }
        for slot in self.bookings.live() {
            self.plan(slot, Change::Book);
        }
    }

    /// What is down, or a property, is about to change.
    pub(super) fn forget_searches(&mut self) {
        if let Some(index) = &mut self.index {
            index.forget_misfits();
        }
        if let Some(calendar) = &mut self.calendar {
            calendar.kept.outdate();
        }
    }
}
