//! Runs matching jobs through another program that speaks as Fluxion's `resource-query` does.

mod process;
mod program;
mod script;

pub(crate) use process::time_without_a_core;
pub use program::{Program, answers};
pub(crate) use program::{ProgramFailure, Transcript};
pub use script::{ONE_CORE, Script, Step};
