//! Which nodes some jobs can use, and so which an allocation for them takes first.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{Machine, NodeSize, VertexId};
use crate::jobspec::{Constraint, Host};

/// What one job asks of the nodes that it runs on.
pub struct NodeNeed {
    pub constraint: Option<Constraint>,
    /// The least that each must have.
    pub each: NodeSize,
    pub nodes: u64,
}

/// The needs of some jobs, set against the nodes of a machine.
pub struct NodeUse<'a> {
    machine: &'a Machine,
    /// In the order that an allocation takes them if nothing is known of its jobs.
    nodes: Vec<(VertexId, NodeSize)>,
    groups: Vec<Group>,
    /// An index of `groups`.
    known: FxHashMap<(Option<Constraint>, NodeSize), usize>,
}

/// The nodes that are open to some of the jobs.
struct Group {
    /// For each of [`NodeUse::nodes`].
    has: Vec<bool>,
    count: u64,
    /// The most nodes that one of those jobs needs. 0 if none of them fits.
    widest: u64,
}

/// All nodes of a machine, in the order that an allocation for some jobs takes them.
pub struct NodeOrder {
    pub(super) nodes: Arc<[VertexId]>,
    /// The first so many can run every job that the machine can.
    pub fewest: u64,
    /// Beyond the first so many, no job can use a node.
    pub usable: u64,
}

struct Node<'a>(&'a Machine, VertexId);

impl Host for Node<'_> {
    fn name(&self) -> String {
        self.0.vertex_name(self.1)
    }

    fn rank(&self) -> Option<u64> {
        self.0.rank(self.1).try_into().ok()
    }

    fn has_property(&self, name: &str) -> bool {
        (self.0.properties(self.1)).is_some_and(|all| all.contains_key(name))
    }
}

impl<'a> NodeUse<'a> {
    pub fn new(machine: &'a Machine) -> NodeUse<'a> {
        let (sizes, count) = (machine.node_sizes(), NodeSize::counter(machine));
        let size_of = |node: VertexId| match machine.containment() {
            Ok(containment) if sizes.len() > 1 => count(&mut containment.subtree(node)),
            _ => sizes.keys().next().copied().unwrap_or_default(),
        };
        let nodes = machine.nodes_in_usual_order().into_iter();
        NodeUse {
            machine,
            nodes: nodes.map(|node| (node, size_of(node))).collect(),
            groups: Vec::new(),
            known: FxHashMap::default(),
        }
    }

    /// Returns whether the machine has enough such nodes. If not, the need does not count.
    pub fn add(&mut self, need: NodeNeed) -> bool {
        let key = (need.constraint, need.each);
        let index = match self.known.get(&key).copied() {
            Some(index) => index,
            None => {
                let index = self.group_for(key.0.as_ref(), key.1);
                self.known.insert(key, index);
                index
            }
        };
        let group = &mut self.groups[index];
        let fits = need.nodes <= group.count;
        if fits {
            group.widest = group.widest.max(need.nodes);
        }
        fits
    }

    /// Whether the same nodes are open to all the jobs that fit.
    pub fn is_common(&self) -> bool {
        self.used().count() <= 1
    }

    /// First enough for each job to run, then those that all can use, and then those that some can.
    pub fn order(&self) -> NodeOrder {
        let is_down = |at: usize| self.machine.is_down(self.nodes[at].0);
        let is_open = |at: usize| self.used().any(|group| group.has[at]);
        let mut order = Vec::from_iter(0..self.nodes.len());
        order.sort_by_cached_key(|&at| {
            let is_open_to_all = self.used().all(|group| group.has[at]);
            (is_down(at), !is_open_to_all, !is_open(at))
        });
        let (mut groups, mut is_needed) = (Vec::from_iter(self.used()), vec![false; order.len()]);
        groups.sort_by_key(|group| group.count);
        for group in groups {
            let mut own = Vec::from_iter(order.iter().copied().filter(|&at| group.has[at]));
            own.sort_by_key(|&at| !is_needed[at]);
            for &at in &own[..group.widest as usize] {
                is_needed[at] = true;
            }
        }
        order.sort_by_key(|&at| !is_needed[at]);
        let fewest = order.iter().filter(|&&at| is_needed[at]).count();
        let is_usable = |at: usize| is_needed[at] || (is_open(at) && !is_down(at));
        let usable = if fewest == 0 || order.iter().all(|&at| is_open(at)) {
            order.len()
        } else {
            order.iter().filter(|&&at| is_usable(at)).count()
        };
        NodeOrder {
            nodes: order.iter().map(|&at| self.nodes[at].0).collect(),
            fewest: fewest as u64,
            usable: usable as u64,
        }
    }

    fn used(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.widest > 0)
    }

    fn group_for(&mut self, constraint: Option<&Constraint>, each: NodeSize) -> usize {
        let machine = self.machine;
        let has = Vec::from_iter(self.nodes.iter().map(|&(node, size)| {
            size.cores >= each.cores
                && size.gpus >= each.gpus
                && size.memory >= each.memory
                && constraint.is_none_or(|it| it.allows(&Node(machine, node)))
        }));
        if let Some(index) = self.groups.iter().position(|group| group.has == has) {
            return index;
        }
        self.groups.push(Group {
            count: has.iter().filter(|&&is_in| is_in).count() as u64,
            has,
            widest: 0,
        });
        self.groups.len() - 1
    }
}
