//! A job's time on its resources: from allocation, through its start and end, to release.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
};

use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;

use super::{
    CoreUse, Engine, OnFailure, Simulation, Stage,
    events::Event,
    instance::{Instance, InstanceId, Instances},
    jobs::{Fate, Interruption, Phase},
    occupancy::{Occupancy, footprint},
    stages::Work,
    usage::Level,
};
use crate::{
    cost::SharedService,
    machine::VertexId,
    matcher::Holding,
    queue::JobKey,
    random::random_stream,
    time::{Delay, Time},
};

/// A job that keeps losing nodes is given up, or a long one on a frail machine would never end.
const MOST_REQUEUES: u8 = 100;

/// A stretched run ends once it is within this part of the length that its neighbours give it.
const STRETCH_TOLERANCE: f64 = 1e-3;

/// What all instances compete for when they start a job.
pub(super) struct Launcher {
    /// When each node has started the processes asked of it. Empty unless starts are rationed.
    last_starts: FxHashMap<VertexId, Time>,
    /// `None` unless run times stretch.
    occupancy: Option<Occupancy>,
    /// When each busy server of the shared service is next free.
    servers: BinaryHeap<Reverse<Time>>,
    service_stream: Pcg64Mcg,
}

impl Launcher {
    pub(super) fn new(simulation: &Simulation, instances: &Instances) -> Launcher {
        Launcher {
            last_starts: FxHashMap::default(),
            occupancy: (simulation.runtime_on_full_node)
                .map(|_| Occupancy::new(instances.root().matcher())),
            servers: BinaryHeap::new(),
            service_stream: random_stream(simulation.seed, "shared service", 0),
        }
    }

    /// When a process has started on each of the job's cores.
    fn start_processes(&mut self, now: Time, instance: &Instance, holding: &Holding) -> Time {
        let (interval, matcher) = (
            instance.role.costs.processes.start_interval,
            instance.matcher(),
        );
        let mut start = now;
        if interval > Delay::ZERO {
            for (node, cores) in footprint(matcher, matcher.selection(holding)) {
                let last = self.last_starts.entry(node).or_default();
                *last = now.max(*last) + interval.times(cores);
                start = start.max(*last);
            }
        }
        start
    }

    /// When the service has dealt with a job that is `ready` for it.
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
}

impl Engine<'_> {
    pub(super) fn take_resources(&mut self, key: JobKey, holding: Holding) {
        let job = &mut self.jobs[key];
        let matcher = self.instances[job.instance].matcher();
        let selection = matcher.selection(&holding);
        let cores = matcher.cores_taken(&self.requests.compiled[job.request as usize], selection);
        if let Some(occupancy) = &mut self.launcher.occupancy {
            occupancy.move_in(self.now, key, footprint(matcher, selection));
        }
        let demands = &self.requests.facts(job.request).demands;
        if !demands.is_empty() {
            self.meter.draw(self.now, matcher, selection, demands, 1);
        }
        self.outages.watch(job.instance, key);
        (job.phase, job.holding, job.cores_held) = (Phase::Launching, Some(holding), cores);
        self.instances[job.instance].live += 1;
        self.tally.live_jobs += 1;
        self.tally.peak_live_jobs = self.tally.peak_live_jobs.max(self.tally.live_jobs);
        self.accountant.allocate(job.instance, cores);
        self.instances.upwards(job.instance, |instance| {
            instance.busy_cores += u64::from(cores)
        });
    }

    /// The instance has launched the job. What it still waits for is shared with other instances.
    pub(super) fn begin_run(&mut self, key: JobKey) {
        let job = &mut self.jobs[key];
        let instance = &self.instances[job.instance];
        let (Some(holding), None) = (&job.holding, job.interruption()) else {
            return self.abort_launch(key);
        };
        let service = &self.instances.root().role.costs.shared_service;
        let start = self.launcher.start_processes(self.now, instance, holding);
        let start = self.launcher.pass_shared_service(self.now, start, service);
        if let Some(occupancy) = &mut self.launcher.occupancy {
            occupancy.begin_run(self.now, key);
        }
        (job.phase, job.start) = (Phase::Running, start);
        self.run_for(key, self.jobs[key].runtime);
    }

    fn abort_launch(&mut self, key: JobKey) {
        let job = &mut self.jobs[key];
        (job.phase, job.start) = (Phase::Releasing, Time::NEVER);
        let (id, uses) = (job.instance, (CoreUse::Launch, CoreUse::Release));
        self.accountant.pass(id, job.cores_held, uses, self.now);
        self.enter(id, Stage::Release, Work::Job(key));
    }

    fn run_for(&mut self, key: JobKey, runtime: Delay) {
        let job = &mut self.jobs[key];
        if runtime > job.limit {
            job.fate = Fate::Overruns;
        }
        job.end = job.start + runtime.min(job.limit);
        match self.outages.may_interrupt {
            true => self.events.set(job.end, Event::JobFinished { job: key }),
            false => self.events.push(job.end, Event::JobFinished { job: key }),
        }
    }

    /// The length that its neighbours have given a job, if it has not yet run for that long.
    fn stretched_runtime(&self, key: JobKey) -> Option<Delay> {
        let (occupancy, job) = (self.launcher.occupancy.as_ref()?, &self.jobs[key]);
        let most = self
            .simulation
            .runtime_on_full_node?
            .saturating_sub(job.runtime);
        let runtime = job.runtime + most.scaled(occupancy.fullness(self.now, key));
        let is_short = job.end - job.start < runtime.scaled(1.0 - STRETCH_TOLERANCE);
        (is_short && job.fate == Fate::Completes).then_some(runtime)
    }

    pub(super) fn finish_run(&mut self, key: JobKey) {
        if let Some(runtime) = self.stretched_runtime(key) {
            return self.run_for(key, runtime);
        }
        let job = &mut self.jobs[key];
        job.phase = Phase::Releasing;
        let core_seconds = f64::from(job.cores_held) * (job.end - job.start).as_secs_f64();
        let (id, cores) = (job.instance, job.cores_held);
        let run = match job.interruption() {
            Some(Interruption::NodeFailed) => CoreUse::Lost,
            _ => CoreUse::Useful,
        };
        self.accountant
            .pass(id, cores, (CoreUse::Launch, run), job.start);
        self.accountant
            .pass(id, cores, (run, CoreUse::Release), job.end);
        let [start, end] = [job.start, job.end].map(|time| self.tally.since_first_submit(time));
        self.tally.usage.add(Level::RunningCores, cores, start, end);
        if run == CoreUse::Useful {
            self.instances
                .upwards(id, |instance| instance.account.core_seconds += core_seconds);
        }
        if let Some(next) = self.instances[id].scheduler.prefetch_next() {
            self.jobs.prefetch(next);
        }
        self.enter(id, Stage::Release, Work::Job(key));
    }

    /// Cuts short a job that has resources. Its first fate stands, but a cancellation prevents a requeue.
    pub(super) fn interrupt(&mut self, key: JobKey, cause: Interruption) {
        let will_requeue = self.will_requeue(key);
        let job = &mut self.jobs[key];
        let is_over = job.interruption().is_some()
            || job.phase == Phase::Releasing
            || (job.phase == Phase::Running && job.end <= self.now);
        if is_over && !will_requeue {
            return;
        }
        job.fate = Fate::Interrupted(cause);
        job.end = job.end.min(self.now);
        if job.phase == Phase::Running {
            self.events.remove(Event::JobFinished { job: key });
            // It may still be waiting for its processes to start, or for the shared service.
            match job.start > self.now {
                true => self.abort_launch(key),
                false => self.finish_run(key),
            }
        }
    }

    fn will_requeue(&self, key: JobKey) -> bool {
        let job = &self.jobs[key];
        job.interruption() == Some(Interruption::NodeFailed)
            && self.simulation.failures.on_failure == OnFailure::Requeue
            && job.requeues < MOST_REQUEUES
    }

    /// The job has passed the release stage.
    pub(super) fn release(&mut self, key: JobKey) {
        let job = &self.jobs[key];
        let (id, cores) = (job.instance, job.cores_held);
        let demands = &self.requests.facts(job.request).demands;
        if let Some(holding) = job.holding.as_ref().filter(|_| !demands.is_empty()) {
            let matcher = self.instances[id].matcher();
            self.meter
                .draw(self.now, matcher, matcher.selection(holding), demands, -1);
        }
        if let Some(occupancy) = &mut self.launcher.occupancy {
            occupancy.move_out(self.now, key);
        }
        self.outages.unwatch(id, key);
        self.instances[id].live -= 1;
        self.tally.live_jobs -= 1;
        self.instances
            .upwards(id, |instance| instance.busy_cores -= u64::from(cores));
        self.tally.last_release = self.now;
        self.accountant.release(id, cores);
        if let Some(router) = &mut self.instances[id].router {
            router.plan = None;
        }

        if !self.will_requeue(key) {
            return self.end_job(key, self.jobs[key].final_state(), "");
        }
        let job = &mut self.jobs[key];
        (job.fate, job.start, job.end) = (Fate::Completes, Time::NEVER, Time::NEVER);
        job.requeues += 1;
        self.tally.requeues += 1;
        if let Some(holding) = job.holding.take() {
            self.instances[id]
                .scheduler
                .release(holding, job.ordinal, self.now);
        }
        self.touch(id);
        self.lift(key, InstanceId::ROOT);
        self.arrive(InstanceId::ROOT, key);
    }
}
