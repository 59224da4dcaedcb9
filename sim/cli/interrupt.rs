//! Tidies up after Ctrl-C, and says how to go on.

use std::path::Path;

use super::tell;
use crate::results::{remove_leftovers, unfinished_in};

/// Says nothing unless the folder has a sweep to complete.
pub(super) fn explain_resuming(destination: &Path) {
    if !unfinished_in(destination).is_empty() {
        let shown = destination.display();
        let advice = format!("the finished runs are kept; add --resume --out {shown} to go on");
        tell("note", &advice);
    }
}

/// The process still ends by the signal, so that a shell's loop around it stops too.
#[cfg(unix)]
pub(super) fn watch(destination: &Path) {
    use signal_hook::{
        consts::{SIGINT, SIGTERM, SIGXFSZ},
        iterator::Signals,
        low_level::emulate_default_handler,
    };

    // Results are safe without this, as they are under `kill -9`.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else {
        return;
    };
    let destination = destination.to_owned();
    std::thread::spawn(move || {
        // Once it is caught, going over `ulimit -f` is an error of the write like any other.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            remove_leftovers();
            explain_resuming(&destination);
            let _it_does_not_return = emulate_default_handler(signal);
        }
    });
}

#[cfg(not(unix))]
pub(super) fn watch(_destination: &Path) {}
