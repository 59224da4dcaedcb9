//! Sweeps: settings that each have one or several values, and a run for every combination.

mod charts;
mod definition;
mod execute;
mod plan;
mod ranking;
mod settings;
mod shapes;

pub(crate) use definition::Study;
pub(crate) use execute::{Execution, Finished, Layout, StudyError};
pub(crate) use plan::Plan;
pub(crate) use ranking::{Entrant, rankings};
pub(crate) use settings::{SETTINGS, TUNE_PREFIX};
