//! The regression gate: runs some cases, and saves them as a baseline or compares them with one.

mod baseline;
mod case;
mod compare;
mod judge;
mod matching;
mod publish;
mod schedule;
mod scheduler;
mod suite;
mod timing;

pub(crate) use baseline::Baseline;
pub(crate) use compare::compare;
pub(crate) use judge::Criteria;
pub(crate) use publish::Comparison;
pub(crate) use scheduler::{Reference, compare_scheduler, record_scheduler};
pub(crate) use suite::{Subject, Suite};
pub(crate) use timing::Sampler;
