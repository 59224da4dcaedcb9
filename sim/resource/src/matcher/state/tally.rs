//! Sums what a selection has beneath each of its picks.

use crate::matcher::{
    Selection,
    catalog::{Amounts, Catalog},
    graph::{Graph, Place},
    selection::Pick,
};

/// What a selection has strictly beneath one of its picks.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) held: Amounts,
    /// Whether the pick lies beneath a held one.
    pub(super) is_covered: bool,
}

/// Visits each pick, children first, with its tally and, unless it is a leaf, its branch.
/// Twins share their state, so each is visited as the first of them.
#[inline]
pub(super) fn for_each_tally(
    catalog: &Catalog,
    graph: &Graph,
    selection: &Selection,
    visit: impl FnMut(Pick, Option<usize>, &Tally),
) {
    let picks = &selection.picks(graph);
    let mut counter = Counter {
        catalog,
        graph,
        picks,
        visit,
    };
    counter.count_until(graph.end(Place::ROOT), &mut Tally::default(), false);
}

struct Counter<'a, V> {
    catalog: &'a Catalog,
    graph: &'a Graph,
    /// Those still to be visited.
    picks: &'a [Pick],
    visit: V,
}

impl<V: FnMut(Pick, Option<usize>, &Tally)> Counter<'_, V> {
    fn count_until(&mut self, end: Place, sum: &mut Tally, is_covered: bool) {
        let (catalog, graph, has_twins) = (self.catalog, self.graph, self.graph.has_twins());
        let nothing = || Tally {
            is_covered,
            ..Tally::default()
        };
        let mut picks = self.picks;
        while let Some((&pick, rest)) = picks.split_first().filter(|(pick, _)| pick.place() < end) {
            picks = rest;
            let place = pick.place();
            let (branch, end, facts) = (
                graph.branch(place),
                graph.end(place),
                catalog.facts(graph.kind(place)),
            );
            if let Some(column) = facts.column.filter(|_| pick.is_held()) {
                sum.held[column] += graph.size(catalog, place);
            }
            let pick = if has_twins {
                Pick::new(graph.first_twin(place), pick.is_held())
            } else {
                pick
            };
            if let Some(branch) = branch {
                let mut inner = nothing();
                self.picks = picks;
                self.count_until(end, &mut inner, is_covered || pick.is_held());
                picks = self.picks;
                (self.visit)(pick, Some(branch), &inner);
                (sum.held.iter_mut().zip(inner.held)).for_each(|(sum, more)| *sum += more);
            } else {
                (self.visit)(pick, None, &nothing());
            }
        }
        self.picks = picks;
    }
}
