//! When are n units free? Plans counted resources over time.

mod profile;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use smallvec::SmallVec;

use crate::time::{Delay, Time, Window};
use profile::Profile;

thread_local! {
    /// Kept apart from the planners, so that a query need not change one.
    static OPERATIONS: Cell<u64> = const { Cell::new(0) };
}

/// The changes, window queries and searches that this thread's planners have served so far.
pub(crate) fn operations_so_far() -> u64 {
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
    types: Box<[Track]>,
}

#[derive(Clone, Debug)]
struct Track {
    capacity: i64,
    used: Profile,
}

/// The receipt for one [`Planner::add`], to be handed back to [`Planner::remove`].
#[derive(Debug, PartialEq, Eq)]
pub struct Span {
    window: Window,
    counts: SmallVec<[u64; 2]>,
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
        let track = |&capacity: &u64| Track {
            capacity: capacity.min(Planner::MAX_CAPACITY) as i64,
            used: Profile::default(),
        };
        Planner {
            types: capacities.iter().map(track).collect(),
        }
    }

    /// Takes `counts` units during `[start, start + duration)`. A zero duration counts as 1 ns.
    pub fn add(&mut self, start: Time, duration: Delay, counts: &[u64]) -> Result<Span, PlanError> {
        if counts.len() != self.types.len() {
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
        let is_booked = |(track, &count): (&Track, &u64)| {
            track.used.first_below(span.window, count as i64).is_none()
        };
        if span.counts.len() != self.types.len()
            || !self.types.iter().zip(&span.counts).all(is_booked)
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
        let track = &self.types[resource];
        (track.capacity - track.used.level_at(time)).max(0) as u64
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
        counts.len() == self.types.len() && self.fits_window(Window::new(start, duration), counts)
    }

    /// The earliest start, no sooner than `from`, at which `counts` are free for `duration`.
    ///
    /// Pays one logarithmic search for each gap that it finds too short.
    pub fn earliest_fit(&self, from: Time, duration: Delay, counts: &[u64]) -> Option<Time> {
        if counts.len() != self.types.len() {
            return None;
        }
        let mut start = from;
        // How many types in a row have accepted `start`.
        let mut agreed = 0;
        for (track, &count) in self.types.iter().zip(counts).cycle() {
            let fit = track.earliest_fit(start, duration, count)?;
            agreed = if fit == start { agreed + 1 } else { 1 };
            start = fit;
            if agreed == self.types.len() {
                break;
            }
        }
        Some(start).filter(|&start| start < Time::NEVER)
    }

    /// The next fit after `previous`: the earliest one at or after the next change in availability.
    pub fn next_fit(&self, previous: Time, duration: Delay, counts: &[u64]) -> Option<Time> {
        let changes = (self.types.iter()).filter_map(|track| track.used.next_change(previous));
        self.earliest_fit(changes.min()?, duration, counts)
    }

    /// [`Planner::earliest_fit`] for one type, whatever the others do.
    pub(crate) fn earliest_fit_of(
        &self,
        resource: usize,
        from: Time,
        duration: Delay,
        count: u64,
    ) -> Option<Time> {
        self.types[resource].earliest_fit(from, duration, count)
    }

    pub(crate) fn available_in(&self, window: Window, resource: usize) -> u64 {
        count_operation();
        let track = &self.types[resource];
        (track.capacity - track.used.peak(window)).max(0) as u64
    }

    pub(crate) fn fits_window(&self, window: Window, counts: &[u64]) -> bool {
        count_operation();
        let fits = |(track, &count): (&Track, &u64)| match track.most_used(count) {
            Some(most) => count == 0 || track.used.first_above(window, most).is_none(),
            None => false,
        };
        window.start < Time::NEVER && self.types.iter().zip(counts).all(fits)
    }

    /// Adds without a check or a receipt, for callers that keep their own record.
    pub(crate) fn book(&mut self, window: Window, counts: &[u64]) {
        self.shift(window, counts, 1);
    }

    /// Undoes [`Planner::book`].
    pub(crate) fn unbook(&mut self, window: Window, counts: &[u64]) {
        self.shift(window, counts, -1);
    }

    fn shift(&mut self, window: Window, counts: &[u64], sign: i64) {
        count_operation();
        for (track, &count) in self.types.iter_mut().zip(counts) {
            if count > 0 {
                track.used.add(window, sign * count as i64);
            }
        }
    }
}

impl Track {
    /// The highest level of use that leaves `count` units free, if any does.
    fn most_used(&self, count: u64) -> Option<i64> {
        Some(self.capacity - i64::try_from(count).ok()?).filter(|&most| most >= 0)
    }

    fn earliest_fit(&self, mut start: Time, duration: Delay, count: u64) -> Option<Time> {
        count_operation();
        let most = self.most_used(count)?;
        if count == 0 {
            return Some(start);
        }
        loop {
            let rest_of_time = Window::new(start, Delay::FOREVER);
            start = self.used.first_below(rest_of_time, most + 1)?;
            match self.used.first_above(Window::new(start, duration), most) {
                Some(blocked) => start = blocked,
                None => return Some(start),
            }
        }
    }
}
