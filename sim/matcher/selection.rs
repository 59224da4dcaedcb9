//! What a job has: the vertices that it holds, and their ancestors, which it shares.

use smallvec::SmallVec;

use super::{
    catalog::Catalog,
    graph::{Graph, Place},
    request::Request,
};

/// A place, and in its lowest bit whether it is held. Large jobs have millions of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pick(u32);

impl Pick {
    pub(crate) fn new(place: Place, held: bool) -> Pick {
        Pick(place.0 << 1 | u32::from(held))
    }

    pub(crate) fn place(self) -> Place {
        Place(self.0 >> 1)
    }

    pub(crate) fn is_held(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A vertex that a search chose for an entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub(super) place: Place,
    pub(super) entry: u32,
}

/// Picks in preorder. The parent of each is there too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Selection(SmallVec<[Pick; 4]>);

impl Selection {
    /// Applies the rules for what a job holds. `None` if that comes to nothing.
    pub(super) fn from_choices(
        catalog: &Catalog,
        graph: &Graph,
        request: &Request,
        whole_nodes: bool,
        choices: &mut [Choice],
    ) -> Option<Selection> {
        choices.sort_unstable_by_key(|choice| choice.place);
        // Scattered cores each bring their node.
        let mut selection = Selection(SmallVec::with_capacity(2 * choices.len() + 2));
        // Everything before this place has been dealt with.
        let mut done = Place::ROOT;
        for choice in choices.iter() {
            if choice.place < done {
                continue;
            }
            let entry = &request.entries[choice.entry as usize];
            let brings_more = entry.brings_subtree && graph.branch(choice.place).is_some();
            let node = (whole_nodes.then(|| graph.enclosing(choice.place, catalog.node))).flatten();
            if let Some(top) = node.or(brings_more.then_some(choice.place)) {
                selection.add_held(graph, top);
                let beneath = graph.subtree(top).skip(1);
                selection
                    .0
                    .extend(beneath.map(|place| Pick::new(place, true)));
                done = graph.end(top);
            } else if entry.exclusive || entry.brings_subtree {
                selection.add_held(graph, choice.place);
            }
        }
        if graph.has_twins() {
            selection.drop_repeated_twins(graph);
        }
        (!selection.0.is_empty()).then_some(selection)
    }

    /// `places` must be in preorder.
    pub(crate) fn holding(graph: &Graph, places: impl IntoIterator<Item = Place>) -> Selection {
        let mut selection = Selection::default();
        (places.into_iter()).for_each(|place| selection.add_held(graph, place));
        selection.drop_repeated_twins(graph);
        selection
    }

    #[inline(always)]
    fn add_held(&mut self, graph: &Graph, place: Place) {
        // An ancestor that is not after the last pick holds that pick too, so it is there already.
        let last = self.0.last().map(|pick| pick.place());
        if let Some(parent) = graph.parent(place).filter(|&parent| Some(parent) > last) {
            self.add_shared(graph, parent, last);
        }
        self.0.push(Pick::new(place, true));
    }

    fn add_shared(&mut self, graph: &Graph, place: Place, last: Option<Place>) {
        if let Some(parent) = graph.parent(place).filter(|&parent| Some(parent) > last) {
            self.add_shared(graph, parent, last);
        }
        self.0.push(Pick::new(place, false));
    }

    /// A held subtree can reach one vertex by two routes.
    fn drop_repeated_twins(&mut self, graph: &Graph) {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut dropped_until = Place::ROOT;
        self.0.retain(|pick| {
            if pick.place() >= dropped_until && !seen.insert(graph.first_twin(pick.place())) {
                dropped_until = graph.end(pick.place());
            }
            pick.place() >= dropped_until
        });
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    pub(crate) fn picks(&self) -> &[Pick] {
        &self.0
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = Place> + '_ {
        self.0.iter().map(|pick| pick.place())
    }

    pub(crate) fn held(&self) -> impl Iterator<Item = Place> + '_ {
        let held = self.0.iter().filter(|pick| pick.is_held());
        held.map(|pick| pick.place())
    }

    /// The held vertices and all beneath them, which no other job can reach, in preorder.
    pub(crate) fn occupied<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Place> + 'a {
        let mut covered_until = Place::ROOT;
        self.held().flat_map(move |place| {
            let start = place.max(covered_until);
            covered_until = covered_until.max(graph.end(place));
            (start.0..graph.end(place).0).map(Place)
        })
    }

    /// The cores that no other job can have, in preorder.
    pub(crate) fn cores<'a>(
        &'a self,
        catalog: &'a Catalog,
        graph: &'a Graph,
    ) -> impl Iterator<Item = Place> + 'a {
        self.occupied(graph)
            .filter(|&place| Some(graph.kind(place)) == catalog.core)
    }

    /// Whether it has any part of a place.
    pub(crate) fn uses(&self, graph: &Graph, place: Place) -> bool {
        let pick = |place| {
            self.0
                .binary_search_by_key(&place, |pick| pick.place())
                .ok()
                .map(|at| self.0[at])
        };
        pick(place).is_some() || graph.ancestors(place).filter_map(pick).any(Pick::is_held)
    }

    /// The nodes that it has any part of.
    pub(crate) fn nodes(&self, catalog: &Catalog, graph: &Graph) -> Vec<Place> {
        let is_node = |&place: &Place| Some(graph.kind(place)) == catalog.node;
        let shared = self
            .0
            .iter()
            .filter(|pick| !pick.is_held())
            .map(|pick| pick.place());
        let mut nodes: Vec<Place> = shared.chain(self.occupied(graph)).filter(is_node).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Visits children before their parent, as Fluxion prints them. The root's depth is 1.
    pub(crate) fn post_order(&self, graph: &Graph, mut visit: impl FnMut(Pick, usize)) {
        let mut open: SmallVec<[Pick; 8]> = SmallVec::new();
        for &pick in self.picks() {
            while let Some(&top) = open
                .last()
                .filter(|top| graph.end(top.place()) <= pick.place())
            {
                visit(top, open.len());
                open.pop();
            }
            match graph.branch(pick.place()) {
                Some(_) => open.push(pick),
                None => visit(pick, open.len() + 1),
            }
        }
        while let Some(top) = open.pop() {
            visit(top, open.len() + 1);
        }
    }
}
