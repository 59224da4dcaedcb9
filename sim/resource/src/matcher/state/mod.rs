//! What a matcher knows of its resources: who has what and when, and what is down.

mod booking;
mod budget;
mod calendar;
mod conditions;
mod ledger;
mod reservation_cache;
mod tally;
mod timeline;

pub use booking::Holding;
pub(super) use booking::{Booking, Bookings, Draws, PoolKey, Slot};
pub(super) use budget::Budget;
pub(super) use calendar::Calendar;
pub(super) use conditions::Conditions;
pub(super) use ledger::{BranchState, Ledger};
pub(super) use reservation_cache::{CacheKey, ReservationCache};
pub(super) use timeline::Timeline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    Book,
    Unbook,
}

impl Change {
    fn reversed(self) -> Change {
        match self {
            Change::Book => Change::Unbook,
            Change::Unbook => Change::Book,
        }
    }

    fn apply<T: std::ops::AddAssign + std::ops::SubAssign>(self, counter: &mut T, amount: T) {
        match self {
            Change::Book => *counter += amount,
            Change::Unbook => *counter -= amount,
        }
    }
}
