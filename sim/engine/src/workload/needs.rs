//! Which of a machine's nodes a workload's jobs can use.

use std::sync::Arc;

use hiersim_base::input::InputError;
use hiersim_resource::machine::{Machine, NodeNeed, NodeOrder, NodeSize, NodeUse};

use super::{
    JobspecId, MachineSize, Workload, WorkloadOptions,
    size::{Jobspecs, Size},
};

/// Of a synthetic workload, this many jobs show all its requests.
const MOST_DRAWN: u64 = 1 << 20;

/// Those of the jobs of one stream.
pub(super) struct Needs<'a> {
    machine: &'a MachineSize,
    pub(super) nodes: NodeUse<'a>,
    /// By jobspec, once it has been seen.
    fits: Vec<Option<bool>>,
}

impl<'a> Needs<'a> {
    pub(super) fn new(machine: &'a Machine, size: &'a MachineSize) -> Needs<'a> {
        Needs {
            machine: size,
            nodes: NodeUse::new(machine),
            fits: Vec::new(),
        }
    }

    /// Returns false if the machine is known to be too small for it.
    pub(super) fn add(&mut self, jobspecs: &Jobspecs, id: JobspecId) -> bool {
        let at = id.0 as usize;
        self.fits.resize(self.fits.len().max(at + 1), None);
        *self.fits[at].get_or_insert_with(|| {
            !jobspecs.size(id).exceeds(self.machine)
                && (self.machine.nodes == 0 || self.nodes.add(need_of(jobspecs, id)))
        })
    }
}

fn need_of(jobspecs: &Jobspecs, id: JobspecId) -> NodeNeed {
    let (size, jobspec) = (jobspecs.size(id), jobspecs.jobspec(id));
    let nodes = Size::of_jobspec(jobspec).nodes;
    let each = match nodes {
        // It may be spread in any way. If it is over several nodes, only some need have GPUs.
        0 => NodeSize {
            gpus: u64::from(size.gpus > 0 && size.nodes == 0),
            ..NodeSize::default()
        },
        _ => NodeSize {
            gpus: size.gpus / nodes,
            cores: size.cores / nodes,
            memory: jobspecs.memory(id).unwrap_or(0.0) as u64 / nodes,
        },
    };
    NodeNeed {
        constraint: jobspec.constraint.clone(),
        each,
        nodes: nodes.max(1),
    }
}

impl Workload {
    /// That of the whole machine. It takes a pass over the jobs, unless the nodes are all alike and
    /// in no partitions: then it is `None`.
    #[doc(hidden)]
    pub fn node_order(
        &self,
        machine: &Machine,
        seed: u64,
    ) -> Result<Option<NodeOrder>, InputError> {
        let whole = machine.whole();
        if whole.is_uniform() {
            return Ok(None);
        }
        let size = MachineSize::of(whole);
        let mut jobs = self.jobs(&size, seed)?;
        if self.is_synthetic() && jobs.total() > Some(MOST_DRAWN) {
            let fewer = WorkloadOptions {
                njobs: Some(MOST_DRAWN),
                ..self.options().clone()
            };
            jobs = self.with_options(&fewer)?.jobs(&size, seed)?;
        }
        let mut needs = Needs::new(whole, &size);
        while let Some(job) = jobs.next_job()? {
            needs.add(jobs.jobspecs(), job.jobspec);
        }
        Ok(Some(needs.nodes.order()))
    }

    /// As [`Machine::with_nodes`], but it prefers nodes that the jobs can use.
    #[doc(hidden)]
    pub fn allocation(
        &self,
        machine: &Arc<Machine>,
        count: u64,
        seed: u64,
    ) -> Result<Arc<Machine>, InputError> {
        if machine.is_for_jobs() {
            return machine.with_nodes(count);
        }
        match self.node_order(machine, seed)? {
            Some(order) => machine.with_first(&order, count),
            None => machine.with_nodes(count),
        }
    }
}
