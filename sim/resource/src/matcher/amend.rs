//! Changes that need no search: booking named resources, giving back part of a booking, and growing
//! or shrinking the machine under live bookings.

use std::{collections::BTreeMap, sync::Arc};

use hiersim_base::{
    input::InputError,
    time::{Delay, Time, Window},
};

use super::{
    Grant, MatchOptions, Matcher, Place, Request, Selection,
    search::{Probe, When},
    state::{Booking, Draws, PoolKey},
};
use crate::machine::{Machine, VertexId};

/// A booking in terms that hold for any matcher over the same vertices.
struct Claim {
    held: Vec<VertexId>,
    window: Window,
    is_reservation: bool,
    /// By index of the catalog's supplies: what each node draws from the pools above it.
    demands: BTreeMap<usize, u64>,
}

impl Matcher {
    /// Books these places, which are in preorder, whether they are up or down. A booking that starts
    /// after 0 is a reservation.
    pub(crate) fn place_exactly(
        &mut self,
        held: &[Place],
        start: Time,
        duration: Delay,
    ) -> Result<Grant, InputError> {
        if held.is_empty() {
            let remedy = "mark a vertex of this matcher's subsystem as exclusive";
            return Err(InputError::new("the job would hold nothing", remedy));
        }
        let (window, is_reservation) = (self.window(start, duration), start > Time::ZERO);
        if is_reservation {
            self.start_timeline();
        }
        let when = if is_reservation {
            When::Later(window)
        } else {
            When::Now(window)
        };
        self.turn_calendar(when);
        let selection = Selection::holding(&self.graph, held.iter().copied());
        let nothing = Request::for_share(&self.catalog, Vec::new());
        let probe = Probe::new(self, &nothing, when);
        let is_taken = |&place: &Place| !probe.is_vacant(place, held.binary_search(&place).is_ok());
        if let Some(taken) = selection.places(&self.graph).find(is_taken) {
            let path = (self.machine()).path(self.catalog.dominant(), self.graph.vertex(taken));
            return Err(InputError::new(
                format!(
                    "another job has `{}` at that time",
                    path.unwrap_or_default()
                ),
                "cancel that job, or choose another time",
            ));
        }
        Ok(self.book(Booking::new(
            selection,
            window,
            is_reservation,
            Draws::new(),
        )))
    }

    /// Frees the held places that `is_freed` picks, and the draws on pools of the nodes that the
    /// job thereby leaves. Returns the grant for the rest, if there is any.
    pub(crate) fn release_part(
        &mut self,
        grant: Grant,
        is_freed: impl Fn(Place) -> bool,
    ) -> Option<Grant> {
        let claim = self.claim(&grant, |place| !is_freed(place));
        self.release(grant.holding);
        self.book_claim(&claim)
    }

    /// Goes on over a machine that has gained or lost vertices, and in which the others have kept
    /// their ids. `options` must be those that the matcher was made with, and `grants` all that are
    /// live. Each loses what is gone, and becomes `None` if that is all. After an error, nothing
    /// has changed.
    pub(crate) fn change_machine<'a>(
        &mut self,
        machine: Arc<Machine>,
        options: &MatchOptions,
        grants: impl IntoIterator<Item = &'a mut Option<Grant>>,
    ) -> Result<(), InputError> {
        let mut changed = Matcher::new(machine, options)?;
        changed.horizon = self.horizon;
        changed.conditions = self.conditions.clone();
        for vertex in changed.machine().down_at_start() {
            if vertex.0 as usize >= self.machine().vertex_count() {
                changed.set_down(vertex, true);
            }
        }
        for slot in grants {
            *slot =
                (slot.take()).and_then(|grant| changed.book_claim(&self.claim(&grant, |_| true)));
        }
        *self = changed;
        Ok(())
    }

    fn claim(&self, grant: &Grant, is_kept: impl Fn(Place) -> bool) -> Claim {
        let booking = self.booking(grant);
        let kept = booking.selection.held().filter(|&place| is_kept(place));
        let nodes = self.nodes_by_pool(&booking.selection);
        let demand = |&(pool, drawn): &(PoolKey, u64)| Some((pool.0, drawn / nodes.get(&pool)?));
        Claim {
            held: kept.map(|place| self.graph.vertex(place)).collect(),
            window: booking.window,
            is_reservation: booking.is_reservation(),
            demands: booking.draws().iter().filter_map(demand).collect(),
        }
    }

    fn book_claim(&mut self, claim: &Claim) -> Option<Grant> {
        let mut held: Vec<Place> =
            (claim.held.iter().filter_map(|&v| self.graph.place_of(v))).collect();
        held.first()?;
        held.sort_unstable();
        let selection = Selection::holding(&self.graph, held);
        let draw =
            |(pool, nodes): (PoolKey, u64)| Some((pool, claim.demands.get(&pool.0)? * nodes));
        let draws = self
            .nodes_by_pool(&selection)
            .into_iter()
            .filter_map(draw)
            .collect();
        Some(self.book(Booking::new(
            selection,
            claim.window,
            claim.is_reservation,
            draws,
        )))
    }

    /// How many of a selection's nodes draw on each pool.
    fn nodes_by_pool(&self, selection: &Selection) -> BTreeMap<PoolKey, u64> {
        let mut counts = BTreeMap::new();
        for (index, supply) in self.catalog.supplies.iter().enumerate() {
            for node in selection.nodes(&self.catalog, &self.graph) {
                for &pool in supply.pools_of(self.graph.vertex(node)) {
                    *counts.entry((index, pool)).or_default() += 1;
                }
            }
        }
        counts
    }
}
