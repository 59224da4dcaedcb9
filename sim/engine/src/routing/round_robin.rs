//! `round-robin`: to the children in turn, and in proportion to their cores.

use super::{Children, Handover, Router};
use crate::policy::PolicyError;
use crate::queue::WaitingJob;
use hiersim_base::time::Time;

/// Turns come in cycles of rounds. In a round, a child has a turn if it has more cores than the
/// threshold, which rises from 0 by the greatest common divisor of the children's cores.
#[derive(Default)]
pub(super) struct RoundRobin {
    next: usize,
    threshold: u32,
    /// The threshold's step, and the most cores of any child. Known from the first job on.
    cycle: Option<(u32, u32)>,
}

impl Router for RoundRobin {
    fn route(
        &mut self,
        _: &WaitingJob,
        children: &mut Children,
        _: Time,
    ) -> Result<Option<usize>, PolicyError> {
        let all = children.all();
        let (step, most_cores) = *self.cycle.get_or_insert_with(|| {
            let cores = || all.iter().map(|child| child.cores);
            (
                cores().fold(0, greatest_common_divisor).max(1),
                cores().max().unwrap_or(0),
            )
        });
        // A job that no child takes uses up no turn.
        let (mut next, mut threshold) = (self.next, self.threshold);
        let (mut passed, mut any_could) = (0, false);
        while passed < all.len() || any_could {
            let (child, has_turn) = (next, threshold == 0 || all[next].cores > threshold);
            (next, passed) = (next + 1, passed + 1);
            if next == all.len() {
                next = 0;
                threshold = Some(threshold + step)
                    .filter(|&raised| raised < most_cores)
                    .unwrap_or(0);
            }
            if children.can_take(child) {
                if has_turn {
                    (self.next, self.threshold) = (next, threshold);
                    return Ok(Some(child));
                }
                any_could = true;
            }
        }
        Ok(None)
    }

    fn handover(&self) -> Handover {
        Handover::Blind
    }
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    match b {
        0 => a,
        _ => greatest_common_divisor(b, a % b),
    }
}
