//! The jobs that a Gantt view draws: all of a small run's, and a stated part of a large one's.

use std::ops::RangeInclusive;

use hiersim_engine::simulator::JobRecord;
use serde::{Deserialize, Serialize};

/// A job has a bar for each range of its cores. A browser draws this many without a pause.
const MOST_BARS: usize = 8000;
/// Cores are thinned out until about this few are left. Beyond that, the latest jobs go.
const FEWEST_CORES: u64 = 16;
const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Gantt {
    /// Only cores whose numbers are multiples of this are kept, and only the jobs on them.
    core_step: u64,
    /// If set, jobs that start later are left out, as may be some that start just then.
    starts_until_s: Option<f64>,
    jobs: Vec<GanttJob>,
    /// Each as its name in `jobs.csv`, and whether the job then started over.
    endings: Vec<(String, bool)>,
    #[serde(skip)]
    bars: usize,
}

/// One run of a job: its name, its instance, its start and end in seconds, the first and last kept core
/// of each bar, its class, and its place among the endings.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
struct GanttJob(String, String, f64, f64, Vec<(u64, u64)>, String, usize);

impl Default for Gantt {
    fn default() -> Gantt {
        Gantt {
            core_step: 1,
            starts_until_s: None,
            jobs: Vec::new(),
            endings: Vec::new(),
            bars: 0,
        }
    }
}

impl Gantt {
    pub(super) fn add(&mut self, job: &JobRecord, is_lost: bool) {
        let Some(start) = job.start else { return };
        let is_its = |(state, lost): &(String, bool)| state == job.state.name() && *lost == is_lost;
        let ending = self.endings.iter().position(is_its).unwrap_or_else(|| {
            self.endings.push((job.state.name().to_owned(), is_lost));
            self.endings.len() - 1
        });
        let (class, cores) = (
            job.labels.class().unwrap_or_default(),
            job.resources.ranges(),
        );
        let times = [start, job.end].map(|time| time.as_secs_f64());
        self.add_span(&job.name, (job.instance, class, ending), times, cores);
    }

    fn add_span(
        &mut self,
        name: &dyn ToString,
        (instance, class, ending): (&str, &str, usize),
        [start, end]: [f64; 2],
        cores: &[RangeInclusive<u64>],
    ) {
        if self.starts_until_s.is_some_and(|last| start >= last) {
            return;
        }
        let cores = multiples(
            cores.iter().map(|range| (*range.start(), *range.end())),
            self.core_step,
        );
        if cores.is_empty() {
            return;
        }
        self.bars += cores.len();
        let [name, class] =
            [&name.to_string(), class].map(|it| it.chars().take(LONGEST_NAME).collect());
        let job = GanttJob(name, instance.to_owned(), start, end, cores, class, ending);
        self.jobs.push(job);
        while self.bars > MOST_BARS {
            self.shrink();
        }
    }

    fn shrink(&mut self) {
        let step = 2 * self.core_step;
        let mut used: Vec<(u64, u64)> = self.jobs.iter().flat_map(|job| job.4.clone()).collect();
        used.sort_unstable();
        let left = multiples(used.into_iter(), step).into_iter();
        if left
            .map(|(first, last)| (last - first) / step + 1)
            .sum::<u64>()
            >= FEWEST_CORES
        {
            self.core_step = step;
            self.jobs
                .iter_mut()
                .for_each(|job| job.4 = multiples(job.4.drain(..), step));
            self.jobs.retain(|job| !job.4.is_empty());
        } else {
            self.jobs.sort_by(|a, b| a.2.total_cmp(&b.2));
            let kept = self.jobs.len() * 7 / 8;
            self.starts_until_s = Some(self.jobs[kept].2);
            self.jobs.truncate(kept);
        }
        self.bars = self.jobs.iter().map(|job| job.4.len()).sum();
    }

    /// `None` if it was told of no job.
    pub(crate) fn finish(self) -> Option<Gantt> {
        (!self.jobs.is_empty()).then_some(self)
    }
}

/// The multiples of `step` in some sorted ranges, as the fewest ranges.
fn multiples(ranges: impl Iterator<Item = (u64, u64)>, step: u64) -> Vec<(u64, u64)> {
    let mut joined: Vec<(u64, u64)> = Vec::new();
    for (first, last) in ranges {
        let (first, last) = (first.next_multiple_of(step), last / step * step);
        match joined.last_mut() {
            _ if first > last => {}
            Some(previous) if first <= previous.1 + step => previous.1 = previous.1.max(last),
            _ => joined.push((first, last)),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use hiersim_base::random::random_stream;
    use rand::RngExt;

    use super::*;

    #[test]
    fn it_keeps_just_the_jobs_that_its_limits_state() {
        // Few jobs, many on many cores, and many on few cores that are far from core 0.
        for (jobs, cores, limits) in [
            (3000, 0..500, (false, false)),
            (40_000, 0..5000, (true, false)),
            (40_000, 700..760, (true, true)),
        ] {
            let (mut random, mut gantt, mut all) =
                (random_stream(1, "gantt", 0), Gantt::default(), Vec::new());
            for job in 0..jobs {
                let (start, first) = (
                    random.random_range(0.0..1e4),
                    random.random_range(cores.clone()),
                );
                let held = [
                    first..=first + random.random_range(0..3),
                    first + 9..=first + 9,
                ];
                gantt.add_span(&job, ("root", "", 0), [start, start + 1.0], &held);
                all.push((job.to_string(), start, held));
            }
            let (step, until) = (gantt.core_step, gantt.starts_until_s);
            assert_eq!((step > 1, until.is_some()), limits);
            assert!((MOST_BARS / 3..=MOST_BARS).contains(&gantt.bars));
            let kept_of = |cores: &mut dyn Iterator<Item = u64>| {
                Vec::from_iter(cores.filter(|core| core % step == 0))
            };
            let early = all
                .into_iter()
                .filter(|job| until.is_none_or(|last| job.1 < last));
            let mut expected: Vec<_> = early
                .map(|(name, _, held)| (name, kept_of(&mut held.into_iter().flatten())))
                .collect();
            expected.retain(|job| !job.1.is_empty());
            let bars = |job: GanttJob| {
                (
                    job.0,
                    kept_of(&mut job.4.into_iter().flat_map(|(first, last)| first..=last)),
                )
            };
            let mut kept: Vec<_> = gantt.jobs.into_iter().map(bars).collect();
            kept.sort();
            expected.sort();
            assert_eq!(kept, expected);
        }
    }
}
