//! The named cases of a study file: settings that change together, and so make one axis.

use std::collections::{BTreeMap, BTreeSet};

use hiersim_base::input::{InputError, Source};
use hiersim_engine::settings::{Key, Setting};
use serde::Deserialize;
use toml::Spanned;

use super::{
    axes::{self, Axis, RANGED, SpannedTable},
    shapes::AUTO,
};

#[derive(Default)]
pub(super) struct Cases(Vec<Case>);

struct Case {
    name: String,
    /// Each has one value.
    settings: BTreeMap<Key, Axis>,
}

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    case: Vec<Spanned<SpannedTable>>,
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
            let settings = axes::read(source, &text, table.get_ref(), &["name"])?;
            let is_swept = |(key, axis): &(&Key, &Axis)| match key {
                _ if axis.is_swept(key) => true,
                Key::Setting(Setting::Shape) => axis.values[0] == AUTO,
                Key::Setting(setting) => setting.is_loaded() && !RANGED.contains(setting),
                _ => false,
            };
            if let Some((key, axis)) = settings.iter().find(is_swept) {
                let problem = format!("a case cannot vary `{key}` like this");
                let remedy =
                    "give lists, `auto`, the machine and the workload above the first case";
                return Err(InputError::new(problem, remedy).at_line(axis.line));
            }
            cases.push(Case {
                name: name.to_owned(),
                settings,
            });
        }
        Ok(Cases(cases))
    }

    /// Their names, if there are any.
    pub(super) fn axis(&self) -> Option<Axis> {
        let values: Vec<String> = self.0.iter().map(|case| case.name.clone()).collect();
        (!values.is_empty()).then_some(Axis { values, line: 0 })
    }

    pub(super) fn setting(&self, case: usize, key: &Key) -> Option<&Axis> {
        self.0[case].settings.get(key)
    }

    /// Each case's name, with each of its settings and the value.
    pub(super) fn stated(&self) -> impl Iterator<Item = (&String, &Key, &String)> {
        self.0.iter().flat_map(|case| {
            let mut stated: Vec<_> = case.settings.iter().collect();
            // Saved fingerprints hash them in the order of their names.
            stated.sort_by_cached_key(|(key, _)| key.to_string());
            stated
                .into_iter()
                .map(|(key, axis)| (&case.name, key, &axis.values[0]))
        })
    }

    /// Those that any case gives.
    pub(super) fn keys(&self) -> BTreeSet<&Key> {
        self.0
            .iter()
            .flat_map(|case| case.settings.keys())
            .collect()
    }

    /// A flag overrides the cases too.
    pub(super) fn forget(&mut self, key: &Key) {
        for case in &mut self.0 {
            case.settings.remove(key);
        }
    }
}
