//! A discrete-event simulator of a tree of HPC scheduler instances, in the manner of nested Flux.
//!
//! Every instance schedules its share of a machine with a real [`Planner`] and a [`Matcher`] that
//! selects what Fluxion selects. One simulation takes a machine, a workload and a shape:
//!
//! ```
//! use hiersim::{CostProfile, Machine, Shape, Simulation, Workload};
//!
//! // 4,096 one-core jobs of 5 s on 64 cores, with scheduling free of charge.
//! let machine = Machine::load("node:4/core:16")?;
//! let summary = Simulation::new(machine.into(), Workload::load("throughput")?)
//!     .shape(Shape::load("1x4")?)
//!     .cost(CostProfile::load("ideal")?)
//!     .run()?;
//! assert_eq!(summary.makespan_s, 64.0 * 5.0);
//! # Ok::<(), hiersim::InputError>(())
//! ```
//!
//! To add a match policy, implement [`Visitor`]. To add a queue policy, implement [`Discipline`],
//! or [`Queueing`] if it keeps state.

mod analysis;
mod cli;
mod cost;
mod engine;
mod external;
mod fit;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod hierarchy;
mod input;
mod jobspec;
mod labels;
mod library;
mod machine;
mod matcher;
mod planner;
mod policy;
mod query;
mod queue;
mod random;
mod report;
mod results;
mod routing;
mod settings;
mod sweep;
mod telemetry;
#[cfg(test)]
mod testing;
mod time;
mod tools;
mod workload;

pub use cli::run_cli;
pub use cost::{CostKind, CostProfile};
pub use engine::{FinalState, Simulation, Summary};
pub use hierarchy::Shape;
pub use input::InputError;
pub use jobspec::Jobspec;
pub use labels::Labels;
pub use library::EndedJob;
pub use machine::Machine;
pub use matcher::{Grant, MatchOptions, MatchPolicy, Matcher, Traversal, Vertex, Visitor};
pub use planner::{PlanError, Planner, Span};
pub use policy::{PolicyError, PolicyInstance};
pub use queue::{Attempt, Discipline, Pass, Priorities, QueuePolicy, Queueing, WaitingJob};
pub use routing::{Child, Children, Handover, Router, Routing};
pub use time::{Delay, Time};
pub use workload::Workload;
