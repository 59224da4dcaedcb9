//! Submits the workload's jobs, and holds each back until its dependencies and barriers allow it.

use std::collections::{VecDeque, hash_map};

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};
use hiersim_resource::matcher::Matcher;
use rustc_hash::{FxHashMap, FxHashSet};

use super::setbacks::Setbacks;
use crate::{
    queue::JobKey,
    settings::Simulation,
    simulator::{
        context::Context,
        events::Event,
        facts::Fact,
        ids::{InstanceId, JobHandle},
        jobs::{Fate, Rejection},
        outbox::Outbox,
    },
    workload::{Bundle, Bundler, DisruptionKind, Job, JobName, Jobs},
};

/// With the room that lists and tables keep for growth.
const BYTES_PER_DEPENDENCY: u64 = 2 * size_of::<JobHandle>() as u64;
const BYTES_PER_AWAITED_JOB: u64 = 160;

/// Ordinals count tasks. A bundle has that of its first, so it may have others that lie far ahead.
pub(in crate::simulator) struct Arrivals {
    stream: Jobs,
    /// Read from the stream, and not yet submitted.
    next: Option<Job>,
    /// `None` unless tasks are bundled.
    bundler: Option<Box<Bundler>>,
    /// Those of the events file. Each is taken out as its job is submitted.
    cancellations: FxHashMap<JobName, Time>,
    /// Whether each job has ended, from ordinal `oldest_live` to the last submitted.
    ended: VecDeque<bool>,
    oldest_live: u64,
    /// By ordinal: the jobs that wait for it.
    dependents: FxHashMap<u64, Vec<JobHandle>>,
    /// The sum of their lengths.
    dependencies: usize,
    /// By ordinal: how many jobs and barriers it still waits for.
    blockers: FxHashMap<u32, usize>,
    /// The jobs from the first closed barrier on, each with the ordinal of the last barrier up to it.
    behind_barrier: VecDeque<(u32, JobHandle)>,
    /// The ordinals of jobs that are held for ever, so that those that come after them are too.
    held: FxHashSet<u64>,
    /// `None` if a job goes on when those before it have ended in any state.
    setbacks: Option<Box<Setbacks>>,
}

impl Arrivals {
    pub(in crate::simulator) fn new(simulation: &Simulation, stream: Jobs) -> Arrivals {
        let mut cancellations = FxHashMap::default();
        for disruption in simulation
            .failures
            .listed
            .iter()
            .flat_map(|(_, lines)| &**lines)
        {
            if let DisruptionKind::Cancel(name) = &disruption.kind {
                cancellations.entry(name.clone()).or_insert(disruption.time);
            }
        }
        let workload = &simulation.workload;
        let needs_done =
            workload.has_dependencies() && (workload.has_commands() || simulation.fail_rate > 0.0);
        Arrivals {
            stream,
            next: None,
            bundler: (simulation.bundle > 1).then(|| Bundler::new(simulation.bundle).into()),
            cancellations,
            ended: VecDeque::new(),
            oldest_live: 0,
            dependents: FxHashMap::default(),
            dependencies: 0,
            blockers: FxHashMap::default(),
            behind_barrier: VecDeque::new(),
            held: FxHashSet::default(),
            setbacks: needs_done.then(Box::default),
        }
    }

    /// How many jobs there will be, if that is known.
    pub(in crate::simulator) fn total(&self) -> Option<u64> {
        self.stream.total()
    }

    /// Returns the time of the first submission, if there is one.
    pub(in crate::simulator) fn begin(
        &mut self,
        cx: &mut Context,
    ) -> Result<Option<Time>, InputError> {
        self.next = self.stream.next_job()?;
        self.await_next(cx);
        Ok(self.next.as_ref().map(|job| job.submit))
    }

    pub(in crate::simulator) fn is_exhausted(&self) -> bool {
        self.next.is_none() && !self.has_bundle_ready()
    }

    pub(in crate::simulator) fn has_job_due(&self, now: Time) -> bool {
        self.next.as_ref().is_some_and(|job| job.submit <= now) || self.has_bundle_ready()
    }

    fn has_bundle_ready(&self) -> bool {
        (self.bundler.as_ref()).is_some_and(|bundler| bundler.has_ready())
    }

    /// Has `JobsSubmitted` come when the next job is due.
    pub(in crate::simulator) fn await_next(&self, cx: &mut Context) {
        if let Some(job) = &self.next {
            cx.out.at(job.submit, Event::JobsSubmitted);
        }
    }

    /// Submits the next job, and reads the one after it.
    #[inline]
    pub(in crate::simulator) fn submit_next(
        &mut self,
        root: &Matcher,
        cx: &mut Context,
    ) -> Result<(), InputError> {
        if self.bundler.is_some() {
            return self.submit_next_bundle(root, cx);
        }
        let Some(mut job) = self.next.take() else {
            return Ok(());
        };
        self.next = self.stream.next_job()?;
        self.add_cancellation(&mut job);
        self.check_room(0, cx)?;
        let request = (cx.requests).number(&job, &self.stream, root, cx.tree)?;
        // The limit on jobs keeps this within `u32`.
        let ordinal = (self.oldest_live + self.ended.len() as u64) as u32;
        self.ended.push_back(false);
        self.submit(job, ordinal, request, None, cx);
        Ok(())
    }

    /// Reads tasks until the next bundle is whole, and submits that. A lone task is a plain job.
    #[inline(never)]
    fn submit_next_bundle(&mut self, root: &Matcher, cx: &mut Context) -> Result<(), InputError> {
        let mut bundler = self.bundler.take().expect("tasks are bundled");
        while !bundler.has_ready()
            && let Some(mut job) = self.next.take()
        {
            self.next = self.stream.next_job()?;
            self.add_cancellation(&mut job);
            let submit = job.submit;
            bundler.add(job);
            if (self.next.as_ref()).is_none_or(|next| next.is_barrier || next.submit != submit) {
                bundler.close_all();
            }
            self.check_room(bundler.bytes(), cx)?;
        }
        let ready = bundler.take_ready();
        self.bundler = Some(bundler);
        let Some((mut job, bundle)) = ready else {
            return Ok(());
        };
        let [first, last] = [0, bundle.tasks.len() - 1].map(|at| bundle.tasks[at].ordinal);
        let reach = (u64::from(last) + 1 - self.oldest_live) as usize;
        self.ended.resize(reach.max(self.ended.len()), false);
        let bundle = (first != last).then_some(bundle);
        job.limit = bundle.as_ref().map_or(job.limit, Bundle::limit);
        let request = (cx.requests).number(&job, &self.stream, root, cx.tree)?;
        self.submit(job, first, request, bundle, cx);
        Ok(())
    }

    #[inline(always)]
    fn check_room(&self, unsubmitted_bytes: u64, cx: &mut Context) -> Result<(), InputError> {
        cx.jobs.check_room_for_more(
            cx.requests.all().len(),
            self.dependencies as u64 * BYTES_PER_DEPENDENCY
                + self.dependents.len() as u64 * BYTES_PER_AWAITED_JOB
                + unsubmitted_bytes,
        )
    }

    /// Gives a job the cancellation that the events file has for it, if that comes first.
    #[inline(always)]
    fn add_cancellation(&mut self, job: &mut Job) {
        if !self.cancellations.is_empty() {
            job.cancel = self
                .cancellations
                .remove(&job.name)
                .into_iter()
                .chain(job.cancel)
                .min();
        }
    }

    #[inline(always)]
    fn submit(
        &mut self,
        mut job: Job,
        ordinal: u32,
        request: u32,
        bundle: Option<Bundle>,
        cx: &mut Context,
    ) {
        let barrier = if job.is_barrier && !cx.jobs.is_empty() {
            Some(ordinal)
        } else {
            self.behind_barrier.back().map(|last| last.0)
        };
        let key = cx.jobs.submit(&job, ordinal, request, bundle, &mut cx.out);
        let handle = JobHandle { key, ordinal };
        if let Some(setbacks) = &mut self.setbacks {
            setbacks.note_submission(ordinal, &job.after, job.is_barrier);
        }
        self.behind_barrier
            .extend(barrier.map(|barrier| (barrier, handle)));
        if cx.requests.needs(request).lacking.is_some() {
            return cx.jobs.reject(key, Rejection::NeverFits, &mut cx.out);
        } else if !cx.requests.may_go_to(request, InstanceId::ROOT) {
            return cx.jobs.reject(key, Rejection::NotAccepted, &mut cx.out);
        }
        if let Some(time) = job.cancel {
            cx.out
                .set(time.max(cx.out.now()), Event::JobCancelled { job: handle });
        }
        if job.urgency == 0 || job.after.iter().any(|earlier| self.held.contains(earlier)) {
            if job.cancel.is_none() {
                self.held.extend(cx.jobs.task_ordinals(key));
            }
            let why = if job.urgency == 0 {
                Rejection::Held
            } else {
                Rejection::AfterHeld
            };
            return cx.jobs.give_up(key, why, &mut cx.out);
        }
        job.after.retain(|&earlier| self.is_live(earlier));
        self.dependencies += job.after.len();
        for &earlier in &job.after {
            self.dependents.entry(earlier).or_default().push(handle);
        }
        match job.after.len() + usize::from(barrier.is_some()) {
            0 => self.let_in(key, cx),
            count => drop(self.blockers.insert(ordinal, count)),
        }
    }

    /// Sends a job that waits for nothing more to the root, unless it is skipped.
    #[inline]
    fn let_in(&self, job: JobKey, cx: &mut Context) {
        if let Some(setbacks) = &self.setbacks
            && let Some(fate) = setbacks.fate_of(cx.jobs[job].ordinal())
        {
            return cx.jobs.end_unstarted(job, fate, &mut cx.out);
        }
        cx.out.send(Event::JobArrived {
            at: InstanceId::ROOT,
            job,
        });
    }

    /// The last job that this one depended on has ended. It may have been cancelled since.
    pub(in crate::simulator) fn unblock(&self, job: JobHandle, cx: &mut Context) {
        if let Some(job) = cx.jobs.resolve(job) {
            self.let_in(job, cx);
        }
    }

    /// Lets one job past a barrier, which must be open.
    pub(in crate::simulator) fn pass_barrier(&mut self, cx: &mut Context) {
        let Some((barrier, job)) = self.behind_barrier.pop_front() else {
            return;
        };
        if let Some(setbacks) = &mut self.setbacks {
            setbacks.pass_barrier(job.ordinal, barrier);
        }
        if self.remove_blocker(job) {
            self.let_in(job.key, cx);
        }
    }

    /// Takes a job that has ended out of the run, and frees those that waited for it.
    #[inline]
    pub(in crate::simulator) fn retire(&mut self, key: JobKey, cx: &mut Context) {
        let job = cx.jobs.handle(key);
        if cx.jobs.will_be_cancelled(key) {
            cx.out.revoke(Event::JobCancelled { job });
            self.blockers.remove(&job.ordinal);
        }
        let (fate, is_bundle) = (cx.jobs[key].fate(), cx.jobs.is_bundle(key));
        cx.jobs.retire(key, &mut cx.out);
        if !is_bundle {
            self.note_end(job.ordinal, fate, &mut cx.out);
        }
        if cx.jobs.is_empty() && self.is_exhausted() {
            cx.out.tell(Fact::WorkloadEnded);
        }
    }

    /// Frees the jobs that waited for a job, or for a task of a bundle, that has just been recorded.
    #[inline(always)]
    pub(in crate::simulator) fn note_end(&mut self, ordinal: u32, fate: Fate, out: &mut Outbox) {
        let was_open = self.is_barrier_open();
        self.ended[(u64::from(ordinal) - self.oldest_live) as usize] = true;
        while self.ended.pop_front_if(|has_ended| *has_ended).is_some() {
            self.oldest_live += 1;
        }
        if !self.dependents.is_empty() || self.setbacks.is_some() {
            self.free_dependents(ordinal, fate, out);
        }
        if !was_open && self.is_barrier_open() {
            out.after(Delay::ZERO, Event::BarrierLifted);
        }
    }

    #[inline(never)]
    fn free_dependents(&mut self, ordinal: u32, fate: Fate, out: &mut Outbox) {
        let sequel = (self.setbacks.as_mut()).and_then(|it| it.note_end(ordinal, fate));
        for job in self.dependents.remove(&ordinal.into()).unwrap_or_default() {
            self.dependencies -= 1;
            // One that has been cancelled waits no more.
            if !self.blockers.contains_key(&job.ordinal) {
                continue;
            }
            out.tell(Fact::Awaited { by: job.ordinal });
            if let Some((setbacks, fate)) = self.setbacks.as_mut().zip(sequel) {
                setbacks.skip(job.ordinal, fate);
            }
            if self.remove_blocker(job) {
                out.after(Delay::ZERO, Event::JobUnblocked { job });
            }
        }
    }

    /// What the user should know of how the workload was read.
    pub(in crate::simulator) fn notes(&self) -> Vec<String> {
        self.stream.notes()
    }

    /// At the end of a run: a warning if the events file cancels jobs that never came.
    pub(in crate::simulator) fn unknown_jobs(&self) -> Option<String> {
        let first = self.cancellations.keys().map(JobName::to_string).min()?;
        let count = self.cancellations.len();
        Some(format!(
            "the events file cancels {count} jobs that the workload lacks, such as `{first}`"
        ))
    }

    fn is_live(&self, ordinal: u64) -> bool {
        let offset = ordinal.checked_sub(self.oldest_live);
        offset.and_then(|offset| self.ended.get(offset as usize)) == Some(&false)
    }

    /// Whether a job waits behind a barrier, and all the jobs before that have ended.
    pub(in crate::simulator) fn is_barrier_open(&self) -> bool {
        (self.behind_barrier.front())
            .is_some_and(|&(barrier, _)| self.oldest_live >= barrier.into())
    }

    /// Returns whether the job is live, and that was the last thing that it waited for.
    fn remove_blocker(&mut self, job: JobHandle) -> bool {
        let hash_map::Entry::Occupied(mut left) = self.blockers.entry(job.ordinal) else {
            return false;
        };
        *left.get_mut() -= 1;
        *left.get() == 0 && left.remove() == 0
    }
}
