//! Picks the cores and GPUs of shares that have a stated size, on as few nodes as it can.
//!
//! A match policy may scatter a share over every node, and leave none whole for its siblings. No
//! policy is asked here, so whether a tree fits does not depend on one.

use std::{cmp::Reverse, collections::BTreeMap};

use hiersim_resource::{
    machine::ResourceType,
    matcher::{Matcher, Place},
};

use super::Group;

/// What one instance asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// Each with at least `cores` and `gpus`.
    WholeNodes {
        nodes: u64,
        cores: u64,
        gpus: u64,
    },
    /// `each` cores, and `gpus`, of every one of them.
    CoresOnNodes {
        nodes: u64,
        each: u64,
        gpus: u64,
    },
    Cores(u64),
}

impl Need {
    /// The needs that the fewest nodes could meet sort first.
    pub(super) fn difficulty(self) -> Reverse<(bool, bool, u64, u64, u64)> {
        Reverse(match self {
            Need::WholeNodes { nodes, cores, gpus } => (gpus > 0, true, gpus, cores, nodes),
            Need::CoresOnNodes { nodes, each, gpus } => (gpus > 0, false, gpus, each, nodes),
            Need::Cores(cores) => (false, false, 0, cores, 0),
        })
    }
}

struct FreeNode {
    place: Place,
    /// The next to be taken is last.
    cores: Vec<Place>,
    gpus: Vec<Place>,
    /// The other leaves, such as memory. No share states these, so they go with the cores.
    others: BTreeMap<ResourceType, Vec<Place>>,
    is_whole: bool,
}

/// What an instance has not yet given to its children.
pub(super) struct Packer<'a> {
    owner: &'a Matcher,
    /// In the order in which they are tried.
    nodes: Vec<FreeNode>,
    most_cores: u64,
    /// The GPUs and the cores of the node that has the most GPUs.
    gpu_node: (u64, u64),
    /// The last need, and how many nodes at the front are of no use to another like it.
    passed: Option<(Need, usize)>,
}

impl<'a> Packer<'a> {
    /// Takes the lowest nodes and cores first.
    pub(super) fn new(owner: &'a Matcher) -> Packer<'a> {
        let (catalog, graph) = (owner.catalog(), owner.graph());
        let places = match owner.nodes() {
            [] => &[Place::ROOT],
            nodes => nodes,
        };
        let (mut most_cores, mut gpu_node) = (0, (0, 0));
        let gpu = catalog.machine.kind_named("gpu");
        let free_node = |&place: &Place| {
            let is_core = |&below: &Place| Some(graph.kind(below)) == catalog.core;
            let mut cores: Vec<Place> = graph.subtree(place).filter(is_core).collect();
            most_cores = most_cores.max(cores.len() as u64);
            let is_gpu = |&below: &Place| Some(graph.kind(below)) == gpu;
            let mut gpus: Vec<Place> = graph.subtree(place).filter(is_gpu).collect();
            gpu_node = gpu_node.max((gpus.len() as u64, cores.len() as u64));
            gpus.retain(|&gpu| owner.is_unused(gpu));
            gpus.reverse();
            cores.retain(|&core| owner.is_unused(core));
            cores.reverse();
            let mut others: BTreeMap<_, Vec<Place>> = BTreeMap::new();
            for below in graph.subtree(place).skip(1) {
                let is_other = graph.children(below).next().is_none()
                    && graph.enclosing(below, catalog.core).is_none()
                    && graph.enclosing(below, gpu).is_none();
                if is_other && owner.is_unused(below) {
                    others.entry(graph.kind(below)).or_default().push(below);
                }
            }
            others.values_mut().for_each(|places| places.reverse());
            let is_node = Some(graph.kind(place)) == catalog.node;
            FreeNode {
                place,
                cores,
                gpus,
                others,
                is_whole: is_node && !graph.is_partial(place) && owner.is_unused(place),
            }
        };
        Packer {
            owner,
            nodes: places.iter().map(free_node).collect(),
            most_cores,
            gpu_node,
            passed: None,
        }
    }

    /// Takes the highest first, as Fluxion's default policy does.
    pub(super) fn highest_first(mut self) -> Packer<'a> {
        self.nodes.reverse();
        for node in &mut self.nodes {
            node.cores.reverse();
            node.gpus.reverse();
            node.others.values_mut().for_each(|places| places.reverse());
        }
        self
    }

    pub(super) fn leave_whole_nodes(&mut self) {
        self.nodes.retain(|node| !node.is_whole);
    }

    /// `None` if the group states no size.
    pub(super) fn need_of(&self, group: &Group) -> Option<Need> {
        let (mut nodes, mut cores, mut per_node) = (group.nodes, group.cores, self.most_cores);
        if let Some(gpus) = group.gpus {
            let (node_gpus, node_cores) = (self.gpu_node.0.max(1), self.gpu_node.1.max(1));
            per_node = node_cores;
            // GPUs alone bring their part of a node's cores, and lie on as few nodes as they can.
            if nodes.is_none() {
                let wanted = cores.unwrap_or((gpus.saturating_mul(node_cores) / node_gpus).max(1));
                cores = Some(wanted);
                nodes = Some(gpus.div_ceil(node_gpus).max(wanted.div_ceil(node_cores)));
            }
        }
        let Some(nodes) = nodes else {
            return cores.map(Need::Cores);
        };
        let gpus = group.gpus.map_or(0, |gpus| gpus.div_ceil(nodes));
        Some(match cores.map(|cores| cores.div_ceil(nodes)) {
            Some(each) if each != per_node => Need::CoresOnNodes { nodes, each, gpus },
            each => Need::WholeNodes {
                nodes,
                cores: each.unwrap_or(1),
                gpus,
            },
        })
    }

    pub(super) fn free_cores(&self) -> u64 {
        self.nodes.iter().map(|node| node.cores.len() as u64).sum()
    }

    /// The places to hold, in preorder, or `None` if too little is left.
    pub(super) fn take(&mut self, need: Need) -> Option<Vec<Place>> {
        let mut tops = Vec::new();
        match need {
            Need::WholeNodes { nodes, cores, gpus } => {
                let fits = |node: &FreeNode| node.is_whole && node.has(cores, gpus);
                for index in self.first_fits(need, nodes, fits)? {
                    let node = &mut self.nodes[index];
                    node.take(u64::MAX);
                    tops.push(node.place);
                }
            }
            Need::CoresOnNodes { nodes, each, gpus } => {
                let fits = |node: &FreeNode| node.has(each, gpus);
                for index in self.first_fits(need, nodes, fits)? {
                    let node = &mut self.nodes[index];
                    tops.extend(node.take(each));
                    tops.extend(node.gpus.split_off(node.gpus.len() - gpus as usize));
                }
            }
            // On one node if any has room, as most jobs cannot use cores that are split over two.
            Need::Cores(cores) => {
                let fits = |node: &FreeNode| node.cores.len() as u64 >= cores;
                let first = self.first_fits(need, 1, fits).map_or(0, |found| found[0]);
                let mut lacking = cores;
                for node in &mut self.nodes[first..] {
                    let taken = lacking.min(node.cores.len() as u64);
                    tops.extend(node.take(taken));
                    lacking -= taken;
                    if lacking == 0 {
                        break;
                    }
                }
                (lacking == 0).then_some(())?;
            }
        }
        tops.sort_unstable();
        let graph = self.owner.graph();
        Some(tops.iter().flat_map(|&top| graph.subtree(top)).collect())
    }

    /// As `take`, from the nodes in `among`, which is sorted.
    pub(super) fn take_among(&mut self, need: Need, among: &[Place]) -> Option<Vec<Place>> {
        let is_outside = |node: &mut FreeNode| among.binary_search(&node.place).is_err();
        let outside: Vec<FreeNode> = self.nodes.extract_if(.., is_outside).collect();
        self.passed = None;
        let taken = self.take(need);
        self.nodes.extend(outside);
        self.passed = None;
        taken
    }

    fn first_fits(
        &mut self,
        need: Need,
        count: u64,
        fits: impl Fn(&FreeNode) -> bool,
    ) -> Option<Vec<usize>> {
        let passed = (self.passed.filter(|&(last, _)| last == need)).map_or(0, |last| last.1);
        let fitting = (passed..self.nodes.len()).filter(|&index| fits(&self.nodes[index]));
        let found: Vec<usize> = fitting.take(count as usize).collect();
        self.passed = Some((need, *found.first().unwrap_or(&self.nodes.len())));
        (found.len() as u64 == count).then_some(found)
    }
}

impl FreeNode {
    fn has(&self, cores: u64, gpus: u64) -> bool {
        self.cores.len() as u64 >= cores && self.gpus.len() as u64 >= gpus
    }

    /// So many cores, and their part of the other leaves. If that is all of it, the node itself.
    fn take(&mut self, most: u64) -> Vec<Place> {
        let was_whole = std::mem::take(&mut self.is_whole);
        let free = self.cores.len();
        let count = most.min(free as u64) as usize;
        let mut taken = self.cores.split_off(free - count);
        for places in self.others.values_mut() {
            taken.extend(places.split_off(places.len() - places.len() * count / free.max(1)));
        }
        if was_whole && count > 0 && self.cores.is_empty() && self.gpus.is_empty() {
            return vec![self.place];
        }
        taken
    }
}
