//! Keeps jobs away from instances whose failed nodes they need.

use super::{Engine, WideJobs, events::Event, instance::InstanceId, jobs::Phase};
use crate::queue::JobKey;

/// Which of the nodes that are down count as down.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Outlook {
    /// All of them.
    Now,
    /// Those that will never come back.
    Eventually,
}

impl Engine<'_> {
    /// Whether the instance could run the request on its nodes that are up, were they idle.
    #[inline(always)]
    pub(super) fn can_run(&mut self, id: InstanceId, request: u32) -> bool {
        self.requests.fits(request, &self.instances, id)
            && (self.instances.root().matcher().is_all_up()
                || self.survives(id, request, Outlook::Now))
    }

    pub(super) fn some_child_can_run(&mut self, id: InstanceId, request: u32) -> bool {
        self.fits_some_child(id, request)
            && (self.instances[id].matcher().is_all_up()
                || (self.instances[id].children()).any(|child| self.can_run(child, request)))
    }

    /// Whether a request that fits the instance with everything up also fits what is left.
    fn survives(&mut self, id: InstanceId, request: u32, outlook: Outlook) -> bool {
        if self.instances[id].matcher().is_all_up() {
            return true;
        }
        let known = self.outages.survivors.entry(id).or_default();
        if let Some(&survives) = known.get(&(request, outlook)) {
            return survives;
        }
        let needs_leaf = self.simulation.wide_jobs == WideJobs::Reject;
        let survives = if needs_leaf && self.fits_some_child(id, request) {
            self.instances[id].children().any(|child| {
                self.requests.fits(request, &self.instances, child)
                    && self.survives(child, request, outlook)
            })
        } else {
            let request = &self.requests.compiled[request as usize];
            (self.instances[id].matcher()).satisfies_without(request, self.outages.down(outlook))
        };
        let known = self.outages.survivors.entry(id).or_default();
        known.insert((request, outlook), survives);
        survives
    }

    /// Deals with a job that needs nodes that are down, unless it is to wait in the root's queue.
    /// Returns whether it did.
    #[inline(always)]
    pub(super) fn divert(&mut self, id: InstanceId, key: JobKey) -> bool {
        !self.instances.root().matcher().is_all_up() && self.divert_if_stranded(id, key)
    }

    #[inline(never)]
    fn divert_if_stranded(&mut self, id: InstanceId, key: JobKey) -> bool {
        let request = self.jobs[key].request;
        if self.survives(id, request, Outlook::Now) {
            return false;
        } else if id != InstanceId::ROOT {
            self.hand_back(key);
        } else if !self.survives(id, request, Outlook::Eventually) {
            let reason = "too few of the nodes that it needs are up, and none is coming back";
            self.give_up(key, reason);
        } else if self.fits_some_child(id, request) {
            self.jobs[key].phase = Phase::Unrouted;
            let rank = self.jobs[key].rank();
            self.instances[id].router().stranded.insert(rank, key);
        } else {
            return false;
        }
        self.touch(id);
        true
    }

    /// For a job at the root that will never start. If its user is going to cancel it, it waits
    /// for that outside all queues.
    pub(super) fn give_up(&mut self, key: JobKey, reason: &str) {
        let job = self.jobs.ticket(key);
        match self.events.contains(Event::JobCancelled { job }) {
            true => self.jobs[key].phase = Phase::Blocked,
            false => self.reject(key, reason),
        }
    }

    /// Moves the jobs that wait at an instance for nodes that it has lost.
    pub(super) fn evict_stranded(&mut self, id: InstanceId) {
        self.touch(id);
        let outlook = match id {
            InstanceId::ROOT => Outlook::Eventually,
            _ => Outlook::Now,
        };
        let instance = &self.instances[id];
        let (inbox, waiting) = (instance.inbox.len(), instance.scheduler.waiting().len());
        let unrouted = instance.router.as_ref().map_or(0, |r| r.unrouted.len());
        let requests = self.requests.compiled.len();
        // Where the requests are fewer than the jobs, they are the quicker to go through.
        if requests < inbox + waiting + unrouted
            && (0..requests as u32).all(|request| {
                !self.requests.fits(request, &self.instances, id)
                    || (self.survives(id, request, outlook)
                        && self.fits_some_child(id, request)
                            == self.some_child_can_run(id, request))
            })
        {
            return;
        }
        let mut evicted = Vec::new();
        let queue: Vec<_> = self.instances[id]
            .scheduler
            .waiting()
            .iter()
            .copied()
            .collect();
        for entry in queue {
            if !self.survives(id, entry.request, outlook) {
                self.instances[id].scheduler.withdraw(&entry.job, self.now);
                evicted.push(entry.key);
            }
        }
        for key in std::mem::take(&mut self.instances[id].inbox) {
            match self.survives(id, self.jobs[key].request, outlook) {
                true => self.instances[id].inbox.push_back(key),
                false => evicted.push(key),
            }
        }
        if unrouted > 0 {
            let mut unrouted = std::mem::take(&mut self.instances[id].router().unrouted);
            let stuck = unrouted.extract_if(.., |_, &mut key| {
                !self.some_child_can_run(id, self.jobs[key].request)
            });
            let before = evicted.len();
            evicted.extend(stuck.map(|(_, key)| key));
            let router = self.instances[id].router();
            router.unrouted = unrouted;
            router.may_route_more |= evicted.len() > before;
        }
        evicted.sort_by_key(|&key| self.jobs[key].rank());
        for key in evicted {
            if !self.divert(id, key) {
                self.arrive(id, key);
            }
        }
    }

    /// Routes afresh the jobs that no child could run.
    pub(super) fn retry_stranded(&mut self) {
        if let Some(router) = &mut self.instances[InstanceId::ROOT].router {
            for key in std::mem::take(&mut router.stranded).into_values() {
                self.arrive(InstanceId::ROOT, key);
            }
        }
    }
}
