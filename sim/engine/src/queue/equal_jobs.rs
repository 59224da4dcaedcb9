//! Waiting jobs that differ only in their names, as those of one burst mostly do. Each takes from
//! nothing to 12 bytes here, where a whole entry takes 64.

use super::{
    entry::{JobKey, Order, Waiting},
    progressions::Progressions,
};

/// Its owner drops it once it is empty.
pub(super) struct EqualJobs {
    last: Waiting,
    /// For each job: its id in the upper half, and its key in the lower. The ids rise.
    names: Progressions,
}

impl EqualJobs {
    pub(super) fn new(first: Waiting) -> EqualJobs {
        let mut equals = EqualJobs {
            last: first,
            names: Progressions::default(),
        };
        equals.push(&first);
        equals
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn last(&self) -> &Waiting {
        &self.last
    }

    fn named(&self, name: u64) -> Waiting {
        (self.last).renamed(((name >> 32) as u32, JobKey(name as u32)))
    }

    /// Whether a job of this order would be among them or behind them.
    pub(super) fn covers(&self, order: Order) -> bool {
        (self.names.front()).is_some_and(|first| self.named(first).order() <= order)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Waiting> {
        self.names.iter().map(|name| self.named(name))
    }

    /// The job must follow the last, and be its equal.
    pub(super) fn push(&mut self, job: &Waiting) {
        (self.last.job.id, self.last.key) = (job.job.id, job.key);
        (self.names).push_back(u64::from(job.job.id) << 32 | u64::from(job.key.0));
    }

    /// There must be another before it.
    pub(super) fn pop_last(&mut self) -> Waiting {
        self.names.pop_back();
        let before = self.named(self.names.back().expect("there is another"));
        std::mem::replace(&mut self.last, before)
    }

    pub(super) fn pop_first(&mut self) -> Option<Waiting> {
        self.names.pop_front().map(|name| self.named(name))
    }
}
