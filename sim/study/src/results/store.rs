//! Where runs and their files go as they are made: the one seam between a sweep and memory or a folder.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{RunFile, RunFiles, RunResult, WriteError};

/// The path that errors give, and where the bytes go.
pub(crate) type OpenFile = (PathBuf, Box<dyn Write>);

/// Folders are relative to the top of the results.
pub(crate) trait Store: Sync {
    fn create(&self, folder: &Path, name: &str) -> Result<OpenFile, WriteError>;

    /// Told of each run once its files are whole, and again if its reruns are measured later.
    fn finished(&self, run: &RunResult) -> Result<(), WriteError>;

    /// Drops all that is in a folder, after a failure.
    fn discard(&self, folder: &Path);
}

/// The part of a store that is one run's.
pub(crate) struct RunFolder<'a> {
    pub(crate) store: &'a dyn Store,
    pub(crate) path: PathBuf,
}

impl RunFolder<'_> {
    pub(super) fn create(&self, file: RunFile) -> Result<OpenFile, WriteError> {
        self.store.create(&self.path, file.name())
    }
}

#[derive(Clone, Default)]
pub(crate) struct MemoryStore(Arc<Mutex<BTreeMap<PathBuf, Vec<u8>>>>);

impl MemoryStore {
    pub(crate) fn into_files(self) -> RunFiles {
        RunFiles::InMemory(std::mem::take(&mut self.files()))
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for MemoryStore {
    fn create(&self, folder: &Path, name: &str) -> Result<OpenFile, WriteError> {
        let (store, path) = (self.clone(), folder.join(name));
        Ok((path.clone(), Box::new(MemoryFile { store, path })))
    }

    /// The results themselves hold the runs.
    fn finished(&self, _: &RunResult) -> Result<(), WriteError> {
        Ok(())
    }

    fn discard(&self, folder: &Path) {
        self.files().retain(|path, _| !path.starts_with(folder));
    }
}

/// Its writers have buffers, so the lock is seldom taken.
struct MemoryFile {
    store: MemoryStore,
    path: PathBuf,
}

impl Write for MemoryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut files = self.store.files();
        let file = files.entry(self.path.clone()).or_default();
        file.try_reserve(bytes.len())?;
        file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
