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
//! A sweep makes a run of every combination of some [`Settings`]. Its [`Results`] are a value, and
//! nothing is written until they are [saved](Results::save):
//!
//! ```
//! use hiersim::{Control, Plan, Settings};
//!
//! let mut settings = Settings::new([("machine", "node:4/core:16"), ("njobs", "500")])?;
//! settings.set("shape", "1,1x4")?;
//! let results = hiersim::sweep(&Plan::for_sweep(&settings)?, &Control::default())?;
//! let (_scenario, ranking) = &hiersim::rankings(&results)[0];
//! assert_eq!((ranking.len(), results.finished.len()), (2, 2));
//! println!("{} wins. {}", ranking[0].label, hiersim::bottleneck(&ranking[0]));
//! # Ok::<(), hiersim::Error>(())
//! ```
//!
//! | To | Make a plan with | Call | And get |
//! | --- | --- | --- | --- |
//! | Simulate one run, with its tables | [`Plan::for_run`] | [`run`] | [`Results`] |
//! | Compare many | [`Plan::for_sweep`] | [`sweep`] | [`Results`], to [rank](rankings) and [`draw`] |
//! | Find the best tree | [`Plan::for_advice`] | [`advise`] | [`Advice`] |
//! | Catch a regression | [`CheckPlan::new`] | [`record_baseline`], and later [`check`] | [`Comparison`] |
//!
//! Each takes a [`Control`], for progress and cancellation.
//!
//! To add a match policy, implement [`Visitor`]. To add a queue policy, implement [`Queueing`].

#![warn(missing_docs)]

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
    policy::{PolicyCommand, PolicyError, PolicyInstance},
    queue::{Attempt, Free, Pass, Priorities, QueuePolicy, Queueing, WaitingJob},
    routing::{Child, Children, Handover, Router, Routing},
    settings::{Key, Objective, OwnPolicies, Setting},
    simulator::{
        Bound, CoreUse, DecisionOutcome, Detail, EndedJob, FinalState, MetricValue, Resource,
        Simulation, Summary,
    },
    workload::{SubmittedJob, Workload},
};
pub use hiersim_report::{Report, draw};
pub use hiersim_resource::{
    jobspec::Jobspec,
    machine::Machine,
    matcher::{Grant, MatchOptions, MatchPolicy, Matcher, Traversal, Vertex, Visitor},
    planner::{PlanError, Planner, Span},
};
pub use hiersim_study::{
    Cancellation, Control, Error, Progress,
    advise::{Advice, Budget, Contender, Request, advise},
    analysis::{Configuration, Reruns, bottleneck, core_time, rankings},
    check::{
        Baseline, CheckPlan, Comparison, Criteria, Reference, Reproducer, WallTime, check,
        record_baseline,
    },
    external::Program,
    launch::LaunchPlan,
    results::{
        Column, DecisionTime, FailedRun, Focus, GroupBy, JobGroup, LevelDecisions, Manifest,
        Metric, PoolDraw, Results, RunFile, RunResult, RunSettings, Timing, WriteError,
    },
    sweep::{InputNote, Plan, Settings, run, sweep},
};
