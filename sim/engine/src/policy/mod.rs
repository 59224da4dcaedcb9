//! What routings and queue policies that are not built in have in common.

mod alarms;
mod amounts;
mod command;
mod host;
mod process;
mod remote;

pub(crate) use alarms::Sleeper;
pub use amounts::gigabytes;
pub(crate) use amounts::{DEVICE_TYPES, MemoryUnit};
pub use command::PolicyCommand;
pub use host::{PolicyError, PolicyHost, PolicyInstance};
pub(crate) use remote::{JobFields, Remote};
