//! A study as the user states it, in a TOML file and in flags.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use toml::Spanned;

use super::cases::{CASE, Cases};
use crate::{
    engine::Detail,
    input::{InputError, Preset, Source, suggest},
    report::ChartSpec,
    settings::{SETTINGS, TUNE_PREFIX},
};

const PRESETS: &[Preset] = &[
    ("shapes", include_str!("../../studies/shapes.toml")),
    ("power-cap", include_str!("../../studies/power-cap.toml")),
    ("pilots", include_str!("../../studies/pilots.toml")),
    ("cram", include_str!("../../studies/cram.toml")),
    ("launch", include_str!("../../studies/launch.toml")),
    ("threads", include_str!("../../studies/threads.toml")),
    ("io-aware", include_str!("../../studies/io-aware.toml")),
];

/// The keys of a study file that are not settings.
const OTHER_KEYS: [&str; 7] = [
    "format_version",
    "title",
    "note",
    "record",
    "tune",
    "chart",
    CASE,
];

#[derive(Default)]
pub(crate) struct Study {
    pub(crate) source: Option<Source>,
    pub(crate) title: Option<String>,
    /// Printed with the results, such as which inputs were fitted.
    pub(crate) note: Option<String>,
    pub(crate) record: Option<Detail>,
    pub(crate) charts: Vec<ChartSpec>,
    /// Each column that a chart names, with its line.
    pub(crate) chart_columns: Vec<(String, u64)>,
    /// Only those that were given.
    pub(crate) axes: BTreeMap<String, Axis>,
    pub(crate) cases: Cases,
}

/// The values of one setting. There is at least one.
#[derive(Clone)]
pub(crate) struct Axis {
    pub(crate) values: Vec<String>,
    /// In the study's file, or 0 if a flag gave them.
    pub(crate) line: u64,
}

impl Axis {
    /// A repeated value counts once: as a second sample, it would claim that there is no noise.
    fn new(mut values: Vec<String>, line: u64) -> Axis {
        let mut seen = BTreeSet::new();
        values.retain(|value| seen.insert(value.clone()));
        Axis { values, line }
    }
}

#[derive(Deserialize)]
struct Extras {
    title: Option<String>,
    note: Option<String>,
    record: Option<Spanned<String>>,
    #[serde(default)]
    chart: Vec<Spanned<ChartSpec>>,
}

impl Study {
    /// A preset or a TOML file.
    pub(crate) fn load(name: &str) -> Result<Study, InputError> {
        let source = Source::find("study", name, PRESETS)?;
        Study::read(&source).map_err(|error| error.in_file(&source.name()))
    }

    fn read(source: &Source) -> Result<Study, InputError> {
        let (extras, text): (Extras, _) = source.toml()?;
        let (table, _): (BTreeMap<String, Spanned<toml::Value>>, _) = source.toml()?;
        let record = extras.record.map(|stated| {
            let line = Source::line_at(&text, stated.span().start);
            stated
                .get_ref()
                .parse()
                .map_err(|error: InputError| error.at_line(line))
        });
        let mut chart_columns = Vec::new();
        for chart in &extras.chart {
            let first = Source::line_at(&text, chart.span().start);
            for (key, column) in chart.get_ref().columns() {
                let states_it = |line: &str| line.split('=').next().map(str::trim) == Some(key);
                let below = text.lines().skip(first as usize - 1).position(states_it);
                chart_columns.push((column.to_owned(), first + below.unwrap_or(0) as u64));
            }
        }
        let mut study = Study {
            source: Some(source.clone()),
            title: extras.title,
            note: extras.note,
            record: record.transpose()?,
            charts: extras.chart.into_iter().map(Spanned::into_inner).collect(),
            chart_columns,
            axes: BTreeMap::new(),
            cases: Cases::read(source)?,
        };
        study.add_settings(source, &text, &table, &OTHER_KEYS)?;
        Ok(study)
    }

    /// Refuses a key that is neither a setting nor one of `others`.
    pub(crate) fn add_settings(
        &mut self,
        source: &Source,
        text: &str,
        table: &BTreeMap<String, Spanned<toml::Value>>,
        others: &[&'static str],
    ) -> Result<(), InputError> {
        for (key, value) in table {
            let key = key.replace('-', "_");
            let line = Source::line_at(text, value.span().start);
            if key == "tune" || SETTINGS.iter().any(|setting| setting.key == key) {
                self.add_axes(source, key, value.get_ref(), line)
                    .map_err(|error| error.at_line(line))?;
            } else if !others.contains(&&*key) {
                let known = SETTINGS
                    .iter()
                    .map(|setting| setting.key)
                    .chain(others.iter().copied());
                return Err(
                    InputError::new(format!("unknown key `{key}`"), suggest(&key, known))
                        .at_line(line),
                );
            }
        }
        Ok(())
    }

    fn add_axes(
        &mut self,
        source: &Source,
        key: String,
        value: &toml::Value,
        line: u64,
    ) -> Result<(), InputError> {
        let values = match value {
            toml::Value::Table(fields) if key.starts_with("tune") => {
                let mut fields = fields.iter();
                return fields.try_for_each(|(field, value)| {
                    self.add_axes(source, format!("{key}.{field}"), value, line)
                });
            }
            toml::Value::Array(values) => &values[..],
            one => std::slice::from_ref(one),
        };
        let text = |value: &toml::Value| match value {
            toml::Value::String(text) => Some(source.resolve(text)),
            toml::Value::Integer(number) => Some(number.to_string()),
            toml::Value::Float(number) => Some(number.to_string()),
            _ => None,
        };
        let values = values
            .iter()
            .map(text)
            .collect::<Option<Vec<_>>>()
            .filter(|values| !values.is_empty());
        let values = values.filter(|_| key != "tune").ok_or_else(|| {
            InputError::new(
                format!("`{key}` has no usable value"),
                "give a string, a number, or a list of them",
            )
        })?;
        self.axes.insert(key, Axis::new(values, line));
        Ok(())
    }

    /// Replaces a setting's values with those of its flags, which commas separate.
    pub(crate) fn set<'a>(&mut self, key: &str, flags: impl IntoIterator<Item = &'a str>) {
        let split = |text: &'a str| {
            let is_one_value = key == "prune_filters" || std::path::Path::new(text).is_file();
            text.split(move |c| c == ',' && !is_one_value)
                .map(|value| value.trim().to_owned())
        };
        let values = flags.into_iter().flat_map(split).collect();
        self.axes.insert(key.to_owned(), Axis::new(values, 0));
        self.cases.forget(key);
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.axes.contains_key(key)
    }

    /// Whether any setting but the seed has several values.
    pub(crate) fn varies(&self) -> bool {
        let mut axes = self.axes.iter();
        axes.any(|(key, axis)| key != "seed" && axis.values.len() > 1)
            || self.cases.axis().is_some()
    }

    pub(crate) fn label(&self) -> Option<String> {
        self.source.as_ref().map(Source::label)
    }

    /// Every setting, with its default if it was not given. Tuned fields come after the cost.
    pub(crate) fn all_axes(&self) -> Vec<(String, Axis)> {
        let mut axes = Vec::new();
        for setting in &SETTINGS {
            let default = || Axis {
                values: vec![setting.default.to_owned()],
                line: 0,
            };
            axes.push((
                setting.key.to_owned(),
                self.axes.get(setting.key).cloned().unwrap_or_else(default),
            ));
            let tuned = self
                .axes
                .iter()
                .filter(|(key, _)| setting.key == "cost" && key.starts_with(TUNE_PREFIX));
            axes.extend(tuned.map(|(key, axis)| (key.clone(), axis.clone())));
            if setting.key == "cost" {
                let unset = self.cases.tuned().into_iter().filter(|key| !self.has(key));
                let blank = || Axis {
                    values: vec![String::new()],
                    line: 0,
                };
                axes.extend(unset.map(|key| (key.to_owned(), blank())));
                axes.extend(self.cases.axis().map(|axis| (CASE.to_owned(), axis)));
            }
        }
        axes
    }

    pub(crate) fn check_chart_columns(&self, known: &[&str]) -> Result<(), InputError> {
        let unknown = self
            .chart_columns
            .iter()
            .find(|(column, _)| !known.contains(&&**column));
        let (Some((column, line)), Some(source)) = (unknown, &self.source) else {
            return Ok(());
        };
        let problem =
            format!("a chart names `{column}`, which is no column of runs.csv or timing.csv");
        let error = InputError::new(problem, suggest(column, known.iter().copied()));
        Err(error.at_line(*line).in_file(&source.name()))
    }

    /// Places an error on an axis's line, if it came from the file.
    pub(crate) fn locate(&self, axis: &Axis, error: InputError) -> InputError {
        match &self.source {
            Some(source) if axis.line > 0 => error.at_line(axis.line).in_file(&source.name()),
            _ => error,
        }
    }
}
