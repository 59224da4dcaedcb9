//! The plain scoring walk. It is the reference for the fast traversal, and serves every policy.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::{Visits, failure_reasons::FailureReasons, or_slots::most_slots, probe::Probe};
use crate::{
    machine::{ResourceType, VertexId},
    matcher::{
        Vertex, Visitor,
        catalog::Amounts,
        graph::Place,
        request::{Entry, Level},
        selection::{Choice, Siblings},
    },
};

/// A vertex or a slot on offer, with all that was chosen beneath it.
pub(super) struct Candidate {
    pub(super) score: i64,
    pub(super) size: u64,
    pub(super) choices: Vec<Choice>,
}

/// The candidates for each entry of a level.
type Offers = Vec<Vec<Candidate>>;

/// How much further down the entries of a level may match.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// At this vertex only. A slot forms on its children.
    Here,
    Anywhere,
}

pub(super) struct Walk<'a> {
    probe: Probe<'a>,
    visitor: Box<dyn Visitor>,
    /// The twins that the walk has been into, by any route.
    entered: FxHashSet<Place>,
    pub(super) visits: Visits,
    /// Collected only to explain a failure, which also turns pruning off.
    pub(super) reasons: Option<FailureReasons>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(probe: Probe<'a>) -> Walk<'a> {
        Walk {
            probe,
            visitor: probe.matcher.policy.visitor(),
            entered: FxHashSet::default(),
            visits: Visits::default(),
            reasons: None,
        }
    }

    pub(super) fn search(&mut self, top: Place) -> Option<Vec<Choice>> {
        let level = &self.probe.request.top;
        let mut offers = no_offers(level);
        self.visit(top, level, Reach::Anywhere, &mut offers);
        for candidates in &mut offers {
            let mut scores: Vec<i64> = candidates.iter().map(|c| c.score).collect();
            self.visitor.finish(&mut scores);
            (candidates.iter_mut().zip(scores)).for_each(|(c, score)| c.score = score);
        }
        self.fill(level, offers)
    }

    /// Adds what a vertex and its subtree can offer to a level.
    fn visit(&mut self, place: Place, level: &Level, reach: Reach, offers: &mut Offers) {
        self.visits.seen += 1;
        let request = self.probe.request;
        if let Some(index) = request.entry_for(level, self.probe.graph.kind(place)) {
            offers[index - level.start].extend(self.candidate(place, index));
            return;
        }
        let slot = request
            .slot_at(level)
            .filter(|&slot| self.hosts(place, slot));
        if (slot.is_none() && reach == Reach::Here) || !self.enter(place, None, level) {
            return;
        }
        let found = match slot {
            Some(slot) => vec![self.form_slots(place, slot)],
            None => self.explore(place, level, Reach::Anywhere, 1),
        };
        (offers.iter_mut().zip(found)).for_each(|(all, more)| all.extend(more));
    }

    pub(super) fn candidate(&mut self, place: Place, index: usize) -> Option<Candidate> {
        let request = self.probe.request;
        let entry = &request.entries[index];
        if !self.enter(place, Some(entry), &entry.with) {
            return None;
        }
        let offers = match request.slot_at(&entry.with) {
            Some(slot) if self.hosts(place, slot) => vec![self.form_slots(place, slot)],
            _ if entry.with_any_depth => self.explore(place, &entry.with, Reach::Anywhere, 1),
            _ => self.explore(place, &entry.with, Reach::Here, 1),
        };
        let mut choices = self.fill(&entry.with, offers)?;
        choices.push(Choice {
            row: Siblings::of(place),
            entry: index as u32,
        });
        Some(Candidate {
            score: self.visitor.post_order(&view(&self.probe, place)),
            size: self.probe.graph.size(self.probe.catalog, place),
            choices,
        })
    }

    fn enter(&mut self, place: Place, entry: Option<&Entry>, level: &Level) -> bool {
        let graph = self.probe.graph;
        if let Some(obstacle) = self.probe.obstacle(place, entry) {
            if let Some(reasons) = &mut self.reasons {
                reasons.note_obstacle(&self.probe, place, entry.is_some(), obstacle);
            }
            return false;
        }
        let is_pruned = self.reasons.is_none() && self.is_pruned(place, entry, level);
        if is_pruned || (graph.has_twins() && !self.entered.insert(graph.first_twin(place))) {
            return false;
        }
        self.visits.entered += 1;
        self.visitor.pre_order(&view(&self.probe, place));
        true
    }

    fn is_pruned(&self, place: Place, entry: Option<&Entry>, level: &Level) -> bool {
        let facts = self.probe.catalog.facts(self.probe.graph.kind(place));
        let lacks = |needs: &Amounts| {
            let filtered = std::array::from_fn(|c| if facts.filtered[c] { needs[c] } else { 0 });
            !self.probe.may_have(place, &filtered)
        };
        match entry {
            Some(entry) => lacks(&entry.needs),
            // Fluxion visits every node, and the benchmarks compare the two walks visit for visit.
            None if facts.holds_nodes || self.probe.graph.has_twins() => false,
            None => (self.probe.request.entries[level.clone()].iter())
                .all(|e| lacks(&e.needs_with_self)),
        }
    }

    /// Visits the children of a vertex. An early stop comes after `bundles` full grants of each entry.
    fn explore(&mut self, place: Place, level: &Level, reach: Reach, bundles: u64) -> Offers {
        let Probe {
            graph,
            ledger,
            request,
            ..
        } = self.probe;
        let mut offers = no_offers(level);
        if !self.probe.matcher.policy.early_stop {
            for child in graph.children(place) {
                self.visit(child, level, reach, &mut offers);
            }
            return offers;
        }
        let mut children: Vec<Place> = graph.children(place).collect();
        children.sort_by_key(|&child| Reverse((ledger.weight(graph, child), graph.vertex(child))));
        let mut progress = vec![Progress::default(); level.len()];
        for child in children {
            if progress.iter().all(|entry| entry.bundles >= bundles) {
                break;
            }
            let index = request.entry_for(level, graph.kind(child));
            if index.is_some_and(|index| progress[index - level.start].bundles >= bundles) {
                continue;
            }
            self.visit(child, level, reach, &mut offers);
            for (offset, progress) in progress.iter_mut().enumerate() {
                progress.catch_up(&offers[offset], &request.entries[level.start + offset]);
            }
        }
        offers
    }

    /// Whether a vertex has direct children of every type that a slot, or one of its configurations, lists.
    fn hosts(&self, place: Place, slot: usize) -> bool {
        let Probe { graph, request, .. } = self.probe;
        let has_child =
            |kind: Option<ResourceType>| graph.children(place).any(|c| Some(graph.kind(c)) == kind);
        let members = &request.entries[request.entries[slot].with.clone()];
        match &request.entries[slot].configs[..] {
            [] => members.iter().all(|member| has_child(member.kind)),
            configs => (configs.iter())
                .any(|config| config.iter().all(|&(at, _)| has_child(members[at].kind))),
        }
    }

    fn form_slots(&mut self, host: Place, slot: usize) -> Vec<Candidate> {
        let entries = &self.probe.request.entries;
        let members = &entries[slot].with;
        let mut offers = self.explore(host, members, Reach::Here, entries[slot].count.largest());
        for candidates in &mut offers {
            if self.probe.matcher.policy.bundles_worst_first() {
                candidates.sort_by_key(|candidate| Reverse(candidate.score))
            } else {
                candidates.sort_by_key(|candidate| candidate.score)
            }
        }
        // For each slot to form: what it takes of each member.
        let amounts: Box<dyn Iterator<Item = Vec<(usize, u64)>>> = match &entries[slot].configs[..]
        {
            [] => {
                let grants = (members.clone().zip(&offers))
                    .map(|(e, c)| self.grant(e, c).unwrap_or(u64::MAX));
                Box::new(std::iter::repeat(grants.enumerate().collect()))
            }
            configs => {
                let offered = offers.iter().map(|all| all.iter().map(|c| c.size).sum());
                Box::new(most_slots(configs, offered.collect()).into_iter())
            }
        };
        let mut rests: Vec<_> = offers.into_iter().map(Vec::into_iter).collect();
        let mut slots = Vec::new();
        for taken in amounts {
            let bundle = |(member, amount): (usize, u64)| take_bundle(&mut rests[member], amount);
            let Some(parts) = taken.into_iter().map(bundle).collect::<Option<Vec<_>>>() else {
                break;
            };
            let inside: Vec<Candidate> = parts.into_iter().flatten().collect();
            let scores: Vec<i64> = inside.iter().map(|member| member.score).collect();
            slots.push(Candidate {
                score: self.visitor.slot(&scores),
                size: 1,
                choices: inside
                    .into_iter()
                    .flat_map(|member| member.choices)
                    .collect(),
            });
        }
        slots
    }

    /// Takes the best candidates for each entry of a level, if every entry gets a grant.
    pub(super) fn fill(&mut self, level: &Level, offers: Offers) -> Option<Vec<Choice>> {
        let grants: Vec<_> = level
            .clone()
            .zip(&offers)
            .map(|(e, c)| self.grant(e, c))
            .collect();
        let mut choices = Vec::new();
        for (grant, mut candidates) in grants.into_iter().zip(offers) {
            candidates.sort_by_key(|candidate| candidate.score);
            let taken = take_bundle(&mut candidates.into_iter(), grant?)?;
            choices.extend(taken.into_iter().flat_map(|candidate| candidate.choices));
        }
        Some(choices)
    }

    fn grant(&mut self, index: usize, candidates: &[Candidate]) -> Option<u64> {
        let offer = candidates.iter().map(|candidate| candidate.size).sum();
        let grant = self.probe.request.entries[index].count.grant(offer);
        if let Some(reasons) = &mut self.reasons {
            reasons.note_offer(index, offer, grant.is_some());
        }
        grant
    }
}

/// How many full grants of one entry an early-stopping vertex has gathered, in walk order.
#[derive(Clone, Default)]
struct Progress {
    counted: usize,
    in_open_bundle: u64,
    bundles: u64,
}

impl Progress {
    fn catch_up(&mut self, candidates: &[Candidate], entry: &Entry) {
        for candidate in &candidates[self.counted..] {
            self.in_open_bundle += candidate.size;
            if self.in_open_bundle >= entry.count.largest() {
                (self.in_open_bundle, self.bundles) = (0, self.bundles + 1);
            }
        }
        self.counted = candidates.len();
    }
}

fn no_offers(level: &Level) -> Offers {
    level.clone().map(|_| Vec::new()).collect()
}

/// The next candidates whose sizes just reach `grant`.
fn take_bundle(rest: &mut impl Iterator<Item = Candidate>, grant: u64) -> Option<Vec<Candidate>> {
    let (mut bundle, mut amount) = (Vec::new(), 0);
    while amount < grant {
        let candidate = rest.next()?;
        amount += candidate.size;
        bundle.push(candidate);
    }
    Some(bundle)
}

pub(super) fn view<'a>(probe: &Probe<'a>, place: Place) -> Vertex<'a> {
    let (machine, graph) = (&*probe.catalog.machine, probe.graph);
    let node = graph
        .parent(place)
        .and_then(|above| graph.enclosing(above, probe.catalog.node));
    let vertex: VertexId = graph.vertex(place);
    Vertex {
        machine,
        vertex,
        node: node.map(|node| graph.vertex(node)),
        properties: probe.matcher.conditions.properties(machine, vertex),
    }
}
