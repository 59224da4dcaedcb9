//! Writes a simulated tree as a batch script for Flux and Slurm, or as a file for flux-hierarchy.
//!
//! The program that the script unpacks and runs is in `launch_script/`, at the top of this crate.

mod forecast;
mod hierarchy_file;
pub(crate) mod limits;
mod nodes;
mod plan;
mod script;
mod templates;

pub(crate) use forecast::Prediction;
pub use plan::LaunchPlan;
