//! A discrete-event simulator of a tree of HPC scheduler instances.

mod cli;
mod input;
mod jobspec;
mod machine;
mod matcher;
mod planner;
mod query;
mod results;
#[cfg(test)]
mod testing;
mod time;
mod workload;

pub use cli::run_cli;
pub use input::InputError;
pub use jobspec::Jobspec;
pub use machine::Machine;
pub use matcher::{Grant, MatchOptions, MatchPolicy, Matcher, Traversal, Vertex, Visitor};
pub use planner::{PlanError, Planner, Span};
pub use time::{Delay, Time};
