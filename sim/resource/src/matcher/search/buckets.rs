//! Small numbers, each filed under a weight. They come out heaviest first, and then smallest first.

use super::bitset::BitSet;

/// Few weights are in use at a time, as a weight is a count of free cores.
#[derive(Debug, Default)]
pub(super) struct Buckets {
    /// By descending weight. None is empty.
    filled: Vec<Bucket>,
    spare: Vec<BitSet>,
}

#[derive(Debug)]
struct Bucket {
    weight: u64,
    count: u32,
    members: BitSet,
}

impl Buckets {
    /// `number` must be absent, and under `limit`, which must be the same in every call.
    #[inline]
    pub(super) fn insert(&mut self, weight: u64, number: usize, limit: usize) {
        let at = self.position(weight);
        if self
            .filled
            .get(at)
            .is_none_or(|bucket| bucket.weight != weight)
        {
            let (count, members) = (0, self.spare.pop().unwrap_or_else(|| BitSet::new(limit)));
            self.filled.insert(
                at,
                Bucket {
                    weight,
                    count,
                    members,
                },
            );
        }
        let bucket = &mut self.filled[at];
        bucket.count += 1;
        bucket.members.set(number, true);
    }

    /// `number` must be filed under `weight`.
    pub(super) fn remove(&mut self, weight: u64, number: usize) {
        let at = self.position(weight);
        let bucket = &mut self.filled[at];
        bucket.count -= 1;
        bucket.members.set(number, false);
        if bucket.count == 0 {
            self.spare.push(self.filled.remove(at).members);
        }
    }

    /// Leaves out the numbers whose bit is set in `skipped`.
    pub(super) fn iter<'a>(&'a self, skipped: &'a [u64]) -> Members<'a> {
        Members {
            buckets: &self.filled,
            skipped,
        }
    }

    fn position(&self, weight: u64) -> usize {
        self.filled.partition_point(|bucket| bucket.weight > weight)
    }
}

/// The buckets that are still to be visited.
#[derive(Clone, Copy, Default)]
pub(super) struct Members<'a> {
    buckets: &'a [Bucket],
    skipped: &'a [u64],
}

impl Members<'_> {
    /// The weight of the bucket at hand.
    fn weight(&self) -> Option<u64> {
        self.buckets.first().map(|bucket| bucket.weight)
    }

    /// The next word of the bucket at hand, as [`BitSet::word_from`] gives it, without moving on.
    fn word_from(&self, from: usize) -> Option<(usize, u64)> {
        self.buckets.first()?.members.word_from(from, self.skipped)
    }

    fn skip_bucket(&mut self) {
        self.buckets = &self.buckets[1..];
    }
}

/// Visits the numbers of both, heaviest first and then smallest first, until `is_enough` says so.
/// It leaves out those whose bit is set in `barred`.
// It is part of the innermost loop of `plain::Walk::visit_children`, which gives the gain.
#[inline(always)]
pub(super) fn merge_until(
    mut sides: [Members; 2],
    barred: &[u64],
    mut is_enough: impl FnMut(usize) -> bool,
) {
    while let Some(weight) = sides[0].weight().max(sides[1].weight()) {
        let has_weight = sides.map(|side| side.weight() == Some(weight));
        let word_of = |side: usize, from| has_weight[side].then(|| sides[side].word_from(from))?;
        let mut from = 0;
        loop {
            let (first, mut word) = match (word_of(0, from), word_of(1, from)) {
                (Some(one), Some(other)) if one.0 == other.0 => (one.0, one.1 | other.1),
                (Some(one), Some(other)) => one.min(other),
                (Some(only), None) | (None, Some(only)) => only,
                (None, None) => break,
            };
            word &= !barred.get(first / 64).unwrap_or(&0);
            while word != 0 {
                if is_enough(first + word.trailing_zeros() as usize) {
                    return;
                }
                word &= word - 1;
            }
            from = first + 64;
        }
        for (side, _) in sides.iter_mut().zip(has_weight).filter(|(_, has)| *has) {
            side.skip_bucket();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cmp::Reverse, collections::BTreeMap};

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(50))]

        #[test]
        fn agrees_with_a_sort(steps in prop::collection::vec((0..130_usize, 0..6_u64), 0..300)) {
            let (mut sides, mut twin) = ([Buckets::default(), Buckets::default()], BTreeMap::new());
            for (number, weight) in steps {
                let buckets = &mut sides[usize::from(number % 3 == 0)];
                match twin.remove(&number) {
                    Some(weight) => buckets.remove(weight, number),
                    None => {
                        buckets.insert(weight, number, 130);
                        twin.insert(number, weight);
                    }
                }
                let mut expected: Vec<usize> = twin.keys().copied().filter(|&number| number >= 8).collect();
                expected.sort_by_key(|number| Reverse(twin[number]));
                let mut visited = Vec::new();
                merge_until(sides.each_ref().map(|side| side.iter(&[0x0f])), &[0xf0], |number| {
                    visited.push(number);
                    false
                });
                prop_assert_eq!(visited, expected);
            }
        }
    }
}
