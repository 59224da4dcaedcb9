//! Says why a match failed: which level ran short, and by how much.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    exhaustive::Walk,
    failure_reasons::FailureReasons,
    probe::{Obstacle, Probe},
};
use crate::{
    machine::ResourceType,
    matcher::{graph::Place, request::Level, state::Budget},
};

/// One clause for each level that ran short, from the top down, and then what was in the way.
pub(in crate::matcher) fn explain(probe: Probe) -> String {
    let mut walk = Walk::new(probe);
    walk.reasons = Some(FailureReasons::default());
    let matched = walk.search(Place::ROOT).is_some();
    let reasons = walk.reasons.take().unwrap_or_default();
    if matched {
        return if probe.request.holds_something() || probe.whole_nodes {
            "it matches".to_owned()
        } else {
            "it holds nothing: add a slot, or mark a resource `exclusive: true`".to_owned()
        };
    }
    let mut clauses = Vec::new();
    shortfalls(&probe, &reasons, &probe.request.top, None, &mut clauses);
    let machine = &probe.catalog.machine;
    for (&(kind, obstacle), count) in &reasons.obstacles {
        let state = match obstacle {
            Obstacle::Busy => "busy".to_owned(),
            Obstacle::Down => "down".to_owned(),
            Obstacle::CutOff => "cut off by something down in an auxiliary subsystem".to_owned(),
            Obstacle::Constraint => "ruled out by the constraint".to_owned(),
            Obstacle::PoolFull => {
                let pool = pool_at_fault(&probe, &reasons.short_of_room);
                format!("short of room in {pool}")
            }
            Obstacle::Partial => "only partly in this instance".to_owned(),
        };
        clauses.push(format!("{count} {} {state}", machine.kind_name(kind)));
    }
    clauses.join("; ")
}

/// `within` is the entry that the level belongs to.
fn shortfalls(
    probe: &Probe,
    reasons: &FailureReasons,
    level: &Level,
    within: Option<usize>,
    clauses: &mut Vec<String>,
) {
    let entries = &probe.request.entries;
    let name = |index: usize| {
        entries[index]
            .kind
            .map_or("slot", |k| probe.catalog.machine.kind_name(k))
    };
    for index in level.clone() {
        let Some(&offer) = reasons.best_short_offers.get(&index) else {
            continue;
        };
        let (entry, needed) = (&entries[index], entries[index].count.min());
        let (scope, at_most) = match within {
            Some(outer) => (format!(" in a {}", name(outer)), "at most "),
            None => (String::new(), ""),
        };
        let text = |amount| probe.catalog.machine.amount_text(name(index), amount);
        clauses.push(format!(
            "{}{scope}: {at_most}{} of {}, short by {}",
            name(index),
            text(offer),
            text(needed),
            text(needed - offer)
        ));
        let members = &entries[entry.with.clone()];
        if offer == 0 && entry.kind.is_none() {
            let kinds: Vec<ResourceType> =
                members.iter().filter_map(|member| member.kind).collect();
            if !has_direct_children(probe, None, &kinds) {
                let names: Vec<&str> = entry.with.clone().map(name).collect();
                clauses.push(format!(
                    "nothing has {} as direct children",
                    names.join(" and ")
                ));
            }
        } else if let (0, Some(kind), Some(outer)) = (offer, entry.kind, within)
            && entries[outer].kind.is_some()
            && !entries[outer].with_any_depth
            && !has_direct_children(probe, entries[outer].kind, &[kind])
        {
            clauses.push(format!(
                "no {} is a direct child of a {}, so name the levels between them",
                name(index),
                name(outer)
            ));
        }
        shortfalls(probe, reasons, &entry.with, Some(index), clauses);
    }
}

/// Whether some vertex, of kind `parent` if that is given, has a child of each kind.
fn has_direct_children(
    probe: &Probe,
    parent: Option<ResourceType>,
    kinds: &[ResourceType],
) -> bool {
    let graph = probe.graph;
    let has = |place, kind| graph.children(place).any(|child| graph.kind(child) == kind);
    (graph
        .places()
        .filter(|&place| parent.is_none_or(|kind| graph.kind(place) == kind)))
    .any(|place| kinds.iter().all(|&kind| has(place, kind)))
}

/// Describes the pool that turned away the most nodes, among those too full for the whole request.
/// If none is, it describes the one with room for the fewest.
fn pool_at_fault(probe: &Probe, turned_away: &[Place]) -> String {
    let Probe {
        catalog,
        graph,
        request,
        ..
    } = *probe;
    let count_users = |nodes: &[Place]| {
        let mut users: BTreeMap<_, u64> = BTreeMap::new();
        for &node in nodes {
            for draw in Budget::draws_of(catalog, request, graph.vertex(node)) {
                *users.entry(draw).or_default() += 1;
            }
        }
        users
    };
    let all_users = count_users(probe.matcher.nodes());
    let nodes_fed = |(key, amount)| probe.room(key) / amount;
    let wanted = request.least(catalog.node).max(1);
    let binding = count_users(turned_away)
        .into_iter()
        .filter(|(draw, _)| Some(&nodes_fed(*draw)) < all_users.get(draw));
    let at_fault = binding.min_by_key(|&(draw, victims)| {
        let fed = nodes_fed(draw);
        (Reverse((fed < wanted).then_some(victims)), fed)
    });
    let Some((((supply, pool), amount), _)) = at_fault else {
        return "a pool".to_owned();
    };
    let (room, supply) = (probe.room((supply, pool)), &catalog.supplies[supply]);
    format!(
        "{} pools ({} has {room} left, and each node needs {amount})",
        catalog.machine.subsystems()[supply.subsystem].name(),
        catalog.machine.vertex_name(supply.pool(pool).owner),
    )
}
