//! Repeats measured runs in simulation, and fits the times of a cost profile so that the two agree.

mod evidence;
mod filter;
mod least_squares;
mod measured_runs;
mod metrics;
mod parameters;
mod setup;
mod trial;

pub(crate) use evidence::{Evidence, Period, Reading, median};
pub(crate) use filter::Filter;
pub(crate) use measured_runs::read_measured_runs;
pub(crate) use metrics::{BENCHMARK_START, FIRST_USE};
pub(crate) use parameters::{COST_SCALE, Fit};
pub(crate) use setup::Setup;
pub(crate) use trial::{Experiment, Measure, Run, Trial, Unit};
