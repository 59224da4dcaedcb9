//! What can be set in a simulation. Flags, study files, hierarchy groups, columns, chart labels,
//! calibration tables and rankings all read the one table in `table.rs`.

mod failures;
mod key;
mod objective;
mod simulation;
mod table;

pub(crate) use failures::OnFailure;
pub(crate) use key::{Key, TUNE_PREFIX};
pub(crate) use objective::Objective;
pub use simulation::Simulation;
pub(crate) use simulation::{CostChange, Resize, WideJobs};
pub(crate) use table::{Role, Setting};
