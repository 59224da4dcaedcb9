//! Measures text, and draws it into a bitmap.
//!
//! Plotters ignores a glyph's side bearing, which spaces letters unevenly.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};
use plotters::style::RGBColor;

use super::canvas::{Align, Point};

/// How far the baseline lies below the middle of a line, as a part of its size.
const BASELINE: f32 = 0.28;

static FONT: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid")
});

/// The glyphs along a baseline that starts at the origin, and their width.
fn set(text: &str, size: f64) -> (Vec<Glyph>, f32) {
    let font = FONT.as_scaled(size as f32);
    let (mut glyphs, mut width) = (Vec::<Glyph>::new(), 0.0);
    for mut glyph in text.chars().map(|c| font.scaled_glyph(c)) {
        width += glyphs
            .last()
            .map_or(0.0, |last| font.kern(last.id, glyph.id));
        glyph.position.x = width;
        width += font.h_advance(glyph.id);
        glyphs.push(glyph);
    }
    (glyphs, width)
}

pub(super) fn text_width(text: &str, size: f64) -> f64 {
    set(text, size).1.into()
}

/// Rows of red, green and blue.
pub(super) struct Bitmap {
    pub(super) bytes: Vec<u8>,
    pub(super) width: usize,
}

impl Bitmap {
    /// `at` and `size` are in pixels.
    pub(super) fn write(&mut self, text: &str, at: Point, align: Align, size: f64, ink: RGBColor) {
        let (glyphs, width) = set(text, size);
        let start = match align {
            Align::Left => 0.0,
            Align::Centre | Align::Upright => -width / 2.0,
            Align::Right => -width,
        };
        let placed = glyphs.into_iter().filter_map(|mut glyph| {
            glyph.position = point(start + glyph.position.x, (BASELINE * size as f32).round());
            FONT.outline_glyph(glyph)
        });
        for outline in placed {
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, cover| {
                let (along, down) = (corner.x + x as f32, corner.y + y as f32);
                let (x, y) = match align {
                    Align::Upright => (down, -along),
                    _ => (along, down),
                };
                self.blend((at.0 + f64::from(x), at.1 + f64::from(y)), ink, cover);
            });
        }
    }

    fn blend(&mut self, (x, y): Point, RGBColor(red, green, blue): RGBColor, cover: f32) {
        if !(0.0..self.width as f64).contains(&x) || y < 0.0 {
            return;
        }
        let (pixels, _) = self.bytes.as_chunks_mut::<3>();
        let pixel = pixels.get_mut(y as usize * self.width + x as usize);
        for (old, new) in pixel.into_iter().flatten().zip([red, green, blue]) {
            *old = (f32::from(*old) + cover.min(1.0) * (f32::from(new) - f32::from(*old))) as u8;
        }
    }
}
