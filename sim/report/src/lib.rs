//! The charts and the page of saved results, and the drawing kit beneath them.

mod charts;
mod page;
mod plot;
mod save;
mod shortlist;

pub use plot::{
    Axis, Body, Curve, Figure, GREY_SERIES, LineChart, Look, Mark, Row, RowChart, RowGroup,
    readable_number,
};
pub use save::{Report, draw};
