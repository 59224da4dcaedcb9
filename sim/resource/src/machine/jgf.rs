//! Reads JSON Graph Format (JGF), as Fluxion writes it.

use std::collections::BTreeMap;

use hiersim_base::input::{InputError, Scalar, Source};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    builder::{Builder, LARGEST_SIZE},
    graph::{CONTAINMENT, Details, Machine, Properties, VertexId},
    json::JsonObject,
    paths::PathIndex,
};

/// Items stay raw until their turn, so that an error can give their line.
#[derive(Deserialize)]
struct Graph<'a> {
    #[serde(borrow)]
    nodes: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    edges: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct Node {
    id: Scalar,
    pub(super) metadata: Metadata,
}

#[derive(Deserialize)]
pub(super) struct Metadata {
    #[serde(rename = "type")]
    resource_type: String,
    basename: Option<String>,
    name: Option<String>,
    id: Option<i32>,
    uniq_id: Option<u64>,
    pub(super) rank: Option<i32>,
    #[serde(default)]
    unit: String,
    size: Option<u64>,
    /// 0 is up and 1 is down.
    #[serde(default)]
    status: u8,
    #[serde(default)]
    properties: Properties,
    #[serde(default)]
    pub(super) exclusive: bool,
    pub(super) paths: BTreeMap<String, String>,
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

impl Metadata {
    /// The vertex of a machine that has these paths, this type and this rank.
    pub(super) fn find(&self, machine: &Machine, index: &PathIndex) -> Option<VertexId> {
        let is_it = |vertex: &VertexId| {
            machine.rank(*vertex) == self.rank.unwrap_or(-1)
                && machine.kind_name(machine.kind(*vertex)) == self.resource_type
        };
        let at_paths = self.paths.values().flat_map(|path| index.at(path));
        // Siblings without numbers share a path.
        (at_paths.copied().filter(is_it)).min_by_key(|&v| Some(machine.serial(v)) != self.uniq_id)
    }
}

/// A graph, and the keys beside it.
pub(super) struct Jgf<'a> {
    pub(super) holder: JsonObject<'a>,
    graph: Graph<'a>,
}

impl<'a> Jgf<'a> {
    /// The graph is at the top, or in an R under `scheduling`.
    pub(super) fn within(document: &JsonObject<'a>) -> Result<Option<Jgf<'a>>, InputError> {
        let holder = if document.has("graph") {
            Some(document.clone())
        } else {
            document.object("scheduling", "R")?
        };
        let Some(holder) = holder else {
            return Ok(None);
        };
        let graph = holder.get("graph", "JGF")?;
        Ok(graph.map(|graph| Jgf { holder, graph }))
    }

    pub(super) fn required(document: &JsonObject<'a>) -> Result<Jgf<'a>, InputError> {
        Jgf::within(document)?.ok_or_else(|| {
            let remedy = "give JGF: graph.nodes and graph.edges";
            InputError::new("the JSON has no `graph`", remedy).at_line(1)
        })
    }

    /// Whether it says that it leaves out what lies beneath each exclusive vertex.
    pub(super) fn is_shorthand(&self) -> bool {
        let writer = self.holder.get::<String>("writer", "JGF");
        writer.is_ok_and(|writer| writer.is_some_and(|uri| uri.ends_with("jgf_shorthand")))
    }

    /// Each with its serial number and its text, in the order of those numbers.
    pub(super) fn nodes(&self) -> Result<Vec<(u64, Node, &'a RawValue)>, InputError> {
        let mut nodes = Vec::with_capacity(self.graph.nodes.len());
        for (position, &raw) in self.graph.nodes.iter().enumerate() {
            let mut node: Node = self.holder.parse(raw, "JGF")?;
            let serial = (node.metadata.uniq_id).or_else(|| node.id.0.parse().ok());
            node.metadata.uniq_id = serial;
            nodes.push((serial.unwrap_or(position as u64), node, raw));
        }
        nodes.sort_by_key(|&(serial, ..)| serial);
        Ok(nodes)
    }

    /// Leaves out every node but these, and all that is in it. Does nothing unless it has them all.
    pub(super) fn keep_only_hosts(&mut self, names: &FxHashSet<&str>) -> Result<(), InputError> {
        let nodes = self.nodes()?;
        let (mut found, mut unwanted) = (FxHashSet::default(), FxHashSet::default());
        for (_, Node { metadata, .. }, _) in &nodes {
            let Some(path) = metadata.paths.get(CONTAINMENT) else {
                continue;
            };
            let name = metadata.name.as_deref().or(path.rsplit('/').next());
            if let Some(name) = name.filter(|name| names.contains(name)) {
                found.insert(name);
            } else if metadata.resource_type == "node" {
                unwanted.insert(&**path);
            }
        }
        if found.len() < names.len() || unwanted.is_empty() {
            return Ok(());
        }
        let is_inside = |path: &String| {
            let mut ends = path
                .match_indices('/')
                .map(|(at, _)| at)
                .chain([path.len()]);
            ends.any(|end| unwanted.contains(&path[..end]))
        };
        let mut gone = FxHashSet::default();
        self.graph.nodes.clear();
        for (_, node, raw) in &nodes {
            if node.metadata.paths.get(CONTAINMENT).is_some_and(is_inside) {
                gone.insert(&node.id.0);
            } else {
                self.graph.nodes.push(raw);
            }
        }
        for raw in std::mem::take(&mut self.graph.edges) {
            let edge: Edge = self.holder.parse(raw, "JGF")?;
            if !gone.contains(&edge.source.0) && !gone.contains(&edge.target.0) {
                self.graph.edges.push(raw);
            }
        }
        Ok(())
    }

    /// Adds the vertices that `base` lacks, with their edges.
    pub(super) fn add_to(&self, base: &Machine) -> Result<Machine, InputError> {
        let index = PathIndex::new(base);
        let mut reader = Reader {
            builder: Builder::resume(base.clone()),
            first_new: VertexId(base.vertex_count() as u32),
            by_outer_id: FxHashMap::default(),
            edges: FxHashSet::default(),
            details: Vec::new(),
        };
        for (serial, node, raw) in self.nodes()? {
            let added = match node.metadata.find(base, &index) {
                Some(known) => reader.declare(node.id, known),
                None => reader.add_node(serial, node),
            };
            added.map_err(|error| self.holder.locate(raw, error))?;
        }
        for &raw in &self.graph.edges {
            let edge = self.holder.parse(raw, "JGF")?;
            (reader.add_edge(edge)).map_err(|error| self.holder.locate(raw, error))?;
        }
        reader.finish()
    }
}

impl Machine {
    /// The machine with the vertices of a JGF file that it lacks. Its own keep their ids.
    pub(crate) fn with_subgraph(&self, source: &Source) -> Result<Machine, InputError> {
        let text = source.text_or_json()?;
        let grow = || Jgf::required(&JsonObject::new(&text)?)?.add_to(self);
        grow().map_err(|error| error.in_file(&source.name()))
    }
}

struct Reader {
    builder: Builder,
    /// Vertices before this one were in the machine already.
    first_new: VertexId,
    by_outer_id: FxHashMap<String, VertexId>,
    edges: FxHashSet<(usize, VertexId, VertexId)>,
    /// Of each new vertex.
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
        self.declare(node.id, vertex)
    }

    fn declare(&mut self, Scalar(id): Scalar, vertex: VertexId) -> Result<(), InputError> {
        if self.by_outer_id.contains_key(&id) {
            let problem = format!("two nodes have the id `{id}`");
            return Err(InputError::new(problem, "give each node an id of its own"));
        }
        self.by_outer_id.insert(id, vertex);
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
        if source.max(target) < self.first_new {
            return Ok(());
        }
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
        let new_vertices = || (self.first_new.0..).map(VertexId);
        // Names come first, because the paths that can be derived are made of them.
        let mut stated_paths = Vec::with_capacity(self.details.len());
        for (vertex, mut details) in new_vertices().zip(self.details) {
            stated_paths.push(std::mem::take(&mut details.paths));
            if details != Details::default() {
                machine.details.insert(vertex, details);
            }
        }
        machine.check_walkable()?;
        for (vertex, mut paths) in new_vertices().zip(stated_paths) {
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
