//! The distribution of some jobs' waits, in under half a megabyte however many they are.

use hdrhistogram::Histogram;
use hiersim_base::time::Delay;

use super::records::ratio;

const DIGITS: u8 = 3;
/// This many take about the room of a histogram. A log has thousands of groups, most of them small.
const MOST_LISTED: usize = if cfg!(test) { 40 } else { 1 << 15 };

#[derive(Clone, Debug, Default)]
pub struct Waits {
    nanos: Nanos,
    count: u64,
    total_s: f64,
    longest: Delay,
}

#[derive(Clone, Debug)]
enum Nanos {
    Listed(Vec<u64>),
    Counted(Box<Histogram<u64>>),
}

impl Default for Nanos {
    fn default() -> Nanos {
        Nanos::Listed(Vec::new())
    }
}

impl Nanos {
    #[inline]
    fn add(&mut self, nanos: u64) {
        match self {
            // It grows to hold any value up to a half of the range, which is 292 years.
            Nanos::Counted(histogram) => histogram.record(nanos.min(u64::MAX / 4)).unwrap_or(()),
            Nanos::Listed(list) => {
                list.push(nanos);
                if list.len() == MOST_LISTED {
                    *self = Nanos::counted(list);
                }
            }
        }
    }

    #[cold]
    fn counted(list: &[u64]) -> Nanos {
        let histogram = Histogram::new(DIGITS).expect("it allows up to five digits");
        let mut counted = Nanos::Counted(Box::new(histogram));
        list.iter().for_each(|&nanos| counted.add(nanos));
        counted
    }

    /// There must be some.
    fn quantile(&self, fraction: f64) -> u64 {
        match self {
            Nanos::Counted(all) => all.median_equivalent(all.value_at_quantile(fraction)),
            Nanos::Listed(list) => {
                let rank = ((list.len() as f64 * fraction).ceil() as usize).max(1);
                *list.clone().select_nth_unstable(rank - 1).1
            }
        }
    }
}

impl Waits {
    #[inline]
    pub(super) fn add(&mut self, wait: Delay) {
        self.nanos.add(wait.as_nanos());
        self.count += 1;
        self.total_s += wait.as_secs_f64();
        self.longest = self.longest.max(wait);
    }

    pub(super) fn count(&self) -> u64 {
        self.count
    }

    /// In seconds, as are the others. Each is `None` without a job.
    pub fn mean(&self) -> Option<f64> {
        ratio(self.total_s, self.count as f64)
    }

    pub fn longest(&self) -> Option<f64> {
        (self.count > 0).then(|| self.longest.as_secs_f64())
    }

    /// The shortest wait that this part of the jobs did not exceed, to three digits.
    pub fn quantile(&self, fraction: f64) -> Option<f64> {
        let longest = self.longest()?;
        let seconds = self.nanos.quantile(fraction) as f64 / 1e9;
        Some(longest.min(format!("{seconds:.2e}").parse().ok()?))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(50))]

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
