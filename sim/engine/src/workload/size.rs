//! What a job asks for, in totals, and the jobspec that says so.

use std::sync::Arc;

use hiersim_resource::{
    jobspec::{Constraint, Demand, Jobspec, Resource},
    machine::{Machine, NodeKind, NodeSize, Site},
};
use rustc_hash::FxHashMap;

use super::{
    grain::Grain,
    job::{Job, JobspecId},
    trace::{GIGABYTE, bytes_in},
};

/// All that a workload knows of a machine, so that a shape can never change the jobs.
#[derive(Clone, Debug)]
pub struct MachineSize {
    pub nodes: u64,
    pub cores: u64,
    pub gpus: u64,
    pub memory: u64,
    /// The bytes that `memory` counts in.
    pub memory_unit: u64,
    /// How many nodes there are of each size, unless they are all alike.
    pub unlike_nodes: Option<Arc<[(NodeSize, u64)]>>,
    /// Its partitions and kinds of node, against which a log is read.
    pub site: Option<Arc<Site>>,
}

impl MachineSize {
    pub fn of(machine: &Machine) -> MachineSize {
        let sizes = machine.node_sizes();
        let memory = machine
            .kind_named("memory")
            .and_then(|kind| (machine.vertices()).find(|&vertex| machine.kind(vertex) == kind));
        let memory_unit = memory.and_then(|vertex| bytes_in(&machine.template(vertex).unit));
        MachineSize {
            memory_unit: memory_unit.unwrap_or(GIGABYTE),
            site: Some(machine.site()),
            unlike_nodes: (sizes.len() > 1).then(|| sizes.clone().into_iter().collect()),
            nodes: machine.total("node"),
            cores: machine.total("core"),
            gpus: machine.total("gpu"),
            memory: machine.total("memory"),
        }
    }

    /// That of some of its nodes.
    pub(super) fn of_only(&self, kinds: &[NodeKind]) -> MachineSize {
        let total =
            |of: fn(&NodeSize) -> u64| kinds.iter().map(|kind| of(&kind.size) * kind.count).sum();
        let sizes = kinds.iter().map(|kind| (kind.size, kind.count));
        MachineSize {
            nodes: total(|_| 1),
            cores: total(|size| size.cores),
            gpus: total(|size| size.gpus),
            memory: total(|size| size.memory),
            unlike_nodes: (kinds.len() > 1).then(|| sizes.collect()),
            ..self.clone()
        }
    }

    /// The fewest nodes that can each hold an equal part of a job's cores and GPUs.
    fn fewest_nodes_for(&self, cores: u64, gpus: u64) -> u64 {
        let among_unlike = self.unlike_nodes.as_ref().and_then(|sizes| {
            (1..=self.nodes).find(|&nodes| {
                let fits = |size: &NodeSize| {
                    size.cores >= cores.div_ceil(nodes) && size.gpus >= gpus.div_ceil(nodes)
                };
                let fitting = sizes.iter().filter(|(size, _)| fits(size));
                fitting.map(|(_, count)| count).sum::<u64>() >= nodes
            })
        });
        let for_cores = self.nodes_holding(cores, self.cores);
        among_unlike.unwrap_or(for_cores.max(self.nodes_holding(gpus, self.gpus)).max(1))
    }

    /// How many average nodes hold `wanted` of a resource of which the machine has `total`.
    fn nodes_holding(&self, wanted: u64, total: u64) -> u64 {
        match total {
            0 => 1,
            _ => wanted.div_ceil(total.div_ceil(self.nodes.max(1))),
        }
    }
}

/// Totals for the whole job. Zero means that it does not ask.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Size {
    pub(super) nodes: u64,
    pub(super) cores: u64,
    pub(super) gpus: u64,
    pub(super) memory: u64,
    /// A subsystem, and the amount that each node draws from it.
    pub(super) demands: Vec<(Arc<str>, u64)>,
}

impl Size {
    pub(super) fn of_cores(cores: u64) -> Size {
        Size {
            cores,
            ..Size::default()
        }
    }

    /// The least that a jobspec file asks for.
    pub(super) fn of_jobspec(jobspec: &Jobspec) -> Size {
        let total = |type_name| total_of(type_name, &jobspec.resources);
        let demands = jobspec.demands.iter();
        Size {
            nodes: total("node"),
            cores: total("core"),
            gpus: total("gpu"),
            memory: total("memory"),
            demands: demands
                .map(|demand| (demand.subsystem.as_str().into(), demand.per_node))
                .collect(),
        }
    }

    pub(super) fn exceeds(&self, machine: &MachineSize) -> bool {
        self.nodes > machine.nodes || self.cores > machine.cores
    }

    /// The cores that it keeps from other jobs, taking whole nodes to be average ones.
    pub(super) fn cores_on(&self, machine: &MachineSize) -> f64 {
        match (self.nodes, self.cores) {
            (0, cores) => cores as f64,
            (nodes, 0) => nodes as f64 * machine.cores as f64 / machine.nodes.max(1) as f64,
            (nodes, cores) => cores.max(nodes) as f64,
        }
    }

    /// Those it states, or else the fewest that hold its cores and GPUs.
    pub(super) fn nodes_on(&self, machine: &MachineSize) -> u64 {
        match self.nodes {
            0 => machine.fewest_nodes_for(self.cores, self.gpus),
            nodes => nodes,
        }
    }

    fn is_only_cores(&self) -> bool {
        (self.nodes, self.gpus, self.memory) == (0, 0, 0) && self.demands.is_empty()
    }

    /// Rounded up so that every node has the same cores and GPUs, as a request for nodes has.
    pub(super) fn evened(&self, machine: &MachineSize) -> Size {
        let nodes = if self.is_only_cores() {
            1
        } else {
            self.nodes_on(machine)
        };
        let even = |total: u64| total.div_ceil(nodes).saturating_mul(nodes);
        Size {
            cores: even(self.cores),
            gpus: even(self.gpus),
            ..self.clone()
        }
    }

    /// Whether its cores or GPUs do not divide among the nodes.
    pub(super) fn is_uneven_on(&self, nodes: u64) -> bool {
        self.cores > nodes && !self.cores.is_multiple_of(nodes) || !self.gpus.is_multiple_of(nodes)
    }

    /// Whether it asks for its totals on any nodes, and not for a part on each.
    pub(super) fn is_loose(&self, is_uneven: bool) -> bool {
        is_uneven && self.cores > 0 && self.demands.is_empty()
    }

    /// Its totals are those of the `components`, which must each be placed.
    pub(super) fn jobspec_of_components(&self, components: Vec<Jobspec>) -> Jobspec {
        let totals = [
            ("core", self.cores.max(self.nodes)),
            ("gpu", self.gpus),
            ("memory", self.memory),
        ];
        let asked = totals.into_iter().filter(|&(_, total)| total > 0);
        let constraints = components.iter().map(|part| part.constraint.clone());
        Jobspec {
            constraint: constraints.collect::<Option<_>>().map(Constraint::Any),
            components,
            ..Jobspec::of(
                asked
                    .map(|(name, total)| Resource::exclusive(name, total))
                    .collect(),
            )
        }
    }

    /// A request for nodes asks the same of each, so an uneven one asks for exactly its totals, on
    /// any nodes.
    pub(super) fn jobspec_on(&self, nodes: u64, is_uneven: bool) -> Jobspec {
        let is_loose = self.is_loose(is_uneven);
        let sharers = if is_loose { 1 } else { nodes };
        let parts: Vec<_> = [
            ("core", self.cores),
            ("gpu", self.gpus),
            ("memory", self.memory),
        ]
        .into_iter()
        .filter(|&(_, total)| total > 0)
        .map(|(type_name, total)| Resource::exclusive(type_name, total.div_ceil(sharers)))
        .collect();
        if is_loose && !self.is_only_cores() {
            let cores = Resource::exclusive("core", self.cores.max(self.nodes));
            return Jobspec::of(
                [cores]
                    .into_iter()
                    .chain(parts.into_iter().skip(1))
                    .collect(),
            );
        }
        let node = Resource::exclusive("node", nodes);
        // No slots: one forms at the first vertex that has such children, and misses any deeper.
        // Demands are drawn by nodes, so a job that has them must name its nodes.
        let resource = match (self.nodes, self.cores, parts.len()) {
            (0, cores @ 1.., 1) if self.is_only_cores() => Resource::exclusive("core", cores),
            (_, 0, 0) => node,
            (_, 0, _) => node.holding_at_any_depth(parts),
            _ => Resource::shared("node", nodes).holding_at_any_depth(parts),
        };
        let demands = self.demands.iter().filter(|&&(_, amount)| amount > 0);
        Jobspec {
            demands: demands
                .map(|(subsystem, amount)| Demand {
                    subsystem: subsystem.to_string(),
                    per_node: *amount,
                    line: 0,
                })
                .collect(),
            ..Jobspec::of(vec![resource])
        }
    }
}

fn total_of(type_name: &str, resources: &[Resource]) -> u64 {
    let of_one = |resource: &Resource| {
        if resource.type_name == type_name {
            resource.count.min()
        } else {
            resource
                .count
                .min()
                .saturating_mul(total_of(type_name, &resource.with))
        }
    };
    resources.iter().map(of_one).fold(0, u64::saturating_add)
}

/// The distinct jobspecs of one stream of jobs.
#[derive(Clone, Debug)]
pub(super) struct Jobspecs {
    machine: MachineSize,
    /// What the entries count memory in.
    grain: Grain,
    entries: Vec<(Size, Jobspec)>,
    ids: FxHashMap<Size, JobspecId>,
}

impl Jobspecs {
    pub(super) fn new(machine: &MachineSize, grain: Grain) -> Jobspecs {
        Jobspecs {
            machine: machine.clone(),
            grain,
            entries: Vec::new(),
            ids: FxHashMap::default(),
        }
    }

    /// Whether its grain is finer than the machine's unit.
    pub(super) fn is_divided(&self) -> bool {
        self.grain.bytes < self.machine.memory_unit
    }

    /// For a size that a definition requests. If the unit is divided, its memory is in bytes.
    pub(super) fn intern_evened(&mut self, size: &Size) -> JobspecId {
        if let Some(&id) = self.ids.get(size) {
            return id;
        }
        let mut asked = size.evened(&self.machine);
        let nodes = asked.nodes_on(&self.machine);
        if self.is_divided() {
            asked.memory = self.grain.count_on_each(size.memory, nodes);
        }
        let jobspec = asked.jobspec_on(nodes, asked.is_uneven_on(nodes));
        let id = self.push(asked, jobspec);
        self.ids.insert(size.clone(), id);
        id
    }

    pub(super) fn add_file(&mut self, jobspec: &Jobspec) -> JobspecId {
        self.push(Size::of_jobspec(jobspec), jobspec.clone())
    }

    pub(super) fn push(&mut self, size: Size, jobspec: Jobspec) -> JobspecId {
        self.entries.push((size, jobspec));
        // The limit on jobs keeps this within `u32`.
        JobspecId(self.entries.len() as u32 - 1)
    }

    pub(super) fn jobspec(&self, id: JobspecId) -> &Jobspec {
        &self.entries[id.0 as usize].1
    }

    pub(super) fn size(&self, id: JobspecId) -> &Size {
        &self.entries[id.0 as usize].0
    }

    /// The total, in the machine's unit. `None` if it asks for none.
    pub(super) fn memory(&self, id: JobspecId) -> Option<f64> {
        let (grains, unit) = (self.size(id).memory, self.machine.memory_unit);
        (grains > 0).then(|| grains as f64 * (self.grain.bytes as f64 / unit as f64))
    }

    /// The core-seconds that a job offers. One that is larger than the machine offers none.
    pub(super) fn work(&self, job: &Job) -> f64 {
        let size = self.size(job.jobspec);
        if size.exceeds(&self.machine) {
            return 0.0;
        }
        let held = job
            .limit
            .map_or(job.runtime, |limit| limit.min(job.runtime));
        size.cores_on(&self.machine) * held.as_secs_f64()
    }
}
