//! Gathers files out of sight, and moves them into their folder only once all are whole.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    WriteError,
    contents::{self, MANIFEST, RUNS},
    files::temporary,
    folder::{self, OutputFolder},
    leftovers::{self, Leftover},
};

pub struct Staging<'a> {
    scratch: PathBuf,
    /// A sweep has none, since its scratch folder has to outlive the process.
    _cleaner: Option<leftovers::Guard>,
    destination: &'a OutputFolder,
    /// Whether the destination's `runs` folder belongs with the new results.
    pub(crate) keeps_runs: bool,
}

impl<'a> Staging<'a> {
    /// Dropping it without publishing leaves no trace.
    pub fn new(destination: &'a OutputFolder) -> Result<Staging<'a>, WriteError> {
        // On the destination's file system, so that files can be renamed into place.
        let scratch = temporary(0o777).tempdir_in(destination.path());
        let scratch = scratch
            .map_err(|cause| WriteError::new(destination.path(), cause))?
            .keep();
        // The path is now absolute, and messages should give it as the user did.
        let scratch = destination
            .path()
            .join(scratch.file_name().unwrap_or_default());
        Ok(Staging {
            _cleaner: Some((destination.leftovers()).guard(Leftover::Scratch(scratch.clone()))),
            scratch,
            destination,
            keeps_runs: false,
        })
    }

    /// What it gathers stays until it is published or discarded, however the process ends.
    pub(crate) fn lasting(
        destination: &'a OutputFolder,
        fingerprint: &str,
        keeps_runs: bool,
    ) -> Result<Staging<'a>, WriteError> {
        let staging = Staging {
            scratch: folder::unfinished(destination.path(), fingerprint),
            _cleaner: None,
            destination,
            keeps_runs,
        };
        staging.folder(Path::new(""))?;
        Ok(staging)
    }

    /// Where the files go until they are published.
    pub fn path(&self) -> &Path {
        &self.scratch
    }

    /// Makes a folder among the results.
    pub fn folder(&self, relative: &Path) -> Result<PathBuf, WriteError> {
        let path = self.scratch.join(relative);
        fs::create_dir_all(&path)
            .map_err(|cause| WriteError::new(&self.destination.path().join(relative), cause))?;
        Ok(path)
    }

    /// Files of the same names are replaced. If there is a new manifest, all the earlier results go
    /// with the old one, so that none of their files is mistaken for a new one.
    pub fn publish(self) -> Result<(), WriteError> {
        let (to, has_manifest) = (
            self.destination.path(),
            self.scratch.join(MANIFEST).exists(),
        );
        let mut replaced = BTreeSet::new();
        if has_manifest {
            replaced.extend(contents::earlier_results(self.destination.contents, to));
            replaced.retain(|file| !(self.keeps_runs && file.starts_with(RUNS)));
            replaced
                .iter()
                .try_for_each(|file| self.destination.inputs.check_not_replaced(&to.join(file)))?;
        }
        let in_the_way = contents::files_in(&self.scratch, &|path| {
            to.join(path).symlink_metadata().is_ok()
        });
        in_the_way
            .iter()
            .try_for_each(|file| self.destination.check_file(file))?;
        replaced.extend(in_the_way);
        let publish = || {
            self.install(&replaced)?;
            for folder in replaced.iter().flat_map(|file| file.ancestors().skip(1)) {
                // It fails unless the folder is empty.
                let _ = fs::remove_dir(to.join(folder));
            }
            let unfinished = folder::unfinished_in(to)
                .into_iter()
                .filter(|_| has_manifest);
            unfinished.into_iter().try_for_each(fs::remove_dir_all)
        };
        publish().map_err(|cause| WriteError::new(to, cause))
    }

    /// If one move fails, those before it are undone.
    fn install(&self, replaced: &BTreeSet<PathBuf>) -> io::Result<()> {
        // An interrupt must wait for the last move.
        let _lock = self.destination.leftovers().lock();
        let (from, to) = (&self.scratch, self.destination.path());
        let names = fs::read_dir(from)?.map(|entry| Ok(PathBuf::from(entry?.file_name())));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        // A sweep that was killed may have left scratch files of its own.
        names.retain(|name| !name.to_string_lossy().starts_with('.'));
        // The old manifest goes first and the new one comes last, so a folder that has one is whole.
        names.sort_by_key(|name| {
            (
                name == Path::new(MANIFEST),
                name == Path::new(contents::JOURNAL),
            )
        });
        let mut replaced: Vec<_> = replaced.iter().collect();
        replaced.sort_by_key(|&file| file != Path::new(MANIFEST));
        let (earlier, mut moves) = (temporary(0o777).tempdir_in(from)?, Vec::new());
        let mut install = || {
            for (number, file) in replaced.iter().enumerate() {
                move_into(
                    &to.join(file),
                    &earlier.path().join(number.to_string()),
                    &mut moves,
                )?;
            }
            names
                .iter()
                .try_for_each(|name| move_into(&from.join(name), &to.join(name), &mut moves))
        };
        install().inspect_err(|_| {
            for (from, to) in moves.iter().rev() {
                // The first error matters more.
                let _ = fs::rename(to, from);
            }
        })
    }
}

/// Renames a file, or merges one folder into another, and notes each move.
fn move_into(from: &Path, to: &Path, moves: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<()> {
    if from.is_dir() && to.is_dir() {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            move_into(&from.join(&name), &to.join(&name), moves)?;
        }
    } else {
        fs::rename(from, to)?;
        moves.push((from.to_owned(), to.to_owned()));
    }
    Ok(())
}
