//! The commands, run as a user runs them.

mod calibrate;
mod elastic;
mod machines;
mod measure;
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
mod transcripts;
