//! Hands each job of a run to a caller of the library, as it ends.

use hiersim_base::{input::InputError, labels::Labels, time::Time};

use crate::{
    settings::Simulation,
    simulator::{Detail, FinalState, JobRecord, Recorder, Summary},
};

/// What became of one job: the main columns of its row in `jobs.csv`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EndedJob {
    /// Its id in the workload.
    pub name: String,
    /// Its class, user and queue.
    pub labels: Labels,
    /// Those that it held, or else those that it asked for.
    pub cores: u32,
    /// When it was submitted.
    pub submit: Time,
    /// `None` if it never started.
    pub start: Option<Time>,
    /// When it ended, in whatever state.
    pub end: Time,
    /// How it ended.
    pub state: FinalState,
    /// Where it ended, as in `root.1`.
    pub instance: String,
}

struct EachJob<F>(F);

impl<F: FnMut(EndedJob)> Recorder for EachJob<F> {
    fn detail(&self) -> Detail {
        Detail::Jobs
    }

    fn job(&mut self, record: &JobRecord) {
        (self.0)(EndedJob {
            name: record.name.to_string(),
            labels: record.labels,
            cores: record.cores,
            submit: record.submit,
            start: record.start,
            end: record.end,
            state: record.state,
            instance: record.instance.to_owned(),
        });
    }
}

impl Simulation {
    /// As [`Simulation::run`], and hands each job to `each` as it ends.
    pub fn run_with_jobs(&self, each: impl FnMut(EndedJob)) -> Result<Summary, InputError> {
        Ok(self.run_with(&mut EachJob(each))?.summary)
    }
}
