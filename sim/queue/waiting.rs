//! An instance's waiting jobs: those that a pass looks at, and those that it has set aside.

use super::{
    WaitingJob,
    entry::{Order, Waiting},
    sorted_jobs::SortedJobs,
};

#[derive(Default)]
pub(crate) struct WaitingJobs {
    pub(super) pending: SortedJobs,
    /// Jobs that could neither start nor be reserved, which Fluxion calls blocked.
    aside: Option<Box<SortedJobs>>,
}

impl WaitingJobs {
    pub(crate) fn len(&self) -> usize {
        self.pending.len() + self.aside.as_ref().map_or(0, |aside| aside.len())
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.aside.as_ref().is_none_or(|aside| aside.is_empty())
    }

    /// The job of the highest priority.
    pub(crate) fn front(&self) -> Option<&Waiting> {
        match self.aside.as_ref().and_then(|aside| aside.front()) {
            None => self.pending.front(),
            Some(aside) => (self
                .pending
                .front()
                .filter(|job| job.order() < aside.order()))
            .or(Some(aside)),
        }
    }

    /// The job of the lowest priority.
    pub(crate) fn back(&self) -> Option<&Waiting> {
        let backs = self.lists().filter_map(SortedJobs::back);
        backs.max_by_key(|job| job.order())
    }

    /// The pending jobs in order of priority, and then those set aside.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Waiting> {
        self.lists().flat_map(SortedJobs::iter)
    }

    pub(super) fn remove(&mut self, order: Order) -> Option<Waiting> {
        (self.pending.remove(order)).or_else(|| self.aside.as_mut()?.remove(order))
    }

    /// Hides the pending job at `index` from passes.
    pub(super) fn set_aside(&mut self, index: usize) {
        if let Some(job) = self.pending.remove_at(index) {
            self.aside.get_or_insert_default().insert(job);
        }
    }

    /// Makes every job pending again. Returns whether any was not.
    #[inline(always)]
    pub(super) fn bring_back(&mut self) -> bool {
        self.aside.is_some() && self.merge_lists()
    }

    fn merge_lists(&mut self) -> bool {
        let aside = self.aside.take().unwrap_or_default();
        self.pending.merge(&aside);
        !aside.is_empty()
    }

    pub(super) fn reprioritize(&mut self, mut priority: impl FnMut(&WaitingJob, i64) -> i64) {
        self.pending.reprioritize(&mut priority);
        if let Some(aside) = &mut self.aside {
            aside.reprioritize(&mut priority);
        }
    }

    fn lists(&self) -> impl Iterator<Item = &SortedJobs> {
        std::iter::once(&self.pending).chain(self.aside.as_deref())
    }
}
