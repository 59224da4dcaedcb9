//! Runs and sweeps, and their results.

use std::{borrow::Cow, path::PathBuf, sync::Arc};

use hiersim_report::{Report, draw};
use hiersim_study::{
    Control, Error,
    results::{self, RunFile},
    sweep::{self, Plan},
};
use pyo3::{prelude::*, types::PyByteArray};

use crate::{
    background::Background,
    error::raise,
    settings::Settings,
    table::{self, Column},
};

/// The heading, NumPy's name for the type of the buffer, the buffer, and any texts that it indexes.
type PythonColumn<'py> = (
    String,
    &'static str,
    Bound<'py, PyByteArray>,
    Option<Vec<String>>,
);

#[pyclass(module = "hiersim._native", frozen)]
pub(crate) struct Results(Arc<results::Results>);

#[pyfunction]
pub(crate) fn simulate(
    settings: &Settings,
    is_sweep: bool,
    show: &Bound<PyAny>,
) -> PyResult<Results> {
    let stated = settings.stated.clone();
    let results = settings.background.run(show, move |control| {
        let settings = stated.read()?;
        if is_sweep {
            sweep::sweep(&Plan::for_sweep(&settings)?, control)
        } else {
            sweep::run(&Plan::for_run(&settings)?, control)
        }
    });
    Ok(Results(results?.into()))
}

#[pyfunction]
pub(crate) fn load(folder: PathBuf, show: &Bound<PyAny>) -> PyResult<Results> {
    let results = Background::default().run(show, |_| Ok(results::Results::load(folder)?));
    Ok(Results(results?.into()))
}

/// In a pool of its own, as the threads of rayon's shared one would not survive a `fork`.
fn with_report<T: Send>(
    results: &results::Results,
    then: impl FnOnce(Report) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let pool = Control::default().thread_pool(usize::MAX)?;
    pool.install(|| then(draw(results)?))
}

fn buffer<'py, T: Copy, const N: usize>(
    py: Python<'py>,
    values: &[T],
    bytes_of: fn(T) -> [u8; N],
) -> PyResult<Bound<'py, PyByteArray>> {
    PyByteArray::new_with(py, N * values.len(), |bytes| {
        for (slot, &value) in bytes.as_chunks_mut().0.iter_mut().zip(values) {
            *slot = bytes_of(value);
        }
        Ok(())
    })
}

fn hand_over(py: Python, (heading, column): (String, Column)) -> PyResult<PythonColumn> {
    Ok(match column {
        Column::Whole(all) => (heading, "int64", buffer(py, &all, i64::to_ne_bytes)?, None),
        Column::Real(all) => (
            heading,
            "float64",
            buffer(py, &all, f64::to_ne_bytes)?,
            None,
        ),
        Column::Text(texts) => {
            let codes = buffer(py, &texts.codes, i32::to_ne_bytes)?;
            (heading, "int32", codes, Some(texts.distinct()))
        }
    })
}

#[pymethods]
impl Results {
    fn run_numbers(&self) -> Vec<usize> {
        self.0.finished.iter().map(|run| run.run).collect()
    }

    /// One of the `runs` of `--json`.
    fn run_json(&self, number: usize) -> Option<String> {
        let finished = &self.0.finished;
        let at = finished.binary_search_by_key(&number, |run| run.run).ok()?;
        Some(finished[at].json().to_string())
    }

    /// All of `--json` but `out`.
    fn json(&self, py: Python) -> String {
        py.detach(|| self.0.json().to_string())
    }

    fn warnings(&self) -> Vec<String> {
        let failures = self.0.manifest.failures.iter();
        (self.0.input_warnings().map(str::to_owned))
            .chain(self.0.run_warnings())
            .chain(failures.map(|failed| format!("run {} failed: {}", failed.run, failed.error)))
            .collect()
    }

    /// By the name of its file. `run` is for a table that each run has of its own.
    fn table<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        run: Option<usize>,
    ) -> PyResult<Option<Vec<PythonColumn<'py>>>> {
        let columns = py.detach(|| {
            let of_run = RunFile::ALL.into_iter().find(|file| file.name() == name);
            let bytes = match of_run.zip(run) {
                Some((file, run)) => self.0.file(run, file)?,
                None => self.0.table(name).map(Cow::Owned),
            };
            // In `profiles.csv` a group is a number.
            let names: &[&str] = if of_run.is_some() { &[] } else { &["group"] };
            bytes.map(|bytes| table::read(&bytes, names)).transpose()
        });
        let each = |all: Vec<_>| all.into_iter().map(|one| hand_over(py, one)).collect();
        columns.map_err(raise)?.map(each).transpose()
    }

    /// The name of each, and the chart as SVG.
    fn charts(&self, py: Python) -> PyResult<Vec<(String, String)>> {
        let owned = |(name, svg): (&str, String)| (name.to_owned(), svg);
        let charts = |report: Report| Ok(report.charts()?.into_iter().map(owned).collect());
        py.detach(|| with_report(&self.0, charts)).map_err(raise)
    }

    fn save(&self, py: Python, folder: PathBuf, force: bool, report: bool) -> PyResult<()> {
        let save = || {
            if force {
                self.0.save_over(&folder)?;
            } else {
                self.0.save(&folder)?;
            }
            if report {
                with_report(&self.0, |report| report.save(&folder))?;
            }
            Ok::<_, Error>(())
        };
        py.detach(save).map_err(raise)
    }
}
