//! Carries out a plan's runs in parallel, and writes their results.

use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Instant,
};

use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::{Plan, charts};
use crate::{
    engine::{Detail, PoolSeries},
    input::InputError,
    results::{
        FORMAT_VERSION, RecordFiles, Row, Staging, WriteError, run_row, timing_row, write_pools,
        write_rows,
    },
};

/// More runs than this would crowd the chart of a pool, so their series are not kept for it.
const MOST_POOL_RUNS: usize = 6;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StudyError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// Where the files of each run go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    /// At the top. There is one run.
    Single,
    /// Under `runs/RUN`.
    Sweep,
}

pub(crate) struct Execution<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) destination: &'a Path,
    pub(crate) layout: Layout,
    pub(crate) detail: Detail,
    pub(crate) draws_charts: bool,
    /// Told how much more is done, in thousandths of a run.
    pub(crate) progress: &'a (dyn Fn(u64) + Sync),
}

pub(crate) struct Finished {
    pub(crate) row: Row,
    pub(super) timing: Row,
    pub(super) pools: Vec<PoolSeries>,
    pub(crate) warnings: Vec<String>,
}

impl Execution<'_> {
    /// The results are in the order of the plan, whatever the number of threads.
    pub(crate) fn run(&self) -> Result<Vec<Finished>, StudyError> {
        let staging = Staging::new(self.destination)?;
        let has_failed = AtomicBool::new(false);
        let attempt = |index| {
            let result =
                (!has_failed.load(Relaxed)).then(|| self.run_one(index, &staging, &has_failed));
            has_failed.fetch_or(matches!(result, Some(Err(_))), Relaxed);
            result
        };
        let results: Vec<_> = (0..self.plan.len())
            .into_par_iter()
            .with_max_len(1)
            .filter_map(attempt)
            .collect();
        let finished = results.into_iter().collect::<Result<Vec<_>, _>>()?;

        let top = staging.folder(Path::new(""))?;
        write_rows(&top.join("runs.csv"), finished.iter().map(|run| &run.row))?;
        write_rows(
            &top.join("timing.csv"),
            finished.iter().map(|run| &run.timing),
        )?;
        if self.draws_charts {
            let folder = staging.folder(Path::new("charts"))?;
            let saved = charts::figures(self.plan, &finished)
                .par_iter()
                .try_for_each(|figure| figure.save(&folder));
            saved.map_err(|cause| WriteError::new(&self.destination.join("charts"), cause))?;
        }
        staging.publish(&self.manifest(&finished)?)?;
        Ok(finished)
    }

    fn run_one(
        &self,
        index: usize,
        staging: &Staging,
        has_failed: &AtomicBool,
    ) -> Result<Finished, StudyError> {
        let run = self.plan.run(index)?;
        let folder = staging.folder(&match (self.layout, self.detail) {
            (Layout::Single, _) | (_, Detail::Summary) => PathBuf::new(),
            (Layout::Sweep, _) => Path::new("runs").join(index.to_string()),
        })?;
        let mut reported = 0;
        let report = |ended: u64, total: Option<u64>| {
            let done = total.map_or(0, |total| {
                (ended * 1000 / total.max(1)).clamp(reported, 1000)
            });
            (self.progress)(done - std::mem::replace(&mut reported, done));
            !has_failed.load(Relaxed)
        };
        let mut files =
            RecordFiles::create(&folder, self.detail, run.simulation.workload.name(), report)?;
        let began = Instant::now();
        let outcome = run.simulation.run_with(&mut files)?;
        files.close()?;
        let wall = began.elapsed();
        if self.detail > Detail::Summary && !outcome.pools.is_empty() {
            write_pools(&folder, &outcome.pools)?;
        }
        (self.progress)(1000 - reported);
        Ok(Finished {
            row: run_row(index, &run.settings, &outcome),
            timing: timing_row(index, wall, &outcome),
            pools: if index < MOST_POOL_RUNS {
                outcome.pools
            } else {
                Vec::new()
            },
            warnings: outcome.warnings,
        })
    }

    fn manifest(&self, finished: &[Finished]) -> Result<Value, InputError> {
        let plan = self.plan;
        let given = plan.axes.iter().filter(|(_, axis)| axis.values != [""]);
        let settings: Map<_, _> = given
            .map(|(key, axis)| (key.clone(), json!(axis.values)))
            .collect();
        let input = |(name, source): (&String, &crate::input::Source)| {
            Ok(json!({"name": name, "sha256": source.sha256()?}))
        };
        let trace = |workload: &crate::workload::Workload| {
            Some(json!({"workload": workload.name(), "rows": workload.row_counts()?}))
        };
        let warnings = finished.iter().enumerate().flat_map(|(run, finished)| {
            finished
                .warnings
                .iter()
                .map(move |warning| json!({"run": run, "warning": warning}))
        });
        Ok(json!({
            "format_version": FORMAT_VERSION,
            "tool": "hiersim",
            "tool_version": env!("CARGO_PKG_VERSION"),
            "command": if self.layout == Layout::Single { "run" } else { "sweep" },
            "title": plan.study.title,
            "note": plan.study.note,
            "runs": plan.len(),
            "record": self.detail.name(),
            "settings": settings,
            "inputs": plan.sources.iter().map(input).collect::<Result<Vec<_>, InputError>>()?,
            "traces": plan.workloads.iter().filter_map(trace).collect::<Vec<_>>(),
            "warnings": warnings.collect::<Vec<_>>(),
        }))
    }
}
