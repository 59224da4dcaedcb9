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

#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;

pub use hiersim_base::{
    input::InputError,
    labels::Labels,
    time::{Delay, Time},
};
pub use hiersim_cli::run_cli;
pub use hiersim_engine::{
    cost::{CostKind, CostProfile},
    hierarchy::Shape,
    policy::{PolicyError, PolicyInstance},
    queue::{Attempt, Pass, Priorities, QueuePolicy, Queueing, WaitingJob},
    routing::{Child, Children, Handover, Router, Routing},
    simulator::{EndedJob, FinalState, Simulation, Summary},
    workload::{JobRecord, Workload},
};
pub use hiersim_resource::{
    jobspec::Jobspec,
    machine::Machine,
    matcher::{Grant, MatchOptions, MatchPolicy, Matcher, Traversal, Vertex, Visitor},
    planner::{PlanError, Planner, Span},
};
