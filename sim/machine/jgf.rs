//! Reads a machine from JSON Graph Format, as Fluxion writes it.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    CONTAINMENT, Details, Machine, Properties, VertexId,
    builder::{Builder, LARGEST_SIZE},
};
use crate::input::{InputError, Scalar, Source, json_error};

/// An R object holds its graph under `scheduling`.
#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    graph: Option<Graph<'a>>,
    #[serde(borrow)]
    scheduling: Option<Box<Document<'a>>>,
}

/// Items stay raw until their turn, so that an error can give their line.
#[derive(Deserialize)]
struct Graph<'a> {
    #[serde(borrow)]
    nodes: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    edges: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Node {
    id: Scalar,
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "type")]
    resource_type: String,
    basename: Option<String>,
    name: Option<String>,
    id: Option<i32>,
    uniq_id: Option<u64>,
    rank: Option<i32>,
    #[serde(default)]
    unit: String,
    size: Option<u64>,
    /// 0 is up and 1 is down.
    #[serde(default)]
    status: u8,
    #[serde(default)]
    properties: Properties,
    paths: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Edge {
    source: Scalar,
    target: Scalar,
    metadata: Option<EdgeMetadata>,
}

#[derive(Deserialize)]
struct EdgeMetadata {
    subsystem: Option<String>,
    /// Older Fluxion wrote `{subsystem: relation}` here, and an edge for each direction.
    name: Option<BTreeMap<String, String>>,
}

const UPWARD_RELATIONS: [&str; 4] = ["in", "connected_up", "flows_up", "draws_from"];

pub(super) fn read(text: &str) -> Result<Machine, InputError> {
    let line_of =
        |raw: &RawValue| Source::line_at(text, raw.get().as_ptr().addr() - text.as_ptr().addr());
    // Finding a line takes a pass over the text, so it is done only for an error.
    let malformed = |error, raw| json_error(&error, "JGF", line_of(raw));
    let document: Document = serde_json::from_str(text).map_err(|e| json_error(&e, "JGF", 1))?;
    let graph = (document.graph)
        .or_else(|| document.scheduling?.graph)
        .ok_or_else(|| {
            InputError::new(
                "the JSON has no `graph`",
                "give JGF: graph.nodes and graph.edges",
            )
            .at_line(1)
        })?;

    let mut nodes = Vec::with_capacity(graph.nodes.len());
    for (position, &raw) in graph.nodes.iter().enumerate() {
        let node: Node = serde_json::from_str(raw.get()).map_err(|e| malformed(e, raw))?;
        let serial = (node.metadata.uniq_id).or_else(|| node.id.0.parse().ok());
        nodes.push((serial.unwrap_or(position as u64), node, raw));
    }
    nodes.sort_by_key(|&(serial, ..)| serial);

    let mut reader = Reader::default();
    for (serial, node, raw) in nodes {
        (reader.add_node(serial, node)).map_err(|error| error.at_line(line_of(raw)))?;
    }
    for &raw in &graph.edges {
        let edge = serde_json::from_str(raw.get()).map_err(|e| malformed(e, raw))?;
        (reader.add_edge(edge)).map_err(|error| error.at_line(line_of(raw)))?;
    }
    reader.finish()
}

#[derive(Default)]
struct Reader {
    builder: Builder,
    by_outer_id: FxHashMap<String, VertexId>,
    edges: FxHashSet<(usize, VertexId, VertexId)>,
    details: Vec<Details>,
}

impl Reader {
    fn add_node(&mut self, serial: u64, node: Node) -> Result<(), InputError> {
        let mut stated = node.metadata;
        stated.resource_type = stated.resource_type.trim().to_owned();
        if stated.resource_type.is_empty() {
            let problem = format!("node `{}` has no type", node.id.0);
            return Err(InputError::new(
                problem,
                "give it one, such as node or core",
            ));
        }
        let size = stated.size.unwrap_or(1);
        if !(1..=LARGEST_SIZE).contains(&size) {
            let remedy = format!("give a size from 1 to {LARGEST_SIZE}");
            return Err(InputError::new(format!("`size` is {size}"), remedy));
        }
        let trailing_digits = |name: &str| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
            name[stem.len()..].parse().ok()
        };
        let id_in_name = (stated.name.as_deref())
            .filter(|_| stated.resource_type == "node")
            .and_then(trailing_digits);
        let id = (stated.id.or(id_in_name)).unwrap_or(serial as i32);
        let basename = stated.basename.as_ref().unwrap_or(&stated.resource_type);
        let builder = &mut self.builder;
        let template = builder.template(&stated.resource_type, basename, &stated.unit, size)?;
        let vertex = builder.add_vertex(template, id, stated.rank.unwrap_or(-1));
        if self.by_outer_id.insert(node.id.0.clone(), vertex).is_some() {
            let problem = format!("two nodes have the id `{}`", node.id.0);
            return Err(InputError::new(problem, "give each node an id of its own"));
        }
        for (subsystem, path) in &stated.paths {
            if !path.trim_matches('/').contains('/') {
                builder.set_root(subsystem, vertex)?;
            }
        }
        self.details.push(Details {
            name: (stated.name).filter(|name| *name != builder.machine.vertex_name(vertex)),
            serial: Some(serial).filter(|&serial| serial != u64::from(vertex.0)),
            properties: stated.properties,
            down: stated.status == 1,
            paths: stated.paths,
        });
        Ok(())
    }

    fn add_edge(&mut self, edge: Edge) -> Result<(), InputError> {
        let vertex = |Scalar(id): &Scalar| {
            self.by_outer_id.get(id).copied().ok_or_else(|| {
                let problem = format!("an edge names node `{id}`, which is not declared");
                InputError::new(problem, "add the node, or remove the edge")
            })
        };
        let (source, target) = (vertex(&edge.source)?, vertex(&edge.target)?);
        let names: Vec<String> = match edge.metadata.map(|m| (m.subsystem, m.name)) {
            Some((Some(subsystem), _)) => vec![subsystem],
            Some((None, Some(relations))) => (relations.into_iter())
                .filter(|(_, relation)| !UPWARD_RELATIONS.contains(&relation.as_str()))
                .map(|(subsystem, _)| subsystem)
                .collect(),
            _ => vec![CONTAINMENT.to_owned()],
        };
        for name in names {
            let subsystem = self.builder.subsystem(&name);
            if self.edges.insert((subsystem, source, target)) {
                self.builder.link(subsystem, source, target.0..target.0 + 1);
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Machine, InputError> {
        let mut machine = self.builder.finish();
        if machine.subsystems.iter().all(|s| s.root.is_none()) {
            return Err(InputError::new(
                "the graph has no root",
                "give one node a path of one component, such as `/cluster0`",
            ));
        }
        // Names come first, because the paths that can be derived are made of them.
        let mut stated_paths = Vec::with_capacity(self.details.len());
        for (vertex, mut details) in machine.vertices().zip(self.details) {
            stated_paths.push(std::mem::take(&mut details.paths));
            if details != Details::default() {
                machine.details.insert(vertex, details);
            }
        }
        machine.check_walkable()?;
        for (vertex, mut paths) in machine.vertices().zip(stated_paths) {
            paths.retain(|name, path| {
                let subsystem = machine.subsystems.iter().find(|s| s.name == *name);
                subsystem.and_then(|s| machine.path(s, vertex)).as_ref() != Some(path)
            });
            if !paths.is_empty() {
                machine.details.entry(vertex).or_default().paths = paths;
            }
        }
        Ok(machine)
    }
}
