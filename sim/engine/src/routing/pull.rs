//! `pull`: the parent keeps its jobs until the least loaded child has room.

use super::{Children, Handover, Router};
use crate::policy::PolicyError;
use crate::queue::WaitingJob;
use hiersim_base::time::Time;

#[derive(Default)]
pub(super) struct Pull {}

impl Router for Pull {
    fn route(
        &mut self,
        job: &WaitingJob,
        children: &mut Children,
        _: Time,
    ) -> Result<Option<usize>, PolicyError> {
        let cores = u64::from(job.cores.max(1));
        Ok(children.least_loaded().filter(|&child| {
            let child = children.all()[child];
            let ahead = (children.pull_depth).saturating_mul(u64::from(child.leaves) * cores);
            child.load == 0 || child.load + cores <= ahead.saturating_add(child.cores_up.into())
        }))
    }

    fn handover(&self) -> Handover {
        Handover::Pull
    }
}
