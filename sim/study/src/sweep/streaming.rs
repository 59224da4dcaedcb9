//! Carries out a plan into a folder: tables go to their files and runs to a journal as they come.
//!
//! So memory follows the live work, and a sweep that is cut short can be resumed.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::Path,
};

use hiersim_base::input::InputError;
use hiersim_engine::simulator::Detail;

use super::{Layout, Plan, execute::Execution, identity};
use crate::{
    Control, Error,
    results::{
        GROUPS, JOURNAL, Journal, KeptRuns, LEVELS, MANIFEST, Manifest, OpenFile, OutputFolder,
        RUNS, Results, RunFile, RunFiles, RunResult, Shard, Staging, Store, WriteError,
        check_vacant, results_contents, unfinished, unfinished_in,
    },
};

/// A run, a sweep or a shard that holds the folder of its results.
pub struct Streaming<'a> {
    plan: &'a Plan,
    layout: Layout,
    destination: OutputFolder,
    pub shard: Shard,
    /// Whether the runs that the destination has of this sweep are kept.
    pub resumes: bool,
}

struct FolderStore<'a> {
    staging: Staging<'a>,
    journal: Journal,
}

impl Store for FolderStore<'_> {
    fn create(&self, folder: &Path, name: &str) -> Result<OpenFile, WriteError> {
        let path = self.staging.folder(folder)?.join(name);
        let file = File::create(&path).map_err(|cause| WriteError::new(&path, cause))?;
        Ok((path, Box::new(file)))
    }

    fn finished(&self, run: &RunResult) -> Result<(), WriteError> {
        self.journal.append(run)
    }

    fn discard(&self, folder: &Path) {
        // The error that led here matters more.
        let _ = fs::remove_dir_all(self.staging.path().join(folder));
    }
}

impl<'a> Streaming<'a> {
    /// Takes the folder `out`, or else a new one, and refuses now what publishing would.
    pub fn claim(
        plan: &'a Plan,
        layout: Layout,
        out: Option<&Path>,
        may_replace: bool,
    ) -> Result<Streaming<'a>, WriteError> {
        let mut destination =
            OutputFolder::claim(out, &plan.folder_stem(layout), results_contents)?;
        destination.protect(&plan.inputs);
        let recording = plan.recording(layout);
        let has_jobs = layout == Layout::Single && recording.detail > Detail::Summary;
        let mut names = vec![MANIFEST, JOURNAL, "runs.csv", "timing.csv", LEVELS];
        names.extend(has_jobs.then_some(RunFile::Jobs.name()));
        names.extend(recording.group_by.map(|_| GROUPS));
        destination.check(may_replace, &names)?;
        Ok(Streaming {
            plan,
            layout,
            destination,
            shard: Shard::WHOLE,
            resumes: false,
        })
    }

    pub fn destination(&self) -> &OutputFolder {
        &self.destination
    }

    /// As [`sweep`](super::sweep), in the current thread pool. The results are yet to be published.
    pub fn run(&self, control: &Control) -> Result<(Results, Staging<'_>), Error> {
        let manifest = identity::manifest(self.plan, self.layout, self.shard)?;
        let (kept, journalled) = self.earlier_runs(&manifest)?;
        let execution = Execution::new(self.plan, self.layout, manifest, kept, control)?;
        let store = self.open(&execution.manifest)?;
        execution.retell(&store, journalled)?;
        let mut results = execution.run(&store)?;
        if self.resumes {
            self.rename_kept_files(&results, &store.staging)?;
        }
        results.files = RunFiles::in_folder(self.destination.path());
        Ok((results, store.staging))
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

    /// The files of a kept run are staged if the sweep was cut short, and published if it ended.
    fn rename_kept_files(&self, results: &Results, staging: &Staging) -> Result<(), WriteError> {
        results.stage_renamed(staging.path(), staging)?;
        if staging.keeps_runs {
            results.stage_renamed(self.destination.path(), staging)?;
        }
        Ok(())
    }

    fn open(&self, manifest: &Manifest) -> Result<FolderStore<'_>, WriteError> {
        let staging = match self.layout {
            Layout::Single => Staging::new(&self.destination)?,
            Layout::Sweep => {
                let is_ours = |found: Manifest| {
                    (&found.fingerprint, found.shard) == (&manifest.fingerprint, self.shard)
                };
                let keeps_runs =
                    self.resumes && Manifest::read(self.destination.path()).is_ok_and(is_ours);
                Staging::lasting(&self.destination, &manifest.fingerprint, keeps_runs)?
            }
        };
        let top = staging.path();
        let journal = Journal::open(top, self.resumes)?;
        // These are there only if an earlier attempt ended halfway through its report.
        let _ = fs::remove_dir_all(top.join("charts"));
        let _ = fs::remove_file(top.join("report.html"));
        if !self.resumes {
            // There only if it was left by another shard of this sweep, which is being replaced.
            let _ = fs::remove_dir_all(top.join(RUNS));
        }
        manifest.write(top)?;
        Ok(FolderStore { staging, journal })
    }
}
