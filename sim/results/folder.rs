//! Gathers results out of sight, and moves them into their folder only once all are whole.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{
    WriteError,
    files::{folder_of, temporary},
};
use crate::input::InputError;

const MANIFEST: &str = "manifest.json";

/// All that a run or a sweep may put at the top of its folder.
const OUR_NAMES: [&str; 9] = [
    MANIFEST,
    "runs.csv",
    "timing.csv",
    "jobs.csv",
    "decisions.csv",
    "instances.csv",
    "pools.csv",
    "runs",
    "charts",
];

/// Dropping it without publishing leaves no trace.
pub(crate) struct Staging {
    scratch: TempDir,
    destination: PathBuf,
}

impl Staging {
    /// Refuses a folder that holds results already. Other files in it are left alone.
    pub(crate) fn check_vacant(destination: &Path) -> Result<(), InputError> {
        match OUR_NAMES
            .iter()
            .find(|name| destination.join(name).exists())
        {
            None => Ok(()),
            Some(name) => Err(InputError::new(
                format!("`{}` already has results ({name})", destination.display()),
                "choose another --out, or add --force to replace them",
            )),
        }
    }

    /// The first of `results/STEM-1`, `results/STEM-2` and so on that does not exist.
    pub(crate) fn first_unused(stem: &str) -> PathBuf {
        let mut numbered =
            (1..).map(|number| Path::new("results").join(format!("{stem}-{number}")));
        numbered
            .find(|path| !path.exists())
            .expect("the numbers do not run out")
    }

    pub(crate) fn new(destination: &Path) -> Result<Staging, WriteError> {
        // On the destination's file system, so that files can be renamed into place.
        let mut beside = destination;
        while !beside.exists() && folder_of(beside) != beside {
            beside = folder_of(beside);
        }
        Ok(Staging {
            scratch: (temporary(0o777).tempdir_in(beside))
                .map_err(|cause| WriteError::new(destination, cause))?,
            destination: destination.to_owned(),
        })
    }

    /// Makes a folder among the results, or gives the top one for an empty path.
    pub(crate) fn folder(&self, relative: &Path) -> Result<PathBuf, WriteError> {
        let path = self.scratch.path().join(relative);
        fs::create_dir_all(&path)
            .map_err(|cause| WriteError::new(&self.destination.join(relative), cause))?;
        Ok(path)
    }

    /// Earlier results go all at once, so that none of their files is mistaken for a new one.
    pub(crate) fn publish(self, manifest: &serde_json::Value) -> Result<(), WriteError> {
        let publish = || {
            let (from, to) = (self.scratch.path(), &self.destination);
            fs::write(from.join(MANIFEST), format!("{manifest:#}\n"))?;
            fs::create_dir_all(to)?;
            let earlier = temporary(0o777).tempdir_in(from)?;
            // Without our manifest, a folder called `charts` or `runs` may well be the user's own.
            let has_results = fs::read_to_string(to.join(MANIFEST))
                .is_ok_and(|text| text.contains("\"hiersim\""));
            for name in OUR_NAMES
                .iter()
                .filter(|name| has_results && to.join(name).exists())
            {
                fs::rename(to.join(name), earlier.path().join(name))?;
            }
            // The manifest comes last, so a folder that has one is whole.
            let made = OUR_NAMES
                .iter()
                .rev()
                .filter(|name| from.join(name).exists());
            made.into_iter()
                .try_for_each(|name| move_into(&from.join(name), &to.join(name)))
        };
        publish().map_err(|cause| WriteError::new(&self.destination, cause))
    }
}

/// Renames, or merges one folder into another that exists.
fn move_into(from: &Path, to: &Path) -> io::Result<()> {
    if !(from.is_dir() && to.is_dir()) {
        return fs::rename(from, to);
    }
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        move_into(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}
