//! Writes a recipe as GraphML for Fluxion, or as a drawing for Graphviz.

use quick_xml::escape::escape;

use super::recipe::{Attribute, EDGE_ATTRIBUTES, Method, NODE_ATTRIBUTES, Recipe};

pub(crate) const GRAPHML_OPENING: &str = concat!(
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n",
    "<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n",
);

impl Recipe {
    /// Declares every key with its default, because Fluxion reads garbage for one that is missing.
    pub fn to_graphml(&self) -> String {
        let mut out = String::from(GRAPHML_OPENING);
        for (owner, attributes) in [("node", &NODE_ATTRIBUTES[..]), ("edge", &EDGE_ATTRIBUTES)] {
            for attribute in attributes {
                let (name, kind) = (attribute.name, attribute.graphml_type);
                out += &format!(
                    r#"  <key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}""#
                );
                out += &match attribute.default {
                    "" => "/>\n".to_owned(),
                    default => format!("><default>{default}</default></key>\n"),
                };
            }
        }
        out += "  <graph id=\"machine\" edgedefault=\"directed\">\n";
        for node in &self.nodes {
            let data = data_elements(&NODE_ATTRIBUTES, &node.values());
            out += &format!("    <node id=\"{}\">{data}</node>\n", escape(&node.key));
        }
        for edge in &self.edges {
            let [source, target] = [edge.source, edge.target].map(|n| escape(&self.nodes[n].key));
            let data = data_elements(&EDGE_ATTRIBUTES, &edge.values());
            out += &format!("    <edge source=\"{source}\" target=\"{target}\">{data}</edge>\n");
        }
        out + "  </graph>\n</graphml>\n"
    }

    /// With `more`, every attribute is shown.
    pub fn to_dot(&self, more: bool) -> String {
        let label = |brief: String, attributes: &[Attribute], values: &[String]| {
            let shown = attributes.iter().zip(values);
            let lines = (shown.filter(|(_, value)| more && !value.is_empty()))
                .map(|(attribute, value)| format!("\n{} = {value}", attribute.name));
            dot_string(&(brief + &lines.collect::<String>()))
        };
        let mut out = String::from("digraph recipe {\n  node [shape=box, style=rounded];\n");
        for (index, node) in self.nodes.iter().enumerate() {
            let mut brief = format!("{}\n({})", node.basename, node.subsystem);
            if node.size > 1 {
                brief += format!("\n{} {}", node.size, node.unit).trim_end();
            }
            let label = label(brief, &NODE_ATTRIBUTES, &node.values());
            out += &format!("  n{index} [label={label}];\n");
        }
        for edge in &self.edges {
            let (brief, style) = match edge.method {
                Method::Multiply => (format!("{} x{}", edge.relation, edge.multi_scale), "solid"),
                _ => (format!("{}\n{}", edge.relation, edge.method), "dashed"),
            };
            let label = label(brief, &EDGE_ATTRIBUTES, &edge.values());
            let (source, target) = (edge.source, edge.target);
            out += &format!("  n{source} -> n{target} [label={label}, style={style}];\n");
        }
        out + "}\n"
    }
}

fn data_elements(attributes: &[Attribute], values: &[String]) -> String {
    let stated = attributes.iter().zip(values);
    stated
        .filter(|(attribute, value)| attribute.default != *value)
        .map(|(attribute, value)| {
            format!(r#"<data key="{}">{}</data>"#, attribute.name, escape(value))
        })
        .collect()
}

/// Quotes text for Graphviz.
pub(crate) fn dot_string(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\n', "\\n"))
}
