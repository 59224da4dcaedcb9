//! The regression gate: runs some cases, and saves them as a baseline or compares them with one.

mod baseline;
mod case;
mod compare;
mod publish;
mod schedule;
mod suite;
mod timing;

pub(crate) use baseline::Baseline;
pub(crate) use compare::{Criteria, compare};
pub(crate) use publish::Comparison;
pub(crate) use suite::{Subject, Suite};
pub(crate) use timing::Sampler;
