//! The counts and waits of some of a run's jobs, in little memory, as a log has thousands of groups.

use hiersim_base::time::Time;

use super::{
    records::{FinalState, ratio},
    waits::Waits,
};

/// Run times under this do not count towards a slowdown, as is usual in the literature.
const SLOWDOWN_BOUND_S: f64 = 10.0;

#[inline]
fn bounded_slowdown(wait_s: f64, run_s: f64) -> f64 {
    ((wait_s + run_s) / run_s.max(SLOWDOWN_BOUND_S)).max(1.0)
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The sum of the next five.
    pub jobs: u64,
    pub completed: u64,
    pub killed: u64,
    pub rejected: u64,
    pub cancelled: u64,
    pub unfinished: u64,
    /// All that follows is of the jobs that started.
    pub core_seconds: f64,
    pub waits: Waits,
    total_slowdown: f64,
}

impl Tally {
    /// `run` is its start and its end, if it started.
    pub fn add(&mut self, state: FinalState, submit: Time, run: Option<(Time, Time)>, cores: u32) {
        self.jobs += 1;
        *match state {
            FinalState::Completed => &mut self.completed,
            FinalState::KilledAtLimit | FinalState::KilledByFailure | FinalState::Failed => {
                &mut self.killed
            }
            FinalState::Rejected => &mut self.rejected,
            FinalState::Cancelled => &mut self.cancelled,
            FinalState::Unfinished => &mut self.unfinished,
        } += 1;
        let Some((start, end)) = run else { return };
        let (wait, run_s) = (start - submit, (end - start).as_secs_f64());
        self.core_seconds += f64::from(cores) * run_s;
        self.waits.add(wait);
        self.total_slowdown += bounded_slowdown(wait.as_secs_f64(), run_s);
    }

    /// `None` if no job started.
    pub fn mean_slowdown(&self) -> Option<f64> {
        ratio(self.total_slowdown, self.waits.count() as f64)
    }
}
