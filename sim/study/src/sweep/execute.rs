//! Carries out a plan's runs in parallel, and hands each to a store as soon as it ends.

use std::{
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, OnceLock, PoisonError},
    time::Instant,
};

use hiersim_base::{input::InputError, telemetry};
use hiersim_engine::{hierarchy::ROOT_NAME, simulator::Detail};
use rayon::prelude::*;

use super::{Layout, Plan, identity, leaders};
use crate::{
    Control, Error,
    analysis::{
        Reruns,
        diagnosis::{Peers, diagnose},
    },
    results::{
        FailedRun, KeptRuns, LevelCurves, Manifest, MemoryStore, PoolDraw, RecordFiles, Recording,
        Results, RunFolder, RunResult, Shard, Store, WriteError, write_pools, write_profiles,
    },
};

/// The runs of a sweep share this many points for the chart of each pool. Any of them may win.
const MOST_POOL_POINTS: usize = 1 << 16;
/// A larger sweep keeps only the rows of its runs, so that its journal stays small.
const MOST_DIAGNOSED_RUNS: usize = 256;
/// In a sweep of more runs than this, only the leaders and baselines are run again to find their bottlenecks.
const MOST_RUNS_RERUN: usize = 16;
/// Progress is counted in whole steps, so that the parts of each run add up exactly.
const STEPS_PER_RUN: u64 = 1000;

/// Simulates the one run of a plan, as `hiersim run` does, and writes nothing.
///
/// The results hold the tables that the settings ask for, which by default are all of them.
pub fn run(plan: &Plan, control: &Control) -> Result<Results, Error> {
    plan.require_one_run()?;
    in_memory(plan, Layout::Single, control)
}

/// Simulates every run of a plan, as `hiersim sweep` does, and writes nothing.
///
/// The results are in the order of the plan, whatever the number of threads. Runs that fail are
/// listed in their manifest. If all fail, the error is that of the first.
pub fn sweep(plan: &Plan, control: &Control) -> Result<Results, Error> {
    in_memory(plan, Layout::Sweep, control)
}

fn in_memory(plan: &Plan, layout: Layout, control: &Control) -> Result<Results, Error> {
    control.thread_pool(plan.len())?.install(|| {
        let manifest = identity::manifest(plan, layout, Shard::WHOLE)?;
        let execution = Execution::new(plan, layout, manifest, KeptRuns::default(), control)?;
        let store = MemoryStore::default();
        let mut results = execution.run(&store)?;
        results.files = store.into_files();
        Ok(results)
    })
}

pub(super) struct Execution<'a> {
    plan: &'a Plan,
    layout: Layout,
    recording: Recording,
    pub(super) manifest: Manifest,
    control: &'a Control<'a>,
    /// The numbers of the runs that are still to do.
    pending: Vec<usize>,
    kept: Mutex<KeptRuns>,
    steps_done: Mutex<u64>,
    /// Once the store or memory fails, no further run could be kept.
    stopped_by: OnceLock<WriteError>,
}

/// Why a run failed, and the error itself unless it panicked.
type RunFailure = (FailedRun, Option<WriteError>);

impl<'a> Execution<'a> {
    /// Of the runs of the manifest's shard that are not among `kept`. Refuses a tree that does not fit.
    pub(super) fn new(
        plan: &'a Plan,
        layout: Layout,
        manifest: Manifest,
        mut kept: KeptRuns,
        control: &'a Control<'a>,
    ) -> Result<Execution<'a>, InputError> {
        let done: BTreeSet<usize> = kept.runs().iter().map(|run| run.run).collect();
        let pending: Vec<usize> = (manifest.shard.runs(plan.len()))
            .filter(|run| !done.contains(run))
            .collect();
        kept.reserve(pending.len())?;
        if plan.len() > 1 {
            plan.check_trees_while(&pending, &|| !control.cancellation.is_cancelled())?;
        }
        log::info!(
            "{} runs to do, and {} kept from before",
            pending.len(),
            done.len()
        );
        let execution = Execution {
            plan,
            layout,
            recording: plan.recording(layout),
            manifest,
            control,
            pending,
            kept: Mutex::new(kept),
            steps_done: Mutex::new(0),
            stopped_by: OnceLock::new(),
        };
        execution.advance(STEPS_PER_RUN * done.len() as u64);
        Ok(execution)
    }

    /// Tells the store of the runs that were kept from before, but for the first `known`.
    pub(super) fn retell(&self, store: &dyn Store, known: usize) -> Result<(), WriteError> {
        let kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        (kept.runs()[known..].iter()).try_for_each(|run| store.finished(run))
    }

    /// Uses the current thread pool.
    pub(super) fn run(mut self, store: &dyn Store) -> Result<Results, Error> {
        // Handing runs out in order, one at a time, keeps every thread busy to the end.
        let mut failures: Vec<RunFailure> = std::mem::take(&mut self.pending)
            .into_iter()
            .par_bridge()
            .filter_map(|index| self.attempt(index, store))
            .collect();
        if let Some(error) = self.stopped_by.into_inner() {
            return Err(error.into());
        }
        let cancellation = &self.control.cancellation;
        cancellation.check()?;
        let kept = (self.kept.into_inner()).unwrap_or_else(PoisonError::into_inner);
        failures.sort_by_key(|(failed, _)| failed.run);
        // The other shards of a sweep may succeed, and `merge` needs this one to list its failures.
        if kept.runs().is_empty()
            && self.manifest.shard == Shard::WHOLE
            && let Some(error) = failures.first_mut().and_then(|(_, error)| error.take())
        {
            store.discard("".as_ref());
            return Err(error.into());
        }
        self.manifest.failures = failures.into_iter().map(|(failed, _)| failed).collect();
        let mut results = Results::new(self.manifest, kept);
        results.inputs = self.plan.inputs.clone();
        if self.plan.len() > MOST_RUNS_RERUN {
            leaders::rerun(self.plan, &mut results, store, cancellation)?;
        }
        cancellation.check()?;
        Ok(results)
    }

    fn goes_on(&self) -> bool {
        self.stopped_by.get().is_none() && !self.control.cancellation.is_cancelled()
    }

    fn advance(&self, steps: u64) {
        // Held during the report, so that the caller never sees the figure fall.
        let mut done = (self.steps_done.lock()).unwrap_or_else(PoisonError::into_inner);
        *done += steps;
        let total = self.manifest.shard.runs(self.plan.len()).len();
        (self.control).report(*done as f64 / STEPS_PER_RUN as f64, Some(total));
    }

    fn keep(&self, run: RunResult, store: &dyn Store) -> Result<(), WriteError> {
        store.finished(&run)?;
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(kept.push(run)?)
    }

    /// Keeps the run, or says why it failed. It does neither once the sweep has stopped.
    fn attempt(&self, index: usize, store: &dyn Store) -> Option<RunFailure> {
        if !self.goes_on() {
            return None;
        }
        let folder = RunFolder {
            store,
            path: self.layout.folder_of(index),
        };
        telemetry::RUN.set(Some(index));
        let error = match catch_unwind(AssertUnwindSafe(|| self.run_one(index, &folder))) {
            // It may have been cut short, and must not be kept as if it were whole.
            _ if !self.goes_on() => return None,
            Ok(Ok(finished)) => {
                if let Err(error) = self.keep(finished, store) {
                    self.stopped_by.get_or_init(|| error);
                }
                return None;
            }
            Ok(Err(error)) => Some(error),
            Err(_panic) => None,
        };
        if self.layout == Layout::Sweep && self.recording.has_files() {
            store.discard(&folder.path);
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

    fn run_one(&self, index: usize, folder: &RunFolder) -> Result<RunResult, WriteError> {
        let (run, recording) = (self.plan.run(index)?, &self.recording);
        let mut reported = 0;
        let progress = |ended: u64, total: Option<u64>| {
            let done = total.map_or(0, |total| {
                (ended * STEPS_PER_RUN / total.max(1)).clamp(reported, STEPS_PER_RUN)
            });
            self.advance(done - std::mem::replace(&mut reported, done));
            self.goes_on()
        };
        let (is_diagnosed, has_tables) = (
            self.plan.len() <= MOST_DIAGNOSED_RUNS,
            recording.detail > Detail::Summary,
        );
        let workload = run.simulation.workload.name();
        let mut files = RecordFiles::create(
            folder,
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
                folder,
                peers
                    .rows()
                    .filter(|(name, ..)| recording.focus.has_instance(name)),
            )?;
        }
        let diagnosis = is_diagnosed.then(|| {
            Box::new(diagnose(
                &outcome,
                &peers,
                &recording.focus,
                gantt,
                self.plan.len(),
            ))
        });
        if has_tables && !outcome.pools.is_empty() {
            write_pools(folder, &outcome.pools)?;
        }
        if self.goes_on() {
            self.advance(STEPS_PER_RUN - reported);
        }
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
            time = summary.total_s, instance = ROOT_NAME;
            "ended: {} jobs, {} decisions and {} events in {seconds:.3} s of wall time",
            summary.jobs, summary.decisions, summary.events_handled,
        );
        let mut finished = RunResult::new(index, &run.settings, wall, &outcome);
        finished.charges = is_diagnosed.then(|| Box::new(LevelCurves::of(&outcome.charges)));
        if is_diagnosed {
            let draw = |pool| PoolDraw::from(pool).thinned(MOST_POOL_POINTS / self.plan.len());
            finished.pools = outcome.pools.into_iter().map(draw).collect();
        }
        (finished.diagnosis, finished.groups) = (diagnosis, groups);
        let reruns = match self.plan.reruns() {
            Reruns::Auto if self.plan.len() > MOST_RUNS_RERUN => Reruns::None,
            reruns => reruns,
        };
        finished.reruns = reruns.measure(&run.simulation, &finished, &|| self.goes_on());
        Ok(finished)
    }
}
