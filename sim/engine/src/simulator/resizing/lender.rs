//! A parent's side of resizing: it lends its nodes to its children, and recalls them.
//!
//! The oldest job goes first, whether it waits at the parent or in a child. Nodes are gathered for
//! one at a time of the jobs that could use the same nodes, and never from a child in which an older
//! one of those waits, so none starves.

use std::collections::{BTreeMap, BTreeSet};

use hiersim_base::time::{Delay, Time};
use hiersim_resource::matcher::Grant;

use super::{
    holder::{Holder, Shortfall},
    messages::{Demand, Mail, Notice, Order, Recall},
    node_access::NodeAccess,
    nodes::{NodeId, NodeTable},
    plan::{Candidate, Source, gather},
};
use crate::{
    settings::Resize,
    simulator::{
        DecisionOutcome,
        context::Context,
        facts::{Decision, Fact, Operation},
        ids::{InstanceId, Rank, Stage, Work},
        instance::Ledger,
        parent::{Head, LineId},
    },
};

/// A plan is made again once one node in this many has come free, which bounds the cost of planning
/// for each such node.
const NODES_PER_REPLAN: usize = 32;

/// A job that nodes must be gathered for: a wide one, or one that its child has too few nodes for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    rank: Rank,
    request: u32,
    child: Option<InstanceId>,
    line: LineId,
}

struct Plan {
    claim: Claim,
    nodes: BTreeSet<NodeId>,
    due: Time,
}

#[derive(Default)]
struct Borrower {
    /// With those that are on their way to it or from it.
    nodes: u32,
    /// It is brought up to this many whether or not it asks.
    least: u32,
    /// The nodes that it began with.
    home: Vec<NodeId>,
    demand: Option<Demand>,
    /// Of the nodes that it began with. Others are a last resort.
    node_types: BTreeSet<(u32, u32)>,
}

pub(super) struct Lender {
    at: InstanceId,
    first_child: u32,
    borrowers: Vec<Borrower>,
    loans: BTreeMap<NodeId, (InstanceId, Grant)>,
    /// The children that have fewer nodes than their least.
    short: BTreeSet<InstanceId>,
    /// The children with a demand, by its rank.
    queue: BTreeSet<(Rank, InstanceId)>,
    /// Those of them whose first job no longer fits them.
    blocked: BTreeSet<InstanceId>,
    recalls: BTreeMap<InstanceId, Recall>,
    /// No two are of lines that overlap.
    plans: BTreeMap<LineId, Plan>,
    /// The first claim of each line when plans were last sought, and how many children had an older job.
    planned_for: (Vec<Claim>, usize),
    /// Nodes that have come free since. `usize::MAX` if the plan may no longer hold.
    changes: usize,
    /// Whether anything has happened that might let it lend a node.
    has_news: bool,
}

/// All that a parent works with.
pub(super) struct LenderContext<'a> {
    pub(super) holder: &'a mut Holder,
    pub(super) own: Ledger<'a>,
    pub(super) table: &'a mut NodeTable,
    pub(super) node_access: &'a NodeAccess,
    pub(super) mail: &'a mut Mail,
}

impl Lender {
    /// `shares` are its children's nodes, which must be free in its matcher.
    pub(super) fn new(
        at: InstanceId,
        shares: &[Vec<NodeId>],
        it: &mut LenderContext,
        cx: &Context,
    ) -> Lender {
        let mut lender = Lender {
            at,
            first_child: cx.tree[at].children.start,
            borrowers: shares.iter().map(|_| Borrower::default()).collect(),
            loans: BTreeMap::new(),
            short: BTreeSet::new(),
            queue: BTreeSet::new(),
            blocked: BTreeSet::new(),
            recalls: BTreeMap::new(),
            plans: BTreeMap::new(),
            planned_for: (Vec::new(), 0),
            changes: 0,
            has_news: false,
        };
        for (child, nodes) in cx.tree.children(at).zip(shares) {
            let own = lender.borrower_mut(child);
            own.home.clone_from(nodes);
            own.least = match cx.simulation.resize {
                Resize::OnDemand => cx.tree[child].settings.node_bounds.fewest,
                Resize::Never => cx.tree[child].nodes,
            };
            lender.book(child, nodes, it);
            let node_types = nodes.iter().map(|&node| it.table[node].node_type());
            lender.borrower_mut(child).node_types = node_types.collect();
        }
        lender
    }

    fn borrower(&self, child: InstanceId) -> &Borrower {
        &self.borrowers[(child.0 - self.first_child) as usize]
    }

    fn borrower_mut(&mut self, child: InstanceId) -> &mut Borrower {
        &mut self.borrowers[(child.0 - self.first_child) as usize]
    }

    fn count_nodes(&mut self, child: InstanceId, gained: i32) {
        let own = self.borrower_mut(child);
        own.nodes = own.nodes.saturating_add_signed(gained);
        if own.nodes < own.least {
            self.short.insert(child);
        } else {
            self.short.remove(&child);
        }
    }

    /// That in which the first job of a child's demand would wait here.
    fn line_of(&self, child: InstanceId, demand: Demand, cx: &Context) -> LineId {
        LineId {
            section: cx.tree[child].section,
            ..LineId::of(demand.request, self.at, cx)
        }
    }

    /// The oldest first.
    fn demands(&self) -> impl Iterator<Item = (InstanceId, Demand)> {
        (self.queue.iter()).filter_map(|&(_, child)| Some((child, self.borrower(child).demand?)))
    }

    /// How many more nodes would bring a child to `wanted`, within its bound.
    fn lack(&self, child: InstanceId, wanted: u32, cx: &Context) -> u32 {
        let most = cx.tree[child].settings.node_bounds.most;
        wanted.min(most).saturating_sub(self.borrower(child).nodes)
    }

    pub(super) fn has_demand(&self) -> bool {
        self.demands().next().is_some()
    }

    pub(super) fn shortfall(&self, cx: &Context) -> Shortfall {
        let first = self.demands().next().map(|(child, demand)| {
            let lack = self.lack(child, demand.nodes_for_first, cx);
            (demand.rank, demand.request, demand.origin, lack)
        });
        let lacks = (self.demands()).map(|(child, it)| self.lack(child, it.nodes_for_all, cx));
        Shortfall {
            first,
            nodes: lacks.fold(0, u32::saturating_add),
        }
    }

    /// The parent's own nodes have changed, or the state of one has.
    pub(super) fn replan(&mut self) {
        (self.changes, self.has_news) = (usize::MAX, true);
    }

    /// A node in its subtree has lost its last job. Returns whether the parent should look again.
    pub(super) fn count_idle_node(&mut self, is_own: bool) -> bool {
        self.changes = self.changes.saturating_add(1);
        self.has_news |= is_own;
        !self.planned_for.0.is_empty()
    }

    pub(super) fn has_plan_for_wide_job(&self, line: LineId) -> bool {
        (self.plans.get(&line)).is_some_and(|it| it.claim.child.is_none())
    }

    pub(super) fn hear(
        &mut self,
        child: InstanceId,
        notice: Notice,
        it: &mut LenderContext,
        cx: &mut Context,
    ) {
        let old = std::mem::replace(&mut self.borrower_mut(child).demand, notice.demand);
        old.inspect(|old| _ = self.queue.remove(&(old.rank, child)));
        self.queue
            .extend(notice.demand.map(|new| (new.rank, child)));
        if notice.demand.is_some_and(|new| new.is_blocked) {
            self.blocked.insert(child);
        } else {
            self.blocked.remove(&child);
        }
        self.has_news = true;
        if notice.returned.is_empty() {
            return;
        }
        for &node in &notice.returned {
            let (_, grant) = self.loans.remove(&node).expect("the node was lent");
            it.own.matcher_mut().cancel(grant);
            it.holder.set_idle(node, it.table, cx.out.now());
            (self.recalls.get_mut(&child)).map(|recall| recall.nodes.remove(&node));
        }
        it.own.resources_changed();
        self.count_nodes(child, -(notice.returned.len() as i32));
        self.changes = self.changes.saturating_add(notice.returned.len());
        let cores = -(it.table.size_of(&notice.returned).0 as i32);
        cx.out.tell(Fact::NodesMoving { at: self.at, cores });
        self.decide(
            child,
            (Operation::Shrink, DecisionOutcome::Released),
            0,
            it,
            cx,
        );
    }

    /// Lends spare nodes to the children that come before the wide jobs, and plans for the first
    /// claim of each line.
    pub(super) fn serve_first(&mut self, wide: &[Head], it: &mut LenderContext, cx: &mut Context) {
        let on_demand = cx.simulation.resize == Resize::OnDemand;
        let blocked = (self.blocked.iter().take_while(|_| on_demand))
            .filter_map(|&child| Some((child, self.borrower(child).demand?)));
        let blocked = blocked.map(|(child, it)| Claim {
            line: self.line_of(child, it, cx),
            rank: it.rank,
            request: it.request,
            child: Some(child),
        });
        let wide = wide.iter().map(|head| Claim {
            line: head.line,
            rank: cx.jobs[head.job].rank(),
            request: cx.requests.as_wide(cx.jobs.request(head.job)),
            child: None,
        });
        let mut claims: Vec<Claim> = blocked.chain(wide).collect();
        claims.sort_unstable_by_key(|&claim| (claim.line, claim));
        let by_line = claims.chunk_by(|a, b| a.line == b.line);
        let firsts: Vec<Claim> = by_line.map(|claims| claims[0]).collect();
        let last = firsts.iter().map(|first| first.rank).max();
        let is_older = |&(child, it): &(InstanceId, Demand)| {
            let line = self.line_of(child, it, cx);
            let start = firsts.partition_point(|first| first.line.section < line.section);
            let rivals = (firsts[start..].iter())
                .take_while(|first| first.line.section == line.section)
                .filter(|first| first.line.overlaps(line, cx));
            Some(it.rank) < rivals.map(|first| first.rank).min()
        };
        let early = self.demands().take_while(|(_, it)| Some(it.rank) < last);
        let older: Vec<_> = early.filter(is_older).collect();
        for &(child, demand) in &older {
            let barred = self.spare_outside(self.line_of(child, demand, cx), it, cx);
            let nodes = self.pick(child, demand.nodes_for_first, &barred, it, cx);
            if !nodes.is_empty() {
                self.lend(child, nodes, it, cx);
                self.replan();
            }
        }
        let situation = (firsts, older.len());
        let is_stale = self.changes > it.holder.nodes().len() / NODES_PER_REPLAN;
        if is_stale || situation != self.planned_for {
            let mut plans: BTreeMap<LineId, Plan> = BTreeMap::new();
            claims.sort_unstable_by_key(|&claim| (claim.line.section, claim));
            for claim in claims {
                let line = claim.line;
                if !(plans.range(line.neighbours())).any(|(other, _)| other.overlaps(line, cx)) {
                    let plan = self.plan_for(claim, &plans, it, cx);
                    plans.extend(plan.map(|plan| (line, plan)));
                }
            }
            self.plans = plans;
            (self.planned_for, self.changes, self.has_news) = (situation, 0, true);
            self.send_recalls(it, cx);
        }
        let ready = |plan: &Plan| {
            let nodes = it.holder.spare().filter(|node| plan.nodes.contains(node));
            Some((plan.claim.child?, Vec::from_iter(nodes)))
        };
        for (child, nodes) in Vec::from_iter(self.plans.values().filter_map(ready)) {
            self.lend(child, nodes, it, cx);
        }
    }

    /// The spare nodes that a line's jobs cannot use. Lent for the sake of one, such a node could be
    /// recalled for another line and lent again without end.
    fn spare_outside(&self, line: LineId, it: &LenderContext, cx: &Context) -> BTreeSet<NodeId> {
        let Some(ranks) = cx.requests.ranks_of(line.partition) else {
            return BTreeSet::new();
        };
        let is_outside = |&node: &NodeId| {
            let rank = it.own.matcher().machine().rank(it.table[node].vertex);
            !u64::try_from(rank).is_ok_and(|rank| ranks.contains(rank))
        };
        it.holder.spare().filter(is_outside).collect()
    }

    /// Lends the spare nodes that the plan does not need.
    pub(super) fn serve_rest(&mut self, it: &mut LenderContext, cx: &mut Context) {
        if !std::mem::take(&mut self.has_news) || it.holder.spare().next().is_none() {
            return;
        }
        let planned = self.plans.values().flat_map(|plan| &plan.nodes);
        let planned: BTreeSet<NodeId> = planned.copied().collect();
        let mut serve = |lender: &mut Lender, child, wanted| {
            if lender.lack(child, wanted, cx) > 0 {
                let nodes = lender.pick(child, wanted, &planned, it, cx);
                lender.lend(child, nodes, it, cx);
            }
            it.holder.spare().next().is_some()
        };
        for child in self.short.clone() {
            let least = self.borrower(child).least;
            if !serve(self, child, least) {
                return;
            }
        }
        // Lending changes no demand.
        let queue = std::mem::take(&mut self.queue);
        for &(_, child) in &queue {
            let wanted = self.borrower(child).demand.map_or(0, |it| it.nodes_for_all);
            if !serve(self, child, wanted) {
                break;
            }
        }
        self.queue = queue;
    }

    /// Spare nodes for a child. It gets its own back first, and others only on demand.
    fn pick(
        &self,
        child: InstanceId,
        wanted: u32,
        barred: &BTreeSet<NodeId>,
        it: &LenderContext,
        cx: &Context,
    ) -> Vec<NodeId> {
        let is_home = |&node: &NodeId| cx.tree.upwards(it.table[node].home).any(|id| id == child);
        let is_usable = |&node: &NodeId| !barred.contains(&node) && self.may_lend(node, child, it);
        let mut nodes = (it.holder).spare_among(&self.borrower(child).home, it.table);
        nodes.retain(is_usable);
        if cx.simulation.resize == Resize::Never {
            return nodes;
        }
        let count = self.lack(child, wanted, cx) as usize;
        // A parent that serves several classes asks for the sake of its first job.
        let first = self.borrower(child).demand.map(|it| it.request);
        let is_of_use = |&node: &NodeId| {
            let home = it.table[node].home;
            !cx.tree[home].children.is_empty()
                || first.is_none_or(|request| cx.requests.may_go_to(request, home))
        };
        nodes.retain(is_of_use);
        nodes.truncate(count);
        let others =
            (it.holder.spare()).filter(|node| !is_home(node) && is_usable(node) && is_of_use(node));
        nodes.extend(others.take(count - nodes.len()));
        nodes
    }

    fn may_lend(&self, node: NodeId, child: InstanceId, it: &LenderContext) -> bool {
        let node = &it.table[node];
        self.borrower(child).node_types.contains(&node.node_type())
            && !it.own.matcher().is_down(node.vertex)
            && it.node_access.may_have(child, node.home)
    }

    fn book(&mut self, child: InstanceId, nodes: &[NodeId], it: &mut LenderContext) {
        it.own.drop_reservations();
        for &node in nodes {
            let grant = it.own.matcher_mut().lend_node(it.table[node].vertex);
            self.loans.insert(node, (child, grant));
            it.holder.set_busy(node, it.table);
        }
        self.count_nodes(child, nodes.len() as i32);
    }

    fn lend(
        &mut self,
        child: InstanceId,
        nodes: Vec<NodeId>,
        it: &mut LenderContext,
        cx: &mut Context,
    ) {
        if nodes.is_empty() {
            return;
        }
        let (cores, vertices) = it.table.size_of(&nodes);
        let matching = self.decide(
            child,
            (Operation::Grow, DecisionOutcome::Allocated),
            vertices,
            it,
            cx,
        );
        self.book(child, &nodes, it);
        cx.out.tell(Fact::NodesMoving {
            at: self.at,
            cores: cores as i32,
        });
        let work = matching + cx.tree[child].settings.costs.resize.for_nodes(nodes.len());
        it.mail.order(child, Order::Grow(nodes), work, cx);
    }

    /// Records a call of the parent's matcher that found so many vertices, and returns its time.
    fn decide(
        &self,
        child: InstanceId,
        (operation, outcome): (Operation, DecisionOutcome),
        vertices: u64,
        it: &LenderContext,
        cx: &mut Context,
    ) -> Delay {
        let effort = it.own.matcher().effort_to_find(vertices);
        let random = cx.cpu.cost_stream(Stage::Schedule);
        let charged =
            (cx.tree[self.at].settings.costs.matching).cpu(effort.modelled, Delay::ZERO, random);
        let decision = Decision {
            at: self.at,
            subject: Work::Child(child),
            operation,
            outcome,
            effort,
            charged,
            wall: Delay::ZERO,
            weight: 0,
        };
        cx.out.tell(Fact::Decided(decision, &cx.jobs));
        charged
    }

    /// `others` are the new plans of other lines.
    fn plan_for(
        &self,
        claim: Claim,
        others: &BTreeMap<LineId, Plan>,
        it: &LenderContext,
        cx: &Context,
    ) -> Option<Plan> {
        let demand = claim.child.and_then(|child| self.borrower(child).demand);
        let origin = demand.map(|it| it.origin);
        let has_older_job = |child| {
            self.borrower(child).demand.is_some_and(|it| {
                let line = LineId {
                    section: claim.line.section,
                    ..self.line_of(child, it, cx)
                };
                it.rank < claim.rank && line.overlaps(claim.line, cx)
            })
        };
        let candidate = |&node: &NodeId| {
            let (state, borrower) = (&it.table[node], self.loans.get(&node).map(|loan| loan.0));
            let is_suitable = (claim.child).is_none_or(|child| self.may_lend(node, child, it));
            // Only the root is sure to have the sort of node that the child began with.
            let is_usable = !it.holder.recall().nodes.contains(&node)
                && !it.own.matcher().is_down(state.vertex)
                && !borrower.is_some_and(has_older_job)
                && origin.is_none_or(|origin| it.node_access.may_have(origin, state.home))
                && !others.values().any(|plan| plan.nodes.contains(&node))
                && (is_suitable || self.at != InstanceId::ROOT);
            is_usable.then(|| Candidate {
                source: match borrower {
                    Some(_) if borrower == claim.child => Source::Own,
                    _ if !is_suitable => Source::LastResort,
                    None if state.jobs == 0 => Source::Spare,
                    _ => Source::InUse,
                },
                free_from: state.free_from.max(cx.out.now()),
                is_new: !(self.plans.get(&claim.line)).is_some_and(|it| it.nodes.contains(&node)),
                jobs: state.jobs,
                node,
            })
        };
        let mut candidates: Vec<Candidate> =
            it.holder.nodes().iter().filter_map(candidate).collect();
        candidates.sort_unstable();
        let mut taken: BTreeMap<InstanceId, u32> = BTreeMap::new();
        for candidate in candidates
            .iter_mut()
            .filter(|it| it.source == Source::InUse)
        {
            if let Some(&(child, _)) = self.loans.get(&candidate.node) {
                let taken = taken.entry(child).and_modify(|it| *it += 1).or_insert(1);
                if self.borrower(child).nodes - *taken < cx.tree[child].settings.node_bounds.fewest
                {
                    candidate.source = Source::LastResort;
                }
            }
        }
        candidates.sort_unstable();
        let (request, all) = (cx.requests.get(claim.request), it.holder.nodes());
        let (nodes, due) = gather(request, &candidates, (it.own.matcher(), all), it.table)?;
        Some(Plan { claim, nodes, due })
    }

    /// Tells each child of any change in what the plan, or the parent's own parent, needs from it.
    fn send_recalls(&mut self, it: &mut LenderContext, cx: &mut Context) {
        let above = it.holder.recall();
        let planned = (self.plans.values()).map(|plan| (&plan.nodes, plan.due, plan.claim.child));
        let mut recalls: BTreeMap<InstanceId, Recall> = BTreeMap::new();
        for (nodes, due, claimant) in planned.chain([(&above.nodes, above.due, None)]) {
            let lent = nodes
                .iter()
                .filter_map(|&node| Some((node, self.loans.get(&node)?.0)));
            for (node, child) in lent.filter(|&(_, child)| Some(child) != claimant) {
                // With no time to go by, or one that has come, no job may start there.
                let is_open =
                    cx.tree[child].settings.backfills && due < Time::NEVER && due > cx.out.now();
                let due = if is_open { due } else { Time::ZERO };
                let nodes = BTreeSet::new();
                let recall = recalls.entry(child).or_insert(Recall { nodes, due });
                recall.nodes.insert(node);
                recall.due = recall.due.min(due);
            }
        }
        let mut old = std::mem::take(&mut self.recalls);
        for (&child, recall) in &recalls {
            if old.remove(&child).as_ref() != Some(recall) {
                let vertices = it.table.size_of(&recall.nodes).1;
                let matching = self.decide(
                    child,
                    (Operation::Shrink, DecisionOutcome::Reserved),
                    vertices,
                    it,
                    cx,
                );
                it.mail
                    .order(child, Order::Vacate(recall.clone()), matching, cx);
            }
        }
        for (child, _) in old.iter().filter(|(_, recall)| !recall.nodes.is_empty()) {
            (it.mail).order(*child, Order::Vacate(Recall::default()), Delay::ZERO, cx);
        }
        self.recalls = recalls;
    }
}
