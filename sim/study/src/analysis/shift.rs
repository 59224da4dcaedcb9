//! Tells a change of speed from noise.

use statrs::{
    statistics::{Data, Median},
    stats_tests::{
        Alternative,
        mannwhitneyu::{MannWhitneyUMethod, mannwhitneyu},
    },
};

/// The chance that one test finds a shift where there is none.
const SIGNIFICANCE: f64 = 0.01;

/// How one set of timings lies against another.
pub(crate) struct Shift {
    /// The medians.
    pub(crate) before: f64,
    pub(crate) after: f64,
    /// The chance of timings this slow, were the case slower by just the tolerance.
    pub(crate) p_slower: f64,
    p_faster: f64,
}

impl Shift {
    /// Neither set may be empty. `tolerance` is a fraction.
    pub(crate) fn between(before: &[f64], after: &[f64], tolerance: f64) -> Shift {
        let allowing = |times: &[f64]| -> Vec<f64> {
            times.iter().map(|time| time * (1.0 + tolerance)).collect()
        };
        Shift {
            before: Data::new(before.to_vec()).median(),
            after: Data::new(after.to_vec()).median(),
            p_slower: chance_of_exceeding(after, &allowing(before)),
            p_faster: chance_of_exceeding(before, &allowing(after)),
        }
    }

    pub(crate) fn is_slower(&self) -> bool {
        self.p_slower < SIGNIFICANCE
    }

    pub(crate) fn is_faster(&self) -> bool {
        self.p_faster < SIGNIFICANCE
    }
}

/// The one-sided p-value of Mann and Whitney's U test, by the normal approximation with a
/// continuity correction. It compares ranks, so a few wild timings cannot decide it.
fn chance_of_exceeding(high: &[f64], low: &[f64]) -> f64 {
    let method = MannWhitneyUMethod::AsymptoticInclContinuityCorrection;
    mannwhitneyu(high, low, method, Alternative::Greater).map_or(1.0, |(_, p)| p)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twenty timings within 5% of `centre`, and one that was interrupted.
    fn timings(centre: f64) -> Vec<f64> {
        let steady = (0..20).map(|step| centre * (0.95 + 0.005 * f64::from(step)));
        steady.chain([centre * 30.0]).collect()
    }

    #[test]
    fn only_a_shift_beyond_the_tolerance_counts() {
        let verdict = |centre| {
            let shift = Shift::between(&timings(1.0), &timings(centre), 0.1);
            (shift.is_slower(), shift.is_faster())
        };
        assert_eq!(verdict(1.0), (false, false));
        assert_eq!(verdict(1.1), (false, false));
        assert_eq!(verdict(1.25), (true, false));
        assert_eq!(verdict(0.8), (false, true));
    }

    #[test]
    fn the_p_value_is_the_textbook_one() {
        // U = 25 of 25 pairs, so z = (25 - 12.5 - 0.5) / 4.787 = 2.507.
        let p = chance_of_exceeding(&[6.0, 7.0, 8.0, 9.0, 10.0], &[1.0, 2.0, 3.0, 4.0, 5.0]);
        assert!((p - 0.00609).abs() < 1e-5, "{p}");
    }
}
