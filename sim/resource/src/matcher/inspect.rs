//! Questions that only `resource-query` asks.

use hiersim_base::time::{Delay, Time};

use super::{IfBusy, Matcher, Place, Request};
use crate::machine::ResourceType;

impl Matcher {
    /// When the request would start. Unlike a preview, this has no effect on later searches.
    pub(crate) fn earliest_start(
        &mut self,
        request: &Request,
        duration: Delay,
        if_busy: IfBusy,
    ) -> Option<Time> {
        let found = self.find(request, Place::ROOT, Time::ZERO, duration, if_busy);
        found.map(|booking| booking.window.start)
    }

    /// The types of Fluxion's pruning filter at a place. It adds every type of leaf to a cluster's.
    pub(crate) fn types_totalled_at(&self, place: Place) -> Vec<ResourceType> {
        if self.graph.children(place).next().is_none() {
            return Vec::new();
        }
        let (machine, kind) = (self.machine(), self.graph.kind(place));
        let is_totalled = |&other: &ResourceType| {
            let facts = self.catalog.facts(other);
            match facts.column {
                Some(column) => self.catalog.facts(kind).filtered[column],
                None => facts.is_ever_leaf && machine.kind_name(kind) == "cluster",
            }
        };
        let all = (0..machine.kind_names().len() as u16).map(ResourceType);
        all.filter(is_totalled).collect()
    }
}
