//! Takes vertices out of a machine. They are only unlinked, so the others keep their ids.

use rustc_hash::FxHashSet;

use super::graph::{Machine, ResourceType, Subsystem, VertexId};

impl Machine {
    /// The machine without these vertices, in any subsystem.
    pub(crate) fn without(&self, removed: &FxHashSet<VertexId>) -> Machine {
        let mut smaller = self.clone();
        smaller.node_sizes.take();
        for subsystem in &mut smaller.subsystems {
            let mut links = std::mem::take(&mut subsystem.links);
            subsystem.parents.take();
            // A vertex's path depends on which of its parents came last.
            links.sort_by_key(|link| link.made);
            for link in links.iter().filter(|link| !removed.contains(&link.source)) {
                let targets = link.targets.clone();
                for target in targets.filter(|&target| !removed.contains(&VertexId(target))) {
                    subsystem.link(link.source, target..target + 1);
                }
            }
            subsystem.index_links();
            subsystem.root.take_if(|root| removed.contains(root));
        }
        (smaller.details).retain(|vertex, _| !removed.contains(vertex));
        // A rank that is gone must be free for another node to take.
        (removed.iter()).for_each(|vertex| smaller.vertices[vertex.0 as usize].rank = -1);
        smaller
    }

    /// Unlinks every vertex but the roots whose type is not listed. Its children move up.
    pub(super) fn keep_only_types(&mut self, names: &[&str]) {
        let kinds: Vec<ResourceType> = names.iter().filter_map(|n| self.kind_named(n)).collect();
        for index in 0..self.subsystems.len() {
            let old = &self.subsystems[index];
            let is_kept = |v: VertexId| Some(v) == old.root || kinds.contains(&self.kind(v));
            let mut new = Subsystem {
                name: old.name.clone(),
                root: old.root,
                ..Subsystem::default()
            };
            for source in self.vertices().filter(|&v| is_kept(v) && !old.is_leaf(v)) {
                adopt(old, source, &is_kept, &mut |kept| {
                    new.link(source, kept.0..kept.0 + 1)
                });
            }
            new.index_links();
            self.subsystems[index] = new;
        }
        (self.details.values_mut()).for_each(|details| details.paths.clear());
    }
}

/// Calls `found` for the nearest kept vertices beneath `parent`.
fn adopt(
    subsystem: &Subsystem,
    parent: VertexId,
    is_kept: &impl Fn(VertexId) -> bool,
    found: &mut impl FnMut(VertexId),
) {
    for child in subsystem.children(parent) {
        if is_kept(child) {
            found(child)
        } else {
            adopt(subsystem, child, is_kept, found)
        }
    }
}
