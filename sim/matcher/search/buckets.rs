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

    pub(super) fn iter(&self) -> Members<'_> {
        Members {
            buckets: &self.filled,
            from: 0,
        }
    }

    fn position(&self, weight: u64) -> usize {
        self.filled.partition_point(|bucket| bucket.weight > weight)
    }
}

/// Yields weights with their numbers.
#[derive(Clone, Copy, Default)]
pub(super) struct Members<'a> {
    buckets: &'a [Bucket],
    from: usize,
}

impl Iterator for Members<'_> {
    type Item = (u64, usize);

    #[inline]
    fn next(&mut self) -> Option<(u64, usize)> {
        loop {
            let (bucket, lighter) = self.buckets.split_first()?;
            if let Some(number) = bucket.members.first_from(self.from) {
                self.from = number + 1;
                return Some((bucket.weight, number));
            }
            (self.buckets, self.from) = (lighter, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cmp::Reverse, collections::BTreeMap};

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn agrees_with_a_sort(steps in prop::collection::vec((0..130_usize, 0..6_u64), 0..300)) {
            let (mut buckets, mut twin) = (Buckets::default(), BTreeMap::new());
            for (number, weight) in steps {
                match twin.remove(&number) {
                    Some(weight) => buckets.remove(weight, number),
                    None => {
                        buckets.insert(weight, number, 130);
                        twin.insert(number, weight);
                    }
                }
                let mut expected: Vec<_> = twin.iter().map(|(&number, &weight)| (weight, number)).collect();
                expected.sort_by_key(|&(weight, _)| Reverse(weight));
                prop_assert_eq!(buckets.iter().collect::<Vec<_>>(), expected);
            }
        }
    }
}
