//! Answers a search's questions about one vertex, for one request at one time.

use hiersim_base::time::Window;
use rustc_hash::FxHashSet;

use crate::{
    machine::ResourceType,
    matcher::{
        Matcher,
        bits::{PlaceSet, Taken},
        catalog::{Amounts, Catalog},
        graph::{Graph, Place},
        node_runs::NodeRuns,
        policy::ById,
        request::{Entry, Leaves, Request},
        state::{Budget, Calendar, Conditions, Ledger, PoolKey, Timeline},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::matcher) enum When {
    /// On the empty machine, with everything up.
    Idle,
    /// The window starts at present.
    Now(Window),
    Later(Window),
}

/// Why a vertex cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::matcher) enum Obstacle {
    Busy,
    Down,
    CutOff,
    Constraint,
    PoolFull,
    Partial,
}

#[derive(Clone, Copy)]
pub(in crate::matcher) struct Probe<'a> {
    pub(in crate::matcher) matcher: &'a Matcher,
    pub(in crate::matcher) catalog: &'a Catalog,
    pub(in crate::matcher) graph: &'a Graph,
    pub(in crate::matcher) ledger: &'a Ledger,
    pub(in crate::matcher) request: &'a Request,
    pub(in crate::matcher) when: When,
    /// Nodes that earlier rounds of the search found no room for in a pool.
    pub(in crate::matcher) excluded_nodes: Option<&'a FxHashSet<Place>>,
    /// The nodes that meet the constraint, if there is one and they are listed.
    pub(super) admitted: Option<&'a NodeRuns>,
    pub(in crate::matcher) whole_nodes: bool,
    /// Whether the search is to list the vertices that offer it nothing.
    pub(in crate::matcher) notes_unusable: bool,
    timeline: Option<&'a Timeline>,
    /// `None` also if it has nothing to add to the ledger.
    calendar: Option<&'a Calendar>,
    /// Whether the calendar's masks are of this time. If not, each question goes through the bookings.
    is_turned: bool,
    /// What is down, if that counts.
    status: Option<&'a Conditions>,
    /// Whether anything but jobs can stand in the way. Usually not, which saves the checks.
    has_restrictions: bool,
}

impl<'a> Probe<'a> {
    pub(in crate::matcher) fn new(matcher: &'a Matcher, request: &'a Request, when: When) -> Self {
        let whole_nodes = matcher.policy.whole_nodes && !request.is_share;
        let calendar = matcher.calendar.as_deref();
        let (calendar, is_turned) = match (calendar, when) {
            (Some(calendar), When::Now(window)) if calendar.reservation_count() > 0 => {
                let is_turned = calendar.is_turned_to(window, true);
                let matters = !is_turned || calendar.shows_reservations();
                (matters.then_some(calendar), is_turned)
            }
            (Some(calendar), When::Later(window)) => {
                (Some(calendar), calendar.is_turned_to(window, false))
            }
            _ => (None, false),
        };
        Probe {
            notes_unusable: false,
            calendar,
            is_turned,
            matcher,
            catalog: &matcher.catalog,
            graph: &matcher.graph,
            ledger: &matcher.ledger,
            request,
            when,
            excluded_nodes: None,
            admitted: None,
            whole_nodes,
            status: (when != When::Idle).then_some(&matcher.conditions),
            timeline: matcher.timeline.as_deref(),
            has_restrictions: !matcher.conditions.all_up()
                || request.constraint.is_some()
                || request.allowed_shares.is_some()
                || !request.demands.is_empty(),
        }
    }

    /// Keeps out what `status` has down, in place of what is down in the matcher.
    pub(in crate::matcher) fn with_status(mut self, status: &'a Conditions) -> Self {
        (self.status, self.has_restrictions) = (Some(status), true);
        self
    }

    /// For one component of the request, which must keep off the nodes that are `taken`.
    pub(super) fn of_component<'b>(
        self,
        request: &'b Request,
        taken: &'b FxHashSet<Place>,
    ) -> Probe<'b>
    where
        'a: 'b,
    {
        Probe {
            request,
            excluded_nodes: Some(taken),
            admitted: None,
            notes_unusable: false,
            has_restrictions: true,
            ..self
        }
    }

    /// What keeps the walk out of a vertex, be it a candidate for `entry` or only on the way.
    pub(super) fn obstacle(&self, place: Place, entry: Option<&Entry>) -> Option<Obstacle> {
        let exclusive = entry.is_some_and(|entry| entry.exclusive);
        let taken_whole = self.whole_nodes && Some(self.graph.kind(place)) == self.catalog.node;
        if !self.is_vacant(place, exclusive || taken_whole) {
            return Some(Obstacle::Busy);
        } else if exclusive && self.graph.is_partial(place) {
            return Some(Obstacle::Partial);
        }
        if self.graph.has_twins() && (taken_whole || entry.is_some_and(|e| e.brings_subtree)) {
            // Another job can be beneath it without passing through it.
            if !self.is_subtree_vacant(place) {
                return Some(Obstacle::Busy);
            }
        }
        (self.has_restrictions).then(|| self.restriction(place, exclusive || taken_whole))?
    }

    /// Whether nobody holds the vertex or, if `alone`, even passes through it.
    pub(in crate::matcher) fn is_vacant(&self, place: Place, alone: bool) -> bool {
        if self.calendar.is_some() && self.when != When::Idle {
            return self.is_vacant_in_calendar(place, alone);
        }
        let place = self.graph.first_twin(place);
        match (self.when, self.timeline) {
            (When::Idle, _) | (When::Later(_), None) => true,
            (When::Later(window), Some(timeline)) => timeline.is_vacant(place, window, alone),
            (When::Now(window), timeline) => {
                let has_users = || {
                    self.graph
                        .branch(place)
                        .is_some_and(|b| self.ledger.has_users(b))
                };
                let is_reserved = |timeline: &Timeline| {
                    timeline.has_reservations(place) && !timeline.is_vacant(place, window, alone)
                };
                !(self.ledger.is_held(self.graph, place)
                    || (alone && has_users())
                    || timeline.is_some_and(is_reserved))
            }
        }
    }

    /// A job that passes through a vertex holds something beneath it.
    fn is_vacant_in_calendar(&self, place: Place, alone: bool) -> bool {
        match (self.taken(), alone) {
            (Some(taken), false) => !taken.contains(place),
            (Some(taken), true) => !taken.has_any_of(place..self.graph.end(place)),
            (None, _) => self.is_vacant_in_bookings(place, alone),
        }
    }

    #[cold]
    fn is_vacant_in_bookings(&self, place: Place, alone: bool) -> bool {
        let (Some(calendar), When::Now(window) | When::Later(window)) = (self.calendar, self.when)
        else {
            return true;
        };
        let end = if alone {
            self.graph.end(place)
        } else {
            Place(place.0 + 1)
        };
        let is_in_the_way =
            |slot| (self.matcher.bookings.at(slot).selection).holds_any_of(place..end);
        let is_allocated = self.is_present() && self.allocated().has_any_of(place..end);
        !is_allocated
            && !calendar
                .booked_in(window, self.is_present())
                .any(is_in_the_way)
    }

    fn allocated(&self) -> Taken<'a> {
        let held = self.ledger.held().words();
        Taken {
            allocated: held,
            reserved: held,
        }
    }

    /// What jobs hold at the time, if masks say so. Only for the fast traversal's matchers.
    pub(super) fn taken(&self) -> Option<Taken<'a>> {
        match self.calendar {
            None => self.is_present().then(|| self.allocated()),
            Some(_) if !self.is_turned => None,
            Some(calendar) if self.is_present() => Some(Taken {
                allocated: self.ledger.held().words(),
                ..calendar.taken()
            }),
            Some(calendar) => Some(calendar.taken()),
        }
    }

    /// The places of a type of leaf, if more than the ledger's allocations can be in the way.
    pub(super) fn planned_places_of(&self, kind: ResourceType) -> Option<&'a PlaceSet> {
        self.calendar?.places_of(kind)
    }

    /// Whether enough leaves are free beneath a vertex. Only `false` is certain.
    pub(super) fn may_have_leaves(&self, place: Place, leaves: &Leaves) -> bool {
        let calendar = self.calendar.filter(|_| self.when != When::Idle);
        calendar.is_none_or(|calendar| {
            let subtree = place..self.graph.end(place);
            (self.taken()).is_none_or(|taken| calendar.has_leaves(taken, subtree, leaves))
        })
    }

    #[cold]
    fn is_subtree_vacant(&self, top: Place) -> bool {
        self.graph
            .subtree(top)
            .all(|place| self.is_vacant(place, true))
    }

    /// Whether the vertices that the ledger has closed can be no candidates for an entry.
    pub(super) fn skips_closed(&self, entry: &Entry) -> bool {
        // A vertex that cannot have cores beneath it is closed only when it is held.
        let has_cores_beneath = |(kind, core)| self.catalog.facts(kind).has_beneath(core);
        let closes_by_cores = entry
            .kind
            .zip(self.catalog.core)
            .is_some_and(has_cores_beneath);
        self.is_present() && (entry.needs_free_core || !closes_by_cores)
    }

    /// Whether no reservation can stand in the way.
    pub(in crate::matcher) fn is_unplanned(&self) -> bool {
        self.calendar.is_none() && self.timeline.is_none()
    }

    /// Whether only jobs can stand in the way, and only where they are.
    pub(super) fn is_unrestricted(&self) -> bool {
        !self.has_restrictions && !self.whole_nodes
    }

    pub(super) fn are_only_nodes_down(&self) -> bool {
        self.status.is_none_or(Conditions::are_only_nodes_down)
    }

    /// Whether anything but jobs and the constraint can keep the walk out of a node.
    pub(super) fn has_changing_restrictions(&self) -> bool {
        self.status.is_some_and(|status| !status.all_up()) || !self.request.demands.is_empty()
    }

    pub(super) fn is_unobstructed(&self) -> bool {
        self.when == When::Idle && !self.has_restrictions
    }

    /// The time to ask about beneath a vertex that nobody passes through, where no job can be.
    pub(super) fn when_alone(&self) -> When {
        if self.has_restrictions {
            self.when
        } else {
            When::Idle
        }
    }

    /// What the node above a place, if there is one, adds to its score.
    pub(super) fn bias_above(&self, place: Place, scoring: ById) -> i64 {
        let parent = self.graph.parent(place).filter(|_| scoring.node_bias);
        let node = parent.and_then(|parent| self.graph.enclosing(parent, self.catalog.node));
        node.map_or(0, |node| {
            scoring.bias(&self.catalog.machine, self.graph.vertex(node))
        })
    }

    /// Whether the totals beneath the top of a search allow for the request.
    pub(in crate::matcher) fn has_totals(&self, top: Place) -> bool {
        match self.catalog.facts(self.graph.kind(top)).column {
            None => self.may_have(top, &self.request.needs),
            Some(_) => self.may_have(top, &self.needs_beneath(top)),
        }
    }

    #[inline(never)]
    fn restriction(&self, place: Place, takes_all: bool) -> Option<Obstacle> {
        if let Some(allowed_shares) = &self.request.allowed_shares
            && allowed_shares.bars(self.catalog, self.graph, place, takes_all)
        {
            return Some(Obstacle::Constraint);
        }
        let (conditions, vertex) = (&self.matcher.conditions, self.graph.vertex(place));
        let status = self.status.filter(|status| !status.all_up());
        if status.is_some_and(|status| status.is_down(vertex)) {
            return Some(Obstacle::Down);
        } else if !self.catalog.is_host(self.graph.kind(place)) {
            return None;
        }
        let is_node = Some(self.graph.kind(place)) == self.catalog.node;
        let meets = |constraint| match self.admitted.filter(|_| is_node) {
            Some(admitted) => admitted.of(place).is_some(),
            None => conditions.meets(&self.catalog.machine, vertex, constraint),
        };
        let mut draws = Budget::draws_of(self.catalog, self.request, vertex);
        if !self.request.constraint.as_ref().is_none_or(meets) {
            Some(Obstacle::Constraint)
        } else if status.is_some_and(|status| status.is_cut_off(self.catalog, vertex)) {
            Some(Obstacle::CutOff)
        } else if self
            .excluded_nodes
            .is_some_and(|nodes| nodes.contains(&self.graph.first_twin(place)))
            || draws.any(|(pool, amount)| self.room(pool) < amount)
        {
            Some(Obstacle::PoolFull)
        } else {
            None
        }
    }

    pub(in crate::matcher) fn room(&self, pool: PoolKey) -> u64 {
        match self.when {
            When::Idle => self.matcher.budget.room(pool, None, false),
            When::Now(window) => self.matcher.budget.room(pool, Some(window), true),
            When::Later(window) => self.matcher.budget.room(pool, Some(window), false),
        }
    }

    /// Whether the totals beneath a vertex allow for the amounts. Only `false` is certain.
    pub(in crate::matcher) fn may_have(&self, place: Place, needs: &Amounts) -> bool {
        let Some(branch) = self.graph.branch(place) else {
            return *needs == Amounts::default();
        };
        let covers = |amounts: &[u64]| amounts.iter().zip(needs).all(|(has, needs)| has >= needs);
        let place = self.graph.first_twin(place);
        match self.when {
            When::Idle => covers(self.graph.totals(branch)),
            When::Now(window) => {
                covers(self.ledger.free(branch))
                    && (self.timeline)
                        .is_none_or(|t| !t.has_reservations(place) || t.has(place, window, needs))
            }
            When::Later(window) => {
                covers(self.graph.totals(branch))
                    && self.timeline.is_none_or(|t| t.has(place, window, needs))
            }
        }
    }

    /// The request's needs that must lie strictly beneath the top of the search.
    pub(in crate::matcher) fn needs_beneath(&self, top: Place) -> Amounts {
        let mut needs = self.request.needs;
        if let Some(column) = self.catalog.facts(self.graph.kind(top)).column {
            needs[column] = needs[column].saturating_sub(self.graph.size(self.catalog, top));
        }
        needs
    }

    pub(super) fn is_present(&self) -> bool {
        matches!(self.when, When::Now(_))
    }
}
