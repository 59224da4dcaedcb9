//! Turns what a log says of a job into a jobspec for one machine: its partition into a constraint,
//! its CPUs into cores, and its memory into grains.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use hiersim_base::input::InputError;
use hiersim_resource::{
    jobspec::{Constraint, Jobspec},
    machine::{NodeKind, Partition, Site},
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    fractions::Surplus,
    memory::{Memory, MemoryUnit, Per},
    row::Row,
    spread::Nodes,
    survey::Survey,
};
use crate::workload::{
    JobspecId, MachineSize, TaskSize,
    grain::{Grain, amounts_of},
    size::{Jobspecs, Size},
};

/// In some logs every job has its own amount of memory.
const MOST_REMEMBERED: usize = 100_000;

/// All that decides the jobspec of a job, or of one of its components.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Logged {
    size: Size,
    memory: Memory,
    /// Empty unless the machine has partitions.
    queue: &'static str,
    /// That of the first node that it ran on, if that is known and the machine's nodes differ in it.
    threads: Option<u64>,
}

pub(super) struct Requests {
    machine: MachineSize,
    /// Its kinds count memory in the grain.
    site: Arc<Site>,
    grain: Grain,
    pub(super) has_memory: bool,
    is_campaign: bool,
    counts_cpus: bool,
    has_mixed_threads: bool,
    /// By queue. That of jobs with none has the empty name.
    partitions: FxHashMap<&'static str, Partition>,
    by_log: FxHashMap<SmallVec<[Logged; 1]>, (JobspecId, Surplus)>,
    /// By queue and number of nodes: that of such jobs so far.
    surpluses: FxHashMap<(&'static str, u64), Surplus>,
    by_result: FxHashMap<(Size, Jobspec), JobspecId>,
    pub(super) jobspecs: Jobspecs,
    pub(super) notes: Vec<String>,
}

/// What the site's log counts for each core.
fn threads(kind: &NodeKind) -> u64 {
    kind.cpus.div_ceil(kind.size.cores.max(1))
}

impl Requests {
    pub(super) fn new(
        survey: &Survey,
        machine: &MachineSize,
        grain: Grain,
    ) -> Result<Requests, InputError> {
        let site = match amounts_of(machine) {
            Some(site) => Arc::new(site.with_grain(grain.bytes)),
            None => machine.site.clone().unwrap_or_default(),
        };
        let conventions = &survey.conventions;
        let kinds = site.whole().kinds;
        let stated_processors = conventions.processors.or(conventions.nodes);
        let mut requests = Requests {
            machine: machine.clone(),
            grain,
            has_memory: machine.memory > 0 || site.megabytes() > 0,
            is_campaign: conventions.is_campaign,
            counts_cpus: conventions.counts_cpus && stated_processors != Some(machine.cores),
            has_mixed_threads: (kinds.windows(2))
                .any(|pair| threads(&pair[0]) != threads(&pair[1])),
            partitions: FxHashMap::default(),
            by_log: FxHashMap::default(),
            surpluses: FxHashMap::default(),
            by_result: FxHashMap::default(),
            jobspecs: Jobspecs::new(machine, grain),
            notes: Vec::new(),
            site,
        };
        requests.find_partitions(survey)?;
        Ok(requests)
    }

    fn find_partitions(&mut self, survey: &Survey) -> Result<(), InputError> {
        let (site, conventions) = (&self.site, &survey.conventions);
        let mut unknown = BTreeMap::new();
        for (&queue, &rows) in survey.queues.iter().filter(|_| site.has_partitions()) {
            let partition = match self.partition_named(queue)? {
                Some(partition) => partition,
                None if conventions.numbers_queues => site.whole(),
                None => {
                    unknown.insert(queue, rows);
                    nowhere(queue)
                }
            };
            self.partitions.insert(queue, partition);
        }
        let names_queues = !survey.queues.is_empty() && !conventions.numbers_queues;
        let usual = if names_queues || conventions.lists_submissions {
            site.partition("")?
        } else {
            site.whole()
        };
        self.partitions.insert("", usual);
        if !unknown.is_empty() {
            let names: Vec<_> = unknown.keys().map(|name| format!("`{name}`")).collect();
            self.notes.push(format!(
                "the machine has no partition or queue {}, so {} of the trace's jobs are rejected; add it to the machine, or let jobs run on any node with --columns queue=",
                names[..names.len().min(10)].join(", "),
                unknown.values().sum::<u64>()
            ));
        }
        Ok(())
    }

    /// Of a list with commas, those that the machine has.
    fn partition_named(&self, queue: &str) -> Result<Option<Partition>, InputError> {
        let mut known = Vec::new();
        for name in queue.split(',').map(str::trim) {
            let all = || self.site.partition_names();
            let whole: Vec<_> = match name.strip_suffix('+') {
                Some(kept) if all().all(|other| other != name) => {
                    all().filter(|other| other.starts_with(kept)).collect()
                }
                _ => all().filter(|&other| other == name).collect(),
            };
            if whole.len() > 1 {
                return Err(InputError::new(
                    format!(
                        "partition `{name}` is cut short, and may be any of {}",
                        whole.join(", ")
                    ),
                    "save the log with `sacct -P`, or widen the column, as in -o Partition%30",
                ));
            }
            known.extend(whole);
        }
        let partition = (!known.is_empty()).then(|| self.site.partition(&known.join(",")));
        partition.transpose()
    }

    pub(super) fn jobspec_of(&mut self, row: &Row) -> JobspecId {
        let rows = std::iter::once(row).chain(&row.later_components);
        let mut logged: SmallVec<[Logged; 1]> = rows.map(|row| self.logged(row)).collect();
        let (id, surplus) = self.rounded_up(&logged);
        let nodes = logged[0].size.nodes.max(1);
        let spare = (self.surpluses.entry((logged[0].queue, nodes)).or_default())
            .carry(surplus, self.grain.bytes);
        if spare == 0 {
            return id;
        }
        let on_each = self.jobspecs.size(id).memory.div_ceil(nodes);
        let grains = on_each.saturating_sub(spare).saturating_mul(nodes);
        logged[0].memory = Memory::new(grains as f64, MemoryUnit::of(self.grain.bytes, Per::Job));
        self.rounded_up(&logged).0
    }

    fn rounded_up(&mut self, logged: &[Logged]) -> (JobspecId, Surplus) {
        if let Some(&known) = self.by_log.get(logged) {
            return known;
        }
        let result = joined(logged.iter().map(|logged| self.request(logged)).collect());
        let surplus = match (logged, self.partitions.get(logged[0].queue)) {
            ([only], Some(partition)) if !self.grain.is_exact && !self.is_campaign => {
                let nodes = only.size.nodes.max(1);
                let bytes = (only.memory).bytes(nodes, only.size.cores, self.machine.memory_unit);
                Surplus::of(&result.0, bytes, partition, self.grain.bytes)
            }
            _ => Surplus::default(),
        };
        let id = *(self.by_result.entry(result)).or_insert_with_key(|(size, jobspec)| {
            self.jobspecs.push(size.clone(), jobspec.clone())
        });
        if self.by_log.len() == MOST_REMEMBERED {
            self.by_log.clear();
        }
        self.by_log
            .insert(logged.iter().cloned().collect(), (id, surplus));
        (id, surplus)
    }

    fn logged(&self, row: &Row) -> Logged {
        let host = row.host.as_deref().filter(|_| self.has_mixed_threads);
        let queue = (row.job.labels.queue()).filter(|_| self.site.has_partitions());
        let memory = Some(row.memory).filter(|_| self.has_memory);
        Logged {
            size: row.size.clone(),
            memory: memory.unwrap_or_default(),
            queue: queue.unwrap_or(""),
            threads: (host.and_then(|host| self.site.kind_of_host(host))).map(threads),
        }
    }

    fn request(&self, logged: &Logged) -> (Size, Jobspec) {
        // A streamed file may have gained a queue since it was checked.
        let partition = self.partitions.get(logged.queue).cloned();
        let partition = partition.unwrap_or_else(|| nowhere(logged.queue));
        let (size, jobspec, fits) = self.request_in(&partition, logged);
        if fits || !logged.queue.is_empty() || partition.constraint.is_none() {
            return (size, jobspec);
        }
        // It cannot have been meant for the default partition.
        let (size, jobspec, _) = self.request_in(&self.site.whole(), logged);
        (size, jobspec)
    }

    /// Also tells whether it fits. Where the nodes differ in their threads and the log does not say
    /// which it ran on, a job has as many cores as it may have had.
    fn request_in(&self, partition: &Partition, logged: &Logged) -> (Size, Jobspec, bool) {
        if self.is_campaign {
            let size = TaskSize::of(&logged.size, logged.memory, &self.machine);
            return size.jobspec_in(partition, &self.machine);
        }
        // Other partitions may state their memory where this one does not.
        let is_unstated = partition.constraint.is_some()
            && partition
                .kinds
                .iter()
                .all(|kind| kind.size.memory == 0 && kind.megabytes.is_none());
        let memory = if is_unstated {
            Memory::default()
        } else {
            logged.memory
        };
        let on = |partition: &Partition, threads: u64| {
            let size = &logged.size;
            let cores = (size.cores.div_ceil(threads)).max(size.nodes.min(size.cores));
            let size = Size {
                cores,
                ..size.clone()
            };
            let nodes = Nodes::new(partition, &self.machine, self.grain);
            let unit = self.machine.memory_unit;
            let copies = nodes.count_for(&size, 0);
            nodes.request(size, memory.bytes(copies, logged.size.cores, unit))
        };
        let mut counts: Vec<u64> = partition.kinds.iter().map(threads).collect();
        counts.sort_unstable();
        counts.dedup();
        let Some(&fewest) = counts.first().filter(|_| self.counts_cpus) else {
            return on(partition, 1);
        };
        let as_logged = (logged.threads.filter(|count| counts.contains(count)))
            .map(|count| on(&partition.only(|kind| threads(kind) == count), count.max(1)));
        let others = (counts.iter())
            .map(|&count| on(&partition.only(|kind| threads(kind) >= count), count.max(1)));
        let across = || {
            let most = counts[counts.len() - 1];
            let tries = (fewest.max(1)..=most).map(|count| on(partition, count));
            tries.into_iter().find(|&(_, _, fits)| fits)
        };
        (as_logged
            .into_iter()
            .chain(others)
            .find(|&(_, _, fits)| fits))
        .or_else(across)
        .unwrap_or_else(|| on(partition, fewest.max(1)))
    }
}

/// For a partition that the machine lacks. The constraint names it in the reason for rejection.
fn nowhere(queue: &str) -> Partition {
    let named = Constraint::Property {
        name: queue.to_owned(),
        present: true,
    };
    let never = Constraint::Not(Box::new(Constraint::All(Vec::new())));
    Partition {
        constraint: Some(Constraint::All(vec![named, never])),
        kinds: Vec::new(),
    }
}

/// The components of a heterogeneous job, as one job.
fn joined(mut parts: Vec<(Size, Jobspec)>) -> (Size, Jobspec) {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    // The hardest to place choose their nodes first.
    parts.sort_by_key(|(size, _)| {
        Reverse([size.gpus, size.cores, size.memory].map(|total| total / size.nodes.max(1)))
    });
    let sum = |of: fn(&Size) -> u64| {
        (parts.iter().map(|(size, _)| of(size))).fold(0, u64::saturating_add)
    };
    let size = Size {
        nodes: sum(|size| size.nodes),
        cores: sum(|size| size.cores),
        gpus: sum(|size| size.gpus),
        memory: sum(|size| size.memory),
        demands: Vec::new(),
    };
    let components = parts.into_iter().map(|(_, jobspec)| jobspec).collect();
    let jobspec = size.jobspec_of_components(components);
    (size, jobspec)
}
