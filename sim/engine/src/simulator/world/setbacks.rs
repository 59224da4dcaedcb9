//! Keeps a task from running if one that it comes after is not done.

use rustc_hash::FxHashMap;

use crate::simulator::jobs::{Fate, Rejection};

/// Each `Fate` here is that of the jobs which are skipped.
#[derive(Default)]
pub(super) struct Setbacks {
    /// By ordinal: the tasks that have ended, and are not done.
    not_done: FxHashMap<u64, Fate>,
    /// The first of them in order.
    first: Option<(u32, Fate)>,
    last_barrier: u32,
    /// By ordinal: the live jobs that will be skipped.
    skipped: FxHashMap<u32, Fate>,
}

impl Setbacks {
    /// Returns what that means for the jobs that come after it, if they are not to run.
    pub(super) fn note_end(&mut self, ordinal: u32, fate: Fate) -> Option<Fate> {
        let sequel = match fate {
            Fate::Completes => return None,
            // Another allocation may yet run them all.
            Fate::Unfinished => fate,
            _ => Fate::Rejected(Rejection::AfterNotDone),
        };
        self.not_done.insert(ordinal.into(), sequel);
        self.skipped.remove(&ordinal);
        if self.first.is_none_or(|(first, _)| ordinal < first) {
            self.first = Some((ordinal, sequel));
        }
        Some(sequel)
    }

    pub(super) fn note_submission(&mut self, ordinal: u32, after: &[u64], is_barrier: bool) {
        if is_barrier {
            self.last_barrier = ordinal;
        }
        self.pass_barrier(ordinal, self.last_barrier);
        for earlier in after {
            if let Some(&fate) = self.not_done.get(earlier) {
                self.skip(ordinal, fate);
            }
        }
    }

    pub(super) fn pass_barrier(&mut self, ordinal: u32, barrier: u32) {
        if let Some((_, fate)) = self.first.filter(|&(first, _)| first < barrier) {
            self.skip(ordinal, fate);
        }
    }

    /// A rejection stands, as more time would not help that job.
    pub(super) fn skip(&mut self, ordinal: u32, fate: Fate) {
        let known = self.skipped.entry(ordinal).or_insert(fate);
        if *known == Fate::Unfinished {
            *known = fate;
        }
    }

    /// That of a job which waits for nothing more, unless it may run.
    pub(super) fn fate_of(&self, ordinal: u32) -> Option<Fate> {
        self.skipped.get(&ordinal).copied()
    }
}
