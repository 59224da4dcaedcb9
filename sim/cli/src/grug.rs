//! `hiersim grug`: writes, summarises and draws machines.

use std::collections::BTreeMap;

use hiersim_base::input::{InputError, Inputs};
use hiersim_resource::machine::{Machine, MachineSource, Supply};

use super::{Destination, Failure, Table, emit, load_machine, print, warn};

#[derive(clap::Subcommand)]
pub(super) enum GrugCommand {
    /// Write a machine in GRUG, the GraphML format that Fluxion loads
    Gen {
        /// A preset, shorthand such as node:32/core:36, or a machine file
        machine: String,
        #[command(flatten)]
        destination: Destination,
    },
    /// Count a machine's nodes, cores and other resources
    Info {
        /// A preset, shorthand such as node:32/core:36, or a file: R, resource.config, slurm.conf, hwloc XML, GRUG or JGF
        machine: String,
    },
    /// Draw how a machine is built, in Graphviz's DOT format
    Dot {
        /// A preset, shorthand such as node:32/core:36, or a machine file
        machine: String,
        /// Show every attribute
        #[arg(short, long)]
        more: bool,
        #[command(flatten)]
        destination: Destination,
    },
}

impl GrugCommand {
    pub(super) fn run(self, inputs: &mut Inputs) -> Result<(), Failure> {
        match self {
            GrugCommand::Gen {
                machine,
                destination,
            } => {
                // A recipe that does not expand is not worth writing.
                let loaded = load_machine(&machine, inputs)?;
                let recipe = MachineSource::find(&machine)?.recipe()?;
                let is_new = |warning: &&InputError| {
                    (loaded.warnings().iter()).all(|given| given.problem() != warning.problem())
                };
                recipe
                    .warnings()
                    .iter()
                    .filter(is_new)
                    .for_each(|warning| warn(warning));
                emit(&destination, inputs, &recipe.to_graphml())
            }
            GrugCommand::Info { machine } => print(&summary(&load_machine(&machine, inputs)?)),
            GrugCommand::Dot {
                machine,
                more,
                destination,
            } => {
                let source = MachineSource::find(&machine)?;
                let recipe = source.recipe()?;
                match source {
                    MachineSource::Shorthand(_) => {}
                    MachineSource::Document(file) => inputs.add(file),
                    MachineSource::Nodes(files) => {
                        inputs.extend(files.into_iter().map(|(file, _)| file))
                    }
                }
                emit(&destination, inputs, &recipe.to_dot(more))
            }
        }
    }
}

fn summary(machine: &Machine) -> String {
    let mut counts: BTreeMap<_, (u64, u64)> = BTreeMap::new();
    for vertex in machine.vertices() {
        let template = machine.template(vertex);
        let (vertices, amount) = counts.entry((template.kind, &template.unit)).or_default();
        (*vertices, *amount) = (*vertices + 1, *amount + template.size);
    }
    let mut types = Table::new(["type", "vertices", "total", "unit"]);
    for ((kind, unit), (vertices, amount)) in counts {
        types.row([
            machine.kind_name(kind).into(),
            vertices.to_string(),
            amount.to_string(),
            unit.clone(),
        ]);
    }
    let mut subsystems = Table::new(["subsystem", "root", "edges", "pools above nodes"]);
    for (index, subsystem) in machine.subsystems().iter().enumerate() {
        let root = subsystem.root().map(|root| machine.vertex_name(root));
        let pools = match subsystem.name() {
            hiersim_resource::machine::CONTAINMENT => String::new(),
            _ => Supply::new(machine, index).pools().len().to_string(),
        };
        subsystems.row([
            subsystem.name().into(),
            root.unwrap_or_default(),
            subsystem.edge_count().to_string(),
            pools,
        ]);
    }
    format!(
        "{}: {} vertices\n\n{types}\n{subsystems}",
        machine.name(),
        machine.vertex_count()
    )
}
