//! What each class of a workload asks of a machine, from one pass over its jobs.

use hiersim_base::input::InputError;

use super::{Jobs, MachineSize};

pub struct ClassDemand {
    /// `None` for the jobs that have no class.
    pub name: Option<&'static str>,
    /// The most nodes that one job needs.
    pub widest: u64,
    pub longest_s: f64,
    /// A job counts for its part of the machine's cores or of its GPUs, whichever is larger.
    pub node_seconds: f64,
    /// The most for any job, rounded up. `None` unless every job asks for both.
    pub cores_per_gpu: Option<u64>,
    /// Whether every job comes after another.
    pub is_dependent: bool,
}

#[derive(Default)]
pub struct Classes {
    /// In the order of their first jobs.
    pub all: Vec<ClassDemand>,
    /// Whether jobs of two classes are ever submitted together, so that `--order` has an effect.
    pub share_an_instant: bool,
    /// Whether a class ever comes back after another has begun.
    pub are_mixed: bool,
}

impl Classes {
    /// `None` if there are more than `most`.
    pub fn of(
        mut jobs: Jobs,
        machine: &MachineSize,
        most: usize,
    ) -> Result<Option<Classes>, InputError> {
        let (mut classes, mut previous) = (Classes::default(), None);
        while let Some(job) = jobs.next_job()? {
            let (name, all) = (job.labels.class(), &mut classes.all);
            let at = (all.iter().position(|class| class.name == name)).unwrap_or(all.len());
            if at == most {
                return Ok(None);
            } else if at == all.len() {
                all.push(ClassDemand {
                    name,
                    widest: 0,
                    longest_s: 0.0,
                    node_seconds: 0.0,
                    cores_per_gpu: Some(1),
                    is_dependent: true,
                });
            }
            if let Some((other, submit)) = previous.replace((at, job.submit)) {
                classes.share_an_instant |= other != at && submit == job.submit && !job.is_barrier;
                classes.are_mixed |= at < other;
            }
            let (class, size) = (&mut all[at], jobs.jobspecs().size(job.jobspec));
            let part = (size.cores_on(machine) / machine.cores.max(1) as f64)
                .max(size.gpus as f64 / machine.gpus.max(1) as f64);
            let cores_per_gpu =
                (size.cores > 0 && size.gpus > 0).then(|| size.cores.div_ceil(size.gpus));
            class.widest = class.widest.max(size.nodes_on(machine));
            class.longest_s = class.longest_s.max(job.runtime.as_secs_f64());
            class.node_seconds += part * machine.nodes as f64 * job.runtime.as_secs_f64();
            class.cores_per_gpu = (class.cores_per_gpu.zip(cores_per_gpu)).map(|(a, b)| a.max(b));
            class.is_dependent &= !job.after.is_empty();
        }
        Ok(Some(classes))
    }
}
