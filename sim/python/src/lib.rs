//! `hiersim._native`: the command line and the study crate's calls, for the Python package beside it.
//!
//! It only converts. `hiersim/_native.pyi` states what it offers.

mod advice;
mod background;
mod error;
mod policy;
mod results;
mod settings;
mod table;

use std::{
    ffi::OsString,
    io::{self, Write},
    path::PathBuf,
};

use pyo3::prelude::*;

/// Runs the `hiersim` command, and returns its exit status. `command` is the file that starts it.
#[pyfunction]
fn run_command(py: Python, command: PathBuf, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = hiersim_cli::run_command(command, arguments);
        // Rust does this itself only when its own `main` returns. The reader may have gone.
        let _ = io::stdout().flush();
        status
    })
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<advice::Advice>()?;
    module.add_class::<results::Results>()?;
    module.add_class::<settings::Settings>()?;
    module.add_function(wrap_pyfunction!(advice::advise, module)?)?;
    module.add_function(wrap_pyfunction!(results::load, module)?)?;
    module.add_function(wrap_pyfunction!(results::simulate, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(settings::settings_table, module)?)
}
