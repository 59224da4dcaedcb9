//! Nodes that go down and come back, and what becomes of jobs that can then never start.

use std::sync::Arc;

use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Engine, Simulation,
    events::Event,
    instance::{InstanceId, Instances},
    jobs::Interruption,
    stranding::Outlook,
};
use crate::{
    input::{InputError, Source, named_enum},
    machine::VertexId,
    queue::JobKey,
    random::random_stream,
    time::{Delay, Time},
    workload::{Disruption, DisruptionKind, JobName},
};

/// Jobs that have waited through this many failures with nothing else going on are given up.
const MOST_IDLE_FAILURES: u32 = 10_000;
const NEVER_UP_TOGETHER: &str = "the nodes that it needs fail too often to be up together";

#[derive(Clone, Debug, Default)]
pub(crate) struct Failures {
    pub(crate) listed: Option<(Source, Arc<[Disruption]>)>,
    /// The mean time between failures of one node.
    pub(crate) mtbf: Option<Delay>,
    pub(crate) repair_time: Delay,
    pub(crate) on_failure: OnFailure,
}

/// What becomes of the jobs on a node that fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OnFailure {
    #[default]
    Kill,
    /// They are routed afresh and start over, in their old place in the order.
    Requeue,
}
named_enum!(OnFailure, "treatment of failed jobs", { Kill => "kill", Requeue => "requeue" });

pub(super) struct Outages {
    /// When, whether down, and which nodes.
    listed: Vec<(Time, bool, Vec<VertexId>)>,
    /// Taken out as their jobs are submitted.
    cancellations: FxHashMap<JobName, Time>,
    /// The jobs that have resources at each instance. `None` if no node can fail.
    exposed: Option<FxHashMap<InstanceId, FxHashSet<JobKey>>>,
    /// Nodes that have failed by chance, and nodes that the file has down. Either keeps one down.
    broken: FxHashSet<VertexId>,
    switched_off: FxHashSet<VertexId>,
    /// By node: how many lines of the file that bring it up are still to come.
    returns: FxHashMap<VertexId, u32>,
    /// By instance with nodes down: whether each request that was asked about still fits.
    pub(super) survivors: FxHashMap<InstanceId, FxHashMap<(u32, Outlook), bool>>,
    /// Whether a job's run may be cut short, so that the event of its end must be removable.
    pub(super) may_interrupt: bool,
    stream: Pcg64Mcg,
    idle_failures: u32,
}

impl Outages {
    pub(super) fn new(
        simulation: &Simulation,
        instances: &Instances,
    ) -> Result<Outages, InputError> {
        let (machine, root) = (&simulation.machine, instances.root().matcher());
        let mut cancellations = FxHashMap::default();
        let mut listed = Vec::new();
        if let Some((source, disruptions)) = &simulation.failures.listed {
            let node = machine.kind_named("node");
            let nodes = (machine.vertices()).filter(|&vertex| Some(machine.kind(vertex)) == node);
            let names: Vec<(VertexId, String)> = nodes
                .map(|node| (node, machine.vertex_name(node)))
                .collect();
            for disruption in disruptions.iter() {
                let (hosts, is_down) = match &disruption.kind {
                    DisruptionKind::Cancel(name) => {
                        cancellations.entry(name.clone()).or_insert(disruption.time);
                        continue;
                    }
                    DisruptionKind::Down(hosts) => (hosts, true),
                    DisruptionKind::Up(hosts) => (hosts, false),
                };
                let named = names.iter().filter(|(_, name)| hosts.contains(name));
                let mut nodes: Vec<VertexId> = named.map(|&(node, _)| node).collect();
                if nodes.is_empty() {
                    let example = names.first().map_or("", |(_, name)| name);
                    let error = InputError::new(
                        format!("machine `{}` has no node `{hosts}`", machine.name()),
                        format!("name nodes as the machine does, such as `{example}`"),
                    );
                    return Err(error.at_line(disruption.line).in_file(&source.name()));
                }
                // The root may have only part of the machine.
                nodes.retain(|&node| root.graph().place_of(node).is_some());
                nodes.sort_by_key(|&node| root.graph().place_of(node));
                listed.push((disruption.time, is_down, nodes));
            }
        }
        let mut returns = FxHashMap::default();
        for (_, is_down, nodes) in &listed {
            for &node in nodes.iter().filter(|_| !is_down) {
                *returns.entry(node).or_default() += 1;
            }
        }
        let may_fail = !listed.is_empty() || simulation.failures.mtbf.is_some();
        Ok(Outages {
            exposed: may_fail.then(FxHashMap::default),
            may_interrupt: may_fail,
            returns,
            survivors: FxHashMap::default(),
            listed,
            cancellations,
            broken: FxHashSet::default(),
            switched_off: machine.down_at_start().into_iter().collect(),
            stream: random_stream(simulation.seed, "node failures", 0),
            idle_failures: 0,
        })
    }

    pub(super) fn down(&self, outlook: Outlook) -> impl Iterator<Item = VertexId> {
        let is_gone = |node: &VertexId| {
            self.switched_off.contains(node) && self.returns.get(node).is_none_or(|&left| left == 0)
        };
        let down = self.broken.union(&self.switched_off).copied();
        down.filter(move |node| outlook == Outlook::Now || is_gone(node))
    }

    pub(super) fn cancellation_of(&mut self, name: &JobName) -> Option<Time> {
        (!self.cancellations.is_empty()).then(|| self.cancellations.remove(name))?
    }

    /// The jobs that the file cancels and the workload never had.
    pub(super) fn unknown_jobs(&self) -> Vec<String> {
        let mut names: Vec<String> = self.cancellations.keys().map(JobName::to_string).collect();
        names.sort();
        names
    }

    pub(super) fn watch(&mut self, instance: InstanceId, key: JobKey) {
        if let Some(exposed) = &mut self.exposed {
            exposed.entry(instance).or_default().insert(key);
            self.idle_failures = 0;
        }
    }

    pub(super) fn unwatch(&mut self, instance: InstanceId, key: JobKey) {
        if let Some(jobs) = self
            .exposed
            .as_mut()
            .and_then(|exposed| exposed.get_mut(&instance))
        {
            jobs.remove(&key);
        }
    }
}

impl Engine<'_> {
    pub(super) fn plan_outages(&mut self) {
        for (index, &(time, ..)) in self.outages.listed.iter().enumerate() {
            self.events.push(
                time,
                Event::OutageListed {
                    index: index as u32,
                },
            );
        }
        // Chance failures begin with the workload, which may begin years into the clock.
        self.await_failure(self.arrivals.next_submission().unwrap_or(Time::ZERO));
    }

    fn fails_by_chance(&self) -> Option<Delay> {
        self.simulation
            .failures
            .mtbf
            .filter(|_| self.instances.root().nodes > 0)
    }

    /// Failures of all nodes together form one Poisson process.
    fn await_failure(&mut self, from: Time) {
        if let Some(mtbf) = self.fails_by_chance() {
            let draw: f64 = self.outages.stream.sample(rand_distr::Exp1);
            let gap = mtbf.scaled(draw / f64::from(self.instances.root().nodes));
            self.events
                .push(from + gap.max(Delay::TICK), Event::NodeFailed);
        }
    }

    pub(super) fn fail_random_node(&mut self) {
        let root = self.instances.root();
        let place =
            root.matcher().nodes()[self.outages.stream.random_range(0..root.nodes) as usize];
        let node = root.matcher().graph().vertex(place);
        self.outages.idle_failures = self.outages.idle_failures.saturating_add(1);
        if self.outages.broken.insert(node) {
            self.after(
                self.simulation.failures.repair_time,
                Event::NodeRepaired { node },
            );
            self.update_status(&[node]);
        }
        self.await_failure(self.now);
    }

    pub(super) fn repair(&mut self, node: VertexId) {
        self.outages.broken.remove(&node);
        self.update_status(&[node]);
    }

    pub(super) fn apply_listed_outage(&mut self, index: u32) {
        let (_, is_down, nodes) = self.outages.listed[index as usize].clone();
        for &node in &nodes {
            if is_down {
                self.outages.switched_off.insert(node);
            } else {
                self.outages.switched_off.remove(&node);
                self.outages
                    .returns
                    .entry(node)
                    .and_modify(|left| *left -= 1);
            }
        }
        // A node that was down already may now be down for good.
        self.outages.survivors.clear();
        self.update_status(&nodes);
        self.evict_stranded(InstanceId::ROOT);
    }

    fn update_status(&mut self, nodes: &[VertexId]) {
        // All the instances learn of all the nodes before any job moves, or one could be sent
        // straight back.
        let mut losses = Vec::new();
        for &node in nodes {
            let is_down =
                self.outages.broken.contains(&node) || self.outages.switched_off.contains(&node);
            if self.instances.root().matcher().is_down(node) == is_down {
                continue;
            }
            let mut affected = vec![InstanceId::ROOT];
            while let Some(id) = affected.pop() {
                let has_node = |&child: &InstanceId| {
                    let graph = self.instances[child].matcher().graph();
                    graph.place_of(node).is_some()
                };
                affected.extend(self.instances[id].children().filter(has_node));
                self.set_status(id, node, is_down);
                losses.extend(is_down.then_some((id, node)));
            }
        }
        losses.sort_by_key(|&(id, _)| id);
        for losses in losses.chunk_by(|a, b| a.0 == b.0) {
            (losses.iter()).for_each(|&(id, node)| self.interrupt_jobs_on(id, node));
            self.evict_stranded(losses[0].0);
        }
        self.retry_stranded();
    }

    fn set_status(&mut self, id: InstanceId, node: VertexId, is_down: bool) {
        let instance = &mut self.instances[id];
        let matcher = &mut instance.scheduler.matcher;
        let place = matcher.graph().place_of(node);
        let was_up = place.is_some_and(|place| matcher.is_reachable(place));
        matcher.set_down(node, is_down);
        let is_up = place.is_some_and(|place| matcher.is_reachable(place));
        instance.nodes_up = instance.nodes_up + u32::from(is_up) - u32::from(was_up);
        instance.scheduler.resources_changed();
        if let Some(router) = &mut instance.router {
            (router.plan, router.may_route_more) = (None, true);
        }
        self.outages.survivors.remove(&id);
        self.touch(id);
    }

    fn interrupt_jobs_on(&mut self, id: InstanceId, node: VertexId) {
        let matcher = self.instances[id].matcher();
        let Some(place) = matcher.graph().place_of(node) else {
            return;
        };
        let is_on_node = |key: &JobKey| {
            let holding = self.jobs[*key].holding.as_ref();
            holding.is_some_and(|holding| matcher.selection(holding).uses(matcher.graph(), place))
        };
        let exposed = self
            .outages
            .exposed
            .iter()
            .filter_map(|exposed| exposed.get(&id));
        let mut victims: Vec<JobKey> = exposed.flatten().copied().filter(is_on_node).collect();
        victims.sort_by_key(|&key| self.jobs[key].ordinal);
        victims
            .into_iter()
            .for_each(|key| self.interrupt(key, Interruption::NodeFailed));
    }

    /// Whether jobs are left that nothing still to come can help.
    pub(super) fn is_stalled(&self) -> bool {
        let repairs = self.outages.broken.len() as u64;
        let by_chance = repairs + u64::from(self.fails_by_chance().is_some());
        !self.jobs.is_empty()
            && self.events.len() == by_chance
            && (repairs == 0 || self.outages.idle_failures >= MOST_IDLE_FAILURES)
    }

    /// Passes each job that blocks a queue to the instance above, which has more to choose from.
    /// The root rejects it, once nothing beneath is stuck.
    pub(super) fn break_stall(&mut self) {
        let mut has_moved = false;
        for id in self.instances.ids().rev() {
            let youngest = self.youngest_eligible(id);
            let instance = &mut self.instances[id];
            let parent = instance.parent;
            let is_head_stuck =
                youngest.is_some() && instance.scheduler.waiting().front().is_some();
            if is_head_stuck && (parent.is_some() || !has_moved) {
                let key = instance
                    .scheduler
                    .withdraw_first(self.now)
                    .expect("the queue has a head")
                    .key;
                match parent {
                    Some(parent) => {
                        self.lift(key, parent);
                        self.keep(parent, key);
                    }
                    None => self.reject(key, NEVER_UP_TOGETHER),
                }
            } else if let Some(router) = instance.router.as_mut().filter(|_| !has_moved) {
                if let Some((_, key)) = router.stranded.pop_first() {
                    router.may_route_more = true;
                    self.reject(key, NEVER_UP_TOGETHER);
                } else if let Some((_, key)) = router.unrouted.pop_first() {
                    router.may_route_more = true;
                    self.keep(id, key);
                } else {
                    continue;
                }
            } else {
                continue;
            }
            has_moved = true;
            self.touch(id);
        }
        assert!(
            has_moved,
            "a live job with no event to come must be in a queue"
        );
    }
}
