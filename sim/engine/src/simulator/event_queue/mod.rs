//! The future events of a run. They leave in order of time, and then of insertion.

mod fifo;

use std::{
    cmp::{Ordering, Reverse},
    collections::{BinaryHeap, VecDeque},
    hash::Hash,
};

use fifo::Fifo;
use hiersim_base::time::Time;
use priority_queue::PriorityQueue;
use rustc_hash::FxBuildHasher;

/// Tests use few lanes, so that they run out.
const LANE_BITS: u32 = if cfg!(test) { 2 } else { 5 };
const LANES: usize = 1 << LANE_BITS;
/// How many lanes a delay may choose from.
const PROBES: usize = 3;
/// One more lane takes events of any delay that happen to come in order.
const MIXED: usize = LANES;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Order {
    time: Time,
    /// How many events have been added, with this one.
    number: u64,
}

impl Order {
    const LAST: Order = Order {
        time: Time::NEVER,
        number: u64::MAX,
    };
}

impl Ord for Order {
    /// As one number, which needs no branch.
    #[inline]
    fn cmp(&self, other: &Order) -> Ordering {
        let wide = |it: &Order| u128::from(it.time.as_nanos()) << 64 | u128::from(it.number);
        wide(self).cmp(&wide(other))
    }
}

impl PartialOrd for Order {
    #[inline]
    fn partial_cmp(&self, other: &Order) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The earliest is the greatest, so that it is the top of a heap.
struct Entry<T> {
    order: Order,
    event: T,
}

impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.order.cmp(&self.order)
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<T> Eq for Entry<T> {}

/// Events that came in order. Those that nothing can come between form a *run*, and share the order of
/// its first. Every running job has an event, and in a burst this halves their memory.
struct Lane<T> {
    /// In nanoseconds, that of the event that it began with.
    delay: u64,
    events: Fifo<T>,
    /// How many events have joined it, and how many have left.
    pushed: u64,
    popped: u64,
    /// All but the first run: how many events came before each, and its order.
    later_runs: VecDeque<(u64, Order)>,
    last_run: Order,
}

impl<T> Lane<T> {
    fn is_empty(&self) -> bool {
        self.pushed == self.popped
    }

    /// Whether an event for this time can join the last run.
    fn can_extend_run(&self, time: Time, last_stray: u64) -> bool {
        self.last_run.time == time && self.last_run.number > last_stray && !self.is_empty()
    }
}

/// The first event of a lane.
#[derive(Clone, Copy)]
struct Front {
    order: Order,
    lane: usize,
}

const NO_FRONT: Front = Front {
    order: Order::LAST,
    lane: MIXED,
};

/// Events with the same delay arrive already sorted, and most runs have only a few delays. Each of
/// those gets a first-in, first-out lane. Other events go to a heap, and those that may become void
/// to the priority queue, which can find them again but is several times slower.
pub(super) struct EventQueue<T> {
    lanes: [Lane<T>; LANES + 1],
    /// The earliest of all lanes, and those of the other lanes that have events, with the earliest last.
    first: Front,
    others: Vec<Front>,
    heap: BinaryHeap<Entry<T>>,
    revocable: PriorityQueue<T, Reverse<Order>, FxBuildHasher>,
    /// The first of those two.
    first_unsorted: Order,
    /// The number of the last *stray*: an event that did not join the lane of its delay. Events that are
    /// added at one instant for one time have one delay, and so one lane. Only a stray can come between them.
    last_stray: u64,
    pushed: u64,
    popped: u64,
    removed: u64,
}

impl<T: Copy + Hash + Eq> Default for EventQueue<T> {
    fn default() -> EventQueue<T> {
        EventQueue {
            lanes: std::array::from_fn(|_| Lane {
                delay: 0,
                events: Fifo::new(),
                pushed: 0,
                popped: 0,
                later_runs: VecDeque::new(),
                last_run: Order::LAST,
            }),
            first: NO_FRONT,
            others: Vec::new(),
            heap: BinaryHeap::new(),
            revocable: PriorityQueue::with_default_hasher(),
            first_unsorted: Order::LAST,
            last_stray: 0,
            pushed: 0,
            popped: 0,
            removed: 0,
        }
    }
}

impl<T: Copy + Hash + Eq> EventQueue<T> {
    /// Adds an event that may become void. It replaces an equal one that was added in this way.
    pub(super) fn set(&mut self, time: Time, event: T) {
        let order = self.next_order(time);
        self.last_stray = order.number;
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

    fn next_order(&mut self, time: Time) -> Order {
        self.pushed += 1;
        let number = self.pushed;
        Order { time, number }
    }

    fn note_first_unsorted(&mut self) {
        let revocable = self
            .revocable
            .peek()
            .map_or(Order::LAST, |(_, next)| next.0);
        self.first_unsorted =
            (self.heap.peek()).map_or(revocable, |next| next.order.min(revocable));
    }

    /// Adds an event that is sure to happen. `now` must never fall from one call to the next.
    #[inline(always)]
    pub(super) fn push(&mut self, now: Time, time: Time, event: T) {
        let order = self.next_order(time);
        let delay = time.as_nanos().wrapping_sub(now.as_nanos());
        let home = home_of(delay);
        let usual = &self.lanes[home];
        let lane = if usual.delay == delay && usual.can_extend_run(time, self.last_stray) {
            Some(home)
        } else {
            self.prepare_lane(delay, order)
        };
        if let Some(lane) = lane {
            self.lanes[lane].pushed += 1;
            self.lanes[lane].events.push(event);
        } else {
            self.push_to_heap(Entry { order, event });
        }
    }

    #[inline(never)]
    fn push_to_heap(&mut self, entry: Entry<T>) {
        self.last_stray = entry.order.number;
        self.first_unsorted = self.first_unsorted.min(entry.order);
        self.heap.push(entry);
    }

    /// Finds a lane that the next event can join, and begins a run there if it must.
    #[inline(never)]
    fn prepare_lane(&mut self, delay: u64, order: Order) -> Option<usize> {
        let home = home_of(delay);
        let choices = || (home..home + PROBES).map(|lane| lane % LANES);
        let number = (choices().find(|&lane| self.lanes[lane].delay == delay))
            .or_else(|| choices().find(|&lane| self.lanes[lane].is_empty()))
            .unwrap_or(MIXED);
        if number == MIXED {
            self.last_stray = order.number;
        }
        let lane = &mut self.lanes[number];
        if lane.is_empty() {
            (lane.delay, lane.last_run) = (delay, order);
            let mut front = Front {
                order,
                lane: number,
            };
            if order < self.first.order {
                std::mem::swap(&mut front, &mut self.first);
            }
            if front.order < Order::LAST {
                self.others.push(front);
                sink_last(&mut self.others, front);
            }
        } else if order < lane.last_run {
            return None;
        } else if !lane.can_extend_run(order.time, self.last_stray) {
            lane.later_runs.push_back((lane.pushed, order));
            lane.last_run = order;
        }
        Some(number)
    }

    #[inline]
    pub(super) fn next_time(&self) -> Option<Time> {
        let first = self.first.order.min(self.first_unsorted);
        (first < Order::LAST).then_some(first.time)
    }

    /// Whether the next event is no later than `now`, which must not be `Time::NEVER`.
    pub(super) fn is_due(&self, now: Time) -> bool {
        self.first.order.time <= now || self.first_unsorted.time <= now
    }

    /// Takes the next event. Panics if there is none.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> T {
        self.popped += 1;
        if self.first_unsorted < self.first.order {
            return self.pop_unsorted();
        }
        let lane = &mut self.lanes[self.first.lane];
        let event = lane.events.pop();
        lane.popped += 1;
        if lane.is_empty() {
            self.first = self.others.pop().unwrap_or(NO_FRONT);
        } else if let Some((_, order)) = lane.later_runs.pop_front_if(|run| run.0 == lane.popped) {
            match self.others.last() {
                Some(&second) if second.order < order => {
                    let lane = std::mem::replace(&mut self.first, second).lane;
                    sink_last(&mut self.others, Front { order, lane });
                }
                _ => self.first.order = order,
            }
        }
        event
    }

    #[inline(never)]
    fn pop_unsorted(&mut self) -> T {
        let first = if (self.heap.peek()).is_some_and(|next| next.order == self.first_unsorted) {
            self.heap.pop().map(|entry| entry.event)
        } else {
            self.revocable.pop().map(|(event, _)| event)
        };
        self.note_first_unsorted();
        first.expect("`first_unsorted` is that of an event")
    }

    /// An event that will come soon, after at least so many others.
    #[inline]
    pub(super) fn peek_ahead(&self, others: usize) -> Option<&T> {
        self.lanes[self.first.lane].events.peek(others)
    }

    pub(super) fn len(&self) -> u64 {
        self.pushed - self.popped - self.removed
    }

    pub(super) fn handled(&self) -> u64 {
        self.popped
    }
}

/// The first lane that a delay may have, by Fibonacci hashing.
fn home_of(delay: u64) -> usize {
    (delay.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - LANE_BITS)) as usize
}

/// Puts a front in place of the last, and moves it up to where it belongs.
#[inline]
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
                        prop_assert!(event_queue.is_due(time) && !before.is_some_and(|before| event_queue.is_due(before)));
                        prop_assert_eq!(event_queue.pop(), event);
                    }
                    now = expected.map_or(now, |(time, _)| now.max(time.as_nanos()));
                    continue;
                }
                // Some are in the past, and some far ahead. With few delays, many are for one time.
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
                let (time, event) = (Time::from_nanos(100 + number as u64 / 4 + extra), number);
                event_queue.push(Time::from_nanos(now), time, event);
                twin.push((time, event));
            }
            twin.sort_by_key(|&(time, _)| time);
            for (_, event) in twin {
                prop_assert_eq!(event_queue.pop(), event);
            }
        }
    }
}
