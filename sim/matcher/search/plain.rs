//! The fast traversal of the commonest request, so many unit leaves anywhere, under an early stop.
//!
//! Such a request has no levels to keep apart, so a plain list of words takes the place of offers.

use super::{
    Visits,
    cursor::{Cursor, Order},
    index::Turn,
    probe::{Probe, When},
};
use crate::{
    machine::ResourceType,
    matcher::{
        bits::{PlaceSet, Taken, Word},
        graph::{Place, Run},
        policy::ById,
        request::Entry,
    },
};

pub(super) struct Walk<'a> {
    probe: &'a Probe<'a>,
    entry: &'a Entry,
    kind: ResourceType,
    taken: Taken<'a>,
    /// The places of the kind, if more than the ledger's allocations can be in the way.
    leaves: Option<&'a PlaceSet>,
    /// Whether what the ledger has closed can be skipped.
    trusts_ledger: bool,
    /// Whether only jobs on the very leaves, or above them, can be in the way.
    is_unrestricted: bool,
    /// In walk order, within which the places of a word descend.
    words: &'a mut Vec<Word>,
    /// The places in `words`.
    found: u64,
    spare_turns: &'a mut Vec<Vec<Turn>>,
    pub(super) visits: Visits,
}

impl<'a> Walk<'a> {
    /// `None` if the search is not of this kind.
    #[inline(always)]
    pub(super) fn new(
        probe: &'a Probe<'a>,
        words: &'a mut Vec<Word>,
        spare_turns: &'a mut Vec<Vec<Turn>>,
        zeros: &'a mut Vec<u64>,
    ) -> Option<Walk<'a>> {
        let kind = (probe.request.unit_leaves).filter(|_| probe.matcher.policy.early_stop)?;
        words.clear();
        Some(Walk {
            probe,
            entry: &probe.request.entries[0],
            kind,
            taken: match probe.when {
                When::Idle => Taken::nothing(zeros, probe.graph.len()),
                _ => probe.taken()?,
            },
            trusts_ledger: probe.is_present() && probe.request.entries[0].needs_free_core,
            leaves: probe.planned_places_of(kind),
            is_unrestricted: probe.is_unrestricted(),
            words,
            found: 0,
            spare_turns,
            visits: Visits::default(),
        })
    }

    /// On success, the chosen leaves are left in the list.
    #[inline(always)]
    pub(super) fn search(&mut self, top: Place, scoring: ById) -> bool {
        self.visit(top);
        let wanted = self.entry.count.min();
        if self.found > wanted {
            self.keep_best(wanted, scoring);
        }
        self.found >= wanted
    }

    fn keep_best(&mut self, mut wanted: u64, scoring: ById) {
        let Probe { catalog, graph, .. } = *self.probe;
        if self.probe.scores_follow_places(self.kind, scoring) {
            Word::gather(self.words);
            if !scoring.low {
                self.words.reverse();
            }
            return self.words.retain_mut(|word| {
                let (count, is_needed) = (word.len(), wanted > 0);
                if is_needed && count > wanted {
                    *word = match scoring.low {
                        true => word.lowest(wanted),
                        false => word.highest(wanted),
                    };
                }
                wanted = wanted.saturating_sub(count);
                is_needed
            });
        }
        let mut places = Vec::with_capacity(self.found as usize);
        for word in self.words.drain(..) {
            let first = places.len();
            places.extend(word.places());
            places[first..].reverse();
        }
        places.sort_by_cached_key(|&place| {
            let id = catalog.machine.id(graph.vertex(place));
            scoring.score(id, self.probe.bias_above(place, scoring))
        });
        (self.words).extend(places[..wanted as usize].iter().copied().map(Word::of));
    }

    #[inline(always)]
    fn visit(&mut self, place: Place) {
        let (probe, graph) = (self.probe, self.probe.graph);
        self.visits.seen += 1;
        let may_offer = match self.leaves {
            Some(leaves) => self.taken.shortfall(leaves, place..graph.end(place), 1) == 0,
            None => !(self.trusts_ledger && probe.ledger.is_closed(graph, place)),
        };
        if may_offer && !self.taken.contains(place) {
            self.enter(place);
        }
    }

    #[inline(always)]
    fn enter(&mut self, place: Place) {
        let (probe, graph) = (self.probe, self.probe.graph);
        let is_leaf = graph.kind(place) == self.kind;
        if !self.is_unrestricted
            && probe
                .obstacle(place, is_leaf.then_some(self.entry))
                .is_some()
        {
            return;
        }
        self.visits.entered += 1;
        match graph.runs(place) {
            _ if is_leaf => self.take(Word::of(place), 1),
            &[row] if row.kind == self.kind => self.take_from(row),
            _ => self.visit_children(place),
        }
    }

    #[inline(always)]
    fn take(&mut self, word: Word, count: u64) {
        self.words.push(word);
        self.found += count;
    }

    /// Takes the free leaves of a row from its end, up to the full count.
    #[inline(always)]
    fn take_from(&mut self, row: Run) {
        let mut wanted = self.entry.count.min();
        for word in Word::covering(row.first..Place(row.first.0 + row.count)).rev() {
            let mut free = self.taken.free_of(word);
            if !self.is_unrestricted {
                free = self.without_obstacles(free, wanted);
            }
            if free.bits == 0 {
                continue;
            }
            let count = if wanted == 1 {
                1
            } else {
                free.len().min(wanted)
            };
            self.visits.seen += count;
            self.visits.entered += count;
            wanted -= count;
            if wanted == 0 {
                return self.take(free.highest(count), count);
            }
            self.take(free, count);
        }
    }

    /// The last `wanted` leaves of a word that nothing keeps the walk from, or all if there are fewer.
    #[inline(never)]
    fn without_obstacles(&self, mut untested: Word, wanted: u64) -> Word {
        let mut usable = untested.without(u64::MAX);
        while untested.bits != 0 && usable.len() < wanted {
            let place = untested.last();
            untested = untested.without(Word::of(place).bits);
            if self.probe.obstacle(place, Some(self.entry)).is_none() {
                usable.bits |= Word::of(place).bits;
            }
        }
        usable
    }

    /// A vertex aims at the full count, whatever its siblings have found.
    fn visit_children(&mut self, parent: Place) {
        let (probe, sought) = (self.probe, self.kind);
        let is_wanted = |kind| kind == sought || probe.catalog.facts(kind).has_beneath(sought);
        let mut runs = (probe.graph.runs(parent).iter()).filter(|run| is_wanted(run.kind));
        if let (Some(&row), None) = (runs.next(), runs.next())
            && row.kind == sought
        {
            return self.take_from(row);
        }
        let goal = self.found.saturating_add(self.entry.count.min());
        let order = (Order::Weight, self.trusts_ledger);
        let mut children = Cursor::new(probe, parent, is_wanted, order, &[], self.spare_turns);
        children.until(
            #[inline(always)]
            |child| {
                self.visit(child);
                self.found >= goal
            },
        );
        children.finish(self.spare_turns);
    }
}
