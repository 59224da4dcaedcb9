//! Which part each event goes to, and the steps of an instance's review.

use super::{
    Engine,
    events::Event,
    facts::Fact,
    ids::{InstanceId, Life, Stage, Work},
    instance::Progress,
    jobs::Fate,
    world::Arrivals,
};
use crate::queue::JobKey;

/// How far ahead of a run through a list of jobs they are fetched into the cache.
const PREFETCHED_JOBS: usize = 16;

impl Engine<'_> {
    /// Hands an event to its part. The caller handles the messages that are left.
    #[inline(never)]
    pub(super) fn deliver(&mut self, event: Event) {
        self.book_review(event);
        let Engine {
            instances,
            parents,
            submitters,
            nodes,
            outages,
            resizing,
            cx,
            ..
        } = self;
        match event {
            Event::JobsSubmitted => self.submit(),
            Event::BarrierLifted => self.repeat(|it| it.arrivals.pass_barrier(&mut it.cx)),
            Event::JobUnblocked { job } => cx
                .jobs
                .redeem(job)
                .into_iter()
                .for_each(|job| Arrivals::let_in(job, cx)),
            Event::JobCancelled { job } => {
                cx.out.tell(Fact::CancellationSent);
                cx.out.send(Event::CancellationArrived {
                    at: InstanceId::ROOT,
                    job,
                });
            }

            Event::JobArrived { at, job } => self.arrive(at, job),
            Event::CancellationArrived { at, job } => {
                if let Some(job) = parents.carry_cancellation(at, job, cx) {
                    nodes.cut_short(job, Fate::Cancelled, cx);
                }
            }
            Event::JobKept { at, job } => {
                if parents.keep(at, job, instances, cx) {
                    self.ingest(at, job);
                }
            }
            Event::JobWithdrawn { at, job } => {
                parents.withdraw(at, job, cx);
                instances[at].withdraw(job, cx);
            }
            Event::JobEvicted { at, job } => {
                if !parents.divert(at, job, instances, cx) {
                    cx.out.send(Event::JobArrived { at, job });
                }
            }
            Event::JobReturned { at, job } => parents.take_back(at, job, cx),
            Event::JobReassigned { thief, job } => parents.assign(thief, job, cx),
            Event::JobStolen { thief, job } => parents.carry_job(thief, job, cx),
            Event::JobAllocated { job } => self.move_in(job),
            Event::JobFinished { job, .. } => nodes.finish_run(job, cx),
            Event::JobStopped { job } => instances[cx.jobs[job].instance].begin_release(job, cx),
            Event::JobRequeued { at, job } => {
                (resizing.iter_mut()).for_each(|it| it.move_out(job, instances, cx));
                instances[at].free_resources(job, cx)
            }
            Event::JobEnded { at, job } => self.end_job(at, job),

            Event::WorkSubmitted { owner, work } => {
                match (submitters.finish(owner, work, cx), work) {
                    (at, Work::Job(job)) => {
                        instances[at].ingest(job, cx);
                        self.report_unless_reviewed(at);
                    }
                    (at, _) => instances[at].enter(Stage::Ingest, work, cx),
                }
            }
            Event::ClientFreed { owner } => submitters.submit_next(owner, cx),

            Event::BrokersPassed { at, stage, work } => instances[at].enter_stage(stage, work, cx),
            Event::WorkServed { at, stage, work } => {
                instances[at].free_thread(stage, work, cx);
                self.repeat(|it| it.instances[at].serve_next(stage, &mut it.cx));
            }
            Event::BacklogGrew { at, stage } => {
                self.repeat(|it| it.instances[at].serve_next(stage, &mut it.cx))
            }
            Event::WorkPassed { at, stage, work } => self.pass_on(at, stage, work),
            Event::HostDue => self.repeat(|it| it.cx.cpu.finish_next(&mut it.cx.out)),
            Event::ReservationDue { at } => instances[at].wake(),

            Event::ChildSubmitted { at, child } => {
                instances[child].take_cores(cx);
                parents.retry(at);
                if !submitters.submit(at, Work::Child(child), cx) {
                    instances[at].enter(Stage::Ingest, Work::Child(child), cx);
                }
            }
            Event::ShareReturned { at, child } => {
                parents.take_back_share(at, child, &mut instances[at])
            }
            Event::DrainOrdered { at } => instances[at].set_draining(true, cx),
            Event::DrainCalledOff { at, child } => {
                instances[child].set_draining(false, cx);
                parents.retry(at);
            }
            Event::OrdersDelivered { at } => parents.deliver_orders(at, cx),
            Event::NoticesDelivered { at } => parents.deliver_notices(at, cx),
            Event::ResizeOrdered { at } => {
                (resizing.iter_mut()).for_each(|it| it.deliver_order(at, instances, cx))
            }
            Event::ResizeNoticed { at, child } => (resizing.iter_mut())
                .for_each(|it| it.deliver_notice((at, child), &mut instances[at], cx)),
            // The review does all that these call for.
            Event::SubtreeEmptied { .. }
            | Event::IdleTimeUp { .. }
            | Event::NodeFreed { .. }
            | Event::JobHeld { .. }
            | Event::LoadChanged { .. }
            | Event::LinkLoaded { .. } => {}

            Event::OutageListed { index } => outages.apply_listed(index, instances, cx),
            Event::NodeFailed => {
                outages.fail_random_node(instances, cx);
                self.settle();
                self.outages.await_next_failure(&mut self.cx);
            }
            Event::NodeRepaired { node } => outages.repair(node, instances, cx),
            Event::NodeRetired { node } => parents.retire(node),
            Event::NodeChanged { at, node, is_down } => {
                instances[at].set_down(node, is_down);
                (resizing.iter_mut()).for_each(|it| it.note_outage(at));
                parents.set_down(at, node, is_down, &instances[at], cx);
            }
            Event::NodeLost { at, node } => {
                for job in nodes.jobs_on(node, at, cx) {
                    self.nodes.cut_short(job, Fate::NodeFailed, &mut self.cx);
                    self.settle();
                }
            }
            Event::CapacityLost { at } => parents.evict_stranded(at, instances, cx),
            Event::OutageSettled => parents.retry_stranded(cx),
        }
    }

    #[inline(always)]
    pub(super) fn book_review(&mut self, event: Event) {
        if let Some(id) = event.instance_to_review() {
            self.reviews.book(id);
        }
    }

    fn move_in(&mut self, job: JobKey) {
        let (instances, cx) = (&self.instances, &self.cx);
        let at = cx.jobs[job].instance;
        if !instances[at].is_leaf() {
            self.parents.withdraw(at, job, cx);
        }
        (self.nodes).move_in(job, instances[at].matcher(), cx);
        self.outages.note_progress();
        (self.resizing.iter_mut()).for_each(|it| it.move_in(job, instances, cx));
    }

    #[inline]
    pub(super) fn end_job(&mut self, at: InstanceId, job: JobKey) {
        let (instances, cx) = (&mut self.instances, &mut self.cx);
        cx.tell_of(job, instances[at].matcher(), Fact::JobEnded);
        (self.resizing.iter_mut()).for_each(|it| it.move_out(job, instances, cx));
        instances[at].free_resources(job, cx);
        self.parents.send_notice(at, job, cx);
        self.arrivals.retire(job, cx);
    }

    /// Hands work to whatever comes after a stage.
    #[inline(always)]
    pub(super) fn pass_on(&mut self, at: InstanceId, stage: Stage, work: Work) {
        let Engine {
            instances,
            parents,
            nodes,
            cx,
            ..
        } = self;
        match (stage, work) {
            (Stage::Ingest, Work::Job(job)) => {
                cx.out.tell(Fact::Ingested { at });
                if !instances[at].is_leaf() {
                    parents.withdraw(at, job, cx);
                }
                if cx.jobs[job].is_cut_short() {
                    cx.end(job);
                } else if !parents.divert(at, job, instances, cx) {
                    instances[at].enqueue(job, cx);
                    if !instances[at].is_leaf() {
                        parents.note_queued(at, job, cx);
                    }
                }
            }
            (Stage::Schedule, Work::Job(job)) => {
                cx.out.tell(Fact::JobScheduled(&cx.jobs[job]));
                instances[at].enter(Stage::Launch, work, cx);
            }
            (Stage::Launch, Work::Job(job)) => nodes.begin_run(job, &instances[at], cx),
            (Stage::Release, Work::Job(job)) => {
                instances[at].finish_release(job, cx);
                if !instances[at].is_leaf() {
                    parents.replan(at);
                }
                nodes.move_out(job, cx);
            }
            (Stage::Ingest, Work::Child(child)) => instances[at].enqueue_child(child),
            (Stage::Schedule, Work::Child(_)) => instances[at].enter(Stage::Launch, work, cx),
            (Stage::Launch, Work::Child(child)) => instances[child].boot(cx),
            (Stage::Release, Work::Child(child)) => {
                instances[child].exit(cx);
                parents.release_child(at, child, &mut instances[at], cx);
            }
            (Stage::Start, _) => self.come_up(at),
            (Stage::Shutdown, _) => match cx.tree[at].parent {
                Some(parent) => instances[parent].enter(Stage::Release, Work::Child(at), cx),
                None => instances[at].exit(cx),
            },
            (_, Work::Own) => unreachable!("only jobs and children pass these stages"),
        }
    }

    #[inline(never)]
    fn submit(&mut self) {
        if self.instances.root().life() == Life::Stopped {
            self.instances[InstanceId::ROOT].start_as_root(&mut self.cx);
        }
        self.repeat(|it| {
            let was_due = (it.arrivals).submit_next(it.instances.root().matcher(), &mut it.cx);
            it.settle_arrivals();
            was_due.unwrap_or_else(|error| it.failure.replace(error).is_some())
        });
    }

    #[inline(always)]
    pub(super) fn arrive(&mut self, at: InstanceId, job: JobKey) {
        let Engine {
            instances,
            parents,
            cx,
            ..
        } = self;
        if instances[at].receive(job, cx) && !parents.divert(at, job, instances, cx) {
            if instances[at].is_leaf() {
                self.ingest(at, job)
            } else {
                parents.receive(at, job, instances, cx)
            }
        }
    }

    #[inline]
    fn ingest(&mut self, at: InstanceId, job: JobKey) {
        if !self.submitters.submit(at, Work::Job(job), &mut self.cx) {
            self.instances[at].ingest(job, &mut self.cx);
        }
        self.report_unless_reviewed(at);
    }

    #[inline(always)]
    fn report_unless_reviewed(&mut self, at: InstanceId) {
        self.settle();
        // A review ends with a report of its own.
        if !self.reviews.is_booked(at) {
            self.report(at);
        }
    }

    #[inline(never)]
    fn come_up(&mut self, at: InstanceId) {
        let inbox = self.instances[at].come_up(&mut self.cx);
        if !self.instances[at].is_leaf() {
            self.parents
                .start_children(at, &mut self.instances[at], &mut self.cx);
            self.settle();
        }
        (inbox.iter().take(PREFETCHED_JOBS)).for_each(|&job| self.cx.jobs.prefetch(job));
        for (index, &job) in inbox.iter().enumerate() {
            if let Some(&coming) = inbox.get(index + PREFETCHED_JOBS) {
                self.cx.jobs.prefetch(coming);
            }
            self.cx.out.send(Event::JobArrived { at, job });
            self.settle_arrivals();
        }
        // Its parent may have been waiting for this, to close.
        if let Some(parent) = self.cx.tree[at]
            .parent
            .filter(|&parent| self.is_done(parent))
        {
            self.reviews.book(parent);
        }
    }

    /// Lets an instance act on all that has reached it at this instant.
    #[inline(always)]
    pub(super) fn review(&mut self, at: InstanceId) {
        self.parents.send_batches(at, &mut self.cx);
        if !self.act_as_busy_leaf(at) {
            self.act(at);
        }
    }

    #[inline(never)]
    fn act(&mut self, at: InstanceId) {
        if self.instances[at].life() == Life::Up {
            let is_at_rest = if self.instances[at].is_leaf() {
                self.schedule(at)
            } else {
                self.review_parent(at)
            };
            if let Some(resizing) = &mut self.resizing {
                resizing.conclude_review(at, is_at_rest, &mut self.instances, &mut self.cx);
                self.settle();
            }
            if self.is_done(at) {
                self.parents.close(at, &mut self.instances, &mut self.cx);
                self.settle();
            }
        }
        self.report(at);
    }

    /// Returns whether its scheduler has come to rest.
    #[inline(never)]
    fn review_parent(&mut self, at: InstanceId) -> bool {
        let mut offers = self.parents.begin_offers(at, &self.instances[at], &self.cx);
        self.repeat(|it| {
            it.parents
                .route_next(at, &mut offers, &it.instances, &mut it.cx)
        });
        if offers.has_news {
            self.instances[at].ask_for_pass();
        }
        let mut theft = None;
        self.repeat(|it| {
            theft = it.parents.steal(at, theft, &it.instances, &mut it.cx);
            theft.is_some()
        });
        self.gather_nodes(at);
        let is_at_rest = self.schedule(at);
        if self
            .parents
            .holds_too_much(at, &self.instances[at], &self.cx)
        {
            self.reviews.book(at);
        }
        is_at_rest
    }

    /// For a parent whose scheduler has nothing left to decide.
    fn make_room(&mut self, at: InstanceId) {
        if self.resizing.is_some() {
            self.instances[at].drop_reservations();
            self.gather_nodes(at);
        } else if !self.is_done(at) {
            (self.parents).make_room(at, &mut self.instances, &mut self.cx);
            self.settle();
        }
    }

    /// In an elastic tree, has a parent find nodes for the oldest job of each section that lacks them.
    fn gather_nodes(&mut self, at: InstanceId) {
        if let Some(resizing) = &mut self.resizing {
            let heads = (self.parents).eligible_heads(at, &self.instances[at], &self.cx);
            resizing.serve_first(at, &heads, &mut self.instances[at], &mut self.cx);
            let has_place = |head| resizing.has_plan_for(at, head);
            self.parents.note_plans(at, &heads, has_place, &self.cx);
        }
    }

    /// Decides until there is no thread to decide on, or nothing to decide. Returns whether it was the second.
    fn schedule(&mut self, at: InstanceId) -> bool {
        loop {
            let youngest = (self.parents).youngest_eligible(at, &self.instances[at], &self.cx);
            match self.instances[at].decide(youngest, &mut self.cx) {
                Progress::Decided => self.settle(),
                Progress::NoFreeThread => return false,
                Progress::NothingToDecide => {
                    if !(self.parents).overtake(at, &mut self.instances[at], &mut self.cx) {
                        break;
                    }
                    self.settle();
                }
            }
        }
        if !self.instances[at].is_leaf() {
            self.make_room(at);
        }
        self.instances[at].await_reservation(&mut self.cx);
        true
    }

    /// Whether the instance has had its last job, and is to exit.
    #[inline(always)]
    fn is_done(&self, at: InstanceId) -> bool {
        let expects_no_more = self.instances[at].is_draining()
            || (at == InstanceId::ROOT && self.arrivals.is_exhausted());
        expects_no_more && self.cx.outstanding(at) == 0
    }

    #[inline(always)]
    fn report(&mut self, at: InstanceId) {
        let instance = &self.instances[at];
        instance.report(
            !instance.is_leaf() && self.parents.has_unrouted(at),
            &mut self.cx,
        );
    }

    /// For a run with jobs left that nothing still to come can help.
    #[cold]
    pub(super) fn break_stall(&mut self) {
        let mut has_moved = false;
        for at in self.instances.ids().rev() {
            has_moved |= (self.parents).unstick(at, has_moved, &self.instances, &mut self.cx);
            self.settle();
        }
        assert!(
            has_moved,
            "a live job with no event to come must be in a queue"
        );
    }
}
