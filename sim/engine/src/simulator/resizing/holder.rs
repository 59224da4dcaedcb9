//! The nodes that one instance has: which are idle, which it gives up, and how many more it wants.

use std::collections::BTreeSet;

use hiersim_base::time::{Delay, Time};
use rustc_hash::FxHashMap;

use super::{
    messages::{Demand, Mail, Notice, Recall},
    node_access::NodeAccess,
    nodes::{NodeId, NodeTable},
};
use crate::{
    settings::Resize,
    simulator::{
        context::Context,
        events::Event,
        facts::Fact,
        ids::{InstanceId, Rank},
        instance::Instance,
    },
};

/// The size of a queue is judged from this many of its jobs.
const SAMPLED_JOBS: usize = 32;

pub(super) struct Holder {
    id: InstanceId,
    /// Those in its graph.
    nodes: BTreeSet<NodeId>,
    /// Those with no job and no child on them, each with the time since when.
    idle: BTreeSet<(Time, NodeId)>,
    recall: Recall,
    reported: Option<Demand>,
    /// By request and where it waits: whether it fits the nodes that are up and not recalled.
    fits: FxHashMap<(u32, InstanceId), bool>,
    /// When its `IdleTimeUp` event is, if there is one.
    alarm: Option<Time>,
}

/// What an instance's children lack, in nodes.
#[derive(Default)]
pub(super) struct Shortfall {
    /// The rank and the request of their first job, where it waits, and the nodes that it lacks.
    pub(super) first: Option<(Rank, u32, InstanceId, u32)>,
    pub(super) nodes: u32,
}

impl Holder {
    /// All its nodes begin as idle.
    pub(super) fn new(id: InstanceId, nodes: Vec<NodeId>) -> Holder {
        Holder {
            id,
            idle: nodes.iter().map(|&node| (Time::ZERO, node)).collect(),
            nodes: nodes.into_iter().collect(),
            recall: Recall::default(),
            reported: None,
            fits: FxHashMap::default(),
            alarm: None,
        }
    }

    pub(super) fn nodes(&self) -> &BTreeSet<NodeId> {
        &self.nodes
    }

    pub(super) fn recall(&self) -> &Recall {
        &self.recall
    }

    /// The idle nodes that are not recalled, the longest idle first.
    pub(super) fn spare(&self) -> impl Iterator<Item = NodeId> {
        let idle = self.idle.iter().map(|&(_, node)| node);
        idle.filter(|node| !self.recall.nodes.contains(node))
    }

    /// Those of [`Holder::spare`] that are among `nodes`, which are sorted. It goes through the shorter list.
    pub(super) fn spare_among(&self, nodes: &[NodeId], table: &NodeTable) -> Vec<NodeId> {
        if self.idle.len() <= nodes.len() {
            return self
                .spare()
                .filter(|node| nodes.binary_search(node).is_ok())
                .collect();
        }
        let is_spare =
            |&node: &NodeId| self.is_idle(node, table) && !self.recall.nodes.contains(&node);
        let mut spare: Vec<NodeId> = nodes.iter().copied().filter(is_spare).collect();
        spare.sort_by_key(|&node| table[node].free_from);
        spare
    }

    pub(super) fn is_idle(&self, node: NodeId, table: &NodeTable) -> bool {
        self.idle.contains(&(table[node].free_from, node))
    }

    pub(super) fn set_idle(&mut self, node: NodeId, table: &mut NodeTable, now: Time) {
        table[node].free_from = now;
        self.idle.insert((now, node));
    }

    pub(super) fn set_busy(&mut self, node: NodeId, table: &NodeTable) {
        self.idle.remove(&(table[node].free_from, node));
    }

    /// For when a node has gone down or come back.
    pub(super) fn forget_fits(&mut self) {
        self.fits.clear();
    }

    pub(super) fn grow(&mut self, nodes: &[NodeId], table: &mut NodeTable, cx: &mut Context) {
        self.nodes.extend(nodes);
        for &node in nodes {
            self.set_idle(node, table, cx.out.now());
        }
        self.announce_size(table.size_of(nodes).0 as i32, cx);
    }

    /// Some of the nodes may have left already.
    pub(super) fn obey(&mut self, mut recall: Recall, cx: &mut Context) {
        recall.nodes.retain(|node| self.nodes.contains(node));
        self.recall = recall;
        self.fits.clear();
        cx.out.send(Event::NodesRecalled { at: self.id });
    }

    /// It has gained so many cores, or lost them.
    fn announce_size(&mut self, cores: i32, cx: &mut Context) {
        let at = self.id;
        self.fits.clear();
        note!(cx, Debug, at, "has {} nodes", self.nodes.len());
        cx.out.tell(Fact::Resized { at, cores });
        cx.out.send(Event::Resized { at });
        cx.out.send(Event::NodesRecalled { at });
    }

    /// Gives up the nodes that are due to go, and returns them. `is_at_rest` says that the scheduler
    /// has tried all that it can.
    pub(super) fn shrink(
        &mut self,
        has_work: bool,
        is_at_rest: bool,
        table: &NodeTable,
        cx: &mut Context,
    ) -> Vec<NodeId> {
        // Until they are due, its own jobs have the first call on recalled nodes.
        let mut returned = Vec::new();
        if is_at_rest || cx.out.now() >= self.recall.due {
            let recalled = self.recall.nodes.iter().copied();
            returned.extend(recalled.filter(|&node| self.is_idle(node, table)));
        }
        returned.extend(self.idle_too_long(has_work, cx));
        if !returned.is_empty() {
            for node in &returned {
                self.set_busy(*node, table);
                self.nodes.remove(node);
                self.recall.nodes.remove(node);
            }
            self.announce_size(-(table.size_of(&returned).0 as i32), cx);
        }
        returned
    }

    /// Sends the parent a notice, unless it holds nothing new.
    pub(super) fn notify(&mut self, notice: Notice, mail: &mut Mail, cx: &mut Context) {
        let work = match notice.returned.len() {
            0 if notice.demand == self.reported => return,
            0 => Delay::ZERO,
            nodes => cx.tree[self.id].settings.costs.resize.for_nodes(nodes),
        };
        self.reported = notice.demand;
        mail.notify(self.id, notice, work, cx);
    }

    /// Also sets the alarm for the next node whose time will be up.
    fn idle_too_long(&mut self, has_work: bool, cx: &mut Context) -> Vec<NodeId> {
        let (simulation, now) = (cx.simulation, cx.out.now());
        let kept = self.recall.nodes.len() + cx.tree[self.id].settings.node_bounds.fewest as usize;
        let surplus = match simulation.resize {
            Resize::OnDemand if !has_work => self.nodes.len().saturating_sub(kept),
            _ => 0,
        };
        let (mut expired, mut next) = (Vec::new(), None);
        let spare = (self.idle.iter()).filter(|(_, node)| !self.recall.nodes.contains(node));
        for &(since, node) in spare.take(surplus) {
            if since + simulation.resize_idle > now {
                next = Some(since + simulation.resize_idle);
                break;
            }
            expired.push(node);
        }
        let event = Event::IdleTimeUp { at: self.id };
        match (std::mem::replace(&mut self.alarm, next) == next, next) {
            (true, _) => {}
            (false, Some(time)) => cx.out.set(time, event),
            (false, None) => cx.out.revoke(event),
        }
        expired
    }

    /// What it wants of its parent, for its own jobs and those `below`.
    pub(super) fn demand(
        &mut self,
        (below, is_at_rest): (&Shortfall, bool),
        (table, node_access): (&NodeTable, &NodeAccess),
        own: &Instance,
        cx: &Context,
    ) -> Option<Demand> {
        let info = &cx.tree[self.id];
        let per_node = u64::from(info.cores.div_ceil(info.nodes));
        let own_first = own.waiting().front().map(|head| {
            let named = cx
                .requests
                .get(head.request)
                .least(own.matcher().catalog().node);
            let nodes = named
                .max(u64::from(head.job.cores).div_ceil(per_node))
                .max(1);
            // Those above must find it nodes that it may use.
            let request = cx.requests.as_wide(head.request);
            (cx.jobs[head.key].rank(), request, self.id, nodes as u32)
        });
        let (rank, request, origin, for_first) = own_first.into_iter().chain(below.first).min()?;

        let sample = own.waiting().iter().take(SAMPLED_JOBS);
        let sampled_cores: u64 = sample.map(|entry| u64::from(entry.job.cores)).sum();
        let waiting = own.waiting().len() as u64;
        let wanted_cores = sampled_cores * waiting / waiting.clamp(1, SAMPLED_JOBS as u64)
            + u64::from(below.nodes) * per_node;
        let spare = self.spare().count() as u32;
        let free_cores = if own.is_leaf() && self.recall.nodes.is_empty() {
            u64::from(own.cores() - cx.jobs.busy_cores(self.id))
        } else {
            u64::from(spare) * per_node
        };
        // Before the scheduler is at rest, the first job may yet find room between others.
        let for_first = u32::from(is_at_rest) * for_first.saturating_sub(spare);
        let for_all = wanted_cores.saturating_sub(free_cores).div_ceil(per_node);

        let (matcher, recalled) = (own.matcher(), &self.recall.nodes);
        let fits = *self.fits.entry((request, origin)).or_insert_with(|| {
            let lost = (self.nodes.iter()).filter(|&node| {
                recalled.contains(node)
                    || matcher.is_down(table[*node].vertex)
                    || !node_access.may_have(origin, table[*node].home)
            });
            let lost = lost.map(|&node| table[node].vertex);
            matcher.satisfies_without(cx.requests.get(request), lost)
        });
        let (has, most) = (self.nodes.len() as u32, cx.tree.root().nodes);
        Some(Demand {
            rank,
            request,
            origin,
            is_blocked: !fits,
            nodes_for_first: has + for_first,
            nodes_for_all: (has + for_first.max(for_all.min(most.into()) as u32)).min(most),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(50))]

        #[test]
        fn the_spare_nodes_among_some_come_as_they_do_among_all(
            states in prop::collection::vec((0..4_u64, 0..6_u8, 0..3_u8), 0..20),
        ) {
            let (mut table, ids) = NodeTable::of_blanks(states.len() as u32);
            let (mut holder, mut some) = (Holder::new(InstanceId::ROOT, Vec::new()), Vec::new());
            for (node, (since, state, group)) in ids.into_iter().zip(states) {
                if state > 0 {
                    holder.set_idle(node, &mut table, Time::from_secs(since));
                }
                holder.recall.nodes.extend((state == 1).then_some(node));
                some.extend((group == 0).then_some(node));
            }
            let expected: Vec<NodeId> = holder.spare().filter(|node| some.contains(node)).collect();
            prop_assert_eq!(holder.spare_among(&some, &table), expected);
        }
    }
}
