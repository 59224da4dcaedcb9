//! Renders a chart as a PNG, with smooth lines and evenly spaced letters.

use ab_glyph::{Font, FontRef, ScaleFont, point};
use plotters::prelude::{BitMapBackend, DrawingBackend};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingErrorKind,
    text_anchor::{HPos, VPos},
};

use super::style::Drawn;

type Painted = Result<(), DrawingErrorKind<<BitMapBackend<'static> as DrawingBackend>::ErrorType>>;

/// Has `draw` paint at `(width, height)`, and averages that down by half.
pub(super) fn png(
    (width, height): (u32, u32),
    draw: impl FnOnce(Raster) -> Drawn,
) -> Drawn<Vec<u8>> {
    let row = width as usize * 3;
    let mut large = vec![0; row * height as usize];
    draw(Raster(BitMapBackend::with_buffer(
        &mut large,
        (width, height),
    )))?;
    let mut small = Vec::with_capacity(large.len() / 4);
    for (upper, lower) in large.chunks_exact(2 * row).map(|rows| rows.split_at(row)) {
        for (a, b) in upper
            .as_chunks::<6>()
            .0
            .iter()
            .zip(lower.as_chunks::<6>().0)
        {
            let sum = |c: usize| a[c] as u16 + a[c + 3] as u16 + b[c] as u16 + b[c + 3] as u16;
            small.extend_from_slice(&[(sum(0) / 4) as u8, (sum(1) / 4) as u8, (sum(2) / 4) as u8]);
        }
    }
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width / 2, height / 2);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Default);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&small)?;
    writer.finish()?;
    Ok(bytes)
}

/// Plotters' bitmap, but for its paths and its text.
pub(super) struct Raster<'a>(BitMapBackend<'a>);

impl DrawingBackend for Raster<'_> {
    type ErrorType = <BitMapBackend<'static> as DrawingBackend>::ErrorType;

    fn get_size(&self) -> (u32, u32) {
        self.0.get_size()
    }

    fn ensure_prepared(&mut self) -> Painted {
        self.0.ensure_prepared()
    }

    fn present(&mut self) -> Painted {
        self.0.present()
    }

    fn draw_pixel(&mut self, at: BackendCoord, colour: BackendColor) -> Painted {
        self.0.draw_pixel(at, colour)
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
        fill: bool,
    ) -> Painted {
        self.0.draw_rect(from, to, style, fill)
    }

    /// Stretch by stretch, as plotters draws spikes at the joints of a dense path.
    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Painted {
        let path: Vec<_> = path.into_iter().collect();
        (path.array_windows()).try_for_each(|&[from, to]| self.0.draw_line(from, to, style))
    }

    /// Plotters ignores a glyph's side bearing, which spaces letters unevenly.
    fn draw_text<S: BackendTextStyle>(
        &mut self,
        text: &str,
        style: &S,
        at: BackendCoord,
    ) -> Painted {
        let font = FontRef::try_from_slice(dejavu::sans::regular());
        let font = font.map_err(|error| DrawingErrorKind::FontError(error.into()))?;
        let font = font.as_scaled(style.size() as f32);
        let width = self.estimate_text_size(text, style)?.0 as f32;
        let mut x = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => -width / 2.0,
            HPos::Right => -width,
        };
        // Where an SVG has it.
        let baseline = match style.anchor().v_pos {
            VPos::Top => 0.62,
            VPos::Center => 0.28,
            VPos::Bottom => -0.22,
        };
        let (mut previous, mut painted) = (None, Ok(()));
        for mut glyph in text.chars().map(|c| font.scaled_glyph(c)) {
            x += previous
                .replace(glyph.id)
                .map_or(0.0, |id| font.kern(id, glyph.id));
            glyph.position = point(x, (baseline * style.size()).round() as f32);
            x += font.h_advance(glyph.id);
            let Some(outline) = font.outline_glyph(glyph) else {
                continue;
            };
            let corner = outline.px_bounds().min;
            outline.draw(|along, down, cover| {
                let (along, down) = (
                    corner.x as i32 + along as i32,
                    corner.y as i32 + down as i32,
                );
                let (x, y) = style.transform().transform(along, down);
                let colour = BackendColor {
                    alpha: cover.min(1.0).into(),
                    ..style.color()
                };
                if cover > 0.0 && painted.is_ok() {
                    painted = self.0.draw_pixel((at.0 + x, at.1 + y), colour);
                }
            });
        }
        painted
    }
}
