//! A planner's operations, over one profile for each resource type or for each group of them.

use hiersim_base::time::{Delay, Time, Window};

use super::{level::Level, profile::Profile};

/// As many types as a level has lanes.
#[derive(Clone, Debug)]
struct Track<L> {
    capacity: L,
    used: Profile<L>,
}

/// Counts may be more or fewer than the types. Those that are missing are 0, as any extra must be.
#[derive(Clone, Debug)]
pub(super) struct Tracks<L>(Box<[Track<L>]>);

impl<L: Level> Tracks<L> {
    pub(super) fn new(capacities: &[u64]) -> Tracks<L> {
        let track = |capacities| Track {
            capacity: L::of(capacities),
            used: Profile::default(),
        };
        Tracks(capacities.chunks(L::LANES).map(track).collect())
    }

    /// Each track of which anything is wanted, with the amount.
    fn wanted<'a>(&'a self, counts: &'a [u64]) -> impl Iterator<Item = (&'a Track<L>, L)> + Clone {
        let amounts = counts.chunks(L::LANES).map(L::of);
        (self.0.iter().zip(amounts)).filter(|(_, amount)| *amount != L::ZERO)
    }

    /// What is left of a type when `used` says how much is in use.
    pub(super) fn available(&self, resource: usize, used: impl Fn(&Profile<L>) -> L) -> u64 {
        let track = &self.0[resource / L::LANES];
        let left = track.capacity.minus(used(&track.used));
        left.lane(resource % L::LANES).max(0) as u64
    }

    pub(super) fn fits(&self, window: Window, counts: &[u64]) -> bool {
        self.wanted(counts).all(|(track, amount)| {
            let most = track.capacity.leaving(amount);
            !amount.exceeds(track.capacity) && track.used.first_above(window, most).is_none()
        })
    }

    /// Whether at least the counts are in use throughout a window.
    pub(super) fn has_booked(&self, window: Window, counts: &[u64]) -> bool {
        (self.wanted(counts))
            .all(|(track, amount)| track.used.first_below(window, amount).is_none())
    }

    pub(super) fn earliest_fit(&self, from: Time, duration: Delay, counts: &[u64]) -> Option<Time> {
        let wanted = self.wanted(counts);
        // `agreed` tracks in a row have accepted `start`.
        let (tracks, mut agreed, mut start) = (wanted.clone().count(), 0, from);
        for (track, amount) in wanted.cycle() {
            let fit = track.earliest_fit(start, duration, amount)?;
            agreed = if fit == start { agreed + 1 } else { 1 };
            start = fit;
            if agreed == tracks {
                break;
            }
        }
        Some(start)
    }

    pub(super) fn next_change(&self, time: Time) -> Option<Time> {
        let changes = self
            .0
            .iter()
            .filter_map(|track| track.used.next_change(time));
        changes.min()
    }

    pub(super) fn shift(&mut self, window: Window, counts: &[u64], is_up: bool) {
        for (track, amount) in self.0.iter_mut().zip(counts.chunks(L::LANES).map(L::of)) {
            if amount != L::ZERO {
                let signed = if is_up { amount } else { L::ZERO.minus(amount) };
                track.used.add(window, signed);
            }
        }
    }
}

impl<L: Level> Track<L> {
    fn earliest_fit(&self, mut start: Time, duration: Delay, amount: L) -> Option<Time> {
        if amount.exceeds(self.capacity) {
            return None;
        }
        let most = self.capacity.leaving(amount);
        loop {
            start = (self.used).first_within(Window::new(start, Delay::FOREVER), most)?;
            match self.used.first_above(Window::new(start, duration), most) {
                Some(blocked) => start = blocked,
                None => return Some(start),
            }
        }
    }
}
