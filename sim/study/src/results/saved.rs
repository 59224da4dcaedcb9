//! The results of a run or a sweep, as they are kept in a folder and read back from it.

use std::{io::Write, path::Path};

use hiersim_base::input::{InputError, Inputs};

use super::{
    GROUPS, JOURNAL, Journal, KeptRuns, MANIFEST, Manifest, RunFiles, RunResult, Staging, Warning,
    WriteError, grouped_warnings,
    groups::group_rows,
    levels::{LEVELS, put_levels},
    table::{io_cause, put_rows},
    unfinished_in,
};

const TIMING: &str = "timing.csv";
const MIXED_MODELS: &str = "these results are of different releases of hiersim";

/// The runs of a sweep, or the one of `run`, and what was asked for.
pub struct Results {
    /// The settings, the inputs, and the runs that failed.
    pub manifest: Manifest,
    /// In the order of their numbers.
    pub finished: Vec<RunResult>,
    pub(crate) files: RunFiles,
    /// What they were made from, if this process made them. Saving replaces none of it.
    pub(crate) inputs: Inputs,
}

impl Results {
    pub(crate) fn new(mut manifest: Manifest, kept: KeptRuns) -> Results {
        let mut finished = kept.into_runs();
        // A later line for a run takes the place of an earlier one.
        finished.reverse();
        finished.sort_by_cached_key(|run| run.run);
        finished.dedup_by_key(|run| run.run);
        (manifest.warnings).retain(|each| !each.warning.starts_with(MIXED_MODELS));
        manifest.warnings.extend(mixed_models(&finished));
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

    /// Those about the inputs or the whole sweep, which no one run gave.
    pub fn input_warnings(&self) -> impl Iterator<Item = &str> {
        let shared = (self.manifest.warnings.iter()).filter(|each| each.run.is_none());
        shared.map(|each| each.warning.as_str())
    }

    /// The one of [`Results::input_warnings`] that says that its runs are of different releases.
    #[doc(hidden)]
    pub fn release_warning(&self) -> Option<&str> {
        (self.input_warnings()).find(|warning| warning.starts_with(MIXED_MODELS))
    }

    /// Each distinct warning of the runs once. Unless all gave it, it names the first that did.
    pub fn run_warnings(&self) -> impl ExactSizeIterator<Item = String> {
        let runs = self.finished.iter();
        grouped_warnings(runs.map(|run| (format!("run {}", run.run), &run.warnings[..])))
    }

    /// The bytes of `runs.csv`, `timing.csv`, `levels.csv` or `groups.csv`. `None` if saving would not write it.
    pub fn table(&self, name: &str) -> Option<Vec<u8>> {
        let (name, mut bytes) = (self.tables().find(|&known| known == name)?, Vec::new());
        (self.put_table(name, csv::Writer::from_writer(&mut bytes))).ok()?;
        Some(bytes)
    }

    /// Those with rows of all the runs.
    fn tables(&self) -> impl Iterator<Item = &'static str> {
        let has_groups = self.finished.iter().any(|run| !run.groups.is_empty());
        (["runs.csv", TIMING, LEVELS].into_iter()).chain(has_groups.then_some(GROUPS))
    }

    fn put_table(&self, name: &str, writer: csv::Writer<impl Write>) -> csv::Result<()> {
        let runs = self.finished.iter();
        match name {
            TIMING => put_rows(writer, runs.map(RunResult::timing_cells)),
            LEVELS => put_levels(writer, &self.finished),
            GROUPS => put_rows(writer, runs.flat_map(group_rows)),
            _ => put_rows(writer, runs.map(RunResult::cells)),
        }
    }

    /// Writes the tables beside the journal, and moves everything into place.
    #[doc(hidden)]
    pub fn publish(&self, staging: Staging) -> Result<(), WriteError> {
        let top = staging.path();
        for name in self.tables() {
            let path = top.join(name);
            let written = csv::Writer::from_path(&path).and_then(|file| self.put_table(name, file));
            written.map_err(|cause| WriteError::new(&path, io_cause(cause)))?;
        }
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

/// Resuming or merging may put together runs that different releases made.
fn mixed_models(runs: &[RunResult]) -> Option<Warning> {
    let newest = runs.iter().map(|run| run.model_revision).max()?;
    let mut earlier = runs.iter().filter(|run| run.model_revision < newest);
    let first = earlier.next()?.run;
    let warning = format!(
        "{MIXED_MODELS}: {} of the {} runs, the first of which is run {first}, were saved by an \
         earlier one, and may differ if they are run now. To compare like with like, run the whole \
         sweep again with --force",
        1 + earlier.count(),
        runs.len()
    );
    Some(Warning { run: None, warning })
}
