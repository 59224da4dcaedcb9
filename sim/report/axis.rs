//! Chooses an axis's range and ticks, and maps values to positions.

use super::canvas::{Align, Canvas, GRID, INK, TEXT_SIZE};

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    /// With the unit.
    pub(super) label: String,
    is_logarithmic: bool,
}

impl Axis {
    /// Starts at zero.
    pub(crate) fn linear(label: &str) -> Axis {
        Axis::new(label, false)
    }

    /// Values that are not positive are left out.
    pub(crate) fn logarithmic(label: &str) -> Axis {
        Axis::new(label, true)
    }

    /// Logarithmic if the values are spread too widely for the small ones to be told apart.
    pub(crate) fn suiting(label: &str, values: impl IntoIterator<Item = f64>) -> Axis {
        let (least, most) = extremes(values).unwrap_or((0.0, 0.0));
        Axis::new(label, least > 0.0 && most / least > 30.0)
    }

    fn new(label: &str, is_logarithmic: bool) -> Axis {
        let label = label.to_owned();
        Axis {
            label,
            is_logarithmic,
        }
    }

    pub(super) fn can_show(&self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !self.is_logarithmic)
    }

    /// `from` is the position of the low end, and `to` that of the high end.
    pub(super) fn fit(&self, values: impl IntoIterator<Item = f64>, from: f64, to: f64) -> Scale {
        let (least, most) =
            extremes(values.into_iter().filter(|&v| self.can_show(v))).unwrap_or((1.0, 1.0));
        let (low, high, ticks) = match self.is_logarithmic {
            true => logarithmic_ticks(least, most),
            false => linear_ticks(if most > 0.0 { most } else { 1.0 }),
        };
        Scale {
            is_logarithmic: self.is_logarithmic,
            low,
            high,
            ticks,
            from,
            to,
        }
    }
}

fn extremes(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    values
        .into_iter()
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

fn linear_ticks(most: f64) -> (f64, f64, Vec<f64>) {
    let magnitude = 10_f64.powf((most / 7.0).log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|m| m * magnitude)
        .into_iter()
        .find(|step| most / step <= 7.0);
    let step = step.unwrap_or(10.0 * magnitude);
    let count = (most * 1.02 / step).ceil();
    (
        0.0,
        count * step,
        (0..=count as u32)
            .map(|index| f64::from(index) * step)
            .collect(),
    )
}

fn logarithmic_ticks(least: f64, most: f64) -> (f64, f64, Vec<f64>) {
    let padding = (most / least)
        .powf(0.04)
        .max(if most / least < 3.0 { 1.8 } else { 1.15 });
    let (low, high) = (least / padding, most * padding);
    let decades = (high / low).log10();
    let mantissas: &[f64] = if decades < 2.6 {
        &[1.0, 2.0, 5.0]
    } else {
        &[1.0]
    };
    let exponents = (low.log10().floor() as i32..=high.log10().ceil() as i32)
        .step_by((decades / 9.0).ceil() as usize);
    let ticks =
        exponents.flat_map(|exponent| mantissas.iter().map(move |m| m * 10_f64.powi(exponent)));
    (
        low,
        high,
        ticks.filter(|tick| (low..=high).contains(tick)).collect(),
    )
}

pub(super) struct Scale {
    is_logarithmic: bool,
    low: f64,
    high: f64,
    ticks: Vec<f64>,
    pub(super) from: f64,
    pub(super) to: f64,
}

impl Scale {
    pub(super) fn position(&self, value: f64) -> f64 {
        let part = match self.is_logarithmic {
            true => (value / self.low).ln() / (self.high / self.low).ln(),
            false => (value - self.low) / (self.high - self.low),
        };
        self.from + (self.to - self.from) * part.clamp(0.0, 1.0)
    }

    /// Each tick's position and label.
    pub(super) fn ticks(&self) -> impl Iterator<Item = (f64, String)> + '_ {
        self.ticks
            .iter()
            .map(|&tick| (self.position(tick), short_number(tick)))
    }

    /// Draws it along the bottom of a plot, with grid lines up to `top`.
    pub(super) fn draw_horizontally(
        &self,
        canvas: &mut Canvas,
        label: &str,
        top: f64,
        bottom: f64,
    ) {
        for (x, text) in self.ticks() {
            canvas.line([(x, top), (x, bottom)], 0.75, GRID);
            canvas.line([(x, bottom), (x, bottom + 4.0)], 1.0, INK);
            canvas.text(text, (x, bottom + 15.0), Align::Centre, TEXT_SIZE, INK);
        }
        canvas.line([(self.from, bottom), (self.to, bottom)], 1.0, INK);
        let middle = (self.from + self.to) / 2.0;
        canvas.text(
            label.to_owned(),
            (middle, bottom + 38.0),
            Align::Centre,
            TEXT_SIZE + 1.0,
            INK,
        );
        canvas.height = bottom + 44.0;
    }
}

/// Three significant digits, with an SI prefix where that is shorter.
pub(crate) fn short_number(value: f64) -> String {
    const PREFIXES: [(f64, &str); 7] = [
        (1e12, "T"),
        (1e9, "G"),
        (1e6, "M"),
        (1e3, "k"),
        (1.0, ""),
        (1e-6, "µ"),
        (1e-9, "n"),
    ];
    let has_prefix = |&&(unit, _): &&(f64, &str)| {
        value.abs()
            >= if unit == 1.0 {
                0.000_999
            } else {
                unit * 0.999_5
            }
    };
    let &(unit, prefix) = PREFIXES.iter().find(has_prefix).unwrap_or(&(1.0, ""));
    let scaled = value / unit;
    let places = (2.0 - scaled.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    let digits = format!("{scaled:.places$}");
    let digits = if places > 0 {
        digits.trim_end_matches('0').trim_end_matches('.')
    } else {
        &digits
    };
    format!("{digits}{prefix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let shown =
            [0.0, 5.0, 100.0, 12.345, 999.9, 65_536.0, 2.5e6, 0.002, 3e-5].map(short_number);
        assert_eq!(
            shown,
            [
                "0", "5", "100", "12.3", "1k", "65.5k", "2.5M", "0.002", "30µ"
            ]
        );
    }

    #[test]
    fn every_range_gets_ticks_and_holds_its_values() {
        for values in [
            [1.0, 1.0],
            [0.0, 0.0],
            [3.0, 4.0],
            [1e-7, 1e9],
            [64.0, 65_536.0],
        ] {
            for axis in [Axis::linear(""), Axis::logarithmic("")] {
                let scale = axis.fit(values, 0.0, 1.0);
                assert!((1..=12).contains(&scale.ticks.len()), "{values:?}");
                assert!(scale.high >= values[1] && scale.high > scale.low);
            }
        }
    }
}
