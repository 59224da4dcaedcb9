//! Waiting jobs in order of priority, with cheap insertion and removal anywhere.

use std::{cmp::Reverse, collections::VecDeque};

use prefetch_index::prefetch_index;

use super::{WaitingJob, free_if_emptied};
use crate::time::Delay;

/// Jobs to a block. Tests use few, so that a short queue has many blocks.
const BLOCK: usize = if cfg!(test) { 4 } else { 128 };

/// The engine's handle on a live job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JobKey(pub(crate) u32);

/// The highest priority comes first, and then the earliest submission.
pub(super) type Order = (Reverse<i64>, u32);

/// A job in a queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    pub(super) priority: i64,
    pub(crate) key: JobKey,
    /// An index of the engine's requests.
    pub(crate) request: u32,
    pub(crate) job: WaitingJob,
}

impl Waiting {
    pub(super) fn order(&self) -> Order {
        (Reverse(self.priority), self.job.id)
    }

    pub(crate) fn duration(&self) -> Delay {
        self.job.limit.unwrap_or(Delay::FOREVER)
    }
}

type Block = VecDeque<Waiting>;

/// A sorted list cut into blocks, so that a change moves the jobs of one block only.
#[derive(Default)]
pub(super) struct SortedJobs {
    /// The first block, which is empty only if all are. It grows to hold all that a pass has reached.
    head: Block,
    /// `None` unless there are more blocks, as most of 100,000 queues are short.
    tail: Option<Box<Tail>>,
}

#[derive(Default)]
struct Tail {
    /// None is empty.
    blocks: VecDeque<Block>,
    /// For each block, an order after all earlier jobs and not after its own. A search reads these,
    /// which lie together, where each block would be a cache miss.
    bounds: VecDeque<Order>,
    jobs: usize,
}

impl SortedJobs {
    pub(super) fn len(&self) -> usize {
        self.head.len() + self.tail.as_ref().map_or(0, |tail| tail.jobs)
    }

    pub(super) fn front(&self) -> Option<&Waiting> {
        self.head.front()
    }

    /// Fetches the job that will soon be at the front.
    pub(super) fn prefetch(&self) {
        prefetch_index(self.head.as_slices().0, 2);
    }

    pub(super) fn back(&self) -> Option<&Waiting> {
        match &self.tail {
            Some(tail) => tail.blocks.back()?.back(),
            None => self.head.back(),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Waiting> {
        let blocks = self.tail.iter().flat_map(|tail| &tail.blocks);
        self.head.iter().chain(blocks.flatten())
    }

    /// The first jobs: at least `count` of them, or all.
    #[inline]
    pub(super) fn first(&mut self, count: usize) -> &VecDeque<Waiting> {
        while self.head.len() < count && self.tail.is_some() {
            self.extend_head();
        }
        &self.head
    }

    /// Takes out a job that [`SortedJobs::first`] has shown.
    #[inline]
    pub(super) fn remove_at(&mut self, index: usize) -> Option<Waiting> {
        let job = match index {
            0 => self.head.pop_front(),
            _ => self.head.remove(index),
        };
        if self.head.is_empty() {
            self.extend_head();
            free_if_emptied(&mut self.head);
        }
        job
    }

    #[inline]
    pub(super) fn insert(&mut self, job: Waiting) {
        let order = job.order();
        let is_last = self.back().is_none_or(|last| last.order() < order);
        if is_last && self.tail.is_none() && self.head.len() < BLOCK {
            self.head.push_back(job);
        } else if is_last {
            self.tail.get_or_insert_default().push(job);
        } else if let Some(tail) = self.tail.as_mut().filter(|tail| tail.covers(order)) {
            tail.insert(job);
        } else {
            insert_in_order(&mut self.head, job);
            self.shorten_head();
        }
    }

    pub(super) fn remove(&mut self, order: Order) -> Option<Waiting> {
        let Some(tail) = self.tail.as_mut().filter(|tail| tail.covers(order)) else {
            let index = self.head.binary_search_by_key(&order, Waiting::order);
            return self.remove_at(index.ok()?);
        };
        let job = tail.remove(order);
        self.tail.take_if(|tail| tail.jobs == 0);
        job
    }

    /// Takes in other jobs. The cost follows their number and how far back the last belongs.
    pub(super) fn merge(&mut self, others: &SortedJobs) {
        let Some(last) = others.back().map(Waiting::order) else {
            return;
        };
        let mut leading: Vec<Waiting> = others.iter().copied().collect();
        while self.front().is_some_and(|job| job.order() < last) {
            leading.extend(self.remove_at(0));
        }
        leading.sort_by_key(Waiting::order);
        (leading.into_iter().rev()).for_each(|job| self.head.push_front(job));
    }

    /// Gives each job the priority that follows from the job and its present one.
    pub(super) fn reprioritize(&mut self, priority: &mut impl FnMut(&WaitingJob, i64) -> i64) {
        let mut jobs: Vec<Waiting> = self.iter().copied().collect();
        for entry in &mut jobs {
            entry.priority = priority(&entry.job, entry.priority);
        }
        // Stable, as that makes use of the runs that are still in order.
        jobs.sort_by_key(Waiting::order);
        *self = SortedJobs::default();
        jobs.into_iter().for_each(|job| self.insert(job));
    }

    fn extend_head(&mut self) {
        let Some(tail) = &mut self.tail else { return };
        let mut block = tail.blocks.pop_front().unwrap_or_default();
        tail.bounds.pop_front();
        tail.jobs -= block.len();
        self.tail.take_if(|tail| tail.jobs == 0);
        match self.head.is_empty() {
            true => self.head = block,
            false => self.head.append(&mut block),
        }
    }

    /// Gives one block back to the tail, so that urgent jobs cannot make the head grow for ever.
    fn shorten_head(&mut self) {
        if self.head.len() >= 2 * BLOCK {
            let tail = self.tail.get_or_insert_default();
            tail.jobs += BLOCK;
            let block = self.head.split_off(self.head.len() - BLOCK);
            tail.add_block(0, block);
        }
    }
}

impl Tail {
    fn covers(&self, order: Order) -> bool {
        self.bounds[0] <= order
    }

    /// The tail must cover the order.
    fn block_of(&self, order: Order) -> usize {
        self.bounds.partition_point(|&bound| bound <= order) - 1
    }

    fn add_block(&mut self, number: usize, block: Block) {
        self.bounds.insert(number, block[0].order());
        self.blocks.insert(number, block);
    }

    fn push(&mut self, job: Waiting) {
        self.jobs += 1;
        match self.blocks.back_mut().filter(|last| last.len() < BLOCK) {
            Some(last) => last.push_back(job),
            None => self.add_block(self.blocks.len(), Block::from([job])),
        }
    }

    fn insert(&mut self, job: Waiting) {
        self.jobs += 1;
        let mut number = self.block_of(job.order());
        if self.blocks[number].len() >= BLOCK {
            let later = self.blocks[number].split_off(BLOCK / 2);
            let goes_later = later[0].order() < job.order();
            self.add_block(number + 1, later);
            number += usize::from(goes_later);
        }
        insert_in_order(&mut self.blocks[number], job);
    }

    fn remove(&mut self, order: Order) -> Option<Waiting> {
        let number = self.block_of(order);
        let block = &mut self.blocks[number];
        let job = block.remove(block.binary_search_by_key(&order, Waiting::order).ok()?);
        if block.is_empty() {
            self.blocks.remove(number);
            self.bounds.remove(number);
        }
        self.jobs -= 1;
        job
    }
}

fn insert_in_order(block: &mut Block, job: Waiting) {
    block.insert(
        block.partition_point(|other| other.order() < job.order()),
        job,
    );
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        testing::{Dice, seeded},
        time::Time,
    };

    fn waiting(priority: u64, ordinal: u32) -> Waiting {
        Waiting {
            priority: priority as i64,
            key: JobKey(ordinal),
            request: 0,
            job: WaitingJob {
                id: ordinal,
                labels: Default::default(),
                submit: Time::ZERO,
                limit: None,
                cores: 1,
                urgency: 16,
            },
        }
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn agrees_with_a_sorted_vector(seed: u64) {
            let dice = &mut Dice::new(seed);
            let (mut jobs, mut aside) = (SortedJobs::default(), SortedJobs::default());
            let (mut twin, priorities) = (Vec::<Order>::new(), dice.pick(&[0, 2, 50]));
            for ordinal in 0..200 {
                let index = dice.between(0, twin.len() as u64) as usize;
                match dice.between(0, 19) {
                    0..=2 if index < twin.len() => {
                        let order = twin.remove(index);
                        prop_assert_eq!(jobs.remove(order).map(|job| job.order()), Some(order));
                        prop_assert!(jobs.remove(order).is_none());
                    }
                    3..=5 if index / 4 < twin.len() => {
                        let order = twin.remove(index / 4);
                        prop_assert_eq!(jobs.first(index / 4 + 1)[index / 4].order(), order);
                        aside.insert(jobs.remove_at(index / 4).unwrap());
                    }
                    6 => {
                        twin.extend(aside.iter().map(Waiting::order));
                        jobs.merge(&std::mem::take(&mut aside));
                    }
                    _ => {
                        let job = waiting(dice.between(0, priorities), ordinal);
                        twin.push(job.order());
                        jobs.insert(job);
                    }
                }
                twin.sort();
                prop_assert_eq!(&jobs.iter().map(Waiting::order).collect::<Vec<_>>(), &twin);
                prop_assert_eq!(jobs.len(), twin.len());
                prop_assert_eq!(jobs.front().map(Waiting::order), twin.first().copied());
                prop_assert_eq!(jobs.back().map(Waiting::order), twin.last().copied());
            }
        }
    }
}
