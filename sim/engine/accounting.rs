//! Keeps the lost-time account, at a constant cost for each event.
//!
//! A core belongs to the deepest instance that has not stopped. While a job holds it, the job's
//! stage is its use. While it is free, the state of that instance is.

use std::ops::Range;

use super::{
    CoreTime, CoreUse, Engine, Stage,
    instance::{InstanceId, Instances, Life},
    prefetch::Lines,
};
use crate::time::{Delay, Time};

/// What one instance did, apart from those beneath it.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub(crate) parent: Option<u32>,
    pub(crate) children: Range<u32>,
    pub(crate) level: u32,
    pub(crate) cores: u32,
    pub(crate) jobs: u64,
    /// By stage: how many there were, and their time on its threads.
    pub(crate) operations: [u64; Stage::COUNT],
    pub(crate) stage_times: [Delay; Stage::COUNT],
    pub(crate) core_time: CoreTime,
    /// When it first took in jobs, and when it released its last, after the first submission.
    pub(crate) up: Delay,
    pub(crate) last_release: Delay,
}

/// An instant, with how much of the time before it some instance had a queue.
#[derive(Clone, Copy, Default)]
struct Moment {
    time: u64,
    queued: u64,
}

/// A stretch in which nothing changes for an instance's free cores.
#[derive(Clone, Copy, Default)]
struct Spell {
    since: Moment,
    free: i64,
    /// How many of the instance's cores are on failed nodes.
    down: i64,
    reserved: i64,
    cause: CoreUse,
}

#[derive(Clone, Default)]
#[repr(C)]
struct Book {
    lines: Lines,
    spell: Spell,
    has_queue: bool,
    /// Jobs that have entered the ingest stage and not left it.
    ingesting: u32,
    /// Jobs that have left it.
    ingested: u64,
    released: u64,
    up: Option<Time>,
    last_release: Time,
    time: CoreTime,
}

pub(super) struct Accountant {
    books: Vec<Book>,
    now: Moment,
    instances_with_queue: u32,
    jobs_holding_cores: u64,
    last_release: Moment,
    /// Those that ended while no job held cores. They may lie beyond the makespan.
    unconfirmed: Vec<(InstanceId, Spell, Moment)>,
    /// Whether the last job has ended, so that no later time is part of the makespan.
    is_past_makespan: bool,
}

impl Spell {
    /// Counts it from its start until `end`, if that is later.
    fn count(&self, end: Moment, time: &mut CoreTime) {
        let length = end.time.saturating_sub(self.since.time);
        let mut free = self.free;
        if self.reserved != 0 || self.down != 0 {
            let down = self.down.min(free);
            time.add(CoreUse::Reserved, self.reserved, length);
            time.add(CoreUse::Down, down, length);
            free -= down;
        }
        if self.cause == CoreUse::Idle {
            let queued = end.queued.saturating_sub(self.since.queued);
            time.add(CoreUse::Imbalance, free, queued);
            time.add(CoreUse::Idle, free, length - queued);
        } else {
            time.add(self.cause, free, length);
        }
    }
}

impl Accountant {
    pub(super) fn new(instances: &Instances) -> Accountant {
        Accountant {
            books: vec![Book::default(); instances.0.len()],
            now: Moment::default(),
            instances_with_queue: 0,
            jobs_holding_cores: 0,
            last_release: Moment::default(),
            unconfirmed: Vec::new(),
            is_past_makespan: false,
        }
    }

    pub(super) fn advance(&mut self, now: Time) {
        if self.instances_with_queue > 0 {
            self.now.queued += now.as_nanos() - self.now.time;
        }
        self.now.time = now.as_nanos();
    }

    /// Ends an instance's spell, and gives the next one to be changed.
    #[inline]
    fn turn(&mut self, id: InstanceId) -> &mut Spell {
        let book = &mut self.books[id.0 as usize];
        if book.spell.since.time < self.now.time {
            match self.jobs_holding_cores {
                0 if self.is_past_makespan => book.spell.count(self.last_release, &mut book.time),
                0 => self.unconfirmed.push((id, book.spell, self.now)),
                _ => book.spell.count(self.now, &mut book.time),
            }
            book.spell.since = self.now;
        }
        &mut book.spell
    }

    pub(super) fn prefetch(&self, id: InstanceId) {
        self.books[id.0 as usize].lines.prefetch::<Book>();
    }

    pub(super) fn end_makespan(&mut self) {
        self.is_past_makespan = true;
    }

    /// `change` is 1 as a job enters the ingest stage, and -1 if it is stolen from there.
    pub(super) fn count_ingesting(&mut self, id: InstanceId, change: i32) {
        let book = &mut self.books[id.0 as usize];
        book.ingesting = book.ingesting.saturating_add_signed(change);
    }

    pub(super) fn count_ingested(&mut self, id: InstanceId) {
        self.count_ingesting(id, -1);
        self.books[id.0 as usize].ingested += 1;
    }

    pub(super) fn allocate(&mut self, id: InstanceId, cores: u32) {
        // This job will be released, so the makespan lasts at least until now.
        self.jobs_holding_cores += 1;
        while let Some((id, spell, end)) = self.unconfirmed.pop() {
            spell.count(end, &mut self.books[id.0 as usize].time);
            if self.unconfirmed.is_empty() {
                self.unconfirmed.shrink_to(self.books.len().min(1024));
            }
        }
        self.turn(id).free -= i64::from(cores);
        self.books[id.0 as usize]
            .time
            .add(CoreUse::Schedule, -i64::from(cores), self.now.time);
    }

    /// A job's cores pass from one use to the next.
    pub(super) fn pass(
        &mut self,
        id: InstanceId,
        cores: u32,
        (from, to): (CoreUse, CoreUse),
        at: Time,
    ) {
        let time = &mut self.books[id.0 as usize].time;
        time.add(from, cores.into(), at.as_nanos());
        time.add(to, -i64::from(cores), at.as_nanos());
    }

    pub(super) fn release(&mut self, id: InstanceId, cores: u32) {
        self.turn(id).free += i64::from(cores);
        let book = &mut self.books[id.0 as usize];
        book.time.add(CoreUse::Release, cores.into(), self.now.time);
        book.released += 1;
        book.last_release = Time::from_nanos(self.now.time);
        self.jobs_holding_cores -= 1;
        self.last_release = self.now;
    }

    /// Counts what is left, up to the last release, and sums the instances.
    pub(super) fn close(&mut self) -> CoreTime {
        let last = self.last_release;
        for (id, spell, end) in self.unconfirmed.drain(..) {
            let end = if end.time < last.time { end } else { last };
            spell.count(end, &mut self.books[id.0 as usize].time);
        }
        let mut total = CoreTime::default();
        for book in &mut self.books {
            book.spell.count(last, &mut book.time);
            total += &book.time;
        }
        total
    }
}

impl Engine<'_> {
    /// An instance has just begun to start, or has stopped, so its cores change hands.
    pub(super) fn hand_over_cores(&mut self, id: InstanceId) {
        let instance = &self.instances[id];
        let sign = if instance.life == Life::Stopped {
            -1
        } else {
            1
        };
        let (cores, reserved) = (
            i64::from(instance.cores),
            instance.role.costs.cores.reserved as i64,
        );
        let spell = self.accountant.turn(id);
        spell.free += sign * cores;
        spell.reserved += sign * reserved;
        if let Some(parent) = instance.parent {
            self.accountant.turn(parent).free -= sign * (cores + reserved);
        }
        self.reassess(id);
    }

    /// Notes why an instance's free cores are free. Only the last call at an instant counts.
    pub(super) fn reassess(&mut self, id: InstanceId) {
        let (instance, accountant) = (&self.instances[id], &mut self.accountant);
        let book = &mut accountant.books[id.0 as usize];
        let (waiting, is_leaf) = (
            instance.scheduler.waiting().len(),
            instance.router.is_none(),
        );
        let is_deciding = instance.stations[Stage::Schedule as usize].busy_threads > 0;
        let cause = match instance.life {
            Life::Stopped | Life::Starting => CoreUse::Startup,
            Life::Closing | Life::Stopping => CoreUse::Draining,
            Life::Up if waiting > 0 && is_deciding => CoreUse::Schedule,
            Life::Up
                if waiting > 0 && instance.live >= instance.role.costs.processes.most_live.0 =>
            {
                CoreUse::Launch
            }
            Life::Up if waiting > 0 && is_leaf => CoreUse::Fragmentation,
            Life::Up if waiting > 0 => CoreUse::Draining,
            Life::Up if book.ingesting > 0 => CoreUse::Ingest,
            Life::Up if instance.is_draining => CoreUse::Draining,
            Life::Up
                if is_leaf
                    && instance.parent.is_some()
                    && instance.outstanding > instance.live.into() =>
            {
                CoreUse::Link
            }
            Life::Up => CoreUse::Idle,
        };
        if book.up.is_none() && instance.life == Life::Up {
            book.up = Some(self.now);
        }
        let has_queue = waiting > 0
            || !instance.stations[Stage::Ingest as usize].backlog.is_empty()
            || !instance.inbox.is_empty()
            || instance
                .router
                .as_ref()
                .is_some_and(|router| !router.unrouted.is_empty() || !router.stranded.is_empty());
        accountant.instances_with_queue += u32::from(has_queue);
        accountant.instances_with_queue -=
            u32::from(std::mem::replace(&mut book.has_queue, has_queue));
        let down = match instance.nodes.saturating_sub(instance.nodes_up) {
            0 => 0,
            nodes => i64::from(instance.cores) * i64::from(nodes) / i64::from(instance.nodes),
        };
        if (cause, down) != (book.spell.cause, book.spell.down) {
            let spell = accountant.turn(id);
            (spell.cause, spell.down) = (cause, down);
        }
    }

    /// The account must have been closed.
    pub(super) fn profiles(&self, origin: Time) -> Vec<Profile> {
        let mut profiles: Vec<Profile> = Vec::with_capacity(self.instances.0.len());
        for (instance, book) in self.instances.0.iter().zip(&self.accountant.books) {
            let (account, parent) = (&instance.account, instance.parent.map(|parent| parent.0));
            let children: u64 = instance
                .children()
                .map(|child| self.instances[child].account.starts)
                .sum();
            let ran = book.released + children;
            profiles.push(Profile {
                parent,
                children: instance.children.clone(),
                level: parent.map_or(0, |parent| profiles[parent as usize].level + 1),
                cores: instance.cores,
                jobs: account.jobs,
                operations: [
                    book.ingested + children,
                    // Decisions would not do: those that place nothing may be free.
                    ran,
                    ran,
                    ran,
                    account.starts,
                    account.starts,
                ],
                stage_times: instance
                    .stations
                    .each_ref()
                    .map(|station| station.time_spent),
                core_time: book.time,
                up: book.up.unwrap_or(self.now).max(origin) - origin,
                last_release: book.last_release.max(origin) - origin,
            });
        }
        profiles
    }
}
