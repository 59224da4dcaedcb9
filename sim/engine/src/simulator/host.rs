//! The one host of `--host-cores`, whose cores all busy service threads share equally.

use std::collections::BTreeMap;

use hiersim_base::time::{Delay, Time};

/// Processor sharing. All tasks advance at one rate, so a single count of progress orders their ends.
pub(super) struct Host<T> {
    cores: u64,
    /// The CPU nanoseconds that a task would have had, had it run from the start until `updated`.
    progress: u64,
    updated: Time,
    /// By the progress at which each ends, and then in order of arrival. Each has its threads.
    tasks: BTreeMap<(u64, u64), (u32, T)>,
    threads: u64,
    arrivals: u64,
    /// The core nanoseconds that have gone unused, and the longest time that any was sought in.
    spare: u64,
    longest_search: Delay,
}

impl<T> Host<T> {
    pub(super) fn new(cores: u32) -> Host<T> {
        Host {
            cores: cores.into(),
            progress: 0,
            updated: Time::ZERO,
            tasks: BTreeMap::new(),
            threads: 0,
            arrivals: 0,
            spare: 0,
            longest_search: Delay::ZERO,
        }
    }

    /// The task's `cpu` is divided evenly among its `threads`.
    pub(super) fn begin(&mut self, now: Time, cpu: Delay, threads: u32, task: T) {
        self.advance(now);
        let end = self
            .progress
            .saturating_add(cpu.as_nanos() / u64::from(threads));
        self.threads += u64::from(threads);
        self.tasks.insert((end, self.arrivals), (threads, task));
        self.arrivals += 1;
    }

    /// When the first task ends, unless another begins before then.
    pub(super) fn next_end(&self) -> Option<Time> {
        let (&(end, _), _) = self.tasks.first_key_value()?;
        let work = u128::from(end.saturating_sub(self.progress)) * self.sharers();
        let nanos = work.div_ceil(self.cores.into());
        Some(self.updated + Delay::from_nanos(nanos.try_into().unwrap_or(u64::MAX)))
    }

    pub(super) fn take_ended(&mut self, now: Time) -> Option<T> {
        self.advance(now);
        let first = self.tasks.first_entry()?;
        let (threads, task) = (first.key().0 <= self.progress).then(|| first.remove())?;
        self.threads -= u64::from(threads);
        Some(task)
    }

    /// For work that was spread over the last `period`, and had no events. Returns as much of its
    /// `cpu` as idle cores could have given it.
    pub(super) fn take_spare(&mut self, now: Time, cpu: Delay, period: Delay) -> Delay {
        self.advance(now);
        self.longest_search = self.longest_search.max(period);
        self.spare = (self.spare).min(self.longest_search.times(self.cores).as_nanos());
        let taken = self.spare.min(cpu.as_nanos());
        self.spare -= taken;
        Delay::from_nanos(taken)
    }

    /// A thread cannot use more than one core, so idle cores count as sharers.
    fn sharers(&self) -> u128 {
        u128::from(self.cores.max(self.threads))
    }

    fn advance(&mut self, now: Time) {
        let supplied = u128::from((now - self.updated).as_nanos()) * u128::from(self.cores);
        self.progress += (supplied / self.sharers()) as u64;
        let idle = (now - self.updated).times(self.cores.saturating_sub(self.threads));
        self.spare = self.spare.saturating_add(idle.as_nanos());
        self.updated = now;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Keeps what is left of each task, and takes from all of them at each step.
    fn plain_ends(cores: u32, tasks: &[(u64, u64)]) -> Vec<f64> {
        let mut left: Vec<f64> = tasks.iter().map(|&(_, cpu)| cpu as f64).collect();
        let (mut now, mut ends) = (0.0, vec![f64::NAN; tasks.len()]);
        while ends.iter().any(|end| end.is_nan()) {
            let (busy, later): (Vec<_>, Vec<_>) = (0..tasks.len())
                .filter(|&task| ends[task].is_nan())
                .partition(|&task| tasks[task].0 as f64 <= now + 1e-9);
            let rate = (f64::from(cores) / busy.len() as f64).min(1.0);
            let step = (busy.iter().map(|&task| left[task] / rate))
                .chain(later.iter().map(|&task| tasks[task].0 as f64 - now))
                .fold(f64::INFINITY, f64::min);
            now += step;
            for task in busy {
                left[task] -= step * rate;
                if left[task] < 1e-9 {
                    ends[task] = now;
                }
            }
        }
        ends
    }

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(200))]

        #[test]
        fn agrees_with_keeping_every_task_up_to_date(
            cores in 1..4_u32,
            mut tasks in prop::collection::vec((0..20_u64, 1..10_u64), 1..15),
        ) {
            tasks.sort_unstable();
            let expected = plain_ends(cores, &tasks);
            let mut host = Host::new(cores);
            let begins = tasks.iter().map(|&(begin, _)| Time::ZERO + Delay::from_secs(begin));
            for (task, begin) in begins.chain([Time::NEVER]).enumerate() {
                while let Some(end) = host.next_end().filter(|&end| end <= begin) {
                    let ended: usize = host.take_ended(end).unwrap();
                    prop_assert!((end.as_secs_f64() - expected[ended]).abs() < 1e-6);
                }
                if let Some(&(_, cpu)) = tasks.get(task) {
                    host.begin(begin, Delay::from_secs(cpu), 1, task);
                }
            }
        }
    }
}
