//! The fast traversal of the commonest requests under an early stop: so many cores, or so many whole
//! nodes, anywhere.
//!
//! Such a request has no levels to keep apart, so a plain list of words takes the place of offers.
//!
//! Without this walk, `default/huge-easy` of `benches/whole_runs.py` takes four times as long.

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

/// For fewer whole nodes the general walk is quicker, since it remembers those that were of no use.
const FEWEST_SUBTREES: u64 = if cfg!(test) { 2 } else { 8 };

pub(super) struct Walk<'a> {
    probe: &'a Probe<'a>,
    entry: &'a Entry,
    kind: ResourceType,
    /// The places that come with each vertex: 1 for leaves.
    extent: u32,
    taken: Taken<'a>,
    /// The places of the kind, if more than the ledger's allocations can be in the way.
    leaves: Option<&'a PlaceSet>,
    /// Whether what the ledger has closed can be skipped.
    trusts_ledger: bool,
    /// Whether only jobs on the very leaves, or above them, can be in the way.
    is_unrestricted: bool,
    /// In walk order, within which the places of a word descend.
    words: &'a mut Vec<Word>,
    /// The vertices of the kind in `words`.
    found: u64,
    spare_turns: &'a mut Vec<Vec<Turn>>,
    pub(super) visits: Visits,
}

impl<'a> Walk<'a> {
    /// `None` if the search is not of this kind.
    pub(super) fn new(
        probe: &'a Probe<'a>,
        words: &'a mut Vec<Word>,
        spare_turns: &'a mut Vec<Vec<Turn>>,
        zeros: &'a mut Vec<u64>,
    ) -> Option<Walk<'a>> {
        let (kind, extent) = match probe.request.unit_leaves {
            _ if !probe.matcher.policy.early_stop => return None,
            Some(kind) => (kind, 1),
            None => Walk::like_subtrees(probe)?,
        };
        words.clear();
        Some(Walk {
            probe,
            entry: &probe.request.entries[0],
            kind,
            extent,
            taken: match probe.when {
                When::Idle => Taken::nothing(zeros, probe.graph.len()),
                _ => probe.taken()?,
            },
            trusts_ledger: probe.is_present() && probe.request.entries[0].needs_free_core,
            leaves: probe.planned_places_of(kind).filter(|_| extent == 1),
            is_unrestricted: probe.is_unrestricted(),
            words,
            found: 0,
            spare_turns,
            visits: Visits::default(),
        })
    }

    /// The type and extent of the subtrees that are wanted, if place alone says which are best.
    /// Taking them by words nearly halves the time of `log/whole-nodes` in `benches/whole_runs.py`.
    fn like_subtrees(probe: &Probe) -> Option<(ResourceType, u32)> {
        let kind = probe.request.whole_subtrees(probe.catalog)?;
        let is_worth_it = probe.request.entries[0].count.min() >= FEWEST_SUBTREES;
        let survey =
            (is_worth_it && probe.is_unrestricted()).then(|| probe.matcher.survey(kind))?;
        Some((
            kind,
            survey
                .extent
                .filter(|&extent| extent > 1 && survey.scores_rise)?,
        ))
    }

    /// On success, the chosen places are left in the list.
    pub(super) fn search(&mut self, top: Place, scoring: ById) -> bool {
        self.visit(top, self.probe.graph.end(top));
        let wanted = self.entry.count.min();
        if self.found > wanted {
            self.keep_best(wanted, scoring);
        }
        self.found >= wanted
    }

    fn keep_best(&mut self, mut wanted: u64, scoring: ById) {
        let Probe { catalog, graph, .. } = *self.probe;
        if self.probe.matcher.survey(self.kind).scores_rise {
            wanted *= u64::from(self.extent);
            Word::gather(self.words);
            if !scoring.low {
                self.words.reverse();
            }
            return self.words.retain_mut(|word| {
                let (count, is_needed) = (word.len(), wanted > 0);
                if is_needed && count > wanted {
                    *word = if scoring.low {
                        word.lowest(wanted)
                    } else {
                        word.highest(wanted)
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

    fn visit(&mut self, place: Place, end: Place) {
        let (probe, graph) = (self.probe, self.probe.graph);
        self.visits.seen += 1;
        let may_offer = match self.leaves {
            Some(leaves) => self.taken.shortfall(leaves, place..end, 1) == 0,
            None => !(self.trusts_ledger && probe.ledger.is_closed(graph, place)),
        };
        if may_offer && !self.taken.contains(place) {
            self.enter(place);
        }
    }

    fn enter(&mut self, place: Place) {
        let (probe, graph) = (self.probe, self.probe.graph);
        let is_sought = graph.kind(place) == self.kind;
        if !self.is_unrestricted
            && probe
                .obstacle(place, is_sought.then_some(self.entry))
                .is_some()
        {
            return;
        }
        self.visits.entered += 1;
        match graph.runs(place) {
            _ if is_sought => self.take_if_vacant(place),
            &[row] if row.kind == self.kind && row.stride == 1 => self.take_from(row),
            _ => self.visit_children(place),
        }
    }

    fn take(&mut self, word: Word, count: u64) {
        self.words.push(word);
        self.found += count;
    }

    #[inline(always)]
    fn take_if_vacant(&mut self, place: Place) {
        let subtree = place..Place(place.0 + self.extent);
        if !self.taken.has_any_of(subtree.clone()) {
            self.words.extend(Word::covering(subtree));
            self.found += 1;
        }
    }

    /// At present, the index finds a few open vertices among many sooner than a scan does.
    fn may_take_most_of(&self, run: Run) -> bool {
        !self.trusts_ledger || u64::from(run.count / 16) <= self.entry.count.min()
    }

    /// If a run has no more vacant subtrees than the full count, their order cannot matter, and this
    /// takes them all. Returns whether it did.
    fn take_all_of(&mut self, run: Run) -> bool {
        let (before, most) = (
            (self.words.len(), self.found),
            self.found + self.entry.count.min(),
        );
        for part in self.taken.vacant_parts(run) {
            self.found += u64::from(part.count);
            if self.found > most {
                self.words.truncate(before.0);
                self.found = before.1;
                return false;
            }
            self.words.extend(Word::covering(part.range()));
        }
        self.visits.seen += self.found - before.1;
        self.visits.entered += self.found - before.1;
        true
    }

    /// Takes the free leaves of a row from its end, up to the full count.
    fn take_from(&mut self, row: Run) {
        let mut wanted = self.entry.count.min();
        for word in Word::covering(row.range()).rev() {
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

    /// Whether each vertex of a run is a row of the sought leaves and no more, in a word's length.
    fn is_of_bare_rows(&self, run: Run) -> bool {
        // A short run is not worth a survey.
        let may_be = self.is_unrestricted
            && run.count >= FEWEST_SUBTREES as u32
            && (2..=64).contains(&run.stride);
        may_be && self.probe.matcher.survey(run.kind).only_row == Some(self.kind)
    }

    /// Visits such a vertex with one look at the masks. `leaves` has a bit for each, counting from the vertex.
    ///
    /// Without it, `default/curie-easy` of `benches/whole_runs.py` takes 40% longer.
    #[inline(always)]
    fn take_from_bare_row(&mut self, parent: Place, leaves: u64) {
        self.visits.seen += 1;
        let free = self.taken.free_from(parent);
        let mut row = Word {
            index: 0,
            bits: free & leaves,
        };
        if row.bits == 0 || free & 1 == 0 {
            return;
        }
        let (wanted, mut count) = (self.entry.count.min(), row.len());
        if count > wanted {
            (row, count) = (row.highest(wanted), wanted);
        }
        self.found += count;
        self.visits.seen += count;
        self.visits.entered += count + 1;
        let (index, bits) = (parent.0 / 64, u128::from(row.bits) << (parent.0 % 64));
        for (index, bits) in [(index + 1, (bits >> 64) as u64), (index, bits as u64)] {
            if bits != 0 {
                self.words.push(Word { index, bits });
            }
        }
    }

    /// A vertex aims at the full count, whatever its siblings have found.
    ///
    /// Its loops run once for each node, so all that they call is `#[inline(always)]`. Left to the
    /// compiler, `default/curie-easy` of `benches/whole_runs.py` takes 30% more instructions.
    fn visit_children(&mut self, parent: Place) {
        let (probe, sought) = (self.probe, self.kind);
        let is_wanted = |kind| kind == sought || probe.catalog.facts(kind).has_beneath(sought);
        let mut runs = (probe.graph.runs(parent).iter()).filter(|run| is_wanted(run.kind));
        let only_run = runs.next().filter(|_| runs.next().is_none());
        match only_run.filter(|run| run.kind == sought) {
            Some(&row) if row.stride == 1 => return self.take_from(row),
            Some(&run) if self.may_take_most_of(run) && self.take_all_of(run) => return,
            _ => {}
        }
        // The graph's own word for where a child ends is seldom in the cache. A queue also has the
        // children that are not wanted.
        let like = only_run.filter(|_| probe.graph.runs(parent).len() == 1);
        let goal = self.found.saturating_add(self.entry.count.min());
        let order = (Order::Weight, self.trusts_ledger);
        let mut children = Cursor::new(probe, parent, is_wanted, order, &[], self.spare_turns);
        if let Some(run) = like.filter(|&&run| self.is_of_bare_rows(run)) {
            let all_of_row = u64::MAX >> (64 - run.stride) & !1;
            children.until(
                #[inline(always)]
                |child| {
                    self.take_from_bare_row(child, all_of_row);
                    self.found >= goal
                },
            );
            return children.finish(self.spare_turns);
        }
        children.until(
            #[inline(always)]
            |child| {
                match like {
                    Some(run) if run.kind == sought => {
                        self.visits.seen += 1;
                        self.take_if_vacant(child);
                    }
                    Some(run) => self.visit(child, Place(child.0 + run.stride)),
                    None => self.visit(child, probe.graph.end(child)),
                }
                self.found >= goal
            },
        );
        children.finish(self.spare_turns);
    }
}
