//! Draws charts as SVG and PNG, with an embedded font, so that no system library is needed.

mod axis;
mod canvas;
mod chart_spec;
pub(crate) mod charts;
mod lettering;
mod lines;
pub(crate) mod page;
mod rows;

use std::{io, path::Path};

pub(crate) use axis::{Axis, short_number};
pub(crate) use chart_spec::ChartSpec;
pub(crate) use lines::{Curve, LineChart, Look};
pub(crate) use page::page;
pub(crate) use rows::{Mark, RowChart};

use canvas::Canvas;

/// A chart that can be saved.
pub(crate) struct Figure {
    /// Of its files, without the extension.
    pub(crate) name: String,
    pub(crate) title: String,
    /// What was run, in a line or two.
    pub(crate) caption: String,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    Lines(LineChart),
    Rows(RowChart),
}

impl Figure {
    /// Writes `NAME.svg` and `NAME.png`.
    pub(crate) fn save(&self, folder: &Path) -> io::Result<()> {
        let canvas = self.draw();
        std::fs::write(folder.join(format!("{}.svg", self.name)), canvas.svg()?)?;
        std::fs::write(folder.join(format!("{}.png", self.name)), canvas.png()?)
    }

    fn draw(&self) -> Canvas {
        let mut canvas = Canvas::new(&self.title, &self.caption);
        match &self.body {
            Body::Lines(chart) => chart.draw(&mut canvas),
            Body::Rows(chart) => chart.draw(&mut canvas),
        }
        canvas
    }
}
