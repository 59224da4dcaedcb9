//! What can be set in a simulation. Flags, study files, hierarchy groups, columns, chart labels,
//! calibration tables and rankings all read the one table in `table.rs`.

mod failures;
mod key;
mod objective;
mod own_policies;
mod relevance;
mod simulation;
mod stated;
mod table;
mod value;

pub(crate) use failures::{MOST_RETRIES, OnFailure};
pub use key::{Key, TUNE_PREFIX};
pub use objective::Objective;
pub use own_policies::OwnPolicies;
pub use simulation::{CostChange, Resize, Simulation, WideJobs};
pub use stated::{RefusedSetting, Stated};
pub use table::{Role, Setting, Topic};
