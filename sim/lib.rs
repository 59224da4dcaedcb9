//! A discrete-event simulator of a tree of HPC scheduler instances.

mod input;
mod planner;
#[cfg(test)]
mod testing;
mod time;

pub use input::InputError;
pub use planner::{PlanError, Planner, Span};
pub use time::{Delay, Time};
