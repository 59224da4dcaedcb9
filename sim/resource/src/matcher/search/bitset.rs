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

    pub(super) fn set(&mut self, number: usize, is_member: bool) {
        let (index, word) = (number / 64, &mut self.words[number / 64]);
        let was_empty = *word == 0;
        *word = *word & !(1 << (number % 64)) | u64::from(is_member) << (number % 64);
        if was_empty != (*word == 0) {
            self.summary[index / 64] ^= 1 << (index % 64);
        }
    }

    /// The smallest member that is at least `from`, and whose bit is not set in `skipped`.
    pub(super) fn first_outside(&self, mut from: usize, skipped: &[u64]) -> Option<usize> {
        loop {
            let (first, word) = self.word_from(from, skipped)?;
            if word != 0 {
                return Some(first + word.trailing_zeros() as usize);
            }
            from = first + 64;
        }
    }

    /// The first word with a member that is at least `from`: the number of its lowest bit, and
    /// those members less the `skipped` ones.
    pub(super) fn word_from(&self, from: usize, skipped: &[u64]) -> Option<(usize, u64)> {
        let mut index = from / 64;
        let mut word = self.words.get(index)? & (u64::MAX << (from % 64));
        if word == 0 {
            index = first_bit(&self.summary, index + 1)?;
            word = self.words[index];
        }
        Some((index * 64, word & !skipped.get(index).unwrap_or(&0)))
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
        #![proptest_config(hiersim_base::testing::seeded(50))]

        #[test]
        fn agrees_with_a_sorted_set(steps in prop::collection::vec((0..10_000_usize, any::<bool>()), 0..100)) {
            let (mut bits, mut twin) = (BitSet::new(10_000), BTreeSet::new());
            for (from, adds) in steps {
                let next = twin.range(from..).next().copied();
                prop_assert_eq!(bits.first_outside(from, &[]), next);
                let odd = twin.range(from..).find(|&number| number % 2 == 1).copied();
                prop_assert_eq!(bits.first_outside(from, &[u64::MAX / 3; 157]), odd);
                let number = if adds { from } else { next.unwrap_or(from) };
                bits.set(number, adds);
                if adds { twin.insert(number) } else { twin.remove(&number) };
            }
        }
    }
}
