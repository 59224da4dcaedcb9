//! Runs the binary in a folder of its own, and reads what it printed and wrote.

mod outcome;
mod samples;
mod sandbox;
mod tables;

pub(crate) use outcome::Outcome;
pub(crate) use samples::{asking_for, gzip, jobspec, jobspec_with, quoted, repository, shared};
pub(crate) use sandbox::{HIERSIM, Sandbox};
pub(crate) use tables::{Row, assert_near, each, number, numbers, pick, rows};
