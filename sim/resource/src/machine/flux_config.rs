//! Reads the hosts of Flux's TOML configuration (flux-config-resource(5)).

use std::{collections::BTreeSet, rc::Rc};

use hiersim_base::input::{InputError, Source, parse_toml};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use toml::Spanned;

use super::{
    flux_queues::Scheduling,
    graph::Machine,
    hosts::{Host, Part, check_host_count, graph_of, host_names, mentioned_file},
    jgf::Jgf,
    json::JsonObject,
    resource_set::{arrange, read_hosts, united},
    site::Site,
};
use crate::jobspec::IdSet;

/// Flux's other tables are passed over.
#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    resource: ResourceTable,
    #[serde(default)]
    bootstrap: BootstrapTable,
}

#[derive(Default, Deserialize)]
struct ResourceTable {
    #[serde(default)]
    config: Vec<Spanned<HostGroup>>,
    path: Option<Spanned<String>>,
    exclude: Option<Spanned<String>>,
    reserve: Option<Spanned<String>>,
    scheduling: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HostGroup {
    hosts: String,
    cores: Option<String>,
    gpus: Option<String>,
    #[serde(default)]
    properties: Vec<String>,
}

#[derive(Default, Deserialize)]
struct BootstrapTable {
    #[serde(default)]
    hosts: Vec<Broker>,
}

#[derive(Deserialize)]
struct Broker {
    host: Spanned<String>,
}

pub(super) fn read(source: &Source) -> Result<Machine, InputError> {
    let (config, text): (Config, _) = source.toml()?;
    let line = |span: std::ops::Range<usize>| Source::line_at(&text, span.start);
    let (table, mut sources) = (config.resource, Vec::new());
    let file_at = |path: &Spanned<String>| {
        mentioned_file(source, path.get_ref()).ok_or_else(|| {
            let problem = format!("there is no file `{}`", path.get_ref());
            InputError::new(problem, "copy it beside this file").at_line(line(path.span()))
        })
    };

    let mut list = ConfiguredHosts::default();
    for group in &table.config {
        (list.add(group.get_ref())).map_err(|error| error.at_line(line(group.span())))?;
    }
    let mut hosts = list.hosts;
    if let Some(bare) = hosts.iter().position(|host| host.parts.is_empty()) {
        let problem = format!("host `{}` is given no cores or GPUs", hosts[bare].name);
        let error = InputError::new(problem, r#"add cores = "0-35", or correct its name"#);
        return Err(error.at_line(line(table.config[list.first_groups[bare]].span())));
    }
    if hosts.is_empty() {
        let path = table.path.ok_or_else(|| {
            InputError::new(
                "this is Flux's configuration, but it has no `resource.config` or `resource.path`",
                "give the output of `flux resource R`",
            )
        })?;
        let file = file_at(&path)?;
        let json = file.text_or_json()?;
        let listed = JsonObject::new(&json).and_then(|document| read_hosts(&document));
        hosts = listed.map_err(|error| error.in_file(&file.name()))?;
        sources.push(file);
    }

    let mut ranks: FxHashMap<String, i32> = FxHashMap::default();
    for Broker { host } in &config.bootstrap.hosts {
        for name in host_names(host.get_ref()).map_err(|e| e.at_line(line(host.span())))? {
            let next = ranks.len() as i32;
            ranks.entry(name).or_insert(next);
        }
        check_host_count(ranks.len() as u64)?;
    }
    // Flux ranks hosts in the order of its brokers.
    if hosts.iter().all(|host| ranks.contains_key(&host.name)) {
        (hosts.iter_mut()).for_each(|host| host.rank = ranks[&host.name]);
        hosts.sort_by_key(|host| host.rank);
    }

    if let Some(excluded) = table.exclude {
        let locate = |error: InputError| error.at_line(line(excluded.span()));
        exclude(&mut hosts, excluded.get_ref()).map_err(locate)?;
    }
    if let Some(reserved) = table.reserve {
        reserve(&mut hosts, reserved.get_ref()).map_err(|e| e.at_line(line(reserved.span())))?;
    }
    let scheduling: Scheduling = parse_toml(&text)?;
    scheduling.keep_queued(&mut hosts)?;
    let machine = match table.scheduling {
        None => graph_of(&hosts)?,
        Some(path) => {
            let file = file_at(&path)?;
            let machine = arranged_by(&file, &mut hosts).map_err(|e| e.in_file(&file.name()))?;
            sources.push(file);
            machine
        }
    };
    let mut site = Site::of_hosts(&machine, &hosts, scheduling.partitions(&hosts, &line)?);
    site.settings = scheduling.settings(&source.name(), &line);
    Ok(Machine {
        sources,
        ..machine.at(site)
    })
}

/// The hosts become those of the graph in `file`, with its order and ranks.
fn arranged_by(file: &Source, hosts: &mut Vec<Host>) -> Result<Machine, InputError> {
    let json = file.text_or_json()?;
    let machine = arrange(Jgf::required(&JsonObject::new(&json)?)?, hosts)?;
    let by_name: FxHashMap<&str, &Host> = hosts.iter().map(|host| (&*host.name, host)).collect();
    let host_at = |node| {
        let (name, rank) = (machine.vertex_name(node), machine.rank(node));
        let host = by_name.get(&*name).filter(|_| rank >= 0).ok_or_else(|| {
            InputError::new(
                format!("the graph's node `{name}` has no rank, or is no host that takes jobs"),
                "write the graph again from the same hosts, or remove `resource.scheduling`",
            )
        })?;
        Ok(Host {
            rank,
            ..Host::clone(host)
        })
    };
    let node = machine.kind_named("node");
    let nodes = machine
        .vertices()
        .filter(|&v| Some(machine.kind(v)) == node);
    let arranged = nodes.map(host_at).collect::<Result<_, InputError>>()?;
    *hosts = arranged;
    Ok(machine)
}

/// Takes out the cores that are kept for the system, given as `CORES[@RANKS]` with spaces between.
fn reserve(hosts: &mut [Host], reserved: &str) -> Result<(), InputError> {
    for item in reserved.split_whitespace() {
        let (cores, ranks) = item
            .split_once('@')
            .map_or((item, None), |(c, r)| (c, Some(r)));
        let cores = cores.parse::<IdSet>()?.merged(&IdSet::default());
        let ranks: Option<IdSet> = ranks.map(str::parse).transpose()?;
        for host in hosts.iter_mut() {
            if ranks
                .as_ref()
                .is_none_or(|ranks| ranks.contains(host.rank as u64))
            {
                let mut parts = host.parts.to_vec();
                for part in parts.iter_mut().filter(|part| part.resource_type == "core") {
                    part.ids = part.ids.without(&cores);
                }
                host.parts = parts.into();
            }
        }
    }
    Ok(())
}

/// `excluded` is a set of ranks or a hostlist.
fn exclude(hosts: &mut Vec<Host>, excluded: &str) -> Result<(), InputError> {
    let unknown = match excluded.parse::<IdSet>() {
        Ok(ranks) => {
            let known = IdSet::sorted(hosts.iter().map(|host| host.rank as u64));
            hosts.retain(|host| !ranks.contains(host.rank as u64));
            ranks
                .without(&known)
                .iter()
                .next()
                .map(|rank| rank.to_string())
        }
        Err(_) => {
            let names: BTreeSet<String> = host_names(excluded)?.into_iter().collect();
            let gone = hosts.extract_if(.., |host| names.contains(&host.name));
            let gone: BTreeSet<String> = gone.map(|host| host.name).collect();
            names.difference(&gone).next().cloned()
        }
    };
    if let Some(host) = unknown {
        let problem = format!("`exclude` names `{host}`, which is no host or rank of the machine");
        return Err(InputError::new(problem, "correct it, or remove it"));
    }
    if hosts.is_empty() {
        Err(InputError::new("every host is excluded", "exclude fewer"))
    } else {
        Ok(())
    }
}

/// Ranked in the order that they are first named. Later groups add to them.
#[derive(Default)]
struct ConfiguredHosts {
    hosts: Vec<Host>,
    /// By host: the number of the group that first names it.
    first_groups: Vec<usize>,
    by_name: FxHashMap<String, usize>,
    groups: usize,
}

impl ConfiguredHosts {
    fn add(&mut self, group: &HostGroup) -> Result<(), InputError> {
        let mut parts = Vec::new();
        for (name, ids) in [("core", &group.cores), ("gpu", &group.gpus)] {
            let ids: IdSet = ids.as_deref().unwrap_or("").parse()?;
            if ids.count() > 0 {
                parts.push(Part::new(name, ids.merged(&IdSet::default())));
            }
        }
        let parts: Rc<[Part]> = parts.into();
        let names = host_names(&group.hosts)?;
        if names.is_empty() {
            let remedy = r#"write it as in hosts = "node[1-100]""#;
            return Err(InputError::new("`hosts` is empty", remedy));
        }
        for name in names {
            let index = *self.by_name.entry(name).or_insert_with_key(|name| {
                self.hosts.push(Host {
                    name: name.clone(),
                    rank: self.hosts.len() as i32,
                    ..Host::default()
                });
                self.first_groups.push(self.groups);
                self.hosts.len() - 1
            });
            let host = &mut self.hosts[index];
            if host.parts.is_empty() {
                host.parts = Rc::clone(&parts);
            } else if !parts.is_empty() {
                host.parts = united(&host.parts, &parts);
            }
            let properties = group.properties.iter();
            (host.properties).extend(properties.map(|name| (name.clone(), String::new())));
        }
        self.groups += 1;
        check_host_count(self.hosts.len() as u64)
    }
}
