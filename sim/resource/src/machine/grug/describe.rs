//! Finds a recipe for a machine that came from another format.

use hiersim_base::input::InputError;
use rustc_hash::FxHashMap;

use super::recipe::{Recipe, Value};
use crate::machine::graph::{Machine, Subsystem, VertexId};

/// Consecutive siblings that are alike all the way down, with consecutive ids or none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LikeSiblings {
    /// An index of the distinct subtrees.
    subtree: usize,
    first_id: i32,
    count: u32,
}

/// A template's id, and the rows of children.
type Subtree = (u32, Vec<LikeSiblings>);

struct Describer<'a> {
    machine: &'a Machine,
    containment: &'a Subsystem,
    subtrees: Vec<Subtree>,
    indices: FxHashMap<Subtree, usize>,
}

impl Recipe {
    /// It has the machine's containment, types, sizes and ids, and warns of what it lacks.
    pub(in crate::machine) fn describing(machine: &Machine) -> Result<Recipe, InputError> {
        let containment = machine.containment()?;
        let mut describer = Describer {
            machine,
            containment,
            subtrees: Vec::new(),
            indices: FxHashMap::default(),
        };
        let mut recipe = Recipe::default();
        if let Some(root) = containment.root() {
            let whole = describer.classify(root);
            describer.write(whole, &mut recipe)?;
            recipe.nodes[0].root = true;
        }
        let details = || machine.details.values();
        let is_node = |vertex: &VertexId| Some(machine.kind(*vertex)) == machine.kind_named("node");
        let mut ranks = machine
            .vertices()
            .filter(is_node)
            .map(|v| machine.rank(v))
            .zip(0..);
        let lost = [
            ("properties", details().any(|d| !d.properties.is_empty())),
            ("partitions", machine.has_partitions()),
            ("policies", !machine.settings().is_empty()),
            ("statuses", details().any(|d| d.down)),
            (
                "names as they are spelt",
                details().any(|d| d.name.is_some()),
            ),
            (
                "ranks",
                ranks.any(|(rank, position)| rank != -1 && rank != position),
            ),
            ("other subsystems", machine.subsystems().len() > 1),
        ];
        let lost: Vec<&str> = (lost
            .into_iter()
            .filter_map(|(what, is_lost)| is_lost.then_some(what)))
        .collect();
        if !lost.is_empty() {
            recipe.warnings.push(InputError::new(
                format!("the recipe lacks the machine's {}", lost.join(", ")),
                "to keep them, give hiersim the original file",
            ));
        }
        Ok(recipe)
    }
}

impl Describer<'_> {
    fn classify(&mut self, vertex: VertexId) -> usize {
        let mut rows: Vec<LikeSiblings> = Vec::new();
        for child in self.containment.children(vertex) {
            let (subtree, id) = (self.classify(child), self.machine.id(child));
            let next_id = |row: &LikeSiblings| match row.first_id {
                -1 => -1,
                first => i64::from(first) + i64::from(row.count),
            };
            match rows.last_mut() {
                Some(row) if row.subtree == subtree && next_id(row) == i64::from(id) => {
                    row.count += 1
                }
                _ => rows.push(LikeSiblings {
                    subtree,
                    first_id: id,
                    count: 1,
                }),
            }
        }
        let subtree = (self.machine.template_id(vertex), rows);
        *self.indices.entry(subtree).or_insert_with_key(|new| {
            self.subtrees.push(new.clone());
            self.subtrees.len() - 1
        })
    }

    /// Returns the index of the subtree's top in the recipe.
    fn write(&self, subtree: usize, recipe: &mut Recipe) -> Result<usize, InputError> {
        let (template, rows) = &self.subtrees[subtree];
        let template = &self.machine.templates[*template as usize];
        let (name, size) = (
            self.machine.kind_name(template.kind),
            template.size.to_string(),
        );
        let given = [
            Value::new("type", name),
            Value::new("basename", &template.basename),
            Value::new("size", &size),
            Value::new("unit", &template.unit),
        ];
        let top = recipe.add_node(&format!("{name}-{}", recipe.nodes.len()), &given)?;
        for row in rows {
            let (count, first_id) = (row.count.to_string(), row.first_id.to_string());
            let numbering = match row.first_id {
                -1 => Value::new("id_scope", "-1"),
                _ => Value::new("id_start", &first_id),
            };
            let below = self.write(row.subtree, recipe)?;
            recipe.add_edge(
                (top, below),
                &[Value::new("multi_scale", &count), numbering],
            )?;
        }
        Ok(top)
    }
}
