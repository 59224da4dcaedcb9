//! The load that a stream of jobs offers a machine.

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};

use super::{
    job::Job,
    size::{Jobspecs, MachineSize},
};

/// The work that jobs bring, and the span of time over which they bring it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offered {
    core_seconds: f64,
    first: Option<Time>,
    pub(super) span: Delay,
}

impl Offered {
    pub(super) fn add(&mut self, job: &Job, jobspecs: &Jobspecs) {
        self.core_seconds += jobspecs.work(job);
        self.span = job.submit - *self.first.get_or_insert(job.submit);
    }

    /// `None` if the jobs all come at once.
    pub(super) fn load(&self, machine: &MachineSize) -> Option<f64> {
        let capacity = machine.cores as f64 * self.span.as_secs_f64();
        (capacity > 0.0).then(|| self.core_seconds / capacity)
    }

    /// The factor on all gaps that makes the load `target`.
    pub(super) fn stretch_for(
        &self,
        target: f64,
        machine: &MachineSize,
    ) -> Result<f64, InputError> {
        let cause = match self.load(machine) {
            Some(0.0) => "no job that fits the machine takes any time",
            Some(load) => return Ok(load / target),
            None => "all the jobs are submitted at one instant",
        };
        Err(InputError::new(
            format!("the load cannot be set, because {cause}"),
            "leave out --load",
        ))
    }
}
