//! Chooses the nodes to gather for a job that needs more than are free in any one place.

use std::collections::BTreeSet;

use hiersim_base::time::Time;
use hiersim_resource::matcher::{Matcher, Request};

use super::nodes::{NodeId, NodeTable};

/// The best sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub(super) source: Source,
    /// By the limits of its jobs.
    pub(super) free_from: Time,
    /// Among equals, staying with the last plan is what lets jobs with no limit drain.
    pub(super) is_new: bool,
    pub(super) jobs: u32,
    pub(super) node: NodeId,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// The child that the job waits in has it already.
    Own,
    /// No job and no child has it.
    Spare,
    InUse,
    /// Taking it would leave a child with fewer than its least, or it is unlike the claimant's own.
    LastResort,
}

/// Has the matcher select among the fewest of the best candidates that can hold the request.
/// `all` are the matcher's nodes. Returns the nodes, and when the last of them will be free.
pub(super) fn gather(
    request: &Request,
    candidates: &[Candidate],
    (matcher, all): (&Matcher, &BTreeSet<NodeId>),
    table: &NodeTable,
) -> Option<(BTreeSet<NodeId>, Time)> {
    let select_among = |count: usize| {
        let allowed: BTreeSet<NodeId> = candidates[..count].iter().map(|it| it.node).collect();
        let barred = all.difference(&allowed).map(|&node| table[node].vertex);
        matcher.select_without(request, barred)
    };
    // No fewer than these can have enough nodes and cores, and on like nodes they are enough.
    let catalog = matcher.catalog();
    let (nodes, mut cores) = (request.least(catalog.node), request.least(catalog.core));
    let for_cores = candidates.iter().position(|it| {
        cores = cores.saturating_sub(table[it.node].cores.into());
        cores == 0
    });
    let fewest = (for_cores? + 1).max(nodes as usize);
    let selection = select_among(Some(fewest).filter(|&count| count <= candidates.len())?);
    let selection = selection.or_else(|| {
        let counts: Vec<usize> = (fewest + 1..=candidates.len()).collect();
        let enough = counts.partition_point(|&count| select_among(count).is_none());
        select_among(*counts.get(enough)?)
    })?;
    let chosen = table.ids_in(matcher, &selection.nodes(catalog, matcher.graph()));
    let chosen: BTreeSet<NodeId> = chosen.into_iter().collect();
    let planned = candidates.iter().filter(|it| chosen.contains(&it.node));
    let due = planned.map(|it| it.free_from).max()?;
    Some((chosen, due))
}
