//! Reads a recipe from shorthand such as `rack:4/node:18/socket:2/core:18+memory:4@32GB`.

use super::{Recipe, RecipeEdge, RecipeNode, Value};
use crate::input::InputError;

impl Recipe {
    /// Nodes and what holds them are numbered machine-wide, and the rest within their node, as
    /// Flux numbers them. A level's first type holds the next level.
    pub(crate) fn from_shorthand(text: &str) -> Result<Recipe, InputError> {
        let mut recipe = Recipe::default();
        recipe.add_node(&[Value::new("type", "cluster"), Value::new("root", "1")])?;
        let (mut parent, mut id_scope) = (0, 0);
        for level in text.split('/') {
            let first = recipe.nodes.len();
            for part in level.split('+') {
                recipe.add_part(part, parent, id_scope).map_err(|error| {
                    InputError::new(format!("in `{text}`, {}", error.problem()), error.remedy())
                })?;
            }
            parent = first;
            let is_node = recipe.nodes[parent].resource_type == "node";
            id_scope = if is_node { 0 } else { id_scope + 1 };
        }
        Ok(recipe)
    }

    fn add_part(&mut self, part: &str, parent: usize, id_scope: u32) -> Result<(), InputError> {
        let is_name = |name: &str| {
            let is_letter = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
            name.starts_with(char::is_alphabetic) && name.chars().all(is_letter)
        };
        let pieces = part.split_once(':').map(|(name, rest)| (name.trim(), rest));
        let Some((resource_type, amount)) = pieces.filter(|(name, _)| is_name(name)) else {
            return Err(InputError::new(
                format!("`{part}` is not TYPE:COUNT"),
                "write levels as in rack:4/node:18/core:36+gpu:2+memory:4@32GB",
            ));
        };
        if self.nodes.iter().any(|node| node.key == resource_type) {
            let problem = format!("type `{resource_type}` appears twice");
            return Err(InputError::new(
                problem,
                "name each type once, or write a GRUG file",
            ));
        }
        let (count, pool) = amount.split_once('@').unwrap_or((amount, "1"));
        let unit = pool.trim().trim_start_matches(|c: char| c.is_ascii_digit());
        let size = pool.trim().strip_suffix(unit).unwrap_or("");
        let count = Value::new("count", count.trim());
        count.integer(1, i32::MAX.into())?;

        self.add_node(&[
            Value::new("type", resource_type),
            Value::new("size", size),
            Value::new("unit", unit.trim()),
        ])?;
        let id_scope = id_scope.to_string();
        let given = [
            Value::new("multi_scale", count.text),
            Value::new("id_scope", &id_scope),
        ];
        let ends = (parent, self.nodes.len() - 1);
        (self.edges).push(RecipeEdge::new(ends, 0, |name| Value::among(given, name))?);
        Ok(())
    }

    fn add_node(&mut self, given: &[Value]) -> Result<(), InputError> {
        let value = |name: &str| Value::among(given.iter().copied(), name);
        (self.nodes).push(RecipeNode::new(value("type").text, 0, value)?);
        Ok(())
    }
}
