//! What a matcher knows of its resources: who has what and when, and what is down.

mod budget;
mod conditions;
mod ledger;
mod tally;
mod timeline;

pub(super) use budget::{Budget, Draws, PoolKey};
pub(super) use conditions::Conditions;
pub(super) use ledger::Ledger;
pub(super) use timeline::Timeline;

use super::Selection;
use crate::time::Window;

/// A live allocation or reservation. It records what it has, so that release needs no search.
#[derive(Clone, Debug)]
pub(super) struct Booking {
    pub(super) selection: Selection,
    pub(super) window: Window,
    /// A reservation has nothing yet. An allocation has its resources until it is cancelled, even
    /// past the end of its window.
    pub(super) is_reservation: bool,
    /// `None` if it draws on no pool, as most do not. There can be millions of bookings.
    pub(super) draws: Option<Box<Drawn>>,
}

/// Behind a thin pointer.
#[derive(Clone, Debug)]
pub(super) struct Drawn(Draws);

impl Booking {
    pub(super) fn boxed(draws: Draws) -> Option<Box<Drawn>> {
        (!draws.is_empty()).then(|| Box::new(Drawn(draws)))
    }

    pub(super) fn draws(&self) -> &[(PoolKey, u64)] {
        self.draws.as_ref().map_or(&[], |drawn| &drawn.0)
    }
}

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
