//! The named cases of a study file: settings that change together, and so make one axis.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use toml::Spanned;

use super::{Study, definition::Axis};
use crate::{
    input::{InputError, Source},
    settings::TUNE_PREFIX,
};

/// The key in a study file, and the column in `runs.csv`.
pub(super) const CASE: &str = "case";
/// These are loaded once for a whole sweep.
const SWEPT_ONLY: [&str; 3] = ["machine", "workload", "shape"];

#[derive(Default)]
pub(crate) struct Cases(Vec<Case>);

struct Case {
    name: String,
    /// Each has one value.
    settings: BTreeMap<String, Axis>,
}

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    case: Vec<Spanned<BTreeMap<String, Spanned<toml::Value>>>>,
}

impl Cases {
    pub(super) fn read(source: &Source) -> Result<Cases, InputError> {
        let (document, text): (Document, _) = source.toml()?;
        let mut cases: Vec<Case> = Vec::new();
        for table in &document.case {
            let name = table
                .get_ref()
                .get("name")
                .and_then(|name| name.get_ref().as_str());
            let Some(name) = name.filter(|&name| cases.iter().all(|case| case.name != name)) else {
                let error = InputError::new("the case has no name of its own", "add name = \"…\"");
                return Err(error.at_line(Source::line_at(&text, table.span().start)));
            };
            let mut stated = Study::default();
            stated.add_settings(source, &text, table.get_ref(), &["name"])?;
            let is_swept = |(key, axis): &(&String, &Axis)| {
                axis.values.len() > 1 || SWEPT_ONLY.contains(&&***key)
            };
            if let Some((key, axis)) = stated.axes.iter().find(is_swept) {
                let problem = format!("a case cannot vary `{key}` like this");
                let remedy =
                    "give lists, and the machine, workload and shape, above the first case";
                return Err(InputError::new(problem, remedy).at_line(axis.line));
            }
            cases.push(Case {
                name: name.to_owned(),
                settings: stated.axes,
            });
        }
        Ok(Cases(cases))
    }

    /// Their names, if there are any.
    pub(super) fn axis(&self) -> Option<Axis> {
        let values: Vec<String> = self.0.iter().map(|case| case.name.clone()).collect();
        (!values.is_empty()).then_some(Axis { values, line: 0 })
    }

    pub(super) fn setting(&self, case: usize, key: &str) -> Option<&Axis> {
        self.0[case].settings.get(key)
    }

    /// Each case's name, with each of its settings and the value.
    pub(crate) fn stated(&self) -> impl Iterator<Item = (&String, &String, &String)> {
        self.0.iter().flat_map(|case| {
            case.settings
                .iter()
                .map(|(key, axis)| (&case.name, key, &axis.values[0]))
        })
    }

    /// The cost fields that any case tunes.
    pub(super) fn tuned(&self) -> BTreeSet<&str> {
        let keys = self.0.iter().flat_map(|case| case.settings.keys());
        keys.map(String::as_str)
            .filter(|key| key.starts_with(TUNE_PREFIX))
            .collect()
    }

    /// A flag overrides the cases too.
    pub(super) fn forget(&mut self, key: &str) {
        for case in &mut self.0 {
            case.settings.remove(key);
        }
    }
}
