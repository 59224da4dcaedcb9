//! Holds the finished runs of a sweep in memory, and refuses more before that runs out.

use hiersim_base::input::{InputError, require_memory};

use super::RunResult;

/// The remedy for a sweep that does not fit.
pub(crate) const MEMORY_REMEDY: &str =
    "give hiersim more memory, or split the sweep into smaller ones";

/// A run that has no warnings and no groups.
const KEPT_BYTES_PER_RUN: u64 = 1800;
/// Rankings, charts and the manifest take this much more at the end.
const REPORTED_BYTES_PER_RUN: u64 = 1000;
/// Covers drawing the charts, and the rows that come before memory is next looked at.
const SPARE_BYTES: u64 = 32 << 20;
const ROWS_BETWEEN_CHECKS: usize = 1024;

#[derive(Default)]
pub(crate) struct KeptRuns {
    runs: Vec<RunResult>,

    unchecked_rows: usize,
}

impl KeptRuns {
    /// Refuses at once a number of further runs that could not be held.
    pub(crate) fn reserve(&mut self, more: usize) -> Result<(), InputError> {
        if more >= ROWS_BETWEEN_CHECKS {
            self.check_room(more)?;
        }
        self.runs.reserve_exact(more);
        Ok(())
    }

    pub(crate) fn push(&mut self, mut run: RunResult) -> Result<(), InputError> {
        self.unchecked_rows += 2 + run.levels.len() + run.groups.len() + run.warnings.len();
        if self.unchecked_rows >= ROWS_BETWEEN_CHECKS {
            self.unchecked_rows = 0;
            self.check_room(0)?;
        }
        run.groups.shrink_to_fit();
        run.warnings.shrink_to_fit();
        self.runs.push(run);
        Ok(())
    }

    /// In the order in which they came.
    pub(crate) fn runs(&self) -> &[RunResult] {
        &self.runs
    }

    pub(super) fn into_runs(self) -> Vec<RunResult> {
        self.runs
    }

    fn check_room(&self, more: usize) -> Result<(), InputError> {
        let all = (self.runs.len() + more) as u64;
        require_memory(
            SPARE_BYTES + more as u64 * KEPT_BYTES_PER_RUN + all * REPORTED_BYTES_PER_RUN,
            || format!("the results of {all} runs"),
            MEMORY_REMEDY,
        )
    }
}
