//! What can happen, and the queue that hands it out in (time, insertion) order.

use std::{
    cmp::Reverse,
    collections::VecDeque,
    hash::{Hash, Hasher},
};

use priority_queue::PriorityQueue;
use rustc_hash::FxBuildHasher;

use super::{
    instance::InstanceId,
    jobs::Ticket,
    stages::{Stage, Work},
};
use crate::{machine::VertexId, queue::JobKey, time::Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// The workload's next jobs are due.
    JobsSubmitted,
    /// The last job that it depended on has ended.
    JobUnblocked {
        job: Ticket,
    },
    /// By its user.
    JobCancelled {
        job: Ticket,
    },
    /// The job has come back from a sibling of the thief.
    JobStolen {
        job: JobKey,
        thief: InstanceId,
    },
    /// It has run to its end or its limit. `run` tells this run from one that was cut short.
    JobFinished {
        job: JobKey,
        run: u32,
    },
    /// A service thread has done its part, and is free.
    WorkServed {
        instance: InstanceId,
        stage: Stage,
        work: Work,
    },
    /// Some work on the shared host may be done.
    HostDue,
    /// The stage's delay is over too.
    WorkPassed {
        instance: InstanceId,
        stage: Stage,
        work: Work,
    },
    /// A message from its parent has reached the instance.
    JobsDelivered {
        instance: InstanceId,
    },
    /// A message from the instance has reached its parent.
    NoticesDelivered {
        instance: InstanceId,
    },
    ReservationDue {
        instance: InstanceId,
    },
    /// A line of the events file.
    OutageListed {
        index: u32,
    },
    /// By chance.
    NodeFailed,
    NodeRepaired {
        node: VertexId,
    },
}

const LANES: usize = 8;

impl Event {
    /// Events of one lane mostly have the same delay, and so arrive already sorted.
    fn lane(self) -> Option<usize> {
        match self {
            Event::WorkServed { stage, .. } if (stage as usize) < 4 => Some(stage as usize),
            Event::WorkPassed {
                stage: Stage::Ingest,
                ..
            } => Some(4),
            Event::WorkPassed {
                stage: Stage::Release,
                ..
            } => Some(5),
            Event::JobFinished { .. } => Some(6),
            Event::JobsSubmitted => Some(7),
            _ => None,
        }
    }
}

/// The time in the upper half, and the insertion number in the lower.
type Order = u128;

/// Its insertion number makes it unique in the priority queue.
#[derive(PartialEq, Eq)]
struct Numbered(u64, Event);

impl Hash for Numbered {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

/// An event that comes after the last of its lane joins that lane at no cost. All others go to the
/// priority queue.
pub(super) struct EventQueue {
    lanes: [VecDeque<(Order, Event)>; LANES],
    unsorted: PriorityQueue<Numbered, Reverse<Order>, FxBuildHasher>,
    /// The first of each lane and then of `unsorted`, or `Order::MAX`.
    fronts: [Order; LANES + 1],
    /// The index of the least front.
    first: usize,
    pushed: u64,
    popped: u64,
}

impl Default for EventQueue {
    fn default() -> EventQueue {
        EventQueue {
            lanes: Default::default(),
            unsorted: PriorityQueue::with_default_hasher(),
            fronts: [Order::MAX; LANES + 1],
            first: 0,
            pushed: 0,
            popped: 0,
        }
    }
}

impl EventQueue {
    pub(super) fn push(&mut self, time: Time, event: Event) {
        let order = Order::from(time.as_nanos()) << 64 | Order::from(self.pushed);
        let is_last = |&lane: &usize| {
            self.lanes[lane]
                .back()
                .is_none_or(|&(last, _)| last < order)
        };
        let lane = event.lane().filter(is_last).unwrap_or(LANES);
        match self.lanes.get_mut(lane) {
            Some(lane) => lane.push_back((order, event)),
            None => drop(
                self.unsorted
                    .push(Numbered(self.pushed, event), Reverse(order)),
            ),
        }
        self.pushed += 1;
        self.fronts[lane] = self.fronts[lane].min(order);
        if order < self.fronts[self.first] {
            self.first = lane;
        }
    }

    pub(super) fn next_time(&self) -> Option<Time> {
        (self.len() > 0).then(|| Time::from_nanos((self.fronts[self.first] >> 64) as u64))
    }

    /// The next event, if it is due.
    pub(super) fn pop_at(&mut self, now: Time) -> Option<Event> {
        self.next_time().filter(|&time| time <= now)?;
        let (event, next) = match self.lanes.get_mut(self.first) {
            Some(lane) => (lane.pop_front()?.1, lane.front().map(|&(order, _)| order)),
            None => (
                self.unsorted.pop()?.0.1,
                self.unsorted.peek().map(|(_, order)| order.0),
            ),
        };
        self.popped += 1;
        self.fronts[self.first] = next.unwrap_or(Order::MAX);
        self.first = (0..=LANES).min_by_key(|&lane| self.fronts[lane])?;
        Some(event)
    }

    pub(super) fn len(&self) -> u64 {
        self.pushed - self.popped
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
        fn agrees_with_a_stable_sort(steps in prop::collection::vec((0..20_u64, 0..4_u32), 0..200)) {
            let (mut queue, mut twin) = (EventQueue::default(), Vec::new());
            for (number, (time, kind)) in steps.into_iter().enumerate() {
                let event = match kind {
                    0 => Event::JobsSubmitted,
                    1 => Event::JobFinished { job: JobKey(0), run: number as u32 },
                    2 => Event::OutageListed { index: number as u32 },
                    _ => {
                        twin.sort_by_key(|&(time, _)| time);
                        let expected = (!twin.is_empty()).then(|| twin.remove(0));
                        prop_assert_eq!(queue.next_time().zip(queue.pop_at(Time::NEVER)), expected);
                        continue;
                    }
                };
                queue.push(Time::from_nanos(time), event);
                twin.push((Time::from_nanos(time), event));
            }
        }
    }
}
