//! The batch script: its directives, and a few lines of shell that unpack the program and the plan.

use std::{io::Write, path::Path};

use serde_json::{Map, Value, json};

use super::{
    plan::{LaunchPlan, PartitionRequest},
    templates::{Template, names},
};
use crate::results::{WriteError, write_with};

macro_rules! sources {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../launch_script/", $name)))),*]
    };
}

const SOURCES: &[(&str, &str)] = &sources!(
    "bundles.py" "campaign.py" "cells.py" "checks.py" "children.py" "dispatcher.py" "flux_on_demand.sh"
    "folder.py" "formulas.py" "instance.py" "job_queue.py" "jobs.py" "leaf.py" "main.py"
    "messages.py" "nesting.py" "options.py" "order.py" "protocol.py" "record.py"
    "root.py" "routing.py" "runner.py" "sizing.py" "slurm.py" "status.py"
    "summary.py" "task_file.py" "task_jobs.py" "tasks.py" "tree.py"
);

impl LaunchPlan {
    /// A script for `flux batch` or `sbatch` that starts the tree and runs tasks on it.
    pub fn batch_script(&self) -> String {
        let (shape, directives) = (self.shape_in_comment(), self.directives());
        // JSON on one line can neither end the here-document nor pass for a directive.
        let plan = format!("{}\n", self.json());
        let unpack = |(name, text): (&str, &str)| {
            format!("cat >\"$folder/{name}\" <<'END_OF_FILE'\n{text}END_OF_FILE\n\n")
        };
        let files = [("plan.json", plan.as_str())].into_iter();
        let files: String = files.chain(SOURCES.iter().copied()).map(unpack).collect();
        format!(
            r#"#!/bin/bash
# Starts the tree {shape} of Flux instances, and runs tasks on it.
# It needs only Flux, with Fluxion and the Python bindings.
#
#     flux batch THIS_FILE [--tasks FILE] [--resume]
#     sbatch THIS_FILE [--tasks FILE] [--resume]
#
# Inside an allocation of either kind, just run it. Anywhere, --status tells how far it has come,
# --log TASK prints the output of one task, and --help lists the other options.
#
#     flux batch THIS_FILE COMMAND [ARGUMENT...]
#
# runs COMMAND in each leaf, which is number HIERSIM_LEAF, from 0, of HIERSIM_LEAVES.
{directives}set -eu

# The program removes this as it ends.
folder=$(mktemp -d -t hiersim.XXXXXX)

{files}export HIERSIM_UNPACKED=$folder
if command -v flux >/dev/null; then
    exec flux python "$folder/main.py" "$@"
fi
exec python3 "$folder/main.py" "$@"
"#
        )
    }

    /// Writes [`batch_script`](Self::batch_script) as a file that whoever may read may also run.
    pub fn write_script(&self, path: &Path) -> Result<(), WriteError> {
        let write = |file: &mut std::fs::File| {
            #[cfg(unix)]
            {
                use std::{fs::Permissions, os::unix::fs::PermissionsExt};
                let mode = file.metadata()?.permissions().mode();
                file.set_permissions(Permissions::from_mode(mode | ((mode & 0o444) >> 2)))?;
            }
            file.write_all(self.batch_script().as_bytes())
        };
        write_with(path, |file| {
            write(file).map_err(|cause| WriteError::new(path, cause))
        })
    }

    /// Each scheduler takes those of the other for comments.
    fn directives(&self) -> String {
        let root = self.root();
        let nodes = root.nodes.len();
        let mut flux = vec![format!("-N{nodes} --exclusive")];
        let mut slurm = vec![format!("--nodes={nodes} --exclusive --no-kill")];
        if let Some(limit) = self.time_limit {
            // Slurm counts in whole minutes, and takes 0 for no limit.
            let minutes = (limit.as_secs_f64() / 60.0).ceil().max(1.0);
            flux.push(format!("--time-limit={minutes}m"));
            slurm.push(format!("--time={minutes}"));
        }
        if let Some(gpus @ 1..) = root.nodes.iter().map(|node| node.gpus).min() {
            slurm.push(format!("--gpus-per-node={gpus}"));
        }
        match &self.partition {
            Some(PartitionRequest::Slurm(name)) => slurm.push(format!("--partition={name}")),
            Some(PartitionRequest::FluxQueue(name)) => flux.push(format!("--queue={name}")),
            Some(PartitionRequest::Unnamed) | None => {}
        }
        flux.extend(conf_options("", &conf_of(root)));
        let flux = flux.iter().map(|options| format!("#flux: {options}\n"));
        let slurm = slurm.iter().map(|options| format!("#SBATCH {options}\n"));
        slurm.chain(flux).collect()
    }

    /// `launch_script/tree.py` reads this.
    fn json(&self) -> Value {
        let names = names(&self.templates);
        let describe = |template: &Template| {
            let nodes = template.nodes.chunk_by(|a, b| a == b);
            let nodes = nodes.map(|run| (run.len(), run[0]));
            let nodes = nodes.map(|(count, it)| (count, it.cores, it.gpus, it.is_whole, it.kind));
            let children = template.children.iter();
            let children = children.map(|(index, places)| (&names[*index], places));
            json!({
                "label": template.label(),
                "nodes": nodes.collect::<Vec<_>>(),
                "leaves": template.leaves,
                "routing": template.routing,
                "accepts": template.accepts,
                "conf": conf_of(template),
                "children": children.collect::<Vec<_>>(),
            })
        };
        let templates = (names.iter().cloned()).zip(self.templates.iter().map(describe));
        json!({
            "top": names.last(),
            "pull_depth": self.pull_depth,
            "tasks": self.tasks,
            "node_kinds": self.machine.kinds,
            "default_partition": self.machine.default_partition,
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

/// By the root's mark the script knows an instance that was started for it.
fn conf_of(template: &Template) -> Value {
    let mut conf = template.conf.clone();
    if template.level == 0 {
        conf["hiersim"] = json!({ "role": "root" });
    }
    conf
}
