//! The jobs that have been submitted and have not ended. Memory follows their number.

use std::{
    cmp::Reverse,
    ops::{Index, IndexMut},
};

use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

use super::{FinalState, instance::InstanceId};
use crate::{
    input::{InputError, require_memory},
    labels::Labels,
    matcher::Holding,
    queue::{JobKey, WaitingJob},
    time::{Delay, Time},
    workload::JobName,
};

/// Names a job that may have ended by the time that the name is used, as keys are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Ticket {
    key: JobKey,
    ordinal: u32,
}

/// The order in which jobs wait at a parent: the most urgent first, and then by submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(Reverse<u8>, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// It waits for earlier jobs, or only to be cancelled.
    Blocked,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Completes,
    /// It reaches its limit.
    Overruns,
    Interrupted(Interruption),
}

/// It fills one cache line.
#[repr(align(64))]
pub(super) struct LiveJob {
    /// Its place in the order of submission.
    pub(super) ordinal: u32,
    pub(super) submit: Time,
    pub(super) runtime: Delay,
    /// `Delay::FOREVER` if it has none.
    pub(super) limit: Delay,
    /// `Time::NEVER` until it has started.
    pub(super) start: Time,
    pub(super) end: Time,
    pub(super) holding: Option<Holding>,
    pub(super) request: u32,
    pub(super) cores_held: u32,
    /// The deepest instance that counts it as outstanding.
    pub(super) instance: InstanceId,
    pub(super) phase: Phase,
    pub(super) fate: Fate,
    pub(super) requeues: u8,
    pub(super) urgency: u8,
}

impl LiveJob {
    pub(super) fn limit(&self) -> Option<Delay> {
        Some(self.limit).filter(|&limit| limit != Delay::FOREVER)
    }

    pub(super) fn rank(&self) -> Rank {
        Rank(Reverse(self.urgency), self.ordinal)
    }

    pub(super) fn interruption(&self) -> Option<Interruption> {
        match self.fate {
            Fate::Interrupted(cause) => Some(cause),
            Fate::Completes | Fate::Overruns => None,
        }
    }

    pub(super) fn final_state(&self) -> FinalState {
        match self.fate {
            Fate::Interrupted(Interruption::Cancelled) => FinalState::Cancelled,
            Fate::Interrupted(Interruption::NodeFailed) => FinalState::KilledByFailure,
            Fate::Overruns => FinalState::KilledAtLimit,
            Fate::Completes => FinalState::Completed,
        }
    }

    fn usual_name(&self) -> JobName {
        JobName::Number(u64::from(self.ordinal) + 1)
    }
}

const _: () = assert!(size_of::<Option<LiveJob>>() == 64);

/// Slots come in pages, so that growing never copies them.
const PAGE: usize = 1024;

#[derive(Default)]
pub(super) struct Jobs {
    pages: Vec<Box<[Option<LiveJob>; PAGE]>>,
    /// How many keys have been handed out.
    keys: usize,
    vacant: Vec<JobKey>,
    /// Of the jobs that are not simply numbered from 1.
    names: FxHashMap<JobKey, JobName>,
    /// By key, as far as the last job that has had any.
    labels: Vec<Labels>,
}

/// With its places in queues and on the agenda, as measured.
const BYTES_PER_JOB: u64 = 130;
const JOBS_BETWEEN_MEMORY_CHECKS: usize = 256 * PAGE;
const MEMORY_REMEDY: &str =
    "use fewer jobs, let them arrive over time, or give hiersim more memory";

impl Jobs {
    /// Fails before a run starts, if it has no memory for a burst of this many.
    pub(super) fn check_room_for(count: u64) -> Result<(), InputError> {
        let what = || format!("{count} jobs that are submitted at once");
        require_memory(count * BYTES_PER_JOB, what, MEMORY_REMEDY)
    }

    /// Fails while there is still room for the queues to double, which takes half of a job's bytes.
    #[inline]
    pub(super) fn check_room_for_more(&self) -> Result<(), InputError> {
        if !self.vacant.is_empty() || !self.keys.is_multiple_of(JOBS_BETWEEN_MEMORY_CHECKS) {
            return Ok(());
        }
        let more = self.keys / 2 + self.keys.min(JOBS_BETWEEN_MEMORY_CHECKS);
        let what = || format!("going on from {} jobs that wait or run", self.keys);
        require_memory(more as u64 * BYTES_PER_JOB, what, MEMORY_REMEDY)
    }

    pub(super) fn insert(&mut self, name: JobName, labels: Labels, job: LiveJob) -> JobKey {
        let key = self.vacant.pop().unwrap_or_else(|| {
            if self.keys.is_multiple_of(PAGE) {
                self.pages.push(Box::new([const { None }; PAGE]));
            }
            self.keys += 1;
            JobKey(self.keys as u32 - 1)
        });
        if name != job.usual_name() {
            self.names.insert(key, name);
        }
        if labels != Labels::default() && self.labels.len() < self.keys {
            self.labels.resize(self.keys, Labels::default());
        }
        if let Some(slot) = self.labels.get_mut(key.0 as usize) {
            *slot = labels;
        }
        *self.slot_mut(key) = Some(job);
        key
    }

    pub(super) fn remove(&mut self, key: JobKey) -> (JobName, LiveJob) {
        self.vacant.push(key);
        let job = self.slot_mut(key).take().expect("a job ends once");
        let name = (!self.names.is_empty()).then(|| self.names.remove(&key));
        (name.flatten().unwrap_or_else(|| job.usual_name()), job)
    }

    pub(super) fn name(&self, key: JobKey) -> JobName {
        self.names
            .get(&key)
            .cloned()
            .unwrap_or_else(|| self[key].usual_name())
    }

    pub(super) fn as_waiting(&self, key: JobKey, cores: u32) -> WaitingJob {
        let job = &self[key];
        WaitingJob {
            id: job.ordinal,
            submit: job.submit,
            limit: job.limit(),
            cores,
            urgency: job.urgency,
            labels: self.labels.get(key.0 as usize).copied().unwrap_or_default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.vacant.len() == self.keys
    }

    pub(super) fn ticket(&self, key: JobKey) -> Ticket {
        let ordinal = self[key].ordinal;
        Ticket { key, ordinal }
    }

    /// The job's key, unless it has ended.
    pub(super) fn redeem(&self, Ticket { key, ordinal }: Ticket) -> Option<JobKey> {
        self.slot(key)
            .as_ref()
            .filter(|job| job.ordinal == ordinal)
            .and(Some(key))
    }

    pub(super) fn instance_of(&self, key: JobKey) -> Option<InstanceId> {
        self.slot(key).as_ref().map(|job| job.instance)
    }

    pub(super) fn prefetch(&self, key: JobKey) {
        prefetch_index(
            &self.pages[key.0 as usize / PAGE][..],
            key.0 as usize % PAGE,
        );
    }

    fn slot(&self, key: JobKey) -> &Option<LiveJob> {
        &self.pages[key.0 as usize / PAGE][key.0 as usize % PAGE]
    }

    fn slot_mut(&mut self, key: JobKey) -> &mut Option<LiveJob> {
        &mut self.pages[key.0 as usize / PAGE][key.0 as usize % PAGE]
    }
}

impl Index<JobKey> for Jobs {
    type Output = LiveJob;

    fn index(&self, key: JobKey) -> &LiveJob {
        self.slot(key).as_ref().expect("the job is live")
    }
}

impl IndexMut<JobKey> for Jobs {
    fn index_mut(&mut self, key: JobKey) -> &mut LiveJob {
        self.slot_mut(key).as_mut().expect("the job is live")
    }
}
