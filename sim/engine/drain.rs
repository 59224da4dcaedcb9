//! Makes room at a parent for a job that is too wide for any of its children.
//!
//! Only the job at the head of the parent's queue drains children. It takes its turn with the jobs
//! that wait to be routed, so that neither kind can starve the other.

use super::{
    Engine,
    instance::{InstanceId, Life},
};
use crate::{matcher::IfBusy, queue::Waiting};

impl Engine<'_> {
    /// Wide jobs submitted after this ordinal must let an older, unrouted job go first.
    pub(super) fn youngest_eligible(&self, id: InstanceId) -> u32 {
        let oldest_unrouted = self.instances[id]
            .router
            .as_ref()
            .and_then(|router| router.unrouted.front());
        oldest_unrouted.map_or(u32::MAX, |&key| self.jobs[key].ordinal)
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
        match head.filter(|head| head.ordinal <= youngest) {
            Some(head) if instance.router().planned_for == Some(head.ordinal) => {}
            Some(head) => {
                instance.router().planned_for = Some(head.ordinal);
                note!(
                    self,
                    Debug,
                    id,
                    "makes room for job {}",
                    self.jobs.name(head.key)
                );
                self.drain_for(id, &head);
            }
            None => {
                instance.router().planned_for = None;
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
    /// wide jobs that are running, and the children work on.
    fn drain_for(&mut self, id: InstanceId, head: &Waiting) {
        let core = self.instances[id].matcher().catalog().core;
        let least_cores = self.requests.compiled[head.request as usize].least(core);
        if self.held_by_own_jobs(id) + least_cores > self.instances[id].cores.into() {
            return;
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
