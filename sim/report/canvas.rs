//! A list of shapes in points, and its rendering through plotters' two backends.

use std::io;

use plotters::{
    coord::Shift,
    prelude::*,
    style::{
        FontTransform,
        text_anchor::{HPos, Pos, VPos},
    },
};

use super::lettering::Bitmap;
pub(super) use super::lettering::text_width;

pub(super) const WIDTH: f64 = 760.0;
pub(super) const MARGIN: f64 = 16.0;
pub(super) const TEXT_SIZE: f64 = 14.0;

/// Plotters takes whole pixels and draws thick lines without smoothing, so everything is drawn
/// this much larger. An SVG is scaled back by its view box, and a PNG is averaged down by half.
const SCALE: f64 = 4.0;
/// A viewer of the SVG that lacks the first font goes down the list.
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";

pub(super) const INK: RGBColor = RGBColor(34, 34, 34);
pub(super) const FAINT_INK: RGBColor = RGBColor(102, 102, 102);
pub(super) const GRID: RGBColor = RGBColor(226, 226, 226);

/// Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
pub(super) fn series_colour(index: usize) -> RGBColor {
    const PALETTE: [(u8, u8, u8); 8] = [
        (0, 114, 178),
        (213, 94, 0),
        (0, 158, 115),
        (204, 121, 167),
        (230, 159, 0),
        (86, 180, 233),
        (0, 0, 0),
        (140, 140, 140),
    ];
    let (red, green, blue) = PALETTE[index % PALETTE.len()];
    RGBColor(red, green, blue)
}

pub(super) type Point = (f64, f64);

#[derive(Clone, Copy)]
pub(super) enum Align {
    Left,
    Centre,
    Right,
    /// Centred, and reading upwards.
    Upright,
}

enum Shape {
    Line(Vec<Point>, f64),
    Polygon(Vec<Point>),
    Text(String, Point, Align, f64),
}

pub(super) struct Canvas {
    shapes: Vec<(Shape, RGBColor)>,
    /// Everything drawn so far lies above this.
    pub(super) height: f64,
}

/// Cuts text short, with an ellipsis, so that it is at most `width` wide.
pub(super) fn fitted(text: &str, size: f64, width: f64) -> String {
    let mut kept: Vec<char> = text.chars().filter(|c| !c.is_control()).take(200).collect();
    let whole = kept.len();
    let shown = |kept: &[char]| {
        kept.iter()
            .chain((kept.len() < whole).then_some(&'…'))
            .collect::<String>()
    };
    while !kept.is_empty() && text_width(&shown(&kept), size) > width {
        kept.pop();
    }
    shown(&kept)
}

impl Canvas {
    pub(super) fn new(title: &str, caption: &str) -> Canvas {
        let mut canvas = Canvas {
            shapes: Vec::new(),
            height: MARGIN - 4.0,
        };
        canvas.paragraph(title, 19.0, INK);
        canvas.paragraph(caption, 13.0, FAINT_INK);
        canvas.height += 12.0;
        canvas
    }

    fn paragraph(&mut self, text: &str, size: f64, colour: RGBColor) {
        let room = WIDTH - 2.0 * MARGIN;
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut() {
                Some(line) if text_width(&format!("{line} {word}"), size) <= room => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(fitted(word, size, room)),
            }
        }
        for line in lines {
            self.text(
                line,
                (MARGIN, self.height + size * 0.65),
                Align::Left,
                size,
                colour,
            );
            self.height += size * 1.3;
        }
    }

    /// `at` is the middle of the text's height.
    pub(super) fn text(
        &mut self,
        text: String,
        at: Point,
        align: Align,
        size: f64,
        colour: RGBColor,
    ) {
        // XML has no way to write these.
        let text = text.replace(
            |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
            "",
        );
        self.shapes
            .push((Shape::Text(text, at, align, size), colour));
    }

    pub(super) fn line(&mut self, points: impl Into<Vec<Point>>, width: f64, colour: RGBColor) {
        self.shapes
            .push((Shape::Line(points.into(), width), colour));
    }

    pub(super) fn dashed_line(&mut self, points: &[Point], width: f64, colour: RGBColor) {
        const DASH: f64 = 6.0;
        const PERIOD: f64 = 10.0;
        for &[from, to] in points.array_windows() {
            let length = (to.0 - from.0).hypot(to.1 - from.1);
            let along = |distance: f64| {
                let part = distance.min(length) / length;
                (
                    from.0 + (to.0 - from.0) * part,
                    from.1 + (to.1 - from.1) * part,
                )
            };
            for start in (0..(length / PERIOD).ceil() as u32).map(|dash| f64::from(dash) * PERIOD) {
                self.line([along(start), along(start + DASH)], width, colour);
            }
        }
    }

    pub(super) fn rectangle(
        &mut self,
        (left, top): Point,
        (right, bottom): Point,
        colour: RGBColor,
    ) {
        let corners = vec![(left, top), (right, top), (right, bottom), (left, bottom)];
        self.shapes.push((Shape::Polygon(corners), colour));
    }

    /// Series differ in marker as well as colour, so that they survive printing in grey.
    pub(super) fn marker(&mut self, (x, y): Point, series: usize, size: f64, colour: RGBColor) {
        use std::f64::consts::TAU;
        // Corners, the turn of the first one, and the radius that looks equally heavy.
        const FORMS: [(u32, f64, f64); 5] = [
            (24, 0.0, 1.0),
            (4, 0.125, 1.25),
            (3, 0.75, 1.4),
            (4, 0.0, 1.3),
            (3, 0.25, 1.4),
        ];
        let (corners, turn, weight) = FORMS[series % FORMS.len()];
        let corner = |index: u32| {
            let (sine, cosine) = (TAU * (turn + f64::from(index) / f64::from(corners))).sin_cos();
            (x + size * weight * cosine, y + size * weight * sine)
        };
        self.shapes
            .push((Shape::Polygon((0..corners).map(corner).collect()), colour));
    }

    pub(super) fn svg(&self) -> io::Result<String> {
        let (width, height) = self.pixels();
        let mut svg = String::new();
        self.render(
            SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area(),
            true,
        )?;
        let size = |divisor: u32| {
            format!(
                "width=\"{}\" height=\"{}\"",
                width / divisor,
                height / divisor
            )
        };
        Ok(svg.replacen(&size(1), &size(SCALE as u32), 1))
    }

    pub(super) fn png(&self) -> io::Result<Vec<u8>> {
        let (width, height) = self.pixels();
        let mut large = vec![0; (width * height * 3) as usize];
        self.render(
            BitMapBackend::with_buffer(&mut large, (width, height)).into_drawing_area(),
            false,
        )?;
        let row = width as usize * 3;
        let mut small = Vec::with_capacity(large.len() / 4);
        for (upper, lower) in large.chunks_exact(2 * row).map(|rows| rows.split_at(row)) {
            for (above, below) in upper
                .as_chunks::<6>()
                .0
                .iter()
                .zip(lower.as_chunks::<6>().0)
            {
                let samples =
                    |c: usize| [above[c], above[c + 3], below[c], below[c + 3]].map(u16::from);
                small
                    .extend((0..3).map(|channel| (samples(channel).iter().sum::<u16>() / 4) as u8));
            }
        }
        let size = (width / 2, height / 2);
        let mut bitmap = Bitmap {
            bytes: small,
            width: size.0 as usize,
        };
        for (shape, colour) in &self.shapes {
            if let Shape::Text(text, (x, y), align, size) = shape {
                let zoom = SCALE / 2.0;
                bitmap.write(text, (x * zoom, y * zoom), *align, size * zoom, *colour);
            }
        }
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, size.0, size.1);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Default);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bitmap.bytes)?;
        writer.finish()?;
        Ok(bytes)
    }

    fn pixels(&self) -> (u32, u32) {
        let whole = |points: f64| points.ceil() as u32 * SCALE as u32;
        (whole(WIDTH), whole(self.height + MARGIN))
    }

    fn render<B: DrawingBackend>(
        &self,
        area: DrawingArea<B, Shift>,
        has_text: bool,
    ) -> io::Result<()> {
        let pixel = |&(x, y): &Point| ((x * SCALE).round() as i32, (y * SCALE).round() as i32);
        let pixels = |points: &[Point]| points.iter().map(pixel).collect::<Vec<_>>();
        let draw = |(shape, colour): &(Shape, RGBColor)| match shape {
            Shape::Line(points, width) => area.draw(&PathElement::new(
                pixels(points),
                colour.stroke_width((width * SCALE) as u32),
            )),
            Shape::Polygon(points) => area.draw(&Polygon::new(pixels(points), colour.filled())),
            Shape::Text(..) if !has_text => Ok(()),
            Shape::Text(text, at, align, size) => {
                let (horizontal, turn) = match align {
                    Align::Left => (HPos::Left, FontTransform::None),
                    Align::Centre => (HPos::Center, FontTransform::None),
                    Align::Right => (HPos::Right, FontTransform::None),
                    Align::Upright => (HPos::Center, FontTransform::Rotate270),
                };
                let style = (FONT, size * SCALE)
                    .into_font()
                    .transform(turn)
                    .color(colour)
                    .pos(Pos::new(horizontal, VPos::Center));
                area.draw_text(text, &style, pixel(at))
            }
        };
        let drawn = area
            .fill(&WHITE)
            .and_then(|()| self.shapes.iter().try_for_each(draw));
        drawn
            .and_then(|()| area.present())
            .map_err(|error| io::Error::other(error.to_string()))
    }
}
