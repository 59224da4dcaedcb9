//! Places one job, now or by a reservation, and keeps track of the reservations.

use super::{Outcome, Progress, Scheduler, Waiting};
use crate::{
    matcher::{Effort, Grant, IfBusy, Place, Request},
    queue::{Attempt, floating::Counts},
    time::{Delay, Time, Window},
};

pub(super) struct Reservation {
    claim: Claim,
    /// Its start. `None` if that was the very next instant: then it waits for an overdue job or
    /// for scattered resources, and every pass tries it again.
    due: Option<Time>,
}

enum Claim {
    Pinned(Grant),
    Floating(Window, Counts),
}

impl Reservation {
    fn new(claim: Claim, now: Time) -> Reservation {
        let start = match &claim {
            Claim::Pinned(grant) => grant.start(),
            Claim::Floating(window, _) => window.start,
        };
        let due = Some(start).filter(|&start| start > now + Delay::TICK);
        Reservation { claim, due }
    }
}

impl Scheduler {
    /// When a kept reservation next falls due, even if no event does.
    pub(crate) fn next_due(&self) -> Option<Time> {
        let dues = self
            .reservations
            .values()
            .filter_map(|reservation| reservation.due);
        self.settings.keeps_reservations.then(|| dues.min())?
    }

    pub(crate) fn drop_reservations(&mut self) {
        if !self.reservations.is_empty() {
            let mut reservations = std::mem::take(&mut self.reservations);
            // The order cannot matter: each only gives back what it took.
            reservations
                .drain()
                .for_each(|(_, reservation)| self.give_up(reservation));
            self.reservations = reservations;
        }
    }

    /// Takes out a kept reservation that is due or may move, so that the job is placed anew.
    pub(super) fn attempt(
        &mut self,
        entry: &mut Waiting,
        progress: &Progress,
        now: Time,
    ) -> Attempt {
        if self.settings.keeps_reservations
            && let Some(kept) = self.reservations.remove(&entry.key)
        {
            if kept.due > Some(now) && !progress.compresses {
                self.reservations.insert(entry.key, kept);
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
        self.settings.discipline.attempt(&entry.job, &progress.pass)
    }

    pub(super) fn place(
        &mut self,
        entry: &Waiting,
        request: &Request,
        now: Time,
        if_busy: IfBusy,
    ) -> (Outcome, Effort) {
        let duration = entry.duration();
        let Some(plan) = &mut self.floating else {
            let outcome = match self.matcher.place(request, now, duration, if_busy) {
                None => Outcome::Busy,
                Some(grant) if grant.start() == now => Outcome::Allocated(grant.into_holding()),
                Some(grant) => {
                    self.reservations
                        .insert(entry.key, Reservation::new(Claim::Pinned(grant), now));
                    Outcome::Reserved
                }
            };
            return (outcome, self.matcher.effort());
        };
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
            } else if self.matcher.is_unused(Place::ROOT) {
                // No job is in its way, so it waits for nodes that are down, and that has no date.
                return (Outcome::Busy, effort);
            }
        }
        let Some(window) = (if_busy == IfBusy::Reserve)
            .then(|| plan.reserve(now, duration, &counts))
            .flatten()
        else {
            return (Outcome::Busy, effort);
        };
        self.reservations.insert(
            entry.key,
            Reservation::new(Claim::Floating(window, counts), now),
        );
        (Outcome::Reserved, effort)
    }

    pub(super) fn give_up(&mut self, reservation: Reservation) {
        match (reservation.claim, &mut self.floating) {
            (Claim::Pinned(grant), _) => self.matcher.cancel(grant),
            (Claim::Floating(window, counts), Some(plan)) => plan.unbook(window, &counts),
            (Claim::Floating(..), None) => unreachable!("only a floating plan makes these"),
        }
    }
}
