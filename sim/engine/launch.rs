//! A job's time on its resources: from allocation, through its start and end, to release.

use std::{cmp::Reverse, collections::BinaryHeap};

use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;

use super::{
    CoreUse, Engine, OnFailure, Simulation, Stage,
    events::Event,
    instance::{InstanceId, Instances},
    jobs::{Interruption, Phase},
    stages::Work,
    usage::Level,
};
use crate::{
    machine::VertexId,
    matcher::{Grant, Matcher, Selection},
    queue::JobKey,
    random::random_stream,
    time::{Delay, Time},
};

/// A job that keeps losing nodes is given up, or a long one on a frail machine would never end.
const MOST_REQUEUES: u8 = 100;

/// What all instances compete for when they start a job.
pub(super) struct Launcher {
    /// Empty unless starts are rationed or run times stretch.
    nodes: FxHashMap<VertexId, Node>,
    /// When each busy server of the shared service is next free.
    servers: BinaryHeap<Reverse<Time>>,
    service_stream: Pcg64Mcg,
}

struct Node {
    cores: u64,
    busy_cores: u64,
    next_start: Time,
}

impl Launcher {
    pub(super) fn new(simulation: &Simulation, instances: &Instances) -> Launcher {
        let rations = |id| instances[id].role.costs.processes.start_interval > Delay::ZERO;
        let mut nodes = FxHashMap::default();
        if simulation.runtime_on_full_node.is_some() || instances.ids().any(rations) {
            let root = instances.root().matcher();
            let everything = Selection::holding(root.graph(), root.nodes().iter().copied());
            let idle = |cores| Node {
                cores,
                busy_cores: 0,
                next_start: Time::ZERO,
            };
            nodes.extend(
                cores_by_node(root, &everything)
                    .into_iter()
                    .map(|(node, cores)| (node, idle(cores))),
            );
        }
        Launcher {
            nodes,
            servers: BinaryHeap::new(),
            service_stream: random_stream(simulation.seed, "shared service", 0),
        }
    }

    /// Calls `visit` for each node of a grant, with the grant's cores there.
    fn each_node(
        &mut self,
        matcher: &Matcher,
        grant: &Grant,
        mut visit: impl FnMut(&mut Node, u64),
    ) {
        if !self.nodes.is_empty() {
            for (vertex, cores) in cores_by_node(matcher, matcher.selection(grant)) {
                self.nodes
                    .entry(vertex)
                    .and_modify(|node| visit(node, cores));
            }
        }
    }
}

fn cores_by_node(matcher: &Matcher, selection: &Selection) -> Vec<(VertexId, u64)> {
    let (catalog, graph) = (matcher.catalog(), matcher.graph());
    let nodes = selection
        .cores(catalog, graph)
        .filter_map(|core| graph.enclosing(core, catalog.node));
    let mut counts: Vec<(VertexId, u64)> = Vec::new();
    for node in nodes.map(|node| graph.vertex(node)) {
        match counts.last_mut() {
            Some((last, count)) if *last == node => *count += 1,
            _ => counts.push((node, 1)),
        }
    }
    counts
}

impl Engine<'_> {
    pub(super) fn take_resources(&mut self, key: JobKey, grant: Grant) {
        let job = &mut self.jobs[key];
        let matcher = self.instances[job.instance].matcher();
        let selection = matcher.selection(&grant);
        let cores = selection.cores(matcher.catalog(), matcher.graph()).count() as u32;
        self.launcher
            .each_node(matcher, &grant, |node, cores| node.busy_cores += cores);
        self.meter.draw(
            self.now,
            matcher,
            selection,
            &self.requests.facts(job.request).demands,
            1,
        );
        self.outages.watch(job.instance, key);
        (job.phase, job.grant, job.cores_held) = (Phase::Launching, Some(grant), cores);
        self.instances[job.instance].live += 1;
        self.accountant.allocate(job.instance, cores);
        self.instances.upwards(job.instance, |instance| {
            instance.busy_cores += u64::from(cores)
        });
    }

    /// The instance has launched the job. What it still waits for is shared with other instances.
    pub(super) fn begin_run(&mut self, key: JobKey) {
        let job = &mut self.jobs[key];
        let (id, instance) = (job.instance, &self.instances[job.instance]);
        let (Some(grant), None) = (&job.grant, job.interruption) else {
            job.phase = Phase::Releasing;
            self.accountant.pass(
                id,
                job.cores_held,
                (CoreUse::Launch, CoreUse::Release),
                self.now,
            );
            return self.enter(id, Stage::Release, Work::Job(key));
        };
        let interval = instance.role.costs.processes.start_interval;
        let (now, mut start, mut fullness) = (self.now, self.now, 0.0_f64);
        self.launcher
            .each_node(instance.matcher(), grant, |node, cores| {
                if interval > Delay::ZERO {
                    node.next_start = node.next_start.max(now) + interval.times(cores);
                    start = start.max(node.next_start);
                }
                let (others, room) = (node.busy_cores - cores, node.cores - cores);
                fullness = fullness.max(if room == 0 {
                    1.0
                } else {
                    others as f64 / room as f64
                });
            });

        let service = &self.instances.root().role.costs.shared_service;
        let service_time = service.time.draw(&mut self.launcher.service_stream);
        if service_time > Delay::ZERO {
            let servers = &mut self.launcher.servers;
            let is_full = servers.len() >= service.servers() as usize;
            if servers
                .peek()
                .is_some_and(|&Reverse(free)| is_full || free <= now)
            {
                start = servers.pop().map_or(start, |Reverse(free)| start.max(free));
            }
            start = start + service_time;
            servers.push(Reverse(start));
        }

        let stretch = |on_full: Delay| on_full.saturating_sub(job.runtime).scaled(fullness);
        let runtime = job.runtime
            + self
                .simulation
                .runtime_on_full_node
                .map_or(Delay::ZERO, stretch);
        (job.phase, job.has_overrun) = (Phase::Running, runtime > job.limit);
        (job.start, job.end) = (start, start + runtime.min(job.limit));
        let (end, run) = (job.end, self.jobs.run(key));
        self.events.push(end, Event::JobFinished { job: key, run });
    }

    pub(super) fn finish_run(&mut self, key: JobKey, run: u32) {
        if self.jobs.run(key) != run {
            return;
        }
        self.jobs.end_run(key);
        let job = &mut self.jobs[key];
        job.phase = Phase::Releasing;
        let core_seconds = f64::from(job.cores_held) * (job.end - job.start).as_secs_f64();
        let (id, cores) = (job.instance, job.cores_held);
        self.accountant
            .pass(id, cores, (CoreUse::Launch, CoreUse::Useful), job.start);
        self.accountant
            .pass(id, cores, (CoreUse::Useful, CoreUse::Release), job.end);
        let [start, end] = [job.start, job.end].map(|time| self.tally.since_first_submit(time));
        self.tally.usage.add(Level::RunningCores, cores, start, end);
        self.instances
            .upwards(id, |instance| instance.account.core_seconds += core_seconds);
        self.enter(id, Stage::Release, Work::Job(key));
    }

    /// Cuts short a job that has resources. A cancellation outranks a failure.
    pub(super) fn interrupt(&mut self, key: JobKey, cause: Interruption) {
        let job = &mut self.jobs[key];
        let is_over =
            job.phase == Phase::Releasing || (job.phase == Phase::Running && job.end <= self.now);
        if job.interruption == Some(Interruption::Cancelled)
            || (is_over && job.interruption.is_none())
        {
            return;
        }
        job.interruption = Some(cause);
        job.end = job.end.min(self.now);
        if job.phase == Phase::Running {
            job.start = job.start.min(self.now);
            self.finish_run(key, self.jobs.run(key));
        }
    }

    /// The job has passed the release stage.
    pub(super) fn release(&mut self, key: JobKey) {
        let job = &mut self.jobs[key];
        let (id, cores) = (job.instance, job.cores_held);
        if let Some(grant) = &job.grant {
            let (matcher, demands) = (
                self.instances[id].matcher(),
                &self.requests.facts(job.request).demands,
            );
            self.launcher
                .each_node(matcher, grant, |node, cores| node.busy_cores -= cores);
            self.meter
                .draw(self.now, matcher, matcher.selection(grant), demands, -1);
        }
        self.outages.unwatch(id, key);
        self.instances[id].live -= 1;
        self.instances
            .upwards(id, |instance| instance.busy_cores -= u64::from(cores));
        self.tally.last_release = self.now;
        self.accountant.release(id, cores);
        if let Some(router) = &mut self.instances[id].router {
            router.planned_for = None;
        }

        let may_requeue = self.simulation.failures.on_failure == OnFailure::Requeue
            && job.requeues < MOST_REQUEUES;
        if job.interruption != Some(Interruption::NodeFailed) || !may_requeue {
            let state = job.final_state();
            return self.end_job(key, state, "");
        }
        (job.interruption, job.start, job.end) = (None, Time::NEVER, Time::NEVER);
        job.requeues += 1;
        self.tally.requeues += 1;
        if let Some(grant) = job.grant.take() {
            self.instances[id].scheduler.release(grant);
        }
        self.touch(id);
        self.lift(key, InstanceId::ROOT);
        self.arrive(InstanceId::ROOT, key);
    }
}
