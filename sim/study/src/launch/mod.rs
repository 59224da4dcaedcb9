//! Writes a simulated tree as a `flux batch` script, or as a file for flux-hierarchy.
//!
//! The program that the script unpacks and runs is in `launch_script/`, at the top of this crate.

mod forecast;
mod hierarchy_file;
pub(crate) mod limits;
mod plan;
mod script;
mod templates;

pub use plan::LaunchPlan;
