//! Runs one simulation and emits records. No file I/O.
//!
//! [`Engine`] holds the state, and each file here is one side of its behaviour.

/// Logs a line with the simulated time and the instance. Nothing is formatted unless it is wanted.
macro_rules! note {
    ($engine:expr, $level:ident, $id:expr, $($message:tt)+) => {
        log::log!(
            log::Level::$level,
            time = $engine.now.as_secs_f64(), instance = $engine.instances.name($id).as_str();
            $($message)+
        )
    };
}

mod accounting;
mod agenda;
mod core_time;
mod drain;
mod events;
mod failures;
mod host;
mod instance;
mod jobs;
mod launch;
mod lifecycle;
mod links;
mod occupancy;
mod pools;
mod prefetch;
mod records;
mod requests;
mod routing;
mod scheduling;
mod simulation;
mod stages;
mod stealing;
mod stranding;
mod submission;
mod tally;
#[cfg(test)]
mod tests;
mod tree;
mod usage;

use std::rc::Rc;

use rand_pcg::Pcg64Mcg;

pub use crate::settings::Simulation;
pub(crate) use accounting::Profile;
pub(crate) use core_time::{CoreTime, CoreUse};
pub(crate) use failures::{Failures, OnFailure};
pub(crate) use pools::PoolSeries;
pub use records::Summary;
pub(crate) use records::{
    DecisionRecord, Detail, FinalState, InstanceRecord, JobRecord, NoRecords, Outcome, Recorder,
    WallTimes,
};
pub(crate) use routing::Routing;
pub(crate) use stages::Stage;

use crate::{
    input::InputError,
    policy::PolicyHost,
    random::random_stream,
    settings::WideJobs,
    time::{Delay, Time},
    workload::MachineSize,
};
use agenda::Agenda;
use events::Event;
use instance::{InstanceId, Instances, Life};

struct Engine<'a> {
    simulation: &'a Simulation,
    policies: Rc<PolicyHost>,
    recorder: &'a mut dyn Recorder,
    detail: Detail,
    now: Time,
    events: Agenda<Event>,
    instances: Instances,
    /// Those that something has reached at this instant.
    to_review: Vec<InstanceId>,
    jobs: jobs::Jobs,
    arrivals: submission::Arrivals,
    requests: requests::Requests,
    /// `None` if each instance's services run on its own cores.
    host: Option<stages::SharedHost>,
    launcher: launch::Launcher,
    outages: failures::Outages,
    meter: pools::Meter,
    tally: tally::Tally,
    accountant: accounting::Accountant,
    /// For costs, by stage.
    cost_streams: [Pcg64Mcg; Stage::COUNT],
    routing_stream: Pcg64Mcg,
    /// Whether any parent routes by its children's loads. If none does, none is told of them.
    tracks_loads: bool,
}

impl Simulation {
    /// Fails if the shape does not fit the machine, without simulating.
    pub(crate) fn check_tree(&self) -> Result<(), InputError> {
        tree::build(self, &Rc::default()).map(drop)
    }

    /// Runs to the end, and hands each record to `recorder` as it comes.
    pub(crate) fn run_with(&self, recorder: &mut dyn Recorder) -> Result<Outcome, InputError> {
        let policies = Rc::default();
        let instances = tree::build(self, &policies)?;
        let stream = self
            .workload
            .jobs(&MachineSize::of(&self.machine), self.seed)?;
        let mut engine = Engine {
            simulation: self,
            policies,
            detail: recorder.detail(),
            recorder,
            now: Time::ZERO,
            events: Agenda::default(),
            to_review: Vec::new(),
            jobs: jobs::Jobs::default(),
            arrivals: submission::Arrivals::new(stream),
            requests: requests::Requests::default(),
            host: self.host_cores.map(stages::SharedHost::new),
            launcher: launch::Launcher::new(self, &instances),
            outages: failures::Outages::new(self, &instances)?,
            meter: pools::Meter::default(),
            tally: tally::Tally::new(),
            accountant: accounting::Accountant::new(&instances),
            cost_streams: std::array::from_fn(|stage| {
                random_stream(self.seed, "cost", stage as u64)
            }),
            routing_stream: random_stream(self.seed, "routing", 0),
            tracks_loads: (instances
                .0
                .iter()
                .filter_map(|instance| instance.router.as_ref()))
            .any(|router| !router.by_load.is_empty()),
            instances,
        };
        engine.run()?;
        engine.policies.finish()?;
        Ok(engine.conclude())
    }
}

impl Engine<'_> {
    fn run(&mut self) -> Result<(), InputError> {
        self.await_next_submission()?;
        self.plan_outages();
        let mut reviewing = Vec::new();
        while !self.is_over() {
            let next = self.events.next_time();
            if next.is_some_and(|time| time <= self.now) {
                self.handle_next_event()?;
            } else if let [id] = self.to_review[..] {
                self.to_review.clear();
                self.review(id);
            } else if !self.to_review.is_empty() {
                // Parents come before their children, so that what they send is seen at once.
                std::mem::swap(&mut reviewing, &mut self.to_review);
                reviewing.sort_unstable();
                reviewing.drain(..).for_each(|id| self.review(id));
            } else if self.is_stalled() {
                self.break_stall();
            } else {
                self.policies.check()?;
                self.now = next.filter(|&time| time < Time::NEVER).ok_or_else(|| {
                    InputError::new(
                        "the simulated time has passed the limit of 584 years",
                        "shorten the workload, or use a larger machine",
                    )
                })?;
                self.accountant.advance(self.now);
                self.handle_next_event()?;
            }
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        let never_started = self.tally.first_submit.is_none();
        self.tally.is_abandoned
            || (self.arrivals.is_exhausted()
                && (never_started || self.instances.root().life == Life::Stopped))
    }

    fn handle_next_event(&mut self) -> Result<(), InputError> {
        let event = self.events.pop().expect("an event is due");
        self.prefetch_for_coming_events();
        match event {
            Event::JobsSubmitted => self.submit_due_jobs()?,
            Event::BarrierLifted => self.lift_barriers(),
            Event::JobUnblocked { job } => self.unblock(job),
            Event::JobCancelled { job } => self.carry_cancellation(InstanceId::ROOT, job),
            Event::JobStolen { job, thief } => self.carry_down(thief, job),
            Event::JobFinished { job } => self.finish_run(job),
            Event::WorkServed {
                instance,
                stage,
                work,
            } => self.free_thread(instance, stage, work),
            Event::HostDue => self.hear_from_host(),
            Event::WorkPassed {
                instance,
                stage,
                work,
            } => self.pass_on(instance, stage, work),
            Event::JobsDelivered { instance } => self.deliver_jobs(instance),
            Event::NoticesDelivered { instance } => self.deliver_notices(instance),
            Event::ReservationDue { instance } => self.wake(instance),
            Event::OutageListed { index } => self.apply_listed_outage(index),
            Event::NodeFailed => self.fail_random_node(),
            Event::NodeRepaired { node } => self.repair(node),
        }
        Ok(())
    }

    #[inline(always)]
    fn after(&mut self, delay: Delay, event: Event) {
        self.events.push(self.now + delay, event);
    }

    /// Has an instance reviewed once everything at this instant has reached it.
    #[inline(always)]
    fn touch(&mut self, id: InstanceId) {
        if !std::mem::replace(&mut self.instances[id].awaits_review, true) {
            self.to_review.push(id);
        }
    }

    fn review(&mut self, id: InstanceId) {
        let instance = &mut self.instances[id];
        instance.awaits_review = false;
        let (is_up, is_parent) = (instance.life == Life::Up, instance.router.is_some());
        if instance.links.is_some() {
            self.send_messages(id);
        }
        if is_up {
            if is_parent {
                self.dispatch(id);
            }
            self.schedule(id);
            if is_parent && self.may_release_held_jobs(id) {
                self.touch(id);
            }
            if self.is_done(id) {
                self.stop(id);
            }
        }
        self.reassess(id);
    }
}
