//! The set-up of a measured run, and the simulation that repeats it.

use std::{collections::BTreeMap, sync::Arc};

use super::trial::Run;
use crate::{
    engine::Simulation,
    hierarchy::Shape,
    input::InputError,
    machine::Machine,
    settings::Setting,
    time::Delay,
    workload::{Workload, WorkloadOptions},
};

/// What was run. Rows that agree in this are repeats.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Setup {
    pub(super) config: String,
    pub(super) source: String,
    pub(super) workload: String,
    pub(super) machine: String,
    pub(super) shape: String,
    pub(super) jobs: u64,
    pub(super) cores_per_job: u64,
    pub(super) runtime: Delay,
    pub(super) is_mock: bool,
    pub(super) settings: Vec<(Setting, String)>,
}

impl Setup {
    pub(super) fn name(&self) -> String {
        let Setup {
            workload,
            jobs,
            shape,
            machine,
            ..
        } = self;
        match &*self.config {
            "" => format!("{workload} {shape} on {machine}, {jobs} jobs")
                .trim()
                .to_owned(),
            named => named.to_owned(),
        }
    }

    pub(super) fn run(
        &self,
        machines: &mut BTreeMap<String, Arc<Machine>>,
    ) -> Result<Run, InputError> {
        if !machines.contains_key(&self.machine) {
            machines.insert(self.machine.clone(), Machine::load(&self.machine)?.into());
        }
        let machine = Arc::clone(&machines[&self.machine]);
        let mut simulation = Simulation::new(machine, Workload::load("throughput")?)
            .shape(Shape::load(&self.shape)?);
        let mut options = WorkloadOptions {
            njobs: Some(self.jobs),
            runtime: Some(self.runtime),
            cores_per_job: Some(self.cores_per_job),
            ..WorkloadOptions::default()
        };
        for (setting, value) in &self.settings {
            setting.apply(value, &mut simulation, &mut options)?;
        }
        simulation.workload = simulation.workload.with_options(&options)?;
        simulation.check_tree()?;
        Ok(Run {
            simulation,
            series: self.workload.clone(),
            jobs: self.jobs,
            cores: self.jobs.saturating_mul(self.cores_per_job),
            is_mock: self.is_mock,
            replayed: None,
        })
    }
}
