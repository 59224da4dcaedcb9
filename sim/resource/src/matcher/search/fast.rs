//! The fast traversal: selects what the exhaustive walk does, but stops wherever that is exact.
//!
//! It serves policies that score by id, on graphs where no vertex has two parents. Such scores do
//! not depend on what is free, so candidates can be tested best first until there are enough.

use smallvec::SmallVec;

use super::{
    Visits,
    cursor::{Cursor, Order},
    index::{Ranking, Turn},
    offers::{Chain, Links, Offer, Offers},
    probe::Probe,
};
use crate::{
    machine::ResourceType,
    matcher::{
        bits::Word,
        graph::{Place, Run},
        policy::ById,
        request::{Entry, Level},
        selection::{Selection, Siblings},
    },
};

/// Buffers that outlive a search, so that it allocates nothing.
#[derive(Default)]
pub(super) struct Scratch {
    /// By entry. An entry is gathered for one vertex at a time, so one list each is enough.
    offers: Vec<Offers>,
    links: Links,
    pub(super) spare_turns: Vec<Vec<Turn>>,
    pub(super) words: Vec<Word>,
    pub(super) zeros: Vec<u64>,
    pub(super) parts: Vec<Run>,
    pub(super) pattern: Vec<u64>,
    /// The vertices that offered nothing, if the probe asks for them. Whoever asked empties this.
    pub(super) unusable: Vec<Place>,
}

pub(super) struct Walk<'a> {
    probe: Probe<'a>,
    entries: &'a [Entry],
    scoring: ById,
    early_stop: bool,
    /// The ranks of the vertices that are known to offer nothing at present.
    known_unusable: &'a [u64],
    scratch: &'a mut Scratch,
    pub(super) visits: Visits,
}

impl<'a> Walk<'a> {
    pub(super) fn new(probe: Probe<'a>, scoring: ById, scratch: &'a mut Scratch) -> Walk<'a> {
        let entries = &probe.request.entries;
        if scratch.offers.len() < entries.len() {
            scratch.offers.resize_with(entries.len(), Offers::default);
        }
        scratch.links.truncate(0);
        Walk {
            probe,
            entries,
            scoring,
            early_stop: probe.matcher.policy.early_stop,
            known_unusable: (probe.matcher.index.as_ref())
                .map_or(&[], |index| index.unusable(probe.request)),
            scratch,
            visits: Visits::default(),
        }
    }

    pub(super) fn search(&mut self, top: Place) -> Option<Selection> {
        let request = self.probe.request;
        self.clear(&request.top);
        let index = self.probe.matcher.index.as_ref();
        match index.and_then(|index| index.ranking(request)) {
            Some((ranking, entry)) if top == Place::ROOT => self.go_down_ranking(ranking, entry),
            _ => self.visit(
                top,
                &request.top,
                true,
                self.probe.bias_above(top, self.scoring),
            ),
        }
        let mut chain = Chain::EMPTY;
        let is_filled = request
            .top
            .clone()
            .all(|entry| self.fill(entry, &mut chain));
        let Probe {
            catalog,
            graph,
            whole_nodes,
            ..
        } = self.probe;
        let Scratch { links, words, .. } = &mut *self.scratch;
        let choices = links.choices(chain);
        is_filled.then(|| {
            Selection::from_choices((catalog, graph), request, whole_nodes, choices, words)
        })?
    }

    /// None are known of a later time, nor beneath a vertex that the walk has to itself.
    fn unusable(&self) -> &'a [u64] {
        if self.probe.is_present() {
            self.known_unusable
        } else {
            &[]
        }
    }

    fn note_unusable(&mut self, place: Place) {
        if self.probe.notes_unusable
            && self.probe.is_present()
            && self.probe.graph.branch(place).is_some()
        {
            self.scratch.unusable.push(place);
        }
    }

    fn go_down_ranking(&mut self, ranking: &Ranking, index: usize) {
        let (graph, top) = (self.probe.graph, self.probe.request.top.start);
        let entry = &self.entries[index];
        let only_open = self.probe.skips_closed(entry);
        let unusable = self.unusable();
        self.clear(&(index..index + 1));
        // The last parent, and its bias if the way down to it is clear.
        let mut known: Option<(Option<Place>, Option<i64>)> = None;
        let (mut from, taken) = (0, self.probe.taken().filter(|_| entry.exclusive));
        while self.scratch.offers[top].total < self.entries[top].count.largest()
            && let Some(rank) = ranking.next(from, only_open.then_some(unusable))
        {
            from = rank + 1;
            let place = ranking.places[rank];
            let parent = graph.parent(place);
            if known.is_none_or(|(known, _)| known != parent) {
                let is_clear = graph
                    .ancestors(place)
                    .all(|a| self.probe.obstacle(a, None).is_none());
                known = Some((
                    parent,
                    is_clear.then(|| self.probe.bias_above(place, self.scoring)),
                ));
            }
            let Some((_, Some(bias))) = known else {
                continue;
            };
            // Most candidates of a busy machine end here, so this comes before the full test.
            let is_busy = taken.is_some_and(|taken| taken.has_any_of(place..graph.end(place)));
            self.visits.seen += u64::from(is_busy);
            match (!is_busy)
                .then(|| self.candidate(place, index, bias))
                .flatten()
            {
                Some(offer) => {
                    let size = if index == top { offer.size } else { 1 };
                    self.scratch.offers[top].push(Offer { size, ..offer });
                }
                None if only_open => self.note_unusable(place),
                None => {}
            }
        }
    }

    /// Adds what a vertex and, if `goes_deeper`, its subtree can offer to a level.
    fn visit(&mut self, place: Place, level: &Level, goes_deeper: bool, bias: i64) {
        let request = self.probe.request;
        if let Some(index) = request.entry_for(level, self.probe.graph.kind(place)) {
            if let Some(offer) = self.candidate(place, index, bias) {
                self.scratch.offers[index].push(offer);
            }
            return;
        }
        self.visits.seen += 1;
        let may_offer = |entry: &Entry| self.probe.may_have(place, &entry.needs_with_self);
        if self.probe.obstacle(place, None).is_some()
            || !self.entries[level.clone()].iter().any(may_offer)
        {
            return;
        }
        self.visits.entered += 1;
        let bias = self.bias_below(place, bias);
        match request.slot_at(level) {
            Some(slot) if self.hosts(place, slot) => self.form_slots(place, slot, bias),
            _ if goes_deeper => self.pool(place, level, true, bias),
            _ => {}
        }
    }

    fn candidate(&mut self, place: Place, index: usize, bias: i64) -> Option<Offer> {
        self.visits.seen += 1;
        let Probe { catalog, graph, .. } = self.probe;
        let entry = &self.entries[index];
        if self.probe.obstacle(place, Some(entry)).is_some() {
            return None;
        }
        let mark = self.scratch.links.len();
        let mut chain = self.scratch.links.single(Siblings::of(place), index);
        if !entry.with.is_empty() {
            let when = self.probe.when;
            if entry.exclusive {
                self.probe.when = self.probe.when_alone();
            }
            let is_satisfied = self.satisfy(place, entry, bias, &mut chain);
            self.probe.when = when;
            if !is_satisfied {
                self.scratch.links.truncate(mark);
                return None;
            }
        }
        self.visits.entered += 1;
        Some(Offer {
            score: self
                .scoring
                .score(catalog.machine.id(graph.vertex(place)), bias),
            size: graph.size(catalog, place),
            chain,
        })
    }

    /// Chooses beneath a vertex for each of an entry's `with`.
    fn satisfy(&mut self, place: Place, entry: &Entry, bias: i64, chain: &mut Chain) -> bool {
        if !self.probe.may_have(place, &entry.needs)
            || !self.probe.may_have_leaves(place, &entry.leaves)
        {
            return false;
        }
        let bias = self.bias_below(place, bias);
        self.clear(&entry.with);
        match self.probe.request.slot_at(&entry.with) {
            Some(slot) if self.hosts(place, slot) => self.form_slots(place, slot, bias),
            Some(_) => self.pool(place, &entry.with, entry.with_any_depth, bias),
            None if entry.with_any_depth => self.pool(place, &entry.with, true, bias),
            None => {
                return entry.with.clone().all(|inner| {
                    if self.take_whole_row(place, inner, chain) {
                        return true;
                    }
                    self.gather(place, inner, 1, bias);
                    self.fill(inner, chain)
                });
            }
        }
        entry.with.clone().all(|inner| self.fill(inner, chain))
    }

    /// Where nothing can be in the way and an entry needs every leaf that it could have, there is
    /// nothing to test or to score. Returns whether that was so.
    ///
    /// This halves the instructions of `reserve-256-nodes-low` in `benches/matcher.rs`.
    fn take_whole_row(&mut self, parent: Place, index: usize, chain: &mut Chain) -> bool {
        let (Probe { catalog, graph, .. }, entry) = (self.probe, &self.entries[index]);
        let mut rows = graph
            .runs(parent)
            .iter()
            .filter(|run| Some(run.kind) == entry.kind);
        let (Some(row), None) = (rows.next(), rows.next()) else {
            return false;
        };
        let takes_all = self.probe.is_unobstructed()
            && entry.with.is_empty()
            && entry.count.min() == u64::from(row.count)
            && catalog.facts(row.kind).is_unit_leaf;
        if takes_all {
            self.visits.seen += u64::from(row.count);
            self.visits.entered += u64::from(row.count);
            let (first, count) = (row.first, row.count);
            let taken = self.scratch.links.single(Siblings { first, count }, index);
            *chain = self.scratch.links.join(*chain, taken);
        }
        takes_all
    }

    /// Visits those children of a vertex that can be, or lead to, candidates for a level.
    fn pool(&mut self, place: Place, level: &Level, goes_deeper: bool, bias: i64) {
        let Probe {
            catalog,
            graph,
            request,
            ..
        } = self.probe;
        let entries = &self.entries[level.clone()];
        let sought = match request.slot_at(level) {
            Some(slot) => &self.entries[self.entries[slot].with.clone()],
            None => entries,
        };
        let is_candidate = |kind: ResourceType| request.entry_for(level, kind).is_some();
        let leads_on = |kind: ResourceType| {
            let facts = catalog.facts(kind);
            sought
                .iter()
                .any(|entry| entry.kind.is_some_and(|k| facts.has_beneath(k)))
        };
        if !graph
            .runs(place)
            .iter()
            .any(|run| !is_candidate(run.kind) && leads_on(run.kind))
        {
            return level
                .clone()
                .for_each(|index| self.gather(place, index, 1, bias));
        }

        // A vertex aims at the full count, whatever its siblings have found.
        let goal =
            |(entry, offers): (&Entry, &Offers)| offers.total.saturating_add(entry.count.largest());
        let goals: SmallVec<[u64; 4]> = entries
            .iter()
            .zip(&self.scratch.offers[level.clone()])
            .map(goal)
            .collect();
        let order = if self.early_stop {
            Order::Weight
        } else {
            Order::Walk
        };
        let only_open = self.probe.is_present() && entries.iter().all(|e| e.needs_free_core);
        let is_wanted = |kind| is_candidate(kind) || leads_on(kind);
        let unusable = if level.len() == 1 {
            self.unusable()
        } else {
            &[]
        };
        let spare = &mut self.scratch.spare_turns;
        let mut children = Cursor::new(
            &self.probe,
            place,
            is_wanted,
            (order, only_open),
            unusable,
            spare,
        );
        let notes_unusable = children.is_ranked() && level.len() == 1;
        children.until(|child| {
            let has_enough = |walk: &Self, index: usize| {
                walk.early_stop && walk.scratch.offers[index].total >= goals[index - level.start]
            };
            if !request
                .entry_for(level, graph.kind(child))
                .is_some_and(|i| has_enough(self, i))
            {
                let before = self.scratch.offers[level.start].total;
                self.visit(child, level, goes_deeper, bias);
                if notes_unusable && self.scratch.offers[level.start].total == before {
                    self.note_unusable(child);
                }
            }
            level.clone().all(|index| has_enough(self, index))
        });
        children.finish(&mut self.scratch.spare_turns);
    }

    /// Tests the direct children for an entry until they make `bundles` full grants.
    fn gather(&mut self, parent: Place, index: usize, mut bundles: u64, bias: i64) {
        let entry = &self.entries[index];
        let order = match (self.early_stop, self.scoring.low) {
            (true, _) => Order::Weight,
            (false, true) => Order::LowIds,
            (false, false) => Order::HighIds,
        };
        let (graph, ledger, is_present) =
            (self.probe.graph, self.probe.ledger, self.probe.is_present());
        let only_open = is_present && entry.needs_free_core;
        let is_wanted = |kind| Some(kind) == entry.kind;
        let unusable = self.unusable();
        let spare = &mut self.scratch.spare_turns;
        let mut children = Cursor::new(
            &self.probe,
            parent,
            is_wanted,
            (order, only_open),
            unusable,
            spare,
        );
        let (mut in_open_bundle, is_ranked) = (0, children.is_ranked());
        children.until(|child| {
            // Most children of a busy machine end here, so this comes before the full test.
            if (is_present && ledger.is_held(graph, child)) || !is_wanted(graph.kind(child)) {
                self.visits.seen += 1;
            } else if let Some(offer) = self.candidate(child, index, bias) {
                self.scratch.offers[index].push(offer);
                in_open_bundle += offer.size;
                if in_open_bundle >= entry.count.largest() {
                    (in_open_bundle, bundles) = (0, bundles - 1);
                }
            } else if is_ranked {
                self.note_unusable(child);
            }
            bundles == 0
        });
        children.finish(&mut self.scratch.spare_turns);
    }

    fn hosts(&self, place: Place, slot: usize) -> bool {
        let runs = self.probe.graph.runs(place);
        let members = &self.entries[self.entries[slot].with.clone()];
        members
            .iter()
            .all(|member| runs.iter().any(|run| Some(run.kind) == member.kind))
    }

    fn form_slots(&mut self, host: Place, slot: usize, bias: i64) {
        let Entry {
            with: members,
            count,
            ..
        } = &self.entries[slot];
        // Among pools of unlike sizes, a later bundle can be shorter and so score better.
        let is_uniform = |member: &Entry| {
            let facts = member.kind.map(|kind| self.probe.catalog.facts(kind));
            facts.is_some_and(|facts| facts.smallest_size == facts.largest_size)
        };
        let can_stop = self.early_stop || self.entries[members.clone()].iter().all(is_uniform);
        let mut formed = usize::MAX;
        self.clear(members);
        for index in members.clone() {
            self.gather(
                host,
                index,
                if can_stop { count.largest() } else { u64::MAX },
                bias,
            );
            let Scratch { offers, links, .. } = &mut *self.scratch;
            formed = formed.min(offers[index].cut_into_bundles(self.entries[index].count, links));
            if formed == 0 {
                return;
            }
        }
        let Scratch { offers, links, .. } = &mut *self.scratch;
        for number in 0..formed {
            let bundles = members.clone().map(|index| offers[index].get(number));
            let whole = bundles.reduce(|all, more| all.joined(more, links));
            offers[slot].push(Offer {
                size: 1,
                ..whole.expect("a slot is not empty")
            });
        }
    }

    fn fill(&mut self, index: usize, chain: &mut Chain) -> bool {
        let Scratch { offers, links, .. } = &mut *self.scratch;
        let best = offers[index].best(self.entries[index].count, links);
        best.map(|best| *chain = links.join(*chain, best)).is_some()
    }

    fn clear(&mut self, level: &Level) {
        self.scratch.offers[level.clone()]
            .iter_mut()
            .for_each(Offers::clear);
    }

    fn bias_below(&self, place: Place, bias: i64) -> i64 {
        let Probe { catalog, graph, .. } = self.probe;
        if Some(graph.kind(place)) == catalog.node {
            self.scoring.bias(&catalog.machine, graph.vertex(place))
        } else {
            bias
        }
    }
}
