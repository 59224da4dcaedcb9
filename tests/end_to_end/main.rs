//! The commands, run as a user runs them.

mod calibrate;
mod check;
mod elastic;
mod inputs;
mod machines;
mod measure;
mod milestone;
mod mistakes;
#[cfg(unix)]
mod policies;
mod query;
mod queues;
mod reference;
mod sandbox;
mod simulate;
mod sites;
mod studies;
mod sweeps;
mod transcripts;
mod workloads;
