//! Who is next? An instance's waiting jobs, and its passes over them.

mod floating;
mod policy;
mod scheduler;

pub use policy::{Attempt, Discipline, Pass, QueuePolicy, WaitingJob};
pub(crate) use scheduler::{JobKey, Outcome, QueueSettings, Reservations, Scheduler, Waiting};
