//! The live allocations and reservations of one matcher. There can be millions, so they are small.

use std::num::NonZeroU32;

use super::{Draws, PoolKey};
use crate::{
    matcher::Selection,
    time::{Time, Window},
};

/// It records what it has, so that release needs no search.
#[derive(Clone, Debug)]
pub(in crate::matcher) struct Booking {
    pub(in crate::matcher) selection: Selection,
    pub(in crate::matcher) window: Window,
    /// `None` for an allocation that draws on no pool, as most are.
    rarities: Option<Box<Rarities>>,
}

#[derive(Clone, Debug)]
struct Rarities {
    is_reservation: bool,
    draws: Draws,
}

impl Booking {
    #[inline]
    pub(in crate::matcher) fn new(
        selection: Selection,
        window: Window,
        is_reservation: bool,
        draws: Draws,
    ) -> Booking {
        let is_rare = is_reservation || !draws.is_empty();
        Booking {
            selection,
            window,
            rarities: is_rare.then(|| {
                Box::new(Rarities {
                    is_reservation,
                    draws,
                })
            }),
        }
    }

    /// A reservation has nothing yet. An allocation has its resources until it is cancelled, even
    /// past the end of its window.
    pub(in crate::matcher) fn is_reservation(&self) -> bool {
        self.rarities
            .as_ref()
            .is_some_and(|rare| rare.is_reservation)
    }

    pub(in crate::matcher) fn draws(&self) -> &[(PoolKey, u64)] {
        self.rarities.as_ref().map_or(&[], |rare| &rare.draws)
    }
}

/// Names a booking in four bytes: it is one more than the index.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Holding(NonZeroU32);

impl AsRef<Holding> for Holding {
    fn as_ref(&self) -> &Holding {
        self
    }
}

#[derive(Debug, Default)]
pub(in crate::matcher) struct Bookings {
    /// A vacant slot has an empty selection, and the next vacant one as the start of its window.
    slots: Vec<Booking>,
    /// One more than its index, or 0 if there is none.
    first_vacant: u32,
}

impl Bookings {
    #[inline]
    pub(in crate::matcher) fn insert(&mut self, booking: Booking) -> Holding {
        let Some(number) = NonZeroU32::new(self.first_vacant) else {
            // The usual first step to four would be wasted on an instance of one core.
            if self.slots.is_empty() {
                self.slots.reserve_exact(1);
            }
            self.slots.push(booking);
            return Holding(NonZeroU32::MIN.saturating_add(self.slots.len() as u32 - 1));
        };
        let vacant = std::mem::replace(&mut self.slots[number.get() as usize - 1], booking);
        self.first_vacant = vacant.window.start.as_nanos() as u32;
        Holding(number)
    }

    #[inline]
    pub(in crate::matcher) fn remove(&mut self, Holding(number): Holding) -> Booking {
        let next = Time::from_nanos(std::mem::replace(&mut self.first_vacant, number.get()).into());
        let link = Window {
            start: next,
            end: next,
        };
        let vacant = Booking::new(Selection::default(), link, false, Draws::new());
        let booking = std::mem::replace(&mut self.slots[number.get() as usize - 1], vacant);
        assert!(
            !booking.selection.picks().is_empty(),
            "the grant is this matcher's"
        );
        booking
    }

    pub(in crate::matcher) fn get(&self, Holding(number): &Holding) -> &Booking {
        &self.slots[number.get() as usize - 1]
    }

    pub(in crate::matcher) fn iter(&self) -> impl Iterator<Item = &Booking> {
        self.slots
            .iter()
            .filter(|slot| !slot.selection.picks().is_empty())
    }
}
