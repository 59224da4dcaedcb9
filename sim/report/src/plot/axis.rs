//! Fits an axis to its values, and has plotters draw a pair of axes.

use std::ops::Range;

use hiersim_base::time::{readable_time, three_digits, time_unit};
use plotters::{
    coord::{
        Shift,
        ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter},
        types::RangedCoordf64,
    },
    prelude::*,
};

use super::style::{Drawn, GRID, INK, TEXT_SIZE, fitted, font, pixels, points, stroke, text_width};

/// Of the ticks and the label beneath a plot.
pub(super) const X_AXIS_HEIGHT: f64 = 46.0;
const WIDEST_LABEL: f64 = 500.0;

/// A label that ends in ` (s)` makes an axis of time, which shows the unit that suits its values.
#[derive(Clone, Debug)]
pub struct Axis {
    label: String,
    is_time: bool,
    is_logarithmic: bool,
}

impl Axis {
    /// Starts at zero.
    pub fn linear(label: &str) -> Axis {
        Axis::new(label, false)
    }

    /// Values that are not positive are left out.
    pub fn logarithmic(label: &str) -> Axis {
        Axis::new(label, true)
    }

    /// Logarithmic if the values are spread too widely for the small ones to be told apart.
    pub fn suiting(label: &str, values: impl IntoIterator<Item = f64>) -> Axis {
        let (least, most) = extremes(values).unwrap_or((0.0, 0.0));
        Axis::new(label, least > 0.0 && most / least > 30.0)
    }

    fn new(label: &str, is_logarithmic: bool) -> Axis {
        let quantity = label.strip_suffix(" (s)");
        Axis {
            label: fitted(quantity.unwrap_or(label), TEXT_SIZE, WIDEST_LABEL),
            is_time: quantity.is_some(),
            is_logarithmic,
        }
    }

    pub(super) fn can_show(&self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !self.is_logarithmic)
    }

    /// A value as it is written beside its mark.
    pub(super) fn caption(&self, value: f64) -> String {
        if self.is_time {
            readable_time(value)
        } else {
            short_number(value)
        }
    }

    pub(super) fn fit(&self, values: impl IntoIterator<Item = f64>) -> Scale {
        let shown = values.into_iter().filter(|&value| self.can_show(value));
        let (least, most) = extremes(shown).unwrap_or((1.0, 1.0));
        if self.is_logarithmic {
            self.logarithmic_scale(least, most)
        } else {
            self.linear_scale(if most > 0.0 { most } else { 1.0 })
        }
    }

    fn linear_scale(&self, most: f64) -> Scale {
        let (unit, label) = match time_unit(most) {
            (length, name) if self.is_time => (length, format!("{} ({name})", self.label)),
            _ => (1.0, self.label.clone()),
        };
        // The axis goes on to the next tick.
        let step = RangedCoordf64::from(0.0..most / unit).key_points(8)[1];
        let steps = (1.02 * most / unit / step).ceil() as u32;
        let ticks = (0..=steps).map(|index| f64::from(index) * step);
        Scale {
            label,
            is_logarithmic: false,
            range: 0.0..f64::from(steps) * step * unit,
            ticks: ticks.map(|at| (at * unit, short_number(at))).collect(),
        }
    }

    /// Plotters ticks either each power of ten or all nine multiples of it, and knows no minutes.
    fn logarithmic_scale(&self, least: f64, most: f64) -> Scale {
        let padding = (most / least).powf(0.04);
        let padding = padding.max(if most / least < 3.0 { 1.8 } else { 1.15 });
        let range = least / padding..most * padding;
        let decades = (range.end / range.start).log10();
        let multiples = &[1.0, 2.0, 5.0][..if decades < 2.6 { 3 } else { 1 }];
        let round = || (-15..=18).flat_map(|e| multiples.iter().map(move |m| m * 10_f64.powi(e)));
        let mut ticks: Vec<f64> = round().collect();
        // Each unit takes over from the last, and leaves room before its first tick.
        for unit in [60.0, 3600.0, 86_400.0]
            .into_iter()
            .filter(|_| self.is_time)
        {
            ticks.retain(|&tick| tick < unit * if decades < 2.6 { 0.45 } else { 0.4 });
            ticks.extend(round().filter(|&count| count >= 1.0).map(|n| n * unit));
        }
        ticks.retain(|tick| range.contains(tick));
        let ticks = ticks.into_iter().step_by((decades / 9.0).ceil() as usize);
        Scale {
            label: self.label.clone(),
            is_logarithmic: true,
            ticks: ticks.map(|tick| (tick, self.caption(tick))).collect(),
            range,
        }
    }
}

fn extremes(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let pairs = values.into_iter().map(|value| (value, value));
    pairs.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Three significant digits, with an SI prefix where that is shorter.
fn short_number(value: f64) -> String {
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let fitting = prefixes
        .into_iter()
        .find(|(unit, _)| value >= unit * 0.9995);
    let (unit, prefix) = fitting.unwrap_or((1.0, ""));
    format!("{}{prefix}", three_digits(value / unit))
}

/// An axis with its range and ticks, as a coordinate of plotters'. One type serves every kind of
/// axis, so that plotters' generic code is compiled once and not for each pair of kinds.
pub(super) struct Scale {
    label: String,
    is_logarithmic: bool,
    pub(super) range: Range<f64>,
    ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Has the first name at 0, the next at -1, and so on downwards.
    pub(super) fn of_rows(names: Vec<String>) -> Scale {
        Scale {
            label: String::new(),
            is_logarithmic: false,
            range: 0.35 - names.len() as f64..0.65,
            ticks: (0..).map(|row| -f64::from(row)).zip(names).collect(),
        }
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        let value = value.clamp(self.range.start, self.range.end);
        if self.is_logarithmic {
            LogCoord::from(self.range().log_scale()).map(&value, limit)
        } else {
            RangedCoordf64::from(self.range()).map(&value, limit)
        }
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let is_bold = !hint.weight().allow_light_points();
        let ticks = self.ticks.iter().filter(|_| is_bold);
        ticks.map(|&(value, _)| value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.0 == *value);
        tick.map_or(String::new(), |(_, text)| text.clone())
    }
}

/// Draws both axes and the grid. `left` and `right` are the room to each side of the plot.
pub(super) fn draw_axes<'a, B: DrawingBackend<ErrorType: 'static>>(
    area: &'a DrawingArea<B, Shift>,
    [mut x, y]: [Scale; 2],
    [left, right]: [f64; 2],
) -> Drawn<ChartContext<'a, B, Cartesian2d<Scale, Scale>>> {
    // Where the labels of the ticks would run together, only some ticks stay.
    let widths = x
        .ticks
        .iter()
        .map(|tick| text_width(&tick.1, TEXT_SIZE) + 10.0);
    let needed = widths.fold(0.0, f64::max) * x.ticks.len().saturating_sub(1) as f64;
    let every = (needed / (points(area.dim_in_pixel().0) - left - right)).ceil();
    x.ticks = x
        .ticks
        .into_iter()
        .step_by((every as usize).max(1))
        .collect();
    let (x_label, y_label) = (x.label.clone(), y.label.clone());
    let mut chart = ChartBuilder::on(area)
        .margin_top(pixels(4.0))
        .margin_right(pixels(right))
        .x_label_area_size(pixels(X_AXIS_HEIGHT))
        .y_label_area_size(pixels(left))
        .build_cartesian_2d(x, y)?;
    let mut mesh = chart.configure_mesh();
    if y_label.is_empty() {
        mesh.disable_y_mesh()
    } else {
        mesh.y_desc(y_label)
    };
    mesh.x_desc(x_label)
        .axis_desc_style(font(TEXT_SIZE + 1.0, INK))
        .label_style(font(TEXT_SIZE, INK))
        .axis_style(stroke(INK, 1.0))
        .bold_line_style(stroke(GRID, 0.75))
        .set_all_tick_mark_size(pixels(4.0))
        .draw()?;
    Ok(chart)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(axis: Axis, values: [f64; 2]) -> (String, String) {
        let scale = axis.fit(values);
        let texts: Vec<_> = scale.ticks.into_iter().map(|tick| tick.1).collect();
        (scale.label, texts.join(", "))
    }

    #[test]
    fn numbers_keep_three_digits() {
        let shown = [0.0, 100.0, 12.345, 999.9, 65_536.0, 2.5e6, 0.002].map(short_number);
        assert_eq!(shown, ["0", "100", "12.3", "1k", "65.5k", "2.5M", "0.002"]);
    }

    #[test]
    fn times_are_ticked_in_units_that_people_read() {
        let (label, texts) = ticks(Axis::linear("Wait (s)"), [0.0, 350_000.0]);
        assert_eq!((&*label, &*texts), ("Wait (days)", "0, 1, 2, 3, 4, 5"));
        let (label, texts) = ticks(Axis::logarithmic("Wait (s)"), [0.1, 1e6]);
        assert_eq!(label, "Wait");
        assert_eq!(
            texts,
            "100 ms, 1 s, 10 s, 60 s, 10 min, 60 min, 24 h, 10 days"
        );
    }

    #[test]
    fn every_range_gets_ticks_and_holds_its_values() {
        let ranges = [
            [1.0, 1.0],
            [0.0, 0.0],
            [3.0, 4.0],
            [1e-7, 1e9],
            [1e-9, 1e-9],
            [64.0, 65_536.0],
        ];
        for values in ranges {
            for label in ["Jobs", "Wait (s)"] {
                for axis in [Axis::linear(label), Axis::logarithmic(label)] {
                    let Scale { range, ticks, .. } = axis.fit(values);
                    assert!((1..=12).contains(&ticks.len()), "{values:?}");
                    assert!(range.end >= values[1] && range.end > range.start);
                }
            }
        }
    }
}
