//! Decides what each child asks of its parent's matcher.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    sync::Arc,
};

use hiersim_base::input::InputError;
use hiersim_resource::{
    jobspec::Resource,
    machine::{NodeSize, ResourceType},
    matcher::{MatchPolicy, Matcher, Place, Portion, Request, Traversal},
};

use super::{
    Group,
    dealing::deal,
    packing::{Need, Packer},
    partitions::by_usable_nodes,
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
    /// Those that state a size, and accept the jobs of only some partitions.
    InPartitions,
    /// Those that ask for whole nodes, where all nodes are alike. Any choice leaves the same for
    /// the rest, so the match policy makes it.
    LikeNodes,
    /// The others that state a size.
    Packed,
    /// Those that divide what is left.
    Unsized,
}

impl Round {
    pub(crate) const ALL: [Round; 4] = [
        Round::InPartitions,
        Round::LikeNodes,
        Round::Packed,
        Round::Unsized,
    ];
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
    let children = group.children().map(|child| &**child).enumerate();
    let is_due = |&(_, child): &(usize, &Group)| child.states_size() != (round == Round::Unsized);
    let mut by_nodes = by_usable_nodes(parent, children.filter(is_due));
    let anywhere = by_nodes.remove(&None).unwrap_or_default();
    let positions = |children: &[(usize, &Group)]| -> Vec<usize> {
        children.iter().map(|&(position, _)| position).collect()
    };
    let tied =
        (by_nodes.iter()).filter_map(|(nodes, children)| Some((nodes.as_deref()?, children)));
    let (children, portions): (Vec<usize>, Vec<_>) = if round == Round::Unsized {
        let tied = tied.map(|(nodes, children)| (nodes, positions(children)));
        planner.divide_by_partition(tied.collect(), positions(&anywhere))?
    } else if round == Round::InPartitions {
        pack_in_partitions(parent, tied.collect())
    } else if !anywhere.is_empty() {
        let mut packer = Packer::new(parent).highest_first();
        let nodes_are_alike = planner.nodes_are_alike();
        // The match policy knows nothing of GPUs, and might give a sibling the nodes that have them.
        let wants_gpus = group.children.iter().any(|(child, _)| child.gpus.is_some());
        let matched_nodes = |need| match need {
            Need::WholeNodes { nodes, .. } if nodes_are_alike && !wants_gpus => Some(nodes),
            _ => None,
        };
        let mut needs: Vec<(usize, Need)> = (anywhere.into_iter())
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

/// The smallest partitions are served first, as a larger one may have their nodes and others.
fn pack_in_partitions(
    parent: &Matcher,
    mut tied: Vec<(&[Place], &Vec<Child>)>,
) -> (Vec<usize>, Vec<Option<Portion>>) {
    if tied.is_empty() {
        return Default::default();
    }
    tied.sort_by_key(|(nodes, _)| nodes.len());
    let mut packer = Packer::new(parent).highest_first();
    let mut plans = Vec::new();
    for (nodes, children) in tied {
        let mut needs: Vec<(usize, Need)> = (children.iter())
            .filter_map(|&(position, child)| Some((position, packer.need_of(child)?)))
            .collect();
        needs.sort_by_key(|&(_, need)| need.difficulty());
        for (position, need) in needs {
            plans.push((
                position,
                packer.take_among(need, nodes).map(Portion::Exactly),
            ));
        }
    }
    plans.into_iter().unzip()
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

/// Its position among its siblings, and its group.
type Child<'a> = (usize, &'a Group);

/// A node, and how many of its cores no child has.
type FreeNode = (Place, u64);

fn cores_of(nodes: &[FreeNode]) -> u64 {
    nodes.iter().map(|&(_, cores)| cores).sum()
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

    /// A free node goes to the `tied` children with the smallest partitions that have it, or else
    /// to those that may be `anywhere`. If that leaves any too little, partitions are not heeded.
    fn divide_by_partition(
        &mut self,
        mut tied: Vec<(&[Place], Vec<usize>)>,
        anywhere: Vec<usize>,
    ) -> Result<(Vec<usize>, Vec<Option<Portion>>), InputError> {
        if tied.is_empty() {
            let portions = self.divide_rest(anywhere.len() as u64)?;
            return Ok((anywhere, portions));
        }
        tied.sort_by_key(|(nodes, _)| nodes.len());
        if !anywhere.is_empty() {
            tied.push((&[], anywhere));
        }
        // The last also gets the nodes that are in none of the partitions.
        let mut shares: Vec<Vec<FreeNode>> = vec![Vec::new(); tied.len()];
        for &node in self.parent.nodes() {
            let taker = (tied.iter()).position(|(nodes, _)| nodes.binary_search(&node).is_ok());
            let free = Some((node, self.free_cores_in(node))).filter(|&(_, cores)| cores > 0);
            shares[taker.unwrap_or(tied.len() - 1)].extend(free);
        }
        let counts = tied.iter().map(|(_, children)| children.len() as u64);
        let shares: Vec<_> = shares.into_iter().zip(counts).collect();
        let mut children: Vec<usize> = tied.into_iter().flat_map(|(_, all)| all).collect();
        if shares.iter().any(|(nodes, count)| cores_of(nodes) < *count) {
            children.sort_unstable();
            return self.divide_by_partition(Vec::new(), children);
        }
        let portions = shares.into_iter().flat_map(|(nodes, count)| {
            if count <= nodes.len() as u64 {
                self.deal(&nodes, count)
            } else {
                self.match_equal_parts(&nodes, count)
            }
        });
        Ok((children, portions.collect()))
    }

    /// Divides all that the sized children have left.
    fn divide_rest(&mut self, children: u64) -> Result<Vec<Option<Portion>>, InputError> {
        if children == 0 {
            return Ok(Vec::new());
        }
        let nodes = match self.parent.nodes() {
            [] => &[Place::ROOT],
            nodes => nodes,
        };
        let left = nodes.iter().map(|&node| (node, self.free_cores_in(node)));
        let left: Vec<FreeNode> = left.filter(|&(_, cores)| cores > 0).collect();
        let cores = cores_of(&left);
        if cores < children {
            return Err(InputError::new(
                format!("it has {cores} cores for {children} children"),
                "lower that level's fan-out, or use a larger machine",
            ));
        }
        let (whole, parts): (Vec<FreeNode>, Vec<_>) =
            left.iter().partition(|&&(node, _)| self.is_whole(node));
        if parts.is_empty() {
            return Ok(self.divide_whole_nodes(&whole, children));
        } else if whole.is_empty() {
            return Ok(self.divide_parts(&parts, children));
        }
        // Flux cannot ask for whole nodes and parts at once, so a child has both only if either
        // kind is too little for a child of its own.
        let due = (2 * children * cores_of(&parts) + cores) / (2 * cores);
        let is_lopsided = (due == 0 && children <= whole.len() as u64)
            || (due == children && children <= parts.len() as u64);
        if is_lopsided {
            return Ok(self.deal(&left, children));
        }
        let fewest = children.saturating_sub(cores_of(&whole)).max(1);
        let on_parts = due.min(children - 1).min(cores_of(&parts)).max(fewest);
        let mut portions = self.divide_whole_nodes(&whole, children - on_parts);
        portions.extend(self.divide_parts(&parts, on_parts));
        Ok(portions)
    }

    fn divide_whole_nodes(&mut self, nodes: &[FreeNode], children: u64) -> Vec<Option<Portion>> {
        let (graph, machine) = (self.parent.graph(), self.parent.machine());
        let size_of = NodeSize::counter(machine);
        let size =
            |&(node, _): &FreeNode| size_of(&mut graph.subtree(node).map(|it| graph.vertex(it)));
        let are_unlike = || {
            let first = size(&nodes[0]);
            nodes.iter().any(|node| size(node) != first)
        };
        if children <= nodes.len() as u64 && machine.node_sizes().len() > 1 && are_unlike() {
            return self.deal(nodes, children);
        }
        self.match_equal_parts(nodes, children)
    }

    /// Bare cores are divided evenly. Anything else is of use only with the cores of its own node.
    fn divide_parts(&mut self, parts: &[FreeNode], children: u64) -> Vec<Option<Portion>> {
        let core = self.parent.catalog().core;
        let is_bare = |&(node, _): &FreeNode| {
            self.free_leaves(node)
                .keys()
                .all(|&kind| Some(kind) == core)
        };
        // The match policy could otherwise take cores that are meant for a sibling.
        let has_all = || {
            let nodes = self.parent.nodes();
            parts.len() >= nodes.len() && self.parent.is_unused(Place::ROOT)
        };
        if !parts.iter().all(is_bare) {
            if children <= parts.len() as u64 && !self.parent.nodes().is_empty() {
                return self.deal(parts, children);
            }
        } else if !has_all() {
            let mut packer = Packer::new(self.parent).highest_first();
            packer.leave_whole_nodes();
            let packed = |cores| packer.take(Need::Cores(cores)).map(Portion::Exactly);
            return even_parts(cores_of(parts), children).map(packed).collect();
        }
        self.match_equal_parts(parts, children)
    }

    fn deal(&self, nodes: &[FreeNode], children: u64) -> Vec<Option<Portion>> {
        let shares = deal(
            self.parent,
            nodes.iter().map(|&(node, _)| node),
            children as usize,
        );
        (shares.into_iter().map(Portion::Exactly).map(Some)).collect()
    }

    fn match_equal_parts(&mut self, nodes: &[FreeNode], children: u64) -> Vec<Option<Portion>> {
        let asks = self.equal_parts(nodes, children).into_iter();
        asks.map(|(ask, top)| Some(self.matched(ask, top)))
            .collect()
    }

    fn is_whole(&self, node: Place) -> bool {
        let graph = self.parent.graph();
        Some(graph.kind(node)) == self.parent.catalog().node
            && !graph.is_partial(node)
            && self.parent.is_unused(node)
    }

    fn equal_parts(&self, usable: &[FreeNode], children: u64) -> Vec<(Ask, Place)> {
        let (cores, is_whole) = (cores_of(usable), |node| self.is_whole(node));
        if children <= usable.len() as u64 && usable.iter().all(|&(node, _)| is_whole(node)) {
            let counts = even_parts(usable.len() as u64, children);
            return (counts.map(|nodes| (Ask::WholeNodes(nodes), Place::ROOT))).collect();
        } else if children < usable.len() as u64 {
            let core = self.parent.catalog().core;
            let ask = |cores| {
                (
                    Ask::Amounts(core.map(|kind| (kind, cores)).into_iter().collect()),
                    Place::ROOT,
                )
            };
            return even_parts(cores, children).map(ask).collect();
        }
        let mut asks = Vec::new();
        for (&(node, _), tenants) in usable.iter().zip(spread(usable, children)) {
            if tenants == 1 && is_whole(node) {
                asks.push((Ask::WholeNodes(1), node))
            } else {
                asks.extend(self.divide(node, tenants).map(|ask| (ask, node)))
            }
        }
        asks
    }

    /// By kind: how many there are, and the smallest size. Among pools of unlike sizes, asking by
    /// the smallest never takes more of them than a tenant's due.
    fn free_leaves(&self, node: Place) -> BTreeMap<ResourceType, (u64, u64)> {
        let (catalog, graph) = (self.parent.catalog(), self.parent.graph());
        let mut leaves: BTreeMap<ResourceType, (u64, u64)> = BTreeMap::new();
        let mut place = graph.subtree(node).skip(1).peekable();
        while let Some(here) = place.next() {
            if Some(graph.kind(here)) == catalog.core || graph.children(here).next().is_none() {
                if self.parent.is_unused(here) {
                    let (count, size) = leaves.entry(graph.kind(here)).or_insert((0, u64::MAX));
                    (*count, *size) = (*count + 1, graph.size(catalog, here).min(*size));
                }
                // What lies beneath a core comes with it.
                while place.next_if(|&next| next < graph.end(here)).is_some() {}
            }
        }
        leaves
    }

    /// Deals out every kind of leaf in a node. Pools stay whole, so some tenants may get none.
    fn divide(&self, node: Place, tenants: u64) -> impl Iterator<Item = Ask> + use<> {
        let mut parts: Vec<_> = (self.free_leaves(node).into_iter())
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

    fn free_cores_in(&self, node: Place) -> u64 {
        if self.parent.is_unused(node) {
            return self.cores_in(node);
        }
        let (core, graph) = (self.parent.catalog().core, self.parent.graph());
        let is_free = |&it: &Place| Some(graph.kind(it)) == core && self.parent.is_unused(it);
        graph.subtree(node).filter(is_free).count() as u64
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
fn spread(nodes: &[FreeNode], tenants: u64) -> Vec<u64> {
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
