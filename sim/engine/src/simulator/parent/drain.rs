//! A parent's hold on its children: it starts them, and drains them for a job that is too wide for any.
//!
//! Only the job at the head of a line drains children. Jobs that rank after a wide one are not
//! routed to its nodes until its children have been chosen.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
};

use hiersim_base::time::Time;
use hiersim_resource::{
    jobspec::IdSet,
    matcher::{Grant, IfBusy, Lease, Matcher},
};
use smallvec::SmallVec;

use super::{
    dispatch::Dispatcher,
    wide::{Head, LineId, WideJobLines, has_head},
};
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
    /// Of the nodes in each share, if the machine has partitions.
    ranks: Vec<IdSet>,
    /// Stopped children whose shares may be free.
    startable: BTreeSet<usize>,
    /// The other stopped ones. The parent's own jobs hold part of their shares.
    displaced: Vec<usize>,
    /// Children that have been told to drain, and have not exited, and the lines that need that.
    leaving: BTreeMap<usize, SmallVec<[LineId; 1]>>,
    pub(super) wide: WideJobLines,
}

impl Drainer {
    pub(super) fn new(
        at: InstanceId,
        children: &std::ops::Range<u32>,
        shares: impl Iterator<Item = Grant>,
        matcher: &Matcher,
    ) -> Drainer {
        let (mut ranks, has_partitions) = (Vec::new(), matcher.machine().has_partitions());
        let hold = |grant: Grant| {
            if has_partitions {
                let nodes = matcher
                    .selection(&grant)
                    .nodes(matcher.catalog(), matcher.graph());
                ranks.push(matcher.ranks_of(nodes));
            }
            Some(Share::Held(grant))
        };
        let mut shares: Vec<_> = shares.map(hold).collect();
        shares.resize_with(children.len(), || Some(Share::Elastic));
        Drainer {
            at,
            first_child: children.start,
            startable: (0..shares.len()).collect(),
            displaced: Vec::new(),
            shares,
            ranks,
            leaving: BTreeMap::new(),
            wide: WideJobLines::new(at),
        }
    }

    fn id(&self, child: usize) -> InstanceId {
        InstanceId(self.first_child + child as u32)
    }

    /// Whether the child has a node that the jobs of a line could use.
    fn is_of_use_to(&self, line: LineId, child: usize, cx: &Context) -> bool {
        cx.tree[self.id(child)].section == line.section
            && (cx.requests.ranks_of(line.partition))
                .is_none_or(|it| self.ranks[child].overlaps(it))
    }

    /// Those that could use a node of the child.
    fn heads_on(&self, child: usize, heads: &[Head], cx: &Context) -> impl Iterator<Item = Head> {
        let section = cx.tree[self.id(child)].section;
        let first = heads.partition_point(|head| head.line.section < section);
        (heads[first..].iter().copied())
            .take_while(move |head| head.line.section == section)
            .filter(move |head| self.is_of_use_to(head.line, child, cx))
    }

    /// Whether it is neither stopped nor told to drain.
    pub(super) fn is_at_work(&self, child: usize) -> bool {
        matches!(self.shares[child], Some(Share::Held(_) | Share::Elastic))
            && !self.leaving.contains_key(&child)
    }

    /// For when the parent's free resources have changed.
    pub(super) fn forget_plans(&mut self) {
        self.wide.forget_plans();
        self.startable.extend(self.displaced.drain(..));
    }

    /// Drains children for the wide jobs whose turn it is, and has the others at work again.
    pub(super) fn make_room(
        &mut self,
        heads: &[Head],
        dispatcher: &Dispatcher,
        own: &mut Ledger,
        children: &[Instance],
        cx: &mut Context,
    ) {
        own.drop_reservations();
        if self.wide.is_empty() && self.leaving.is_empty() && self.startable.is_empty() {
            return;
        }
        self.wide.turn_to(heads);
        let has_partitions = heads.iter().any(|head| head.line.partition > 0);
        if heads.len() < cx.tree[self.at].sections as usize || has_partitions {
            for child in self.spare(|line| !has_head(heads, line)) {
                self.set_draining(child, false, children, cx);
            }
            let is_clear = |own: &Drainer, child, cx: &Context| {
                own.heads_on(child, heads, cx).next().is_none()
            };
            self.start_children(is_clear, own.matcher_mut(), cx);
            // What a share needs of a pool can also come free as a sibling exits.
            if heads.is_empty() && own.matcher().machine().subsystems().len() == 1 {
                self.displaced.extend(std::mem::take(&mut self.startable));
            }
        }
        for &head in heads {
            if self.wide.has_place(head, cx).is_none() {
                note!(
                    cx,
                    Debug,
                    self.at,
                    "makes room for job {}",
                    cx.jobs.name(head.job)
                );
                let has_place = self.drain_for(head, heads, own, children, cx);
                self.wide.note_plan(head, has_place, cx);
            }
        }
        if has_partitions {
            // A job that has no place yet keeps no child from the jobs of other partitions.
            let is_wanted = |own: &Drainer, child, cx: &Context| {
                own.heads_on(child, heads, cx).all(|head| {
                    own.wide.has_place(head, cx) == Some(false)
                        && dispatcher.has_other_use_for(child, head.line, cx)
                })
            };
            self.start_children(is_wanted, own.matcher_mut(), cx);
        }
    }

    /// Some lines need no child to drain any more. Returns those that no other line needs to.
    fn spare(&mut self, is_content: impl Fn(LineId) -> bool) -> BTreeSet<usize> {
        let mut spared = BTreeSet::new();
        self.leaving.retain(|&child, lines| {
            lines.retain(|line| !is_content(*line));
            spared.extend(lines.is_empty().then_some(child));
            !lines.is_empty()
        });
        spared
    }

    /// Asks the matcher where the job would go if the children with the least work were gone, and
    /// drains those that are in the way. If it would not fit even without any, it waits for the
    /// wide jobs that are running, or for nodes that are down, and this returns `false`.
    fn drain_for(
        &mut self,
        head: Head,
        heads: &[Head],
        own: &mut Ledger,
        children: &[Instance],
        cx: &mut Context,
    ) -> bool {
        let (is_last_wide_job, now) = (self.wide.is_last(head, cx), cx.out.now());
        let number = cx.requests.as_wide(cx.jobs.request(head.job));
        let (matcher, request) = (own.matcher_mut(), cx.requests.get(number));
        let duration = cx.jobs.attributes(head.job).limit;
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
            let mut spared = self.spare(|line| line == head.line);
            for &child in &suspended {
                spared.remove(&child);
                if !self.resume_share(child, matcher, now) {
                    self.leaving.entry(child).or_default().push(head.line);
                }
                self.set_draining(child, self.leaving.contains_key(&child), children, cx);
            }
            (spared.into_iter()).for_each(|child| self.set_draining(child, false, children, cx));
            // With more wide jobs to come, a child that starts now would only be drained again.
            if is_last_wide_job {
                let is_its_own = |own: &Drainer, child, cx: &Context| {
                    (own.heads_on(child, heads, cx).map(|it| it.line)).eq([head.line])
                };
                self.start_children(is_its_own, matcher, cx);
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

    /// Submits each stopped child that may start, if its share is free.
    pub(super) fn start_children(
        &mut self,
        may_start: impl Fn(&Drainer, usize, &Context) -> bool,
        matcher: &mut Matcher,
        cx: &mut Context,
    ) {
        let mut startable = std::mem::take(&mut self.startable);
        startable.retain(|&child| {
            let is_free =
                may_start(self, child, cx) && self.resume_share(child, matcher, cx.out.now());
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
