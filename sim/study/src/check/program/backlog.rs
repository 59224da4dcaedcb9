//! Turns a stream of jobs into commands that keep a machine busy, with the clock held at zero.

use std::collections::VecDeque;

use crate::external::Script;

/// Each job is allocated or else reserved, and the oldest are cancelled to make room. No command
/// depends on an answer, so every scheduler gets the same ones.
pub(super) struct Backlog<'a> {
    pub(super) script: &'a mut Script,
    /// How many more cores the live jobs may ask for.
    room: f64,
    /// The id and the cores of each.
    live: VecDeque<(usize, f64)>,
}

impl Backlog<'_> {
    /// With more `cores` than the machine has, the rest of the jobs hold reservations.
    pub(super) fn new(script: &mut Script, cores: f64) -> Backlog<'_> {
        Backlog {
            script,
            room: cores,
            live: VecDeque::new(),
        }
    }

    pub(super) fn submit(&mut self, jobspec: &str, cores: f64) {
        while self.room < cores
            && let Some((oldest, its_cores)) = self.live.pop_front()
        {
            self.script.cancel(oldest);
            self.room += its_cores;
        }
        let job = self.script.submit("allocate_orelse_reserve", jobspec);
        self.live.push_back((job, cores));
        self.room -= cores;
    }
}
