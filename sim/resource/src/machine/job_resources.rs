//! Finds the vertices of a machine that a job's JGF or R names.

use hiersim_base::input::InputError;
use rustc_hash::FxHashMap;

use super::{
    graph::{Machine, VertexId},
    jgf::Jgf,
    json::JsonObject,
    paths::PathIndex,
    resource_set::{HostIndex, read_hosts},
};
use crate::jobspec::IdSet;

/// Some of a machine's vertices.
#[derive(Default)]
pub(crate) struct JobResources {
    /// Those that the job has to itself.
    pub(crate) exclusive: Vec<VertexId>,
    pub(crate) shared: Vec<VertexId>,
    /// Whether each exclusive vertex stands for all beneath it too.
    pub(crate) is_shorthand: bool,
    /// Says what the file names first that the machine lacks.
    pub(crate) unknown: Option<InputError>,
}

impl JobResources {
    pub(crate) fn from_jgf(
        machine: &Machine,
        index: &PathIndex,
        text: &str,
    ) -> Result<JobResources, InputError> {
        let graph = Jgf::required(&JsonObject::new(text)?)?;
        // Flux adds these to the graph of a job that has given some of its nodes back.
        let freed = graph.holder.get::<String>("free_ranks", "JGF")?;
        let freed: IdSet = freed.unwrap_or_default().parse()?;
        let mut named = JobResources {
            is_shorthand: graph.is_shorthand(),
            ..JobResources::default()
        };
        for (_, node, raw) in graph.nodes()? {
            let stated = node.metadata;
            let rank = stated.rank.unwrap_or(-1);
            match stated.find(machine, index) {
                _ if rank.try_into().is_ok_and(|rank| freed.contains(rank)) => {}
                Some(vertex) if stated.exclusive => named.exclusive.push(vertex),
                Some(vertex) => named.shared.push(vertex),
                None => {
                    let path = stated.paths.values().next().map_or("", String::as_str);
                    let error = lacks(&format!("`{path}` of that type with rank {rank}"));
                    return Ok(JobResources::unknown(graph.holder.locate(raw, error)));
                }
            }
        }
        Ok(named)
    }

    /// R cannot say that a node is exclusive. One is, if the R has all that is in it.
    pub(crate) fn from_resource_set(
        machine: &Machine,
        text: &str,
    ) -> Result<JobResources, InputError> {
        let (containment, index) = (machine.containment()?, HostIndex::new(machine)?);
        let mut named = JobResources::default();
        for host in read_hosts(&JsonObject::new(text)?)? {
            let Some(node) = index.find(&host).filter(|&v| machine.rank(v) == host.rank) else {
                let what = format!("node `{}` with rank {}", host.name, host.rank);
                return Ok(JobResources::unknown(lacks(&what)));
            };
            let key = |v| (machine.kind_name(machine.kind(v)), i64::from(machine.id(v)));
            let beneath = || containment.subtree(node).skip(1);
            let by_id: FxHashMap<_, _> = beneath().map(|vertex| (key(vertex), vertex)).collect();
            let before = named.exclusive.len();
            for part in &*host.parts {
                for id in part.ids.iter() {
                    let name = part.resource_type.as_str();
                    let Some(&vertex) = by_id.get(&(name, id.try_into().unwrap_or(i64::MAX)))
                    else {
                        return Ok(JobResources::unknown(lacks(&format!(
                            "{name} {id} on `{}`",
                            host.name
                        ))));
                    };
                    named.exclusive.push(vertex);
                }
            }
            if named.exclusive.len() - before == beneath().count() {
                named.exclusive.push(node)
            } else {
                named.shared.push(node)
            }
        }
        Ok(named)
    }

    /// All that is on an R's ranks, whichever children it lists.
    pub(crate) fn from_ranks_of(machine: &Machine, text: &str) -> Result<JobResources, InputError> {
        let hosts = read_hosts(&JsonObject::new(text)?)?;
        let ranks = IdSet::sorted(hosts.iter().map(|host| host.rank as u64));
        Ok(JobResources::from_ranks(machine, &ranks))
    }

    pub(crate) fn from_ranks(machine: &Machine, ranks: &IdSet) -> JobResources {
        let rank = |vertex| u64::try_from(machine.rank(vertex)).ok();
        let is_named = |&vertex: &VertexId| rank(vertex).is_some_and(|rank| ranks.contains(rank));
        let exclusive: Vec<VertexId> = machine.vertices().filter(is_named).collect();
        let found = IdSet::sorted(exclusive.iter().copied().filter_map(rank));
        let absent = ranks.without(&found);
        JobResources {
            exclusive,
            shared: Vec::new(),
            is_shorthand: true,
            unknown: (absent.count() > 0).then(|| lacks(&format!("rank {absent}"))),
        }
    }

    fn unknown(error: InputError) -> JobResources {
        JobResources {
            unknown: Some(error),
            ..JobResources::default()
        }
    }
}

fn lacks(what: &str) -> InputError {
    InputError::new(
        format!("the machine has no {what}"),
        "`find status=up` under -F jgf lists what it has",
    )
}
