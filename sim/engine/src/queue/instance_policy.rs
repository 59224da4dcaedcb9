//! One instance's queue policy, as its scheduler calls it.

use std::rc::Rc;

use hiersim_base::time::Time;
use hiersim_resource::matcher::{Holding, Matcher, Place};
use rustc_hash::FxHashMap;

use super::{
    free::{Free, FreeCount},
    queueing::{Attempt, Pass, Priorities, Queueing, Reprioritize, WaitingJob},
    waiting::WaitingJobs,
};
use crate::policy::{PolicyError, PolicyHost, PolicyInstance};

/// A policy that fails leaves every job waiting, until the engine sees that and ends the run.
pub(super) struct InstancePolicy {
    /// Of a built-in policy: how many of the jobs that must wait get reservations in a pass.
    reservation_depth: u32,
    /// `None` for a built-in policy, which goes by urgency, remembers no job and cannot fail.
    custom: Option<Box<Custom>>,
}

struct Custom {
    queueing: Box<dyn Queueing>,
    what: String,
    instance: String,
    host: Rc<PolicyHost>,
    /// By id: those that wait or hold resources here.
    jobs: FxHashMap<u32, KnownJob>,
    has_asked_to_reserve: bool,
    free: FreeCount,
    /// What the policy was last told is free.
    told: Option<Free>,
}

struct KnownJob {
    job: WaitingJob,
    priority: i64,
    start: Option<Time>,
}

impl Custom {
    /// Tells it first what is free. Once any policy of the run has failed, none is called again.
    #[inline(never)]
    fn guard<T>(
        &mut self,
        (matcher, now): (&Matcher, Time),
        call: impl FnOnce(&mut dyn Queueing) -> Result<T, PolicyError>,
    ) -> Option<T> {
        let free = self.free.get(matcher);
        let answer = (!self.host.has_failed()).then(|| {
            if self.told.replace(free) != Some(free) {
                self.queueing.free_changed(free, now)?;
            }
            call(&mut *self.queueing)
        })?;
        (answer.inspect_err(|error| self.host.fail(&self.what, &self.instance, error))).ok()
    }
}

impl InstancePolicy {
    pub(super) fn built_in(reservation_depth: u32) -> InstancePolicy {
        InstancePolicy {
            reservation_depth,
            custom: None,
        }
    }

    pub(super) fn custom(
        name: &str,
        queueing: Box<dyn Queueing>,
        instance: PolicyInstance,
    ) -> InstancePolicy {
        let custom = Custom {
            queueing,
            what: format!("queue policy `{name}`"),
            free: FreeCount::new(instance.memory_unit),
            told: None,
            instance: instance.name,
            host: instance.host,
            jobs: FxHashMap::default(),
            has_asked_to_reserve: false,
        };
        InstancePolicy {
            reservation_depth: 0,
            custom: Some(Box::new(custom)),
        }
    }

    /// A job joins the queue. Returns its priority.
    #[inline]
    pub(super) fn admit(&mut self, job: &WaitingJob, matcher: &Matcher, now: Time) -> i64 {
        let Some(custom) = &mut self.custom else {
            return job.urgency.into();
        };
        let priority =
            (custom.guard((matcher, now), |policy| policy.priority(job, now))).unwrap_or(0);
        let known = KnownJob {
            job: *job,
            priority,
            start: None,
        };
        custom.jobs.insert(job.id, known);
        priority
    }

    /// That which a waiting job has now.
    pub(super) fn priority_of(&self, job: &WaitingJob) -> i64 {
        let known = (self.custom.as_ref()).and_then(|custom| custom.jobs.get(&job.id));
        known.map_or(job.urgency.into(), |known| known.priority)
    }

    #[inline]
    pub(super) fn reorder(&mut self, waiting: &mut WaitingJobs, matcher: &Matcher, now: Time) {
        let Some(custom) = self.custom.as_mut().filter(|_| waiting.front().is_some()) else {
            return;
        };
        let mut jobs = std::mem::take(&mut custom.jobs);
        let mut update = |priority: &mut Reprioritize| {
            waiting.reprioritize(|job, old| {
                let new = priority(job, old);
                if new != old {
                    jobs.entry(job.id).and_modify(|known| known.priority = new);
                }
                new
            });
        };
        custom.guard((matcher, now), |policy| {
            policy.reorder(Priorities(&mut update), now)
        });
        custom.jobs = jobs;
    }

    #[inline]
    pub(super) fn attempt(
        &mut self,
        job: &WaitingJob,
        pass: &Pass,
        matcher: &Matcher,
        now: Time,
    ) -> Attempt {
        let Some(custom) = &mut self.custom else {
            return if pass.reserved < self.reservation_depth as usize {
                Attempt::StartOrReserve
            } else {
                Attempt::Start
            };
        };
        let answer = custom.guard((matcher, now), |policy| policy.attempt(job, pass, now));
        custom.has_asked_to_reserve |= answer == Some(Attempt::StartOrReserve);
        answer.unwrap_or(Attempt::EndPass)
    }

    /// Whether it is a policy of the user's that has shown itself to backfill.
    pub(super) fn has_asked_to_reserve(&self) -> bool {
        (self.custom.as_ref()).is_some_and(|custom| custom.has_asked_to_reserve)
    }

    #[inline]
    pub(super) fn started(
        &mut self,
        job: &WaitingJob,
        holding: &Holding,
        matcher: &Matcher,
        now: Time,
    ) {
        if let Some(custom) = &mut self.custom {
            custom.free.recount(matcher, &nodes_of(holding, matcher));
            (custom.jobs.entry(job.id)).and_modify(|known| known.start = Some(now));
            custom.guard((matcher, now), |policy| policy.started(job, now));
        }
    }

    /// Gives a job's resources back to the matcher, and then says that it has ended.
    #[inline]
    pub(super) fn release(&mut self, holding: Holding, id: u32, matcher: &mut Matcher, now: Time) {
        let Some(custom) = &mut self.custom else {
            return matcher.release(holding);
        };
        let nodes = nodes_of(&holding, matcher);
        matcher.release(holding);
        custom.free.recount(matcher, &nodes);
        self.ended(id, matcher, now);
    }

    /// Something other than its own jobs may have changed what is free.
    #[inline]
    pub(super) fn forget_free(&mut self) {
        if let Some(custom) = &mut self.custom {
            custom.free.forget();
        }
    }

    pub(super) fn wake(&mut self, matcher: &Matcher, now: Time) {
        if let Some(custom) = &mut self.custom {
            custom.guard((matcher, now), |policy| policy.woken(now));
        }
    }

    #[inline]
    pub(super) fn ended(&mut self, id: u32, matcher: &Matcher, now: Time) {
        if let Some(custom) = &mut self.custom
            && let Some(KnownJob { job, start, .. }) = custom.jobs.remove(&id)
        {
            custom.guard((matcher, now), |policy| {
                policy.ended(&job, start.map(|start| now - start), now)
            });
        }
    }
}

#[inline(never)]
fn nodes_of(holding: &Holding, matcher: &Matcher) -> Vec<Place> {
    (matcher.held_by(holding)).nodes(matcher.catalog(), matcher.graph())
}
