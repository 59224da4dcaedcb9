//! Hands out what is to happen in order of time, and then of insertion.

mod lane;

use std::{
    cmp::{Ordering, Reverse},
    collections::BinaryHeap,
    hash::Hash,
};

use hiersim_base::time::Time;
use lane::{Lane, Next, Order, time_of};
use priority_queue::PriorityQueue;
use rustc_hash::FxBuildHasher;

/// Tests use few lanes, so that they run out.
const LANE_BITS: u32 = if cfg!(test) { 2 } else { 5 };
const LANES: usize = 1 << LANE_BITS;
/// How many lanes a delay may choose from.
const PROBES: usize = 3;
/// One more lane takes events of any delay that happen to come in order.
const MIXED: usize = LANES;

/// An event that may fit a word whose lowest bit is 0, as it must to join a lane.
pub(super) trait Compact: Hash + Eq + Sized {
    fn pack(&self) -> Option<u64>;
    fn unpack(word: u64) -> Self;
}

/// An event as it is handed out. A packed one can be dispatched without being unpacked.
pub(super) enum Due<T> {
    Packed(u64),
    Whole(T),
}

impl<T: Compact> Due<T> {
    #[inline(always)]
    pub(super) fn event(self) -> T {
        match self {
            Due::Packed(word) => T::unpack(word),
            Due::Whole(event) => event,
        }
    }
}

/// An event that is sure to happen, and fits no lane. The earliest is the greatest.
struct Loose<T>(Order, Due<T>);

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

/// The first event of a lane.
#[derive(Clone, Copy)]
struct Front {
    order: Order,
    lane: usize,
}

const NO_FRONT: Front = Front {
    order: Order::MAX,
    lane: MIXED,
};

/// Events with the same delay arrive already sorted, and most runs have only a few delays. Each of
/// those gets a lane, which costs nothing to join. Other events go to a heap, and those that may
/// become void to the priority queue, which can find them again but is several times slower.
pub(super) struct EventQueue<T> {
    lanes: [Lane; LANES + 1],
    /// The earliest of all lanes, and those of the other lanes that have events, with the earliest last.
    first: Front,
    others: Vec<Front>,
    loose: BinaryHeap<Loose<T>>,
    revocable: PriorityQueue<T, Reverse<Order>, FxBuildHasher>,
    /// The first of those two. `Order::MAX` if there is none.
    first_unsorted: Order,
    /// The insertion number of the last *stray*: an event that did not join the lane of its delay.
    /// Events that are added at one instant for one time have one delay, and so one lane. Only a stray
    /// can come between two of them, so those since the last stray can be tied.
    last_stray: u64,
    pushed: u64,
    popped: u64,
    removed: u64,
}

impl<T: Compact> Default for EventQueue<T> {
    fn default() -> EventQueue<T> {
        EventQueue {
            lanes: std::array::from_fn(|_| Lane::default()),
            first: NO_FRONT,
            others: Vec::new(),
            loose: BinaryHeap::new(),
            revocable: PriorityQueue::with_default_hasher(),
            first_unsorted: Order::MAX,
            last_stray: 0,
            pushed: 0,
            popped: 0,
            removed: 0,
        }
    }
}

impl<T: Compact> EventQueue<T> {
    /// Adds an event that may become void. It replaces an equal one that was added in this way.
    pub(super) fn set(&mut self, time: Time, event: T) {
        self.pushed += 1;
        self.last_stray = self.pushed;
        let order = self.order_of_newest(time);
        let replaced = self.revocable.push(event, Reverse(order));
        self.removed += u64::from(replaced.is_some());
        self.note_first_unsorted();
    }

    /// Takes back an event that was added by [`EventQueue::set`], if it is still to come.
    pub(super) fn remove(&mut self, event: T) {
        if self.revocable.remove(&event).is_some() {
            self.removed += 1;
            self.note_first_unsorted();
        }
    }

    /// Whether an event that was added by [`EventQueue::set`] is still to come.
    pub(super) fn contains(&self, event: T) -> bool {
        self.revocable.contains(&event)
    }

    #[inline(always)]
    fn order_of_newest(&self, time: Time) -> Order {
        Order::from(time.as_nanos()) << 64 | Order::from(self.pushed)
    }

    fn note_first_unsorted(&mut self) {
        let revocable = self.revocable.peek().map_or(Order::MAX, |(_, next)| next.0);
        self.first_unsorted = self
            .loose
            .peek()
            .map_or(revocable, |next| next.0.min(revocable));
    }

    /// Adds an event that is sure to happen. `now` must never fall from one call to the next.
    #[inline(always)]
    pub(super) fn push(&mut self, now: Time, time: Time, event: T) {
        self.pushed += 1;
        let Some(word) = event.pack() else {
            return self.push_loose(self.order_of_newest(time), Due::Whole(event));
        };
        let delay = time.as_nanos().wrapping_sub(now.as_nanos());
        let lane = &mut self.lanes[home_of(delay)];
        if lane.delay != delay || !lane.tie(time, self.last_stray, word) {
            self.push_with_order(delay, time, word);
        }
    }

    #[inline(never)]
    fn push_with_order(&mut self, delay: u64, time: Time, word: u64) {
        let (home, order) = (home_of(delay), self.order_of_newest(time));
        let choices = || (home..home + PROBES).map(|lane| lane % LANES);
        let number = (choices().find(|&lane| self.lanes[lane].delay == delay))
            .or_else(|| choices().find(|&lane| self.lanes[lane].is_empty()))
            .unwrap_or(MIXED);
        if number == MIXED {
            self.last_stray = self.pushed;
        }
        let lane = &mut self.lanes[number];
        if lane.is_empty() {
            lane.begin(delay, order, word);
            let mut front = Front {
                order,
                lane: number,
            };
            if order < self.first.order {
                std::mem::swap(&mut front, &mut self.first);
            }
            if front.order < Order::MAX {
                self.others.push(front);
                sink_last(&mut self.others, front);
            }
        } else if !lane.tie(time, self.last_stray, word) && !lane.append(order, word) {
            self.push_loose(order, Due::Packed(word));
        }
    }

    fn push_loose(&mut self, order: Order, event: Due<T>) {
        self.loose.push(Loose(order, event));
        self.first_unsorted = self.first_unsorted.min(order);
        self.last_stray = self.pushed;
    }

    #[inline]
    pub(super) fn next_time(&self) -> Option<Time> {
        let first = self.first.order.min(self.first_unsorted);
        (first < Order::MAX).then(|| time_of(first))
    }

    /// Takes the next event, unless it is later than `now`, which must not be `Time::NEVER`.
    #[inline(always)]
    pub(super) fn pop(&mut self, now: Time) -> Option<Due<T>> {
        if self.first_unsorted < self.first.order {
            return (time_of(self.first_unsorted) <= now).then(|| self.pop_unsorted())?;
        } else if time_of(self.first.order) > now {
            return None;
        }
        self.popped += 1;
        let (word, next) = self.lanes[self.first.lane].pop(&self.first.order);
        match next {
            Next::Tied => {}
            Next::Nothing => self.first = self.others.pop().unwrap_or(NO_FRONT),
            Next::At(order) => match self.others.last() {
                Some(&second) if second.order < order => {
                    let lane = std::mem::replace(&mut self.first, second).lane;
                    sink_last(&mut self.others, Front { order, lane });
                }
                _ => self.first.order = order,
            },
        }
        Some(Due::Packed(word))
    }

    #[inline(never)]
    fn pop_unsorted(&mut self) -> Option<Due<T>> {
        let is_loose = (self.loose.peek()).is_some_and(|next| next.0 == self.first_unsorted);
        let first = if is_loose {
            self.loose.pop().map(|Loose(_, event)| event)
        } else {
            (self.revocable.pop())
                .map(|(event, _)| event.pack().map_or(Due::Whole(event), Due::Packed))
        };
        self.popped += 1;
        self.note_first_unsorted();
        first
    }

    /// The word of an event that will come soon, after at least `words / 2` others.
    #[inline(always)]
    pub(super) fn glimpse(&self, words: usize) -> Option<u64> {
        self.lanes[self.first.lane].glimpse(words)
    }

    pub(super) fn len(&self) -> u64 {
        self.pushed - self.popped - self.removed
    }

    pub(super) fn handled(&self) -> u64 {
        self.popped
    }
}

/// The first lane that a delay may have.
#[inline(always)]
fn home_of(delay: u64) -> usize {
    (delay.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - LANE_BITS)) as usize
}

/// Puts a front in place of the last, and moves it up to where it belongs.
#[inline(always)]
fn sink_last(fronts: &mut [Front], front: Front) {
    let mut at = fronts.len() - 1;
    while at > 0 && fronts[at - 1].order < front.order {
        fronts[at] = fronts[at - 1];
        at -= 1;
    }
    fronts[at] = front;
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    impl Compact for usize {
        fn pack(&self) -> Option<u64> {
            (!self.is_multiple_of(9)).then_some(2 * *self as u64)
        }

        fn unpack(word: u64) -> usize {
            word as usize / 2
        }
    }

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(200))]

        #[test]
        fn agrees_with_a_stable_sort(steps in prop::collection::vec((0..12_u64, 0..7_u32), 0..300), spacing in 1..7_u64) {
            let (mut event_queue, mut twin, mut now) = (EventQueue::default(), Vec::new(), 0);
            for (number, (delay, kind)) in steps.into_iter().enumerate() {
                if kind < 2 {
                    twin.sort_by_key(|&(time, _)| time);
                    let expected: Option<(Time, usize)> = (!twin.is_empty()).then(|| twin.remove(0));
                    prop_assert_eq!(event_queue.next_time(), expected.map(|(time, _)| time));
                    if let Some((time, event)) = expected {
                        let before = time.as_nanos().checked_sub(1).map(Time::from_nanos);
                        prop_assert_eq!(before.and_then(|before| event_queue.pop(before)).map(Due::event), None);
                        prop_assert_eq!(event_queue.pop(time).map(Due::event), Some(event));
                    }
                    now = expected.map_or(now, |(time, _)| now.max(time.as_nanos()));
                    continue;
                }
                // Some are in the past, and some too far ahead to follow another in a lane. With few
                // delays, many are tied.
                let delay = if delay == 11 && now < 1 << 62 { 1 << 62 } else { delay / spacing * spacing };
                let time = Time::from_nanos((now + delay).saturating_sub(2));
                let revocable = 1000 + number % 3;
                if kind < 5 {
                    event_queue.push(Time::from_nanos(now), time, number);
                    twin.push((time, number));
                } else if kind == 5 {
                    event_queue.set(time, revocable);
                    twin.retain(|&(_, event)| event != revocable);
                    twin.push((time, revocable));
                } else {
                    event_queue.remove(revocable);
                    twin.retain(|&(_, event)| event != revocable);
                }
                prop_assert_eq!(event_queue.len(), twin.len() as u64);
            }
        }

        /// More delays than lanes lead to each time, so ties are spread over all that holds events.
        #[test]
        fn events_for_one_time_keep_their_order(steps in prop::collection::vec((0..6_u64, 0..3_u64), 0..60)) {
            let (mut event_queue, mut twin, mut now) = (EventQueue::default(), Vec::new(), 0);
            for (number, (wait, extra)) in steps.into_iter().enumerate() {
                now += u64::from(wait == 0);
                let (time, event) = (Time::from_nanos(100 + number as u64 / 4 + extra), 9 * number + 1);
                event_queue.push(Time::from_nanos(now), time, event);
                twin.push((time, event));
            }
            twin.sort_by_key(|&(time, _)| time);
            for (time, event) in twin {
                prop_assert_eq!(event_queue.pop(time).map(Due::event), Some(event));
            }
        }
    }
}
