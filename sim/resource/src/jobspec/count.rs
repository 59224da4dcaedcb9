//! How many: a number, a set of numbers, or a range that steps by addition, multiplication or powers.

use std::sync::{LazyLock, Mutex, PoisonError};

use hiersim_base::input::InputError;
use rustc_hash::FxHashSet;

use super::idset::IdSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count {
    min: u64,
    /// The largest allowed value, which may be under the stated maximum.
    largest: u64,
    step: Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Add(u64),
    Multiply(u64),
    Raise(u32),
    /// In ascending order.
    Listed(&'static IdSet),
}

/// Each distinct set is kept for good, so that a count can be copied in the matcher's inner loops.
/// Counts compare and hash by the members of their sets, so what was kept earlier changes no result.
fn interned(set: IdSet) -> &'static IdSet {
    static SETS: LazyLock<Mutex<FxHashSet<&'static IdSet>>> = LazyLock::new(Mutex::default);
    let mut sets = SETS.lock().unwrap_or_else(PoisonError::into_inner);
    sets.get(&set).copied().unwrap_or_else(|| {
        let kept: &IdSet = Box::leak(Box::new(set));
        sets.insert(kept);
        kept
    })
}

impl Count {
    pub(crate) fn exactly(count: u64) -> Count {
        Count {
            min: count,
            largest: count,
            step: Step::Add(1),
        }
    }

    /// For a member of a slot that only some of the slot's configurations have.
    pub(super) fn optional(self) -> Count {
        Count {
            min: 0,
            step: Step::Add(1),
            ..self
        }
    }

    pub(super) fn range(
        min: u64,
        max: Option<u64>,
        operator: &str,
        operand: u64,
    ) -> Result<Count, InputError> {
        let step = match (operator, operand) {
            ("+", 1..) => Step::Add(operand),
            ("*", 2..) => Step::Multiply(operand),
            ("^", 2..) if min > 1 => Step::Raise(operand.min(64) as u32),
            ("+" | "*" | "^", _) => {
                return Err(InputError::new(
                    format!(
                        "a count that starts at {min} and steps by {operator}{operand} never grows"
                    ),
                    "`+` needs an operand of 1 or more, `*` of 2 or more, and `^` a `min` and an operand of 2 or more",
                ));
            }
            _ => {
                let problem = format!("unknown count operator `{operator}`");
                return Err(InputError::new(problem, "use one of: +, *, ^"));
            }
        };
        let largest = max.unwrap_or(u64::MAX);
        let stated = Count { min, largest, step };
        match stated.grant(largest) {
            Some(largest) => Ok(Count { largest, ..stated }),
            None => Err(InputError::new(
                format!("the count's `max` of {largest} is under its `min` of {min}"),
                "raise `max`, or leave it out",
            )),
        }
    }

    /// Reads RFC 45's `min-max:operand:operator` or `min+`, where the later parts are optional,
    /// or a set of counts such as `1,2,4-6`.
    pub(super) fn from_text(text: &str) -> Option<Result<Count, InputError>> {
        let text = text.trim().trim_start_matches('[').trim_end_matches(']');
        if text.contains(',') {
            let set = text.parse::<IdSet>().ok()?.merged(&IdSet::default());
            let min = set.iter().next().filter(|&min| min > 0)?;
            let largest = *set.ranges().last()?.end();
            let step = Step::Listed(interned(set));
            return Some(Ok(Count { min, largest, step }));
        }
        let mut parts = text.splitn(3, ':');
        let bounds = parts.next()?;
        let (min, max) = match (bounds.strip_suffix('+'), bounds.split_once('-')) {
            (Some(min), _) => (min, None),
            (None, Some((min, max))) => (min, Some(max.parse().ok()?)),
            (None, None) => (bounds, Some(bounds.parse().ok()?)),
        };
        let min = min.parse().ok().filter(|&min| min > 0)?;
        let operand = parts.next().unwrap_or("1").parse().ok()?;
        Some(Count::range(min, max, parts.next().unwrap_or("+"), operand))
    }

    pub fn min(self) -> u64 {
        self.min
    }

    pub(crate) fn largest(self) -> u64 {
        self.largest
    }

    /// The largest allowed value that is not above the amount on offer.
    pub(crate) fn grant(self, offer: u64) -> Option<u64> {
        let most = offer.min(self.largest);
        if most <= self.min {
            return (most == self.min).then_some(most);
        }
        let last_within = |next: &dyn Fn(u64) -> Option<u64>| {
            let values = std::iter::successors(Some(self.min), |&value| next(value));
            values.take_while(|&value| value <= most).last()
        };
        match self.step {
            Step::Add(step) => Some(most - (most - self.min) % step),
            Step::Multiply(factor) => last_within(&|value| value.checked_mul(factor)),
            Step::Listed(set) => {
                let reached = set.ranges().iter().rfind(|range| *range.start() <= most);
                reached.map(|range| most.min(*range.end()))
            }
            Step::Raise(power) => last_within(&|value| value.checked_pow(power)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grants(text: &str, offers: [u64; 4]) -> [Option<u64>; 4] {
        let count = Count::from_text(text).unwrap().unwrap();
        offers.map(|offer| count.grant(offer))
    }

    #[test]
    fn the_grant_is_the_largest_allowed_value_on_offer() {
        assert_eq!(grants("4", [3, 4, 5, 0]), [None, Some(4), Some(4), None]);
        assert_eq!(
            grants("[2,4-6,16]", [1, 3, 5, 15]),
            [None, Some(2), Some(5), Some(6)]
        );
        assert_eq!(
            grants("2-9:3", [1, 4, 7, 99]),
            [None, Some(2), Some(5), Some(8)]
        );
        assert_eq!(
            grants("3+:2:*", [2, 11, 12, 99]),
            [None, Some(6), Some(12), Some(96)]
        );
        assert_eq!(
            grants("2+:2:^", [3, 15, 16, u64::MAX]),
            [Some(2), Some(4), Some(16), Some(1 << 32)]
        );
    }

    #[test]
    fn a_range_that_cannot_grow_is_refused() {
        for text in ["1-8:2:^", "1-8:1:*", "1-8:0", "5-2", "1-8:2:%"] {
            assert!(Count::from_text(text).unwrap().is_err(), "{text}");
        }
    }
}
