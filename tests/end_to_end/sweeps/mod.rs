//! `run`, `sweep`, `merge` and `advise`: which runs there are, which wins, and why.

mod advice;
mod bottleneck;
mod caps;
mod classes;
mod diagnosis;
#[cfg(target_os = "linux")]
mod memory;
mod planning;
mod ranking;
mod requests;
mod runs;
mod samples;
mod shards;
mod sizes;
mod studies;

/// Twelve runs with random jobs and random routing.
pub(crate) const SWEEP: &str = "sweep --machine node:4/core:8 --workload ensemble --njobs 400 \
    --cost costs.toml --shape 1x2,1x4,1x8 --routing random,pull --seed 1,2 --no-report";
pub(crate) const SMALL: &str = "--machine node:2/core:2 --njobs 8 --cost ideal --no-report";
