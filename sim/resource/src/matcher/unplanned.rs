//! Allocations by a matcher that never reserves. Most jobs of a large run take one core, which
//! needs no booking there, and within one node no search.
//!
//! With a search for each, `default/million` of `benches/whole_runs.py` takes 16% more instructions.

use std::borrow::Cow;

use hiersim_base::time::{Delay, Time};

use super::{
    Effort, Holding, Matcher, Place, Request, Selection, Visits,
    state::{BranchState, Change},
};

impl Matcher {
    /// Allocates what [`Matcher::place`] would. The holding may have no window, so the matcher must
    /// from then on neither reserve nor move to other nodes.
    #[inline]
    pub fn allocate_unplanned(
        &mut self,
        request: &Request,
        now: Time,
        duration: Delay,
    ) -> Option<Holding> {
        debug_assert!(self.calendar.is_none() && self.timeline.is_none());
        let is_plain = request.is_one_core
            && self.policy.early_stop
            && !self.policy.whole_nodes
            && self.fast_scoring.is_some()
            && self.index.is_none()
            && self.conditions.all_up();
        if let Some(row) = self.graph.core_row().filter(|_| is_plain) {
            if self.ledger.has_no_free_core(row) {
                self.effort = Effort::OF_ROOT_TOTALS;
                return None;
            } else if let Some(core) = self.ledger.last_free(row) {
                let depth = row.above.len() as u64 + 1;
                let (seen, entered, modelled) = (depth, depth, depth);
                let visits = Visits { seen, entered };
                self.effort = Effort { visits, modelled };
                self.ledger.apply_core(row, core, Change::Book);
                return Some(Holding::of_leaf(core));
            }
        }
        self.search_and_allocate(request, now, duration)
    }

    #[inline(never)]
    fn search_and_allocate(
        &mut self,
        request: &Request,
        now: Time,
        duration: Delay,
    ) -> Option<Holding> {
        let booking = self.find_now(request, Place::ROOT, now, duration)?;
        match booking.selection.only_leaf(&self.graph) {
            Some(leaf) if booking.draws().is_empty() => {
                self.apply_leaf(leaf, Change::Book);
                Some(Holding::of_leaf(leaf))
            }
            _ => Some(self.book(booking).into_holding()),
        }
    }

    #[inline]
    pub(super) fn release_leaf(&mut self, leaf: Place) {
        match self.graph.core_row().filter(|_| self.index.is_none()) {
            Some(row) if row.places.contains(&leaf) => {
                self.ledger.apply_core(row, leaf, Change::Unbook)
            }
            _ => self.apply_leaf(leaf, Change::Unbook),
        }
    }

    #[inline(never)]
    fn apply_leaf(&mut self, leaf: Place, change: Change) {
        let parts = (&*self.catalog, &self.graph);
        let reweighs = change == Change::Book && self.policy.early_stop;
        let refile = |place, branch, state: &BranchState| {
            if let Some(index) = &mut self.index {
                index.refile((place, branch), state, change);
            }
        };
        (self.ledger).apply_leaf(parts, leaf, change, reweighs, refile);
        if let Some(index) = &mut self.index {
            index.refile_leaves(parts, &Selection::of_place(leaf), change);
        }
    }

    /// The selection of any allocation, with a booking or without.
    #[inline]
    pub fn held_by(&self, holding: &Holding) -> Cow<'_, Selection> {
        match holding.leaf() {
            Some(leaf) => Cow::Owned(Selection::of_place(leaf)),
            None => Cow::Borrowed(&self.bookings.at(holding.slot()).selection),
        }
    }

    /// The node of a holding's first core.
    #[inline]
    pub fn first_node_of(&self, holding: &Holding) -> Option<Place> {
        let (catalog, graph) = (self.catalog(), self.graph());
        let core = match holding.leaf() {
            Some(leaf) => Some(leaf).filter(|&leaf| Some(graph.kind(leaf)) == catalog.core),
            None => self.held_by(holding).cores(catalog, graph).next(),
        };
        graph.enclosing(core?, catalog.node)
    }
}
