//! Curves over two axes, with a legend beside them.

use plotters::{coord::Shift, element::DashedPathElement, prelude::*};

use super::{
    axis::{Axis, X_AXIS_HEIGHT, draw_axes},
    style::{
        Drawn, FAINT_INK, INK, NARROW, fitted, font, pixels, points, regular_polygon,
        series_colour, stroke, text_width,
    },
};

const PLOT_HEIGHT: f64 = 340.0 + X_AXIS_HEIGHT;
const LEGEND_TEXT_SIZE: f64 = 14.0;
const LEGEND_SAMPLE: f64 = 30.0;
const WIDEST_LEGEND_TEXT: f64 = 250.0;
/// The lengths of a dash and of the gap after it.
const DASHES: [[f64; 2]; 3] = [[6.0, 4.0], [2.0, 3.0], [13.0, 4.0]];

pub struct LineChart {
    pub x: Axis,
    pub y: Axis,
    pub curves: Vec<Curve>,
}

pub struct Curve {
    /// Empty for a curve that the legend leaves out.
    pub label: String,
    /// Chooses the colour and the marker.
    pub series: usize,
    pub look: Look,
    pub points: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// A line through markers.
    Marked,
    /// As `Marked`, for further curves of one colour. Each number has its own dashes and marker.
    Dashed(usize),
    /// Its markers alone.
    Dots(usize),
    /// Hollow markers, over those of `Dashed` with the same number, where a run left jobs undone.
    Hollow(usize),
    /// A line alone.
    Plain,
    /// An upright stroke with a cap at each end, for a range or a confidence interval.
    Range,
    /// Hollow markers alone, for measurements beside a prediction.
    Observed,
    /// Each value holds until the next.
    Steps,
    /// A dashed, grey line, such as a limit.
    Reference,
}

impl LineChart {
    fn labelled(&self) -> impl Iterator<Item = &Curve> {
        self.curves.iter().filter(|curve| !curve.label.is_empty())
    }

    pub(super) fn height(&self, width: f64) -> f64 {
        let legend = 8.0 + 1.25 * LEGEND_TEXT_SIZE * self.labelled().count() as f64;
        if width < NARROW {
            PLOT_HEIGHT + legend
        } else {
            PLOT_HEIGHT.max(legend)
        }
    }

    pub(super) fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        area: &DrawingArea<B, Shift>,
    ) -> Drawn {
        let label = |curve: &Curve| fitted(&curve.label, LEGEND_TEXT_SIZE, WIDEST_LEGEND_TEXT);
        let widths = self
            .labelled()
            .map(|curve| text_width(&label(curve), LEGEND_TEXT_SIZE));
        let legend_width =
            (widths.reduce(f64::max)).map_or(8.0, |text| text + LEGEND_SAMPLE + 22.0);
        let (plot, legend) = match points(area.dim_in_pixel().0) {
            width if width < NARROW => area.split_vertically(pixels(PLOT_HEIGHT)),
            width => area.split_horizontally(pixels(width - legend_width)),
        };

        let points = || self.curves.iter().flat_map(|curve| &curve.points);
        let x = self.x.fit(points().map(|point| point.0));
        let y = self.y.fit(points().map(|point| point.1));
        let sides = [y.widest_tick().max(24.0) + 36.0, x.widest_tick() / 2.0];
        let mut chart = draw_axes(&plot, [x, y], sides)?;
        // Intervals go beneath all markers.
        let mut curves = Vec::from_iter(&self.curves);
        curves.sort_by_key(|curve| curve.look != Look::Range);
        for curve in curves {
            // An interval that reaches zero runs to the foot of a logarithmic axis.
            let can_show = |&(x, y): &(f64, f64)| {
                self.x.can_show(x) && (self.y.can_show(y) || curve.look == Look::Range)
            };
            let points = || curve.points.iter().copied().filter(can_show);
            let style = curve.line_style();
            if let Some([dash, gap]) = curve.dashes() {
                chart.draw_series(DashedLineSeries::new(points(), dash, gap, style))?;
            } else if curve.look == Look::Steps {
                let steps = points().zip(points().skip(1));
                let corners = steps.flat_map(|(from, to)| [from, (to.0, from.1)]);
                chart.draw_series(LineSeries::new(corners.chain(points().next_back()), style))?;
            } else {
                chart.draw_series(LineSeries::new(points(), style))?;
            }
            chart.draw_series(points().map(|point| {
                let [marker, hollow] = curve.marker(0);
                EmptyElement::at(point) + marker + hollow
            }))?;
        }

        // Plotters keeps a legend within its plot, where it would hide curves, so it gets an empty one.
        let mut legend = ChartBuilder::on(&legend).build_cartesian_2d(0..1, 0..1)?;
        for curve in self.labelled() {
            let length = pixels(LEGEND_SAMPLE);
            let [dash, gap] = curve.dashes().unwrap_or([length; 2]);
            let series = legend.draw_series(None::<Pixel<(i32, i32)>>)?;
            series.label(label(curve)).legend(move |at| {
                let ends = [(0, 0), (length, 0)];
                let line = DashedPathElement::new(ends, dash, gap, curve.line_style());
                let [marker, hollow] = curve.marker(length / 2);
                EmptyElement::at(at) + line + marker + hollow
            });
        }
        legend
            .configure_series_labels()
            .position(SeriesLabelPosition::Coordinate(pixels(14.0), pixels(8.0)))
            .margin(0)
            .legend_area_size(pixels(LEGEND_SAMPLE + 7.0))
            .label_font(font(LEGEND_TEXT_SIZE, INK))
            .draw()?;
        Ok(())
    }
}

impl Curve {
    /// A marked line through values, and an upright stroke over the range of each.
    /// A point is its x, and then its least, middle and greatest y.
    pub fn with_ranges(
        label: String,
        series: usize,
        points: &[(f64, [f64; 3])],
    ) -> impl Iterator<Item = Curve> {
        let ranges = points.iter().filter(|(_, [least, _, most])| most > least);
        let strokes = ranges.map(move |&(x, [least, _, most])| Curve {
            label: String::new(),
            series,
            look: Look::Range,
            points: vec![(x, least), (x, most)],
        });
        strokes.chain([Curve {
            label,
            series,
            look: Look::Marked,
            points: points.iter().map(|&(x, [_, y, _])| (x, y)).collect(),
        }])
    }

    /// Plotters leaves out what is transparent.
    fn line_style(&self) -> ShapeStyle {
        match self.look {
            Look::Marked | Look::Dashed(_) | Look::Plain => {
                stroke(series_colour(self.series), 1.75)
            }
            Look::Steps | Look::Range => stroke(series_colour(self.series), 1.25),
            Look::Reference => stroke(FAINT_INK, 1.5),
            Look::Dots(_) | Look::Observed | Look::Hollow(_) => TRANSPARENT.into(),
        }
    }

    /// The marker and its hollow, in pixels around `(x, 0)`. Series differ in marker as well as
    /// colour, so that they survive printing in grey.
    fn marker(&self, x: i32) -> [Polygon<(i32, i32)>; 2] {
        // Corners, the turn of the first one, and the radius that looks equally heavy.
        const FORMS: [(u32, f64, f64); 5] = [
            (24, 0.0, 1.0),
            (4, 0.125, 1.25),
            (3, 0.75, 1.4),
            (4, 0.0, 1.3),
            (3, 0.25, 1.4),
        ];
        if self.look == Look::Range {
            let cap = [(-3.5, -0.6), (3.5, -0.6), (3.5, 0.6), (-3.5, 0.6)]
                .map(|(x, y)| (pixels(x), pixels(y)));
            return [
                Polygon::new(cap, series_colour(self.series).filled()),
                Polygon::new([], TRANSPARENT),
            ];
        }
        let (variant, is_shown, is_hollow) = match self.look {
            Look::Marked => (0, true, false),
            Look::Dashed(variant) | Look::Dots(variant) => (variant, true, false),
            Look::Observed => (0, true, true),
            Look::Hollow(variant) => (variant, true, true),
            Look::Plain | Look::Range | Look::Steps | Look::Reference => (0, false, false),
        };
        let (corners, turn, weight) = FORMS[(self.series + variant) % FORMS.len()];
        let polygon = |radius: f64, colour: RGBColor, is_shown: bool| {
            let colour = colour.mix(u8::from(is_shown).into());
            regular_polygon((x, 0), radius * weight, (corners, turn), colour)
        };
        [
            polygon(3.8, series_colour(self.series), is_shown),
            polygon(2.4, WHITE, is_hollow),
        ]
    }

    /// The lengths of a dash and of the gap after it, in pixels. `None` if its line is solid.
    fn dashes(&self) -> Option<[i32; 2]> {
        let pattern = match self.look {
            Look::Reference => 0,
            Look::Dashed(variant) => (variant % (DASHES.len() + 1)).checked_sub(1)?,
            _ => return None,
        };
        Some(DASHES[pattern].map(pixels))
    }
}
