//! Lets children with room take queued jobs from their most loaded sibling.
//!
//! The parent brokers each theft, by the loads that it has heard of.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{dispatch::Dispatcher, fit::Fit};
use crate::{
    engine::{
        context::Context,
        events::Event,
        ids::{ByInstance, InstanceId},
        instance::Instances,
    },
    queue::JobKey,
    routing::Child,
};

/// One child that takes jobs from another, for as long as that helps.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Theft {
    thief: InstanceId,
    victim: InstanceId,
}

/// What a parent looks at to broker a theft.
pub(super) struct Broker<'a> {
    pub(super) at: InstanceId,
    pub(super) own: &'a Dispatcher,
    pub(super) dispatchers: &'a ByInstance<Option<Box<Dispatcher>>>,
    pub(super) instances: &'a Instances,
    pub(super) fit: &'a mut Fit,
}

impl Broker<'_> {
    /// Moves one job, between the same two children as the `last` if it can.
    pub(super) fn steal(&mut self, last: Option<Theft>, cx: &mut Context) -> Option<Theft> {
        last.filter(|&theft| self.carry_out(theft, cx)).or_else(|| {
            self.victims(cx).into_iter().find_map(|victim| {
                self.choose(victim, cx)
                    .filter(|&theft| self.carry_out(theft, cx))
            })
        })
    }

    /// The most loaded child. Where children accept different jobs, that of each group.
    fn victims(&self, cx: &Context) -> SmallVec<[InstanceId; 4]> {
        let mut victims = SmallVec::<[InstanceId; 4]>::new();
        let most = if cx.requests.has_audiences() {
            usize::MAX
        } else {
            1
        };
        for id in self.own.by_load().rev().take(most) {
            if !(victims.iter()).any(|&other| Rc::ptr_eq(&cx.tree[other].role, &cx.tree[id].role)) {
                victims.push(id);
            }
        }
        victims
    }

    fn choose(&mut self, victim: InstanceId, cx: &Context) -> Option<Theft> {
        let request = cx.jobs.request(self.spare_job(victim, cx)?);
        let mut with_room =
            (self.own.by_load()).take_while(|&id| self.own.child(id).pressure(0) < Child::FULL);
        let thief = with_room.find(|&id| self.fit.can_take(id, request, self.instances, cx))?;
        Some(Theft { thief, victim })
    }

    /// Moves a job only if the thief then has less to do than the victim had, so that this ends.
    fn carry_out(&mut self, Theft { thief, victim }: Theft, cx: &mut Context) -> bool {
        let Some(job) = self.spare_job(victim, cx) else {
            return false;
        };
        let (at, request) = (cx.jobs[job].instance, cx.jobs.request(job));
        let cores = cx.requests.needs(request).cores.max(1).into();
        if self.own.child(thief).pressure(cores) >= self.own.child(victim).pressure(0)
            || !self.fit.can_take(thief, request, self.instances, cx)
        {
            return false;
        }
        cx.out.send(Event::JobWithdrawn { at, job });
        cx.lift(job, self.at);
        cx.out.send(Event::JobReassigned { thief, job });
        // The request goes to the victim, and the job comes back, before it can go down again.
        let round_trip = cx.tree[victim].role.costs.link.latency.times(2);
        cx.out.after(round_trip, Event::JobStolen { thief, job });
        true
    }

    fn spare_job(&self, victim: InstanceId, cx: &Context) -> Option<JobKey> {
        let child = self.own.child(victim);
        (child.load > child.cores_up.into()).then(|| self.last_in_line(victim, cx))?
    }

    /// A job in the subtree that has not been placed, from among the last to have come.
    fn last_in_line(&self, id: InstanceId, cx: &Context) -> Option<JobKey> {
        let (instance, dispatcher) = (&self.instances[id], self.dispatchers[id].as_deref());
        let busiest = || {
            cx.tree
                .children(id)
                .max_by_key(|&child| cx.outstanding(child))
        };
        (instance.last_arrival())
            .or_else(|| dispatcher?.unrouted().values().next_back().copied())
            .or_else(|| instance.waiting().back().map(|last| last.key))
            .or_else(|| self.last_in_line(dispatcher?.by_load().next_back().or_else(busiest)?, cx))
    }
}
