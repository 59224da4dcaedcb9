//! What is asked for? Flux's canonical jobspec (RFC 14) and its version 1 (RFC 25).

mod constraint;
mod count;
mod flexible;
mod hostlist;
mod idset;
mod read;
mod spec;

pub(crate) use constraint::{Constraint, Host};
pub(crate) use count::Count;
pub(crate) use hostlist::Hostlist;
pub(crate) use idset::IdSet;
pub(crate) use read::{Refusal, Traverser};
pub use spec::Jobspec;
pub(crate) use spec::{Demand, Filling, Resource};
