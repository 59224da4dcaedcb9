//! A set of small numbers that finds its next member quickly, however sparse it is.

/// The second level has a bit for each word of the first that is not zero.
#[derive(Debug)]
pub(super) struct BitSet {
    words: Vec<u64>,
    summary: Vec<u64>,
}

impl BitSet {
    pub(super) fn new(length: usize) -> BitSet {
        BitSet {
            words: vec![0; length.div_ceil(64)],
            summary: vec![0; length.div_ceil(64 * 64)],
        }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, number: usize, is_member: bool) {
        let (index, word) = (number / 64, &mut self.words[number / 64]);
        let was_empty = *word == 0;
        *word = *word & !(1 << (number % 64)) | u64::from(is_member) << (number % 64);
        if was_empty != (*word == 0) {
            self.summary[index / 64] ^= 1 << (index % 64);
        }
    }

    /// The smallest member that is at least `from`.
    pub(super) fn first_from(&self, from: usize) -> Option<usize> {
        first_bit(self.words.get(..=from / 64)?, from).or_else(|| {
            let index = first_bit(&self.summary, from / 64 + 1)?;
            first_bit(&self.words, index * 64)
        })
    }
}

fn first_bit(words: &[u64], from: usize) -> Option<usize> {
    let mut index = from / 64;
    let mut word = words.get(index)? & (u64::MAX << (from % 64));
    while word == 0 {
        index += 1;
        word = *words.get(index)?;
    }
    Some(index * 64 + word.trailing_zeros() as usize)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn agrees_with_a_sorted_set(steps in prop::collection::vec((0..10_000_usize, any::<bool>()), 0..100)) {
            let (mut bits, mut twin) = (BitSet::new(10_000), BTreeSet::new());
            for (from, adds) in steps {
                let next = twin.range(from..).next().copied();
                prop_assert_eq!(bits.first_from(from), next);
                let number = if adds { from } else { next.unwrap_or(from) };
                bits.set(number, adds);
                if adds { twin.insert(number) } else { twin.remove(&number) };
            }
        }
    }
}
