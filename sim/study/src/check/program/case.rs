//! One case for another program, and what is measured of it.

use std::{cmp::Reverse, collections::BTreeMap};

use hiersim_base::time::Time;

use crate::{
    Cancellation,
    check::{
        baseline::SavedCase,
        case::{Measures, VISITS},
        schedule::Schedule,
    },
    external::{Answer, Attempt, Instructions, Program, Script},
};

pub(super) const CANCEL_VISITS: &str = "cancel_visits";
pub(super) const INSTRUCTIONS: &str = "instructions";
pub(super) const PEAK_MEMORY: &str = "peak_memory_mb";
/// The setting of a saved case that holds the hash of its files.
pub(super) const FILES: &str = "files";
/// A baseline keeps the instructions of this many functions, which in Fluxion is about nine tenths of them.
pub(super) const FUNCTIONS_KEPT: usize = 100;

pub(crate) struct ProgramCase {
    pub(super) name: String,
    pub(super) settings: BTreeMap<String, String>,
    pub(crate) script: Script,
    /// All that the program does besides the work in question. Its cost is taken off.
    pub(super) start: Script,
    /// The name of the same case at a smaller size.
    pub(super) smaller: Option<String>,
    /// Whether it is long enough for its wall time to mean anything.
    pub(super) is_timed: bool,
    pub(crate) words_for: fn(&Answer) -> String,
}

pub(super) struct Observation {
    pub(super) case: SavedCase,
    pub(super) schedule: Schedule,
    /// The matches that got resources, and those that did not.
    pub(super) placed: usize,
    pub(super) unplaced: usize,
}

/// The peaks of a case and of its start, in MB.
pub(super) type Peaks = [f64; 2];

impl ProgramCase {
    /// Its script has no commands yet.
    pub(crate) fn new(name: String, start: Script) -> ProgramCase {
        ProgramCase {
            name,
            settings: BTreeMap::new(),
            script: start.clone(),
            start,
            smaller: None,
            is_timed: true,
            words_for: Answer::in_words,
        }
    }

    pub(super) fn observe(
        &self,
        program: &Program,
        counts_instructions: bool,
        cancellation: &Cancellation,
    ) -> Attempt<Observation> {
        let (mut schedule, mut placed, mut unplaced) = (Schedule::default(), 0, 0);
        let mut last_job = "0".to_owned();
        let mut take = |answer: Answer| {
            let words = (self.words_for)(&answer);
            match answer.job {
                Some(job) => {
                    *answer.start.map_or(&mut unplaced, |_| &mut placed) += 1;
                    schedule.push(Time::ZERO, &job, words);
                    last_job = job;
                }
                None => schedule.push(Time::ZERO, format!("a query after {last_job}"), words),
            }
        };
        let start = attempt!(program.observe(&self.start, &mut drop, cancellation));
        let usage = attempt!(program.observe(&self.script, &mut take, cancellation));
        let memory = |bytes: Option<u64>| {
            Measures::from_iter(bytes.map(|it| (PEAK_MEMORY.to_owned(), megabytes(it))))
        };
        let mut case = SavedCase {
            name: self.name.clone(),
            settings: self.settings.clone(),
            measures: memory(usage.peak_memory_bytes),
            start: memory(start.peak_memory_bytes),
            schedule: schedule.fingerprint(),
            placements: schedule.fates(),
            ..SavedCase::default()
        };
        (case.settings).insert(FILES.to_owned(), self.script.short_hash());
        for (measure, count) in [
            (VISITS, usage.counts.match_visits),
            (CANCEL_VISITS, usage.counts.cancel_visits),
        ] {
            (case.measures).extend(count.map(|count| (measure.to_owned(), count as f64)));
        }
        if counts_instructions {
            let start = attempt!(program.count_instructions(&self.start, cancellation));
            let whole = attempt!(program.count_instructions(&self.script, cancellation));
            record_instructions(&mut case, &start, whole);
        }
        Ok(Ok(Observation {
            case,
            schedule,
            placed,
            unplaced,
        }))
    }

    /// For a program whose memory is measured.
    pub(super) fn peaks(&self, program: &Program, cancellation: &Cancellation) -> Attempt<Peaks> {
        let start = attempt!(program.observe(&self.start, &mut drop, cancellation));
        let whole = attempt!(program.observe(&self.script, &mut drop, cancellation));
        Ok(Ok(
            [whole, start].map(|run| run.peak_memory_bytes.map_or(0.0, megabytes))
        ))
    }
}

fn megabytes(bytes: u64) -> f64 {
    (bytes as f64 / 1e5).round() / 10.0
}

fn record_instructions(case: &mut SavedCase, start: &Instructions, whole: Instructions) {
    let total = |counts: &Instructions| counts.values().map(|&count| count as f64).sum::<f64>();
    let beyond_start = (total(&whole) - total(start)).max(0.0);
    case.start.insert(INSTRUCTIONS.to_owned(), total(start));
    case.measures.insert(INSTRUCTIONS.to_owned(), beyond_start);
    let mut functions = Vec::from_iter(whole);
    for (function, count) in &mut functions {
        *count = count.saturating_sub(start.get(function).copied().unwrap_or(0));
    }
    functions.retain(|&(_, count)| count > 0);
    functions.sort_by_key(|&(_, count)| Reverse(count));
    case.functions = functions.into_iter().take(FUNCTIONS_KEPT).collect();
}
