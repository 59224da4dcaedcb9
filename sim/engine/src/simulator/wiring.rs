//! Hands each event to the part that it concerns. Every event of a run comes through `deliver`.
//!
//! After `deliver` come the steps of a job's way, in order: `submit_due_jobs`, `arrive`, `ingest`,
//! `enqueue`, `occupy_nodes`, `start`, `stop`, `release` and `end_job`. Between them it passes an
//! instance's stages, by `end_service` and `pass_on`.

use hiersim_base::time::{Delay, Time};

use super::{
    Engine,
    events::Event,
    facts::Fact,
    ids::{InstanceId, InstanceState, Stage, Work},
    jobs::{Fate, Jobs},
    prefetch::prefetch,
    world,
};
use crate::queue::JobKey;

/// How far ahead of a run through an inbox its jobs are fetched into the cache.
const PREFETCHED_JOBS: usize = 16;

impl Engine<'_> {
    /// Delivers the messages that have been sent, and all that follow from them.
    #[inline(always)]
    pub(super) fn settle(&mut self) {
        // A chain of single messages, such as a job's way down a deep tree, takes no more stack than one.
        while self.driver.has_messages(&self.cx.out) {
            if self.driver.has_several_messages(&self.cx.out) {
                return self.settle_one_by_one();
            }
            self.deliver();
        }
    }

    #[inline(never)]
    fn settle_one_by_one(&mut self) {
        for message in self.driver.all_messages(&mut self.cx.out) {
            self.cx.out.send(message);
            self.settle();
        }
    }

    /// Takes the only message out of the outbox, and hands it to its part.
    ///
    /// An event that may leave an instance something to decide books a review of it. A needless
    /// review is slow, and can reorder ties.
    #[inline(never)]
    pub(super) fn deliver(&mut self) {
        let Some(event) = self.driver.take_message(&mut self.cx.out) else {
            return;
        };

        let Engine {
            arrivals,
            instances,
            parents,
            submitters,
            nodes,
            outages,
            reviews,
            cx,
            ..
        } = self;
        match event {
            // The way of every job.
            Event::JobsSubmitted => self.submit_due_jobs(),
            Event::JobArrived { at, job } => self.arrive(at, job),
            // Naming the stage has the same call compiled once for each.
            Event::WorkServed { at, stage, work } => match stage {
                Stage::Ingest => self.end_service(at, Stage::Ingest, work),
                Stage::Schedule => self.end_service(at, Stage::Schedule, work),
                Stage::Launch => self.end_service(at, Stage::Launch, work),
                Stage::Release => self.end_service(at, Stage::Release, work),
                Stage::Start | Stage::Shutdown => self.end_service(at, stage, work),
            },
            Event::ServiceSkipped { at, stage, work } => self.await_delay(at, stage, work),
            Event::WorkPassed { at, stage, work } => self.pass_on(at, stage, work),
            Event::JobAllocated { at, job } => self.occupy_nodes(at, job),
            Event::JobFinished { at, job } => match nodes.stretched_runtime(job, cx) {
                Some(runtime) => cx.jobs.run_for(job, runtime, &mut cx.out),
                None => self.stop(at, job),
            },
            Event::JobKilled { at, job } => self.stop(at, job),
            Event::JobEnded { at, job } => self.end_job(at, job),

            // Dependencies and cancellations.
            Event::BarrierLifted => {
                while self.arrivals.is_barrier_open() {
                    self.arrivals.pass_barrier(&mut self.cx);
                    self.settle();
                }
            }
            Event::JobUnblocked { job } => arrivals.unblock(job, cx),
            Event::JobCancelled { job } => {
                cx.out.tell(Fact::CancellationSent);
                let at = InstanceId::ROOT;
                cx.out.send(Event::CancellationArrived { at, job });
            }
            Event::CancellationArrived { at, job } => parents.carry_cancellation(at, job, cx),
            Event::CancellationMetJob { job } => {
                cx.jobs.cut_short(job, Fate::Cancelled, &mut cx.out)
            }

            // Jobs that do not go straight down to a leaf.
            Event::JobKept { at, job } => {
                cx.jobs.arrive(job);
                parents.keep(at, job, instances, cx);
            }
            Event::WideJobAccepted { at, job } => self.ingest(at, job),
            Event::JobWithdrawn { at, job } => {
                reviews.book(at);
                parents.withdraw(at, job, cx);
                instances[at].withdraw(job, cx);
            }
            Event::JobEvicted { at, job } => {
                reviews.book(at);
                if parents.must_divert(at, job, instances, cx) {
                    parents.divert(at, job, instances, cx);
                } else {
                    cx.out.send(Event::JobArrived { at, job });
                }
            }
            Event::JobReturned { at, job } => {
                reviews.book(at);
                cx.jobs.return_to_parent(job, &mut cx.out);
                parents.take_back(at, job, cx);
            }
            Event::JobReassigned { thief, job } => parents.assign(thief, job, cx),
            Event::JobStolen { thief, job } => parents.carry_job(thief, job, cx),
            Event::JobRequeued { at, job } => {
                reviews.book(at);
                self.free_resources(at, job);
            }

            // Clients, brokers and threads.
            Event::WorkSubmitted { owner, work } => self.finish_submission(owner, work),
            Event::ClientFreed { owner } => submitters.submit_next(owner, cx),
            Event::BrokersPassed { at, stage, work } => instances[at].enter_stage(stage, work, cx),
            Event::BacklogGrew { at, stage } => self.serve_backlog(at, stage),
            Event::HostDue => {
                while let Some(task) = self.cx.cpu.take_ended(self.cx.out.now()) {
                    task.finish(&mut self.cx.out);
                    self.settle();
                }
                self.cx.cpu.reset_alarm(&mut self.cx.out);
            }
            Event::ReservationDue { at } => {
                reviews.book(at);
                instances[at].wake();
            }
            Event::PolicyWoken { at, is_routing } => {
                reviews.book(at);
                if is_routing {
                    parents.wake_router(at, cx);
                } else {
                    instances[at].wake_policy(cx.out.now());
                }
            }

            // Parents and children.
            Event::ChildSubmitted { at, child } => {
                reviews.book(at);
                self.submit_child(at, child);
            }
            Event::ShareReturned { at, child } => {
                reviews.book(at);
                parents.take_back_share(at, child, instances[at].ledger())
            }
            Event::DrainOrdered { at } => {
                reviews.book(at);
                instances[at].set_draining(true, cx);
            }
            Event::DrainCalledOff { at, child } => {
                reviews.book(at);
                instances[child].set_draining(false, cx);
                parents.retry(at);
            }
            Event::CloseOrdered { at } => instances[at].close(cx),
            Event::ShutdownOrdered { at } => instances[at].shut_down(cx),
            Event::OrdersDelivered { at } => {
                reviews.book(at);
                parents.deliver_orders(at, cx);
            }
            Event::NoticesDelivered { at } => {
                reviews.book(at);
                parents.deliver_notices(at, cx);
            }

            // Resizing, of which only an elastic tree has any.
            Event::ResizeOrdered { at } => {
                reviews.book(at);
                elastic(&mut self.resizing).deliver_order(at, cx);
            }
            Event::ResizeNoticed { at, child } => {
                reviews.book(at);
                elastic(&mut self.resizing).deliver_notice((at, child), instances[at].ledger(), cx)
            }
            Event::Resized { at } => {
                let (root, own) = instances.root_and(at);
                own.move_to(root.matcher(), elastic(&mut self.resizing).nodes(at), cx);
            }
            Event::NodesRecalled { at } => {
                let (nodes, due) = elastic(&mut self.resizing).recalled(at);
                instances[at].set_leaving(nodes, due);
            }

            // Outages.
            Event::OutageListed { index } => outages.apply_listed(index, instances, cx),
            Event::NodeFailed => {
                outages.fail_random_node(instances, cx);
                self.settle();
                self.outages.await_next_failure(&mut self.cx);
            }
            Event::NodeRepaired { node } => outages.repair(node, instances, cx),
            Event::NodeRetired { node } => parents.retire(node),
            Event::NodeChanged { at, node, is_down } => {
                reviews.book(at);
                instances[at].set_down(node, is_down);
                if let Some(resizing) = &mut self.resizing {
                    resizing.note_outage(at);
                }
                parents.set_down(at, node, is_down, &instances[at], cx);
            }
            Event::NodeLost { at, node } => {
                reviews.book(at);
                for job in nodes.jobs_on(node, at, cx) {
                    (self.cx.jobs).cut_short(job, Fate::NodeFailed, &mut self.cx.out);
                    self.settle();
                }
            }
            Event::CapacityLost { at } => {
                reviews.book(at);
                parents.evict_stranded(at, instances, cx);
            }
            Event::OutageSettled => parents.retry_stranded(cx),

            // A review does all that these call for.
            Event::SubtreeEmptied { at }
            | Event::IdleTimeUp { at }
            | Event::NodeFreed { at }
            | Event::JobHeld { at }
            | Event::LoadChanged { at }
            | Event::LinkLoaded { at } => reviews.book(at),
        }
    }

    /// Each job that depends on no other then arrives at the root.
    #[inline(never)]
    fn submit_due_jobs(&mut self) {
        if self.instances.root().state() == InstanceState::Stopped {
            self.instances[InstanceId::ROOT].start_as_root(&mut self.cx);
            self.settle();
        }
        while self.arrivals.has_job_due(self.cx.out.now()) {
            let root = self.instances.root().matcher();
            if let Err(error) = self.arrivals.submit_next(root, &mut self.cx) {
                self.end = Some(Err(error));
                return;
            }
            self.settle();
        }
        self.arrivals.await_next(&mut self.cx);
    }

    /// A parent routes the job, so that it arrives at a child. A leaf takes it in.
    #[inline]
    fn arrive(&mut self, at: InstanceId, job: JobKey) {
        let Engine {
            instances,
            parents,
            cx,
            ..
        } = self;
        cx.jobs.arrive(job);
        if cx.jobs[job].is_cut_short() {
            cx.jobs.end(job, &mut cx.out);
        } else if instances[at].state() != InstanceState::Up {
            instances[at].hold_until_up(job, cx);
        } else if parents.must_divert(at, job, instances, cx) {
            parents.divert(at, job, instances, cx);
        } else if instances[at].is_leaf() {
            self.ingest(at, job);
        } else {
            parents.receive(at, job, instances, cx);
        }
    }

    /// The job enters the ingest stage of the instance that is to run it, once a client has submitted it.
    #[inline]
    fn ingest(&mut self, at: InstanceId, job: JobKey) {
        if world::needs_client(at, Work::Job(job), &self.cx) {
            self.submitters.submit(at, Work::Job(job), &mut self.cx);
        } else {
            self.instances[at].ingest(job, &mut self.cx);
        }
        self.report_unless_reviewed(at);
    }

    /// The job has been ingested. The instance's next review will try to place it.
    #[inline(always)]
    fn enqueue(&mut self, at: InstanceId, job: JobKey) {
        let Engine {
            instances,
            parents,
            cx,
            ..
        } = self;
        cx.out.tell(Fact::Ingested { at });
        self.reviews.book(at);
        let is_wide = !instances[at].is_leaf();
        if is_wide {
            parents.withdraw(at, job, cx);
        }
        if cx.jobs[job].is_cut_short() {
            cx.jobs.end(job, &mut cx.out);
        } else if parents.must_divert(at, job, instances, cx) {
            parents.divert(at, job, instances, cx);
        } else {
            cx.jobs.enqueue(job, &mut cx.out);
            instances[at].enqueue(job, cx);
            if is_wide {
                parents.note_queued(at, job, cx);
            }
        }
    }

    /// The job has its resources, and is in the schedule stage until that decision has been paid for.
    #[inline]
    fn occupy_nodes(&mut self, at: InstanceId, job: JobKey) {
        let (instance, cx) = (&self.instances[at], &self.cx);
        if !instance.is_leaf() {
            self.parents.note_allocated(at, job, cx);
        }
        self.nodes.occupy(job, instance.matcher(), cx);
        self.outages.note_progress();
        if let Some(resizing) = &mut self.resizing {
            resizing.occupy(job, instance, cx);
        }
    }

    /// A thread has done its part of a stage, and goes on to the stage's backlog.
    #[inline(always)]
    fn end_service(&mut self, at: InstanceId, stage: Stage, work: Work) {
        if stage == Stage::Schedule {
            self.reviews.book(at);
        }
        self.instances[at].free_thread(stage);
        self.await_delay(at, stage, work);
        self.serve_backlog(at, stage);
    }

    /// Work has had its CPU time, and passes the stage once the stage's delay is over.
    #[inline(always)]
    fn await_delay(&mut self, at: InstanceId, stage: Stage, work: Work) {
        match self.instances[at].draw_delay(stage, work, &mut self.cx) {
            Some(Delay::ZERO) => self.pass_on(at, stage, work),
            Some(delay) => (self.cx.out).after(delay, Event::WorkPassed { at, stage, work }),
            None => {}
        }
    }

    /// Hands work to whatever comes after a stage. A child passes its parent's stages as a job does.
    #[inline(always)]
    fn pass_on(&mut self, at: InstanceId, stage: Stage, work: Work) {
        let Engine {
            instances,
            parents,
            cx,
            ..
        } = self;
        match (stage, work) {
            (Stage::Ingest, Work::Job(job)) => self.enqueue(at, job),
            (Stage::Schedule, Work::Job(job)) => {
                cx.out.tell(Fact::JobScheduled(&cx.jobs[job]));
                instances[at].enter(Stage::Launch, work, cx);
            }
            (Stage::Launch, Work::Job(job)) => self.start(at, job),
            (Stage::Release, Work::Job(job)) => self.release(at, job),

            (Stage::Ingest, Work::Child(child)) => {
                self.reviews.book(at);
                instances[at].enqueue_child(child);
            }
            (Stage::Schedule, Work::Child(_)) => instances[at].enter(Stage::Launch, work, cx),
            (Stage::Launch, Work::Child(child)) => instances[child].boot(cx),
            (Stage::Release, Work::Child(child)) => {
                instances[child].exit(cx);
                parents.release_child(at, child, instances[at].state(), cx);
            }

            (Stage::Start, _) => self.come_up(at),
            (Stage::Shutdown, _) => match cx.tree[at].parent {
                Some(parent) => instances[parent].enter(Stage::Release, Work::Child(at), cx),
                None => {
                    instances[at].exit(cx);
                    self.end = Some(Ok(()));
                }
            },
            (_, Work::Own) => unreachable!("only jobs and children pass these stages"),
        }
    }

    /// The job has been launched, and runs until `JobFinished`.
    #[inline(always)]
    fn start(&mut self, at: InstanceId, job: JobKey) {
        let cx = &mut self.cx;
        if cx.jobs[job].is_cut_short() {
            return self.stop(at, job);
        }
        let start = self.nodes.begin_run(job, &self.instances[at], cx);
        if !cx.jobs.has_task_rules() {
            return cx.jobs.start(job, start, &mut cx.out);
        }
        self.start_tasks(at, job, start);
    }

    /// As `start`, for a job that may be a bundle, or may have too little time left.
    #[inline(never)]
    fn start_tasks(&mut self, at: InstanceId, job: JobKey, start: Time) {
        let task_cpu = self.instances[at].costs().bundle.task_cpu;
        if !(self.cx.jobs).start_tasks(job, start, task_cpu, &mut self.cx.out) {
            self.cx.out.send(Event::JobKilled { at, job });
        }
    }

    /// The job's processes are gone, and it enters the release stage.
    #[inline(always)]
    fn stop(&mut self, at: InstanceId, job: JobKey) {
        self.cx.jobs.stop(job, &mut self.cx.out);
        if let Some(next) = self.instances[at].next_job() {
            prefetch(&self.cx.jobs[next]);
        }
        self.instances[at].enter(Stage::Release, Work::Job(job), &mut self.cx);
    }

    /// The job has passed the release stage. It ends, or after a failure may start over.
    #[inline(always)]
    fn release(&mut self, at: InstanceId, job: JobKey) {
        let (instance, cx) = (&mut self.instances[at], &mut self.cx);
        instance.count_release();
        if !instance.is_leaf() {
            self.parents.note_released(at, job, cx);
        }
        self.nodes.vacate(job, cx.out.now());
        (cx.jobs).release(job, instance.matcher(), &cx.requests, &mut cx.out);
        if cx.jobs.will_requeue(job) {
            if cx.jobs.is_bundle(job) {
                self.end_tasks(at, job);
            }
            self.cx.jobs.requeue(job, &mut self.cx.out);
        } else {
            self.end_job(at, job);
        }
    }

    /// Records the job, frees its resources and the jobs that depend on it, and forgets it.
    #[inline]
    fn end_job(&mut self, at: InstanceId, job: JobKey) {
        self.reviews.book(at);
        let cx = &mut self.cx;
        if cx.jobs.is_bundle(job) {
            self.end_tasks(at, job);
        } else {
            let ended = (cx.jobs).view(job, self.instances[at].matcher(), &cx.requests);
            cx.out.tell(Fact::JobEnded(ended));
        }
        self.free_resources(at, job);
        self.parents.send_notice(at, job, &mut self.cx);
        self.arrivals.retire(job, &mut self.cx);
    }

    /// Records the tasks of a bundle that are not to be tried again, and frees the jobs that depend on them.
    #[inline(never)]
    fn end_tasks(&mut self, at: InstanceId, job: JobKey) {
        let cx = &mut self.cx;
        let bundle = (cx.jobs).view(job, self.instances[at].matcher(), &cx.requests);
        Jobs::record_tasks(&bundle, &mut cx.out, |ordinal, fate, out| {
            self.arrivals.note_end(ordinal, fate, out)
        });
    }

    #[inline(always)]
    fn free_resources(&mut self, at: InstanceId, job: JobKey) {
        let (instance, cx) = (&mut self.instances[at], &mut self.cx);
        if let Some(resizing) = &mut self.resizing {
            resizing.vacate(job, instance, cx);
        }
        if let Some(holding) = cx.jobs.take_holding(job) {
            instance.free_resources(holding, cx.jobs[job].ordinal(), cx.out.now());
        }
    }

    /// Puts a stage's free threads to work.
    #[inline(always)]
    fn serve_backlog(&mut self, at: InstanceId, stage: Stage) {
        self.settle();
        while self.instances[at].can_serve_backlog(stage) {
            self.instances[at].serve_next(stage, &mut self.cx);
            self.settle();
        }
    }

    /// A client has done its part, and the work is to be ingested.
    fn finish_submission(&mut self, owner: InstanceId, work: Work) {
        self.submitters.finish(owner, work, &mut self.cx);
        if let Work::Job(job) = work {
            let at = self.cx.jobs[job].instance();
            self.instances[at].ingest(job, &mut self.cx);
            self.report_unless_reviewed(at);
        } else {
            self.instances[owner].enter(Stage::Ingest, work, &mut self.cx);
        }
    }

    #[inline(never)]
    fn submit_child(&mut self, at: InstanceId, child: InstanceId) {
        self.instances[child].take_cores(&mut self.cx);
        self.parents.retry(at);
        if world::needs_client(at, Work::Child(child), &self.cx) {
            self.submitters.submit(at, Work::Child(child), &mut self.cx);
        } else {
            self.instances[at].enter(Stage::Ingest, Work::Child(child), &mut self.cx);
        }
    }

    /// An instance has started. It starts its children, and takes in the jobs that came early.
    #[inline(never)]
    fn come_up(&mut self, at: InstanceId) {
        self.reviews.book(at);
        let inbox = self.instances[at].come_up(&mut self.cx);
        self.settle();
        if !self.instances[at].is_leaf() {
            (self.parents).start_children(at, self.instances[at].ledger(), &mut self.cx);
            self.settle();
        }
        for &job in inbox.iter().take(PREFETCHED_JOBS) {
            prefetch(&self.cx.jobs[job]);
        }
        for (index, &job) in inbox.iter().enumerate() {
            if let Some(&coming) = inbox.get(index + PREFETCHED_JOBS) {
                prefetch(&self.cx.jobs[coming]);
            }
            self.arrive(at, job);
            self.settle();
        }
        // Its parent may have been waiting for this, to close.
        if let Some(parent) = self.cx.tree[at].parent
            && self.is_done(parent)
        {
            self.reviews.book(parent);
        }
    }
}

fn elastic(resizing: &mut Option<Box<super::Resizing>>) -> &mut super::Resizing {
    resizing.as_mut().expect("only an elastic tree resizes")
}
