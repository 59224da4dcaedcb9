//! Spreads a job's totals over nodes. A log does not say how they were spread, so they are asked for
//! evenly where that can be, and otherwise exactly, on any nodes.

use std::cmp::Reverse;

use hiersim_resource::{
    jobspec::Jobspec,
    machine::{NodeKind, NodeSize, Partition},
};

use super::memory::MEGABYTE;
use crate::workload::{MachineSize, grain::Grain, size::Size};

/// Those that a job may use.
pub(super) struct Nodes<'a> {
    partition: &'a Partition,
    totals: MachineSize,
    /// What the partition's kinds count memory in.
    grain: Grain,
}

impl<'a> Nodes<'a> {
    pub(super) fn new(partition: &'a Partition, machine: &MachineSize, grain: Grain) -> Nodes<'a> {
        let totals = if partition.constraint.is_some() && !partition.kinds.is_empty() {
            machine.of_only(&partition.kinds)
        } else {
            machine.clone()
        };
        Nodes {
            partition,
            totals,
            grain,
        }
    }

    /// Those that it states, or else the fewest that hold it. Memory takes no more than one for
    /// each core.
    pub(super) fn count_for(&self, size: &Size, bytes: u64) -> u64 {
        let fewest = size.nodes_on(&self.totals);
        if size.nodes > 0 || bytes == 0 {
            return fewest;
        }
        (fewest..=size.cores.min(self.totals.nodes))
            .find(|&nodes| self.hold_evenly(size, bytes, nodes))
            .unwrap_or(fewest)
    }

    /// `bytes` take the place of the memory of `size`. Also tells whether the job fits.
    pub(super) fn request(&self, mut size: Size, bytes: u64) -> (Size, Jobspec, bool) {
        let nodes = self.count_for(&size, bytes);
        let is_even = self.hold_evenly(&size, bytes, nodes);
        let is_only_uneven =
            !is_even && size.demands.is_empty() && self.hold_somehow(&size, bytes, nodes);
        size.memory = self.memory(&size, bytes, nodes, is_even);
        let mut jobspec = if is_only_uneven && size.cores == 0 {
            size.jobspec_of_components(self.largest_whole_nodes(&size))
        } else {
            size.jobspec_on(nodes, is_only_uneven || size.is_uneven_on(nodes))
        };
        jobspec.constraint.clone_from(&self.partition.constraint);
        (size, jobspec, is_even || is_only_uneven)
    }

    fn bytes_of(&self, kind: &NodeKind) -> u64 {
        let rounded = kind.size.memory.saturating_mul(self.grain.bytes);
        (kind.megabytes).map_or(rounded, |megabytes| megabytes.saturating_mul(MEGABYTE))
    }

    /// The kinds of node that can hold an equal part of the job.
    fn fitting(&self, size: &Size, bytes: u64, nodes: u64) -> impl Iterator<Item = &NodeKind> {
        let [cores, gpus, bytes] =
            [size.cores, size.gpus, bytes].map(|total| total.div_ceil(nodes));
        (self.partition.kinds.iter()).filter(move |kind| {
            kind.size.cores >= cores && kind.size.gpus >= gpus && self.bytes_of(kind) >= bytes
        })
    }

    fn hold_evenly(&self, size: &Size, bytes: u64, nodes: u64) -> bool {
        self.fitting(size, bytes, nodes)
            .map(|kind| kind.count)
            .sum::<u64>()
            >= nodes
    }

    /// Whether, of each resource, the nodes that have the most have enough between them.
    fn hold_somehow(&self, size: &Size, bytes: u64, nodes: u64) -> bool {
        let nodes = if size.nodes == 0 && size.cores > 1 && bytes == 0 {
            self.totals.nodes
        } else {
            nodes
        };
        let has = |wanted: u64, of: &dyn Fn(&NodeKind) -> u64| {
            let amounts = self
                .largest(nodes, of)
                .map(|(kind, count)| of(kind).saturating_mul(count));
            amounts.fold(0, u64::saturating_add) >= wanted
        };
        (2..=self.totals.nodes).contains(&nodes)
            && has(size.cores, &|kind| kind.size.cores)
            && has(size.gpus, &|kind| kind.size.gpus)
            && has(bytes, &|kind| self.bytes_of(kind))
    }

    /// How many of each kind are among the `nodes` that have the most of something.
    fn largest<K: Ord>(
        &self,
        mut nodes: u64,
        of: &dyn Fn(&NodeKind) -> K,
    ) -> std::vec::IntoIter<(&NodeKind, u64)> {
        let mut kinds: Vec<_> = self.partition.kinds.iter().collect();
        kinds.sort_by_key(|kind| Reverse(of(kind)));
        let take = |kind: &'a NodeKind| {
            let count = kind.count.min(nodes);
            nodes -= count;
            (count > 0).then_some((kind, count))
        };
        kinds
            .into_iter()
            .filter_map(take)
            .collect::<Vec<_>>()
            .into_iter()
    }

    /// In grains. A site's nodes have fractions of one, which a job may have had too.
    fn memory(&self, size: &Size, bytes: u64, nodes: u64, is_even: bool) -> u64 {
        let is_on_each = is_even && !size.is_loose(size.is_uneven_on(nodes));
        if self.grain.is_exact && is_on_each {
            return self.grain.count_on_each(bytes, nodes);
        }
        let rounded_up = bytes.div_ceil(self.grain.bytes);
        if !is_even || self.grain.is_exact {
            let largest = || self.largest(nodes, &|kind| kind.size.memory);
            let sum = |of: &dyn Fn(&NodeKind) -> u64| {
                (largest().map(|(kind, count)| of(kind).saturating_mul(count)))
                    .fold(0, u64::saturating_add)
            };
            let fits = bytes <= sum(&|kind| self.bytes_of(kind));
            return if fits {
                self.grain
                    .count_for(bytes)
                    .min(sum(&|kind| kind.size.memory))
            } else {
                rounded_up
            };
        }
        let megabytes = bytes.div_ceil(nodes).div_ceil(MEGABYTE);
        let cores = size.cores.div_ceil(nodes);
        let on_each = (self.fitting(size, bytes, nodes))
            .filter_map(|kind| kind.memory_for(megabytes, cores, self.grain.bytes));
        (on_each.min()).map_or(rounded_up, |each| {
            rounded_up.min(each.saturating_mul(nodes))
        })
    }

    /// For a job of whole nodes whose GPUs or memory only the largest, unlike, nodes have.
    fn largest_whole_nodes(&self, size: &Size) -> Vec<Jobspec> {
        let (mut gpus, mut memory) = (size.gpus, size.memory);
        let rank = |kind: &NodeKind| (kind.size.gpus.min(size.gpus), kind.size.memory);
        let component = |(kind, nodes): (&NodeKind, u64)| {
            let NodeSize {
                gpus: most_gpus,
                memory: most_memory,
                ..
            } = kind.size;
            let part = Size {
                nodes,
                gpus: gpus.min(most_gpus.saturating_mul(nodes)),
                memory: memory.min(most_memory.saturating_mul(nodes)),
                ..Size::default()
            };
            (gpus, memory) = (gpus - part.gpus, memory - part.memory);
            Jobspec {
                constraint: self.partition.constraint.clone(),
                ..part.jobspec_on(nodes, false)
            }
        };
        self.largest(size.nodes, &rank).map(component).collect()
    }
}
