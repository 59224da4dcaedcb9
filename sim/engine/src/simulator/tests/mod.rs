//! Builds small simulations, and keeps their records to look at.

mod accepts;
mod account;
mod brokers;
mod costs;
mod elastic;
mod faults;
mod invariants;
mod partitions;
mod routers;
mod scenarios;
mod shares;
mod tasks;
mod wide_lines;

use std::{collections::BTreeSet, io::Write, sync::Arc};

use hiersim_base::{input::Source, time::Delay};
use hiersim_resource::{jobspec::IdSet, machine::Machine};

use super::{measure::FinalState, *};
use crate::{
    hierarchy::Shape,
    settings::{OnFailure, WideJobs},
    workload::Workload,
};

#[derive(Clone, Debug, PartialEq)]
struct Ended {
    name: String,
    state: FinalState,
    submit: Time,
    start: Option<Time>,
    end: Time,
    cores: BTreeSet<u64>,
    instance: String,
    reason: String,
}

#[derive(Debug, PartialEq)]
struct Share {
    name: String,
    cores: BTreeSet<u64>,
    nodes: u32,
    gpus: u64,
    memory: u64,
    starts: u64,
}

#[derive(Default)]
struct Records {
    jobs: Vec<Ended>,
    shares: Vec<Share>,
}

fn members(set: &IdSet) -> BTreeSet<u64> {
    set.ranges().iter().cloned().flatten().collect()
}

impl Recorder for Records {
    fn detail(&self) -> Detail {
        Detail::Jobs
    }

    fn wants_profiles(&self) -> bool {
        true
    }

    fn job(&mut self, job: &JobRecord) {
        self.jobs.push(Ended {
            name: job.name.to_string(),
            state: job.state,
            submit: job.submit,
            start: job.start,
            end: job.end,
            cores: members(job.resources),
            instance: job.instance.to_owned(),
            reason: job.reason.to_owned(),
        });
    }

    fn instance(&mut self, instance: &InstanceRecord) {
        self.shares.push(Share {
            name: instance.name.to_owned(),
            cores: members(instance.resources),
            nodes: instance.nodes,
            gpus: instance.gpus,
            memory: instance.memory,
            starts: instance.starts,
        });
    }
}

impl Records {
    fn job(&self, name: &str) -> &Ended {
        self.jobs.iter().find(|job| job.name == name).unwrap()
    }

    /// In seconds, in the order of the jobs' names.
    fn starts(&self) -> Vec<f64> {
        let mut jobs: Vec<&Ended> = self.jobs.iter().collect();
        jobs.sort_by_key(|job| (job.name.len(), &job.name));
        jobs.iter()
            .map(|job| job.start.map_or(-1.0, Time::as_secs_f64))
            .collect()
    }
}

/// A simulation under the `ideal` costs, with the files that it reads.
struct Scenario {
    simulation: Simulation,
    files: Vec<tempfile::NamedTempFile>,
}

impl Scenario {
    fn new(machine: &str, shape: &str, trace: &str) -> Scenario {
        Scenario::on(Machine::load(machine).unwrap(), shape, trace)
    }

    fn on(machine: Machine, shape: &str, trace: &str) -> Scenario {
        let mut files = Vec::new();
        let workload = Workload::load(&Scenario::file(&mut files, trace)).unwrap();
        let shape = if shape.contains("groups") {
            Scenario::file(&mut files, shape)
        } else {
            shape.to_owned()
        };
        let simulation =
            Simulation::new(Arc::new(machine), workload).shape(Shape::load(&shape).unwrap());
        Scenario { simulation, files }.with("cost", "ideal")
    }

    /// `count` one-core jobs, all submitted at time 0.
    fn bag(machine: &str, shape: &str, count: u64, seconds: f64) -> Scenario {
        let rows: String = (1..=count)
            .map(|id| format!("{id},0,{seconds},1\n"))
            .collect();
        Scenario::new(
            machine,
            shape,
            &format!("job_id,submit,runtime,cores\n{rows}"),
        )
    }

    fn file(files: &mut Vec<tempfile::NamedTempFile>, text: &str) -> String {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        files.push(file);
        files.last().unwrap().path().display().to_string()
    }

    fn with(mut self, key: &str, value: &str) -> Scenario {
        self.simulation.levels.set(key, value).unwrap();
        self
    }

    fn costing(mut self, field: &str, value: &str) -> Scenario {
        self.simulation.levels.tune(field, value).unwrap();
        self
    }

    fn events(mut self, rows: &str) -> Scenario {
        let source = Source::File(
            Scenario::file(&mut self.files, &format!("time,event,target\n{rows}")).into(),
        );
        self.simulation.failures.listed = Some((
            source.clone(),
            crate::workload::read_disruptions(&source).unwrap().into(),
        ));
        self
    }

    fn and(mut self, change: impl FnOnce(&mut Simulation)) -> Scenario {
        change(&mut self.simulation);
        self
    }

    fn try_run(&self) -> Result<(Records, Outcome), InputError> {
        let mut records = Records::default();
        let outcome = self.simulation.run_with(&mut records)?;
        Ok((records, outcome))
    }

    fn run(&self) -> Records {
        self.try_run().unwrap().0
    }

    fn makespan(&self) -> f64 {
        self.simulation.run().unwrap().makespan_s
    }
}
