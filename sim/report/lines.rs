//! Curves over two axes, with a legend beside them.

use plotters::style::{RGBColor, WHITE};

use super::{
    Axis,
    canvas::{
        Align, Canvas, FAINT_INK, GRID, INK, MARGIN, Point, TEXT_SIZE, WIDTH, fitted,
        series_colour, text_width,
    },
};

const PLOT_HEIGHT: f64 = 340.0;
const LEGEND_TEXT_SIZE: f64 = 13.0;
const LEGEND_SAMPLE: f64 = 26.0;
const WIDEST_LEGEND_TEXT: f64 = 210.0;

pub(crate) struct LineChart {
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) curves: Vec<Curve>,
}

pub(crate) struct Curve {
    /// Empty for a curve that the legend leaves out.
    pub(crate) label: String,
    /// Chooses the colour and the marker.
    pub(crate) series: usize,
    pub(crate) look: Look,
    pub(crate) points: Vec<Point>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Look {
    /// A line through markers.
    Marked,
    /// A line alone.
    Plain,
    /// Hollow markers alone, for measurements beside a prediction.
    Observed,
    /// Each value holds until the next.
    Steps,
    /// A dashed, grey line, such as a limit.
    Reference,
}

impl LineChart {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        let labelled = || self.curves.iter().filter(|curve| !curve.label.is_empty());
        let widths = labelled()
            .map(|curve| text_width(&curve.label, LEGEND_TEXT_SIZE).min(WIDEST_LEGEND_TEXT));
        let legend_width = widths
            .reduce(f64::max)
            .map_or(8.0, |text| text + LEGEND_SAMPLE + 22.0);
        let (left, right) = (MARGIN + 62.0, WIDTH - MARGIN - legend_width);
        let (top, bottom) = (canvas.height + 4.0, canvas.height + PLOT_HEIGHT);
        let points = || self.curves.iter().flat_map(|curve| &curve.points);
        let x = self.x.fit(points().map(|point| point.0), left, right);
        let y = self.y.fit(points().map(|point| point.1), bottom, top);

        for (height, text) in y.ticks() {
            canvas.line([(left, height), (right, height)], 0.75, GRID);
            canvas.line([(left - 4.0, height), (left, height)], 1.0, INK);
            canvas.text(text, (left - 8.0, height), Align::Right, TEXT_SIZE, INK);
        }
        x.draw_horizontally(canvas, &self.x.label, top, bottom);
        canvas.line([(left, top), (left, bottom)], 1.0, INK);
        canvas.text(
            self.y.label.clone(),
            (MARGIN + 8.0, (top + bottom) / 2.0),
            Align::Upright,
            TEXT_SIZE + 1.0,
            INK,
        );

        for curve in &self.curves {
            let shown = curve
                .points
                .iter()
                .filter(|point| self.x.can_show(point.0) && self.y.can_show(point.1));
            let placed: Vec<Point> = shown
                .map(|point| (x.position(point.0), y.position(point.1)))
                .collect();
            curve.draw(canvas, &placed, &placed);
        }
        for (index, curve) in labelled().enumerate() {
            let (start, height) = (right + 14.0, top + 10.0 + 21.0 * index as f64);
            let sample = [(start, height), (start + LEGEND_SAMPLE, height)];
            curve.draw(canvas, &sample, &[(start + LEGEND_SAMPLE / 2.0, height)]);
            let text = fitted(&curve.label, LEGEND_TEXT_SIZE, WIDEST_LEGEND_TEXT);
            canvas.text(
                text,
                (start + LEGEND_SAMPLE + 7.0, height),
                Align::Left,
                LEGEND_TEXT_SIZE,
                INK,
            );
        }
    }
}

impl Curve {
    fn draw(&self, canvas: &mut Canvas, line: &[Point], markers: &[Point]) {
        let colour: RGBColor = series_colour(self.series);
        match self.look {
            Look::Marked | Look::Plain if line.len() > 1 => canvas.line(line, 1.75, colour),
            // One line for each stretch, as plotters draws spikes at the joints of a dense path.
            Look::Steps => {
                for &[from, to] in line.array_windows() {
                    canvas.line([from, (to.0, from.1)], 1.25, colour);
                    canvas.line([(to.0, from.1), to], 1.0, colour);
                }
            }
            Look::Reference => canvas.dashed_line(line, 1.5, FAINT_INK),
            _ => {}
        }
        for &point in markers
            .iter()
            .filter(|_| matches!(self.look, Look::Marked | Look::Observed))
        {
            canvas.marker(point, self.series, 3.8, colour);
            if self.look == Look::Observed {
                canvas.marker(point, self.series, 2.4, WHITE);
            }
        }
    }
}
