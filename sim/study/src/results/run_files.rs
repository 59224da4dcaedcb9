//! The files that each run may have of its own, and how results that are in memory reach a folder.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use hiersim_base::input::InputError;

use super::{
    Journal, Manifest, OutputFolder, RUNS, Results, Staging, WriteError, results_contents,
};
use crate::{Error, migrate::instance_names};

/// Where the files of each run go.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// At the top. There is one run.
    Single,
    /// Under `runs/RUN`.
    Sweep,
}

impl Layout {
    pub(crate) fn command(self) -> &'static str {
        match self {
            Layout::Single => "run",
            Layout::Sweep => "sweep",
        }
    }

    pub(super) fn of(manifest: &Manifest) -> Layout {
        if manifest.command == Layout::Single.command() {
            Layout::Single
        } else {
            Layout::Sweep
        }
    }

    /// Relative to the top of the results.
    pub(crate) fn folder_of(self, run: usize) -> PathBuf {
        match self {
            Layout::Single => PathBuf::new(),
            Layout::Sweep => Path::new(RUNS).join(run.to_string()),
        }
    }
}

/// A file of one run. `docs/reference/output.md` gives the columns of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunFile {
    /// `jobs.csv`, with a row for each job.
    Jobs,
    /// `decisions.csv`, with a row for each decision of a scheduler.
    Decisions,
    /// `instances.csv`, with a row for each instance.
    Instances,
    /// `profiles.csv`: where each instance's core time went.
    Profiles,
    /// `pools.csv`: what was drawn from each pool, over time.
    Pools,
    /// `trace.json`, a timeline that Perfetto opens.
    Trace,
}

impl RunFile {
    /// Each kind of file.
    pub const ALL: [RunFile; 6] = [
        RunFile::Jobs,
        RunFile::Decisions,
        RunFile::Instances,
        RunFile::Profiles,
        RunFile::Pools,
        RunFile::Trace,
    ];

    /// The name that it is saved under.
    pub fn name(self) -> &'static str {
        match self {
            RunFile::Jobs => "jobs.csv",
            RunFile::Decisions => "decisions.csv",
            RunFile::Instances => "instances.csv",
            RunFile::Profiles => "profiles.csv",
            RunFile::Pools => "pools.csv",
            RunFile::Trace => "trace.json",
        }
    }
}

/// Where some results have the files of their runs.
pub(crate) enum RunFiles {
    /// By their paths from the top of the results.
    InMemory(BTreeMap<PathBuf, Vec<u8>>),
    /// They may be larger than memory, and are read only when asked for.
    InFolder(PathBuf),
}

impl Default for RunFiles {
    fn default() -> RunFiles {
        RunFiles::InMemory(BTreeMap::new())
    }
}

impl RunFiles {
    pub(crate) fn in_folder(folder: &Path) -> RunFiles {
        // The working folder may change before they are read.
        RunFiles::InFolder(std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()))
    }
}

impl Results {
    /// The bytes of a file of the run with this number. `None` if it was not recorded.
    ///
    /// Results that were loaded read it from their folder, and fail if that no longer holds them.
    pub fn file(&self, run: usize, file: RunFile) -> Result<Option<Cow<'_, [u8]>>, InputError> {
        let Ok(place) = self.finished.binary_search_by_key(&run, |each| each.run) else {
            return Ok(None);
        };
        let path = Layout::of(&self.manifest).folder_of(run).join(file.name());
        match &self.files {
            RunFiles::InMemory(files) => Ok(files.get(&path).map(|bytes| bytes[..].into())),
            RunFiles::InFolder(folder) => {
                self.check_still_in(folder)?;
                let renamed = |bytes: Vec<u8>| {
                    if !self.finished[place].may_have_old_names() {
                        return Ok(bytes);
                    }
                    let mut copy = Vec::new();
                    instance_names::in_file(file, &bytes[..], &mut copy).map(|()| copy)
                };
                match fs::read(folder.join(&path)).and_then(renamed) {
                    Ok(bytes) => Ok(Some(bytes.into())),
                    Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
                    Err(cause) => Err(InputError::unreadable(&folder.join(path), &cause)),
                }
            }
        }
    }

    /// Writes what the command line writes under `--no-report`. Refuses a folder that has results.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        self.save_in(folder.as_ref(), false)
    }

    /// As [`Results::save`], but replaces earlier results, as `--force` does.
    pub fn save_over(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        self.save_in(folder.as_ref(), true)
    }

    fn save_in(&self, folder: &Path, may_replace: bool) -> Result<(), Error> {
        let mut destination = OutputFolder::claim(Some(folder), "", results_contents)?;
        destination.protect(&self.inputs);
        destination.check(may_replace, &[])?;
        let staging = Staging::new(&destination)?;
        self.stage_run_files(&staging)?;
        self.stage_renamed(staging.path(), &staging)?;
        self.stage_journal(&staging)?;
        Ok(self.publish(staging)?)
    }

    pub(super) fn stage_journal(&self, staging: &Staging) -> Result<(), WriteError> {
        let journal = Journal::open(staging.path(), false)?;
        self.finished.iter().try_for_each(|run| journal.append(run))
    }

    fn stage_run_files(&self, staging: &Staging) -> Result<(), WriteError> {
        if let RunFiles::InFolder(folder) = &self.files {
            self.check_still_in(folder)?;
        }
        for run in &self.finished {
            let inner = Layout::of(&self.manifest).folder_of(run.run);
            for name in RunFile::ALL.map(RunFile::name) {
                let path = inner.join(name);
                let staged = || staging.folder(&inner).map(|folder| folder.join(name));
                let written = match &self.files {
                    RunFiles::InMemory(files) if files.contains_key(&path) => {
                        fs::write(staged()?, &files[&path])
                    }
                    RunFiles::InFolder(folder) if folder.join(&path).is_file() => {
                        fs::copy(folder.join(&path), staged()?).map(drop)
                    }
                    _ => Ok(()),
                };
                written.map_err(|cause| WriteError::new(&staging.path().join(path), cause))?;
            }
        }
        Ok(())
    }

    /// Another study's files would pass for those of these runs.
    fn check_still_in(&self, folder: &Path) -> Result<(), InputError> {
        let (found, own) = (Manifest::read(folder)?, &self.manifest);
        if (&found.fingerprint, found.shard) == (&own.fingerprint, own.shard) {
            return Ok(());
        }
        Err(InputError::new(
            format!("`{}` now holds other results", folder.display()),
            "load it again",
        ))
    }
}
