//! Why a study gave no result.

use hiersim_base::input::InputError;

use crate::results::WriteError;

/// Why a run, a sweep, a search or a check gave no result, or a result was not saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or a setting is at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A file could not be written.
    #[error(transparent)]
    Write(WriteError),
    /// The best tree that [`advise`](crate::advise::advise) found rejects every job.
    #[error(
        "no job can run, so no shape is best\n  help: use a larger machine or more --nodes, or smaller jobs"
    )]
    NoJobCanRun {
        /// Those of its runs, which say why.
        warnings: Vec<String>,
    },
    /// The program of which a baseline was to be recorded failed, in each of these cases.
    #[error(
        "no baseline was saved, because cases failed:\n  {}\n  help: mend the program, or give it longer with --timeout",
        .0.join("\n  ")
    )]
    CasesFailed(Vec<String>),
    /// The caller asked to stop.
    #[error("the work was cancelled")]
    Cancelled,
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Error {
        match error {
            WriteError::Refused(error) => Error::Input(error),
            failed => Error::Write(failed),
        }
    }
}
