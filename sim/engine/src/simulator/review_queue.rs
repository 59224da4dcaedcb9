//! The instances that events have reached at this instant, and that have yet to act on them.

use super::{
    ids::{ByInstance, InstanceId},
    tree::Tree,
};

pub(super) struct ReviewQueue {
    is_booked: ByInstance<bool>,
    /// For the next round.
    booked: Vec<InstanceId>,
    /// What is left of this round, with the first last.
    round: Vec<InstanceId>,
}

impl ReviewQueue {
    pub(super) fn new(tree: &Tree) -> ReviewQueue {
        ReviewQueue {
            is_booked: tree.map(|_| false),
            booked: Vec::new(),
            round: Vec::new(),
        }
    }

    /// Has no effect on an instance that is still to come, in this round or the next.
    #[inline(always)]
    pub(super) fn book(&mut self, id: InstanceId) {
        if !std::mem::replace(&mut self.is_booked[id], true) {
            self.booked.push(id);
        }
    }

    pub(super) fn is_booked(&self, id: InstanceId) -> bool {
        self.is_booked[id]
    }

    /// Returns whether any instance is booked. Parents come before their children, so that what
    /// they send is seen at once.
    #[inline]
    pub(super) fn begin_round(&mut self) -> bool {
        if self.booked.is_empty() {
            return false;
        }
        std::mem::swap(&mut self.round, &mut self.booked);
        // Events mostly come in a few runs that are in order, which a stable sort makes use of.
        self.round.sort();
        self.round.reverse();
        true
    }

    #[inline]
    pub(super) fn next(&mut self) -> Option<InstanceId> {
        self.round.pop().inspect(|&id| self.is_booked[id] = false)
    }
}
