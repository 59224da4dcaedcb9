//! The jobs that have been submitted and have not ended. Memory follows their number.

use std::{
    cmp::Reverse,
    ops::{Index, IndexMut},
};

use hiersim_base::{
    input::{InputError, require_memory},
    labels::Labels,
    time::{Delay, Time},
};
use hiersim_resource::matcher::Holding;
use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

use super::{
    ids::{InstanceId, Rank, Ticket},
    terms::{SharedTerms, Terms, TermsId},
};
use crate::{
    queue::JobKey,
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
    KeptByPolicy,
}

impl Rejection {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Rejection::NeverFits => "it can never fit the machine",
            Rejection::TooWide => "no leaf can hold it, and --wide-jobs is reject",
            Rejection::NotAccepted => "no child accepts its class, user and queue",
            Rejection::TooWideForItsChildren => {
                "the children that accept it cannot hold it together"
            }
            Rejection::Held => "its urgency is 0, which holds it, and nothing releases it",
            Rejection::AfterHeld => "it comes after a job that urgency 0 holds for ever",
            Rejection::NodesGone => {
                "too few of the nodes that it needs are up, and none is coming back"
            }
            Rejection::NodesTooFrail => "the nodes that it needs fail too often to be up together",
            Rejection::KeptByPolicy => {
                "the queue policy kept it waiting when nothing was left to happen"
            }
        }
    }
}

/// The part that a job is with writes its record.
pub(super) struct LiveJob {
    /// Its place in the order of submission.
    pub(super) ordinal: u32,
    /// `None` in a vacant slot, whose `ordinal` is the next vacant key.
    terms: Option<TermsId>,
    /// `Time::NEVER` until it has started.
    pub(super) start: Time,
    pub(super) holding: Option<Holding>,
    pub(super) cores_held: u32,
    /// The deepest instance that counts it as outstanding.
    pub(super) instance: InstanceId,
    pub(super) phase: Phase,
    pub(super) fate: Fate,
    pub(super) requeues: u8,
    pub(super) urgency: u8,
}

impl LiveJob {
    pub(super) fn rank(&self) -> Rank {
        (Reverse(self.urgency), self.ordinal)
    }

    pub(super) fn is_cut_short(&self) -> bool {
        matches!(self.fate, Fate::Cancelled | Fate::NodeFailed)
    }
}

const _: () = assert!(size_of::<LiveJob>() == 32);

/// What is kept only for a job that has any of it. Synthetic jobs seldom do.
struct Particulars {
    name: JobName,
    logged_wait: Option<Delay>,
    will_be_cancelled: bool,
}

impl Particulars {
    fn bytes(&self) -> u64 {
        match &self.name {
            JobName::Number(_) => BYTES_PER_PARTICULARS,
            JobName::Text(text) => BYTES_PER_PARTICULARS + text.len() as u64,
        }
    }
}

/// With its places in queues and on the agenda, as measured.
const BYTES_PER_JOB: u64 = 130;
/// What a job takes beyond that if it is unlike the last, and if it has [`Particulars`].
const BYTES_PER_TERMS: u64 = 120;
const BYTES_PER_PARTICULARS: u64 = 300;
/// A distinct request with its jobspec, which the run keeps to its end.
const BYTES_PER_REQUEST: u64 = 4096;
const BYTES_BETWEEN_MEMORY_CHECKS: u64 = 16 << 20;
const MEMORY_REMEDY: &str =
    "use fewer jobs, let them arrive over time, or give hiersim more memory";

#[derive(Default)]
pub(super) struct Jobs {
    slots: Vec<LiveJob>,
    live: usize,
    /// Of no meaning while all slots are live.
    first_vacant: u32,
    terms: SharedTerms,
    /// Those of the first job, and by key those of the jobs that differ from it.
    usual_labels: Labels,
    labels: Vec<Labels>,
    particulars: FxHashMap<JobKey, Particulars>,
    /// Of the particulars, with their names.
    particular_bytes: u64,
    /// The most that the run was reckoned to take at a check of memory.
    checked_bytes: u64,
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

    /// Fails while there is still room for the queues to double, which takes half of their bytes.
    /// `other_bytes` are what the run keeps elsewhere for them, besides its distinct `requests`.
    #[inline]
    pub(super) fn check_room_for_more(
        &mut self,
        requests: usize,
        other_bytes: u64,
    ) -> Result<(), InputError> {
        let bytes = self.live as u64 * BYTES_PER_JOB
            + self.terms.peak_count() as u64 * BYTES_PER_TERMS
            + self.particular_bytes
            + requests as u64 * BYTES_PER_REQUEST
            + other_bytes;
        if bytes < self.checked_bytes + BYTES_BETWEEN_MEMORY_CHECKS {
            return Ok(());
        }
        self.checked_bytes = bytes;
        let what = || {
            if requests as u64 * BYTES_PER_REQUEST > bytes / 2 {
                format!("going on from {requests} distinct sizes of job")
            } else {
                format!("going on from {} jobs that wait or run", self.live)
            }
        };
        require_memory(
            bytes / 2 + 2 * BYTES_BETWEEN_MEMORY_CHECKS,
            what,
            MEMORY_REMEDY,
        )
    }

    /// Of the live jobs.
    pub(super) fn keys(&self) -> impl Iterator<Item = JobKey> {
        let slots = (0..).zip(&self.slots);
        slots.filter_map(|(key, slot)| slot.terms.map(|_| JobKey(key)))
    }

    /// The job begins blocked, at the root.
    #[inline]
    pub(super) fn insert(&mut self, job: &Job, ordinal: u32, request: u32) -> JobKey {
        let terms = self.terms.share(Terms {
            submit: job.submit,
            runtime: job.runtime,
            limit: job.limit.unwrap_or(Delay::FOREVER),
            altered_end: Time::NEVER,
            request,
        });
        let key = self.occupy(LiveJob {
            ordinal,
            terms: Some(terms),
            start: Time::NEVER,
            holding: None,
            cores_held: 0,
            instance: InstanceId::ROOT,
            phase: Phase::Blocked,
            fate: Fate::Completes,
            requeues: 0,
            urgency: job.urgency,
        });
        if ordinal == 0 {
            self.usual_labels = job.labels;
        } else if job.labels != self.labels(key) {
            self.labels.resize(self.slots.len(), self.usual_labels);
            self.labels[key.0 as usize] = job.labels;
        }
        if job.name != usual_name(ordinal) || job.logged_wait.is_some() || job.cancel.is_some() {
            let particulars = Particulars {
                name: job.name.clone(),
                logged_wait: job.logged_wait,
                will_be_cancelled: job.cancel.is_some(),
            };
            self.particular_bytes += particulars.bytes();
            self.particulars.insert(key, particulars);
        }
        key
    }

    #[inline(always)]
    fn occupy(&mut self, job: LiveJob) -> JobKey {
        self.live += 1;
        if self.live <= self.slots.len() {
            let key = self.first_vacant;
            self.first_vacant = std::mem::replace(&mut self.slots[key as usize], job).ordinal;
            return JobKey(key);
        } else if self.slots.len() == self.slots.capacity() {
            // Doubling would take more address space than the check of memory allows for.
            self.slots.reserve_exact(self.slots.len() / 2 + 64);
        }
        self.slots.push(job);
        JobKey(self.live as u32 - 1)
    }

    #[inline]
    pub(super) fn remove(&mut self, key: JobKey) {
        let slot = &mut self.slots[key.0 as usize];
        (self.terms).give_back(slot.terms.take().expect("the job is live"));
        slot.ordinal = std::mem::replace(&mut self.first_vacant, key.0);
        self.live -= 1;
        if !self.particulars.is_empty()
            && let Some(particulars) = self.particulars.remove(&key)
        {
            self.particular_bytes -= particulars.bytes();
        }
    }

    #[inline(always)]
    pub(super) fn terms(&self, key: JobKey) -> &Terms {
        self.terms.get(self[key].terms)
    }

    /// Its number among the run's distinct requests.
    #[inline(always)]
    pub(super) fn request(&self, key: JobKey) -> u32 {
        self.terms(key).request
    }

    /// When its run ends, or the job does if it has none. `Time::NEVER` until that is known.
    #[inline(always)]
    pub(super) fn end(&self, key: JobKey) -> Time {
        let terms = self.terms(key);
        match terms.altered_end {
            Time::NEVER => self[key].start + terms.runtime.min(terms.limit),
            altered => altered,
        }
    }

    /// `Time::NEVER` has its end follow from its start again.
    pub(super) fn alter_end(&mut self, key: JobKey, altered_end: Time) {
        let terms = Terms {
            altered_end,
            ..*self.terms(key)
        };
        let own = &mut self.slots[key.0 as usize].terms;
        self.terms.give_back(own.expect("the job is live"));
        *own = Some(self.terms.share(terms));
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
        self.live == 0
    }

    pub(super) fn ticket(&self, key: JobKey) -> Ticket {
        let ordinal = self[key].ordinal;
        Ticket { key, ordinal }
    }

    /// The job's key, unless it has ended.
    pub(super) fn redeem(&self, Ticket { key, ordinal }: Ticket) -> Option<JobKey> {
        let slot = &self.slots[key.0 as usize];
        (slot.terms.is_some() && slot.ordinal == ordinal).then_some(key)
    }

    /// A record can lie across two cache lines.
    #[inline(always)]
    pub(super) fn prefetch(&self, key: JobKey) {
        prefetch_index(&self.slots[..], key.0 as usize);
        prefetch_index(&self.slots[..], key.0 as usize + 1);
    }
}

impl Index<JobKey> for Jobs {
    type Output = LiveJob;

    #[inline(always)]
    fn index(&self, key: JobKey) -> &LiveJob {
        debug_assert!(self.slots[key.0 as usize].terms.is_some());
        &self.slots[key.0 as usize]
    }
}

impl IndexMut<JobKey> for Jobs {
    #[inline(always)]
    fn index_mut(&mut self, key: JobKey) -> &mut LiveJob {
        debug_assert!(self.slots[key.0 as usize].terms.is_some());
        &mut self.slots[key.0 as usize]
    }
}
