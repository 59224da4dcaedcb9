//! Counts the jobs that wait to start, in the order of time, which a peak needs and a mean does not.

use std::cmp::Reverse;

use hiersim_base::time::Delay;
use priority_queue::PriorityQueue;
use rustc_hash::FxBuildHasher;

use super::usage::UsageMeter;

/// Times count from the first submission.
#[derive(Default)]
pub(super) struct Backlog {
    waiting: u32,
    /// The meter has been told of the time before this.
    since: Delay,
    /// By their ordinals: launched jobs whose processes or shared service put their start off.
    starts: PriorityQueue<u32, Reverse<Delay>, FxBuildHasher>,
}

impl Backlog {
    #[inline]
    pub(super) fn join(&mut self, now: Delay, meter: &mut UsageMeter) {
        self.advance(now, meter);
        self.waiting += 1;
    }

    #[inline]
    pub(super) fn leave(&mut self, now: Delay, meter: &mut UsageMeter) {
        self.advance(now, meter);
        self.waiting -= 1;
    }

    pub(super) fn leave_later(&mut self, ordinal: u32, start: Delay) {
        self.starts.push(ordinal, Reverse(start));
    }

    /// The job will not start after all, and still counts as waiting.
    pub(super) fn stay(&mut self, ordinal: u32) {
        self.starts.remove(&ordinal);
    }

    /// All of `starts` lie after `since`, so there is nothing to do until the time moves.
    #[inline]
    pub(super) fn advance(&mut self, now: Delay, meter: &mut UsageMeter) {
        if now != self.since {
            self.move_to(now, meter);
        }
    }

    fn move_to(&mut self, now: Delay, meter: &mut UsageMeter) {
        while let Some((_, &Reverse(start))) = self.starts.peek()
            && start <= now
        {
            self.starts.pop();
            self.hold_until(start, meter);
            self.waiting -= 1;
        }
        self.hold_until(now, meter);
    }

    /// A job that starts at the instant of its submission is never counted.
    #[inline]
    fn hold_until(&mut self, time: Delay, meter: &mut UsageMeter) {
        if time > self.since && self.waiting > 0 {
            meter.add_queue(self.waiting, self.since, time);
        }
        self.since = time;
    }
}
