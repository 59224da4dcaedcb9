//! A job's time on its nodes: the start of its processes, its run, and whatever cuts that short.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
};

use hiersim_base::{
    random::random_stream,
    time::{Delay, Time},
};
use hiersim_resource::{
    machine::VertexId,
    matcher::{Holding, Matcher},
};
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;

use super::{
    jobs_by_node::JobsByNode,
    occupancy::{Occupancy, footprint},
};
use crate::{
    cost::SharedService,
    queue::JobKey,
    settings::Simulation,
    simulator::{context::Context, ids::InstanceId, instance::Instance, jobs::Fate},
};

/// A stretched run ends once it is within this part of the length that its neighbours give it.
const STRETCH_TOLERANCE: f64 = 1e-3;

pub(in crate::simulator) struct Nodes {
    /// When each node has started the processes asked of it. Empty unless starts are rationed.
    last_starts: FxHashMap<VertexId, Time>,
    /// `None` unless run times stretch.
    occupancy: Option<Occupancy>,
    /// When each busy server of the shared service is next free.
    servers: BinaryHeap<Reverse<Time>>,
    service_stream: Pcg64Mcg,
    /// `None` if no node can fail.
    by_node: Option<JobsByNode>,
}

impl Nodes {
    pub(in crate::simulator) fn new(
        simulation: &Simulation,
        root: &Matcher,
        may_fail: bool,
    ) -> Nodes {
        Nodes {
            last_starts: FxHashMap::default(),
            occupancy: simulation
                .runtime_on_full_node
                .map(|_| Occupancy::new(root)),
            servers: BinaryHeap::new(),
            service_stream: random_stream(simulation.seed, "shared service", 0),
            by_node: may_fail.then(JobsByNode::default),
        }
    }

    /// The job has been given resources by this matcher.
    #[inline]
    pub(in crate::simulator) fn occupy(&mut self, key: JobKey, matcher: &Matcher, cx: &Context) {
        let job = &cx.jobs[key];
        if let Some((occupancy, holding)) = self.occupancy.as_mut().zip(job.holding()) {
            occupancy.occupy(
                cx.out.now(),
                key,
                footprint(matcher, &matcher.held_by(holding)),
            );
        }
        if let Some((by_node, holding)) = self.by_node.as_mut().zip(job.holding()) {
            by_node.occupy(key, matcher, &matcher.held_by(holding));
        }
    }

    /// The instance has launched the job. Returns when it starts, after a wait for what all instances share.
    #[inline]
    pub(in crate::simulator) fn begin_run(
        &mut self,
        key: JobKey,
        instance: &Instance,
        cx: &Context,
    ) -> Time {
        let now = cx.out.now();
        let holding = cx.jobs[key].holding().expect("it has been allocated");
        if let Some(occupancy) = &mut self.occupancy {
            occupancy.begin_run(now, key);
        }
        let ready = self.start_processes(now, instance, holding);
        self.pass_shared_service(now, ready, &cx.tree.root().settings.costs.shared_service)
    }

    /// When a process has started on each of the job's cores.
    #[inline]
    fn start_processes(&mut self, now: Time, instance: &Instance, holding: &Holding) -> Time {
        let (interval, matcher) = (
            instance.costs().processes.start_interval,
            instance.matcher(),
        );
        let mut start = now;
        if interval > Delay::ZERO {
            for (node, cores) in footprint(matcher, &matcher.held_by(holding)) {
                let last = self.last_starts.entry(node).or_default();
                *last = now.max(*last) + interval.times(cores);
                start = start.max(*last);
            }
        }
        start
    }

    /// When the service has dealt with a job that is `ready` for it.
    #[inline]
    fn pass_shared_service(&mut self, now: Time, mut ready: Time, service: &SharedService) -> Time {
        let time = service.time.draw(&mut self.service_stream);
        if time > Delay::ZERO {
            let is_full = self.servers.len() >= service.servers() as usize;
            if let Some(first) = self
                .servers
                .peek_mut()
                .filter(|first| is_full || first.0 <= now)
            {
                ready = ready.max(PeekMut::pop(first).0);
            }
            ready = ready + time;
            self.servers.push(Reverse(ready));
        }
        ready
    }

    /// For a job whose planned end has come: its new run time, if its neighbours have made that longer.
    #[inline]
    pub(in crate::simulator) fn stretched_runtime(
        &self,
        key: JobKey,
        cx: &Context,
    ) -> Option<Delay> {
        let (occupancy, longest) = (
            self.occupancy.as_ref()?,
            cx.simulation.runtime_on_full_node?,
        );
        let (job, alone) = (&cx.jobs[key], cx.jobs.attributes(key).runtime);
        let most = longest.saturating_sub(alone);
        let runtime = alone + most.scaled(occupancy.fullness(cx.out.now(), key));
        let has_run = cx.jobs.end_time(key) - job.start();
        (job.fate() == Fate::Completes && has_run < runtime.scaled(1.0 - STRETCH_TOLERANCE))
            .then_some(runtime)
    }

    /// The jobs that an instance has placed on a node, in order of submission.
    pub(in crate::simulator) fn jobs_on(
        &self,
        node: VertexId,
        at: InstanceId,
        cx: &Context,
    ) -> Vec<JobKey> {
        let by_node = self
            .by_node
            .iter()
            .flat_map(|by_node| by_node.jobs_on(node));
        let mut jobs: Vec<JobKey> = by_node
            .filter(|&key| cx.jobs[key].instance() == at)
            .collect();
        jobs.sort_by_key(|&key| cx.jobs[key].ordinal());
        jobs
    }

    /// The job has been released.
    #[inline]
    pub(in crate::simulator) fn vacate(&mut self, key: JobKey, now: Time) {
        if let Some(occupancy) = &mut self.occupancy {
            occupancy.vacate(now, key);
        }
        if let Some(by_node) = &mut self.by_node {
            by_node.vacate(key);
        }
    }
}
