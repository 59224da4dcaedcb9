//! The work that waits for the threads of an instance's stages.

use crate::{
    queue::{JobKey, Progressions},
    simulator::ids::{InstanceId, Stage, Work},
};

/// For each stage that jobs pass. That of `Schedule` has only children, as jobs have the scheduler's
/// queue. `None` while all are empty, as they are in most of 100,000 instances.
#[derive(Default)]
pub(super) struct Backlogs(Option<Box<[Progressions; 4]>>);

/// In a backlog, a job is its key, and a child this plus its id.
const FIRST_CHILD: u64 = 1 << 32;

#[inline]
fn work_of(number: u64) -> Work {
    if number < FIRST_CHILD {
        Work::Job(JobKey(number as u32))
    } else {
        Work::Child(InstanceId(number as u32))
    }
}

impl Backlogs {
    #[inline]
    fn of(&self, stage: Stage) -> Option<&Progressions> {
        self.0.as_ref()?.get(stage as usize)
    }

    #[inline]
    pub(super) fn len(&self, stage: Stage) -> usize {
        self.of(stage).map_or(0, Progressions::len)
    }

    pub(super) fn last(&self, stage: Stage) -> Option<Work> {
        self.of(stage)?.back().map(work_of)
    }

    #[inline]
    pub(super) fn push(&mut self, stage: Stage, work: Work) {
        let number = match work {
            Work::Job(job) => job.0.into(),
            Work::Child(child) => FIRST_CHILD + u64::from(child.0),
            Work::Own => unreachable!("only jobs and children wait for a thread"),
        };
        self.0.get_or_insert_default()[stage as usize].push_back(number);
    }

    #[inline]
    pub(super) fn pop(&mut self, stage: Stage) -> Option<Work> {
        let backlog = &mut self.0.as_mut()?[stage as usize];
        let work = work_of(backlog.pop_front()?);
        if backlog.is_empty() {
            self.free_if_all_empty();
        }
        Some(work)
    }

    pub(super) fn drop_last(&mut self, stage: Stage) {
        if let Some(all) = &mut self.0 {
            all[stage as usize].pop_back();
            self.free_if_all_empty();
        }
    }

    #[inline(never)]
    fn free_if_all_empty(&mut self) {
        self.0.take_if(|all| all.iter().all(Progressions::is_empty));
    }
}
