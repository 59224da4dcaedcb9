//! Gathers the nodes of a `slurm.conf` and of the files that it includes.

use std::collections::BTreeMap;

use hiersim_base::input::{InputError, Source};
use rustc_hash::FxHashSet;

use super::{
    node::NodeSettings,
    partition::{Location, PartitionLines},
    syntax::{keyword, pairs, statements},
};
use crate::{
    jobspec::{Hostlist, IdSet},
    machine::{
        graph::Machine,
        hosts::{Host, check_host_count, graph_of, host_names, mentioned_file},
        site::{Partitions, Site},
    },
};

/// States in which a node takes no job.
const DOWN_STATES: [&str; 6] = ["DOWN", "DRAIN", "DRAINED", "FAIL", "FAILING", "FUTURE"];
/// This also bounds how deep they nest.
const MOST_INCLUDES: usize = 256;

pub(in crate::machine) fn read(source: &Source, text: &str) -> Result<Machine, InputError> {
    let mut reader = Reader::default();
    reader.read_file(source, text)?;
    if reader.hosts.is_empty() {
        return Err(InputError::new(
            "this is Slurm's configuration, but no `NodeName` line defines a node",
            "give the file that has those lines",
        ));
    }
    let members = reader.partitions.members(&reader.hosts, &reader.features)?;
    // Login and service nodes are in no partition. A file with none describes only nodes.
    let mut partitioned = vec![members.is_empty(); reader.hosts.len()];
    let mut open = partitioned.clone();
    for partition in members.values() {
        for position in partition.positions.iter() {
            partitioned[position as usize] = true;
            open[position as usize] |= !partition.is_closed;
        }
    }
    let defined = partitioned.iter().filter(|&&is_in| is_in).count();
    if defined == 0 {
        let problem = "no partition has a node, so no job can run";
        return Err(InputError::new(problem, "give one `Nodes=ALL`"));
    }
    // Shares and the launch script would count on nodes that were only marked as down.
    let (mut hosts, mut ranks) = (Vec::new(), Vec::new());
    for (host, is_open) in reader.hosts.into_iter().zip(open) {
        let is_up = is_open && !reader.down.iter().any(|list| list.contains(&host.name));
        let rank = hosts.len() as i32;
        ranks.push(is_up.then_some(rank as u64));
        hosts.extend(is_up.then_some(Host { rank, ..host }));
    }
    let problem = format!(
        "{} of the {defined} nodes take no jobs, as they or their partitions are not up, and are left out",
        defined - hosts.len()
    );
    let left_out = InputError::new(problem, "to use them, remove their `State` or `DownNodes`");
    let mut warnings = reader.warnings;
    if hosts.is_empty() {
        return Err(left_out);
    } else if hosts.len() < defined {
        warnings.push(left_out);
    }
    let mut partitions = Partitions {
        default: reader.partitions.default.clone(),
        ..Partitions::default()
    };
    for (name, partition) in members {
        let positions = partition.positions.iter();
        let ranks = IdSet::sorted(positions.filter_map(|position| ranks[position as usize]));
        partitions.ranks.insert(name.to_owned(), ranks);
    }
    let machine = graph_of(&hosts)?;
    let site = Site::of_hosts(&machine, &hosts, partitions);
    Ok(Machine {
        warnings,
        sources: reader.included,
        ..machine.at(site)
    })
}

#[derive(Default)]
struct Reader {
    defaults: NodeSettings,
    hosts: Vec<Host>,
    names: FxHashSet<String>,
    /// The nodes that take no jobs.
    down: Vec<Hostlist>,
    /// By feature: the positions in `hosts` of those that have it.
    features: BTreeMap<String, IdSet>,
    partitions: PartitionLines,
    cluster_name: String,
    included: Vec<Source>,
    warnings: Vec<InputError>,
}

impl Reader {
    fn read_file(&mut self, source: &Source, text: &str) -> Result<(), InputError> {
        for (line, statement) in statements(text) {
            let file = source.name();
            let here = Location { file, line };
            let mut warnings = Vec::new();
            let (keyword, rest) = keyword(&statement);
            match &*keyword {
                "nodename" => self.add_nodes(&statement, &mut warnings),
                "downnodes" => self.mark_down(&statement),
                "include" => self.include(source, rest),
                "partitionname" => self.partitions.add_partition(&statement, here.clone()),
                "nodeset" => self.partitions.add_node_set(&statement, here.clone()),
                "clustername" => {
                    self.cluster_name = rest.trim_matches(['=', ' ', '\t', '"']).to_lowercase();
                    Ok(())
                }
                _ => Ok(()),
            }
            .map_err(|error| here.of(error))?;
            // A large cluster repeats itself on hundreds of lines.
            for warning in warnings {
                if !self
                    .warnings
                    .iter()
                    .any(|w| w.problem() == warning.problem())
                {
                    self.warnings.push(here.of(warning));
                }
            }
        }
        Ok(())
    }

    fn add_nodes(&mut self, line: &str, warnings: &mut Vec<InputError>) -> Result<(), InputError> {
        let pairs = pairs(line)?;
        let (mut settings, hostlist) = (self.defaults.clone(), pairs[0].1);
        for (key, value) in &pairs[1..] {
            settings.set(key, value, warnings)?;
        }
        if hostlist.eq_ignore_ascii_case("default") {
            settings.check_numbers()?;
            self.defaults = settings;
            return Ok(());
        }
        let names = host_names(hostlist)?;
        if names.is_empty() {
            let remedy = "write it as in NodeName=node[1-100]";
            return Err(InputError::new("`NodeName` is empty", remedy));
        } else if DOWN_STATES.contains(&&*settings.state()) {
            self.down.push(hostlist.parse()?);
        }
        check_host_count((self.hosts.len() + names.len()) as u64)?;
        let like = settings.host(warnings)?;
        for name in names {
            if !self.names.insert(name.clone()) {
                let problem = format!("node `{name}` is defined twice");
                return Err(InputError::new(problem, "name it on one `NodeName` line"));
            }
            for feature in settings.features() {
                let featured = self.features.entry(feature.to_owned()).or_default();
                featured.push(self.hosts.len() as u64);
            }
            self.hosts.push(Host {
                name,
                ..like.clone()
            });
        }
        Ok(())
    }

    fn mark_down(&mut self, line: &str) -> Result<(), InputError> {
        let pairs = pairs(line)?;
        let state = pairs
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case("state"));
        if state.is_none_or(|(_, state)| !state.eq_ignore_ascii_case("unknown")) {
            self.down.push(pairs[0].1.parse()?);
        }
        Ok(())
    }

    fn include(&mut self, source: &Source, path: &str) -> Result<(), InputError> {
        let path = path.trim_matches('"').replace("%c", &self.cluster_name);
        let Some(file) = mentioned_file(source, &path) else {
            return Err(InputError::new(
                format!(
                    "there is no file `{path}` to include, and it may hold nodes or partitions"
                ),
                "copy it beside this file, or remove the line if it holds neither",
            ));
        };
        if self.included.len() == MOST_INCLUDES {
            return Err(InputError::new(
                format!("the files are over the limit of {MOST_INCLUDES} includes"),
                "check that no file includes itself",
            ));
        }
        self.included.push(file.clone());
        self.read_file(&file, &file.text()?)
    }
}
