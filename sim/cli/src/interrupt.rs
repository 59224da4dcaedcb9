//! Signals: tidies up after Ctrl-C and says how to go on, and outlives a limit on file size.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    thread,
};

use hiersim_study::{
    Cancellation,
    results::{OutputFolder, unfinished_in},
};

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
    // If this fails, such a write ends the process, as it does any other.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}

#[derive(Clone, Default)]
pub(super) struct Interrupts {
    cancellation: Cancellation,
    /// The process does not end by a signal while this is locked.
    delay: Arc<Mutex<()>>,
}

impl Interrupts {
    /// For work that starts programs in process groups of their own, which Ctrl-C does not reach.
    /// A signal cancels the work, and ends the process once the work has killed them.
    pub(super) fn delayed_by<T>(&self, work: impl FnOnce(&Cancellation) -> T) -> T {
        let delay = self.delay.lock();
        let result = work(&self.cancellation);
        drop(delay);
        while self.cancellation.is_cancelled() {
            thread::park();
        }
        result
    }
}

/// Has SIGINT and SIGTERM tidy up the folder that is being written, if there is one.
///
/// The process still ends by the signal, so that a shell's loop around it stops too.
#[cfg(unix)]
pub(super) fn watch(folder: Option<&OutputFolder>) -> Interrupts {
    use signal_hook::{
        consts::{SIGINT, SIGTERM},
        iterator::Signals,
        low_level::emulate_default_handler,
    };

    let interrupts = Interrupts::default();
    // Results are safe without the handler or its thread, as they are under `kill -9`.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else {
        return interrupts;
    };
    let folder = folder.map(|folder| (folder.leftovers().clone(), folder.path().to_owned()));
    let shared = interrupts.clone();
    let _ = thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            shared.cancellation.cancel();
            let _delay = shared.delay.lock();
            if let Some((leftovers, path)) = folder {
                leftovers.remove_for_good();
                explain_resuming(&path);
            }
            // It does not return.
            let _ = emulate_default_handler(signal);
        }
    });
    interrupts
}

#[cfg(not(unix))]
pub(super) fn watch(_folder: Option<&OutputFolder>) -> Interrupts {
    Interrupts::default()
}
