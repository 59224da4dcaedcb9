//! The charts and the page of saved results, and the drawing kit beneath them.

mod chart_spec;
pub(crate) mod charts;
pub(crate) mod page;
mod plot;

pub(crate) use chart_spec::ChartSpec;
pub(crate) use page::page;
pub(crate) use plot::{Axis, Body, Curve, Figure, LineChart, Look, Mark, RowChart};
