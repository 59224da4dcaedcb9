//! Keeps jobs away from instances whose failed nodes they need, and gives up those that nothing can help.

use super::{Parents, fit::Outlook};
use crate::{
    queue::JobKey,
    simulator::{
        context::Context, events::Event, ids::InstanceId, instance::Instances, jobs::Rejection,
    },
};

impl Parents {
    /// Whether a job needs nodes of the instance that are down, and is not to wait for them in its queue.
    #[inline]
    pub(in crate::simulator) fn must_divert(
        &mut self,
        at: InstanceId,
        job: JobKey,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        !self.fit.is_all_up() && self.is_stranded(at, cx.jobs.request(job), instances, cx)
    }

    #[inline(never)]
    fn is_stranded(
        &mut self,
        at: InstanceId,
        request: u32,
        instances: &Instances,
        cx: &Context,
    ) -> bool {
        let fit = &mut self.fit;
        if fit.survives(at, request, Outlook::Now, instances, cx) {
            return false;
        }
        // A job that would not fit the root with everything up is rejected for that. One that only
        // the root can run waits in its queue, if the nodes are coming back.
        at != InstanceId::ROOT
            || (fit.fits(at, request, instances, cx)
                && (!fit.survives(at, request, Outlook::Eventually, instances, cx)
                    || fit.fits_some_child(at, request, instances, cx)))
    }

    /// Sends a job that [must be diverted](Parents::must_divert) to the instance's parent. The root
    /// holds it until nodes come back, or gives it up if too few will.
    #[cold]
    pub(in crate::simulator) fn divert(
        &mut self,
        at: InstanceId,
        job: JobKey,
        instances: &Instances,
        cx: &mut Context,
    ) {
        if let Some(parent) = cx.tree[at].parent {
            cx.jobs.send_up(job, parent, &mut cx.out);
            return cx.out.send(Event::JobArrived { at: parent, job });
        }
        let request = cx.jobs.request(job);
        if (self.fit).survives(at, request, Outlook::Eventually, instances, cx) {
            cx.jobs.await_routing(job);
            self.stranded.insert(cx.jobs[job].rank(), job);
        } else {
            cx.jobs.give_up(job, Rejection::NodesGone, &mut cx.out);
        }
        cx.out.send(Event::JobHeld { at });
    }

    /// Moves the jobs that wait at an instance for nodes that it has lost.
    pub(in crate::simulator) fn evict_stranded(
        &mut self,
        at: InstanceId,
        instances: &Instances,
        cx: &mut Context,
    ) {
        let outlook = if at == InstanceId::ROOT {
            Outlook::Eventually
        } else {
            Outlook::Now
        };
        let (fit, instance) = (&mut self.fit, &instances[at]);
        let unrouted = self.dispatchers[at].as_ref().map(|own| own.unrouted());
        let jobs = instance.inbox().len()
            + instance.waiting().len()
            + unrouted.map_or(0, |jobs| jobs.len());
        let is_unaffected = |request| {
            !fit.fits(at, request, instances, cx)
                || (fit.survives(at, request, outlook, instances, cx)
                    && fit.fits_some_child(at, request, instances, cx)
                        == fit.some_child_can_run(at, request, instances, cx))
        };
        // Where the requests are fewer than the jobs, they are the quicker to go through.
        let requests = cx.requests.all().len();
        if requests < jobs && (0..requests as u32).all(is_unaffected) {
            return;
        }
        let own = (instance.waiting().iter().map(|entry| entry.key))
            .chain(instance.inbox().iter().copied());
        let mut evicted: Vec<JobKey> = own
            .filter(|&job| !fit.survives(at, cx.jobs.request(job), outlook, instances, cx))
            .collect();
        let unrouted = unrouted.into_iter().flat_map(|jobs| jobs.values().copied());
        evicted.extend(
            unrouted
                .filter(|&job| !fit.some_child_can_run(at, cx.jobs.request(job), instances, cx)),
        );
        (evicted.iter().rev()).for_each(|&job| cx.out.send(Event::JobWithdrawn { at, job }));
        evicted.sort_by_key(|&job| cx.jobs[job].rank());
        (evicted.into_iter()).for_each(|job| cx.out.send(Event::JobEvicted { at, job }));
    }

    /// Routes afresh the jobs that no child of the root could run.
    pub(in crate::simulator) fn retry_stranded(&mut self, cx: &mut Context) {
        for job in std::mem::take(&mut self.stranded).into_values() {
            cx.out.send(Event::JobArrived {
                at: InstanceId::ROOT,
                job,
            });
        }
    }

    /// For a run in which nothing can happen any more: rejects the job that blocks an instance's
    /// queue if a user's policy keeps it, and else passes it to the parent, which has more to
    /// choose from. Unless a job `has_moved` already, the
    /// root rejects its own, and a parent keeps one that it could not route. It sends messages only if a job moves.
    pub(in crate::simulator) fn unstick(
        &mut self,
        at: InstanceId,
        has_moved: bool,
        instances: &Instances,
        cx: &mut Context,
    ) {
        let parent = cx.tree[at].parent;
        let own = &instances[at];
        let front = (self.youngest_eligible(at, own, cx)).and(own.waiting().front().copied());
        let head = front.map(|head| head.key);
        // A parent's job may only have been waiting for the one that has just moved.
        let kept = front.filter(|head| {
            cx.tree[at].settings.has_custom_policy
                && (own.is_leaf() || !has_moved)
                && self.fit.fits_what_is_up(head.request, own, cx)
        });
        let stranded = self
            .stranded
            .values()
            .next()
            .copied()
            .filter(|_| parent.is_none());
        if let Some(job) = kept.map(|head| head.key) {
            cx.out.send(Event::JobWithdrawn { at, job });
            cx.jobs.reject(job, Rejection::KeptByPolicy, &mut cx.out);
        } else if has_moved && cx.tree[at].settings.has_custom_policy && !own.is_leaf() {
            // The user's policy keeps it for now, and may start it after what has just moved.
        } else if let Some((job, parent)) = head.zip(parent) {
            cx.out.send(Event::JobWithdrawn { at, job });
            cx.jobs.send_up(job, parent, &mut cx.out);
            cx.out.send(Event::JobKept { at: parent, job });
        } else if has_moved {
            // The root rejects nothing until it has seen what comes of that move.
        } else if let Some(job) = head.or(stranded) {
            cx.out.send(Event::JobWithdrawn { at, job });
            cx.jobs.reject(job, Rejection::NodesTooFrail, &mut cx.out);
        } else if let Some(own) = &mut self.dispatchers[at]
            && let Some(&job) = own.unrouted().values().next()
        {
            let request = cx.jobs.request(job);
            if cx
                .tree
                .children(at)
                .any(|child| self.fit.can_take(child, request, instances, cx))
            {
                let name = cx.jobs.name(job);
                own.fail(
                    &format!("it keeps job {name} at the parent, and nothing is left to happen")
                        .into(),
                );
            }
            cx.out.send(Event::JobWithdrawn { at, job });
            cx.out.send(Event::JobKept { at, job });
        }
    }
}
