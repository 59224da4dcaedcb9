//! Exports the graph that a matcher sees: its dominant and auxiliary subsystems, and no others.

use std::collections::BTreeSet;

use hiersim_base::input::named_enum;
use quick_xml::escape::escape;

use crate::{
    machine::{
        Subsystem, VertexId,
        grug::{GRAPHML_OPENING, dot_string},
    },
    matcher::Matcher,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphFormat {
    Dot,
    Graphml,
}
named_enum!(GraphFormat, "graph format", { Dot => "dot", Graphml => "graphml" });

const NODE_KEYS: [(&str, &str); 9] = [
    ("name", "string"),
    ("type", "string"),
    ("basename", "string"),
    ("id", "long"),
    ("rank", "long"),
    ("size", "long"),
    ("unit", "string"),
    ("status", "string"),
    ("paths", "string"),
];

pub(super) fn graph(matcher: &Matcher, format: GraphFormat) -> String {
    let catalog = matcher.catalog();
    let auxiliary = catalog
        .supplies
        .iter()
        .map(|supply| &catalog.machine.subsystems()[supply.subsystem]);
    let subsystems: Vec<&Subsystem> = std::iter::once(catalog.dominant())
        .chain(auxiliary)
        .collect();
    let ends = subsystems
        .iter()
        .flat_map(|s| s.edges().map(|(_, child)| child).chain(s.root()));
    let vertices: BTreeSet<VertexId> = ends.collect();
    match format {
        GraphFormat::Dot => dot(matcher, &subsystems, &vertices),
        GraphFormat::Graphml => graphml(matcher, &subsystems, &vertices),
    }
}

fn dot(matcher: &Matcher, subsystems: &[&Subsystem], vertices: &BTreeSet<VertexId>) -> String {
    const COLOURS: [&str; 5] = ["black", "#0072b2", "#009e73", "#cc79a7", "#d55e00"];
    let mut out =
        String::from("digraph resources {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n");
    for &vertex in vertices {
        let label = dot_string(&matcher.machine().vertex_name(vertex));
        let style = if matcher.is_down(vertex) {
            ", style=\"rounded,dashed\""
        } else {
            ""
        };
        out += &format!("  {} [label={label}{style}];\n", vertex.0);
    }
    for (subsystem, colour) in subsystems.iter().zip(COLOURS.iter().cycle()) {
        let label = dot_string(subsystem.name());
        for (VertexId(parent), VertexId(child)) in subsystem.edges() {
            out += &format!(
                "  {parent} -> {child} [label={label}, color=\"{colour}\", fontcolor=\"{colour}\"];\n"
            );
        }
    }
    out + "}\n"
}

fn graphml(matcher: &Matcher, subsystems: &[&Subsystem], vertices: &BTreeSet<VertexId>) -> String {
    let machine = matcher.machine();
    let mut out = String::from(GRAPHML_OPENING);
    let keys = NODE_KEYS.map(|(name, kind)| ("node", name, kind));
    for (owner, name, kind) in keys.into_iter().chain([("edge", "subsystem", "string")]) {
        out += &format!(
            "  <key id=\"{name}\" for=\"{owner}\" attr.name=\"{name}\" attr.type=\"{kind}\"/>\n"
        );
    }
    out += "  <graph id=\"resources\" edgedefault=\"directed\">\n";
    for &vertex in vertices {
        let template = machine.template(vertex);
        let paths: Vec<String> = subsystems
            .iter()
            .filter_map(|s| machine.path(s, vertex))
            .collect();
        let values = [
            machine.vertex_name(vertex),
            machine.kind_name(template.kind).to_owned(),
            template.basename.clone(),
            machine.id(vertex).to_string(),
            machine.rank(vertex).to_string(),
            template.size.to_string(),
            template.unit.clone(),
            (if matcher.is_down(vertex) {
                "down"
            } else {
                "up"
            })
            .to_owned(),
            paths.join(" "),
        ];
        out += &format!("    <node id=\"n{}\">", vertex.0);
        for ((key, _), value) in NODE_KEYS
            .iter()
            .zip(values)
            .filter(|(_, value)| !value.is_empty())
        {
            out += &format!("<data key=\"{key}\">{}</data>", escape(&value));
        }
        out += "</node>\n";
    }
    for subsystem in subsystems {
        let data = format!(
            "<data key=\"subsystem\">{}</data>",
            escape(subsystem.name())
        );
        for (VertexId(parent), VertexId(child)) in subsystem.edges() {
            out += &format!("    <edge source=\"n{parent}\" target=\"n{child}\">{data}</edge>\n");
        }
    }
    out + "  </graph>\n</graphml>\n"
}
