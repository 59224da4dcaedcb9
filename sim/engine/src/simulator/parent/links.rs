//! The link between an instance and its parent: orders go down it, and notices of ended jobs come up.

use std::collections::VecDeque;

use hiersim_base::time::Delay;
use rustc_hash::FxHashMap;

use crate::{
    queue::{JobKey, WaitingJob},
    simulator::{
        context::Context,
        events::Event,
        ids::{InstanceId, JobHandle},
        tree::Tree,
    },
};

/// By child. A link that takes no time needs no state, and is not among them.
pub(super) struct Links(FxHashMap<InstanceId, Link>);

struct Link {
    /// The events that its orders become on arrival.
    orders: Channel<Event>,
    notices: Channel<WaitingJob>,
}

/// Carries one batch at a time.
struct Channel<T> {
    /// The first `in_flight` of these are the batch under way.
    items: VecDeque<T>,
    in_flight: usize,
}

impl<T> Channel<T> {
    fn new() -> Channel<T> {
        Channel {
            items: VecDeque::new(),
            in_flight: 0,
        }
    }

    fn push(&mut self, at: InstanceId, item: T, cx: &mut Context) {
        self.items.push_back(item);
        cx.out.send(Event::LinkLoaded { at });
    }

    fn send_batch(&mut self, at: InstanceId, arrival: Event, cx: &mut Context) {
        if self.in_flight == 0 && !self.items.is_empty() {
            let link = &cx.tree[at].settings.costs.link;
            self.in_flight = self.items.len().min(link.bulk.0 as usize);
            cx.out.after(link.latency, arrival);
        }
    }

    fn receive_batch(&mut self) -> Vec<T> {
        self.items
            .drain(..std::mem::take(&mut self.in_flight))
            .collect()
    }
}

impl Links {
    pub(super) fn new(tree: &Tree) -> Links {
        let slow =
            (tree.ids().skip(1)).filter(|&id| tree[id].settings.costs.link.latency > Delay::ZERO);
        let idle = |id| {
            (
                id,
                Link {
                    orders: Channel::new(),
                    notices: Channel::new(),
                },
            )
        };
        Links(slow.map(idle).collect())
    }

    #[inline]
    fn get(&mut self, child: InstanceId) -> Option<&mut Link> {
        if self.0.is_empty() {
            None
        } else {
            self.0.get_mut(&child)
        }
    }

    #[inline(always)]
    fn carry_down(&mut self, child: InstanceId, arrival: Event, cx: &mut Context) {
        match self.get(child) {
            Some(link) => link.orders.push(child, arrival, cx),
            None => cx.out.send(arrival),
        }
    }

    #[inline]
    pub(super) fn carry_job(&mut self, at: InstanceId, job: JobKey, cx: &mut Context) {
        self.carry_down(at, Event::JobArrived { at, job }, cx);
    }

    /// Follows a job down the links. If the job has moved to another branch, this starts again from the root.
    pub(super) fn carry_cancellation(
        &mut self,
        from: InstanceId,
        job: JobHandle,
        cx: &mut Context,
    ) {
        let Some(key) = cx.jobs.resolve(job) else {
            return;
        };
        let (tree, holder) = (cx.tree, cx.jobs[key].instance());
        match tree
            .upwards(holder)
            .find(|&id| tree[id].parent == Some(from))
        {
            Some(at) => self.carry_down(at, Event::CancellationArrived { at, job }, cx),
            None if holder == from => cx.out.send(Event::CancellationMetJob { job: key }),
            None => cx.out.send(Event::CancellationArrived {
                at: InstanceId::ROOT,
                job,
            }),
        }
    }

    /// Returns whether the notice is on its way. If not, the parent hears it at once.
    pub(super) fn carry_notice(
        &mut self,
        from: InstanceId,
        job: &WaitingJob,
        cx: &mut Context,
    ) -> bool {
        self.get(from)
            .map(|link| link.notices.push(from, *job, cx))
            .is_some()
    }

    /// Called when the child is reviewed, so that all of one instant can share a batch.
    #[inline]
    pub(super) fn send_batches(&mut self, at: InstanceId, cx: &mut Context) {
        if let Some(link) = self.get(at) {
            link.orders
                .send_batch(at, Event::OrdersDelivered { at }, cx);
            link.notices
                .send_batch(at, Event::NoticesDelivered { at }, cx);
        }
    }

    pub(super) fn deliver_orders(&mut self, at: InstanceId, cx: &mut Context) {
        let batch = self.get(at).map(|link| link.orders.receive_batch());
        batch
            .into_iter()
            .flatten()
            .for_each(|arrival| cx.out.send(arrival));
    }

    pub(super) fn take_notices(&mut self, at: InstanceId) -> Vec<WaitingJob> {
        self.get(at)
            .map(|link| link.notices.receive_batch())
            .unwrap_or_default()
    }
}
