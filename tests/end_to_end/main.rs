//! The commands, run as a user runs them. A folder holds the tests of one topic.

mod check;
mod costs;
mod harness;
mod inputs;
mod library;
mod machines;
mod manual;
mod milestone;
mod query;
mod reference;
mod results;
mod scheduling;
mod sweeps;
mod workloads;
