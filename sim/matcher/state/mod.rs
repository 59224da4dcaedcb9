//! What a matcher knows of its resources: who has what and when, and what is down.

mod booking;
mod budget;
mod conditions;
mod ledger;
mod tally;
mod timeline;

pub(crate) use booking::Holding;
pub(super) use booking::{Booking, Bookings};
pub(super) use budget::{Budget, Draws, PoolKey};
pub(super) use conditions::Conditions;
pub(super) use ledger::Ledger;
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
