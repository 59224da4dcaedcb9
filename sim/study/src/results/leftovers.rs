//! Removes what was made only for the sake of writing to a folder, whether that ends or is interrupted.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

#[derive(Clone, PartialEq)]
pub(super) enum Leftover {
    /// With all that it holds.
    Scratch(PathBuf),
    File(PathBuf),
    /// It stays if anything has been put in it.
    EmptyFolder(PathBuf),
}

/// Those of one output folder. Clones share them, so that a signal's thread can remove them.
#[derive(Clone, Default)]
pub struct Leftovers(Arc<Mutex<Vec<Leftover>>>);

impl Leftovers {
    /// For a process that is about to end. Nothing can be published in the folder after it.
    pub fn remove_for_good(&self) {
        let mut pending = self.lock();
        // The innermost first, so that the folders around them are empty in their turn.
        pending.sort_by_key(|leftover| std::cmp::Reverse(leftover.path().iter().count()));
        pending.iter().for_each(Leftover::remove);
        std::mem::forget(pending);
    }

    /// An interrupt waits for as long as this is held.
    pub(super) fn lock(&self) -> MutexGuard<'_, Vec<Leftover>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn guard(&self, leftover: Leftover) -> Guard {
        self.lock().push(leftover.clone());
        Guard {
            among: self.clone(),
            leftover,
        }
    }
}

impl Leftover {
    fn path(&self) -> &PathBuf {
        let (Leftover::Scratch(path) | Leftover::File(path) | Leftover::EmptyFolder(path)) = self;
        path
    }

    fn remove(&self) {
        // It may have gone already, or be in use.
        let _ = match self {
            Leftover::Scratch(path) => fs::remove_dir_all(path),
            Leftover::File(path) => fs::remove_file(path),
            Leftover::EmptyFolder(path) => fs::remove_dir(path),
        };
    }
}

/// Removes a leftover on being dropped.
pub(super) struct Guard {
    among: Leftovers,
    leftover: Leftover,
}

impl Guard {
    pub(super) fn keep(self) {
        self.among.lock().retain(|other| *other != self.leftover);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut pending = self.among.lock();
        if let Some(at) = pending.iter().position(|other| *other == self.leftover) {
            pending.swap_remove(at).remove();
        }
    }
}
