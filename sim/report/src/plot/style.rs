//! The sizes, colours and font that all charts share. Lengths are in points unless named pixels.

use std::{error::Error, f64::consts::TAU, sync::Once};

use plotters::{prelude::*, style::register_font};

/// A chart of less width has its legend beneath it.
pub(super) const NARROW: f64 = 500.0;
pub(super) const MARGIN: f64 = 16.0;
pub(super) const TEXT_SIZE: f64 = 14.0;
/// Plotters takes whole pixels and draws thick lines without smoothing, so everything is drawn
/// this much larger. An SVG is scaled back by its view box, and a PNG is averaged down by half.
pub(super) const PIXELS_PER_POINT: u32 = 4;
/// A viewer of the SVG that lacks the first font goes down the list.
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";

pub(super) const INK: RGBColor = RGBColor(34, 34, 34);
pub(super) const FAINT_INK: RGBColor = RGBColor(102, 102, 102);
pub(super) const GRID: RGBColor = RGBColor(222, 222, 222);
pub(super) const FAINT_GRID: RGBColor = RGBColor(243, 243, 243);
/// The series of all things that have no colour of their own.
pub const GREY_SERIES: usize = 1000;

pub(super) type Drawn<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) fn pixels(points: f64) -> i32 {
    (points * f64::from(PIXELS_PER_POINT)).round() as i32
}

pub(super) fn points(pixels: u32) -> f64 {
    f64::from(pixels) / f64::from(PIXELS_PER_POINT)
}

pub(super) fn stroke(colour: impl Color, width: f64) -> ShapeStyle {
    colour.stroke_width(pixels(width) as u32)
}

/// Seven of Okabe and Ito's colours and three of Paul Tol's, which stay apart under the common kinds of colour blindness.
pub(super) fn series_colour(index: usize) -> RGBColor {
    const PALETTE: [RGBColor; 10] = [
        RGBColor(0, 114, 178),
        RGBColor(213, 94, 0),
        RGBColor(0, 158, 115),
        RGBColor(204, 121, 167),
        RGBColor(230, 159, 0),
        RGBColor(86, 180, 233),
        RGBColor(0, 0, 0),
        RGBColor(136, 34, 85),
        RGBColor(153, 153, 51),
        RGBColor(51, 34, 136),
    ];
    match index {
        GREY_SERIES => RGBColor(140, 140, 140),
        _ => PALETTE[index % PALETTE.len()],
    }
}

/// Around a pixel. The first corner lies `turn` of the way round.
pub(super) fn regular_polygon(
    (x, y): (i32, i32),
    radius: f64,
    (corners, turn): (u32, f64),
    colour: impl Color,
) -> Polygon<(i32, i32)> {
    let corner = |index: u32| {
        let (sine, cosine) = (TAU * (turn + f64::from(index) / f64::from(corners))).sin_cos();
        (x + pixels(radius * cosine), y + pixels(radius * sine))
    };
    Polygon::new(Vec::from_iter((0..corners).map(corner)), colour.filled())
}

pub(super) fn disc(centre: (i32, i32), radius: f64, colour: RGBColor) -> Polygon<(i32, i32)> {
    regular_polygon(centre, radius, (24, 0.0), colour)
}

pub(super) fn font(size: f64, colour: RGBColor) -> TextStyle<'static> {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        let registered = register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the embedded font is valid");
    });
    (FONT, pixels(size)).into_font().color(&colour)
}

pub(super) fn text_width(text: &str, size: f64) -> f64 {
    let (width, _) = font(size, INK).font.box_size(text).unwrap_or_default();
    points(width)
}

/// Puts an ellipsis in the middle of text that is over `width` wide, as labels often differ only at an end.
/// It also loses the characters that XML has no way to write.
pub(super) fn fitted(text: &str, size: f64, width: f64) -> String {
    let is_writable = |&c: &char| !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}');
    let all: Vec<char> = text.chars().filter(is_writable).collect();
    let (mut shown, mut kept) = (String::from_iter(&all), all.len().min(200));
    while text_width(&shown, size) > width && kept > 0 {
        kept -= 1;
        let (start, end) = (&all[..kept.div_ceil(2)], &all[all.len() - kept / 2..]);
        shown = start.iter().chain(&['…']).chain(end).collect();
    }
    shown
}
