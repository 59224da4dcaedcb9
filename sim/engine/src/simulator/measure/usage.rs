//! Running cores and GPUs, and waiting jobs over time, in a fixed number of steps that widen as the run goes on.

use hiersim_base::time::{Delay, Time};

const MOST_STEPS: usize = 256;

/// Means over each step of the makespan.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub origin: Time,
    pub step: Delay,
    pub running_cores: Vec<f32>,
    /// Counted only if the recorder wants profiles, as are the machine's `gpus`.
    pub(super) running_gpus: Vec<f32>,
    pub(super) gpus: u64,
    pub waiting_jobs: Vec<f32>,
    /// The most at one time in each step.
    pub peak_waiting_jobs: Vec<u32>,
}

impl Usage {
    /// The part of the machine's GPUs that ran jobs in each step, to four places. Empty if none did.
    pub fn gpu_utilization(&self) -> Vec<f32> {
        let is_used = self.running_gpus.iter().any(|&gpus| gpus > 0.0);
        let part = |gpus: &f32| (1e4 * gpus / self.gpus as f32).round() / 1e4;
        (self.running_gpus.iter().filter(|_| is_used).map(part)).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Level {
    RunningCores,
    RunningGpus,
    WaitingJobs,
}

/// The changes to a level within one step. They add up in any order.
#[derive(Clone, Copy, Default)]
struct Changes {
    net: i64,
    /// The sum of each change times its time since the origin.
    moment: i128,
}

pub(super) struct UsageMeter {
    /// A step lasts two to the power of this, in nanoseconds.
    scale: u32,
    steps: Vec<[Changes; 3]>,
    longest_queues: Vec<u32>,
}

impl Default for UsageMeter {
    fn default() -> UsageMeter {
        UsageMeter {
            scale: 0,
            steps: vec![Default::default(); MOST_STEPS],
            longest_queues: vec![0; MOST_STEPS],
        }
    }
}

impl UsageMeter {
    /// Raises a level for a while. Times count from the origin.
    pub(super) fn add(&mut self, level: Level, amount: u32, from: Delay, to: Delay) {
        self.widen_for(to.max(from));
        for (time, change) in [
            (from.as_nanos(), i64::from(amount)),
            (to.as_nanos(), -i64::from(amount)),
        ] {
            let changes = &mut self.steps[(time >> self.scale) as usize][level as usize];
            changes.net += change;
            changes.moment += i128::from(change) * i128::from(time);
        }
    }

    /// This many jobs wait in all, for a time that is not empty.
    pub(super) fn add_queue(&mut self, length: u32, from: Delay, to: Delay) {
        self.add(Level::WaitingJobs, length, from, to);
        let [first, last] = [from.as_nanos(), to.as_nanos() - 1].map(|time| time >> self.scale);
        for longest in &mut self.longest_queues[first as usize..=last as usize] {
            *longest = length.max(*longest);
        }
    }

    #[inline]
    fn widen_for(&mut self, time: Delay) {
        while time.as_nanos() >> self.scale >= MOST_STEPS as u64 {
            self.double_steps();
        }
    }

    #[cold]
    fn double_steps(&mut self) {
        self.scale += 1;
        for step in 1..MOST_STEPS {
            let longest = std::mem::take(&mut self.longest_queues[step]);
            self.longest_queues[step / 2] = longest.max(self.longest_queues[step / 2]);
            let moved = std::mem::take(&mut self.steps[step]);
            for (into, from) in self.steps[step / 2].iter_mut().zip(moved) {
                (into.net, into.moment) = (into.net + from.net, into.moment + from.moment);
            }
        }
    }

    pub(super) fn finish(mut self, origin: Time, makespan: Delay) -> Usage {
        self.widen_for(makespan);
        let (step, makespan) = (1_u64 << self.scale, makespan.as_nanos());
        let means = |level: Level| {
            let mut height = 0;
            let mean = |(index, changes): (u64, &[Changes; 3])| {
                let (start, Changes { net, moment }) = (index * step, changes[level as usize]);
                let length = step.min(makespan - start);
                let area = height * i128::from(length)
                    + i128::from(net) * i128::from(start + length)
                    - moment;
                height += i128::from(net);
                (area.max(0) as f64 / length as f64) as f32
            };
            (0..makespan.div_ceil(step))
                .zip(&self.steps)
                .map(mean)
                .collect()
        };
        Usage {
            origin,
            step: Delay::from_nanos(step),
            running_cores: means(Level::RunningCores),
            running_gpus: means(Level::RunningGpus),
            gpus: 0,
            waiting_jobs: means(Level::WaitingJobs),
            peak_waiting_jobs: self.longest_queues[..makespan.div_ceil(step) as usize].to_vec(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(50))]

        #[test]
        fn means_agree_with_a_count_at_every_instant(
            spans in prop::collection::vec((0..3000_u64, 1..3000_u64, 1..9_u32), 1..20),
        ) {
            let end = spans.iter().map(|(start, length, _)| start + length).max().unwrap();
            let (mut meter, mut heights) = (UsageMeter::default(), vec![0; end as usize]);
            for &(start, length, cores) in &spans {
                meter.add(Level::RunningCores, cores, Delay::from_nanos(start), Delay::from_nanos(start + length));
                heights[start as usize..][..length as usize].iter_mut().for_each(|height| *height += cores);
            }
            let usage = meter.finish(Time::ZERO, Delay::from_nanos(end));
            let mean = |step: &[u32]| (f64::from(step.iter().sum::<u32>()) / step.len() as f64) as f32;
            let expected: Vec<f32> = heights.chunks(usage.step.as_nanos() as usize).map(mean).collect();
            prop_assert_eq!(usage.running_cores, expected);
        }
    }
}
