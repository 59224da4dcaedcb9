//! Hands part of a matcher's resources to a child instance.

use std::sync::Arc;

use super::{
    Grant, IfBusy, MatchPolicy, Matcher, Place, Request, Traversal,
    search::{Probe, When},
    state::Booking,
};
use crate::time::{Delay, Time, Window};

/// The share of a child that has exited, kept so that it can be started on the same again.
#[derive(Debug)]
pub(crate) struct Lease(Booking);

impl Matcher {
    /// Allocates a share at or beneath `top`, for all time, and makes the child's matcher over it.
    /// The share includes its part of each auxiliary pool.
    pub(crate) fn delegate(
        &mut self,
        request: &Request,
        top: Place,
        (policy, traversal): (MatchPolicy, Traversal),
    ) -> Option<(Grant, Matcher)> {
        // A node that is down still belongs to some child, as it may come back.
        let conditions = std::mem::take(&mut self.conditions);
        let found = self.find(request, top, Time::ZERO, Delay::FOREVER, IfBusy::Fail);
        self.conditions = conditions;
        let mut booking = found?;
        let graph = self.graph.share(&self.catalog, &booking.selection);
        let budget = self.budget.share(&self.catalog, &graph);
        booking.draws = budget.sizes();
        let mut child = Matcher::over(Arc::clone(&self.catalog), graph, budget, policy, traversal);
        child.conditions = self.conditions.clone();
        Some((self.book(booking), child))
    }

    pub(crate) fn suspend(&mut self, grant: Grant) -> Lease {
        Lease(self.unbook(grant))
    }

    /// Whether all of a suspended share is free from `now` on.
    pub(crate) fn can_resume(&self, Lease(booking): &Lease, now: Time) -> bool {
        let nothing = Request::for_share(&self.catalog, Vec::new());
        let probe = Probe::new(self, &nothing, When::Now(Window::new(now, Delay::FOREVER)));
        let mut picks = booking.selection.picks().iter();
        picks.all(|pick| probe.is_vacant(pick.place(), pick.is_held()))
            && booking
                .draws
                .iter()
                .all(|&(pool, amount)| probe.room(pool) >= amount)
    }

    /// The caller has checked [`Matcher::can_resume`].
    pub(crate) fn resume(&mut self, Lease(mut booking): Lease, now: Time) -> Grant {
        booking.window.start = now;
        self.book(booking)
    }
}
