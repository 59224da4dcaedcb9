//! Draws charts as SVG and PNG with plotters, in an embedded font, so that no system library is needed.

mod axis;
mod figure;
mod lines;
mod raster;
mod rows;
mod style;

pub use axis::Axis;
pub use figure::{Body, Figure};
pub use lines::{Curve, LineChart, Look};
pub use rows::{Mark, RowChart};
