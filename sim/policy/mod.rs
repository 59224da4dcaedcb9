//! What routings and queue policies that are not built in have in common.

mod host;

pub(crate) use host::PolicyHost;
pub use host::{PolicyError, PolicyInstance};
