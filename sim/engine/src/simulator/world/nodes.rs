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
    exposure::Exposure,
    occupancy::{Occupancy, footprint},
};
use crate::{
    cost::SharedService,
    queue::JobKey,
    settings::{OnFailure, Simulation},
    simulator::{
        context::Context,
        events::Event,
        facts::Fact,
        ids::InstanceId,
        instance::Instance,
        jobs::{Fate, LiveJob, Phase},
    },
};

/// A job that keeps losing nodes is given up, or a long one on a frail machine would never end.
const MOST_REQUEUES: u8 = 100;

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
    exposed: Option<Exposure>,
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
            exposed: may_fail.then(Exposure::default),
        }
    }

    /// The job has been given resources by this matcher.
    #[inline(always)]
    pub(in crate::simulator) fn move_in(&mut self, key: JobKey, matcher: &Matcher, cx: &Context) {
        let job = &cx.jobs[key];
        if let Some((occupancy, holding)) = self.occupancy.as_mut().zip(job.holding.as_ref()) {
            occupancy.move_in(
                cx.out.now(),
                key,
                footprint(matcher, &matcher.held_by(holding)),
            );
        }
        if let Some((exposed, holding)) = self.exposed.as_mut().zip(job.holding.as_ref()) {
            exposed.move_in(key, matcher, &matcher.held_by(holding));
        }
    }

    /// The instance has launched the job. What it still waits for is shared with other instances.
    #[inline]
    pub(in crate::simulator) fn begin_run(
        &mut self,
        key: JobKey,
        instance: &Instance,
        cx: &mut Context,
    ) {
        let (job, now) = (&mut cx.jobs[key], cx.out.now());
        let Some(holding) = job.holding.as_ref().filter(|_| !job.is_cut_short()) else {
            return stop(key, cx);
        };
        let start = self.start_processes(now, instance, holding);
        let start = self.pass_shared_service(now, start, &cx.tree.root().role.costs.shared_service);
        if let Some(occupancy) = &mut self.occupancy {
            occupancy.begin_run(now, key);
        }
        (job.phase, job.start) = (Phase::Running, start);
        cx.out.tell(Fact::JobLaunched(job));
        self.run_for(key, cx.jobs.terms(key).runtime, cx);
    }

    /// When a process has started on each of the job's cores.
    #[inline(always)]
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
    #[inline(always)]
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

    #[inline(always)]
    fn run_for(&self, key: JobKey, runtime: Delay, cx: &mut Context) {
        let may_be_cut_short = self.exposed.is_some() || cx.jobs.will_be_cancelled(key);
        let (limit, job) = (cx.jobs.terms(key).limit, &mut cx.jobs[key]);
        if runtime > limit {
            job.fate = Fate::Overruns;
        }
        let (at, end) = (job.instance, job.start + runtime.min(limit));
        if end != cx.jobs.end(key) {
            cx.jobs.alter_end(key, end);
        }
        if may_be_cut_short {
            cx.out.set(end, Event::JobFinished { at, job: key })
        } else {
            cx.out.at(end, Event::JobFinished { at, job: key })
        }
    }

    /// The job's planned end has come. Its neighbours may have made it longer since.
    #[inline(always)]
    pub(in crate::simulator) fn finish_run(&self, key: JobKey, cx: &mut Context) {
        let job = &cx.jobs[key];
        if let Some((occupancy, longest)) = self
            .occupancy
            .as_ref()
            .zip(cx.simulation.runtime_on_full_node)
        {
            let alone = cx.jobs.terms(key).runtime;
            let most = longest.saturating_sub(alone);
            let runtime = alone + most.scaled(occupancy.fullness(cx.out.now(), key));
            if job.fate == Fate::Completes
                && cx.jobs.end(key) - job.start < runtime.scaled(1.0 - STRETCH_TOLERANCE)
            {
                return self.run_for(key, runtime, cx);
            }
        }
        stop(key, cx);
    }

    /// The jobs that an instance has placed on a node, in order of submission.
    pub(in crate::simulator) fn jobs_on(
        &self,
        node: VertexId,
        at: InstanceId,
        cx: &Context,
    ) -> Vec<JobKey> {
        let exposed = self
            .exposed
            .iter()
            .flat_map(|exposed| exposed.jobs_on(node));
        let mut jobs: Vec<JobKey> = exposed.filter(|&key| cx.jobs[key].instance == at).collect();
        jobs.sort_by_key(|&key| cx.jobs[key].ordinal);
        jobs
    }

    /// Cancels a job or kills it. Its first fate stands, but a cancellation prevents a requeue.
    pub(in crate::simulator) fn cut_short(&self, key: JobKey, fate: Fate, cx: &mut Context) {
        let (job, end, now) = (&cx.jobs[key], cx.jobs.end(key), cx.out.now());
        let has_run = job.phase == Phase::Releasing || (job.phase == Phase::Running && end <= now);
        if (has_run || job.is_cut_short()) && !will_requeue(job, cx.simulation) {
            return;
        }
        cx.jobs.alter_end(key, end.min(now));
        let job = &mut cx.jobs[key];
        job.fate = fate;
        match job.phase {
            Phase::Blocked | Phase::Unrouted | Phase::Waiting => {
                cx.out.send(Event::JobWithdrawn {
                    at: job.instance,
                    job: key,
                });
                cx.end(key);
            }
            Phase::Running => {
                // It may still be waiting for its processes to start, or for the shared service.
                if job.start > now {
                    job.start = Time::NEVER;
                }
                let at = job.instance;
                cx.out.revoke(Event::JobFinished { at, job: key });
                stop(key, cx);
            }
            // It ends where it next comes to rest.
            Phase::Arriving | Phase::Launching | Phase::Releasing => {}
        }
    }

    /// The job has been released. It ends, or after a failure may start over from the root.
    #[inline(always)]
    pub(in crate::simulator) fn move_out(&mut self, key: JobKey, cx: &mut Context) {
        let job = &mut cx.jobs[key];
        if let Some(occupancy) = &mut self.occupancy {
            occupancy.move_out(cx.out.now(), key);
        }
        if let Some(exposed) = &mut self.exposed {
            exposed.move_out(key);
        }
        if !will_requeue(job, cx.simulation) {
            return cx.end(key);
        }
        let had_started = job.start < Time::NEVER;
        (job.fate, job.start) = (Fate::Completes, Time::NEVER);
        job.requeues += 1;
        cx.out.tell(Fact::JobRequeued { had_started });
        cx.out.send(Event::JobRequeued {
            at: job.instance,
            job: key,
        });
        cx.jobs.alter_end(key, Time::NEVER);
        cx.lift(key, InstanceId::ROOT);
        cx.out.send(Event::JobArrived {
            at: InstanceId::ROOT,
            job: key,
        });
    }
}

#[inline(always)]
fn stop(job: JobKey, cx: &mut Context) {
    cx.jobs[job].phase = Phase::Releasing;
    cx.out
        .tell(Fact::JobStopped(&cx.jobs[job], cx.jobs.end(job)));
    cx.out.send(Event::JobStopped { job });
}

fn will_requeue(job: &LiveJob, simulation: &Simulation) -> bool {
    job.fate == Fate::NodeFailed
        && simulation.failures.on_failure == OnFailure::Requeue
        && job.requeues < MOST_REQUEUES
}
