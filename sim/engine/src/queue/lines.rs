//! A line of waiting jobs for each partition, so that a full partition holds up no other.
//!
//! The scheduler works on one line at a time, whose jobs are in [`WaitingJobs`]. The others lie here.

use std::{mem::swap, sync::Arc};

use hiersim_resource::machine::{Partition, Site};

use super::{Pass, WaitingJob, entry::Order, sorted_jobs::SortedJobs, waiting::WaitingJobs};

pub(super) struct Lines {
    site: Arc<Site>,
    /// Partitions that have the same nodes share one.
    pub(super) all: Vec<Line>,
    /// The line whose jobs and place in the pass are out on loan.
    current: usize,
    /// By a job's label: its line.
    by_label: Vec<(Option<&'static str>, usize)>,
}

#[derive(Default)]
pub(super) struct Line {
    partition: Partition,
    /// The other lines that have some of its nodes.
    rivals: Vec<usize>,
    pub(super) pending: SortedJobs,
    pub(super) aside: Option<Box<SortedJobs>>,
    place: PlaceInPass,
}

/// How far the pass under way has come in one line.
#[derive(Default)]
pub(super) struct PlaceInPass {
    pub(super) pass: Pass,
    pub(super) last_was_placed: bool,
    /// Whether the pass is to look at no more of its jobs.
    pub(super) is_finished: bool,
    /// Whether it has finished at a job that has no reservation to protect its nodes.
    pub(super) is_exposed: bool,
}

impl PlaceInPass {
    /// The rule of `fcfs`: a job that stays waiting ends the pass for all behind it.
    pub(super) fn is_blocked(&self, is_in_order: bool) -> bool {
        is_in_order && self.pass.skipped > 0
    }
}

impl Lines {
    pub(super) fn new(site: Arc<Site>) -> Lines {
        Lines {
            site,
            all: Vec::new(),
            current: 0,
            by_label: Vec::new(),
        }
    }

    fn line_for(&mut self, label: Option<&'static str>) -> usize {
        if let Some(&(_, line)) = self.by_label.iter().find(|(known, _)| *known == label) {
            return line;
        }
        let named = self.site.partition(label.unwrap_or_default());
        let partition = named.unwrap_or_else(|_| self.site.whole());
        let new = self.all.len();
        let line = (self.all.iter()).position(|line| line.partition == partition);
        if line.is_none() {
            let mut rivals = Vec::new();
            for (index, other) in self.all.iter_mut().enumerate() {
                if other.partition.overlaps(&partition) {
                    other.rivals.push(new);
                    rivals.push(index);
                }
            }
            self.all.push(Line {
                partition,
                rivals,
                ..Line::default()
            });
        }
        self.by_label.push((label, line.unwrap_or(new)));
        line.unwrap_or(new)
    }

    /// The line whose next job comes first. Under `fcfs`, a job that stays waiting also ends the
    /// pass for later jobs that could take its nodes, as an exposed one does under any policy.
    fn next_in_pass(&mut self, is_in_order: bool) -> Option<usize> {
        let is_stuck = |line: &Line| line.place.is_finished || line.place.is_blocked(is_in_order);
        loop {
            let open = (self.all.iter_mut().enumerate()).filter(|(_, line)| !is_stuck(line));
            let (_, next) =
                (open.filter_map(|(index, line)| Some((line.next_order()?, index)))).min()?;
            let bars = |line: &Line| line.place.is_exposed || (is_in_order && is_stuck(line));
            if !(self.all[next].rivals.iter()).any(|&rival| bars(&self.all[rival])) {
                return Some(next);
            }
            let place = &mut self.all[next].place;
            (place.is_finished, place.is_exposed) = (true, true);
        }
    }
}

impl Line {
    fn next_order(&mut self) -> Option<Order> {
        let skipped = self.place.pass.skipped;
        Some(self.pending.first(skipped + 1).get(skipped)?.order())
    }
}

/// `place` is that of the current line, and changes with it.
impl WaitingJobs {
    pub(super) fn line_count(&self) -> usize {
        self.lines
            .as_ref()
            .map_or(1, |lines| lines.all.len().max(1))
    }

    pub(super) fn current_line(&self) -> usize {
        self.lines.as_ref().map_or(0, |lines| lines.current)
    }

    pub(super) fn turn_to_line_of(&mut self, job: &WaitingJob, place: &mut PlaceInPass) {
        if let Some(lines) = &mut self.lines {
            let line = lines.line_for(job.labels.queue());
            self.turn_to(line, place);
        }
    }

    pub(super) fn turn_to(&mut self, line: usize, place: &mut PlaceInPass) {
        let current = self.current_line();
        if line != current {
            self.exchange_with(current, place);
            self.exchange_with(line, place);
        }
    }

    /// Returns whether the pass has a job left to look at in any line.
    pub(super) fn turn_to_next_in_pass(
        &mut self,
        is_in_order: bool,
        place: &mut PlaceInPass,
    ) -> bool {
        let current = self.current_line();
        self.exchange_with(current, place);
        let next = (self.lines.as_mut()).and_then(|lines| lines.next_in_pass(is_in_order));
        self.exchange_with(next.unwrap_or(current), place);
        next.is_some()
    }

    pub(super) fn rewind_lines(&mut self) {
        for line in self.lines.iter_mut().flat_map(|lines| &mut lines.all) {
            line.place = PlaceInPass::default();
        }
    }

    /// Puts the current line back, or takes out one that is to be current.
    fn exchange_with(&mut self, line: usize, place: &mut PlaceInPass) {
        if let Some(lines) = &mut self.lines {
            lines.current = line;
            let line = &mut lines.all[line];
            swap(&mut self.pending, &mut line.pending);
            swap(&mut self.aside, &mut line.aside);
            swap(place, &mut line.place);
        }
    }
}
