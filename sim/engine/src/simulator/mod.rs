//! Runs one simulation and emits records. No file I/O.
//!
//! The model has three parts with private state: `world`, `parent` and `instance`. They have effects
//! through the `outbox`, which also carries facts to `measure`. This file keeps the clock: at each
//! instant it delivers the events that are due, and then reviews the instances that they reached.
//!
//! To follow one job from submission to release, read these in order:
//!
//! 1. `wiring.rs`: its whole way, from event to event. Each of the others is one step of that.
//! 2. `jobs/lifecycle.rs`: its phases, and every change of its state.
//! 3. `parent/dispatch.rs`: a parent's router picks a child for it, in `route`.
//! 4. `instance/stages.rs`: it waits for a thread and is charged, at ingest, schedule, launch and release.
//! 5. `review.rs` and `instance/scheduling.rs`: the leaf's scheduler gives it resources, in `decide`.
//! 6. `world/nodes.rs`: its processes start, in `begin_run`.
//!
//! The steps that every job takes are marked `#[inline(always)]`, so that each is compiled for one
//! stage and one kind of fact. A run of short jobs takes about 10% fewer instructions for it.

/// Logs a line with the simulated time and the instance. Nothing is formatted unless it is wanted.
macro_rules! note {
    ($cx:ident, $($rest:tt)+) => { note!(($cx.out.now(), $cx.tree), $($rest)+) };
    (($now:expr, $tree:expr), $level:ident, $id:expr, $($message:tt)+) => {
        log::log!(
            log::Level::$level,
            time = $now.as_secs_f64(), instance = $tree.name($id).as_str();
            $($message)+
        )
    };
}

mod build;
mod context;
mod cpu;
mod event_queue;

mod ended_job;
mod events;
mod facts;
mod host;
mod ids;
mod instance;
mod jobs;
mod measure;
mod memory;
mod outbox;

mod parent;
mod prefetch;
mod requests;
mod resizing;
mod review;
mod review_queue;

#[cfg(test)]
mod tests;
mod tree;
mod wiring;
mod world;

use std::{rc::Rc, sync::Arc};

use context::Context;
use cpu::Cpu;
pub use ended_job::EndedJob;
use events::Event;
use facts::Fact;
use hiersim_base::{input::InputError, time::Time};
pub use ids::Stage;
use ids::Work;
use instance::Instances;
use jobs::Jobs;
use measure::Measure;
pub use measure::{
    Bound, ChargeCurve, ChargeCurves, ClassSet, ClassTally, CoreTime, CoreUse, DecisionOutcome,
    DecisionRecord, Detail, Field, FinalState, InstanceRecord, JobRecord, LevelCharges, Metric,
    MetricValue, NoRecords, Outcome, PoolSeries, Profile, Recorder, Resource, Summary, Tally,
};
use outbox::Driver;
use parent::Parents;
use prefetch::prefetch;
use requests::Requests;
use resizing::Resizing;
use review_queue::ReviewQueue;
use world::{Arrivals, Nodes, Outages, Submitters};

pub use crate::settings::Simulation;
use crate::{policy::PolicyHost, workload::MachineSize};

/// How many events ahead a job and its instance are fetched into the cache.
const PREFETCHED_EVENTS: usize = 4;
/// This many stay in a core's own cache by themselves, at about 2 KB each.
const FEW_INSTANCES: usize = 512;
/// With no more than this in the event queue, fetching ahead costs more than it saves.
const FEW_EVENTS: u64 = 1 << 13;

struct Engine<'a> {
    driver: Driver,
    reviews: ReviewQueue,
    cx: Context<'a>,
    arrivals: Arrivals,
    submitters: Submitters,
    nodes: Nodes,
    outages: Outages,
    parents: Parents,
    instances: Instances,
    /// `None` unless the tree is elastic.
    resizing: Option<Box<Resizing>>,
    /// Set once the root has exited, or a mistake in the workload has shown as its job was read.
    end: Option<Result<(), InputError>>,
}

/// Rises with each release whose runs may give other results than those of the last. Saved runs
/// state it, so that a sweep can tell when it holds runs of two models.
pub const MODEL_REVISION: u32 = 3;

impl Simulation {
    /// Simulates until every job has ended and the tree has shut down.
    ///
    /// Fails if the shape does not fit the machine, a job names a type that the machine lacks, or a
    /// policy fails.
    pub fn run(&self) -> Result<Summary, InputError> {
        Ok(self.run_with(&mut NoRecords)?.summary)
    }

    /// Fails if the shape does not fit the machine, without simulating.
    pub fn check_tree(&self) -> Result<(), InputError> {
        build::build(
            self,
            Arc::clone(&self.machine),
            &Rc::new(PolicyHost::trial()),
        )
        .map(drop)
    }

    /// Runs to the end, and hands each record to `recorder` as it comes.
    pub fn run_with(&self, recorder: &mut dyn Recorder) -> Result<Outcome, InputError> {
        let policies = Rc::<PolicyHost>::default();
        // An allocation of fewer nodes gets the same jobs, or it would only look cheaper.
        let size = MachineSize::of(self.machine.whole());
        let grain = self.workload.grain_on(&size, self.seed)?;
        let (tree, mut instances, mut shares) =
            build::build(self, grain.divide(&self.machine)?, &policies)?;
        let stream =
            (self.workload.jobs_at(grain, &size, self.seed)?).failing(self.fail_rate, self.seed);
        let (arrivals, root) = (Arrivals::new(self, stream), instances.root().matcher());
        let outages = Outages::new(self, root)?;
        Jobs::check_room_for(self.workload.jobs_at_once(), self.bundle)?;
        let cpu = Cpu::new(self, recorder.detail() == Detail::Decisions);
        let measure = Measure::new(&tree, recorder, arrivals.total(), &self.objective_classes);
        let (driver, out) = Driver::with_outbox(measure);
        let requests = Requests::new(&tree, &instances, &shares, self.workload.has_commands());
        let jobs = Jobs::new(&tree, outages.may_happen(), self);
        let cx = Context {
            simulation: self,
            tree: &tree,
            jobs,
            requests,
            cpu,
            out,
        };
        let resizing = (self.is_elastic()).then(|| {
            Box::new(Resizing::new(
                std::mem::take(&mut shares),
                &mut instances,
                &cx,
            ))
        });
        let root = instances.root().matcher();
        let mut engine = Engine {
            resizing,
            driver,
            reviews: ReviewQueue::new(&tree),
            arrivals,
            submitters: Submitters::default(),
            nodes: Nodes::new(self, root, outages.may_happen()),
            outages,
            parents: Parents::new(shares, &instances, &policies, &cx),
            instances,
            cx,
            end: None,
        };
        engine.run(&policies)?;
        policies.finish()?;
        let mut outcome = engine.conclude();
        (outcome.warnings).extend(self.shape.unmet_accepts(&self.workload.labels()));
        Ok(outcome)
    }
}

impl Engine<'_> {
    /// At each instant, all events come first, and then the reviews that they call for.
    fn run(&mut self, policies: &PolicyHost) -> Result<(), InputError> {
        let first_submission = self.arrivals.begin(&mut self.cx)?.unwrap_or(Time::ZERO);
        self.outages.begin(first_submission, &mut self.cx);
        let deadline =
            (self.cx.simulation.deadline).map_or(Time::NEVER, |length| first_submission + length);
        if self.cx.simulation.workload.has_commands() {
            self.cx.jobs.finish_by(deadline);
        }
        self.settle();
        if self.arrivals.is_exhausted() {
            return Ok(());
        }
        while !self.is_over() {
            self.handle_due_events();
            if self.is_over() {
                break;
            } else if self.reviews.begin_round() {
                while let Some(at) = self.reviews.next() {
                    self.review(at);
                }
                continue;
            }
            if policies.alarms.has_new() {
                self.set_alarms(policies);
            }
            let event_queue = self.driver.event_queue(&self.cx.out);
            let (next, pending) = (event_queue.next_time(), event_queue.len());
            if policies.has_failed() {
                break;
            } else if self.outages.are_all_that_is_left(pending) && !self.cx.jobs.is_empty() {
                self.break_stall();
            } else if next.unwrap_or(Time::NEVER) > deadline && self.has_work_left() {
                self.end_at_deadline(deadline);
                break;
            } else {
                let next = next.filter(|&time| time < Time::NEVER).ok_or_else(|| {
                    InputError::new(
                        "the simulated time has passed the limit of 584 years",
                        "shorten the workload, or use a larger machine",
                    )
                })?;
                self.driver.advance(&mut self.cx.out, next);
            }
        }
        self.end.take().unwrap_or(Ok(()))
    }

    #[cold]
    fn set_alarms(&mut self, policies: &PolicyHost) {
        for (time, sleeper) in policies.alarms.take_new(self.cx.out.now()) {
            let (at, is_routing) = (ids::InstanceId(sleeper.instance), sleeper.is_routing);
            self.cx.out.at(time, Event::PolicyWoken { at, is_routing });
        }
    }

    fn has_work_left(&self) -> bool {
        !self.cx.jobs.is_empty() || !self.arrivals.is_exhausted()
    }

    #[inline]
    fn is_over(&self) -> bool {
        self.end.is_some() || self.driver.measure(&self.cx.out).is_abandoned()
    }

    /// Stops early if the run is over.
    #[inline]
    fn handle_due_events(&mut self) {
        let is_crowded = self.driver.event_queue(&self.cx.out).len() > FEW_EVENTS;
        while self.driver.has_event_due(&self.cx.out) {
            self.driver.send_next_event(&mut self.cx.out);
            if is_crowded {
                self.prefetch_for_coming_event();
            }
            self.deliver();
            self.settle();
            if self.end.is_some() {
                return;
            }
        }
    }

    /// For a run with jobs left that nothing still to come can help.
    #[cold]
    fn break_stall(&mut self) {
        let mut has_moved = false;
        for at in self.instances.ids().rev() {
            (self.parents).unstick(at, has_moved, &self.instances, &mut self.cx);
            has_moved |= self.driver.has_messages(&self.cx.out);
            self.settle();
        }
        assert!(
            has_moved,
            "a live job with no event to come must be in a queue"
        );
    }

    /// The model stops where it is, and the jobs that are left are recorded.
    #[cold]
    fn end_at_deadline(&mut self, deadline: Time) {
        let cx = &mut self.cx;
        self.driver.advance(&mut cx.out, deadline);
        let mut keys: Vec<_> = cx.jobs.keys().collect();
        keys.sort_by_cached_key(|&key| cx.jobs[key].ordinal());
        let has_jobs = !keys.is_empty();
        cx.out.tell(Fact::DeadlineReached { has_jobs });
        for key in keys {
            let matcher = self.instances[cx.jobs[key].instance()].matcher();
            (cx.jobs).end_at_deadline(key, matcher, &cx.requests, &mut cx.out);
        }
    }

    #[inline]
    fn prefetch_for_coming_event(&self) {
        let event_queue = self.driver.event_queue(&self.cx.out);
        let (at, work) = match event_queue.peek_ahead(PREFETCHED_EVENTS) {
            Some(&(Event::WorkServed { at, work, .. } | Event::WorkPassed { at, work, .. })) => {
                (at, work)
            }
            Some(&Event::JobFinished { at, job }) => (at, Work::Job(job)),
            _ => return,
        };
        if let Work::Job(job) = work {
            prefetch(&self.cx.jobs[job]);
        }
        if self.instances.0.len() > FEW_INSTANCES {
            prefetch(&self.instances[at]);
            self.driver.measure(&self.cx.out).prefetch(at);
        }
    }

    fn conclude(self) -> Outcome {
        let (now, events) = (
            self.cx.out.now(),
            self.driver.event_queue(&self.cx.out).handled(),
        );
        let cost_warnings = world::cost_warnings(&self.cx);
        let assumed_costs = (self.resizing.is_some()).then(|| resizing::CAVEAT.to_owned());
        let (memory, too_much) =
            memory::broker_memory(self.cx.simulation, self.cx.tree, &self.instances);
        // Profiles of many instances are large, and can have this memory.
        drop(self.cx.jobs);
        let measure = self.driver.into_measure(self.cx.out);
        let mut outcome = measure.conclude(now, |id| self.instances[id].first_matcher());
        outcome.summary.events_handled = events;
        outcome.summary.broker_memory_mib = memory.map(f64::round);
        outcome.warnings.extend(
            cost_warnings
                .into_iter()
                .chain(too_much)
                .chain(assumed_costs),
        );
        outcome.warnings.splice(..0, self.arrivals.notes());
        outcome.warnings.extend(self.arrivals.unknown_jobs());
        outcome
    }
}
