//! Does long work on another thread, while the caller's shows progress and watches for Ctrl-C.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use hiersim_study::{Control, Error, Progress, ThreadLife};
use pyo3::{exceptions::PyRuntimeError, prelude::*};

use crate::{error::raise, policy::Stop};

const POLL: Duration = Duration::from_millis(50);
/// Reading a large log does not notice a cancellation. After this long it is left to end by itself.
const PATIENCE: Duration = Duration::from_millis(500);
/// That of a process's first thread, on which the command line reads its inputs.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub(crate) struct Background {
    pub(crate) stop: Stop,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) calls_python: bool,
}

/// Otherwise Python would set up a state for the thread at each call of a policy, and tear it down.
fn keep_thread_state(life: ThreadLife) {
    Python::attach(|py| py.detach(life));
}

impl Background {
    /// `show` is called now and then with the runs that are done, and their total or `None`.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        show: &Bound<PyAny>,
        work: impl FnOnce(&Control) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let latest = Arc::new(Mutex::new((0.0, None)));
        let (sender, receiver) = mpsc::channel();
        let (own, heard) = (self.clone(), Arc::clone(&latest));
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn(move || {
            let progress = |now: Progress| {
                *heard.lock().unwrap_or_else(PoisonError::into_inner) = (now.done, now.total);
            };
            let control = Control {
                progress: Some(&progress),
                cancellation: own.stop.cancellation.clone(),
                threads: own.threads,
                around_thread: own
                    .calls_python
                    .then_some(keep_thread_state as fn(ThreadLife)),
            };
            // This fails only if the caller has been interrupted, and wants no result.
            let _ = sender.send(work(&control));
        })?;

        let (py, receiver) = (show.py(), Mutex::new(receiver));
        let wait = |time| {
            py.detach(|| {
                (receiver.lock().unwrap_or_else(PoisonError::into_inner)).recv_timeout(time)
            })
        };
        loop {
            match wait(POLL) {
                Ok(result) => {
                    return (self.stop.take_exception()).map_or(result.map_err(raise), Err);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("hiersim met a bug of its own"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            let progress = *latest.lock().unwrap_or_else(PoisonError::into_inner);
            if let Err(interruption) = py.check_signals().and_then(|()| show.call1(progress)) {
                self.stop.cancellation.cancel();
                let _ = wait(PATIENCE);
                return Err(interruption);
            }
        }
    }
}
