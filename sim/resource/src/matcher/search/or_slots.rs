//! Chooses among the ways to fill a slot, so that a vertex's resources make the most slots.

use rustc_hash::FxHashSet;

use crate::jobspec::SlotConfig;

/// Bounds the work where there are very many mixtures. Past it, those that use the later configurations
/// are not followed.
const MOST_MIXTURES: usize = 4096;

/// A way to fill some number of slots.
struct Mixture {
    /// The amount of each member that it leaves.
    left: Vec<u64>,
    /// The index of the mixture of one slot fewer that it adds to, and of the configuration that it adds.
    step: (usize, usize),
}

/// For each slot, the amount that it takes of each member by position. Of the longest such lists,
/// this is the one that uses the earliest configurations first.
pub(super) fn most_slots(configs: &[SlotConfig], offered: Vec<u64>) -> Vec<Vec<(usize, u64)>> {
    let takes = |config: usize, left: &[u64]| -> Option<Vec<(usize, u64)>> {
        let members = configs[config].iter();
        members
            .map(|&(member, count)| Some((member, count.grant(left[member])?)))
            .collect()
    };
    let (mut steps_by_length, mut left_by_index) = (Vec::new(), vec![offered.clone()]);
    loop {
        let (mut longer, mut seen) = (Vec::new(), FxHashSet::default());
        for (index, before) in left_by_index.iter().enumerate() {
            for config in 0..configs.len() {
                let Some(taken) = takes(config, before) else {
                    continue;
                };
                let mut left = before.clone();
                taken
                    .iter()
                    .for_each(|&(member, amount)| left[member] -= amount);
                if longer.len() < MOST_MIXTURES && seen.insert(left.clone()) {
                    longer.push(Mixture {
                        left,
                        step: (index, config),
                    });
                }
            }
        }
        if longer.is_empty() {
            break;
        }
        steps_by_length.push(
            longer
                .iter()
                .map(|mixture| mixture.step)
                .collect::<Vec<_>>(),
        );
        left_by_index = longer.into_iter().map(|mixture| mixture.left).collect();
    }

    let (mut chosen, mut index) = (Vec::new(), 0);
    for steps in steps_by_length.iter().rev() {
        chosen.push(steps[index].1);
        index = steps[index].0;
    }
    let mut left = offered;
    let take = |config| {
        let taken = takes(config, &left)?;
        taken
            .iter()
            .for_each(|&(member, amount)| left[member] -= amount);
        Some(taken)
    };
    chosen.into_iter().rev().map_while(take).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::jobspec::Count;

    /// Tries every order.
    fn by_trial(sizes: &[[u64; 2]], left: [u64; 2]) -> Vec<Vec<(usize, u64)>> {
        let mut best = Vec::new();
        for &[a, b] in sizes.iter().filter(|&&[a, b]| a <= left[0] && b <= left[1]) {
            let rest = by_trial(sizes, [left[0] - a, left[1] - b]);
            if rest.len() >= best.len() {
                best = [vec![vec![(0, a), (1, b)]], rest].concat();
            }
        }
        best
    }

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(100))]

        #[test]
        fn agrees_with_trying_every_order(
            sizes in prop::collection::vec([1..5_u64, 1..5_u64], 1..4),
            offered in [0..8_u64, 0..8_u64],
        ) {
            let config = |size: &[u64; 2]| size.iter().map(|&n| Count::exactly(n)).enumerate().collect();
            let configs: Vec<SlotConfig> = sizes.iter().map(config).collect();
            prop_assert_eq!(most_slots(&configs, offered.to_vec()), by_trial(&sizes, offered));
        }
    }
}
