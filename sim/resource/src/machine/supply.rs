//! The pools of one subsystem, such as power, and which of them each node draws on.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{Machine, Subsystem, VertexId};

/// A pool's index in its [`Supply`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PoolId(pub u32);

#[derive(Debug)]
pub struct Pool {
    /// The PDU, switch or node that the pool belongs to.
    pub owner: VertexId,
    pub size: u64,
    pub unit: String,
}

#[derive(Debug)]
pub struct Supply {
    pub(crate) subsystem: usize,
    pools: Vec<Pool>,
    by_node: FxHashMap<VertexId, SmallVec<[PoolId; 4]>>,
}

impl Supply {
    /// Walks up from every node.
    pub fn new(machine: &Machine, subsystem: usize) -> Supply {
        let wiring = &machine.subsystems()[subsystem];
        let node = machine.kind_named("node");
        let (mut pools, mut by_node) = (Vec::new(), FxHashMap::default());
        let mut pool_at: FxHashMap<VertexId, Option<PoolId>> = FxHashMap::default();
        for vertex in machine
            .vertices()
            .filter(|&v| Some(machine.kind(v)) == node)
        {
            let mut drawn_on = SmallVec::new();
            for owner in wiring.at_and_above(vertex) {
                drawn_on.extend(*pool_at.entry(owner).or_insert_with(|| {
                    pools.push(Pool::of(machine, wiring, owner)?);
                    Some(PoolId(pools.len() as u32 - 1))
                }));
            }
            by_node.insert(vertex, drawn_on);
        }
        Supply {
            subsystem,
            pools,
            by_node,
        }
    }

    pub fn pools(&self) -> &[Pool] {
        &self.pools
    }

    pub fn pool(&self, id: PoolId) -> &Pool {
        &self.pools[id.0 as usize]
    }

    pub fn pools_of(&self, node: VertexId) -> &[PoolId] {
        self.by_node.get(&node).map_or(&[], |pools| pools)
    }
}

impl Pool {
    /// Recipes state a capacity in two ways: as sized leaves under the owner, or as its own size.
    /// A bare size of 1 is just a thing, such as a switch, and limits nothing.
    fn of(machine: &Machine, wiring: &Subsystem, owner: VertexId) -> Option<Pool> {
        let is_amount = |vertex: &VertexId| {
            let template = machine.template(*vertex);
            template.size > 1 || !template.unit.is_empty()
        };
        let leaves = wiring
            .children(owner)
            .filter(|&child| wiring.is_leaf(child));
        let mut parts: Vec<VertexId> = leaves.filter(is_amount).collect();
        if parts.is_empty() {
            parts.extend(Some(owner).filter(is_amount));
        }
        Some(Pool {
            owner,
            size: parts.iter().map(|&part| machine.template(part).size).sum(),
            unit: machine.template(*parts.first()?).unit.clone(),
        })
    }
}

impl Subsystem {
    /// A vertex and all its ancestors, each once, nearest first.
    pub(crate) fn at_and_above(&self, vertex: VertexId) -> SmallVec<[VertexId; 8]> {
        let mut found = SmallVec::from_slice(&[vertex]);
        let mut next = 0;
        while let Some(&below) = found.get(next) {
            for parent in self.parents(below) {
                if !found.contains(&parent) {
                    found.push(parent);
                }
            }
            next += 1;
        }
        found
    }
}
