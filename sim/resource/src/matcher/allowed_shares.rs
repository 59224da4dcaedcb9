//! Keeps a request to the resources of some of a tree's instances.

use std::sync::Arc;

use super::{Catalog, Graph, Matcher, Place, Request};
use crate::jobspec::IdSet;

/// How much of an instance's share a job may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Closed,
    /// Only the shares of some of its children.
    Partial,
    Full,
}

/// The instances whose shares a job may use. Unlike a constraint, this can divide a node.
#[derive(Clone, Debug)]
pub struct AllowedShares {
    /// By vertex: the deepest instance that has all of it.
    pub owners: Arc<[u32]>,
    /// By instance.
    pub access: Arc<[Access]>,
}

impl AllowedShares {
    /// Whether a job must keep out of a vertex. With `takes_all`, it would hold all that is beneath.
    #[cold]
    pub(super) fn bars(
        &self,
        catalog: &Catalog,
        graph: &Graph,
        place: Place,
        takes_all: bool,
    ) -> bool {
        let access = |place| self.access[self.owners[graph.vertex(place).0 as usize] as usize];
        // What no child has of a node, such as its memory, goes with the node. Its cores do not.
        let is_barred = |place| match access(place) {
            Access::Closed => true,
            Access::Partial => Some(graph.kind(place)) == catalog.core,
            Access::Full => false,
        };
        if access(place) != Access::Partial {
            return is_barred(place);
        }
        let is_foreign_node = Some(graph.kind(place)) == catalog.node
            && (graph.subtree(place)).all(|below| access(below) != Access::Full);
        is_foreign_node || is_barred(place) || (takes_all && graph.subtree(place).any(is_barred))
    }
}

impl Matcher {
    /// Those that meet the request's constraint.
    #[doc(hidden)]
    pub fn nodes_allowed(&self, request: &Request) -> impl Iterator<Item = Place> {
        self.nodes().iter().copied().filter(move |&node| {
            let meets =
                |rule| (self.conditions).meets(self.machine(), self.graph.vertex(node), rule);
            request.constraint.as_ref().is_none_or(meets)
        })
    }

    /// In ascending order.
    #[doc(hidden)]
    pub fn ranks_of(&self, nodes: impl IntoIterator<Item = Place>) -> IdSet {
        let rank = |node| u64::try_from(self.machine().rank(self.graph.vertex(node))).ok();
        IdSet::sorted(nodes.into_iter().filter_map(rank))
    }

    /// Those on the nodes that meet the request's constraint.
    #[doc(hidden)]
    pub fn cores_allowed(&self, request: &Request) -> u32 {
        let places = (self.nodes_allowed(request)).flat_map(|node| self.graph.subtree(node));
        (places.filter(|&place| Some(self.graph.kind(place)) == self.catalog.core)).count() as u32
    }
}

impl Request {
    /// The same request, for nothing outside those shares.
    pub fn within(&self, allowed_shares: AllowedShares) -> Request {
        let within = |component: &Request| component.within(allowed_shares.clone());
        Request {
            components: self.components.iter().map(within).collect(),
            allowed_shares: Some(Box::new(allowed_shares)),
            serial: Request::next_serial(),
            shape: None,
            is_one_core: false,
            ..self.clone()
        }
    }
}
