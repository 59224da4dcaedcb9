//! Quicker ways for the events that every job has, which are nearly all of a large run.
//!
//! Each does just what `deliver` would. But it is compiled for one stage, and it takes the message
//! that usually follows straight to its handler.

use super::{
    Engine,
    events::Event,
    ids::{InstanceId, Stage, Work},
};
use crate::queue::JobKey;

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
    /// Handles an event and all that follows from it, if it is of such a kind. Returns whether it was.
    #[inline(always)]
    pub(super) fn take_shortcut(&mut self, event: Event) -> bool {
        use Stage::*;
        match event {
            _ if !are_taken() => return false,
            Event::WorkServed { at, stage, work } => match (stage, work) {
                (Ingest, Work::Job(job)) => self.end_service(at, Ingest, Work::Job(job)),
                (Schedule, Work::Job(job)) => self.end_service(at, Schedule, Work::Job(job)),
                (Schedule, Work::Own) => self.end_service(at, Schedule, Work::Own),
                (Launch, Work::Job(job)) => self.end_service(at, Launch, Work::Job(job)),
                (Release, Work::Job(job)) => self.end_service(at, Release, Work::Job(job)),
                _ => return false,
            },
            Event::WorkPassed { at, stage, work } => match (stage, work) {
                (Ingest, Work::Job(job)) => self.end_stage(at, Ingest, job),
                (Launch, Work::Job(job)) => self.end_stage(at, Launch, job),
                (Release, Work::Job(job)) => self.end_stage(at, Release, job),
                _ => return false,
            },
            Event::JobFinished { at, job } => {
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

    /// Settles what a decision has sent.
    #[inline(always)]
    pub(super) fn settle_decision(&mut self) {
        let allocated = |message| match message {
            Event::JobAllocated { job } if are_taken() => Some(job),
            _ => None,
        };
        if let Some(job) = self.driver.only_message(&mut self.cx.out, allocated) {
            self.move_in(job);
        }
        self.settle();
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
