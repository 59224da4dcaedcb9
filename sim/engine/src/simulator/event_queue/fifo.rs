//! A first-in, first-out queue in small blocks, which it frees as it empties.
//!
//! Every running job has an event. A `VecDeque` of them keeps its peak size, and cannot use the gaps
//! that the instances' queues leave. With 1,572,864 jobs that was over 10% of a run's memory.

use std::collections::VecDeque;

/// Tests use small blocks, so that they fill.
const BLOCK: usize = if cfg!(test) { 4 } else { 256 };

pub(super) struct Fifo<T> {
    /// Those before `head` have left.
    front: Vec<T>,
    head: usize,
    full_blocks: VecDeque<Vec<T>>,
    /// Empty only if `full_blocks` is.
    back: Vec<T>,
}

impl<T: Copy> Fifo<T> {
    pub(super) fn new() -> Fifo<T> {
        Fifo {
            front: Vec::new(),
            head: 0,
            full_blocks: VecDeque::new(),
            back: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, item: T) {
        if self.back.len() == BLOCK {
            self.begin_block();
        }
        self.back.push(item);
    }

    #[cold]
    fn begin_block(&mut self) {
        let full = std::mem::replace(&mut self.back, Vec::with_capacity(BLOCK));
        self.full_blocks.push_back(full);
    }

    /// Panics if it is empty.
    #[inline]
    pub(super) fn pop(&mut self) -> T {
        if self.head == self.front.len() {
            self.turn_to_next_block();
        }
        self.head += 1;
        self.front[self.head - 1]
    }

    #[inline(never)]
    fn turn_to_next_block(&mut self) {
        self.head = 0;
        self.front.clear();
        match self.full_blocks.pop_front() {
            Some(block) => self.front = block,
            None => std::mem::swap(&mut self.front, &mut self.back),
        }
    }

    /// The item behind so many others, if it is in the first block.
    pub(super) fn peek(&self, others: usize) -> Option<&T> {
        self.front.get(self.head + others)
    }
}
