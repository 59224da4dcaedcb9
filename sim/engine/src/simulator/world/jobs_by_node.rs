//! Which jobs are on which nodes, so that a failure need not look at every job that runs.

use hiersim_resource::{
    machine::VertexId,
    matcher::{Matcher, Selection},
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::queue::JobKey;

#[derive(Default)]
pub(super) struct JobsByNode {
    nodes: FxHashMap<JobKey, SmallVec<[VertexId; 4]>>,
    jobs: FxHashMap<VertexId, SmallVec<[JobKey; 4]>>,
}

impl JobsByNode {
    pub(super) fn occupy(&mut self, job: JobKey, matcher: &Matcher, held: &Selection) {
        let (places, graph) = (
            held.nodes(matcher.catalog(), matcher.graph()),
            matcher.graph(),
        );
        let mut nodes: SmallVec<_> = places.iter().map(|&node| graph.vertex(node)).collect();
        nodes.sort_unstable();
        nodes.dedup();
        for &node in &nodes {
            self.jobs.entry(node).or_default().push(job);
        }
        self.nodes.insert(job, nodes);
    }

    pub(super) fn vacate(&mut self, job: JobKey) {
        for node in self.nodes.remove(&job).unwrap_or_default() {
            let jobs = self.jobs.entry(node).or_default();
            if let Some(index) = jobs.iter().position(|&other| other == job) {
                jobs.swap_remove(index);
            }
        }
    }

    /// In no particular order.
    pub(super) fn jobs_on(&self, node: VertexId) -> impl Iterator<Item = JobKey> {
        self.jobs.get(&node).into_iter().flatten().copied()
    }
}
