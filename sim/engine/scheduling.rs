//! Drives an instance's scheduler, and charges the clock for each decision.

use std::time::Instant;

use super::{
    DecisionRecord, Detail, Engine, FinalState, Stage, events::Event, instance::InstanceId,
    jobs::Phase, stages::Work,
};
use crate::{
    matcher::{Effort, IfBusy},
    queue::{JobKey, Outcome},
    time::{Delay, Time},
    workload::JobName,
};

/// Reading the clock costs as much as a small match, so beyond the first few thousand decisions,
/// a run that does not record them all times only some. The stride is prime, to avoid beats.
const ALWAYS_TIMED: u64 = 4096;
const TIMING_STRIDE: u64 = 31;

pub(super) fn wall_time_since(began: Instant) -> Delay {
    Delay::from_nanos(began.elapsed().as_nanos() as u64)
}

/// A matcher call, before it is charged.
struct Call {
    subject: Work,
    if_busy: IfBusy,
    outcome: &'static str,
    is_allocation: bool,
    effort: Effort,
    wall: Option<Delay>,
}

impl Engine<'_> {
    /// A job has been ingested.
    pub(super) fn enqueue(&mut self, id: InstanceId, key: JobKey) {
        if let Some(router) = &mut self.instances[id].router {
            router.ingesting.remove(&self.jobs[key].rank());
            self.touch(id);
        }
        if self.jobs[key].interruption().is_some() {
            return self.end_job(key, FinalState::Cancelled, "");
        } else if self.divert(id, key) {
            return;
        }
        let (job, instance) = (&mut self.jobs[key], &mut self.instances[id]);
        job.phase = Phase::Waiting;
        self.tally.total_ingest_nanos += u128::from((self.now - job.submit).as_nanos());
        let request = job.request;
        let job = self
            .jobs
            .as_waiting(key, self.requests.facts(request).cores);
        instance.scheduler.enqueue(key, request, job, self.now);
        self.touch(id);
    }

    pub(super) fn wake(&mut self, id: InstanceId) {
        self.instances[id].alarm = Time::ZERO;
        self.instances[id].scheduler.ask_for_pass();
        self.touch(id);
    }

    /// Decides until there is nothing to decide, or no thread to decide on.
    pub(super) fn schedule(&mut self, id: InstanceId) {
        while self.has_free_thread(id, Stage::Schedule) {
            let Some(call) = self.allocate_child(id).or_else(|| self.place_job(id)) else {
                return self.finish_scheduling(id);
            };
            self.charge(id, call);
        }
    }

    /// The shares were matched when the tree was built, and are only charged for here.
    fn allocate_child(&mut self, id: InstanceId) -> Option<Call> {
        let subject = self.instances[id].stations[Stage::Schedule as usize]
            .backlog
            .pop_front()?;
        let Work::Child(child) = subject else {
            unreachable!("jobs wait in the scheduler's own queue")
        };
        let (effort, wall) = self.instances[child].allocation;
        Some(Call {
            subject,
            if_busy: IfBusy::Fail,
            outcome: "allocated",
            is_allocation: true,
            effort,
            wall: Some(wall),
        })
    }

    fn place_job(&mut self, id: InstanceId) -> Option<Call> {
        if !self.instances[id].scheduler.has_pass_to_make() {
            return None;
        }
        let youngest = self.youngest_eligible(id)?;
        let instance = &mut self.instances[id];
        let costs = &instance.role.costs;
        if !instance.may_launch() {
            return None;
        }
        let count = self.tally.decisions;
        let is_timed = self.detail == Detail::Decisions
            || costs.matching.is_measured()
            || count < ALWAYS_TIMED
            || count.is_multiple_of(TIMING_STRIDE);
        let began = is_timed.then(Instant::now);
        let decision = instance
            .scheduler
            .step(self.now, &self.requests.compiled, youngest)?;
        let wall = began.map(wall_time_since);
        let (outcome, is_allocation) = match decision.outcome {
            Outcome::Allocated(holding) => {
                self.take_resources(decision.job, holding);
                ("allocated", true)
            }
            Outcome::Reserved => ("reserved", false),
            Outcome::Busy => ("busy", false),
        };
        note!(
            self,
            Trace,
            id,
            "job {}: {outcome}",
            self.jobs.name(decision.job)
        );
        Some(Call {
            subject: Work::Job(decision.job),
            if_busy: decision.if_busy,
            outcome,
            is_allocation,
            effort: decision.effort,
            wall,
        })
    }

    fn charge(&mut self, id: InstanceId, call: Call) {
        let instance = &mut self.instances[id];
        instance.account.decisions += 1;
        let random = &mut self.cost_streams[Stage::Schedule as usize];
        let wall = call.wall.unwrap_or_default();
        let cpu = instance
            .role
            .costs
            .matching
            .cpu(call.effort.modelled, wall, random);
        let work = if call.is_allocation {
            call.subject
        } else {
            Work::Own
        };
        let charged = self.service_time(id, Stage::Schedule, work, cpu);

        // A decision that is one of few to be timed stands for those that were not.
        let is_sampled = self.tally.decisions >= ALWAYS_TIMED;
        let weight = match (
            is_sampled,
            self.tally.decisions.is_multiple_of(TIMING_STRIDE),
        ) {
            _ if self.detail == Detail::Decisions => 1,
            (false, _) => 1,
            (true, true) => TIMING_STRIDE,
            (true, false) => 0,
        };
        self.tally.count_decision(call.effort, wall, weight);
        if self.detail == Detail::Decisions {
            let job = match call.subject {
                Work::Job(key) => self.jobs.name(key),
                Work::Child(child) => {
                    JobName::new(&format!("instance-{}", self.instances.name(child)))
                }
                Work::Own => unreachable!("a decision is about a job or a child"),
            };
            self.recorder.decision(&DecisionRecord {
                time: self.now,
                instance: self.tally.name_of(&self.instances, id),
                job: &job,
                operation: match call.if_busy {
                    IfBusy::Fail => "allocate",
                    IfBusy::Reserve => "allocate_orelse_reserve",
                },
                outcome: call.outcome,
                effort: call.effort,
                charged,
                wall,
            });
        }
        self.occupy_thread(id, Stage::Schedule, work, charged);
    }

    fn finish_scheduling(&mut self, id: InstanceId) {
        if self.instances[id].router.is_some() {
            self.make_room(id);
        }
        let instance = &mut self.instances[id];
        let due = (instance.scheduler.next_due()).filter(|_| instance.may_launch());
        let alarm = due.unwrap_or(Time::ZERO);
        if std::mem::replace(&mut instance.alarm, alarm) != alarm {
            let event = Event::ReservationDue { instance: id };
            match due {
                Some(due) => self.events.set(due.max(self.now), event),
                None => self.events.remove(event),
            }
        }
    }
}
