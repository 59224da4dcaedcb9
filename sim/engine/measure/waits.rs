//! The distribution of some jobs' waits, in memory that does not follow their number.

use hdrhistogram::Histogram;

use crate::time::Delay;

const DIGITS: u8 = 3;

#[derive(Clone, Debug)]
pub(crate) struct Waits {
    nanos: Histogram<u64>,
    total_s: f64,
    longest: Delay,
}

impl Default for Waits {
    fn default() -> Waits {
        Waits {
            nanos: Histogram::new(DIGITS).expect("it allows up to five digits"),
            total_s: 0.0,
            longest: Delay::ZERO,
        }
    }
}

impl Waits {
    #[inline]
    pub(super) fn add(&mut self, wait: Delay) {
        // It grows to hold any value up to a half of the range, which is 292 years.
        let _it_cannot_fail = self.nanos.record(wait.as_nanos().min(u64::MAX / 4));
        self.total_s += wait.as_secs_f64();
        self.longest = self.longest.max(wait);
    }

    /// In seconds, as are the others. Each is `None` without a job.
    pub(crate) fn mean(&self) -> Option<f64> {
        (!self.nanos.is_empty()).then(|| self.total_s / self.nanos.len() as f64)
    }

    pub(crate) fn longest(&self) -> Option<f64> {
        (!self.nanos.is_empty()).then(|| self.longest.as_secs_f64())
    }

    /// The shortest wait that this part of the jobs did not exceed, to three digits.
    pub(crate) fn quantile(&self, fraction: f64) -> Option<f64> {
        let nanos = self
            .nanos
            .median_equivalent(self.nanos.value_at_quantile(fraction));
        let rounded: f64 = format!("{:.2e}", nanos as f64 / 1e9).parse().ok()?;
        Some(rounded.min(self.longest()?))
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
            let mut waits = Waits::default();
            nanos.iter().for_each(|&wait| waits.add(Delay::from_nanos(wait)));
            nanos.sort_unstable();
            let exact = nanos[((nanos.len() as f64 * fraction).ceil() as usize).max(1) - 1] as f64 / 1e9;
            prop_assert!((waits.quantile(fraction).unwrap() - exact).abs() <= 0.006 * exact);
        }
    }
}
