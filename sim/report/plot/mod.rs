//! Draws charts as SVG and PNG with plotters, in an embedded font, so that no system library is needed.

mod axis;
mod figure;
mod lines;
mod raster;
mod rows;
mod style;

pub(crate) use axis::Axis;
pub(crate) use figure::{Body, Figure};
pub(crate) use lines::{Curve, LineChart, Look};
pub(crate) use rows::{Mark, RowChart};
