//! Reads R, Flux's resource set (RFC 20), as `flux resource R` prints it.

use std::{collections::BTreeMap, rc::Rc};

use hiersim_base::input::InputError;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use super::{
    builder::Builder,
    graph::{Machine, VertexId},
    hosts::{Host, Part, assemble, check_host_count, host_names},
    jgf::Jgf,
    json::JsonObject,
};
use crate::jobspec::IdSet;

/// An item of `R_lite`.
#[derive(Deserialize)]
struct RankGroup {
    rank: String,
    /// Before `nodelist`, each item named its one host.
    node: Option<String>,
    /// A set of ids for each type, in the file's order.
    children: Map<String, Value>,
}

/// The machine that an R or a bare graph describes. An R's graph knows more than its `R_lite`, such
/// as racks, so it is used if there is one. `as_fluxion` takes all of the graph, whatever else is there.
pub(super) fn read(document: &JsonObject, as_fluxion: bool) -> Result<Machine, InputError> {
    let Some(graph) = Jgf::within(document)? else {
        return assemble(&read_hosts(document)?);
    };
    let is_shorthand = graph.is_shorthand();
    match document.has("execution").then(|| read_hosts(document)) {
        Some(Ok(hosts)) if as_fluxion => {
            complete(graph.add_to(&Machine::default())?, &hosts, is_shorthand)
        }
        Some(Ok(hosts)) => arrange(graph, &hosts),
        Some(Err(error)) if is_shorthand || !as_fluxion => Err(error),
        None if is_shorthand && !as_fluxion => Err(InputError::new(
            "this JGF is in shorthand, so it lacks the cores and GPUs of its exclusive nodes",
            "give the whole R, whose `R_lite` lists them",
        )),
        _ => graph.add_to(&Machine::default()),
    }
}

/// The hosts, as a graph arranges them. It may have others, such as those that Flux excludes.
pub(super) fn arrange(mut graph: Jgf, hosts: &[Host]) -> Result<Machine, InputError> {
    graph.keep_only_hosts(&hosts.iter().map(|host| &*host.name).collect())?;
    complete(
        graph.add_to(&Machine::default())?,
        hosts,
        graph.is_shorthand(),
    )
}

/// In the order of `R_lite`, which need not be that of the ranks.
pub(super) fn read_hosts(document: &JsonObject) -> Result<Vec<Host>, InputError> {
    let missing = |key: &str| {
        let remedy = "give the whole output of `flux resource R`";
        InputError::new(format!("the R has no `{key}`"), remedy).at_line(1)
    };
    let version: i64 = (document.get("version", "R")?).ok_or_else(|| missing("version"))?;
    if version != 1 {
        let problem = format!("the R has version {version}");
        let error = InputError::new(problem, "give version 1, the only one in RFC 20");
        return Err(document.locate_key("version", error));
    }
    let execution = (document.object("execution", "R")?).ok_or_else(|| missing("execution"))?;
    let groups: Vec<&RawValue> =
        (execution.get("R_lite", "R")?).ok_or_else(|| missing("R_lite"))?;

    let mut list = RankedHosts::default();
    for raw in groups {
        (list.add(execution.parse(raw, "R")?)).map_err(|error| execution.locate(raw, error))?;
    }
    if list.hosts.is_empty() {
        let error = InputError::new("the R has no ranks", "give an R that lists resources");
        return Err(execution.locate_key("R_lite", error));
    }
    if let Some(nodelist) = execution.get::<Vec<String>>("nodelist", "R")? {
        (list.name(&nodelist.join(","))).map_err(|e| execution.locate_key("nodelist", e))?;
    }
    let properties: Option<BTreeMap<String, String>> = execution.get("properties", "R")?;
    for (property, ranks) in properties.unwrap_or_default() {
        let ranks = (ranks.parse()).map_err(|e| execution.locate_key("properties", e))?;
        list.mark(&property, &ranks);
    }
    Ok(list.hosts)
}

#[derive(Default)]
struct RankedHosts {
    hosts: Vec<Host>,
    /// Indices of `hosts`.
    by_rank: BTreeMap<u64, usize>,
    ranks_listed: u64,
}

impl RankedHosts {
    fn add(&mut self, group: RankGroup) -> Result<(), InputError> {
        let part = |(name, ids): (&String, &Value)| match ids {
            Value::String(ids) if !name.trim().is_empty() => Ok(Part::new(
                name,
                ids.parse::<IdSet>()?.merged(&IdSet::default()),
            )),
            _ => Err(InputError::new(
                format!("child `{name}` is {ids}"),
                r#"give a type and its ids in quotes, as in "core": "0-35""#,
            )),
        };
        let parts: Rc<[Part]> = group.children.iter().map(part).collect::<Result<_, _>>()?;
        let ranks: IdSet = group.rank.parse()?;
        self.ranks_listed = self.ranks_listed.saturating_add(ranks.count());
        check_host_count(self.ranks_listed)?;
        for rank in ranks.iter() {
            if let Some(&known) = self.by_rank.get(&rank) {
                self.hosts[known].parts = united(&self.hosts[known].parts, &parts);
                continue;
            }
            let too_high = |_| InputError::new(format!("rank {rank} is over 31 bits"), "lower it");
            self.by_rank.insert(rank, self.hosts.len());
            self.hosts.push(Host {
                name: (group.node.clone()).unwrap_or_else(|| format!("node{rank}")),
                rank: rank.try_into().map_err(too_high)?,
                parts: Rc::clone(&parts),
                ..Host::default()
            });
        }
        Ok(())
    }

    /// The names go to the ranks in ascending order.
    fn name(&mut self, nodelist: &str) -> Result<(), InputError> {
        let names = host_names(nodelist)?;
        if names.len() != self.hosts.len() {
            let (names, ranks) = (names.len(), self.hosts.len());
            return Err(InputError::new(
                format!("`nodelist` has {names} hosts for the {ranks} ranks of `R_lite`"),
                "name one host for each rank",
            ));
        }
        for (&index, name) in self.by_rank.values().zip(names) {
            self.hosts[index].name = name;
        }
        Ok(())
    }

    fn mark(&mut self, property: &str, ranks: &IdSet) {
        for range in ranks.ranges() {
            for (_, &index) in self.by_rank.range(range.clone()) {
                (self.hosts[index].properties).insert(property.to_owned(), String::new());
            }
        }
    }
}

/// What a host has if it is listed twice.
pub(super) fn united(earlier: &[Part], later: &[Part]) -> Rc<[Part]> {
    let mut parts = earlier.to_vec();
    for part in later {
        match (parts.iter_mut()).find(|known| known.resource_type == part.resource_type) {
            Some(known) => known.ids = known.ids.merged(&part.ids),
            None => parts.push(part.clone()),
        }
    }
    parts.into()
}

/// Finds the vertex of each host that an R names.
pub(super) struct HostIndex<'a> {
    machine: &'a Machine,
    by_name: FxHashMap<String, Vec<VertexId>>,
}

impl HostIndex<'_> {
    pub(super) fn new(machine: &Machine) -> Result<HostIndex<'_>, InputError> {
        let containment = machine.containment()?;
        let kinds = ["node", "storage_node"].map(|name| machine.kind_named(name));
        let linked = containment.edges().map(|(_, child)| child);
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for vertex in linked.chain(containment.root()) {
            if kinds.contains(&Some(machine.kind(vertex))) {
                let name = machine.vertex_name(vertex);
                by_name.entry(name).or_default().push(vertex);
            }
        }
        Ok(HostIndex { machine, by_name })
    }

    /// A nested instance renumbers the ranks of `R_lite` and not those of its graph, so names come
    /// first. Several ranks can have one name.
    pub(super) fn find(&self, host: &Host) -> Option<VertexId> {
        match &self.by_name.get(&host.name)?[..] {
            &[only] => Some(only),
            several => (several.iter().copied()).find(|&v| self.machine.rank(v) == host.rank),
        }
    }
}

/// Adds to a graph what only `R_lite` has: properties, and what shorthand leaves out.
fn complete(graph: Machine, hosts: &[Host], is_shorthand: bool) -> Result<Machine, InputError> {
    let Some(root) = graph.containment().ok().and_then(|tree| tree.root()) else {
        return Ok(graph);
    };
    let (containment, index) = (graph.containment()?, HostIndex::new(&graph)?);
    let mut builder = Builder::resume(graph.clone());
    for host in hosts {
        let Some(node) = index.find(host) else {
            if is_shorthand {
                builder.add_hosts(root, std::slice::from_ref(host))?;
            }
            continue;
        };
        for property in host.properties.keys() {
            // Fluxion writes a property that has a value as KEY=VALUE.
            let known = &mut builder.machine.details.entry(node).or_default().properties;
            if !(property.split_once('=')).is_some_and(|(key, _)| known.contains_key(key)) {
                known.entry(property.clone()).or_default();
            }
        }
        if is_shorthand || containment.is_leaf(node) {
            let present: FxHashSet<_> = (containment.subtree(node))
                .map(|vertex| (graph.kind_name(graph.kind(vertex)), graph.id(vertex)))
                .collect();
            let absent = |part: &Part| {
                let of_type = present
                    .iter()
                    .filter(|(name, _)| *name == part.resource_type);
                let ids = IdSet::sorted(of_type.filter_map(|&(_, id)| id.try_into().ok()));
                Part::new(&part.resource_type, part.ids.without(&ids))
            };
            builder.add_parts(node, &host.parts.iter().map(absent).collect::<Vec<_>>())?;
        }
    }
    let mut machine = builder.finish();
    let added = machine.vertices().skip(graph.vertex_count());
    let last_serial = graph.vertices().map(|v| graph.serial(v)).max().unwrap_or(0);
    for (vertex, offset) in added.zip(1..) {
        let serial = last_serial.saturating_add(offset);
        if serial != u64::from(vertex.0) {
            machine.details.entry(vertex).or_default().serial = Some(serial);
        }
    }
    machine.check_walkable()?;

    let parts = hosts.iter().flat_map(|host| &*host.parts);
    let listed = (parts.filter(|part| part.resource_type == "core"))
        .fold(0, |sum: u64, part| sum.saturating_add(part.ids.count()));
    let cores = machine.total("core");
    if cores != listed {
        machine.warnings.push(InputError::new(
            format!("the R's graph has {cores} cores and its `R_lite` {listed}; the graph is used"),
            "to use `R_lite`, remove the key `scheduling`",
        ));
    }
    Ok(machine)
}
