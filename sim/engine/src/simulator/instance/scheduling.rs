//! Drives an instance's scheduler, and charges the clock for each decision.

use std::time::Instant;

use hiersim_base::time::{Delay, Time};
use hiersim_resource::matcher::{Holding, IfBusy};

use super::Instance;
use crate::{
    queue::{Decision as Step, JobKey, Outcome},
    simulator::{
        DecisionOutcome,
        context::Context,
        cpu::wall_time_since,
        events::Event,
        facts::{Decision, Fact, Operation},
        ids::{InstanceId, Stage, Work},
    },
};

/// What came of asking an instance for a decision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::simulator) enum Progress {
    Decided,
    NoFreeThread,
    NothingToDecide,
}

impl Instance {
    #[inline]
    pub(in crate::simulator) fn enqueue(&mut self, key: JobKey, cx: &mut Context) {
        let job = cx.describe(key);

        let mut request = cx.jobs.request(key);
        if !self.is_leaf {
            request = cx.requests.as_wide(request);
        }
        (self.scheduler).enqueue(key, request, job, cx.out.now());
    }

    /// A child is a job of its parent, and passes the same stages. It goes before all others.
    pub(in crate::simulator) fn enqueue_child(&mut self, child: InstanceId) {
        (self.stages.backlogs).push(Stage::Schedule, Work::Child(child));
    }

    /// Makes one decision. It tries no job with an ordinal above `youngest`, and none if that is `None`.
    #[inline(always)]
    pub(in crate::simulator) fn decide(
        &mut self,
        youngest: Option<u32>,
        cx: &mut Context,
    ) -> Progress {
        if !(self.stages).has_free_thread(Stage::Schedule, || self.waiting().len()) {
            return Progress::NoFreeThread;
        }
        let may_place = self.scheduler.has_pass_to_make() && self.may_launch();
        if !may_place && self.stages.backlogs.len(Stage::Schedule) == 0 {
            return Progress::NothingToDecide;
        }

        self.make_decision(youngest, cx)
    }

    #[inline(never)]
    fn make_decision(&mut self, youngest: Option<u32>, cx: &mut Context) -> Progress {
        let weight = cx.cpu.timing_weight();
        let decided = match self.stages.backlogs.pop(Stage::Schedule) {
            Some(subject @ Work::Child(child)) => {
                // Shares were matched when the tree was built, and are only charged for here.
                let (effort, wall) = cx.tree[child].allocation;
                let (at, operation, outcome, charged) = (
                    self.id,
                    Operation::Place(IfBusy::Fail),
                    DecisionOutcome::Allocated,
                    Delay::ZERO,
                );
                Some((
                    Decision {
                        at,
                        subject,
                        operation,
                        outcome,
                        effort,
                        charged,
                        wall,
                        weight,
                    },
                    subject,
                ))
            }
            _ => match youngest {
                Some(youngest) => self.place_job(youngest, weight, cx),
                None => None,
            },
        };
        let Some((decision, work)) = decided else {
            return Progress::NothingToDecide;
        };
        self.charge(decision, work, cx);
        Progress::Decided
    }

    /// Starts one of a parent's waiting jobs if it fits now, whatever is ahead of it. A thread must
    /// be free.
    pub(in crate::simulator) fn start_out_of_turn(
        &mut self,
        key: JobKey,
        cx: &mut Context,
    ) -> Progress {
        let (job, began) = (cx.describe(key), Instant::now());
        let request = cx.requests.get(cx.requests.as_wide(cx.jobs.request(key)));
        if self.may_launch()
            && let Some(step) =
                (self.scheduler).start_out_of_turn((key, &job), request, cx.out.now())
        {
            let (wall, weight) = (wall_time_since(began), cx.cpu.timing_weight());
            let (decision, work) = self.follow(step, wall, weight, cx);
            self.charge(decision, work, cx);
            return Progress::Decided;
        }
        Progress::NothingToDecide
    }

    #[inline(always)]
    fn charge(&mut self, mut decision: Decision, work: Work, cx: &mut Context) {
        let random = cx.cpu.cost_stream(Stage::Schedule);
        let cpu = (self.costs().matching).cpu(decision.effort.modelled, decision.wall, random);
        let time = (self.stages).service_time(Stage::Schedule, work, cpu, self.held(cx), cx);
        decision.charged = time;
        cx.cpu.count_decision();
        cx.out.tell(Fact::Decided(decision, &cx.jobs));
        self.stages.occupy_thread(Stage::Schedule, work, time, cx);
    }

    /// Returns the decision, not yet charged, and the work that goes on from it.
    #[inline]
    fn place_job(
        &mut self,
        youngest: u32,
        weight: u64,
        cx: &mut Context,
    ) -> Option<(Decision, Work)> {
        let began = (weight > 0 || self.costs().matching.is_measured()).then(Instant::now);
        let step = self
            .scheduler
            .step(cx.out.now(), cx.requests.all(), youngest)?;
        let wall = began.map_or(Delay::ZERO, wall_time_since);
        Some(self.follow(step, wall, weight, cx))
    }

    #[inline(always)]
    fn follow(
        &mut self,
        step: Step,
        wall: Delay,
        weight: u64,
        cx: &mut Context,
    ) -> (Decision, Work) {
        let (outcome, work) = match step.outcome {
            Outcome::Allocated(holding) => {
                self.take_resources(step.job, holding, cx);
                (DecisionOutcome::Allocated, Work::Job(step.job))
            }
            Outcome::Reserved => (DecisionOutcome::Reserved, Work::Own),
            Outcome::Busy => (DecisionOutcome::Busy, Work::Own),
        };
        note!(
            cx,
            Trace,
            self.id,
            "job {}: {outcome}",
            cx.jobs.name(step.job)
        );
        let decision = Decision {
            at: self.id,
            subject: Work::Job(step.job),
            operation: Operation::Place(step.if_busy),
            outcome,
            effort: step.effort,
            charged: Delay::ZERO,
            wall,
            weight,
        };
        (decision, work)
    }

    #[inline(always)]
    fn take_resources(&mut self, key: JobKey, holding: Holding, cx: &mut Context) {
        self.live += 1;
        if self.live == cx.jobs.outstanding(self.id) || !self.is_leaf {
            self.scheduler.free_queue_if_empty();
        }
        let matcher = &self.scheduler.matcher;
        cx.jobs
            .allocate(key, holding, matcher, &cx.requests, &mut cx.out);
    }

    /// One of its jobs has passed the release stage.
    pub(in crate::simulator) fn count_release(&mut self) {
        self.live -= 1;
        self.jobs_seen = self.jobs_seen.saturating_add(1);
    }

    /// Gives back to the matcher what the job with this ordinal held.
    #[inline]
    pub(in crate::simulator) fn free_resources(
        &mut self,
        holding: Holding,
        ordinal: u32,
        now: Time,
    ) {
        self.scheduler.release(holding, ordinal, now);
    }

    pub(in crate::simulator) fn ask_for_pass(&mut self) {
        self.scheduler.ask_for_pass();
    }

    /// Asks to be woken when a kept reservation falls due, even if nothing else happens then.
    #[inline]
    pub(in crate::simulator) fn await_reservation(&mut self, cx: &mut Context) {
        let due = self.scheduler.next_due().filter(|_| self.may_launch());
        let (alarm, event) = (
            due.unwrap_or(Time::NEVER),
            Event::ReservationDue { at: self.id },
        );
        match (std::mem::replace(&mut self.alarm, alarm) == alarm, due) {
            (true, _) => {}
            (false, Some(due)) => cx.out.set(due.max(cx.out.now()), event),
            (false, None) => cx.out.revoke(event),
        }
    }

    pub(in crate::simulator) fn wake(&mut self) {
        self.alarm = Time::NEVER;
        self.scheduler.ask_for_pass();
    }

    pub(in crate::simulator) fn wake_policy(&mut self, now: Time) {
        self.scheduler.wake_policy(now);
    }

    pub(super) fn may_launch(&self) -> bool {
        self.live < self.costs().processes.most_live.0
    }
}
