//! The jobs that have been submitted and have not ended. Memory follows their number.
//!
//! This file stores them. Only the transitions in `lifecycle` change one.

mod attempts;
mod attributes;
mod lifecycle;
mod rejection;
mod subtrees;

use std::ops::Index;

use attempts::Attempts;
use attributes::{Attributes, SharedAttributes};
use hiersim_base::{
    input::{InputError, require_memory},
    labels::Labels,
    time::{Delay, Time},
};
use hiersim_resource::matcher::Matcher;
pub(super) use lifecycle::{Fate, LiveJob, Phase};

pub(super) use rejection::Rejection;
use rustc_hash::FxHashMap;
use subtrees::Subtrees;

use super::{
    facts::JobAt,
    ids::{InstanceId, JobHandle},
    requests::Requests,
    tree::Tree,
};
use crate::{
    queue::JobKey,
    settings::Simulation,
    workload::{Bundle, Job, JobName},
};

/// What is kept only for a job that has any of it. Synthetic jobs seldom do.
struct Metadata {
    name: JobName,
    logged_wait: Option<Delay>,
    will_be_cancelled: bool,
}

impl Metadata {
    fn bytes(&self) -> u64 {
        match &self.name {
            JobName::Number(_) => BYTES_PER_METADATA,
            JobName::Text(text) => BYTES_PER_METADATA + text.len() as u64,
        }
    }
}

/// With its places in queues and in the event queue, as measured.
const BYTES_PER_JOB: u64 = 130;
/// What a job takes beyond that if it is unlike the last, and if it has [`Metadata`].
const BYTES_PER_ATTRIBUTES: u64 = 120;
const BYTES_PER_METADATA: u64 = 300;
/// A distinct request with its jobspec, which the run keeps to its end.
const BYTES_PER_REQUEST: u64 = 4096;
const BYTES_BETWEEN_MEMORY_CHECKS: u64 = 16 << 20;
const MEMORY_REMEDY: &str =
    "use fewer jobs, let them arrive over time, or give hiersim more memory";

pub(super) struct Jobs {
    slots: Vec<LiveJob>,
    live: usize,
    /// Of no meaning while all slots are live.
    first_vacant: u32,
    attributes: SharedAttributes,
    /// Those of the first job, and by key those of the jobs that differ from it.
    usual_labels: Labels,
    labels: Vec<Labels>,
    metadata: FxHashMap<JobKey, Metadata>,
    /// Of the metadata, with their names.
    metadata_bytes: u64,
    /// The most that the run was reckoned to take at a check of memory.
    checked_bytes: u64,
    subtrees: Subtrees,
    nodes_may_fail: bool,
    attempts: Attempts,
}

impl Jobs {
    pub(super) fn new(tree: &Tree, nodes_may_fail: bool, simulation: &Simulation) -> Jobs {
        Jobs {
            slots: Vec::new(),
            live: 0,
            first_vacant: 0,
            attributes: SharedAttributes::default(),
            usual_labels: Labels::default(),
            labels: Vec::new(),
            metadata: FxHashMap::default(),
            metadata_bytes: 0,
            checked_bytes: 0,
            subtrees: Subtrees::new(tree),
            nodes_may_fail,
            attempts: Attempts::new(simulation),
        }
    }

    /// The jobs that have been sent into an instance's subtree, and have not ended.
    pub(super) fn outstanding(&self, id: InstanceId) -> u32 {
        self.subtrees.jobs(id)
    }

    /// The cores that jobs hold in an instance's subtree.
    pub(super) fn busy_cores(&self, id: InstanceId) -> u32 {
        self.subtrees.busy_cores(id)
    }

    /// What the measurements are shown of a job. `matcher` is that of its instance.
    #[inline]
    pub(super) fn view<'a>(
        &'a self,
        key: JobKey,
        matcher: &'a Matcher,
        requests: &'a Requests,
    ) -> JobAt<'a> {
        JobAt {
            key,
            jobs: self,
            needs: requests.needs(self.request(key)),
            matcher,
            task: None,
        }
    }

    /// Fails before a run starts, if it has no memory for a burst of this many, in bundles of that size.
    pub(super) fn check_room_for(count: u64, bundle: u32) -> Result<(), InputError> {
        let what = || format!("{count} jobs that are submitted at once");
        let in_bundles = u64::from(bundle > 1) * count * Bundle::BYTES_PER_TASK;
        require_memory(
            count / u64::from(bundle) * BYTES_PER_JOB + in_bundles,
            what,
            MEMORY_REMEDY,
        )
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
            + self.attributes.peak_count() as u64 * BYTES_PER_ATTRIBUTES
            + self.metadata_bytes
            + self.attempts.bytes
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
        slots.filter_map(|(key, slot)| slot.attributes.map(|_| JobKey(key)))
    }

    #[inline]
    fn insert(&mut self, job: &Job, ordinal: u32, request: u32) -> JobKey {
        let attributes = self.attributes.share(Attributes {
            submit: job.submit,
            runtime: job.runtime,
            limit: job.limit.unwrap_or(Delay::FOREVER),
            altered_end: Time::NEVER,
            request,
            failures: job.failures,
        });
        let key = self.occupy(LiveJob::new(ordinal, attributes, job.urgency));
        if ordinal == 0 {
            self.usual_labels = job.labels;
        } else if job.labels != self.labels(key) {
            self.labels.resize(self.slots.len(), self.usual_labels);
            self.labels[key.0 as usize] = job.labels;
        }
        if job.name != JobName::usual(ordinal) || job.logged_wait.is_some() || job.cancel.is_some()
        {
            let metadata = Metadata {
                name: job.name.clone(),
                logged_wait: job.logged_wait,
                will_be_cancelled: job.cancel.is_some(),
            };
            self.metadata_bytes += metadata.bytes();
            self.metadata.insert(key, metadata);
        }
        key
    }

    #[inline]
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
    fn remove(&mut self, key: JobKey) {
        let slot = &mut self.slots[key.0 as usize];
        (self.attributes).give_back(slot.attributes.take().expect("the job is live"));
        slot.ordinal = std::mem::replace(&mut self.first_vacant, key.0);
        self.live -= 1;
        self.attempts.forget(key);
        if !self.metadata.is_empty()
            && let Some(metadata) = self.metadata.remove(&key)
        {
            self.metadata_bytes -= metadata.bytes();
        }
    }

    #[inline]
    pub(super) fn attributes(&self, key: JobKey) -> &Attributes {
        self.attributes.get(self[key].attributes)
    }

    /// Its number among the run's distinct requests.
    #[inline]
    pub(super) fn request(&self, key: JobKey) -> u32 {
        self.attributes(key).request
    }

    /// When its run ends, or the job does if it has none. `Time::NEVER` until that is known.
    #[inline]
    pub(super) fn end_time(&self, key: JobKey) -> Time {
        let attributes = self.attributes(key);
        match attributes.altered_end {
            Time::NEVER => self[key].start() + attributes.runtime.min(attributes.limit),
            altered => altered,
        }
    }

    /// `Time::NEVER` has its end follow from its start again.
    fn alter_end(&mut self, key: JobKey, altered_end: Time) {
        self.alter(key, |attributes| attributes.altered_end = altered_end);
    }

    fn alter(&mut self, key: JobKey, change: impl FnOnce(&mut Attributes)) {
        let mut attributes = *self.attributes(key);
        change(&mut attributes);
        let own = &mut self.slots[key.0 as usize].attributes;
        self.attributes.give_back(own.expect("the job is live"));
        *own = Some(self.attributes.share(attributes));
    }

    pub(super) fn name(&self, key: JobKey) -> JobName {
        let known = self.metadata.get(&key).map(|job| job.name.clone());
        known.unwrap_or_else(|| JobName::usual(self[key].ordinal))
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
        self.metadata.get(&key)?.logged_wait
    }

    #[inline]
    pub(super) fn will_be_cancelled(&self, key: JobKey) -> bool {
        (self.metadata.get(&key)).is_some_and(|job| job.will_be_cancelled)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.live == 0
    }

    pub(super) fn handle(&self, key: JobKey) -> JobHandle {
        let ordinal = self[key].ordinal;
        JobHandle { key, ordinal }
    }

    /// The job's key, unless it has ended.
    pub(super) fn resolve(&self, JobHandle { key, ordinal }: JobHandle) -> Option<JobKey> {
        let slot = &self.slots[key.0 as usize];
        (slot.attributes.is_some() && slot.ordinal == ordinal).then_some(key)
    }

    #[inline]
    fn slot(&mut self, key: JobKey) -> &mut LiveJob {
        debug_assert!(self.slots[key.0 as usize].attributes.is_some());
        &mut self.slots[key.0 as usize]
    }
}

impl Index<JobKey> for Jobs {
    type Output = LiveJob;

    #[inline]
    fn index(&self, key: JobKey) -> &LiveJob {
        debug_assert!(self.slots[key.0 as usize].attributes.is_some());
        &self.slots[key.0 as usize]
    }
}
