//! Decides what each child asks of its parent's matcher.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    sync::Arc,
};

use super::{
    Group,
    dealing::deal,
    packing::{Need, Packer},
};
use crate::{
    input::InputError,
    jobspec::Resource,
    machine::ResourceType,
    matcher::{MatchPolicy, Matcher, Place, Portion, Request, Traversal},
};

/// One child's share.
pub(crate) struct SharePlan {
    /// The child's position among its siblings.
    pub(crate) child: usize,
    /// `None` if too little is left for it.
    pub(crate) portion: Option<Portion>,
}

/// The children of one round must have their shares before the next round is planned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Round {
    /// Those that ask for whole nodes, where all nodes are alike. Any choice leaves the same for
    /// the rest, so the match policy makes it.
    LikeNodes,
    /// The others that state a size.
    Packed,
    /// Those that divide what is left.
    Unsized,
}

impl Round {
    pub(crate) const ALL: [Round; 3] = [Round::LikeNodes, Round::Packed, Round::Unsized];
}

pub(crate) fn plan_shares(
    parent: &Matcher,
    group: &Group,
    round: Round,
) -> Result<Vec<SharePlan>, InputError> {
    let mut planner = Planner {
        parent,
        compiled: BTreeMap::new(),
    };
    let children = group.children().enumerate();
    let (children, portions): (Vec<usize>, Vec<_>) = if round == Round::Unsized {
        let unsized_children = children.filter(|(_, child)| !child.states_size());
        let children: Vec<usize> = unsized_children.map(|(child, _)| child).collect();
        let portions = planner.divide_rest(children.len() as u64)?;
        (children, portions)
    } else if group.children.iter().any(|(child, _)| child.states_size()) {
        let mut packer = Packer::new(parent).highest_first();
        let nodes_are_alike = planner.nodes_are_alike();
        // The match policy knows nothing of GPUs, and might give a sibling the nodes that have them.
        let wants_gpus = group.children.iter().any(|(child, _)| child.gpus.is_some());
        let matched_nodes = |need| match need {
            Need::WholeNodes { nodes, .. } if nodes_are_alike && !wants_gpus => Some(nodes),
            _ => None,
        };
        let mut needs: Vec<(usize, Need)> = children
            .filter_map(|(position, child)| Some((position, packer.need_of(child)?)))
            .filter(|&(_, need)| matched_nodes(need).is_some() == (round == Round::LikeNodes))
            .collect();
        if round == Round::Packed {
            needs.sort_by_key(|&(_, need)| need.difficulty());
        }
        let mut portion = |need| match matched_nodes(need) {
            Some(nodes) => Some(planner.matched(Ask::WholeNodes(nodes), Place::ROOT)),
            None => packer.take(need).map(Portion::Exactly),
        };
        (needs.into_iter())
            .map(|(child, need)| (child, portion(need)))
            .unzip()
    } else {
        Default::default()
    };
    let plan = |(child, portion)| SharePlan { child, portion };
    Ok(children.into_iter().zip(portions).map(plan).collect())
}

/// The root's matcher: the first nodes and cores of the machine that meet the group's size, or the
/// whole machine if it states none.
pub(crate) fn root_share(
    mut machine: Matcher,
    group: &Group,
    settings: (MatchPolicy, Traversal),
) -> Result<Matcher, InputError> {
    if !group.states_size() {
        return Ok(machine);
    }
    let mut packer = Packer::new(&machine);
    let cores = packer.free_cores();
    let places = packer.need_of(group).and_then(|need| packer.take(need));
    if places.is_some() && packer.free_cores() == 0 {
        return Ok(machine);
    }
    let share = places.and_then(|places| machine.delegate(Portion::Exactly(places), settings));
    share.map(|(_, root)| root).ok_or_else(|| {
        InputError::new(
            format!(
                "the root asks for more than machine `{}` has, which is {} nodes and {cores} cores",
                machine.machine().name(),
                machine.nodes().len()
            ),
            "lower or remove the `resources` of the entrypoint, or use a larger machine",
        )
    })
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Ask {
    WholeNodes(u64),
    Amounts(Vec<(ResourceType, u64)>),
}

struct Planner<'a> {
    parent: &'a Matcher,
    /// Most siblings ask for the same.
    compiled: BTreeMap<Ask, Arc<Request>>,
}

impl Planner<'_> {
    /// In their cores, which is all that decides whether a shape fits.
    fn nodes_are_alike(&self) -> bool {
        let sizes = self.parent.nodes().iter().map(|&node| self.cores_in(node));
        let sizes: Vec<u64> = sizes.collect();
        sizes.windows(2).all(|pair| pair[0] == pair[1])
    }

    /// Equal parts of the nodes that no child has touched or, if those are too few, of all the
    /// cores that are free.
    fn divide_rest(&mut self, children: u64) -> Result<Vec<Option<Portion>>, InputError> {
        if children == 0 {
            return Ok(Vec::new());
        } else if let Some(shares) = self.deal_unlike_nodes(children) {
            return Ok(shares
                .into_iter()
                .map(|places| Some(Portion::Exactly(places)))
                .collect());
        } else if let Some(asks) = self.equal_parts(children) {
            let matched = |(ask, top)| Some(self.matched(ask, top));
            return Ok(asks.into_iter().map(matched).collect());
        }
        let mut packer = Packer::new(self.parent).highest_first();
        let cores = packer.free_cores();
        if cores < children {
            return Err(InputError::new(
                format!("it has {cores} cores for {children} children"),
                "lower that level's fan-out, or use a larger machine",
            ));
        }
        let packed = |cores| packer.take(Need::Cores(cores)).map(Portion::Exactly);
        Ok(even_parts(cores, children).map(packed).collect())
    }

    /// `None` unless the untouched nodes are unlike, whole, and enough for each child to have one.
    fn deal_unlike_nodes(&self, children: u64) -> Option<Vec<Vec<Place>>> {
        let (parent, graph) = (self.parent, self.parent.graph());
        if parent.machine().node_sizes().len() < 2 {
            return None;
        }
        let is_usable = |&node: &Place| parent.is_unused(node) && self.cores_in(node) > 0;
        let usable: Vec<Place> = parent.nodes().iter().copied().filter(is_usable).collect();
        let are_whole = !usable.iter().any(|&node| graph.is_partial(node));
        (are_whole && children <= usable.len() as u64)
            .then(|| deal(parent, &usable, children as usize))?
    }

    fn equal_parts(&self, children: u64) -> Option<Vec<(Ask, Place)>> {
        let graph = self.parent.graph();
        let nodes = match self.parent.nodes() {
            [] => &[Place::ROOT],
            nodes => nodes,
        };
        let untouched = nodes
            .iter()
            .copied()
            .filter(|&node| self.parent.is_unused(node));
        let usable: Vec<(Place, u64)> = (untouched.map(|node| (node, self.cores_in(node))))
            .filter(|&(_, cores)| cores > 0)
            .collect();
        let cores: u64 = usable.iter().map(|&(_, cores)| cores).sum();
        if cores < children {
            return None;
        }
        let is_whole = |node: Place| {
            Some(graph.kind(node)) == self.parent.catalog().node && !graph.is_partial(node)
        };
        if children <= usable.len() as u64 && usable.iter().all(|&(node, _)| is_whole(node)) {
            let counts = even_parts(usable.len() as u64, children);
            return Some(
                counts
                    .map(|nodes| (Ask::WholeNodes(nodes), Place::ROOT))
                    .collect(),
            );
        } else if children < usable.len() as u64 {
            let core = self.parent.catalog().core;
            let ask = |cores| {
                (
                    Ask::Amounts(core.map(|kind| (kind, cores)).into_iter().collect()),
                    Place::ROOT,
                )
            };
            return Some(even_parts(cores, children).map(ask).collect());
        }
        let mut asks = Vec::new();
        for (&(node, _), tenants) in usable.iter().zip(spread(&usable, children)) {
            match tenants == 1 && is_whole(node) {
                true => asks.push((Ask::WholeNodes(1), node)),
                false => asks.extend(self.divide(node, tenants).map(|ask| (ask, node))),
            }
        }
        Some(asks)
    }

    /// Deals out every kind of leaf in a node. Pools stay whole, so some tenants may get none.
    fn divide(&self, node: Place, tenants: u64) -> impl Iterator<Item = Ask> + use<> {
        let (catalog, graph) = (self.parent.catalog(), self.parent.graph());
        // By kind: how many there are, and the smallest size. Among pools of unlike sizes, asking
        // by the smallest never takes more of them than a tenant's due.
        let mut leaves: BTreeMap<ResourceType, (u64, u64)> = BTreeMap::new();
        let mut place = graph.subtree(node).skip(1).peekable();
        while let Some(here) = place.next() {
            if Some(graph.kind(here)) == catalog.core || graph.children(here).next().is_none() {
                let (count, size) = leaves.entry(graph.kind(here)).or_insert((0, u64::MAX));
                (*count, *size) = (*count + 1, graph.size(catalog, here).min(*size));
                // What lies beneath a core comes with it.
                while place.next_if(|&next| next < graph.end(here)).is_some() {}
            }
        }
        let mut parts: Vec<_> = (leaves.into_iter())
            .map(|(kind, (count, size))| (kind, size, even_parts(count, tenants)))
            .collect();
        (0..tenants).map(move |_| {
            let amounts = parts
                .iter_mut()
                .filter_map(|(kind, size, counts)| Some((*kind, counts.next()? * *size)));
            Ask::Amounts(amounts.filter(|&(_, amount)| amount > 0).collect())
        })
    }

    fn cores_in(&self, place: Place) -> u64 {
        let (catalog, graph) = (self.parent.catalog(), self.parent.graph());
        graph
            .subtree(place)
            .filter(|&p| Some(graph.kind(p)) == catalog.core)
            .count() as u64
    }

    fn matched(&mut self, ask: Ask, top: Place) -> Portion {
        let catalog = self.parent.catalog();
        let cores = |count| vec![Resource::exclusive("core", count)];
        let request = self.compiled.entry(ask).or_insert_with_key(|ask| {
            let resources = match ask {
                Ask::WholeNodes(nodes) => {
                    vec![Resource::exclusive("node", *nodes).holding_at_any_depth(cores(1))]
                }
                Ask::Amounts(amounts) => (amounts.iter())
                    .map(|&(kind, amount)| {
                        Resource::exclusive(catalog.machine.kind_name(kind), amount)
                    })
                    .collect(),
            };
            Arc::new(Request::for_share(catalog, resources))
        });
        Portion::Matching(Arc::clone(request), top)
    }
}

/// As equal as whole numbers allow, with the larger first.
fn even_parts(total: u64, parts: u64) -> impl Iterator<Item = u64> {
    (0..parts).map(move |index| total / parts + u64::from(index < total % parts))
}

/// Gives each node one tenant, and each further one to the node where it gets the most cores.
fn spread(nodes: &[(Place, u64)], tenants: u64) -> Vec<u64> {
    const PRECISION: u64 = 1 << 32;
    let mut counts = vec![1; nodes.len()];
    let offer =
        |index: usize, count: u64| (nodes[index].1 * PRECISION / (count + 1), Reverse(index));
    let mut offers: BinaryHeap<_> = (0..nodes.len()).map(|index| offer(index, 1)).collect();
    for _ in nodes.len() as u64..tenants {
        if let Some((_, Reverse(index))) = offers.pop() {
            counts[index] += 1;
            offers.push(offer(index, counts[index]));
        }
    }
    counts
}
