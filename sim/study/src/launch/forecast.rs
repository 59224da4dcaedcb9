//! What a launch script needs of a simulation: its figures, and the share of each instance.

use hiersim_engine::{
    settings::Simulation,
    simulator::{Detail, InstanceRecord, Recorder},
};
use hiersim_resource::jobspec::IdSet;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::Error;

/// The figures that the script prints beside its own, and those that its writer warns of.
#[derive(Serialize)]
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
