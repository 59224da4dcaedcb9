//! The trait behind every queue policy, and what it is told.

use hiersim_base::{
    labels::Labels,
    time::{Delay, Time},
};

use super::Free;
use crate::policy::PolicyError;

/// One instance's queue policy, which may keep state of its own.
///
/// A pass runs when a job arrives or ends, and when the policy is woken. It drops all reservations, calls `reorder`, and then
/// asks about the waiting jobs in order of priority, down to the queue depth.
///
/// ```
/// use std::collections::HashMap;
/// # mod hiersim {
/// #     pub use hiersim_base::{input::InputError, time::*};
/// #     pub use hiersim_engine::{cost::*, hierarchy::*, policy::*, queue::*, routing::*};
/// #     pub use hiersim_engine::{settings::Simulation, workload::*};
/// #     pub use hiersim_resource::machine::Machine;
/// # }
/// use hiersim::{
///     Attempt, Delay, Machine, Pass, PolicyError, Priorities, QueuePolicy, Queueing, Simulation,
///     Time, WaitingJob, Workload,
/// };
///
/// /// The class that has had the fewest core-seconds goes first.
/// #[derive(Default)]
/// struct FairShare(HashMap<Option<&'static str>, i64>);
///
/// impl Queueing for FairShare {
///     fn reorder(&mut self, queue: Priorities, _now: Time) -> Result<(), PolicyError> {
///         queue.update(|job, _| -self.0.get(&job.labels.class()).unwrap_or(&0));
///         Ok(())
///     }
///
///     fn attempt(&mut self, _: &WaitingJob, pass: &Pass, _: Time) -> Result<Attempt, PolicyError> {
///         Ok(if pass.reserved == 0 { Attempt::StartOrReserve } else { Attempt::Start })
///     }
///
///     fn ended(&mut self, job: &WaitingJob, held: Option<Delay>, _: Time) -> Result<(), PolicyError> {
///         let used = held.map_or(0.0, |held| held.as_secs_f64()) * f64::from(job.cores);
///         *self.0.entry(job.labels.class()).or_default() += used as i64;
///         Ok(())
///     }
/// }
///
/// let fair = QueuePolicy::per_instance("fair", |_| FairShare::default());
/// let simulation = Simulation::new(Machine::load("tiny")?.into(), Workload::load("mixed")?);
/// assert_eq!(simulation.clone().queue_policies([fair]).run()?.jobs, simulation.run()?.jobs);
/// # Ok::<(), hiersim::InputError>(())
/// ```
pub trait Queueing {
    /// Comes before any other call, if what is free has changed since the last.
    fn free_changed(&mut self, _free: Free, _now: Time) -> Result<(), PolicyError> {
        Ok(())
    }

    /// A time has come that it gave to [`wake_at`](crate::policy::PolicyInstance::wake_at). A pass follows.
    fn woken(&mut self, _now: Time) -> Result<(), PolicyError> {
        Ok(())
    }

    /// A job joins the queue. The highest priority goes first, and ties go by submission.
    fn priority(&mut self, job: &WaitingJob, _now: Time) -> Result<i64, PolicyError> {
        Ok(job.urgency.into())
    }

    /// A pass is about to begin, with at least one job waiting.
    fn reorder(&mut self, _queue: Priorities, _now: Time) -> Result<(), PolicyError> {
        Ok(())
    }

    /// What to try for the next job of a pass.
    fn attempt(&mut self, job: &WaitingJob, pass: &Pass, now: Time)
    -> Result<Attempt, PolicyError>;

    /// A job has got its resources.
    fn started(&mut self, _job: &WaitingJob, _now: Time) -> Result<(), PolicyError> {
        Ok(())
    }

    /// A job has left the instance. `held` is how long it held resources, and `None` if it was
    /// cancelled or moved elsewhere while it waited.
    fn ended(
        &mut self,
        _job: &WaitingJob,
        _held: Option<Delay>,
        _now: Time,
    ) -> Result<(), PolicyError> {
        Ok(())
    }
}

/// Gives a job's new priority from the job and its present one.
pub(super) type Reprioritize<'a> = dyn FnMut(&WaitingJob, i64) -> i64 + 'a;

/// The chance to give the waiting jobs new priorities.
pub struct Priorities<'a>(pub(super) &'a mut dyn FnMut(&mut Reprioritize));

impl Priorities<'_> {
    /// Sorts the whole queue anew, by what `priority` makes of each job and its present priority.
    pub fn update(self, mut priority: impl FnMut(&WaitingJob, i64) -> i64) {
        (self.0)(&mut priority);
    }
}

/// What a queue policy may know of a job. Its run time is not among it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitingJob {
    /// Its place in the order of submission, from 0.
    pub id: u32,
    /// When it was submitted.
    pub submit: Time,
    /// The user's estimate, at which it is killed.
    pub limit: Option<Delay>,
    /// The cores that it takes on the idle machine.
    pub cores: u32,
    /// The nodes that those lie on.
    pub nodes: u32,
    /// The GPUs that it asks for.
    pub gpus: u32,
    /// The memory that it asks for in all, in units of 2^20 bytes.
    pub memory_mb: u32,
    /// From 0 to 31, and 16 by default.
    pub urgency: u8,
    /// Its class, user and queue.
    pub labels: Labels,
}

/// Progress through one pass over the queue.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Pass {
    /// Jobs started.
    pub started: usize,
    /// Jobs looked at and still waiting, with a reservation or without, but not those set aside.
    pub skipped: usize,
    /// Reservations made.
    pub reserved: usize,
}

/// What to ask the matcher next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attempt {
    /// Start the job if that delays no reservation.
    Start,
    /// The same, or else reserve its earliest start. A job that has no such start is set aside:
    /// passes leave it out until a running job ends, or a node goes down or comes back.
    StartOrReserve,
    /// Leave the job waiting, and go on to the next.
    Skip,
    /// Leave it and all after it waiting.
    EndPass,
}
