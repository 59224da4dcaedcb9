//! What arrives? Jobs, generated or read from a trace.

mod bundle;
#[cfg(test)]
mod campaign_tests;
mod census;
mod classes;
mod events;
mod export;
mod failures;
mod grain;
mod in_memory;
mod job;
mod likeness;
mod list;
mod load;
mod needs;
mod offered;
mod options;
mod order;
mod period;
mod requests;
mod size;
mod stream;
mod summary;
mod synthetic;
mod task_request;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use bundle::{Bundle, Bundler, Task};
pub use census::{Census, Chains, Moments};
pub use classes::{ClassDemand, Classes};
pub(crate) use events::{Disruption, DisruptionKind, read_disruptions};
pub use export::{ExportFormat, Exporter};
pub use in_memory::SubmittedJob;
pub use job::JobName;
pub(crate) use job::{DEFAULT_URGENCY, Job, JobspecId};
pub use list::JobList;
pub use load::Workload;
pub use options::WorkloadOptions;
pub use order::{CHAINS, ClassList};
pub use period::Period;
pub use size::MachineSize;
pub use stream::Jobs;
pub use summary::Summary;
pub use task_request::{TaskNodes, TaskRequest, TaskSize};
pub use trace::ColumnNames;
