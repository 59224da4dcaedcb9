//! What routings and queue policies that are not built in have in common.

mod command;
mod host;
mod process;
mod remote;

pub use command::PolicyCommand;
pub use host::{PolicyError, PolicyHost, PolicyInstance};
pub(crate) use remote::{JobFields, Remote};
