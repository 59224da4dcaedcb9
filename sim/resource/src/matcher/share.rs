//! Hands part of a matcher's resources to a child instance.

use std::sync::Arc;

use hiersim_base::time::{Delay, Time, Window};

use super::{
    Effort, Grant, IfBusy, MatchPolicy, Matcher, Place, Request, Selection, Traversal,
    search::{Probe, When},
    state::Booking,
};

/// The share of a child that has exited, kept so that it can be started on the same again.
#[derive(Debug)]
pub struct Lease(Booking);

/// The resources that a child is to have.
pub enum Portion {
    /// What the match policy selects for a request, at or beneath a place.
    Matching(Arc<Request>, Place),
    /// These places, which are free and in preorder.
    Exactly(Vec<Place>),
}

impl Matcher {
    /// Allocates a share for all time, and makes the child's matcher over it. The share includes
    /// its part of each auxiliary pool.
    #[doc(hidden)]
    pub fn delegate(
        &mut self,
        portion: Portion,
        (policy, traversal): (MatchPolicy, Traversal),
    ) -> Option<(Grant, Matcher)> {
        let window = self.window(Time::ZERO, Delay::FOREVER);
        let selection = match portion {
            Portion::Matching(request, top) => {
                // A node that is down still belongs to some child, as it may come back.
                let conditions = std::mem::take(&mut self.conditions);
                let found = self.find(&request, top, Time::ZERO, Delay::FOREVER, IfBusy::Fail);
                self.conditions = conditions;
                found?.selection
            }
            Portion::Exactly(places) => {
                let selection = Selection::holding(&self.graph, places);
                self.effort = Effort {
                    modelled: self.modelled_walk(&selection, self.ledger.walk_size()),
                    ..Effort::default()
                };
                selection
            }
        };
        let graph = self.graph.share(&self.catalog, &selection);
        let budget = self.budget.share(&self.catalog, &graph);
        let booking = Booking::new(selection, window, false, budget.sizes());
        let mut child = Matcher::over(Arc::clone(&self.catalog), graph, budget, policy, traversal);
        child.conditions = self.conditions.clone();
        Some((self.book(booking), child))
    }

    /// The same matcher without its last `count` cores, or `None` if that would leave it none.
    /// It must not have booked anything yet.
    #[doc(hidden)]
    pub fn without_cores(self, count: u64, traversal: Traversal) -> Option<Matcher> {
        let cores: Vec<Place> = self.graph.of_kind(self.catalog.core).collect();
        let lost = &cores[cores
            .len()
            .checked_sub(count as usize)
            .filter(|&kept| kept > 0)?..];
        let overlaps_lost = |place: Place| {
            let next = lost.get(lost.partition_point(|&core| self.graph.end(core) <= place));
            next.is_some_and(|&core| core < self.graph.end(place))
        };
        let kept = Selection::holding(
            &self.graph,
            self.graph.places().filter(|&p| !overlaps_lost(p)),
        );
        let graph = self.graph.share(&self.catalog, &kept);
        let budget = self.budget.share(&self.catalog, &graph);
        let mut smaller = Matcher::over(self.catalog, graph, budget, self.policy, traversal);
        smaller.conditions = self.conditions;
        Some(smaller)
    }

    /// Whether no allocation holds a place or passes through it.
    #[doc(hidden)]
    pub fn is_unused(&self, place: Place) -> bool {
        let has_users = self
            .graph
            .branch(place)
            .is_some_and(|branch| self.ledger.has_users(branch));
        !has_users && !self.ledger.is_held(&self.graph, place)
    }

    /// Equal for matchers that can satisfy the same requests, unless those depend on identity.
    #[doc(hidden)]
    pub fn form(&self) -> Vec<u64> {
        let graph = &self.graph;
        let mut form = vec![u64::from(self.policy.whole_nodes)];
        for place in graph.places() {
            let extent = (graph.end(place).index() - graph.first_twin(place).index()) as u64;
            let kind = graph.kind(place).index() as u64;
            form.extend([
                extent << 32 | kind << 1 | u64::from(graph.is_partial(place)),
                graph.size(&self.catalog, place),
            ]);
        }
        form
    }

    /// Saves memory and cache, if the two graphs differ only in their vertices.
    #[doc(hidden)]
    pub fn share_layout_with(&mut self, other: &Matcher) {
        self.graph.share_layout_with(&other.graph);
    }

    #[doc(hidden)]
    pub fn suspend(&mut self, grant: Grant) -> Lease {
        Lease(self.unbook(grant.holding))
    }

    /// Whether all of a suspended share is free from `now` on.
    #[doc(hidden)]
    pub fn can_resume(&self, Lease(booking): &Lease, now: Time) -> bool {
        // A parent asks this of every stopped child, and mostly a wide job has the very same places.
        let held = self.ledger.held().words();
        if (booking.selection.words().iter()).any(|word| held[word.index as usize] & word.bits != 0)
        {
            return false;
        }
        let nothing = Request::for_share(&self.catalog, Vec::new());
        let probe = Probe::new(self, &nothing, When::Now(Window::new(now, Delay::FOREVER)));
        let mut picks = booking.selection.picks(&self.graph).into_iter();
        picks.all(|pick| probe.is_vacant(pick.place(), pick.is_held()))
            && booking
                .draws()
                .iter()
                .all(|&(pool, amount)| probe.room(pool) >= amount)
    }

    /// The caller has checked [`Matcher::can_resume`].
    #[doc(hidden)]
    pub fn resume(&mut self, Lease(mut booking): Lease, now: Time) -> Grant {
        booking.window.start = now;
        self.book(booking)
    }
}
