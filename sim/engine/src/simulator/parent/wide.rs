//! The wide jobs that wait at a parent, in one line for each section of its children and partition.
//!
//! A job waits for one in another line only if the two could use the same nodes.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use smallvec::SmallVec;

use crate::{
    queue::JobKey,
    simulator::{
        context::Context,
        ids::{InstanceId, Rank},
        instance::Instance,
    },
};

/// Names a line by the resources that its jobs may use.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::simulator) struct LineId {
    pub(in crate::simulator) section: u32,
    /// 0 stands for every node.
    pub(in crate::simulator) partition: u32,
}

impl LineId {
    /// A queue policy of the user's gets the jobs of all partitions in one line, as at a leaf.
    pub(in crate::simulator) fn of(request: u32, at: InstanceId, cx: &Context) -> LineId {
        let is_divided = cx.requests.has_partitions() && !cx.tree[at].settings.has_custom_policy;
        LineId {
            section: cx.requests.section(request, at),
            partition: if is_divided {
                cx.requests.needs(request).partition
            } else {
                0
            },
        }
    }

    /// All that have the same section.
    pub(in crate::simulator) fn neighbours(self) -> RangeInclusive<LineId> {
        let with = |partition| LineId { partition, ..self };
        with(0)..=with(u32::MAX)
    }

    /// Whether the jobs of the two could use the same node.
    pub(in crate::simulator) fn overlaps(self, other: LineId, cx: &Context) -> bool {
        let ranks = |line: LineId| cx.requests.ranks_of(line.partition);
        self == other
            || (self.section == other.section
                && (ranks(self).zip(ranks(other))).is_none_or(|(own, others)| own.overlaps(others)))
    }
}

/// The first job of a line, with none before it in a line that overlaps. A list of these is in
/// order of line.
#[derive(Clone, Copy)]
pub(in crate::simulator) struct Head {
    pub(in crate::simulator) line: LineId,
    pub(in crate::simulator) job: JobKey,
}

/// Keeps the jobs that rank after a wide one from being routed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hold {
    pub(super) line: LineId,
    /// Whether it is on the jobs of the lines that do not overlap, and not on those that do. They
    /// wait only until the parent has seen the wide job, lest they enter a child that it will drain.
    pub(super) is_on_others: bool,
    pub(super) rank: Rank,
}

/// In ascending order.
pub(super) type Holds = SmallVec<[Hold; 1]>;

/// What a parent has done for the job at the head of a line.
#[derive(Clone, Copy)]
struct Plan {
    ordinal: u32,
    /// Whether it has a place, so that the children that still take work are not in its way.
    has_place: bool,
}

#[derive(Default)]
struct Line {
    ingesting: BTreeSet<Rank>,
    /// Those in the parent's queue.
    queued: BTreeMap<Rank, JobKey>,
    /// The first of those that have joined it since the parent last made room.
    unseen: Option<Rank>,
    plan: Option<Plan>,
}

pub(super) struct WideJobLines {
    at: InstanceId,
    /// None is empty.
    lines: BTreeMap<LineId, Line>,
    /// How many jobs of each line have resources. None is 0.
    running: BTreeMap<LineId, u32>,
}

impl WideJobLines {
    pub(super) fn new(at: InstanceId) -> WideJobLines {
        WideJobLines {
            at,
            lines: BTreeMap::new(),
            running: BTreeMap::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn line_of(&self, job: JobKey, cx: &Context) -> LineId {
        LineId::of(cx.jobs.request(job), self.at, cx)
    }

    pub(super) fn add_ingesting(&mut self, job: JobKey, cx: &Context) {
        let line = self.lines.entry(self.line_of(job, cx)).or_default();
        line.ingesting.insert(cx.jobs[job].rank());
    }

    pub(super) fn add_queued(&mut self, job: JobKey, cx: &Context) {
        let line = self.lines.entry(self.line_of(job, cx)).or_default();
        let rank = cx.jobs[job].rank();
        line.queued.insert(rank, job);
        line.unseen = Some(line.unseen.map_or(rank, |first| first.min(rank)));
    }

    pub(super) fn remove(&mut self, job: JobKey, cx: &Context) {
        let (id, rank) = (self.line_of(job, cx), cx.jobs[job].rank());
        if let Some(line) = self.lines.get_mut(&id) {
            line.ingesting.remove(&rank);
            line.queued.remove(&rank);
            if line.ingesting.is_empty() && line.queued.is_empty() {
                self.lines.remove(&id);
            }
        }
    }

    pub(super) fn count_start(&mut self, job: JobKey, cx: &Context) {
        *self.running.entry(self.line_of(job, cx)).or_default() += 1;
    }

    pub(super) fn count_release(&mut self, job: JobKey, cx: &Context) {
        let id = self.line_of(job, cx);
        if let Some(count @ 2..) = self.running.remove(&id) {
            self.running.insert(id, count - 1);
        }
    }

    /// The line itself, if it has jobs, and those that overlap it.
    fn overlapping(&self, id: LineId, cx: &Context) -> impl Iterator<Item = &Line> {
        let neighbours = self.lines.range(id.neighbours());
        neighbours.filter_map(move |(&other, line)| id.overlaps(other, cx).then_some(line))
    }

    /// Whether a job that could use the line's nodes is queued before this rank.
    fn has_job_before(&self, id: LineId, rank: Rank, cx: &Context) -> bool {
        (self.overlapping(id, cx)).any(|line| line.queued.range(..rank).next().is_some())
    }

    /// Whether one is, or is running.
    pub(super) fn is_taken_before(&self, id: LineId, rank: Rank, cx: &Context) -> bool {
        self.has_job_before(id, rank, cx)
            || self.running.keys().any(|&other| id.overlaps(other, cx))
    }

    /// Whether no other queued job could use its nodes.
    pub(super) fn is_last(&self, head: Head, cx: &Context) -> bool {
        let lengths = self.overlapping(head.line, cx).map(|it| it.queued.len());
        lengths.sum::<usize>() == 1
    }

    /// A policy of the user's may have put any job at the front of the parent's queue.
    fn head_of(&self, id: LineId, own: &Instance, cx: &Context) -> Option<JobKey> {
        let front = own.waiting().front().map(|front| front.key);
        (front.filter(|&job| self.line_of(job, cx) == id)).or_else(|| {
            let (&rank, &job) = self.lines.get(&id)?.queued.first_key_value()?;
            (!self.has_job_before(id, rank, cx)).then_some(job)
        })
    }

    pub(super) fn heads(&self, own: &Instance, cx: &Context) -> impl Iterator<Item = Head> {
        self.lines.keys().filter_map(move |&line| {
            let job = self.head_of(line, own, cx)?;
            Some(Head { line, job })
        })
    }

    /// `None` if no plan has been sought for it.
    pub(super) fn has_place(&self, head: Head, cx: &Context) -> Option<bool> {
        let plan = self.lines.get(&head.line)?.plan?;
        (plan.ordinal == cx.jobs[head.job].ordinal()).then_some(plan.has_place)
    }

    pub(super) fn note_plan(&mut self, head: Head, has_place: bool, cx: &Context) {
        if let Some(line) = self.lines.get_mut(&head.line) {
            let ordinal = cx.jobs[head.job].ordinal();
            line.plan = Some(Plan { ordinal, has_place });
        }
    }

    pub(super) fn forget_plans(&mut self) {
        for line in self.lines.values_mut() {
            line.plan = None;
        }
    }

    /// The parent is about to make room for these. It has then seen every queued job.
    pub(super) fn turn_to(&mut self, heads: &[Head]) {
        for (&id, line) in &mut self.lines {
            line.plan.take_if(|_| !has_head(heads, id));
            line.unseen = None;
        }
    }

    /// The rank of the first wide job of a line that a later job could delay, were it sent to its
    /// nodes. A parent that backfills protects only the head, and only if that has a place.
    fn first_unplanned(
        &self,
        id: LineId,
        line: &Line,
        own: &Instance,
        cx: &Context,
    ) -> Option<Rank> {
        let queued = match self.head_of(id, own, cx) {
            Some(head) => match line.plan {
                Some(plan) if plan.ordinal != cx.jobs[head].ordinal() => Some(head),
                Some(_) if own.backfills() => None,
                Some(plan) if plan.has_place => {
                    line.queued.values().copied().find(|&it| it != head)
                }
                _ => Some(head),
            },
            None if own.backfills() => None,
            None => line.queued.values().next().copied(),
        };
        let queued = queued.map(|job| cx.jobs[job].rank());
        (queued.into_iter().chain(line.ingesting.first().copied())).min()
    }

    /// Those that could be on a job, or all of them.
    pub(super) fn holds(&self, on: Option<JobKey>, own: &Instance, cx: &Context) -> Holds {
        let mut holds = Holds::new();
        if self.is_empty() {
            return holds;
        }
        let lines = match on {
            Some(job) => self.lines.range(self.line_of(job, cx).neighbours()),
            None => self.lines.range(..),
        };
        for (&id, line) in lines {
            let hold = |is_on_others, rank| Hold {
                line: id,
                is_on_others,
                rank,
            };
            holds.extend((self.first_unplanned(id, line, own, cx)).map(|rank| hold(false, rank)));
            if id.partition > 0 && !cx.simulation.is_elastic() {
                let first = line
                    .ingesting
                    .first()
                    .copied()
                    .into_iter()
                    .chain(line.unseen)
                    .min();
                holds.extend(first.map(|rank| hold(true, rank)));
            }
        }
        holds
    }
}

pub(super) fn has_head(heads: &[Head], line: LineId) -> bool {
    (heads.binary_search_by_key(&line, |head| head.line)).is_ok()
}
