//! Lets children with room take queued jobs from their most loaded sibling.
//!
//! The parent arranges each steal, by the loads that it has heard of.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{dispatch::Dispatcher, fit::Fit};
use crate::{
    queue::JobKey,
    routing::Child,
    simulator::{
        context::Context,
        events::Event,
        ids::{ByInstance, InstanceId},
        instance::Instances,
    },
};

/// One child that takes jobs from another, for as long as that helps.
#[derive(Clone, Copy)]
pub(in crate::simulator) struct Steal {
    thief: InstanceId,
    victim: InstanceId,
}

/// What a parent looks at to arrange a steal.
pub(super) struct WorkStealer<'a> {
    pub(super) at: InstanceId,
    pub(super) own: &'a Dispatcher,
    pub(super) dispatchers: &'a ByInstance<Option<Box<Dispatcher>>>,
    pub(super) instances: &'a Instances,
    pub(super) fit: &'a mut Fit,
}

impl WorkStealer<'_> {
    /// Moves one job, between the same two children as the `last` if it can.
    pub(super) fn steal(&mut self, last: Option<Steal>, cx: &mut Context) -> Option<Steal> {
        last.filter(|&steal| self.carry_out(steal, cx)).or_else(|| {
            self.victims().into_iter().find_map(|victim| {
                self.choose(victim, cx)
                    .filter(|&steal| self.carry_out(steal, cx))
            })
        })
    }

    /// The most loaded child. Where children accept different jobs, that of each lane.
    fn victims(&self) -> SmallVec<[InstanceId; 4]> {
        let Some(lanes) = self.own.lanes() else {
            return self.own.by_load().next_back().into_iter().collect();
        };
        let most_loaded = lanes.uneven().filter_map(|lane| lane.by_load().next_back());
        let mut victims: SmallVec<[_; 4]> = most_loaded.map(|child| self.own.id(child)).collect();
        victims.sort_unstable_by_key(|&id| Reverse((self.own.child(id).pressure(0), id)));
        victims.dedup();
        victims
    }

    fn choose(&mut self, victim: InstanceId, cx: &Context) -> Option<Steal> {
        let (own, request) = (self.own, cx.jobs.request(self.spare_job(victim, cx)?));
        let thief = match own.lanes() {
            None => self.first_with_room(own.by_load(), request, cx),
            Some(lanes) => {
                let open = lanes[lanes.find(request, cx)?].by_load();
                self.first_with_room(open.map(|child| own.id(child)), request, cx)
            }
        }?;
        Some(Steal { thief, victim })
    }

    fn first_with_room(
        &mut self,
        by_load: impl Iterator<Item = InstanceId>,
        request: u32,
        cx: &Context,
    ) -> Option<InstanceId> {
        let mut with_room = by_load.take_while(|&id| self.own.child(id).pressure(0) < Child::FULL);
        with_room.find(|&id| self.fit.can_take(id, request, self.instances, cx))
    }

    /// Moves a job only if the thief then has less to do than the victim had, so that this ends.
    fn carry_out(&mut self, Steal { thief, victim }: Steal, cx: &mut Context) -> bool {
        let Some(job) = self.spare_job(victim, cx) else {
            return false;
        };
        let (at, request) = (cx.jobs[job].instance(), cx.jobs.request(job));
        let cores = cx.requests.needs(request).cores.max(1).into();
        if self.own.child(thief).pressure(cores) >= self.own.child(victim).pressure(0)
            || !self.fit.can_take(thief, request, self.instances, cx)
        {
            return false;
        }
        cx.out.send(Event::JobWithdrawn { at, job });
        cx.jobs.send_up(job, self.at, &mut cx.out);
        cx.out.send(Event::JobReassigned { thief, job });
        // The request goes to the victim, and the job comes back, before it can go down again.
        let round_trip = cx.tree[victim].settings.costs.link.latency.times(2);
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
                .max_by_key(|&child| cx.jobs.outstanding(child))
        };
        (instance.last_arrival())
            .or_else(|| dispatcher?.unrouted().values().next_back().copied())
            .or_else(|| instance.waiting().back().map(|last| last.key))
            .or_else(|| self.last_in_line(dispatcher?.by_load().next_back().or_else(busiest)?, cx))
    }
}
