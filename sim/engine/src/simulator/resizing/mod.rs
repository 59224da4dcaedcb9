//! Elastic instances: children that give up whole nodes and get others while they run.
//!
//! A node is in the graph of each instance from the root down to the one that uses it. A parent
//! lends it to a child by a booking in its own matcher, and the child's graph is made again over
//! the nodes that it then has. A run that does not resize has none of this state.

mod holder;
mod lender;
mod messages;
mod nodes;
mod plan;
mod tenancy;

use hiersim_resource::matcher::Grant;
use holder::Holder;
use lender::{Estate, Lender};
use messages::{Mail, Mailbox, Order};
use nodes::{NodeId, NodeTable};
use tenancy::Tenancy;

use super::{
    context::Context,
    events::Event,
    ids::{ByInstance, InstanceId, Life},
    instance::{Instance, Instances},
    parent::Head,
};
use crate::queue::JobKey;

/// Every elastic run warns of this.
pub(super) const CAVEAT: &str = "Flux cannot resize an instance today, so the costs of resizing are assumed; see `resize` in the cost profile";

pub(super) struct Resizing {
    table: NodeTable,
    tenancy: Tenancy,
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
            tenancy: Tenancy::new(cx.tree),
        };
        let mut shares = shares.into_iter();
        for at in cx.tree.ids().filter(|&at| !cx.tree[at].children.is_empty()) {
            let children = &cx.tree[at].children;
            for share in shares.by_ref().take(children.len()) {
                instances[at].matcher_mut().cancel(share);
            }
            let lent = &nodes.0[children.start as usize..children.end as usize];
            let (lender, mut estate) = resizing.parts(at, &mut instances[at]);
            *lender = Some(Box::new(Lender::new(at, lent, &mut estate, cx)));
        }
        resizing
    }

    fn parts<'a>(
        &'a mut self,
        at: InstanceId,
        own: &'a mut Instance,
    ) -> (&'a mut Option<Box<Lender>>, Estate<'a>) {
        let estate = Estate {
            holder: &mut self.holders[at],
            own,
            table: &mut self.table,
            tenancy: &self.tenancy,
            mail: &mut self.mail,
        };
        (&mut self.lenders[at], estate)
    }

    fn nodes_of(&self, job: JobKey, own: &Instance, cx: &Context) -> Vec<NodeId> {
        let matcher = own.matcher();
        let nodes = |held| {
            matcher
                .held_by(held)
                .nodes(matcher.catalog(), matcher.graph())
        };
        let places = cx.jobs[job].holding.as_ref().map(nodes);
        self.table.ids_in(matcher, &places.unwrap_or_default())
    }

    pub(super) fn move_in(&mut self, job: JobKey, instances: &Instances, cx: &Context) {
        let at = cx.jobs[job].instance;
        let limit_ends = cx.out.now() + cx.jobs.terms(job).limit;
        for node in self.nodes_of(job, &instances[at], cx) {
            self.holders[at].set_busy(node, &self.table);
            let node = &mut self.table[node];
            (node.jobs, node.free_from) = (node.jobs + 1, node.free_from.max(limit_ends));
        }
    }

    /// The job is about to give back to the matcher whatever it holds.
    pub(super) fn move_out(&mut self, job: JobKey, instances: &Instances, cx: &mut Context) {
        let (at, tree) = (cx.jobs[job].instance, cx.tree);
        let mut planning = Vec::new();
        for node in self.nodes_of(job, &instances[at], cx) {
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

    pub(super) fn deliver_order(
        &mut self,
        at: InstanceId,
        instances: &mut Instances,
        cx: &mut Context,
    ) {
        let holder = &mut self.holders[at];
        match self.mail.orders[at].receive() {
            Order::Grow(nodes) => holder.grow(&nodes, &mut self.table, instances, cx),
            Order::Vacate(recall) => holder.obey(recall, &self.table, &mut instances[at]),
        }
        self.replan(at);
    }

    pub(super) fn deliver_notice(
        &mut self,
        (at, child): (InstanceId, InstanceId),
        own: &mut Instance,
        cx: &mut Context,
    ) {
        let notice = self.mail.notices[child].receive();
        if let (Some(lender), mut estate) = self.parts(at, own) {
            lender.hear(child, notice, &mut estate, cx);
        }
    }

    /// Serves the children whose jobs are older than the parent's own, and gathers nodes for the
    /// oldest job of each section that needs that.
    pub(super) fn serve_first(
        &mut self,
        at: InstanceId,
        wide: &[Head],
        own: &mut Instance,
        cx: &mut Context,
    ) {
        if let (Some(lender), mut estate) = self.parts(at, own) {
            lender.serve_first(wide, &mut estate, cx);
        }
    }

    pub(super) fn has_plan_for(&self, at: InstanceId, wide: Head) -> bool {
        (self.lenders[at].as_ref()).is_some_and(|it| it.has_plan_for_wide_job(wide.section))
    }

    /// Ends a review: a parent lends what it has left, and a child reports to its own parent.
    /// `is_at_rest` says that the instance's scheduler has tried all that it can.
    pub(super) fn conclude_review(
        &mut self,
        at: InstanceId,
        is_at_rest: bool,
        instances: &mut Instances,
        cx: &mut Context,
    ) {
        debug_assert_eq!(instances[at].life(), Life::Up);
        if let (Some(lender), mut estate) = self.parts(at, &mut instances[at]) {
            lender.serve_rest(&mut estate, cx);
        }
        if at != InstanceId::ROOT {
            let below = self.lenders[at].as_ref().map(|it| it.shortfall(cx));
            let state = (&below.unwrap_or_default(), is_at_rest);
            if self.holders[at].report(
                state,
                (&self.table, &self.tenancy, &mut self.mail),
                instances,
                cx,
            ) {
                self.replan(at);
                cx.out.send(Event::NodeFreed { at });
            }
        }
    }
}
