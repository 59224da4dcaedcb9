//! What one call from Python asks for. `hiersim/_settings.py` fills it from keywords.

use std::{num::NonZeroUsize, time::Duration};

use hiersim_base::{input::InputError, time::Delay};
use hiersim_engine::{
    settings::{Key, Setting},
    workload::Workload,
};
use hiersim_study::{results::Focus, sweep};
use pyo3::prelude::*;

use crate::{background::Background, error::raise, policy::Class};

/// The key, the default and the help of each setting.
#[pyfunction]
pub(crate) fn settings_table() -> Vec<(&'static str, &'static str, String)> {
    let row = |setting: &Setting| {
        let about = format!("{}. {}", setting.help(), setting.details());
        (
            setting.key(),
            setting.default(),
            about.trim_end().to_owned(),
        )
    };
    Setting::ALL.iter().map(row).collect()
}

/// The settings of a call, without what Python owns.
#[derive(Clone, Default)]
pub(crate) struct Stated {
    settings: sweep::Settings,
    /// Workloads as CSV text: the name, the text, and the setting `columns`.
    tables: Vec<(String, String, String)>,
}

impl Stated {
    /// It can take long, and needs nothing of Python.
    pub(crate) fn read(mut self) -> Result<sweep::Settings, InputError> {
        for (name, text, columns) in self.tables {
            let workload = Workload::from_table(&name, &text, &columns)?;
            self.settings.workloads.push(workload);
        }
        Ok(self.settings)
    }
}

#[pyclass(module = "hiersim._native")]
pub(crate) struct Settings {
    pub(crate) stated: Stated,
    pub(crate) background: Background,
}

pub(crate) fn wall_time(text: &str) -> Result<Duration, InputError> {
    Ok(Duration::from_nanos(text.parse::<Delay>()?.as_nanos()))
}

pub(crate) fn count(keyword: &str, text: &str) -> Result<NonZeroUsize, InputError> {
    let problem = || format!("`{keyword}` is `{text}`");
    (text.parse()).map_err(|_| InputError::new(problem(), "give a whole number above 0"))
}

#[pymethods]
impl Settings {
    #[new]
    fn new(study: Option<String>) -> Settings {
        let mut stated = Stated::default();
        stated.settings.study = study;
        let background = Background::default();
        Settings { stated, background }
    }

    /// As a flag that is given once more. Besides the settings, it takes those that say what to record.
    fn add(&mut self, keyword: &str, text: &str) -> PyResult<()> {
        let settings = &mut self.stated.settings;
        let mut add = || {
            match keyword {
                "record" => settings.record = Some(text.parse()?),
                "group_by" => settings.group_by = Some(text.parse()?),
                "reruns" => settings.reruns = Some(text.parse()?),
                "policy" => settings.policies.push(text.parse()?),
                "policy_timeout" => settings.policy_timeout = Some(wall_time(text)?),
                "threads" => self.background.threads = Some(count(keyword, text)?),
                _ => settings.add(Key::named(keyword)?, text),
            }
            Ok::<_, InputError>(())
        };
        add().map_err(raise)
    }

    fn focus(&mut self, watch: Vec<String>, window: Option<String>, trace: bool) -> PyResult<()> {
        self.stated.settings.focus = Focus::new(&watch, window.as_deref()).map_err(raise)?;
        self.stated.settings.trace = trace;
        Ok(())
    }

    fn add_table(&mut self, name: String, text: String, columns: String) {
        self.stated.tables.push((name, text, columns));
    }

    /// It is a routing if it has a `handover`, and otherwise a queue policy.
    fn add_class(
        &mut self,
        name: &str,
        kind: &Bound<PyAny>,
        handover: Option<String>,
    ) -> PyResult<()> {
        let class = Class::new(kind, &self.background.stop)?;
        let own = &mut self.stated.settings.own_policies;
        match handover {
            Some(handover) => own.routings.push(class.routing(name, &handover)?),
            None => own.queue_policies.push(class.queue_policy(name)),
        }
        // Threads would spend longer passing the interpreter's lock around than they gain.
        self.background.threads.get_or_insert(NonZeroUsize::MIN);
        self.background.calls_python = true;
        Ok(())
    }
}
