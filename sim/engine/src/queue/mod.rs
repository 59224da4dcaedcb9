//! Who is next? An instance's waiting jobs, and its passes over them.

mod entry;
mod equal_jobs;
mod floating;
mod free;
mod instance_policy;
mod lines;
mod policy;
mod process;
mod progressions;
mod queueing;
mod scheduler;
mod sorted_jobs;
mod waiting;

pub(crate) use entry::{JobKey, Waiting};
pub use free::Free;
pub use policy::QueuePolicy;
#[doc(hidden)]
pub use process::{NewPriorities, sortable};
pub(crate) use progressions::Progressions;
pub use queueing::{Attempt, Pass, Priorities, Queueing, WaitingJob};
pub use scheduler::Reservations;
pub(crate) use scheduler::{Decision, Outcome, QueueSettings, Scheduler};
pub(crate) use waiting::WaitingJobs;
