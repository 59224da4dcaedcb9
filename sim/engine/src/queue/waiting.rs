//! An instance's waiting jobs: those that a pass looks at, and those that it has set aside.

use super::{
    WaitingJob,
    entry::{Order, Waiting},
    lines::Lines,
    sorted_jobs::SortedJobs,
};

#[derive(Default)]
pub(crate) struct WaitingJobs {
    pub(super) pending: SortedJobs,
    /// Jobs that could neither start nor be reserved, which Fluxion calls blocked.
    pub(super) aside: Option<Box<SortedJobs>>,
    /// Set if each partition has a line of its own. The two lists above are then the current line's.
    pub(super) lines: Option<Box<Lines>>,
}

impl WaitingJobs {
    pub(crate) fn len(&self) -> usize {
        match self.lines {
            None => self.pending.len() + self.aside.as_ref().map_or(0, |aside| aside.len()),
            Some(_) => self.lists().map(SortedJobs::len).sum(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pending.is_empty()
            && self.aside.as_ref().is_none_or(|aside| aside.is_empty())
            && (self.lines.is_none() || self.lists().all(SortedJobs::is_empty))
    }

    #[inline]
    pub(super) fn has_pending(&self) -> bool {
        let any_line = |lines: &Lines| lines.all.iter().any(|line| !line.pending.is_empty());
        !self.pending.is_empty() || self.lines.as_deref().is_some_and(any_line)
    }

    /// The job of the highest priority.
    pub(crate) fn front(&self) -> Option<&Waiting> {
        if self.aside.is_none() && self.lines.is_none() {
            return self.pending.front();
        }
        let fronts = self.lists().filter_map(SortedJobs::front);
        fronts.min_by_key(|job| job.order())
    }

    /// The job of the lowest priority.
    pub(crate) fn back(&self) -> Option<&Waiting> {
        let backs = self.lists().filter_map(SortedJobs::back);
        backs.max_by_key(|job| job.order())
    }

    /// Line by line: the pending jobs in order of priority, and then those set aside.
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
    pub(super) fn bring_back(&mut self) -> bool {
        (self.aside.is_some() || self.lines.is_some()) && self.merge_lists()
    }

    fn merge_lists(&mut self) -> bool {
        let lines = self.lines.iter_mut().flat_map(|lines| &mut lines.all);
        let others = lines.map(|line| (&mut line.pending, &mut line.aside));
        let mut has_merged = false;
        for (pending, aside) in others.chain([(&mut self.pending, &mut self.aside)]) {
            if let Some(aside) = aside.take() {
                pending.merge(&aside);
                has_merged |= !aside.is_empty();
            }
        }
        has_merged
    }

    /// Only a policy of the user's does this, and it has one line.
    pub(super) fn reprioritize(&mut self, mut priority: impl FnMut(&WaitingJob, i64) -> i64) {
        self.pending.reprioritize(&mut priority);
        if let Some(aside) = &mut self.aside {
            aside.reprioritize(&mut priority);
        }
    }

    fn lists(&self) -> impl Iterator<Item = &SortedJobs> {
        let lines = self.lines.iter().flat_map(|lines| &lines.all);
        let others = lines.map(|line| (&line.pending, &line.aside));
        (std::iter::once((&self.pending, &self.aside)).chain(others))
            .flat_map(|(pending, aside)| std::iter::once(pending).chain(aside.as_deref()))
    }
}
