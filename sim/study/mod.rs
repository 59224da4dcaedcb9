//! Sweeps: settings that each have one or several values, and a run for every combination.

mod advice;
pub(crate) mod calibrate;
mod cases;
mod chart_spec;
mod charts;
pub(crate) mod check;
mod confidence;
mod definition;
mod diagnosis;
mod execute;
mod job_array;
mod manifest;
mod merge;
pub(crate) mod milestone;
mod page;
mod plan;
mod ranking;
mod saved;
mod settings;
mod shapes;
pub(crate) mod validate;

pub(crate) use advice::{Advice, LaunchPlan};
pub(crate) use definition::Study;
pub(crate) use diagnosis::{account, bottleneck};
pub(crate) use execute::{Execution, Layout, StudyError};
pub(crate) use job_array::JobArray;
pub(crate) use manifest::Shard;
pub(crate) use merge::{is_same_study, merge};
pub(crate) use plan::Plan;
pub(crate) use ranking::Entrant;
pub(crate) use saved::{Finished, Results};
pub(crate) use settings::{SETTINGS, TUNE_PREFIX};
