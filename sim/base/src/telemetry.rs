//! What a logger needs to know of the thread that logs a line.

use std::cell::Cell;

thread_local! {
    /// A run stays on one thread, and this tells the lines of parallel runs apart.
    pub static RUN: Cell<Option<usize>> = const { Cell::new(None) };
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
}

/// For a simulation that the user did not ask for, whose lines would be taken for those of one.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let was_muted = IS_MUTED.replace(true);
    let result = work();
    IS_MUTED.set(was_muted);
    result
}

/// Whether this thread is inside [`muted`].
pub fn is_muted() -> bool {
    IS_MUTED.get()
}
