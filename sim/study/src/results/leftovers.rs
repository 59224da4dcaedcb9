//! Removes what a command made only for its own use, whether it ends or is interrupted.

use std::{
    fs,
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

#[derive(Clone, PartialEq)]
pub(super) enum Leftover {
    /// With all that it holds.
    Scratch(PathBuf),
    File(PathBuf),
    /// It stays if anything has been put in it.
    EmptyFolder(PathBuf),
}

static PENDING: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());

/// An interrupt waits for as long as this is held.
pub(super) fn pending() -> MutexGuard<'static, Vec<Leftover>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to end. Nothing can be published after it.
pub fn remove_leftovers() {
    let mut pending = pending();
    // The innermost first, so that the folders around them are empty in their turn.
    pending.sort_by_key(|leftover| std::cmp::Reverse(leftover.path().iter().count()));
    pending.iter().for_each(Leftover::remove);
    std::mem::forget(pending);
}

impl Leftover {
    pub(super) fn guard(self) -> Guard {
        pending().push(self.clone());
        Guard(self)
    }

    fn path(&self) -> &PathBuf {
        let (Leftover::Scratch(path) | Leftover::File(path) | Leftover::EmptyFolder(path)) = self;
        path
    }

    fn remove(&self) {
        let _it_may_be_gone_or_in_use = match self {
            Leftover::Scratch(path) => fs::remove_dir_all(path),
            Leftover::File(path) => fs::remove_file(path),
            Leftover::EmptyFolder(path) => fs::remove_dir(path),
        };
    }
}

/// Removes a leftover on being dropped.
pub(super) struct Guard(Leftover);

impl Guard {
    pub(super) fn keep(self) {
        pending().retain(|leftover| *leftover != self.0);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut pending = pending();
        if let Some(at) = pending.iter().position(|leftover| *leftover == self.0) {
            pending.swap_remove(at).remove();
        }
    }
}
