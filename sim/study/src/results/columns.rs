//! The columns of `runs.csv` and `timing.csv`.

use std::fmt;

use hiersim_engine::{
    settings::{Key, Setting},
    simulator::{CoreUse, Metric},
};

use super::{DecisionTime, RunSettings};

/// These say most about a run, so they come before its results. The other settings follow them.
const MAIN_SETTINGS: [Setting; 10] = [
    Setting::Machine,
    Setting::Workload,
    Setting::Shape,
    Setting::QueuePolicy,
    Setting::MatchPolicy,
    Setting::Cost,
    Setting::Seed,
    Setting::Nodes,
    Setting::Breadth,
    Setting::Depth,
];

/// A column of `runs.csv` or `timing.csv`. It is displayed as its heading.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// The run's number in its sweep.
    Run,
    /// A setting, a tuned field of the cost profile, or the case.
    Setting(Key),
    /// A field of the summary.
    Metric(Metric),
    /// The core-seconds that went to one use.
    CoreTime(CoreUse),
    /// The wall seconds that the simulation took.
    WallTime,
    /// A percentile of the wall time of one decision, in nanoseconds.
    DecisionTime(DecisionTime),
}

impl Column {
    /// The one that has this heading.
    pub fn find(heading: &str) -> Option<Column> {
        let mut others = Column::results().chain(Column::of_timing());
        (Key::find(heading).map(Column::Setting))
            .or_else(|| others.find(|column| column.to_string() == heading))
    }

    /// What it holds, in Markdown for the manual.
    #[doc(hidden)]
    pub fn meaning(&self) -> String {
        match self {
            Column::Run => "The run's number in the sweep, from 0. A run that failed has no row.".into(),
            Column::Setting(key) if *key == Setting::Nodes => "Those of `--nodes`, or else all that the root has. Empty if an earlier release did not save it.".into(),
            Column::Setting(key) if *key == Setting::Breadth => "The children of each parent, however the shape was given. Empty if it is flat, or its fan-outs differ.".into(),
            Column::Setting(key) if *key == Setting::Depth => "The levels beneath the root, however the shape was given. Flat has 0. Empty if its fan-outs differ.".into(),
            Column::Setting(key) if *key == Setting::Windows => "Which period of the log it ran, such as `2 of 12`.".into(),
            Column::Setting(key) if MAIN_SETTINGS.iter().any(|main| key == main) => "The settings of these names. A file goes by its stem, unless two have the same.".into(),
            Column::Setting(_) => "The other settings, as they were typed. Empty if not set, or if swept where they cannot matter.".into(),
            Column::Metric(metric) => metric.meaning().replace("`None`", "Empty"),
            Column::CoreTime(part) => format!("Core-seconds spent {}.", part.meaning()),
            Column::WallTime => "Wall seconds to simulate the run and write its records.".into(),
            Column::DecisionTime(_) => "Percentiles and the maximum of the wall nanoseconds that hiersim's matcher took for a decision, to within 1%. Unless decisions are recorded, a sample of them is timed.".into(),
        }
    }

    fn results() -> impl Iterator<Item = Column> {
        let metrics = Metric::ALL.iter().copied().map(Column::Metric);
        metrics.chain(CoreUse::ALL.map(Column::CoreTime))
    }

    /// Those of `runs.csv`, for runs that have the keys of these settings.
    pub(crate) fn of_runs(settings: &RunSettings) -> impl Iterator<Item = Column> {
        let others = (settings.iter().map(|(key, _)| key))
            .filter(|key| MAIN_SETTINGS.iter().all(|main| key != main));
        (std::iter::once(Column::Run))
            .chain(MAIN_SETTINGS.map(Column::from))
            .chain(Column::results())
            .chain(others.map(Column::Setting))
    }

    /// Those of `timing.csv`.
    pub(crate) fn of_timing() -> impl Iterator<Item = Column> {
        [Column::Run, Column::WallTime, Metric::Decisions.into()]
            .into_iter()
            .chain(DecisionTime::ALL.map(Column::DecisionTime))
    }
}

impl fmt::Display for Column {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Column::Run => out.pad("run"),
            Column::Setting(key) => key.fmt(out),
            Column::Metric(metric) => out.pad(metric.name()),
            Column::CoreTime(part) => out.pad(&part.column()),
            Column::WallTime => out.pad("wall_s"),
            Column::DecisionTime(DecisionTime::Max) => out.pad("decision_max_ns"),
            Column::DecisionTime(time) => write!(out, "decision_p{:02}_ns", time.percentile()),
        }
    }
}

impl From<Setting> for Column {
    fn from(setting: Setting) -> Column {
        Column::Setting(setting.into())
    }
}

impl From<Metric> for Column {
    fn from(metric: Metric) -> Column {
        Column::Metric(metric)
    }
}

impl From<CoreUse> for Column {
    fn from(part: CoreUse) -> Column {
        Column::CoreTime(part)
    }
}

impl From<DecisionTime> for Column {
    fn from(time: DecisionTime) -> Column {
        Column::DecisionTime(time)
    }
}

impl From<&Column> for Column {
    fn from(column: &Column) -> Column {
        column.clone()
    }
}
