//! How many live jobs there are at and beneath each instance, and how many cores they hold.

use crate::simulator::{
    events::Event,
    facts::Fact,
    ids::{ByInstance, InstanceId},
    outbox::Outbox,
    tree::Tree,
};

pub(super) struct Subtrees(ByInstance<Subtree>);

struct Subtree {
    parent: Option<InstanceId>,
    jobs: u32,
    busy_cores: u32,
}

impl Subtrees {
    pub(super) fn new(tree: &Tree) -> Subtrees {
        Subtrees(tree.map(|info| Subtree {
            parent: info.parent,
            jobs: 0,
            busy_cores: 0,
        }))
    }

    pub(super) fn jobs(&self, id: InstanceId) -> u32 {
        self.0[id].jobs
    }

    pub(super) fn busy_cores(&self, id: InstanceId) -> u32 {
        self.0[id].busy_cores
    }

    /// The instance, and then each one above it.
    pub(super) fn upwards(&self, from: InstanceId) -> impl Iterator<Item = InstanceId> {
        std::iter::successors(Some(from), |&id| self.0[id].parent)
    }

    /// For a job that the instances above count already.
    #[inline]
    pub(super) fn add_job(&mut self, at: InstanceId, out: &mut Outbox) {
        self.0[at].jobs += 1;
        if self.0[at].jobs == 1 {
            let is_occupied = true;
            out.tell(Fact::Occupied { at, is_occupied });
        }
    }

    /// Returns the instance's parent, which still counts the job.
    #[inline]
    pub(super) fn remove_job(&mut self, at: InstanceId, out: &mut Outbox) -> Option<InstanceId> {
        let subtree = &mut self.0[at];
        subtree.jobs -= 1;
        if subtree.jobs == 0 {
            let is_occupied = false;
            out.tell(Fact::Occupied { at, is_occupied });
            out.send(Event::SubtreeEmptied { at });
        }
        subtree.parent
    }

    /// To the instance and to all above it.
    #[inline]
    pub(super) fn add_busy_cores(&mut self, at: InstanceId, change: i32) {
        let mut next = Some(at);
        while let Some(id) = next {
            let subtree = &mut self.0[id];
            subtree.busy_cores = subtree.busy_cores.wrapping_add_signed(change);
            next = subtree.parent;
        }
    }
}
