//! Runs matching jobs through another program that speaks as Fluxion's `resource-query` does.

mod answers;
mod instructions;
mod meter;
mod placement;
mod process;
mod program;
mod script;

pub use answers::{Answer, answers};
pub(crate) use instructions::{Instructions, valgrind_version};
pub use meter::{SERVE_METER, serve_meter};
pub(crate) use process::time_without_a_core;
pub use program::Program;
pub(crate) use program::{Attempt, ProgramFailure};
pub use script::{ONE_CORE, Script};
