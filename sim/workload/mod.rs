//! What arrives? Jobs, generated or read from a trace.

mod classes;
mod events;
mod export;
mod job;
mod load;
mod offered;
mod options;
mod order;
mod size;
mod stream;
mod summary;
mod synthetic;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use classes::{ClassDemand, Classes};
pub(crate) use events::{Disruption, DisruptionKind, read_disruptions};
pub(crate) use export::{ExportFormat, Exporter};
pub(crate) use job::{DEFAULT_URGENCY, Job, JobName, JobspecId};
pub use load::Workload;
pub(crate) use options::WorkloadOptions;
pub(crate) use order::ClassList;
pub(crate) use size::MachineSize;
pub(crate) use stream::Jobs;
pub(crate) use summary::Summary;
pub(crate) use trace::ColumnNames;
