//! Refuses a trace whose values show that its bare numbers are probably in another unit.

use std::{collections::BTreeMap, ops::Range};

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};

use super::row::{Conventions, Row};

/// The years 2000 to 2049, as a spreadsheet numbers their days.
const SPREADSHEET_DAYS: Range<Time> = Time::from_secs(36_526)..Time::from_secs(54_789);
const LARGER_UNITS: [(u64, &str, &str); 2] = [(60, "minutes", "min"), (3600, "hours", "h")];
/// A scheduler takes a while to kill a job that has reached its limit.
const GRACE: Delay = Delay::from_secs(600);

/// Counts of the jobs whose values suggest another unit.
#[derive(Debug, Default)]
pub(super) struct UnitCheck {
    jobs: u64,
    submitted_in_spreadsheet_days: u64,
    submitted_at_a_fraction: u64,
    with_limit: u64,
    far_over_limit: u64,
    /// For each of the larger units: those that would still outrun their limit.
    still_over: [u64; 2],
    /// Of those whose memory has no unit: by the power of two that each node has at least.
    by_memory: BTreeMap<u64, u64>,
}

impl UnitCheck {
    pub(super) fn add(&mut self, row: &Row) {
        let job = &row.job;
        self.jobs += 1;
        if SPREADSHEET_DAYS.contains(&job.submit) {
            self.submitted_in_spreadsheet_days += 1;
            let is_whole = job.submit == Time::from_secs(job.submit.whole_secs());
            self.submitted_at_a_fraction += u64::from(!is_whole);
        }
        let most_nodes = if row.size.nodes > 0 {
            row.size.nodes
        } else {
            row.size.cores
        };
        if let Some(amount) = row.memory.bare_per_node(most_nodes) {
            let power = amount.checked_ilog2().map_or(0, |exponent| 1 << exponent);
            *self.by_memory.entry(power).or_default() += 1;
        }
        let Some(limit) = job.limit else { return };
        self.with_limit += 1;
        if job.runtime > limit.times(3) {
            self.far_over_limit += 1;
            for (count, (factor, ..)) in self.still_over.iter_mut().zip(LARGER_UNITS) {
                *count += u64::from(job.runtime > limit.times(factor) + GRACE);
            }
        }
    }

    /// Returns a note for a doubt that is too slight to refuse the trace for.
    pub(super) fn check(&self, conventions: &Conventions) -> Result<Option<String>, InputError> {
        if let Some(heading) = &conventions.limit_without_unit {
            self.check_limits(heading)?;
        }
        let Some(heading) = &conventions.submit_without_unit else {
            return Ok(None);
        };
        if self.jobs == 0 || self.submitted_in_spreadsheet_days < self.jobs {
            return Ok(None);
        }
        let remedy =
            format!("say which, with --columns submit={heading}:days or submit={heading}:s");
        if self.submitted_at_a_fraction > 1 {
            let problem = "the submit times may be seconds, or a spreadsheet's day numbers";
            return Err(InputError::new(problem, remedy));
        }
        Ok(Some(format!(
            "`submit` is read as seconds, but may be a spreadsheet's day numbers; {remedy}"
        )))
    }

    /// `most` is the memory of the machine's largest node.
    pub(super) fn check_memory(&self, heading: &str, most: u64) -> Result<(), InputError> {
        let far_over = self.by_memory.range(most.saturating_mul(2).max(1)..);
        let far_over: u64 = far_over.map(|(_, jobs)| jobs).sum();
        let all: u64 = self.by_memory.values().sum();
        if most == 0 || heading.is_empty() || far_over * 2 <= all {
            return Ok(());
        }
        Err(InputError::new(
            format!(
                "the memory may be in megabytes: in the machine's unit, {far_over} of {all} jobs have over twice what any node has"
            ),
            format!(
                "state its unit, as in --columns memory={heading}:MB, or leave it out with --columns memory="
            ),
        ))
    }

    /// `heading` is empty if the column is one that its format defines to be in seconds. It takes
    /// more jobs to doubt that, as a short trace may be written to have them killed.
    fn check_limits(&self, heading: &str) -> Result<(), InputError> {
        // Over one in `part` must outrun their limit. Many never would, as they end at once.
        let (fewest, part) = if heading.is_empty() { (8, 2) } else { (2, 10) };
        if self.far_over_limit < fewest || self.far_over_limit * part <= self.with_limit {
            return Ok(());
        }
        let mut units = LARGER_UNITS.iter().zip(self.still_over);
        let Some(((_, name, unit), _)) = units.find(|(_, over)| over * 20 <= self.with_limit)
        else {
            return Ok(());
        };
        Err(InputError::new(
            format!(
                "the limits may be in {name}: read as seconds, {} of {} jobs run over three times as long as theirs",
                self.far_over_limit, self.with_limit
            ),
            format!(
                "say which, with --columns limit={heading}:{unit} or limit={heading}:s, or leave the limits out with --columns limit="
            ),
        ))
    }
}
