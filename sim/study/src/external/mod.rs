//! Runs matching jobs through another program that speaks as Fluxion's `resource-query` does.

mod process;
mod program;
mod script;

pub(crate) use process::time_without_a_core;
pub use program::Program;
#[cfg(fuzzing)]
pub(crate) use program::answers;
pub(crate) use program::{Breakdown, Transcript};
pub use script::{ONE_CORE, Script, Step};
