//! `random`: to any child that can take the job, with equal chances.

use super::{Children, Handover, Router};
use crate::policy::PolicyError;
use crate::queue::WaitingJob;
use hiersim_base::time::Time;

#[derive(Default)]
pub(super) struct Random {}

impl Router for Random {
    fn route(
        &mut self,
        _: &WaitingJob,
        children: &mut Children,
        _: Time,
    ) -> Result<Option<usize>, PolicyError> {
        let all = 0..children.all().len();
        // A job that no child takes uses up no random number.
        if !all.clone().any(|child| children.can_take(child)) {
            return Ok(None);
        }
        let first_try = children.draw(all.len());
        if children.can_take(first_try) {
            return Ok(Some(first_try));
        }
        let able: Vec<usize> = all.filter(|&child| children.can_take(child)).collect();
        Ok(Some(able[children.draw(able.len())]))
    }

    fn handover(&self) -> Handover {
        Handover::Blind
    }
}
