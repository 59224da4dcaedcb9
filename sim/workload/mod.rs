//! What arrives? Jobs, generated or read from a trace.

mod job;

pub(crate) use job::{DEFAULT_URGENCY, Job, JobName, JobspecId};
