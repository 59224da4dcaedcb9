//! The root's nodes, and how long the jobs on each may go on.

use hiersim_base::time::Time;
use hiersim_resource::{
    machine::VertexId,
    matcher::{Matcher, Place},
};
use rustc_hash::FxHashMap;

use crate::simulator::{ids::InstanceId, instance::Instances};

/// A position among the root's nodes, so that ids sort in the preorder of every instance's graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::simulator) struct NodeId(u32);

pub(super) struct Node {
    pub(super) vertex: VertexId,
    /// In the root's graph.
    pub(super) place: Place,
    pub(super) cores: u32,
    /// Those at and beneath it that a walk is charged for.
    pub(super) vertices: u32,
    /// Equal for nodes that have as many vertices, and are in the same partitions.
    layout: u32,
    /// The deepest instance that had it at the start.
    pub(super) home: InstanceId,
    pub(super) jobs: u32,
    /// With jobs, the latest of their limits. With none, when it was last used or moved.
    pub(super) free_from: Time,
}

impl Node {
    /// Nodes that agree in this count as alike.
    pub(super) fn node_type(&self) -> (u32, u32) {
        (self.cores, self.layout)
    }
}

pub(super) struct NodeTable {
    nodes: Vec<Node>,
    ids: FxHashMap<VertexId, NodeId>,
}

impl NodeTable {
    pub(super) fn new(instances: &Instances) -> NodeTable {
        let root = instances.root().matcher();
        let graph = root.graph();
        let is_core = |&place: &Place| Some(graph.kind(place)) == root.catalog().core;
        let is_charged = |&place: &Place| Some(graph.kind(place)) != root.catalog().amount;
        let (site, mut layouts) = (root.machine().site(), FxHashMap::default());
        let node = |&place: &Place| {
            let vertex = graph.vertex(place);
            let partitions = Vec::from_iter(site.partitions_of(root.machine().rank(vertex)));
            let new = layouts.len() as u32;
            let layout = layouts.entry((graph.subtree(place).count(), partitions));
            Node {
                vertex,
                place,
                cores: graph.subtree(place).filter(is_core).count() as u32,
                vertices: graph.subtree(place).filter(is_charged).count() as u32,
                layout: *layout.or_insert(new),
                home: InstanceId::ROOT,
                jobs: 0,
                free_from: Time::ZERO,
            }
        };
        let nodes: Vec<Node> = root.nodes().iter().map(node).collect();
        let ids = (nodes.iter().zip(0..)).map(|(node, id)| (node.vertex, NodeId(id)));
        let mut table = NodeTable {
            ids: ids.collect(),
            nodes,
        };
        for id in instances.ids() {
            let matcher = instances[id].matcher();
            for node in table.ids_in(matcher, matcher.nodes()) {
                table[node].home = id;
            }
        }
        table
    }

    #[cfg(test)]
    pub(super) fn of_blanks(count: u32) -> (NodeTable, Vec<NodeId>) {
        let blank = |number| Node {
            vertex: VertexId(number),
            place: Place::ROOT,
            cores: 1,
            vertices: 2,
            layout: 0,
            home: InstanceId::ROOT,
            jobs: 0,
            free_from: Time::ZERO,
        };
        let (nodes, ids) = ((0..count).map(blank).collect(), FxHashMap::default());
        (NodeTable { nodes, ids }, (0..count).map(NodeId).collect())
    }

    pub(super) fn ids_in(&self, matcher: &Matcher, nodes: &[Place]) -> Vec<NodeId> {
        let id = |&place| self.ids[&matcher.graph().vertex(place)];
        nodes.iter().map(id).collect()
    }

    /// Their cores and their vertices.
    pub(super) fn size_of<'a>(&self, nodes: impl IntoIterator<Item = &'a NodeId>) -> (u32, u64) {
        let add = |(cores, vertices), &id: &NodeId| {
            (
                cores + self[id].cores,
                vertices + u64::from(self[id].vertices),
            )
        };
        nodes.into_iter().fold((0, 0), add)
    }
}

impl std::ops::Index<NodeId> for NodeTable {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl std::ops::IndexMut<NodeId> for NodeTable {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0 as usize]
    }
}
