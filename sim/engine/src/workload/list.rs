//! Some of a workload's jobs, held in memory: a sample of them, or those that a run has left to do.

use std::sync::Arc;

use hiersim_base::time::Delay;
use rustc_hash::FxHashSet;

use super::{Job, JobName, grain::Grain, size::Jobspecs};

/// Its multiples spread evenly between two whole numbers, and never repeat.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// Jobs in order of submission. [`Workload::listing`](super::Workload::listing) runs them.
#[derive(Clone, Debug)]
pub struct JobList {
    jobs: Vec<Job>,
    pub(super) origin: Arc<Origin>,
}

/// What a list keeps of the stream that its jobs came from.
#[derive(Debug)]
pub(super) struct Origin {
    pub(super) jobspecs: Jobspecs,
    pub(super) grain: Grain,
    pub(super) notes: Vec<String>,
}

impl JobList {
    pub fn count(&self) -> u64 {
        self.jobs.len() as u64
    }

    /// The mean of what a job offers.
    pub fn mean_core_seconds(&self) -> f64 {
        let work = self.jobs.iter().map(|job| self.origin.jobspecs.work(job));
        work.sum::<f64>() / self.count().max(1) as f64
    }

    /// A sample of `count` jobs, numbered afresh from 1. Of jobs that wait for others it has only
    /// about as many.
    pub fn thinned(&self, count: u64) -> JobList {
        let mut sampler = Sampler::new(count, self.count());
        self.jobs.iter().for_each(|job| sampler.offer(job));
        let mut list = sampler.into_list(Arc::clone(&self.origin));
        for (job, number) in list.jobs.iter_mut().zip(1..) {
            job.name = JobName::Number(number);
        }
        list
    }

    /// The same jobs, of no length.
    pub fn instant(mut self) -> JobList {
        (self.jobs.iter_mut()).for_each(|job| job.runtime = Delay::ZERO);
        self
    }

    /// Those that remain no longer wait for the ones that have `ended`.
    pub fn without(&self, ended: &FxHashSet<JobName>) -> JobList {
        let mut selection = Selection::default();
        for job in &self.jobs {
            selection.offer(job, !ended.contains(&job.name));
        }
        JobList {
            jobs: selection.jobs,
            origin: Arc::clone(&self.origin),
        }
    }

    pub(super) fn job(&self, ordinal: usize) -> Option<&Job> {
        self.jobs.get(ordinal)
    }
}

/// Keeps some jobs of a stream, with the dependencies and barriers between those.
#[derive(Default)]
struct Selection {
    jobs: Vec<Job>,
    /// Those that the kept jobs had in the stream, in ascending order.
    ordinals: Vec<u64>,
    offered: u64,
    /// Whether a barrier was left out since the last job that was kept.
    owes_barrier: bool,
}

impl Selection {
    fn new_ordinal(&self, old: u64) -> Option<u64> {
        self.ordinals.binary_search(&old).ok().map(|new| new as u64)
    }

    #[inline]
    fn offer(&mut self, job: &Job, is_kept: bool) {
        self.owes_barrier |= job.is_barrier;
        if is_kept {
            let after = job.after.iter().filter_map(|&old| self.new_ordinal(old));
            self.jobs.push(Job {
                after: after.collect(),
                is_barrier: self.owes_barrier && !self.jobs.is_empty(),
                ..job.clone()
            });
            self.ordinals.push(self.offered);
            self.owes_barrier = false;
        }
        self.offered += 1;
    }
}

/// Takes one job from each of some equal stretches of a stream, at a place that varies, so that
/// classes which take turns are all seen. A job that waits for others goes with the first of them.
pub(super) struct Sampler {
    selection: Selection,
    stretch: f64,
    /// Chains can make a sample far larger than was meant. It stops here.
    most: usize,
    /// These three count only the jobs that wait for no other.
    offered: u64,
    taken: u64,
    next: u64,
}

impl Sampler {
    pub(super) fn new(wanted: u64, total: u64) -> Sampler {
        let mut sampler = Sampler {
            selection: Selection::default(),
            stretch: (total as f64 / wanted.max(1) as f64).max(1.0),
            most: 2 * wanted as usize,
            offered: 0,
            taken: 0,
            next: 0,
        };
        sampler.aim();
        sampler
    }

    fn aim(&mut self) {
        let within = ((self.taken + 1) as f64 * GOLDEN_RATIO).fract();
        self.next = ((self.taken as f64 + within) * self.stretch) as u64;
    }

    #[inline]
    pub(super) fn offer(&mut self, job: &Job) {
        let is_taken = match job.after.first() {
            Some(&first) => self.selection.new_ordinal(first).is_some(),
            None => {
                self.offered += 1;
                let is_due = self.offered > self.next;
                if is_due {
                    self.taken += 1;
                    self.aim();
                }
                is_due
            }
        };
        let has_room = self.selection.jobs.len() < self.most;
        self.selection.offer(job, is_taken && has_room);
    }

    pub(super) fn into_list(self, origin: Arc<Origin>) -> JobList {
        JobList {
            jobs: self.selection.jobs,
            origin,
        }
    }
}
