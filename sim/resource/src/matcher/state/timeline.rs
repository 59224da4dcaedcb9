//! What is held when, for the exhaustive traversal: a planner for each vertex, as in Fluxion.
//! It is the reference for the calendar.

use std::{collections::BTreeMap, ops::Bound};

use hiersim_base::time::{Delay, Time, Window};

use super::{Booking, Change, tally::for_each_tally};
use crate::{
    matcher::{
        catalog::{Amounts, Catalog, MOST_COLUMNS},
        graph::{Graph, Place},
    },
    planner::Planner,
};

/// A vertex's planner counts occupancy first: sharing takes one unit, and holding takes them all.
/// Then comes the amount held beneath it, for each column.
const OCCUPANCY: u64 = 1 << 40;

#[derive(Debug)]
pub(in crate::matcher) struct Timeline {
    /// By place.
    entries: Vec<VertexPlan>,
    planners: Vec<Planner>,
    /// When live bookings end, and how many end then.
    ends: BTreeMap<Time, u32>,
}

#[derive(Clone, Copy, Debug, Default)]
struct VertexPlan {
    /// The end of the allocation that holds a leaf. Most leaves then need no planner.
    allocated_until: Time,
    /// One more than an index of `planners`, or 0.
    planner: u32,
    reservations: u32,
}

impl Timeline {
    pub(in crate::matcher) fn new(graph: &Graph) -> Timeline {
        Timeline {
            entries: vec![VertexPlan::default(); graph.len()],
            planners: Vec::new(),
            ends: BTreeMap::new(),
        }
    }

    pub(in crate::matcher) fn apply(
        &mut self,
        catalog: &Catalog,
        graph: &Graph,
        booking: &Booking,
        change: Change,
    ) {
        let window = booking.window;
        let ending = self.ends.entry(window.end).or_default();
        change.apply(ending, 1);
        if *ending == 0 {
            self.ends.remove(&window.end);
        }
        let (is_reservation, has_twins) = (booking.is_reservation(), graph.has_twins());
        for_each_tally(catalog, graph, &booking.selection, |pick, branch, tally| {
            // No search gets past the held vertex above, unless there is another way in.
            if tally.is_covered && !has_twins {
                return;
            }
            let place = pick.place();
            let entry = &mut self.entries[place.index()];
            if is_reservation {
                change.apply(&mut entry.reservations, 1);
            } else if branch.is_none() {
                entry.allocated_until = match change {
                    Change::Book => window.end,
                    Change::Unbook => Time::ZERO,
                };
                return;
            }
            if entry.planner == 0 {
                let totals = branch.map_or(&[][..], |branch| graph.totals(branch));
                self.planners
                    .push(Planner::new(&[&[OCCUPANCY], totals].concat()));
                entry.planner = self.planners.len() as u32;
            }
            let mut counts = [if pick.is_held() { OCCUPANCY } else { 1 }; 1 + MOST_COLUMNS];
            // A held vertex is skipped whatever is beneath it, but the root's totals are consulted.
            let skips_totals = pick.is_held() && place != Place::ROOT;
            counts[1..].copy_from_slice(&if skips_totals {
                Amounts::default()
            } else {
                tally.held
            });
            let planner = &mut self.planners[entry.planner as usize - 1];
            match change {
                Change::Book => planner.book(window, &counts),
                Change::Unbook => planner.unbook(window, &counts),
            }
        });
    }

    pub(in crate::matcher) fn has_reservations(&self, place: Place) -> bool {
        self.entries[place.index()].reservations > 0
    }

    /// Whether nobody holds the vertex during a window or, if `alone`, even passes through it.
    pub(in crate::matcher) fn is_vacant(&self, place: Place, window: Window, alone: bool) -> bool {
        let wanted = [if alone { OCCUPANCY } else { 1 }];
        self.entries[place.index()].allocated_until <= window.start
            && (self.planner(place)).is_none_or(|planner| planner.fits_window(window, &wanted))
    }

    /// Whether the amounts are free beneath a vertex throughout a window.
    pub(in crate::matcher) fn has(&self, place: Place, window: Window, needs: &Amounts) -> bool {
        (self.planner(place)).is_none_or(|plan| plan.fits_window(window, &after_occupancy(needs)))
    }

    /// The first end of a booking from `from` on.
    pub(in crate::matcher) fn end_from(&self, from: Time) -> Option<Time> {
        let mut later = self
            .ends
            .range((Bound::Included(from), Bound::Excluded(Time::NEVER)));
        later.next().map(|(&end, _)| end)
    }

    /// The earliest time from `from` on when the amounts are free beneath the root.
    pub(in crate::matcher) fn earliest_totals(
        &self,
        from: Time,
        duration: Delay,
        needs: &Amounts,
        columns: usize,
    ) -> Option<Time> {
        match self.planner(Place::ROOT) {
            Some(plan) => plan.earliest_fit(from, duration, &after_occupancy(needs)[..1 + columns]),
            None => Some(from),
        }
    }

    fn planner(&self, place: Place) -> Option<&Planner> {
        let number = self.entries[place.index()].planner;
        number
            .checked_sub(1)
            .map(|index| &self.planners[index as usize])
    }
}

fn after_occupancy(needs: &Amounts) -> [u64; 1 + MOST_COLUMNS] {
    let mut counts = [0; 1 + MOST_COLUMNS];
    counts[1..].copy_from_slice(needs);
    counts
}
