//! When are n units free? Plans counted resources over time.

mod level;
mod profile;
#[cfg(test)]
mod tests;
mod tracks;

use std::cell::Cell;

use hiersim_base::time::{Delay, Time, Window};
use level::Lanes;
use smallvec::SmallVec;
use tracks::Tracks;

thread_local! {
    /// Kept apart from the planners, so that a query need not change one. A run stays on one
    /// thread and reports only the difference, so earlier runs change no result.
    static OPERATIONS: Cell<u64> = const { Cell::new(0) };
}

/// The changes, window queries and searches that this thread's planners have served so far.
pub fn operations_so_far() -> u64 {
    OPERATIONS.get()
}

fn count_operation() {
    OPERATIONS.set(OPERATIONS.get() + 1);
}

/// Counted resources of one or several types, planned over time.
///
/// Counts are slices with one number for each type. Every operation takes time logarithmic in the
/// number of spans, whatever their overlap, and no query changes the planner.
///
/// ```
/// # mod hiersim {
/// #     pub use {hiersim_base::time::*, hiersim_resource::planner::*};
/// # }
/// use hiersim::{Delay, Planner, Time};
///
/// let mut cores = Planner::new(&[36]);
/// let hour = Delay::from_secs(3600);
/// let span = cores.add(Time::ZERO, hour, &[30])?;
/// assert_eq!(cores.available_at(Time::from_secs(60), 0), 6);
/// assert_eq!(cores.earliest_fit(Time::ZERO, hour, &[8]), Some(Time::from_secs(3600)));
/// cores.remove(span)?;
/// assert!(cores.fits(Time::ZERO, hour, &[36]));
/// # Ok::<(), hiersim::PlanError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Planner {
    types: usize,
    storage: Storage,
}

#[derive(Clone, Debug)]
enum Storage {
    /// A profile for each type, so that a span pays only for those that it takes.
    Apart(Tracks<i64>),
    /// For three or more types of moderate capacity: they share one profile, and so each search.
    Together(Tracks<Lanes>),
}

/// Evaluates an expression of the tracks, whichever kind they are.
macro_rules! with_tracks {
    ($storage:expr, $tracks:ident => $value:expr) => {
        match $storage {
            Storage::Apart($tracks) => $value,
            Storage::Together($tracks) => $value,
        }
    };
}

/// The receipt for one [`Planner::add`], to be handed back to [`Planner::remove`].
#[derive(Debug, PartialEq, Eq)]
pub struct Span {
    window: Window,
    counts: SmallVec<[u64; 5]>,
}

/// Why a planner refused a change. It is left as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// Too few units are free during some part of the span.
    #[error("too few units are free during the span")]
    DoesNotFit,
    /// The counts are not one for each resource type.
    #[error("the counts are not one for each resource type")]
    WrongNumberOfCounts,
    /// The span came from another planner.
    #[error("the span is not in this planner")]
    UnknownSpan,
}

impl Planner {
    /// The largest capacity of one type. Larger ones are cut to it.
    pub const MAX_CAPACITY: u64 = 1 << 61;

    /// An empty plan, with one resource type for each capacity.
    pub fn new(capacities: &[u64]) -> Planner {
        let cut = |&capacity: &u64| capacity.min(Planner::MAX_CAPACITY);
        let capacities: SmallVec<[u64; 8]> = capacities.iter().map(cut).collect();
        let is_moderate = |&capacity: &u64| capacity <= Lanes::MAX_CAPACITY;
        Planner {
            types: capacities.len(),
            storage: if capacities.len() > 2 && capacities.iter().all(is_moderate) {
                Storage::Together(Tracks::new(&capacities))
            } else {
                Storage::Apart(Tracks::new(&capacities))
            },
        }
    }

    /// Takes `counts` units during `[start, start + duration)`. A zero duration counts as 1 ns.
    pub fn add(&mut self, start: Time, duration: Delay, counts: &[u64]) -> Result<Span, PlanError> {
        if counts.len() != self.types {
            return Err(PlanError::WrongNumberOfCounts);
        }
        let window = Window::new(start, duration);
        if !self.fits_window(window, counts) {
            return Err(PlanError::DoesNotFit);
        }
        self.book(window, counts);
        let counts = SmallVec::from_slice(counts);
        Ok(Span { window, counts })
    }

    /// Gives back the units of a span.
    pub fn remove(&mut self, span: Span) -> Result<(), PlanError> {
        if span.counts.len() != self.types
            || !with_tracks!(&self.storage, tracks => tracks.has_booked(span.window, &span.counts))
        {
            return Err(PlanError::UnknownSpan);
        }
        self.unbook(span.window, &span.counts);
        Ok(())
    }

    /// The units of type number `resource` that are free at an instant.
    ///
    /// # Panics
    /// If the planner has no such type.
    pub fn available_at(&self, time: Time, resource: usize) -> u64 {
        assert!(resource < self.types, "the planner has no such type");
        with_tracks!(&self.storage, tracks => tracks.available(resource, |used| used.level_at(time)))
    }

    /// The fewest units of type number `resource` that are free during `[start, start + duration)`.
    ///
    /// # Panics
    /// If the planner has no such type.
    pub fn available_during(&self, start: Time, duration: Delay, resource: usize) -> u64 {
        self.available_in(Window::new(start, duration), resource)
    }

    /// Whether [`Planner::add`] would succeed.
    pub fn fits(&self, start: Time, duration: Delay, counts: &[u64]) -> bool {
        counts.len() == self.types && self.fits_window(Window::new(start, duration), counts)
    }

    /// The earliest start, no sooner than `from`, at which `counts` are free for `duration`.
    ///
    /// Pays one logarithmic search for each gap that it finds too short.
    pub fn earliest_fit(&self, from: Time, duration: Delay, counts: &[u64]) -> Option<Time> {
        if counts.len() != self.types {
            return None;
        }
        count_operation();
        with_tracks!(&self.storage, tracks => tracks.earliest_fit(from, duration, counts))
            .filter(|&start| start < Time::NEVER)
    }

    /// The next fit after `previous`: the earliest one at or after the next change in availability.
    pub fn next_fit(&self, previous: Time, duration: Delay, counts: &[u64]) -> Option<Time> {
        let change = with_tracks!(&self.storage, tracks => tracks.next_change(previous));
        self.earliest_fit(change?, duration, counts)
    }

    pub(crate) fn available_in(&self, window: Window, resource: usize) -> u64 {
        count_operation();
        assert!(resource < self.types, "the planner has no such type");
        with_tracks!(&self.storage, tracks => tracks.available(resource, |used| used.peak(window)))
    }

    #[doc(hidden)]
    pub fn fits_window(&self, window: Window, counts: &[u64]) -> bool {
        count_operation();
        window.start < Time::NEVER
            && with_tracks!(&self.storage, tracks => tracks.fits(window, counts))
    }

    /// Adds without a check or a receipt, for callers that keep their own record.
    #[doc(hidden)]
    pub fn book(&mut self, window: Window, counts: &[u64]) {
        self.shift(window, counts, true);
    }

    /// Undoes [`Planner::book`].
    #[doc(hidden)]
    pub fn unbook(&mut self, window: Window, counts: &[u64]) {
        self.shift(window, counts, false);
    }

    fn shift(&mut self, window: Window, counts: &[u64], is_up: bool) {
        count_operation();
        with_tracks!(&mut self.storage, tracks => tracks.shift(window, counts, is_up));
    }
}
