//! Measurements of real Flux, and the choices in reading them.

use statrs::statistics::{Data, Median};

use super::{Filter, Trial};
use crate::input::named_enum;

/// How to read the files.
#[derive(Clone, Default)]
pub(crate) struct Reading {
    /// A row of a table is used only if it passes all of these.
    pub(crate) filters: Vec<Filter>,
    pub(crate) throughput_over: Period,
    /// What the jobs of eventlogs ran on.
    pub(crate) machine: Option<String>,
}

/// The time by which a table's throughputs were divided.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Period {
    #[default]
    Makespan,
    Total,
}
named_enum!(Period, "period", { Makespan => "makespan", Total => "total" });

/// What some files say of a Flux installation.
#[derive(Default)]
pub(crate) struct Evidence {
    pub(crate) trials: Vec<Trial>,
    /// What each file gave, and what was left out.
    pub(crate) notes: Vec<String>,
}

/// `values` must not be empty.
pub(crate) fn median(values: &[f64]) -> f64 {
    Data::new(values.to_vec()).median()
}
