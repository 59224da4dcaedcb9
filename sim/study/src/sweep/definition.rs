//! A study as the user states it, in a TOML file and in flags.

use std::{collections::BTreeMap, str::FromStr};

use hiersim_base::input::{InputError, Preset, Source, suggest};
use hiersim_engine::{
    policy::PolicyCommand,
    settings::{Key, Role, Setting},
    simulator::Detail,
    workload::{ColumnNames, Workload},
};
use serde::Deserialize;
use toml::Spanned;

use super::{
    axes::{self, Axis, SpannedTable},
    cases::Cases,
    shapes::AUTO,
};
use crate::{
    analysis::Reruns,
    results::{ChartSpec, Focus, GroupBy},
};

const PRESETS: &[Preset] = &[
    ("shapes", include_str!("../../studies/shapes.toml")),
    ("campaign", include_str!("../../studies/campaign.toml")),
    ("power-cap", include_str!("../../studies/power-cap.toml")),
    ("elastic", include_str!("../../studies/elastic.toml")),
    ("pilots", include_str!("../../studies/pilots.toml")),
    ("cram", include_str!("../../studies/cram.toml")),
    ("launch", include_str!("../../studies/launch.toml")),
    ("threads", include_str!("../../studies/threads.toml")),
    ("io-aware", include_str!("../../studies/io-aware.toml")),
];

/// The keys of a study file that are not settings.
const OTHER_KEYS: [&str; 8] = [
    "format_version",
    "title",
    "note",
    "record",
    "group_by",
    "tune",
    "chart",
    "case",
];

#[derive(Default)]
pub struct Study {
    pub(crate) source: Option<Source>,
    pub(crate) title: Option<String>,
    /// Printed with the results, such as which inputs were fitted.
    pub(crate) note: Option<String>,
    /// Whether it stands in for a study that nobody named.
    pub(super) is_default: bool,
    pub(super) record: Option<Detail>,
    pub(super) group_by: Option<GroupBy>,
    pub(super) focus: Focus,
    pub(super) has_trace: bool,
    pub(super) reruns: Option<Reruns>,
    /// The programs that its settings may name as policies. No file can give one.
    pub(crate) policies: Vec<PolicyCommand>,
    /// Likewise, in this process.
    pub(super) own_policies: hiersim_engine::settings::OwnPolicies,
    pub(crate) charts: Vec<ChartSpec>,
    /// Each column that a chart names, with its line.
    pub(crate) chart_columns: Vec<(String, u64)>,
    /// Only those that were given.
    pub(crate) axes: BTreeMap<Key, Axis>,
    pub(super) cases: Cases,
    /// Those that came loaded. The axis has their names.
    pub(super) workloads: Vec<Workload>,
}

#[derive(Deserialize)]
struct Extras {
    title: Option<String>,
    note: Option<String>,
    record: Option<Spanned<String>>,
    #[serde(alias = "group-by")]
    group_by: Option<Spanned<String>>,
    #[serde(default)]
    chart: Vec<Spanned<ChartSpec>>,
}

impl Study {
    /// A preset or a TOML file.
    pub fn load(name: &str) -> Result<Study, InputError> {
        let source = Source::find("study", name, PRESETS)?;
        Study::read(&source).map_err(|error| error.in_file(&source.name()))
    }

    fn read(source: &Source) -> Result<Study, InputError> {
        let (extras, text): (Extras, _) = source.toml()?;
        let (table, _): (SpannedTable, _) = source.toml()?;
        let mut chart_columns = Vec::new();
        for chart in &extras.chart {
            let first = Source::line_at(&text, chart.span().start);
            for (key, column) in chart.get_ref().columns() {
                let states_it = |line: &str| line.split('=').next().map(str::trim) == Some(key);
                let below = text.lines().skip(first as usize - 1).position(states_it);
                chart_columns.push((column.to_owned(), first + below.unwrap_or(0) as u64));
            }
        }
        Ok(Study {
            source: Some(source.clone()),
            title: extras.title,
            note: extras.note,
            record: parsed(extras.record, &text)?,
            group_by: parsed(extras.group_by, &text)?,

            charts: extras.chart.into_iter().map(Spanned::into_inner).collect(),
            chart_columns,
            cases: Cases::read(source)?,
            axes: axes::read(source, &text, &table, &OTHER_KEYS)?,
            ..Study::default()
        })
    }

    /// Replaces a setting's values with those of its flags, which commas separate.
    pub fn set<'a>(&mut self, key: impl Into<Key>, flags: impl IntoIterator<Item = &'a str>) {
        let key = key.into();
        let values = flags
            .into_iter()
            .flat_map(|text| key.items_of(text))
            .collect();
        self.cases.forget(&key);
        let other_spelling: &[Setting] = match key {
            Key::Setting(Setting::Shape) => &[Setting::Breadth, Setting::Depth],
            Key::Setting(Setting::Breadth | Setting::Depth) => &[Setting::Shape],
            _ => &[],
        };
        // A flag for the tree overrides the file's tree. Two such flags are left for the plan to refuse.
        for other in other_spelling.iter().copied().map(Key::from) {
            self.cases.forget(&other);
            self.axes
                .retain(|key, axis| *key != other || axis.line == 0);
        }
        let axis = Axis::of(&key, values, 0);
        self.axes.insert(key, axis);
    }

    pub(crate) fn has(&self, key: impl Into<Key>) -> bool {
        self.axes.contains_key(&key.into())
    }

    /// Whether it gives a shape, or a breadth or depth.
    pub(crate) fn has_tree(&self) -> bool {
        [Setting::Shape, Setting::Breadth, Setting::Depth]
            .into_iter()
            .any(|setting| self.has(setting))
    }

    /// Whether any setting has several values that are not mere samples.
    pub(crate) fn varies(&self) -> bool {
        let mut axes = self.axes.iter();
        axes.any(|(key, axis)| key.role() != Role::Sample && axis.is_swept(key))
            || self.cases.axis().is_some()
    }

    /// Whether the nodes are `auto`. The study then has the whole machine, for a search to choose from.
    pub fn take_auto_nodes(&mut self) -> bool {
        let key = Key::from(Setting::Nodes);
        let is_auto = self
            .axes
            .get(&key)
            .is_some_and(|axis| axis.values == [AUTO]);
        is_auto && self.axes.remove(&key).is_some()
    }

    pub(crate) fn label(&self) -> Option<String> {
        self.source.as_ref().map(Source::label)
    }

    /// One that came loaded, or else a preset or a file.
    pub(super) fn workload(
        &self,
        name: &str,
        columns: &ColumnNames,
    ) -> Result<Workload, InputError> {
        let Some(loaded) = self.workloads.iter().find(|each| each.name() == name) else {
            return Workload::load_with(name, columns);
        };
        let names = self.axes[&Key::from(Setting::Workload)].values.iter();
        if names.filter(|other| *other == name).count() > 1 {
            return Err(InputError::new(
                format!("two workloads are named `{name}`"),
                "give each a name of its own",
            ));
        }
        Ok(loaded.clone())
    }

    /// Every setting, with its default if it was not given, and the other keys that were.
    pub(crate) fn all_axes(&self) -> Vec<(Key, Axis)> {
        let case = self.cases.axis();
        let of_cases = (self.cases.keys().into_iter()).filter(|key| !self.axes.contains_key(key));
        let stated = (self.axes.keys().chain(of_cases)).chain(case.as_ref().map(|_| &Key::Case));
        let with_axis = |key: Key| {
            let only = |value: &str| Axis::new(vec![value.to_owned()], 0);
            let axis = match (self.axes.get(&key), &key, &case) {
                (Some(axis), ..) | (None, Key::Case, Some(axis)) => axis.clone(),
                (None, Key::Setting(setting), _) => only(setting.default()),
                (None, ..) => only(""),
            };
            (key, axis)
        };
        Key::in_order(stated).into_iter().map(with_axis).collect()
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

/// Places an error on the value's line of `text`.
fn parsed<T: FromStr<Err = InputError>>(
    stated: Option<Spanned<String>>,
    text: &str,
) -> Result<Option<T>, InputError> {
    let parse = |stated: Spanned<String>| {
        let line = Source::line_at(text, stated.span().start);
        (stated.get_ref().parse()).map_err(|error: InputError| error.at_line(line))
    };
    stated.map(parse).transpose()
}
