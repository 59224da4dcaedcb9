//! Hands out what is to happen in order of time, and then of insertion.

use std::{
    cmp::{Ordering, Reverse},
    collections::{BinaryHeap, VecDeque},
    hash::Hash,
};

use priority_queue::PriorityQueue;
use rustc_hash::FxBuildHasher;

use crate::time::Time;

/// Tests use few lanes, so that they run out.
const LANE_BITS: u32 = if cfg!(test) { 2 } else { 5 };
const LANES: usize = 1 << LANE_BITS;
/// How many lanes a delay may choose from.
const PROBES: usize = 3;
/// One more lane takes events of any delay that happen to come in order.
const MIXED: usize = LANES;

/// The time in the upper half, and the insertion number in the lower.
type Order = u128;

/// An event that is sure to happen, and fits no lane. The earliest is the greatest.
struct Loose<T>(Order, T);

impl<T> Ord for Loose<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl<T> PartialOrd for Loose<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Loose<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Loose<T> {}

struct Lane<T> {
    delay: u64,
    events: VecDeque<(Order, T)>,
}

/// Events with the same delay arrive already sorted, and most runs have only a few delays. Each of
/// those gets a lane, which costs nothing to join. Other events go to a heap, and those that may
/// become void to the priority queue, which can find them again but is several times slower.
pub(super) struct Agenda<T> {
    lanes: [Lane<T>; LANES + 1],
    /// The first event of each lane that has one, with the earliest last.
    fronts: Vec<(Order, usize)>,
    loose: BinaryHeap<Loose<T>>,
    revocable: PriorityQueue<T, Reverse<Order>, FxBuildHasher>,
    /// The first of those two. `Order::MAX` if there is none.
    first_unsorted: Order,
    /// The time of the last event handed out, and its lane.
    now: u64,
    last_lane: usize,
    pushed: u64,
    popped: u64,
    removed: u64,
}

impl<T: Hash + Eq> Default for Agenda<T> {
    fn default() -> Agenda<T> {
        Agenda {
            lanes: std::array::from_fn(|_| Lane {
                delay: 0,
                events: VecDeque::new(),
            }),
            fronts: Vec::new(),
            loose: BinaryHeap::new(),
            revocable: PriorityQueue::with_default_hasher(),
            first_unsorted: Order::MAX,
            now: 0,
            last_lane: 0,
            pushed: 0,
            popped: 0,
            removed: 0,
        }
    }
}

impl<T: Hash + Eq> Agenda<T> {
    /// Adds an event that may become void. It replaces an equal one that was added in this way.
    pub(super) fn set(&mut self, time: Time, event: T) {
        let order = self.number(time);
        let replaced = self.revocable.push(event, Reverse(order));
        self.removed += u64::from(replaced.is_some());
        self.note_first_unsorted();
    }

    /// Takes back an event that was added by [`Agenda::set`], if it is still to come.
    pub(super) fn remove(&mut self, event: T) {
        if self.revocable.remove(&event).is_some() {
            self.removed += 1;
            self.note_first_unsorted();
        }
    }

    /// Whether an event that was added by [`Agenda::set`] is still to come.
    pub(super) fn contains(&self, event: T) -> bool {
        self.revocable.contains(&event)
    }

    #[inline(always)]
    fn number(&mut self, time: Time) -> Order {
        self.pushed += 1;
        Order::from(time.as_nanos()) << 64 | Order::from(self.pushed)
    }

    fn note_first_unsorted(&mut self) {
        let revocable = self.revocable.peek().map_or(Order::MAX, |(_, next)| next.0);
        self.first_unsorted = self
            .loose
            .peek()
            .map_or(revocable, |next| next.0.min(revocable));
    }

    /// Adds an event that is sure to happen.
    #[inline(always)]
    pub(super) fn push(&mut self, time: Time, event: T) {
        let order = self.number(time);
        let delay = time.as_nanos().wrapping_sub(self.now);
        let home = (delay.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - LANE_BITS)) as usize;
        let lane = &mut self.lanes[home];
        match lane.events.back() {
            Some(&(last, _)) if lane.delay == delay && last < order => {
                lane.events.push_back((order, event))
            }
            _ => self.push_elsewhere(home, delay, order, event),
        }
    }

    #[inline(never)]
    fn push_elsewhere(&mut self, home: usize, delay: u64, order: Order, event: T) {
        let choices = || (home..home + PROBES).map(|lane| lane % LANES);
        let follows = |&lane: &usize| {
            self.lanes[lane]
                .events
                .back()
                .is_none_or(|last| last.0 < order)
        };
        let lane = (choices().find(|&lane| self.lanes[lane].delay == delay))
            .or_else(|| choices().find(|&lane| self.lanes[lane].events.is_empty()))
            .or(Some(MIXED))
            .filter(follows);
        let Some(lane) = lane else {
            self.loose.push(Loose(order, event));
            self.first_unsorted = self.first_unsorted.min(order);
            return;
        };
        if self.lanes[lane].events.is_empty() {
            self.lanes[lane].delay = delay;
            self.fronts.push((order, lane));
            self.sink_last_front();
        }
        self.lanes[lane].events.push_back((order, event));
    }

    #[inline]
    fn sink_last_front(&mut self) {
        let fronts = &mut self.fronts[..];
        let (mut at, front) = (fronts.len() - 1, fronts[fronts.len() - 1]);
        while at > 0 && fronts[at - 1].0 < front.0 {
            fronts[at] = fronts[at - 1];
            at -= 1;
        }
        fronts[at] = front;
    }

    #[inline]
    pub(super) fn next_time(&self) -> Option<Time> {
        let first = self
            .fronts
            .last()
            .map_or(Order::MAX, |front| front.0)
            .min(self.first_unsorted);
        (first < Order::MAX).then(|| Time::from_nanos((first >> 64) as u64))
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<T> {
        let (order, event) = match self.fronts.last_mut() {
            Some(front) if front.0 < self.first_unsorted => {
                self.last_lane = front.1;
                let events = &mut self.lanes[front.1].events;
                let first = events.pop_front()?;
                match events.front() {
                    Some(&(next, _)) => {
                        front.0 = next;
                        self.sink_last_front();
                    }
                    None => drop(self.fronts.pop()),
                }
                first
            }
            _ => self.pop_unsorted()?,
        };
        self.popped += 1;
        self.now = (order >> 64) as u64;
        Some(event)
    }

    #[inline(never)]
    fn pop_unsorted(&mut self) -> Option<(Order, T)> {
        let first = match self
            .loose
            .peek()
            .is_some_and(|next| next.0 == self.first_unsorted)
        {
            true => self.loose.pop().map(|Loose(order, event)| (order, event)),
            false => self
                .revocable
                .pop()
                .map(|(event, Reverse(order))| (order, event)),
        };
        self.note_first_unsorted();
        first
    }

    /// An event that will come soon, and no sooner than `steps` from now.
    pub(super) fn glimpse(&self, steps: usize) -> Option<&T> {
        self.lanes[self.last_lane]
            .events
            .get(steps)
            .map(|(_, event)| event)
    }

    pub(super) fn len(&self) -> u64 {
        self.pushed - self.popped - self.removed
    }

    pub(super) fn handled(&self) -> u64 {
        self.popped
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn agrees_with_a_stable_sort(steps in prop::collection::vec((0..12_u64, 0..7_u32), 0..300)) {
            let (mut agenda, mut twin, mut now) = (Agenda::default(), Vec::new(), 0);
            for (number, (delay, kind)) in steps.into_iter().enumerate() {
                if kind < 2 {
                    twin.sort_by_key(|&(time, _)| time);
                    let expected: Option<(Time, usize)> = (!twin.is_empty()).then(|| twin.remove(0));
                    prop_assert_eq!(agenda.next_time().zip(agenda.pop()), expected);
                    now = expected.map_or(now, |(time, _)| time.as_nanos());
                    continue;
                }
                // Some are in the past.
                let time = Time::from_nanos((now + delay).saturating_sub(2));
                let revocable = 1000 + number % 3;
                if kind < 5 {
                    agenda.push(time, number);
                    twin.push((time, number));
                } else if kind == 5 {
                    agenda.set(time, revocable);
                    twin.retain(|&(_, event)| event != revocable);
                    twin.push((time, revocable));
                } else {
                    agenda.remove(revocable);
                    twin.retain(|&(_, event)| event != revocable);
                }
                prop_assert_eq!(agenda.len(), twin.len() as u64);
            }
        }
    }
}
