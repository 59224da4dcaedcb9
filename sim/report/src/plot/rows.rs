//! One labelled row for each thing compared: a bar, or a dot with whiskers for a distribution.

use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::{
    axis::{Axis, Scale, X_AXIS_HEIGHT, draw_axes},
    numbers::Unit,
    style::{
        Drawn, FAINT_INK, GRID, INK, NARROW, TEXT_SIZE, disc, fitted, font, pixels, points,
        series_colour, stroke, text_width,
    },
};

const BAR_ROW: f64 = 25.0;
const SPREAD_ROW: f64 = 15.0;
const HEADING_ROW: f64 = 18.0;
const BETWEEN_GROUPS: f64 = 5.0;
/// Half the thickness of a bar, and of the end of a whisker.
const HALF_BAR: f64 = 8.0;
const HALF_CAP: f64 = 3.5;
const CAPTION_SIZE: f64 = TEXT_SIZE - 1.0;
/// The parts of the width that a label, a heading beside the labels, and a note may take.
const WIDEST_LABEL: f64 = 0.45;
const WIDEST_HEADING: f64 = 0.33;
const WIDEST_NOTE: f64 = 0.3;

pub struct RowChart {
    pub axis: Axis,
    /// From the top down.
    pub groups: Vec<RowGroup>,
}

pub struct RowGroup {
    /// May be empty.
    pub heading: String,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub label: String,
    /// Chooses the colour.
    pub series: usize,
    pub mark: Mark,
    /// Follows the value.
    pub note: String,
}

#[derive(Clone, Copy)]
pub enum Mark {
    /// Its value, between the ends of its whisker. It is hatched if a deadline cut its run short.
    Bar { values: [f64; 3], is_hatched: bool },
    /// The 5th, 25th, 50th, 75th and 95th percentiles.
    Spread { values: [f64; 5], is_hollow: bool },
    /// The row has only its note.
    Absent,
}

impl Mark {
    /// A plain bar with no whisker.
    pub fn bar(value: f64) -> Mark {
        let (values, is_hatched) = ([value; 3], false);
        Mark::Bar { values, is_hatched }
    }

    /// Its least value, the one written beside it, and its greatest.
    fn values(self) -> Option<[f64; 3]> {
        match self {
            Mark::Bar { values, .. } => Some(values),
            Mark::Spread { values, .. } => Some([values[0], values[2], values[4]]),
            Mark::Absent => None,
        }
    }

    fn caption(self, unit: Unit) -> String {
        match (self, self.values()) {
            // It stands at the end of the whisker, and could be taken for that value.
            (Mark::Spread { .. }, Some([_, median, most])) if most > 1.02 * median => {
                format!("median {}", unit.amount(median))
            }
            (_, Some([_, value, _])) => unit.amount(value),
            (_, None) => String::new(),
        }
    }

    fn height(self) -> f64 {
        match self {
            Mark::Spread { .. } => SPREAD_ROW,
            _ => BAR_ROW,
        }
    }
}

/// Where things stand, in points below the top of the plot.
#[derive(Default)]
struct Layout<'a> {
    /// The middle of each.
    rows: Vec<(f64, &'a Row)>,
    headings: Vec<(f64, &'a str)>,
    /// The lines between groups.
    rules: Vec<f64>,
    /// Of the column of headings. 0 if each has a row of its own.
    headings_width: f64,
    height: f64,
}

impl RowChart {
    /// Its axis is logarithmic if the values span decades.
    pub fn new(label: &str, groups: Vec<RowGroup>) -> RowChart {
        let axis = Axis::linear(label);
        let mut chart = RowChart { axis, groups };
        chart.axis = Axis::suiting(label, chart.values().filter(|&value| value > 0.0));
        chart
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.groups.iter().flat_map(|group| &group.rows)
    }

    /// Those that are written beside the marks.
    pub(crate) fn values(&self) -> impl Iterator<Item = f64> {
        self.rows().filter_map(|row| Some(row.mark.values()?[1]))
    }

    /// Whether it has two marks that a reader could tell apart.
    pub(crate) fn compares(&self) -> bool {
        let most = self.values().fold(0.0, f64::max);
        let is_absent = |row: &Row| matches!(row.mark, Mark::Absent);
        self.values().any(|value| value < 0.999 * most)
            || (most > 0.0 && self.rows().any(is_absent))
    }

    fn layout(&self, width: f64) -> Layout<'_> {
        let headings = self.groups.iter().map(|group| &*group.heading);
        let widest = (headings.map(|heading| text_width(heading, TEXT_SIZE))).fold(0.0, f64::max);
        let is_beside = width >= NARROW && widest <= WIDEST_HEADING * width;
        let mut layout = Layout::default();
        if is_beside && widest > 0.0 {
            layout.headings_width = widest + 14.0;
        }
        for group in self.groups.iter().filter(|group| !group.rows.is_empty()) {
            layout
                .rules
                .extend(Some(layout.height).filter(|&y| y > 0.0));
            layout.height += BETWEEN_GROUPS / 2.0;
            if is_beside {
                let middle = layout.height + group.rows[0].mark.height() / 2.0;
                layout.headings.push((middle, &group.heading));
            } else if !group.heading.is_empty() {
                (layout.headings).push((layout.height + HEADING_ROW / 2.0, &group.heading));
                layout.height += HEADING_ROW;
            }
            for row in &group.rows {
                (layout.rows).push((layout.height + row.mark.height() / 2.0, row));
                layout.height += row.mark.height();
            }
            layout.height += BETWEEN_GROUPS / 2.0;
        }
        layout
    }

    pub(super) fn height(&self, width: f64) -> f64 {
        self.layout(width).height + 6.0 + X_AXIS_HEIGHT
    }

    pub(super) fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        area: &DrawingArea<B, Shift>,
    ) -> Drawn {
        let width = points(area.dim_in_pixel().0);
        let layout = self.layout(width);
        let room = WIDEST_LABEL * (width - layout.headings_width);
        let label = |&(at, row): &(f64, &Row)| (at, fitted(&row.label, TEXT_SIZE, room));
        let y = Scale::of_rows(layout.rows.iter().map(label).collect(), layout.height);
        let left = layout.headings_width + 12.0 + y.widest_tick();
        let has_bars = self.rows().any(|row| matches!(row.mark, Mark::Bar { .. }));
        let values = self.rows().filter_map(|row| row.mark.values()).flatten();
        let x = self.axis.fit_written(values, has_bars);
        let (origin, unit) = (x.range.start, x.unit);
        let texts = |row: &Row| {
            let note = fitted(&row.note, CAPTION_SIZE, WIDEST_NOTE * width);
            [(row.mark.caption(unit), INK), (note, FAINT_INK)]
        };
        let span = |text: &str| match text {
            "" => 0.0,
            _ => text_width(text, CAPTION_SIZE) + 8.0,
        };
        // The plot is as wide as leaves each row room for the text after its mark.
        let widest = |row: &Row| {
            let end = row.mark.values().map_or(origin, |[.., most]| most);
            let text: f64 = texts(row).iter().map(|(text, _)| span(text)).sum();
            (width - left - text - 4.0) * 1000.0 / f64::from(x.map(&end, (0, 1000)).max(1))
        };
        let plot_width = self.rows().map(widest).fold(width - left - 24.0, f64::min);
        let right = width - left - plot_width.max(40.0);
        let chart = draw_axes(area, [x, y], [left, right.max(0.0)])?;

        let (base_x, base_y) = area.get_base_pixel();
        let place = |value: f64, below: f64| {
            let (x, y) = chart.backend_coord(&(value, -below));
            (x - base_x, y - base_y)
        };
        for &below in &layout.rules {
            let y = place(origin, below).1;
            let ends = [(0, y), (pixels(width), y)];
            area.draw(&PathElement::new(ends, stroke(GRID, 0.75)))?;
        }
        for &(below, heading) in &layout.headings {
            let heading = fitted(heading, TEXT_SIZE, width);
            write(
                area,
                &heading,
                (TEXT_SIZE, INK),
                (0, place(origin, below).1),
            )?;
        }
        for &(below, row) in &layout.rows {
            let along = |value: f64| place(value, below).0;
            let (y, colour) = (place(origin, below).1, series_colour(row.series));
            match row.mark {
                Mark::Bar { values, is_hatched } => {
                    let ends = [along(origin), along(values[1])];
                    draw_bar(area, ends, y, colour, is_hatched)?;
                    draw_whisker(area, [along(values[0]), along(values[2])], y)?;
                }
                Mark::Spread { values, is_hollow } => {
                    draw_spread(area, values.map(along), y, colour, is_hollow)?
                }
                Mark::Absent => {}
            }
            let mut x = along(row.mark.values().map_or(origin, |[.., most]| most)) + pixels(8.0);
            for (text, ink) in texts(row) {
                write(area, &text, (CAPTION_SIZE, ink), (x, y))?;
                x += pixels(span(&text));
            }
        }
        Ok(())
    }
}

/// On a blank, so that no grid line strikes through it.
fn write<B: DrawingBackend<ErrorType: 'static>>(
    area: &DrawingArea<B, Shift>,
    text: &str,
    (size, ink): (f64, RGBColor),
    (x, y): (i32, i32),
) -> Drawn {
    if !text.is_empty() {
        let (end, half) = (x + pixels(text_width(text, size) + 2.0), pixels(7.0));
        let blank = [(x - pixels(2.0), y - half), (end, y + half)];
        area.draw(&Rectangle::new(blank, WHITE.filled()))?;
        let style = font(size, ink).pos(Pos::new(HPos::Left, VPos::Center));
        area.draw_text(text, &style, (x, y))?;
    }
    Ok(())
}

fn draw_bar<B: DrawingBackend<ErrorType: 'static>>(
    area: &DrawingArea<B, Shift>,
    [from, to]: [i32; 2],
    y: i32,
    colour: RGBColor,
    is_hatched: bool,
) -> Drawn {
    let half = pixels(HALF_BAR);
    let corners = [(from, y - half), (to, y + half)];
    area.draw(&Rectangle::new(corners, colour.filled()))?;
    if is_hatched {
        let (edge, slant) = (pixels(1.5), pixels(7.0));
        for x in (from + 2 * edge..to - slant - 2 * edge).step_by(pixels(6.0) as usize) {
            let ends = [(x, y + half - edge), (x + slant, y - half + edge)];
            area.draw(&PathElement::new(ends, stroke(WHITE, 2.5)))?;
        }
    }
    Ok(())
}

fn draw_whisker<B: DrawingBackend<ErrorType: 'static>>(
    area: &DrawingArea<B, Shift>,
    [from, to]: [i32; 2],
    y: i32,
) -> Drawn {
    let cap = |x: i32| [(x, y - pixels(HALF_CAP)), (x, y + pixels(HALF_CAP))];
    if to > from {
        for ends in [[(from, y), (to, y)], cap(from), cap(to)] {
            area.draw(&PathElement::new(ends, stroke(INK, 1.25)))?;
        }
    }
    Ok(())
}

fn draw_spread<B: DrawingBackend<ErrorType: 'static>>(
    area: &DrawingArea<B, Shift>,
    [least, lower, median, upper, most]: [i32; 5],
    y: i32,
    colour: RGBColor,
    is_hollow: bool,
) -> Drawn {
    for (from, to, half) in [(least, most, pixels(0.6)), (lower, upper, pixels(2.0))] {
        let corners = [(from, y - half), (to, y + half)];
        area.draw(&Rectangle::new(corners, colour.filled()))?;
    }
    area.draw(&disc((median, y), 4.5, colour))?;
    if is_hollow {
        area.draw(&disc((median, y), 3.0, WHITE))?;
    }
    Ok(())
}
