//! Starts and stops instances. A child is a job of its parent, and passes the same stages.

use super::{
    Engine, Stage,
    instance::{InstanceId, Life, Share},
    stages::Work,
};
use crate::cost::{Charge, Components, Costs};

impl Engine<'_> {
    /// The root has started before the first submission, so only its warm-up delays jobs.
    pub(super) fn start_root(&mut self) {
        let start = self.own_charge(InstanceId::ROOT, Stage::Start, |costs| &costs.start);
        self.tally.root_start = start.cpu + start.delay;
        self.tally.service_cpu += start.cpu;
        let warmup = self.own_charge(InstanceId::ROOT, Stage::Start, |costs| &costs.warmup);
        let root = &mut self.instances[InstanceId::ROOT];
        (root.life, root.account.starts) = (Life::Starting, 1);
        root.stations[Stage::Start as usize].time_spent += self.tally.root_start;
        self.hand_over_cores(InstanceId::ROOT);
        self.serve_own(InstanceId::ROOT, Stage::Start, warmup);
    }

    /// Submits each stopped child whose share is free.
    pub(super) fn start_children(&mut self, parent: InstanceId) {
        if self.instances[parent].router().stopped == 0 {
            return;
        }
        for child in self.instances[parent].children() {
            if self.instances[child].life == Life::Stopped && self.resume_share(parent, child) {
                let instance = &mut self.instances[child];
                instance.life = Life::Starting;
                instance.account.starts += 1;
                let router = self.instances[parent].router();
                router.stopped -= 1;
                router.may_route_more = true;
                note!(self, Debug, child, "is starting");
                self.hand_over_cores(child);
                self.touch(parent);
                self.enter(parent, Stage::Ingest, Work::Child(child));
            }
        }
    }

    /// Returns whether the child now holds its share.
    pub(super) fn resume_share(&mut self, parent: InstanceId, child: InstanceId) -> bool {
        let share = self.instances[child].share.take();
        let matcher = &mut self.instances[parent].scheduler.matcher;
        let share = match share {
            Some(Share::Suspended(lease)) if matcher.can_resume(&lease, self.now) => {
                Some(Share::Held(matcher.resume(*lease, self.now)))
            }
            unchanged => unchanged,
        };
        self.instances[child].share = share;
        matches!(self.instances[child].share, Some(Share::Held(_)))
    }

    pub(super) fn suspend_share(&mut self, parent: InstanceId, child: InstanceId) {
        self.instances[child].share = match self.instances[child].share.take() {
            Some(Share::Held(grant)) => Some(Share::Suspended(Box::new(
                self.instances[parent].scheduler.matcher.suspend(grant),
            ))),
            unchanged => unchanged,
        };
    }

    /// Its parent has launched it.
    pub(super) fn boot(&mut self, id: InstanceId) {
        self.instances[id]
            .stations
            .iter_mut()
            .for_each(|station| station.threads_started = 0);
        let start = self.own_charge(id, Stage::Start, |costs| &costs.start);
        let warmup = self.own_charge(id, Stage::Start, |costs| &costs.warmup);
        let both = Charge {
            cpu: start.cpu + warmup.cpu,
            delay: start.delay + warmup.delay,
        };
        self.serve_own(id, Stage::Start, both);
    }

    pub(super) fn come_up(&mut self, id: InstanceId) {
        note!(self, Debug, id, "is up");
        self.instances[id].life = Life::Up;
        if self.instances[id].router.is_some() {
            self.start_children(id);
        }
        let inbox = Vec::from(std::mem::take(&mut self.instances[id].inbox));
        for (position, &key) in inbox.iter().enumerate() {
            self.prefetch_ahead_of(position, &inbox);
            self.arrive(id, key);
        }
        self.touch(id);
        if let Some(parent) = self.instances[id]
            .parent
            .filter(|&parent| self.is_done(parent))
        {
            self.touch(parent);
        }
    }

    /// Whether the instance has had its last job, and is to exit.
    pub(super) fn is_done(&self, id: InstanceId) -> bool {
        let instance = &self.instances[id];
        let expects_no_more =
            instance.is_draining || (instance.parent.is_none() && self.arrivals.is_exhausted());
        expects_no_more && instance.outstanding == 0
    }

    /// For an instance that is done. It waits for any child that is still starting.
    pub(super) fn stop(&mut self, id: InstanceId) {
        let is_starting = |child| self.instances[child].life == Life::Starting;
        if self.instances[id].children().rev().any(is_starting) {
            return;
        }
        self.instances[id].life = Life::Closing;
        self.instances[id].set_draining(false, self.now);
        for child in self.instances[id].children() {
            if self.instances[child].life == Life::Up {
                self.instances[child].set_draining(true, self.now);
                self.touch(child);
            }
        }
        self.shut_down_if_childless(id);
    }

    fn shut_down_if_childless(&mut self, id: InstanceId) {
        let instance = &mut self.instances[id];
        let stopped = instance.router.as_ref().map_or(0, |router| router.stopped);
        if instance.life == Life::Closing && stopped as usize == instance.children.len() {
            instance.life = Life::Stopping;
            let charge = self.own_charge(id, Stage::Shutdown, |costs| &costs.shutdown);
            self.serve_own(id, Stage::Shutdown, charge);
        }
    }

    pub(super) fn exit(&mut self, id: InstanceId) {
        note!(self, Debug, id, "has shut down");
        match self.instances[id].parent {
            Some(parent) => self.enter(parent, Stage::Release, Work::Child(id)),
            None => self.instances[id].life = Life::Stopped,
        }
    }

    pub(super) fn take_back_share(&mut self, parent: InstanceId, child: InstanceId) {
        self.instances[child].life = Life::Stopped;
        self.hand_over_cores(child);
        // Nothing can use the share while its parent is closing, so the ledger can stay as it is.
        if self.instances[parent].life == Life::Up {
            self.suspend_share(parent, child);
            self.instances[parent].scheduler.resources_changed();
            self.touch(parent);
        }
        self.instances[parent].router().stopped += 1;
        self.shut_down_if_childless(parent);
    }

    fn own_charge(
        &mut self,
        id: InstanceId,
        stage: Stage,
        part: fn(&Costs) -> &Components,
    ) -> Charge {
        let instance = &self.instances[id];
        let vertices = instance.matcher().graph().len() as u64;
        part(&instance.role.costs).draw(
            instance.nodes.into(),
            vertices,
            &mut self.cost_streams[stage as usize],
        )
    }
}
