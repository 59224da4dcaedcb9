//! Queue policies: in which order jobs wait, and what is tried for each.

use std::{fmt, str::FromStr, sync::Arc};

use hiersim_base::{
    input::{InputError, Limit, choose},
    time::Time,
};

use super::{
    instance_policy::InstancePolicy,
    process::ProcessQueueing,
    queueing::{Attempt, Pass, Queueing, WaitingJob},
};
use crate::policy::{PolicyCommand, PolicyError, PolicyInstance, Remote};

/// Fluxion's default for `hybrid`.
const HYBRID_RESERVATIONS: u32 = 64;

/// Decides what to try for each waiting job. Implement it to add a queue policy that keeps no
/// state, and [`Queueing`] for one that does.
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

/// Who goes next. Parse `fcfs`, `easy`, `hybrid`, `conservative` or `conservative-compress`, or
/// bring a [`Discipline`] or a [`Queueing`].
#[derive(Clone, Default)]
pub struct QueuePolicy(PolicyKind);

type MakeQueueing = dyn Fn(&PolicyInstance) -> Box<dyn Queueing> + Send + Sync;

#[derive(Clone, Default)]
enum PolicyKind {
    #[default]
    Fcfs,
    Easy,
    Hybrid,
    Conservative,
    ConservativeCompress,
    Custom(Arc<str>, Arc<MakeQueueing>),
}

const NAMED: [(&str, PolicyKind); 5] = [
    ("fcfs", PolicyKind::Fcfs),
    ("easy", PolicyKind::Easy),
    ("hybrid", PolicyKind::Hybrid),
    ("conservative", PolicyKind::Conservative),
    ("conservative-compress", PolicyKind::ConservativeCompress),
];

struct InOrder;

impl Queueing for InOrder {
    fn attempt(&mut self, _: &WaitingJob, pass: &Pass, _: Time) -> Result<Attempt, PolicyError> {
        Ok(match pass.skipped {
            0 => Attempt::Start,
            _ => Attempt::EndPass,
        })
    }
}

/// Lets later jobs overtake unless they would delay a reservation.
struct Backfill {
    reservation_depth: u32,
}

impl Queueing for Backfill {
    fn attempt(&mut self, _: &WaitingJob, pass: &Pass, _: Time) -> Result<Attempt, PolicyError> {
        Ok(if pass.reserved < self.reservation_depth as usize {
            Attempt::StartOrReserve
        } else {
            Attempt::Start
        })
    }
}

struct SharedDiscipline(Arc<dyn Discipline>);

impl Queueing for SharedDiscipline {
    fn priority(&mut self, job: &WaitingJob, _: Time) -> Result<i64, PolicyError> {
        Ok(self.0.priority(job))
    }

    fn attempt(&mut self, job: &WaitingJob, pass: &Pass, _: Time) -> Result<Attempt, PolicyError> {
        Ok(self.0.attempt(job, pass))
    }
}

impl QueuePolicy {
    /// A policy of your own. All instances that use it share the one value.
    pub fn custom(name: &str, discipline: impl Discipline + 'static) -> QueuePolicy {
        let discipline: Arc<dyn Discipline> = Arc::new(discipline);
        QueuePolicy::per_instance(name, move |_| SharedDiscipline(Arc::clone(&discipline)))
    }

    /// A policy of your own, with state. `make` is called for each instance of each run.
    pub fn per_instance<Q: Queueing + 'static>(
        name: &str,
        make: impl Fn(&PolicyInstance) -> Q + Send + Sync + 'static,
    ) -> QueuePolicy {
        let make: Arc<MakeQueueing> = Arc::new(move |instance| Box::new(make(instance)));
        QueuePolicy(PolicyKind::Custom(name.into(), make))
    }

    /// As in Fluxion, `easy` keeps to one reservation whatever depth is given.
    pub(super) fn for_instance(
        &self,
        reservation_depth: Option<Limit>,
        instance: impl FnOnce() -> PolicyInstance,
    ) -> InstancePolicy {
        let backfill = |reservation_depth| InstancePolicy::built_in(Backfill { reservation_depth });
        match &self.0 {
            PolicyKind::Fcfs => InstancePolicy::built_in(InOrder),
            PolicyKind::Easy => backfill(1),
            PolicyKind::Hybrid => {
                backfill(reservation_depth.map_or(HYBRID_RESERVATIONS, |depth| depth.0))
            }
            PolicyKind::Conservative => backfill(reservation_depth.unwrap_or(Limit::ALL).0),
            PolicyKind::ConservativeCompress => backfill(Limit::ALL.0),
            PolicyKind::Custom(name, make) => {
                let instance = instance();
                InstancePolicy::custom(name, make(&instance), instance)
            }
        }
    }

    /// Whether reservations last from pass to pass, and only ever move earlier.
    pub(super) fn keeps_reservations(&self) -> bool {
        matches!(self.0, PolicyKind::ConservativeCompress)
    }

    pub(super) fn is_in_order(&self) -> bool {
        matches!(self.0, PolicyKind::Fcfs)
    }

    pub(crate) fn is_custom(&self) -> bool {
        matches!(self.0, PolicyKind::Custom(..))
    }

    pub(crate) fn backfills(&self) -> bool {
        !matches!(self.0, PolicyKind::Fcfs | PolicyKind::Custom(..))
    }
}

impl FromStr for QueuePolicy {
    type Err = InputError;

    fn from_str(name: &str) -> Result<QueuePolicy, InputError> {
        let commands = PolicyCommand::registered();
        let in_process = |command: &PolicyCommand| {
            let own = command.clone();
            QueuePolicy::per_instance(&command.name, move |instance| {
                ProcessQueueing::new(Remote::new(&own, "queue", instance))
            })
        };
        let own = commands
            .iter()
            .map(|command| (&*command.name, in_process(command).0));
        let named: Vec<_> = NAMED.into_iter().chain(own).collect();
        choose("queue policy", name, &named).map(QueuePolicy)
    }
}

impl fmt::Display for QueuePolicy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_ours =
            |kind: &PolicyKind| std::mem::discriminant(kind) == std::mem::discriminant(&self.0);
        match &self.0 {
            PolicyKind::Custom(name, _) => out.pad(name),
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
