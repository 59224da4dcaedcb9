//! One parent's router, the loads that it has heard of, and the jobs that it has not yet passed down.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    ops::Bound::{Excluded, Unbounded},
};

use rand_pcg::Pcg64Mcg;

use super::{
    fit::Fit,
    lanes::{Lane, PullQueues},
};
use crate::{
    engine::{
        context::Context,
        events::Event,
        ids::{InstanceId, Rank},
        instance::Instances,
        jobs::Phase,
        tree::Tree,
    },
    policy::{PolicyError, PolicyInstance},
    queue::{JobKey, WaitingJob},
    routing::{Child, Children, Handover, Router, Routing},
};

pub(super) struct Dispatcher {
    at: InstanceId,
    first_child: u32,
    /// `None` once it has failed.
    router: Option<Box<dyn Router>>,
    handover: Handover,
    children: Vec<Child>,
    /// The last request that was found to, with everything up.
    pub(super) fits_a_child: Option<u32>,
    /// Pressures and positions. Empty under [`Handover::Blind`].
    by_load: BTreeSet<(u64, usize)>,
    /// Jobs that some child could run, and that none has been given yet.
    unrouted: BTreeMap<Rank, JobKey>,
    /// The wide job behind which unrouted jobs were last held.
    held_from: Option<Rank>,
    /// Whether a child may have become able to take an unrouted job since they were last offered.
    may_route_more: bool,
    /// Whether the router has kept a job that a child could have taken.
    is_withholding: bool,
    /// Both stay empty unless children accept different jobs. A lane is made for a blind router.
    lanes: BTreeMap<u32, Lane>,
    pull_queues: PullQueues,
    routing: Routing,
    introduction: PolicyInstance,
}

/// How far one round of offers has gone through the unrouted jobs.
pub(in crate::engine) struct Offers {
    last: Option<Rank>,
    is_over: bool,
    /// Whether the unrouted jobs may have changed, so that a wide job may have its turn.
    pub(in crate::engine) has_news: bool,
}

impl Dispatcher {
    pub(super) fn new(
        at: InstanceId,
        introduction: PolicyInstance,
        tree: &Tree,
        instances: &Instances,
    ) -> Dispatcher {
        let child = |id| Child {
            cores: tree[id].cores,
            cores_up: instances[id].cores_up(tree[id].cores),
            leaves: tree[id].leaves,
            load: 0,
        };
        let mut dispatcher = Dispatcher {
            at,
            first_child: tree[at].children.start,
            router: None,
            handover: Handover::Blind,
            children: tree.children(at).map(child).collect(),
            fits_a_child: None,
            by_load: BTreeSet::new(),
            unrouted: BTreeMap::new(),
            held_from: None,
            may_route_more: false,
            is_withholding: false,
            lanes: BTreeMap::new(),
            pull_queues: PullQueues::default(),
            routing: tree[at].role.routing.clone(),
            introduction,
        };
        match dispatcher.routing.router(&dispatcher.introduction) {
            Ok(router) => {
                (dispatcher.handover, dispatcher.router) = (router.handover(), Some(router))
            }
            Err(error) => dispatcher.fail(&error),
        }
        if dispatcher.hears_notices() {
            dispatcher.by_load = (0..dispatcher.children.len())
                .map(|child| (0, child))
                .collect();
        }
        dispatcher
    }

    /// Fails the run. Until the engine sees that, every job is left unrouted.
    #[cold]
    pub(super) fn fail(&mut self, error: &PolicyError) {
        self.router = None;
        let what = format!("routing `{}`", self.routing);
        self.introduction
            .host
            .fail(&what, &self.introduction.name, error);
    }

    pub(super) fn hears_notices(&self) -> bool {
        self.handover != Handover::Blind
    }

    pub(super) fn handover(&self) -> Handover {
        self.handover
    }

    pub(super) fn unrouted(&self) -> &BTreeMap<Rank, JobKey> {
        &self.unrouted
    }

    pub(super) fn child(&self, id: InstanceId) -> &Child {
        &self.children[self.position(id)]
    }

    /// The least loaded first.
    pub(super) fn by_load(&self) -> impl DoubleEndedIterator<Item = InstanceId> {
        self.by_load.iter().map(|&(_, child)| self.id(child))
    }

    fn id(&self, position: usize) -> InstanceId {
        InstanceId(self.first_child + position as u32)
    }

    fn position(&self, id: InstanceId) -> usize {
        (id.0 - self.first_child) as usize
    }

    /// Asks the router for a child, and counts the job there.
    #[inline(always)]
    pub(super) fn route(
        &mut self,
        key: JobKey,
        fit: &mut Fit,
        random: &mut Pcg64Mcg,
        instances: &Instances,
        cx: &mut Context,
    ) -> Option<InstanceId> {
        let (job, request, first) = (cx.describe(key), cx.jobs.request(key), self.first_child);
        // The router has mostly just asked about the child that it chooses.
        let last_able = Cell::new(None);
        let mut can_take = |child: usize| {
            let id = InstanceId(first + child as u32);
            let is_able = fit.can_take(id, request, instances, cx);
            last_able.set(is_able.then_some(child));
            is_able
        };
        let mut children = Children {
            all: &self.children,
            by_load: &self.by_load,
            can_take: &mut can_take,
            random,
            pull_depth: cx.simulation.pull_depth,
        };
        let router = self.router.as_mut()?;
        let answer = match cx.requests.has_audiences() && self.handover == Handover::Blind {
            false => router.route(&job, &mut children, cx.out.now()),
            true => {
                let open = |&child: &usize| {
                    cx.requests
                        .may_go_to(request, InstanceId(first + child as u32))
                };
                let lane = match self.lanes.entry(cx.requests.needs(request).audience) {
                    Entry::Occupied(known) => Ok(known.into_mut()),
                    Entry::Vacant(new) => (self.routing.router(&self.introduction))
                        .map(|router| new.insert(Lane::new(router, children.all, open))),
                };
                lane.and_then(|lane| lane.route(&job, &mut children, cx.out.now()))
            }
        };
        let count = self.children.len();
        match answer {
            Ok(Some(child))
                if child < count && (last_able.get() == Some(child) || can_take(child)) =>
            {
                self.assign(self.id(child), key, cx);
                return Some(self.id(child));
            }
            Ok(None) => {
                self.is_withholding = self.is_withholding
                    || self.handover == Handover::Pull
                    || (0..count).any(can_take)
            }
            Ok(Some(child)) => {
                let name = cx.jobs.name(key);
                self.fail(
                    &format!("it chose child {child} of {count}, which cannot take job {name}")
                        .into(),
                );
            }
            Err(error) => self.fail(&error),
        }
        None
    }

    #[inline(always)]
    pub(super) fn assign(&mut self, child: InstanceId, key: JobKey, cx: &mut Context) {
        cx.jobs[key].phase = Phase::Arriving;
        cx.count_in(child, key);
        if self.hears_notices() {
            let cores = cx.requests.needs(cx.jobs.request(key)).cores;
            self.change_load(child, cores.max(1).into(), cx);
        }
    }

    /// The parent has heard that a job has ended in a child, or has taken it back.
    pub(super) fn hear(&mut self, child: InstanceId, job: &WaitingJob, cx: &mut Context) {
        if self.hears_notices() {
            self.change_load(child, -i64::from(job.cores.max(1)), cx);
            let (child, now) = (self.position(child), cx.out.now());
            if let Some(Err(error)) = self
                .router
                .as_mut()
                .map(|router| router.left(job, child, now))
            {
                self.fail(&error);
            }
        }
    }

    fn change_load(&mut self, id: InstanceId, change: i64, cx: &mut Context) {
        let position = self.position(id);
        let child = &mut self.children[position];
        self.by_load.remove(&(child.pressure(0), position));
        child.load = child.load.saturating_add_signed(change);
        self.by_load.insert((child.pressure(0), position));
        if change < 0 || self.handover == Handover::Steal {
            cx.out.send(Event::LoadChanged { at: self.at });
        }
    }

    pub(super) fn set_cores_up(&mut self, id: InstanceId, cores: u32) {
        let position = self.position(id);
        self.children[position].cores_up = cores;
    }

    pub(super) fn hold(&mut self, key: JobKey, cx: &mut Context) {
        cx.jobs[key].phase = Phase::Unrouted;
        self.unrouted.insert(cx.jobs[key].rank(), key);
        if cx.requests.has_audiences() && self.handover == Handover::Pull {
            let audience = cx.requests.needs(cx.jobs.request(key)).audience;
            self.pull_queues.add(audience, cx.jobs[key].rank());
        }
        cx.out.send(Event::JobHeld { at: self.at });
    }

    pub(super) fn forget(&mut self, rank: Rank) {
        self.unrouted.remove(&rank);
        self.may_route_more = true;
    }

    /// Has the unrouted jobs offered again at the next review.
    pub(super) fn retry(&mut self) {
        self.may_route_more = true;
    }

    /// Whether jobs were held behind a wide job that is no longer the first to need that.
    pub(super) fn holds_too_much(&self, first_unplanned: Option<Rank>) -> bool {
        !self.unrouted.is_empty() && self.held_from.is_some() && self.held_from != first_unplanned
    }

    /// Jobs that rank after `first_unplanned` will not be offered.
    pub(super) fn begin_offers(&mut self, first_unplanned: Option<Rank>) -> Offers {
        let has_news = std::mem::take(&mut self.may_route_more);
        let is_worthwhile = has_news
            || std::mem::take(&mut self.is_withholding)
            || self.handover == Handover::Pull
            || self.holds_too_much(first_unplanned);
        self.held_from = first_unplanned;
        Offers {
            last: None,
            is_over: !is_worthwhile,
            has_news,
        }
    }

    /// Offers unrouted jobs in order, until a child is given one.
    pub(super) fn route_next(
        &mut self,
        offers: &mut Offers,
        fit: &mut Fit,
        random: &mut Pcg64Mcg,
        instances: &Instances,
        cx: &mut Context,
    ) -> Option<(InstanceId, JobKey)> {
        if cx.requests.has_audiences() && self.handover == Handover::Pull && !offers.is_over {
            let (heads, held_from) = (self.pull_queues.heads(&self.unrouted), self.held_from);
            let mut free = heads
                .into_iter()
                .filter(|&(rank, _)| held_from.is_none_or(|wide| rank < wide));
            let (rank, key, child) = free.find_map(|(rank, key)| {
                Some((rank, key, self.route(key, fit, random, instances, cx)?))
            })?;
            self.unrouted.remove(&rank);
            offers.has_news = true;
            return Some((child, key));
        }
        while !offers.is_over {
            let mut later =
                (self.unrouted).range((offers.last.map_or(Unbounded, Excluded), Unbounded));
            let is_free = |&(&rank, _): &(&Rank, _)| self.held_from.is_none_or(|wide| rank < wide);
            let (&rank, &key) = later.next().filter(is_free)?;
            if let Some(child) = self.route(key, fit, random, instances, cx) {
                self.unrouted.remove(&rank);
                offers.has_news = true;
                return Some((child, key));
            }
            // While all children drain for wide jobs, any number of others can be waiting.
            let takes_work = |child| instances[child].takes_work();
            offers.is_over =
                self.handover == Handover::Pull || !cx.tree.children(self.at).any(takes_work);
            offers.last = Some(rank);
        }
        None
    }
}
