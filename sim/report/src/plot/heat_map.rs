//! Grids of coloured cells, side by side, over one key to their colours.

use std::ops::Range;

use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::{
    axis::{Axis, extremes},
    numbers::{Unit, readable_number},
    style::{Drawn, FAINT_INK, GRID, INK, TEXT_SIZE, fitted, font, pixels, points, text_width},
};

/// To the left of the panels, for the label of the rows, and to the left of each, for their names.
const LABEL_ROOM: f64 = 20.0;
const NAMES_ROOM: f64 = 26.0;
/// Above and below the cells of a panel.
const HEADING_ROOM: f64 = 42.0;
const FOOT_ROOM: f64 = 50.0;
const KEY_ROOM: f64 = 54.0;
const CELL_HEIGHT: f64 = 38.0;
const CELL_WIDTHS: Range<f64> = 46.0..120.0;
const KEY_WIDTH: f64 = 260.0;

pub struct HeatMap {
    /// Says what the values are. A cell's number is in its unit.
    pub(crate) quantity: Axis,
    /// Each is a label, and the name of each column or row.
    pub(crate) columns: (String, Vec<String>),
    pub(crate) rows: (String, Vec<String>),
    pub(crate) key_label: String,
    pub(crate) panels: Vec<Panel>,
}

pub(crate) struct Panel {
    pub(crate) heading: String,
    pub(crate) subheading: String,
    /// Where there is none, the grid has a dash.
    pub(crate) cells: Vec<Cell>,
}

pub(crate) struct Cell {
    pub(crate) row: usize,
    pub(crate) columns: Range<usize>,
    pub(crate) value: f64,
    /// Stands after the number.
    pub(crate) suffix: String,
    /// How many times worse it is than the panel's best. It is grey if it cannot be compared.
    pub(crate) ratio: Option<f64>,
    pub(crate) is_best: bool,
}

impl HeatMap {
    fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.panels.iter().flat_map(|panel| &panel.cells)
    }

    /// Lines of panels are filled evenly.
    fn panels_in_line(&self, width: f64) -> usize {
        let narrowest = NAMES_ROOM + CELL_WIDTHS.start * self.columns.1.len() as f64;
        let most = (((width - LABEL_ROOM) / narrowest) as usize).clamp(1, 3);
        (self.panels.len()).div_ceil(self.panels.len().div_ceil(most))
    }

    fn grid_height(&self) -> f64 {
        CELL_HEIGHT * self.rows.1.len() as f64
    }

    pub(super) fn height(&self, width: f64) -> f64 {
        let lines = self.panels.len().div_ceil(self.panels_in_line(width));
        lines as f64 * (HEADING_ROOM + self.grid_height() + FOOT_ROOM) + KEY_ROOM
    }

    pub(super) fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        area: &DrawingArea<B, Shift>,
    ) -> Drawn {
        let width = points(area.dim_in_pixel().0);
        let scale = self.quantity.fit(self.cells().map(|cell| cell.value));
        let ratios = self.cells().filter_map(|cell| cell.ratio);
        let worst = extremes(ratios.filter(|ratio| ratio.is_finite())).map_or(1.0, |all| all.1);
        // Differences of a few percent must not look large.
        let (canvas, worst) = (Canvas(area), worst.max(1.5));
        let in_line = self.panels_in_line(width);
        let widest = NAMES_ROOM + CELL_WIDTHS.end * self.columns.1.len().max(2) as f64;
        let pitch = ((width - LABEL_ROOM) / in_line as f64).min(widest);
        for (index, panel) in self.panels.iter().enumerate() {
            let top = (index / in_line) as f64 * (HEADING_ROOM + self.grid_height() + FOOT_ROOM);
            let left = LABEL_ROOM + (index % in_line) as f64 * pitch + NAMES_ROOM;
            let corner = (left, top + HEADING_ROOM);
            self.draw_panel(
                &canvas,
                panel,
                corner,
                pitch - NAMES_ROOM,
                scale.unit,
                worst,
            )?;
            if index % in_line == 0 {
                let middle = corner.1 + self.grid_height() / 2.0;
                let style = centred(TEXT_SIZE + 1.0, INK).transform(FontTransform::Rotate270);
                area.draw_text(&self.rows.0, &style, (pixels(8.0), pixels(middle)))?;
            }
        }
        let middle = LABEL_ROOM + (NAMES_ROOM + pitch * in_line as f64) / 2.0;
        let label = format!("Numbers: {}. Colours: {}", scale.label, self.key_label);
        let (label, top) = (fitted(&label, 13.0, width), self.height(width) - KEY_ROOM);
        let clear_of_edge = middle.max(text_width(&label, 13.0) / 2.0);
        canvas.text(&label, (13.0, INK), (clear_of_edge, top + 10.0))?;
        canvas.key((middle - KEY_WIDTH / 2.0, top + 22.0), worst)
    }

    fn draw_panel<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        canvas: &Canvas<B>,
        panel: &Panel,
        (left, top): (f64, f64),
        width: f64,
        unit: Unit,
        worst: f64,
    ) -> Drawn {
        let ((label, columns), rows) = (&self.columns, &self.rows.1);
        let (step, middle) = (width / columns.len() as f64, left + width / 2.0);
        let corners = |row: usize, columns: &Range<usize>| {
            [(columns.start, row), (columns.end, row + 1)]
                .map(|(x, y)| (left + step * x as f64, top + CELL_HEIGHT * y as f64))
        };
        for (text, size, ink, above) in [
            (&panel.heading, TEXT_SIZE + 1.0, INK, 29.0),
            (&panel.subheading, TEXT_SIZE - 1.0, FAINT_INK, 12.0),
        ] {
            let text = fitted(text, size, width + 16.0);
            canvas.text(&text, (size, ink), (middle, top - above))?;
        }
        for (row, name) in rows.iter().enumerate() {
            let y = top + CELL_HEIGHT * (row as f64 + 0.5);
            canvas.text(name, (TEXT_SIZE, INK), (left - 9.0, y))?;
            for column in 0..columns.len() {
                let has_it = |cell: &Cell| cell.row == row && cell.columns.contains(&column);
                if !panel.cells.iter().any(has_it) {
                    let x = left + step * (column as f64 + 0.5);
                    canvas.text("–", (TEXT_SIZE, FAINT_INK), (x, y))?;
                }
            }
        }
        let foot = top + self.grid_height();
        let widths = columns.iter().map(|name| text_width(name, TEXT_SIZE) + 4.0);
        let every = (widths.fold(0.0, f64::max) / step).ceil() as usize;
        for (column, name) in columns.iter().enumerate().step_by(every.max(1)) {
            let x = left + step * (column as f64 + 0.5);
            canvas.text(name, (TEXT_SIZE, INK), (x, foot + 12.0))?;
        }
        canvas.text(label, (TEXT_SIZE + 1.0, INK), (middle, foot + 31.0))?;
        for cell in &panel.cells {
            let [from, to] = corners(cell.row, &cell.columns);
            let inset = |by: f64| [(from.0 + by, from.1 + by), (to.0 - by, to.1 - by)];
            let darkness = cell.ratio.map(|ratio| ratio.ln() / worst.ln());
            let fill = darkness.map_or(GRID, shade);
            canvas.block(inset(0.75), if cell.is_best { BEST } else { fill })?;
            if cell.is_best {
                canvas.block(inset(3.25), fill)?;
            }
            let text = unit.number(cell.value) + &cell.suffix;
            let ink = if darkness > Some(0.55) { WHITE } else { INK };
            let fits = |&size: &f64| text_width(&text, size) <= to.0 - from.0 - 4.0;
            if let Some(size) = [TEXT_SIZE, 12.0, 10.0].into_iter().find(fits) {
                let centre = ((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0);
                canvas.text(&text, (size, ink), centre)?;
            }
        }
        Ok(())
    }
}

/// The frame of the best cell.
const BEST: RGBColor = RGBColor(190, 30, 30);

/// From pale yellow at 0 to dark blue at 1. It darkens steadily, and so survives printing in grey.
fn shade(darkness: f64) -> RGBColor {
    const STOPS: [[f64; 3]; 4] = [
        [253.0, 250.0, 200.0],
        [140.0, 208.0, 180.0],
        [40.0, 130.0, 180.0],
        [22.0, 42.0, 105.0],
    ];
    let along = darkness.clamp(0.0, 1.0) * 3.0;
    let from = (along as usize).min(2);
    let [red, green, blue] = [0, 1, 2].map(|part| {
        let (start, end) = (STOPS[from][part], STOPS[from + 1][part]);
        (start + (end - start) * (along - from as f64)) as u8
    });
    RGBColor(red, green, blue)
}

fn centred(size: f64, ink: RGBColor) -> TextStyle<'static> {
    font(size, ink).pos(Pos::new(HPos::Center, VPos::Center))
}

/// Takes its places in points.
struct Canvas<'a, B: DrawingBackend>(&'a DrawingArea<B, Shift>);

impl<B: DrawingBackend<ErrorType: 'static>> Canvas<'_, B> {
    fn text(&self, text: &str, (size, ink): (f64, RGBColor), (x, y): (f64, f64)) -> Drawn {
        Ok((self.0).draw_text(text, &centred(size, ink), (pixels(x), pixels(y)))?)
    }

    fn block(&self, corners: [(f64, f64); 2], colour: RGBColor) -> Drawn {
        let corners = corners.map(|(x, y)| (pixels(x), pixels(y)));
        Ok(self.0.draw(&Rectangle::new(corners, colour.filled()))?)
    }

    /// The colours of the ratios from 1 to `worst`, on a logarithmic scale.
    fn key(&self, (left, top): (f64, f64), worst: f64) -> Drawn {
        const SLICES: u32 = 52;
        for slice in 0..SLICES {
            let part = f64::from(slice) / f64::from(SLICES);
            let corners = [
                (left + part * KEY_WIDTH, top),
                (left + KEY_WIDTH, top + 11.0),
            ];
            self.block(corners, shade(part))?;
        }
        let round = (0..9).flat_map(|e| [1.0, 2.0, 5.0].map(|m| m * 10_f64.powi(e)));
        let fine = [1.0, 1.1, 1.2, 1.5, 2.0]
            .into_iter()
            .filter(|_| worst < 3.0);
        let mut free = f64::MIN;
        for ratio in fine.chain(round).filter(|&ratio| ratio <= worst) {
            let x = left + KEY_WIDTH * ratio.ln() / worst.ln();
            let text = format!("{}×", readable_number(ratio));
            if x >= free {
                free = x + text_width(&text, 13.0) + 14.0;
                self.block([(x - 0.5, top + 11.0), (x + 0.5, top + 15.0)], INK)?;
                self.text(&text, (13.0, INK), (x, top + 24.0))?;
            }
        }
        Ok(())
    }
}
