//! All that it takes to start one tree in Flux.

use std::collections::BTreeSet;

use hiersim_base::time::Delay;
use hiersim_engine::{
    settings::{Setting, Simulation},
    workload::MachineSize,
};
use serde::Serialize;

use super::{
    forecast::{Prediction, Shares},
    limits::{self, Usage},
    nodes::MachineNodes,
    templates::{self, Template},
};
use crate::Error;

/// One tree, ready to be written as a batch script for Flux and Slurm, or as a file for flux-hierarchy.
pub struct LaunchPlan {
    /// As `--shape` takes it.
    pub shape: String,
    pub(super) pull_depth: u64,
    pub(super) tasks: TaskSettings,
    pub(super) machine: MachineNodes,
    /// What the script's directives ask for.
    pub(super) time_limit: Option<Delay>,
    /// Likewise. `None` if the machine has no partitions.
    pub(super) partition: Option<PartitionRequest>,
    /// Children come before their parents, so the root is last.
    pub(super) templates: Vec<Template>,
    pub(super) predicted: Prediction,
    /// What the simulation did and the script cannot. Each completes "The prediction assumes".
    pub(super) departures: BTreeSet<String>,
}

/// Where the tree's nodes are to be had.
pub(super) enum PartitionRequest {
    Slurm(String),
    FluxQueue(String),
    /// No one partition has them all, or its name is not fit for a directive.
    Unnamed,
}

/// The script's defaults for its tasks. `launch_script/options.py` reads this.
#[derive(Serialize)]
pub(super) struct TaskSettings {
    /// As it was typed, so that the script may be moved together with it.
    file: Option<String>,
    runtime_s: Option<f64>,
    cores_per_job: Option<u64>,
    nodes_per_job: Option<u64>,
    /// The bytes that a bare amount of memory counts.
    memory_unit: u64,
    /// The classes that are submitted first.
    pub(super) order: Vec<String>,
    chains_first: bool,
    retries: u8,
    bundle: u32,
}

impl TaskSettings {
    fn of(simulation: &Simulation) -> TaskSettings {
        let (workload, options) = (&simulation.workload, simulation.workload.options());
        TaskSettings {
            file: (workload.task_file().and_then(|path| path.to_str())).map(str::to_owned),
            runtime_s: options.runtime.map(Delay::as_secs_f64),
            cores_per_job: options.cores_per_job,
            nodes_per_job: options.nodes_per_job,
            memory_unit: MachineSize::of(simulation.machine.whole()).memory_unit,
            order: workload.order.0.clone(),
            chains_first: workload.finishes_chains_first(),
            retries: simulation.retries,
            bundle: simulation.bundle,
        }
    }
}

impl LaunchPlan {
    /// Each instance gets just the share that it has in the simulation. `queues` are those that the
    /// jobs name.
    pub(crate) fn new(
        simulation: &Simulation,
        queues: &[Option<&str>],
        predicted: Prediction,
        time_limit: Option<Delay>,
    ) -> Result<LaunchPlan, Error> {
        let (machine, shares) = (
            MachineNodes::of(&simulation.machine)?,
            Shares::of(simulation)?,
        );
        let (templates, mut departures) = templates::of(simulation, &machine, &shares)?;
        let is_tree = simulation.shape.instance_count() > 1;
        let lacks = |setting, value, has_drained| {
            !limits::can_run(
                setting,
                value,
                Usage {
                    is_tree,
                    has_drained,
                },
            )
        };
        let (resize, wide_jobs) = (simulation.resize.name(), simulation.wide_jobs.name());
        if lacks(Setting::Resize, resize, false) || lacks(Setting::WideJobs, wide_jobs, false) {
            departures.insert("that children shrink and grow, which Flux cannot do".to_owned());
        } else if lacks(Setting::WideJobs, wide_jobs, predicted.has_drained) {
            departures.insert(
                "that jobs too wide for any leaf run by draining, where the script rejects them"
                    .to_owned(),
            );
        }
        let site = simulation.machine.whole().site();
        let named = queues
            .iter()
            .filter_map(|queue| queue.or(site.default_partition()));
        let named = Vec::from_iter(named.flat_map(|list| list.split(',')).map(str::trim));
        let is_plain = |name: &&String| {
            name.chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        };
        let name = machine.partition_of(&templates[templates.len() - 1].nodes, &named);
        let partition = match name.filter(is_plain).cloned() {
            _ if !site.has_partitions() => None,
            Some(name) if site.has_queues() => Some(PartitionRequest::FluxQueue(name)),
            Some(name) => Some(PartitionRequest::Slurm(name)),
            None => Some(PartitionRequest::Unnamed),
        };
        Ok(LaunchPlan {
            partition,
            shape: simulation.shape.to_string(),
            pull_depth: simulation.pull_depth,
            tasks: TaskSettings::of(simulation),
            machine,
            time_limit,
            templates,
            predicted,
            departures,
        })
    }

    /// Where the tree in Flux will differ from the one that was simulated.
    pub fn warnings(&self) -> Vec<String> {
        let departures = self.departures.iter();
        let mut warnings =
            Vec::from_iter(departures.map(|what| format!("the prediction assumes {what}")));
        if matches!(self.partition, Some(PartitionRequest::Unnamed)) {
            warnings.push(format!(
                "the script names no partition or queue, as it found none that has all of its {} nodes, and an allocation comes from one; plan the tasks of each partition apart, with --nodes auto",
                self.root().nodes.len()
            ));
        }
        if self.predicted.rejected > 0 {
            warnings.push(format!(
            "no leaf can take {} of the jobs, and the tree that is written never drains, so submit those outside it",
            self.predicted.rejected
        ));
        }
        warnings
    }

    /// Escaped, as a line break in the name of a file would end the comment that it goes in.
    pub(super) fn shape_in_comment(&self) -> String {
        self.shape.escape_debug().to_string()
    }

    pub(super) fn root(&self) -> &Template {
        &self.templates[self.templates.len() - 1]
    }
}
