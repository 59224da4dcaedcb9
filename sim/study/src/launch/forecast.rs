//! What a launch script needs of a simulation: its figures, and the share of each instance.

use hiersim_engine::{
    settings::Simulation,
    simulator::{Detail, InstanceRecord, JobRecord, Recorder},
};
use hiersim_resource::jobspec::IdSet;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::{Cancellation, Error};

/// The figures that the script prints beside its own, and those that its writer warns of.
#[derive(Default, Serialize)]
pub(crate) struct Prediction {
    pub(crate) tasks_run: u64,
    pub(crate) makespan_s: f64,
    pub(crate) mean_wait_s: f64,
    pub(crate) mean_runtime_s: f64,
    /// Jobs that the tree cannot run.
    #[serde(skip)]
    pub(crate) rejected: u64,
    /// Whether a parent drained its children for a wide job.
    #[serde(skip)]
    pub(crate) has_drained: bool,
}

impl Prediction {
    /// From a whole run.
    pub(crate) fn of(
        simulation: &Simulation,
        cancellation: &Cancellation,
    ) -> Result<Prediction, Error> {
        let mut tally = Tally {
            prediction: Prediction::default(),
            total_runtime_s: 0.0,
            cancellation,
        };
        let summary = simulation.run_with(&mut tally)?.summary;
        cancellation.check()?;
        Ok(Prediction {
            makespan_s: summary.makespan_s,
            mean_wait_s: summary.mean_wait_s,
            mean_runtime_s: tally.total_runtime_s / tally.prediction.tasks_run.max(1) as f64,
            rejected: summary.rejected,
            ..tally.prediction
        })
    }
}

struct Tally<'a> {
    prediction: Prediction,
    total_runtime_s: f64,
    cancellation: &'a Cancellation,
}

impl Recorder for Tally<'_> {
    fn detail(&self) -> Detail {
        Detail::Jobs
    }

    fn progress(&mut self, _ended: u64, _total: Option<u64>) -> bool {
        !self.cancellation.is_cancelled()
    }

    fn job(&mut self, record: &JobRecord) {
        if let Some(start) = record.start {
            self.prediction.tasks_run += 1;
            self.total_runtime_s += (record.end - start).as_secs_f64();
        }
    }

    fn instance(&mut self, record: &InstanceRecord) {
        self.prediction.has_drained |= record.draining.as_nanos() > 0;
    }
}

pub(super) struct Share {
    /// Machine-wide core numbers.
    pub(super) cores: IdSet,
    pub(super) gpus: u64,
}

/// By the name of the instance.
#[derive(Default)]
pub(super) struct Shares(pub(super) FxHashMap<String, Share>);

impl Shares {
    /// The tree is matched before the clock starts, so the run is ended at the first chance.
    pub(super) fn of(simulation: &Simulation) -> Result<Shares, Error> {
        let mut shares = Shares::default();
        simulation.run_with(&mut shares)?;
        Ok(shares)
    }
}

impl Recorder for Shares {
    fn detail(&self) -> Detail {
        Detail::Jobs
    }

    fn progress(&mut self, _ended: u64, _total: Option<u64>) -> bool {
        false
    }

    fn instance(&mut self, record: &InstanceRecord) {
        let share = Share {
            cores: record.resources.clone(),
            gpus: record.gpus,
        };
        self.0.insert(record.name.to_owned(), share);
    }
}
