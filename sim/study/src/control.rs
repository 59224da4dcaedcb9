//! How a caller follows a long call, stops it, and limits its threads.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use hiersim_base::input::InputError;

use crate::Error;

/// Starting thousands of threads would take longer than the work.
const MOST_THREADS_PER_CORE: usize = 8;

/// The progress, cancellation and threads of one call. The default reports nothing and uses every core.
#[derive(Clone, Default)]
pub struct Control<'a> {
    /// Called as the work goes on, from any thread but by one at a time. The work waits for it.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    /// Ends the call with [`Error::Cancelled`], even in the middle of a run.
    pub cancellation: Cancellation,
    /// How many runs go at once. `None` for one on each core.
    pub threads: Option<NonZeroUsize>,
    /// Is handed the whole life of each of those threads, to set up what a policy needs on it.
    #[doc(hidden)]
    pub around_thread: Option<fn(ThreadLife)>,
}

#[doc(hidden)]
pub type ThreadLife = Box<dyn FnOnce() + Send>;

/// How far a call has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// The runs or cases that are done, with the ended part of the jobs of those that are under way.
    pub done: f64,
    /// `None` for a search, which ends when it finds nothing better.
    pub total: Option<usize>,
}

/// A request to stop, which all clones share.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Stops every call that was given this value or a clone of it. It cannot be taken back.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`Cancellation::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() {
            return Err(Error::Cancelled);
        }
        Ok(())
    }
}

impl Control<'_> {
    pub(crate) fn report(&self, done: f64, total: Option<usize>) {
        if let Some(progress) = self.progress {
            progress(Progress { done, total });
        }
    }

    /// For work of at most `runs` runs. Each call has a pool of its own.
    #[doc(hidden)]
    pub fn thread_pool(&self, runs: usize) -> Result<rayon::ThreadPool, InputError> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let limited =
            |asked: NonZeroUsize| (asked.get().min(runs)).min(MOST_THREADS_PER_CORE * cores());
        let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, limited));
        let around = self.around_thread.unwrap_or(|life| life());
        let builder = builder.spawn_handler(|worker| {
            let thread = std::thread::Builder::new();
            (thread.spawn(move || around(Box::new(|| worker.run())))).map(drop)
        });
        builder.build().map_err(|cause| {
            InputError::new(
                format!("cannot start the threads: {cause}"),
                "lower --threads",
            )
        })
    }
}
