//! Keeps the account of core time, at a constant cost for each event.
//!
//! A core belongs to the deepest instance that has not stopped. While a job holds it, the job's
//! stage is its use. While it is free, the state of that instance is.

use hiersim_base::time::Time;
use rustc_hash::FxHashMap;

use super::core_time::{CoreTime, CoreTimeSum, CoreUse};
use crate::simulator::{
    facts::Status,
    ids::{ByInstance, InstanceId, InstanceState},
    jobs::LiveJob,
    prefetch::prefetch,
    tree::{InstanceInfo, Tree},
};

/// Unconfirmed intervals are summed once there are this many for each instance. A sum is several
/// times their size, and every instance has a few before the first job.
const MOST_UNCONFIRMED: usize = if cfg!(test) { 1 } else { 8 };

/// An instant, with how much of the time before it some instance had a queue. In nanoseconds.
#[derive(Clone, Copy, Default)]
struct Moment {
    time: u64,
    queued: u64,
}

/// A stretch of time in which nothing changes for an instance's free cores.
#[derive(Clone, Copy, Default)]
struct Interval {
    since: Moment,
    free: i64,
    /// How many of the instance's cores are on failed nodes.
    down: u32,
    reserved: u32,
    /// On their way to or from a child.
    moving: u32,
    cause: CoreUse,
}

#[derive(Default)]
struct InstanceAccount {
    interval: Interval,
    has_queue: bool,
    /// Jobs that a client has yet to submit to it.
    submitting: u32,
    /// Jobs that have entered the ingest stage and not left it.
    ingesting: u32,
    /// Held by jobs whose decisions are still being paid for.
    deciding_cores: u32,
    time: CoreTimeSum,
}

pub(super) struct Account {
    instances: ByInstance<InstanceAccount>,
    now: Moment,
    instances_with_queue: u32,
    jobs_holding_cores: u64,
    last_release: Moment,
    /// The core-nanoseconds that jobs held while some instance had a queue.
    held_while_queued: i128,
    /// Intervals that ended while no job held cores. They may lie beyond the makespan.
    unconfirmed: Vec<(InstanceId, Interval, Moment)>,
    /// What earlier such intervals had after the last release. Nodes can fail for years with no job.
    unconfirmed_sums: FxHashMap<InstanceId, CoreTimeSum>,
    /// Whether the last job has ended, so that no later time is part of the makespan.
    is_past_makespan: bool,
}

impl Interval {
    /// Cores that are down count only as part of those that are free.
    #[inline]
    fn has_no_cores(&self) -> bool {
        self.free == 0 && self.reserved | self.moving == 0
    }

    /// Counts it from its start until `end`, if that is later.
    fn count(&self, end: Moment, time: &mut CoreTimeSum) {
        let length = end.time.saturating_sub(self.since.time);
        let mut free = self.free;
        if self.reserved | self.down | self.moving != 0 {
            let down = free.min(self.down.into());
            time.add(CoreUse::Reserved, self.reserved.into(), length);
            time.add(CoreUse::Resize, self.moving.into(), length);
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

impl Account {
    pub(super) fn new(tree: &Tree) -> Account {
        Account::of_instances(tree.map(|_| InstanceAccount::default()))
    }

    fn of_instances(instances: ByInstance<InstanceAccount>) -> Account {
        Account {
            instances,
            now: Moment::default(),
            instances_with_queue: 0,
            jobs_holding_cores: 0,
            last_release: Moment::default(),
            held_while_queued: 0,
            unconfirmed: Vec::new(),
            unconfirmed_sums: FxHashMap::default(),
            is_past_makespan: false,
        }
    }

    pub(super) fn advance(&mut self, now: Time) {
        if self.instances_with_queue > 0 {
            self.now.queued += now.as_nanos() - self.now.time;
        }
        self.now.time = now.as_nanos();
        if self.unconfirmed.len() > MOST_UNCONFIRMED * self.instances.0.len() {
            self.sum_unconfirmed();
        }
    }

    #[cold]
    fn sum_unconfirmed(&mut self) {
        let last = self.last_release;
        for (id, mut interval, end) in self.unconfirmed.drain(..) {
            if interval.since.time < last.time {
                interval.count(last, &mut self.instances[id].time);
                interval.since = last;
            }
            interval.count(end, self.unconfirmed_sums.entry(id).or_default());
        }
    }

    /// Ends an instance's interval, so that the next one can be changed.
    #[inline(always)]
    fn with_next_interval(&mut self, id: InstanceId) -> &mut InstanceAccount {
        let own = &mut self.instances[id];
        let InstanceAccount { interval, time, .. } = own;
        if interval.since.time < self.now.time {
            match self.jobs_holding_cores {
                0 if self.is_past_makespan => interval.count(self.last_release, time),
                0 => self.unconfirmed.push((id, *interval, self.now)),
                // Mostly a busy instance has no core to account for.
                _ if interval.has_no_cores() => {}
                _ => interval.count(self.now, time),
            }
            interval.since = self.now;
        }
        own
    }

    #[inline]
    fn next_interval(&mut self, id: InstanceId) -> &mut Interval {
        &mut self.with_next_interval(id).interval
    }

    pub(super) fn prefetch(&self, id: InstanceId) {
        prefetch(&self.instances[id]);
    }

    pub(super) fn end_makespan(&mut self) {
        self.is_past_makespan = true;
    }

    pub(super) fn count_submitting(&mut self, id: InstanceId, change: i32) {
        let own = &mut self.instances[id];
        own.submitting = own.submitting.saturating_add_signed(change);
    }

    pub(super) fn count_ingesting(&mut self, id: InstanceId, change: i32) {
        let own = &mut self.instances[id];
        own.ingesting = own.ingesting.saturating_add_signed(change);
    }

    /// `sign` is 1 as an instance begins to start, and -1 as its cores go back to its parent.
    pub(super) fn hand_over(&mut self, id: InstanceId, info: &InstanceInfo, sign: i64) {
        let (cores, reserved) = (
            i64::from(info.cores),
            info.settings.costs.cores.reserved as u32,
        );
        let interval = self.next_interval(id);
        interval.free += sign * cores;
        interval.reserved = if sign > 0 { reserved } else { 0 };
        if let Some(parent) = info.parent {
            self.next_interval(parent).free -= sign * (cores + i64::from(reserved));
        }
    }

    /// Changes an instance's free cores, and those on their way between `parent` and its children
    /// by as many the other way.
    pub(super) fn move_cores(&mut self, id: InstanceId, parent: InstanceId, gained: i32) {
        self.next_interval(id).free += i64::from(gained);
        let interval = self.next_interval(parent);
        interval.moving = interval.moving.wrapping_add_signed(-gained);
    }

    /// Notes why an instance's free cores are free.
    #[inline(always)]
    pub(super) fn explain(&mut self, id: InstanceId, status: &Status) {
        let own = &mut self.instances[id];
        let cause = match status.state {
            InstanceState::Stopped | InstanceState::Starting => CoreUse::Startup,
            InstanceState::Closing | InstanceState::Stopping => CoreUse::Draining,
            InstanceState::Up if status.is_warming_up => CoreUse::Startup,
            InstanceState::Up if status.has_waiting && status.is_deciding => CoreUse::Schedule,
            InstanceState::Up if status.has_waiting && !status.may_launch => CoreUse::Launch,
            InstanceState::Up if status.has_waiting && status.is_leaf => CoreUse::Fragmentation,
            InstanceState::Up if status.has_waiting => CoreUse::Draining,
            // Ingest that keeps up with the client is not what the next job waits for.
            InstanceState::Up if own.submitting > 0 && !status.has_backlog => CoreUse::Client,
            InstanceState::Up if own.ingesting > 0 => CoreUse::Ingest,
            InstanceState::Up if status.is_draining => CoreUse::Draining,
            InstanceState::Up
                if status.is_leaf && status.has_unplaced && id != InstanceId::ROOT =>
            {
                CoreUse::Link
            }
            InstanceState::Up => CoreUse::Idle,
        };
        let has_queue = status.has_waiting || status.has_backlog || own.submitting > 0;
        if has_queue != own.has_queue {
            own.has_queue = has_queue;
            self.instances_with_queue += u32::from(has_queue);
            self.instances_with_queue -= u32::from(!has_queue);
        }
        if (cause, status.cores_down) != (own.interval.cause, own.interval.down) {
            let interval = self.next_interval(id);
            (interval.cause, interval.down) = (cause, status.cores_down);
        }
    }

    #[inline]
    pub(super) fn allocate(&mut self, id: InstanceId, cores: u32) {
        // This job will be released, so the makespan lasts at least until now.
        self.jobs_holding_cores += 1;
        if !self.unconfirmed.is_empty() || !self.unconfirmed_sums.is_empty() {
            self.confirm();
        }
        let now = self.now;
        self.held_while_queued -= i128::from(cores) * i128::from(now.queued);
        let own = self.with_next_interval(id);
        own.deciding_cores += cores;
        own.interval.free -= i64::from(cores);
        own.time.add(CoreUse::Schedule, -i64::from(cores), now.time);
    }

    fn confirm(&mut self) {
        for (id, interval, end) in self.unconfirmed.drain(..) {
            interval.count(end, &mut self.instances[id].time);
        }
        for (id, sum) in std::mem::take(&mut self.unconfirmed_sums) {
            self.instances[id].time.absorb(&sum);
        }
        self.unconfirmed.shrink_to(self.instances.0.len().min(1024));
    }

    #[inline]
    pub(super) fn begin_launch(&mut self, id: InstanceId, cores: u32) {
        let own = &mut self.instances[id];
        own.deciding_cores -= cores;
        own.time.add(CoreUse::Schedule, cores.into(), self.now.time);
        own.time
            .add(CoreUse::Launch, -i64::from(cores), self.now.time);
    }

    /// The makespan lasts until now, and every job that has yet to run counts as being launched.
    pub(super) fn end_at_deadline(&mut self) {
        for id in (0..self.instances.0.len() as u32).map(InstanceId) {
            self.begin_launch(id, self.instances[id].deciding_cores);
        }
        self.confirm();
        self.last_release = self.now;
    }

    /// A job's cores pass from one use to the next.
    #[inline]
    pub(super) fn pass(&mut self, job: &LiveJob, (from, to): (CoreUse, CoreUse), at: Time) {
        let time = &mut self.instances[job.instance()].time;
        time.add(from, job.cores_held().into(), at.as_nanos());
        time.add(to, -i64::from(job.cores_held()), at.as_nanos());
    }

    #[inline]
    pub(super) fn release(&mut self, id: InstanceId, cores: u32) {
        let now = self.now.time;
        let own = self.with_next_interval(id);
        own.interval.free += i64::from(cores);
        own.time.add(CoreUse::Release, cores.into(), now);
        self.jobs_holding_cores -= 1;
        self.held_while_queued += i128::from(cores) * i128::from(self.now.queued);
        self.last_release = self.now;
    }

    /// A clock that runs only while some instance has a queue.
    pub(super) fn queue_clock_s(&self) -> f64 {
        self.now.queued as f64 / 1e9
    }

    /// The seconds of the makespan with a queue, and the core-seconds that jobs held in them.
    pub(super) fn while_queued(&self) -> (f64, f64) {
        let queued = self.last_release.queued;
        (queued as f64 / 1e9, self.held_while_queued as f64 / 1e9)
    }

    /// Counts what is left, up to the last release, and sums the instances.
    pub(super) fn close(&mut self) -> CoreTime {
        let last = self.last_release;
        for (id, interval, end) in self.unconfirmed.drain(..) {
            let end = if end.time < last.time { end } else { last };
            interval.count(end, &mut self.instances[id].time);
        }
        let mut total = CoreTime::default();
        for own in &mut self.instances.0 {
            own.interval.count(last, &mut own.time);
            total += &own.time.total();
        }
        total
    }

    /// For a closed account: the core-seconds that each instance had, with all beneath it.
    pub(super) fn capacities(&self, tree: &Tree) -> ByInstance<f64> {
        let mut sums = tree.map(|_| 0.0);
        for id in tree.ids().rev() {
            let time = self.of(id);
            sums[id] += CoreUse::ALL
                .iter()
                .map(|&part| time.seconds(part))
                .sum::<f64>();
            if let Some(parent) = tree[id].parent {
                sums[parent] += sums[id];
            }
        }
        sums
    }

    pub(super) fn of(&self, id: InstanceId) -> CoreTime {
        self.instances[id].time.total()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One instance of 4 cores, where a job ends at 10 s. Then a core is down every other second.
    fn after_a_long_lull() -> Account {
        let mut account = Account::of_instances(ByInstance(vec![InstanceAccount::default()]));
        let root = InstanceId::ROOT;
        let interval = account.next_interval(root);
        (interval.free, interval.cause) = (4, CoreUse::Idle);
        account.allocate(root, 0);
        account.advance(Time::from_secs(10));
        account.release(root, 0);
        for second in 11..=1010 {
            account.advance(Time::from_secs(second));
            account.next_interval(root).down = second as u32 % 2;
            assert!(account.unconfirmed.len() <= MOST_UNCONFIRMED + 1);
        }
        account
    }

    #[test]
    fn failures_between_jobs_take_no_room_and_count_only_if_another_job_comes() {
        let parts = |time: CoreTime| [CoreUse::Idle, CoreUse::Down].map(|part| time.seconds(part));
        assert_eq!(parts(after_a_long_lull().close()), [40.0, 0.0]);
        let mut account = after_a_long_lull();
        account.allocate(InstanceId::ROOT, 0);
        account.release(InstanceId::ROOT, 0);
        assert_eq!(parts(account.close()), [3540.0, 500.0]);
    }
}
