//! Fits into one word each kind of event that a job or its client puts on the agenda.
//!
//! From the lowest bit up: the kind in 4 bits, the stage in 3, the sort of work in 2, the instance
//! in 23, and the job or the child in 32.

use super::{
    agenda::Compact,
    events::Event,
    ids::{InstanceId, Stage, Work},
};
use crate::queue::JobKey;

const INSTANCE_BITS: u32 = 23;
const IS_JOB: u64 = 1 << 7;
const IS_CHILD: u64 = 1 << 8;

#[inline(always)]
pub(super) fn instance_in(word: u64) -> InstanceId {
    InstanceId(word as u32 >> (32 - INSTANCE_BITS))
}

#[inline(always)]
pub(super) fn job_in(word: u64) -> Option<JobKey> {
    (word & IS_JOB != 0).then_some(JobKey((word >> 32) as u32))
}

impl Compact for Event {
    #[inline(always)]
    fn pack(&self) -> Option<u64> {
        let any = Stage::Ingest;
        let (kind, at, stage, work) = match *self {
            Event::WorkServed { at, stage, work } => (0, at, stage, work),
            Event::WorkPassed { at, stage, work } => (1, at, stage, work),
            Event::JobFinished { at, job } => (2, at, any, Work::Job(job)),
            Event::BrokersPassed { at, stage, work } => (3, at, stage, work),
            Event::WorkSubmitted { owner, work } => (4, owner, any, work),
            Event::ClientFreed { owner } => (5, owner, any, Work::Own),
            Event::OrdersDelivered { at } => (6, at, any, Work::Own),
            Event::NoticesDelivered { at } => (7, at, any, Work::Own),
            Event::JobsSubmitted => (8, InstanceId::ROOT, any, Work::Own),
            _ => return None,
        };
        let work = match work {
            Work::Job(job) => IS_JOB | u64::from(job.0) << 32,
            Work::Child(child) => IS_CHILD | u64::from(child.0) << 32,
            Work::Own => 0,
        };
        let word = kind | (stage as u64) << 4 | work | u64::from(at.0 << (32 - INSTANCE_BITS));
        (at.0 >> INSTANCE_BITS == 0).then_some(word)
    }

    #[inline(always)]
    fn unpack(word: u64) -> Event {
        let (at, subject) = (instance_in(word), (word >> 32) as u32);
        let stage = match word >> 4 & 7 {
            0 => Stage::Ingest,
            1 => Stage::Schedule,
            2 => Stage::Launch,
            3 => Stage::Release,
            4 => Stage::Start,
            _ => Stage::Shutdown,
        };
        let work = match job_in(word) {
            Some(job) => Work::Job(job),
            None if word & IS_CHILD != 0 => Work::Child(InstanceId(subject)),
            None => Work::Own,
        };
        let job = JobKey(subject);
        match word & 15 {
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
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn an_event_comes_out_as_it_went_in(at in 0..1_u32 << 24, subject: u32, stage in 0..6_usize, sort in 0..3_usize) {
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
                prop_assert_eq!(event.pack().map(Event::unpack), (at.0 < 1 << 23).then_some(event));
            }
            prop_assert_eq!(Event::JobsSubmitted.pack().map(Event::unpack), Some(Event::JobsSubmitted));
        }
    }
}
