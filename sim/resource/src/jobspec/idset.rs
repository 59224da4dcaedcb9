//! Sets of ids, such as `0-3,7` (RFC 22).

use std::{fmt, ops::RangeInclusive, str::FromStr};

use hiersim_base::input::InputError;

/// Ranges are kept as written and never expanded, so `0-4000000000` costs nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct IdSet(Vec<RangeInclusive<u64>>);

impl IdSet {
    #[doc(hidden)]
    pub fn contains(&self, id: u64) -> bool {
        self.0.iter().any(|range| range.contains(&id))
    }

    pub fn ranges(&self) -> &[RangeInclusive<u64>] {
        &self.0
    }

    /// Whether the two have an id in common. Both must be in ascending order.
    #[doc(hidden)]
    pub fn overlaps(&self, other: &IdSet) -> bool {
        self.0.iter().any(|own| {
            let next = other.0.partition_point(|range| range.end() < own.start());
            (other.0.get(next)).is_some_and(|range| range.start() <= own.end())
        })
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Keeps the order in which ids come.
    pub fn push(&mut self, id: u64) {
        match self.0.last_mut() {
            Some(last) if last.end().checked_add(1) == Some(id) => *last = *last.start()..=id,
            _ => self.0.push(id..=id),
        }
    }

    pub(crate) fn sorted(ids: impl IntoIterator<Item = u64>) -> IdSet {
        let mut ids: Vec<u64> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        let mut set = IdSet::default();
        ids.into_iter().for_each(|id| set.push(id));
        set
    }

    /// The ids from 0 to one under `count`.
    pub(crate) fn first(count: u64) -> IdSet {
        IdSet(
            count
                .checked_sub(1)
                .map(|last| 0..=last)
                .into_iter()
                .collect(),
        )
    }

    /// An id that is written twice counts twice.
    pub(crate) fn count(&self) -> u64 {
        let length = |range: &RangeInclusive<u64>| (range.end() - range.start()).saturating_add(1);
        self.0.iter().map(length).fold(0, u64::saturating_add)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u64> + '_ {
        self.0.iter().cloned().flatten()
    }

    /// The ids of both sets, each once and in ascending order.
    pub(crate) fn merged(&self, other: &IdSet) -> IdSet {
        let mut ranges = [&self.0[..], &other.0].concat();
        ranges.sort_by_key(|range| *range.start());
        ranges.dedup_by(|next, kept| {
            let touches = *next.start() <= kept.end().saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        IdSet(ranges)
    }

    /// The ids that `other` lacks. Its ranges must ascend.
    pub(crate) fn without(&self, other: &IdSet) -> IdSet {
        let mut left = Vec::new();
        for range in &self.0 {
            let mut from = Some(*range.start());
            for gap in other.0.iter().take_while(|gap| gap.start() <= range.end()) {
                let Some(start) = from.filter(|start| start <= gap.end()) else {
                    continue;
                };
                if start < *gap.start() {
                    left.push(start..=gap.start() - 1);
                }
                from = gap.end().checked_add(1);
            }
            left.extend(
                from.map(|start| start..=*range.end())
                    .filter(|rest| !rest.is_empty()),
            );
        }
        IdSet(left)
    }

    /// Pads each number with zeros to `width` digits.
    pub(super) fn write(&self, out: &mut fmt::Formatter, width: usize) -> fmt::Result {
        for (index, range) in self.0.iter().enumerate() {
            let separator = if index > 0 { "," } else { "" };
            write!(out, "{separator}{:0width$}", range.start())?;
            if range.start() != range.end() {
                write!(out, "-{:0width$}", range.end())?;
            }
        }
        Ok(())
    }
}

impl FromStr for IdSet {
    type Err = InputError;

    fn from_str(text: &str) -> Result<IdSet, InputError> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|r| !r.is_empty())
        };
        let bare = text.trim().trim_start_matches('[').trim_end_matches(']');
        let ranges: Option<_> = bare.split_terminator(',').map(range).collect();
        ranges.map(IdSet).ok_or_else(|| {
            InputError::new(
                format!("`{text}` is not a set of ids"),
                "write it as in 0-3,7",
            )
        })
    }
}

impl fmt::Display for IdSet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write(out, 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sets() -> impl Strategy<Value = IdSet> {
        let ranges = prop::collection::vec((0..40_u64, 0..6_u64), 0..6);
        ranges.prop_map(|all| IdSet(all.iter().map(|&(at, more)| at..=at + more).collect()))
    }

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(200))]

        #[test]
        fn ranges_combine_as_their_ids_do(a in sets(), b in sets()) {
            prop_assert_eq!(a.merged(&b), IdSet::sorted(a.iter().chain(b.iter())));
            let overlap = IdSet::sorted(a.iter()).overlaps(&IdSet::sorted(b.iter()));
            prop_assert_eq!(overlap, a.iter().any(|id| b.contains(id)));
            let left: Vec<u64> = a.without(&IdSet::sorted(b.iter())).iter().collect();
            prop_assert_eq!(left, a.iter().filter(|&id| !b.contains(id)).collect::<Vec<_>>());
        }
    }
}
