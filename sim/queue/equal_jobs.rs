//! Waiting jobs that differ only in their names, as those of one burst mostly do. Each takes 8
//! bytes here, where a whole entry takes 64.

use std::collections::VecDeque;

use super::entry::{JobKey, Order, Waiting};

/// Its owner drops it once it is empty.
pub(super) struct EqualJobs {
    last: Waiting,
    /// The ids, which rise, and the keys of them all.
    names: VecDeque<(u32, JobKey)>,
}

impl EqualJobs {
    pub(super) fn new(first: Waiting) -> EqualJobs {
        EqualJobs {
            last: first,
            names: VecDeque::from([(first.job.id, first.key)]),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn last(&self) -> &Waiting {
        &self.last
    }

    /// Whether a job of this order would be among them or behind them.
    pub(super) fn covers(&self, order: Order) -> bool {
        self.last.renamed(self.names[0]).order() <= order
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Waiting> {
        self.names.iter().map(|&name| self.last.renamed(name))
    }

    /// The job must follow the last, and be its equal.
    #[inline]
    pub(super) fn push(&mut self, job: &Waiting) {
        self.last = *job;
        self.names.push_back((job.job.id, job.key));
    }

    /// There must be another before it.
    pub(super) fn pop_last(&mut self) -> Waiting {
        self.names.pop_back();
        let before = self.last.renamed(self.names[self.names.len() - 1]);
        std::mem::replace(&mut self.last, before)
    }

    /// Takes out this many, or all if there are fewer.
    pub(super) fn take_first(&mut self, count: usize) -> impl Iterator<Item = Waiting> {
        let (last, count) = (self.last, count.min(self.names.len()));
        self.names
            .drain(..count)
            .map(move |name| last.renamed(name))
    }
}
