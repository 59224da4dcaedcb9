//! What a parent keeps apart for each set of resources that `accepts` or a partition ties jobs to,
//! so that the jobs of one set never take the turns of another's, queue behind them, or cost a look
//! at them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use hiersim_base::time::Time;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::wide::LineId;
use crate::{
    policy::PolicyError,
    queue::WaitingJob,
    routing::{Child, Children, Router},
    simulator::{
        context::Context,
        ids::{InstanceId, Rank},
        instance::Instances,
    },
};

/// The children that some jobs may go to.
pub(super) struct Lane {
    /// Of each among all the parent's children.
    positions: Vec<usize>,
    children: Vec<Child>,
    /// Whether only part of the child is open to the lane. Its cores and its load are then those of
    /// that part, or a backlog in another part would keep the lane's jobs from it.
    is_divided: Vec<bool>,
    /// Pressures, and indices of `children`.
    by_load: BTreeSet<(u64, usize)>,
    router: Option<Box<dyn Router>>,
    unrouted: BTreeSet<Rank>,
}

impl Lane {
    /// As [`Router::route`] with a position among all of `children`, by a router that is shown
    /// only the lane's.
    pub(super) fn route(
        &mut self,
        job: &WaitingJob,
        children: &mut Children,
        now: Time,
        make_router: impl FnOnce() -> Result<Box<dyn Router>, PolicyError>,
    ) -> Result<Option<usize>, PolicyError> {
        let router = match &mut self.router {
            Some(known) => known,
            none => none.insert(make_router()?),
        };
        let mut own = Children {
            all: &self.children,
            by_load: &self.by_load,
            can_take: &mut |child| (children.can_take)(self.positions[child]),
            random: children.random,
            pull_depth: children.pull_depth,
        };
        let answer = router.route(job, &mut own, now)?;
        Ok(answer.map(|child| self.positions[child]))
    }

    /// Positions among all the parent's children, the least loaded first.
    pub(super) fn by_load(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.by_load.iter().map(|&(_, child)| self.positions[child])
    }

    pub(super) fn has_child(&self, position: usize) -> bool {
        self.positions.binary_search(&position).is_ok()
    }

    pub(super) fn shares_a_child_with(&self, other: &Lane) -> bool {
        self.positions.iter().any(|&child| other.has_child(child))
    }

    /// Whether one child has room while the most loaded has more than it can run.
    fn is_uneven(&self) -> bool {
        let ends = self.by_load.first().zip(self.by_load.last());
        ends.is_some_and(|(&(least, _), &(_, most))| {
            least < Child::FULL && self.children[most].load > self.children[most].cores_up.into()
        })
    }
}

/// A lane is made when its first job comes, and goes by its index.
#[derive(Default)]
pub(super) struct Lanes {
    all: Vec<Lane>,
    /// By access list and partition.
    by_ties: FxHashMap<(u32, u32), usize>,
    /// Those in which no child is divided.
    by_positions: FxHashMap<Vec<usize>, usize>,
    by_section: FxHashMap<u32, SmallVec<[usize; 1]>>,
    /// By a child's position: each lane that has all of it, and its index there.
    by_child: FxHashMap<usize, SmallVec<[(usize, usize); 1]>>,
    /// By a job's id and the position of a divided child: its lane, its index there, and how many
    /// times it counts. A job may be sent again before the parent has heard that it left.
    in_divided: FxHashMap<(u32, usize), (usize, usize, u32)>,
    /// By line and lane: the wide jobs that wait at the parent. No set is empty.
    wide: BTreeMap<(LineId, usize), BTreeSet<Rank>>,
    uneven: BTreeSet<usize>,
    /// Those whose jobs are to be offered from the first on.
    woken: BTreeSet<usize>,
    /// For each lane in the round of offers, the rank from which it goes on.
    cursors: BTreeSet<(Rank, usize)>,
}

impl std::ops::Index<usize> for Lanes {
    type Output = Lane;

    fn index(&self, lane: usize) -> &Lane {
        &self.all[lane]
    }
}

impl std::ops::IndexMut<usize> for Lanes {
    fn index_mut(&mut self, lane: usize) -> &mut Lane {
        &mut self.all[lane]
    }
}

impl Lanes {
    /// Makes the lane of a request at the parent `at`, which has these children, unless it has one.
    pub(super) fn open(
        &mut self,
        request: u32,
        (at, all): (InstanceId, &[Child]),
        instances: &Instances,
        cx: &Context,
    ) {
        if self.find(request, cx).is_some() {
            return;
        }
        let (mut positions, mut children, mut is_divided) = (Vec::new(), Vec::new(), Vec::new());
        for (position, id) in cx.tree.children(at).enumerate() {
            let (cores, whole) = (open_cores(id, request, instances, cx), all[position]);
            if cores > 0 {
                let part = Child {
                    cores,
                    cores_up: cores,
                    leaves: (u64::from(whole.leaves) * u64::from(cores))
                        .div_ceil(whole.cores.into()) as u32,
                    load: 0,
                    ..whole
                };
                positions.push(position);
                is_divided.push(cores < whole.cores);
                children.push(if cores < whole.cores { part } else { whole });
            }
        }
        let (new, needs) = (self.all.len(), cx.requests.needs(request));
        let lane = if is_divided.contains(&true) {
            new
        } else {
            *self.by_positions.entry(positions.clone()).or_insert(new)
        };
        self.by_ties
            .insert((needs.access_list, needs.partition), lane);
        if lane == new {
            let section = cx.requests.section(request, at);
            self.by_section.entry(section).or_default().push(lane);
            for index in (0..positions.len()).filter(|&index| !is_divided[index]) {
                (self.by_child.entry(positions[index]).or_default()).push((lane, index));
            }
            self.all.push(Lane {
                by_load: (children.iter().map(|it| it.pressure(0)).zip(0..)).collect(),
                positions,
                children,
                is_divided,
                router: None,
                unrouted: BTreeSet::new(),
            });
        }
    }

    pub(super) fn find(&self, request: u32, cx: &Context) -> Option<usize> {
        let needs = cx.requests.needs(request);
        self.by_ties
            .get(&(needs.access_list, needs.partition))
            .copied()
    }

    /// The parent knows something new of a child. With `wakes`, that is a reason to offer jobs.
    pub(super) fn update(&mut self, position: usize, child: Child, wakes: bool) {
        for (lane, index) in self.by_child.get(&position).cloned().unwrap_or_default() {
            self.replace((lane, index), child, wakes);
        }
    }

    /// A job of a lane has been given to a child. Only a divided child needs this.
    pub(super) fn count_in(&mut self, lane: usize, position: usize, job: &WaitingJob, wakes: bool) {
        if let Ok(index) = self.all[lane].positions.binary_search(&position)
            && self.all[lane].is_divided[index]
        {
            (self
                .in_divided
                .entry((job.id, position))
                .or_insert((lane, index, 0)))
            .2 += 1;
            let mut child = self.all[lane].children[index];
            child.load += u64::from(job.cores.max(1));
            self.replace((lane, index), child, wakes);
        }
    }

    pub(super) fn count_out(&mut self, position: usize, job: &WaitingJob, wakes: bool) {
        if let Some((lane, index, times)) = self.in_divided.remove(&(job.id, position)) {
            (self.in_divided)
                .extend((times > 1).then_some(((job.id, position), (lane, index, times - 1))));
            let mut child = self.all[lane].children[index];
            child.load -= u64::from(job.cores.max(1));
            self.replace((lane, index), child, wakes);
        }
    }

    fn replace(&mut self, (number, index): (usize, usize), child: Child, wakes: bool) {
        let lane = &mut self.all[number];
        let old = std::mem::replace(&mut lane.children[index], child);
        lane.by_load.remove(&(old.pressure(0), index));
        lane.by_load.insert((child.pressure(0), index));
        if lane.is_uneven() {
            self.uneven.insert(number);
        } else {
            self.uneven.remove(&number);
        }
        if wakes && !lane.unrouted.is_empty() {
            self.woken.insert(number);
        }
    }

    /// Those in which a child might steal from another.
    pub(super) fn uneven(&self) -> impl Iterator<Item = &Lane> {
        self.uneven.iter().map(|&lane| &self.all[lane])
    }

    pub(super) fn hold(&mut self, lane: usize, rank: Rank, wakes: bool) {
        self.all[lane].unrouted.insert(rank);
        self.woken.extend(wakes.then_some(lane));
    }

    pub(super) fn forget(&mut self, lane: usize, rank: Rank) {
        self.all[lane].unrouted.remove(&rank);
    }

    /// The first unrouted job of each lane in a section.
    pub(super) fn first_unrouted(&self, section: u32) -> impl Iterator<Item = (Rank, &Lane)> {
        let lanes = self.by_section.get(&section).into_iter().flatten();
        lanes.filter_map(|&lane| Some((*self.all[lane].unrouted.first()?, &self.all[lane])))
    }

    pub(super) fn add_wide(&mut self, place: (LineId, usize), rank: Rank) {
        self.wide.entry(place).or_default().insert(rank);
    }

    pub(super) fn remove_wide(&mut self, place: (LineId, usize), rank: Rank) {
        if let Some(ranks) = self.wide.get_mut(&place)
            && ranks.remove(&rank)
            && ranks.is_empty()
        {
            self.wide.remove(&place);
        }
    }

    /// Whether a wide job of the line, among these ranks, could use a child of the lane.
    pub(super) fn has_wide_rival(&self, lane: usize, line: LineId, ranks: Range<Rank>) -> bool {
        let mut lanes = self.wide.range((line, 0)..=(line, usize::MAX));
        lanes.any(|(&(_, other), wide)| {
            wide.range(ranks.clone()).next().is_some()
                && self.all[lane].shares_a_child_with(&self.all[other])
        })
    }

    pub(super) fn wake_all(&mut self) {
        let waiting = (0..self.all.len()).filter(|&lane| !self.all[lane].unrouted.is_empty());
        self.woken.extend(waiting);
    }

    /// The first job that is due to be offered, and its lane. The lane then leaves the round,
    /// unless it is woken or [goes on](Lanes::go_on).
    pub(super) fn next_offer(&mut self, only_heads: bool) -> Option<(Rank, usize)> {
        while let Some(lane) = self.woken.pop_first() {
            let first = self.all[lane].unrouted.first();
            self.cursors.extend(first.map(|&rank| (rank, lane)));
        }
        loop {
            let (rank, lane) = self.cursors.pop_first()?;
            let unrouted = &self.all[lane].unrouted;
            let next = if only_heads {
                unrouted.first()
            } else {
                unrouted.range(rank..).next()
            };
            if next == Some(&rank) {
                return Some((rank, lane));
            }
            self.cursors.extend(next.map(|&rank| (rank, lane)));
        }
    }

    /// Has the job after `last` offered in this round too.
    pub(super) fn go_on(&mut self, lane: usize, last: Rank) {
        let next = (self.all[lane].unrouted.range(last..)).find(|&&rank| rank != last);
        self.cursors.extend(next.map(|&rank| (rank, lane)));
    }
}

/// Those of an instance that `accepts` and the job's partition leave to it.
fn open_cores(id: InstanceId, request: u32, instances: &Instances, cx: &Context) -> u32 {
    if !cx.requests.may_go_to(request, id) {
        0
    } else if cx.requests.is_restricted_at(request, id) {
        let beneath = |child| open_cores(child, request, instances, cx);
        // A wide job may fit what no child has, such as the cores that they reserve.
        cx.tree.children(id).map(beneath).sum::<u32>().max(1)
    } else if cx.requests.needs(request).partition > 0 {
        (instances[id].first_matcher()).cores_allowed(cx.requests.get(request))
    } else {
        cx.tree[id].cores
    }
}
