//! A queue of numbers in which those that rise or fall by equal steps take no room.
//!
//! The jobs of a burst are numbered in order, and round-robin gives a child every nth. So however
//! many wait at a leaf, they are mostly one progression, and taking the next misses no cache.

use std::collections::VecDeque;

#[derive(Default)]
pub(crate) struct Progressions {
    /// Empty only if the whole queue is.
    front: Progression,
    /// No progression here is empty.
    rest: VecDeque<Progression>,
    len: usize,
}

/// Its arithmetic wraps.
#[derive(Clone, Copy, Default)]
struct Progression {
    first: u64,
    step: u64,
    count: u64,
}

impl Progression {
    fn of(first: u64) -> Progression {
        Progression {
            first,
            step: 0,
            count: 1,
        }
    }

    fn at(self, index: u64) -> u64 {
        self.first.wrapping_add(self.step.wrapping_mul(index))
    }
}

impl Progressions {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn front(&self) -> Option<u64> {
        (self.len > 0).then_some(self.front.first)
    }

    pub(crate) fn back(&self) -> Option<u64> {
        let last = self.rest.back().unwrap_or(&self.front);
        Some(last.at(last.count.checked_sub(1)?))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u64> {
        let all = std::iter::once(&self.front).chain(&self.rest);
        all.flat_map(|each| (0..each.count).map(|index| each.at(index)))
    }

    pub(crate) fn push_back(&mut self, number: u64) {
        self.len += 1;
        let last = self.rest.back_mut().unwrap_or(&mut self.front);
        match last.count {
            0 => *last = Progression::of(number),
            1 => (last.step, last.count) = (number.wrapping_sub(last.first), 2),
            count if last.at(count) == number => last.count += 1,
            _ => self.rest.push_back(Progression::of(number)),
        }
    }

    pub(crate) fn pop_front(&mut self) -> Option<u64> {
        let number = self.front()?;
        self.len -= 1;
        (self.front.first, self.front.count) = (self.front.at(1), self.front.count - 1);
        if self.front.count == 0 {
            self.turn_to_next();
        }
        Some(number)
    }

    /// The last one gives back the room that a burst took.
    fn turn_to_next(&mut self) {
        match self.rest.pop_front() {
            Some(next) => self.front = next,
            None => self.rest = VecDeque::new(),
        }
    }

    pub(crate) fn pop_back(&mut self) -> Option<u64> {
        let number = self.back()?;
        self.len -= 1;
        self.rest.back_mut().unwrap_or(&mut self.front).count -= 1;
        self.rest.pop_back_if(|last| last.count == 0);
        Some(number)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(100))]

        #[test]
        fn agrees_with_a_plain_queue(actions in prop::collection::vec(0..12_u64, 0..200), mut number: u64) {
            let (mut queue, mut twin, mut step) = (Progressions::default(), VecDeque::new(), 1_u64);
            for action in actions {
                match action {
                    0..=2 => prop_assert_eq!(queue.pop_front(), twin.pop_front()),
                    3 => prop_assert_eq!(queue.pop_back(), twin.pop_back()),
                    4 => step = number.rotate_left(7) % 5,
                    5 => step = step.wrapping_neg(),
                    _ => {
                        number = number.wrapping_add(step);
                        queue.push_back(number);
                        twin.push_back(number);
                    }
                }
                prop_assert_eq!(&VecDeque::from_iter(queue.iter()), &twin);
                prop_assert_eq!((queue.len(), queue.front(), queue.back()), (twin.len(), twin.front().copied(), twin.back().copied()));
            }
        }
    }

    #[test]
    fn every_nth_number_takes_no_room() {
        let mut queue = Progressions::default();
        (0..10_000).for_each(|turn| queue.push_back(5 + 36 * turn));
        assert_eq!((queue.len(), queue.rest.capacity()), (10_000, 0));
    }
}
