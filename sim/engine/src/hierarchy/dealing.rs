//! Deals unlike nodes among siblings, so that each has its part of every kind.
//!
//! A match policy would give one child all the GPU nodes, or all the large ones, since they are
//! numbered together. Every job that needs such a node would then queue in that child.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use hiersim_resource::{
    machine::NodeSize,
    matcher::{Matcher, Place},
};

/// For each child, all that is free of its nodes, in preorder. There must be a node for every child.
pub(super) fn deal(
    owner: &Matcher,
    nodes: impl Iterator<Item = Place>,
    children: usize,
) -> Vec<Vec<Place>> {
    let graph = owner.graph();
    let is_free = |&place: &Place| owner.is_unused(place) && !graph.is_partial(place);
    let free_part = |node| graph.subtree(node).filter(is_free);
    let mut by_size: BTreeMap<NodeSize, Vec<Place>> = BTreeMap::new();
    let size_of = NodeSize::counter(owner.machine());
    for node in nodes {
        let size = size_of(&mut free_part(node).map(|place| graph.vertex(place)));
        by_size.entry(size).or_default().push(node);
    }
    let mut totals = vec![NodeSize::default(); children];
    let mut shares = vec![Vec::new(); children];
    // Nodes with GPUs come first and then the largest, so that small ones can even out the rest.
    for (size, like_nodes) in by_size.iter().rev() {
        let poverty = |total: &NodeSize, child: usize| {
            let gpus = if size.gpus > 0 { total.gpus } else { 0 };
            Reverse((gpus, total.cores, total.memory, child))
        };
        let mut poorest: BinaryHeap<_> =
            (totals.iter().zip(0..).map(|(t, c)| poverty(t, c))).collect();
        let mut takers = Vec::with_capacity(like_nodes.len());
        while takers.len() < like_nodes.len()
            && let Some(Reverse((.., child))) = poorest.pop()
        {
            let total = &mut totals[child];
            total.gpus += size.gpus;
            total.cores += size.cores;
            total.memory += size.memory;
            poorest.push(poverty(total, child));
            takers.push(child);
        }
        // A child's nodes of one kind are neighbours.
        takers.sort_unstable();
        for (child, &node) in takers.into_iter().zip(like_nodes) {
            shares[child].extend(free_part(node));
        }
    }
    shares.iter_mut().for_each(|places| places.sort_unstable());
    shares
}
