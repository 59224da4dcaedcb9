//! Sums up repeated timings, and draws them.

use hiersim_report::Curve;
use statrs::statistics::{Data, Max, Median, Min};

/// Of some repeats of one measurement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spread {
    pub(super) least: f64,
    pub(super) median: f64,
    pub(super) most: f64,
}

impl Spread {
    /// There must be at least one value.
    pub(super) fn of(values: impl IntoIterator<Item = f64>) -> Spread {
        let values = Data::new(Vec::from_iter(values));
        Spread {
            least: values.min(),
            median: values.median(),
            most: values.max(),
        }
    }
}

/// A line through the medians, and an upright stroke over the range of each.
pub(super) fn curves(label: String, series: usize, points: &[(f64, Spread)]) -> Vec<Curve> {
    let range = |&(x, spread): &(f64, Spread)| (x, [spread.least, spread.median, spread.most]);
    Curve::with_ranges(label, series, &Vec::from_iter(points.iter().map(range))).collect()
}
