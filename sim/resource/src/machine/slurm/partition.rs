//! Works out the nodes of each partition from the `PartitionName` and `NodeSet` lines.

use std::collections::BTreeMap;

use hiersim_base::input::{InputError, choose};
use rustc_hash::FxHashMap;

use super::syntax::pairs;
use crate::{
    jobspec::IdSet,
    machine::hosts::{Host, host_names},
};

/// A line can name what a later one defines, so some errors show only at the end.
#[derive(Clone, Default)]
pub(super) struct Location {
    pub(super) file: String,
    pub(super) line: u64,
}

impl Location {
    pub(super) fn of(&self, error: InputError) -> InputError {
        error.at_line(self.line).in_file(&self.file)
    }
}

#[derive(Clone, Default)]
struct PartitionLine {
    nodes: String,
    is_default: bool,
    is_closed: bool,
    location: Location,
}

#[derive(Default)]
struct NodeSet {
    nodes: String,
    feature: Option<String>,
    location: Location,
}

#[derive(Default)]
pub(super) struct PartitionLines {
    defaults: PartitionLine,
    partitions: BTreeMap<String, PartitionLine>,
    node_sets: BTreeMap<String, NodeSet>,
    /// If several say `Default=YES`, Slurm takes the last.
    pub(super) default: Option<String>,
}

/// A partition's nodes, by their positions among all that are defined.
pub(super) struct Members {
    pub(super) positions: IdSet,
    /// Whether its `State` keeps jobs from it.
    pub(super) is_closed: bool,
}

#[rustfmt::skip]
const TRUTHS: &[(&str, bool)] = &[
    ("yes", true), ("up", true), ("true", true), ("1", true),
    ("no", false), ("down", false), ("false", false), ("0", false),
];
/// With whether the partition is closed.
const STATES: &[(&str, bool)] = &[
    ("up", false),
    ("down", true),
    ("drain", true),
    ("inactive", true),
];

impl PartitionLines {
    pub(super) fn add_partition(&mut self, text: &str, at: Location) -> Result<(), InputError> {
        let pairs = pairs(text)?;
        let mut line = PartitionLine {
            location: at,
            ..self.defaults.clone()
        };
        for &(key, value) in &pairs[1..] {
            let word = value.to_lowercase();
            match &*key.to_lowercase() {
                "nodes" => line.nodes = value.to_owned(),
                "default" => line.is_default = choose("value of `Default`", &word, TRUTHS)?,
                "state" => line.is_closed = choose("state of a partition", &word, STATES)?,
                _ => {}
            }
        }
        let name = pairs[0].1;
        if name.eq_ignore_ascii_case("default") {
            self.defaults = line;
            return Ok(());
        } else if line.is_default {
            self.default = Some(name.to_owned());
        }
        match self.partitions.insert(name.to_owned(), line) {
            None => Ok(()),
            Some(_) => Err(InputError::new(
                format!("partition `{name}` is defined twice"),
                "name it on one `PartitionName` line",
            )),
        }
    }

    pub(super) fn add_node_set(&mut self, text: &str, at: Location) -> Result<(), InputError> {
        let pairs = pairs(text)?;
        let mut set = NodeSet {
            location: at,
            ..NodeSet::default()
        };
        for &(key, value) in &pairs[1..] {
            match &*key.to_lowercase() {
                "nodes" => set.nodes = value.to_owned(),
                "feature" if !value.contains([',', '&', '|']) => {
                    set.feature = Some(value.to_owned());
                }
                _ => {
                    let problem = format!("a `NodeSet` cannot have `{key}={value}`");
                    return Err(InputError::new(problem, "give `Nodes`, or one `Feature`"));
                }
            }
        }
        self.node_sets.insert(pairs[0].1.to_owned(), set);
        Ok(())
    }

    /// By partition. `features` gives the positions of the hosts that have each feature.
    pub(super) fn members(
        &self,
        hosts: &[Host],
        features: &BTreeMap<String, IdSet>,
    ) -> Result<BTreeMap<&str, Members>, InputError> {
        let names = hosts.iter().map(|host| &*host.name);
        let positions: FxHashMap<&str, u64> = names.zip(0..).collect();
        let listed = |list: &str, sets: &BTreeMap<&str, IdSet>| {
            let (mut singles, mut all) = (Vec::new(), IdSet::default());
            for name in host_names(list)? {
                if name.eq_ignore_ascii_case("all") {
                    all = IdSet::first(hosts.len() as u64);
                } else if let Some(set) = sets.get(&*name) {
                    all = all.merged(set);
                } else {
                    singles.push(*positions.get(&*name).ok_or_else(|| {
                        InputError::new(
                            format!("`Nodes` names `{name}`, which is no node or `NodeSet`"),
                            "give it a `NodeName` line, or take it out of the list",
                        )
                    })?);
                }
            }
            Ok(all.merged(&IdSet::sorted(singles)))
        };
        let mut sets = BTreeMap::new();
        for (name, set) in &self.node_sets {
            let mut nodes = listed(&set.nodes, &BTreeMap::new()).map_err(|e| set.location.of(e))?;
            if let Some(featured) = set.feature.as_ref().and_then(|name| features.get(name)) {
                nodes = nodes.merged(featured);
            }
            sets.insert(&**name, nodes);
        }
        let mut members = BTreeMap::new();
        for (name, line) in &self.partitions {
            let of_line = Members {
                positions: listed(&line.nodes, &sets).map_err(|e| line.location.of(e))?,
                is_closed: line.is_closed,
            };
            members.insert(&**name, of_line);
        }
        Ok(members)
    }
}
