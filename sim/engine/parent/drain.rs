//! A parent's hold on its children: it starts them, and drains them for a job that is too wide for any.
//!
//! Only the job at the head of the parent's queue drains children. Jobs that rank after a wide one
//! are not routed until its children have been chosen.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use crate::{
    engine::{
        context::Context,
        events::Event,
        ids::{InstanceId, Life, Rank},
        instance::Instance,
    },
    matcher::{Grant, IfBusy, Lease, Matcher},
    queue::Waiting,
    time::Time,
};

/// A child's share, as its parent's matcher knows it.
enum Share {
    Held(Grant),
    Suspended(Box<Lease>),
    /// It is lent node by node, and the child is never drained.
    Elastic,
}

/// What a parent has done for the wide job at the head of its queue.
#[derive(Clone, Copy)]
struct Plan {
    ordinal: u32,
    /// Whether it has a place, so that the children that still take work are not in its way.
    has_place: bool,
}

/// Children go by their position among their siblings.
pub(super) struct Drainer {
    at: InstanceId,
    first_child: u32,
    /// Each is `None` only while it changes.
    shares: Vec<Option<Share>>,
    /// Stopped children whose shares may be free.
    startable: BTreeSet<usize>,
    /// The other stopped ones. The parent's own jobs hold part of their shares.
    displaced: Vec<usize>,
    /// Children that have been told to drain, and have not exited.
    leaving: BTreeSet<usize>,
    plan: Option<Plan>,
    /// The parent's own jobs in the ingest stage.
    ingesting: BTreeSet<Rank>,
}

impl Drainer {
    pub(super) fn new(
        at: InstanceId,
        children: &std::ops::Range<u32>,
        shares: impl Iterator<Item = Grant>,
    ) -> Drainer {
        let mut shares: Vec<_> = shares.map(|grant| Some(Share::Held(grant))).collect();
        shares.resize_with(children.len(), || Some(Share::Elastic));
        Drainer {
            at,
            first_child: children.start,
            startable: (0..shares.len()).collect(),
            displaced: Vec::new(),
            shares,
            leaving: BTreeSet::new(),
            plan: None,
            ingesting: BTreeSet::new(),
        }
    }

    fn id(&self, child: usize) -> InstanceId {
        InstanceId(self.first_child + child as u32)
    }

    pub(super) fn set_ingesting(&mut self, rank: Rank, is_ingesting: bool) {
        match is_ingesting {
            true => self.ingesting.insert(rank),
            false => self.ingesting.remove(&rank),
        };
    }

    pub(super) fn note_plan(&mut self, head: Option<Waiting>, has_place: bool) {
        let ordinal = head.map(|head| head.job.id);
        self.plan = ordinal.map(|ordinal| Plan { ordinal, has_place });
    }

    /// For when the parent's free resources have changed.
    pub(super) fn forget_plan(&mut self) {
        self.plan = None;
        self.startable.extend(self.displaced.drain(..));
    }

    /// The rank of the first wide job that a later job could delay, were it sent to a child.
    /// A parent that backfills protects only the head of its queue, and only if that has a place.
    #[inline(always)]
    pub(super) fn first_unplanned(&self, own: &Instance, cx: &Context) -> Option<Rank> {
        let waiting = own.waiting();
        if waiting.is_empty() && self.ingesting.is_empty() {
            return None;
        }
        let queued = waiting.front().copied().and_then(|head| match self.plan {
            Some(plan) if plan.ordinal != head.job.id => Some(head),
            Some(_) if own.backfills() => None,
            Some(plan) if plan.has_place => waiting.iter().find(|next| next.key != head.key),
            _ => Some(head),
        });
        let queued = queued.map(|entry| cx.jobs[entry.key].rank());
        queued
            .into_iter()
            .chain(self.ingesting.first().copied())
            .min()
    }

    /// Drains children for the wide job whose turn it is, or with none has them all at work again.
    pub(super) fn make_room(
        &mut self,
        head: Option<Waiting>,
        own: &mut Instance,
        children: &[Instance],
        cx: &mut Context,
    ) {
        own.drop_reservations();
        let Some(head) = head else {
            self.plan = None;
            for child in std::mem::take(&mut self.leaving) {
                self.set_draining(child, false, children, cx);
            }
            self.start_children(own.matcher_mut(), cx);
            // What a share needs of a pool can also come free as a sibling exits.
            if own.matcher().machine().subsystems().len() == 1 {
                self.displaced.extend(std::mem::take(&mut self.startable));
            }
            return;
        };
        if self.plan.is_none_or(|plan| plan.ordinal != head.job.id) {
            note!(
                cx,
                Debug,
                self.at,
                "makes room for job {}",
                cx.jobs.name(head.key)
            );
            let has_place = self.drain_for(&head, own, children, cx);
            self.plan = Some(Plan {
                ordinal: head.job.id,
                has_place,
            });
        }
    }

    /// Asks the matcher where the job would go if the children with the least work were gone, and
    /// drains those that are in the way. If it would not fit even without any, it waits for the
    /// wide jobs that are running, or for nodes that are down, and this returns `false`.
    fn drain_for(
        &mut self,
        head: &Waiting,
        own: &mut Instance,
        children: &[Instance],
        cx: &mut Context,
    ) -> bool {
        let (is_last_wide_job, now) = (own.waiting().len() == 1, cx.out.now());
        let (matcher, request) = (own.matcher_mut(), cx.requests.get(head.request));
        let in_children: u32 = cx
            .tree
            .children(self.at)
            .map(|child| cx.busy_cores(child))
            .sum();
        let in_own_jobs = u64::from(cx.busy_cores(self.at) - in_children);
        if in_own_jobs + request.least(matcher.catalog().core) > cx.tree[self.at].cores.into() {
            return false;
        }
        let holders =
            (children.iter().enumerate()).filter(|(_, child)| child.life() != Life::Stopped);
        let mut by_work: BinaryHeap<_> = holders
            .map(|(child, instance)| {
                let is_leaving = instance.is_draining()
                    || matches!(instance.life(), Life::Closing | Life::Stopping);
                Reverse((!is_leaving, cx.outstanding(self.id(child)), child))
            })
            .collect();
        let mut suspended = Vec::new();
        let trial = loop {
            let trial = matcher.place(request, now, head.duration(), IfBusy::Fail);
            let Some(Reverse((.., child))) = by_work.pop().filter(|_| trial.is_none()) else {
                break trial;
            };
            self.suspend_share(child, matcher);
            suspended.push(child);
        };
        let has_place = trial.is_some();
        if let Some(trial) = trial {
            let mut spared = std::mem::take(&mut self.leaving);
            for &child in &suspended {
                spared.remove(&child);
                let is_in_the_way = !self.resume_share(child, matcher, now);
                self.set_draining(child, is_in_the_way, children, cx);
                self.leaving.extend(is_in_the_way.then_some(child));
            }
            (spared.into_iter()).for_each(|child| self.set_draining(child, false, children, cx));
            // With more wide jobs to come, a child that starts now would only be drained again.
            if is_last_wide_job {
                self.start_children(matcher, cx);
            }
            matcher.cancel(trial);
        }
        for child in suspended {
            let is_held = self.resume_share(child, matcher, now);
            debug_assert!(is_held, "the trial has left the shares as they were");
        }
        has_place
    }

    /// A child that has begun to close cannot be called back.
    fn set_draining(
        &self,
        child: usize,
        is_draining: bool,
        children: &[Instance],
        cx: &mut Context,
    ) {
        let (instance, child) = (&children[child], self.id(child));
        if matches!(instance.life(), Life::Starting | Life::Up)
            && instance.is_draining() != is_draining
        {
            cx.out.send(match is_draining {
                true => Event::DrainOrdered { at: child },
                false => Event::DrainCalledOff { at: self.at, child },
            });
        }
    }

    /// Submits each stopped child whose share is free.
    pub(super) fn start_children(&mut self, matcher: &mut Matcher, cx: &mut Context) {
        let mut startable = std::mem::take(&mut self.startable);
        startable.retain(|&child| {
            let is_free = self.resume_share(child, matcher, cx.out.now());
            if is_free {
                let (at, child) = (self.at, self.id(child));
                cx.out.send(Event::ChildSubmitted { at, child });
            }
            !is_free
        });
        self.startable = startable;
    }

    pub(super) fn count_exit(&mut self, child: InstanceId) {
        let child = (child.0 - self.first_child) as usize;
        self.leaving.remove(&child);
        self.startable.insert(child);
    }

    pub(super) fn have_all_exited(&self) -> bool {
        self.startable.len() + self.displaced.len() == self.shares.len()
    }

    pub(super) fn take_back_share(&mut self, child: InstanceId, matcher: &mut Matcher) {
        self.suspend_share((child.0 - self.first_child) as usize, matcher);
    }

    fn suspend_share(&mut self, child: usize, matcher: &mut Matcher) {
        self.shares[child] = match self.shares[child].take() {
            Some(Share::Held(grant)) => Some(Share::Suspended(Box::new(matcher.suspend(grant)))),
            unchanged => unchanged,
        };
    }

    /// Returns whether the child now holds its share.
    fn resume_share(&mut self, child: usize, matcher: &mut Matcher, now: Time) -> bool {
        self.shares[child] = match self.shares[child].take() {
            Some(Share::Suspended(lease)) if matcher.can_resume(&lease, now) => {
                Some(Share::Held(matcher.resume(*lease, now)))
            }
            unchanged => unchanged,
        };
        matches!(self.shares[child], Some(Share::Held(_) | Share::Elastic))
    }
}
