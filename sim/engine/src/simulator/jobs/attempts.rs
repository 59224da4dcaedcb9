//! What becomes of each attempt at a task, alone or in a bundle: it is done, fails, or cannot finish in time.
//!
//! The tasks of a bundle have no events of their own. Their turns follow from the start of its job,
//! and are worked out whenever they are needed.

use hiersim_base::time::{Delay, Time};
use rustc_hash::FxHashMap;

use super::{Fate, Jobs};
use crate::{
    queue::JobKey,
    settings::{MOST_RETRIES, OnFailure, Simulation},
    simulator::facts::{BundleTimes, EndedTask},
    workload::Bundle,
};

pub(super) struct Attempts {
    /// If not, every job is one task that starts when it is launched, and only a node can fail it.
    has_rules: bool,
    retries: u8,
    requeues_on_failure: bool,
    /// No task starts that would run beyond this.
    last_end: Time,
    /// Each with what its instance charges for a task, once it has been launched.
    bundles: FxHashMap<JobKey, (Bundle, Delay)>,
    pub(super) bytes: u64,
}

impl Attempts {
    pub(super) fn new(simulation: &Simulation) -> Attempts {
        Attempts {
            has_rules: simulation.retries > 0
                || simulation.fail_rate > 0.0
                || simulation.bundle > 1,
            retries: simulation.retries,
            requeues_on_failure: simulation.failures.on_failure == OnFailure::Requeue,
            last_end: Time::NEVER,
            bundles: FxHashMap::default(),
            bytes: 0,
        }
    }

    /// Whether an attempt that ends so is followed by another, after this many earlier ones.
    #[inline]
    pub(super) fn is_repeated(&self, fate: Fate, earlier: u8) -> bool {
        match fate {
            // A long job on a frail machine would otherwise never end.
            Fate::NodeFailed if self.requeues_on_failure => earlier < MOST_RETRIES,
            Fate::NodeFailed | Fate::Fails | Fate::Overruns => earlier < self.retries,
            _ => false,
        }
    }

    /// The fate of an attempt that has run as long as it may. Only a last one counts as overrunning,
    /// as the time of the others is lost.
    #[inline]
    fn verdict(&self, overruns: bool, failures: u8, earlier: u8) -> Fate {
        if overruns && earlier >= self.retries {
            Fate::Overruns
        } else if overruns || earlier < failures {
            Fate::Fails
        } else {
            Fate::Completes
        }
    }

    #[inline]
    pub(super) fn forget(&mut self, key: JobKey) {
        if self.has_rules
            && let Some((bundle, _)) = self.bundles.remove(&key)
        {
            self.bytes -= bundle.bytes();
        }
    }
}

impl Jobs {
    /// Whether a launch may be more than the start of one task that then succeeds.
    #[inline(always)]
    pub(in crate::simulator) fn has_task_rules(&self) -> bool {
        self.attempts.has_rules
    }

    /// From now on, no task starts that could not finish by `end`.
    pub(in crate::simulator) fn finish_by(&mut self, end: Time) {
        self.attempts.last_end = end;
        self.attempts.has_rules |= end < Time::NEVER;
    }

    #[inline(always)]
    pub(in crate::simulator) fn is_bundle(&self, key: JobKey) -> bool {
        self.attempts.has_rules && self.attempts.bundles.contains_key(&key)
    }

    /// Those that it has left. A job that is no bundle is one task.
    pub(in crate::simulator) fn tasks_in(&self, key: JobKey) -> u32 {
        (self.attempts.bundles.get(&key)).map_or(1, |(bundle, _)| bundle.tasks.len() as u32)
    }

    /// Those of the tasks that it has left.
    pub(in crate::simulator) fn task_ordinals(&self, key: JobKey) -> Vec<u64> {
        match self.attempts.bundles.get(&key) {
            Some((bundle, _)) => bundle
                .tasks
                .iter()
                .map(|task| task.ordinal.into())
                .collect(),
            None => vec![self[key].ordinal.into()],
        }
    }

    pub(super) fn add_bundle(&mut self, key: JobKey, bundle: Bundle) {
        self.attempts.bytes += bundle.bytes();
        self.attempts.bundles.insert(key, (bundle, Delay::ZERO));
    }

    /// When a job that starts at `start` ends. `None` if none of its tasks could finish in time.
    pub(super) fn plan_attempt(
        &mut self,
        key: JobKey,
        start: Time,
        task_cpu: Delay,
    ) -> Option<Time> {
        let Some((_, charged)) = self.attempts.bundles.get_mut(&key) else {
            let attributes = self.attributes(key);
            let end = start + attributes.runtime.min(attributes.limit);
            return (end <= self.attempts.last_end).then_some(end);
        };
        *charged = task_cpu;
        let ran = self.turns(key, start).filter(|task| task.start.is_some());
        ran.last().map(|task| task.end)
    }

    /// What becomes of a bundle's tasks in this attempt, if nothing stops its job.
    #[inline]
    fn turns(&self, key: JobKey, mut now: Time) -> impl Iterator<Item = EndedTask<'_>> {
        let (attempts, earlier) = (&self.attempts, self[key].requeues());
        let (bundle, task_cpu) = &attempts.bundles[&key];
        bundle.tasks.iter().map(move |task| {
            let limit = bundle.limit_of(task);
            let (start, length) = (
                now + *task_cpu,
                task.runtime.min(limit.unwrap_or(Delay::FOREVER)),
            );
            let (start, fate) = if start + length <= attempts.last_end {
                now = start + length;
                let fate = attempts.verdict(length < task.runtime, task.failures, earlier);
                (Some(start), fate)
            } else {
                (None, Fate::Unfinished)
            };
            EndedTask {
                task,
                limit,
                fate,
                start,
                end: now,
            }
        })
    }

    /// The same for a bundle whose job has stopped, or will never start. Each task that had not
    /// ended by then shares the job's fate.
    #[inline]
    fn outcomes(&self, key: JobKey) -> impl Iterator<Item = EndedTask<'_>> {
        let (job, end) = (&self[key], self.end_time(key));
        self.turns(key, job.start()).map(move |mut task| {
            if job.start() == Time::NEVER || task.end > end {
                task.start = task.start.filter(|&start| start <= end);
                (task.fate, task.end) = (job.fate(), end);
            }
            task
        })
    }

    /// The tasks of such a bundle that are not to be tried again.
    #[inline]
    pub(in crate::simulator) fn ended_tasks(
        &self,
        key: JobKey,
    ) -> impl Iterator<Item = EndedTask<'_>> {
        let (job, goes_on) = (&self[key], self.will_requeue(key));
        self.outcomes(key).filter_map(move |mut task| {
            if self.attempts.is_repeated(task.fate, job.requeues()) {
                if goes_on {
                    return None;
                }
                task.fate = job.fate();
            }
            Some(task)
        })
    }

    /// Those that have failed, and have an attempt left.
    pub(in crate::simulator) fn repeated_tasks(
        &self,
        key: JobKey,
    ) -> impl Iterator<Item = EndedTask<'_>> {
        let earlier = self[key].requeues();
        (self.outcomes(key)).filter(move |task| self.attempts.is_repeated(task.fate, earlier))
    }

    /// How the run of such a bundle was spent. `None` if the job is none, or never started.
    pub(super) fn bundle_times(&self, key: JobKey) -> Option<BundleTimes> {
        if !self.is_bundle(key) || self[key].start() == Time::NEVER {
            return None;
        }
        let mut times = BundleTimes::default();
        for task in self.outcomes(key) {
            let run = task.start.map_or(Delay::ZERO, |start| task.end - start);
            if task.fate.loses_its_run() {
                times.lost += run;
            } else {
                times.useful += run;
            }
        }
        Some(times)
    }

    /// The fate of a job that has run to its end. A bundle fails if it has a task to try again.
    pub(super) fn verdict(&self, key: JobKey) -> Fate {
        let job = &self[key];
        if !self.is_bundle(key) {
            let (overruns, failures) =
                (job.fate() == Fate::Overruns, self.attributes(key).failures);
            return self.attempts.verdict(overruns, failures, job.requeues());
        }
        if job.requeues() < self.attempts.retries && self.repeated_tasks(key).next().is_some() {
            Fate::Fails
        } else {
            Fate::Completes
        }
    }

    /// Leaves a bundle only the tasks that are to be tried again.
    pub(super) fn drop_ended_tasks(&mut self, key: JobKey) {
        let left = self
            .repeated_tasks(key)
            .map(|ended| ended.task.clone())
            .collect();
        let (bundle, _) = (self.attempts.bundles.get_mut(&key)).expect("the job is a bundle");
        bundle.tasks = left;
        let limit = bundle.limit().unwrap_or(Delay::FOREVER);
        self.alter(key, |attributes| attributes.limit = limit);
    }
}
