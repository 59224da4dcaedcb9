//! Reads a recipe from GraphML.

use roxmltree::{Document, Node, ParsingOptions};
use rustc_hash::FxHashMap;

use super::{Attribute, EDGE_ATTRIBUTES, NODE_ATTRIBUTES, Recipe, RecipeEdge, RecipeNode, Value};
use crate::input::{InputError, suggest};

/// GraphML needs only four levels.
const DEEPEST_XML: usize = 200;

impl Recipe {
    pub(crate) fn from_graphml(text: &str) -> Result<Recipe, InputError> {
        // The XML declaration must come first, but editors and heredocs leave blank lines above it.
        let body = text.trim_start();
        let skipped = text.len() - body.len();
        let newlines = text.match_indices('\n').map(|(offset, _)| offset);
        let mut reader = Reader {
            newlines: newlines.collect(),
            skipped,
            keys: Vec::new(),
            recipe: Recipe::default(),
        };
        reader.check_nesting(body)?;
        if let Some(offset) = body.find("<!ENTITY") {
            let error = InputError::new(
                "the XML declares an entity, and the limit is none, since entities can multiply",
                "remove the declaration, and write its text out in full",
            );
            return Err(error.at_line(reader.line_at(offset)));
        }
        let options = ParsingOptions {
            allow_dtd: true,
            ..ParsingOptions::default()
        };
        let document = Document::parse_with_options(body, options).map_err(|error| {
            let line = match error {
                roxmltree::Error::UnexpectedEndOfStream | roxmltree::Error::UnclosedRootNode => {
                    reader.line_at(body.trim_end().len())
                }
                _ => reader.line_at(0) + u64::from(error.pos().row) - 1,
            };
            let problem = match body.chars().next() {
                None => "the file is empty".to_owned(),
                Some('<') => format!("the XML is malformed or cut short: {error}"),
                Some(_) => "the file begins with neither the `<` of GRUG's XML nor the `{` of JGF"
                    .to_owned(),
            };
            let remedy = "give a whole GRUG file; `hiersim grug gen node:4/core:8` writes one";
            InputError::new(problem, remedy).at_line(line)
        })?;
        reader.read(&document)?;
        Ok(reader.recipe)
    }
}

struct Reader<'a> {
    newlines: Vec<usize>,
    /// Bytes of the file before the XML.
    skipped: usize,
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
    fn read(&mut self, document: &'a Document<'a>) -> Result<(), InputError> {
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
            let (key, line) = (self.required(element, "id")?, self.line(element));
            if declared.insert(key, declared.len()).is_some() {
                let problem = format!("node `{key}` is declared twice");
                return Err(InputError::new(problem, "give each node its own id").at_line(line));
            }
            let given = self.values(element, &NODE_ATTRIBUTES)?;
            let node = RecipeNode::new(key, line, |name| Value::among(given.clone(), name))?;
            self.recipe.nodes.push(node);
        }
        for element in elements("edge") {
            let line = self.line(element);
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
                line: self.line(holder),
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
                .at_line(self.line(data)));
            };
            match value(key, data) {
                Some(value) => values.push(value),
                None => warnings.push(
                    InputError::new(
                        format!("`{}` is no GRUG attribute, and is ignored", key.name),
                        suggest(key.name, attributes.iter().map(|known| known.name)),
                    )
                    .at_line(self.line(data)),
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
            .at_line(self.line(element))
        })
    }

    /// An upper estimate is enough here, as the limit is far above any real file.
    fn check_nesting(&self, xml: &str) -> Result<(), InputError> {
        let mut depth = 0_usize;
        for (offset, _) in xml.match_indices('<') {
            let tag = xml[offset + 1..].split(['<', '>']).next().unwrap_or("");
            if tag.starts_with('/') {
                depth = depth.saturating_sub(1);
            } else if !tag.starts_with(['!', '?']) && !tag.ends_with('/') {
                depth += 1;
            }
            if depth > DEEPEST_XML {
                let problem = format!("the XML is nested past the limit of {DEEPEST_XML} levels");
                let error = InputError::new(problem, "close each element before the next");
                return Err(error.at_line(self.line_at(offset)));
            }
        }
        Ok(())
    }

    fn line(&self, element: Node) -> u64 {
        self.line_at(element.range().start)
    }

    fn line_at(&self, offset_in_xml: usize) -> u64 {
        let offset = self.skipped + offset_in_xml;
        1 + self.newlines.partition_point(|&newline| newline < offset) as u64
    }
}
