//! A selection as JGF, or as Flux's resource set R (RFC 20). Each is `None` if it would be empty.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use hiersim_base::time::Window;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde_json::{Map, Serializer, Value, json, ser::Formatter};

use crate::{
    jobspec::{Hostlist, IdSet},
    machine::{CONTAINMENT, VertexId},
    matcher::{Matcher, Place, Selection},
};

/// A further key and its value, for the metadata of some vertices.
pub(super) type Extras = FxHashMap<Place, (&'static str, Value)>;

/// Shorthand leaves out the children of held vertices, and says so if there were any.
pub(super) fn jgf(
    matcher: &Matcher,
    selection: &Selection,
    extras: &Extras,
    is_shorthand: bool,
) -> Option<Value> {
    let covering: FxHashSet<Place> = selection.held().take_while(|_| is_shorthand).collect();
    let mut is_abridged = false;
    let graph = matcher.graph();
    let serial = |place| matcher.machine().serial(graph.vertex(place)).to_string();
    let subsystem = matcher.catalog().dominant().name();
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    selection.post_order(graph, |pick, _| {
        let place = pick.place();
        if graph
            .parent(place)
            .is_some_and(|parent| covering.contains(&parent))
        {
            is_abridged = true;
            return;
        }
        let mut metadata = metadata(matcher, graph.vertex(place), pick.is_held());
        metadata.extend(
            extras
                .get(&place)
                .map(|(key, value)| ((*key).to_owned(), value.clone())),
        );
        nodes.push(json!({"id": serial(place), "metadata": metadata}));
        if let Some(parent) = graph.parent(place) {
            let mut edge = json!({"source": serial(parent), "target": serial(place)});
            if subsystem != CONTAINMENT {
                edge["metadata"] = json!({"subsystem": subsystem});
            }
            edges.push(edge);
        }
    });
    nodes.first()?;
    let mut document = json!({"graph": {"nodes": nodes, "edges": edges}});
    if is_abridged {
        document["writer"] = json!("fluxion:jgf_shorthand");
    }
    Some(document)
}

/// Leaves out what a reader would assume.
fn metadata(matcher: &Matcher, vertex: VertexId, is_held: bool) -> Map<String, Value> {
    let machine = matcher.machine();
    let (template, id, name) = (
        machine.template(vertex),
        machine.id(vertex),
        machine.vertex_name(vertex),
    );
    let resource_type = machine.kind_name(template.kind);
    let properties = matcher.properties(vertex).filter(|all| !all.is_empty());
    let paths: BTreeMap<&str, String> = (machine.subsystems().iter())
        .filter_map(|subsystem| Some((subsystem.name(), machine.path(subsystem, vertex)?)))
        .collect();
    let fields = [
        ("type", true, json!(resource_type)),
        (
            "basename",
            template.basename != resource_type,
            json!(template.basename),
        ),
        (
            "name",
            name != format!("{}{id}", template.basename),
            json!(name),
        ),
        ("id", true, json!(id)),
        ("rank", true, json!(machine.rank(vertex))),
        ("properties", properties.is_some(), json!(properties)),
        ("unit", !template.unit.is_empty(), json!(template.unit)),
        ("exclusive", is_held, json!(true)),
        ("size", template.size != 1, json!(template.size)),
        ("paths", true, json!(paths)),
    ];
    let stated = fields.into_iter().filter(|&(_, is_stated, _)| is_stated);
    stated
        .map(|(key, _, value)| (key.to_owned(), value))
        .collect()
}

/// A node, with the ids of its selected cores and GPUs.
struct Host {
    vertex: VertexId,
    rank: i32,
    children: Map<String, Value>,
}

/// In rank order. A node with no core or GPU selected is left out.
fn hosts(matcher: &Matcher, selection: &Selection) -> Vec<Host> {
    let (machine, graph) = (matcher.machine(), matcher.graph());
    let mut hosts = Vec::new();
    let mut ids: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
    selection.post_order(graph, |pick, _| {
        let (vertex, kind) = (graph.vertex(pick.place()), graph.kind(pick.place()));
        let name = machine.kind_name(kind);
        let is_on_host = || {
            graph
                .ancestors(pick.place())
                .any(|a| matcher.catalog().is_host(graph.kind(a)))
        };
        if ["core", "gpu"].contains(&name) && is_on_host() {
            ids.entry(name)
                .or_default()
                .extend(u64::try_from(machine.id(vertex)));
        } else if matcher.catalog().is_host(kind) && !ids.is_empty() {
            let sets = std::mem::take(&mut ids).into_iter();
            hosts.push(Host {
                vertex,
                rank: machine.rank(vertex),
                children: sets
                    .map(|(k, ids)| (k.to_owned(), json!(IdSet::sorted(ids).to_string())))
                    .collect(),
            });
        }
    });
    hosts.sort_by_key(|host| host.rank);
    hosts
}

fn ranks(hosts: &[&Host]) -> String {
    match IdSet::sorted(hosts.iter().filter_map(|host| host.rank.try_into().ok())) {
        ranked if ranked.ranges().is_empty() => "-1".to_owned(),
        ranked => ranked.to_string(),
    }
}

fn r_lite(hosts: &[Host]) -> Option<Value> {
    let mut alike: BTreeMap<String, Vec<&Host>> = BTreeMap::new();
    for host in hosts {
        alike
            .entry(json!(host.children).to_string())
            .or_default()
            .push(host);
    }
    let entry = |hosts: &Vec<&Host>| json!({"rank": ranks(hosts), "children": hosts[0].children});
    (!alike.is_empty()).then(|| alike.values().map(entry).collect())
}

pub(super) fn rlite(matcher: &Matcher, selection: &Selection) -> Option<Value> {
    r_lite(&hosts(matcher, selection))
}

pub(super) fn rv1(
    matcher: &Matcher,
    selection: &Selection,
    window: Window,
    graph: Option<Value>,
) -> Option<Value> {
    let hosts = hosts(matcher, selection);
    let mut nodelist = Hostlist::default();
    let mut by_property: BTreeMap<String, Vec<&Host>> = BTreeMap::new();
    for host in &hosts {
        nodelist.push(&matcher.machine().vertex_name(host.vertex));
        for (key, value) in matcher.properties(host.vertex).into_iter().flatten() {
            let label = if value.is_empty() {
                key.clone()
            } else {
                format!("{key}={value}")
            };
            by_property.entry(label).or_default().push(host);
        }
    }
    let mut execution = json!({"R_lite": r_lite(&hosts)?, "nodelist": [nodelist.to_string()]});
    if !by_property.is_empty() {
        execution["properties"] = (by_property
            .iter()
            .map(|(label, hosts)| (label, ranks(hosts))))
        .collect();
    }
    execution["starttime"] = json!(window.start.whole_secs());
    execution["expiration"] = json!(window.end.whole_secs());
    let mut document = json!({"version": 1, "execution": execution});
    if let Some(graph) = graph {
        document["scheduling"] = graph;
    }
    Some(document)
}

/// Writes one line, with a space after each comma and colon, as Fluxion does.
pub(super) fn write_line(value: &Value, out: &mut dyn Write) -> io::Result<()> {
    let mut line = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut line, Spaced))?;
    line.push(b'\n');
    out.write_all(&line)
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
