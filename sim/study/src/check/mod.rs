//! The regression gate: runs some cases, and saves them as a baseline or compares them with one.

mod baseline;
mod case;
mod compare;
mod comparison;
mod judge;
mod junit;
mod matching;
mod plan;
mod schedule;
mod scheduler;
mod suite;
mod timing;

pub use baseline::Baseline;
pub use comparison::Comparison;
pub use judge::Criteria;
pub use plan::{CheckPlan, Reference, WallTime, check, record_baseline};
use suite::{Subject, Suite};
pub use timing::{SERVE_TIMINGS, serve_timings};
