//! Queue policies: in which order jobs wait, and what is tried for each.

use std::{fmt, str::FromStr, sync::Arc};

use hiersim_base::input::{InputError, Limit, choose};

use super::{instance_policy::InstancePolicy, process::ProcessQueueing, queueing::Queueing};
use crate::policy::{PolicyCommand, PolicyInstance, Remote};

/// Fluxion's default for `hybrid`.
const HYBRID_RESERVATIONS: u32 = 64;

/// Who goes next. Parse `fcfs`, `easy`, `hybrid`, `conservative` or `conservative-compress`, or
/// bring a [`Queueing`].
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

impl QueuePolicy {
    pub(crate) fn built_in() -> Vec<QueuePolicy> {
        NAMED.map(|(_, kind)| QueuePolicy(kind)).into()
    }

    pub(crate) fn of_command(command: &PolicyCommand) -> QueuePolicy {
        let own = command.clone();
        QueuePolicy::per_instance(&command.name, move |instance| {
            ProcessQueueing::new(Remote::new(&own, "queue", instance))
        })
    }

    /// A policy of your own. `make` is called for each instance of each run.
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
        let reserving = InstancePolicy::built_in;
        match &self.0 {
            // It reserves nothing, and the scheduler ends its pass at the first job that must wait.
            PolicyKind::Fcfs => reserving(0),
            PolicyKind::Easy => reserving(1),
            PolicyKind::Hybrid => {
                reserving(reservation_depth.map_or(HYBRID_RESERVATIONS, |depth| depth.0))
            }
            PolicyKind::Conservative => reserving(reservation_depth.unwrap_or(Limit::ALL).0),
            PolicyKind::ConservativeCompress => reserving(Limit::ALL.0),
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

    /// Whether `reservation_depth` limits it.
    pub(crate) fn has_reservation_depth(&self) -> bool {
        matches!(self.0, PolicyKind::Hybrid | PolicyKind::Conservative)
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
        choose("queue policy", name, &NAMED).map(QueuePolicy)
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
