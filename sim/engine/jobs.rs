//! The jobs that have been submitted and have not ended. Memory follows their number.

use std::{
    cmp::Reverse,
    ops::{Index, IndexMut},
};

use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

use super::ids::{InstanceId, Rank, Ticket};
use crate::{
    input::{InputError, require_memory},
    labels::Labels,
    matcher::Holding,
    queue::JobKey,
    time::{Delay, Time},
    workload::{Job, JobName},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// It waits for earlier jobs, or only to be cancelled.
    Blocked,
    /// At a parent that has not given it to a child yet.
    Unrouted,
    /// On a link, in an inbox, or being ingested.
    Arriving,
    Waiting,
    /// It has resources, and its instance has not launched it yet.
    Launching,
    Running,
    Releasing,
}

/// How a job will end, unless something else happens to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Completes,
    /// It reaches its limit.
    Overruns,
    Cancelled,
    NodeFailed,
    Rejected(Rejection),
    /// The deadline came first.
    Unfinished,
}

/// Why a job will never start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rejection {
    NeverFits,
    TooWide,
    NotAccepted,
    TooWideForItsChildren,
    Held,
    AfterHeld,
    NodesGone,
    NodesTooFrail,
}

impl Rejection {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Rejection::NeverFits => "it can never fit the machine",
            Rejection::TooWide => "no leaf can hold it, and --wide-jobs is reject",
            Rejection::NotAccepted => "no child accepts its class, user and queue",
            Rejection::TooWideForItsChildren => "it is larger than all the children that accept it",
            Rejection::Held => "its urgency is 0, which holds it, and nothing releases it",
            Rejection::AfterHeld => "it comes after a job that urgency 0 holds for ever",
            Rejection::NodesGone => {
                "too few of the nodes that it needs are up, and none is coming back"
            }
            Rejection::NodesTooFrail => "the nodes that it needs fail too often to be up together",
        }
    }
}

/// The part that a job is with writes its record. It fills one cache line.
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
    /// Its number among the run's distinct requests.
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
        (Reverse(self.urgency), self.ordinal)
    }

    pub(super) fn is_cut_short(&self) -> bool {
        matches!(self.fate, Fate::Cancelled | Fate::NodeFailed)
    }
}

const _: () = assert!(size_of::<Option<LiveJob>>() == 64);

/// What is kept only for a job that has any of it. Synthetic jobs seldom do.
struct Particulars {
    name: JobName,
    logged_wait: Option<Delay>,
    will_be_cancelled: bool,
}

/// Slots come in pages, so that growing never copies them.
const PAGE: usize = 1024;

/// With its places in queues and on the agenda, as measured.
const BYTES_PER_JOB: u64 = 130;
const JOBS_BETWEEN_MEMORY_CHECKS: usize = 256 * PAGE;
const MEMORY_REMEDY: &str =
    "use fewer jobs, let them arrive over time, or give hiersim more memory";

#[derive(Default)]
pub(super) struct Jobs {
    pages: Vec<Box<[Option<LiveJob>; PAGE]>>,
    /// How many keys have been handed out.
    keys: usize,
    vacant: Vec<JobKey>,
    /// Those of the first job, and by key those of the jobs that differ from it.
    usual_labels: Labels,
    labels: Vec<Labels>,
    particulars: FxHashMap<JobKey, Particulars>,
}

fn usual_name(ordinal: u32) -> JobName {
    JobName::Number(u64::from(ordinal) + 1)
}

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

    /// Of the live jobs.
    pub(super) fn keys(&self) -> impl Iterator<Item = JobKey> {
        let slots = (0..).zip(self.pages.iter().flat_map(|page| page.iter()));
        slots.filter_map(|(key, slot)| slot.as_ref().map(|_| JobKey(key)))
    }

    /// The job begins blocked, at the root.
    #[inline]
    pub(super) fn insert(&mut self, job: &Job, ordinal: u32, request: u32) -> JobKey {
        let key = self.vacant.pop().unwrap_or_else(|| {
            if self.keys.is_multiple_of(PAGE) {
                self.pages.push(Box::new([const { None }; PAGE]));
            }
            self.keys += 1;
            JobKey(self.keys as u32 - 1)
        });
        if ordinal == 0 {
            self.usual_labels = job.labels;
        } else if job.labels != self.labels(key) {
            self.labels.resize(self.keys, self.usual_labels);
            self.labels[key.0 as usize] = job.labels;
        }
        if job.name != usual_name(ordinal) || job.logged_wait.is_some() || job.cancel.is_some() {
            let particulars = Particulars {
                name: job.name.clone(),
                logged_wait: job.logged_wait,
                will_be_cancelled: job.cancel.is_some(),
            };
            self.particulars.insert(key, particulars);
        }
        *self.slot_mut(key) = Some(LiveJob {
            ordinal,
            submit: job.submit,
            runtime: job.runtime,
            limit: job.limit.unwrap_or(Delay::FOREVER),
            start: Time::NEVER,
            end: Time::NEVER,
            holding: None,
            request,
            cores_held: 0,
            instance: InstanceId::ROOT,
            phase: Phase::Blocked,
            fate: Fate::Completes,
            requeues: 0,
            urgency: job.urgency,
        });
        key
    }

    #[inline]
    pub(super) fn remove(&mut self, key: JobKey) {
        self.vacant.push(key);
        *self.slot_mut(key) = None;
        if !self.particulars.is_empty() {
            self.particulars.remove(&key);
        }
    }

    pub(super) fn name(&self, key: JobKey) -> JobName {
        let known = self.particulars.get(&key).map(|job| job.name.clone());
        known.unwrap_or_else(|| usual_name(self[key].ordinal))
    }

    #[inline]
    pub(super) fn labels(&self, key: JobKey) -> Labels {
        *self
            .labels
            .get(key.0 as usize)
            .unwrap_or(&self.usual_labels)
    }

    /// How long it waited on the real machine, if its log says.
    pub(super) fn logged_wait(&self, key: JobKey) -> Option<Delay> {
        self.particulars.get(&key)?.logged_wait
    }

    #[inline]
    pub(super) fn will_be_cancelled(&self, key: JobKey) -> bool {
        (self.particulars.get(&key)).is_some_and(|job| job.will_be_cancelled)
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
        (self.slot(key).as_ref()).and_then(|job| (job.ordinal == ordinal).then_some(key))
    }

    pub(super) fn prefetch(&self, key: JobKey) {
        prefetch_index(
            &self.pages[key.0 as usize / PAGE][..],
            key.0 as usize % PAGE,
        );
    }

    #[inline(always)]
    fn slot(&self, key: JobKey) -> &Option<LiveJob> {
        &self.pages[key.0 as usize / PAGE][key.0 as usize % PAGE]
    }

    #[inline(always)]
    fn slot_mut(&mut self, key: JobKey) -> &mut Option<LiveJob> {
        &mut self.pages[key.0 as usize / PAGE][key.0 as usize % PAGE]
    }
}

impl Index<JobKey> for Jobs {
    type Output = LiveJob;

    #[inline(always)]
    fn index(&self, key: JobKey) -> &LiveJob {
        self.slot(key).as_ref().expect("the job is live")
    }
}

impl IndexMut<JobKey> for Jobs {
    #[inline(always)]
    fn index_mut(&mut self, key: JobKey) -> &mut LiveJob {
        self.slot_mut(key).as_mut().expect("the job is live")
    }
}
