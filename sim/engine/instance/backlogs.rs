//! The work that waits for the threads of an instance's stages.

use std::collections::VecDeque;

use crate::{
    engine::ids::{Stage, Work},
    queue::free_if_emptied,
};

/// For each stage that jobs pass. That of `Schedule` has only children, as jobs have the scheduler's
/// queue. `None` while all are empty, as they are in most of 100,000 instances.
#[derive(Default)]
pub(super) struct Backlogs(Option<Box<[VecDeque<Work>; 4]>>);

impl Backlogs {
    #[inline(always)]
    fn of(&self, stage: Stage) -> Option<&VecDeque<Work>> {
        self.0.as_ref()?.get(stage as usize)
    }

    #[inline(always)]
    pub(super) fn len(&self, stage: Stage) -> usize {
        self.of(stage).map_or(0, VecDeque::len)
    }

    pub(super) fn last(&self, stage: Stage) -> Option<Work> {
        self.of(stage)?.back().copied()
    }

    #[inline]
    pub(super) fn push(&mut self, stage: Stage, work: Work) {
        self.0.get_or_insert_default()[stage as usize].push_back(work);
    }

    #[inline(always)]
    pub(super) fn pop(&mut self, stage: Stage) -> Option<Work> {
        let backlog = &mut self.0.as_mut()?[stage as usize];
        let work = backlog.pop_front()?;
        if backlog.is_empty() {
            self.free_emptied();
        }
        Some(work)
    }

    pub(super) fn drop_last(&mut self, stage: Stage) {
        if let Some(all) = &mut self.0 {
            all[stage as usize].pop_back();
            self.free_emptied();
        }
    }

    #[inline(never)]
    fn free_emptied(&mut self) {
        self.0.take_if(|all| all.iter().all(VecDeque::is_empty));
        (self.0.iter_mut()).for_each(|all| all.iter_mut().for_each(free_if_emptied));
    }
}
