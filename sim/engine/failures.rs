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
        Ok(Outages {
            exposed: (!listed.is_empty() || simulation.failures.mtbf.is_some())
                .then(FxHashMap::default),
            listed,
            cancellations,
            broken: FxHashSet::default(),
            switched_off: machine.down_at_start().into_iter().collect(),
            stream: random_stream(simulation.seed, "node failures", 0),
            idle_failures: 0,
        })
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
            self.update_status(node);
        }
        self.await_failure(self.now);
    }

    pub(super) fn repair(&mut self, node: VertexId) {
        self.outages.broken.remove(&node);
        self.update_status(node);
    }

    pub(super) fn apply_listed_outage(&mut self, index: u32) {
        let (_, is_down, nodes) = self.outages.listed[index as usize].clone();
        for node in nodes {
            match is_down {
                true => self.outages.switched_off.insert(node),
                false => self.outages.switched_off.remove(&node),
            };
            self.update_status(node);
        }
    }

    fn update_status(&mut self, node: VertexId) {
        let is_down =
            self.outages.broken.contains(&node) || self.outages.switched_off.contains(&node);
        if self.instances.root().matcher().is_down(node) == is_down {
            return;
        }
        // All the instances learn of it before any job moves, or one could be sent straight back.
        let (mut affected, mut next) = (vec![InstanceId::ROOT], 0);
        while let Some(&id) = affected.get(next) {
            let has_node = |&child: &InstanceId| {
                self.instances[child]
                    .matcher()
                    .graph()
                    .place_of(node)
                    .is_some()
            };
            affected.extend(self.instances[id].children().filter(has_node));
            self.set_status(id, node, is_down);
            next += 1;
        }
        for id in affected.into_iter().filter(|_| is_down) {
            self.interrupt_jobs_on(id, node);
            if self.instances[id].has_lost_all_nodes() && id != InstanceId::ROOT {
                self.take_queue(id)
                    .into_iter()
                    .for_each(|key| self.hand_back(key));
            }
        }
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
            (router.planned_for, router.may_route_more) = (None, true);
        }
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

    /// Empties an instance's queues, and returns the jobs in order of submission.
    fn take_queue(&mut self, id: InstanceId) -> Vec<JobKey> {
        let instance = &mut self.instances[id];
        let mut keys: Vec<JobKey> = instance.inbox.drain(..).collect();
        keys.extend(
            instance
                .router
                .iter_mut()
                .flat_map(|router| router.unrouted.drain(..)),
        );
        keys.extend(
            std::iter::from_fn(|| instance.scheduler.withdraw_first()).map(|entry| entry.key),
        );
        keys.sort_by_key(|&key| self.jobs[key].ordinal);
        keys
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
            let is_head_stuck = instance
                .scheduler
                .waiting()
                .front()
                .is_some_and(|head| head.ordinal <= youngest);
            if is_head_stuck && (parent.is_some() || !has_moved) {
                let key = instance
                    .scheduler
                    .withdraw_first()
                    .expect("the queue has a head")
                    .key;
                match parent {
                    Some(parent) => {
                        self.lift(key, parent);
                        self.keep(parent, key);
                    }
                    None if self.outages.broken.is_empty() => self.reject(
                        key,
                        "too few of the nodes that it needs are up, and none is coming back",
                    ),
                    None => self.reject(
                        key,
                        "the nodes that it needs fail too often to be up together",
                    ),
                }
            } else if let Some(key) = instance
                .router
                .as_mut()
                .and_then(|r| r.unrouted.pop_front_if(|_| !has_moved))
            {
                instance.router().may_route_more = true;
                self.keep(id, key);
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
