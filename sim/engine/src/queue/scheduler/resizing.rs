//! A scheduler whose instance gains and loses nodes.

use hiersim_base::time::Time;
use hiersim_resource::{
    machine::VertexId,
    matcher::{Effort, IfBusy, Matcher, Request},
};

use super::{Outcome, Scheduler};
use crate::queue::Waiting;

/// Nodes that the parent has reserved from a time on.
pub(super) struct Leaving {
    nodes: Vec<VertexId>,
    from: Time,
}

impl Scheduler {
    /// From now on, a job is placed on these nodes only if its limit ends by `from`.
    pub(crate) fn set_leaving(&mut self, nodes: Vec<VertexId>, from: Time) {
        self.leaving = (!nodes.is_empty()).then(|| Box::new(Leaving { nodes, from }));
        self.start_afresh();
    }

    /// Gives the matcher with no reservation in it, to be moved to other nodes.
    pub(crate) fn start_afresh(&mut self) -> &mut Matcher {
        self.drop_reservations();
        self.progress = None;
        self.resources_changed();
        &mut self.matcher
    }

    /// To a job that would overstay, the nodes that are leaving look as if they were down.
    #[cold]
    pub(super) fn place_while_shrinking(
        &mut self,
        entry: &Waiting,
        request: &Request,
        now: Time,
        if_busy: IfBusy,
    ) -> (Outcome, Effort) {
        let overstayed = (self.leaving.iter()).filter(|it| now + entry.duration() > it.from);
        let nodes = overstayed.flat_map(|leaving| leaving.nodes.iter().copied());
        let barred: Vec<VertexId> = nodes.filter(|&node| !self.matcher.is_down(node)).collect();
        (barred.iter()).for_each(|&node| self.matcher.set_down(node, true));
        let placed = self.place(entry, request, now, if_busy);
        (barred.iter()).for_each(|&node| self.matcher.set_down(node, false));
        placed
    }
}
