//! Counts the free leaves or nodes in a window. If they are too few for a request, the search for
//! its reservation skips to the time when enough jobs have ended.
//!
//! Without the count, `corner/deep-conservative` of `benches/whole_runs.py` takes four times as long.

use hiersim_base::time::Time;

use super::{
    Matcher, Place, Request, Selection, bits::Fields, catalog::Catalog, graph::Graph,
    request::Entry, state::Calendar,
};
use crate::machine::ResourceType;

const MOST_WORDS_TO_INSPECT: usize = if cfg!(test) { 3 } else { 64 };

/// What is too scarce in the window that the calendar is turned to.
#[derive(Clone, Copy)]
pub(super) enum Shortage<'a> {
    /// Of leaves of some type.
    Leaves(u64),
    /// Of nodes that could be candidates for an entry.
    Nodes(u64, &'a Entry),
}

impl Matcher {
    /// `None` does not mean that the request matches.
    pub(super) fn shortage<'a>(&self, request: &'a Request) -> Option<Shortage<'a>> {
        let calendar = self.calendar.as_deref()?;
        let taken = calendar.taken();
        let Some((entry, mut missing)) = request.nodes_at_top(&self.catalog) else {
            let admitted = (request.constraint.as_ref()).and_then(|_| self.node_runs(request));
            let short =
                |&(kind, wanted): &(ResourceType, u64)| match (calendar.places_of(kind), &admitted)
                {
                    (None, _) => wanted,
                    (Some(places), None) => taken.shortfall_overall(places, wanted),
                    (Some(places), Some(admitted)) => (admitted.open.iter())
                        .fold(wanted, |wanted, range| {
                            taken.shortfall(places, range.clone(), wanted)
                        }),
                };
            let mut shortfalls = request.leaves.iter().map(short);
            return shortfalls.find(|&short| short > 0).map(Shortage::Leaves);
        };
        let is_alone = entry.exclusive || self.policy.whole_nodes;
        if is_alone && request.constraint.is_none() {
            // `nodes_at_top` has ruled out nodes within nodes.
            let subtrees = self.nodes().iter().map(|&node| node..self.graph.end(node));
            let fields =
                (calendar.node_fields).get_or_init(|| Fields::new(self.graph.len(), subtrees));
            missing = taken.vacancy_shortfall(fields, missing);
            return (missing > 0).then_some(Shortage::Nodes(missing, entry));
        }
        let node_runs = self.node_runs(request)?;
        for part in node_runs
            .all()
            .iter()
            .flat_map(|&run| taken.like_parts(run))
        {
            if may_fit(calendar, &self.graph, part.first, (entry, is_alone)) {
                missing = missing.saturating_sub(part.count.into());
                if missing == 0 {
                    return None;
                }
            }
        }
        Some(Shortage::Nodes(missing, entry))
    }

    /// The first end of a booking by which enough may have come free to make up a shortage.
    pub(super) fn end_of(&mut self, shortage: Shortage) -> Option<Time> {
        let calendar = self.calendar.as_deref_mut()?;
        let (Shortage::Leaves(mut missing) | Shortage::Nodes(mut missing, _)) = shortage;
        let (catalog, graph) = (&*self.catalog, &self.graph);
        calendar.free_until(&self.bookings, |freed, calendar| {
            let taken = calendar.taken();
            let gained = match shortage {
                Shortage::Leaves(_) => (freed.words().iter())
                    .map(|&word| taken.free_of(word).len())
                    .sum(),
                // To look at each node of a large job costs more than to count again.
                Shortage::Nodes(..) if freed.words().len() > MOST_WORDS_TO_INSPECT => missing,
                Shortage::Nodes(_, entry) => {
                    let is_alone = entry.exclusive || self.policy.whole_nodes;
                    let fits = |node| may_fit(calendar, graph, node, (entry, is_alone));
                    nodes_gained((catalog, graph), freed, fits)
                }
            };
            missing = missing.saturating_sub(gained);
            missing == 0
        })
    }
}

fn may_fit(
    calendar: &Calendar,
    graph: &Graph,
    node: Place,
    (entry, is_alone): (&Entry, bool),
) -> bool {
    let taken = calendar.taken();
    if is_alone {
        !taken.has_any_of(node..graph.end(node))
    } else {
        !taken.contains(node) && calendar.has_leaves(taken, node..graph.end(node), &entry.leaves)
    }
}

/// At least the number of nodes that fit now that a selection is freed, and did not before.
fn nodes_gained(
    (catalog, graph): (&Catalog, &Graph),
    freed: &Selection,
    may_fit: impl Fn(Place) -> bool,
) -> u64 {
    let (mut gained, mut from) = (0, Place::ROOT);
    while let Some(place) = freed.first_held_from(from) {
        // What lies above the nodes counts for none, as the count of nodes takes no notice of it.
        let node = graph.enclosing(place, catalog.node);
        gained += u64::from(node.is_some_and(&may_fit));
        from = node.map_or(Place(place.0 + 1), |node| graph.end(node));
    }
    gained
}
