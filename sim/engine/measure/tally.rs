//! The counts and waits of some of a run's jobs, in little memory, as a log has thousands of groups.

use rustc_hash::FxHashMap;

use super::records::{FinalState, ratio};
use crate::time::{Delay, Time};

/// Run times under this do not count towards a slowdown, as is usual in the literature.
const SLOWDOWN_BOUND_S: f64 = 10.0;

#[inline]
pub(super) fn bounded_slowdown(wait_s: f64, run_s: f64) -> f64 {
    ((wait_s + run_s) / run_s.max(SLOWDOWN_BOUND_S)).max(1.0)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    /// The sum of the next five.
    pub(crate) jobs: u64,
    pub(crate) completed: u64,
    pub(crate) killed: u64,
    pub(crate) rejected: u64,
    pub(crate) cancelled: u64,
    pub(crate) unfinished: u64,
    /// All that follows is of the jobs that started.
    started: u64,
    pub(crate) core_seconds: f64,
    total_wait_s: f64,
    total_slowdown: f64,
    longest_wait: Delay,
    /// How many had each wait, in nanoseconds to three digits.
    waits: FxHashMap<u64, u64>,
}

impl Tally {
    /// `run` is its start and its end, if it started.
    pub(crate) fn add(
        &mut self,
        state: FinalState,
        submit: Time,
        run: Option<(Time, Time)>,
        cores: u32,
    ) {
        self.jobs += 1;
        *match state {
            FinalState::Completed => &mut self.completed,
            FinalState::KilledAtLimit | FinalState::KilledByFailure => &mut self.killed,
            FinalState::Rejected => &mut self.rejected,
            FinalState::Cancelled => &mut self.cancelled,
            FinalState::Unfinished => &mut self.unfinished,
        } += 1;
        let Some((start, end)) = run else { return };
        let (wait, run_s) = (start - submit, (end - start).as_secs_f64());
        self.started += 1;
        self.core_seconds += f64::from(cores) * run_s;
        self.total_wait_s += wait.as_secs_f64();
        self.total_slowdown += bounded_slowdown(wait.as_secs_f64(), run_s);
        self.longest_wait = self.longest_wait.max(wait);
        let unit = 10_u64.pow(wait.as_nanos().max(100).ilog10() - 2);
        let rounded = wait.as_nanos().saturating_add(unit / 2) / unit * unit;
        *self.waits.entry(rounded).or_default() += 1;
    }

    /// Each of these is `None` if no job started.
    pub(crate) fn mean_wait_s(&self) -> Option<f64> {
        ratio(self.total_wait_s, self.started as f64)
    }

    pub(crate) fn mean_slowdown(&self) -> Option<f64> {
        ratio(self.total_slowdown, self.started as f64)
    }

    pub(crate) fn longest_wait_s(&self) -> Option<f64> {
        (self.started > 0).then(|| self.longest_wait.as_secs_f64())
    }

    /// The shortest wait that this part of the jobs did not exceed, to three digits.
    pub(crate) fn wait_quantile_s(&self, fraction: f64) -> Option<f64> {
        let mut waits = Vec::from_iter(&self.waits);
        waits.sort_unstable();
        let (rank, mut seen) = ((self.started as f64 * fraction).ceil() as u64, 0);
        let (&nanos, _) = waits.into_iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(
            self.longest_wait
                .min(Delay::from_nanos(nanos))
                .as_secs_f64(),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn quantiles_are_those_of_a_sort(
            mut nanos in prop::collection::vec((0..45_u32, 0..9000_u64).prop_map(|(e, m)| m << e), 1..100),
            fraction in 0.0..=1.0_f64,
        ) {
            let mut tally = Tally::default();
            for start in nanos.iter().map(|&wait| Time::ZERO + Delay::from_nanos(wait)) {
                tally.add(FinalState::Completed, Time::ZERO, Some((start, start)), 1);
            }
            nanos.sort_unstable();
            let exact = nanos[((nanos.len() as f64 * fraction).ceil() as usize).max(1) - 1] as f64 / 1e9;
            prop_assert!((tally.wait_quantile_s(fraction).unwrap() - exact).abs() <= 0.00501 * exact);
        }
    }
}
