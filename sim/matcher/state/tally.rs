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
    /// Whether it holds a totalled type or a leaf type.
    pub(super) holds_tracked: bool,
    /// Whether the pick lies beneath a held one.
    pub(super) is_covered: bool,
}

/// Visits each pick, children first, with its branch and its tally.
#[inline]
pub(super) fn for_each_tally(
    catalog: &Catalog,
    graph: &Graph,
    selection: &Selection,
    visit: impl FnMut(Pick, Option<usize>, &Tally),
) {
    let picks = selection.picks();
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
        let (catalog, graph) = (self.catalog, self.graph);
        let nothing = || Tally {
            is_covered,
            ..Tally::default()
        };
        while let Some((&pick, rest)) = self
            .picks
            .split_first()
            .filter(|(pick, _)| pick.place() < end)
        {
            self.picks = rest;
            let place = pick.place();
            if let Some(branch) = graph.branch(place) {
                let mut inner = nothing();
                self.count_until(graph.end(place), &mut inner, is_covered || pick.is_held());
                (self.visit)(pick, Some(branch), &inner);
                (sum.held.iter_mut().zip(inner.held)).for_each(|(sum, more)| *sum += more);
                sum.holds_tracked |= inner.holds_tracked;
            } else {
                (self.visit)(pick, None, &nothing());
            }
            if pick.is_held() {
                let facts = catalog.facts(graph.kind(place));
                if let Some(column) = facts.column {
                    sum.held[column] += graph.size(catalog, place);
                }
                sum.holds_tracked |= facts.column.is_some() || facts.is_ever_leaf;
            }
        }
    }
}
