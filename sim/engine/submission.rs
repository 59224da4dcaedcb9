//! How jobs enter a run and leave it: submission, dependencies, cancellation and their end.

use std::collections::{VecDeque, hash_map::Entry};

use rustc_hash::FxHashMap;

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
    /// Whether `next` is a barrier that is due, and waits for the live jobs to end.
    is_at_barrier: bool,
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
            is_at_barrier: false,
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
            } else if job.is_barrier && !self.jobs.is_empty() {
                self.arrivals.is_at_barrier = true;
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
        if let Some(reason) = self.requests.facts(request).refusal.clone() {
            self.reject(key, &reason);
            return Ok(());
        }
        let ticket = self.jobs.ticket(key);
        if let Some(time) = cancel {
            self.events
                .push(time.max(self.now), Event::JobCancelled { job: ticket });
        }
        for &blocker in &blockers {
            self.arrivals
                .dependents
                .entry(blocker)
                .or_default()
                .push(ticket);
        }
        if blockers.is_empty() {
            self.arrive(InstanceId::ROOT, key);
        } else {
            self.arrivals.blockers.insert(ordinal, blockers.len());
        }
        Ok(())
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
            // Its run is over, and only a requeue is left to prevent.
            Phase::Releasing if job.interruption().is_none() => return,
            Phase::Launching | Phase::Running | Phase::Releasing => {
                return self.interrupt(key, Interruption::Cancelled);
            }
            // It ends where it next comes to rest.
            Phase::Arriving => {
                (job.fate, job.end) = (Fate::Interrupted(Interruption::Cancelled), self.now);
                return;
            }
            Phase::Blocked => drop(self.arrivals.blockers.remove(&job.ordinal)),
            Phase::Unrouted => instance.router().forget(key),
            Phase::Waiting => {
                let waiting = job.as_waiting(self.requests.facts(job.request).cores);
                instance.scheduler.withdraw(job.ordinal, &waiting);
            }
        }
        job.end = self.now;
        self.end_job(key, FinalState::Cancelled, "");
    }

    pub(super) fn reject(&mut self, key: JobKey, reason: &str) {
        self.jobs[key].end = self.now;
        self.end_job(key, FinalState::Rejected, reason);
    }

    /// Every job comes here exactly once. It must be in no queue by then.
    pub(super) fn end_job(&mut self, key: JobKey, state: FinalState, reason: &str) {
        let (name, mut job) = self.jobs.remove(key);
        self.record_job(&name, &job, state, reason);
        if let Some(holding) = job.holding.take() {
            self.instances[job.instance].scheduler.release(holding);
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

        for ticket in self.arrivals.mark_ended(job.ordinal.into()) {
            if let Some(dependent) = self.jobs.redeem(ticket)
                && let Entry::Occupied(mut left) =
                    self.arrivals.blockers.entry(self.jobs[dependent].ordinal)
            {
                *left.get_mut() -= 1;
                if *left.get() == 0 {
                    left.remove();
                    self.after(Delay::ZERO, Event::JobUnblocked { job: ticket });
                }
            }
        }
        if self.jobs.is_empty() && std::mem::take(&mut self.arrivals.is_at_barrier) {
            self.after(Delay::ZERO, Event::JobsSubmitted);
        } else if self.jobs.is_empty() && self.arrivals.is_exhausted() {
            self.accountant.end_makespan();
        }
    }
}
