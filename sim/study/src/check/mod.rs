//! The regression gate: runs some cases, and saves them as a baseline or compares them with one.

mod baseline;
mod case;
mod compare;
mod judge;
mod matching;
mod plan;
mod publish;
mod schedule;
mod scheduler;
mod suite;
mod timing;

pub use baseline::Baseline;
pub use judge::Criteria;
pub use plan::{CheckPlan, Reference, WallTime, check, record_baseline};
pub use publish::Comparison;
use suite::{Subject, Suite};
pub use timing::{SERVE_TIMINGS, serve_timings};
