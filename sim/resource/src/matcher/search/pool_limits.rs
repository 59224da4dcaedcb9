//! Keeps a job's nodes within the auxiliary pools that they share.
//!
//! A walk turns away a node whose pools have no room even for it, but it cannot know how many
//! neighbours will be chosen. So its selection is admitted node by node. If a pool fills up on the
//! way, the other nodes on that pool are excluded, and the walk runs again.

use std::{cmp::Reverse, collections::BTreeMap};

use rustc_hash::FxHashSet;

use super::probe::Probe;
use crate::matcher::{
    Selection,
    graph::Place,
    policy::Scoring,
    state::{Budget, Draws, PoolKey},
};

/// Each round excludes at least one more node, so this ends.
pub(super) fn search(
    probe: Probe,
    excluded_nodes: &mut FxHashSet<Place>,
    mut walk: impl FnMut(Probe) -> Option<Selection>,
) -> Option<(Selection, Draws)> {
    let Probe {
        catalog,
        graph,
        request,
        ..
    } = probe;
    let draws_of = |node: Place| Budget::draws_of(catalog, request, graph.vertex(node));
    loop {
        let mut round = probe;
        round.excluded_nodes = Some(excluded_nodes);
        let selection = walk(round)?;

        let mut drawn: BTreeMap<PoolKey, u64> = BTreeMap::new();
        let has_room = |drawn: &BTreeMap<PoolKey, u64>, node| {
            let after = |key, amount: u64| amount.saturating_add(*drawn.get(&key).unwrap_or(&0));
            draws_of(node).all(|(key, amount)| after(key, amount) <= probe.room(key))
        };
        let nodes = nodes_best_first(&probe, &selection);
        let mut admitted = FxHashSet::default();
        for &node in &nodes {
            if has_room(&drawn, node) {
                draws_of(node).for_each(|(key, amount)| *drawn.entry(key).or_default() += amount);
                admitted.insert(graph.first_twin(node));
            }
        }
        if admitted.len() == nodes.len() {
            return Some((selection, drawn.into_iter().collect()));
        }
        let before = excluded_nodes.len();
        let others = graph
            .of_kind(catalog.node)
            .filter(|node| !admitted.contains(node));
        excluded_nodes.extend(others.filter(|&node| !has_room(&drawn, node)));
        if excluded_nodes.len() == before {
            // The nodes come with something above them, such as a whole rack.
            return None;
        }
    }
}

/// Nodes that give the job more come first, and then those that the policy prefers.
fn nodes_best_first(probe: &Probe, selection: &Selection) -> Vec<Place> {
    let (graph, picks) = (probe.graph, selection.picks(probe.graph));
    let picks_before = |place: Place| picks.partition_point(|pick| pick.place() < place);
    let mut nodes = selection.nodes(probe.catalog, graph);
    nodes.sort_by_key(|&node| {
        let id = probe.catalog.machine.id(graph.vertex(node));
        let score = match probe.matcher.policy.scoring() {
            Scoring::ById(by_id) => by_id.score(id, 0),
            _ => 0,
        };
        (
            Reverse(picks_before(graph.end(node)) - picks_before(node)),
            score,
        )
    });
    nodes
}
