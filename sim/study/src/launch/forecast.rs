//! Runs a simulation, and keeps what a launch script needs of it.

use hiersim_engine::{
    settings::Simulation,
    simulator::{Detail, InstanceRecord, JobRecord, Recorder},
};
use hiersim_resource::jobspec::IdSet;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::{Cancellation, Error};

/// The figures that the script prints beside its own.
#[derive(Default, Serialize)]
pub(super) struct Prediction {
    tasks_run: u64,
    makespan_s: f64,
    mean_wait_s: f64,
    mean_runtime_s: f64,
}

pub(super) struct Share {
    /// Machine-wide core numbers.
    pub(super) cores: IdSet,
    pub(super) gpus: u64,
}

#[derive(Default)]
pub(super) struct Forecast {
    pub(super) prediction: Prediction,
    /// By the name of the instance.
    pub(super) shares: FxHashMap<String, Share>,
    pub(super) has_drained: bool,
    pub(super) rejected: u64,
    total_runtime_s: f64,
    cancellation: Cancellation,
}

impl Forecast {
    pub(super) fn of(
        simulation: &Simulation,
        cancellation: &Cancellation,
    ) -> Result<Forecast, Error> {
        let mut forecast = Forecast {
            cancellation: cancellation.clone(),
            ..Forecast::default()
        };
        let summary = simulation.run_with(&mut forecast)?.summary;
        cancellation.check()?;
        forecast.rejected = summary.rejected;
        let prediction = &mut forecast.prediction;
        prediction.makespan_s = summary.makespan_s;
        prediction.mean_wait_s = summary.mean_wait_s;
        prediction.mean_runtime_s = forecast.total_runtime_s / prediction.tasks_run.max(1) as f64;
        Ok(forecast)
    }
}

impl Recorder for Forecast {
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
        self.has_drained |= record.draining.as_nanos() > 0;
        let share = Share {
            cores: record.resources.clone(),
            gpus: record.gpus,
        };
        self.shares.insert(record.name.to_owned(), share);
    }
}
