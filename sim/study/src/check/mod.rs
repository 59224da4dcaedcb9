//! The regression gate: runs some cases, and saves them as a baseline or compares them with one.

mod baseline;
mod case;
mod compare;
mod comparison;
mod judge;
mod junit;
mod plan;
mod program;
mod schedule;
mod suite;
mod timing;

pub use baseline::Baseline;
pub use comparison::{Comparison, Reproducer};
pub use judge::Criteria;
pub use plan::{CheckPlan, Reference, WallTime, check, record_baseline};
pub(crate) use program::ProgramCase;
use suite::{Subject, Suite};
pub use timing::{SERVE_TIMINGS, serve_timings};
