//! The jobs that have been submitted and have not ended. Memory follows their number.

use std::ops::{Index, IndexMut};

use super::{FinalState, instance::InstanceId};
use crate::{
    matcher::Grant,
    queue::{JobKey, WaitingJob},
    time::{Delay, Time},
    workload::JobName,
};

/// Names a job that may have ended by the time that the name is used, as keys are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ticket {
    key: JobKey,
    generation: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// For this many earlier jobs.
    Blocked(u32),
    /// At a parent that has no child to take it yet.
    Unrouted,
    /// On a link, in an inbox, or being ingested.
    Arriving,
    Waiting,
    /// It has resources, and has not started.
    Launching,
    Running,
    Releasing,
}

/// What has cut a job short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Interruption {
    Cancelled,
    NodeFailed,
}

pub(super) struct LiveJob {
    pub(super) name: JobName,
    pub(super) ordinal: u64,
    pub(super) submit: Time,
    pub(super) runtime: Delay,
    /// `Delay::FOREVER` if it has none.
    pub(super) limit: Delay,
    /// `Time::NEVER` until it has started.
    pub(super) start: Time,
    pub(super) end: Time,
    pub(super) grant: Option<Grant>,
    pub(super) request: u32,
    /// What it asks for. Loads count this.
    pub(super) cores_asked: u32,
    pub(super) cores_held: u32,
    /// The deepest instance that counts it as outstanding.
    pub(super) instance: InstanceId,
    pub(super) phase: Phase,
    pub(super) interruption: Option<Interruption>,
    pub(super) has_overrun: bool,
    pub(super) requeues: u8,
    pub(super) urgency: u8,
}

impl LiveJob {
    pub(super) fn limit(&self) -> Option<Delay> {
        Some(self.limit).filter(|&limit| limit != Delay::FOREVER)
    }

    pub(super) fn as_waiting(&self) -> WaitingJob {
        WaitingJob {
            submit: self.submit,
            limit: self.limit(),
            cores: self.cores_asked,
            urgency: self.urgency,
        }
    }

    pub(super) fn final_state(&self) -> FinalState {
        match self.interruption {
            Some(Interruption::Cancelled) => FinalState::Cancelled,
            Some(Interruption::NodeFailed) => FinalState::KilledByFailure,
            None if self.has_overrun => FinalState::KilledAtLimit,
            None => FinalState::Completed,
        }
    }
}

struct Slot {
    job: Option<LiveJob>,
    /// Changes when the job ends.
    generation: u32,
    /// Changes when a run ends.
    run: u32,
}

#[derive(Default)]
pub(super) struct Jobs {
    slots: Vec<Slot>,
    vacant: Vec<JobKey>,
}

impl Jobs {
    pub(super) fn insert(&mut self, job: LiveJob) -> JobKey {
        let key = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Slot {
                job: None,
                generation: 0,
                run: 0,
            });
            JobKey(self.slots.len() as u32 - 1)
        });
        self.slots[key.0 as usize].job = Some(job);
        key
    }

    pub(super) fn remove(&mut self, key: JobKey) -> LiveJob {
        let slot = &mut self.slots[key.0 as usize];
        slot.generation = slot.generation.wrapping_add(1);
        self.vacant.push(key);
        slot.job.take().expect("a job ends once")
    }

    pub(super) fn is_empty(&self) -> bool {
        self.vacant.len() == self.slots.len()
    }

    pub(super) fn ticket(&self, key: JobKey) -> Ticket {
        let generation = self.slots[key.0 as usize].generation;
        Ticket { key, generation }
    }

    /// The job's key, unless it has ended.
    pub(super) fn redeem(&self, ticket: Ticket) -> Option<JobKey> {
        (self.ticket(ticket.key) == ticket).then_some(ticket.key)
    }

    pub(super) fn run(&self, key: JobKey) -> u32 {
        self.slots[key.0 as usize].run
    }

    pub(super) fn end_run(&mut self, key: JobKey) {
        let run = &mut self.slots[key.0 as usize].run;
        *run = run.wrapping_add(1);
    }
}

impl Index<JobKey> for Jobs {
    type Output = LiveJob;

    fn index(&self, key: JobKey) -> &LiveJob {
        self.slots[key.0 as usize]
            .job
            .as_ref()
            .expect("the job is live")
    }
}

impl IndexMut<JobKey> for Jobs {
    fn index_mut(&mut self, key: JobKey) -> &mut LiveJob {
        self.slots[key.0 as usize]
            .job
            .as_mut()
            .expect("the job is live")
    }
}
