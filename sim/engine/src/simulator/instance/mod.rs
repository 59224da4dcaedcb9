//! One scheduler instance: its start and exit, its stages and its scheduler. It knows nothing of any other.

mod backlogs;
mod brokers;
mod ledger;
mod life;
mod scheduling;
mod script;
mod size;
mod stages;

use std::sync::Arc;

use brokers::BrokerClocks;
use hiersim_base::time::{Delay, Time};
use hiersim_resource::{
    machine::VertexId,
    matcher::{Matcher, Place},
};
pub(super) use ledger::Ledger;
pub(super) use scheduling::Progress;
use stages::Stages;

use super::{
    context::Context,
    facts::{Fact, Status},
    ids::{ByInstance, InstanceId, InstanceState, Stage, Work},
    jobs::Phase,
    tree::InstanceInfo,
};
use crate::{
    cost::{BrokerStep, Costs},
    queue::{JobKey, Scheduler, WaitingJobs},
};

pub(super) type Instances = ByInstance<Instance>;

pub(super) struct Instance {
    scheduler: Scheduler,
    stages: Stages,
    /// Jobs that arrived before it was up.
    inbox: Vec<JobKey>,
    /// `None` if its profile has no costs of brokers.
    brokers: Option<Box<BrokerClocks>>,
    /// What its scheduler has to do once it is up, before it can decide. Zero once that is done.
    scheduler_warmup: Delay,
    /// `None` until it has been resized.
    first_matcher: Option<Box<Matcher>>,
    /// When its pending `ReservationDue` event is. `Time::NEVER` if there is none.
    alarm: Time,
    id: InstanceId,
    /// Until it is resized these four repeat the tree's, which would be one more cache line for each event.
    form: u32,
    nodes: u32,
    cores: u32,
    is_leaf: bool,
    state: InstanceState,
    /// It takes no more work, and exits once it has none.
    is_draining: bool,
    nodes_up: u32,
    /// Its cores on nodes that are down.
    cores_down: u32,
    /// Its own jobs that have resources.
    live: u32,
    /// Those that it has released since it last started, and the most in any earlier life.
    jobs_seen: u32,
    most_jobs_seen: u32,
}

impl Instance {
    pub(super) fn new(
        id: InstanceId,
        info: &InstanceInfo,
        scheduler: Scheduler,
        is_leaf: bool,
    ) -> Instance {
        let matcher = &scheduler.matcher;
        let nodes = || matcher.graph().of_kind(matcher.catalog().node);
        let down: Vec<Place> = if matcher.is_all_up() {
            Vec::new()
        } else {
            nodes()
                .filter(|&node| !matcher.is_reachable(node))
                .collect()
        };
        Instance {
            nodes_up: info.nodes - down.len() as u32,
            cores_down: down.iter().map(|&node| cores_on(matcher, node)).sum(),
            scheduler,
            stages: Stages::new(id, info.cores, Arc::clone(&info.settings.costs)),
            inbox: Vec::new(),
            first_matcher: None,
            alarm: Time::NEVER,
            id,
            form: info.form,
            nodes: info.nodes,
            cores: info.cores,
            is_leaf,
            state: InstanceState::Stopped,
            is_draining: false,
            live: 0,
            jobs_seen: 0,
            most_jobs_seen: 0,
            brokers: info.settings.costs.charges_brokers().then(Box::default),
            scheduler_warmup: Delay::ZERO,
        }
    }

    pub(super) fn matcher(&self) -> &Matcher {
        &self.scheduler.matcher
    }

    pub(super) fn ledger(&mut self) -> Ledger<'_> {
        Ledger(&mut self.scheduler)
    }

    pub(super) fn costs(&self) -> &Costs {
        self.stages.costs()
    }

    pub(super) fn form(&self) -> u32 {
        self.form
    }

    pub(super) fn is_leaf(&self) -> bool {
        self.is_leaf
    }

    pub(super) fn backfills(&self) -> bool {
        self.scheduler.backfills()
    }

    pub(super) fn waiting(&self) -> &WaitingJobs {
        self.scheduler.waiting()
    }

    /// The job that its scheduler will try first.
    pub(super) fn next_job(&self) -> Option<JobKey> {
        self.scheduler.next_job()
    }

    pub(super) fn inbox(&self) -> &[JobKey] {
        &self.inbox
    }

    /// The last job to have come, of those that wait for it to be up or for an ingest thread.
    pub(super) fn last_arrival(&self) -> Option<JobKey> {
        match (self.inbox.last(), self.stages.backlogs.last(Stage::Ingest)) {
            (Some(&job), _) | (None, Some(Work::Job(job))) => Some(job),
            _ => None,
        }
    }

    /// Of the `cores` that it started with, wherever they are now.
    pub(super) fn cores_up(&self, cores: u32) -> u32 {
        let down = (self.first_matcher.as_deref()).map_or(self.cores_down, size::cores_down);
        cores.saturating_sub(down)
    }

    /// For a job that has arrived early.
    #[inline]
    pub(super) fn hold_until_up(&mut self, job: JobKey, cx: &mut Context) {
        self.inbox.push(job);
        if self.inbox.len() == 1 {
            self.report(false, cx);
        }
    }

    #[inline]
    pub(super) fn ingest(&mut self, job: JobKey, cx: &mut Context) {
        cx.out.tell(Fact::Ingesting {
            at: self.id,
            change: 1,
        });
        self.enter(Stage::Ingest, Work::Job(job), cx);
    }

    /// Queues work to be ingested, launched or released.
    #[inline(always)]
    pub(super) fn enter(&mut self, stage: Stage, work: Work, cx: &mut Context) {
        match stage {
            Stage::Launch if self.brokers.is_some() => {
                self.pass_brokers(BrokerStep::Launch, work, cx)
            }
            Stage::Release if self.brokers.is_some() => {
                self.pass_brokers(BrokerStep::Release, work, cx)
            }
            _ => self.enter_stage(stage, work, cx),
        }
    }

    #[inline(always)]
    pub(super) fn enter_stage(&mut self, stage: Stage, work: Work, cx: &mut Context) {
        self.stages.enter(stage, work, self.held(cx), cx);
    }

    /// What its rank 0's memory peaked with.
    pub(super) fn most_validators_and_jobs(&self) -> (u32, u32) {
        (
            self.stages.threads_started(Stage::Ingest),
            self.most_jobs_seen.max(self.jobs_seen),
        )
    }

    #[inline]
    pub(super) fn free_thread(&mut self, stage: Stage) {
        if stage == Stage::Schedule {
            self.scheduler_warmup = Delay::ZERO;
        }
        self.stages.free_thread(stage);
    }

    /// As [`Stages::draw_delay`].
    #[inline(always)]
    pub(super) fn draw_delay(&self, stage: Stage, work: Work, cx: &mut Context) -> Option<Delay> {
        self.stages.draw_delay(stage, work, cx)
    }

    /// Whether the stage has a backlog, and a thread for it.
    #[inline]
    pub(super) fn can_serve_backlog(&self, stage: Stage) -> bool {
        self.stages.can_serve_backlog(stage)
    }

    /// Puts one free thread to work on the stage's backlog.
    #[inline(always)]
    pub(super) fn serve_next(&mut self, stage: Stage, cx: &mut Context) {
        self.stages.serve_backlog(stage, self.held(cx), cx);
    }

    /// A parent holds the jobs that it runs itself, and not those that it has passed down.
    #[inline]
    fn held(&self, cx: &Context) -> u32 {
        if self.is_leaf {
            cx.jobs.outstanding(self.id)
        } else {
            self.live + self.waiting().len() as u32
        }
    }

    /// Takes a job out of the inbox, the ingest backlog or the scheduler's queue, if it is in one.
    pub(super) fn withdraw(&mut self, job: JobKey, cx: &mut Context) {
        match cx.jobs[job].phase() {
            Phase::Waiting => drop(self.scheduler.withdraw(&cx.describe(job), cx.out.now())),
            Phase::Arriving => {
                if let Some(index) = self.inbox.iter().rposition(|&other| other == job) {
                    self.inbox.remove(index);
                } else if self.stages.backlogs.last(Stage::Ingest) == Some(Work::Job(job)) {
                    self.stages.backlogs.drop_last(Stage::Ingest);
                    cx.out.tell(Fact::Ingesting {
                        at: self.id,
                        change: -1,
                    });
                }
            }
            _ => {}
        }
    }

    pub(super) fn set_down(&mut self, node: VertexId, is_down: bool) {
        let matcher = &mut self.scheduler.matcher;
        let place = matcher.graph().place_of(node);
        let was_up = place.is_some_and(|place| matcher.is_reachable(place));
        matcher.set_down(node, is_down);
        let is_up = place.is_some_and(|place| matcher.is_reachable(place));
        self.nodes_up = self.nodes_up + u32::from(is_up) - u32::from(was_up);
        let cores = place.map_or(0, |place| cores_on(matcher, place));
        self.cores_down = self.cores_down + cores * u32::from(was_up) - cores * u32::from(is_up);
        (self.first_matcher.iter_mut()).for_each(|first| first.set_down(node, is_down));
        self.scheduler.resources_changed();
    }

    /// Tells the measurements why its free cores are free.
    #[inline(always)]
    pub(super) fn report(&self, has_unrouted: bool, cx: &mut Context) {
        let has_waiting = !self.waiting().is_empty();
        let status = Status {
            state: self.state,
            is_leaf: self.is_leaf,
            is_draining: self.is_draining,
            has_waiting,
            has_backlog: has_unrouted
                || !self.inbox.is_empty()
                || self.stages.backlogs.len(Stage::Ingest) > 0,
            is_deciding: self.stages.is_busy(Stage::Schedule),
            is_warming_up: self.scheduler_warmup > Delay::ZERO,
            may_launch: self.may_launch(),
            // The first test saves a lookup.
            has_unplaced: has_waiting || cx.jobs.outstanding(self.id) > self.live,
            cores_down: self.cores_down,
        };
        cx.out.tell(Fact::Status {
            at: self.id,
            status,
        });
    }
}

/// Nodes may be unlike, and an instance may have only part of one.
fn cores_on(matcher: &Matcher, node: Place) -> u32 {
    let (graph, core) = (matcher.graph(), matcher.catalog().core);
    graph
        .subtree(node)
        .filter(|&place| Some(graph.kind(place)) == core)
        .count() as u32
}
