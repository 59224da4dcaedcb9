//! Decides what each child asks of its parent's matcher.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    sync::Arc,
};

use super::Group;
use crate::{
    input::InputError,
    jobspec::Resource,
    machine::Kind,
    matcher::{Matcher, Place, Request},
};

/// A request for one child's share, to be matched at or beneath `top`.
pub(crate) struct SharePlan {
    /// The child's position among its siblings.
    pub(crate) child: usize,
    pub(crate) request: Arc<Request>,
    pub(crate) top: Place,
}

/// Requests for the children that state a size if `sized`, and else for the others. The first must
/// be allocated before the second are planned, as those divide the nodes that are left untouched.
pub(crate) fn plan_shares(
    parent: &Matcher,
    group: &Group,
    sized: bool,
) -> Result<Vec<SharePlan>, InputError> {
    let is_sized = |child: &Group| child.nodes.or(child.cores).is_some();
    let children: Vec<_> = group
        .children()
        .enumerate()
        .filter(|(_, c)| is_sized(c) == sized)
        .collect();
    if children.is_empty() {
        return Ok(Vec::new());
    }
    let mut planner = Planner {
        parent,
        compiled: BTreeMap::new(),
    };
    let asks: Vec<(Ask, Place)> = match sized {
        true => children
            .iter()
            .map(|(_, child)| (planner.stated(child), Place::ROOT))
            .collect(),
        false => planner.equal_parts(children.len() as u64)?,
    };
    let plan = |((child, _), (ask, top))| SharePlan {
        child,
        request: planner.compile(ask),
        top,
    };
    Ok(children.into_iter().zip(asks).map(plan).collect())
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Ask {
    WholeNodes(u64),
    CoresOnNodes { nodes: u64, each: u64 },
    Amounts(Vec<(Kind, u64)>),
}

struct Planner<'a> {
    parent: &'a Matcher,
    /// Most siblings ask for the same.
    compiled: BTreeMap<Ask, Arc<Request>>,
}

impl Planner<'_> {
    fn stated(&self, group: &Group) -> Ask {
        let per_node = self
            .parent
            .nodes()
            .iter()
            .map(|&node| self.cores_in(node))
            .max()
            .unwrap_or(0);
        match (group.nodes, group.cores) {
            (Some(nodes), Some(cores)) if cores.div_ceil(nodes) != per_node => Ask::CoresOnNodes {
                nodes,
                each: cores.div_ceil(nodes),
            },
            (Some(nodes), _) => Ask::WholeNodes(nodes),
            (None, cores) => {
                Ask::Amounts(self.parent.catalog().core.zip(cores).into_iter().collect())
            }
        }
    }

    fn equal_parts(&self, children: u64) -> Result<Vec<(Ask, Place)>, InputError> {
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
            return Err(InputError::new(
                format!("it has {cores} cores for {children} children"),
                "lower that level's fan-out, or use a larger machine",
            ));
        }
        let is_whole = |node: Place| {
            Some(graph.kind(node)) == self.parent.catalog().node && !graph.is_partial(node)
        };
        if children <= usable.len() as u64 && usable.iter().all(|&(node, _)| is_whole(node)) {
            let counts = even_parts(usable.len() as u64, children);
            return Ok(counts
                .map(|nodes| (Ask::WholeNodes(nodes), Place::ROOT))
                .collect());
        } else if children < usable.len() as u64 {
            let core = self.parent.catalog().core;
            let ask = |cores| {
                (
                    Ask::Amounts(core.map(|kind| (kind, cores)).into_iter().collect()),
                    Place::ROOT,
                )
            };
            return Ok(even_parts(cores, children).map(ask).collect());
        }
        let mut asks = Vec::new();
        for (&(node, _), tenants) in usable.iter().zip(spread(&usable, children)) {
            match tenants == 1 && is_whole(node) {
                true => asks.push((Ask::WholeNodes(1), node)),
                false => asks.extend(self.divide(node, tenants).map(|ask| (ask, node))),
            }
        }
        Ok(asks)
    }

    /// Deals out every kind of leaf in a node. Pools stay whole, so some tenants may get none.
    fn divide(&self, node: Place, tenants: u64) -> impl Iterator<Item = Ask> + use<> {
        let (catalog, graph) = (self.parent.catalog(), self.parent.graph());
        // By kind: how many there are, and the smallest size. Among pools of unlike sizes, asking
        // by the smallest never takes more of them than a tenant's due.
        let mut leaves: BTreeMap<Kind, (u64, u64)> = BTreeMap::new();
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

    fn compile(&mut self, ask: Ask) -> Arc<Request> {
        let catalog = self.parent.catalog();
        let cores = |count| vec![Resource::exclusive("core", count)];
        let request = self.compiled.entry(ask).or_insert_with_key(|ask| {
            let resources = match ask {
                Ask::WholeNodes(nodes) => {
                    vec![Resource::exclusive("node", *nodes).holding_at_any_depth(cores(1))]
                }
                Ask::CoresOnNodes { nodes, each } => {
                    vec![Resource::shared("node", *nodes).holding_at_any_depth(cores(*each))]
                }
                Ask::Amounts(amounts) => (amounts.iter())
                    .map(|&(kind, amount)| {
                        Resource::exclusive(catalog.machine.kind_name(kind), amount)
                    })
                    .collect(),
            };
            Arc::new(Request::for_share(catalog, resources))
        });
        Arc::clone(request)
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
