//! What a parent and a child tell each other about nodes, and how long that takes.

use std::collections::{BTreeSet, VecDeque};

use hiersim_base::time::{Delay, Time};

use super::nodes::NodeId;
use crate::simulator::{
    context::Context,
    events::Event,
    ids::{ByInstance, InstanceId, Rank},
};

/// From a parent.
pub(super) enum Order {
    Grow(Vec<NodeId>),
    /// It replaces the one before.
    Vacate(Recall),
}

/// Nodes that a child is to give up as they come free.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Recall {
    pub(super) nodes: BTreeSet<NodeId>,
    /// A job may start on them only if its limit ends by then.
    pub(super) due: Time,
}

/// From a child.
pub(super) struct Notice {
    pub(super) returned: Vec<NodeId>,
    /// It replaces the one before.
    pub(super) demand: Option<Demand>,
}

/// What a child with waiting jobs wants. The counts include the nodes that it has, so that a
/// demand that crosses a grant on the link is not met twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Demand {
    /// These four are of the first job that waits in it or beneath it.
    pub(super) rank: Rank,
    pub(super) request: u32,
    /// Where it waits.
    pub(super) origin: InstanceId,
    /// Whether the job would not fit even if all the child's nodes were idle.
    pub(super) is_blocked: bool,
    pub(super) nodes_for_first: u32,
    pub(super) nodes_for_all: u32,
}

/// One direction of a link. Messages are dealt with one after another.
pub(super) struct Mailbox<T> {
    under_way: VecDeque<T>,
    last_arrival: Time,
}

impl<T> Default for Mailbox<T> {
    fn default() -> Mailbox<T> {
        Mailbox {
            under_way: VecDeque::new(),
            last_arrival: Time::ZERO,
        }
    }
}

impl<T> Mailbox<T> {
    fn send(
        &mut self,
        message: T,
        (child, work): (InstanceId, Delay),
        to: Event,
        cx: &mut Context,
    ) {
        let crossed = cx.out.now() + cx.tree[child].settings.costs.link.latency;
        self.last_arrival = crossed.max(self.last_arrival) + work;
        self.under_way.push_back(message);
        cx.out.at(self.last_arrival, to);
    }

    pub(super) fn receive(&mut self) -> T {
        self.under_way.pop_front().expect("each has its event")
    }
}

/// Both are by child.
pub(super) struct Mail {
    pub(super) orders: ByInstance<Mailbox<Order>>,
    pub(super) notices: ByInstance<Mailbox<Notice>>,
}

impl Mail {
    /// `work` is what must be done before the order has its effect.
    pub(super) fn order(&mut self, at: InstanceId, order: Order, work: Delay, cx: &mut Context) {
        self.orders[at].send(order, (at, work), Event::ResizeOrdered { at }, cx);
    }

    pub(super) fn notify(
        &mut self,
        child: InstanceId,
        notice: Notice,
        work: Delay,
        cx: &mut Context,
    ) {
        let at = cx.tree[child].parent.expect("the root tells nobody");
        self.notices[child].send(
            notice,
            (child, work),
            Event::ResizeNoticed { at, child },
            cx,
        );
    }
}
