//! Gathers results out of sight, and moves them into their folder only once all are whole.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use tempfile::TempDir;

use super::{
    JOURNAL, WriteError,
    files::{folder_of, temporary},
};
use crate::input::InputError;

pub(crate) const MANIFEST: &str = "manifest.json";
/// Starts the name of the folder in which a sweep gathers its results.
const UNFINISHED: &str = "unfinished-";
pub(crate) const FINGERPRINT_DIGITS: usize = 12;

/// All that a run or a sweep may put at the top of its folder.
const OUR_NAMES: [&str; 13] = [
    MANIFEST,
    JOURNAL,
    "runs.csv",
    "timing.csv",
    "jobs.csv",
    "decisions.csv",
    "instances.csv",
    "profiles.csv",
    "pools.csv",
    "trace.json",
    "report.html",
    "runs",
    "charts",
];

/// The scratch folders that must not outlive the process. It is held while results are moved.
static TEMPORARY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn temporary_folders() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Staging {
    scratch: PathBuf,
    /// Removes the scratch folder on being dropped. A sweep's has to outlive the process.
    _cleaner: Option<TempDir>,
    destination: PathBuf,
    /// The folders that were made to hold the scratch folder, innermost first.
    made: Vec<PathBuf>,
    /// Whether the destination's `runs` folder belongs with the new results.
    keeps_runs: bool,
}

impl Staging {
    /// Refuses a folder that holds results already. Other files in it are left alone.
    pub(crate) fn check_vacant(destination: &Path) -> Result<(), InputError> {
        let shown = destination.display();
        if !Staging::unfinished_in(destination).is_empty() {
            return Err(InputError::new(
                format!("`{shown}` has an unfinished sweep"),
                "add --resume to complete it, choose another --out, or add --force to replace it",
            ));
        }
        match OUR_NAMES
            .iter()
            .find(|name| destination.join(name).exists())
        {
            None => Ok(()),
            Some(name) => Err(InputError::new(
                format!("`{shown}` already has results ({name})"),
                "choose another --out, or add --force to replace them",
            )),
        }
    }

    /// The folders of sweeps that were cut short.
    pub(crate) fn unfinished_in(destination: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(destination).into_iter().flatten().flatten();
        let ours = entries.filter(|entry| {
            let name = entry.file_name();
            let digits = name.to_str().and_then(|name| name.strip_prefix(UNFINISHED));
            digits.is_some_and(|digits| {
                digits.len() == FINGERPRINT_DIGITS && digits.bytes().all(|b| b.is_ascii_hexdigit())
            })
        });
        ours.map(|entry| entry.path()).collect()
    }

    /// Where the sweep with this fingerprint gathers its results.
    pub(crate) fn unfinished(destination: &Path, fingerprint: &str) -> PathBuf {
        destination.join(format!("{UNFINISHED}{fingerprint:.FINGERPRINT_DIGITS$}"))
    }

    /// The first of `results/STEM-1`, `results/STEM-2` and so on that does not exist.
    pub(crate) fn first_unused(stem: &str) -> PathBuf {
        let mut numbered =
            (1..).map(|number| Path::new("results").join(format!("{stem}-{number}")));
        numbered
            .find(|path| path.symlink_metadata().is_err())
            .expect("the numbers do not run out")
    }

    /// As [`Staging::first_unused`], but it makes the folder, so that no other process takes it.
    pub(crate) fn claim_unused(stem: &str) -> Result<PathBuf, WriteError> {
        loop {
            let path = Staging::first_unused(stem);
            match fs::create_dir_all(folder_of(&path)).and_then(|()| fs::create_dir(&path)) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists && path.exists() => {}
                Err(cause) => return Err(WriteError::new(&path, cause)),
                Ok(()) => return Ok(path),
            }
        }
    }

    /// For a process that is about to end. It waits for results that are being moved into place,
    /// and nothing can be published after it.
    pub(crate) fn abandon_all() {
        let folders = temporary_folders();
        for folder in folders.iter() {
            let _it_may_have_gone_already = fs::remove_dir_all(folder);
        }
        std::mem::forget(folders);
    }

    /// Dropping it without publishing leaves no trace.
    pub(crate) fn new(destination: &Path) -> Result<Staging, WriteError> {
        // On the destination's file system, so that files can be renamed into place.
        let mut beside = destination;
        while !beside.exists() && folder_of(beside) != beside {
            beside = folder_of(beside);
        }
        let mut folders = temporary_folders();
        let scratch = (temporary(0o777).tempdir_in(beside))
            .map_err(|cause| WriteError::new(destination, cause))?;
        folders.push(scratch.path().to_owned());
        Ok(Staging {
            scratch: scratch.path().to_owned(),
            _cleaner: Some(scratch),
            destination: destination.to_owned(),
            made: Vec::new(),
            keeps_runs: false,
        })
    }

    /// What it gathers stays until it is published or discarded, however the process ends.
    pub(crate) fn lasting(
        destination: &Path,
        fingerprint: &str,
        keeps_runs: bool,
    ) -> Result<Staging, WriteError> {
        let missing = destination
            .ancestors()
            .take_while(|folder| !folder.exists());
        let staging = Staging {
            scratch: Staging::unfinished(destination, fingerprint),
            _cleaner: None,
            destination: destination.to_owned(),
            made: missing.map(Path::to_owned).collect(),
            keeps_runs,
        };
        staging.folder(Path::new(""))?;
        Ok(staging)
    }

    /// Leaves the destination as it was found.
    pub(crate) fn discard(self) {
        let _the_first_error_matters_more = fs::remove_dir_all(&self.scratch)
            .and_then(|()| self.made.iter().try_for_each(fs::remove_dir));
    }

    /// Makes a folder among the results, or gives the top one for an empty path.
    pub(crate) fn folder(&self, relative: &Path) -> Result<PathBuf, WriteError> {
        let path = self.scratch.join(relative);
        fs::create_dir_all(&path)
            .map_err(|cause| WriteError::new(&self.destination.join(relative), cause))?;
        Ok(path)
    }

    /// Earlier results go all at once, so that none of their files is mistaken for a new one.
    pub(crate) fn publish(self, manifest: &serde_json::Value) -> Result<(), WriteError> {
        let publish = || {
            let to = &self.destination;
            fs::write(self.scratch.join(MANIFEST), format!("{manifest:#}\n"))?;
            // Without our manifest, a folder called `charts` or `runs` may well be the user's own.
            let has_results = fs::read_to_string(to.join(MANIFEST))
                .is_ok_and(|text| text.contains("\"hiersim\""));
            self.install(|name| has_results && !(self.keeps_runs && name == "runs"))?;
            Staging::unfinished_in(to)
                .iter()
                .try_for_each(fs::remove_dir_all)
        };
        publish().map_err(|cause| WriteError::new(&self.destination, cause))
    }

    /// Adds what it has gathered to the results that the destination has.
    pub(crate) fn supplement(self) -> Result<(), WriteError> {
        (self.install(|_| false)).map_err(|cause| WriteError::new(&self.destination, cause))
    }

    /// If one move fails, those before it are undone.
    fn install(&self, is_stale: impl Fn(&str) -> bool) -> io::Result<()> {
        let _an_interrupt_must_wait = temporary_folders();
        let (from, to) = (&self.scratch, &self.destination);
        fs::create_dir_all(to)?;
        let earlier = temporary(0o777).tempdir_in(from)?;
        let mut moves = Vec::new();
        let mut install = || {
            for name in OUR_NAMES.into_iter().filter(|name| is_stale(name)) {
                move_into(&to.join(name), &earlier.path().join(name), &mut moves)?;
            }
            // The manifest comes last, so a folder that has one is whole.
            (OUR_NAMES.iter().rev())
                .try_for_each(|name| move_into(&from.join(name), &to.join(name), &mut moves))
        };
        install().inspect_err(|_| {
            for (from, to) in moves.iter().rev() {
                let _the_first_error_matters_more = fs::rename(to, from);
            }
        })
    }
}

/// Renames what exists, or merges one folder into another, and notes each move.
fn move_into(from: &Path, to: &Path, moves: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<()> {
    if from.is_dir() && to.is_dir() {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            move_into(&from.join(&name), &to.join(&name), moves)?;
        }
    } else if from.exists() {
        fs::rename(from, to)?;
        moves.push((from.to_owned(), to.to_owned()));
    }
    Ok(())
}
