//! An instance's review: once all the events of an instant are in, it routes jobs and schedules them.

use super::{
    Engine,
    ids::{InstanceId, InstanceState},
    instance::Progress,
};

impl Engine<'_> {
    /// Lets an instance act on all that has reached it at this instant.
    #[inline]
    pub(super) fn review(&mut self, at: InstanceId) {
        self.parents.send_batches(at, &mut self.cx);
        if self.instances[at].state() == InstanceState::Up {
            let is_leaf = self.instances[at].is_leaf();
            if !is_leaf {
                self.route(at);
            }
            let progress = self.schedule(at);
            if !is_leaf && (self.parents).holds_too_much(at, &self.instances[at], &self.cx) {
                self.reviews.book(at);
            }
            if self.resizing.is_some() {
                self.resize(at, progress == Progress::NothingToDecide);
            }
            if self.is_done(at) {
                self.parents.close(at, &self.instances, &mut self.cx);
                self.settle();
            }
        }
        self.report(at);
    }

    /// Has a parent pass down the jobs that it holds, and move jobs between its children.
    #[inline(never)]
    fn route(&mut self, at: InstanceId) {
        let mut offers = self.parents.begin_offers(at, &self.instances[at], &self.cx);
        while let Some((child, job)) =
            (self.parents).route_next(at, &mut offers, &self.instances, &mut self.cx)
        {
            self.parents.carry_job(child, job, &mut self.cx);
            self.settle();
        }
        if offers.has_news {
            self.instances[at].ask_for_pass();
        }
        let mut last = None;
        while let Some(steal) = self.parents.steal(at, last, &self.instances, &mut self.cx) {
            last = Some(steal);
            self.settle();
        }
        self.gather_nodes(at);
    }

    /// Decides until there is no thread to decide on, or nothing to decide. Returns which it was.
    #[inline(always)]
    fn schedule(&mut self, at: InstanceId) -> Progress {
        let is_leaf = self.instances[at].is_leaf();
        loop {
            let youngest = if is_leaf {
                Some(u32::MAX)
            } else {
                (self.parents).youngest_eligible(at, &self.instances[at], &self.cx)
            };
            let mut progress = self.instances[at].decide(youngest, &mut self.cx);
            if progress == Progress::NothingToDecide && !is_leaf {
                progress = self.overtake(at);
            }
            match progress {
                Progress::Decided => self.settle(),
                Progress::NoFreeThread => return progress,
                Progress::NothingToDecide => break,
            }
        }
        if !is_leaf {
            self.make_room(at);
        }
        self.instances[at].await_reservation(&mut self.cx);
        Progress::NothingToDecide
    }

    /// Has a parent start a wide job that is behind only jobs that need other children.
    #[inline(never)]
    fn overtake(&mut self, at: InstanceId) -> Progress {
        let own = &mut self.instances[at];
        let jobs = self.parents.overtakers(at, own, &self.cx);
        (jobs.into_iter())
            .map(|job| own.start_out_of_turn(job, &mut self.cx))
            .find(|&progress| progress == Progress::Decided)
            .unwrap_or(Progress::NothingToDecide)
    }

    /// Has a parent that can start none of its wide jobs get resources from its children.
    #[inline(never)]
    fn make_room(&mut self, at: InstanceId) {
        if self.resizing.is_some() {
            self.instances[at].ledger().drop_reservations();
            self.gather_nodes(at);
        } else if !self.is_done(at) {
            let heads = (self.parents).eligible_heads(at, &self.instances[at], &self.cx);
            let (own, children) = self.instances.family(at, &self.cx.tree[at].children);
            (self.parents).make_room(at, &heads, own.ledger(), children, &mut self.cx);
            self.settle();
        }
    }

    /// In an elastic tree, has a parent find nodes for the oldest jobs that lack them.
    fn gather_nodes(&mut self, at: InstanceId) {
        if let Some(resizing) = &mut self.resizing {
            let heads = (self.parents).eligible_heads(at, &self.instances[at], &self.cx);
            resizing.serve_first(at, &heads, self.instances[at].ledger(), &mut self.cx);
            let has_place = |head| resizing.has_plan_for(at, head);
            self.parents.note_plans(at, &heads, has_place, &self.cx);
        }
    }

    /// In an elastic tree a parent lends the nodes that it has left, and a child gives some up or
    /// asks for more. `is_at_rest` says that the instance's scheduler has tried all that it can.
    #[inline(never)]
    fn resize(&mut self, at: InstanceId, is_at_rest: bool) {
        let Some(resizing) = &mut self.resizing else {
            return;
        };
        resizing.serve_rest(at, self.instances[at].ledger(), &mut self.cx);
        if at == InstanceId::ROOT {
            return;
        }
        let returned = resizing.shrink(at, is_at_rest, &self.instances[at], &mut self.cx);
        // What it asks for depends on the nodes that it is left with.
        self.settle();
        if let Some(resizing) = &mut self.resizing {
            resizing.notify_parent(at, returned, is_at_rest, &self.instances[at], &mut self.cx);
        }
        self.settle();
    }

    /// Whether the instance has had its last job, and is to exit.
    #[inline]
    pub(super) fn is_done(&self, at: InstanceId) -> bool {
        let expects_no_more = self.instances[at].is_draining()
            || (at == InstanceId::ROOT && self.arrivals.is_exhausted());
        expects_no_more && self.cx.jobs.outstanding(at) == 0
    }

    /// Tells the measurements why the instance's free cores are free.
    #[inline(always)]
    fn report(&mut self, at: InstanceId) {
        let instance = &self.instances[at];
        let has_unrouted = !instance.is_leaf() && self.parents.has_unrouted(at);
        instance.report(has_unrouted, &mut self.cx);
    }

    /// A review ends with a report of its own.
    #[inline]
    pub(super) fn report_unless_reviewed(&mut self, at: InstanceId) {
        self.settle();
        if !self.reviews.is_booked(at) {
            self.report(at);
        }
    }
}
