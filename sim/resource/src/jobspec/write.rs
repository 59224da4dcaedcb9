//! Writes requests as the canonical jobspecs that Fluxion reads.

use std::collections::BTreeMap;

use hiersim_base::input::InputError;
use serde_json::{Value, json};

use super::{Constraint, Jobspec, Resource};
use crate::machine::{Machine, Subsystem, VertexId};

/// The amount of each resource type.
type Totals<'a> = BTreeMap<&'a str, u64>;

/// For one machine. A request from a log asks for a node's cores wherever they lie, and a jobspec
/// must name each level between, such as sockets.
pub struct JobspecWriter<'a> {
    machine: &'a Machine,
    tree: &'a Subsystem,
    totals: Totals<'a>,
    /// The first node with each set of totals.
    unlike_nodes: Vec<(VertexId, Totals<'a>)>,
}

impl<'a> JobspecWriter<'a> {
    pub fn new(machine: &'a Machine) -> Result<JobspecWriter<'a>, InputError> {
        let mut writer = JobspecWriter {
            machine,
            tree: machine.containment()?,
            totals: Totals::new(),
            unlike_nodes: Vec::new(),
        };
        let root = writer.tree.root();
        writer.totals = root.map(|root| writer.totals_of(root)).unwrap_or_default();
        for vertex in machine.vertices() {
            if writer.type_of(vertex) == "node" {
                let totals = writer.totals_of(vertex);
                if writer.unlike_nodes.iter().all(|(_, seen)| *seen != totals) {
                    writer.unlike_nodes.push((vertex, totals));
                }
            }
        }
        Ok(writer)
    }

    /// `None` if the machine has too little for it. A range of counts is written as its least.
    pub fn write(&self, jobspec: &Jobspec, seconds: u64) -> Option<String> {
        let resources = match &jobspec.resources[..] {
            // As Flux asks for tasks on any nodes.
            [only] if only.type_name == "core" && self.has_enough(only) => {
                vec![slot(only.count.min(), vec![level("core", 1, Vec::new())])]
            }
            resources => self.each(resources)?,
        };
        let constraint = jobspec.constraint.as_ref().map(stated);
        Some(jobspec_text(resources, seconds, constraint))
    }

    fn has_enough(&self, resource: &Resource) -> bool {
        let total = self.totals.get(&*resource.type_name);
        resource.is_slot() || total.is_some_and(|&total| total >= resource.count.min())
    }

    fn each(&self, resources: &[Resource]) -> Option<Vec<Value>> {
        let one = |resource: &Resource| {
            if !self.has_enough(resource) {
                return None;
            }
            let with = if resource.with_any_depth {
                self.within_a_node(&resource.with)?
            } else {
                self.each(&resource.with)?
            };
            Some(
                match level(&resource.type_name, resource.count.min(), with) {
                    entry if resource.exclusive => exclusive(entry),
                    entry => entry,
                },
            )
        };
        resources.iter().map(one).collect()
    }

    /// By the layout of the first node that is large enough.
    fn within_a_node(&self, parts: &[Resource]) -> Option<Vec<Value>> {
        let wanted = Vec::from_iter(
            parts
                .iter()
                .map(|part| (&*part.type_name, part.count.min())),
        );
        let holds_all = |(_, totals): &&(VertexId, Totals)| {
            (wanted.iter()).all(|(name, count)| totals.get(name).is_some_and(|has| has >= count))
        };
        self.within(self.unlike_nodes.iter().find(holds_all)?.0, wanted.clone())
    }

    /// What lies deeper than the children of `vertex` is spread evenly over the fewest of them.
    fn within(&self, vertex: VertexId, wanted: Vec<(&str, u64)>) -> Option<Vec<Value>> {
        let children = || self.tree.children(vertex);
        let (direct, deeper): (Vec<_>, Vec<_>) = (wanted.into_iter())
            .partition(|&(name, _)| children().any(|child| self.type_of(child) == name));
        let direct = (direct.into_iter()).map(|(name, count)| level(name, count, Vec::new()));
        if deeper.is_empty() {
            return Some(vec![slot(1, direct.collect())]);
        }
        let (holder, totals) = children()
            .map(|child| (child, self.totals_of(child)))
            .find(|(_, totals)| deeper.iter().all(|(name, _)| totals.contains_key(name)))?;
        let needed = |&(name, count): &(&str, u64)| count.div_ceil(totals[name].max(1));
        let holders = deeper.iter().map(needed).max()?.max(1);
        let of_each = (deeper.iter()).map(|&(name, count)| (name, count.div_ceil(holders)));
        let inside = self.within(holder, of_each.collect())?;
        let holders = level(self.type_of(holder), holders, inside);
        Some(direct.map(exclusive).chain([holders]).collect())
    }

    fn type_of(&self, vertex: VertexId) -> &'a str {
        self.machine.kind_name(self.machine.kind(vertex))
    }

    fn totals_of(&self, top: VertexId) -> Totals<'a> {
        let mut totals = Totals::new();
        for vertex in self.tree.subtree(top) {
            *totals.entry(self.type_of(vertex)).or_default() += self.machine.template(vertex).size;
        }
        totals
    }
}

/// An entry of `resources`.
pub fn level(resource_type: &str, count: u64, with: Vec<Value>) -> Value {
    let mut entry = json!({"type": resource_type, "count": count});
    if resource_type == super::spec::SLOT {
        entry["label"] = json!("task");
    }
    if !with.is_empty() {
        entry["with"] = json!(with);
    }
    entry
}

pub fn slot(count: u64, with: Vec<Value>) -> Value {
    level(super::spec::SLOT, count, with)
}

pub fn exclusive(mut entry: Value) -> Value {
    entry["exclusive"] = json!(true);
    entry
}

/// With the keys that Fluxion insists on, and does not use.
pub fn jobspec_text(resources: Vec<Value>, seconds: u64, constraint: Option<Value>) -> String {
    let mut system = json!({"duration": seconds});
    if let Some(constraint) = constraint {
        system["constraints"] = constraint;
    }
    let jobspec = json!({
        "version": 9999,
        "resources": resources,
        "attributes": {"system": system},
        "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
    });
    format!("{jobspec}\n")
}

fn stated(constraint: &Constraint) -> Value {
    let each = |parts: &[Constraint]| Vec::from_iter(parts.iter().map(stated));
    match constraint {
        Constraint::Property { name, present } => {
            json!({"properties": [format!("{}{name}", if *present { "" } else { "^" })]})
        }
        Constraint::Hosts(hosts) => json!({"hostlist": [hosts.to_string()]}),
        Constraint::Ranks(ranks) => json!({"ranks": [ranks.to_string()]}),
        Constraint::All(parts) => json!({"and": each(parts)}),
        Constraint::Any(parts) => json!({"or": each(parts)}),
        Constraint::Not(inner) => json!({"not": [stated(inner)]}),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::matcher::{MatchOptions, Matcher};

    /// What a request for two nodes with these parts holds, once it is written and read again.
    fn held(machine: &str, parts: &[(&str, u64)]) -> Option<[usize; 2]> {
        let machine = Arc::new(Machine::load(machine).unwrap());
        let parts = parts.iter().map(|&(name, n)| Resource::exclusive(name, n));
        let nodes = Resource::shared("node", 2).holding_at_any_depth(parts.collect());
        let writer = JobspecWriter::new(&machine).unwrap();
        let text = writer.write(&Jobspec::of(vec![nodes]), 60)?;
        let mut matcher = Matcher::new(Arc::clone(&machine), &MatchOptions::default()).unwrap();
        let grant = matcher.allocate(&Jobspec::parse(&text).unwrap()).unwrap();
        let paths = matcher.paths(&grant.expect("what is written can match"));
        Some(["/core", "/gpu"].map(|name| paths.iter().filter(|it| it.contains(name)).count()))
    }

    #[test]
    fn a_node_s_parts_are_asked_for_where_the_machine_has_them() {
        let (flat, deep) = ("node:2/core:8+gpu:2", "node:2/socket:2/core:4+gpu:1");
        assert_eq!(held(flat, &[("core", 5), ("gpu", 1)]), Some([10, 2]));
        assert_eq!(held(deep, &[("core", 3), ("gpu", 1)]), Some([6, 2]));
        assert_eq!(held(deep, &[("core", 5)]), Some([12, 0]));
        let beside = "node:2/socket:2+gpu:2/core:4";
        assert_eq!(held(beside, &[("core", 8), ("gpu", 1)]), Some([16, 2]));
        assert_eq!(held(deep, &[("core", 9)]), None);
        assert_eq!(held(deep, &[("memory", 1)]), None);
    }
}
