//! Repeats measured runs in simulation, and fits the times of a cost profile so that the two agree.

mod evidence;
mod filter;
mod least_squares;
mod measured_runs;
mod metrics;
mod parameters;
mod range;
mod repeats;
mod setup;
mod trial;

pub use evidence::{Evidence, Period, Reading, median};
pub use filter::Filter;
pub use measured_runs::read_measured_runs;
pub(crate) use metrics::{BENCHMARK_START, FIRST_USE};
pub use parameters::{COST_SCALE, Fit};
pub use range::site_range;
pub(crate) use repeats::Repeats;
pub(crate) use setup::Setup;
pub(crate) use trial::{Experiment, Run};
pub use trial::{Measure, Trial, Unit};
