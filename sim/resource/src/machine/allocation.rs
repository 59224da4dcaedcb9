//! Some of a machine's nodes as a machine of their own, which is what an allocation is.

use std::sync::{Arc, OnceLock};

use hiersim_base::input::InputError;
use rustc_hash::FxHashSet;

use super::{
    NodeOrder,
    graph::{Link, Machine, Subsystem, VertexId},
};
use crate::jobspec::IdSet;

impl Machine {
    /// An allocation of `count` nodes, with what holds them and the pools that they draw on, at
    /// their full sizes. Of an allocation it gives another of the same whole machine.
    ///
    /// An allocation for some jobs goes on in its own order. Otherwise it takes the first nodes that
    /// are up and in the default partition, and then the others. The cost follows the nodes of the
    /// whole and the vertices that are kept.
    pub fn with_nodes(self: &Arc<Machine>, count: u64) -> Result<Arc<Machine>, InputError> {
        if count > 0 && count == self.node_count() {
            return Ok(Arc::clone(self));
        }
        self.allocated(self.node_order.as_ref(), count)
    }

    /// The same, for the jobs that gave this order.
    #[doc(hidden)]
    pub fn with_first(
        self: &Arc<Machine>,
        order: &NodeOrder,
        count: u64,
    ) -> Result<Arc<Machine>, InputError> {
        self.allocated(Some(&order.nodes), count)
    }

    /// Whether it is an allocation whose nodes were chosen for some jobs.
    #[doc(hidden)]
    pub fn is_for_jobs(&self) -> bool {
        self.node_order.is_some()
    }

    /// Whether its nodes are all alike, and in no partitions.
    #[doc(hidden)]
    pub fn is_uniform(&self) -> bool {
        self.site().whole().kinds.len() <= 1 && !self.has_partitions()
    }

    pub(super) fn is_down(&self, node: VertexId) -> bool {
        self.details(node).is_some_and(|it| it.down)
    }

    pub(super) fn nodes_in_usual_order(&self) -> Vec<VertexId> {
        let (mut nodes, site) = (self.nodes(), self.site());
        nodes.sort_by_key(|&node| (self.is_down(node), !site.is_usual(self.rank(node))));
        nodes
    }

    fn allocated(
        self: &Arc<Machine>,
        order: Option<&Arc<[VertexId]>>,
        count: u64,
    ) -> Result<Arc<Machine>, InputError> {
        let whole = self.whole.as_ref().unwrap_or(self);
        let all = whole.node_count();
        if count == 0 || count > all {
            let remedy = match all {
                0 => "leave out --nodes, or give the machine vertices of type `node`".to_owned(),
                _ => format!("give --nodes from 1 to {all}, or use a larger machine"),
            };
            let problem = format!("`nodes` is {count}, but machine `{}` has {all}", whole.name);
            return Err(InputError::new(problem, remedy));
        }
        if count == all {
            return Ok(Arc::clone(whole));
        }
        let mut nodes = order.map_or_else(|| whole.nodes_in_usual_order(), |all| all.to_vec());
        nodes.truncate(count as usize);
        let ranks = (nodes.iter()).filter_map(|&node| u64::try_from(whole.rank(node)).ok());
        let site = (whole.site.as_ref()).map(|site| Arc::new(site.of_only(&IdSet::sorted(ranks))));

        let (chosen, mut kept) = (FxHashSet::from_iter(nodes), Vec::new());
        for subsystem in &whole.subsystems {
            if let Some(root) = subsystem.root {
                kept.push(root);
                whole.gather(subsystem, root, &chosen, &mut kept);
            }
        }
        kept.sort();
        kept.dedup();
        Ok(Arc::new(Machine {
            name: format!("{count} of the nodes of {}", whole.name),
            site,
            whole: Some(Arc::clone(whole)),
            node_order: order.cloned(),
            ..whole.of_only(&kept)
        }))
    }

    /// The machine that this is an allocation of, or else itself.
    #[doc(hidden)]
    pub fn whole(&self) -> &Machine {
        self.whole.as_deref().unwrap_or(self)
    }

    #[doc(hidden)]
    pub fn node_count(&self) -> u64 {
        self.node_sizes().values().sum()
    }

    /// In the order in which they were made. Nothing inside a node is visited.
    #[doc(hidden)]
    pub fn nodes(&self) -> Vec<VertexId> {
        let (node, mut nodes) = (self.kind_named("node"), Vec::new());
        if let Ok(containment) = self.containment() {
            let mut pending = Vec::from_iter(containment.root);
            while let Some(vertex) = pending.pop() {
                if Some(self.kind(vertex)) == node {
                    nodes.push(vertex);
                } else {
                    pending.extend(containment.children(vertex));
                }
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Adds `top` and what lies beneath it to `kept`, but for the nodes that are not `chosen`, and
    /// whatever has only such nodes. Returns whether there is any node at or beneath it.
    fn gather(
        &self,
        subsystem: &Subsystem,
        top: VertexId,
        chosen: &FxHashSet<VertexId>,
        kept: &mut Vec<VertexId>,
    ) -> bool {
        if self.kind_name(self.kind(top)) == "node" {
            if chosen.contains(&top) {
                kept.extend(subsystem.subtree(top));
            }
            return true;
        }
        let (start, mut has_nodes, mut has_chosen) = (kept.len(), false, false);
        kept.push(top);
        for child in subsystem.children(top) {
            let before = kept.len();
            if self.gather(subsystem, child, chosen, kept) {
                has_nodes = true;
                has_chosen |= kept.len() > before;
            }
        }
        if has_nodes && !has_chosen {
            kept.truncate(start);
        }
        has_nodes
    }

    /// The vertices of `kept`, which is sorted, numbered afresh in that order, with no site.
    fn of_only(&self, kept: &[VertexId]) -> Machine {
        let renumbered = |old: VertexId| Some(VertexId(kept.binary_search(&old).ok()? as u32));
        let kept_before = |old: u32| kept.partition_point(|vertex| vertex.0 < old) as u32;
        let link = |old: &Link| {
            let source = renumbered(old.source)?;
            let targets = kept_before(old.targets.start)..kept_before(old.targets.end);
            (!targets.is_empty()).then_some(Link {
                source,
                targets,
                made: old.made,
            })
        };
        let subsystem = |old: &Subsystem| {
            let mut new = Subsystem {
                name: old.name.clone(),
                root: old.root.and_then(renumbered),
                links: old.links.iter().filter_map(link).collect(),
                ..Subsystem::default()
            };
            // A link that is added later counts itself from the length of the list.
            new.links.sort_by_key(|link| link.made);
            (new.links.iter_mut().zip(0..)).for_each(|(link, made)| link.made = made);
            new.index_links();
            new
        };
        let details = self.details.iter();
        Machine {
            name: self.name.clone(),
            kinds: self.kinds.clone(),
            templates: self.templates.clone(),
            vertices: (kept.iter().map(|old| self.vertices[old.0 as usize])).collect(),
            subsystems: self.subsystems.iter().map(subsystem).collect(),
            details: (details.filter_map(|(&old, it)| Some((renumbered(old)?, it.clone()))))
                .collect(),
            warnings: self.warnings.clone(),
            sources: self.sources.clone(),
            site: None,
            whole: None,
            node_order: None,
            node_sizes: OnceLock::new(),
            totals: OnceLock::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Of every vertex in every subsystem.
    fn paths(machine: &Machine) -> BTreeSet<(String, String)> {
        let each = machine.subsystems.iter().flat_map(|subsystem| {
            let vertices = subsystem.subtree(subsystem.root.unwrap());
            vertices.map(|it| (subsystem.name.clone(), machine.path(subsystem, it).unwrap()))
        });
        each.collect()
    }

    #[test]
    fn it_is_the_machine_that_was_smaller_from_the_start() {
        let load = |name: &str| Arc::new(Machine::load(name).unwrap());
        let part = load("rack:4/node:3/socket:2/core:4").with_nodes(6).unwrap();
        let smaller = load("rack:2/node:3/socket:2/core:4");
        assert_eq!(paths(&part), paths(&smaller));
        assert_eq!(part.vertex_count(), smaller.vertex_count());
        assert_eq!(part.with_nodes(7).unwrap().total("core"), 56);
        assert!(part.with_nodes(13).is_err() && part.with_nodes(0).is_err());
    }

    #[test]
    fn each_node_keeps_its_paths_and_its_pools() {
        let whole = Arc::new(Machine::load("wired").unwrap());
        let pools = |machine: &Machine, node: usize| {
            let sizes = (0..machine.subsystems.len()).map(|subsystem| {
                let supply = crate::machine::Supply::new(machine, subsystem);
                let pools = supply.pools_of(machine.nodes()[node]).iter();
                Vec::from_iter(pools.map(|&pool| supply.pool(pool).size))
            });
            Vec::from_iter(sizes)
        };
        for count in [1, 3, whole.node_count() - 1] {
            let (part, last) = (whole.with_nodes(count).unwrap(), count as usize - 1);
            assert_eq!(part.total("node"), count);
            assert!(paths(&part).is_subset(&paths(&whole)));
            assert_eq!(pools(&part, last), pools(&whole, last));
        }
    }
}
