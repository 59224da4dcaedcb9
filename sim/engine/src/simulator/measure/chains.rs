//! Follows chains of jobs that wait for each other, as if none had waited for anything else.

use hiersim_base::time::Time;
use rustc_hash::FxHashMap;

use crate::simulator::facts::JobAt;

#[derive(Default)]
pub(super) struct Chains {
    /// By ordinal: when the jobs that a live one has waited for would have ended.
    ready: FxHashMap<u32, Time>,
    /// When the job that ended last would have.
    last_end: Time,
    /// The latest for any job that waited for another.
    pub(super) longest_end: Time,
}

impl Chains {
    /// Returns when the job would have started.
    #[inline]
    pub(super) fn end(&mut self, ended: &JobAt, run: Option<(Time, Time)>) -> Time {
        let submit = ended.jobs.attributes(ended.key).submit;
        let ready = if self.ready.is_empty() {
            None
        } else {
            self.take_ready(ended)
        };
        let start = ready.map_or(submit, |ready| ready.max(submit));
        self.last_end = run.map_or(start, |(from, to)| start + (to - from));
        if start > submit && run.is_some() {
            self.longest_end = self.longest_end.max(self.last_end);
        }
        start
    }

    /// The other tasks of a bundle need it too.
    #[inline(never)]
    fn take_ready(&mut self, ended: &JobAt) -> Option<Time> {
        let ordinal = ended.jobs[ended.key].ordinal();
        match ended.task {
            Some(_) => self.ready.get(&ordinal).copied(),
            None => self.ready.remove(&ordinal),
        }
    }

    pub(super) fn end_bundle(&mut self, ordinal: u32) {
        self.ready.remove(&ordinal);
    }

    /// The job of this ordinal has been waiting for the one that ended last.
    pub(super) fn link(&mut self, ordinal: u32) {
        let ready = self.ready.entry(ordinal).or_default();
        *ready = self.last_end.max(*ready);
    }
}
