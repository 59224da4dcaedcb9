//! A chart with its title and caption, as SVG and as PNG.

use std::{fs, io, path::Path};

use plotters::{coord::Shift, prelude::*};

use super::{
    heat_map::HeatMap,
    lines::LineChart,
    raster,
    rows::RowChart,
    style::{
        Drawn, FAINT_INK, INK, MARGIN, PIXELS_PER_POINT, fitted, font, pixels, points, text_width,
    },
};

/// Of a chart that is saved as a file.
const WIDTH: f64 = 760.0;
/// From one line of text to the next, in times its size.
const LINE_SPACING: f64 = 1.3;
const STACK_GAP: f64 = 14.0;

/// A chart that can be saved.
pub struct Figure {
    /// Of its files, without the extension.
    pub name: String,
    /// May be empty.
    pub title: String,
    /// What was run, in a line or two.
    pub caption: String,
    pub body: Body,
}

pub enum Body {
    Lines(LineChart),
    Rows(RowChart),
    HeatMap(HeatMap),
    /// One above another.
    Stack(Vec<Body>),
}

impl Body {
    fn height(&self, width: f64) -> f64 {
        match self {
            Body::Lines(chart) => chart.height(width),
            Body::Rows(chart) => chart.height(width),
            Body::HeatMap(map) => map.height(width),
            Body::Stack(parts) => {
                let each = parts.iter().map(|part| part.height(width) + STACK_GAP);
                each.sum::<f64>() - STACK_GAP
            }
        }
    }

    fn draw<B: DrawingBackend<ErrorType: 'static>>(&self, area: &DrawingArea<B, Shift>) -> Drawn {
        match self {
            Body::Lines(chart) => chart.draw(area),
            Body::Rows(chart) => chart.draw(area),
            Body::HeatMap(map) => map.draw(area),
            Body::Stack(parts) => {
                let (width, mut rest) = (points(area.dim_in_pixel().0), area.clone());
                for part in parts {
                    let (own, below) = rest.split_vertically(pixels(part.height(width)));
                    part.draw(&own)?;
                    rest = below.margin(pixels(STACK_GAP), 0, 0, 0);
                }
                Ok(())
            }
        }
    }
}

impl Figure {
    /// Writes `NAME.svg` and `NAME.png`.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let png = raster::png(self.size(WIDTH), |backend| self.draw(backend));
        fs::write(
            folder.join(format!("{}.png", self.name)),
            png.map_err(io::Error::other)?,
        )?;
        fs::write(folder.join(format!("{}.svg", self.name)), self.to_svg()?)
    }

    /// As its file has it.
    pub(crate) fn to_svg(&self) -> io::Result<String> {
        self.svg(WIDTH)
    }

    /// `width` is in points. Text has the same size at any width.
    pub(crate) fn svg(&self, width: f64) -> io::Result<String> {
        let ((width, height), mut svg) = (self.size(width), String::new());
        let drawn = self.draw(SVGBackend::with_string(&mut svg, (width, height)));
        drawn.map_err(io::Error::other)?;
        let size = |scale: u32| format!(r#"width="{}" height="{}""#, width / scale, height / scale);
        Ok(svg.replacen(&size(1), &size(PIXELS_PER_POINT), 1))
    }

    /// The lines of the title and the caption, each with its size and colour.
    fn heading(&self, width: f64) -> Vec<(String, f64, RGBColor)> {
        let (mut lines, room) = (Vec::new(), width - 2.0 * MARGIN);
        for (text, size, colour) in [(&self.title, 19.0, INK), (&self.caption, 13.0, FAINT_INK)] {
            let mut wrapped: Vec<String> = Vec::new();
            for word in text.split_whitespace().map(|word| fitted(word, size, room)) {
                match wrapped.last_mut() {
                    Some(line) if text_width(&format!("{line} {word}"), size) <= room => {
                        *line += &format!(" {word}")
                    }
                    _ => wrapped.push(word),
                }
            }
            lines.extend(wrapped.into_iter().map(|line| (line, size, colour)));
        }
        lines
    }

    /// In pixels.
    fn size(&self, width: f64) -> (u32, u32) {
        let heading: f64 = self
            .heading(width)
            .iter()
            .map(|line| LINE_SPACING * line.1)
            .sum();
        let body = self.body.height(width - 2.0 * MARGIN);
        let height = (heading + body + 2.0 * MARGIN + 6.0).ceil();
        (pixels(width) as u32, pixels(height) as u32)
    }

    fn draw(&self, backend: impl DrawingBackend<ErrorType: 'static>) -> Drawn {
        let (page, margin) = (backend.into_drawing_area(), pixels(MARGIN));
        page.fill(&WHITE)?;
        let mut area = page.margin(margin, margin, margin, margin);
        for (line, size, colour) in self.heading(points(page.dim_in_pixel().0)) {
            area.draw_text(&line, &font(size, colour), (0, 0))?;
            area = area.margin(pixels(LINE_SPACING * size), 0, 0, 0);
        }
        self.body.draw(&area.margin(pixels(6.0), 0, 0, 0))?;
        Ok(page.present()?)
    }
}
