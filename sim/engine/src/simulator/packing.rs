//! Fits into one word each kind of event that a job or its client puts in the event queue.
//!
//! From the lowest bit up: a zero, the stage in 3 bits, the kind in 4, the sort of work in 2, the
//! instance in 22, and the job or the child in 32.

use super::{
    event_queue::Compact,
    events::Event,
    ids::{InstanceId, Stage, Work},
};
use crate::queue::JobKey;

/// The stage, the kind and the sort of work: all of a word but whom it is about.
pub(super) type Head = u64;

const HEAD_BITS: u32 = 10;
const IS_CHILD: Head = 1 << 7;
pub(super) const IS_OWN: Head = 1 << 8;
pub(super) const FINISHED: Head = head(2, Stage::Ingest);

/// That of an event about a job. Kinds of event that have no stage are given `Ingest`, which is 0.
const fn head(kind: u64, stage: Stage) -> Head {
    kind << 3 | stage as u64
}

pub(super) const fn served(stage: Stage) -> Head {
    head(0, stage)
}

pub(super) const fn passed(stage: Stage) -> Head {
    head(1, stage)
}

#[inline(always)]
pub(super) fn head_of(word: u64) -> Head {
    (word & ((1 << HEAD_BITS) - 1)) >> 1
}

#[inline(always)]
pub(super) fn instance_in(word: u64) -> InstanceId {
    InstanceId(word as u32 >> HEAD_BITS)
}

/// Of no meaning unless the event is about a job.
#[inline(always)]
pub(super) fn job_in(word: u64) -> JobKey {
    JobKey((word >> 32) as u32)
}

impl Compact for Event {
    #[inline(always)]
    fn pack(&self) -> Option<u64> {
        let unstaged = |kind| head(kind, Stage::Ingest);
        let (head, at, work) = match *self {
            Event::WorkServed { at, stage, work } => (served(stage), at, work),
            Event::WorkPassed { at, stage, work } => (passed(stage), at, work),
            Event::JobFinished { at, job } => (FINISHED, at, Work::Job(job)),
            Event::BrokersPassed { at, stage, work } => (head(3, stage), at, work),
            Event::WorkSubmitted { owner, work } => (unstaged(4), owner, work),
            Event::ClientFreed { owner } => (unstaged(5), owner, Work::Own),
            Event::OrdersDelivered { at } => (unstaged(6), at, Work::Own),
            Event::NoticesDelivered { at } => (unstaged(7), at, Work::Own),
            Event::JobsSubmitted => (unstaged(8), InstanceId::ROOT, Work::Own),
            _ => return None,
        };
        let (head, subject) = match work {
            Work::Job(job) => (head, job.0),
            Work::Child(child) => (head | IS_CHILD, child.0),
            Work::Own => (head | IS_OWN, 0),
        };
        let word = head << 1 | u64::from(at.0 << HEAD_BITS) | u64::from(subject) << 32;
        (at.0 >> (32 - HEAD_BITS) == 0).then_some(word)
    }

    fn unpack(word: u64) -> Event {
        let (head, at, job) = (head_of(word), instance_in(word), job_in(word));
        let stage = match head & 7 {
            0 => Stage::Ingest,
            1 => Stage::Schedule,
            2 => Stage::Launch,
            3 => Stage::Release,
            4 => Stage::Start,
            _ => Stage::Shutdown,
        };
        let work = match head & (IS_CHILD | IS_OWN) {
            IS_CHILD => Work::Child(InstanceId(job.0)),
            IS_OWN => Work::Own,
            _ => Work::Job(job),
        };
        match head >> 3 & 15 {
            0 => Event::WorkServed { at, stage, work },
            1 => Event::WorkPassed { at, stage, work },
            2 => Event::JobFinished { at, job },
            3 => Event::BrokersPassed { at, stage, work },
            4 => Event::WorkSubmitted { owner: at, work },
            5 => Event::ClientFreed { owner: at },
            6 => Event::OrdersDelivered { at },
            7 => Event::NoticesDelivered { at },
            _ => Event::JobsSubmitted,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(hiersim_base::testing::seeded(200))]

        #[test]
        fn an_event_comes_out_as_it_went_in(at in 0..1_u32 << 23, subject: u32, stage in 0..6_usize, sort in 0..3_usize) {
            use Stage::*;
            let (at, job) = (InstanceId(at), JobKey(subject));
            let stage = [Ingest, Schedule, Launch, Release, Start, Shutdown][stage];
            let work = [Work::Job(job), Work::Child(InstanceId(subject)), Work::Own][sort];
            for event in [
                Event::WorkServed { at, stage, work },
                Event::WorkPassed { at, stage, work },
                Event::JobFinished { at, job },
                Event::BrokersPassed { at, stage, work },
                Event::WorkSubmitted { owner: at, work },
                Event::ClientFreed { owner: at },
                Event::OrdersDelivered { at },
                Event::NoticesDelivered { at },
            ] {
                prop_assert_eq!(event.pack().map(Event::unpack), (at.0 < 1 << 22).then_some(event));
                prop_assert!(event.pack().is_none_or(|word| word.is_multiple_of(2)));
            }
            prop_assert_eq!(Event::JobsSubmitted.pack().map(Event::unpack), Some(Event::JobsSubmitted));
        }
    }
}
