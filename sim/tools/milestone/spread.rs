//! Sums up repeated timings, and draws them.

use crate::report::{Curve, Look};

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
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        Spread {
            least: values[0],
            median: values[last / 2].midpoint(values[last.div_ceil(2)]),
            most: values[last],
        }
    }
}

/// A line through the medians, and an upright stroke over the range of each.
pub(super) fn curves(label: String, series: usize, points: &[(f64, Spread)]) -> Vec<Curve> {
    let stroke = |&(x, spread): &(f64, Spread)| Curve {
        label: String::new(),
        series,
        look: Look::Plain,
        points: vec![(x, spread.least), (x, spread.most)],
    };
    let medians = Curve {
        label,
        series,
        look: Look::Marked,
        points: points.iter().map(|&(x, s)| (x, s.median)).collect(),
    };
    points.iter().map(stroke).chain([medians]).collect()
}

/// Two or three digits, in the unit that suits them.
pub(super) fn readable_time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let fitting = units.into_iter().find(|&(unit, _)| seconds >= unit);
    let (unit, name) = fitting.unwrap_or((1e-9, "ns"));
    let value = seconds / unit;
    format!("{value:.*} {name}", usize::from(value < 10.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_number_lies_between_the_middle_two() {
        let spread = Spread::of([9.0, 1.0, 4.0, 2.0]);
        assert_eq!((spread.least, spread.median, spread.most), (1.0, 3.0, 9.0));
        assert_eq!(Spread::of([9.0, 1.0, 4.0]).median, 4.0);
    }

    #[test]
    fn times_take_the_unit_that_suits_them() {
        let shown = [2.5, 0.0016408, 250e-6, 4e-8].map(readable_time);
        assert_eq!(shown, ["2.5 s", "1.6 ms", "250 µs", "40 ns"]);
    }
}
