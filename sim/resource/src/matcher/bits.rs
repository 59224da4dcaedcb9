//! Sets of places as bit masks, 64 places to a word. A subtree is a range, so it takes few words.

use std::ops::Range;

use super::graph::{Place, Run};

/// Some of the places from `64 * index` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Word {
    pub(super) index: u32,
    pub(super) bits: u64,
}

impl Word {
    pub(super) fn of(place: Place) -> Word {
        Word {
            index: place.0 / 64,
            bits: 1 << (place.0 % 64),
        }
    }

    /// The words that cover a range of places, in order.
    pub(super) fn covering(places: Range<Place>) -> impl DoubleEndedIterator<Item = Word> {
        let (start, end) = (places.start.0, places.end.0);
        let after = if start < end { end.div_ceil(64) } else { 0 };
        (start / 64..after).map(move |index| {
            let from_start = u64::MAX << start.saturating_sub(index * 64);
            let until_end = u64::MAX >> (index * 64 + 64).saturating_sub(end);
            Word {
                index,
                bits: from_start & until_end,
            }
        })
    }

    /// Sorts words, and merges those of one index.
    pub(super) fn gather(words: &mut Vec<Word>) {
        let merge = |words: &mut Vec<Word>| {
            words.dedup_by(|next, kept| {
                let is_same = next.index == kept.index;
                kept.bits |= if is_same { next.bits } else { 0 };
                is_same
            })
        };
        // Neighbours mostly share a word, which leaves less to sort.
        merge(words);
        words.sort_unstable_by_key(|word| word.index);
        merge(words);
    }

    /// Adds the places of a pattern, which counts from `first`, to words that all come before them.
    #[inline]
    pub(super) fn append_pattern(words: &mut Vec<Word>, first: Place, pattern: &[u64]) {
        let mut append = |index: u32, bits: u64| match words.last_mut() {
            Some(last) if last.index == index => last.bits |= bits,
            _ if bits == 0 => {}
            _ => words.push(Word { index, bits }),
        };
        for (index, &bits) in (first.0 / 64..).zip(pattern) {
            let shifted = u128::from(bits) << (first.0 % 64);
            append(index, shifted as u64);
            append(index + 1, (shifted >> 64) as u64);
        }
    }

    pub(super) fn len(self) -> u64 {
        self.bits.count_ones().into()
    }

    /// In ascending order.
    pub(super) fn places(self) -> impl Iterator<Item = Place> {
        let mut bits = self.bits;
        std::iter::from_fn(move || {
            let place = (bits != 0).then(|| Place(self.index * 64 + bits.trailing_zeros()));
            bits &= bits.wrapping_sub(1);
            place
        })
    }

    /// The word must not be empty.
    pub(super) fn last(self) -> Place {
        Place(self.index * 64 + self.bits.ilog2())
    }

    /// Only its first `count` places, of which it must have as many.
    pub(super) fn lowest(self, count: u64) -> Word {
        let rest = (0..count).fold(self.bits, |bits, _| bits & (bits - 1));
        self.without(rest)
    }

    /// Only its last `count` places, of which it must have as many.
    pub(super) fn highest(self, count: u64) -> Word {
        let (mut rest, mut count) = (self.bits, count as u32);
        while count > 0 {
            let gap = rest.leading_zeros();
            let length = (rest << gap).leading_ones().min(count);
            rest &= u64::MAX.checked_shr(gap + length).unwrap_or(0);
            count -= length;
        }
        self.without(rest)
    }

    pub(super) fn without(self, bits: u64) -> Word {
        Word {
            bits: self.bits & !bits,
            ..self
        }
    }
}

/// A bit for every place of a graph, and a spare word, so that any 64 places lie in two words.
#[derive(Clone, Debug)]
pub(super) struct PlaceSet(Box<[u64]>);

impl PlaceSet {
    pub(super) fn new(places: usize) -> PlaceSet {
        PlaceSet(vec![0; places.div_ceil(64) + 1].into())
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.0
    }

    pub(super) fn contains(&self, place: Place) -> bool {
        self.0[place.index() / 64] >> (place.0 % 64) & 1 == 1
    }

    #[inline]
    pub(super) fn insert(&mut self, words: &[Word]) {
        (words.iter()).for_each(|word| self.0[word.index as usize] |= word.bits);
    }

    #[inline]
    pub(super) fn remove(&mut self, words: &[Word]) {
        (words.iter()).for_each(|word| self.0[word.index as usize] &= !word.bits);
    }
}

/// Ranges of places that do not overlap, as the fields of one long number.
#[derive(Debug)]
pub(super) struct Fields {
    lasts: PlaceSet,
    /// All their places but the last.
    others: PlaceSet,
}

impl Fields {
    /// None of the ranges may be empty.
    pub(super) fn new(places: usize, ranges: impl Iterator<Item = Range<Place>>) -> Fields {
        let (mut lasts, mut others) = (PlaceSet::new(places), PlaceSet::new(places));
        for range in ranges {
            let last = Place(range.end.0 - 1);
            lasts.insert(&[Word::of(last)]);
            Word::covering(range.start..last).for_each(|word| others.insert(&[word]));
        }
        Fields { lasts, others }
    }
}

/// The 64 places from `first` on, out of the words that `word` gives.
fn bits_from(first: Place, word: impl Fn(usize) -> u64) -> u64 {
    let index = first.index() / 64;
    ((u128::from(word(index + 1)) << 64 | u128::from(word(index))) >> (first.0 % 64)) as u64
}

/// A mask for what [`bits_from`] gives, if the range has from 1 to 64 places. Nodes mostly do, and
/// to test them without a loop saves a branch that no processor could predict.
fn short_mask(places: &Range<Place>) -> Option<u64> {
    u64::MAX.checked_shr(64_u32.wrapping_sub(places.end.0 - places.start.0))
}

/// The places that jobs hold at some time of a window.
#[derive(Clone, Copy)]
pub(super) struct Taken<'a> {
    pub(super) allocated: &'a [u64],
    pub(super) reserved: &'a [u64],
}

impl Taken<'_> {
    /// For an idle graph. `zeros` is a buffer that holds nothing else.
    pub(super) fn nothing(zeros: &mut Vec<u64>, places: usize) -> Taken<'_> {
        zeros.resize(zeros.len().max(places.div_ceil(64) + 1), 0);
        Taken {
            allocated: zeros,
            reserved: zeros,
        }
    }

    /// The part of a word that nobody holds.
    pub(super) fn free_of(self, word: Word) -> Word {
        word.without(self.word(word.index as usize))
    }

    fn word(self, index: usize) -> u64 {
        self.allocated[index] | self.reserved[index]
    }

    pub(super) fn contains(self, place: Place) -> bool {
        self.free_of(Word::of(place)).bits == 0
    }

    // It is part of the innermost loop of `plain::Walk::visit_children`, which gives the gain.
    #[inline(always)]
    pub(super) fn has_any_of(self, places: Range<Place>) -> bool {
        match short_mask(&places) {
            Some(mask) => bits_from(places.start, |index| self.word(index)) & mask != 0,
            None => Word::covering(places).any(|word| self.free_of(word) != word),
        }
    }

    /// Which of the 64 places from `first` on are free.
    pub(super) fn free_from(self, first: Place) -> u64 {
        !bits_from(first, |index| self.word(index))
    }

    /// The first place of a range that is taken, or that is free, or else the range's end.
    fn first(self, is_taken: bool, places: Range<Place>) -> Place {
        let flip = if is_taken { 0 } else { u64::MAX };
        let mut index = places.start.index() / 64;
        let mut bits = (self.word(index) ^ flip) & u64::MAX << (places.start.0 % 64);
        while bits == 0 && (index + 1) * 64 < places.end.index() {
            index += 1;
            bits = self.word(index) ^ flip;
        }
        Place(index as u32 * 64 + bits.trailing_zeros()).min(places.end)
    }

    /// The vertices of a run on whose subtrees nobody is, as shorter runs.
    pub(super) fn vacant_parts(self, run: Run) -> impl Iterator<Item = Run> {
        let place_of = move |index: u32| Place(run.first.0 + index * run.stride);
        let (end, mut next) = (place_of(run.count), 0);
        std::iter::from_fn(move || {
            while next < run.count {
                let free = self.first(false, place_of(next)..end);
                let first = (free.0 - run.first.0).div_ceil(run.stride);
                let taken = self.first(true, place_of(first)..end);
                let after = (taken.0 - run.first.0) / run.stride;
                next = after + 1;
                if first < after {
                    let (first, count) = (place_of(first), after - first);
                    return Some(Run {
                        first,
                        count,
                        ..run
                    });
                }
            }
            None
        })
    }

    /// For how many places, up to `most`, the same are taken from `one` on as from `other` on.
    #[inline]
    fn agreement(self, one: Place, other: Place, most: u32) -> u32 {
        let mut length = 0;
        while length < most {
            let ours = self.free_from(Place(one.0 + length));
            let theirs = self.free_from(Place(other.0 + length));
            if ours != theirs {
                return most.min(length + (ours ^ theirs).trailing_zeros());
            }
            length += 64;
        }
        most
    }

    /// Whether the same places are taken of two subtrees of one extent.
    #[inline]
    pub(super) fn is_same_at(self, one: Place, other: Place, extent: u32) -> bool {
        self.agreement(one, other, extent) == extent
    }

    /// Cuts a run into parts whose vertices have the same places of their subtrees taken.
    pub(super) fn like_parts(self, mut rest: Run) -> impl Iterator<Item = Run> {
        std::iter::from_fn(move || {
            let others = rest.count.checked_sub(1)?;
            let second = Place(rest.first.0 + rest.stride);
            let count = 1 + self.agreement(rest.first, second, others * rest.stride) / rest.stride;
            let part = rest.part(rest.first, count);
            rest = rest.part(part.range().end, rest.count - count);
            Some(part)
        })
    }

    /// How many are lacking of `wanted` ranges on which nobody is.
    pub(super) fn vacancy_shortfall(self, fields: &Fields, mut wanted: u64) -> u64 {
        let masks = fields.lasts.0.iter().zip(&fields.others.0);
        let mut carry = false;
        for ((&lasts, &others), (allocated, reserved)) in
            masks.zip(self.allocated.iter().zip(self.reserved))
        {
            // Adding ones to a field carries into its last place just if an earlier one is taken.
            let taken = allocated | reserved;
            let (sum, carries) = (taken & others).carrying_add(others, carry);
            carry = carries;
            let vacant = lasts & !(sum | taken);
            if vacant != 0 {
                wanted = wanted.saturating_sub(vacant.count_ones().into());
                if wanted == 0 {
                    break;
                }
            }
        }
        wanted
    }

    /// How many of `wanted` places of a set the range lacks, counting those that nobody holds.
    pub(super) fn shortfall(self, set: &PlaceSet, places: Range<Place>, mut wanted: u64) -> u64 {
        if let Some(mask) = short_mask(&places) {
            let free = bits_from(places.start, |index| set.0[index] & !self.word(index)) & mask;
            let found = if wanted <= 1 {
                u32::from(free != 0)
            } else {
                free.count_ones()
            };
            return wanted.saturating_sub(found.into());
        }
        for word in Word::covering(places) {
            let free = self.free_of(word).without(!set.0[word.index as usize]);
            if free.bits != 0 {
                if wanted <= 1 {
                    return 0;
                }
                wanted = wanted.saturating_sub(free.len());
                if wanted == 0 {
                    break;
                }
            }
        }
        wanted
    }

    /// The same for the whole graph, on which most words of a busy machine have nothing.
    pub(super) fn shortfall_overall(self, set: &PlaceSet, mut wanted: u64) -> u64 {
        for ((of_set, allocated), reserved) in set.0.iter().zip(self.allocated).zip(self.reserved) {
            let free = of_set & !(allocated | reserved);
            if free != 0 {
                wanted = wanted.saturating_sub(free.count_ones().into());
                if wanted == 0 {
                    break;
                }
            }
        }
        wanted
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(200))]

        #[test]
        fn questions_about_ranges_agree_with_a_look_at_each_place(
            held in prop::collection::vec((0..400_u32, 0..30_u32), 0..8),
            (first, count, stride) in (0..70_u32, 1..5_u32, 1..90_u32),
        ) {
            let (mut allocated, mut odd) = (PlaceSet::new(430), PlaceSet::new(430));
            for (start, length) in held {
                allocated.insert(&Word::covering(Place(start)..Place(start + length)).collect::<Vec<_>>());
            }
            (1..430).step_by(2).for_each(|place| odd.insert(&[Word::of(Place(place))]));
            let taken = Taken { allocated: allocated.words(), reserved: &[0; 8] };
            let run = Run { kind: crate::machine::ResourceType(0), first: Place(first), count, stride };
            let mut vacant = Vec::new();
            for place in run.places() {
                let subtree = place..Place(place.0 + stride);
                let free: Vec<u32> = (place.0..subtree.end.0).filter(|&at| !allocated.contains(Place(at))).collect();
                prop_assert_eq!(taken.has_any_of(subtree.clone()), free.len() < stride as usize);
                let odd_free = free.iter().filter(|&at| at % 2 == 1).count() as u64;
                for wanted in [1_u64, 9] {
                    prop_assert_eq!(taken.shortfall(&odd, subtree.clone(), wanted), wanted.saturating_sub(odd_free));
                }
                vacant.extend((free.len() == stride as usize).then_some(place));
            }
            let fields = Fields::new(430, run.places().map(|place| place..Place(place.0 + stride)));
            for wanted in [1_u64, 9] {
                prop_assert_eq!(taken.vacancy_shortfall(&fields, wanted), wanted.saturating_sub(vacant.len() as u64));
            }
            let pattern = |place: &Place| (0..stride).map(|at| allocated.contains(Place(place.0 + at))).collect::<Vec<_>>();
            let places: Vec<Place> = run.places().collect();
            let like: Vec<&[Place]> = places.chunk_by(|a, b| pattern(a) == pattern(b)).collect();
            prop_assert_eq!(taken.like_parts(run).map(|part| part.places().collect()).collect::<Vec<Vec<_>>>(), like);
            prop_assert_eq!(taken.vacant_parts(run).flat_map(Run::places).collect::<Vec<_>>(), vacant);
        }

        #[test]
        fn words_cover_exactly_their_range(start in 0..200_u32, length in 0..200_u32, part in 0..64_u64) {
            let words: Vec<Word> = Word::covering(Place(start)..Place(start + length)).collect();
            let places: Vec<Place> = words.iter().flat_map(|word| word.places()).collect();
            prop_assert_eq!(places, (start..start + length).map(Place).collect::<Vec<_>>());
            for word in words.into_iter().flat_map(|word| [word, word.without(u64::MAX / 7)]).filter(|word| word.len() > part) {
                let all: Vec<Place> = word.places().collect();
                prop_assert!(word.lowest(part).places().eq(all[..part as usize].iter().copied()));
                prop_assert!(word.highest(part).places().eq(all[all.len() - part as usize..].iter().copied()));
            }
        }
    }
}
