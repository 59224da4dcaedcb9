//! What each instance has done: its counts, and its time in each stage and state.

use std::ops::Range;

use hiersim_base::time::{Delay, Time};

use super::{
    account::Account,
    classes::{ClassMeter, ClassSet},
    core_time::CoreTime,
    records::ratio,
};
use crate::simulator::{
    ids::{ByInstance, InstanceId, Stage},
    prefetch::prefetch,
    tree::Tree,
};

/// What one instance did, apart from those beneath it.
#[derive(Clone, Debug)]
pub struct Profile {
    pub parent: Option<u32>,
    pub children: Range<u32>,
    pub level: u32,
    pub cores: u32,
    pub jobs: u64,
    /// By stage: how many there were, and their time on its threads.
    pub operations: [u64; Stage::COUNT],
    pub stage_times: [Delay; Stage::COUNT],
    pub core_time: CoreTime,
    /// Its cores times the makespan. For one that is resized, the core time that it had.
    pub core_seconds: f64,
    /// The part of that in which its subtree ran jobs, as in its record.
    pub utilization: Option<f64>,
    /// Of the jobs that ended here, and those that it is kept for.
    pub classes: ClassSet,
    /// When it first took in jobs, and when it released its last, after the first submission.
    pub up: Delay,
    pub last_release: Delay,
}

/// An instant, or `Time::NEVER` for none, in half the room of an `Option`.
#[derive(Clone, Copy)]
struct Mark(Time);

impl Default for Mark {
    fn default() -> Mark {
        Mark(Time::NEVER)
    }
}

/// The time spent in a state that comes and goes.
#[derive(Default)]
pub(super) struct Stopwatch {
    /// Up to the start of the present stretch, if it is running.
    pub(super) total: Delay,
    since: Mark,
}

impl Stopwatch {
    fn set_running(&mut self, is_running: bool, now: Time) {
        self.total += now - self.since.0.min(now);
        self.since = Mark(if is_running { now } else { Time::NEVER });
    }
}

#[derive(Default)]
pub(super) struct Activity {
    parent: Option<InstanceId>,
    /// Those that ended here.
    pub(super) jobs: u32,
    pub(super) starts: u32,
    pub(super) decisions: u64,
    ingested: u64,
    released: u64,
    /// Summed over each stage's threads, with the waiting for a core.
    pub(super) stage_times: [Delay; Stage::COUNT],
    /// Of the useful runs in its subtree.
    pub(super) core_seconds: f64,
    /// With any job in its subtree.
    pub(super) occupied: Stopwatch,
    pub(super) draining: Stopwatch,
    first_up: Mark,
    last_release: Time,
}

pub(super) struct Activities(ByInstance<Activity>);

impl Activities {
    pub(super) fn new(tree: &Tree) -> Activities {
        Activities(tree.map(|info| Activity {
            parent: info.parent,
            ..Activity::default()
        }))
    }

    pub(super) fn of(&self, id: InstanceId) -> &Activity {
        &self.0[id]
    }

    pub(super) fn prefetch(&self, id: InstanceId) {
        prefetch(&self.0[id]);
    }

    pub(super) fn start(&mut self, id: InstanceId) {
        self.0[id].starts += 1;
    }

    pub(super) fn be_up(&mut self, id: InstanceId, now: Time) {
        let Mark(first) = &mut self.0[id].first_up;
        *first = now.min(*first);
    }

    pub(super) fn serve(&mut self, id: InstanceId, stage: Stage, time: Delay) {
        self.0[id].stage_times[stage as usize] += time;
    }

    pub(super) fn ingest(&mut self, id: InstanceId) {
        self.0[id].ingested += 1;
    }

    pub(super) fn decide(&mut self, id: InstanceId) {
        self.0[id].decisions += 1;
    }

    pub(super) fn run(&mut self, id: InstanceId, core_seconds: f64) {
        let mut next = Some(id);
        while let Some(id) = next {
            self.0[id].core_seconds += core_seconds;
            next = self.0[id].parent;
        }
    }

    pub(super) fn release(&mut self, id: InstanceId, now: Time) {
        self.0[id].released += 1;
        self.0[id].last_release = now;
    }

    pub(super) fn end(&mut self, id: InstanceId) {
        self.0[id].jobs += 1;
    }

    pub(super) fn set_occupied(&mut self, id: InstanceId, is_occupied: bool, now: Time) {
        self.0[id].occupied.set_running(is_occupied, now);
    }

    pub(super) fn set_draining(&mut self, id: InstanceId, is_draining: bool, now: Time) {
        self.0[id].draining.set_running(is_draining, now);
    }

    pub(super) fn stop_watches(&mut self, now: Time) {
        for own in &mut self.0.0 {
            own.occupied.set_running(false, now);
            own.draining.set_running(false, now);
        }
    }

    /// The account must have been closed. `origin` is the time of the first submission.
    pub(super) fn profiles(
        &self,
        tree: &Tree,
        (account, classes): (&Account, &ClassMeter),
        core_seconds: impl Fn(InstanceId) -> f64,
        origin: Time,
        now: Time,
    ) -> Vec<Profile> {
        let profile = |id: InstanceId| {
            let (info, own) = (&tree[id], &self.0[id]);
            let children: u64 = tree
                .children(id)
                .map(|child| u64::from(self.0[child].starts))
                .sum();
            // Decisions would not do for the schedule stage: those that place nothing may be free.
            let ran = own.released + children;
            Profile {
                parent: info.parent.map(|parent| parent.0),
                children: info.children.clone(),
                level: tree.upwards(id).count() as u32 - 1,
                cores: info.cores,
                jobs: own.jobs.into(),
                operations: [
                    own.ingested + children,
                    ran,
                    ran,
                    ran,
                    own.starts.into(),
                    own.starts.into(),
                ],
                stage_times: own.stage_times,
                core_time: account.of(id),
                core_seconds: core_seconds(id),
                utilization: ratio(own.core_seconds, core_seconds(id)),
                classes: classes.of_instance(id, tree),
                up: own.first_up.0.min(now).max(origin) - origin,
                last_release: own.last_release.max(origin) - origin,
            }
        };
        tree.ids().map(profile).collect()
    }
}
