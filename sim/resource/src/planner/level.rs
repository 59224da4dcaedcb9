//! What a profile has at each instant: the use of one resource type, or of several side by side.

use std::{array, fmt::Debug};

/// An amount of each of `LANES` types. Operations go lane by lane.
pub(super) trait Level: Copy + PartialEq + Debug {
    const LANES: usize;
    const ZERO: Self;

    /// Lanes that have no count get 0.
    fn of(counts: &[u64]) -> Self;
    fn lane(self, index: usize) -> i64;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn lower(self, other: Self) -> Self;
    fn higher(self, other: Self) -> Self;
    /// Whether any lane is above the other's.
    fn exceeds(self, other: Self) -> bool;
    /// The highest use of a capacity that leaves `wanted` free. It has no bound where none is wanted.
    fn leaving(self, wanted: Self) -> Self;
}

impl Level for i64 {
    const LANES: usize = 1;
    const ZERO: i64 = 0;

    fn of(counts: &[u64]) -> i64 {
        counts[0].min(i64::MAX as u64) as i64
    }

    fn lane(self, _: usize) -> i64 {
        self
    }

    fn plus(self, other: i64) -> i64 {
        self + other
    }

    fn minus(self, other: i64) -> i64 {
        self - other
    }

    fn lower(self, other: i64) -> i64 {
        self.min(other)
    }

    fn higher(self, other: i64) -> i64 {
        self.max(other)
    }

    fn exceeds(self, other: i64) -> bool {
        self > other
    }

    fn leaving(self, wanted: i64) -> i64 {
        if wanted == 0 { i64::MAX } else { self - wanted }
    }
}

/// Eight types in two vector registers. They are whole numbers held as `f32`, because every x86-64
/// has a vector minimum and maximum for those, and not for integers of that size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lanes([f32; 8]);

impl Lanes {
    /// An `f32` is exact up to 2^24, which leaves room for sums and differences of levels.
    pub(super) const MAX_CAPACITY: u64 = 1 << 21;

    fn zip(self, other: Lanes, combine: impl Fn(f32, f32) -> f32) -> Lanes {
        Lanes(array::from_fn(|lane| combine(self.0[lane], other.0[lane])))
    }

    /// Looks at every lane, which is quicker than stopping at the first.
    fn any(self, other: Lanes, test: impl Fn(f32, f32) -> bool) -> bool {
        (0..8).fold(false, |any, lane| any | test(self.0[lane], other.0[lane]))
    }
}

impl PartialEq for Lanes {
    fn eq(&self, other: &Lanes) -> bool {
        !self.any(*other, |one, other| one != other)
    }
}

impl Level for Lanes {
    const LANES: usize = 8;
    const ZERO: Lanes = Lanes([0.0; 8]);

    fn of(counts: &[u64]) -> Lanes {
        let count = |lane| {
            counts
                .get(lane)
                .map_or(0, |&count: &u64| count.min(1 << 30))
        };
        Lanes(array::from_fn(|lane| count(lane) as i32 as f32))
    }

    fn lane(self, index: usize) -> i64 {
        self.0[index] as i64
    }

    fn plus(self, other: Lanes) -> Lanes {
        self.zip(other, |one, other| one + other)
    }

    fn minus(self, other: Lanes) -> Lanes {
        self.zip(other, |one, other| one - other)
    }

    fn lower(self, other: Lanes) -> Lanes {
        self.zip(other, |one, other| if one < other { one } else { other })
    }

    fn higher(self, other: Lanes) -> Lanes {
        self.zip(other, |one, other| if one > other { one } else { other })
    }

    fn exceeds(self, other: Lanes) -> bool {
        self.any(other, |one, other| one > other)
    }

    fn leaving(self, wanted: Lanes) -> Lanes {
        self.zip(wanted, |all, wanted| {
            if wanted == 0.0 {
                f32::MAX
            } else {
                all - wanted
            }
        })
    }
}
