//! The graph itself: vertices, and the subsystems that link them.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

use hiersim_base::input::{InputError, Inputs, Source, suggest};
use rustc_hash::FxHashMap;

use super::site::Site;

/// The subsystem of what physically holds what.
pub const CONTAINMENT: &str = "containment";
/// A fuzzer would spend its time on building large machines.
pub(crate) const MOST_VERTICES: u64 = if cfg!(fuzzing) { 1 << 12 } else { 1 << 26 };
/// Walks recurse, so depth is bounded.
pub(crate) const MOST_LEVELS: usize = 64;

/// A vertex's position in creation order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VertexId(pub u32);

/// A resource type, such as `core`, numbered in the order that the machine first shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceType(pub(crate) u16);

impl ResourceType {
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

pub(crate) type Properties = BTreeMap<String, String>;

/// The resources of a cluster, as a graph.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub(super) name: String,
    pub(super) kinds: Vec<String>,
    pub(super) templates: Vec<Template>,
    pub(super) vertices: Vec<Vertex>,
    pub(super) subsystems: Vec<Subsystem>,
    /// What a file says of a vertex beyond the rules that GRUG follows.
    pub(super) details: FxHashMap<VertexId, Details>,
    pub(super) warnings: Vec<InputError>,
    pub(super) sources: Vec<Source>,
    /// Set if it was read from a list of hosts.
    pub(super) site: Option<Arc<Site>>,
    /// Set if it is only some nodes of that machine.
    pub(super) whole: Option<Arc<Machine>>,
    /// Set if those were chosen for some jobs: all nodes of the whole, in the order of choosing.
    pub(super) node_order: Option<Arc<[VertexId]>>,
    /// Worked out once, as every run of a sweep asks.
    pub(super) node_sizes: OnceLock<BTreeMap<NodeSize, u64>>,
    /// Likewise, by type: the summed size of its vertices.
    pub(super) totals: OnceLock<Vec<u64>>,
}

/// What a node holds. Sizes are ordered by GPUs first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeSize {
    pub gpus: u64,
    pub cores: u64,
    pub memory: u64,
}

/// What many vertices have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template {
    pub kind: ResourceType,
    pub(crate) basename: String,
    pub unit: String,
    pub size: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Vertex {
    pub(super) template: u32,
    pub(super) id: i32,
    pub(super) rank: i32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Details {
    pub(super) name: Option<String>,
    pub(super) serial: Option<u64>,
    pub(super) properties: Properties,
    pub(super) down: bool,
    /// By subsystem name.
    pub(super) paths: BTreeMap<String, String>,
}

/// One hierarchy over some of the vertices. It has no cycle, but a vertex may have several parents.
#[derive(Clone, Debug, Default)]
pub struct Subsystem {
    pub(super) name: String,
    pub(super) root: Option<VertexId>,
    /// Sorted by source, and otherwise in the order made.
    pub(super) links: Vec<Link>,
    /// Where each source's links begin. Stops after the last source, as leaves mostly come last.
    pub(super) first_link: Vec<u32>,
    pub(super) parents: OnceLock<Parents>,
}

/// Edges from one vertex to consecutive ones.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub(super) source: VertexId,
    pub(super) targets: Range<u32>,
    /// The link's place in creation order.
    pub(super) made: u32,
}

/// Of each vertex in one subsystem, in the order that the edges were made.
#[derive(Clone, Debug)]
pub(super) struct Parents {
    pub(super) first: Vec<VertexId>,
    pub(super) later: FxHashMap<VertexId, Vec<VertexId>>,
}

impl Subsystem {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn root(&self) -> Option<VertexId> {
        self.root
    }

    /// In the order that their edges were made.
    pub(crate) fn children(&self, parent: VertexId) -> impl Iterator<Item = VertexId> + '_ {
        let links = self.links_from(parent).iter();
        links.flat_map(|link| link.targets.clone().map(VertexId))
    }

    /// A vertex and all beneath it, once for each route.
    pub fn subtree(&self, top: VertexId) -> impl Iterator<Item = VertexId> + '_ {
        let mut pending = vec![top];
        std::iter::from_fn(move || {
            let vertex = pending.pop()?;
            pending.extend(self.children(vertex));
            Some(vertex)
        })
    }

    pub(crate) fn is_leaf(&self, vertex: VertexId) -> bool {
        self.links_from(vertex).is_empty()
    }

    pub fn edge_count(&self) -> usize {
        self.links.iter().map(|link| link.targets.len()).sum()
    }

    /// Every edge as (parent, child), grouped by parent.
    pub(crate) fn edges(&self) -> impl Iterator<Item = (VertexId, VertexId)> + '_ {
        (self.links.iter())
            .flat_map(|link| link.targets.clone().map(|t| (link.source, VertexId(t))))
    }

    fn links_from(&self, source: VertexId) -> &[Link] {
        match self.first_link.get(source.0 as usize..) {
            Some(&[first, after, ..]) => &self.links[first as usize..after as usize],
            _ => &[],
        }
    }
}

impl Machine {
    /// The preset's name, the file's stem or the shorthand.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of vertices, in all subsystems.
    pub fn vertex_count(&self) -> usize {
        self.vertices.len()
    }

    /// The summed size of all vertices of a type, such as `core`.
    pub fn total(&self, resource_type: &str) -> u64 {
        let totals = self.totals.get_or_init(|| {
            let mut totals = vec![0; self.kinds.len()];
            for template in self.vertices().map(|vertex| self.template(vertex)) {
                totals[template.kind.index()] += template.size;
            }
            totals
        });
        (self.kind_named(resource_type)).map_or(0, |kind| totals[kind.index()])
    }

    /// Parts of the input that were left out, each with the reason.
    pub fn warnings(&self) -> &[InputError] {
        &self.warnings
    }

    /// Every file that it was read from.
    #[doc(hidden)]
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The same files, to keep outputs from replacing them.
    pub fn inputs(&self) -> Inputs {
        self.sources.iter().cloned().collect()
    }

    #[doc(hidden)]
    pub fn vertices(&self) -> impl Iterator<Item = VertexId> + use<> {
        (0..self.vertices.len() as u32).map(VertexId)
    }

    #[doc(hidden)]
    pub fn template(&self, vertex: VertexId) -> &Template {
        &self.templates[self.template_id(vertex) as usize]
    }

    /// Equal for vertices that differ only in id and rank.
    pub(crate) fn template_id(&self, vertex: VertexId) -> u32 {
        self.vertices[vertex.0 as usize].template
    }

    #[doc(hidden)]
    pub fn kind(&self, vertex: VertexId) -> ResourceType {
        self.template(vertex).kind
    }

    /// -1 if the vertex has no number.
    pub(crate) fn id(&self, vertex: VertexId) -> i32 {
        self.vertices[vertex.0 as usize].id
    }

    /// -1 unless the vertex is a node, or its file gave it a rank.
    #[doc(hidden)]
    pub fn rank(&self, vertex: VertexId) -> i32 {
        self.vertices[vertex.0 as usize].rank
    }

    /// The number that Fluxion calls `uniq_id`.
    pub(crate) fn serial(&self, vertex: VertexId) -> u64 {
        let stated = self.details(vertex).and_then(|details| details.serial);
        stated.unwrap_or(vertex.0.into())
    }

    #[doc(hidden)]
    pub fn vertex_name(&self, vertex: VertexId) -> String {
        let mut name = String::new();
        self.push_name(vertex, &mut name);
        name
    }

    /// By type: whether its vertices have one template, and no names but those that their ids make.
    pub(crate) fn uniform_kinds(&self) -> Vec<bool> {
        let mut templates = vec![0; self.kinds.len()];
        (self.templates.iter()).for_each(|template| templates[template.kind.index()] += 1);
        let mut is_uniform: Vec<bool> = templates.into_iter().map(|count| count == 1).collect();
        for (&vertex, details) in &self.details {
            is_uniform[self.kind(vertex).index()] &= details.name.is_none();
        }
        is_uniform
    }

    pub(crate) fn push_name(&self, vertex: VertexId, out: &mut String) {
        if let Some(name) = self.details(vertex).and_then(|d| d.name.as_ref()) {
            return out.push_str(name);
        }
        out.push_str(&self.template(vertex).basename);
        if self.id(vertex) != -1 {
            out.push_str(itoa::Buffer::new().format(self.id(vertex)));
        }
    }

    /// The properties that the machine's file gave the vertex.
    pub(crate) fn properties(&self, vertex: VertexId) -> Option<&Properties> {
        self.details(vertex).map(|details| &details.properties)
    }

    /// The vertices that the machine's file marks as down.
    #[doc(hidden)]
    pub fn down_at_start(&self) -> Vec<VertexId> {
        let down = self.details.iter().filter(|(_, details)| details.down);
        let mut down: Vec<VertexId> = down.map(|(&vertex, _)| vertex).collect();
        down.sort_unstable();
        down
    }

    pub(crate) fn kind_names(&self) -> &[String] {
        &self.kinds
    }

    #[doc(hidden)]
    pub fn kind_name(&self, kind: ResourceType) -> &str {
        &self.kinds[kind.index()]
    }

    #[doc(hidden)]
    pub fn kind_named(&self, name: &str) -> Option<ResourceType> {
        let index = self.kinds.iter().position(|known| known == name)?;
        Some(ResourceType(index as u16))
    }

    pub(crate) fn require_kind(&self, name: &str) -> Result<ResourceType, InputError> {
        self.kind_named(name).ok_or_else(|| {
            InputError::new(
                format!("machine `{}` has no resource of type `{name}`", self.name),
                suggest(name, self.kinds.iter().map(String::as_str)),
            )
        })
    }

    /// Every simulation needs some. Here it is the machine that has the wrong name, and not a job.
    #[doc(hidden)]
    pub fn require_cores(&self) -> Result<u64, InputError> {
        let none = || {
            InputError::new(
                format!("machine `{}` has no resource of type `core`", self.name),
                format!(
                    "call its cores `core`, as in node:4/core:8. Its types are: {}",
                    self.kinds.join(", ")
                ),
            )
        };
        self.kind_named("core")
            .map(|_| self.total("core"))
            .ok_or_else(none)
    }

    #[doc(hidden)]
    pub fn subsystems(&self) -> &[Subsystem] {
        &self.subsystems
    }

    #[doc(hidden)]
    pub fn containment(&self) -> Result<&Subsystem, InputError> {
        Ok(&self.subsystems[self.require_subsystem(CONTAINMENT)?])
    }

    /// The index of a subsystem that has a root.
    #[doc(hidden)]
    pub fn require_subsystem(&self, name: &str) -> Result<usize, InputError> {
        let rooted = || self.subsystems.iter().filter(|s| s.root.is_some());
        let found = (self.subsystems.iter()).position(|s| s.name == name && s.root.is_some());
        found.ok_or_else(|| {
            let names: Vec<&str> = rooted().map(Subsystem::name).collect();
            InputError::new(
                format!("machine `{}` has no subsystem `{name}`", self.name),
                format!(
                    "add a root in that subsystem, or use only the machine's own: {}",
                    names.join(", ")
                ),
            )
        })
    }

    pub(super) fn details(&self, vertex: VertexId) -> Option<&Details> {
        // Names are printed by the million, and a GRUG machine need not pay for a hash.
        if self.details.is_empty() {
            return None;
        }
        self.details.get(&vertex)
    }
}
