//! All that parents do about their children: routing, stealing, draining, and the links between them.
//!
//! A parent reads its children, and changes them only by sending them events.

mod dispatch;
mod drain;
mod fit;
mod lanes;
mod links;
mod stealing;
mod stranding;
mod wide;

use std::{collections::BTreeMap, rc::Rc};

use dispatch::{Dispatcher, Offers};
use drain::Drainer;
use fit::Fit;
use hiersim_base::random::random_stream;
use hiersim_resource::{machine::VertexId, matcher::Grant};
use links::Links;
use rand_pcg::Pcg64Mcg;
use stealing::{Steal, WorkStealer};
pub(super) use wide::{Head, LineId};

use super::{
    context::Context,
    events::Event,
    ids::{ByInstance, InstanceId, InstanceState, JobHandle, Rank},
    instance::{Instance, Instances, Ledger},
    jobs::{Phase, Rejection},
};
use crate::{
    policy::PolicyHost,
    queue::{JobKey, WaitingJob},
    routing::Handover,
    settings::WideJobs,
};

pub(super) struct Parents {
    /// Both are `None` at a leaf.
    dispatchers: ByInstance<Option<Box<Dispatcher>>>,
    drainers: ByInstance<Option<Box<Drainer>>>,
    links: Links,
    fit: Fit,
    /// Jobs that a child of the root could run, if nodes came back.
    stranded: BTreeMap<Rank, JobKey>,
    routing_stream: Pcg64Mcg,
    /// Whether any parent wants to hear of ended jobs. If none does, no notice is sent.
    sends_notices: bool,
}

fn of_parent<T>(all: &mut ByInstance<Option<Box<T>>>, id: InstanceId) -> &mut T {
    all[id].as_mut().expect("the instance has children")
}

impl Parents {
    /// `shares` are those of all instances but the root, in order, or none if the tree is elastic.
    pub(super) fn new(
        shares: Vec<Grant>,
        instances: &Instances,
        host: &Rc<PolicyHost>,
        cx: &Context,
    ) -> Parents {
        let (tree, seed, mut shares) = (cx.tree, cx.simulation.seed, shares.into_iter());
        let (mut dispatchers, mut drainers) = (tree.map(|_| None), tree.map(|_| None));
        for id in tree.ids().filter(|&id| !instances[id].is_leaf()) {
            let mut introduction = tree.introduce(id, seed, (host, cx.requests.memory_unit));
            introduction.sleeper.is_routing = true;
            let children = &tree[id].children;
            dispatchers[id] = Some(Box::new(Dispatcher::new(id, introduction, tree, instances)));
            let shares = shares.by_ref().take(children.len());
            drainers[id] = Some(Box::new(Drainer::new(
                id,
                children,
                shares,
                instances[id].matcher(),
            )));
        }
        Parents {
            sends_notices: dispatchers
                .0
                .iter()
                .flatten()
                .any(|own| own.hears_notices()),
            dispatchers,
            drainers,
            links: Links::new(tree),
            fit: Fit::new(cx.simulation.machine.down_at_start()),
            stranded: BTreeMap::new(),
            routing_stream: random_stream(seed, "routing", 0),
        }
    }

    /// A job has arrived at a parent that is up. It is passed down, held, or kept as a wide job.
    #[inline]
    pub(super) fn receive(
        &mut self,
        at: InstanceId,
        job: JobKey,
        instances: &Instances,
        cx: &mut Context,
    ) {
        let (own, request) = (of_parent(&mut self.dispatchers, at), cx.jobs.request(job));
        if own.fits_a_child != Some(request) || !self.fit.is_all_up() {
            if !self.fit.some_child_can_run(at, request, instances, cx) {
                return cx.out.send(Event::JobKept { at, job });
            }
            own.fits_a_child = Some(request);
            own.open_lane(request, instances, cx);
        }
        let wide = &of_parent(&mut self.drainers, at).wide;
        if !wide.is_empty() && own.is_held(job, &wide.holds(Some(job), &instances[at], cx), cx) {
            own.retry();
        } else if own.handover() != Handover::Pull
            && let Some(child) =
                own.route(job, &mut self.fit, &mut self.routing_stream, instances, cx)
        {
            return self.links.carry_job(child, job, cx);
        }
        own.hold(job, cx);
    }

    /// Takes on a job that is too wide for any child, or rejects it.
    pub(super) fn keep(
        &mut self,
        at: InstanceId,
        job: JobKey,
        instances: &Instances,
        cx: &mut Context,
    ) {
        let request = cx.jobs.request(job);
        if cx.requests.is_restricted_at(request, at)
            && !self.fit.fits_together(at, request, instances, cx)
        {
            return cx
                .jobs
                .reject(job, Rejection::TooWideForItsChildren, &mut cx.out);
        }
        match cx.simulation.wide_jobs {
            WideJobs::Drain if cx.simulation.rejects_wide_jobs() => {
                cx.jobs.reject(job, Rejection::TaskTooWide, &mut cx.out)
            }
            WideJobs::Drain | WideJobs::Shrink => {
                let own = of_parent(&mut self.dispatchers, at);
                own.open_lane(request, instances, cx);
                own.note_wide(job, true, cx);
                let wide = &mut of_parent(&mut self.drainers, at).wide;
                wide.add_ingesting(job, cx);
                cx.out.send(Event::WideJobAccepted { at, job });
            }
            WideJobs::Reject => cx.jobs.reject(job, Rejection::TooWide, &mut cx.out),
        }
    }

    /// A wide job has joined the parent's queue.
    pub(super) fn note_queued(&mut self, at: InstanceId, job: JobKey, cx: &Context) {
        of_parent(&mut self.drainers, at).wide.add_queued(job, cx);
        of_parent(&mut self.dispatchers, at).note_wide(job, true, cx);
    }

    /// A wide job has been given its resources.
    pub(super) fn note_allocated(&mut self, at: InstanceId, job: JobKey, cx: &Context) {
        self.withdraw(at, job, cx);
        of_parent(&mut self.drainers, at).wide.count_start(job, cx);
    }

    /// A wide job has given them back.
    pub(super) fn note_released(&mut self, at: InstanceId, job: JobKey, cx: &Context) {
        of_parent(&mut self.drainers, at)
            .wide
            .count_release(job, cx);
        self.replan(at);
    }

    /// The job no longer waits at the instance to be routed, ingested or placed, if it did.
    pub(super) fn withdraw(&mut self, at: InstanceId, job: JobKey, cx: &Context) {
        if cx.jobs[job].phase() == Phase::Unrouted {
            of_parent(&mut self.dispatchers, at).forget(job, cx);
            self.stranded.remove(&cx.jobs[job].rank());
        } else if let Some(own) = &mut self.drainers[at] {
            own.wide.remove(job, cx);
            of_parent(&mut self.dispatchers, at).note_wide(job, false, cx);
        }
    }

    pub(super) fn has_unrouted(&self, at: InstanceId) -> bool {
        let is_holding = self.dispatchers[at]
            .as_ref()
            .is_some_and(|own| !own.unrouted().is_empty());
        is_holding || (at == InstanceId::ROOT && !self.stranded.is_empty())
    }

    pub(super) fn wake_router(&mut self, at: InstanceId, cx: &Context) {
        of_parent(&mut self.dispatchers, at).wake_router(cx.out.now());
    }

    /// A child has become able to take work.
    pub(super) fn retry(&mut self, at: InstanceId) {
        of_parent(&mut self.dispatchers, at).retry();
    }

    pub(super) fn begin_offers(&mut self, at: InstanceId, own: &Instance, cx: &Context) -> Offers {
        let holds = of_parent(&mut self.drainers, at).wide.holds(None, own, cx);
        of_parent(&mut self.dispatchers, at).begin_offers(holds, cx)
    }

    /// Finds the next unrouted job that a child can be given, and counts it there.
    pub(super) fn route_next(
        &mut self,
        at: InstanceId,
        offers: &mut Offers,
        instances: &Instances,
        cx: &mut Context,
    ) -> Option<(InstanceId, JobKey)> {
        let (fit, random) = (&mut self.fit, &mut self.routing_stream);
        of_parent(&mut self.dispatchers, at).route_next(offers, fit, random, instances, cx)
    }

    /// Whether scheduling has freed unrouted jobs that were held for a wide one.
    pub(super) fn holds_too_much(&mut self, at: InstanceId, own: &Instance, cx: &Context) -> bool {
        let holds = of_parent(&mut self.drainers, at).wide.holds(None, own, cx);
        of_parent(&mut self.dispatchers, at).holds_too_much(&holds)
    }

    /// Moves one job between two children, if the routing steals and that would help.
    pub(super) fn steal(
        &mut self,
        at: InstanceId,
        last: Option<Steal>,
        instances: &Instances,
        cx: &mut Context,
    ) -> Option<Steal> {
        let (dispatchers, fit) = (&self.dispatchers, &mut self.fit);
        let own = dispatchers[at]
            .as_deref()
            .filter(|own| own.handover() == Handover::Steal)?;
        WorkStealer {
            at,
            own,
            dispatchers,
            instances,
            fit,
        }
        .steal(last, cx)
    }

    /// Counts a job at a child of the parent that has it, without sending it there yet.
    pub(super) fn assign(&mut self, child: InstanceId, job: JobKey, cx: &mut Context) {
        of_parent(&mut self.dispatchers, cx.jobs[job].instance()).assign(child, job, cx);
    }

    /// A job has come back from a child, whose load falls.
    pub(super) fn take_back(&mut self, child: InstanceId, job: JobKey, cx: &mut Context) {
        if let Some(parent) = cx.tree[child].parent {
            of_parent(&mut self.dispatchers, parent).hear(child, &cx.describe(job), cx);
        }
    }

    pub(super) fn carry_job(&mut self, child: InstanceId, job: JobKey, cx: &mut Context) {
        self.links.carry_job(child, job, cx);
    }

    /// Passes a cancellation on towards its job.
    pub(super) fn carry_cancellation(&mut self, at: InstanceId, job: JobHandle, cx: &mut Context) {
        self.links.carry_cancellation(at, job, cx);
    }

    /// Tells the instances above `from`, one after another, that a job has ended.
    #[inline]
    pub(super) fn send_notice(&mut self, from: InstanceId, job: JobKey, cx: &mut Context) {
        if self.sends_notices {
            self.pass_notice(from, &cx.describe(job), cx);
        }
    }

    fn pass_notice(&mut self, from: InstanceId, job: &WaitingJob, cx: &mut Context) {
        if !self.links.carry_notice(from, job, cx) {
            self.hear_notice(from, job, cx);
        }
    }

    fn hear_notice(&mut self, from: InstanceId, job: &WaitingJob, cx: &mut Context) {
        if let Some(parent) = cx.tree[from].parent {
            of_parent(&mut self.dispatchers, parent).hear(from, job, cx);
            self.pass_notice(parent, job, cx);
        }
    }

    /// Sends what waits to cross the link between a child and its parent.
    #[inline]
    pub(super) fn send_batches(&mut self, child: InstanceId, cx: &mut Context) {
        self.links.send_batches(child, cx);
    }

    pub(super) fn deliver_orders(&mut self, child: InstanceId, cx: &mut Context) {
        self.links.deliver_orders(child, cx);
    }

    pub(super) fn deliver_notices(&mut self, child: InstanceId, cx: &mut Context) {
        (self.links.take_notices(child).iter()).for_each(|job| self.hear_notice(child, job, cx));
    }

    /// Wide jobs submitted after this ordinal must let an unrouted job go first. `None` if all must.
    pub(super) fn youngest_eligible(
        &self,
        at: InstanceId,
        own: &Instance,
        cx: &Context,
    ) -> Option<u32> {
        let unrouted = self.dispatchers[at]
            .as_ref()
            .and_then(|own| own.unrouted().keys().next());
        let (Some(&first), Some(head)) = (unrouted, own.waiting().front()) else {
            return Some(u32::MAX);
        };
        (self.is_eligible(at, head.key, cx)).then_some(first.1.max(head.job.id))
    }

    /// Whether no job that could go to the same children ranks before it and is still unrouted.
    fn is_eligible(&self, at: InstanceId, wide: JobKey, cx: &Context) -> bool {
        let own = self.dispatchers[at]
            .as_ref()
            .zip(self.drainers[at].as_ref());
        let first = own.and_then(|(dispatcher, drainer)| dispatcher.first_rival(wide, drainer, cx));
        first.is_none_or(|first| cx.jobs[wide].rank() < first)
    }

    /// The wide jobs whose turn it is.
    pub(super) fn eligible_heads(&self, at: InstanceId, own: &Instance, cx: &Context) -> Vec<Head> {
        if own.waiting().is_empty() {
            return Vec::new();
        }
        let heads = (self.drainers[at].iter()).flat_map(|it| it.wide.heads(own, cx));
        heads
            .filter(|&it| self.is_eligible(at, it.job, cx))
            .collect()
    }

    /// The wide jobs that only those of other lines are ahead of, so that they may start out of turn.
    pub(super) fn overtakers(&self, at: InstanceId, own: &Instance, cx: &Context) -> Vec<JobKey> {
        let has_partitions = cx.requests.has_partitions();
        if (cx.tree[at].sections < 2 && !has_partitions) || cx.tree[at].settings.has_custom_policy {
            return Vec::new();
        }
        // With partitions, even the front job's turn can come with nothing to cause a pass.
        let front = own
            .waiting()
            .front()
            .filter(|_| !has_partitions)
            .map(|front| front.key);
        let jobs = (self.eligible_heads(at, own, cx).into_iter()).map(|head| head.job);
        jobs.filter(|&job| Some(job) != front).collect()
    }

    /// Drains children for the wide jobs whose turn it is, once the scheduler has nothing left to decide.
    pub(super) fn make_room(
        &mut self,
        at: InstanceId,
        heads: &[Head],
        mut own: Ledger,
        children: &[Instance],
        cx: &mut Context,
    ) {
        let dispatcher = of_parent(&mut self.dispatchers, at);
        of_parent(&mut self.drainers, at).make_room(heads, dispatcher, &mut own, children, cx);
    }

    /// In an elastic tree, in place of [`Parents::make_room`]: each of `heads` has had its plan, or found none.
    pub(super) fn note_plans(
        &mut self,
        at: InstanceId,
        heads: &[Head],
        has_place: impl Fn(Head) -> bool,
        cx: &Context,
    ) {
        let wide = &mut of_parent(&mut self.drainers, at).wide;
        wide.turn_to(heads);
        (heads.iter()).for_each(|&head| wide.note_plan(head, has_place(head), cx));
    }

    /// The parent's free resources have changed.
    fn replan(&mut self, at: InstanceId) {
        of_parent(&mut self.drainers, at).forget_plans();
    }

    pub(super) fn start_children(&mut self, at: InstanceId, mut own: Ledger, cx: &mut Context) {
        of_parent(&mut self.drainers, at).start_children(|_, _, _| true, own.matcher_mut(), cx);
    }

    /// Closes an instance that has had its last job, unless a child of it is still starting.
    #[inline(never)]
    pub(super) fn close(&self, at: InstanceId, instances: &Instances, cx: &mut Context) {
        let tree = cx.tree;
        let children = || tree.children(at);
        let is_starting = |child| instances[child].state() == InstanceState::Starting;
        if !children().rev().any(is_starting) {
            cx.out.send(Event::CloseOrdered { at });
            for at in children().filter(|&child| instances[child].state() == InstanceState::Up) {
                cx.out.send(Event::DrainOrdered { at });
            }
            self.shut_down_if_childless(at, cx);
        }
    }

    /// A child has exited, and has passed the release stage of its parent, whose state is `state`.
    pub(super) fn release_child(
        &mut self,
        at: InstanceId,
        child: InstanceId,
        state: InstanceState,
        cx: &mut Context,
    ) {
        of_parent(&mut self.drainers, at).count_exit(child);
        match state {
            InstanceState::Up => cx.out.send(Event::ShareReturned { at, child }),
            // Nothing can use the share any more, so the ledger can stay as it is.
            InstanceState::Closing => self.shut_down_if_childless(at, cx),
            InstanceState::Stopped | InstanceState::Starting | InstanceState::Stopping => {}
        }
    }

    pub(super) fn take_back_share(&mut self, at: InstanceId, child: InstanceId, mut own: Ledger) {
        of_parent(&mut self.drainers, at).take_back_share(child, own.matcher_mut());
        own.resources_changed();
    }

    fn shut_down_if_childless(&self, at: InstanceId, cx: &mut Context) {
        if self.drainers[at]
            .as_deref()
            .is_none_or(Drainer::have_all_exited)
        {
            cx.out.send(Event::ShutdownOrdered { at });
        }
    }

    /// The instance has just learnt that one of its nodes has gone down or come back.
    pub(super) fn set_down(
        &mut self,
        at: InstanceId,
        node: VertexId,
        is_down: bool,
        instance: &Instance,
        cx: &Context,
    ) {
        self.fit.set_down(at, node, is_down);
        if let Some(parent) = cx.tree[at].parent {
            of_parent(&mut self.dispatchers, parent)
                .set_cores_up(at, instance.cores_up(cx.tree[at].cores));
        }
        if !instance.is_leaf() {
            self.retry(at);
            self.replan(at);
        }
    }

    /// The node is down, and will never come back.
    pub(super) fn retire(&mut self, node: VertexId) {
        self.fit.retire(node);
    }
}
