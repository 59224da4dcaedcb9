//! What can change about a vertex apart from jobs: its status and its properties.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    jobspec::{Constraint, Host},
    machine::{Machine, Properties, VertexId},
    matcher::catalog::Catalog,
};

#[derive(Clone, Debug, Default)]
pub(in crate::matcher) struct Conditions {
    /// `None` until something changes, which in most instances is never.
    changes: Option<Box<Changes>>,
}

#[derive(Clone, Debug, Default)]
struct Changes {
    down: FxHashSet<VertexId>,
    /// How many of those are not nodes.
    others_down: usize,
    /// All the properties of each vertex that has had one set.
    properties: FxHashMap<VertexId, Properties>,
}

impl Conditions {
    #[inline]
    pub(in crate::matcher) fn all_up(&self) -> bool {
        self.changes
            .as_ref()
            .is_none_or(|changes| changes.down.is_empty())
    }

    pub(in crate::matcher) fn is_down(&self, vertex: VertexId) -> bool {
        self.changes
            .as_ref()
            .is_some_and(|changes| changes.down.contains(&vertex))
    }

    /// Whether anything that a node hangs from in an auxiliary subsystem is down.
    pub(in crate::matcher) fn is_cut_off(&self, catalog: &Catalog, node: VertexId) -> bool {
        catalog.supplies.iter().any(|supply| {
            let wiring = &catalog.machine.subsystems()[supply.subsystem];
            wiring
                .at_and_above(node)
                .into_iter()
                .any(|above| self.is_down(above))
        })
    }

    pub(in crate::matcher) fn are_only_nodes_down(&self) -> bool {
        (self.changes.as_ref()).is_none_or(|changes| changes.others_down == 0)
    }

    pub(in crate::matcher) fn set_down(&mut self, catalog: &Catalog, vertex: VertexId, down: bool) {
        let changes = self.changes.get_or_insert_default();
        let is_other = Some(catalog.machine.kind(vertex)) != catalog.node;
        if down {
            changes.others_down += usize::from(changes.down.insert(vertex) && is_other);
        } else {
            changes.others_down -= usize::from(changes.down.remove(&vertex) && is_other);
        }
    }

    pub(in crate::matcher) fn properties<'a>(
        &'a self,
        machine: &'a Machine,
        vertex: VertexId,
    ) -> Option<&'a Properties> {
        let changed = self
            .changes
            .as_ref()
            .and_then(|changes| changes.properties.get(&vertex));
        changed.or(machine.properties(vertex))
    }

    pub(in crate::matcher) fn properties_mut(
        &mut self,
        machine: &Machine,
        vertex: VertexId,
    ) -> &mut Properties {
        let stated = || machine.properties(vertex).cloned().unwrap_or_default();
        self.changes
            .get_or_insert_default()
            .properties
            .entry(vertex)
            .or_insert_with(stated)
    }

    pub(in crate::matcher) fn meets(
        &self,
        machine: &Machine,
        vertex: VertexId,
        constraint: &Constraint,
    ) -> bool {
        let properties = self.properties(machine, vertex);
        constraint.allows(&HostView {
            machine,
            vertex,
            properties,
        })
    }
}

struct HostView<'a> {
    machine: &'a Machine,
    vertex: VertexId,
    properties: Option<&'a Properties>,
}

impl Host for HostView<'_> {
    fn name(&self) -> String {
        self.machine.vertex_name(self.vertex)
    }

    fn rank(&self) -> Option<u64> {
        self.machine.rank(self.vertex).try_into().ok()
    }

    fn has_property(&self, name: &str) -> bool {
        self.properties.is_some_and(|all| all.contains_key(name))
    }
}
