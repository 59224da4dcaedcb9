//! What every part is handed with an event: the run's settings, the live jobs, and the outbox.

use hiersim_resource::matcher::Matcher;

use super::{
    cpu::Cpu,
    events::Event,
    facts::{Fact, JobAt},
    ids::{ByInstance, InstanceId},
    jobs::{Fate, Jobs, Phase, Rejection},
    outbox::Outbox,
    requests::Requests,
    tree::Tree,
};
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
    subtrees: ByInstance<Subtree>,
}

/// The live jobs at an instance and beneath it.
struct Subtree {
    parent: Option<InstanceId>,
    jobs: u32,
    busy_cores: u32,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        simulation: &'a Simulation,
        tree: &'a Tree,
        requests: Requests,
        cpu: Cpu,
        out: Outbox<'a>,
    ) -> Context<'a> {
        Context {
            simulation,
            tree,
            jobs: Jobs::default(),
            requests,
            cpu,
            out,
            subtrees: tree.map(|member| Subtree {
                parent: member.parent,
                jobs: 0,
                busy_cores: 0,
            }),
        }
    }

    /// The jobs that have been sent into an instance's subtree, and have not ended.
    pub(super) fn outstanding(&self, id: InstanceId) -> u32 {
        self.subtrees[id].jobs
    }

    pub(super) fn prefetch(&self, id: InstanceId) {
        prefetch_index::prefetch_index(&self.subtrees.0[..], id.0 as usize);
    }

    /// The cores that jobs hold in an instance's subtree.
    pub(super) fn busy_cores(&self, id: InstanceId) -> u32 {
        self.subtrees[id].busy_cores
    }

    /// What policies may know of a job.
    #[inline(always)]
    pub(super) fn describe(&self, key: JobKey) -> WaitingJob {
        let (job, terms) = (&self.jobs[key], self.jobs.terms(key));
        WaitingJob {
            id: job.ordinal,
            submit: terms.submit,
            limit: terms.limit(),
            cores: self.requests.needs(terms.request).cores,
            urgency: job.urgency,
            labels: self.jobs.labels(key),
        }
    }

    /// Counts a new job at the root, or any other at a child of the instance that has it.
    #[inline(always)]
    pub(super) fn count_in(&mut self, at: InstanceId, key: JobKey) {
        self.jobs[key].instance = at;
        self.subtrees[at].jobs += 1;
        if self.subtrees[at].jobs == 1 {
            self.out.tell(Fact::Occupied {
                at,
                is_occupied: true,
            });
        }
    }

    /// Moves the count of a job to the parent of the instance that has it. Returns that parent.
    #[inline(always)]
    pub(super) fn count_out(&mut self, key: JobKey) -> Option<InstanceId> {
        let job = &mut self.jobs[key];
        let (at, subtree) = (job.instance, &mut self.subtrees[job.instance]);
        job.instance = subtree.parent.unwrap_or(at);
        subtree.jobs -= 1;
        if subtree.jobs == 0 {
            self.out.tell(Fact::Occupied {
                at,
                is_occupied: false,
            });
            self.out.send(Event::SubtreeEmptied { at });
        }
        subtree.parent
    }

    #[inline(always)]
    pub(super) fn count_busy_cores(&mut self, at: InstanceId, change: i32) {
        let mut next = Some(at);
        while let Some(id) = next {
            let subtree = &mut self.subtrees[id];
            subtree.busy_cores = subtree.busy_cores.wrapping_add_signed(change);
            next = subtree.parent;
        }
    }

    /// Sends a job that is in no queue up to an ancestor of the instance that has it.
    pub(super) fn lift(&mut self, job: JobKey, to: InstanceId) {
        let beneath = self
            .tree
            .upwards(self.jobs[job].instance)
            .take_while(|&at| at != to);
        beneath.for_each(|at| self.out.send(Event::JobReturned { at, job }));
    }

    /// For a job that is in no queue, and whose fate is settled.
    #[inline(always)]
    pub(super) fn end(&mut self, job: JobKey) {
        let at = self.jobs[job].instance;
        self.out.send(Event::JobEnded { at, job });
    }

    pub(super) fn reject(&mut self, key: JobKey, why: Rejection) {
        self.jobs[key].fate = Fate::Rejected(why);
        self.jobs.alter_end(key, self.out.now());
        self.end(key);
    }

    /// For a job at the root that will never start. If its user is going to cancel it, it waits
    /// for that outside all queues.
    pub(super) fn give_up(&mut self, key: JobKey, why: Rejection) {
        let job = self.jobs.ticket(key);
        if self.out.is_set(Event::JobCancelled { job }) {
            self.jobs[key].phase = Phase::Blocked
        } else {
            self.reject(key, why)
        }
    }

    /// Tells a fact about a job at the instance that has this matcher.
    #[inline(always)]
    pub(super) fn tell_of<'f>(
        &'f mut self,
        key: JobKey,
        matcher: &'f Matcher,
        fact: impl FnOnce(JobAt<'f>) -> Fact<'f>,
    ) {
        let (jobs, needs) = (&self.jobs, self.requests.needs(self.jobs.request(key)));
        self.out.tell(fact(JobAt {
            key,
            jobs,
            needs,
            matcher,
        }));
    }
}
