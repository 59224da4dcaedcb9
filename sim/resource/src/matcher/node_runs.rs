//! A graph's nodes as runs of like ones, so that a search or a count can take many at once.
//!
//! Each constraint has its own list, of the nodes that meet it. A node's properties are thus read
//! once, and not by every search.

use std::{
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use rustc_hash::FxHashMap;

use super::{Graph, Matcher, Place, Request, graph::Run};
use crate::jobspec::Constraint;

/// Beyond this many, all are forgotten, to bound the memory.
const MOST_CONSTRAINTS: usize = if cfg!(test) { 2 } else { 1024 };

#[derive(Debug, Default)]
pub(super) struct NodeRuns {
    /// In preorder. The nodes of one have the same parent and the same layout.
    runs: Vec<Run>,
    /// All the graph but the nodes that are left out, in preorder.
    pub(super) open: Vec<Range<Place>>,
    /// Those nodes, as a bit for each rank in the queues of the index.
    pub(super) barred_ranks: Vec<u64>,
}

#[derive(Debug)]
pub(super) struct NodeRunCache {
    all: Arc<NodeRuns>,
    by_constraint: Mutex<FxHashMap<Constraint, Arc<NodeRuns>>>,
}

impl NodeRuns {
    pub(super) fn all(&self) -> &[Run] {
        &self.runs
    }

    pub(super) fn within(&self, places: Range<Place>) -> &[Run] {
        let before = |place: Place| self.runs.partition_point(|run| run.first < place);
        &self.runs[before(places.start)..before(places.end)]
    }

    /// `None` if the node is left out.
    pub(super) fn of(&self, node: Place) -> Option<Run> {
        let later = self.runs.partition_point(|run| run.first <= node);
        let run = self.runs[later.checked_sub(1)?];
        run.range().contains(&node).then_some(run)
    }
}

impl Matcher {
    /// The nodes that meet the request's constraint. `None` for the exhaustive traversal, and where
    /// nodes lie within nodes.
    pub(super) fn node_runs(&self, request: &Request) -> Option<Arc<NodeRuns>> {
        let is_fast = self.fast_scoring.is_some() || self.index.is_some();
        if !is_fast || self.catalog.facts(self.catalog.node?).holds_nodes {
            return None;
        }
        let cache = self.node_run_cache.get_or_init(|| {
            Box::new(NodeRunCache {
                all: Arc::new(self.like_nodes()),
                by_constraint: Mutex::default(),
            })
        });
        let Some(constraint) = &request.constraint else {
            return Some(Arc::clone(&cache.all));
        };
        let mut known = (cache.by_constraint.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some(node_runs) = known.get(constraint) {
            return Some(Arc::clone(node_runs));
        } else if known.len() == MOST_CONSTRAINTS {
            known.clear();
        }
        let node_runs = Arc::new(self.meeting(constraint, &cache.all));
        known.insert(constraint.clone(), Arc::clone(&node_runs));
        Some(node_runs)
    }

    fn like_nodes(&self) -> NodeRuns {
        let (graph, mut runs) = (&self.graph, Vec::<Run>::new());
        for &node in self.nodes() {
            let is_continued = |run: &&mut Run| {
                run.range().end == node
                    && graph.parent(run.first) == graph.parent(node)
                    && graph.is_partial(run.first) == graph.is_partial(node)
                    && have_same_layout(graph, run.first, node)
            };
            match runs.last_mut().filter(is_continued) {
                Some(run) => run.count += 1,
                None => runs.push(Run {
                    kind: graph.kind(node),
                    first: node,
                    count: 1,
                    stride: graph.end(node).0 - node.0,
                }),
            }
        }
        NodeRuns {
            runs,
            ..NodeRuns::default()
        }
    }

    fn meeting(&self, constraint: &Constraint, all: &NodeRuns) -> NodeRuns {
        let (mut kept, mut barred) = (NodeRuns::default(), Vec::new());
        let mut open_from = Place::ROOT;
        for &run in &all.runs {
            for node in run.places() {
                if !(self.conditions).meets(self.machine(), self.graph.vertex(node), constraint) {
                    kept.open
                        .extend((open_from < node).then_some(open_from..node));
                    open_from = self.graph.end(node);
                    barred.push(node);
                    continue;
                }
                let is_continued = |last: &&mut Run| node > run.first && last.range().end == node;
                match kept.runs.last_mut().filter(is_continued) {
                    Some(last) => last.count += 1,
                    None => kept.runs.push(run.part(node, 1)),
                }
            }
        }
        let end = self.graph.end(Place::ROOT);
        kept.open
            .extend((open_from < end).then_some(open_from..end));
        if let Some(index) = &self.index {
            kept.barred_ranks = index.ranks_of(&self.graph, &barred);
        }
        kept
    }
}

fn have_same_layout(graph: &Graph, one: Place, other: Place) -> bool {
    let (ours, theirs) = (graph.runs(one), graph.runs(other));
    let is_same = |(a, b): (&Run, &Run)| {
        let mut pairs = a.places().zip(b.places());
        (a.kind, a.count, a.stride) == (b.kind, b.count, b.stride)
            && (a.stride == 1 || pairs.all(|(a, b)| have_same_layout(graph, a, b)))
    };
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same)
}
