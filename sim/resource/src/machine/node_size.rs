//! What tells one kind of node from another.

use std::collections::BTreeMap;

use super::graph::{Machine, NodeSize, VertexId};

impl NodeSize {
    /// A function that sums some of the machine's vertices.
    pub fn counter(machine: &Machine) -> impl Fn(&mut dyn Iterator<Item = VertexId>) -> NodeSize {
        let [gpu, core, memory] = ["gpu", "core", "memory"].map(|name| machine.kind_named(name));
        move |vertices| {
            let mut size = NodeSize::default();
            for template in vertices.map(|vertex| machine.template(vertex)) {
                match Some(template.kind) {
                    kind if kind == core => size.cores += template.size,
                    kind if kind == gpu => size.gpus += template.size,
                    kind if kind == memory => size.memory += template.size,
                    _ => {}
                }
            }
            size
        }
    }
}

impl Machine {
    /// That of the smallest node, or all the cores if there are no nodes.
    #[doc(hidden)]
    pub fn fewest_cores_per_node(&self) -> u64 {
        let fewest = self.node_sizes().keys().map(|size| size.cores).min();
        fewest.unwrap_or_else(|| self.total("core"))
    }

    /// In the order that the nodes were made.
    pub(super) fn size_of_each_node(&self) -> impl Iterator<Item = NodeSize> {
        let (node, containment) = (self.kind_named("node"), self.containment().ok());
        let size_of = NodeSize::counter(self);
        let nodes = self.vertices().filter(move |&v| Some(self.kind(v)) == node);
        nodes.filter_map(move |top| Some(size_of(&mut containment?.subtree(top))))
    }

    /// How many nodes there are of each size.
    #[doc(hidden)]
    pub fn node_sizes(&self) -> &BTreeMap<NodeSize, u64> {
        self.node_sizes.get_or_init(|| {
            let mut counts = BTreeMap::new();
            for size in self.size_of_each_node() {
                *counts.entry(size).or_default() += 1;
            }
            counts
        })
    }
}
