//! Events that come in order, at 16 bytes each. Every job that runs has one, and there can be millions.

use std::collections::VecDeque;

use crate::time::Time;

/// The time in the upper half, and the insertion number in the lower.
pub(super) type Order = u128;

#[inline(always)]
pub(super) fn time_of(order: Order) -> Time {
    Time::from_nanos((order >> 64) as u64)
}

/// This leaves 18 minutes between neighbours. Tests use few bits, so that they run out.
const NUMBER_BITS: u32 = if cfg!(test) { 3 } else { 24 };
/// Entries to a block. Small blocks fit the gaps that the queues of instances leave in memory.
const BLOCK: usize = if cfg!(test) { 4 } else { 256 };

struct Entry {
    /// From the entry before: the nanoseconds, and in the low bits the insertions.
    step: u64,
    word: u64,
}

/// Its owner keeps the order of its first event.
#[derive(Default)]
pub(super) struct Lane {
    /// That of the event that it began with.
    pub(super) delay: u64,
    last: Order,
    /// Those before `head` have been handed out. It is empty only if the whole lane is.
    front: Vec<Entry>,
    head: usize,
    full_blocks: VecDeque<Vec<Entry>>,
    back: Vec<Entry>,
}

impl Lane {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.front.is_empty()
    }

    /// The lane must be empty.
    #[inline(always)]
    pub(super) fn begin(&mut self, delay: u64, order: Order, word: u64) {
        (self.delay, self.last) = (delay, order);
        self.front.push(Entry { step: 0, word });
    }

    /// Returns `false`, and adds nothing, unless the event follows the last one closely enough.
    #[inline(always)]
    pub(super) fn append(&mut self, order: Order, word: u64) -> bool {
        let Some(gap) = order.checked_sub(self.last).filter(|_| !self.is_empty()) else {
            return false;
        };
        let (nanos, insertions) = ((gap >> 64) as u64, gap as u64);
        if nanos >> (64 - NUMBER_BITS) | insertions >> NUMBER_BITS != 0 {
            return false;
        }
        self.last = order;
        let step = nanos << NUMBER_BITS | insertions;
        match self.back.len() < self.back.capacity() {
            true => self.back.push(Entry { step, word }),
            false => self.push_when_full(Entry { step, word }),
        }
        true
    }

    #[cold]
    fn push_when_full(&mut self, entry: Entry) {
        if self.back.len() >= BLOCK {
            let full = std::mem::replace(&mut self.back, Vec::with_capacity(BLOCK));
            self.full_blocks.push_back(full);
        }
        self.back.push(entry);
    }

    /// Takes the first event, which has this order. Returns it, and the order of the next.
    #[inline(always)]
    pub(super) fn pop(&mut self, order: Order) -> (u64, Option<Order>) {
        let word = self.front[self.head].word;
        self.head += 1;
        let step = match self.front.get(self.head) {
            Some(next) => next.step,
            None => match self.turn_to_next_block() {
                Some(step) => step,
                None => return (word, None),
            },
        };
        let (nanos, insertions) = (step >> NUMBER_BITS, step & ((1 << NUMBER_BITS) - 1));
        let gap = Order::from(nanos) << 64 | Order::from(insertions);
        (word, Some(order + gap))
    }

    /// Returns the step of its first entry, if there is one.
    #[inline(never)]
    fn turn_to_next_block(&mut self) -> Option<u64> {
        self.head = 0;
        self.front.clear();
        if self.back.is_empty() {
            return None;
        }
        match self.full_blocks.pop_front() {
            Some(block) => self.front = block,
            None => std::mem::swap(&mut self.front, &mut self.back),
        }
        Some(self.front[0].step)
    }

    #[inline(always)]
    pub(super) fn glimpse(&self, steps: usize) -> Option<u64> {
        self.front.get(self.head + steps).map(|entry| entry.word)
    }
}
