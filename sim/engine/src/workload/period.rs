//! Cuts a log into periods of equal length, which `--windows` uses as samples.

use std::{fmt, str::FromStr};

use hiersim_base::{input::InputError, time::Delay};

use super::{MachineSize, Workload, WorkloadOptions, stream::Jobs};

/// One of the equal periods between a log's first submission and its last, written `2 of 12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// From 1.
    pub number: u32,
    pub count: u32,
}

impl Period {
    /// Each run of a period reads the log from its start.
    pub const MOST: u32 = 10_000;

    /// Options that keep only this period of the `jobs` that `options` keep.
    pub(super) fn within(
        self,
        jobs: Jobs,
        options: &WorkloadOptions,
    ) -> Result<WorkloadOptions, InputError> {
        let (from, count) = cut(jobs, self.count)?[self.number as usize - 1];
        if count == 0 {
            let problem = format!("no job is submitted in window {self}");
            return Err(InputError::new(problem, "choose another, or fewer windows"));
        }
        Ok(WorkloadOptions {
            from: Some(from),
            njobs: Some(count),
            ..options.clone()
        })
    }
}

/// For each of `count` periods: when its first job comes, as `from` counts, and how many it has.
fn cut(mut jobs: Jobs, count: u32) -> Result<Vec<(Delay, u64)>, InputError> {
    let (mut offsets, mut origin) = (Vec::new(), None);
    while let Some(job) = jobs.next_job()? {
        offsets.push(job.submit - *origin.get_or_insert(jobs.first_supplied.unwrap_or(job.submit)));
    }
    let first = offsets.first().copied().unwrap_or_default();
    let since_first = |offset: Delay| u128::from(offset.as_nanos() - first.as_nanos());
    let span = offsets.last().copied().map_or(0, since_first);
    if span == 0 {
        return Err(InputError::new(
            "the log cannot be cut into windows, because all its jobs are submitted at one instant",
            "leave out --windows",
        ));
    }
    let mut periods = vec![(Delay::ZERO, 0); count as usize];
    for &offset in offsets.iter().rev() {
        let index = (since_first(offset) * u128::from(count) / span).min(u128::from(count) - 1);
        let (from, jobs) = &mut periods[index as usize];
        (*from, *jobs) = (offset, *jobs + 1);
    }
    Ok(periods)
}

impl Workload {
    /// How many jobs each period has, of as many as its options cut it into. Empty if they do not.
    #[doc(hidden)]
    pub fn jobs_by_period(&self, machine: &MachineSize) -> Result<Vec<u64>, InputError> {
        let Some(period) = self.options().period else {
            return Ok(Vec::new());
        };
        let mut uncut = self.with_options(&WorkloadOptions {
            period: None,
            load: None,
            load_scale: None,
            ..self.options().clone()
        })?;
        uncut.order = Default::default();
        // Only a log is cut, and no seed changes that.
        let periods = cut(uncut.jobs(machine, 0)?, period.count)?;
        Ok(periods.into_iter().map(|(_, jobs)| jobs).collect())
    }
}

impl FromStr for Period {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Period, InputError> {
        let whole = |digits: &str| digits.trim().parse::<u32>().ok();
        let numbers = (text.split_once("of")).and_then(|(a, b)| whole(a).zip(whole(b)));
        match numbers {
            Some((number, count)) if (1..=count).contains(&number) && count <= Period::MOST => {
                Ok(Period { number, count })
            }
            _ => Err(InputError::new(
                format!("`windows` is `{text}`"),
                format!(
                    "give a sweep their number, from 1 to {}, or name one, as in \"2 of 12\"",
                    Period::MOST
                ),
            )),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} of {}", self.number, self.count)
    }
}
