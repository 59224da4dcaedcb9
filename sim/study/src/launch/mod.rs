//! Writes a simulated tree as a `flux batch` script, or as a file for flux-hierarchy.

mod forecast;
mod hierarchy_file;
mod plan;
mod script;
mod templates;

pub use plan::LaunchPlan;
