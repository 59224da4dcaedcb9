//! Job eventlogs (RFC 21) and the job manager's journal, replayed through one instance.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Evidence, Measure, Reading, Trial,
    trial::{Experiment, Run},
};
use crate::{
    engine::Simulation,
    input::{InputError, Source, parser_error},
    jobspec::IdSet,
    machine::Machine,
    workload::Workload,
};

fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default()
}

pub(super) fn is_journal(beginning: &str) -> bool {
    first_line(beginning).starts_with('{') && first_line(beginning).contains("\"events\"")
}

pub(super) fn is_eventlog(beginning: &str) -> bool {
    let line = first_line(beginning);
    (line.starts_with('{') && line.contains("\"timestamp\"")) || Event::from_text(line).is_some()
}

#[derive(Deserialize)]
struct Event {
    timestamp: f64,
    name: String,
}

impl Event {
    /// As `flux job eventlog` prints it by default.
    fn from_text(line: &str) -> Option<Event> {
        let mut words = line.split_whitespace();
        let timestamp = words
            .next()?
            .parse()
            .ok()
            .filter(|time: &f64| time.is_finite())?;
        let name = words
            .next()
            .filter(|name| name.starts_with(char::is_alphabetic))?;
        let name = name.to_owned();
        Some(Event { timestamp, name })
    }
}

/// A line of the journal. A job that was live while it was saved has several.
#[derive(Deserialize)]
struct Entry {
    id: i128,
    events: Vec<Event>,
    #[serde(default)]
    jobspec: Value,
    #[serde(default, rename = "R")]
    resources: Value,
}

const STEPS: [&str; 6] = ["submit", "priority", "alloc", "start", "finish", "clean"];
const SUBMIT: usize = 0;
const QUEUED: usize = 1;
const ALLOC: usize = 2;
const START: usize = 3;
const FINISH: usize = 4;
const CLEAN: usize = 5;
/// Fewer jobs than this show how long a stage takes, and not how many it can serve in a second.
const FEW_JOBS: usize = 32;

/// The time of each of `STEPS`, and the cores held.
type Life = ([f64; 6], u64);

#[derive(Default)]
struct Job {
    /// The time of each of `STEPS`.
    times: [Option<f64>; 6],
    /// Unknown without the journal.
    cores: u64,
    is_mock: bool,
}

impl Job {
    fn note(&mut self, event: &Event) {
        if let Some(step) = STEPS.iter().position(|&step| step == event.name) {
            self.times[step].get_or_insert(event.timestamp);
        }
    }

    fn whole_life(&self) -> Option<Life> {
        let times = self.times.map(|time| time.unwrap_or(f64::NAN));
        times.is_sorted().then_some((times, self.cores.max(1)))
    }
}

#[derive(Default)]
pub(super) struct Log {
    /// By id in a journal, and otherwise in the order read.
    jobs: BTreeMap<i128, Job>,
}

impl Log {
    pub(super) fn read(&mut self, source: &Source) -> Result<(), InputError> {
        let (mut lines, mut open) = (source.lines()?, None);
        while let Some(line) = lines.next_line()? {
            let read = match line.trim() {
                "" => Ok(()),
                line if is_journal(line) => parse(line).and_then(|entry| self.add_entry(&entry)),
                line => (Event::from_text(line).map_or_else(|| parse(line), Ok)).map(|event| {
                    if event.name == STEPS[SUBMIT] || open.is_none() {
                        open = Some(self.jobs.len() as i128);
                    }
                    self.jobs.entry(open.unwrap_or(0)).or_default().note(&event);
                }),
            };
            read.map_err(|error| lines.locate(error))?;
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: &Entry) -> Result<(), InputError> {
        // An entry without events marks the end of the backlog.
        if entry.events.is_empty() {
            return Ok(());
        }
        let job = self.jobs.entry(entry.id).or_default();
        entry.events.iter().for_each(|event| job.note(event));
        job.is_mock |= entry
            .jobspec
            .pointer("/attributes/system/exec/test")
            .is_some();
        if let Some(parts) = entry.resources["execution"]["R_lite"].as_array() {
            let count = |set: &Value| -> Result<u64, InputError> {
                let set: IdSet = set.as_str().unwrap_or("0").parse()?;
                let lengths = set.ranges().iter().map(|ids| ids.end() - ids.start());
                Ok(lengths.fold(0_u64, |sum, length| {
                    sum.saturating_add(length).saturating_add(1)
                }))
            };
            let cores = |part: &Value| -> Result<u64, InputError> {
                Ok(count(&part["rank"])?.saturating_mul(count(&part["children"]["core"])?))
            };
            job.cores = parts.iter().try_fold(0_u64, |sum, part| {
                cores(part).map(|n| sum.saturating_add(n))
            })?;
        }
        Ok(())
    }

    /// Jobs are submitted when they really were, and run for as long as they really did.
    pub(super) fn replay(
        self,
        name: &str,
        reading: &Reading,
        evidence: &mut Evidence,
    ) -> Result<(), InputError> {
        let lives: Vec<_> = self.jobs.values().filter_map(Job::whole_life).collect();
        if !self.jobs.is_empty() {
            let (ran, all) = (lives.len(), self.jobs.len());
            evidence.notes.push(format!(
                "{name}: {ran} of {all} jobs ran from submit to clean"
            ));
        }
        let Some(first) = lives
            .iter()
            .map(|(times, _)| times[SUBMIT])
            .reduce(f64::min)
        else {
            return Ok(());
        };
        let mut trace = "job_id,submit,runtime,cores\n".to_owned();
        for (id, ([submit, _, _, start, finish, _], cores)) in lives.iter().enumerate() {
            let (submit, runtime) = (submit - first, finish - start);
            let _cannot_fail = writeln!(trace, "{id},{submit:.9},{runtime:.9},{cores}");
        }
        let file = tempfile::NamedTempFile::new()
            .and_then(|file| std::fs::write(&file, trace).map(|()| file))
            .map_err(|cause| {
                let problem = format!("cannot write a temporary file: {cause}");
                InputError::new(problem, "set TMPDIR to a folder with room")
            })?;
        let just_enough = format!("node:1/core:{}", most_cores_at_once(&lives));
        let machine = Machine::load(reading.machine.as_ref().unwrap_or(&just_enough))?;
        let workload = Workload::load(&file.path().to_string_lossy())?;

        let cores = lives.iter().map(|&(_, cores)| cores).sum();
        let held = |from: usize, to: usize| {
            let spans = lives
                .iter()
                .map(|(times, cores)| (times[to] - times[from]) * *cores as f64);
            spans.sum::<f64>() / cores as f64
        };
        let since_submit = |step: usize| {
            let spans = lives.iter().map(|(times, _)| times[step] - times[SUBMIT]);
            spans.sum::<f64>() / lives.len() as f64
        };
        let last = lives
            .iter()
            .map(|(times, _)| times[CLEAN])
            .fold(first, f64::max);
        let is_mock = self
            .jobs
            .values()
            .all(|job| job.is_mock || job.whole_life().is_none());
        // Otherwise the jobs may have waited for others that are not in the log.
        let is_whole = reading.machine.is_some() || lives.len() >= FEW_JOBS;
        if lives.len() < FEW_JOBS {
            let note =
                format!("{name}: so few jobs say little of rates; add a burst of some hundreds");
            evidence.notes.push(note);
        }
        let measured = [
            (Measure::Makespan, if is_whole { last - first } else { 0.0 }),
            (Measure::Ingest, since_submit(QUEUED)),
            (
                Measure::Wait,
                if is_whole { since_submit(START) } else { 0.0 },
            ),
            (
                Measure::Launch,
                if is_mock { 0.0 } else { held(ALLOC, START) },
            ),
            (Measure::Release, held(FINISH, CLEAN)),
        ];
        evidence.trials.push(Trial {
            name: name.to_owned(),
            measured: measured
                .into_iter()
                .filter(|&(_, seconds)| seconds > 0.0)
                .collect(),
            experiment: Experiment::Run(Box::new(Run {
                simulation: Simulation::new(machine.into(), workload),
                series: String::new(),
                jobs: lives.len() as u64,
                cores,
                is_mock,
                replayed: Some(Arc::new(file)),
            })),
        });
        Ok(())
    }
}

fn parse<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, InputError> {
    serde_json::from_str(line).map_err(|error| {
        let problem = parser_error(&error.to_string(), "JSON")
            .problem()
            .to_owned();
        InputError::new(
            problem,
            "give one event, or one entry of the journal, on each line",
        )
    })
}

/// The machine's size, if the jobs ever filled it, and otherwise all of it that mattered.
fn most_cores_at_once(lives: &[Life]) -> u64 {
    let changes = lives
        .iter()
        .map(|&(times, cores)| (times, i128::from(cores)));
    let mut changes: Vec<_> = changes
        .flat_map(|(at, cores)| [(at[ALLOC], cores), (at[CLEAN], -cores)])
        .collect();
    changes.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
    let held = changes.iter().scan(0, |held, (_, cores)| {
        *held += cores;
        Some(*held)
    });
    held.max().unwrap_or(1).try_into().unwrap_or(u64::MAX)
}
