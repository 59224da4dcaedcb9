//! Measurements of real Flux, and the choices in reading them.

use hiersim_base::input::named_enum;
use statrs::statistics::{Data, Median};

use super::{Filter, Trial};

/// How to read the files.
#[derive(Clone, Default)]
pub struct Reading {
    /// A row of a table is used only if it passes all of these.
    pub filters: Vec<Filter>,
    pub throughput_over: Period,
    /// What the jobs of eventlogs ran on.
    pub machine: Option<String>,
}

/// The time by which a table's throughputs were divided.
#[derive(Clone, Copy, Debug, Default)]
pub enum Period {
    #[default]
    Makespan,
    Total,
}
named_enum!(Period, "period", { Makespan => "makespan", Total => "total" });

/// What some files say of a Flux installation.
#[derive(Default)]
pub struct Evidence {
    pub trials: Vec<Trial>,
    /// What each file gave, and what was left out.
    pub notes: Vec<String>,
    /// The names of the trials whose every run was on a busy host.
    pub(super) busy: Vec<String>,
    /// And of those whose runs are far apart.
    pub(super) unsteady: Vec<String>,
}

/// `values` must not be empty.
pub fn median(values: &[f64]) -> f64 {
    Data::new(values.to_vec()).median()
}
