//! One job's events (RFC 21), and which of the time between them is a cost of Flux.
//!
//! These are not: the wait for a dependency or a begin time, for a priority, and under a hold; a
//! site's prolog and epilog; and time in which the whole queue stands still.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::fit::median;

/// A scheduler that has a reason to act, and does not for this long, is not slow but stopped.
const LONGEST_DECISION_S: f64 = 10.0;
/// So is one that takes this many times as long as usual, and longer than `SHORTEST_STALL_S`.
const STALL_FACTOR: f64 = 50.0;
const SHORTEST_STALL_S: f64 = 0.5;

#[derive(Deserialize)]
pub(super) struct Event {
    timestamp: f64,
    pub(super) name: String,
    #[serde(default)]
    context: Value,
}

impl Event {
    pub(super) fn new(timestamp: f64, name: &str) -> Event {
        Event {
            timestamp,
            name: name.to_owned(),
            context: Value::Null,
        }
    }

    /// As `flux job eventlog` prints it by default. Only whole numbers of the context are kept.
    pub(super) fn from_text(line: &str) -> Option<Event> {
        let mut words = line.split_whitespace();
        let timestamp = words
            .next()?
            .parse()
            .ok()
            .filter(|time: &f64| time.is_finite())?;
        let name = words
            .next()
            .filter(|name| name.starts_with(char::is_alphabetic))?;
        let numbers = words.filter_map(|word| {
            let (key, value) = word.split_once('=')?;
            Some((key, json!(value.parse::<u64>().ok()?)))
        });
        Some(Event {
            timestamp,
            name: name.to_owned(),
            context: numbers.collect(),
        })
    }
}

/// The first and the last of some events.
#[derive(Clone, Copy, Default)]
struct Interval {
    from: Option<f64>,
    to: Option<f64>,
}

impl Interval {
    /// The length of its part within `from..to`.
    fn within(self, from: f64, to: f64) -> f64 {
        let ends = self.from.zip(self.to);
        ends.map_or(0.0, |ends| (ends.1.min(to) - ends.0.max(from)).max(0.0))
    }
}

#[derive(Default)]
pub(super) struct JobHistory {
    submit: Option<f64>,
    validate: Option<f64>,
    depend: Option<f64>,
    priority: Option<f64>,
    alloc: Option<f64>,
    start: Option<f64>,
    finish: Option<f64>,
    clean: Option<f64>,
    /// A begin time is a dependency too.
    dependencies: Interval,
    prolog: Interval,
    epilog: Interval,
    is_held: bool,
    /// When it last came off hold, or its instance came back from a restart.
    let_go: Option<f64>,
    /// Unknown without the journal.
    pub(super) cores: u64,
    pub(super) is_mock: bool,
}

impl JobHistory {
    pub(super) fn note(&mut self, event: &Event) {
        let time = event.timestamp;
        // Urgency 0 holds a job, and so does a plugin that gives it priority 0.
        let rank = match &*event.name {
            "submit" | "urgency" => event.context["urgency"].as_u64(),
            "priority" => event.context["priority"].as_u64(),
            _ => None,
        };
        if self.alloc.is_none() {
            let was_held = self.is_held;
            self.is_held = rank.map_or(was_held, |rank| rank == 0);
            if (was_held && !self.is_held) || event.name == "flux-restart" {
                self.let_go = Some(time);
            }
        }
        let first = match &*event.name {
            "submit" => &mut self.submit,
            "validate" => &mut self.validate,
            "depend" => &mut self.depend,
            "priority" => &mut self.priority,
            "alloc" => &mut self.alloc,
            "start" => &mut self.start,
            "finish" => &mut self.finish,
            "clean" => &mut self.clean,
            "dependency-add" => &mut self.dependencies.from,
            "prolog-start" => &mut self.prolog.from,
            "epilog-start" => &mut self.epilog.from,
            "dependency-remove" => return self.dependencies.to = Some(time),
            "prolog-finish" => return self.prolog.to = Some(time),
            "epilog-finish" => return self.epilog.to = Some(time),
            _ => return,
        };
        first.get_or_insert(time);
    }

    /// `None` unless it ran from `submit` to `clean`.
    pub(super) fn times(&self) -> Option<JobTimes> {
        let steps = [
            self.submit?,
            self.priority?,
            self.alloc?,
            self.start?,
            self.finish?,
            self.clean?,
        ];
        let [submit, priority, alloc, start, finish, clean] = steps;
        if !steps.is_sorted() {
            return None;
        }
        let ingested = self.depend.unwrap_or(priority).clamp(submit, priority);
        let blocked = self
            .dependencies
            .within(self.validate.unwrap_or(submit), ingested);
        Some(JobTimes {
            submit,
            ingest: ingested - submit - blocked,
            eligible: self.let_go.unwrap_or(priority).clamp(priority, alloc),
            alloc,
            launch: start - alloc - self.prolog.within(alloc, start),
            release: clean - finish - self.epilog.within(finish, clean),
            clean,
            cores: self.cores.max(1),
        })
    }
}

/// Instants and lengths, in seconds.
#[derive(Clone, Copy)]
pub(super) struct JobTimes {
    pub(super) submit: f64,
    pub(super) ingest: f64,
    /// From when only the scheduler and the other jobs kept it waiting.
    eligible: f64,
    pub(super) alloc: f64,
    pub(super) launch: f64,
    pub(super) release: f64,
    pub(super) clean: f64,
    pub(super) cores: u64,
}

impl JobTimes {
    /// When a job that nothing held back would have been submitted, to be eligible as this one was.
    pub(super) fn arrival(&self) -> f64 {
        self.eligible - self.ingest
    }

    /// A busy job manager takes some milliseconds to give a priority.
    pub(super) fn is_held_back(&self) -> bool {
        self.arrival() - self.submit > 0.05
    }

    /// With the prolog and the epilog, in which it holds its cores too.
    pub(super) fn runtime(&self) -> f64 {
        (self.clean - self.alloc - self.launch - self.release).max(0.0)
    }
}

/// Counts the times that the queue stood still, which no job's events record. If it ever did,
/// nobody's wait can be trusted, and each job becomes eligible only as it is allocated.
pub(super) fn after_stalls(jobs: &mut [JobTimes]) -> usize {
    // A scheduler acts when a job arrives, when one ends, and when it has placed the one before.
    let mut cleans: Vec<f64> = jobs.iter().map(|job| job.clean).collect();
    cleans.sort_by(f64::total_cmp);
    jobs.sort_by(|a, b| a.alloc.total_cmp(&b.alloc));
    let decision = |(at, job): (usize, &JobTimes)| {
        let ended = cleans[..cleans.partition_point(|&clean| clean <= job.alloc)].last();
        let before = jobs[..at].last().map(|job| &job.alloc);
        job.alloc
            - ended
                .into_iter()
                .chain(before)
                .fold(job.eligible, |latest, &time| latest.max(time))
    };
    let decisions: Vec<f64> = jobs.iter().enumerate().map(decision).collect();
    let longest = (STALL_FACTOR * median(&decisions)).clamp(SHORTEST_STALL_S, LONGEST_DECISION_S);
    let stalls = decisions
        .iter()
        .filter(|&&seconds| seconds > longest)
        .count();
    if stalls > 0 {
        jobs.iter_mut().for_each(|job| job.eligible = job.alloc);
    }
    stalls
}
