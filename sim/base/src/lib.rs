//! What every other crate of hiersim stands on: time, reading text, and random numbers.

pub mod input;
pub mod labels;
pub mod random;
pub mod reference_workload;
pub mod telemetry;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod time;
