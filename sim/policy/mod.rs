//! What routings and queue policies that are not built in have in common.

mod command;
mod host;
mod process;
mod remote;

pub(crate) use command::PolicyCommand;
pub(crate) use host::PolicyHost;
pub use host::{PolicyError, PolicyInstance};
pub(crate) use remote::{JobFields, Remote};
