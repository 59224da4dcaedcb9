//! One parent's router, the loads that it has heard of, and the jobs that it has not yet passed down.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    ops::Bound::{Excluded, Unbounded},
};

use hiersim_base::time::Time;
use hiersim_resource::matcher::Matcher;
use rand_pcg::Pcg64Mcg;

use super::{
    drain::Drainer,
    fit::Fit,
    lanes::{Lane, Lanes},
    wide::{Head, Hold, Holds, LineId},
};
use crate::{
    policy::{DEVICE_TYPES, MemoryUnit, PolicyError, PolicyInstance},
    queue::{JobKey, WaitingJob},
    routing::{Child, Children, Handover, Router, Routing},
    simulator::{
        context::Context,
        events::Event,
        ids::{InstanceId, Rank},
        instance::Instances,
        tree::Tree,
    },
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
    /// The wide jobs behind which unrouted jobs were last held.
    holds: Holds,
    /// Whether a child may have become able to take an unrouted job since they were last offered.
    may_route_more: bool,
    /// Whether the router has kept a job that a child could have taken.
    is_withholding: bool,
    /// `None` until a job comes, and for good without `accepts` or partitions.
    lanes: Option<Box<Lanes>>,
    routing: Routing,
    introduction: PolicyInstance,
}

/// How far one round of offers has gone through the unrouted jobs.
pub(in crate::simulator) struct Offers {
    last: Option<Rank>,
    is_over: bool,
    /// Whether the unrouted jobs may have changed, so that a wide job may have its turn.
    pub(in crate::simulator) has_news: bool,
}

impl Dispatcher {
    pub(super) fn new(
        at: InstanceId,
        introduction: PolicyInstance,
        tree: &Tree,
        instances: &Instances,
    ) -> Dispatcher {
        let (routing, unit) = (&tree[at].settings.routing, introduction.memory_unit);
        let child = |id| Child {
            nodes: tree[id].nodes,
            cores: tree[id].cores,
            cores_up: instances[id].cores_up(tree[id].cores),
            leaves: tree[id].leaves,
            load: 0,
            devices: if routing.is_built_in() {
                [0; 2]
            } else {
                devices_of(instances[id].matcher(), unit)
            },
            device_load: [0; 2],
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
            holds: Holds::new(),
            may_route_more: false,
            is_withholding: false,
            lanes: None,
            routing: routing.clone(),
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

    fn lane_of(&self, key: JobKey, cx: &Context) -> Option<(&Lanes, usize)> {
        let lanes = self.lanes.as_deref()?;
        Some((lanes, lanes.find(cx.jobs.request(key), cx)?))
    }

    fn line_of(&self, key: JobKey, cx: &Context) -> LineId {
        LineId::of(cx.jobs.request(key), self.at, cx)
    }

    /// The first unrouted job that a wide one must let go first, if it ranks after it.
    pub(super) fn first_rival(
        &self,
        wide: JobKey,
        drainer: &Drainer,
        cx: &Context,
    ) -> Option<Rank> {
        let Some((lanes, own)) = self.lane_of(wide, cx) else {
            return self.unrouted.keys().next().copied();
        };
        let head = Head {
            line: self.line_of(wide, cx),
            job: wide,
        };
        let is_rival = |&(rank, lane): &(Rank, &Lane)| {
            // Only a pause in the wide jobs restarts a child.
            let is_stalled = || !lane.by_load().any(|child| drainer.is_at_work(child));
            let shares_a_child = lane.shares_a_child_with(&lanes[own]);
            let Some(line) = self.line_apart_from(head.line, rank, cx) else {
                return shares_a_child || is_stalled();
            };
            // A pause is of no use while wide jobs have the job's own nodes. Nor may a drain that
            // has begun be called off for the stall that it causes, or it would never end.
            shares_a_child
                && is_stalled()
                && !drainer.wide.is_taken_before(line, rank, cx)
                && drainer.wide.has_place(head, cx) != Some(true)
        };
        let firsts = lanes.first_unrouted(head.line.section);
        firsts.filter(is_rival).map(|(rank, _)| rank).min()
    }

    /// That of an unrouted job in the same section, if it can use none of a line's nodes.
    fn line_apart_from(&self, line: LineId, unrouted: Rank, cx: &Context) -> Option<LineId> {
        let own = (line.partition > 0).then(|| self.line_of(self.unrouted[&unrouted], cx));
        own.filter(|own| !own.overlaps(line, cx))
    }

    /// Whether an unrouted job that can use none of a line's nodes could go to a child.
    pub(super) fn has_other_use_for(&self, child: usize, line: LineId, cx: &Context) -> bool {
        self.lanes().is_some_and(|lanes| {
            lanes.first_unrouted(line.section).any(|(rank, lane)| {
                lane.has_child(child) && self.line_apart_from(line, rank, cx).is_some()
            })
        })
    }

    /// Whether one of these holds is on a job, as it could delay a wide one that ranks before it.
    pub(super) fn is_held(&self, key: JobKey, holds: &[Hold], cx: &Context) -> bool {
        if holds.is_empty() {
            return false;
        }
        let (rank, line) = (cx.jobs[key].rank(), self.line_of(key, cx));
        let first = holds.partition_point(|hold| hold.line.section < line.section);
        let mut holds = (holds[first..].iter()).take_while(|it| it.line.section == line.section);
        holds.any(|hold| {
            hold.rank < rank
                && hold.is_on_others != line.overlaps(hold.line, cx)
                && (self.lane_of(key, cx)).is_none_or(|(lanes, lane)| {
                    lanes.has_wide_rival(lane, hold.line, hold.rank..rank)
                })
        })
    }

    /// A wide job has begun or ceased to wait at the parent.
    pub(super) fn note_wide(&mut self, key: JobKey, is_waiting: bool, cx: &Context) {
        if let Some(lanes) = &mut self.lanes
            && let Some(lane) = lanes.find(cx.jobs.request(key), cx)
        {
            let place = (LineId::of(cx.jobs.request(key), self.at, cx), lane);
            if is_waiting {
                lanes.add_wide(place, cx.jobs[key].rank());
            } else {
                lanes.remove_wide(place, cx.jobs[key].rank());
                self.may_route_more |= !self.unrouted.is_empty();
            }
        }
    }

    /// For each job, before it is routed, held or kept.
    pub(super) fn open_lane(&mut self, request: u32, instances: &Instances, cx: &Context) {
        if cx.requests.has_lanes() {
            let lanes = self.lanes.get_or_insert_default();
            lanes.open(request, (self.at, &self.children), instances, cx);
        }
    }

    pub(super) fn lanes(&self) -> Option<&Lanes> {
        self.lanes.as_deref()
    }

    pub(super) fn id(&self, position: usize) -> InstanceId {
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
        // A user's router knows the children by their real positions.
        let lanes = self
            .lanes
            .as_deref_mut()
            .filter(|_| self.routing.is_built_in());
        let answer = match lanes.and_then(|lanes| Some((lanes.find(request, cx)?, lanes))) {
            None => router.route(&job, &mut children, cx.out.now()),
            Some((lane, lanes)) => {
                let make_router = || self.routing.router(&self.introduction);
                lanes[lane].route(&job, &mut children, cx.out.now(), make_router)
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
        cx.jobs.assign(key, child, &mut cx.out);
        if self.hears_notices() {
            let cores = cx.requests.needs(cx.jobs.request(key)).cores;
            self.change_load(child, cores.max(1).into(), cx);
            if !self.routing.is_built_in() {
                self.change_device_load(child, &cx.describe(key), 1);
            }
            let (position, pulls) = (self.position(child), self.handover == Handover::Pull);
            if let Some(lanes) = &mut self.lanes
                && let Some(lane) = lanes.find(cx.jobs.request(key), cx)
            {
                lanes.count_in(lane, position, &cx.describe(key), pulls);
            }
        }
    }

    /// The parent has heard that a job has ended in a child, or has taken it back.
    pub(super) fn hear(&mut self, child: InstanceId, job: &WaitingJob, cx: &mut Context) {
        if self.hears_notices() {
            self.change_load(child, -i64::from(job.cores.max(1)), cx);
            if !self.routing.is_built_in() {
                self.change_device_load(child, job, -1);
            }
            let (child, now) = (self.position(child), cx.out.now());
            if let Some(lanes) = &mut self.lanes {
                lanes.count_out(child, job, self.handover == Handover::Pull);
            }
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
        if let Some(lanes) = &mut self.lanes {
            lanes.update(position, *child, self.handover == Handover::Pull);
        }
        if change < 0 || self.handover == Handover::Steal {
            cx.out.send(Event::LoadChanged { at: self.at });
        }
    }

    fn change_device_load(&mut self, id: InstanceId, job: &WaitingJob, sign: i64) {
        let position = self.position(id);
        let loads = &mut self.children[position].device_load;
        for (load, asked) in loads.iter_mut().zip([job.gpus, job.memory_mb]) {
            *load = load.saturating_add_signed(sign * i64::from(asked));
        }
    }

    /// A time has come that the router asked for.
    pub(super) fn wake_router(&mut self, now: Time) {
        if let Some(Err(error)) = self.router.as_mut().map(|router| router.woken(now)) {
            self.fail(&error);
        }
        self.retry();
    }

    pub(super) fn set_cores_up(&mut self, id: InstanceId, cores: u32) {
        let position = self.position(id);
        self.children[position].cores_up = cores;
        if let Some(lanes) = &mut self.lanes {
            lanes.update(position, self.children[position], false);
        }
    }

    pub(super) fn hold(&mut self, key: JobKey, cx: &mut Context) {
        cx.jobs.await_routing(key);
        self.unrouted.insert(cx.jobs[key].rank(), key);
        if let Some(lanes) = &mut self.lanes
            && let Some(lane) = lanes.find(cx.jobs.request(key), cx)
        {
            lanes.hold(lane, cx.jobs[key].rank(), self.handover == Handover::Pull);
        }
        cx.out.send(Event::JobHeld { at: self.at });
    }

    pub(super) fn forget(&mut self, key: JobKey, cx: &Context) {
        let rank = cx.jobs[key].rank();
        self.unrouted.remove(&rank);
        if let Some(lanes) = &mut self.lanes
            && let Some(lane) = lanes.find(cx.jobs.request(key), cx)
        {
            lanes.forget(lane, rank);
        }
        self.may_route_more = true;
    }

    /// Has the unrouted jobs offered again at the next review.
    pub(super) fn retry(&mut self) {
        self.may_route_more = true;
    }

    /// Whether jobs were held behind a wide job that is no longer the first to need that.
    pub(super) fn holds_too_much(&self, holds: &Holds) -> bool {
        let is_lifted = |old| holds.binary_search(old).is_err();
        !self.unrouted.is_empty() && self.holds.iter().any(is_lifted)
    }

    /// Jobs that one of the holds is on will not be offered.
    pub(super) fn begin_offers(&mut self, holds: Holds, cx: &Context) -> Offers {
        let has_news = std::mem::take(&mut self.may_route_more);
        let pulls = self.handover == Handover::Pull;
        let has_changed = has_news || self.holds_too_much(&holds);
        let is_withholding = !has_news && std::mem::take(&mut self.is_withholding);
        let is_worthwhile = has_changed || is_withholding || pulls;
        // Our own `pull` gives a lane the same answer until the load of one of its children changes.
        let is_steady =
            pulls && !has_changed && self.routing.is_built_in() && !cx.simulation.is_elastic();
        if let Some(lanes) = self.lanes.as_mut().filter(|_| is_worthwhile && !is_steady) {
            lanes.wake_all();
        }
        self.holds = holds;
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
        let (pulls, first) = (self.handover == Handover::Pull, self.first_child);
        while let Some(lanes) = &mut self.lanes {
            let (rank, lane) = lanes.next_offer(pulls)?;
            let key = self.unrouted[&rank];
            if self.is_held(key, &self.holds, cx) {
                continue;
            }
            let child = self.route(key, fit, random, instances, cx);
            let lanes = self.lanes.as_mut()?;
            let takes_work = |position| instances[InstanceId(first + position as u32)].takes_work();
            // Under `pull`, the child's new load has woken the lane.
            if !pulls && (child.is_some() || lanes[lane].by_load().any(takes_work)) {
                lanes.go_on(lane, rank);
            }
            if let Some(child) = child {
                lanes.forget(lane, rank);
                self.unrouted.remove(&rank);
                offers.has_news = true;
                return Some((child, key));
            }
        }
        while !offers.is_over {
            let mut later =
                (self.unrouted).range((offers.last.map_or(Unbounded, Excluded), Unbounded));
            let is_free = |&(_, &key): &(&Rank, &JobKey)| !self.is_held(key, &self.holds, cx);
            let (&rank, &key) = later.next().filter(is_free)?;
            if let Some(child) = self.route(key, fit, random, instances, cx) {
                self.unrouted.remove(&rank);
                offers.has_news = true;
                return Some((child, key));
            }
            // While all children drain for wide jobs, any number of others can be waiting.
            let takes_work = |child| instances[child].takes_work();
            offers.is_over = pulls || !cx.tree.children(self.at).any(takes_work);
            offers.last = Some(rank);
        }
        None
    }
}

/// The GPUs and the megabytes of an instance.
fn devices_of(matcher: &Matcher, unit: MemoryUnit) -> [u64; 2] {
    let (graph, catalog) = (matcher.graph(), matcher.catalog());
    let [gpus, memory] = DEVICE_TYPES.map(|name| {
        let places = graph.of_kind(catalog.machine.kind_named(name));
        places.map(|place| graph.size(catalog, place)).sum()
    });
    [gpus, unit.megabytes(memory)]
}
