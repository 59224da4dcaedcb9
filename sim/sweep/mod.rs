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

pub(crate) use definition::Study;
pub(crate) use execute::{Execution, Layout};
pub(crate) use identity::manifest;
pub(crate) use job_array::JobArray;
pub(crate) use plan::{Plan, Run};
pub(crate) use remarks::Remark;
