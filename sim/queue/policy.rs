//! Queue policies: in which order jobs wait, and what is tried for each.

use std::{fmt, str::FromStr, sync::Arc};

use crate::{
    input::{InputError, Limit, choose},
    time::{Delay, Time},
};

/// Fluxion's default for `hybrid`.
const HYBRID_RESERVATIONS: u32 = 64;

/// Decides what to try for each waiting job. Implement it to add a queue policy.
///
/// A pass runs when a job arrives or ends. It drops all reservations, and then asks about the
/// waiting jobs in order of priority, down to the queue depth.
///
/// ```
/// use hiersim::{Attempt, Discipline, Machine, Pass, QueuePolicy, Simulation, WaitingJob, Workload};
///
/// /// Shortest limit first, with no overtaking.
/// struct ShortestFirst;
///
/// impl Discipline for ShortestFirst {
///     fn priority(&self, job: &WaitingJob) -> i64 {
///         job.limit.map_or(i64::MIN, |limit| -(limit.as_secs_f64() as i64))
///     }
///
///     fn attempt(&self, _job: &WaitingJob, pass: &Pass) -> Attempt {
///         if pass.skipped == 0 { Attempt::Start } else { Attempt::EndPass }
///     }
/// }
///
/// let simulation = Simulation::new(Machine::load("tiny")?.into(), Workload::load("mixed")?);
/// let in_order = simulation.run()?;
/// let shortest = simulation.queue_policies([QueuePolicy::custom("sjf", ShortestFirst)]).run()?;
/// assert!(shortest.mean_wait_s < in_order.mean_wait_s);
/// # Ok::<(), hiersim::InputError>(())
/// ```
pub trait Discipline: Send + Sync {
    /// Asked once, when the job joins the queue. The highest goes first, and ties go by submission.
    fn priority(&self, job: &WaitingJob) -> i64 {
        job.urgency.into()
    }

    /// What to try for the next job of a pass.
    fn attempt(&self, job: &WaitingJob, pass: &Pass) -> Attempt;
}

/// What a queue policy may know of a job. Its run time is not among it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WaitingJob {
    /// When it was submitted.
    pub submit: Time,
    /// The user's estimate, at which it is killed.
    pub limit: Option<Delay>,
    /// The cores that it takes on the idle machine.
    pub cores: u32,
    /// From 0 to 31, and 16 by default.
    pub urgency: u8,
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

/// Who goes next. Parse `fcfs`, `easy`, `hybrid`, `conservative` or `conservative-compress`, or
/// bring a [`Discipline`].
#[derive(Clone, Default)]
pub struct QueuePolicy(Kind);

#[derive(Clone, Default)]
enum Kind {
    #[default]
    Fcfs,
    Easy,
    Hybrid,
    Conservative,
    ConservativeCompress,
    Custom(Arc<str>, Arc<dyn Discipline>),
}

const NAMED: [(&str, Kind); 5] = [
    ("fcfs", Kind::Fcfs),
    ("easy", Kind::Easy),
    ("hybrid", Kind::Hybrid),
    ("conservative", Kind::Conservative),
    ("conservative-compress", Kind::ConservativeCompress),
];

struct InOrder;

impl Discipline for InOrder {
    fn attempt(&self, _: &WaitingJob, pass: &Pass) -> Attempt {
        if pass.skipped == 0 {
            Attempt::Start
        } else {
            Attempt::EndPass
        }
    }
}

/// Lets later jobs overtake unless they would delay a reservation.
struct Backfill {
    reservation_depth: u32,
}

impl Discipline for Backfill {
    fn attempt(&self, _: &WaitingJob, pass: &Pass) -> Attempt {
        match pass.reserved < self.reservation_depth as usize {
            true => Attempt::StartOrReserve,
            false => Attempt::Start,
        }
    }
}

impl QueuePolicy {
    /// A policy of your own. All instances that use it share the one value.
    pub fn custom(name: &str, discipline: impl Discipline + 'static) -> QueuePolicy {
        QueuePolicy(Kind::Custom(name.into(), Arc::new(discipline)))
    }

    /// As in Fluxion, `easy` keeps to one reservation whatever depth is given.
    pub(super) fn discipline(&self, reservation_depth: Option<Limit>) -> Arc<dyn Discipline> {
        let backfill = |reservation_depth| Arc::new(Backfill { reservation_depth });
        match &self.0 {
            Kind::Fcfs => Arc::new(InOrder),
            Kind::Easy => backfill(1),
            Kind::Hybrid => {
                backfill(reservation_depth.map_or(HYBRID_RESERVATIONS, |depth| depth.0))
            }
            Kind::Conservative => backfill(reservation_depth.unwrap_or(Limit::ALL).0),
            Kind::ConservativeCompress => backfill(Limit::ALL.0),
            Kind::Custom(_, discipline) => Arc::clone(discipline),
        }
    }

    /// Whether reservations last from pass to pass, and only ever move earlier.
    pub(super) fn keeps_reservations(&self) -> bool {
        matches!(self.0, Kind::ConservativeCompress)
    }

    pub(super) fn is_in_order(&self) -> bool {
        matches!(self.0, Kind::Fcfs)
    }

    pub(crate) fn backfills(&self) -> bool {
        !matches!(self.0, Kind::Fcfs | Kind::Custom(..))
    }
}

impl FromStr for QueuePolicy {
    type Err = InputError;

    fn from_str(name: &str) -> Result<QueuePolicy, InputError> {
        choose("queue policy", name, &NAMED).map(QueuePolicy)
    }
}

impl fmt::Display for QueuePolicy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_ours = |kind: &Kind| std::mem::discriminant(kind) == std::mem::discriminant(&self.0);
        match &self.0 {
            Kind::Custom(name, _) => out.pad(name),
            _ => out.pad(
                NAMED
                    .iter()
                    .find(|(_, kind)| is_ours(kind))
                    .map_or("", |named| named.0),
            ),
        }
    }
}

impl fmt::Debug for QueuePolicy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
