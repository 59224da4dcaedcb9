//! What a workload's jobs ask for, for a scheduler other than the simulated one.

use hiersim_base::{input::InputError, time::Delay};
use hiersim_resource::jobspec::Jobspec;

use super::{MachineSize, Workload, grain::Grain};

impl Workload {
    /// Calls `take` for each job in order of submission, until it returns false. It gets the job's
    /// request, its limit or else its run time, and the cores that it keeps from others. Memory is
    /// in the machine's own unit.
    #[doc(hidden)]
    pub fn each_request(
        &self,
        machine: &MachineSize,
        seed: u64,
        mut take: impl FnMut(&Jobspec, Delay, f64) -> bool,
    ) -> Result<(), InputError> {
        let mut jobs = self.jobs_at(Grain::of(machine), machine, seed)?;
        while let Some(job) = jobs.next_job()? {
            let cores = jobs.jobspecs().size(job.jobspec).cores_on(machine);
            let duration = job.limit.unwrap_or(job.runtime);
            if !take(jobs.jobspec(job.jobspec), duration, cores) {
                break;
            }
        }
        Ok(())
    }
}
