//! Events that come in order. Every job that runs has one, and there can be millions.
//!
//! An event is one word, whose lowest bit is 0. Before it goes a word whose lowest bit is 1, with the
//! step from the order of the last event. An event that is *tied* to the last, so that nothing can
//! come between them, needs no step.

use std::collections::VecDeque;

use hiersim_base::time::Time;

/// The time in the upper half, and the insertion number in the lower.
pub(super) type Order = u128;

#[inline(always)]
pub(super) fn time_of(order: Order) -> Time {
    Time::from_nanos((order >> 64) as u64)
}

/// A step has the nanoseconds, then the rise of the insertion number in this many bits, and then the
/// mark. That leaves 18 minutes between neighbours. Tests use few bits, so that they run out.
const NUMBER_BITS: u32 = if cfg!(test) { 3 } else { 23 };
const STEP_MARK: u64 = 1;
/// Words to a block. Small blocks fit the gaps that the queues of instances leave in memory.
const BLOCK: usize = if cfg!(test) { 4 } else { 512 };

/// What follows an event in its lane.
pub(super) enum Next {
    Tied,
    At(Order),
    Nothing,
}

/// Its owner keeps the order of its first event. Tied events share that of the first of them.
#[derive(Default)]
pub(super) struct Lane {
    /// That of the event that it began with.
    pub(super) delay: u64,
    /// 0 if the lane is empty.
    last: Order,
    /// `head` is the first event. This is empty only if the whole lane is.
    front: Vec<u64>,
    head: usize,
    full_blocks: VecDeque<Vec<u64>>,
    back: Vec<u64>,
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
        self.front.push(word);
    }

    /// Ties an event to the last, if that is for the same time and was inserted after the number
    /// `barrier`. Returns whether it did.
    #[inline(always)]
    pub(super) fn tie(&mut self, time: Time, barrier: u64, word: u64) -> bool {
        let is_tied = time_of(self.last) == time && self.last as u64 > barrier;
        if is_tied {
            self.push(word);
        }
        is_tied
    }

    /// Returns `false`, and adds nothing, unless the event follows the last one closely enough.
    #[inline(always)]
    pub(super) fn append(&mut self, order: Order, word: u64) -> bool {
        let Some(gap) = order.checked_sub(self.last).filter(|_| !self.is_empty()) else {
            return false;
        };
        let (nanos, insertions) = ((gap >> 64) as u64, gap as u64);
        if nanos >> (63 - NUMBER_BITS) | insertions >> NUMBER_BITS != 0 {
            return false;
        }
        self.last = order;
        self.push((nanos << NUMBER_BITS | insertions) << 1 | STEP_MARK);
        self.push(word);
        true
    }

    #[inline(always)]
    fn push(&mut self, word: u64) {
        if self.back.len() != self.back.capacity() {
            self.back.push(word)
        } else {
            self.push_when_full(word)
        }
    }

    #[cold]
    fn push_when_full(&mut self, word: u64) {
        if self.back.len() >= BLOCK {
            let full = std::mem::replace(&mut self.back, Vec::with_capacity(BLOCK));
            self.full_blocks.push_back(full);
        }
        self.back.push(word);
    }

    /// Takes the first event, which has this order.
    #[inline(always)]
    pub(super) fn pop(&mut self, order: &Order) -> (u64, Next) {
        let word = self.front[self.head];
        let next = match self.move_on() {
            None => Next::Nothing,
            Some(event) if event & STEP_MARK == 0 => Next::Tied,
            Some(marked) => {
                self.move_on();
                let step = marked >> 1;
                let (nanos, insertions) = (step >> NUMBER_BITS, step & ((1 << NUMBER_BITS) - 1));
                Next::At(order + (Order::from(nanos) << 64 | Order::from(insertions)))
            }
        };
        (word, next)
    }

    /// Returns the word that is then at the head.
    #[inline(always)]
    fn move_on(&mut self) -> Option<u64> {
        self.head += 1;
        (self.front.get(self.head).copied()).or_else(|| self.turn_to_next_block())
    }

    #[inline(never)]
    fn turn_to_next_block(&mut self) -> Option<u64> {
        self.head = 0;
        self.front.clear();
        if self.back.is_empty() {
            self.last = 0;
            return None;
        }
        match self.full_blocks.pop_front() {
            Some(block) => self.front = block,
            None => std::mem::swap(&mut self.front, &mut self.back),
        }
        Some(self.front[0])
    }

    /// The event that is so many words behind the first, if there is one.
    #[inline(always)]
    pub(super) fn glimpse(&self, words: usize) -> Option<u64> {
        let word = self.front.get(self.head + words).copied();
        word.filter(|word| word & STEP_MARK == 0)
    }
}
