//! Ends a run at its deadline. The model stops where it is, and the jobs that are left are recorded.

use hiersim_base::time::Time;

use super::{
    Engine,
    facts::Fact,
    jobs::{Fate, Phase},
};
use crate::settings::OnFailure;

impl Engine<'_> {
    #[cold]
    pub(super) fn end_at_deadline(&mut self, deadline: Time) {
        let cx = &mut self.cx;
        self.driver.advance(&mut cx.out, deadline);
        let mut keys: Vec<_> = cx.jobs.keys().collect();
        keys.sort_by_cached_key(|&key| cx.jobs[key].ordinal);
        cx.out.tell(Fact::DeadlineReached {
            has_jobs: !keys.is_empty(),
        });
        let requeues = cx.simulation.failures.on_failure == OnFailure::Requeue;
        for key in keys {
            if cx.jobs[key].phase != Phase::Releasing {
                cx.jobs.alter_end(key, deadline);
            }
            let job = &mut cx.jobs[key];
            let (phase, matcher) = (job.phase, self.instances[job.instance].matcher());
            // A shared service may have put its start off beyond the deadline.
            if phase != Phase::Releasing && (phase != Phase::Running || job.start > deadline) {
                job.start = Time::NEVER;
            }
            let has_ended = match job.fate {
                Fate::NodeFailed => !requeues,
                Fate::Cancelled => true,
                _ => phase == Phase::Releasing,
            };
            if !has_ended {
                job.fate = Fate::Unfinished;
            }
            if matches!(phase, Phase::Launching | Phase::Running) {
                cx.out.tell(Fact::JobStopped(&cx.jobs[key], deadline));
            }
            if matches!(phase, Phase::Launching | Phase::Running | Phase::Releasing) {
                cx.tell_of(key, matcher, Fact::JobReleased);
            }
            cx.tell_of(key, matcher, Fact::JobEnded);
        }
    }
}
