//! A job's state, and every change of it from submission to the end.
//!
//! ```text
//! Blocked -> Arriving -> Waiting -> Launching -> Running -> Releasing
//!             ^    |
//!             |    v
//!            Unrouted
//! ```
//!
//! A job may also end from any phase, and goes back to `Arriving` if it is moved or requeued. What a
//! transition means for the measurements and for other parts goes out through the outbox.

use std::cmp::Reverse;

use hiersim_base::time::{Delay, Time};
use hiersim_resource::matcher::{Holding, Matcher};

use super::{Jobs, attributes::AttributesId, rejection::Rejection};
use crate::{
    queue::JobKey,
    simulator::{
        events::Event,
        facts::{Fact, JobAt},
        ids::{InstanceId, Rank},
        outbox::Outbox,
        requests::Requests,
    },
    workload::{Bundle, Job},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::simulator) enum Phase {
    /// It waits for earlier jobs, or only to be cancelled.
    Blocked,
    /// At a parent that has not given it to a child yet.
    Unrouted,
    /// On a link, in an inbox, or being ingested.
    Arriving,
    /// In a scheduler's queue.
    Waiting,
    /// It has resources, and its instance has not launched it yet.
    Launching,
    Running,
    /// Its processes are gone, and it still has its resources.
    Releasing,
}

/// How a job will end, unless something else happens to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::simulator) enum Fate {
    Completes,
    /// It reaches its limit.
    Overruns,
    /// It runs for its whole time, and then fails.
    Fails,
    Cancelled,
    NodeFailed,
    Rejected(Rejection),
    /// The deadline came first, or would have.
    Unfinished,
}

impl Fate {
    /// Whether the time that it ran for was of no use.
    #[inline]
    pub(in crate::simulator) fn loses_its_run(self) -> bool {
        matches!(self, Fate::Fails | Fate::NodeFailed)
    }
}

pub(in crate::simulator) struct LiveJob {
    pub(super) ordinal: u32,
    /// `None` in a vacant slot, whose `ordinal` is the next vacant key.
    pub(super) attributes: Option<AttributesId>,
    start: Time,
    holding: Option<Holding>,
    cores_held: u32,
    instance: InstanceId,
    phase: Phase,
    fate: Fate,
    requeues: u8,
    urgency: u8,
}

const _: () = assert!(size_of::<LiveJob>() == 32);

impl LiveJob {
    pub(super) fn new(ordinal: u32, attributes: AttributesId, urgency: u8) -> LiveJob {
        LiveJob {
            ordinal,
            attributes: Some(attributes),
            start: Time::NEVER,
            holding: None,
            cores_held: 0,
            instance: InstanceId::ROOT,
            phase: Phase::Blocked,
            fate: Fate::Completes,
            requeues: 0,
            urgency,
        }
    }

    /// Its place in the order of submission.
    pub(in crate::simulator) fn ordinal(&self) -> u32 {
        self.ordinal
    }

    pub(in crate::simulator) fn urgency(&self) -> u8 {
        self.urgency
    }

    pub(in crate::simulator) fn rank(&self) -> Rank {
        (Reverse(self.urgency), self.ordinal)
    }

    /// `Time::NEVER` until it has started.
    pub(in crate::simulator) fn start(&self) -> Time {
        self.start
    }

    /// Its allocation in its instance's matcher.
    pub(in crate::simulator) fn holding(&self) -> Option<&Holding> {
        self.holding.as_ref()
    }

    pub(in crate::simulator) fn cores_held(&self) -> u32 {
        self.cores_held
    }

    /// The deepest instance that it has been sent to.
    pub(in crate::simulator) fn instance(&self) -> InstanceId {
        self.instance
    }

    pub(in crate::simulator) fn phase(&self) -> Phase {
        self.phase
    }

    pub(in crate::simulator) fn fate(&self) -> Fate {
        self.fate
    }

    /// The attempts before this one.
    pub(super) fn requeues(&self) -> u8 {
        self.requeues
    }

    pub(in crate::simulator) fn is_cut_short(&self) -> bool {
        matches!(self.fate, Fate::Cancelled | Fate::NodeFailed)
    }
}

/// The way of a job to which nothing untoward happens, in order.
impl Jobs {
    /// The job begins blocked, at the root.
    #[inline]
    pub(in crate::simulator) fn submit(
        &mut self,
        job: &Job,
        ordinal: u32,
        request: u32,
        bundle: Option<Bundle>,
        out: &mut Outbox,
    ) -> JobKey {
        let key = self.insert(job, ordinal, request);
        let tasks = bundle.as_ref().map_or(1, |it| it.tasks.len() as u32);
        if let Some(bundle) = bundle {
            self.add_bundle(key, bundle);
        }
        self.subtrees.add_job(InstanceId::ROOT, out);
        let has_limit = job.limit.is_some();
        out.tell(Fact::JobSubmitted { has_limit, tasks });
        key
    }

    /// It has reached its instance.
    pub(in crate::simulator) fn arrive(&mut self, key: JobKey) {
        self.slot(key).phase = Phase::Arriving;
    }

    /// Its instance is a parent that cannot give it to a child yet.
    pub(in crate::simulator) fn await_routing(&mut self, key: JobKey) {
        self.slot(key).phase = Phase::Unrouted;
    }

    /// Its instance has chosen a child for it, where it counts from now on.
    #[inline]
    pub(in crate::simulator) fn assign(
        &mut self,
        key: JobKey,
        child: InstanceId,
        out: &mut Outbox,
    ) {
        let job = self.slot(key);
        (job.phase, job.instance) = (Phase::Arriving, child);
        self.subtrees.add_job(child, out);
    }

    /// It has been ingested, and joins its instance's queue.
    #[inline]
    pub(in crate::simulator) fn enqueue(&mut self, key: JobKey, out: &mut Outbox) {
        self.slot(key).phase = Phase::Waiting;
        let submit = self.attributes(key).submit;
        out.tell(Fact::JobQueued { submit });
    }

    /// Its instance's matcher has given it resources.
    #[inline]
    pub(in crate::simulator) fn allocate(
        &mut self,
        key: JobKey,
        holding: Holding,
        matcher: &Matcher,
        requests: &Requests,
        out: &mut Outbox,
    ) {
        let cores = matcher.cores_taken(requests.get(self.request(key)), &holding);
        let job = self.slot(key);
        (job.phase, job.holding, job.cores_held) = (Phase::Launching, Some(holding), cores);
        let at = job.instance;
        self.subtrees.add_busy_cores(at, cores as i32);
        out.tell(Fact::JobAllocated(self.view(key, matcher, requests)));
        out.send(Event::JobAllocated { at, job: key });
    }

    /// It has been launched. Its `start` may still lie ahead.
    #[inline]
    pub(in crate::simulator) fn start(&mut self, key: JobKey, start: Time, out: &mut Outbox) {
        let job = self.slot(key);
        (job.phase, job.start) = (Phase::Running, start);
        out.tell(Fact::JobLaunched(job));
        self.run_for(key, self.attributes(key).runtime, out);
    }

    /// As `start`, under the rules of tasks. Returns `false` if none of its tasks could finish in
    /// time, and it is to stop without a start. In a bundle, each task first takes `task_cpu`.
    #[inline(never)]
    pub(in crate::simulator) fn start_tasks(
        &mut self,
        key: JobKey,
        start: Time,
        task_cpu: Delay,
        out: &mut Outbox,
    ) -> bool {
        let Some(end) = self.plan_attempt(key, start, task_cpu) else {
            self.slot(key).fate = Fate::Unfinished;
            self.alter_end(key, out.now());
            return false;
        };
        if self.is_bundle(key) {
            let job = self.slot(key);
            (job.phase, job.start) = (Phase::Running, start);
            out.tell(Fact::JobLaunched(job));
            self.run_until(key, end, out);
        } else {
            self.start(key, start, out);
        }
        true
    }

    /// Has `JobFinished` come this long after its start, or at its limit.
    #[inline(always)]
    pub(in crate::simulator) fn run_for(&mut self, key: JobKey, runtime: Delay, out: &mut Outbox) {
        let limit = self.attributes(key).limit;
        let job = self.slot(key);
        if runtime > limit {
            job.fate = Fate::Overruns;
        }
        let end = job.start + runtime.min(limit);
        self.run_until(key, end, out);
    }

    #[inline(always)]
    fn run_until(&mut self, key: JobKey, end: Time, out: &mut Outbox) {
        let at = self[key].instance;
        if end != self.end_time(key) {
            self.alter_end(key, end);
        }
        if self.nodes_may_fail || self.will_be_cancelled(key) {
            out.set(end, Event::JobFinished { at, job: key });
        } else {
            out.at(end, Event::JobFinished { at, job: key });
        }
    }

    /// Its processes are gone, whether or not they ever ran.
    #[inline]
    pub(in crate::simulator) fn stop(&mut self, key: JobKey, out: &mut Outbox) {
        self.slot(key).phase = Phase::Releasing;
        if self.has_task_rules() {
            return self.stop_tasks(key, out);
        }
        out.tell(Fact::JobStopped(&self[key], self.end_time(key)));
    }

    #[inline(never)]
    fn stop_tasks(&mut self, key: JobKey, out: &mut Outbox) {
        if matches!(self[key].fate, Fate::Completes | Fate::Overruns) {
            self.slot(key).fate = self.verdict(key);
        }
        self.tell_of_stop(key, out);
    }

    fn tell_of_stop(&self, key: JobKey, out: &mut Outbox) {
        let (job, end) = (&self[key], self.end_time(key));
        match self.bundle_times(key) {
            Some(times) => out.tell(Fact::BundleStopped(job, end, times)),
            None => out.tell(Fact::JobStopped(job, end)),
        }
    }

    /// It has passed the release stage.
    #[inline]
    pub(in crate::simulator) fn release(
        &mut self,
        key: JobKey,
        matcher: &Matcher,
        requests: &Requests,
        out: &mut Outbox,
    ) {
        let (at, cores) = (self[key].instance, self[key].cores_held);
        self.subtrees.add_busy_cores(at, -(cores as i32));
        out.tell(Fact::JobReleased(self.view(key, matcher, requests)));
    }

    /// The caller gives the allocation back to the matcher.
    pub(in crate::simulator) fn take_holding(&mut self, key: JobKey) -> Option<Holding> {
        self.slot(key).holding.take()
    }

    /// Tells the measurements, and `each`, of a bundle's tasks that are not to be tried again.
    pub(in crate::simulator) fn record_tasks(
        bundle: &JobAt,
        out: &mut Outbox,
        mut each: impl FnMut(u32, Fate, &mut Outbox),
    ) {
        let JobAt { key, jobs, .. } = *bundle;
        for ended in jobs.ended_tasks(key) {
            let task = Some(&ended);
            out.tell(Fact::JobEnded(JobAt { task, ..*bundle }));
            each(ended.task.ordinal, ended.fate, out);
        }
        if !jobs.will_requeue(key) {
            out.tell(Fact::BundleEnded(&jobs[key]));
        }
    }

    /// It has ended and has been recorded. Its key is free for another job.
    #[inline]
    pub(in crate::simulator) fn retire(&mut self, key: JobKey, out: &mut Outbox) {
        let mut next = Some(self[key].instance);
        while let Some(at) = next {
            next = self.subtrees.remove_job(at, out);
        }
        self.remove(key);
    }
}

/// The other things that can happen to a job.
impl Jobs {
    /// Sends a job that is in no queue up to an ancestor of its instance, one `JobReturned` a level.
    pub(in crate::simulator) fn send_up(&self, job: JobKey, to: InstanceId, out: &mut Outbox) {
        for at in self
            .subtrees
            .upwards(self[job].instance)
            .take_while(|&at| at != to)
        {
            out.send(Event::JobReturned { at, job });
        }
    }

    /// It counts at the parent of its instance from now on.
    pub(in crate::simulator) fn return_to_parent(&mut self, key: JobKey, out: &mut Outbox) {
        let at = self[key].instance;
        self.slot(key).instance = self.subtrees.remove_job(at, out).unwrap_or(at);
    }

    /// For a job that is in no queue, has no resources, and whose fate is settled.
    #[inline]
    pub(in crate::simulator) fn end(&self, key: JobKey, out: &mut Outbox) {
        let at = self[key].instance;
        out.send(Event::JobEnded { at, job: key });
    }

    pub(in crate::simulator) fn reject(&mut self, key: JobKey, why: Rejection, out: &mut Outbox) {
        self.end_unstarted(key, Fate::Rejected(why), out);
    }

    pub(in crate::simulator) fn end_unstarted(
        &mut self,
        key: JobKey,
        fate: Fate,
        out: &mut Outbox,
    ) {
        self.slot(key).fate = fate;
        self.alter_end(key, out.now());
        self.end(key, out);
    }

    /// For a job at the root that will never start. If its user is going to cancel it, it waits
    /// for that outside all queues.
    pub(in crate::simulator) fn give_up(&mut self, key: JobKey, why: Rejection, out: &mut Outbox) {
        let job = self.handle(key);
        if out.is_set(Event::JobCancelled { job }) {
            self.slot(key).phase = Phase::Blocked;
        } else {
            self.reject(key, why, out);
        }
    }

    /// Cancels a job or kills it. Its first fate stands, but a cancellation prevents a requeue.
    pub(in crate::simulator) fn cut_short(&mut self, key: JobKey, fate: Fate, out: &mut Outbox) {
        let (job, end, now) = (&self[key], self.end_time(key), out.now());
        let has_run = job.phase == Phase::Releasing || (job.phase == Phase::Running && end <= now);
        if (has_run || job.is_cut_short()) && !self.will_requeue(key) {
            return;
        }
        self.alter_end(key, end.min(now));
        let job = self.slot(key);
        job.fate = fate;
        let at = job.instance;
        match job.phase {
            Phase::Blocked | Phase::Unrouted | Phase::Waiting => {
                out.send(Event::JobWithdrawn { at, job: key });
                self.end(key, out);
            }
            Phase::Running => {
                // It may still be waiting for its processes to start, or for the shared service.
                if job.start > now {
                    job.start = Time::NEVER;
                }
                out.revoke(Event::JobFinished { at, job: key });
                out.send(Event::JobKilled { at, job: key });
            }
            // It ends where it next comes to rest.
            Phase::Arriving | Phase::Launching | Phase::Releasing => {}
        }
    }

    #[inline]
    pub(in crate::simulator) fn will_requeue(&self, key: JobKey) -> bool {
        let job = &self[key];
        self.attempts.is_repeated(job.fate, job.requeues)
    }

    /// It starts over from the root. A bundle keeps only the tasks that are to be tried again.
    #[cold]
    pub(in crate::simulator) fn requeue(&mut self, key: JobKey, out: &mut Outbox) {
        if self.is_bundle(key) {
            self.drop_ended_tasks(key);
        }
        let tasks = self.tasks_in(key);
        let job = self.slot(key);
        let (at, had_started) = (job.instance, job.start < Time::NEVER);
        (job.fate, job.start) = (Fate::Completes, Time::NEVER);
        job.requeues += 1;
        out.tell(Fact::JobRequeued { had_started, tasks });
        out.send(Event::JobRequeued { at, job: key });
        self.alter_end(key, Time::NEVER);
        let at = InstanceId::ROOT;
        self.send_up(key, at, out);
        out.send(Event::JobArrived { at, job: key });
    }

    /// The deadline has come. The job is recorded as it is, and no event follows.
    pub(in crate::simulator) fn end_at_deadline(
        &mut self,
        key: JobKey,
        matcher: &Matcher,
        requests: &Requests,
        out: &mut Outbox,
    ) {
        let (phase, deadline, requeues) = (self[key].phase, out.now(), self.will_requeue(key));
        if phase != Phase::Releasing {
            self.alter_end(key, deadline);
        }
        let job = self.slot(key);
        // A shared service may have put its start off beyond the deadline.
        if phase != Phase::Releasing && (phase != Phase::Running || job.start > deadline) {
            job.start = Time::NEVER;
        }
        let has_ended = match job.fate {
            Fate::NodeFailed => !requeues,
            Fate::Cancelled => true,
            _ => phase == Phase::Releasing && !requeues,
        };
        if !has_ended {
            job.fate = Fate::Unfinished;
        }
        if matches!(phase, Phase::Launching | Phase::Running) {
            self.tell_of_stop(key, out);
        }
        if matches!(phase, Phase::Launching | Phase::Running | Phase::Releasing) {
            out.tell(Fact::JobReleased(self.view(key, matcher, requests)));
        }
        let ended = self.view(key, matcher, requests);
        if self.is_bundle(key) {
            Jobs::record_tasks(&ended, out, |_, _, _| ());
        } else {
            out.tell(Fact::JobEnded(ended));
        }
    }
}
