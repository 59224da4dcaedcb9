//! Job eventlogs (RFC 21) and the job manager's journal, replayed through one instance.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use hiersim_base::input::{InputError, Source, json_error};
use hiersim_engine::{simulator::Simulation, workload::Workload};
use hiersim_resource::{jobspec::IdSet, machine::Machine};
use serde::Deserialize;
use serde_json::Value;

use super::job_history::{Event, JobHistory, JobTimes, after_stalls};
use crate::fit::{Evidence, Experiment, FIRST_USE, Measure, Reading, Run, Trial, Unit};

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

/// A line of the journal. A job that was live while it was saved has several.
#[derive(Deserialize)]
struct JournalLine {
    id: i128,
    events: Vec<Event>,
    #[serde(default)]
    jobspec: Value,
    #[serde(default, rename = "R")]
    resources: Value,
}

/// Fewer jobs than this show how long a stage takes, and not how many it can serve in a second.
const FEW_JOBS: usize = 32;

#[derive(Default)]
pub(super) struct Eventlogs {
    /// By id in a journal, and otherwise in the order read.
    jobs: BTreeMap<i128, JobHistory>,
    /// Whether jobs are known to have run beside these.
    is_partial: bool,
}

impl Eventlogs {
    pub(super) fn of(jobs: Vec<JobHistory>, is_partial: bool) -> Eventlogs {
        Eventlogs {
            jobs: (0..).zip(jobs).collect(),
            is_partial,
        }
    }

    pub(super) fn read(&mut self, source: &Source) -> Result<(), InputError> {
        let (mut lines, mut open) = (source.lines()?, None);
        while let Some(line) = lines.next_line()? {
            let read = match line.trim() {
                "" => Ok(()),
                line if is_journal(line) => parse(line).and_then(|entry| self.add_entry(&entry)),
                line => (Event::from_text(line).map_or_else(|| parse(line), Ok)).map(|event| {
                    if event.name == "submit" || open.is_none() {
                        open = Some(self.jobs.len() as i128);
                    }
                    self.jobs.entry(open.unwrap_or(0)).or_default().note(&event);
                }),
            };
            read.map_err(|error| lines.locate(error))?;
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: &JournalLine) -> Result<(), InputError> {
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

    /// Jobs are submitted when they could first have run, and run for as long as they really did.
    pub(super) fn replay(
        self,
        name: &str,
        reading: &Reading,
        evidence: &mut Evidence,
    ) -> Result<(), InputError> {
        let mut jobs: Vec<_> = self.jobs.values().filter_map(JobHistory::times).collect();
        let mut note = |note: String| evidence.notes.push(format!("{name}: {note}"));
        if !self.jobs.is_empty() {
            note(format!(
                "{} of {} jobs ran from submit to clean",
                jobs.len(),
                self.jobs.len()
            ));
        }
        if jobs.is_empty() {
            return Ok(());
        } else if jobs.len() < FEW_JOBS {
            note("so few jobs say little of rates; add a burst of some hundreds".to_owned());
        }
        let held_back = jobs.iter().filter(|job| job.is_held_back()).count();
        if held_back > 0 {
            note(format!(
                "{held_back} jobs waited for a dependency, a begin time, a priority or a hold, which is no cost"
            ));
        }
        let stalls = after_stalls(&mut jobs);
        if stalls > 0 {
            note(format!(
                "{stalls} times the queue stood still for no reason that the log gives, as when it is stopped; waits in the queue are not fitted"
            ));
        }
        let just_enough = format!("node:1/core:{}", most_cores_at_once(&jobs));
        let replay = Replay {
            machine: Machine::load(reading.machine.as_ref().unwrap_or(&just_enough))?.into(),
            is_mock: self
                .jobs
                .values()
                .all(|job| job.is_mock || job.times().is_none()),
            jobs: &jobs,
        };
        let mean = |of: fn(&JobTimes) -> f64| jobs.iter().map(of).sum::<f64>() / jobs.len() as f64;
        let mean_by_cores = |of: fn(&JobTimes) -> f64| {
            jobs.iter()
                .map(|job| of(job) * job.cores as f64)
                .sum::<f64>()
                / replay.cores() as f64
        };
        let mut measured = Vec::new();
        // Otherwise the jobs may have waited for others that are not in the log.
        if stalls == 0 && !self.is_partial && (reading.machine.is_some() || jobs.len() >= FEW_JOBS)
        {
            let first = jobs.iter().map(JobTimes::arrival).fold(f64::MAX, f64::min);
            let last = jobs.iter().map(|job| job.clean).fold(first, f64::max);
            measured.push((Measure::Makespan, last - first));
            measured.push((
                Measure::Wait,
                mean(|job| job.alloc + job.launch - job.arrival()),
            ));
        }
        if !replay.is_mock {
            measured.push((Measure::Launch, mean_by_cores(|job| job.launch)));
        }
        measured.push((Measure::Release, mean_by_cores(|job| job.release)));
        let ingest = (Measure::Ingest, mean(|job| job.ingest));
        if held_back + stalls == 0 {
            measured.push(ingest);
        } else {
            // Jobs that were let go together had not been ingested together.
            let as_submitted = replay.trial(name, |job| job.submit, vec![ingest])?;
            evidence.trials.push(as_submitted);
        }
        evidence
            .trials
            .push(replay.trial(name, JobTimes::arrival, measured)?);
        Ok(())
    }
}

struct Replay<'a> {
    machine: Arc<Machine>,
    is_mock: bool,
    jobs: &'a [JobTimes],
}

impl Replay<'_> {
    fn cores(&self) -> u64 {
        self.jobs
            .iter()
            .fold(0, |sum, job| sum.saturating_add(job.cores))
    }

    fn trial(
        &self,
        name: &str,
        submit: fn(&JobTimes) -> f64,
        mut measured: Vec<(Measure, f64)>,
    ) -> Result<Trial, InputError> {
        let mut jobs = self.jobs.to_vec();
        jobs.sort_by(|a, b| submit(a).total_cmp(&submit(b)));
        let mut trace = "job_id,submit,runtime,cores\n".to_owned();
        for (id, job) in jobs.iter().enumerate() {
            let (submit, runtime) = (submit(job) - submit(&jobs[0]), job.runtime());
            // A string takes any text.
            let _ = writeln!(trace, "{id},{submit:.9},{runtime:.9},{}", job.cores);
        }
        let file = tempfile::NamedTempFile::new()
            .and_then(|file| std::fs::write(&file, trace).map(|()| file))
            .map_err(|cause| {
                let problem = format!("cannot write a temporary file: {cause}");
                InputError::new(problem, "set TMPDIR to a folder with room")
            })?;
        let workload = Workload::load(&file.path().to_string_lossy())?;
        measured.retain(|&(_, seconds)| seconds > 0.0);
        Ok(Trial {
            name: name.to_owned(),
            measured,
            spreads: BTreeMap::new(),
            experiment: Experiment::Run(Box::new(Run {
                simulation: Simulation::new(Arc::clone(&self.machine), workload),
                series: String::new(),
                jobs: jobs.len() as u64,
                cores: self.cores(),
                is_mock: self.is_mock,
                source: String::new(),
                unit: Unit::Seconds,
                // The instance was up, and a job's logged run time includes its shell's.
                waived: [
                    FIRST_USE,
                    &[
                        "node.launch.shell_cpu",
                        "node.launch.cpu_per_task",
                        "node.release",
                    ],
                ]
                .concat(),
                _trace: Some(Arc::new(file)),
            })),
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T, InputError> {
    serde_json::from_str(line).map_err(|error| {
        let problem = json_error(&error, "JSON", 1).problem().to_owned();
        InputError::new(
            problem,
            "give one event, or one entry of the journal, on each line",
        )
    })
}

/// The machine's size, if the jobs ever filled it, and otherwise all of it that mattered.
fn most_cores_at_once(jobs: &[JobTimes]) -> u64 {
    let mut changes: Vec<_> = jobs
        .iter()
        .flat_map(|job| {
            [
                (job.alloc, i128::from(job.cores)),
                (job.clean, -i128::from(job.cores)),
            ]
        })
        .collect();
    changes.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
    let held = changes.iter().scan(0, |held, (_, cores)| {
        *held += cores;
        Some(*held)
    });
    held.max().unwrap_or(1).try_into().unwrap_or(u64::MAX)
}
