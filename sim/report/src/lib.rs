//! The charts and the page of saved results, and the drawing kit beneath them.

mod charts;
mod curves;
mod groups;
mod page;
mod plot;
mod save;
mod shortlist;

pub use plot::{Axis, Body, Curve, Figure, LineChart, Look, Mark, RowChart};
pub use save::{Report, draw};
