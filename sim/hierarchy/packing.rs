//! Picks the cores of shares that have a stated size, on as few nodes as it can.
//!
//! A match policy may scatter a share over every node, and leave none whole for its siblings. No
//! policy is asked here, so whether a tree fits does not depend on one.

use std::cmp::Reverse;

use super::Group;
use crate::matcher::{Matcher, Place};

/// What one instance asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// Each with at least `cores`.
    WholeNodes {
        nodes: u64,
        cores: u64,
    },
    CoresOnNodes {
        nodes: u64,
        each: u64,
    },
    Cores(u64),
}

impl Need {
    /// The needs that the fewest nodes could meet sort first.
    pub(super) fn difficulty(self) -> Reverse<(bool, u64, u64)> {
        Reverse(match self {
            Need::WholeNodes { nodes, cores } => (true, cores, nodes),
            Need::CoresOnNodes { nodes, each } => (false, each, nodes),
            Need::Cores(cores) => (false, cores, 0),
        })
    }
}

struct FreeNode {
    place: Place,
    /// The next to be taken is last.
    cores: Vec<Place>,
    is_whole: bool,
}

/// What an instance has not yet given to its children.
pub(super) struct Packer<'a> {
    owner: &'a Matcher,
    /// In the order in which they are tried.
    nodes: Vec<FreeNode>,
    most_cores: u64,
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
        let mut most_cores = 0;
        let free_node = |&place: &Place| {
            let is_core = |&below: &Place| Some(graph.kind(below)) == catalog.core;
            let mut cores: Vec<Place> = graph.subtree(place).filter(is_core).collect();
            most_cores = most_cores.max(cores.len() as u64);
            cores.retain(|&core| owner.is_unused(core));
            cores.reverse();
            let is_node = Some(graph.kind(place)) == catalog.node;
            FreeNode {
                place,
                cores,
                is_whole: is_node && !graph.is_partial(place) && owner.is_unused(place),
            }
        };
        Packer {
            owner,
            nodes: places.iter().map(free_node).collect(),
            most_cores,
            passed: None,
        }
    }

    /// Takes the highest first, as Fluxion's default policy does.
    pub(super) fn highest_first(mut self) -> Packer<'a> {
        self.nodes.reverse();
        (self.nodes.iter_mut()).for_each(|node| node.cores.reverse());
        self
    }

    /// `None` if the group states no size.
    pub(super) fn need_of(&self, group: &Group) -> Option<Need> {
        let each = |nodes| group.cores.map(|cores| cores.div_ceil(nodes));
        match group.nodes.map(|nodes| (nodes, each(nodes))) {
            Some((nodes, Some(each))) if each != self.most_cores => {
                Some(Need::CoresOnNodes { nodes, each })
            }
            Some((nodes, each)) => Some(Need::WholeNodes {
                nodes,
                cores: each.unwrap_or(1),
            }),
            None => group.cores.map(Need::Cores),
        }
    }

    pub(super) fn free_cores(&self) -> u64 {
        self.nodes.iter().map(|node| node.cores.len() as u64).sum()
    }

    /// The places to hold, in preorder, or `None` if too little is left.
    pub(super) fn take(&mut self, need: Need) -> Option<Vec<Place>> {
        let mut tops = Vec::new();
        match need {
            Need::WholeNodes { nodes, cores } => {
                let fits = |node: &FreeNode| node.is_whole && node.cores.len() as u64 >= cores;
                for index in self.first_fits(need, nodes, fits)? {
                    let node = &mut self.nodes[index];
                    node.take(u64::MAX);
                    tops.push(node.place);
                }
            }
            Need::CoresOnNodes { nodes, each } => {
                let fits = |node: &FreeNode| node.cores.len() as u64 >= each;
                for index in self.first_fits(need, nodes, fits)? {
                    tops.extend(self.nodes[index].take(each));
                }
            }
            // On one node if any has room, as most jobs cannot use cores that are split over two.
            Need::Cores(cores) => {
                let fits = |node: &FreeNode| node.cores.len() as u64 >= cores;
                let first = self.first_fits(need, 1, fits).map_or(0, |found| found[0]);
                for node in self.nodes[first..].iter_mut() {
                    match cores - tops.len() as u64 {
                        0 => break,
                        lacking => tops.extend(node.take(lacking)),
                    }
                }
                (tops.len() as u64 == cores).then_some(())?;
            }
        }
        tops.sort_unstable();
        let graph = self.owner.graph();
        Some(tops.iter().flat_map(|&top| graph.subtree(top)).collect())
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
    fn take(&mut self, most: u64) -> Vec<Place> {
        self.is_whole = false;
        let kept = (self.cores.len() as u64).saturating_sub(most);
        self.cores.split_off(kept as usize)
    }
}
