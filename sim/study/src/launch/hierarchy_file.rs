//! The tree in flux-hierarchy's YAML.

use serde_json::{Value, json};

use super::{plan::LaunchPlan, templates::names};

impl LaunchPlan {
    /// The tree in flux-hierarchy's YAML, which the setting `shape` also reads.
    pub fn hierarchy_file(&self) -> String {
        let names = names(&self.templates);
        let (mut resources, mut groups) = (String::new(), String::new());
        for (template, name) in self.templates.iter().zip(&names).rev() {
            let (nodes, cores) = (template.nodes.len(), template.cores());
            resources += &format!("  {name}:\n");
            resources += &if template.has_whole_nodes() {
                format!("    nodes: {nodes}\n    exclusive: true\n")
            } else if (template.nodes.iter()).all(|node| node.cores * nodes as u64 == cores) {
                format!("    nodes: {nodes}\n    cores: {cores}\n")
            } else {
                format!("    cores: {cores}\n")
            };
            // Whole nodes bring their GPUs, but on an uneven machine this says which nodes.
            if template.gpus() > 0 && template.gpus().is_multiple_of(nodes as u64) {
                resources += &format!("    gpus: {}\n", template.gpus());
            }
            groups += &format!("  - name: {name}\n    resources: {name}\n");
            for (key, value) in &template.settings {
                groups += &format!("    {key}: {}\n", yaml(&json!(value)));
            }
            if template.accepts != json!({}) {
                groups += &format!("    accepts: {}\n", yaml(&template.accepts));
            }
            if !template.children.is_empty() {
                groups += "    launch:\n";
            }
            for run in template.children.chunk_by(|a, b| a.0 == b.0) {
                let (group, count) = (&names[run[0].0], run.len());
                groups += &format!("      - group: {group}\n        count: {count}\n");
            }
        }
        let (shape, routing) = (self.shape_in_comment(), self.root().routing);
        let order = match self.tasks.order.join(":") {
            order if order.is_empty() => order,
            order => format!(" and --order {}", order.escape_debug()),
        };
        format!(
            "# The tree {shape}, for {routing} routing{order}.\nversion: 2\nentrypoint: root\nresources:\n{resources}groups:\n{groups}"
        )
    }
}

/// JSON is YAML too, and quotes whatever a user wrote. But it leaves bare some characters that YAML
/// forbids, or takes for the end of a line.
fn yaml(value: &Value) -> String {
    let spelt = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    value.to_string().chars().map(spelt).collect()
}
