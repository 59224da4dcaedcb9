//! Signals: tidies up after Ctrl-C and says how to go on, and outlives a limit on file size.

use std::path::Path;

use hiersim_study::results::{remove_leftovers, unfinished_in};

use super::tell;

/// Says nothing unless the folder has a sweep to complete.
pub(super) fn explain_resuming(destination: &Path) {
    if !unfinished_in(destination).is_empty() {
        let shown = destination.display();
        let advice = format!("the finished runs are kept; add --resume --out {shown} to go on");
        tell("note", &advice);
    }
}

/// Once its signal is caught, going over `ulimit -f` is an error of the write like any other.
pub(super) fn survive_file_size_limit() {
    #[cfg(unix)]
    let _nothing_else_could_be_done =
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
}

/// The process still ends by the signal, so that a shell's loop around it stops too.
#[cfg(unix)]
pub(super) fn watch(destination: &Path) {
    use signal_hook::{
        consts::{SIGINT, SIGTERM},
        iterator::Signals,
        low_level::emulate_default_handler,
    };

    // Results are safe without this, as they are under `kill -9`.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else {
        return;
    };
    let destination = destination.to_owned();
    let _nor_do_they_need_this_thread = std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            remove_leftovers();
            explain_resuming(&destination);
            let _it_does_not_return = emulate_default_handler(signal);
        }
    });
}

#[cfg(not(unix))]
pub(super) fn watch(_destination: &Path) {}
