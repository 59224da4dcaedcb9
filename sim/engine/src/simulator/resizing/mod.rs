//! Elastic instances: children that give up whole nodes and get others while they run.
//!
//! A node is in the graph of each instance from the root down to the one that uses it. A parent
//! lends it to a child by a booking in its own matcher, and the child's graph is made again over
//! the nodes that it then has. A run that does not resize has none of this state.

mod holder;
mod lender;
mod messages;
mod node_access;
mod nodes;
mod plan;

use hiersim_base::time::Time;
use hiersim_resource::{
    machine::VertexId,
    matcher::{Grant, Place},
};
use holder::Holder;
use lender::{Lender, LenderContext};
use messages::{Mail, Mailbox, Notice, Order};
use node_access::NodeAccess;
use nodes::{NodeId, NodeTable};

use super::{
    context::Context,
    events::Event,
    ids::{ByInstance, InstanceId},
    instance::{Instance, Instances, Ledger},
    parent::Head,
};
use crate::queue::JobKey;

/// Every elastic run warns of this.
pub(super) const CAVEAT: &str = "Flux cannot resize an instance today, so the costs of resizing are assumed; see `resize` in the cost profile";

pub(super) struct Resizing {
    table: NodeTable,
    node_access: NodeAccess,
    holders: ByInstance<Holder>,
    /// `None` at a leaf.
    lenders: ByInstance<Option<Box<Lender>>>,
    mail: Mail,
}

impl Resizing {
    /// `shares` are those of all instances but the root, in order. Each becomes one loan a node.
    pub(super) fn new(shares: Vec<Grant>, instances: &mut Instances, cx: &Context) -> Resizing {
        let table = NodeTable::new(instances);
        let nodes = instances.map(|it| table.ids_in(it.matcher(), it.matcher().nodes()));
        let holder = |id| Holder::new(id, nodes[id].clone());
        let mut resizing = Resizing {
            holders: ByInstance(nodes.ids().map(holder).collect()),
            lenders: cx.tree.map(|_| None),
            mail: Mail {
                orders: cx.tree.map(|_| Mailbox::default()),
                notices: cx.tree.map(|_| Mailbox::default()),
            },
            table,
            node_access: NodeAccess::new(cx.tree),
        };
        let mut shares = shares.into_iter();
        for at in cx.tree.ids().filter(|&at| !cx.tree[at].children.is_empty()) {
            let children = &cx.tree[at].children;
            for share in shares.by_ref().take(children.len()) {
                instances[at].ledger().matcher_mut().cancel(share);
            }
            let lent = &nodes.0[children.start as usize..children.end as usize];
            let (lender, mut context) = resizing.parts(at, instances[at].ledger());
            *lender = Some(Box::new(Lender::new(at, lent, &mut context, cx)));
        }
        resizing
    }

    fn parts<'a>(
        &'a mut self,
        at: InstanceId,
        own: Ledger<'a>,
    ) -> (&'a mut Option<Box<Lender>>, LenderContext<'a>) {
        let context = LenderContext {
            holder: &mut self.holders[at],
            own,
            table: &mut self.table,
            node_access: &self.node_access,
            mail: &mut self.mail,
        };
        (&mut self.lenders[at], context)
    }

    fn nodes_of(&self, job: JobKey, own: &Instance, cx: &Context) -> Vec<NodeId> {
        let matcher = own.matcher();
        let nodes = |held| {
            matcher
                .held_by(held)
                .nodes(matcher.catalog(), matcher.graph())
        };
        let places = cx.jobs[job].holding().map(nodes);
        self.table.ids_in(matcher, &places.unwrap_or_default())
    }

    pub(super) fn occupy(&mut self, job: JobKey, own: &Instance, cx: &Context) {
        let at = cx.jobs[job].instance();
        let limit_ends = cx.out.now() + cx.jobs.attributes(job).limit;
        for node in self.nodes_of(job, own, cx) {
            self.holders[at].set_busy(node, &self.table);
            let node = &mut self.table[node];
            (node.jobs, node.free_from) = (node.jobs + 1, node.free_from.max(limit_ends));
        }
    }

    /// The job is about to give back to the matcher whatever it holds.
    pub(super) fn vacate(&mut self, job: JobKey, own: &Instance, cx: &mut Context) {
        let (at, tree) = (cx.jobs[job].instance(), cx.tree);
        let mut planning = Vec::new();
        for node in self.nodes_of(job, own, cx) {
            self.table[node].jobs -= 1;
            if self.table[node].jobs == 0 {
                self.holders[at].set_idle(node, &mut self.table, cx.out.now());
                planning.clear();
                planning.extend(tree.upwards(at).filter(|&id| {
                    (self.lenders[id].as_mut()).is_some_and(|it| it.count_idle_node(id == at))
                }));
            }
        }
        (planning.into_iter()).for_each(|at| cx.out.send(Event::NodeFreed { at }));
    }

    /// One of the instance's nodes has gone down or come back.
    pub(super) fn note_outage(&mut self, at: InstanceId) {
        self.holders[at].forget_fits();
        self.replan(at);
    }

    fn replan(&mut self, at: InstanceId) {
        self.lenders[at].iter_mut().for_each(|it| it.replan());
    }

    /// The nodes that an instance is to have, as places in the root's graph.
    pub(super) fn nodes(&self, at: InstanceId) -> impl Iterator<Item = Place> {
        (self.holders[at].nodes().iter()).map(|&node| self.table[node].place)
    }

    /// The nodes that an instance's parent wants back, and by when.
    pub(super) fn recalled(&self, at: InstanceId) -> (Vec<VertexId>, Time) {
        let recall = self.holders[at].recall();
        let nodes = recall.nodes.iter().map(|&node| self.table[node].vertex);
        (nodes.collect(), recall.due)
    }

    pub(super) fn deliver_order(&mut self, at: InstanceId, cx: &mut Context) {
        let holder = &mut self.holders[at];
        match self.mail.orders[at].receive() {
            Order::Grow(nodes) => holder.grow(&nodes, &mut self.table, cx),
            Order::Vacate(recall) => holder.obey(recall, cx),
        }
        self.replan(at);
    }

    pub(super) fn deliver_notice(
        &mut self,
        (at, child): (InstanceId, InstanceId),
        own: Ledger,
        cx: &mut Context,
    ) {
        let notice = self.mail.notices[child].receive();
        if let (Some(lender), mut context) = self.parts(at, own) {
            lender.hear(child, notice, &mut context, cx);
        }
    }

    /// Serves the children whose jobs are older than the parent's own, and gathers nodes for the
    /// oldest job of each line that needs that.
    pub(super) fn serve_first(
        &mut self,
        at: InstanceId,
        wide: &[Head],
        own: Ledger,
        cx: &mut Context,
    ) {
        if let (Some(lender), mut context) = self.parts(at, own) {
            lender.serve_first(wide, &mut context, cx);
        }
    }

    pub(super) fn has_plan_for(&self, at: InstanceId, wide: Head) -> bool {
        (self.lenders[at].as_ref()).is_some_and(|it| it.has_plan_for_wide_job(wide.line))
    }

    /// Has a parent lend the nodes that it has left.
    pub(super) fn serve_rest(&mut self, at: InstanceId, own: Ledger, cx: &mut Context) {
        if let (Some(lender), mut context) = self.parts(at, own) {
            lender.serve_rest(&mut context, cx);
        }
    }

    /// Has a child give up the nodes that are due to go, and returns them. `is_at_rest` says that
    /// its scheduler has tried all that it can.
    pub(super) fn shrink(
        &mut self,
        at: InstanceId,
        is_at_rest: bool,
        own: &Instance,
        cx: &mut Context,
    ) -> Vec<NodeId> {
        let has_work =
            self.lenders[at].as_ref().is_some_and(|it| it.has_demand()) || own.has_unplaced(cx);
        self.holders[at].shrink(has_work, is_at_rest, &self.table, cx)
    }

    /// Tells a child's parent of the nodes that it has `returned`, and of any new demand.
    pub(super) fn notify_parent(
        &mut self,
        at: InstanceId,
        returned: Vec<NodeId>,
        is_at_rest: bool,
        own: &Instance,
        cx: &mut Context,
    ) {
        if !returned.is_empty() {
            self.replan(at);
            cx.out.send(Event::NodeFreed { at });
        }
        let below = self.lenders[at].as_ref().map(|it| it.shortfall(cx));
        let (holder, below) = (&mut self.holders[at], below.unwrap_or_default());
        let demand = holder.demand(
            (&below, is_at_rest),
            (&self.table, &self.node_access),
            own,
            cx,
        );
        holder.notify(Notice { returned, demand }, &mut self.mail, cx);
    }
}
