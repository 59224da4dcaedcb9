//! How jobs enter a run and leave it: submission, dependencies, cancellation and their end.

use std::collections::{VecDeque, hash_map::Entry};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Engine, FinalState,
    events::Event,
    instance::InstanceId,
    jobs::{Fate, Interruption, LiveJob, Phase, Ticket},
};
use crate::{
    input::InputError,
    queue::JobKey,
    time::{Delay, Time},
    workload::{Job, Jobs},
};

pub(super) struct Arrivals {
    pub(super) stream: Jobs,
    /// Read from the stream, and not yet submitted.
    next: Option<Job>,
    /// The jobs from the first closed barrier on, each with the ordinal of the last barrier up to it.
    behind_barrier: VecDeque<(u32, Ticket)>,
    /// The ordinals of jobs that are held for ever, so that those that come after them are too.
    held: FxHashSet<u64>,
    /// Whether each job has ended, from ordinal `oldest_live` to the last submitted.
    ended: VecDeque<bool>,
    oldest_live: u64,
    /// By ordinal: the jobs that wait for it.
    dependents: FxHashMap<u64, Vec<Ticket>>,
    /// By ordinal: how many jobs it still waits for.
    blockers: FxHashMap<u32, usize>,
}

impl Arrivals {
    pub(super) fn new(stream: Jobs) -> Arrivals {
        Arrivals {
            stream,
            next: None,
            behind_barrier: VecDeque::new(),
            held: FxHashSet::default(),
            ended: VecDeque::new(),
            oldest_live: 0,
            dependents: FxHashMap::default(),
            blockers: FxHashMap::default(),
        }
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.next.is_none()
    }

    pub(super) fn next_submission(&self) -> Option<Time> {
        self.next.as_ref().map(|job| job.submit)
    }

    fn is_live(&self, ordinal: u64) -> bool {
        let offset = ordinal.checked_sub(self.oldest_live);
        offset.and_then(|offset| self.ended.get(offset as usize)) == Some(&false)
    }

    fn is_barrier_open(&self) -> bool {
        (self.behind_barrier.front())
            .is_some_and(|&(barrier, _)| self.oldest_live >= barrier.into())
    }

    /// Returns whether that was the last thing that the job waited for.
    fn remove_blocker(&mut self, ordinal: u32) -> bool {
        let Entry::Occupied(mut left) = self.blockers.entry(ordinal) else {
            return false;
        };
        *left.get_mut() -= 1;
        *left.get() == 0 && left.remove() == 0
    }

    /// Returns the jobs that waited for it.
    fn mark_ended(&mut self, ordinal: u64) -> Vec<Ticket> {
        self.ended[(ordinal - self.oldest_live) as usize] = true;
        while self.ended.pop_front_if(|has_ended| *has_ended).is_some() {
            self.oldest_live += 1;
        }
        match self.dependents.is_empty() {
            true => Vec::new(),
            false => self.dependents.remove(&ordinal).unwrap_or_default(),
        }
    }
}

impl Engine<'_> {
    pub(super) fn await_next_submission(&mut self) -> Result<(), InputError> {
        super::jobs::Jobs::check_room_for(self.simulation.workload.jobs_at_once())?;
        self.arrivals.next = self.arrivals.stream.next_job()?;
        if let Some(job) = &self.arrivals.next {
            self.events.push(job.submit, Event::JobsSubmitted);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn submit_due_jobs(&mut self) -> Result<(), InputError> {
        if self.tally.first_submit.is_none() {
            self.tally.first_submit = Some(self.now);
            self.start_root();
        }
        while let Some(job) = &self.arrivals.next {
            if job.submit > self.now {
                self.events.push(job.submit, Event::JobsSubmitted);
                break;
            }
            let following = self.arrivals.stream.next_job()?;
            if let Some(job) = std::mem::replace(&mut self.arrivals.next, following) {
                self.submit(job)?;
            }
        }
        Ok(())
    }

    fn submit(&mut self, job: Job) -> Result<(), InputError> {
        self.jobs.check_room_for_more()?;
        let jobspec = self.arrivals.stream.jobspec(job.jobspec);
        let request =
            self.requests
                .number(job.jobspec, jobspec, self.instances.root().matcher())?;
        // The limit on jobs keeps this within `u32`.
        let ordinal = (self.arrivals.oldest_live + self.arrivals.ended.len() as u64) as u32;
        let follows_held = (job.after.iter()).any(|earlier| self.arrivals.held.contains(earlier));
        let barrier = match job.is_barrier && !self.jobs.is_empty() {
            true => Some(ordinal),
            false => self.arrivals.behind_barrier.back().map(|last| last.0),
        };
        let mut blockers = job.after;
        blockers.retain(|&earlier| self.arrivals.is_live(earlier));
        let cancel = self
            .outages
            .cancellation_of(&job.name)
            .into_iter()
            .chain(job.cancel)
            .min();
        self.arrivals.ended.push_back(false);
        self.tally.jobs_without_limit += u64::from(job.limit.is_none());
        self.instances[InstanceId::ROOT].gain_job(self.now);
        let key = self.jobs.insert(
            job.name,
            job.labels,
            LiveJob {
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
            },
        );
        let ticket = self.jobs.ticket(key);
        (self.arrivals.behind_barrier).extend(barrier.map(|barrier| (barrier, ticket)));
        if let Some(reason) = self.requests.facts(request).refusal.clone() {
            self.reject(key, &reason);
            return Ok(());
        }
        if let Some(time) = cancel {
            self.outages.may_interrupt = true;
            self.events
                .set(time.max(self.now), Event::JobCancelled { job: ticket });
        }
        if job.urgency == 0 || follows_held {
            if cancel.is_none() {
                self.arrivals.held.insert(ordinal.into());
            }
            let reason = match job.urgency {
                0 => "its urgency is 0, which holds it, and nothing releases it",
                _ => "it comes after a job that urgency 0 holds for ever",
            };
            self.give_up(key, reason);
            return Ok(());
        }
        for &blocker in &blockers {
            self.arrivals
                .dependents
                .entry(blocker)
                .or_default()
                .push(ticket);
        }
        match blockers.len() + usize::from(barrier.is_some()) {
            0 => self.arrive(InstanceId::ROOT, key),
            count => drop(self.arrivals.blockers.insert(ordinal, count)),
        }
        Ok(())
    }

    pub(super) fn lift_barriers(&mut self) {
        while self.arrivals.is_barrier_open()
            && let Some((_, ticket)) = self.arrivals.behind_barrier.pop_front()
        {
            if let Some(key) = self.jobs.redeem(ticket)
                && self.arrivals.remove_blocker(self.jobs[key].ordinal)
            {
                self.arrive(InstanceId::ROOT, key);
            }
        }
    }

    pub(super) fn unblock(&mut self, ticket: Ticket) {
        if let Some(key) = self.jobs.redeem(ticket) {
            self.arrive(InstanceId::ROOT, key);
        }
    }

    pub(super) fn cancel(&mut self, key: JobKey) {
        let job = &mut self.jobs[key];
        let instance = &mut self.instances[job.instance];
        match job.phase {
            Phase::Launching | Phase::Running | Phase::Releasing => {
                return self.interrupt(key, Interruption::Cancelled);
            }
            // It ends where it next comes to rest.
            Phase::Arriving => {
                (job.fate, job.end) = (Fate::Interrupted(Interruption::Cancelled), self.now);
                return;
            }
            Phase::Blocked => drop(self.arrivals.blockers.remove(&job.ordinal)),
            Phase::Unrouted => instance.router().forget(job.rank()),
            Phase::Waiting => {
                let cores = self.requests.facts(job.request).cores;
                (instance.scheduler).withdraw(&self.jobs.as_waiting(key, cores), self.now);
            }
        }
        self.jobs[key].end = self.now;
        self.end_job(key, FinalState::Cancelled, "");
    }

    pub(super) fn reject(&mut self, key: JobKey, reason: &str) {
        self.jobs[key].end = self.now;
        self.end_job(key, FinalState::Rejected, reason);
    }

    /// Every job comes here exactly once. It must be in no queue by then.
    pub(super) fn end_job(&mut self, key: JobKey, state: FinalState, reason: &str) {
        if self.outages.may_interrupt {
            let job = self.jobs.ticket(key);
            self.events.remove(Event::JobCancelled { job });
        }
        let (name, mut job) = self.jobs.remove(key);
        self.record_job(&name, &job, state, reason);
        if let Some(holding) = job.holding.take() {
            self.instances[job.instance]
                .scheduler
                .release(holding, job.ordinal, self.now);
        }
        let mut next = Some(job.instance);
        while let Some(id) = next {
            let instance = &mut self.instances[id];
            instance.lose_job(self.now);
            next = instance.parent;
            if id == job.instance || instance.outstanding == 0 {
                self.touch(id);
            }
        }
        if self.tracks_loads {
            self.send_notice(job.instance, self.requests.facts(job.request).cores);
        }

        let was_open = self.arrivals.is_barrier_open();
        for ticket in self.arrivals.mark_ended(job.ordinal.into()) {
            if let Some(dependent) = self.jobs.redeem(ticket)
                && self.arrivals.remove_blocker(self.jobs[dependent].ordinal)
            {
                self.after(Delay::ZERO, Event::JobUnblocked { job: ticket });
            }
        }
        if !was_open && self.arrivals.is_barrier_open() {
            self.after(Delay::ZERO, Event::BarrierLifted);
        }
        if self.jobs.is_empty() && self.arrivals.is_exhausted() {
            self.accountant.end_makespan();
        }
    }
}
