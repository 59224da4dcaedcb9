//! Gives a machine as a file that Fluxion's `resource-query` loads.

use hiersim_base::input::InputError;
use serde_json::json;

use super::{
    format::{Content, recognise},
    graph::{CONTAINMENT, Machine, VertexId},
    grug::Recipe,
};

impl Machine {
    /// The name of one of Fluxion's readers, and a text for it. That is the machine's own file if
    /// Fluxion reads it as we do, so that its paths, ids and reader are those of the site.
    #[doc(hidden)]
    pub fn for_fluxion(&self) -> Result<(&'static str, String), InputError> {
        match self.sources() {
            // No file describes a part of a machine.
            _ if self.whole.is_some() => {}
            [] => return Ok(("grug", Recipe::from_shorthand(self.name())?.to_graphml())),
            [source] => {
                let text = source.text_or_json()?;
                let reader = match recognise(&text)? {
                    Content::Grug(_) => Some("grug"),
                    Content::Json(json) if json.has("scheduling") => None,
                    Content::Json(json) if json.has("graph") => Some("jgf"),
                    Content::Json(_) => Some("rv1exec"),
                    Content::Hwloc(_) | Content::FluxConfig | Content::Slurm => None,
                };
                if let Some(reader) = reader {
                    return Ok((reader, text));
                }
            }
            _ => {}
        }
        Ok(("jgf", self.to_jgf()?))
    }

    /// Its containment subsystem, with a line for each vertex and edge.
    #[doc(hidden)]
    pub fn to_jgf(&self) -> Result<String, InputError> {
        let tree = self.containment()?;
        let node = |vertex: VertexId| {
            let (template, path) = (self.template(vertex), self.path(tree, vertex)?);
            let mut metadata = json!({
                "type": self.kind_name(template.kind),
                "basename": template.basename,
                "name": self.vertex_name(vertex),
                "id": self.id(vertex),
                "rank": self.rank(vertex),
                "size": template.size,
                "paths": {CONTAINMENT: path},
            });
            if let Some(details) = self.details(vertex) {
                metadata["properties"] = json!(details.properties);
                metadata["status"] = json!(u8::from(details.down));
            }
            Some(json!({"id": vertex.0.to_string(), "metadata": metadata}).to_string())
        };
        let edge = |(VertexId(parent), VertexId(child))| {
            format!(r#"{{"source":"{parent}","target":"{child}"}}"#)
        };
        Ok(format!(
            "{{\"graph\": {{\"nodes\": [\n{}\n], \"edges\": [\n{}\n]}}}}\n",
            Vec::from_iter(self.vertices().filter_map(node)).join(",\n"),
            Vec::from_iter(tree.edges().map(edge)).join(",\n"),
        ))
    }
}
