//! The settings that make nodes fail and cancel jobs.

use std::sync::Arc;

use hiersim_base::{
    input::{Source, named_enum},
    time::Delay,
};

use crate::workload::{Disruption, DisruptionKind};

/// The most times that a job is tried again, for any reason.
pub(crate) const MOST_RETRIES: u8 = 100;

#[derive(Clone, Debug, Default)]
pub struct Failures {
    /// The events file, and its lines.
    pub(crate) listed: Option<(Source, Arc<[Disruption]>)>,
    /// The mean time between failures of one node.
    pub(crate) mtbf: Option<Delay>,
    pub(crate) repair_time: Delay,
    pub(crate) on_failure: OnFailure,
}

impl Failures {
    /// Cancellations stay.
    pub fn keep_nodes_up(&mut self) {
        self.mtbf = None;
        if let Some((_, events)) = &mut self.listed {
            let is_kept = |event: &&Disruption| matches!(event.kind, DisruptionKind::Cancel(_));
            *events = events.iter().filter(is_kept).cloned().collect();
        }
    }
}

/// What becomes of the jobs on a node that fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OnFailure {
    #[default]
    Kill,
    /// They are routed afresh and start over, in their old place in the order.
    Requeue,
}
named_enum!(OnFailure, "action for failed jobs", { Kill => "kill", Requeue => "requeue" });
