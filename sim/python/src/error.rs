//! hiersim's errors, as Python's exceptions.

use hiersim_study::Error;
use pyo3::{
    exceptions::{PyKeyboardInterrupt, PyOSError},
    prelude::*,
};

pyo3::import_exception!(hiersim._errors, InputError);

pub(crate) fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Input(error) => InputError::new_err((
            error.problem().to_owned(),
            error.remedy().to_owned(),
            error.file().map(str::to_owned),
            error.line(),
        )),
        Error::Write(error) => PyOSError::new_err(error.to_string()),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        other => {
            let text = other.to_string();
            let (problem, remedy) = text.split_once("\n  help: ").unwrap_or((&text, ""));
            InputError::new_err((problem.to_owned(), remedy.to_owned()))
        }
    }
}
