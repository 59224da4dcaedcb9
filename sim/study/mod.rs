//! Sweeps: settings that each have one or several values, and a run for every combination.

pub(crate) mod calibrate;
mod charts;
pub(crate) mod check;
mod definition;
mod execute;
pub(crate) mod milestone;
mod plan;
mod ranking;
mod settings;
mod shapes;
pub(crate) mod validate;

pub(crate) use definition::Study;
pub(crate) use execute::{Execution, Finished, Layout, StudyError};
pub(crate) use plan::Plan;
pub(crate) use ranking::{Entrant, rankings};
pub(crate) use settings::{SETTINGS, TUNE_PREFIX};
