//! One job, as a workload hands it to the engine.

use std::{fmt, sync::Arc};

use hiersim_base::{
    input::InputError,
    labels::Labels,
    time::{Delay, Time},
};

/// Flux's default. Urgencies run from 0 to 31, and the highest goes first.
pub(crate) const DEFAULT_URGENCY: u8 = 16;
pub(super) const HIGHEST_URGENCY: u8 = 31;
const MOST_JOBS: u64 = 1_000_000_000;

/// Jobs come in order of `submit`. A job's ordinal is its position in that order, from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub(crate) name: JobName,
    pub(crate) submit: Time,
    /// How long it runs if nothing stops it. Planning never sees this.
    pub(crate) runtime: Delay,
    /// It is killed on reaching this. `None` if the user gave no estimate.
    pub(crate) limit: Option<Delay>,
    pub(crate) urgency: u8,
    pub(crate) jobspec: JobspecId,
    /// The ordinals of earlier jobs that must end, in any state, before this one is queued.
    pub(crate) after: Vec<u64>,
    /// Whether every earlier job must end before this one, and all later ones, are queued.
    pub(crate) is_barrier: bool,
    /// When its user cancels it, be it waiting or running. Not before `submit`.
    pub(crate) cancel: Option<Time>,
    pub(crate) labels: Labels,
    /// How long it really waited, from `submit` to its start, if it comes from a log that says.
    pub(crate) logged_wait: Option<Delay>,
    /// How many of its attempts would fail before one succeeded.
    pub(crate) failures: u8,
}

/// The id that the workload gives a job. Most are numbers, which need no allocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum JobName {
    Number(u64),
    Text(Arc<str>),
}

impl JobName {
    /// That of a job which its workload only counts.
    #[inline]
    pub(crate) fn usual(ordinal: u32) -> JobName {
        JobName::Number(u64::from(ordinal) + 1)
    }

    /// Text that would print differently as a number, such as `007`, stays text.
    pub(crate) fn new(text: &str) -> JobName {
        match text.parse() {
            Ok(number) if itoa::Buffer::new().format(number) == text => JobName::Number(number),
            _ => JobName::Text(text.into()),
        }
    }
}

impl fmt::Display for JobName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            JobName::Number(number) => number.fmt(out),
            JobName::Text(text) => text.fmt(out),
        }
    }
}

/// One of a job stream's distinct jobspecs, numbered densely from 0, so that each is compiled once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JobspecId(pub(crate) u32);

pub(super) fn check_job_count(count: u64) -> Result<(), InputError> {
    match count {
        0 => Err(InputError::new(
            "the workload has no jobs",
            "give it at least one",
        )),
        1..=MOST_JOBS => Ok(()),
        _ => Err(InputError::new(
            "the workload is over the limit of 1,000,000,000 jobs",
            "use fewer jobs",
        )),
    }
}

pub(super) fn check_submit(submit: Time) -> Result<Time, InputError> {
    if submit - Time::ZERO < Delay::LONGEST {
        Ok(submit)
    } else {
        Err(InputError::new(
            "a job would be submitted past the limit of 100 years",
            "use fewer jobs, shorter gaps or a higher load",
        ))
    }
}
