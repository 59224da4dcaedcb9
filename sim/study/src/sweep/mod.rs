//! Sweeps: settings that each have one or several values, and a run for every combination.

mod axes;
mod cases;
mod definition;
mod execute;
mod identity;
mod job_array;
mod leaders;
mod plan;
mod remarks;
pub(crate) mod shapes;

pub use definition::Study;
pub use execute::{Execution, Layout};
pub use identity::manifest;
pub use job_array::JobArray;
pub use plan::Plan;
pub(crate) use plan::Run;
pub use remarks::Remark;
