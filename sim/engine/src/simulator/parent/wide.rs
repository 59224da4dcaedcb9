//! The wide jobs that wait at a parent, in one line for each section of its children.
//!
//! Sections have no child in common, so a job never has to wait for one in another line.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use crate::{
    queue::JobKey,
    simulator::{
        context::Context,
        ids::{InstanceId, Rank},
        instance::Instance,
    },
};

/// A job, and the section in whose line it is first. A list of these is in order of section.
#[derive(Clone, Copy)]
pub(in crate::simulator) struct Head {
    pub(in crate::simulator) section: u32,
    pub(in crate::simulator) job: JobKey,
}

/// In order of section: the rank after which its jobs are not routed.
pub(super) type Holds = SmallVec<[(u32, Rank); 1]>;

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
    plan: Option<Plan>,
}

pub(super) struct WideJobLines {
    at: InstanceId,
    /// By section. None is empty.
    lines: BTreeMap<u32, Line>,
}

impl WideJobLines {
    pub(super) fn new(at: InstanceId) -> WideJobLines {
        let lines = BTreeMap::new();
        WideJobLines { at, lines }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn section_of(&self, job: JobKey, cx: &Context) -> u32 {
        cx.requests.section(cx.jobs.request(job), self.at)
    }

    pub(super) fn add_ingesting(&mut self, job: JobKey, cx: &Context) {
        let line = self.lines.entry(self.section_of(job, cx)).or_default();
        line.ingesting.insert(cx.jobs[job].rank());
    }

    pub(super) fn add_queued(&mut self, job: JobKey, cx: &Context) {
        let line = self.lines.entry(self.section_of(job, cx)).or_default();
        line.queued.insert(cx.jobs[job].rank(), job);
    }

    pub(super) fn remove(&mut self, job: JobKey, cx: &Context) {
        let (section, rank) = (self.section_of(job, cx), cx.jobs[job].rank());
        if let Some(line) = self.lines.get_mut(&section) {
            line.ingesting.remove(&rank);
            line.queued.remove(&rank);
            if line.ingesting.is_empty() && line.queued.is_empty() {
                self.lines.remove(&section);
            }
        }
    }

    pub(super) fn queued_in(&self, section: u32) -> usize {
        self.lines.get(&section).map_or(0, |line| line.queued.len())
    }

    /// A policy of the user's may have put any job at the front of the parent's queue.
    fn head_of(&self, section: u32, own: &Instance, cx: &Context) -> Option<JobKey> {
        let front = own.waiting().front().map(|front| front.key);
        (front.filter(|&job| self.section_of(job, cx) == section))
            .or_else(|| self.lines.get(&section)?.queued.values().next().copied())
    }

    pub(super) fn heads(&self, own: &Instance, cx: &Context) -> impl Iterator<Item = Head> {
        self.lines.keys().filter_map(move |&section| {
            let job = self.head_of(section, own, cx)?;
            Some(Head { section, job })
        })
    }

    pub(super) fn has_plan_for(&self, head: Head, cx: &Context) -> bool {
        let plan = self.lines.get(&head.section).and_then(|line| line.plan);
        plan.is_some_and(|plan| plan.ordinal == cx.jobs[head.job].ordinal())
    }

    pub(super) fn note_plan(&mut self, head: Head, has_place: bool, cx: &Context) {
        if let Some(line) = self.lines.get_mut(&head.section) {
            let ordinal = cx.jobs[head.job].ordinal();
            line.plan = Some(Plan { ordinal, has_place });
        }
    }

    pub(super) fn forget_plans_but_of(&mut self, heads: &[Head]) {
        for (&section, line) in &mut self.lines {
            line.plan.take_if(|_| !has_head(heads, section));
        }
    }

    /// The rank of the first wide job that a later job could delay, were it sent to a child of the
    /// section. A parent that backfills protects only the head, and only if that has a place.
    pub(super) fn first_unplanned(
        &self,
        section: u32,
        own: &Instance,
        cx: &Context,
    ) -> Option<Rank> {
        let line = self.lines.get(&section)?;
        let head = self.head_of(section, own, cx);
        let queued = head.and_then(|head| match line.plan {
            Some(plan) if plan.ordinal != cx.jobs[head].ordinal() => Some(head),
            Some(_) if own.backfills() => None,
            Some(plan) if plan.has_place => line.queued.values().copied().find(|&it| it != head),
            _ => Some(head),
        });
        let queued = queued.map(|job| cx.jobs[job].rank());
        (queued.into_iter().chain(line.ingesting.first().copied())).min()
    }

    pub(super) fn holds(&self, own: &Instance, cx: &Context) -> Holds {
        if self.is_empty() {
            return Holds::new();
        }
        let hold = |&section: &u32| Some((section, self.first_unplanned(section, own, cx)?));
        self.lines.keys().filter_map(hold).collect()
    }
}

pub(super) fn has_head(heads: &[Head], section: u32) -> bool {
    (heads.binary_search_by_key(&section, |head| head.section)).is_ok()
}
