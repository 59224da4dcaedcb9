//! How a chart writes numbers, and the one unit in which it gives a set of times.

use hiersim_base::time::{TIME_UNITS, three_digits, time_unit};

/// Three significant digits, or a whole number with commas. Ten million and more have an SI prefix.
pub fn readable_number(value: f64) -> String {
    let prefixes = [(1e12, 1e12, "T"), (1e9, 1e9, "G"), (1e7, 1e6, "M")];
    if let Some((_, unit, prefix)) = prefixes.into_iter().find(|prefix| value >= prefix.0) {
        return format!("{}{prefix}", three_digits(value / unit));
    }
    let mut text = three_digits(value);
    let whole = text.find('.').unwrap_or(text.len());
    for end in (1..whole).rev().skip(2).step_by(3) {
        text.insert(end, ',');
    }
    text
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Unit {
    /// In seconds, if it is one of time.
    pub(super) length: f64,
    pub(super) name: &'static str,
}

impl Unit {
    pub(super) const NONE: Unit = Unit {
        length: 1.0,
        name: "",
    };

    /// For times that are of one size.
    pub(super) fn of_time(seconds: f64) -> Unit {
        let (length, name) = time_unit(seconds);
        Unit { length, name }
    }

    /// For times that may span decades: the largest in which the least is no tiny fraction, unless
    /// the most would then be huge.
    pub(super) fn of_times(least: f64, most: f64) -> Unit {
        let suits = |&&(shortest, length, _): &&(f64, f64, &str)| {
            // Tenths of a minute or an hour are hard to picture.
            let fewest = if length > 1.0 { 1.0 } else { 0.1 };
            shortest <= most && (least / length >= fewest || most / length >= 1000.0)
        };
        let &(_, length, name) = TIME_UNITS.iter().find(suits).unwrap_or(&(0.0, 1.0, "s"));
        Unit { length, name }
    }

    pub(super) fn number(self, value: f64) -> String {
        readable_number(value / self.length)
    }

    /// With the unit's name.
    pub(super) fn amount(self, value: f64) -> String {
        let text = format!("{} {}", self.number(value), self.name);
        text.trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_or_are_whole() {
        let shown = [0.0, 12.345, 999.9, 65_536.0, 1_572_864.0, 2.5e7, 0.002].map(readable_number);
        assert_eq!(
            shown,
            ["0", "12.3", "1,000", "65,536", "1,572,864", "25M", "0.002"]
        );
    }

    #[test]
    fn times_that_stand_together_share_a_unit() {
        for (times, expected) in [
            ([119.0, 272.4], ["1.98 min", "4.54 min"]),
            ([0.000_35, 0.0032], ["0.35 ms", "3.2 ms"]),
            ([650.0, 10_068.0], ["10.8 min", "168 min"]),
            ([1.6, 10_068.0], ["1.6 s", "10,068 s"]),
            ([0.001, 4000.0], ["0.001 s", "4,000 s"]),
        ] {
            let unit = Unit::of_times(times[0], times[1]);
            assert_eq!(times.map(|time| unit.amount(time)), expected);
        }
    }
}
