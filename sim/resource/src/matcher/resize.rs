//! Moves whole nodes into and out of a matcher whose jobs go on running.

use std::sync::Arc;

use hiersim_base::time::{Delay, Time};

use super::{
    Effort, Grant, Matcher, Place, Selection, Traversal,
    state::{Booking, Change},
};
use crate::machine::VertexId;

impl Matcher {
    /// What keeps its nodes from being moved one at a time, if anything does.
    #[doc(hidden)]
    pub fn obstacle_to_resizing(&self) -> Option<&'static str> {
        let is_partial = |&node: &Place| self.graph.is_partial(node);
        if self.nodes().is_empty() || self.nodes().iter().any(is_partial) {
            Some("has only part of a node")
        } else if !self.catalog.supplies.is_empty() {
            Some("has a share of a pool such as power")
        } else {
            (self.graph.has_twins()).then_some("has resources with two parents")
        }
    }

    /// Allocates one free node for all time.
    #[doc(hidden)]
    pub fn lend_node(&mut self, node: VertexId) -> Grant {
        let place = self.graph.place_of(node).expect("the node is its own");
        let selection = Selection::holding(&self.graph, self.graph.subtree(place));
        let window = self.window(Time::ZERO, Delay::FOREVER);
        self.book(Booking::new(selection, window, false, Vec::new()))
    }

    /// What Fluxion would walk to find these nodes.
    #[doc(hidden)]
    pub fn effort_to_find(&self, vertices: u64) -> Effort {
        Effort {
            modelled: if self.policy.early_stop {
                vertices
            } else {
                self.ledger.walk_size().max(vertices)
            },
            ..Effort::default()
        }
    }

    /// Goes on over these nodes of `whole`, which are in preorder and include all that are in use.
    /// It must have no reservation. Holdings stay valid. Returns the matcher as it was, which is
    /// then good only for asking what would fit it when idle.
    #[doc(hidden)]
    pub fn move_to(
        &mut self,
        whole: &Matcher,
        nodes: impl Iterator<Item = Place>,
        traversal: Traversal,
    ) -> Matcher {
        let mut places: Vec<Place> = nodes.flat_map(|node| whole.graph.subtree(node)).collect();
        if places.is_empty() {
            places.push(Place::ROOT);
        }
        let graph = (whole.graph).share(&self.catalog, &Selection::holding(&whole.graph, places));
        let budget = whole.budget.share(&self.catalog, &graph);
        let (catalog, policy) = (Arc::clone(&self.catalog), self.policy.clone());
        let mut moved = Matcher::over(catalog, graph, budget, policy, traversal);
        moved.conditions = whole.conditions.clone();
        moved.bookings = std::mem::take(&mut self.bookings);
        for slot in moved.bookings.live() {
            let booking = moved.bookings.at_mut(slot);
            let place = |old| moved.graph.place_of(self.graph.vertex(old));
            let held = (booking.selection.held()).map(|old| place(old).expect("it keeps the node"));
            booking.selection = Selection::holding(&moved.graph, held);
            moved.apply(slot, Change::Book);
        }
        std::mem::replace(self, moved)
    }
}
