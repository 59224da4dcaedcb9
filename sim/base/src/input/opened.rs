//! Remembers the files that this process has read, so that it never writes over one of them.
//!
//! Inputs name further inputs, as a study does its traces, so no command could list them all.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Mutex, PoisonError},
};

use super::identify;

/// The same for every link to a file, and for every spelling of its path.
#[cfg(unix)]
type FileId = (u64, u64);
#[cfg(not(unix))]
type FileId = std::path::PathBuf;

static INPUTS: Mutex<BTreeSet<FileId>> = Mutex::new(BTreeSet::new());

pub fn note_input(path: &Path) {
    let mut inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    inputs.extend(identify(path));
}

pub fn is_input(path: &Path) -> bool {
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    identify(path).is_some_and(|id| inputs.contains(&id))
}
