//! A recipe's nodes and edges, and the attributes that each may have.

use hiersim_base::input::{InputError, named_enum};

use crate::machine::{builder::LARGEST_SIZE, graph::CONTAINMENT};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    pub(super) nodes: Vec<RecipeNode>,
    pub(super) edges: Vec<RecipeEdge>,
    pub(super) warnings: Vec<InputError>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct RecipeNode {
    pub(super) key: String,
    /// 0 if the recipe came from no file.
    pub(super) line: u64,
    pub(super) root: bool,
    pub(super) resource_type: String,
    pub(super) basename: String,
    pub(super) unit: String,
    pub(super) size: u64,
    pub(super) subsystem: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct RecipeEdge {
    pub(super) line: u64,
    /// Indices of recipe nodes.
    pub(super) source: usize,
    pub(super) target: usize,
    pub(super) subsystem: String,
    pub(super) relation: String,
    pub(super) reverse_relation: String,
    pub(super) id_scope: i32,
    pub(super) id_start: i32,
    pub(super) id_stride: i32,
    pub(super) method: Method,
    pub(super) multi_scale: u32,
    pub(super) path_subsystem: String,
    pub(super) target_levels_up: u32,
    pub(super) source_levels_up: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Multiply,
    AssociateIn,
    AssociateByPathIn,
}
named_enum!(Method, "gen_method", {
    Multiply => "MULTIPLY",
    AssociateIn => "ASSOCIATE_IN",
    AssociateByPathIn => "ASSOCIATE_BY_PATH_IN",
});

/// One attribute of the format.
pub(super) struct Attribute {
    pub(super) name: &'static str,
    pub(super) graphml_type: &'static str,
    pub(super) default: &'static str,
}

const fn attribute(
    name: &'static str,
    graphml_type: &'static str,
    default: &'static str,
) -> Attribute {
    Attribute {
        name,
        graphml_type,
        default,
    }
}

pub(super) const NODE_ATTRIBUTES: [Attribute; 6] = [
    attribute("root", "int", "0"),
    attribute("type", "string", ""),
    attribute("basename", "string", ""),
    attribute("unit", "string", ""),
    attribute("size", "long", "1"),
    attribute("subsystem", "string", CONTAINMENT),
];

pub(super) const EDGE_ATTRIBUTES: [Attribute; 11] = [
    attribute("e_subsystem", "string", CONTAINMENT),
    attribute("relation", "string", "contains"),
    attribute("rrelation", "string", "in"),
    attribute("id_scope", "int", "0"),
    attribute("id_start", "int", "0"),
    attribute("id_stride", "int", "1"),
    attribute("gen_method", "string", "MULTIPLY"),
    attribute("multi_scale", "int", "1"),
    attribute("as_tgt_subsystem", "string", CONTAINMENT),
    attribute("as_tgt_uplvl", "int", "1"),
    attribute("as_src_uplvl", "int", "1"),
];

impl Recipe {
    /// What the recipe leaves out of the file that it came from.
    pub fn warnings(&self) -> &[InputError] {
        &self.warnings
    }

    /// Attributes that are not given take their defaults. Returns the node's index.
    pub(super) fn add_node(&mut self, key: &str, given: &[Value]) -> Result<usize, InputError> {
        let value = |name: &str| Value::among(given.iter().copied(), name);
        self.nodes.push(RecipeNode::new(key, 0, value)?);
        Ok(self.nodes.len() - 1)
    }

    /// Attributes that are not given take their defaults.
    pub(super) fn add_edge(
        &mut self,
        ends: (usize, usize),
        given: &[Value],
    ) -> Result<(), InputError> {
        let value = |name: &str| Value::among(given.iter().copied(), name);
        self.edges.push(RecipeEdge::new(ends, 0, value)?);
        Ok(())
    }
}

impl RecipeNode {
    /// `value` gives the text of an attribute, and the line that it stands on.
    pub(super) fn new<'a>(
        key: &str,
        line: u64,
        value: impl Fn(&str) -> Value<'a>,
    ) -> Result<Self, InputError> {
        let resource_type = value("type").text;
        if resource_type.is_empty() {
            let remedy = r#"add <data key="type">, such as node or core"#;
            return Err(InputError::new(format!("node `{key}` has no type"), remedy).at_line(line));
        }
        let basename = Some(value("basename").text).filter(|basename| !basename.is_empty());
        Ok(RecipeNode {
            key: key.to_owned(),
            line,
            root: value("root").integer(0, 1)? == 1,
            resource_type: resource_type.to_owned(),
            basename: basename.unwrap_or(resource_type).to_owned(),
            unit: value("unit").text.to_owned(),
            size: value("size").integer(1, LARGEST_SIZE as i64)? as u64,
            subsystem: value("subsystem").text.to_owned(),
        })
    }

    /// In the order of `NODE_ATTRIBUTES`.
    pub(super) fn values(&self) -> [String; 6] {
        [
            u8::from(self.root).to_string(),
            self.resource_type.clone(),
            self.basename.clone(),
            self.unit.clone(),
            self.size.to_string(),
            self.subsystem.clone(),
        ]
    }
}

impl RecipeEdge {
    pub(super) fn new<'a>(
        (source, target): (usize, usize),
        line: u64,
        value: impl Fn(&str) -> Value<'a>,
    ) -> Result<Self, InputError> {
        let (least, most) = (i32::MIN.into(), i32::MAX.into());
        let method = value("gen_method");
        let method = (method.text.parse()).map_err(|e: InputError| e.at_line(method.line))?;
        let fewest_children = i64::from(method == Method::Multiply);
        Ok(RecipeEdge {
            line,
            source,
            target,
            subsystem: value("e_subsystem").text.to_owned(),
            relation: value("relation").text.to_owned(),
            reverse_relation: value("rrelation").text.to_owned(),
            id_scope: value("id_scope").integer(least, most)? as i32,
            id_start: value("id_start").integer(least, most)? as i32,
            id_stride: value("id_stride").integer(least, most)? as i32,
            method,
            multi_scale: value("multi_scale").integer(fewest_children, most)? as u32,
            path_subsystem: value("as_tgt_subsystem").text.to_owned(),
            target_levels_up: value("as_tgt_uplvl").integer(0, most)? as u32,
            source_levels_up: value("as_src_uplvl").integer(0, most)? as u32,
        })
    }

    /// In the order of `EDGE_ATTRIBUTES`.
    pub(super) fn values(&self) -> [String; 11] {
        [
            self.subsystem.clone(),
            self.relation.clone(),
            self.reverse_relation.clone(),
            self.id_scope.to_string(),
            self.id_start.to_string(),
            self.id_stride.to_string(),
            self.method.to_string(),
            self.multi_scale.to_string(),
            self.path_subsystem.clone(),
            self.target_levels_up.to_string(),
            self.source_levels_up.to_string(),
        ]
    }
}

/// An attribute's text, and where it was given.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub(super) name: &'static str,
    pub(super) text: &'a str,
    pub(super) line: u64,
}

impl<'a> Value<'a> {
    /// The first of the `given` values that has the name, or else the format's default.
    pub(super) fn among(given: impl IntoIterator<Item = Value<'a>>, name: &str) -> Value<'a> {
        let attributes = NODE_ATTRIBUTES.iter().chain(&EDGE_ATTRIBUTES);
        let defaults = attributes.map(|attribute| Value::new(attribute.name, attribute.default));
        let mut all = given.into_iter().chain(defaults);
        (all.find(|value| value.name == name)).expect("every attribute has a default")
    }

    pub(super) fn new(name: &'static str, text: &'a str) -> Value<'a> {
        Value {
            name,
            text,
            line: 0,
        }
    }

    pub(super) fn integer(self, least: i64, most: i64) -> Result<i64, InputError> {
        let number = self.text.parse().ok();
        number
            .filter(|n| (least..=most).contains(n))
            .ok_or_else(|| {
                InputError::new(
                    format!("`{}` is `{}`", self.name, self.text),
                    format!("give a whole number from {least} to {most}"),
                )
                .at_line(self.line)
            })
    }
}
