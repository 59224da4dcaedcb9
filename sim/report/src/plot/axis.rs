//! Fits an axis to its values, and has plotters draw a pair of axes.

use std::ops::Range;

use plotters::{
    coord::{
        Shift,
        ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter},
        types::RangedCoordf64,
    },
    prelude::*,
};

use super::{
    numbers::Unit,
    style::{
        Drawn, FAINT_GRID, GRID, INK, TEXT_SIZE, fitted, font, pixels, points, stroke, text_width,
    },
};

/// Of the ticks and the label beneath a plot.
pub(super) const X_AXIS_HEIGHT: f64 = 46.0;
const WIDEST_LABEL: f64 = 500.0;
/// On a linear axis, values that are further apart than this leave the small ones alike.
const WIDEST_LINEAR_RATIO: f64 = 30.0;
const MOST_TICKED_VALUES: usize = 12;

/// A label that ends in ` (s)` makes an axis of time, which shows the one unit that suits its values.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    is_time: bool,
    pub(crate) is_logarithmic: bool,
    /// Where it ends, if no value is greater.
    whole: Option<f64>,
    /// In order. If there are any, they take the place of round numbers.
    ticks: Vec<f64>,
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
        Axis::new(label, least > 0.0 && most / least > WIDEST_LINEAR_RATIO)
    }

    /// From zero to `whole`, which is 1 or 100.
    pub(crate) fn fraction(label: &str, whole: f64) -> Axis {
        Axis {
            whole: Some(whole),
            ..Axis::linear(label)
        }
    }

    /// With a tick at each of the values that were swept, if they are few.
    pub fn ticked_at(mut self, values: impl IntoIterator<Item = f64>) -> Axis {
        self.ticks = Vec::from_iter(values.into_iter().filter(|&value| self.can_show(value)));
        self.ticks.sort_by(f64::total_cmp);
        self.ticks.dedup();
        if self.ticks.len() > MOST_TICKED_VALUES {
            self.ticks.clear();
        }
        self
    }

    fn new(label: &str, is_logarithmic: bool) -> Axis {
        let quantity = label.strip_suffix(" (s)");
        Axis {
            label: fitted(quantity.unwrap_or(label), TEXT_SIZE, WIDEST_LABEL),
            is_time: quantity.is_some(),
            is_logarithmic,
            whole: None,
            ticks: Vec::new(),
        }
    }

    pub(crate) fn can_show(&self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !self.is_logarithmic)
    }

    pub(super) fn fit(&self, values: impl IntoIterator<Item = f64>) -> Scale {
        let (least, most) = self.extremes(values);
        let unit = if self.is_logarithmic {
            Unit::of_times(least, most)
        } else {
            Unit::of_time(most)
        };
        self.scale((least, most), unit)
    }

    /// For values that are also written out, so that the unit must suit the least too. If they are
    /// `bars` on a logarithmic axis, it starts at a power of ten.
    pub(super) fn fit_written(&self, values: impl IntoIterator<Item = f64>, bars: bool) -> Scale {
        let (least, most) = self.extremes(values.into_iter().filter(|&value| value > 0.0));
        let mut scale = self.scale((least, most), Unit::of_times(least, most));
        if bars && self.is_logarithmic {
            let unit = scale.unit;
            let foot =
                unit.length * 10_f64.powi((least / unit.length / 1.1).log10().floor() as i32);
            scale = self.scale((foot, most), unit);
            scale.range.start = foot;
            scale.ticks.retain(|tick| tick.0 > 0.99 * foot);
        }
        scale
    }

    fn extremes(&self, values: impl IntoIterator<Item = f64>) -> (f64, f64) {
        extremes(values.into_iter().filter(|&value| self.can_show(value))).unwrap_or((1.0, 1.0))
    }

    fn scale(&self, (least, most): (f64, f64), unit_of_time: Unit) -> Scale {
        let unit = if self.is_time {
            unit_of_time
        } else {
            Unit::NONE
        };
        let (least, most) = (least / unit.length, most / unit.length);
        let (range, ticks, faint) = match self.whole {
            Some(whole) if most <= whole => {
                let ticks = (0..=5).map(|fifth| whole * f64::from(fifth) / 5.0);
                (0.0..whole, ticks.collect(), Vec::new())
            }
            _ if self.is_logarithmic => logarithmic_ticks(least, most),
            _ => linear_ticks(if most > 0.0 { most } else { 1.0 }),
        };
        let absolute = |ticks: Vec<f64>| Vec::from_iter(ticks.iter().map(|at| at * unit.length));
        let (ticks, faint) = match &self.ticks[..] {
            [] => (absolute(ticks), absolute(faint)),
            chosen => (chosen.to_vec(), Vec::new()),
        };
        Scale {
            label: match unit.name {
                "" => self.label.clone(),
                name => format!("{} ({name})", self.label),
            },
            is_logarithmic: self.is_logarithmic,
            unit,
            range: range.start * unit.length..range.end * unit.length,
            ticks: ticks.into_iter().map(|at| (at, unit.number(at))).collect(),
            faint,
        }
    }
}

/// A range, its ticks, and where it has faint lines between them.
type Ticks = (Range<f64>, Vec<f64>, Vec<f64>);

/// The axis goes on to the next tick.
fn linear_ticks(most: f64) -> Ticks {
    let step = RangedCoordf64::from(0.0..most).key_points(8)[1];
    let steps = (1.02 * most / step).ceil() as u32;
    let ticks = (0..=steps).map(|index| f64::from(index) * step);
    (0.0..f64::from(steps) * step, ticks.collect(), Vec::new())
}

/// Plotters ticks either each power of ten or all nine multiples of it.
fn logarithmic_ticks(least: f64, most: f64) -> Ticks {
    let padding = (most / least).powf(0.04);
    let padding = padding.max(if most / least < 3.0 { 1.6 } else { 1.25 });
    let range = least / padding..most * padding;
    let decades = (range.end / range.start).log10();
    let round = |multiples: &[f64]| {
        let all = (-15..=18).flat_map(|e| multiples.iter().map(move |m| m * 10_f64.powi(e)));
        Vec::from_iter(all.filter(|tick| range.contains(tick)))
    };
    let ticks = round(&[1.0, 2.0, 5.0][..if decades < 3.0 { 3 } else { 1 }]);
    let faint = round(&[2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0][..8 * usize::from(decades < 6.0)]);
    let ticks = ticks.into_iter().step_by((decades / 9.0).ceil() as usize);
    (range, ticks.collect(), faint)
}

pub(super) fn extremes(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let pairs = values.into_iter().map(|value| (value, value));
    pairs.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// An axis with its range and ticks, as a coordinate of plotters'. One type serves every kind of
/// axis, so that plotters' generic code is compiled once and not for each pair of kinds.
pub(super) struct Scale {
    pub(super) label: String,
    is_logarithmic: bool,
    pub(super) unit: Unit,
    pub(super) range: Range<f64>,
    ticks: Vec<(f64, String)>,
    faint: Vec<f64>,
}

impl Scale {
    /// Has each name so far below the top, of `height` in all. Its values are negative.
    pub(super) fn of_rows(names: Vec<(f64, String)>, height: f64) -> Scale {
        Scale {
            label: String::new(),
            is_logarithmic: false,
            unit: Unit::NONE,
            range: -height..0.0,
            ticks: names.into_iter().map(|(at, name)| (-at, name)).collect(),
            faint: Vec::new(),
        }
    }

    pub(super) fn widest_tick(&self) -> f64 {
        let widths = self.ticks.iter().map(|tick| text_width(&tick.1, TEXT_SIZE));
        widths.fold(0.0, f64::max)
    }

    /// Keeps only the ticks whose labels do not run together, along so many points.
    fn thin_for(&mut self, length: f64) {
        let (gap, mut free) = (pixels(self.widest_tick() + 6.0), i32::MIN);
        for tick in std::mem::take(&mut self.ticks) {
            let at = self.map(&tick.0, (0, pixels(length)));
            if at >= free {
                free = at + gap;
                self.ticks.push(tick);
            }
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
        if hint.weight().allow_light_points() {
            self.faint.clone()
        } else {
            self.ticks.iter().map(|&(value, _)| value).collect()
        }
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
    x.thin_for(points(area.dim_in_pixel().0) - left - right);
    let (x_label, y_label) = (x.label.clone(), y.label.clone());
    let mut chart = ChartBuilder::on(area)
        .margin_top(pixels(6.0))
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
        .light_line_style(stroke(FAINT_GRID, 0.75))
        .set_all_tick_mark_size(pixels(4.0))
        .draw()?;
    Ok(chart)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(axis: Axis, values: [f64; 2]) -> String {
        let scale = axis.fit(values);
        let texts: Vec<_> = scale.ticks.into_iter().map(|tick| tick.1).collect();
        format!("{}: {}", scale.label, texts.join(" "))
    }

    #[test]
    fn times_are_ticked_in_one_unit_that_people_read() {
        let linear = ticks(Axis::linear("Wait (s)"), [0.0, 350_000.0]);
        assert_eq!(linear, "Wait (days): 0 1 2 3 4 5");
        let logarithmic = ticks(Axis::logarithmic("Wait (s)"), [0.9, 10_068.0]);
        assert_eq!(logarithmic, "Wait (s): 1 10 100 1,000 10,000");
    }

    #[test]
    fn a_fraction_ends_at_one_unless_it_is_more() {
        for most in [0.02, 0.99, 1.0] {
            assert_eq!(Axis::fraction("Load", 1.0).fit([most]).range, 0.0..1.0);
        }
        assert!(Axis::fraction("Load", 1.0).fit([1.3]).range.end >= 1.3);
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
