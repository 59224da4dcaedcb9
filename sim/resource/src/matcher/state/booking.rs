//! The live allocations and reservations of one matcher. There can be millions, so they are small.

use std::num::NonZeroU32;

use hiersim_base::time::{Time, Window};

use crate::{
    machine::PoolId,
    matcher::{Place, Selection, catalog::Amounts},
};

/// A supply's index in the catalog, and one of its pools.
pub(in crate::matcher) type PoolKey = (usize, PoolId);

/// What one booking takes from each pool.
pub(in crate::matcher) type Draws = Vec<(PoolKey, u64)>;

/// It records what it has, so that release needs no search.
#[derive(Clone, Debug)]
pub(in crate::matcher) struct Booking {
    pub(in crate::matcher) selection: Selection,
    pub(in crate::matcher) window: Window,
    /// `None` for an allocation that draws on no pool, as most are.
    extras: Option<Box<Extras>>,
}

#[derive(Clone, Debug)]
struct Extras {
    is_reservation: bool,
    draws: Draws,
    /// Those of the selection, once they have been counted.
    totals: Option<Amounts>,
    /// Which reservation of its pass it was, if it may be kept for the next.
    turn: Option<u32>,
}

impl Booking {
    #[inline]
    pub(in crate::matcher) fn new(
        selection: Selection,
        window: Window,
        is_reservation: bool,
        draws: Draws,
    ) -> Booking {
        let has_extras = is_reservation || !draws.is_empty();
        Booking {
            selection,
            window,
            extras: has_extras.then(|| {
                Box::new(Extras {
                    is_reservation,
                    draws,
                    totals: None,
                    turn: None,
                })
            }),
        }
    }

    /// A reservation has nothing yet. An allocation has its resources until it is cancelled, even
    /// past the end of its window.
    pub(in crate::matcher) fn is_reservation(&self) -> bool {
        self.extras
            .as_ref()
            .is_some_and(|extras| extras.is_reservation)
    }

    pub(in crate::matcher) fn turn(&self) -> Option<u32> {
        self.extras.as_ref()?.turn
    }

    pub(in crate::matcher) fn set_turn(&mut self, turn: u32) {
        if let Some(extras) = &mut self.extras {
            extras.turn = Some(turn);
        }
    }

    /// The amount of each totalled type that it holds beneath the root, as `count` gives it.
    pub(in crate::matcher) fn totals(&mut self, count: impl Fn(&Selection) -> Amounts) -> Amounts {
        let count = || count(&self.selection);
        match &mut self.extras {
            Some(extras) => *extras.totals.get_or_insert_with(count),
            None => count(),
        }
    }

    pub(in crate::matcher) fn draws(&self) -> &[(PoolKey, u64)] {
        self.extras.as_ref().map_or(&[], |extras| &extras.draws)
    }
}

/// Names an allocation in four bytes: one more than the index of its booking, or else [`LEAF_MARK`]
/// and the place of its one leaf.
#[derive(Debug, PartialEq, Eq)]
pub struct Holding(NonZeroU32);

const LEAF_MARK: NonZeroU32 = NonZeroU32::new(1 << 31).unwrap();

/// Where a booking is stored. Unlike a [`Holding`], it gives no right to release it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::matcher) struct Slot(u32);

impl Slot {
    pub(super) const FIRST: Slot = Slot(0);
    pub(super) const LAST: Slot = Slot(u32::MAX);
}

impl Holding {
    pub(in crate::matcher) fn of_leaf(leaf: Place) -> Holding {
        Holding(LEAF_MARK | leaf.0)
    }

    /// `None` if it has a booking.
    pub(in crate::matcher) fn leaf(&self) -> Option<Place> {
        self.0.get().checked_sub(LEAF_MARK.get()).map(Place)
    }

    /// It must have a booking.
    pub(in crate::matcher) fn slot(&self) -> Slot {
        Slot(self.0.get() - 1)
    }
}

/// `None` until the first, which the leaves of a large run mostly never make.
#[derive(Debug, Default)]
pub(in crate::matcher) struct Bookings(Option<Box<Store>>);

const NOT_OURS: &str = "the grant is this matcher's";

#[derive(Debug, Default)]
struct Store {
    /// A vacant slot has an empty selection, and the next vacant one as the start of its window.
    slots: Vec<Booking>,
    /// One more than its index, or 0 if there is none.
    first_vacant: u32,
}

impl Bookings {
    #[inline]
    pub(in crate::matcher) fn insert(&mut self, booking: Booking) -> Holding {
        let store = self.0.get_or_insert_default();
        let Some(number) = NonZeroU32::new(store.first_vacant) else {
            // The usual first step to four would be wasted on an instance of one core.
            if store.slots.is_empty() {
                store.slots.reserve_exact(1);
            }
            store.slots.push(booking);
            return Holding(NonZeroU32::MIN.saturating_add(store.slots.len() as u32 - 1));
        };
        let vacant = std::mem::replace(&mut store.slots[number.get() as usize - 1], booking);
        store.first_vacant = vacant.window.start.as_nanos() as u32;
        Holding(number)
    }

    #[inline]
    pub(in crate::matcher) fn remove(&mut self, Holding(number): Holding) -> Booking {
        let store = self.0.as_mut().expect(NOT_OURS);
        let next =
            Time::from_nanos(std::mem::replace(&mut store.first_vacant, number.get()).into());
        let link = Window {
            start: next,
            end: next,
        };
        let vacant = Booking::new(Selection::default(), link, false, Draws::new());
        let booking = std::mem::replace(&mut store.slots[number.get() as usize - 1], vacant);
        assert!(!booking.selection.is_empty(), "{NOT_OURS}");
        booking
    }

    pub(in crate::matcher) fn at(&self, slot: Slot) -> &Booking {
        &self.0.as_ref().expect(NOT_OURS).slots[slot.0 as usize]
    }

    pub(in crate::matcher) fn at_mut(&mut self, slot: Slot) -> &mut Booking {
        &mut self.0.as_mut().expect(NOT_OURS).slots[slot.0 as usize]
    }

    pub(in crate::matcher) fn live(&self) -> Vec<Slot> {
        let count = self.0.as_ref().map_or(0, |store| store.slots.len());
        let slots = (0..count as u32).map(Slot);
        slots
            .filter(|&slot| !self.at(slot).selection.is_empty())
            .collect()
    }
}
