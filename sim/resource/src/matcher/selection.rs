//! What a job has: the vertices that it holds, and their ancestors, which it shares.

use std::ops::Range;

use smallvec::SmallVec;

use super::{
    bits::Word,
    catalog::{Amounts, Catalog},
    graph::{Graph, Place},
    request::Request,
};

/// A place, and in its lowest bit whether it is held. Large jobs have millions of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pick(u32);

impl Pick {
    pub(crate) fn new(place: Place, held: bool) -> Pick {
        Pick(place.0 << 1 | u32::from(held))
    }

    pub(crate) fn place(self) -> Place {
        Place(self.0 >> 1)
    }

    pub(crate) fn is_held(self) -> bool {
        self.0 & 1 == 1
    }
}

/// One vertex, or consecutive leaves of one type and one parent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Siblings {
    pub(super) first: Place,
    pub(super) count: u32,
}

/// Consecutive places.
#[derive(Clone)]
pub(crate) struct Places(Range<u32>);

impl Iterator for Places {
    type Item = Place;

    fn next(&mut self) -> Option<Place> {
        self.0.next().map(Place)
    }
}

impl Places {
    /// The first and the last. There must be some.
    pub(crate) fn ends(&self) -> (Place, Place) {
        (Place(self.0.start), Place(self.0.end - 1))
    }
}

impl Siblings {
    fn places(self) -> Places {
        Places(self.first.0..self.first.0 + self.count)
    }

    pub(super) fn of(first: Place) -> Siblings {
        Siblings { first, count: 1 }
    }

    fn range(self) -> Range<Place> {
        self.first..Place(self.first.0 + self.count)
    }

    /// The sum of its sizes.
    pub(super) fn amount(self, catalog: &Catalog, graph: &Graph) -> u64 {
        let facts = catalog.facts(graph.kind(self.first));
        if facts.smallest_size == facts.largest_size {
            facts.largest_size * u64::from(self.count)
        } else {
            self.places().map(|place| graph.size(catalog, place)).sum()
        }
    }
}

/// What a search chose for an entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub(super) row: Siblings,
    pub(super) entry: u32,
}

/// The held places, as words in ascending order, none of them empty. The shared ones follow from these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection(SmallVec<[Word; 1]>);

impl Selection {
    /// Applies the rules for what a job holds. `None` if that comes to nothing. `words` is a buffer.
    pub(super) fn from_choices(
        (catalog, graph): (&Catalog, &Graph),
        request: &Request,
        whole_nodes: bool,
        choices: impl Iterator<Item = Choice>,
        words: &mut Vec<Word>,
    ) -> Option<Selection> {
        words.clear();
        let mut last_top = None;
        for Choice { row, entry } in choices {
            let entry = &request.entries[entry as usize];
            let brings_more = entry.brings_subtree && graph.branch(row.first).is_some();
            // A row of nodes that are leaves is whole as it is.
            let node = (whole_nodes.then(|| graph.enclosing(row.first, catalog.node))).flatten();
            let held = match node.or(brings_more.then_some(row.first)) {
                Some(top) if last_top.replace(top) == Some(top) => continue,
                Some(top) => top..graph.end(top).max(row.range().end),
                None if entry.exclusive || entry.brings_subtree => row.range(),
                None => continue,
            };
            Word::covering(held).for_each(|word| push_word(words, word));
        }
        let selection = Selection::from_words(words).without_repeated_twins(graph);
        (!selection.is_empty()).then_some(selection)
    }

    /// The words may come in any order, and overlap. None may be empty.
    #[inline]
    pub(super) fn from_words(words: &mut Vec<Word>) -> Selection {
        if let [only] = words[..] {
            return Selection(SmallVec::from_buf([only]));
        }
        Word::gather(words);
        Selection(SmallVec::from_slice(words))
    }

    pub(super) fn of_place(place: Place) -> Selection {
        Selection(SmallVec::from_buf([Word::of(place)]))
    }

    /// The place, if it holds one leaf and no more. Twins are left to the general rules.
    #[inline]
    pub(super) fn only_leaf(&self, graph: &Graph) -> Option<Place> {
        match self.words() {
            [only] if only.bits.is_power_of_two() && !graph.has_twins() => {
                Some(only.last()).filter(|&place| graph.branch(place).is_none())
            }
            _ => None,
        }
    }

    pub fn holding(graph: &Graph, places: impl IntoIterator<Item = Place>) -> Selection {
        Selection::of_places(places).without_repeated_twins(graph)
    }

    fn of_places(places: impl IntoIterator<Item = Place>) -> Selection {
        let mut words = Vec::new();
        (places.into_iter()).for_each(|place| push_word(&mut words, Word::of(place)));
        Selection::from_words(&mut words)
    }

    /// A held subtree can reach one vertex by two routes.
    #[inline]
    fn without_repeated_twins(self, graph: &Graph) -> Selection {
        if !graph.has_twins() {
            return self;
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let mut dropped_until = Place::ROOT;
        let kept = self.picks(graph).into_iter().filter(|pick| {
            if pick.place() >= dropped_until && !seen.insert(graph.first_twin(pick.place())) {
                dropped_until = graph.end(pick.place());
            }
            pick.place() >= dropped_until && pick.is_held()
        });
        Selection::of_places(kept.map(Pick::place))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn words(&self) -> &[Word] {
        &self.0
    }

    /// All that it holds, in preorder.
    pub(super) fn rows<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Siblings> + 'a {
        let (mut words, mut word) = (self.words().iter(), Word::of(Place::ROOT).without(u64::MAX));
        std::iter::from_fn(move || {
            if word.bits == 0 {
                word = *words.next()?;
            }
            let offset = word.bits.trailing_zeros();
            let first = Place(word.index * 64 + offset);
            let count = (word.bits >> offset)
                .trailing_ones()
                .min(graph.row_from(first));
            word = word.without(u64::MAX >> (64 - count) << offset);
            Some(Siblings { first, count })
        })
    }

    /// The ancestors of what it holds that it does not hold, in no particular order.
    pub(super) fn for_each_shared(&self, graph: &Graph, mut visit: impl FnMut(Place)) {
        // Such an ancestor lies in the gap before a stretch of held places, and holds the first of them.
        let mut gap_start = Place::ROOT;
        for &Word { index, mut bits } in self.words() {
            while bits != 0 {
                let first = Place(index * 64 + bits.trailing_zeros());
                let carried = bits.wrapping_add(bits & bits.wrapping_neg());
                if first > gap_start {
                    (graph
                        .ancestors(first)
                        .take_while(|&above| above >= gap_start))
                    .for_each(&mut visit);
                }
                gap_start = Place(index * 64 + carried.trailing_zeros());
                bits &= carried;
            }
        }
    }

    /// What it holds and what it shares, in preorder. The parent of each is there too.
    pub(crate) fn picks(&self, graph: &Graph) -> Vec<Pick> {
        let mut picks: Vec<Pick> = Vec::with_capacity(self.vertex_count(graph) as usize);
        self.rows(graph).for_each(|row| {
            // An ancestor that is not after the last pick holds that pick too, so it is there already.
            let (known, last) = (picks.len(), picks.last().map(|pick| pick.place()));
            let shared = graph
                .ancestors(row.first)
                .take_while(|&above| Some(above) > last);
            picks.extend(shared.map(|above| Pick::new(above, false)));
            picks[known..].reverse();
            picks.extend(row.places().map(|place| Pick::new(place, true)));
        });
        picks
    }

    /// The number of its picks.
    pub(crate) fn vertex_count(&self, graph: &Graph) -> u64 {
        let mut count = self.0.iter().map(|word| word.len()).sum();
        self.for_each_shared(graph, |_| count += 1);
        count
    }

    /// Those of its picks that a walk is charged for.
    pub(super) fn walked_count(&self, catalog: &Catalog, graph: &Graph) -> u64 {
        let amounts = catalog.amount.map_or(0, |kind| {
            let rows = self.rows(graph).filter(|row| graph.kind(row.first) == kind);
            rows.map(|row| u64::from(row.count)).sum()
        });
        self.vertex_count(graph) - amounts
    }

    /// The amount of each totalled type that it holds beneath the root.
    pub(super) fn totals(&self, catalog: &Catalog, graph: &Graph) -> Amounts {
        let mut totals = Amounts::default();
        self.rows(graph).for_each(|row| {
            let column = catalog.facts(graph.kind(row.first)).column;
            if let Some(column) = column.filter(|_| row.first != Place::ROOT) {
                totals[column] += row.amount(catalog, graph);
            }
        });
        totals
    }

    /// The places of its picks.
    pub(crate) fn places(&self, graph: &Graph) -> impl Iterator<Item = Place> + use<> {
        self.picks(graph).into_iter().map(Pick::place)
    }

    /// In preorder.
    pub fn held(&self) -> impl Iterator<Item = Place> + '_ {
        self.0.iter().flat_map(|word| word.places())
    }

    /// The first held place that is not before `from`.
    pub(super) fn first_held_from(&self, from: Place) -> Option<Place> {
        let Word { index, bits } = Word::of(from);
        let later = &self.0[self.0.partition_point(|word| word.index < index)..];
        later.iter().find_map(|&word| {
            let before = if word.index == index { bits - 1 } else { 0 };
            word.without(before).places().next()
        })
    }

    pub(super) fn holds_any_of(&self, places: Range<Place>) -> bool {
        (self.first_held_from(places.start)).is_some_and(|place| place < places.end)
    }

    /// The held vertices and all beneath them, which no other job can reach, in preorder.
    pub fn occupied<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Place> + 'a {
        let mut covered_until = Place::ROOT;
        self.held().flat_map(move |place| {
            let start = place.max(covered_until);
            covered_until = covered_until.max(graph.end(place));
            (start.0..graph.end(place).0).map(Place)
        })
    }

    /// The cores that no other job can have, in preorder.
    pub fn cores<'a>(
        &'a self,
        catalog: &'a Catalog,
        graph: &'a Graph,
    ) -> impl Iterator<Item = Place> + 'a {
        self.occupied(graph)
            .filter(|&place| Some(graph.kind(place)) == catalog.core)
    }

    /// The number of its [`Selection::cores`].
    pub fn core_count(&self, catalog: &Catalog, graph: &Graph) -> u64 {
        let Some(column) = catalog.core_column.filter(|&column| {
            catalog.facts(catalog.columns[column]).is_unit_leaf && !graph.has_twins()
        }) else {
            return self.cores(catalog, graph).count() as u64;
        };
        let (mut count, mut covered_until) = (0, Place::ROOT);
        self.rows(graph).for_each(|row| {
            if row.first >= covered_until {
                covered_until = graph.end(row.first);
                count += match graph.branch(row.first) {
                    Some(branch) => graph.totals(branch)[column],
                    None if Some(graph.kind(row.first)) == catalog.core => row.count.into(),
                    None => 0,
                };
            }
        });
        count
    }

    /// Whether it has any part of a place.
    #[cfg(test)]
    pub fn uses(&self, graph: &Graph, place: Place) -> bool {
        let holds = |above: Place| self.first_held_from(above) == Some(above);
        self.holds_any_of(place..graph.end(place)) || graph.ancestors(place).any(holds)
    }

    /// The nodes that it has any part of, in preorder.
    pub fn nodes(&self, catalog: &Catalog, graph: &Graph) -> Vec<Place> {
        let is_node = |&place: &Place| Some(graph.kind(place)) == catalog.node;
        let mut nodes = Vec::new();
        self.for_each_shared(graph, |place| nodes.extend(Some(place).filter(is_node)));
        self.rows(graph).for_each(|row| {
            if catalog.facts(graph.kind(row.first)).holds_nodes {
                nodes.extend(graph.subtree(row.first).filter(is_node));
            }
            if is_node(&row.first) {
                nodes.extend(row.places());
            }
        });
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Visits children before their parent, as Fluxion prints them. The root's depth is 1.
    pub(crate) fn post_order(&self, graph: &Graph, mut visit: impl FnMut(Pick, usize)) {
        self.post_order_by_rows(graph, |row, is_held, depth| {
            row.for_each(|place| visit(Pick::new(place, is_held), depth));
        });
    }

    /// The same, but leaves that lie side by side come together, with whether they are held.
    pub(crate) fn post_order_by_rows(
        &self,
        graph: &Graph,
        mut visit: impl FnMut(Places, bool, usize),
    ) {
        // The deepest pick that is still to be visited, its depth, and by depth which above it are held.
        let (mut open, mut depth, mut held) = (None, 0, 0_u128);
        let mut rows = self.rows(graph);
        loop {
            let row = rows.next();
            let before = row.map_or(graph.end(Place::ROOT), |row| row.first);
            while let Some(place) = open.filter(|&place| graph.end(place) <= before) {
                visit(Siblings::of(place).places(), held >> depth & 1 == 1, depth);
                held &= !(1 << depth);
                (open, depth) = (graph.parent(place), depth - 1);
            }
            let Some(row) = row else { return };
            let shared = graph
                .ancestors(row.first)
                .take_while(|&above| Some(above) != open);
            (depth, open) = (depth + shared.count(), graph.parent(row.first));
            match graph.branch(row.first) {
                Some(_) => (open, depth, held) = (Some(row.first), depth + 1, held | 2 << depth),
                None => visit(row.places(), true, depth + 1),
            }
        }
    }
}

fn push_word(words: &mut Vec<Word>, word: Word) {
    match words.last_mut().filter(|last| last.index == word.index) {
        Some(last) => last.bits |= word.bits,
        None => words.push(word),
    }
}
