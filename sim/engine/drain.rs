//! Makes room at a parent for a job that is too wide for any of its children.
//!
//! Only the job at the head of the parent's queue drains children. It takes its turn with the jobs
//! that wait to be routed: it waits for those that rank before it, and those that rank after it
//! wait until its children have been chosen.

use super::{
    Engine,
    instance::{InstanceId, Life},
    jobs::Rank,
};
use crate::{matcher::IfBusy, queue::Waiting};

/// What a parent has done for the wide job at the head of its queue.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    ordinal: u32,
    /// Whether it has a place, so that the children that still take work are not in its way.
    has_place: bool,
}

impl Engine<'_> {
    /// Wide jobs submitted after this ordinal must let an unrouted job go first. `None` if all must.
    pub(super) fn youngest_eligible(&self, id: InstanceId) -> Option<u32> {
        let instance = &self.instances[id];
        let unrouted = (instance.router.as_ref()).and_then(|r| r.unrouted.first_key_value());
        let (Some((&rank, &key)), Some(head)) = (unrouted, instance.scheduler.waiting().front())
        else {
            return Some(u32::MAX);
        };
        (self.jobs[head.key].rank() < rank).then(|| self.jobs[key].ordinal.max(head.job.id))
    }

    /// The rank of the first wide job that a later job could delay, were it sent to a child.
    /// A parent that backfills protects only the head of its queue, and only if that has a place.
    pub(super) fn first_unplanned(&self, id: InstanceId) -> Option<Rank> {
        let instance = &self.instances[id];
        let (router, backfills) = (instance.router.as_ref()?, instance.role.backfills);
        let waiting = instance.scheduler.waiting();
        let queued = waiting.front().and_then(|head| match router.plan {
            Some(plan) if plan.ordinal != head.job.id => Some(head),
            Some(_) if backfills => None,
            Some(plan) if plan.has_place => waiting.iter().find(|next| next.key != head.key),
            _ => Some(head),
        });
        let queued = queued.map(|entry| self.jobs[entry.key].rank());
        (queued.into_iter().chain(router.ingesting.first().copied())).min()
    }

    /// Whether scheduling has changed which of the unrouted jobs are held for a wide one.
    pub(super) fn may_release_held_jobs(&mut self, id: InstanceId) -> bool {
        let first_unplanned = self.first_unplanned(id);
        let router = self.instances[id].router();
        !router.unrouted.is_empty()
            && router.held_from.is_some()
            && router.held_from != first_unplanned
    }

    /// Called at a parent once its scheduler has nothing left to decide.
    pub(super) fn make_room(&mut self, id: InstanceId) {
        if self.is_done(id) {
            return;
        }
        let youngest = self.youngest_eligible(id);
        let instance = &mut self.instances[id];
        instance.scheduler.drop_reservations();
        let head = instance.scheduler.waiting().front().copied();
        let planned_for = instance.router().plan.map(|plan| plan.ordinal);
        match head.filter(|_| youngest.is_some()) {
            Some(head) if planned_for == Some(head.job.id) => {}
            Some(head) => {
                note!(
                    self,
                    Debug,
                    id,
                    "makes room for job {}",
                    self.jobs.name(head.key)
                );
                let (ordinal, has_place) = (head.job.id, self.drain_for(id, &head));
                self.instances[id].router().plan = Some(Plan { ordinal, has_place });
            }
            None => {
                instance.router().plan = None;
                if std::mem::take(&mut instance.router().may_have_draining) {
                    instance
                        .children()
                        .for_each(|child| self.set_draining(id, child, false));
                }
                self.start_children(id);
            }
        }
    }

    /// Asks the matcher where the job would go if the children with the least work were gone, and
    /// drains those that are in the way. If it would not fit even without any, it waits for the
    /// wide jobs that are running, or for nodes that are down, and this returns `false`.
    fn drain_for(&mut self, id: InstanceId, head: &Waiting) -> bool {
        let core = self.instances[id].matcher().catalog().core;
        let least_cores = self.requests.compiled[head.request as usize].least(core);
        if self.held_by_own_jobs(id) + least_cores > self.instances[id].cores.into() {
            return false;
        }
        let holds_share = |&child: &InstanceId| self.instances[child].life != Life::Stopped;
        let mut children: Vec<InstanceId> =
            self.instances[id].children().filter(holds_share).collect();
        children.sort_by_key(|&child| {
            let instance = &self.instances[child];
            let is_leaving =
                instance.is_draining || matches!(instance.life, Life::Closing | Life::Stopping);
            (!is_leaving, instance.outstanding)
        });

        let mut suspended = 0;
        let trial = loop {
            let request = &self.requests.compiled[head.request as usize];
            let matcher = &mut self.instances[id].scheduler.matcher;
            let trial = matcher.place(request, self.now, head.duration(), IfBusy::Fail);
            if trial.is_some() || suspended == children.len() {
                break trial;
            }
            self.suspend_share(id, children[suspended]);
            suspended += 1;
        };
        let has_place = trial.is_some();
        if let Some(trial) = trial {
            for (position, &child) in children.iter().enumerate() {
                let is_in_the_way = position < suspended && !self.resume_share(id, child);
                self.set_draining(id, child, is_in_the_way);
            }
            // With more wide jobs to come, a child that starts now would only be drained again.
            if self.instances[id].scheduler.waiting().len() == 1 {
                self.start_children(id);
            }
            self.instances[id].scheduler.matcher.cancel(trial);
        }
        for &child in &children[..suspended] {
            let is_held = self.resume_share(id, child);
            debug_assert!(is_held, "the trial has left the shares as they were");
        }
        has_place
    }

    fn held_by_own_jobs(&self, id: InstanceId) -> u64 {
        let by_children: u64 = self.instances[id]
            .children()
            .map(|child| self.instances[child].busy_cores)
            .sum();
        self.instances[id].busy_cores - by_children
    }

    /// A child that has begun to close cannot be called back.
    fn set_draining(&mut self, parent: InstanceId, child: InstanceId, is_draining: bool) {
        let instance = &mut self.instances[child];
        if matches!(instance.life, Life::Starting | Life::Up) && instance.is_draining != is_draining
        {
            instance.set_draining(is_draining, self.now);
            let router = self.instances[parent].router();
            router.may_have_draining |= is_draining;
            router.may_route_more |= !is_draining;
            self.touch(if is_draining { child } else { parent });
        }
    }
}
