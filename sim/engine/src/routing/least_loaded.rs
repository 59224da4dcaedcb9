//! `least-loaded`: to the child with the least work for each core, as far as the parent has heard.

use super::{Children, Router};
use crate::policy::PolicyError;
use crate::queue::WaitingJob;
use hiersim_base::time::Time;

#[derive(Default)]
pub(super) struct LeastLoaded {}

impl Router for LeastLoaded {
    fn route(
        &mut self,
        _: &WaitingJob,
        children: &mut Children,
        _: Time,
    ) -> Result<Option<usize>, PolicyError> {
        Ok(children.least_loaded())
    }
}
