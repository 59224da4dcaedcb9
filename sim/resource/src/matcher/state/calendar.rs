//! What is held when, for the fast traversal: bookings in order of time, and bit masks of one window.
//!
//! Booking touches no vertex. A search first turns the calendar to its window, which costs a step
//! for each word of the bookings that come into it or leave it.

use std::{
    collections::BTreeSet,
    ops::{Bound, Range},
    sync::OnceLock,
};

use hiersim_base::time::{Delay, Time, Window};

use super::{Bookings, ReservationCache, Slot};
use crate::{
    machine::ResourceType,
    matcher::{
        Selection,
        bits::{Fields, PlaceSet, Taken, Word},
        catalog::{Amounts, Catalog},
        graph::{Graph, Place},
    },
    planner::Planner,
};

#[derive(Debug)]
pub(in crate::matcher) struct Calendar {
    pub(in crate::matcher) cache: ReservationCache,
    /// The amount held beneath the root, for each column.
    totals: Planner,
    /// By end.
    allocations: BTreeSet<(Time, Slot)>,
    /// What the allocations hold that end after `lasting_at`.
    lasting: PlaceSet,
    lasting_at: Time,
    /// By start, then slot.
    reservations: Vec<Reserved>,
    /// The ends of the same, in order.
    reservation_ends: Vec<(Time, Slot)>,
    /// No reservation is longer.
    longest: Delay,
    /// What the reservations in `shown` hold, less any places that they have in common with `erased`.
    reserved: PlaceSet,
    /// In the order of `reservations`.
    shown: Vec<Reserved>,
    spare: Vec<Reserved>,
    /// The latest start and the earliest end of those taken out of `reserved` since it was exact.
    erased: Window,
    /// The window whose reservations `reserved` holds exactly, if any.
    turned_to: Option<Window>,
    /// Holds every branch whose weight is not what is free beneath it. A reservation weighs only these.
    pub(in crate::matcher) unweighed: PlaceSet,
    /// The subtrees of the nodes, once a request for whole nodes has been counted.
    pub(in crate::matcher) node_fields: OnceLock<Fields>,
    /// By type: its places, if it is totalled or ever a leaf.
    places: Box<[Option<PlaceSet>]>,
}

#[derive(Clone, Copy, Debug)]
struct Reserved {
    window: Window,
    slot: Slot,
}

impl Reserved {
    fn key(&self) -> (Time, Slot) {
        (self.window.start, self.slot)
    }
}

const ALL_TIME: Window = Window {
    start: Time::ZERO,
    end: Time::NEVER,
};

fn overlap(one: Window, other: Window) -> bool {
    one.start < other.end && other.start < one.end
}

impl Calendar {
    pub(in crate::matcher) fn new(catalog: &Catalog, graph: &Graph) -> Calendar {
        let mut unweighed = PlaceSet::new(graph.len());
        let mut places = vec![None; catalog.machine.kind_names().len()];
        for place in graph.places() {
            let kind = graph.kind(place);
            let facts = catalog.facts(kind);
            if graph.branch(place).is_some() {
                unweighed.insert(&[Word::of(place)]);
            }
            if facts.is_ever_leaf || facts.column.is_some() {
                let set = places[kind.index()].get_or_insert_with(|| PlaceSet::new(graph.len()));
                set.insert(&[Word::of(place)]);
            }
        }
        let nothing = Amounts::default();
        let totals = (graph.branch(Place::ROOT)).map(|root| graph.totals(root));
        Calendar {
            cache: ReservationCache::default(),
            totals: Planner::new(totals.unwrap_or(&nothing[..catalog.columns.len()])),
            allocations: BTreeSet::new(),
            lasting: PlaceSet::new(graph.len()),
            lasting_at: Time::ZERO,
            reservations: Vec::new(),
            reservation_ends: Vec::new(),
            longest: Delay::ZERO,
            reserved: PlaceSet::new(graph.len()),
            shown: Vec::new(),
            spare: Vec::new(),
            erased: ALL_TIME,
            turned_to: None,
            unweighed,
            node_fields: OnceLock::new(),
            places: places.into(),
        }
    }

    /// [`Selection::totals`], by words if the sizes allow it.
    pub(in crate::matcher) fn totals_of(
        &self,
        (catalog, graph): (&Catalog, &Graph),
        selection: &Selection,
    ) -> Amounts {
        let mut totals = Amounts::default();
        for (total, &kind) in totals.iter_mut().zip(&catalog.columns) {
            let facts = catalog.facts(kind);
            if facts.smallest_size != facts.largest_size || graph.kind(Place::ROOT) == kind {
                return selection.totals(catalog, graph);
            }
            let Some(places) = self.places_of(kind) else {
                continue;
            };
            let of_kind = |word: &Word| word.without(!places.words()[word.index as usize]).len();
            *total = selection.words().iter().map(of_kind).sum::<u64>() * facts.largest_size;
        }
        totals
    }

    /// `totals` are those of the booking's selection.
    pub(in crate::matcher) fn book(&mut self, bookings: &Bookings, slot: Slot, totals: &Amounts) {
        let booking = bookings.at(slot);
        let window = booking.window;
        self.totals.book(window, totals);
        if !booking.is_reservation() {
            self.allocations.insert((window.end, slot));
            if window.end > self.lasting_at {
                self.lasting.insert(booking.selection.words());
            }
            return;
        }
        let new = Reserved { window, slot };
        let by_start = (self.reservations).partition_point(|other| other.key() < new.key());
        self.reservations.insert(by_start, new);
        let by_end = (self.reservation_ends).partition_point(|&other| other < (window.end, slot));
        self.reservation_ends.insert(by_end, (window.end, slot));
        self.longest = self.longest.max(window.end - window.start);
        self.turned_to = None;
    }

    pub(in crate::matcher) fn unbook(&mut self, bookings: &Bookings, slot: Slot, totals: &Amounts) {
        let booking = bookings.at(slot);
        let window = booking.window;
        self.totals.unbook(window, totals);
        if !booking.is_reservation() {
            self.allocations.remove(&(window.end, slot));
            return self.lasting.remove(booking.selection.words());
        }
        let key = (window.start, slot);
        let by_start = (self.reservations).partition_point(|other| other.key() < key);
        self.reservations.remove(by_start);
        let by_end = (self.reservation_ends).partition_point(|&other| other < (window.end, slot));
        self.reservation_ends.remove(by_end);
        self.hide(key, &booking.selection);
        if self.reservations.is_empty() {
            self.longest = Delay::ZERO;
        }
    }

    /// Takes a reservation out of the mask. Returns whether it was there.
    fn hide(&mut self, key: (Time, Slot), selection: &Selection) -> bool {
        let Ok(index) = self.shown.binary_search_by_key(&key, Reserved::key) else {
            return false;
        };
        let window = self.shown.remove(index).window;
        self.erase(window, selection);
        true
    }

    fn erase(&mut self, window: Window, selection: &Selection) {
        self.reserved.remove(selection.words());
        self.erased.start = self.erased.start.max(window.start);
        self.erased.end = self.erased.end.min(window.end);
        self.turned_to = None;
    }

    pub(in crate::matcher) fn reservation_count(&self) -> usize {
        self.reservations.len()
    }

    pub(in crate::matcher) fn totals(&self) -> &Planner {
        &self.totals
    }

    /// `None` unless the type is totalled or ever a leaf, and the graph has it.
    pub(in crate::matcher) fn places_of(&self, kind: ResourceType) -> Option<&PlaceSet> {
        self.places[kind.index()].as_ref()
    }

    /// Whether a range has as many leaves of each type as are wanted, apart from those taken.
    pub(in crate::matcher) fn has_leaves(
        &self,
        taken: Taken,
        places: Range<Place>,
        wanted: &[(ResourceType, u64)],
    ) -> bool {
        wanted.iter().all(|&(kind, count)| {
            (self.places_of(kind))
                .is_some_and(|set| taken.shortfall(set, places.clone(), count) == 0)
        })
    }

    /// The first end of a booking from `from` on.
    pub(in crate::matcher) fn end_from(&self, from: Time) -> Option<Time> {
        let allocation = self.allocations.range((from, Slot::FIRST)..).next();
        let reservation = self.reservations_ending_from(from).first();
        let ends = allocation.into_iter().chain(reservation);
        ends.map(|&(end, _)| end)
            .min()
            .filter(|&end| end < Time::NEVER)
    }

    /// Whether an allocation has outlasted its window, or a reservation has.
    pub(in crate::matcher) fn has_ended_by(&self, now: Time) -> bool {
        let mut firsts =
            (self.allocations.first().into_iter()).chain(self.reservation_ends.first());
        firsts.any(|&(end, _)| end <= now)
    }

    fn reservations_ending_from(&self, from: Time) -> &[(Time, Slot)] {
        &self.reservation_ends[self
            .reservation_ends
            .partition_point(|&(end, _)| end < from)..]
    }

    fn overlapping(&self, window: Window) -> impl Iterator<Item = &Reserved> {
        let is_over = |other: &Reserved| other.window.start + self.longest <= window.start;
        let later = self.reservations[self.reservations.partition_point(is_over)..].iter();
        (later.take_while(move |other| other.window.start < window.end))
            .filter(move |other| window.start < other.window.end)
    }

    /// Readies the mask of reservations.
    pub(in crate::matcher) fn turn_to(&mut self, bookings: &Bookings, window: Window) {
        let (before, mut after) = (
            std::mem::take(&mut self.shown),
            std::mem::take(&mut self.spare),
        );
        after.clear();
        after.extend(self.overlapping(window));
        for gone in before.iter().filter(|other| !overlap(other.window, window)) {
            self.erase(gone.window, &bookings.at(gone.slot).selection);
        }
        let mut earlier = before.iter().peekable();
        for wanted in &after {
            while earlier
                .next_if(|other| other.key() < wanted.key())
                .is_some()
            {}
            let was_shown = earlier
                .peek()
                .is_some_and(|other| other.slot == wanted.slot);
            // Reservations have places in common only if they have no time in common.
            if !was_shown || !overlap(wanted.window, self.erased) {
                (self.reserved).insert(bookings.at(wanted.slot).selection.words());
            }
        }
        (self.shown, self.spare) = (after, before);
        (self.erased, self.turned_to) = (ALL_TIME, Some(window));
    }

    /// Readies the masks of reservations and of allocations, for a window that starts after now.
    pub(in crate::matcher) fn turn_to_later(&mut self, bookings: &Bookings, window: Window) {
        self.turn_to(bookings, window);
        let (from, to) = (
            std::mem::replace(&mut self.lasting_at, window.start),
            window.start,
        );
        if from == to {
            return;
        }
        let between = (
            Bound::Excluded((from.min(to), Slot::LAST)),
            Bound::Included((from.max(to), Slot::LAST)),
        );
        for &(_, slot) in self.allocations.range(between) {
            let words = bookings.at(slot).selection.words();
            if from < to {
                self.lasting.remove(words)
            } else {
                self.lasting.insert(words)
            }
        }
    }

    /// What is held in the window of the last [`Calendar::turn_to_later`].
    pub(in crate::matcher) fn taken(&self) -> Taken<'_> {
        Taken {
            allocated: self.lasting.words(),
            reserved: self.reserved.words(),
        }
    }

    /// Whether [`Calendar::taken`] is right for a window, or with `at_present`, its reservations are.
    pub(in crate::matcher) fn is_turned_to(&self, window: Window, at_present: bool) -> bool {
        self.turned_to == Some(window) && (at_present || self.lasting_at == window.start)
    }

    /// Whether any reservation lies in the window that it is turned to.
    pub(in crate::matcher) fn shows_reservations(&self) -> bool {
        !self.shown.is_empty()
    }

    /// The bookings that lie in a window, whichever it is turned to. With `at_present`, only reservations.
    pub(in crate::matcher) fn booked_in(
        &self,
        window: Window,
        at_present: bool,
    ) -> impl Iterator<Item = Slot> {
        let after = (
            Bound::Excluded((window.start, Slot::LAST)),
            Bound::Unbounded,
        );
        let allocations = self
            .allocations
            .range(after)
            .take_while(move |_| !at_present);
        (self.overlapping(window).map(|other| other.slot)).chain(allocations.map(|&(_, slot)| slot))
    }

    /// From the start of the window that it is turned to, frees each booking as it ends, until
    /// `is_enough` says so. It is told the selection just freed, and what is then taken leaves
    /// out the reservations that a later window would meet. Returns that end.
    pub(in crate::matcher) fn free_until(
        &mut self,
        bookings: &Bookings,
        mut is_enough: impl FnMut(&Selection, &Calendar) -> bool,
    ) -> Option<Time> {
        let after = (
            Bound::Excluded((self.lasting_at, Slot::LAST)),
            Bound::Unbounded,
        );
        let all_allocations = std::mem::take(&mut self.allocations);
        let mut allocations = all_allocations.range(after).copied().peekable();
        let ended = |&(end, _): &(Time, Slot)| end <= self.lasting_at;
        let mut reservation = self.reservation_ends.partition_point(ended);
        let mut found = None;
        loop {
            // All that ends at one time is freed, to keep `lasting` exact.
            let last = found.unwrap_or(Time::from_nanos(Time::NEVER.as_nanos() - 1));
            let next = self.reservation_ends.get(reservation).copied();
            let until = next.map_or(last, |(end, _)| end.min(last));
            let (end, freed) =
                if let Some((end, slot)) = allocations.next_if(|next| next.0 <= until) {
                    let selection = &bookings.at(slot).selection;
                    self.lasting.remove(selection.words());
                    self.lasting_at = end;
                    (end, selection)
                } else if let Some((end, slot)) = next.filter(|_| found.is_none() && until < last) {
                    reservation += 1;
                    let booking = bookings.at(slot);
                    if !self.hide((booking.window.start, slot), &booking.selection) {
                        continue;
                    }
                    (end, &booking.selection)
                } else {
                    break;
                };
            if found.is_none() && is_enough(freed, self) {
                found = Some(end);
            }
        }
        self.allocations = all_allocations;
        found
    }
}
