//! Nodes that go down and come back, by chance or as an events file lists.

use hiersim_base::{
    input::InputError,
    random::random_stream,
    time::{Delay, Time},
};
use hiersim_resource::{jobspec::Hostlist, machine::VertexId, matcher::Matcher};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    settings::Simulation,
    simulator::{context::Context, events::Event, ids::InstanceId, instance::Instances},
    workload::DisruptionKind,
};

/// Jobs that have waited through this many failures with nothing else going on are given up.
const MOST_IDLE_FAILURES: u32 = 10_000;

pub(in crate::simulator) struct Outages {
    /// When, whether down, and which nodes.
    listed: Vec<(Time, bool, Vec<VertexId>)>,
    /// By node: how many lines of the file that bring it up are still to come.
    returns: FxHashMap<VertexId, u32>,
    /// The mean time between failures of one node. `None` if none fails by chance.
    mtbf: Option<Delay>,
    /// Nodes that have failed by chance, and nodes that the file has down. Either keeps one down.
    broken: FxHashSet<VertexId>,
    switched_off: FxHashSet<VertexId>,
    /// By parent and node: the children that have the node. It is filled at the first outage, unless
    /// the tree is elastic.
    holders: FxHashMap<(InstanceId, VertexId), Vec<InstanceId>>,
    stream: Pcg64Mcg,
    /// Failures since a job last got resources.
    idle_failures: u32,
}

/// `by_name` is sorted. A node comes as often as it is listed. The error is a name that is not among
/// those of the `whole` machine, of which the run may have only an allocation.
fn nodes_named(
    hosts: &Hostlist,
    by_name: &[(&String, VertexId)],
    whole: &FxHashSet<String>,
) -> Result<Vec<VertexId>, String> {
    let mut nodes = Vec::new();
    for wanted in hosts.names() {
        let later = &by_name[by_name.partition_point(|&(name, _)| *name < wanted)..];
        let named = &later[..later.partition_point(|&(name, _)| *name == wanted)];
        if named.is_empty() && !whole.contains(&wanted) {
            return Err(wanted);
        }
        nodes.extend(named.iter().map(|&(_, node)| node));
    }
    if hosts.names().next().is_none() {
        Err(String::new())
    } else {
        Ok(nodes)
    }
}

impl Outages {
    pub(in crate::simulator) fn new(
        simulation: &Simulation,
        root: &Matcher,
    ) -> Result<Outages, InputError> {
        let machine = &simulation.machine;
        let (mut listed, mut returns) = (Vec::new(), FxHashMap::default());
        if let Some((source, disruptions)) = &simulation.failures.listed {
            let node = machine.kind_named("node");
            let nodes = machine
                .vertices()
                .filter(|&vertex| Some(machine.kind(vertex)) == node);
            let names: Vec<_> = nodes
                .map(|node| (node, machine.vertex_name(node)))
                .collect();
            // Names can repeat, as from one rack to the next.
            let mut by_name: Vec<_> = names.iter().map(|(node, name)| (name, *node)).collect();
            by_name.sort_unstable();
            let whole = machine.whole();
            let in_whole = (whole.nodes().into_iter().map(|it| whole.vertex_name(it))).collect();
            for disruption in disruptions.iter() {
                let (hosts, is_down) = match &disruption.kind {
                    DisruptionKind::Cancel(_) => continue,
                    DisruptionKind::Down(hosts) => (hosts, true),
                    DisruptionKind::Up(hosts) => (hosts, false),
                };
                let mut nodes = nodes_named(hosts, &by_name, &in_whole).map_err(|name| {
                    let example = names.first().map_or("", |(_, name)| name);
                    let error = InputError::new(
                        format!("machine `{}` has no node `{name}`", whole.name()),
                        format!("name nodes as the machine does, such as `{example}`"),
                    );
                    error.at_line(disruption.line).in_file(&source.name())
                })?;
                // The root may have only part of the machine.
                nodes.retain(|&node| root.graph().place_of(node).is_some());
                nodes.sort_by_key(|&node| root.graph().place_of(node));
                nodes.dedup();
                for &node in nodes.iter().filter(|_| !is_down) {
                    *returns.entry(node).or_default() += 1;
                }
                listed.push((disruption.time, is_down, nodes));
            }
        }
        Ok(Outages {
            listed,
            returns,
            mtbf: simulation
                .failures
                .mtbf
                .filter(|_| !root.nodes().is_empty()),
            broken: FxHashSet::default(),
            switched_off: machine.down_at_start().into_iter().collect(),
            holders: FxHashMap::default(),
            stream: random_stream(simulation.seed, "node failures", 0),
            idle_failures: 0,
        })
    }

    pub(in crate::simulator) fn may_happen(&self) -> bool {
        !self.listed.is_empty() || self.mtbf.is_some()
    }

    /// Chance failures begin with the workload, which may begin years into the clock.
    pub(in crate::simulator) fn begin(&mut self, first_submission: Time, cx: &mut Context) {
        for (index, &(time, ..)) in (0..).zip(&self.listed) {
            cx.out.at(time, Event::OutageListed { index });
        }
        self.await_failure(first_submission, cx);
        (self.switched_off.iter()).for_each(|&node| self.retire_unless_returning(node, cx));
    }

    fn retire_unless_returning(&self, node: VertexId, cx: &mut Context) {
        if self.returns.get(&node).is_none_or(|&left| left == 0) {
            cx.out.send(Event::NodeRetired { node });
        }
    }

    /// Failures of all nodes together form one Poisson process.
    fn await_failure(&mut self, from: Time, cx: &mut Context) {
        if let Some(mtbf) = self.mtbf {
            let draw: f64 = self.stream.sample(rand_distr::Exp1);
            let gap = mtbf.scaled(draw / f64::from(cx.tree.root().nodes));
            cx.out.at(from + gap.max(Delay::TICK), Event::NodeFailed);
        }
    }

    /// The caller lets its messages take effect, and then calls [`Outages::await_next_failure`].
    pub(in crate::simulator) fn fail_random_node(
        &mut self,
        instances: &Instances,
        cx: &mut Context,
    ) {
        let root = instances.root().matcher();
        let place = root.nodes()[self.stream.random_range(0..cx.tree.root().nodes) as usize];
        let node = root.graph().vertex(place);
        self.idle_failures = self.idle_failures.saturating_add(1);
        if self.broken.insert(node) {
            cx.out.after(
                cx.simulation.failures.repair_time,
                Event::NodeRepaired { node },
            );
            self.announce(&[node], instances, cx);
        }
    }

    pub(in crate::simulator) fn await_next_failure(&mut self, cx: &mut Context) {
        self.await_failure(cx.out.now(), cx);
    }

    pub(in crate::simulator) fn repair(
        &mut self,
        node: VertexId,
        instances: &Instances,
        cx: &mut Context,
    ) {
        self.broken.remove(&node);
        self.announce(&[node], instances, cx);
    }

    pub(in crate::simulator) fn apply_listed(
        &mut self,
        index: u32,
        instances: &Instances,
        cx: &mut Context,
    ) {
        let (_, is_down, nodes) = std::mem::take(&mut self.listed[index as usize]);
        for &node in &nodes {
            if is_down {
                self.switched_off.insert(node);
                self.retire_unless_returning(node, cx);
            } else {
                self.switched_off.remove(&node);
                self.returns.entry(node).and_modify(|left| *left -= 1);
            }
        }
        self.announce(&nodes, instances, cx);
        // A node that was down already may now be down for good.
        cx.out.send(Event::CapacityLost {
            at: InstanceId::ROOT,
        });
    }

    /// All the instances learn of all the nodes before any job moves, or one could be sent straight back.
    fn announce(&mut self, nodes: &[VertexId], instances: &Instances, cx: &mut Context) {
        let is_elastic = cx.simulation.is_elastic();
        if self.holders.is_empty() && !is_elastic {
            self.list_holders(instances, cx);
        }
        let mut losses = Vec::new();
        for &node in nodes {
            let is_down = self.broken.contains(&node) || self.switched_off.contains(&node);
            let has_changed = instances.root().matcher().is_down(node) != is_down;
            let mut affected = Vec::from_iter(has_changed.then_some(InstanceId::ROOT));
            while let Some(at) = affected.pop() {
                let has_node = |&child: &InstanceId| instances[child].knows_node(node);
                if is_elastic {
                    affected.extend(cx.tree.children(at).filter(has_node));
                } else {
                    affected.extend(self.holders.get(&(at, node)).into_iter().flatten());
                }
                cx.out.send(Event::NodeChanged { at, node, is_down });
                losses.extend(is_down.then_some((at, node)));
            }
        }
        losses.sort_by_key(|&(at, _)| at);
        for losses in losses.chunk_by(|a, b| a.0 == b.0) {
            (losses.iter()).for_each(|&(at, node)| cx.out.send(Event::NodeLost { at, node }));
            cx.out.send(Event::CapacityLost { at: losses[0].0 });
        }
        cx.out.send(Event::OutageSettled);
    }

    fn list_holders(&mut self, instances: &Instances, cx: &Context) {
        for child in cx.tree.ids() {
            let Some(parent) = cx.tree[child].parent else {
                continue;
            };
            let (graph, catalog) = (
                instances[child].matcher().graph(),
                instances[child].matcher().catalog(),
            );
            for node in graph.of_kind(catalog.node) {
                self.holders
                    .entry((parent, graph.vertex(node)))
                    .or_default()
                    .push(child);
            }
        }
    }

    /// Some job has got resources, so the failures so far have not stalled the run.
    pub(in crate::simulator) fn note_progress(&mut self) {
        self.idle_failures = 0;
    }

    /// Whether the `pending` events are only chance failures and repairs, which will help no job.
    pub(in crate::simulator) fn are_all_that_is_left(&self, pending: u64) -> bool {
        let repairs = self.broken.len() as u64;
        pending == repairs + u64::from(self.mtbf.is_some())
            && (repairs == 0 || self.idle_failures >= MOST_IDLE_FAILURES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_names_up_finds_the_nodes_that_testing_each_does() {
        let names = ["a", "n01", "n1", "n1", "n10", "n2", "n2-ib"].map(String::from);
        let by_name: Vec<_> = names.iter().zip((0..).map(VertexId)).collect();
        for list in ["n1", "n[01]", "a,n[1-2]", "n[2]-ib"] {
            let hosts: Hostlist = list.parse().unwrap();
            let listed = by_name.iter().filter(|(name, _)| hosts.contains(name));
            let expected: Vec<_> = listed.map(|&(_, node)| node).collect();
            assert_eq!(
                nodes_named(&hosts, &by_name, &FxHashSet::default()),
                Ok(expected),
                "{list}"
            );
        }
        assert_eq!(
            nodes_named(&"n[1-3]".parse().unwrap(), &by_name, &FxHashSet::default()),
            Err("n3".into())
        );
    }
}
