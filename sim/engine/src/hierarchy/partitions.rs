//! Gives a child that accepts the jobs of some partitions, or Flux queues, the nodes of those.
//! Its jobs could run on no others.

use std::collections::BTreeMap;

use hiersim_resource::matcher::{Matcher, Place};

use super::Group;

/// The children by the parent's nodes that their jobs may use, in ascending order. A child is
/// under `None` if its `accepts` names no partition that is just a part of the parent.
pub(super) fn by_usable_nodes<'a>(
    parent: &Matcher,
    children: impl Iterator<Item = (usize, &'a Group)>,
) -> BTreeMap<Option<Vec<Place>>, Vec<(usize, &'a Group)>> {
    let mut by_queues: BTreeMap<&[String], Vec<_>> = BTreeMap::new();
    for (position, child) in children {
        let [.., queues] = child.accepts.names();
        by_queues.entry(queues).or_default().push((position, child));
    }
    let mut by_nodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (queues, children) in by_queues {
        let alike = by_nodes.entry(nodes_of(parent, queues)).or_default();
        alike.extend(children);
    }
    for children in by_nodes.values_mut() {
        children.sort_by_key(|&(position, _)| position);
    }
    by_nodes
}

fn nodes_of(parent: &Matcher, queues: &[String]) -> Option<Vec<Place>> {
    let machine = parent.machine();
    if queues.is_empty() || !machine.has_partitions() {
        return None;
    }
    let site = machine.site();
    let is_usable = |&node: &Place| {
        let mut partitions = site.partitions_of(machine.rank(parent.graph().vertex(node)));
        partitions.any(|name| queues.iter().any(|queue| queue == name))
    };
    let mut nodes: Vec<Place> = parent.nodes().iter().copied().filter(is_usable).collect();
    nodes.sort_unstable();
    (1..parent.nodes().len())
        .contains(&nodes.len())
        .then_some(nodes)
}
