//! `run`, `sweep`, `merge`, `advise` and `report`, from the command line.

mod advice;
mod bottleneck;
mod classes;
mod diagnosis;
#[cfg(unix)]
mod faults;
mod folders;
#[cfg(unix)]
mod names;
mod ranking;
mod shards;
mod telemetry;
mod workspace;
