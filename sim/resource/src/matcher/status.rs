//! Reads and changes what is up or down, and which properties a vertex has.

use super::{
    Matcher, Place, Request, Selection, Visits,
    search::{Probe, When, search},
    state::Conditions,
};
use crate::machine::{Properties, VertexId};

impl Matcher {
    /// Running jobs are not affected.
    #[doc(hidden)]
    pub fn set_down(&mut self, vertex: VertexId, down: bool) {
        self.forget_searches();
        self.conditions.set_down(&self.catalog, vertex, down);
    }

    #[doc(hidden)]
    pub fn is_all_up(&self) -> bool {
        self.conditions.all_up()
    }

    /// Whether the policy gives a job all of each node that it touches.
    #[doc(hidden)]
    pub fn takes_whole_nodes(&self) -> bool {
        self.policy.whole_nodes
    }

    /// The vertex's own status, whatever its ancestors' is.
    #[doc(hidden)]
    pub fn is_down(&self, vertex: VertexId) -> bool {
        self.conditions.is_down(vertex)
    }

    /// Whether the request would fit with no job anywhere, and only these vertices down.
    #[doc(hidden)]
    pub fn satisfies_without(
        &self,
        request: &Request,
        down: impl Iterator<Item = VertexId>,
    ) -> bool {
        self.select_without(request, down).is_some()
    }

    /// What the request would get in that case.
    #[doc(hidden)]
    pub fn select_without(
        &self,
        request: &Request,
        down: impl Iterator<Item = VertexId>,
    ) -> Option<Selection> {
        let mut status = Conditions::default();
        down.for_each(|vertex| status.set_down(&self.catalog, vertex, true));
        let probe = Probe::new(self, request, When::Idle).with_status(&status);
        search(probe, Place::ROOT, &mut Visits::default()).map(|(selection, _)| selection)
    }

    pub(crate) fn properties(&self, vertex: VertexId) -> Option<&Properties> {
        self.conditions.properties(self.machine(), vertex)
    }

    pub(crate) fn properties_mut(&mut self, vertex: VertexId) -> &mut Properties {
        self.forget_searches();
        self.node_run_cache.take();
        if let Some(index) = self.index.as_mut().filter(|_| self.fast_scoring.is_none()) {
            index.forget_rankings();
        }
        self.conditions
            .properties_mut(&self.catalog.machine, vertex)
    }

    /// Whether a place and all above it are up.
    #[doc(hidden)]
    pub fn is_reachable(&self, place: Place) -> bool {
        let mut upwards = std::iter::once(place).chain(self.graph.ancestors(place));
        self.conditions.all_up() || !upwards.any(|above| self.is_down(self.graph.vertex(above)))
    }

    /// Fluxion's check before it searches: whether the request names more nodes than are up, or
    /// than meet its constraint. `counts_down_nodes` concerns only the second.
    pub(crate) fn lacks_nodes(&self, request: &Request, counts_down_nodes: bool) -> bool {
        let wanted = request.least(self.catalog.node);
        if !self.catalog.totals_nodes() || wanted == 0 {
            return false;
        }
        let nodes = || self.nodes().iter().copied();
        let is_allowed = |&node: &Place| {
            let meets = |rule| {
                self.conditions
                    .meets(self.machine(), self.graph.vertex(node), rule)
            };
            request.constraint.as_ref().is_none_or(meets)
                && (counts_down_nodes || self.is_reachable(node))
        };
        let up = nodes().filter(|&node| self.is_reachable(node)).count();
        wanted > up.min(nodes().filter(is_allowed).count()) as u64
    }
}
