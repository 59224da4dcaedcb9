//! What is held at present. Without reservations, this is all that a search needs.

use super::{Booking, Change, tally::for_each_tally};
use crate::matcher::{
    Selection,
    catalog::Catalog,
    graph::{Graph, Place},
};

#[derive(Debug)]
pub(in crate::matcher) struct Ledger {
    /// By place.
    held: Box<[bool]>,
    branches: Box<[BranchState]>,
    /// By branch, then column: the amount beneath that is not itself held.
    free: Box<[u64]>,
    columns: usize,
    /// The vertices that a pruned, exhaustive walk would visit now. Costs are charged by it.
    walk_size: u64,
}

#[derive(Clone, Copy, Debug)]
struct BranchState {
    /// Allocations that hold the vertex or pass through it.
    users: u32,
    /// Allocations and reservations that hold a tracked type beneath it.
    tracked_users: u32,
    /// Early-stop policies walk heavier children first.
    weight: u64,
    /// It is held, or has cores and none of them is free.
    closed: bool,
}

impl Ledger {
    pub(in crate::matcher) fn new(catalog: &Catalog, graph: &Graph) -> Ledger {
        let untouched = BranchState {
            users: 0,
            tracked_users: 0,
            weight: u64::MAX,
            closed: false,
        };
        Ledger {
            held: vec![false; graph.len()].into(),
            branches: vec![untouched; graph.branch_count()].into(),
            free: graph.all_totals().into(),
            columns: catalog.columns.len(),
            walk_size: graph.len() as u64,
        }
    }

    pub(in crate::matcher) fn is_held(&self, graph: &Graph, place: Place) -> bool {
        self.held[graph.first_twin(place).index()]
    }

    pub(in crate::matcher) fn has_users(&self, branch: usize) -> bool {
        self.branches[branch].users > 0
    }

    pub(in crate::matcher) fn free(&self, branch: usize) -> &[u64] {
        &self.free[branch * self.columns..][..self.columns]
    }

    pub(in crate::matcher) fn weight(&self, graph: &Graph, place: Place) -> u64 {
        graph
            .branch(place)
            .map_or(u64::MAX, |branch| self.branches[branch].weight)
    }

    /// Whether a request that needs a free core can skip the place at present.
    pub(in crate::matcher) fn is_closed(&self, graph: &Graph, place: Place) -> bool {
        match graph.branch(place) {
            Some(branch) => self.branches[branch].closed,
            None => self.is_held(graph, place),
        }
    }

    pub(in crate::matcher) fn walk_size(&self) -> u64 {
        self.walk_size
    }

    /// Fluxion sets weights when it selects, and leaves them stale when a job ends.
    pub(in crate::matcher) fn apply(
        &mut self,
        catalog: &Catalog,
        graph: &Graph,
        booking: &Booking,
        change: Change,
        reweighs: bool,
    ) {
        let is_reservation = booking.is_reservation();
        for_each_tally(
            catalog,
            graph,
            &booking.selection,
            #[inline(always)]
            |pick, branch, tally| {
                let place = pick.place();
                if pick.is_held() && !is_reservation {
                    debug_assert_eq!(self.held[place.index()], change == Change::Unbook);
                    self.held[place.index()] = change == Change::Book;
                }
                let Some((branch, facts)) = branch else {
                    return;
                };
                let state = &mut self.branches[branch];
                change.apply(&mut state.tracked_users, tally.holds_tracked.into());
                let free = &mut self.free[branch * self.columns..][..self.columns];
                if !is_reservation {
                    change.apply(&mut state.users, 1);
                    for (free, &held) in free.iter_mut().zip(&tally.held) {
                        change.reversed().apply(free, held);
                    }
                    let is_spent =
                        |cores: usize| free[cores] == 0 && graph.totals(branch)[cores] > 0;
                    let closed =
                        self.held[place.index()] || catalog.core_column.is_some_and(is_spent);
                    // Fluxion prunes nowhere above the nodes for a request that starts at a node.
                    if closed != state.closed && !facts.holds_nodes {
                        let opens = if closed { Change::Unbook } else { Change::Book };
                        opens.apply(&mut self.walk_size, graph.child_count(branch).into());
                    }
                    state.closed = closed;
                }
                if let Some(gauge) = facts.gauge.filter(|_| reweighs) {
                    state.weigh(free[gauge]);
                }
            },
        );
    }

    /// Sets the weights of a selection that is not booked.
    pub(in crate::matcher) fn reweigh(&mut self, catalog: &Catalog, graph: &Graph, of: &Selection) {
        for place in of.places() {
            let gauge = catalog.facts(graph.kind(place)).gauge;
            if let Some((branch, gauge)) = graph.branch(place).zip(gauge) {
                self.branches[branch].weigh(self.free[branch * self.columns + gauge]);
            }
        }
    }
}

impl BranchState {
    fn weigh(&mut self, free: u64) {
        if free > 0 || self.tracked_users > 0 {
            self.weight = free;
        }
    }
}
