//! Gathers the nodes of a `slurm.conf` and of the files that it includes.

use rustc_hash::FxHashSet;

use super::{
    node::NodeSettings,
    syntax::{keyword, pairs, statements},
};
use crate::{
    input::{InputError, Source},
    jobspec::Hostlist,
    machine::{
        graph::Machine,
        hosts::{Host, assemble, check_host_count, host_names, mentioned_file},
    },
};

/// States in which a node takes no job.
const DOWN_STATES: [&str; 6] = ["DOWN", "DRAIN", "DRAINED", "FAIL", "FAILING", "FUTURE"];
/// This also bounds how deep they nest.
const MOST_INCLUDES: usize = 256;

pub(in crate::machine) fn read(source: &Source, text: &str) -> Result<Machine, InputError> {
    let mut reader = Reader::default();
    reader.read_file(source, text)?;
    let (mut hosts, mut warnings) = (reader.hosts, reader.warnings);
    if hosts.is_empty() {
        return Err(warnings.pop().unwrap_or_else(|| {
            InputError::new(
                "this is Slurm's configuration, but no `NodeName` line defines a node",
                "give the file that has those lines",
            )
        }));
    }
    if reader.partitions.len() > 1 {
        warnings.push(InputError::new(
            "partitions are not read, so a job may run on any node that fits it",
            "to keep them apart, give each a child with `accepts` in a hierarchy file",
        ));
    }
    // Shares and the launch script would count on such nodes if they were only marked as down.
    let defined = hosts.len();
    hosts.retain(|host| !reader.down.iter().any(|list| list.contains(&host.name)));
    let problem = format!(
        "{} of the {defined} nodes take no jobs, being DOWN, DRAIN, FAIL or FUTURE, and are left out",
        defined - hosts.len()
    );
    let left_out = InputError::new(problem, "to use them, remove their `State` or `DownNodes`");
    if hosts.is_empty() {
        return Err(left_out);
    } else if hosts.len() < defined {
        warnings.push(left_out);
    }
    (hosts.iter_mut().zip(0..)).for_each(|(host, rank)| host.rank = rank);
    Ok(Machine {
        warnings,
        sources: reader.included,
        ..assemble(&hosts)?
    })
}

#[derive(Default)]
struct Reader {
    defaults: NodeSettings,
    hosts: Vec<Host>,
    names: FxHashSet<String>,
    /// The nodes that take no jobs.
    down: Vec<Hostlist>,
    /// The distinct values of `Nodes` among the partitions.
    partitions: FxHashSet<String>,
    cluster_name: String,
    included: Vec<Source>,
    warnings: Vec<InputError>,
}

impl Reader {
    fn read_file(&mut self, source: &Source, text: &str) -> Result<(), InputError> {
        for (line, statement) in statements(text) {
            let locate = |error: InputError| error.at_line(line).in_file(&source.name());
            let mut warnings = Vec::new();
            let (keyword, rest) = keyword(&statement);
            match &*keyword {
                "nodename" => self.add_nodes(&statement, &mut warnings),
                "downnodes" => self.mark_down(&statement),
                "include" => self.include(source, rest, &mut warnings),
                "partitionname" => {
                    let pairs = pairs(&statement).unwrap_or_default();
                    let nodes = pairs
                        .iter()
                        .find(|(key, _)| key.eq_ignore_ascii_case("nodes"));
                    self.partitions
                        .extend(nodes.map(|(_, nodes)| nodes.to_lowercase()));
                    Ok(())
                }
                "clustername" => {
                    self.cluster_name = rest.trim_matches(['=', ' ', '\t', '"']).to_lowercase();
                    Ok(())
                }
                _ => Ok(()),
            }
            .map_err(locate)?;
            // A large cluster repeats itself on hundreds of lines.
            for warning in warnings {
                if !self
                    .warnings
                    .iter()
                    .any(|w| w.problem() == warning.problem())
                {
                    self.warnings.push(locate(warning));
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

    /// Many included files concern accounting or partitions, so one that is absent is no error.
    fn include(
        &mut self,
        source: &Source,
        path: &str,
        warnings: &mut Vec<InputError>,
    ) -> Result<(), InputError> {
        let path = path.trim_matches('"').replace("%c", &self.cluster_name);
        let Some(file) = mentioned_file(source, &path) else {
            warnings.push(InputError::new(
                format!("there is no file `{path}` to include, so any nodes in it are left out"),
                "copy it beside this file",
            ));
            return Ok(());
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
