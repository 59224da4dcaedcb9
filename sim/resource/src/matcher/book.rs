//! Enters a booking in everything that a matcher keeps, and takes it out again.

use super::{
    Grant, Holding, Matcher, Place, Selection,
    bits::Word,
    state::{Booking, BranchState, Calendar, Change, Slot, Timeline},
};

impl Matcher {
    #[inline]
    #[doc(hidden)]
    pub fn release(&mut self, holding: Holding) {
        match holding.leaf() {
            Some(leaf) => self.release_leaf(leaf),
            None => self.release_booking(holding),
        }
    }

    fn release_booking(&mut self, holding: Holding) {
        let booking = self.unbook(holding);
        if let Some(calendar) = self.calendar.as_mut().filter(|_| booking.is_reservation()) {
            calendar.cache.hand_in(booking);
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

    pub(super) fn apply(&mut self, slot: Slot, change: Change) {
        let (catalog, graph, booking) = (&*self.catalog, &self.graph, self.bookings.at(slot));
        if !booking.is_reservation() {
            let reweighs = change == Change::Book && self.policy.early_stop;
            let refile = |place, branch, state: &BranchState| {
                if let Some(index) = &mut self.index {
                    index.refile((place, branch), state, change);
                }
                if let (Some(calendar), Change::Unbook) = (&mut self.calendar, change) {
                    calendar.unweighed.insert(&[Word::of(place)]);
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
                calendar.cache.outdate();
            }
            let totals =
                booking.totals(|selection| calendar.totals_of((catalog, graph), selection));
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
        let (catalog, graph) = (&*self.catalog, &self.graph);
        let mut weigh = |place: Place, calendar: &mut Option<Box<Calendar>>| {
            let Some(branch) = graph.branch(place) else {
                return;
            };
            let before = self.ledger.state(branch).weight;
            let booked = is_booked.then_some(selection);
            let is_current = self.ledger.weigh((catalog, graph), (place, branch), booked);
            let state = self.ledger.state(branch);
            if let Some(index) = &mut self.index {
                index.refile((place, branch), state, Change::Book);
            }
            let Some(calendar) = calendar else { return };
            if is_current {
                calendar.unweighed.remove(&[Word::of(place)]);
            }
            // The root has no siblings to be ordered among.
            if state.weight != before && place != Place::ROOT {
                calendar.cache.outdate();
            }
        };
        let unweighed = |word: Word, calendar: &Option<Box<Calendar>>| match calendar {
            Some(calendar) => word.without(!calendar.unweighed.words()[word.index as usize]),
            None => word,
        };
        for &word in selection.words() {
            (unweighed(word, &self.calendar).places())
                .for_each(|held| weigh(held, &mut self.calendar));
        }
        selection.for_each_shared(graph, |place| {
            if unweighed(Word::of(place), &self.calendar).bits != 0 {
                weigh(place, &mut self.calendar);
            }
        });
    }

    /// Starts to plan over time, if the matcher does not yet.
    pub(super) fn start_timeline(&mut self) {
        if self.calendar.is_some() || self.timeline.is_some() {
            return;
        }
        if self.fast_scoring.is_some() || self.index.is_some() {
            self.calendar = Some(Box::new(Calendar::new(&self.catalog, &self.graph)))
        } else {
            self.timeline = Some(Box::new(Timeline::new(&self.graph)))
        }
        for slot in self.bookings.live() {
            self.plan(slot, Change::Book);
        }
    }

    /// What is down, or a property, is about to change.
    pub(super) fn forget_searches(&mut self) {
        if let Some(index) = &mut self.index {
            index.forget_unusable();
        }
        if let Some(calendar) = &mut self.calendar {
            calendar.cache.outdate();
        }
    }
}
