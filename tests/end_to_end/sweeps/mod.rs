//! `run`, `sweep`, `merge`, `advise` and `report`, from the command line.

mod advice;
mod bottleneck;
mod caps;
mod classes;
mod diagnosis;
#[cfg(unix)]
mod faults;
mod folders;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(unix)]
mod names;
mod ranking;
mod shards;
mod telemetry;
mod warnings;
mod workspace;
