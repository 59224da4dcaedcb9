//! One labelled row for each thing compared: a bar, or a box for a distribution.

use plotters::style::WHITE;

use super::{
    Axis,
    canvas::{Align, Canvas, INK, MARGIN, TEXT_SIZE, WIDTH, fitted, series_colour, text_width},
    short_number,
};

const ROW_HEIGHT: f64 = 30.0;
const THICKNESS: f64 = 18.0;
const WIDEST_LABEL: f64 = 330.0;

pub(crate) struct RowChart {
    pub(crate) axis: Axis,
    /// Label, series and mark, from the top down.
    pub(crate) rows: Vec<(String, usize, Mark)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// With a whisker from `least` to `most`, where they differ.
    Bar { value: f64, least: f64, most: f64 },
    /// The ends of the whiskers and of the box, with the median between them.
    Box([f64; 5]),
}

impl Mark {
    /// Its least value, the one written beside it, and its greatest.
    fn values(self) -> [f64; 3] {
        match self {
            Mark::Bar { value, least, most } => [least, value, most],
            Mark::Box([least, _, median, _, most]) => [least, median, most],
        }
    }

    fn caption(self) -> String {
        match self {
            Mark::Bar { value, .. } => short_number(value),
            // It stands at the end of the whisker, and could be taken for that value.
            Mark::Box([_, _, median, ..]) => format!("median {}", short_number(median)),
        }
    }
}

impl RowChart {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        let widths = self
            .rows
            .iter()
            .map(|(label, ..)| text_width(label, TEXT_SIZE).min(WIDEST_LABEL));
        let left = MARGIN + 12.0 + widths.fold(0.0, f64::max);
        let (top, bottom) = (
            canvas.height,
            canvas.height + ROW_HEIGHT * self.rows.len() as f64 + 8.0,
        );
        let values = self.rows.iter().flat_map(|(.., mark)| mark.values());
        let captions = (self.rows.iter()).map(|(.., mark)| text_width(&mark.caption(), TEXT_SIZE));
        let scale = self
            .axis
            .fit(values, left, WIDTH - MARGIN - captions.fold(44.0, f64::max));
        scale.draw_horizontally(canvas, &self.axis.label, top, bottom);

        for (index, &(ref label, series, mark)) in self.rows.iter().enumerate() {
            let middle = top + 4.0 + ROW_HEIGHT * (index as f64 + 0.5);
            let (upper, lower) = (middle - THICKNESS / 2.0, middle + THICKNESS / 2.0);
            let [least, value, most] = mark.values().map(|value| scale.position(value));
            let whisker = |canvas: &mut Canvas| {
                canvas.line([(least, middle), (most, middle)], 1.25, INK);
                [least, most]
                    .into_iter()
                    .for_each(|x| canvas.line([(x, middle - 4.0), (x, middle + 4.0)], 1.25, INK));
            };
            match mark {
                Mark::Bar { .. } => {
                    canvas.rectangle((left, upper), (value, lower), series_colour(series));
                    if most > least {
                        whisker(canvas);
                    }
                }
                Mark::Box([_, first, _, third, _]) => {
                    whisker(canvas);
                    let (first, third) = (scale.position(first) - 1.5, scale.position(third) + 1.5);
                    canvas.rectangle((first, upper), (third, lower), series_colour(series));
                    canvas.line([(value, upper), (value, lower)], 1.5, WHITE);
                }
            }
            canvas.text(
                fitted(label, TEXT_SIZE, WIDEST_LABEL),
                (left - 10.0, middle),
                Align::Right,
                TEXT_SIZE,
                INK,
            );
            let end = most + 9.0 + text_width(&mark.caption(), TEXT_SIZE - 1.0);
            // So that no grid line strikes through the number.
            canvas.rectangle((most + 5.0, upper), (end, lower), WHITE);
            canvas.text(
                mark.caption(),
                (most + 7.0, middle),
                Align::Left,
                TEXT_SIZE - 1.0,
                INK,
            );
        }
        canvas.line([(left, top), (left, bottom)], 1.0, INK);
    }
}
