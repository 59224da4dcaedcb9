//! A matching job, and the files in which `resource-query` takes it.

use std::{collections::BTreeMap, fs, io, path::Path};

pub(super) const MACHINE_FILE: &str = "machine.graphml";
pub(super) const COMMAND_FILE: &str = "commands";

/// The request of the 2017 Flux scheduler milestone: a core of a socket of a node, of which only
/// the core is held.
pub const ONE_CORE: &str = "{version: 9999, resources: [{type: node, count: 1, with: \
    [{type: socket, count: 1, with: [{type: slot, count: 1, label: task, with: \
    [{type: core, count: 1}]}]}]}], attributes: {system: {duration: 3600}}, \
    tasks: [{command: [app], slot: task, count: {per_slot: 1}}]}";

pub struct Script {
    /// In the shorthand, such as `node:4/socket:2/core:8`.
    pub machine: &'static str,
    pub match_policy: &'static str,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy)]
pub enum Step {
    /// Allocates [`ONE_CORE`].
    AllocateCore,
    /// Allocates whole nodes, or else reserves them.
    ReserveNodes { nodes: u32, seconds: u32 },
    /// Jobs are numbered from 1, in the order in which they were asked for.
    Cancel { job: usize },
}

impl Script {
    /// How many answers it calls for.
    pub(super) fn matches(&self) -> usize {
        let is_match = |step: &&Step| !matches!(step, Step::Cancel { .. });
        self.steps.iter().filter(is_match).count()
    }

    /// Writes the commands, and the jobspecs that they name.
    pub(super) fn write_commands(&self, folder: &Path) -> io::Result<()> {
        let (mut commands, mut jobspecs) = (String::new(), BTreeMap::new());
        for step in &self.steps {
            commands += &match *step {
                Step::AllocateCore => {
                    jobspecs.insert("core.yaml".to_owned(), ONE_CORE.to_owned());
                    "match allocate core.yaml\n".to_owned()
                }
                Step::ReserveNodes { nodes, seconds } => {
                    let name = format!("nodes-{nodes}-{seconds}.yaml");
                    jobspecs.insert(name.clone(), whole_nodes(nodes, seconds));
                    format!("match allocate_orelse_reserve {name}\n")
                }
                Step::Cancel { job } => format!("cancel {job}\n"),
            };
        }
        for (name, jobspec) in jobspecs {
            fs::write(folder.join(name), jobspec)?;
        }
        fs::write(folder.join(COMMAND_FILE), commands + "quit\n")
    }
}

fn whole_nodes(nodes: u32, seconds: u32) -> String {
    format!(
        "{{version: 9999, resources: [{{type: slot, count: {nodes}, label: task, with: \
         [{{type: node, count: 1, with: [{{type: socket, count: 2, with: \
         [{{type: core, count: 2}}]}}]}}]}}], attributes: {{system: {{duration: {seconds}}}}}, \
         tasks: [{{command: [app], slot: task, count: {{per_slot: 1}}}}]}}"
    )
}
