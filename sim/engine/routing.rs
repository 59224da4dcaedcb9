//! Sends each job down the tree, to a leaf or to the lowest instance that can hold it.

use std::collections::{BTreeMap, BTreeSet};

use rand::RngExt;

use super::{
    Engine, FinalState, Stage, WideJobs,
    drain::Plan,
    instance::{Instance, InstanceId, Instances, Life},
    jobs::{Phase, Rank},
    stages::Work,
};
use crate::{input::named_enum, queue::JobKey};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Routing {
    /// In turn, and in proportion to the children's cores.
    #[default]
    RoundRobin,
    Random,
    /// To the child with the least work for each core, as far as the parent has heard.
    LeastLoaded,
    /// The parent keeps jobs until a child has room.
    Pull,
    /// In turn, and then children with room take queued jobs from their siblings.
    Steal,
}
named_enum!(Routing, "routing", {
    RoundRobin => "round-robin",
    Random => "random",
    LeastLoaded => "least-loaded",
    Pull => "pull",
    Steal => "steal",
});

/// A parent's state for dealing with its children.
pub(super) struct Router {
    /// Jobs that some child could hold, and none would take yet.
    pub(super) unrouted: BTreeMap<Rank, JobKey>,
    /// At the root: jobs for a child that wait for nodes to come back.
    pub(super) stranded: BTreeMap<Rank, JobKey>,
    /// Its own jobs in the ingest stage.
    pub(super) ingesting: BTreeSet<Rank>,
    /// The wide job behind which unrouted jobs were last held.
    pub(super) held_from: Option<Rank>,
    /// Whether a child has become able to take work since `unrouted` was last gone through.
    pub(super) may_route_more: bool,
    pub(super) may_have_draining: bool,
    pub(super) stopped: u32,
    pub(super) plan: Option<Plan>,
    /// One child of each form.
    examples: Vec<InstanceId>,
    /// In round `r` of a cycle, a child has a turn if it has more than `r` times `unit` cores.
    next: u32,
    round: u32,
    unit: u32,
    most_cores: u32,
    /// By reported load for each core. Empty unless the routing looks at loads.
    pub(super) by_load: BTreeSet<(u64, InstanceId)>,
}

/// The load for each core, in millionths.
pub(super) fn pressure(instance: &Instance, load: u64) -> u64 {
    load.saturating_mul(1_000_000) / u64::from(instance.cores.max(1))
}

impl Router {
    pub(super) fn new(instances: &Instances, parent: InstanceId) -> Router {
        let children = || instances[parent].children();
        let cores = || children().map(|child| instances[child].cores);
        let mut examples: Vec<InstanceId> = children().collect();
        examples.sort_by_key(|&child| instances[child].form);
        examples.dedup_by_key(|child| instances[*child].form);
        examples.shrink_to_fit();
        let reads_loads = !matches!(
            instances[parent].role.routing,
            Routing::RoundRobin | Routing::Random
        );
        Router {
            unrouted: BTreeMap::new(),
            stranded: BTreeMap::new(),
            ingesting: BTreeSet::new(),
            held_from: None,
            may_route_more: false,
            may_have_draining: false,
            stopped: children().count() as u32,
            plan: None,
            examples,
            next: 0,
            round: 0,
            unit: cores().fold(0, greatest_common_divisor).max(1),
            most_cores: cores().max().unwrap_or(0),
            by_load: children()
                .filter(|_| reads_loads)
                .map(|child| (0, child))
                .collect(),
        }
    }

    pub(super) fn forget(&mut self, rank: Rank) {
        self.unrouted.remove(&rank);
        self.stranded.remove(&rank);
        self.may_route_more = true;
    }
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 {
        a
    } else {
        greatest_common_divisor(b, a % b)
    }
}

impl Engine<'_> {
    /// A job has reached the instance that counts it as its own.
    pub(super) fn arrive(&mut self, id: InstanceId, key: JobKey) {
        let (job, instance) = (&mut self.jobs[key], &mut self.instances[id]);
        let request = job.request;
        job.phase = Phase::Arriving;
        if job.interruption().is_some() {
            self.end_job(key, FinalState::Cancelled, "");
        } else if instance.life != Life::Up {
            instance.inbox.push_back(key);
            if instance.inbox.len() == 1 {
                self.reassess(id);
            }
        } else if self.divert(id, key) {
        } else if self.instances[id].router.is_none() {
            self.enter(id, Stage::Ingest, Work::Job(key));
        } else if !self.some_child_can_run(id, request) {
            self.keep(id, key);
        } else {
            let rank = self.jobs[key].rank();
            let wide = self.first_unplanned(id).filter(|&wide| wide < rank);
            let is_pulled = self.instances[id].role.routing == Routing::Pull;
            if wide.is_some() || is_pulled || !self.route(id, key) {
                self.jobs[key].phase = Phase::Unrouted;
                let router = self.instances[id].router();
                router.unrouted.insert(rank, key);
                router.may_route_more |= wide.is_some();
                self.touch(id);
            }
        }
    }

    /// Loads count this.
    pub(super) fn cores_asked(&self, key: JobKey) -> u32 {
        self.requests.facts(self.jobs[key].request).cores
    }

    /// Has a parent run a job itself.
    pub(super) fn keep(&mut self, id: InstanceId, key: JobKey) {
        self.jobs[key].phase = Phase::Arriving;
        match self.simulation.wide_jobs {
            WideJobs::Drain => {
                let rank = self.jobs[key].rank();
                self.instances[id].router().ingesting.insert(rank);
                self.enter(id, Stage::Ingest, Work::Job(key));
            }
            WideJobs::Reject => self.reject(key, "no leaf can hold it, and --wide-jobs is reject"),
        }
    }

    pub(super) fn fits_some_child(&mut self, id: InstanceId, request: u32) -> bool {
        let (instances, requests) = (&self.instances, &mut self.requests);
        let tells_apart = requests.compiled[request as usize].depends_on_identity();
        let fits = |child| requests.fits(request, instances, child);
        match (&instances[id].router, tells_apart) {
            (Some(router), false) => router.examples.iter().copied().any(fits),
            _ => instances[id].children().any(fits),
        }
    }

    #[inline(always)]
    pub(super) fn would_take(&mut self, child: InstanceId, request: u32) -> bool {
        self.instances[child].takes_work() && self.can_run(child, request)
    }

    /// Routes what has been waiting for a child, and evens out the children's queues.
    pub(super) fn dispatch(&mut self, id: InstanceId) {
        let (routing, wide) = (self.instances[id].role.routing, self.first_unplanned(id));
        let Some(router) = &mut self.instances[id].router else {
            return;
        };
        let waiting = router.unrouted.len();
        let may_route_more = std::mem::take(&mut router.may_route_more);
        let was_held = std::mem::replace(&mut router.held_from, wide);
        let is_released = was_held.is_some() && was_held != wide;
        if routing == Routing::Pull || may_route_more || is_released {
            let mut passed_over = Vec::new();
            while let Some(first) = self.instances[id].router().unrouted.first_entry()
                && wide.is_none_or(|wide| *first.key() < wide)
            {
                let (rank, key) = first.remove_entry();
                if !self.route(id, key) {
                    passed_over.push((rank, key));
                    if routing == Routing::Pull {
                        break;
                    }
                }
            }
            self.instances[id].router().unrouted.extend(passed_over);
        }
        let instance = &mut self.instances[id];
        if may_route_more || instance.router().unrouted.len() < waiting {
            // A wide job may have been waiting its turn behind them.
            instance.scheduler.ask_for_pass();
        }
        if routing == Routing::Steal {
            self.steal(id);
        }
    }

    /// Returns whether a child took the job.
    fn route(&mut self, id: InstanceId, key: JobKey) -> bool {
        let request = self.jobs[key].request;
        let routing = self.instances[id].role.routing;
        // A job that no child takes uses up neither a turn nor a random number.
        let router = self.instances[id].router();
        let before = (router.next, router.round, self.routing_stream.clone());
        let child = match routing {
            Routing::RoundRobin | Routing::Steal => self.next_in_turn(id, request),
            Routing::Random => self.any_child(id, request),
            Routing::LeastLoaded => self.least_loaded(id, request),
            Routing::Pull => self.least_loaded(id, request).filter(|&child| {
                let (child, cores) = (
                    &self.instances[child],
                    u64::from(self.cores_asked(key).max(1)),
                );
                let ahead = self
                    .simulation
                    .pull_depth
                    .saturating_mul(u64::from(child.leaves) * cores);
                child.reported_load == 0
                    || child.reported_load + cores <= ahead.saturating_add(child.cores_up())
            }),
        };
        if let Some(child) = child {
            self.assign(child, key);
            self.carry_down(child, key);
        } else {
            let router = self.instances[id].router();
            (router.next, router.round, self.routing_stream) = before;
        }
        if routing == Routing::Steal && child.is_some() {
            self.touch(id);
        }
        child.is_some()
    }

    fn next_in_turn(&mut self, id: InstanceId, request: u32) -> Option<InstanceId> {
        let children = self.instances[id].children.clone();
        let (mut passed, mut any_would) = (0, false);
        // Only the rounds of a cycle can keep a child that would take the job from its turn.
        while passed < children.len() || any_would {
            let router = self.instances[id].router();
            let (child, threshold) = (
                InstanceId(children.start + router.next),
                router.round * router.unit,
            );
            router.next += 1;
            if router.next as usize == children.len() {
                router.next = 0;
                router.round = if threshold + router.unit < router.most_cores {
                    router.round + 1
                } else {
                    0
                };
            }
            passed += 1;
            if self.would_take(child, request) {
                if self.instances[child].cores > threshold || threshold == 0 {
                    return Some(child);
                }
                any_would = true;
            }
        }
        None
    }

    fn any_child(&mut self, id: InstanceId, request: u32) -> Option<InstanceId> {
        let first_try = InstanceId(
            self.routing_stream
                .random_range(self.instances[id].children.clone()),
        );
        if self.would_take(first_try, request) {
            return Some(first_try);
        }
        let willing: Vec<_> = self.instances[id]
            .children()
            .filter(|&c| self.would_take(c, request))
            .collect();
        (!willing.is_empty())
            .then(|| willing[self.routing_stream.random_range(0..willing.len() as u32) as usize])
    }

    fn least_loaded(&mut self, id: InstanceId, request: u32) -> Option<InstanceId> {
        let by_load = std::mem::take(&mut self.instances[id].router().by_load);
        let mut children = by_load.iter().map(|&(_, child)| child);
        let child = children.find(|&child| self.would_take(child, request));
        self.instances[id].router().by_load = by_load;
        child
    }

    /// Counts a job at one of the children of the instance that has it.
    #[inline(always)]
    pub(super) fn assign(&mut self, child: InstanceId, key: JobKey) {
        let job = &mut self.jobs[key];
        (job.instance, job.phase) = (child, Phase::Arriving);
        self.instances[child].gain_job(self.now);
        if self.tracks_loads {
            self.adjust_load(child, self.cores_asked(key).max(1).into());
        }
    }

    /// Moves the count of a job that is in no queue up to an ancestor of the instance that has it.
    pub(super) fn lift(&mut self, key: JobKey, to: InstanceId) {
        while self.jobs[key].instance != to
            && let Some(parent) = self.instances[self.jobs[key].instance].parent
        {
            let id = std::mem::replace(&mut self.jobs[key].instance, parent);
            self.instances[id].lose_job(self.now);
            self.adjust_load(id, -i64::from(self.cores_asked(key).max(1)));
            self.touch(id);
        }
    }

    /// Has the parent route a job afresh.
    pub(super) fn hand_back(&mut self, key: JobKey) {
        let parent = self.instances[self.jobs[key].instance]
            .parent
            .unwrap_or(InstanceId::ROOT);
        self.lift(key, parent);
        self.arrive(parent, key);
    }

    /// Changes what a child's parent believes its load to be.
    pub(super) fn adjust_load(&mut self, child: InstanceId, change: i64) {
        let instance = &mut self.instances[child];
        let before = instance.reported_load;
        instance.reported_load = before.saturating_add_signed(change);
        let Some(parent) = instance.parent.filter(|&p| {
            self.instances[p]
                .router
                .as_ref()
                .is_some_and(|r| !r.by_load.is_empty())
        }) else {
            return;
        };
        let instance = &self.instances[child];
        let (before, after) = (
            pressure(instance, before),
            pressure(instance, instance.reported_load),
        );
        let by_load = &mut self.instances[parent].router().by_load;
        by_load.remove(&(before, child));
        by_load.insert((after, child));
        if change < 0 {
            self.touch(parent);
        }
    }
}
