//! Starts a job that shares no resources with those ahead of it.

use std::cmp::Reverse;

use hiersim_base::time::{Delay, Time};
use hiersim_resource::matcher::{IfBusy, Request};

use super::{Decision, Outcome, Scheduler};
use crate::queue::{JobKey, WaitingJob};

impl Scheduler {
    /// Allocates for a waiting job if it fits now, whatever its place in the queue. It is for a
    /// parent that has nothing left to decide.
    pub(crate) fn start_out_of_turn(
        &mut self,
        (key, job): (JobKey, &WaitingJob),
        request: &Request,
        now: Time,
    ) -> Option<Decision> {
        self.drop_reservations();
        let duration = job.limit.unwrap_or(Delay::FOREVER);
        let grant = self.matcher.place(request, now, duration, IfBusy::Fail)?;
        let order = (Reverse(self.policy.priority_of(job)), job.id);
        self.turn_to_line_of(job);
        self.restart_pass_if_beyond(order);
        self.waiting.remove(order);
        let holding = grant.into_holding();
        self.policy.started(job, &holding, &self.matcher, now);
        self.needs_pass = true;
        Some(Decision {
            job: key,
            if_busy: IfBusy::Fail,
            outcome: Outcome::Allocated(holding),
            effort: self.matcher.effort(),
        })
    }
}
