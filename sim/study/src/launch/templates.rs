//! Reduces the instances of a simulated tree to the few templates from which Flux can start them.

use std::collections::BTreeSet;

use hiersim_base::input::{InputError, Limit};
use hiersim_engine::{
    hierarchy::Group,
    settings::{Key, Setting, Simulation},
};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{
    forecast::Shares,
    limits::{self, ROUTINGS},
    nodes::{MachineNodes, NodeShare},
};

/// Fluxion's defaults for `max-queue-depth` and `max-reservation-depth`.
const DEEPEST_QUEUE: u32 = 1_000_000;
const DEEPEST_RESERVATIONS: u32 = 100_000;

/// What like instances have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Template {
    pub(super) level: usize,
    pub(super) nodes: Vec<NodeShare>,
    /// The index of each child's template, and the positions of its nodes among `nodes`.
    pub(super) children: Vec<(usize, Vec<usize>)>,
    pub(super) leaves: u64,
    pub(super) routing: &'static str,
    /// By label, the values of which a job must have one.
    pub(super) accepts: Value,
    /// Fluxion's part of the instance's configuration.
    pub(super) conf: Value,
    /// Those that its group in a hierarchy file states.
    pub(super) settings: Vec<(String, String)>,
}

impl Template {
    pub(super) fn cores(&self) -> u64 {
        self.nodes.iter().map(|node| node.cores).sum()
    }

    pub(super) fn gpus(&self) -> u64 {
        self.nodes.iter().map(|node| node.gpus).sum()
    }

    pub(super) fn has_whole_nodes(&self) -> bool {
        self.nodes.iter().all(|node| node.is_whole)
    }

    /// Whether one jobspec can: as whole nodes, equal parts, bare cores, or a slot for each GPU.
    fn can_be_asked_for(&self) -> bool {
        let size = |node: &NodeShare| (node.cores, node.gpus);
        let is_in_slots = |each: u64| self.nodes.iter().all(|it| it.cores == it.gpus * each);
        self.has_whole_nodes()
            || self.nodes.iter().all(|it| size(it) == size(&self.nodes[0]))
            || self
                .cores()
                .checked_div(self.gpus())
                .is_none_or(is_in_slots)
    }

    /// Says its level and size. Several templates may have the same.
    pub(super) fn label(&self) -> String {
        let level = self.level;
        match (self.cores(), self.gpus()) {
            _ if level == 0 => "root".to_owned(),
            _ if self.has_whole_nodes() => format!("level{level}-{}n", self.nodes.len()),
            (cores, 0) => format!("level{level}-{cores}c"),
            (cores, gpus) => format!("level{level}-{cores}c{gpus}g"),
        }
    }
}

/// The labels of the templates, with a number added to each that repeats.
pub(super) fn names(templates: &[Template]) -> Vec<String> {
    let mut uses: FxHashMap<String, u32> = FxHashMap::default();
    let name = |template: &Template| {
        let label = template.label();
        match *uses
            .entry(label.clone())
            .and_modify(|n| *n += 1)
            .or_insert(1)
        {
            1 => label,
            number => format!("{label}-{number}"),
        }
    };
    templates.iter().map(name).collect()
}

/// The templates, with the root's last, and the simulated settings that Flux lacks.
pub(super) fn of(
    simulation: &Simulation,
    machine: &MachineNodes,
    shares: &Shares,
) -> Result<(Vec<Template>, BTreeSet<String>), InputError> {
    let mut builder = Builder {
        simulation,
        shares,
        machine,
        indices: FxHashMap::default(),
        departures: BTreeSet::new(),
    };
    builder.add(
        hiersim_engine::hierarchy::ROOT_NAME,
        simulation.shape.root(),
        0,
    )?;
    let mut templates: Vec<_> = builder.indices.into_iter().collect();
    templates.sort_by_key(|&(_, index)| index);
    let templates = templates.into_iter().map(|(template, _)| template);
    Ok((templates.collect(), builder.departures))
}

struct Builder<'a> {
    simulation: &'a Simulation,
    shares: &'a Shares,
    machine: &'a MachineNodes,
    indices: FxHashMap<Template, usize>,
    departures: BTreeSet<String>,
}

impl Builder<'_> {
    /// Returns the index of an instance's template, and the indices of its nodes in the machine.
    fn add(
        &mut self,
        name: &str,
        group: &Group,
        level: usize,
    ) -> Result<(usize, Vec<usize>), InputError> {
        let (own, nodes) = self.machine.split(&self.shares.0[name]);
        let mut children = Vec::new();
        for (position, child) in group.children().enumerate() {
            let (index, theirs) = self.add(&format!("{name}.{position}"), child, level + 1)?;
            let place = |node: &usize| own.partition_point(|other| other < node);
            children.push((index, theirs.iter().map(place).collect()));
        }
        let (routing, conf) = self.policies(group, level, children.is_empty())?;
        let settings = group.settings.iter();
        let template = Template {
            level,
            nodes,
            children,
            leaves: group.leaves,
            routing,
            accepts: json!(group.accepts),
            conf,
            settings: (settings.map(|(key, value, _)| (key.clone(), value.clone()))).collect(),
        };
        if level > 0 && !template.can_be_asked_for() {
            let departure = "a child with GPUs on unequal parts of nodes, where the script gives it the parts of one size";
            self.departures.insert(departure.to_owned());
        }
        let next = self.indices.len();
        Ok((*self.indices.entry(template).or_insert(next), own))
    }

    /// An instance's routing, and its configuration of Fluxion.
    fn policies(
        &mut self,
        group: &Group,
        level: usize,
        is_leaf: bool,
    ) -> Result<(&'static str, Value), InputError> {
        let mut levels = self.simulation.levels.clone();
        for (key, value, _) in &group.settings {
            levels.set(key, value)?;
        }
        if !is_leaf {
            let simulated = levels.routing.at(level).to_string();
            let routing = self.nearest(Setting::Routing, &simulated);
            // A parent's only jobs are its children. `lonode` fills one node before the next.
            let conf = json!({ "sched-fluxion-resource": { "match-policy": "lonode" } });
            return Ok((routing, conf));
        }
        let reservations = levels.reservations.at(level).name();
        if limits::substitute(Setting::Reservations, reservations) != reservations {
            let departure = "floating reservations, where Fluxion pins them";
            self.departures.insert(departure.to_owned());
        }
        let simulated = levels.queue_policy.at(level).to_string();
        let mut queue = json!({
            "queue-policy": self.nearest(Setting::QueuePolicy, &simulated),
            "queue-params": { "queue-depth": levels.queue_depth.at(level).0.min(DEEPEST_QUEUE) },
        });
        if let Some(Limit(depth)) = levels.reservation_depth.map(|depths| *depths.at(level)) {
            // `hybrid` ignores a depth that is not below the maximum, and `conservative` reads
            // only the maximum.
            let depth = depth.min(DEEPEST_RESERVATIONS);
            queue["policy-params"] = match queue["queue-policy"].as_str() {
                Some("hybrid") => json!({
                    "reservation-depth": depth,
                    "max-reservation-depth": depth + 1,
                }),
                _ => json!({ "max-reservation-depth": depth }),
            };
        }
        let matching = in_fluxions_words(&levels.match_policy.at(level).to_string());
        let conf = json!({
            "sched-fluxion-qmanager": queue,
            "sched-fluxion-resource": { "match-policy": matching },
        });
        Ok((ROUTINGS[0], conf))
    }

    fn nearest(&mut self, setting: Setting, simulated: &str) -> &'static str {
        let nearest = limits::substitute(setting, simulated);
        if nearest != simulated {
            let what = Key::from(setting).label();
            let departure = format!("the {what} {simulated}, where the script uses {nearest}");
            self.departures.insert(departure);
        }
        nearest
    }
}

/// Of a policy that is spelled out, Fluxion wants single spaces and a `policy`. It heeds the first
/// of a key that repeats, where we heed the last.
fn in_fluxions_words(match_policy: &str) -> String {
    if !match_policy.contains('=') {
        return match_policy.to_owned();
    }
    let mut keys = BTreeSet::new();
    let last_first = match_policy.split_whitespace().rev().chain(["policy=high"]);
    let mut kept: Vec<&str> =
        (last_first.filter(|setting| keys.insert(setting.split('=').next()))).collect();
    kept.reverse();
    kept.join(" ")
}
