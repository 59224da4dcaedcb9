//! What arrives? Jobs, generated or read from a trace.

mod classes;
mod events;
mod export;
mod grain;
mod in_memory;
mod job;
mod likeness;
mod load;
mod offered;
mod options;
mod order;
mod period;
mod requests;
mod size;
mod stream;
mod summary;
mod synthetic;
#[cfg(test)]
mod tests;
mod trace;

pub use classes::{ClassDemand, Classes};
pub(crate) use events::{Disruption, DisruptionKind, read_disruptions};
pub use export::{ExportFormat, Exporter};
pub use in_memory::SubmittedJob;
pub use job::JobName;
pub(crate) use job::{DEFAULT_URGENCY, Job, JobspecId};
pub use load::Workload;
pub use options::WorkloadOptions;
pub use order::ClassList;
pub use period::Period;
pub use size::MachineSize;
pub use stream::Jobs;
pub use summary::Summary;
pub use trace::ColumnNames;
