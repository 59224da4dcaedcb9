//! What is asked for? Flux's canonical jobspec (RFC 14) and its version 1 (RFC 25).

mod constraint;
mod count;
mod flexible;
mod hostlist;
mod idset;
mod read;
mod spec;
pub mod write;

pub use constraint::Constraint;
pub(crate) use constraint::Host;
pub(crate) use count::Count;
pub use hostlist::Hostlist;
pub use idset::IdSet;
pub use read::Refusal;
pub use read::Traverser;
pub(crate) use spec::SlotConfig;
pub use spec::{Demand, Jobspec, Resource};
