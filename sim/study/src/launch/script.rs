//! The `flux batch` script: a few lines of shell that unpack the dispatcher and the plan.

use serde_json::{Map, Value, json};

use super::{
    plan::LaunchPlan,
    templates::{Template, names},
};

const MODULES: [(&str, &str); 11] = [
    ("main.py", include_str!("../../launch_script/main.py")),
    (
        "dispatcher.py",
        include_str!("../../launch_script/dispatcher.py"),
    ),
    ("leaf.py", include_str!("../../launch_script/leaf.py")),
    (
        "children.py",
        include_str!("../../launch_script/children.py"),
    ),
    ("jobs.py", include_str!("../../launch_script/jobs.py")),
    ("record.py", include_str!("../../launch_script/record.py")),
    (
        "campaign.py",
        include_str!("../../launch_script/campaign.py"),
    ),
    ("routing.py", include_str!("../../launch_script/routing.py")),
    ("tree.py", include_str!("../../launch_script/tree.py")),
    (
        "formulas.py",
        include_str!("../../launch_script/formulas.py"),
    ),
    ("tasks.py", include_str!("../../launch_script/tasks.py")),
];

impl LaunchPlan {
    /// A `flux batch` script that starts the tree and runs tasks on it.
    pub fn batch_script(&self) -> String {
        let (root, shape) = (self.root(), self.shape_in_comment());
        let mut directives = format!("#flux: -N{} --exclusive\n", root.nodes.len());
        for option in conf_options("", &root.conf) {
            directives += &format!("#flux: {option}\n");
        }
        // JSON on one line can neither end the here-document nor pass for a directive.
        let plan = format!("{}\n", self.json());
        let unpack = |(name, text): (&str, &str)| {
            format!("cat >\"$folder/{name}\" <<'END_OF_FILE'\n{text}END_OF_FILE\n\n")
        };
        let files = [("plan.json", plan.as_str())].into_iter().chain(MODULES);
        let files: String = files.map(unpack).collect();
        format!(
            r#"#!/bin/bash
# Starts the tree {shape} of Flux instances. It needs only Flux and its Python bindings.
#
#     flux batch THIS_FILE --tasks tasks.csv [--resume | --force] [--out DIR] [--rehearse]
#
# runs the `command` of each row on the tree, and writes a trace of what happened.
#
#     flux batch THIS_FILE COMMAND [ARGUMENT...]
#
# runs COMMAND in each leaf, which is number HIERSIM_LEAF, from 0, of HIERSIM_LEAVES.
{directives}set -eu

# Flux removes its rundir when the instance ends.
rundir=$(flux getattr rundir)
folder=$(mktemp -d "$rundir/hiersim.XXXXXX")

{files}exec flux python "$folder/main.py" "$@"
"#
        )
    }

    /// `launch_script/tree.py` reads this.
    fn json(&self) -> Value {
        let names = names(&self.templates);
        let describe = |template: &Template| {
            let nodes = template.nodes.chunk_by(|a, b| a == b);
            let nodes = nodes.map(|run| (run.len(), run[0].cores, run[0].gpus, run[0].is_whole));
            let children = template.children.iter();
            let children = children.map(|(index, places)| (&names[*index], places));
            json!({
                "label": template.label(),
                "nodes": nodes.collect::<Vec<_>>(),
                "leaves": template.leaves,
                "routing": template.routing,
                "accepts": template.accepts,
                "conf": template.conf,
                "children": children.collect::<Vec<_>>(),
            })
        };
        let templates = (names.iter().cloned()).zip(self.templates.iter().map(describe));
        json!({
            "top": names.last(),
            "pull_depth": self.pull_depth,
            "order": self.order,
            "predicted": self.predicted,
            "departures": self.departures,
            "templates": templates.collect::<Map<_, _>>(),
        })
    }
}

/// One `--conf` for each value of a table. The values are numbers and Fluxion's own words.
fn conf_options(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(table) => (table.iter())
            .flat_map(|(name, value)| conf_options(&format!("{key}.{name}"), value))
            .collect(),
        Value::String(text) if text.contains(' ') => vec![format!("'--conf={}={text}'", &key[1..])],
        Value::String(text) => vec![format!("--conf={}={text}", &key[1..])],
        number => vec![format!("--conf={}={number}", &key[1..])],
    }
}
