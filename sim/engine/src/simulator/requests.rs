//! The workload's distinct jobspecs, each compiled and given a number once for each access list.

mod access_lists;

use access_lists::AccessLists;
use hiersim_base::input::InputError;
use hiersim_resource::{
    jobspec::{Constraint, IdSet, Jobspec},
    matcher::{Access, Grant, Matcher, Request},
};
use rustc_hash::FxHashMap;

use super::{ids::InstanceId, instance::Instances, tree::Tree};
use crate::{
    policy::{DEVICE_TYPES, MemoryUnit},
    workload::{Job, Jobs},
};

pub(super) struct Requests {
    access_lists: AccessLists,
    compiled: Vec<Request>,
    needs: Vec<Needs>,
    /// By access list and jobspec id: an index of the two lists above.
    numbers: Vec<Vec<Option<u32>>>,
    has_lanes: bool,
    is_campaign: bool,
    /// Each with a number from 1 on, if the machine has partitions.
    partitions: FxHashMap<Constraint, u32>,
    /// The ranks of the nodes of each, in the order of those numbers.
    partition_ranks: Vec<IdSet>,
    pub(super) memory_unit: MemoryUnit,
}

#[derive(Clone)]
pub(super) struct Needs {
    /// The instances that its jobs may go to.
    pub(super) access_list: u32,
    /// Equal for requests with one constraint, on a machine with partitions. Otherwise it is 0.
    pub(super) partition: u32,
    /// The number of the same request, kept to the shares of those instances.
    wide: u32,
    /// What it takes on the idle machine, or else the least that it asks for.
    pub(super) cores: u32,
    /// Whether it asks for a number of nodes, as a task that gets an instance of its own does.
    pub(super) states_nodes: bool,
    /// The least that it asks for of each of the [`DEVICE_TYPES`].
    pub(super) devices: [u64; 2],
    /// As policies see them: its nodes on the idle machine, its GPUs and its megabytes.
    pub(super) shown: [u32; 3],
    /// What the machine lacks for it, if it can never run.
    pub(super) lacking: Option<String>,
    /// By subsystem, whether or not the matcher heeds it.
    pub(super) demands: Vec<(usize, u64)>,
}

impl Requests {
    /// `shares` are those of all instances but the root, in order.
    pub(super) fn new(
        tree: &Tree,
        instances: &Instances,
        shares: &[Grant],
        is_campaign: bool,
    ) -> Requests {
        let access_lists = AccessLists::new(tree, instances, shares);
        Requests {
            has_lanes: access_lists.differ()
                || instances.root().matcher().machine().has_partitions(),
            partitions: FxHashMap::default(),
            partition_ranks: Vec::new(),
            memory_unit: MemoryUnit::of(instances.root().matcher().machine()),
            access_lists,
            is_campaign,
            compiled: Vec::new(),
            needs: Vec::new(),
            numbers: Vec::new(),
        }
    }

    pub(super) fn number(
        &mut self,
        job: &Job,
        stream: &Jobs,
        root: &Matcher,
        tree: &Tree,
    ) -> Result<u32, InputError> {
        let (access_list, index) = (
            self.access_lists.of(job.labels, tree),
            job.jobspec.0 as usize,
        );
        if access_list as usize == self.numbers.len() {
            self.numbers.push(Vec::new());
        }
        let numbers = &mut self.numbers[access_list as usize];
        if let Some(&Some(number)) = numbers.get(index) {
            return Ok(number);
        }
        let (catalog, jobspec) = (root.catalog(), stream.jobspec(job.jobspec));
        let (request, mut needs) = match Request::new(catalog, jobspec) {
            // A file that names an unknown type has a mistake. A workload that wants GPUs from a
            // machine with none only has jobs that cannot run.
            Err(error) if jobspec.file.is_some() => return Err(error),
            Err(error) => (
                Request::for_share(catalog, Vec::new()),
                Needs::unmet(0, error.problem().to_owned()),
            ),
            Ok(request) => {
                let needs = Needs::of(&request, jobspec, root, self.memory_unit);
                (request, needs)
            }
        };
        needs.states_nodes = stream.states_nodes(job.jobspec);
        numbers.resize(numbers.len().max(index + 1), None);
        let number = self.compiled.len() as u32;
        numbers[index] = Some(number);
        let restricted = (self.access_lists.restriction(access_list))
            .map(|restriction| request.within(restriction));
        // What whole nodes come to depends on which the job can have.
        if catalog.machine.node_sizes().len() > 1
            && let Some(selection) =
                (restricted.as_ref()).and_then(|it| root.select_when_idle(it).0)
        {
            needs.cores = selection.core_count(catalog, root.graph()) as u32;
        }
        // The launch script cannot ask which nodes a task would get, and takes average ones.
        if self.is_campaign && needs.lacking.is_none() && stream.takes_whole_nodes(job.jobspec) {
            let (nodes, all) = (u64::from(needs.shown[0]), root.nodes().len() as u64);
            needs.cores = (nodes * u64::from(tree[InstanceId::ROOT].cores) / all.max(1)) as u32;
        }
        (needs.access_list, needs.wide) = (access_list, number + u32::from(restricted.is_some()));
        if let Some(constraint) = jobspec
            .constraint
            .as_ref()
            .filter(|_| catalog.machine.has_partitions())
        {
            let next = self.partitions.len() as u32 + 1;
            needs.partition = *self.partitions.entry(constraint.clone()).or_insert(next);
            if needs.partition == next {
                (self.partition_ranks).push(root.ranks_of(root.nodes_allowed(&request)));
            }
        }
        self.compiled.push(request);
        self.compiled.extend(restricted);
        self.needs.resize(self.compiled.len(), needs);
        Ok(number)
    }

    /// The request that a parent places when it runs the job itself.
    pub(super) fn as_wide(&self, number: u32) -> u32 {
        self.needs(number).wide
    }

    /// Whether the request's jobs may go to only some of the instances beneath a parent.
    pub(super) fn is_restricted_at(&self, number: u32, id: InstanceId) -> bool {
        self.has_accepts()
            && self.access_lists.access(self.needs(number).access_list, id) == Access::Partial
    }

    /// The section of a parent's children that the request's jobs may go to.
    pub(super) fn section(&self, number: u32, parent: InstanceId) -> u32 {
        self.access_lists
            .section(self.needs(number).access_list, parent)
    }

    /// Whether `accepts` or partitions tie jobs to some of the resources.
    pub(super) fn has_lanes(&self) -> bool {
        self.has_lanes
    }

    /// Whether any job so far is tied to a partition.
    pub(super) fn has_partitions(&self) -> bool {
        !self.partition_ranks.is_empty()
    }

    /// Of the nodes of a [`Needs::partition`]. `None` if that is every node.
    pub(super) fn ranks_of(&self, partition: u32) -> Option<&IdSet> {
        Some(&self.partition_ranks[partition.checked_sub(1)? as usize])
    }

    /// Whether any child accepts only some jobs.
    #[inline]
    pub(super) fn has_accepts(&self) -> bool {
        self.access_lists.differ()
    }

    /// Whether the labels of the request's jobs let them go to an instance.
    #[inline]
    pub(super) fn may_go_to(&self, number: u32, id: InstanceId) -> bool {
        !self.has_accepts()
            || self.access_lists.access(self.needs(number).access_list, id) != Access::Closed
    }

    /// By number.
    pub(super) fn all(&self) -> &[Request] {
        &self.compiled
    }

    pub(super) fn get(&self, number: u32) -> &Request {
        &self.compiled[number as usize]
    }

    pub(super) fn needs(&self, number: u32) -> &Needs {
        &self.needs[number as usize]
    }
}

impl Needs {
    fn of(request: &Request, jobspec: &Jobspec, root: &Matcher, unit: MemoryUnit) -> Needs {
        let catalog = root.catalog();
        let Some(selection) = root.select_when_idle(request).0 else {
            return Needs::unmet(request.least(catalog.core), root.why_never(request));
        };
        let subsystem = |name| catalog.machine.require_subsystem(name).ok();
        let devices = DEVICE_TYPES.map(|name| request.least(catalog.machine.kind_named(name)));
        let nodes = selection.nodes(catalog, root.graph()).len() as u64;
        let shown = [nodes, devices[0], unit.megabytes(devices[1])];
        Needs {
            access_list: 0,
            partition: 0,
            wide: 0,
            cores: selection.core_count(catalog, root.graph()) as u32,
            states_nodes: false,
            devices,
            shown: shown.map(|amount| amount.try_into().unwrap_or(u32::MAX)),
            lacking: None,
            demands: (jobspec.demands.iter())
                .filter_map(|demand| Some((subsystem(&demand.subsystem)?, demand.per_node)))
                .collect(),
        }
    }

    fn unmet(cores: u64, lacking: String) -> Needs {
        Needs {
            access_list: 0,
            partition: 0,
            wide: 0,
            cores: cores.try_into().unwrap_or(u32::MAX),
            states_nodes: false,
            devices: [0; 2],
            shown: [0; 3],
            lacking: Some(lacking),
            demands: Vec::new(),
        }
    }
}
