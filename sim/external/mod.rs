//! Runs matching jobs through another program that speaks as Fluxion's `resource-query` does.

mod process;
mod program;
mod script;

pub(crate) use process::time_without_a_core;
#[cfg(fuzzing)]
pub(crate) use program::answers;
pub(crate) use program::{Breakdown, Program, Transcript};
pub(crate) use script::{ONE_CORE, Script, Step};
