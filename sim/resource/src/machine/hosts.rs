//! Builds a machine from a list of hosts, which is how Flux, Slurm and hwloc describe one.

use std::{path::Path, rc::Rc};

use hiersim_base::input::{InputError, Source};

use super::{
    builder::{Builder, LARGEST_SIZE, too_deep},
    graph::{CONTAINMENT, Details, MOST_LEVELS, Machine, Properties, VertexId},
    site::{Partitions, Site},
};
use crate::jobspec::{Hostlist, IdSet};

/// Each host of a list is spelt out, unlike the nodes of a recipe.
const MOST_HOSTS: u64 = if cfg!(fuzzing) { 1 << 8 } else { 1 << 20 };

pub(super) const BYTES_PER_MB: u64 = 1 << 20;
pub(super) const MEGABYTES_PER_GB: u64 = 1024;

/// As in the DNS.
const LONGEST_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, Default)]
pub(super) struct Host {
    pub(super) name: String,
    pub(super) rank: i32,
    pub(super) properties: Properties,
    pub(super) parts: Rc<[Part]>,
    /// What the site's log counts for its cores, if that is known.
    pub(super) cpus: Option<u64>,
    /// Its memory before rounding.
    pub(super) megabytes: Option<u64>,
}

/// Like resources of a host, one for each id.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) resource_type: String,
    pub(super) basename: String,
    pub(super) ids: IdSet,
    pub(super) size: u64,
    pub(super) unit: &'static str,
    /// Whether they carry their host's rank.
    pub(super) is_ranked: bool,
    pub(super) properties: Properties,
    /// What each of them holds.
    pub(super) inside: Vec<Part>,
}

impl Part {
    pub(super) fn new(resource_type: &str, ids: IdSet) -> Part {
        Part {
            resource_type: resource_type.to_owned(),
            basename: resource_type.to_owned(),
            ids,
            size: 1,
            unit: "",
            is_ranked: true,
            properties: Properties::new(),
            inside: Vec::new(),
        }
    }

    /// A job takes a vertex whole, so there is one for each gigabyte, until a run needs a finer grain.
    pub(super) fn memory(megabytes: u64) -> Part {
        Part {
            unit: "GB",
            ..Part::new("memory", IdSet::first(megabytes / MEGABYTES_PER_GB))
        }
    }
}

fn vertices_in(parts: &[Part]) -> u64 {
    let of_part = |part: &Part| {
        (part.ids.count()).saturating_mul(vertices_in(&part.inside).saturating_add(1))
    };
    parts.iter().map(of_part).fold(0, u64::saturating_add)
}

pub(super) fn check_host_count(count: u64) -> Result<(), InputError> {
    if count <= MOST_HOSTS {
        Ok(())
    } else {
        Err(InputError::new(
            format!("the list of hosts is over the limit of {MOST_HOSTS} hosts"),
            "check its ranges, or give the machine as shorthand, such as node:2000000/core:16",
        ))
    }
}

/// The names in a hostlist such as `node[1-4]`.
pub(super) fn host_names(hostlist: &str) -> Result<Vec<String>, InputError> {
    if hostlist
        .split(',')
        .any(|name| name.len() > LONGEST_NAME_BYTES)
    {
        let problem = format!("a host's name is over the limit of {LONGEST_NAME_BYTES} bytes");
        return Err(InputError::new(problem, "separate the names with commas"));
    }
    let list: Hostlist = hostlist.parse()?;
    check_host_count(list.count())?;
    Ok(list.names().collect())
}

/// The hosts, in their order, beneath `cluster0`.
pub(super) fn assemble(hosts: &[Host]) -> Result<Machine, InputError> {
    let machine = graph_of(hosts)?;
    let site = Site::of_hosts(&machine, hosts, Partitions::default());
    Ok(machine.at(site))
}

/// The same, but without its [`Site`].
pub(super) fn graph_of(hosts: &[Host]) -> Result<Machine, InputError> {
    let mut builder = Builder::default();
    let cluster = builder.template("cluster", "cluster", "", 1)?;
    let root = builder.add_vertex(cluster, 0, -1);
    builder.set_root(CONTAINMENT, root)?;
    builder.add_hosts(root, hosts)?;
    Ok(builder.finish())
}

impl Builder {
    pub(super) fn add_hosts(&mut self, parent: VertexId, hosts: &[Host]) -> Result<(), InputError> {
        let sizes = hosts.iter().map(|host| vertices_in(&host.parts));
        self.make_room(sizes.fold(hosts.len() as u64, u64::saturating_add))?;
        let containment = self.subsystem(CONTAINMENT);
        for host in hosts {
            let (basename, id) = split_host_name(&host.name)?;
            let template = self.template("node", basename, "", 1)?;
            let node = self.add_vertex(template, id, host.rank);
            self.link(containment, parent, node.0..node.0 + 1);
            let details = Details {
                name: Some(host.name.clone())
                    .filter(|name| *name != self.machine.vertex_name(node)),
                properties: host.properties.clone(),
                ..Details::default()
            };
            if details != Details::default() {
                self.machine.details.insert(node, details);
            }
            self.add_parts(node, &host.parts)?;
        }
        Ok(())
    }

    pub(super) fn add_parts(&mut self, node: VertexId, parts: &[Part]) -> Result<(), InputError> {
        const CLUSTER_AND_NODE: usize = 2;
        self.make_room(vertices_in(parts))?;
        self.add_level(node, parts, self.machine.rank(node), CLUSTER_AND_NODE + 1)
    }

    fn add_level(
        &mut self,
        parent: VertexId,
        parts: &[Part],
        rank: i32,
        level: usize,
    ) -> Result<(), InputError> {
        let containment = self.subsystem(CONTAINMENT);
        for part in parts.iter().filter(|part| part.ids.count() > 0) {
            if level > MOST_LEVELS {
                return Err(too_deep());
            }
            let size = part.size.clamp(1, LARGEST_SIZE);
            let template = self.template(&part.resource_type, &part.basename, part.unit, size)?;
            for id in part.ids.iter() {
                let id = i32::try_from(id).map_err(|_| {
                    let problem = format!("the id of {} {id} is over 31 bits", part.resource_type);
                    InputError::new(problem, "number each host's resources from 0")
                })?;
                let vertex = self.add_vertex(template, id, if part.is_ranked { rank } else { -1 });
                self.link(containment, parent, vertex.0..vertex.0 + 1);
                if !part.properties.is_empty() {
                    let details = self.machine.details.entry(vertex).or_default();
                    details.properties.clone_from(&part.properties);
                }
                if !part.inside.is_empty() {
                    self.add_level(vertex, &part.inside, rank, level + 1)?;
                }
            }
        }
        Ok(())
    }
}

/// As in Fluxion, the number that ends a name is the node's id, by which policies order nodes, and
/// must fit 63 bits. Those over 31 bits tie.
fn split_host_name(name: &str) -> Result<(&str, i32), InputError> {
    let basename = name.trim_end_matches(|c: char| c.is_ascii_digit());
    match &name[basename.len()..] {
        "" => Ok((name, -1)),
        digits => match digits.parse::<i64>() {
            Ok(id) => Ok((basename, id.try_into().unwrap_or(i32::MAX))),
            Err(_) => Err(InputError::new(
                format!("the number that ends host `{name}` is over the limit of 63 bits"),
                "give the host a shorter number",
            )),
        },
    }
}

/// A file that a configuration names. People copy these off the cluster into one folder, so if it
/// is not at its path, a file of its name beside the configuration stands in.
pub(super) fn mentioned_file(configuration: &Source, path: &str) -> Option<Source> {
    let name = Path::new(path).file_name()?.to_str()?;
    let mut places = [path, name]
        .map(|path| configuration.beside(path))
        .into_iter();
    places
        .find(|path| path.is_file())
        .map(|path| Source::File(path.into()))
}
