//! What is held at present. Without reservations, this is all that a search needs.

use super::Change;
use crate::matcher::{
    Selection,
    bits::{PlaceSet, Word},
    catalog::Catalog,
    graph::{CoreRow, Graph, Place},
    selection::Siblings,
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
    /// The same with nothing held.
    idle_walk_size: u64,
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
        let amounts = (catalog.amount).map_or(0, |kind| graph.count_of(Some(kind)));
        let walk_size = graph.len() as u64 - u64::from(amounts);
        Ledger {
            held: PlaceSet::new(graph.len()),
            branches: vec![untouched; graph.branch_count()].into(),
            free: graph.all_totals().into(),
            columns: catalog.columns.len(),
            walk_size,
            idle_walk_size: walk_size,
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

    pub(in crate::matcher) fn idle_walk_size(&self) -> u64 {
        self.idle_walk_size
    }

    /// Enters or strikes out an allocation. Fluxion sets weights when it selects, and leaves them
    /// stale when a job ends. `touched` hears of each branch of the selection.
    pub(in crate::matcher) fn apply(
        &mut self,
        (catalog, graph): (&Catalog, &Graph),
        selection: &Selection,
        change: Change,
        reweighs: bool,
        mut touched: impl FnMut(Place, usize, &BranchState),
    ) {
        self.mark(graph, selection, change);
        // `following` is the next row's place. A branch is settled with the last row that it holds.
        let mut enter = |row: Siblings, following: Place| {
            let column = catalog.facts(graph.kind(row.first)).column;
            let amount = column.map(|column| (column, row.amount(catalog, graph)));
            let mut next = Some(row.first);
            while let Some(place) = next {
                next = graph.parent(place);
                let Some(branch) = graph.branch(place) else {
                    continue;
                };
                change.apply(&mut self.branches[branch].users, row.count);
                if let Some((column, amount)) = amount.filter(|_| place != row.first) {
                    (change.reversed())
                        .apply(&mut self.free[branch * self.columns + column], amount);
                }
                if graph.end(place) <= following {
                    self.settle((catalog, graph), place, branch);
                    if reweighs {
                        self.weigh((catalog, graph), (place, branch), Some(selection));
                    }
                    touched(place, branch, &self.branches[branch]);
                }
            }
        };
        let mut rows = selection.rows(graph);
        let mut next = rows.next();
        while let Some(row) = next {
            next = rows.next();
            enter(row, next.map_or(graph.end(Place::ROOT), |next| next.first));
        }
    }

    /// [`Ledger::apply`] for one leaf of a graph without twins.
    pub(in crate::matcher) fn apply_leaf(
        &mut self,
        (catalog, graph): (&Catalog, &Graph),
        leaf: Place,
        change: Change,
        reweighs: bool,
        mut touched: impl FnMut(Place, usize, &BranchState),
    ) {
        match change {
            Change::Book => self.held.insert(&[Word::of(leaf)]),
            Change::Unbook => self.held.remove(&[Word::of(leaf)]),
        }
        let column = catalog.facts(graph.kind(leaf)).column;
        let (amount, selection) = (graph.size(catalog, leaf), Selection::of_place(leaf));
        let mut next = graph.parent(leaf);
        while let Some(place) = next {
            next = graph.parent(place);
            let branch = graph.branch(place).expect("a parent has children");
            change.apply(&mut self.branches[branch].users, 1);
            if let Some(column) = column {
                (change.reversed()).apply(&mut self.free[branch * self.columns + column], amount);
            }
            self.settle((catalog, graph), place, branch);
            if reweighs {
                self.weigh((catalog, graph), (place, branch), Some(&selection));
            }
            touched(place, branch, &self.branches[branch]);
        }
    }

    #[inline]
    pub(in crate::matcher) fn has_no_free_core(&self, row: &CoreRow) -> bool {
        self.free[row.above[0].cores as usize] == 0
    }

    /// The last core of the row that is free, unless something above it is held.
    #[inline]
    pub(in crate::matcher) fn last_free(&self, row: &CoreRow) -> Option<Place> {
        if (row.above.iter()).any(|above| self.branches[above.branch as usize].closed) {
            return None;
        }
        for word in Word::covering(row.places.clone()).rev() {
            let free = word.without(self.held.words()[word.index as usize]);
            if free.bits != 0 {
                return Some(free.last());
            }
        }
        None
    }

    /// [`Ledger::apply`] for one core of the row, under an early stop.
    #[inline(always)]
    pub(in crate::matcher) fn apply_core(&mut self, row: &CoreRow, core: Place, change: Change) {
        match change {
            Change::Book => self.held.insert(&[Word::of(core)]),
            Change::Unbook => self.held.remove(&[Word::of(core)]),
        }
        for above in &row.above {
            let (state, free) = (
                &mut self.branches[above.branch as usize],
                &mut self.free[above.cores as usize],
            );
            change.apply(&mut state.users, 1);
            change.reversed().apply(free, 1);
            if state.closed != (*free == 0) {
                state.closed = *free == 0;
                (change.reversed()).apply(&mut self.walk_size, above.pruned.into());
            }
            if let (Change::Book, Some(gauge)) = (change, above.gauge) {
                state.weight = self.free[gauge as usize];
            }
        }
    }

    /// Opens or closes a branch.
    fn settle(&mut self, (catalog, graph): (&Catalog, &Graph), place: Place, branch: usize) {
        let is_spent =
            |cores: usize| self.free(branch)[cores] == 0 && graph.totals(branch)[cores] > 0;
        let closed = catalog.core_column.is_some_and(is_spent) || self.is_held(graph, place);
        let was_closed = std::mem::replace(&mut self.branches[branch].closed, closed);
        // Fluxion prunes nowhere above the nodes for a request that starts at a node.
        if closed != was_closed && !catalog.facts(graph.kind(place)).holds_nodes {
            let opens = if closed { Change::Unbook } else { Change::Book };
            opens.apply(&mut self.walk_size, graph.child_count(branch).into());
        }
    }

    fn mark(&mut self, graph: &Graph, selection: &Selection, change: Change) {
        let mut mark = |words: &[Word]| match change {
            Change::Book => self.held.insert(words),
            Change::Unbook => self.held.remove(words),
        };
        if !graph.has_twins() {
            mark(selection.words())
        } else {
            (selection.held()).for_each(|place| mark(&[Word::of(graph.first_twin(place))]))
        }
    }

    pub(in crate::matcher) fn state(&self, branch: usize) -> &BranchState {
        &self.branches[branch]
    }

    /// Sets the weight of a branch that has been selected, by a selection that is `booked` or only
    /// looked at. Returns whether the weight is now up to date: one that has none of its gauge
    /// beneath it keeps its first weight until a type that Fluxion tracks is held there.
    pub(in crate::matcher) fn weigh(
        &mut self,
        (catalog, graph): (&Catalog, &Graph),
        (place, branch): (Place, usize),
        booked: Option<&Selection>,
    ) -> bool {
        let Some(gauge) = catalog.facts(graph.kind(place)).gauge else {
            return true;
        };
        let (free, state) = (
            self.free[branch * self.columns + gauge],
            &mut self.branches[branch],
        );
        let is_set = free > 0
            || state.weight == 0
            || graph.totals(branch)[gauge] > 0
            || booked
                .is_some_and(|selection| holds_tracked_beneath(catalog, graph, selection, place));
        if is_set {
            state.weight = free;
        }
        is_set
    }
}

#[cold]
fn holds_tracked_beneath(
    catalog: &Catalog,
    graph: &Graph,
    selection: &Selection,
    top: Place,
) -> bool {
    let after = |place: &Place| selection.first_held_from(Place(place.0 + 1));
    let beneath =
        std::iter::successors(after(&top), after).take_while(|&place| place < graph.end(top));
    (beneath.map(|place| catalog.facts(graph.kind(place))))
        .any(|facts| facts.column.is_some() || facts.is_ever_leaf)
}
