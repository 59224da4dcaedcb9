//! Reads a recipe from shorthand such as `rack:4/node:18/socket:2/core:18+memory:4@32GB`.

use hiersim_base::input::InputError;
use rustc_hash::FxHashMap;

use super::recipe::{Recipe, Value};

/// `TYPE:COUNT` or `TYPE:COUNT@SIZEUNIT`.
struct Term<'a> {
    resource_type: &'a str,
    count: u64,
    size: &'a str,
    unit: &'a str,
}

/// A term that holds the next level.
#[derive(Clone, Copy)]
struct Holder<'a> {
    resource_type: &'a str,
    /// Its index in the recipe.
    index: usize,
    /// Nodes and what holds them are numbered machine-wide, and the rest within their node, as Flux
    /// numbers them. This is the index of that root or node.
    scope: usize,
    /// The levels between the scope and its children.
    levels_in_scope: u32,
    /// How many of it the scope has.
    count_in_scope: u64,
}

struct Reader<'a> {
    recipe: Recipe,
    /// From the root to the level at hand.
    holders: Vec<Holder<'a>>,
    /// By scope and type: the ids used so far.
    ids_used: FxHashMap<(usize, &'a str), u64>,
}

impl Recipe {
    /// A level's first term holds the next level. A term after `+` that repeats the type of a
    /// holder goes back to that level, which is how `node:100/core:36+node:8/gpu:4` has unlike nodes.
    pub(crate) fn from_shorthand(text: &str) -> Result<Recipe, InputError> {
        let mut recipe = Recipe::default();
        let root = [Value::new("type", "cluster"), Value::new("root", "1")];
        let index = recipe.add_node("cluster", &root)?;
        let mut reader = Reader {
            recipe,
            holders: vec![Holder {
                resource_type: "cluster",
                index,
                scope: index,
                levels_in_scope: 0,
                count_in_scope: 1,
            }],
            ids_used: FxHashMap::default(),
        };
        for level in text.split('/') {
            for (position, term) in level.split('+').enumerate() {
                let added = Term::parse(term).and_then(|term| reader.add(&term, position == 0));
                added.map_err(|error| {
                    InputError::new(format!("in `{text}`, {}", error.problem()), error.remedy())
                })?;
            }
        }
        Ok(reader.recipe)
    }
}

impl Term<'_> {
    fn parse(text: &str) -> Result<Term<'_>, InputError> {
        let is_name = |name: &str| {
            let is_letter = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
            name.starts_with(char::is_alphabetic) && name.chars().all(is_letter)
        };
        let pieces = text.split_once(':').map(|(name, rest)| (name.trim(), rest));
        let Some((resource_type, amount)) = pieces.filter(|(name, _)| is_name(name)) else {
            return Err(InputError::new(
                format!("`{text}` is not TYPE:COUNT"),
                "write levels as in rack:4/node:18/core:36+gpu:2+memory:4@32GB",
            ));
        };
        if amount.contains(':') {
            return Err(InputError::new(
                format!("`{text}` has a second `:`"),
                "join unlike nodes with `+`, as in node:100/core:36+node:8/core:36+gpu:4",
            ));
        }
        let (count, pool) = amount.split_once('@').unwrap_or((amount, "1"));
        let unit = pool.trim().trim_start_matches(|c: char| c.is_ascii_digit());
        Ok(Term {
            resource_type,
            count: Value::new("count", count.trim()).integer(1, i32::MAX.into())? as u64,
            size: pool.trim().strip_suffix(unit).unwrap_or(""),
            unit: unit.trim(),
        })
    }
}

impl<'a> Reader<'a> {
    fn add(&mut self, term: &Term<'a>, begins_level: bool) -> Result<(), InputError> {
        let name = term.resource_type;
        let repeated = self.holders.iter().position(|h| h.resource_type == name);
        let depth = match (repeated, begins_level) {
            (Some(0), _) | (Some(_), true) => {
                return Err(InputError::new(
                    format!("type `{name}` appears twice, once beneath itself"),
                    "join unlike nodes with `+`, as in node:100/core:36+node:8/core:36+gpu:4",
                ));
            }
            (Some(depth), false) => depth,
            (None, true) => self.holders.len(),
            (None, false) => self.holders.len() - 1,
        };
        let parent = self.holders[depth - 1];
        let count_in_scope = parent.count_in_scope.saturating_mul(term.count);
        let ids_used = self.ids_used.entry((parent.scope, name)).or_default();
        // Ids that do not fit belong to a machine that is refused for its size.
        let first_id = (*ids_used).min(i32::MAX as u64).to_string();
        *ids_used = ids_used.saturating_add(count_in_scope);

        let nodes = &self.recipe.nodes;
        let key = match nodes.iter().filter(|n| n.resource_type == name).count() {
            0 => name.to_owned(),
            earlier => format!("{name}.{}", earlier + 1),
        };
        let given = [
            Value::new("type", name),
            Value::new("size", term.size),
            Value::new("unit", term.unit),
        ];
        let index = self.recipe.add_node(&key, &given)?;
        let (count, id_scope) = (term.count.to_string(), parent.levels_in_scope.to_string());
        let given = [
            Value::new("multi_scale", &count),
            Value::new("id_scope", &id_scope),
            Value::new("id_start", &first_id),
        ];
        self.recipe.add_edge((parent.index, index), &given)?;

        if begins_level || repeated.is_some() {
            let (scope, levels_in_scope, count_in_scope) = match name {
                "node" => (index, 0, 1),
                _ => (parent.scope, parent.levels_in_scope + 1, count_in_scope),
            };
            self.holders.truncate(depth);
            self.holders.push(Holder {
                resource_type: name,
                index,
                scope,
                levels_in_scope,
                count_in_scope,
            });
        }
        Ok(())
    }
}
