//! Waiting jobs in order of priority, with cheap insertion and removal anywhere.

use std::collections::VecDeque;

use super::{
    WaitingJob,
    entry::{Order, Waiting},
    equal_jobs::EqualJobs,
};

/// Jobs to a block. Tests use few, so that a short queue has many blocks.
const BLOCK: usize = if cfg!(test) { 4 } else { 128 };
/// A search of a block first looks at jobs that are this far apart.
const STRIDE: usize = BLOCK.isqrt();

/// Equal jobs are kept as such only behind this many others.
const FEW: usize = if cfg!(test) { 2 } else { 8 };

type Block = VecDeque<Waiting>;

/// A sorted list cut into blocks, so that a change moves the jobs of one block only.
#[derive(Default)]
pub(super) struct SortedJobs {
    /// The first block, which is empty only if all are. It grows to hold all that a pass has reached.
    head: Block,
    /// `None` unless there are more blocks, as most of 100,000 queues are short.
    tail: Option<Box<Tail>>,
    /// The last jobs, for as long as they are equal and change only at their ends.
    equals: Option<Box<EqualJobs>>,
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
        self.head.len()
            + self.tail.as_ref().map_or(0, |tail| tail.jobs)
            + self.equals.as_ref().map_or(0, |equals| equals.len())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    /// Gives back the room that a burst took. 100,000 instances would otherwise each keep theirs.
    pub(super) fn free_if_empty(&mut self) {
        if self.head.is_empty() {
            self.head = Block::new();
        }
    }

    pub(super) fn front(&self) -> Option<&Waiting> {
        self.head.front()
    }

    pub(super) fn back(&self) -> Option<&Waiting> {
        (self.equals.as_deref().map(EqualJobs::last)).or_else(|| self.back_of_blocks())
    }

    fn back_of_blocks(&self) -> Option<&Waiting> {
        match &self.tail {
            Some(tail) => tail.blocks.back()?.back(),
            None => self.head.back(),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Waiting> {
        let blocks = self.tail.iter().flat_map(|tail| &tail.blocks);
        let equals = self.equals.iter().flat_map(|equals| equals.iter());
        (self.head.iter().chain(blocks.flatten()).copied()).chain(equals)
    }

    /// The first jobs: at least `count` of them, or all.
    #[inline]
    pub(super) fn first(&mut self, count: usize) -> &VecDeque<Waiting> {
        while self.head.len() < count && (self.tail.is_some() || self.equals.is_some()) {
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
            // This starts it again from its first slot, so equal jobs all pass through one cache line.
            self.head.clear();
            self.extend_head();
            // A queue that jobs pass one by one would otherwise be allocated for each.
            if self.head.capacity() > FEW {
                self.free_if_empty();
            }
        }
        job
    }

    #[inline]
    pub(super) fn insert(&mut self, job: Waiting) {
        if let Some(equals) = &mut self.equals {
            if equals.last().is_followed_by_equal(&job) {
                return equals.push(&job);
            } else if equals.covers(job.order()) {
                self.spell_out_equals();
            }
        } else if self.len() >= FEW
            && self
                .back()
                .is_some_and(|last| last.is_followed_by_equal(&job))
        {
            self.equals = Some(Box::new(EqualJobs::new(job)));
            return;
        }
        self.insert_in_blocks(job);
    }

    /// No job is moved twice, so this adds a constant to the cost of each.
    fn spell_out_equals(&mut self) {
        if let Some(equals) = self.equals.take() {
            equals.iter().for_each(|job| self.insert_in_blocks(job));
        }
    }

    #[inline]
    fn insert_in_blocks(&mut self, job: Waiting) {
        let order = job.order();
        let is_last = self
            .back_of_blocks()
            .is_none_or(|last| last.order() < order);
        if is_last && self.tail.is_none() && self.head.len() < BLOCK {
            self.head.push_back(job);
        } else if is_last {
            self.tail.get_or_insert_default().push(job);
        } else if let Some(tail) = self.tail.as_mut().filter(|tail| tail.covers(order)) {
            tail.insert(job);
        } else {
            let index = self.head.partition_point(|other| other.order() < order);
            self.head.insert(index, job);
            self.shorten_head();
        }
    }

    pub(super) fn remove(&mut self, order: Order) -> Option<Waiting> {
        if let Some(equals) = self.equals.as_mut().filter(|equals| equals.covers(order)) {
            if equals.last().order() == order && equals.len() > 1 {
                return Some(equals.pop_last());
            }
            self.spell_out_equals();
        }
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
        let mut leading: Vec<Waiting> = others.iter().collect();
        while self.front().is_some_and(|job| job.order() < last) {
            leading.extend(self.remove_at(0));
        }
        leading.sort_by_key(Waiting::order);
        (leading.into_iter().rev()).for_each(|job| self.head.push_front(job));
    }

    /// Gives each job the priority that follows from the job and its present one.
    pub(super) fn reprioritize(&mut self, priority: &mut impl FnMut(&WaitingJob, i64) -> i64) {
        let mut jobs: Vec<Waiting> = self.iter().collect();
        for entry in &mut jobs {
            entry.priority = priority(&entry.job, entry.priority);
        }
        // Stable, as that makes use of the runs that are still in order.
        jobs.sort_by_key(Waiting::order);
        *self = SortedJobs::default();
        jobs.into_iter().for_each(|job| self.insert(job));
    }

    fn extend_head(&mut self) {
        let Some(tail) = &mut self.tail else {
            if let Some(job) = self.equals.as_mut().and_then(|equals| equals.pop_first()) {
                self.head.push_back(job);
                self.equals.take_if(|equals| equals.len() == 0);
            }
            return;
        };
        let mut block = tail.blocks.pop_front().unwrap_or_default();
        tail.bounds.pop_front();
        tail.jobs -= block.len();
        self.tail.take_if(|tail| tail.jobs == 0);
        if self.head.is_empty() {
            self.head = block
        } else {
            self.head.append(&mut block)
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
        let block = &mut self.blocks[number];
        block.insert(count_before(block, job.order()), job);
    }

    fn remove(&mut self, order: Order) -> Option<Waiting> {
        let number = self.block_of(order);
        let block = &mut self.blocks[number];
        let index = count_before(block, order);
        block.get(index).filter(|job| job.order() == order)?;
        let job = block.remove(index);
        if block.is_empty() {
            self.blocks.remove(number);
            self.bounds.remove(number);
        }
        self.jobs -= 1;
        job
    }
}

/// For a block of the tail, which is seldom in the cache. A binary search would wait for one miss
/// after another, and each of these two rounds has its misses at the same time.
fn count_before(block: &Block, order: Order) -> usize {
    let is_before = |&index: &usize| block[index].order() < order;
    let ends = (STRIDE - 1..block.len()).step_by(STRIDE);
    let first = STRIDE * ends.filter(is_before).count();
    first
        + (first..block.len().min(first + STRIDE))
            .filter(is_before)
            .count()
}

#[cfg(test)]
mod tests {
    use hiersim_base::{
        testing::{Dice, seeded},
        time::Time,
    };
    use proptest::prelude::*;

    use super::*;
    use crate::queue::JobKey;

    fn waiting(priority: u64, ordinal: u32, request: u32) -> Waiting {
        Waiting {
            priority: priority as i64,
            key: JobKey(1000 - ordinal),
            request,
            job: WaitingJob {
                id: ordinal,
                labels: Default::default(),
                submit: Time::ZERO,
                limit: None,
                cores: 1,
                nodes: 1,
                gpus: 0,
                memory_mb: 0,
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
            let (mut twin, priorities) = (Vec::<Waiting>::new(), dice.pick(&[0, 0, 2, 50]));
            for ordinal in 0..200 {
                let index = dice.between(0, twin.len() as u64) as usize;
                match dice.between(0, 19) {
                    0..=2 if index < twin.len() => {
                        let job = twin.remove(dice.pick(&[index, twin.len() - 1]));
                        prop_assert_eq!(jobs.remove(job.order()), Some(job));
                        prop_assert!(dice.percent(70) || jobs.remove(job.order()).is_none());
                    }
                    3..=5 if index / 4 < twin.len() => {
                        prop_assert_eq!(jobs.first(index / 4 + 1)[index / 4], twin.remove(index / 4));
                        aside.insert(jobs.remove_at(index / 4).unwrap());
                    }
                    6 => {
                        twin.extend(aside.iter());
                        jobs.merge(&std::mem::take(&mut aside));
                    }
                    _ => {
                        let job = waiting(dice.between(0, priorities), ordinal, dice.percent(5).into());
                        twin.push(job);
                        jobs.insert(job);
                    }
                }
                twin.sort_by_key(Waiting::order);
                prop_assert_eq!(&jobs.iter().collect::<Vec<_>>(), &twin);
                prop_assert_eq!(jobs.len(), twin.len());
                prop_assert_eq!(jobs.front(), twin.first());
                prop_assert_eq!(jobs.back(), twin.last());
            }
        }
    }
}
