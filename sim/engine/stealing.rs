//! Lets children with room take queued jobs from their most loaded sibling.

use super::{Engine, Stage, events::Event, instance::InstanceId, routing::pressure, stages::Work};
use crate::queue::JobKey;

/// Where the last job in an instance's line is.
#[derive(Clone, Copy)]
enum Line {
    Inbox,
    Ingest,
    Unrouted,
    Waiting,
}

impl Engine<'_> {
    /// The parent brokers each theft, by the loads that it has heard of.
    pub(super) fn steal(&mut self, parent: InstanceId) {
        while let Some((thief, victim)) = self.thief_and_victim(parent) {
            let mut has_stolen = false;
            while self.steal_one(parent, thief, victim) {
                has_stolen = true;
            }
            if !has_stolen {
                break;
            }
        }
    }

    fn thief_and_victim(&mut self, parent: InstanceId) -> Option<(InstanceId, InstanceId)> {
        let &(_, victim) = self.instances[parent].router().by_load.last()?;
        let giver = &self.instances[victim];
        let last = (giver.reported_load > giver.cores_up()).then(|| self.last_in_line(victim));
        let request = self.jobs[last??.2].request;
        let by_load = std::mem::take(&mut self.instances[parent].router().by_load);
        // A child has room if it has less than one core's work for each core.
        let mut with_room = by_load.iter().take_while(|&&(load, _)| load < 1_000_000);
        let thief = with_room.find(|&&(_, child)| self.would_take(child, request));
        let thief = thief.map(|&(_, child)| child);
        self.instances[parent].router().by_load = by_load;
        Some((thief?, victim))
    }

    /// Moves a job only if the thief then has less to do than the victim had, so that this ends.
    fn steal_one(&mut self, parent: InstanceId, thief: InstanceId, victim: InstanceId) -> bool {
        let Some((holder, line, key)) = self.last_in_line(victim) else {
            return false;
        };
        let (taker, giver, job) = (
            &self.instances[thief],
            &self.instances[victim],
            &self.jobs[key],
        );
        let after = pressure(
            taker,
            taker.reported_load + u64::from(self.cores_asked(key).max(1)),
        );
        let is_worthwhile =
            giver.reported_load > giver.cores_up() && after < pressure(giver, giver.reported_load);
        // The request goes to the victim, and the job comes back, before it can go down again.
        let round_trip = giver.role.costs.link.latency.times(2);
        if !is_worthwhile || !self.would_take(thief, job.request) {
            return false;
        }
        let instance = &mut self.instances[holder];
        match line {
            Line::Inbox => drop(instance.inbox.pop_back()),
            Line::Ingest => {
                instance.stations[Stage::Ingest as usize].backlog.pop_back();
                if let Some(router) = &mut instance.router {
                    router.ingesting.remove(&self.jobs[key].rank());
                }
                self.accountant.count_ingesting(holder, -1);
            }
            Line::Unrouted => instance.router().forget(self.jobs[key].rank()),
            Line::Waiting => drop(instance.scheduler.withdraw_last(self.now)),
        }
        self.lift(key, parent);
        self.assign(thief, key);
        self.after(round_trip, Event::JobStolen { job: key, thief });
        true
    }

    /// A job in the subtree that has not been placed, from among the last to have come.
    fn last_in_line(&self, id: InstanceId) -> Option<(InstanceId, Line, JobKey)> {
        let instance = &self.instances[id];
        let ingesting = match instance.stations[Stage::Ingest as usize].backlog.back() {
            Some(&Work::Job(key)) => Some(key),
            _ => None,
        };
        let lasts = [
            (Line::Inbox, instance.inbox.back().copied()),
            (Line::Ingest, ingesting),
            (
                Line::Unrouted,
                instance
                    .router
                    .as_ref()
                    .and_then(|router| router.unrouted.values().next_back().copied()),
            ),
            (
                Line::Waiting,
                instance.scheduler.waiting().back().map(|entry| entry.key),
            ),
        ];
        lasts
            .into_iter()
            .find_map(|(line, key)| Some((id, line, key?)))
            .or_else(|| {
                let by_load = instance
                    .router
                    .as_ref()?
                    .by_load
                    .last()
                    .map(|&(_, child)| child);
                let busiest = || {
                    instance
                        .children()
                        .max_by_key(|&child| self.instances[child].outstanding)
                };
                self.last_in_line(by_load.or_else(busiest)?)
            })
    }
}
