//! One labelled row for each thing compared: a bar, or a box for a distribution.

use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::{
    axis::{Axis, Scale, X_AXIS_HEIGHT, draw_axes},
    style::{
        Drawn, INK, TEXT_SIZE, fitted, font, pixels, points, series_colour, stroke, text_width,
    },
};

const ROW_HEIGHT: f64 = 30.0;
/// Half the thickness of a bar, and of the end of a whisker, in rows.
const HALF_BAR: f64 = 0.3;
const HALF_CAP: f64 = 0.14;
/// The part of the width that a label may take.
const WIDEST_LABEL: f64 = 0.5;

pub struct RowChart {
    pub axis: Axis,
    /// Label, series and mark, from the top down.
    pub rows: Vec<(String, usize, Mark)>,
}

#[derive(Clone, Copy)]
pub enum Mark {
    /// With a whisker from `least` to `most`, where they differ.
    Bar { value: f64, least: f64, most: f64 },
    /// The ends of the whiskers and of the box, with the median between them.
    Box([f64; 5]),
}

impl Mark {
    /// A bar with no whisker.
    pub(crate) fn bar(value: f64) -> Mark {
        let (least, most) = (value, value);
        Mark::Bar { value, least, most }
    }

    /// Its least value, the one written beside it, and its greatest.
    fn values(self) -> [f64; 3] {
        match self {
            Mark::Bar { value, least, most } => [least, value, most],
            Mark::Box([least, _, median, _, most]) => [least, median, most],
        }
    }

    fn caption(self, axis: &Axis) -> String {
        match self {
            Mark::Bar { value, .. } => axis.caption(value),
            // It stands at the end of the whisker, and could be taken for that value.
            Mark::Box([_, _, median, ..]) => format!("median {}", axis.caption(median)),
        }
    }
}

impl RowChart {
    pub(super) fn height(&self) -> f64 {
        ROW_HEIGHT * self.rows.len() as f64 + 12.0 + X_AXIS_HEIGHT
    }

    pub(super) fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        area: &DrawingArea<B, Shift>,
    ) -> Drawn {
        let label = |(label, ..): &(String, _, _)| {
            fitted(
                label,
                TEXT_SIZE,
                WIDEST_LABEL * points(area.dim_in_pixel().0),
            )
        };
        let labels: Vec<String> = self.rows.iter().map(label).collect();
        let widths = labels.iter().map(|label| text_width(label, TEXT_SIZE));
        let left = 12.0 + widths.fold(0.0, f64::max);
        let marks = || self.rows.iter().map(|&(.., mark)| mark);
        let captions = marks().map(|mark| text_width(&mark.caption(&self.axis), TEXT_SIZE));
        let x = self.axis.fit(marks().flat_map(Mark::values));
        let origin = x.range.start;
        let sides = [left, captions.fold(44.0, f64::max)];
        let chart = draw_axes(area, [x, Scale::of_rows(labels)], sides)?;
        let plot = chart.plotting_area();

        for (row, &(_, series, mark)) in self.rows.iter().enumerate() {
            let (y, [least, value, most]) = (-(row as f64), mark.values());
            let upright = |x: f64, half: f64| vec![(x, y - half), (x, y + half)];
            let block = |from: f64, to: f64| {
                let corners = [(from, y - HALF_BAR), (to, y + HALF_BAR)];
                plot.draw(&Rectangle::new(corners, series_colour(series).filled()))
            };
            let whisker = || {
                let lines = [
                    vec![(least, y), (most, y)],
                    upright(least, HALF_CAP),
                    upright(most, HALF_CAP),
                ];
                let mut lines = lines.into_iter().filter(|_| most > least);
                lines.try_for_each(|line| plot.draw(&PathElement::new(line, stroke(INK, 1.25))))
            };
            match mark {
                Mark::Bar { .. } => block(origin, value).and_then(|()| whisker())?,
                Mark::Box([_, first, _, third, _]) => {
                    whisker().and_then(|()| block(first, third))?;
                    // However narrow the box, some of it shows around the median.
                    for style in [stroke(series_colour(series), 4.5), stroke(WHITE, 1.5)] {
                        plot.draw(&PathElement::new(upright(value, HALF_BAR), style))?;
                    }
                }
            }
            let caption = mark.caption(&self.axis);
            let end = pixels(9.0 + text_width(&caption, TEXT_SIZE - 1.0));
            // So that no grid line strikes through the number.
            let blank = Rectangle::new(
                [(pixels(5.0), -pixels(9.0)), (end, pixels(9.0))],
                WHITE.filled(),
            );
            let style = font(TEXT_SIZE - 1.0, INK).pos(Pos::new(HPos::Left, VPos::Center));
            let caption = Text::new(caption, (pixels(7.0), 0), style);
            plot.draw(&(EmptyElement::at((most, y)) + blank + caption))?;
        }
        Ok(())
    }
}
