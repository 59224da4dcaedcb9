//! Advice, and the files that it can write.

use std::{path::PathBuf, sync::Arc};

use hiersim_base::input::Inputs;
use hiersim_study::{
    advise::{self as search, Budget},
    results::{check_replaceable, write_whole},
    sweep::Plan,
};
use pyo3::prelude::*;

use crate::{
    background::Background,
    error::raise,
    settings::{Settings, count, wall_time},
};

#[pyclass(module = "hiersim._native", frozen)]
pub(crate) struct Advice {
    advice: Arc<search::Advice>,
    /// What it was made from, which no file that it writes may replace.
    inputs: Inputs,
    /// Writing a script builds the tree again, with any policies of the caller's.
    background: Background,
}

#[pyfunction]
pub(crate) fn advise(
    settings: &Settings,
    budget: Option<String>,
    max_runs: Option<String>,
    is_for_script: bool,
    show: &Bound<PyAny>,
) -> PyResult<Advice> {
    let runs = max_runs.map(|text| count("max_runs", &text));
    let budget = Budget {
        time: (budget.as_deref().map(wall_time).transpose()).map_err(raise)?,
        runs: runs.transpose().map_err(raise)?,
    };
    let (stated, background) = (settings.stated.clone(), settings.background.clone());
    let (advice, inputs) = background.run(show, move |control| {
        let settings = stated.read()?;
        let plan = if is_for_script {
            Plan::for_script(&settings)?
        } else {
            Plan::for_advice(&settings)?
        };
        let inputs = plan.inputs.clone();
        Ok((search::advise(plan, budget, control)?.into(), inputs))
    })?;
    Ok(Advice {
        advice,
        inputs,
        background,
    })
}

#[pymethods]
impl Advice {
    fn json(&self) -> String {
        self.advice.json().to_string()
    }

    fn text(&self) -> String {
        self.advice.recommendation().join("\n")
    }

    /// Returns the warnings of where the real tree will differ from the simulated one.
    fn write(
        &self,
        path: PathBuf,
        is_script: bool,
        force: bool,
        show: &Bound<PyAny>,
    ) -> PyResult<Vec<String>> {
        self.inputs.check_not_replaced(&path).map_err(raise)?;
        check_replaceable(&path, force).map_err(raise)?;
        let advice = Arc::clone(&self.advice);
        self.background.run(show, move |control| {
            let plan = advice.launch_plan(control)?;
            if is_script {
                plan.write_script(&path)?;
            } else {
                write_whole(&path, plan.hierarchy_file().as_bytes())?;
            }
            Ok(plan.warnings())
        })
    }
}
