//! Places one job, now or by a reservation, and keeps track of the reservations.

use hiersim_base::time::{Delay, Time, Window};
use hiersim_resource::matcher::{Effort, Grant, IfBusy, Place, Request};

use super::{Outcome, Scheduler};
use crate::queue::{Attempt, JobKey, Waiting, entry::Order, floating::Counts};

pub(super) struct Reservation {
    claim: Claim,
    /// That of its job.
    order: Order,
    /// That in which its job waits.
    line: usize,
    /// Its start. `None` if that was the very next instant: then it waits for an overdue job or
    /// for scattered resources, and every pass tries it again.
    due: Option<Time>,
}

enum Claim {
    Pinned(Grant),
    Floating(Window, Counts),
    /// Among floating reservations, for a request that counts cannot express.
    Both(Grant, Window, Counts),
}

impl Reservation {
    fn new(claim: Claim, job: &Waiting, line: usize, now: Time) -> Reservation {
        let start = match &claim {
            Claim::Pinned(grant) => grant.start(),
            Claim::Floating(window, _) | Claim::Both(_, window, _) => window.start,
        };
        let due = Some(start).filter(|&start| start > now + Delay::TICK);
        Reservation {
            claim,
            order: job.order(),
            line,
            due,
        }
    }
}

impl Scheduler {
    /// When a kept reservation next falls due, even if no event does.
    #[inline]
    pub(crate) fn next_due(&self) -> Option<Time> {
        let all = (self.reservations.as_ref()).filter(|_| self.settings.keeps_reservations)?;
        all.values().filter_map(|reservation| reservation.due).min()
    }

    pub(super) fn take_reservation(&mut self, job: JobKey) -> Option<Reservation> {
        self.reservations.as_mut()?.remove(&job)
    }

    fn keep_reservation(&mut self, job: JobKey, reservation: Reservation) {
        (self.reservations.get_or_insert_default()).insert(job, reservation);
    }

    pub(crate) fn drop_reservations(&mut self) {
        if let Some(mut all) = self.reservations.take_if(|all| !all.is_empty()) {
            // The order cannot matter: each only gives back what it took.
            (all.drain()).for_each(|(_, reservation)| self.give_up(reservation));
            self.reservations = Some(all);
        }
    }

    /// No pass will reach a job that has been pushed past the queue depth.
    pub(super) fn drop_reservations_beyond_depth(&mut self) {
        let depth = self.settings.depth.0 as usize;
        if depth < self.waiting.pending.len() {
            let first_beyond = self.waiting.pending.first(depth + 1)[depth].order();
            let line = self.waiting.current_line();
            let beyond = (self.reservations.iter_mut()).flat_map(|all| {
                all.extract_if(|_, kept| kept.line == line && kept.order >= first_beyond)
            });
            for (_, reservation) in beyond.collect::<Vec<_>>() {
                self.give_up(reservation);
            }
        }
    }

    /// Takes out a kept reservation that is due or may move, so that the job is placed anew.
    pub(super) fn attempt(&mut self, entry: &mut Waiting, now: Time) -> Attempt {
        if self.settings.keeps_reservations
            && let Some(kept) = self.take_reservation(entry.key)
        {
            let compresses = self.progress.as_ref().is_some_and(|pass| pass.compresses);
            if kept.due > Some(now) && !compresses {
                self.keep_reservation(entry.key, kept);
                return Attempt::Skip;
            }
            let lateness = kept.due.map_or(Delay::ZERO, |due| now - due);
            self.give_up(kept);
            if lateness > Delay::ZERO {
                // Decisions take time, so the job is late and would run into those planned behind
                // it. It keeps its planned end, and will be overdue. If nothing is running, late
                // jobs could block each other for ever, so the plan is made afresh.
                entry.job.limit = entry.job.limit.map(|limit| limit.saturating_sub(lateness));
                if self.matcher.is_unused(Place::ROOT) {
                    self.drop_reservations();
                }
            }
        }
        match &self.progress {
            Some(progress) => {
                self.policy
                    .attempt(&entry.job, &progress.place.pass, &self.matcher, now)
            }
            None => Attempt::EndPass,
        }
    }

    pub(super) fn place(
        &mut self,
        entry: &Waiting,
        request: &Request,
        now: Time,
        if_busy: IfBusy,
    ) -> (Outcome, Effort) {
        if self.floating.is_some() {
            return self.place_among_floating(entry, request, now, if_busy);
        }
        let outcome = match self.matcher.place(request, now, entry.duration(), if_busy) {
            None => Outcome::Busy,
            Some(grant) if grant.start() == now => Outcome::Allocated(grant.into_holding()),
            Some(grant) => {
                let line = self.waiting.current_line();
                let reservation = Reservation::new(Claim::Pinned(grant), entry, line, now);
                self.keep_reservation(entry.key, reservation);
                Outcome::Reserved
            }
        };
        (outcome, self.matcher.effort())
    }

    fn place_among_floating(
        &mut self,
        entry: &Waiting,
        request: &Request,
        now: Time,
        if_busy: IfBusy,
    ) -> (Outcome, Effort) {
        let (duration, plan) = (entry.duration(), self.floating.as_mut());
        let plan = plan.expect("the caller has checked");
        let (window, counts) = (
            Window::new(now, duration),
            Counts::from_slice(plan.footprint(&self.matcher, entry.request, request)),
        );
        let mut effort = Effort::default();
        if plan.fits(window, &counts) {
            let grant = self.matcher.place(request, now, duration, IfBusy::Fail);
            effort = self.matcher.effort();
            if let Some(grant) = grant {
                let taken = plan.counts_of(&self.matcher, self.matcher.selection(&grant));
                plan.book(window, &taken);
                return (Outcome::Allocated(grant.into_holding()), effort);
            }
        }
        let claim = match if_busy {
            IfBusy::Fail => None,
            IfBusy::Reserve if plan.expresses(&self.matcher, entry.request) => {
                (plan.reserve(now, duration, &counts)).map(|window| Claim::Floating(window, counts))
            }
            IfBusy::Reserve => {
                let pinned = plan.pin(&mut self.matcher, request, (now, duration), &counts);
                effort.visits += self.matcher.effort().visits;
                effort.modelled += self.matcher.effort().modelled;
                pinned.map(|(grant, window)| Claim::Both(grant, window, counts))
            }
        };
        let Some(claim) = claim else {
            return (Outcome::Busy, effort);
        };
        let line = self.waiting.current_line();
        self.keep_reservation(entry.key, Reservation::new(claim, entry, line, now));
        (Outcome::Reserved, effort)
    }

    pub(super) fn give_up(&mut self, reservation: Reservation) {
        match (reservation.claim, &mut self.floating) {
            (Claim::Pinned(grant), _) => self.matcher.cancel(grant),
            (Claim::Floating(window, counts), Some(plan)) => plan.unbook(window, &counts),
            (Claim::Both(grant, window, counts), Some(plan)) => {
                self.matcher.cancel(grant);
                plan.unbook(window, &counts);
            }
            (_, None) => unreachable!("only a floating plan makes these"),
        }
    }
}
