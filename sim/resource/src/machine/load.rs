//! Turns what a user calls a machine, be it a preset, a file or shorthand, into one.

use std::path::Path;

use hiersim_base::input::{InputError, Preset, Source, named_enum};

use super::{
    flux_config,
    format::{Content, recognise},
    graph::Machine,
    grug::Recipe,
    hosts::{Host, assemble, check_host_count},
    hwloc, resource_set, slurm,
};

const PRESETS: &[Preset] = &[
    ("tiny", include_str!("../../topologies/tiny.graphml")),
    ("small", include_str!("../../topologies/small.graphml")),
    ("medium", include_str!("../../topologies/medium.graphml")),
    ("gpu", include_str!("../../topologies/gpu.graphml")),
    ("large", include_str!("../../topologies/large.graphml")),
    ("huge", include_str!("../../topologies/huge.graphml")),
    ("wired", include_str!("../../topologies/wired.graphml")),
];

/// Fluxion's readers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFormat {
    Grug,
    Jgf,
    JgfShorthand,
    Rv1exec,
    Rv1execForce,
    Hwloc,
}
named_enum!(LoadFormat, "machine format", {
    Grug => "grug",
    Jgf => "jgf",
    JgfShorthand => "jgf_shorthand",
    Rv1exec => "rv1exec",
    Rv1execForce => "rv1exec_force",
    Hwloc => "hwloc",
});

/// What `resource-query` can say about loading.
#[derive(Default)]
pub struct LoadOptions<'a> {
    /// The content tells the format. This reads it as that reader of Fluxion's would, where ours
    /// takes more or less from the file.
    pub format: Option<LoadFormat>,
    /// The types to keep. The children of the others move up.
    pub allowlist: Option<Vec<&'a str>>,
}

impl LoadOptions<'_> {
    pub(super) fn hwloc_types(&self) -> &[&str] {
        match (&self.allowlist, self.format) {
            (Some(types), _) => types,
            (None, Some(LoadFormat::Hwloc)) => &hwloc::FLUXION_TYPES,
            (None, _) => &hwloc::SCHEDULED_TYPES,
        }
    }
}

pub enum MachineSource {
    Shorthand(String),
    Document(Source),
    /// Files of one node each, with how many there are of it: `cpu.xml:100+gpu.xml:8`.
    Nodes(Vec<(Source, u64)>),
}

impl MachineSource {
    pub fn find(name: &str) -> Result<MachineSource, InputError> {
        let exists = |path: &str| Path::new(path).exists();
        // A dot or a backslash means a path, even one with a drive letter.
        let is_path = |text: &str| text.contains(['.', '\\']);
        if name.contains(':') && !exists(name) {
            let counted = |part: &str| {
                let (path, count) = part.rsplit_once(':')?;
                let is_count = !count.is_empty() && !is_path(count) && !count.contains('/');
                let file = Source::File(path.into());
                (is_count && is_path(path)).then(|| Ok((file, node_count(count)?)))
            };
            if let Some(nodes) = name
                .split('+')
                .map(counted)
                .collect::<Option<Result<_, _>>>()
            {
                return nodes.map(MachineSource::Nodes);
            } else if !is_path(name) {
                return Ok(MachineSource::Shorthand(name.to_owned()));
            }
        }
        Source::find("machine", name, PRESETS).map(MachineSource::Document)
    }

    /// The recipe as it is written, or else one that describes the machine.
    pub fn recipe(&self) -> Result<Recipe, InputError> {
        match self {
            MachineSource::Shorthand(text) => Recipe::from_shorthand(text),
            MachineSource::Document(source) => {
                let text = source.text_or_json()?;
                let read = || match recognise(&text)? {
                    Content::Grug(xml) => Recipe::from_graphml(&xml),
                    content => {
                        Recipe::describing(&build(source, &text, content, &LoadOptions::default())?)
                    }
                };
                read().map_err(|error| error.in_file(&source.name()))
            }
            MachineSource::Nodes(_) => Recipe::describing(&self.load(&LoadOptions::default())?),
        }
    }

    pub fn load(&self, options: &LoadOptions) -> Result<Machine, InputError> {
        match self {
            MachineSource::Shorthand(text) => Ok(Machine {
                name: text.clone(),
                ..self.recipe()?.expand()?
            }
            .filtered(options)),
            MachineSource::Document(source) => {
                let text = source.text_or_json()?;
                let locate = |error: InputError| error.in_file(&source.name());
                let built = recognise(&text).and_then(|c| build(source, &text, c, options));
                let mut machine = built.map_err(locate)?;
                machine.warnings = machine.warnings.drain(..).map(locate).collect();
                machine.sources.push(source.clone());
                Ok(machine)
            }
            MachineSource::Nodes(files) => repeat_nodes(files, options),
        }
    }
}

fn node_count(text: &str) -> Result<u64, InputError> {
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| {
        let problem = format!("`{text}` is not a number of nodes");
        InputError::new(problem, "write it as in node.xml:64")
    })
}

fn build(
    source: &Source,
    text: &str,
    content: Content,
    options: &LoadOptions,
) -> Result<Machine, InputError> {
    let name = source.label();
    let ignores_graph = matches!(
        options.format,
        Some(LoadFormat::Rv1exec | LoadFormat::Rv1execForce)
    );
    let machine = match content {
        Content::Grug(xml) => Recipe::from_graphml(&xml)?.expand()?,
        Content::Hwloc(xml) => {
            let mut hosts = hwloc::read_hosts(&xml, options)?;
            (hosts.iter_mut().zip(0..)).for_each(|(host, rank)| host.rank = rank);
            return Ok(Machine {
                name,
                ..assemble(&hosts)?
            });
        }
        Content::Json(document) if ignores_graph && document.has("execution") => {
            assemble(&resource_set::read_hosts(&document)?)?
        }
        Content::Json(document) => {
            let mut machine = resource_set::read(&document, options.format.is_some())?;
            // Fluxion's reader forgets them, which shows in the JGF that it then prints.
            if matches!(
                options.format,
                Some(LoadFormat::Jgf | LoadFormat::JgfShorthand)
            ) {
                machine
                    .templates
                    .iter_mut()
                    .for_each(|template| template.unit.clear());
            }
            machine
        }
        Content::FluxConfig => flux_config::read(source)?,
        Content::Slurm => slurm::read(source, text)?,
    };
    Ok(Machine { name, ..machine }.filtered(options))
}

/// The nodes are named `node0` and so on, since a file has the name of only one.
fn repeat_nodes(files: &[(Source, u64)], options: &LoadOptions) -> Result<Machine, InputError> {
    let (mut hosts, mut labels) = (Vec::new(), Vec::new());
    for (source, count) in files {
        let text = source.text()?;
        let read = || match recognise(&text)? {
            Content::Hwloc(xml) => hwloc::read_hosts(&xml, options),
            _ => Err(InputError::new(
                "only hwloc's XML takes a number of nodes, and this file is a whole machine",
                format!("leave out `:{count}`"),
            )),
        };
        for like in read().map_err(|error| error.in_file(&source.name()))? {
            let first = hosts.len() as u64;
            check_host_count(first.saturating_add(*count))?;
            hosts.extend((first..first + count).map(|rank| Host {
                name: format!("node{rank}"),
                rank: rank as i32,
                ..like.clone()
            }));
        }
        labels.push(format!("{}:{count}", source.label()));
    }
    Ok(Machine {
        name: labels.join("+"),
        sources: files.iter().map(|(source, _)| source.clone()).collect(),
        ..assemble(&hosts)?
    })
}

impl Machine {
    /// Loads a preset such as `medium`, shorthand such as `node:32/core:36`, or a file: Flux's R or
    /// `resource.config`, `slurm.conf`, GRUG, JGF, or hwloc's XML with a count, as in `node.xml:32`.
    pub fn load(name: &str) -> Result<Machine, InputError> {
        MachineSource::find(name)?.load(&LoadOptions::default())
    }

    #[cfg(any(test, feature = "testing"))]
    pub(crate) fn parse(text: &str) -> Result<Machine, InputError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Machine::load(file.path().to_str().unwrap())
    }

    fn filtered(mut self, options: &LoadOptions) -> Machine {
        if let Some(types) = &options.allowlist {
            let unknown = types
                .iter()
                .filter_map(|name| self.require_kind(name).err());
            let unknown: Vec<InputError> = unknown.collect();
            self.warnings.extend(unknown);
            self.keep_only_types(types);
        }
        self
    }
}
