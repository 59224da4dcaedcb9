//! One instance's queue in front of its matcher. A pass advances one decision at a time, so that
//! the engine can charge for each.

mod reservations;

use std::{cmp::Reverse, collections::VecDeque, sync::Arc};

use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

use super::{
    Attempt, Discipline, Pass, QueuePolicy, WaitingJob, floating::FloatingPlan, free_if_emptied,
};
use crate::{
    input::{Limit, named_enum},
    matcher::{Effort, Holding, IfBusy, Matcher, Request},
    time::{Delay, Time, Window},
};
use reservations::Reservation;

/// The engine's handle on a live job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct JobKey(pub(crate) u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Reservations {
    /// To particular resources, as in Fluxion.
    #[default]
    Pinned,
    /// Counts only, as in textbook backfilling.
    Floating,
}
named_enum!(Reservations, "kind of reservations", { Pinned => "pinned", Floating => "floating" });

/// Shared by all instances of a group.
pub(crate) struct QueueSettings {
    discipline: Arc<dyn Discipline>,
    keeps_reservations: bool,
    /// Whether only the head of the queue is ever tried.
    is_in_order: bool,
    backfills: bool,
    depth: Limit,
    reservations: Reservations,
}

impl QueueSettings {
    /// Fluxion's.
    pub(crate) const DEFAULT_DEPTH: Limit = Limit(32);

    pub(crate) fn new(
        policy: &QueuePolicy,
        (depth, reservation_depth): (Limit, Option<Limit>),
        reservations: Reservations,
    ) -> QueueSettings {
        QueueSettings {
            discipline: policy.discipline(reservation_depth),
            keeps_reservations: policy.keeps_reservations(),
            is_in_order: policy.is_in_order(),
            backfills: policy.backfills(),
            depth,
            reservations,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    priority: i64,
    /// Its place in the order of submission.
    pub(crate) ordinal: u32,
    pub(crate) key: JobKey,
    /// An index of the engine's requests.
    pub(crate) request: u32,
    pub(crate) job: WaitingJob,
}

impl Waiting {
    fn order(&self) -> (Reverse<i64>, u32) {
        (Reverse(self.priority), self.ordinal)
    }

    pub(crate) fn duration(&self) -> Delay {
        self.job.limit.unwrap_or(Delay::FOREVER)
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
    pass: Pass,
    /// Whether resources came free before it, so that kept reservations may move.
    compresses: bool,
    last_was_placed: bool,
}

pub(crate) struct Scheduler {
    pub(crate) matcher: Matcher,
    settings: Arc<QueueSettings>,
    /// Whether children hold resources here, for a time that nobody knows.
    has_children: bool,
    waiting: VecDeque<Waiting>,
    reservations: FxHashMap<JobKey, Reservation>,
    floating: Option<Box<FloatingPlan>>,
    progress: Option<Progress>,
    /// Whether anything has happened that the pass under way, if any, may have missed.
    needs_pass: bool,
    has_freed: bool,
}

impl Scheduler {
    /// Counts cannot say which children a job needs, so a parent's reservations are always pinned.
    pub(crate) fn new(
        matcher: Matcher,
        settings: Arc<QueueSettings>,
        has_children: bool,
    ) -> Scheduler {
        let floats = settings.reservations == Reservations::Floating && !has_children;
        Scheduler {
            floating: floats.then(|| Box::new(FloatingPlan::new(&matcher))),
            matcher,
            settings,
            has_children,
            waiting: VecDeque::new(),
            reservations: FxHashMap::default(),
            progress: None,
            needs_pass: false,
            has_freed: false,
        }
    }

    pub(crate) fn waiting(&self) -> &VecDeque<Waiting> {
        &self.waiting
    }

    pub(crate) fn has_pass_to_make(&self) -> bool {
        (self.needs_pass || self.progress.is_some()) && !self.waiting.is_empty()
    }

    /// Fetches what the next pass will read first, and returns the job at the head.
    pub(crate) fn prefetch_next(&self) -> Option<JobKey> {
        prefetch_index(self.waiting.as_slices().0, 2);
        self.waiting.front().map(|head| head.key)
    }

    pub(crate) fn enqueue(&mut self, key: JobKey, ordinal: u32, request: u32, job: WaitingJob) {
        let entry = Waiting {
            priority: self.settings.discipline.priority(&job),
            ordinal,
            key,
            request,
            job,
        };
        let is_behind_head = self
            .waiting
            .front()
            .is_some_and(|head| head.order() < entry.order());
        self.needs_pass |= !(self.settings.is_in_order && is_behind_head);
        if self
            .waiting
            .back()
            .is_none_or(|last| last.order() < entry.order())
        {
            return self.waiting.push_back(entry);
        }
        let index = self
            .waiting
            .partition_point(|other| other.order() < entry.order());
        self.waiting.insert(index, entry);
        // No pass will reach a job that has been pushed past the queue depth.
        let pushed_out = self.waiting.get(self.settings.depth.0 as usize);
        if let Some(reservation) = pushed_out.and_then(|entry| self.reservations.remove(&entry.key))
        {
            self.give_up(reservation);
        }
        self.restart_pass_if_beyond(index);
    }

    /// Takes a job out of the queue, by its position there.
    pub(crate) fn withdraw(&mut self, index: usize) -> Option<Waiting> {
        let entry = self.waiting.remove(index)?;
        if let Some(reservation) = self.reservations.remove(&entry.key) {
            self.give_up(reservation);
        }
        self.restart_pass_if_beyond(index);
        self.resources_changed();
        Some(entry)
    }

    /// The position of a job that was enqueued with these values.
    pub(crate) fn position(&self, ordinal: u32, job: &WaitingJob) -> Option<usize> {
        let order = (Reverse(self.settings.discipline.priority(job)), ordinal);
        let found = self
            .waiting
            .binary_search_by_key(&order, Waiting::order)
            .ok();
        // A policy of the user's need not give the same priority twice.
        found.or_else(|| {
            self.waiting
                .iter()
                .position(|entry| entry.ordinal == ordinal)
        })
    }

    pub(crate) fn release(&mut self, holding: Holding) {
        if let Some(plan) = &mut self.floating {
            let counts = plan.counts_of(&self.matcher, self.matcher.selection(&holding));
            plan.unbook(self.matcher.planned_window(&holding), &counts);
        }
        self.matcher.release(holding);
        self.resources_changed();
    }

    /// Asks for a pass that may move reservations.
    pub(crate) fn resources_changed(&mut self) {
        (self.needs_pass, self.has_freed) = (true, true);
    }

    /// Asks for a pass that leaves kept reservations where they are, unless they are due.
    pub(crate) fn ask_for_pass(&mut self) {
        self.needs_pass = true;
    }

    /// Makes the next decision, or returns `None` if there is none to make until something
    /// happens. Jobs submitted after ordinal `youngest` are not tried.
    pub(crate) fn step(
        &mut self,
        now: Time,
        requests: &[Request],
        youngest: u32,
    ) -> Option<Decision> {
        loop {
            let mut progress = self.progress.take().or_else(|| self.begin_pass())?;
            let Some((entry, if_busy)) = self.next_to_try(&mut progress, now, requests, youngest)
            else {
                continue;
            };
            let skipped = progress.pass.skipped;
            let (outcome, effort) =
                self.place(&entry, &requests[entry.request as usize], now, if_busy);
            progress.last_was_placed = !matches!(outcome, Outcome::Busy);
            match outcome {
                Outcome::Allocated(_) => {
                    match skipped {
                        0 => self.waiting.pop_front(),
                        _ => self.waiting.remove(skipped),
                    };
                    free_if_emptied(&mut self.waiting);
                    progress.pass.started += 1;
                }
                Outcome::Reserved => {
                    progress.pass.skipped += 1;
                    progress.pass.reserved += 1;
                }
                Outcome::Busy => progress.pass.skipped += 1,
            }
            // A job that waits for children to exit has no reservation to protect it.
            let is_exposed =
                self.has_children && if_busy == IfBusy::Reserve && !progress.last_was_placed;
            let is_blocked = self.settings.is_in_order && !progress.last_was_placed;
            self.progress = (!is_exposed && !is_blocked).then_some(progress);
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
        progress: &mut Progress,
        now: Time,
        requests: &[Request],
        youngest: u32,
    ) -> Option<(Waiting, IfBusy)> {
        // A kept reservation that is given up on the way can free more.
        let is_steady = !self.settings.keeps_reservations;
        let plan = self.floating.as_mut().filter(|_| is_steady);
        let free_now = plan.map(|plan| plan.free_at(now));
        loop {
            let Pass {
                started, skipped, ..
            } = progress.pass;
            let mut entry = *self
                .waiting
                .get(skipped)
                .filter(|entry| entry.ordinal <= youngest)?;
            if started + skipped >= self.settings.depth.0 as usize {
                // Fluxion's rule (cases `*-q4`). Without a start, a repeat would change nothing.
                self.needs_pass |= progress.last_was_placed && started > 0;
                return None;
            }
            progress.last_was_placed = match self.attempt(&mut entry, progress, now) {
                Attempt::EndPass => return None,
                Attempt::Skip => self.reservations.contains_key(&entry.key),
                Attempt::StartOrReserve => return Some((entry, IfBusy::Reserve)),
                Attempt::Start => {
                    let Some((plan, free_now)) = self.floating.as_mut().zip(free_now.as_ref())
                    else {
                        return Some((entry, IfBusy::Fail));
                    };
                    // A policy of the user's is asked about each job, and ours would only repeat itself.
                    let left = self.settings.depth.0 as usize - started - skipped;
                    let is_misfit = |entry: &&Waiting| {
                        let request = (entry.request, &requests[entry.request as usize]);
                        let window = Window::new(now, entry.duration());
                        entry.ordinal <= youngest
                            && !plan.admits(&self.matcher, request, window, free_now)
                    };
                    let coming = self
                        .waiting
                        .range(skipped..)
                        .take(if self.settings.backfills { left } else { 1 });
                    let Some(more) = coming.take_while(is_misfit).count().checked_sub(1) else {
                        return Some((entry, IfBusy::Fail));
                    };
                    progress.pass.skipped += more;
                    false
                }
            };
            progress.pass.skipped += 1;
        }
    }

    fn begin_pass(&mut self) -> Option<Progress> {
        if !std::mem::take(&mut self.needs_pass) {
            return None;
        }
        if !self.settings.keeps_reservations {
            self.drop_reservations();
        }
        Some(Progress {
            pass: Pass::default(),
            compresses: std::mem::take(&mut self.has_freed),
            last_was_placed: false,
        })
    }

    /// The queue has changed at `index`. A pass that has gone by there starts again.
    fn restart_pass_if_beyond(&mut self, index: usize) {
        let is_beyond = |progress: &mut Progress| index < progress.pass.skipped;
        if let Some(abandoned) = self.progress.take_if(is_beyond) {
            self.has_freed |= abandoned.compresses;
            self.needs_pass = true;
        }
    }
}
