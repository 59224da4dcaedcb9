//! One instance's queue in front of its matcher. A pass advances one decision at a time, so that
//! the engine can charge for each.

mod out_of_turn;
mod reservations;
mod resizing;
#[cfg(test)]
mod tests;

use std::{cmp::Reverse, sync::Arc};

use hiersim_base::{
    input::{Limit, named_enum},
    time::{Time, Window},
};
use hiersim_resource::matcher::{Effort, Holding, IfBusy, Matcher, Request};
use reservations::Reservation;
use rustc_hash::FxHashMap;

use super::{
    Attempt, JobKey, QueuePolicy, Waiting, WaitingJob,
    entry::Order,
    floating::FloatingPlan,
    instance_policy::InstancePolicy,
    lines::{Lines, PlaceInPass},
    waiting::WaitingJobs,
};
use crate::policy::PolicyInstance;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reservations {
    /// To particular resources, as in Fluxion.
    #[default]
    Pinned,
    /// Counts only, as in textbook backfilling.
    Floating,
}
named_enum!(Reservations, "kind of reservations", { Pinned => "pinned", Floating => "floating" });

/// Shared by all instances of a group.
pub(crate) struct QueueSettings {
    policy: QueuePolicy,
    reservation_depth: Option<Limit>,
    keeps_reservations: bool,
    /// Whether the policy is `fcfs`, whose rule is [`PlaceInPass::is_blocked`].
    is_in_order: bool,
    backfills: bool,
    depth: Limit,
    reservations: Reservations,
    /// Whether its instances keep the nodes that they start with.
    has_fixed_nodes: bool,
}

impl QueueSettings {
    pub(crate) fn new(
        policy: &QueuePolicy,
        (depth, reservation_depth): (Limit, Option<Limit>),
        reservations: Reservations,
        has_fixed_nodes: bool,
    ) -> QueueSettings {
        QueueSettings {
            policy: policy.clone(),
            reservation_depth,
            keeps_reservations: policy.keeps_reservations(),
            is_in_order: policy.is_in_order(),
            backfills: policy.backfills(),
            depth,
            reservations,
            has_fixed_nodes,
        }
    }
}

/// One attempt to place a job.
pub(crate) struct Decision {
    pub(crate) job: JobKey,
    pub(crate) if_busy: IfBusy,
    pub(crate) outcome: Outcome,
    pub(crate) effort: Effort,
}

pub(crate) enum Outcome {
    Allocated(Holding),
    Reserved,
    Busy,
}

/// A pass under way.
struct Progress {
    /// In the current line.
    place: PlaceInPass,
    /// Whether resources came free before it, so that kept reservations may move.
    compresses: bool,
}

pub(crate) struct Scheduler {
    pub(crate) matcher: Matcher,
    settings: Arc<QueueSettings>,
    policy: InstancePolicy,
    /// Whether children hold resources here, for a time that nobody knows.
    has_children: bool,
    /// Whether it is a leaf that never reserves, so that its matcher need not record when jobs end.
    is_unplanned: bool,
    waiting: WaitingJobs,
    /// `None` until the first, which most of 100,000 instances never make.
    reservations: Option<Box<FxHashMap<JobKey, Reservation>>>,
    floating: Option<Box<FloatingPlan>>,
    leaving: Option<Box<resizing::Leaving>>,
    progress: Option<Progress>,
    /// Whether anything has happened that the pass under way, if any, may have missed.
    needs_pass: bool,
    has_freed: bool,
    /// Whether jobs that were set aside have come back, and no pass has yet finished with them.
    /// Until then, a job's position does not say whether it is within the queue depth.
    has_brought_back: bool,
}

impl Scheduler {
    /// Counts cannot say which children a job needs, so a parent's reservations are always pinned.
    pub(crate) fn new(
        matcher: Matcher,
        settings: Arc<QueueSettings>,
        has_children: bool,
        instance: impl FnOnce() -> PolicyInstance,
    ) -> Scheduler {
        let floats = settings.reservations == Reservations::Floating && !has_children;
        // A policy of the user's sees all jobs, with their partitions, and makes its own rules.
        let is_built_in = settings.is_in_order || settings.backfills;
        let mut waiting = WaitingJobs::default();
        if is_built_in && matcher.machine().has_partitions() {
            waiting.lines = Some(Box::new(Lines::new(matcher.machine().site())));
        }
        Scheduler {
            is_unplanned: settings.is_in_order
                && settings.has_fixed_nodes
                && !has_children
                && !floats,
            floating: floats.then(|| Box::new(FloatingPlan::new(&matcher))),
            matcher,
            policy: (settings.policy).for_instance(settings.reservation_depth, instance),
            settings,
            has_children,
            waiting,
            reservations: None,
            leaving: None,
            progress: None,
            needs_pass: false,
            has_freed: false,
            has_brought_back: false,
        }
    }

    pub(crate) fn waiting(&self) -> &WaitingJobs {
        &self.waiting
    }

    /// Whether later jobs may overtake one that has a reservation.
    pub(crate) fn backfills(&self) -> bool {
        self.settings.backfills || self.policy.has_asked_to_reserve()
    }

    pub(crate) fn has_pass_to_make(&self) -> bool {
        (self.needs_pass || self.progress.is_some()) && self.waiting.has_pending()
    }

    /// For when no job is on its way.
    pub(crate) fn free_queue_if_empty(&mut self) {
        self.waiting.pending.free_if_empty();
    }

    /// The job that the next pass will read first.
    pub(crate) fn next_job(&self) -> Option<JobKey> {
        self.waiting.pending.front().map(|head| head.key)
    }

    #[inline]
    pub(crate) fn enqueue(&mut self, key: JobKey, request: u32, job: WaitingJob, now: Time) {
        let entry = Waiting {
            priority: self.policy.admit(&job, &self.matcher, now),
            key,
            request,
            job,
        };
        self.turn_to_line_of(&job);
        let head = self.waiting.pending.front();
        let is_behind_head = head.is_some_and(|head| head.order() < entry.order());
        self.needs_pass |= !(self.settings.is_in_order && is_behind_head);
        self.restart_pass_if_beyond(entry.order());
        self.waiting.pending.insert(entry);
        if self.settings.keeps_reservations && !self.has_brought_back {
            self.drop_reservations_beyond_depth();
        }
    }

    /// Takes out the job that was enqueued with these values. As in Fluxion, that brings back none
    /// that are set aside.
    pub(crate) fn withdraw(&mut self, job: &WaitingJob, now: Time) -> Option<Waiting> {
        let order = (Reverse(self.policy.priority_of(job)), job.id);
        self.turn_to_line_of(job);
        self.restart_pass_if_beyond(order);
        let entry = self.waiting.remove(order)?;
        self.policy.ended(entry.job.id, &self.matcher, now);
        if let Some(reservation) = self.take_reservation(entry.key) {
            self.give_up(reservation);
            // A kept reservation can be all that is in a job's way, with nothing running.
            if self.settings.keeps_reservations {
                self.resources_changed();
            }
        }
        (self.needs_pass, self.has_freed) = (true, true);
        Some(entry)
    }

    /// Takes back the resources of the job with this id.
    #[inline]
    pub(crate) fn release(&mut self, holding: Holding, id: u32, now: Time) {
        if let Some(plan) = &mut self.floating {
            let counts = plan.counts_of(&self.matcher, &self.matcher.held_by(&holding));
            plan.unbook(self.matcher.window_of(&holding), &counts);
        }
        self.policy.release(holding, id, &mut self.matcher, now);
        self.try_all_again();
    }

    /// For a change that is not one of its own jobs' starts or ends.
    pub(crate) fn resources_changed(&mut self) {
        self.policy.forget_free();
        self.try_all_again();
    }

    /// The matcher, for a parent that is to give resources to a child or take them back.
    pub(crate) fn matcher_to_change(&mut self) -> &mut Matcher {
        self.policy.forget_free();
        &mut self.matcher
    }

    /// A time has come that the queue policy asked for.
    pub(crate) fn wake_policy(&mut self, now: Time) {
        self.policy.wake(&self.matcher, now);
        self.needs_pass = true;
    }

    /// Asks for a pass that may move reservations, and that tries the jobs set aside again.
    #[inline]
    fn try_all_again(&mut self) {
        (self.needs_pass, self.has_freed) = (true, true);
        if self.waiting.bring_back() {
            // Fluxion too abandons its pass, or later jobs would get what has just come free.
            (self.progress, self.has_brought_back) = (None, true);
        }
    }

    /// Asks for a pass that leaves kept reservations where they are, unless they are due.
    pub(crate) fn ask_for_pass(&mut self) {
        self.needs_pass = true;
    }

    /// Makes the next decision, or returns `None` if there is none to make until something
    /// happens. Jobs submitted after the id `youngest` are not tried.
    pub(crate) fn step(
        &mut self,
        now: Time,
        requests: &[Request],
        youngest: u32,
    ) -> Option<Decision> {
        loop {
            if self.progress.is_none() {
                self.progress = Some(self.begin_pass(now)?);
            }
            let Some((entry, if_busy)) = self.next_to_try(now, requests, youngest) else {
                if !self.go_on_in_another_line() {
                    self.end_pass();
                }
                continue;
            };
            if let Some(plan) = &mut self.floating
                && plan.meet(
                    &self.matcher,
                    entry.request,
                    &requests[entry.request as usize],
                )
                && self
                    .reservations
                    .as_ref()
                    .is_some_and(|all| !all.is_empty())
            {
                self.drop_reservations();
                (self.progress, self.needs_pass) = (None, true);
                continue;
            }
            let request = &requests[entry.request as usize];
            let (outcome, effort) = match self.leaving {
                None if self.is_unplanned => {
                    let holding = (self.matcher).allocate_unplanned(request, now, entry.duration());
                    (
                        holding.map_or(Outcome::Busy, Outcome::Allocated),
                        self.matcher.effort(),
                    )
                }
                None => self.place(&entry, request, now, if_busy),
                Some(_) => self.place_while_shrinking(&entry, request, now, if_busy),
            };
            let progress = self.progress.as_mut().expect("placing a job ends no pass");
            let skipped = progress.place.pass.skipped;
            progress.place.last_was_placed = !matches!(outcome, Outcome::Busy);
            match &outcome {
                Outcome::Allocated(holding) => {
                    self.waiting.pending.remove_at(skipped);
                    self.policy.started(&entry.job, holding, &self.matcher, now);
                    progress.place.pass.started += 1;
                }
                Outcome::Reserved => {
                    progress.place.pass.skipped += 1;
                    progress.place.pass.reserved += 1;
                }
                // Fluxion's rule: such a job does not use up the queue depth.
                Outcome::Busy if if_busy == IfBusy::Reserve && !self.has_children => {
                    self.waiting.set_aside(skipped);
                }
                Outcome::Busy => progress.place.pass.skipped += 1,
            }
            // A job that waits for children to exit has no reservation to protect it.
            let is_exposed =
                self.has_children && if_busy == IfBusy::Reserve && !progress.place.last_was_placed;
            let is_blocked = progress.place.is_blocked(self.settings.is_in_order);
            if (is_exposed || is_blocked) && self.waiting.line_count() == 1 {
                self.progress = None;
            } else if is_exposed {
                (progress.place.is_finished, progress.place.is_exposed) = (true, true);
            }
            return Some(Decision {
                job: entry.key,
                if_busy,
                outcome,
                effort,
            });
        }
    }

    /// Moves past the jobs that need no call of the matcher. `None` ends the pass.
    fn next_to_try(
        &mut self,
        now: Time,
        requests: &[Request],
        youngest: u32,
    ) -> Option<(Waiting, IfBusy)> {
        // A kept reservation that is given up on the way can free more.
        let is_steady = !self.settings.keeps_reservations;
        let plan = self.floating.as_mut().filter(|_| is_steady);
        let free_now = plan.map(|plan| plan.free_at(now));
        loop {
            let progress = self.progress.as_mut()?;
            if self.waiting.line_count() > 1
                && !(self.waiting)
                    .turn_to_next_in_pass(self.settings.is_in_order, &mut progress.place)
            {
                return None;
            }
            if progress.place.is_blocked(self.settings.is_in_order) {
                return None;
            }
            let (started, skipped) = (progress.place.pass.started, progress.place.pass.skipped);
            let mut entry = *self
                .waiting
                .pending
                .first(skipped + 1)
                .get(skipped)
                .filter(|entry| entry.job.id <= youngest)?;
            if started + skipped >= self.settings.depth.0 as usize {
                // Fluxion's rule (cases `*-q4`). Without a start, a repeat would change nothing.
                self.needs_pass |= progress.place.last_was_placed && started > 0;
                return None;
            }
            let attempt = self.attempt(&mut entry, now);
            let progress = self.progress.as_mut()?;
            progress.place.last_was_placed = match attempt {
                Attempt::EndPass => return None,
                Attempt::Skip => {
                    (self.reservations.as_ref()).is_some_and(|all| all.contains_key(&entry.key))
                }
                Attempt::StartOrReserve => return Some((entry, IfBusy::Reserve)),
                Attempt::Start => {
                    let Some((plan, free_now)) = self.floating.as_mut().zip(free_now.as_ref())
                    else {
                        return Some((entry, IfBusy::Fail));
                    };
                    // A policy of the user's is asked about each job, and ours would only repeat itself.
                    let left = self.settings.depth.0 as usize - started - skipped;
                    let cannot_fit = |entry: &&Waiting| {
                        let request = (entry.request, &requests[entry.request as usize]);
                        let window = Window::new(now, entry.duration());
                        entry.job.id <= youngest
                            && !plan.admits(&self.matcher, request, window, free_now)
                    };
                    let count = if self.settings.backfills { left } else { 1 };
                    let reached = self.waiting.pending.first(skipped + count);
                    let coming = reached.range(skipped..).take(count);
                    let Some(more) = coming.take_while(cannot_fit).count().checked_sub(1) else {
                        return Some((entry, IfBusy::Fail));
                    };
                    progress.place.pass.skipped += more;
                    false
                }
            };
            progress.place.pass.skipped += 1;
        }
    }

    fn begin_pass(&mut self, now: Time) -> Option<Progress> {
        if !std::mem::take(&mut self.needs_pass) {
            return None;
        }
        if !self.settings.keeps_reservations {
            self.drop_reservations();
        }
        self.policy.reorder(&mut self.waiting, &self.matcher, now);
        self.waiting.rewind_lines();
        Some(Progress {
            place: PlaceInPass::default(),
            compresses: std::mem::take(&mut self.has_freed),
        })
    }

    /// The pass has finished with the current line. Returns whether another has a job for it.
    fn go_on_in_another_line(&mut self) -> bool {
        let progress = self.progress.as_mut();
        progress
            .filter(|_| self.waiting.line_count() > 1)
            .is_some_and(|progress| {
                progress.place.is_finished = true;
                (self.waiting).turn_to_next_in_pass(self.settings.is_in_order, &mut progress.place)
            })
    }

    #[inline]
    fn turn_to_line_of(&mut self, job: &WaitingJob) {
        if self.waiting.lines.is_some() {
            let mut unused = PlaceInPass::default();
            let place =
                (self.progress.as_mut()).map_or(&mut unused, |progress| &mut progress.place);
            self.waiting.turn_to_line_of(job, place);
        }
    }

    fn end_pass(&mut self) {
        self.progress = None;
        if std::mem::take(&mut self.has_brought_back) && self.settings.keeps_reservations {
            for line in 0..self.waiting.line_count() {
                self.waiting.turn_to(line, &mut PlaceInPass::default());
                self.drop_reservations_beyond_depth();
            }
        }
    }

    /// The queue is about to change at `order`. A pass that has gone by there starts again.
    #[inline]
    fn restart_pass_if_beyond(&mut self, order: Order) {
        let is_beyond = |progress: &mut Progress| {
            let skipped = progress.place.pass.skipped;
            skipped > 0 && order <= self.waiting.pending.first(skipped)[skipped - 1].order()
        };
        if let Some(abandoned) = self.progress.take_if(is_beyond) {
            self.has_freed |= abandoned.compresses;
            self.needs_pass = true;
        }
    }
}
