//! An instance whose nodes change while it runs.

use hiersim_base::time::Time;
use hiersim_resource::{
    machine::VertexId,
    matcher::{Matcher, Place},
};

use super::{Instance, cores_on};
use crate::simulator::context::Context;

pub(super) fn cores_down(matcher: &Matcher) -> u32 {
    let down = (matcher.nodes().iter()).filter(|&&node| !matcher.is_reachable(node));
    down.map(|&node| cores_on(matcher, node)).sum()
}

impl Instance {
    /// Over the nodes that it was started with, by which jobs are routed to it. Only its graph and
    /// its answers for an idle instance hold.
    pub(in crate::simulator) fn first_matcher(&self) -> &Matcher {
        self.first_matcher.as_deref().unwrap_or(self.matcher())
    }

    /// Whether it has the node now, or had it at the start.
    pub(in crate::simulator) fn knows_node(&self, node: VertexId) -> bool {
        let has_node = |matcher: &Matcher| matcher.graph().place_of(node).is_some();
        has_node(self.matcher()) || self.first_matcher.as_deref().is_some_and(has_node)
    }

    pub(in crate::simulator) fn cores(&self) -> u32 {
        self.cores
    }

    /// Whether it is a leaf, and jobs have been sent to it that have no resources yet.
    pub(in crate::simulator) fn has_unplaced(&self, cx: &Context) -> bool {
        !self.waiting().is_empty() || (self.is_leaf && cx.jobs.outstanding(self.id) > self.live)
    }

    pub(in crate::simulator) fn set_leaving(&mut self, nodes: Vec<VertexId>, from: Time) {
        self.scheduler.set_leaving(nodes, from);
    }

    /// Goes on over these of the root's nodes, which are in preorder.
    pub(in crate::simulator) fn move_to(
        &mut self,
        root: &Matcher,
        nodes: impl Iterator<Item = Place>,
        cx: &Context,
    ) {
        let matcher = self.scheduler.start_afresh();
        let before = matcher.move_to(root, nodes, cx.simulation.matching.traversal);
        let nodes = matcher.nodes();
        self.nodes = nodes.len() as u32;
        self.nodes_up = nodes.iter().filter(|&&it| matcher.is_reachable(it)).count() as u32;
        self.cores = matcher.graph().of_kind(matcher.catalog().core).count() as u32;
        self.cores_down = cores_down(matcher);
        if let Some(brokers) = &mut self.brokers {
            brokers.follow_nodes(|old| matcher.graph().place_of(before.graph().vertex(old)));
        }
        self.first_matcher.get_or_insert_with(|| Box::new(before));
    }
}
