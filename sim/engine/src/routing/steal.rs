//! `steal`: to the children in turn, and then those with room take queued jobs from their siblings.

use super::{Children, Handover, Router, round_robin::RoundRobin};
use crate::policy::PolicyError;
use crate::queue::WaitingJob;
use hiersim_base::time::Time;

#[derive(Default)]
pub(super) struct Steal(RoundRobin);

impl Router for Steal {
    fn route(
        &mut self,
        job: &WaitingJob,
        children: &mut Children,
        now: Time,
    ) -> Result<Option<usize>, PolicyError> {
        self.0.route(job, children, now)
    }

    fn handover(&self) -> Handover {
        Handover::Steal
    }
}
