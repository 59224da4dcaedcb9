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

pub use baseline::Baseline;
pub use compare::compare;
pub use judge::Criteria;
pub use publish::Comparison;
pub use scheduler::{Reference, compare_scheduler, record_scheduler};
pub use suite::{Subject, Suite};
pub use timing::Sampler;
