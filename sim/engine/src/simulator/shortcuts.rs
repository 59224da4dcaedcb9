//! Quicker ways for the events that every job has, which are nearly all of a large run.
//!
//! Each does just what `deliver` would. But it is compiled for one stage, and it takes the message
//! that usually follows straight to its handler.

use super::{
    Engine,
    events::Event,
    ids::{InstanceId, Stage, Work},
    instance::Progress,
    packing::{self, FINISHED, Head, IS_OWN, passed, served},
};
use crate::queue::JobKey;

const INGEST_SERVED: Head = served(Stage::Ingest);
const SCHEDULE_SERVED: Head = served(Stage::Schedule);
const FAILED_MATCH_SERVED: Head = served(Stage::Schedule) | IS_OWN;
const LAUNCH_SERVED: Head = served(Stage::Launch);
const RELEASE_SERVED: Head = served(Stage::Release);
const INGEST_PASSED: Head = passed(Stage::Ingest);
const LAUNCH_PASSED: Head = passed(Stage::Launch);
const RELEASE_PASSED: Head = passed(Stage::Release);

#[cfg(test)]
thread_local! {
    /// A test turns them off, to compare.
    pub(super) static ARE_TAKEN: std::cell::Cell<bool> = const { std::cell::Cell::new(true) };
}

#[inline(always)]
fn are_taken() -> bool {
    #[cfg(test)]
    return ARE_TAKEN.get();
    #[cfg(not(test))]
    true
}

impl Engine<'_> {
    /// Handles a packed event and all that follows from it, if it is of such a kind. Returns whether it was.
    #[inline(always)]
    pub(super) fn take_shortcut(&mut self, word: u64) -> bool {
        use Stage::*;
        let (at, job) = (packing::instance_in(word), packing::job_in(word));
        match packing::head_of(word) {
            _ if !are_taken() => return false,
            INGEST_SERVED => self.end_service(at, Ingest, Work::Job(job)),
            SCHEDULE_SERVED => self.end_service(at, Schedule, Work::Job(job)),
            FAILED_MATCH_SERVED => self.end_service(at, Schedule, Work::Own),
            LAUNCH_SERVED => self.end_service(at, Launch, Work::Job(job)),
            RELEASE_SERVED => self.end_service(at, Release, Work::Job(job)),
            INGEST_PASSED => self.end_stage(at, Ingest, job),
            LAUNCH_PASSED => self.end_stage(at, Launch, job),
            RELEASE_PASSED => self.end_stage(at, Release, job),
            FINISHED => {
                self.nodes.finish_run(job, &mut self.cx);
                if self.take_message(|sent| matches!(sent, Event::JobStopped { .. })) {
                    self.instances[at].begin_release(job, &mut self.cx);
                }
            }
            _ => return false,
        }
        self.settle();
        true
    }

    #[inline(always)]
    fn end_service(&mut self, at: InstanceId, stage: Stage, work: Work) {
        self.book_review(Event::WorkServed { at, stage, work });
        self.instances[at].free_thread(stage, work, &mut self.cx);
        if let Work::Job(job) = work
            && self.take_message(|sent| matches!(sent, Event::WorkPassed { .. }))
        {
            self.end_stage(at, stage, job);
        }
        self.settle();
        while self.instances[at].serve_next(stage, &mut self.cx) {
            self.settle();
        }
    }

    #[inline(always)]
    fn end_stage(&mut self, at: InstanceId, stage: Stage, job: JobKey) {
        let work = Work::Job(job);
        self.book_review(Event::WorkPassed { at, stage, work });
        self.pass_on(at, stage, work);
        if stage == Stage::Release
            && self.take_message(|sent| matches!(sent, Event::JobEnded { .. }))
        {
            self.book_review(Event::JobEnded { at, job });
            self.end_job(at, job);
        }
    }

    /// Takes the only message, if it is of the expected kind. The caller must then handle it. A part
    /// sends these kinds only about the job and the instance that it was called for.
    #[inline(always)]
    fn take_message(&mut self, is_expected: impl FnOnce(Event) -> bool) -> bool {
        let read = |sent| is_expected(sent).then_some(());
        self.driver.only_message(&mut self.cx.out, read).is_some()
    }

    /// Does what `act` would for a leaf that has jobs, and so cannot be done, in a tree that is not
    /// elastic. Returns `false` if it is no such leaf, or ceases to be. The caller must then call `act`.
    #[inline(always)]
    pub(super) fn act_as_busy_leaf(&mut self, at: InstanceId) -> bool {
        let allocated = |message| match message {
            Event::JobAllocated { job } => Some(job),
            _ => None,
        };
        loop {
            let (instance, cx) = (&mut self.instances[at], &mut self.cx);
            if !are_taken() || !instance.is_busy_leaf() || self.resizing.is_some() {
                return false;
            }
            loop {
                let progress = instance.decide(Some(u32::MAX), cx);
                if progress != Progress::Decided {
                    if progress == Progress::NothingToDecide {
                        instance.await_reservation(cx);
                    }
                    instance.report(false, cx);
                    return true;
                } else if let Some(job) = self.driver.only_message(&mut cx.out, allocated) {
                    self.nodes.move_in(job, instance.matcher(), cx);
                    self.outages.note_progress();
                } else if self.driver.has_messages(&cx.out) {
                    break;
                }
            }
            self.settle();
        }
    }

    /// Settles a job's way down the tree.
    #[inline(always)]
    pub(super) fn settle_arrivals(&mut self) {
        let arrived = |message| match message {
            Event::JobArrived { at, job } if are_taken() => Some((at, job)),
            _ => None,
        };
        while let Some((at, job)) = self.driver.only_message(&mut self.cx.out, arrived) {
            self.arrive(at, job);
        }
        self.settle();
    }
}
