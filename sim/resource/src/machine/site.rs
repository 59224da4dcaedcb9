//! What a site's files say beyond the graph: its partitions, how its log counts, and its policies.

use std::{collections::BTreeMap, sync::Arc};

use hiersim_base::input::{InputError, suggest};
use rustc_hash::FxHashMap;

use super::{
    graph::{Machine, NodeSize, ResourceType},
    hosts::{BYTES_PER_MB, Host},
};
use crate::jobspec::{Constraint, IdSet};

/// All that is needed to read a site's log against its machine.
#[derive(Clone, Debug, Default)]
pub struct Site {
    kinds: Vec<NodeKind>,
    /// By host name: an index of `kinds`.
    host_kinds: FxHashMap<String, usize>,
    partitions: Partitions,
    pub(super) settings: Vec<SiteSetting>,
    /// The bytes that its kinds count memory in, if that is not as it was read.
    pub(super) grain: Option<u64>,
}

/// The value that a site's scheduler has for one of a run's settings.
#[derive(Clone, Debug)]
pub struct SiteSetting {
    /// As in a study.
    pub key: &'static str,
    /// An error if a run cannot do as the site does, and so must be told what to do.
    pub(super) value: Result<String, InputError>,
    pub(super) file: String,
    pub(super) line: u64,
}

impl SiteSetting {
    pub fn value(&self) -> Result<&String, InputError> {
        (self.value.as_ref()).map_err(|error| self.locate(error.clone()))
    }

    pub fn locate(&self, error: InputError) -> InputError {
        error.at_line(self.line).in_file(&self.file)
    }
}

/// Slurm's partitions, or Flux's queues.
#[derive(Clone, Debug, Default)]
pub(super) struct Partitions {
    /// By name: the ranks of its nodes, in ascending order.
    pub(super) ranks: BTreeMap<String, IdSet>,
    pub(super) default: Option<String>,
    pub(super) are_queues: bool,
}

/// Nodes that are alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeKind {
    pub size: NodeSize,
    pub count: u64,
    /// What the site's log counts for all of one node's cores. Slurm may count hardware threads.
    pub cpus: u64,
    /// One node's memory before rounding, if the site's files state it.
    pub megabytes: Option<u64>,
    /// `None` on a machine that is not a list of hosts.
    ranks: Option<IdSet>,
}

/// The nodes that some jobs may use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partition {
    /// `None` if that is every node.
    pub constraint: Option<Constraint>,
    pub kinds: Vec<NodeKind>,
}

impl NodeKind {
    /// The vertices of `grain` bytes that a job holds on such a node, if it fits. They are rounded up,
    /// unless only the rounding would take a job over its cores' part of the node's memory.
    pub fn memory_for(&self, megabytes: u64, cores: u64, grain: u64) -> Option<u64> {
        let installed = self.megabytes.filter(|&all| megabytes <= all)?;
        let node_cores = self.size.cores.max(1);
        let part_of = |all: u64| all.saturating_mul(cores.min(node_cores)) / node_cores;
        let most = if megabytes <= part_of(installed) {
            part_of(self.size.memory)
        } else {
            self.size.memory
        };
        Some((megabytes * BYTES_PER_MB).div_ceil(grain).min(most))
    }

    fn among(&self, wanted: &IdSet) -> Option<NodeKind> {
        let ranks = self.ranks.as_ref()?;
        let ranks = ranks.without(&ranks.without(wanted));
        (ranks.count() > 0).then(|| NodeKind {
            count: ranks.count(),
            ranks: Some(ranks),
            ..*self
        })
    }
}

impl Partition {
    pub fn overlaps(&self, other: &Partition) -> bool {
        let mut of_other = other.kinds.iter().filter_map(|kind| kind.ranks.as_ref());
        of_other.any(|ranks| self.kinds.iter().any(|kind| kind.among(ranks).is_some()))
    }

    /// Those of its nodes whose kind passes a test.
    pub fn only(&self, keep: impl Fn(&NodeKind) -> bool) -> Partition {
        let kinds: Vec<NodeKind> = self.kinds.iter().filter(|k| keep(k)).cloned().collect();
        let ranks = (kinds.iter()).try_fold(IdSet::default(), |all, kind| {
            Some(all.merged(kind.ranks.as_ref()?))
        });
        let narrower = ranks.filter(|_| kinds.len() < self.kinds.len());
        Partition {
            constraint: (narrower.map(Constraint::Ranks)).or_else(|| self.constraint.clone()),
            kinds,
        }
    }
}

impl Site {
    /// `machine` was assembled from `hosts`.
    pub(super) fn of_hosts(machine: &Machine, hosts: &[Host], partitions: Partitions) -> Site {
        let mut site = Site {
            partitions,
            ..Site::default()
        };
        let (mut indices, mut ranks) = (BTreeMap::new(), Vec::new());
        for (host, size) in hosts.iter().zip(machine.size_of_each_node()) {
            let (cpus, megabytes) = (host.cpus.unwrap_or(size.cores), host.megabytes);
            let index = *indices.entry((size, cpus, megabytes)).or_insert_with(|| {
                site.kinds.push(NodeKind {
                    size,
                    count: 0,
                    cpus,
                    megabytes,
                    ranks: None,
                });
                ranks.push(Vec::new());
                ranks.len() - 1
            });
            ranks[index].push(host.rank as u64);
            site.host_kinds.insert(host.name.clone(), index);
        }
        for (kind, ranks) in site.kinds.iter_mut().zip(ranks) {
            kind.count = ranks.len() as u64;
            kind.ranks = Some(IdSet::sorted(ranks));
        }
        site
    }

    /// Of all its nodes. 0 unless its files state memory as an amount.
    pub fn megabytes(&self) -> u64 {
        let of_kind = |kind: &NodeKind| kind.megabytes.unwrap_or(0) * kind.count;
        self.kinds.iter().map(of_kind).sum()
    }

    /// The same, with each stated amount of memory counted in `grain` bytes, rounded down.
    pub fn with_grain(&self, grain: u64) -> Site {
        let mut site = self.clone();
        for kind in &mut site.kinds {
            if let Some(megabytes) = kind.megabytes {
                kind.size.memory = megabytes * BYTES_PER_MB / grain;
                site.grain = Some(grain);
            }
        }
        site
    }

    /// What is left of it on the nodes of these ranks. A partition that has none of them is gone.
    pub(super) fn of_only(&self, kept: &IdSet) -> Site {
        let kinds = Vec::from_iter(self.kinds.iter().map(|kind| kind.among(kept)));
        let host_kinds = self.host_kinds.iter().filter_map(|(name, &index)| {
            kinds[index].as_ref()?;
            Some((name.clone(), kinds[..index].iter().flatten().count()))
        });
        let mut partitions = self.partitions.clone();
        partitions.ranks.retain(|_, ranks| {
            *ranks = ranks.without(&ranks.without(kept));
            ranks.count() > 0
        });
        (partitions.default).take_if(|name| !partitions.ranks.contains_key(name));
        Site {
            host_kinds: host_kinds.collect(),
            kinds: kinds.into_iter().flatten().collect(),
            partitions,
            settings: self.settings.clone(),
            grain: self.grain,
        }
    }

    /// Whether a job that names no partition may have the node of this rank.
    pub(super) fn is_usual(&self, rank: i32) -> bool {
        let default = self.partitions.default.as_deref();
        default.is_none_or(|default| self.partitions_of(rank).any(|name| name == default))
    }

    pub(super) fn kind_of_rank(&self, rank: i32) -> Option<&NodeKind> {
        let rank = u64::try_from(rank).ok()?;
        let has_node = |ranks: &IdSet| ranks.contains(rank);
        (self.kinds.iter()).find(|kind| kind.ranks.as_ref().is_some_and(has_node))
    }

    pub fn has_partitions(&self) -> bool {
        !self.partitions.ranks.is_empty()
    }

    /// Whether its partitions are Flux's queues, and not Slurm's.
    pub fn has_queues(&self) -> bool {
        self.partitions.are_queues
    }

    /// That of a job which names none.
    pub fn default_partition(&self) -> Option<&str> {
        self.partitions.default.as_deref()
    }

    pub fn partition_names(&self) -> impl Iterator<Item = &str> {
        self.partitions.ranks.keys().map(String::as_str)
    }

    /// Every node.
    pub fn whole(&self) -> Partition {
        Partition {
            constraint: None,
            kinds: self.kinds.clone(),
        }
    }

    /// The nodes of a partition, of the default one if `names` is empty, or of any in a list with
    /// commas. On a machine that has no partitions, a name is only a label.
    pub fn partition(&self, names: &str) -> Result<Partition, InputError> {
        let Partitions { ranks, default, .. } = &self.partitions;
        let stated = Some(names.trim()).filter(|names| !names.is_empty());
        let Some(names) = (stated.or(default.as_deref())).filter(|_| self.has_partitions()) else {
            return Ok(self.whole());
        };
        let mut wanted = IdSet::default();
        for name in names.split(',').map(str::trim) {
            wanted = wanted.merged(ranks.get(name).ok_or_else(|| {
                InputError::new(
                    format!("the machine has no partition or queue `{name}`"),
                    suggest(name, ranks.keys().map(String::as_str)),
                )
            })?);
        }
        let kinds: Vec<NodeKind> = self.kinds.iter().filter_map(|k| k.among(&wanted)).collect();
        Ok(Partition {
            constraint: (kinds != self.kinds).then_some(Constraint::Ranks(wanted)),
            kinds,
        })
    }

    /// The names of those that have the node of this rank.
    pub fn partitions_of(&self, rank: i32) -> impl Iterator<Item = &str> {
        let has_node = move |ranks: &IdSet| u64::try_from(rank).is_ok_and(|r| ranks.contains(r));
        let all = self.partitions.ranks.iter();
        all.filter_map(move |(name, ranks)| has_node(ranks).then_some(&**name))
    }

    pub fn kind_of_host(&self, name: &str) -> Option<&NodeKind> {
        Some(&self.kinds[*self.host_kinds.get(name)?])
    }
}

impl Machine {
    pub(super) fn at(self, site: Site) -> Machine {
        let site = Some(Arc::new(site));
        Machine { site, ..self }
    }

    #[doc(hidden)]
    pub fn has_partitions(&self) -> bool {
        self.site.as_ref().is_some_and(|site| site.has_partitions())
    }

    /// The type whose vertices stand for the units of an amount, and not for things.
    pub(crate) fn amount_kind(&self) -> Option<ResourceType> {
        let has_memory = |site: &Arc<Site>| site.kinds.iter().any(|kind| kind.megabytes.is_some());
        self.kind_named("memory")
            .filter(|_| self.site.as_ref().is_some_and(has_memory))
    }

    /// The defaults of runs on this machine.
    #[doc(hidden)]
    pub fn settings(&self) -> &[SiteSetting] {
        self.site.as_ref().map_or(&[], |site| &site.settings)
    }

    #[doc(hidden)]
    pub fn site(&self) -> Arc<Site> {
        let kind = |(&size, &count): (&NodeSize, &u64)| NodeKind {
            size,
            count,
            cpus: size.cores,
            megabytes: None,
            ranks: None,
        };
        self.site.clone().unwrap_or_else(|| {
            Arc::new(Site {
                kinds: self.node_sizes().iter().map(kind).collect(),
                ..Site::default()
            })
        })
    }
}
