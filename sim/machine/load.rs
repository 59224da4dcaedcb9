//! Turns what a user calls a machine, be it a preset, a file or shorthand, into one.

use super::{Machine, grug::Recipe, jgf};
use crate::input::{InputError, Preset, Source, named_enum};

const PRESETS: &[Preset] = &[
    ("tiny", include_str!("../../topologies/tiny.graphml")),
    ("small", include_str!("../../topologies/small.graphml")),
    ("medium", include_str!("../../topologies/medium.graphml")),
    ("gpu", include_str!("../../topologies/gpu.graphml")),
    ("large", include_str!("../../topologies/large.graphml")),
    ("huge", include_str!("../../topologies/huge.graphml")),
    ("wired", include_str!("../../topologies/wired.graphml")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MachineFormat {
    Grug,
    Jgf,
}
named_enum!(MachineFormat, "machine format", { Grug => "grug", Jgf => "jgf" });

impl MachineFormat {
    fn of(text: &str) -> MachineFormat {
        match text.trim_start().starts_with('{') {
            true => MachineFormat::Jgf,
            false => MachineFormat::Grug,
        }
    }
}

pub(crate) enum MachineSource {
    Shorthand(String),
    Document(Source),
}

impl MachineSource {
    pub(crate) fn find(name: &str) -> Result<MachineSource, InputError> {
        // A dot or a backslash means a path, even one with a drive letter.
        let is_path = name.contains(['.', '\\']) || std::path::Path::new(name).exists();
        if name.contains(':') && !is_path {
            return Ok(MachineSource::Shorthand(name.to_owned()));
        }
        Source::find("machine", name, PRESETS).map(MachineSource::Document)
    }

    pub(crate) fn document(&self) -> Option<&Source> {
        match self {
            MachineSource::Shorthand(_) => None,
            MachineSource::Document(source) => Some(source),
        }
    }

    pub(crate) fn recipe(&self) -> Result<Recipe, InputError> {
        match self {
            MachineSource::Shorthand(text) => Recipe::from_shorthand(text),
            MachineSource::Document(source) => {
                let text = source.text_or_json()?;
                let recipe = match MachineFormat::of(&text) {
                    MachineFormat::Grug => Recipe::from_graphml(&text),
                    MachineFormat::Jgf => Err(InputError::new(
                        "this is JGF, which has no recipe",
                        "give a GRUG file, a preset or shorthand",
                    )),
                };
                recipe.map_err(|error| error.in_file(&source.name()))
            }
        }
    }

    /// The format is told from the content.
    pub(crate) fn load(&self) -> Result<Machine, InputError> {
        let source = match self {
            MachineSource::Shorthand(text) => {
                let name = text.clone();
                return Ok(Machine {
                    name,
                    ..self.recipe()?.expand()?
                });
            }
            MachineSource::Document(source) => source,
        };
        let text = source.text_or_json()?;
        let locate = |error: InputError| error.in_file(&source.name());
        let mut machine = Machine::parse(&text).map_err(locate)?;
        machine.name = source.label();
        machine.warnings = machine.warnings.drain(..).map(locate).collect();
        Ok(machine)
    }
}

impl Machine {
    /// Loads a preset such as `medium`, a GRUG or JGF file, or shorthand such as `node:32/core:36`.
    pub fn load(name: &str) -> Result<Machine, InputError> {
        MachineSource::find(name)?.load()
    }

    pub(crate) fn parse(text: &str) -> Result<Machine, InputError> {
        match MachineFormat::of(text) {
            MachineFormat::Grug => Recipe::from_graphml(text)?.expand(),
            MachineFormat::Jgf => jgf::read(text),
        }
    }
}
