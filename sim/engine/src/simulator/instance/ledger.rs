//! A parent's record of who has its resources. Its children's shares are booked there beside its jobs.

use hiersim_resource::matcher::Matcher;

use crate::queue::Scheduler;

/// All that draining and resizing may change of an instance. They must see the result of one
/// booking before they make the next, which a message would not allow.
pub(in crate::simulator) struct Ledger<'a>(pub(super) &'a mut Scheduler);

impl Ledger<'_> {
    pub(in crate::simulator) fn matcher(&self) -> &Matcher {
        &self.0.matcher
    }

    pub(in crate::simulator) fn matcher_mut(&mut self) -> &mut Matcher {
        self.0.matcher_to_change()
    }

    /// Those that backfilling has made for waiting jobs.
    pub(in crate::simulator) fn drop_reservations(&mut self) {
        self.0.drop_reservations();
    }

    /// Has the scheduler look at its queue again.
    pub(in crate::simulator) fn resources_changed(&mut self) {
        self.0.resources_changed();
    }
}
