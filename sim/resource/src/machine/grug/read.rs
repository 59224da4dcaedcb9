//! Reads a recipe from GraphML.

use hiersim_base::input::{InputError, suggest};
use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::recipe::{
    Attribute, EDGE_ATTRIBUTES, NODE_ATTRIBUTES, Recipe, RecipeEdge, RecipeNode, Value,
};
use crate::machine::xml::Xml;

impl Recipe {
    pub(in crate::machine) fn from_graphml(xml: &Xml) -> Result<Recipe, InputError> {
        let mut reader = Reader {
            xml,
            keys: Vec::new(),
            recipe: Recipe::default(),
        };
        reader.read()?;
        Ok(reader.recipe)
    }
}

struct Reader<'a> {
    xml: &'a Xml<'a>,
    keys: Vec<Key<'a>>,
    recipe: Recipe,
}

struct Key<'a> {
    id: &'a str,
    name: &'a str,
    /// `node`, `edge` or `all`.
    owner: &'a str,
    default: Option<Node<'a, 'a>>,
}

impl<'a> Reader<'a> {
    fn read(&mut self) -> Result<(), InputError> {
        let document = &self.xml.document;
        let elements = |tag| (document.descendants()).filter(move |n| n.has_tag_name(tag));
        for element in elements("key") {
            let id = self.required(element, "id")?;
            self.keys.push(Key {
                id,
                name: element.attribute("attr.name").unwrap_or(id),
                owner: element.attribute("for").unwrap_or("all"),
                default: element.children().find(|n| n.has_tag_name("default")),
            });
        }
        let mut declared = FxHashMap::default();
        for element in elements("node") {
            let (key, line) = (self.required(element, "id")?, self.xml.line(element));
            if declared.insert(key, declared.len()).is_some() {
                let problem = format!("node `{key}` is declared twice");
                return Err(InputError::new(problem, "give each node its own id").at_line(line));
            }
            let given = self.values(element, &NODE_ATTRIBUTES)?;
            let node = RecipeNode::new(key, line, |name| Value::among(given.clone(), name))?;
            self.recipe.nodes.push(node);
        }
        for element in elements("edge") {
            let line = self.xml.line(element);
            let end = |which| {
                let key = self.required(element, which)?;
                declared.get(key).copied().ok_or_else(|| {
                    let known = self.recipe.nodes.iter().map(|node| node.key.as_str());
                    let remedy = format!("declare it, or {}", suggest(key, known));
                    InputError::new(format!("edge {which} `{key}` is not declared"), remedy)
                        .at_line(line)
                })
            };
            let ends = (end("source")?, end("target")?);
            let given = self.values(element, &EDGE_ATTRIBUTES)?;
            let edge = RecipeEdge::new(ends, line, |name| Value::among(given.clone(), name))?;
            self.recipe.edges.push(edge);
        }
        Ok(())
    }

    /// An element's own data, followed by the defaults that the file declares.
    fn values(
        &mut self,
        element: Node<'a, 'a>,
        attributes: &'static [Attribute],
    ) -> Result<Vec<Value<'a>>, InputError> {
        let owner = element.tag_name().name();
        let keys = || (self.keys.iter()).filter(|key| key.owner == owner || key.owner == "all");
        let value = |key: &Key, holder: Node<'a, 'a>| {
            let attribute = attributes.iter().find(|known| known.name == key.name)?;
            Some(Value {
                line: self.xml.line(holder),
                ..Value::new(attribute.name, holder.text().unwrap_or("").trim())
            })
        };
        let (mut values, mut warnings) = (Vec::new(), Vec::new());
        for data in element.children().filter(|n| n.has_tag_name("data")) {
            let id = self.required(data, "key")?;
            let Some(key) = keys().find(|key| key.id == id) else {
                return Err(InputError::new(
                    format!("key `{id}` is not declared for {owner}s"),
                    format!("add its <key>, or {}", suggest(id, keys().map(|k| k.id))),
                )
                .at_line(self.xml.line(data)));
            };
            match value(key, data) {
                Some(value) => values.push(value),
                None => warnings.push(
                    InputError::new(
                        format!("`{}` is no GRUG attribute, and is ignored", key.name),
                        suggest(key.name, attributes.iter().map(|known| known.name)),
                    )
                    .at_line(self.xml.line(data)),
                ),
            }
        }
        // The last of repeated data counts, as in Fluxion.
        values.reverse();
        values.extend(keys().filter_map(|key| value(key, key.default?)));
        self.recipe.warnings.extend(warnings);
        Ok(values)
    }

    fn required(&self, element: Node<'a, 'a>, attribute: &str) -> Result<&'a str, InputError> {
        element.attribute(attribute).ok_or_else(|| {
            InputError::new(
                format!("<{}> has no `{attribute}`", element.tag_name().name()),
                format!(r#"add {attribute}="...""#),
            )
            .at_line(self.xml.line(element))
        })
    }
}
