//! Gathers like tasks into bundles, each of which is one job that runs them one after another.

use std::collections::VecDeque;

use hiersim_base::{labels::Labels, time::Delay};
use rustc_hash::FxHashMap;

use super::job::{Job, JobName, JobspecId};

/// What a bundle's limit allows each task beyond its own, for starting and ending its process.
const ALLOWANCE: Delay = Delay::from_secs(1);

/// What sets a task apart from the others of its bundle. There may be many millions.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub(crate) runtime: Delay,
    pub(crate) ordinal: u32,
    pub(crate) failures: u8,
    details: Option<Box<Details>>,
}

/// Kept only for a task that has any of them, or another limit than the first of its bundle.
#[derive(Clone, Debug)]
struct Details {
    name: JobName,
    limit: Option<Delay>,
    logged_wait: Option<Delay>,
}

impl Task {
    pub(crate) fn name(&self) -> JobName {
        let stated = self.details.as_ref().map(|details| details.name.clone());
        stated.unwrap_or_else(|| JobName::usual(self.ordinal))
    }

    pub(crate) fn logged_wait(&self) -> Option<Delay> {
        self.details.as_ref()?.logged_wait
    }
}

/// Tasks in the order in which they run.
#[derive(Clone, Debug)]
pub(crate) struct Bundle {
    pub(crate) tasks: Vec<Task>,
    usual_limit: Option<Delay>,
    /// Of the tasks that it was made with.
    bytes: u64,
}

impl Bundle {
    pub(crate) const BYTES_PER_TASK: u64 = size_of::<Task>() as u64;
    /// With a short name, and what the allocator adds.
    const BYTES_PER_DETAILS: u64 = 112;

    #[inline]
    pub(crate) fn limit_of(&self, task: &Task) -> Option<Delay> {
        (task.details.as_ref()).map_or(self.usual_limit, |details| details.limit)
    }

    /// That of its job, with which a scheduler plans.
    pub(crate) fn limit(&self) -> Option<Delay> {
        let add = |sum: Delay, task| Some(sum + self.limit_of(task)? + ALLOWANCE);
        let sum = self.tasks.iter().try_fold(Delay::ZERO, add);
        sum.filter(|&sum| sum < Delay::LONGEST)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    #[inline]
    fn add(&mut self, job: &Job, ordinal: u32) {
        let is_usual = job.name == JobName::usual(ordinal)
            && job.limit == self.usual_limit
            && job.logged_wait.is_none();
        let details = || Details {
            name: job.name.clone(),
            limit: job.limit,
            logged_wait: job.logged_wait,
        };
        self.bytes += Bundle::BYTES_PER_TASK + u64::from(!is_usual) * Bundle::BYTES_PER_DETAILS;
        self.tasks.push(Task {
            runtime: job.runtime,
            ordinal,
            failures: job.failures,
            details: (!is_usual).then(|| details().into()),
        });
    }
}

/// Tasks that wait for the same others cannot wait for each other.
type Likeness = (JobspecId, Labels, u8, Vec<u64>);

fn likeness(job: &Job) -> Likeness {
    (job.jobspec, job.labels, job.urgency, job.after.clone())
}

struct Pending {
    first: Job,
    bundle: Bundle,
    is_open: bool,
}

impl Pending {
    #[inline]
    fn takes(&self, job: &Job) -> bool {
        let first = &self.first;
        self.is_open
            && (first.jobspec, first.labels, first.urgency)
                == (job.jobspec, job.labels, job.urgency)
            && first.after.iter().eq(&job.after)
    }
}

/// A bundle stands where its first task did, so it is handed on when it and all before it are closed.
pub(crate) struct Bundler {
    size: usize,
    pending: VecDeque<Pending>,
    /// Bundles are numbered as they are opened. This is the number of the first that is pending.
    handed_on: usize,
    open: FxHashMap<Likeness, usize>,
    tasks_seen: u32,
    bytes: u64,
}

impl Bundler {
    pub(crate) fn new(size: u32) -> Bundler {
        Bundler {
            size: size as usize,
            pending: VecDeque::new(),
            handed_on: 0,
            open: FxHashMap::default(),
            tasks_seen: 0,
            bytes: 0,
        }
    }

    /// Takes the workload's next job. One that is going to be cancelled stays alone.
    #[inline]
    pub(crate) fn add(&mut self, job: Job) {
        let ordinal = self.tasks_seen;
        self.tasks_seen += 1;
        let place = match self.pending.back() {
            _ if job.cancel.is_some() => None,
            Some(last) if last.takes(&job) => Some(self.pending.len() - 1),
            _ => (self.open.get(&likeness(&job))).map(|number| number - self.handed_on),
        };
        let Some(place) = place else {
            return self.open_with(job, ordinal);
        };
        let pending = &mut self.pending[place];
        self.bytes -= pending.bundle.bytes;
        pending.bundle.add(&job, ordinal);
        self.bytes += pending.bundle.bytes;
        if pending.bundle.tasks.len() >= self.size {
            pending.is_open = false;
            self.open.remove(&likeness(&job));
        }
    }

    fn open_with(&mut self, first: Job, ordinal: u32) {
        let mut bundle = Bundle {
            tasks: Vec::new(),
            usual_limit: first.limit,
            bytes: 3 * size_of::<Pending>() as u64,
        };
        bundle.add(&first, ordinal);
        self.bytes += bundle.bytes;
        let is_open = first.cancel.is_none();
        if is_open {
            (self.open).insert(likeness(&first), self.handed_on + self.pending.len());
        }
        self.pending.push_back(Pending {
            first,
            bundle,
            is_open,
        });
    }

    /// No bundle reaches beyond the instant of its submission, or across a barrier.
    pub(crate) fn close_all(&mut self) {
        for number in std::mem::take(&mut self.open).into_values() {
            self.pending[number - self.handed_on].is_open = false;
        }
    }

    #[inline]
    pub(crate) fn has_ready(&self) -> bool {
        self.pending.front().is_some_and(|first| !first.is_open)
    }

    /// The next bundle, and its first task as the workload gave it.
    pub(crate) fn take_ready(&mut self) -> Option<(Job, Bundle)> {
        let mut ready = self.pending.pop_front_if(|first| !first.is_open)?;
        self.handed_on += 1;
        self.bytes -= ready.bundle.bytes;
        ready.bundle.tasks.shrink_to_fit();
        Some((ready.first, ready.bundle))
    }

    /// Of the bundles that are pending.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use hiersim_base::time::Time;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(100))]

        #[test]
        fn each_task_joins_the_first_bundle_of_its_kind_that_has_room(
            kinds in prop::collection::vec(0..3_u32, 0..40),
            size in 2..6_u32,
        ) {
            let (mut bundler, mut bundles) = (Bundler::new(size), Vec::new());
            let mut expected: Vec<Vec<u32>> = Vec::new();
            for (&kind, ordinal) in kinds.iter().zip(0..) {
                bundler.add(Job {
                    name: JobName::usual(ordinal), submit: Time::ZERO, runtime: Delay::ZERO, limit: None, urgency: 16,
                    jobspec: JobspecId(kind), after: Vec::new(), is_barrier: false, cancel: None,
                    labels: Labels::default(), logged_wait: None, failures: 0,
                });
                bundles.extend(bundler.take_ready());
                let has_room = |tasks: &&mut Vec<u32>| kinds[tasks[0] as usize] == kind && tasks.len() < size as usize;
                match expected.iter_mut().find(has_room) {
                    Some(tasks) => tasks.push(ordinal),
                    None => expected.push(vec![ordinal]),
                }
            }
            bundler.close_all();
            bundles.extend(std::iter::from_fn(|| bundler.take_ready()));
            let ordinals = |(_, bundle): &(Job, Bundle)| bundle.tasks.iter().map(|task| task.ordinal).collect();
            prop_assert_eq!(bundles.iter().map(ordinals).collect::<Vec<Vec<u32>>>(), expected);
            prop_assert_eq!(bundler.bytes(), 0);
        }
    }
}
