//! All that is kept of one run.

use std::time::Duration;

use hiersim_engine::settings::Setting;
use hiersim_engine::simulator::{
    CoreUse, Field, MODEL_REVISION, Metric, MetricValue, Outcome, PoolSeries, Summary,
};
use serde::{Deserialize, Serialize};

use super::{
    Column, DecisionTime, Diagnosis, JobGroup, LevelCurves, LevelDecisions, NamedCells, Rerun,
    RunSettings, Timing, table::rounded,
};

/// The settings and the results of one run. Its figures are to nine places, as they are saved.
#[derive(Clone, Debug, PartialEq)]
pub struct RunResult {
    /// Its number in its sweep, from 0.
    pub run: usize,
    /// What it was run with.
    pub settings: RunSettings,
    /// What it gave.
    pub summary: Box<Summary>,
    pub(crate) core_seconds: Box<[f64; CoreUse::COUNT]>,
    /// How long hiersim took over it.
    pub timing: Timing,
    /// What its decisions were charged, by level and outcome. Empty if an earlier release saved it.
    pub levels: Vec<LevelDecisions>,
    /// The same over time. A large sweep keeps none.
    #[doc(hidden)]
    pub charges: Option<Box<LevelCurves>>,
    /// What a reader of its results should know, such as why jobs were rejected.
    pub warnings: Vec<String>,
    /// The demand on the largest shared pool of each subsystem. A large sweep keeps none.
    pub pools: Vec<PoolDraw>,
    /// What the report shows of its instances. A large sweep keeps none.
    #[doc(hidden)]
    pub diagnosis: Option<Box<Diagnosis>>,
    /// `None` if some were called for, and were not made.
    #[doc(hidden)]
    pub reruns: Option<Vec<Rerun>>,
    /// Empty unless the jobs were grouped.
    pub groups: Vec<JobGroup>,
    /// The [`MODEL_REVISION`] of the hiersim that ran it.
    pub(super) model_revision: u32,
}

impl RunResult {
    /// With the figures and the warnings of `outcome`, and none of its detail.
    #[doc(hidden)]
    pub fn new(run: usize, settings: &RunSettings, wall: Duration, outcome: &Outcome) -> RunResult {
        let quantile = |time: DecisionTime| {
            (outcome.wall_times).quantile(f64::from(time.percentile()) / 100.0)
        };
        let mut settings = settings.clone();
        settings.fill_breadth_and_depth();
        if settings.get(Setting::Nodes).is_empty() && outcome.nodes > 0 {
            settings.set(Setting::Nodes, outcome.nodes);
        }
        RunResult {
            run,
            settings,
            summary: Box::new(outcome.summary.rounded()),
            core_seconds: Box::new(
                CoreUse::ALL.map(|part| rounded(outcome.core_time.seconds(part))),
            ),
            timing: Timing::of(rounded(wall.as_secs_f64()), quantile),
            levels: outcome.levels.iter().map(LevelDecisions::of).collect(),
            charges: None,
            warnings: outcome.warnings.clone(),
            pools: Vec::new(),
            diagnosis: None,
            reruns: None,
            groups: Vec::new(),
            model_revision: MODEL_REVISION,
        }
    }

    /// The core time that went to one use. All uses add up to the cores times the makespan.
    pub fn core_seconds(&self, part: CoreUse) -> f64 {
        self.core_seconds[part as usize]
    }

    /// Its value in a column. `None` if it has none, or that is no number.
    pub fn number(&self, column: impl Into<Column>) -> Option<f64> {
        match column.into() {
            // A setting is kept as it was typed, which may be `1_000`.
            Column::Setting(key) => self.settings.find(&key)?.replace('_', "").parse().ok(),
            column => self.result(&column).number(),
        }
    }

    /// Its cell of a column.
    #[doc(hidden)]
    pub fn cell(&self, column: &Column) -> String {
        match column {
            Column::Setting(key) => self.settings.find(key).unwrap_or_default().to_owned(),
            _ => self.result(column).to_string(),
        }
    }

    fn result(&self, column: &Column) -> MetricValue {
        match *column {
            Column::Run => MetricValue::Count(self.run as u64),
            Column::Setting(_) => MetricValue::Absent,
            Column::Metric(metric) => self.summary.get(metric),
            Column::CoreTime(part) => self.core_seconds(part).value(),
            Column::WallTime => self.timing.wall_s.value(),
            Column::DecisionTime(time) => self.timing.decision_ns(time).value(),
        }
    }

    /// Its row of `runs.csv`.
    #[doc(hidden)]
    pub fn cells(&self) -> NamedCells {
        self.cells_of(Column::of_runs(&self.settings))
    }

    /// Its row of `timing.csv`.
    pub(super) fn timing_cells(&self) -> NamedCells {
        self.cells_of(Column::of_timing())
    }

    fn cells_of(&self, columns: impl Iterator<Item = Column>) -> NamedCells {
        let named = columns.map(|column| (column.to_string(), self.cell(&column)));
        NamedCells(named.collect())
    }

    /// The metric that has a figure for the jobs that the objective counts, where the run has one.
    #[doc(hidden)]
    pub fn counted(&self, metric: Metric) -> Metric {
        match metric {
            _ if self.summary.objective_jobs.is_none() => metric,
            Metric::Jobs => Metric::ObjectiveJobs,
            Metric::Completed => Metric::ObjectiveCompleted,
            Metric::Rejected => Metric::ObjectiveRejected,
            Metric::Makespan => Metric::ObjectiveMakespan,
            Metric::LowerBound => Metric::ObjectiveLowerBound,
            Metric::MeanWait => Metric::ObjectiveMeanWait,
            Metric::P95Wait => Metric::ObjectiveP95Wait,
            Metric::Slowdown => Metric::ObjectiveSlowdown,
            _ => metric,
        }
    }
}

/// The demand on one shared pool over a run.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct PoolDraw {
    /// Such as `power`.
    pub subsystem: String,
    /// The name of its vertex.
    pub pool: String,
    /// Of its size and of the demand.
    pub unit: String,
    /// What it can supply.
    pub size: u64,
    /// Each time in seconds at which the demand changes, and what it changes to.
    pub points: Vec<(f64, f64)>,
}

impl PoolDraw {
    /// Joins neighbouring points until about `most` are left, and keeps the higher demand.
    pub(crate) fn thinned(mut self, most: usize) -> PoolDraw {
        if let Some((&last, rest)) = self.points.split_last() {
            let highest = |run: &[(f64, f64)]| {
                (
                    run[0].0,
                    run.iter().map(|point| point.1).fold(0.0, f64::max),
                )
            };
            let runs = rest.chunks(self.points.len().div_ceil(most));
            self.points = runs.map(highest).chain([last]).collect();
        }
        self
    }
}

impl From<PoolSeries> for PoolDraw {
    fn from(series: PoolSeries) -> PoolDraw {
        let points = series
            .points
            .iter()
            .map(|&(time, drawn)| (time.as_secs_f64(), drawn as f64));
        PoolDraw {
            points: points.collect(),
            subsystem: series.subsystem,
            pool: series.pool,
            unit: series.unit,
            size: series.size,
        }
    }
}
