//! What every part is handed with an event.

use super::{cpu::Cpu, jobs::Jobs, outbox::Outbox, requests::Requests, tree::Tree};
use crate::{
    queue::{JobKey, WaitingJob},
    settings::Simulation,
};

pub(super) struct Context<'a> {
    pub(super) simulation: &'a Simulation,
    pub(super) tree: &'a Tree,
    pub(super) jobs: Jobs,
    pub(super) requests: Requests,
    pub(super) cpu: Cpu,
    pub(super) out: Outbox<'a>,
}

impl Context<'_> {
    /// What policies may know of a job.
    #[inline]
    pub(super) fn describe(&self, key: JobKey) -> WaitingJob {
        let (job, attributes) = (&self.jobs[key], self.jobs.attributes(key));
        let needs = self.requests.needs(attributes.request);
        let [nodes, gpus, memory_mb] = needs.shown;
        WaitingJob {
            id: job.ordinal(),
            submit: attributes.submit,
            limit: attributes.limit(),
            cores: needs.cores,
            nodes,
            gpus,
            memory_mb,
            urgency: job.urgency(),
            labels: self.jobs.labels(key),
        }
    }
}
