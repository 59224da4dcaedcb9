//! Names for instances, jobs and stages, which all parts of the engine share.

use std::{
    cmp::Reverse,
    ops::{Index, IndexMut, Range},
};

use crate::queue::JobKey;

/// Parents come before their children, and siblings are consecutive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct InstanceId(pub(super) u32);

impl InstanceId {
    pub(super) const ROOT: InstanceId = InstanceId(0);
}

/// One value for each instance.
pub(super) struct ByInstance<T>(pub(super) Vec<T>);

impl<T> ByInstance<T> {
    pub(super) fn root(&self) -> &T {
        &self[InstanceId::ROOT]
    }

    pub(super) fn ids(&self) -> impl DoubleEndedIterator<Item = InstanceId> + use<T> {
        (0..self.0.len() as u32).map(InstanceId)
    }

    pub(super) fn map<U>(&self, convert: impl FnMut(&T) -> U) -> ByInstance<U> {
        ByInstance(self.0.iter().map(convert).collect())
    }

    /// The root's value to read, and another's to change.
    pub(super) fn root_and(&mut self, other: InstanceId) -> (&T, &mut T) {
        let (root, rest) = self.0.split_at_mut(1);
        (&root[0], &mut rest[other.0 as usize - 1])
    }

    /// One instance's value to change, and those of its children to read.
    pub(super) fn family(&mut self, parent: InstanceId, children: &Range<u32>) -> (&mut T, &[T]) {
        let (above, below) = self.0.split_at_mut(children.start as usize);
        (&mut above[parent.0 as usize], &below[..children.len()])
    }
}

impl<T> Index<InstanceId> for ByInstance<T> {
    type Output = T;

    fn index(&self, id: InstanceId) -> &T {
        &self.0[id.0 as usize]
    }
}

impl<T> IndexMut<InstanceId> for ByInstance<T> {
    fn index_mut(&mut self, id: InstanceId) -> &mut T {
        &mut self.0[id.0 as usize]
    }
}

/// Names a job that may have ended by the time that the name is used, as keys are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct JobHandle {
    pub(super) key: JobKey,
    /// The job's place in the order of submission.
    pub(super) ordinal: u32,
}

/// The order in which jobs wait at a parent: by urgency, highest first, and then by ordinal.
pub(super) type Rank = (Reverse<u8>, u32);

/// The first four are passed by each job and each child, and the last two by the instance itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Ingest,
    Schedule,
    Launch,
    Release,
    Start,
    Shutdown,
}

impl Stage {
    pub const COUNT: usize = 6;
}

/// What passes a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Work {
    Job(JobKey),
    Child(InstanceId),
    /// A failed match, or the instance's own start or shutdown.
    Own,
}

/// Where an instance is between its start and its exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InstanceState {
    Stopped,
    /// From its submission to its parent until it takes in jobs.
    Starting,
    Up,
    /// It has no jobs left, and waits for its children to exit.
    Closing,
    /// From then until its parent has its share back.
    Stopping,
}
