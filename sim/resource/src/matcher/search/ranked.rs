//! The fast traversal for `locality` and `variation`. A vertex's score under either does not depend
//! on what is free, so the top level's candidates can be tested best first. Beneath each of them,
//! the plain scoring walk chooses.
//!
//! Without this walk, `growth/locality` of `benches/whole_runs.py` takes over ten times as long.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

use super::{
    exhaustive::{Candidate, Walk},
    index::Ranking,
    probe::Probe,
};
use crate::matcher::{graph::Place, policy::Scoring, selection::Choice};

pub(super) struct RankedWalk<'a, 'w> {
    probe: Probe<'a>,
    walk: &'w mut Walk<'a>,
    ranking: &'a Ranking,
    /// The ranks that are known to offer nothing.
    known_unusable: &'a [u64],
    /// Takes those that prove to, if the probe asks for them.
    unusable: &'w mut Vec<Place>,
    chosen: Vec<Candidate>,
    /// The size that is still to be found.
    missing: u64,
}

impl<'a, 'w> RankedWalk<'a, 'w> {
    /// `None` unless the index has a ranking that serves the request under such a policy.
    pub(super) fn new(
        probe: Probe<'a>,
        walk: &'w mut Walk<'a>,
        unusable: &'w mut Vec<Place>,
    ) -> Option<Self> {
        let (matcher, request) = (probe.matcher, probe.request);
        let index = (matcher.index.as_ref()).filter(|_| matcher.fast_scoring.is_none())?;
        let (ranking, entry) = index.ranking(request)?;
        Some(RankedWalk {
            probe,
            walk,
            ranking,
            known_unusable: index.unusable(request),
            unusable,
            chosen: Vec::new(),
            missing: request.entries[entry].count.largest(),
        })
    }

    pub(super) fn search(mut self) -> Option<Vec<Choice>> {
        let mut ranks = 0..self.ranking.places.len();
        while self.missing > 0 && !ranks.is_empty() {
            if let Scoring::Locality = self.probe.matcher.policy.scoring() {
                self.take_from_best_run(&mut ranks);
            } else if let Some((_, candidate)) = self.next_candidate(&mut ranks) {
                self.take(candidate);
            }
        }
        self.walk.fill(&self.probe.request.top, vec![self.chosen])
    }

    /// They come best first, so their scores have no more to say.
    fn take(&mut self, candidate: Candidate) {
        self.missing = self.missing.saturating_sub(candidate.size);
        self.chosen.push(Candidate {
            score: 0,
            ..candidate
        });
    }

    /// `locality` treats candidates with consecutive ids as equals, which go in walk order.
    fn take_from_best_run(&mut self, ranks: &mut Range<usize>) {
        let (Probe { catalog, graph, .. }, places) = (self.probe, &self.ranking.places);
        let id_of = |place: Place| catalog.machine.id(graph.vertex(place));
        // For each id of the run: its next candidate, and the ranks after that with the same id.
        let mut ids: Vec<(Option<Candidate>, Range<usize>)> = Vec::new();
        let (mut turns, mut last_id) = (BinaryHeap::new(), None);
        let mut ahead = ranks.clone();
        while let Some((place, candidate)) = self.next_candidate(&mut ahead)
            && last_id.is_none_or(|last| last == id_of(place) + 1)
        {
            let has_same_id = |&other: &Place| id_of(other) == id_of(place);
            let later = &places[ahead.clone()];
            let alike = if later.first().is_some_and(has_same_id) {
                later.partition_point(has_same_id)
            } else {
                0
            };
            turns.push(Reverse((place, ids.len())));
            ids.push((Some(candidate), ahead.start..ahead.start + alike));
            ahead.start += alike;
            (ranks.start, last_id) = (ahead.start, Some(id_of(place)));
        }
        if ids.is_empty() {
            ranks.start = ranks.end;
        }
        while self.missing > 0
            && let Some(Reverse((_, number))) = turns.pop()
        {
            let (next, later) = &mut ids[number];
            self.take(next.take().expect("an id with a turn has a candidate"));
            if self.missing > 0
                && let Some((place, candidate)) = self.next_candidate(later)
            {
                *next = Some(candidate);
                turns.push(Reverse((place, number)));
            }
        }
    }

    /// Uses up the ranks as far as the first that is a candidate.
    fn next_candidate(&mut self, ranks: &mut Range<usize>) -> Option<(Place, Candidate)> {
        let (probe, top) = (self.probe, self.probe.request.top.start);
        let only_open = probe.skips_closed(&probe.request.entries[top]);
        loop {
            if only_open {
                let open = (self.ranking.open).first_outside(ranks.start, self.known_unusable);
                ranks.start = open.map_or(ranks.end, |rank| rank.min(ranks.end));
            }
            let place = self.ranking.places[ranks.next()?];
            if (probe.graph.ancestors(place)).any(|above| probe.obstacle(above, None).is_some()) {
                continue;
            }
            self.walk.visits.seen += 1;
            if let Some(candidate) = self.walk.candidate(place, top) {
                return Some((place, candidate));
            } else if only_open && probe.notes_unusable && probe.graph.branch(place).is_some() {
                self.unusable.push(place);
            }
        }
    }
}
