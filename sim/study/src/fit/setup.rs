//! The set-up of a measured run, and the simulation that repeats it.

use std::{collections::BTreeMap, sync::Arc};

use hiersim_base::{input::InputError, time::Delay};
use hiersim_engine::{
    hierarchy::Shape,
    settings::Setting,
    simulator::Simulation,
    workload::{Workload, WorkloadOptions},
};
use hiersim_resource::machine::Machine;

use super::trial::{Run, Unit};

/// What was run. Rows that agree in this are repeats.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Setup {
    pub(crate) config: String,
    pub(crate) source: String,
    pub(crate) workload: String,
    pub(crate) machine: String,
    pub(crate) shape: String,
    pub(crate) jobs: u64,
    pub(crate) cores_per_job: u64,
    pub(crate) runtime: Delay,
    pub(crate) is_mock: bool,
    /// The `metric` of its row, if it had one, and that figure's unit.
    pub(crate) metric: String,
    pub(crate) unit: Unit,
    /// The fields of a profile that lie outside what was timed.
    pub(crate) waived: Vec<&'static str>,
    pub(crate) settings: Vec<(Setting, String)>,
}

impl Setup {
    pub(crate) fn name(&self) -> String {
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

    pub(crate) fn run(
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
            series: if self.workload.is_empty() {
                &self.metric
            } else {
                &self.workload
            }
            .clone(),
            jobs: self.jobs,
            cores: self.jobs.saturating_mul(self.cores_per_job),
            is_mock: self.is_mock,
            waived: self.waived.clone(),
            source: self.source.clone(),
            unit: self.unit,
            _trace: None,
        })
    }
}
