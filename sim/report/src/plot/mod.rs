//! Draws charts as SVG and PNG with plotters, in an embedded font, so that no system library is needed.

mod axis;
mod figure;
mod heat_map;
mod lines;
mod numbers;
mod raster;
mod rows;
mod style;

pub use axis::Axis;
pub use figure::{Body, Figure};
pub(crate) use heat_map::{Cell, HeatMap, Panel};
pub use lines::{Curve, LineChart, Look};
pub use numbers::readable_number;
pub use rows::{Mark, Row, RowChart, RowGroup};
pub use style::GREY_SERIES;
