//! A parent's hold on its children: it starts them, and drains them for a job that is too wide for any.
//!
//! Only the job at the head of a section's line drains children. Jobs that rank after a wide one
//! are not routed to its section until its children have been chosen.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use hiersim_base::time::Time;
use hiersim_resource::matcher::{Grant, IfBusy, Lease, Matcher};

use super::wide::{Head, WideJobLines, has_head};
use crate::simulator::{
    context::Context,
    events::Event,
    ids::{InstanceId, InstanceState},
    instance::{Instance, Ledger},
};

/// A child's share, as its parent's matcher knows it.
enum Share {
    Held(Grant),
    Suspended(Box<Lease>),
    /// It is lent node by node, and the child is never drained.
    Elastic,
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
    pub(super) wide: WideJobLines,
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
            wide: WideJobLines::new(at),
        }
    }

    fn id(&self, child: usize) -> InstanceId {
        InstanceId(self.first_child + child as u32)
    }

    fn section(&self, child: usize, cx: &Context) -> u32 {
        cx.tree[self.id(child)].section
    }

    /// Whether it is neither stopped nor told to drain.
    pub(super) fn is_at_work(&self, child: usize) -> bool {
        matches!(self.shares[child], Some(Share::Held(_) | Share::Elastic))
            && !self.leaving.contains(&child)
    }

    /// For when the parent's free resources have changed.
    pub(super) fn forget_plans(&mut self) {
        self.wide.forget_plans_but_of(&[]);
        self.startable.extend(self.displaced.drain(..));
    }

    /// Drains children for the wide jobs whose turn it is, and has the other sections at work again.
    pub(super) fn make_room(
        &mut self,
        heads: &[Head],
        own: &mut Ledger,
        children: &[Instance],
        cx: &mut Context,
    ) {
        own.drop_reservations();
        if self.wide.is_empty() && self.leaving.is_empty() && self.startable.is_empty() {
            return;
        }
        self.wide.forget_plans_but_of(heads);
        if heads.len() < cx.tree[self.at].sections as usize {
            let is_clear = |section| !has_head(heads, section);
            for child in self.take_leaving(is_clear, cx) {
                self.set_draining(child, false, children, cx);
            }
            self.start_children(is_clear, own.matcher_mut(), cx);
            // What a share needs of a pool can also come free as a sibling exits.
            if heads.is_empty() && own.matcher().machine().subsystems().len() == 1 {
                self.displaced.extend(std::mem::take(&mut self.startable));
            }
        }
        for &head in heads {
            if !self.wide.has_plan_for(head, cx) {
                note!(
                    cx,
                    Debug,
                    self.at,
                    "makes room for job {}",
                    cx.jobs.name(head.job)
                );
                let has_place = self.drain_for(head, own, children, cx);
                self.wide.note_plan(head, has_place, cx);
            }
        }
    }

    fn take_leaving(&mut self, in_section: impl Fn(u32) -> bool, cx: &Context) -> BTreeSet<usize> {
        let (taken, others) = (std::mem::take(&mut self.leaving).into_iter())
            .partition(|&child| in_section(self.section(child, cx)));
        self.leaving = others;
        taken
    }

    /// Asks the matcher where the job would go if the children with the least work were gone, and
    /// drains those that are in the way. If it would not fit even without any, it waits for the
    /// wide jobs that are running, or for nodes that are down, and this returns `false`.
    fn drain_for(
        &mut self,
        head: Head,
        own: &mut Ledger,
        children: &[Instance],
        cx: &mut Context,
    ) -> bool {
        let (is_last_wide_job, now) = (self.wide.queued_in(head.section) == 1, cx.out.now());
        let number = cx.requests.as_wide(cx.jobs.request(head.job));
        let (matcher, request) = (own.matcher_mut(), cx.requests.get(number));
        let duration = cx.jobs.attributes(head.job).limit;
        let in_section = |section| section == head.section;
        let in_children: u32 = cx
            .tree
            .children(self.at)
            .map(|child| cx.jobs.busy_cores(child))
            .sum();
        let in_own_jobs = u64::from(cx.jobs.busy_cores(self.at) - in_children);
        if in_own_jobs + request.least(matcher.catalog().core) > cx.tree[self.at].cores.into() {
            return false;
        }
        let holders = (children.iter().enumerate()).filter(|&(child, instance)| {
            instance.state() != InstanceState::Stopped
                && cx.requests.may_go_to(number, self.id(child))
        });
        let mut by_work: BinaryHeap<_> = holders
            .map(|(child, instance)| {
                let is_leaving = instance.is_draining()
                    || matches!(
                        instance.state(),
                        InstanceState::Closing | InstanceState::Stopping
                    );
                Reverse((!is_leaving, cx.jobs.outstanding(self.id(child)), child))
            })
            .collect();
        let mut suspended = Vec::new();
        let trial = loop {
            let trial = matcher.place(request, now, duration, IfBusy::Fail);
            let Some(Reverse((.., child))) = by_work.pop().filter(|_| trial.is_none()) else {
                break trial;
            };
            self.suspend_share(child, matcher);
            suspended.push(child);
        };
        let has_place = trial.is_some();
        if let Some(trial) = trial {
            let mut spared = self.take_leaving(in_section, cx);
            for &child in &suspended {
                spared.remove(&child);
                let is_in_the_way = !self.resume_share(child, matcher, now);
                self.set_draining(child, is_in_the_way, children, cx);
                self.leaving.extend(is_in_the_way.then_some(child));
            }
            (spared.into_iter()).for_each(|child| self.set_draining(child, false, children, cx));
            // With more wide jobs to come, a child that starts now would only be drained again.
            if is_last_wide_job {
                self.start_children(in_section, matcher, cx);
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
        if matches!(
            instance.state(),
            InstanceState::Starting | InstanceState::Up
        ) && instance.is_draining() != is_draining
        {
            cx.out.send(if is_draining {
                Event::DrainOrdered { at: child }
            } else {
                Event::DrainCalledOff { at: self.at, child }
            });
        }
    }

    /// Submits each stopped child of some sections whose share is free.
    pub(super) fn start_children(
        &mut self,
        in_section: impl Fn(u32) -> bool,
        matcher: &mut Matcher,
        cx: &mut Context,
    ) {
        let mut startable = std::mem::take(&mut self.startable);
        startable.retain(|&child| {
            let is_free = in_section(self.section(child, cx))
                && self.resume_share(child, matcher, cx.out.now());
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
