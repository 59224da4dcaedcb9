//! The fast traversal of the commonest request, so many unit leaves anywhere, under an early stop.
//!
//! Such a request has no levels to keep apart, so a plain list of places takes the place of offers.

use super::{
    Visits,
    cursor::{Cursor, Order},
    index::Turn,
    probe::Probe,
};
use crate::{
    machine::ResourceType,
    matcher::{graph::Place, policy::ById, request::Entry, selection::Choice},
};

pub(super) struct Walk<'a> {
    probe: &'a Probe<'a>,
    entry: &'a Entry,
    kind: ResourceType,
    /// Whether the ledger alone says what is in the way.
    trusts_ledger: bool,
    choices: &'a mut Vec<Choice>,
    spare_turns: &'a mut Vec<Vec<Turn>>,
    pub(super) visits: Visits,
}

impl<'a> Walk<'a> {
    /// `None` if the search is not of this kind.
    pub(super) fn new(
        probe: &'a Probe<'a>,
        choices: &'a mut Vec<Choice>,
        spare_turns: &'a mut Vec<Vec<Turn>>,
    ) -> Option<Walk<'a>> {
        let kind = (probe.request.unit_leaves).filter(|_| probe.matcher.policy.early_stop)?;
        let entry = &probe.request.entries[0];
        choices.clear();
        Some(Walk {
            probe,
            entry,
            kind,
            trusts_ledger: probe.is_all_in_ledger() && entry.needs_free_core,
            choices,
            spare_turns,
            visits: Visits::default(),
        })
    }

    /// On success, the choices are left in the list.
    pub(super) fn search(&mut self, top: Place, scoring: ById) -> bool {
        self.visit(top);
        let wanted = usize::try_from(self.entry.count.min()).unwrap_or(usize::MAX);
        if self.choices.len() > wanted {
            let Probe { catalog, graph, .. } = *self.probe;
            self.choices.sort_by_cached_key(|&Choice { place, .. }| {
                let id = catalog.machine.id(graph.vertex(place));
                scoring.score(id, self.probe.bias_above(place, scoring))
            });
            self.choices.truncate(wanted);
        }
        self.choices.len() == wanted
    }

    #[inline(always)]
    fn visit(&mut self, place: Place) {
        let (probe, is_leaf) = (self.probe, self.probe.graph.kind(place) == self.kind);
        self.visits.seen += 1;
        let is_open = match (self.trusts_ledger, is_leaf) {
            (true, _) => !probe.ledger.is_closed(probe.graph, place),
            (false, true) => probe.obstacle(place, Some(self.entry)).is_none(),
            (false, false) => {
                probe.obstacle(place, None).is_none()
                    && probe.may_have(place, &self.entry.needs_with_self)
            }
        };
        self.visits.entered += u64::from(is_open);
        match (is_open, is_leaf) {
            (false, _) => {}
            (true, true) => self.choices.push(Choice { place, entry: 0 }),
            (true, false) => self.visit_children(place),
        }
    }

    /// A vertex aims at the full count, whatever its siblings have found.
    fn visit_children(&mut self, parent: Place) {
        let (probe, sought) = (self.probe, self.kind);
        let goal = (self.choices.len() as u64).saturating_add(self.entry.count.min());
        let is_wanted = |kind| kind == sought || probe.catalog.facts(kind).has_beneath(sought);
        let order = (
            Order::Weight,
            probe.is_present() && self.entry.needs_free_core,
        );
        let mut children = Cursor::new(probe, parent, is_wanted, order, self.spare_turns);
        while (self.choices.len() as u64) < goal
            && let Some(child) = children.next()
        {
            self.visit(child);
        }
        children.finish(self.spare_turns);
    }
}
