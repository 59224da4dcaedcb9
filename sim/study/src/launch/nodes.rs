//! The nodes of the machine, their kinds, and what an instance has of each.

use std::sync::Arc;

use hiersim_base::input::InputError;
use hiersim_engine::workload::{MachineSize, TaskNodes};
use hiersim_resource::{
    machine::Machine,
    matcher::{MatchOptions, Matcher, Place},
};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::forecast::Share;

/// What an instance has of one node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeShare {
    pub(super) cores: u64,
    pub(super) gpus: u64,
    pub(super) is_whole: bool,
    /// An index of [`MachineNodes::kinds`].
    pub(super) kind: usize,
}

/// Nodes that are alike to a task. `launch_script/sizing.py` reads this.
#[derive(Serialize)]
pub(super) struct NodeKind {
    #[serde(flatten)]
    traits: NodeTraits,
    count: u64,
    /// Flux knows neither memory nor partitions, so a real node's kind is told by its name. Empty
    /// if there is only one kind.
    hosts: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize)]
struct NodeTraits {
    cores: u64,
    gpus: u64,
    /// Of memory, or 0 if the machine does not say.
    bytes: u64,
    partitions: Vec<String>,
}

/// A machine that has no nodes counts as one.
pub(super) struct MachineNodes {
    pub(super) kinds: Vec<NodeKind>,
    /// The partition of a task that names none.
    pub(super) default_partition: Option<String>,
    nodes: Vec<NodeShare>,
    /// By core number: an index of `nodes`.
    node_of_core: Vec<usize>,
}

/// The name and the traits of each node, and by core number an index of those.
type Survey = (Vec<(String, NodeTraits)>, Vec<usize>);

fn survey(machine: &Arc<Machine>) -> Result<Survey, InputError> {
    let matcher = Matcher::new(Arc::clone(machine), &MatchOptions::default())?;
    let (catalog, graph) = (matcher.catalog(), matcher.graph());
    let (site, size) = (machine.site(), MachineSize::of(machine));
    let node_of = |place| graph.enclosing(place, catalog.node).unwrap_or(Place::ROOT);
    let (mut nodes, mut indices) = (Vec::new(), FxHashMap::default());
    let mut node_of_core = Vec::new();
    // Cores are numbered in preorder, which is the order of the graph.
    for core in graph.of_kind(catalog.core) {
        let index = *indices.entry(node_of(core).index()).or_insert(nodes.len());
        if index == nodes.len() {
            let vertex = graph.vertex(node_of(core));
            let partitions = site.partitions_of(machine.rank(vertex));
            let traits = NodeTraits {
                partitions: partitions.map(str::to_owned).collect(),
                ..NodeTraits::default()
            };
            nodes.push((machine.vertex_name(vertex), traits));
        }
        nodes[index].1.cores += 1;
        node_of_core.push(index);
    }
    let amounts = |name| {
        let places = graph.of_kind(machine.kind_named(name));
        places.filter_map(|it| Some((*indices.get(&node_of(it).index())?, graph.size(catalog, it))))
    };
    for (index, gpus) in amounts("gpu") {
        nodes[index].1.gpus += gpus;
    }
    for (index, memory) in amounts("memory") {
        let bytes = &mut nodes[index].1.bytes;
        *bytes = bytes.saturating_add(memory.saturating_mul(size.memory_unit));
    }
    // A site's files state memory more exactly than its graph has it.
    for (host, traits) in &mut nodes {
        if let Some(kind) = site.kind_of_host(host) {
            traits.bytes = TaskNodes::of(kind, &size).bytes;
        }
    }
    Ok((nodes, node_of_core))
}

impl MachineNodes {
    /// `machine` may be an allocation. The kinds are those of the whole, as it decides the requests.
    pub(super) fn of(machine: &Arc<Machine>) -> Result<MachineNodes, InputError> {
        let (own, node_of_core) = survey(machine)?;
        let (site, all) = (machine.whole().site(), machine.whole().node_count());
        let whole = if machine.whole().is_uniform() || machine.node_count() == all {
            None
        } else {
            Some(survey(&machine.with_nodes(all)?)?.0)
        };
        let mut kinds: Vec<NodeKind> = Vec::new();
        let mut kind_of = |traits: &NodeTraits, host: Option<&String>| {
            let index = (kinds.iter().position(|it| it.traits == *traits)).unwrap_or(kinds.len());
            if index == kinds.len() {
                kinds.push(NodeKind {
                    traits: traits.clone(),
                    count: 0,
                    hosts: Vec::new(),
                });
            }
            kinds[index].count += u64::from(host.is_some());
            kinds[index].hosts.extend(host.cloned());
            index
        };
        for (host, traits) in whole.as_ref().unwrap_or(&own) {
            kind_of(traits, Some(host));
        }
        let nodes = Vec::from_iter(own.iter().map(|(_, traits)| NodeShare {
            cores: traits.cores,
            gpus: traits.gpus,
            is_whole: true,
            kind: kind_of(traits, None),
        }));
        if let [only] = &mut kinds[..] {
            only.hosts.clear();
        }
        let usual = site.partition("")?;
        let is_usual = |name: &&str| site.partition(name).is_ok_and(|named| named == usual);
        let default_partition = site.partition_names().find(is_usual).map(str::to_owned);
        Ok(MachineNodes {
            kinds,
            default_partition,
            nodes,
            node_of_core,
        })
    }

    /// The smallest partition that has all of these nodes, and if possible one of those `named`.
    pub(super) fn partition_of(&self, nodes: &[NodeShare], named: &[&str]) -> Option<&String> {
        let is_in = |kind: &NodeKind, name: &String| kind.traits.partitions.contains(name);
        let size = |name: &String| -> u64 {
            let members = self.kinds.iter().filter(|kind| is_in(kind, name));
            members.map(|kind| kind.count).sum()
        };
        let names = self.kinds[nodes.first()?.kind].traits.partitions.iter();
        names
            .filter(|name| nodes.iter().all(|node| is_in(&self.kinds[node.kind], name)))
            .min_by_key(|name| (!named.contains(&name.as_str()), size(name)))
    }

    /// The nodes that a share touches, in order, and what it has of each.
    pub(super) fn split(&self, share: &Share) -> (Vec<usize>, Vec<NodeShare>) {
        let cores = share.cores.ranges().iter().cloned().flatten();
        let mut by_core: Vec<usize> = cores.map(|n| self.node_of_core[n as usize]).collect();
        by_core.sort_unstable();
        let runs = || by_core.chunk_by(|a, b| a == b);
        let indices: Vec<usize> = runs().map(|run| run[0]).collect();
        // Only their total is known. They lie on its whole nodes, and then as evenly as the rest allow.
        let (mut gpus, mut left) = (vec![0; indices.len()], share.gpus);
        let mut poorest_first = Vec::new();
        for (position, run) in runs().enumerate() {
            let node = self.nodes[run[0]];
            if run.len() as u64 == node.cores && node.gpus <= left {
                (gpus[position], left) = (node.gpus, left - node.gpus);
            } else {
                poorest_first.push(position);
            }
        }
        poorest_first.sort_by_key(|&position| self.nodes[indices[position]].gpus);
        for (served, &position) in poorest_first.iter().enumerate() {
            let even = left / (poorest_first.len() - served) as u64;
            gpus[position] = even.min(self.nodes[indices[position]].gpus);
            left -= gpus[position];
        }
        let part = |(run, gpus): (&[usize], u64)| {
            let (cores, node) = (run.len() as u64, self.nodes[run[0]]);
            let is_whole = (cores, gpus) == (node.cores, node.gpus);
            NodeShare {
                cores,
                gpus,
                is_whole,
                kind: node.kind,
            }
        };
        (indices, runs().zip(gpus).map(part).collect())
    }
}
