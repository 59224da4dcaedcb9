//! Carries out a plan's runs in parallel, and keeps each one as soon as it ends.

use std::{
    collections::BTreeSet,
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock, PoisonError},
    time::Instant,
};

use hiersim_base::{input::InputError, telemetry};
use hiersim_engine::simulator::Detail;
use rayon::prelude::*;

use super::{Plan, identity, leaders};
use crate::{
    analysis::{
        Reruns,
        diagnosis::{Peers, diagnose},
    },
    results::{
        FailedRun, Finished, Journal, KeptRuns, MANIFEST, Manifest, OutputFolder, RUNS, Record,
        RecordFiles, Recording, Results, Shard, Staging, WriteError, check_vacant,
        results_contents, unfinished, unfinished_in, write_pools, write_profiles,
    },
};

/// More runs than this would crowd the chart of a pool, so their series are not kept for it.
const MOST_POOL_RUNS: usize = 6;
/// A larger sweep keeps only the rows of its runs, so that its journal stays small.
const MOST_DIAGNOSED_RUNS: usize = 256;

/// In a sweep of more runs than this, only the leaders and baselines are run again to find their bottlenecks.
const MOST_RUNS_RERUN: usize = 16;

/// Where the files of each run go.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// At the top. There is one run.
    Single,
    /// Under `runs/RUN`.
    Sweep,
}

impl Layout {
    pub fn command(self) -> &'static str {
        match self {
            Layout::Single => "run",
            Layout::Sweep => "sweep",
        }
    }
}

pub struct Execution<'a> {
    pub plan: &'a Plan,
    pub destination: &'a OutputFolder,
    pub layout: Layout,
    pub recording: Recording,
    pub shard: Shard,
    /// Whether the runs that the destination has of this sweep are kept.
    pub resumes: bool,
    /// Adds to the folder before it is published.
    pub draw: Option<fn(&Results, &Staging) -> Result<(), WriteError>>,
    pub reruns: Reruns,
    /// Told how much more is done, in thousandths of a run.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

/// Where the threads put their runs.
struct OpenFolder<'a> {
    staging: Staging<'a>,
    journal: Journal,
    kept: Mutex<KeptRuns>,
    /// Once the journal or memory fails, no further run could be kept.
    stopped_by: OnceLock<WriteError>,
}

impl OpenFolder<'_> {
    fn keep(&self, run: Finished) -> Result<(), WriteError> {
        self.journal.append(&run)?;
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(kept.push(run)?)
    }
}

/// Why a run failed, and the error itself unless it panicked.
type RunFailure = (FailedRun, Option<WriteError>);

impl Execution<'_> {
    /// The results are in the order of the plan, whatever the number of threads. Runs that fail are
    /// listed in the manifest, unless all of them do.
    pub fn run(&self) -> Result<Results, WriteError> {
        let mut manifest = identity::manifest(
            self.plan,
            &self.recording,
            self.layout.command(),
            self.shard,
        )?;
        let (mut kept, journalled) = self.earlier_runs(&manifest)?;
        let done: BTreeSet<usize> = kept.runs().iter().map(|run| run.run).collect();
        let pending: Vec<usize> = self
            .shard
            .runs(self.plan.len())
            .filter(|run| !done.contains(run))
            .collect();
        kept.reserve(pending.len())?;
        if self.plan.len() > 1 {
            self.plan.check_trees(&pending)?;
        }
        log::info!(
            "{} runs to do, and {} kept from before",
            pending.len(),
            done.len()
        );
        (self.progress)(1000 * done.len() as u64);

        let (staging, journal) = self.open(&manifest)?;
        (kept.runs()[journalled..].iter()).try_for_each(|run| journal.append(run))?;
        let output = OpenFolder {
            staging,
            journal,
            kept: Mutex::new(kept),
            stopped_by: OnceLock::new(),
        };
        // Handing runs out in order, one at a time, keeps every thread busy to the end.
        let mut failures: Vec<RunFailure> = pending
            .into_iter()
            .par_bridge()
            .filter_map(|index| self.attempt(index, &output))
            .collect();
        if let Some(error) = output.stopped_by.into_inner() {
            return Err(error);
        }
        let kept = (output.kept.into_inner()).unwrap_or_else(PoisonError::into_inner);
        failures.sort_by_key(|(failed, _)| failed.run);
        // The other shards of a sweep may succeed, and `merge` needs this one to list its failures.
        if kept.runs().is_empty()
            && self.shard == Shard::WHOLE
            && let Some(error) = failures.first_mut().and_then(|(_, error)| error.take())
        {
            output.staging.discard();
            return Err(error);
        }
        manifest.failures = failures.into_iter().map(|(failed, _)| failed).collect();
        let mut results = Results::new(manifest, kept);
        if self.plan.len() > MOST_RUNS_RERUN {
            leaders::rerun(self.plan, &mut results, self.reruns, &output.journal)?;
        }
        if let Some(draw) = self.draw {
            draw(&results, &output.staging)?;
        }
        results.publish(output.staging)?;
        Ok(results)
    }

    /// The runs that can be kept: those of a sweep that was cut short, and those of one that ended.
    /// The number says how many are of the first kind, and so are in the journal that goes on.
    fn earlier_runs(&self, manifest: &Manifest) -> Result<(KeptRuns, usize), InputError> {
        if !self.resumes {
            return Ok(Default::default());
        }
        let destination = self.destination.path();
        let difference = |folder: &Path| -> Result<_, InputError> {
            let found = Manifest::read(folder)?;
            let shard = (found.shard != self.shard).then(|| format!("it is shard {}", found.shard));
            Ok(found.difference_from(manifest).or(shard))
        };
        let ours = unfinished(destination, &manifest.fingerprint);
        // A sweep that was begun with --force has been allowed to replace what is beside it.
        let is_begun = matches!(difference(&ours), Ok(None));
        let mut others = unfinished_in(destination);
        others.push(destination.to_owned());
        others.retain(|folder| !is_begun && folder.join(MANIFEST).exists());
        for folder in &others {
            if let Some(difference) = difference(folder)? {
                return Err(InputError::new(
                    format!(
                        "`{}` holds another sweep: {difference}",
                        destination.display()
                    ),
                    "repeat the command that began it, or choose another --out",
                ));
            }
        }
        if others.is_empty() && !ours.exists() {
            check_vacant(destination, results_contents)?;
        }
        let mut kept = KeptRuns::default();
        if is_begun {
            Journal::read(&ours, |run| kept.push(run))?;
        }
        let journalled = kept.runs().len();
        if matches!(difference(destination), Ok(None)) {
            let begun: BTreeSet<usize> = kept.runs().iter().map(|run| run.run).collect();
            Journal::read(destination, |run| {
                if begun.contains(&run.run) {
                    return Ok(());
                }
                kept.push(run)
            })?;
        }
        Ok((kept, journalled))
    }

    fn open(&self, manifest: &Manifest) -> Result<(Staging<'_>, Journal), WriteError> {
        let staging = match self.layout {
            Layout::Single => Staging::new(self.destination)?,
            Layout::Sweep => {
                let is_ours = |found: Manifest| {
                    (&found.fingerprint, found.shard) == (&manifest.fingerprint, self.shard)
                };
                let keeps_runs =
                    self.resumes && Manifest::read(self.destination.path()).is_ok_and(is_ours);
                Staging::lasting(self.destination, &manifest.fingerprint, keeps_runs)?
            }
        };
        let top = staging.path();
        let journal = Journal::open(top, self.resumes)?;
        // An earlier attempt may have ended halfway through its report.
        let _they_are_seldom_there = [
            fs::remove_dir_all(top.join("charts")),
            fs::remove_file(top.join("report.html")),
        ];
        if !self.resumes {
            // Left by another shard of this sweep, which is being replaced.
            let _it_is_seldom_there = fs::remove_dir_all(top.join(RUNS));
        }
        manifest.write(top)?;
        Ok((staging, journal))
    }

    /// Keeps the run, or says why it failed. It does neither once the sweep has stopped.
    fn attempt(&self, index: usize, output: &OpenFolder) -> Option<RunFailure> {
        if output.stopped_by.get().is_some() {
            return None;
        }
        let has_folder = self.layout == Layout::Sweep && self.recording.has_files();
        let relative = if has_folder {
            Path::new(RUNS).join(index.to_string())
        } else {
            PathBuf::new()
        };
        telemetry::RUN.set(Some(index));
        let attempt = catch_unwind(AssertUnwindSafe(|| self.run_one(index, &relative, output)));
        let error = match attempt {
            // It may have been cut short, and must not be kept as if it were whole.
            _ if output.stopped_by.get().is_some() => return None,
            Ok(Ok(finished)) => {
                if let Err(error) = output.keep(finished) {
                    output.stopped_by.get_or_init(|| error);
                }
                return None;
            }
            Ok(Err(error)) => Some(error),
            Err(_panic) => None,
        };
        if has_folder && let Ok(folder) = output.staging.folder(&relative) {
            let _the_run_has_failed_anyway = fs::remove_dir_all(folder);
        }
        let message = error
            .as_ref()
            .map_or("it met a bug in hiersim".to_owned(), ToString::to_string);
        log::error!("the run failed: {message}");
        let failed = FailedRun {
            run: index,
            error: message,
        };
        Some((failed, error))
    }

    fn run_one(
        &self,
        index: usize,
        relative: &Path,
        output: &OpenFolder,
    ) -> Result<Finished, WriteError> {
        let (run, recording) = (self.plan.run(index)?, &self.recording);
        let folder = output.staging.folder(relative)?;
        let mut reported = 0;
        let progress = |ended: u64, total: Option<u64>| {
            let done = total.map_or(0, |total| {
                (ended * 1000 / total.max(1)).clamp(reported, 1000)
            });
            (self.progress)(done - std::mem::replace(&mut reported, done));
            output.stopped_by.get().is_none()
        };
        let (is_diagnosed, has_tables) = (
            self.plan.len() <= MOST_DIAGNOSED_RUNS,
            recording.detail > Detail::Summary,
        );
        let workload = run.simulation.workload.name();
        let mut files = RecordFiles::create(
            &folder,
            recording,
            workload,
            is_diagnosed || has_tables,
            progress,
        )?;
        let began = Instant::now();
        let mut outcome = run.simulation.run_with(&mut files)?;
        let (gantt, groups) = files.close()?;
        let wall = began.elapsed();

        let peers = Peers::new(&outcome);
        let unknown = recording
            .focus
            .watched()
            .iter()
            .filter(|name| has_tables && peers.find(name).is_none());
        let unknown: Vec<_> = unknown
            .map(|name| format!("--watch names {name}, which the tree lacks"))
            .collect();
        if has_tables {
            write_profiles(
                &folder,
                peers
                    .rows()
                    .filter(|(name, ..)| recording.focus.has_instance(name)),
            )?;
        }
        let diagnosis =
            is_diagnosed.then(|| Box::new(diagnose(&outcome, &peers, &recording.focus, gantt)));
        if has_tables && !outcome.pools.is_empty() {
            write_pools(&folder, &outcome.pools)?;
        }
        (self.progress)(1000 - reported);
        outcome.warnings.extend(unknown);
        if let (Some(by), [only]) = (recording.group_by, &groups[..])
            && only.name.is_empty()
        {
            let warning = format!("no job has a {by}, so --group-by {by} gives one group");
            outcome.warnings.push(warning);
        }
        outcome
            .warnings
            .iter()
            .for_each(|warning| log::warn!("{warning}"));
        let (summary, seconds) = (&outcome.summary, wall.as_secs_f64());
        log::info!(
            time = summary.total_s, instance = 0;
            "ended: {} jobs, {} decisions and {} events in {seconds:.3} s of wall time",
            summary.jobs, summary.decisions, outcome.events,
        );
        let mut finished = Finished {
            run: index,
            row: Record::of_run(index, &run.settings, &outcome),
            timing: Record::of_timing(index, wall, &outcome),
            pools: outcome
                .pools
                .into_iter()
                .filter(|_| index < MOST_POOL_RUNS)
                .map(Into::into)
                .collect(),
            warnings: outcome.warnings,
            diagnosis,
            reruns: None,
            groups,
        };
        let reruns = match self.reruns {
            Reruns::Auto if self.plan.len() > MOST_RUNS_RERUN => Reruns::None,
            reruns => reruns,
        };
        finished.reruns = reruns.measure(&run.simulation, &finished, &|| true);
        Ok(finished)
    }
}
