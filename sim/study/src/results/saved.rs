//! The results of a run or a sweep, as they are kept in a folder and read back from it.

use std::path::Path;

use hiersim_base::input::{InputError, Inputs};
use hiersim_engine::simulator::PoolSeries;
use serde::{Deserialize, Serialize};

use super::{
    Diagnosis, JOURNAL, Journal, KeptRuns, MANIFEST, Manifest, Record, Rerun, RunFiles, Staging,
    Warning, WriteError, grouped_warnings,
    groups::{JobGroup, write_groups},
    unfinished_in, write_rows,
};

/// One line of the journal.
#[derive(Default, Deserialize, Serialize)]
pub struct Finished {
    pub run: usize,
    pub row: Record,
    pub timing: Record,
    pub warnings: Vec<String>,
    pub pools: Vec<PoolDraw>,
    pub diagnosis: Option<Box<Diagnosis>>,
    /// `None` if some were called for, and were not made.
    pub reruns: Option<Vec<Rerun>>,
    /// Empty unless the jobs were grouped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<JobGroup>,
}

/// A [`PoolSeries`] as its chart needs it.
#[derive(Deserialize, Serialize)]
pub struct PoolDraw {
    pub subsystem: String,
    pub pool: String,
    pub unit: String,
    pub size: u64,
    pub points: Vec<(f64, f64)>,
}

impl From<PoolSeries> for PoolDraw {
    fn from(series: PoolSeries) -> PoolDraw {
        let points = series
            .points
            .iter()
            .map(|&(time, drawn)| (time.as_secs_f64(), drawn as f64));
        PoolDraw {
            points: points.collect(),
            subsystem: series.subsystem,
            pool: series.pool,
            unit: series.unit,
            size: series.size,
        }
    }
}

pub struct Results {
    pub manifest: Manifest,
    /// In the order of their numbers.
    pub finished: Vec<Finished>,
    pub(crate) files: RunFiles,
    /// What they were made from, if this process made them. Saving replaces none of it.
    pub(crate) inputs: Inputs,
}

impl Results {
    pub(crate) fn new(manifest: Manifest, kept: KeptRuns) -> Results {
        let mut finished = kept.into_runs();
        // A later line for a run takes the place of an earlier one.
        finished.reverse();
        finished.sort_by_cached_key(|run| run.run);
        finished.dedup_by_key(|run| run.run);
        Results {
            manifest,
            finished,
            files: RunFiles::default(),
            inputs: Inputs::default(),
        }
    }

    /// Reads what [`Results::save`], or the command `run`, `sweep` or `merge`, wrote.
    pub fn load(folder: impl AsRef<Path>) -> Result<Results, InputError> {
        let folder = folder.as_ref();
        let shown = folder.display();
        if !folder.join(MANIFEST).exists() && !unfinished_in(folder).is_empty() {
            return Err(InputError::new(
                format!("the sweep in `{shown}` is unfinished"),
                "repeat its command with --resume",
            ));
        }
        let (manifest, mut kept) = (Manifest::read(folder)?, KeptRuns::default());
        Journal::read(folder, |run| kept.push(run))?;
        let mut results = Results::new(manifest, kept);
        results.files = RunFiles::in_folder(folder);
        let manifest = &results.manifest;
        let expected = manifest.shard.runs(manifest.runs).len();
        match expected.saturating_sub(results.finished.len() + manifest.failures.len()) {
            0 => Ok(results),
            lost => Err(InputError::new(
                format!("{JOURNAL} in `{shown}` has lost {lost} of its {expected} runs"),
                "restore the file, or repeat the sweep's command with --resume",
            )),
        }
    }

    /// Those about the inputs, which no one run gave.
    pub fn input_warnings(&self) -> impl Iterator<Item = &str> {
        let shared = (self.manifest.warnings.iter()).filter(|each| each.run.is_none());
        shared.map(|each| each.warning.as_str())
    }

    /// As [`grouped_warnings`].
    pub fn run_warnings(&self) -> impl ExactSizeIterator<Item = String> {
        let runs = self.finished.iter();
        grouped_warnings(runs.map(|run| (format!("run {}", run.run), &run.warnings[..])))
    }

    /// Writes the tables beside the journal, and moves everything into place.
    #[doc(hidden)]
    pub fn publish(&self, staging: Staging) -> Result<(), WriteError> {
        let top = staging.path();
        write_rows(
            &top.join("runs.csv"),
            self.finished.iter().map(|run| run.row.row()),
        )?;
        write_rows(
            &top.join("timing.csv"),
            self.finished.iter().map(|run| run.timing.row()),
        )?;
        let runs = self.finished.iter();
        let groups = runs.flat_map(|run| run.groups.iter().map(|group| (run.run, group)));
        write_groups(top, groups)?;
        let warnings = self.finished.iter().flat_map(|run| {
            run.warnings.iter().map(|warning| Warning {
                run: Some(run.run),
                warning: warning.clone(),
            })
        });
        let mut manifest = self.manifest.clone();
        manifest.warnings.retain(|each| each.run.is_none());
        manifest.warnings.extend(warnings);
        manifest.write(top)?;
        staging.publish()
    }
}
