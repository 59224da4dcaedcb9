//! Remembers the reservations of the last pass, so that the next need not search for the same again.
//!
//! A search is a function of the request, the ledger, what is down and the live reservations. If a
//! pass has so far repeated the last one, and none of the rest has changed, the next reservation
//! comes out as it did, unless its time has come.
//!
//! Without it, `default/kth-conservative` of `benches/whole_runs.py` takes 40% longer.

use hiersim_base::time::{Delay, Time};

use super::Booking;

#[derive(Debug, Default)]
pub(in crate::matcher) struct ReservationCache {
    /// In the order in which they were made, starting with no reservation live.
    made: Vec<CachedReservation>,
    /// How many reservations are live, if they are the first ones of `made`.
    live: Option<usize>,
    /// Counts the changes to all that a search reads, apart from the reservations.
    version: u64,
}

/// What a reservation was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::matcher) struct CacheKey {
    /// The serial of the request.
    pub(in crate::matcher) request: u64,
    pub(in crate::matcher) duration: Delay,
}

#[derive(Debug)]
struct CachedReservation {
    key: CacheKey,
    /// From before the search, so it is out of date if the reservation itself changed a weight.
    version: u64,
    /// What the search was charged.
    modelled: u64,
    /// Here from when it is cancelled until it is made again.
    booking: Option<Booking>,
}

impl ReservationCache {
    /// An allocation, a weight or a condition has changed.
    #[inline]
    pub(in crate::matcher) fn outdate(&mut self) {
        self.version += 1;
    }

    /// The answer of the last pass and its charge, if it still holds. It must be booked at once.
    /// `live` counts the reservations that are booked.
    pub(in crate::matcher) fn recall(
        &mut self,
        key: CacheKey,
        live: usize,
        now: Time,
    ) -> Option<(Booking, u64)> {
        let (version, turn) = (self.version, self.turn(live)?);
        let made = self.made.get_mut(turn)?;
        let holds = |booking: &mut Booking| {
            (made.key, made.version) == (key, version) && booking.window.start > now + Delay::TICK
        };
        let booking = made.booking.take_if(holds)?;
        self.live = Some(live + 1);
        Some((booking, made.modelled))
    }

    /// Notes a reservation that was searched for, and is about to be booked after `live` others.
    pub(in crate::matcher) fn note(
        &mut self,
        key: CacheKey,
        live: usize,
        (booking, modelled): (&mut Booking, u64),
    ) {
        let Some(turn) = self.turn(live) else { return };
        let made = CachedReservation {
            key,
            version: self.version,
            modelled,
            booking: None,
        };
        let is_same =
            |old: &Booking| (old.window, &old.selection) == (booking.window, &booking.selection);
        match self.made.get_mut(turn) {
            // Those after it were made around the very same, and so may still hold.
            Some(old) if old.booking.as_ref().is_some_and(is_same) => *old = made,
            _ => {
                self.made.truncate(turn);
                self.made.push(made);
            }
        }
        booking.set_turn(turn as u32);
        self.live = Some(live + 1);
    }

    fn turn(&self, live: usize) -> Option<usize> {
        (live == 0 || self.live == Some(live)).then_some(live)
    }

    /// Takes back a cancelled reservation.
    pub(in crate::matcher) fn hand_in(&mut self, booking: Booking) {
        self.live = None;
        if let Some(made) = (booking.turn()).and_then(|turn| self.made.get_mut(turn as usize)) {
            made.booking = Some(booking);
        }
    }
}
