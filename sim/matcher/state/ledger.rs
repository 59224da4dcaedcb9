//! What is held at present. Without reservations, this is all that a search needs.

use super::Change;
use crate::matcher::{
    Selection,
    bits::{PlaceSet, Word},
    catalog::{Catalog, KindFacts},
    graph::{Graph, Place},
};

#[derive(Debug)]
pub(in crate::matcher) struct Ledger {
    /// Twins are entered as the first of them.
    held: PlaceSet,
    branches: Box<[BranchState]>,
    /// By branch, then column: the amount beneath that is not itself held.
    free: Box<[u64]>,
    columns: usize,
    /// The vertices that a pruned, exhaustive walk would visit now. Costs are charged by it.
    walk_size: u64,
}

/// What the ledger knows of a vertex with children.
#[derive(Clone, Copy, Debug)]
pub(in crate::matcher) struct BranchState {
    /// The held vertices of its subtree.
    users: u32,
    /// Early-stop policies walk heavier children first.
    pub(in crate::matcher) weight: u64,
    /// It is held, or has cores and none of them is free.
    pub(in crate::matcher) closed: bool,
}

impl Ledger {
    pub(in crate::matcher) fn new(catalog: &Catalog, graph: &Graph) -> Ledger {
        let untouched = BranchState {
            users: 0,
            weight: u64::MAX,
            closed: false,
        };
        Ledger {
            held: PlaceSet::new(graph.len()),
            branches: vec![untouched; graph.branch_count()].into(),
            free: graph.all_totals().into(),
            columns: catalog.columns.len(),
            walk_size: graph.len() as u64,
        }
    }

    pub(in crate::matcher) fn held(&self) -> &PlaceSet {
        &self.held
    }

    pub(in crate::matcher) fn is_held(&self, graph: &Graph, place: Place) -> bool {
        self.held.contains(graph.first_twin(place))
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

    /// Enters or strikes out an allocation. Fluxion sets weights when it selects, and leaves them
    /// stale when a job ends. `touched` hears of each branch of the selection, perhaps many times.
    #[inline(always)]
    pub(in crate::matcher) fn apply(
        &mut self,
        (catalog, graph): (&Catalog, &Graph),
        selection: &Selection,
        change: Change,
        reweighs: bool,
        mut touched: impl FnMut(Place, usize, &BranchState),
    ) {
        self.mark(graph, selection, change);
        selection.for_each_row(
            graph,
            #[inline(always)]
            |row| {
                let of_row = catalog.facts(graph.kind(row.first));
                let amount = of_row.column.map(|c| (c, row.amount(catalog, graph)));
                let mut next = Some(row.first);
                while let Some(place) = next {
                    next = graph.parent(place);
                    let Some(branch) = graph.branch(place) else {
                        continue;
                    };
                    let is_above = place != row.first;
                    let facts = catalog.facts(graph.kind(place));
                    let state = &mut self.branches[branch];
                    let free = &mut self.free[branch * self.columns..][..self.columns];
                    change.apply(&mut state.users, row.count);
                    if let Some((column, amount)) = amount.filter(|_| is_above) {
                        change.reversed().apply(&mut free[column], amount);
                    }
                    let is_spent =
                        |cores: usize| free[cores] == 0 && graph.totals(branch)[cores] > 0;
                    let closed = catalog.core_column.is_some_and(is_spent)
                        || self.held.contains(graph.first_twin(place));
                    // Fluxion prunes nowhere above the nodes for a request that starts at a node.
                    if closed != state.closed && !facts.holds_nodes {
                        let opens = if closed { Change::Unbook } else { Change::Book };
                        opens.apply(&mut self.walk_size, graph.child_count(branch).into());
                    }
                    state.closed = closed;
                    if let Some(gauge) = facts.gauge.filter(|_| reweighs) {
                        let tracks = is_above && is_tracked(of_row);
                        state.weigh(free[gauge], || tracks || graph.totals(branch)[gauge] > 0);
                    }
                    touched(place, branch, state);
                }
            },
        );
    }

    #[inline(always)]
    fn mark(&mut self, graph: &Graph, selection: &Selection, change: Change) {
        let mut mark = |words: &[Word]| match change {
            Change::Book => self.held.insert(words),
            Change::Unbook => self.held.remove(words),
        };
        match graph.has_twins() {
            false => mark(selection.words()),
            true => (selection.held()).for_each(|place| mark(&[Word::of(graph.first_twin(place))])),
        }
    }

    /// Sets the weights of a selection that is reserved or, unless `is_booked`, only looked at.
    /// `changed` hears of each branch whose weight is new.
    pub(in crate::matcher) fn reweigh(
        &mut self,
        (catalog, graph): (&Catalog, &Graph),
        selection: &Selection,
        is_booked: bool,
        mut changed: impl FnMut(Place, usize, &BranchState),
    ) {
        // Ancestors before this place have been weighed for it, and no other row would add to that.
        let mut weighed_for = Place::ROOT;
        selection.for_each_row(
            graph,
            #[inline(always)]
            |row| {
                let is_tracked = is_tracked(catalog.facts(graph.kind(row.first)));
                let mut next = Some(row.first);
                while let Some(place) = next.filter(|&place| place >= weighed_for) {
                    next = graph.parent(place);
                    let Some(branch) = graph.branch(place) else {
                        continue;
                    };
                    let Some(gauge) = catalog.facts(graph.kind(place)).gauge else {
                        continue;
                    };
                    let state = &mut self.branches[branch];
                    let before = state.weight;
                    let tracks = is_booked && is_tracked && place != row.first;
                    let free = self.free[branch * self.columns + gauge];
                    state.weigh(free, || tracks || graph.totals(branch)[gauge] > 0);
                    if state.weight != before {
                        changed(place, branch, state);
                    }
                }
                if is_tracked {
                    weighed_for = row.first;
                }
            },
        );
    }
}

/// Whether Fluxion counts a type in the vertices above it.
fn is_tracked(facts: &KindFacts) -> bool {
    facts.column.is_some() || facts.is_ever_leaf
}

impl BranchState {
    /// A vertex with nothing free keeps its weight until a tracked type is held beneath it.
    #[inline(always)]
    fn weigh(&mut self, free: u64, is_tracked_held: impl Fn() -> bool) {
        if free != self.weight && (free > 0 || is_tracked_held()) {
            self.weight = free;
        }
    }
}
