//! The columns of `runs.csv` and `timing.csv`, and the record of a run that fills them.

use std::{borrow::Cow, time::Duration};

use hiersim_engine::{
    settings::{Key, Setting},
    simulator::{CoreUse, Counted, Outcome, Resource},
};
use serde::{Deserialize, Serialize};

use super::{Row, table::decimal};

/// Something that names a column. No string does, so a misspelt name fails to compile.
pub trait Column {
    fn heading(&self) -> Cow<'_, str>;
}

/// The settings that lead `runs.csv`. All others follow the results.
const LEADING_SETTINGS: [Setting; 7] = [
    Setting::Machine,
    Setting::Workload,
    Setting::Shape,
    Setting::QueuePolicy,
    Setting::MatchPolicy,
    Setting::Cost,
    Setting::Seed,
];

macro_rules! metrics {
    (|$run:ident| $($list:ident { $($name:ident: $heading:literal = $cell:expr;)* })+) => {
        /// A result of a run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Metric { $($($name,)*)+ }

        $(const $list: &[Metric] = &[$(Metric::$name),*];)+

        impl Metric {
            pub fn name(self) -> &'static str {
                match self { $($(Metric::$name => $heading,)*)+ }
            }

            fn cell(self, $run: &Outcome) -> String {
                match self { $($(Metric::$name => $cell.to_string(),)*)+ }
            }
        }
    };
}

metrics! { |run|
    LEADING_METRICS {
        Jobs: "jobs" = run.summary.jobs;
        Completed: "completed" = run.summary.completed;
        Killed: "killed" = run.summary.killed;
        Rejected: "rejected" = run.summary.rejected;
        Makespan: "makespan_s" = decimal(run.summary.makespan_s);
        Total: "total_s" = decimal(run.summary.total_s);
        Throughput: "throughput_jobs_per_s" = decimal(run.throughput);
        Utilization: "utilization" = decimal(run.summary.utilization);
        MeanWait: "mean_wait_s" = decimal(run.summary.mean_wait_s);
        Slowdown: "mean_bounded_slowdown" = decimal(run.summary.mean_bounded_slowdown);
        Decisions: "decisions" = run.summary.decisions;
        VerticesVisited: "vertices_visited" = run.summary.vertices_visited;
        Cancelled: "cancelled" = run.summary.cancelled;
        Requeues: "requeues" = run.requeues;
        PeakLiveJobs: "peak_live_jobs" = run.peak_live_jobs;
        Cancelling: "cancelling_s" = decimal(run.cancelling.map(|time| time.as_secs_f64()));
        VerticesEstimated: "vertices_modelled" = run.vertices_modelled;
        PlannerOperations: "planner_operations" = run.planner_operations;
        EventsHandled: "events_handled" = run.events;
        PeakPoolLoad: "peak_pool_load" = decimal(run.peak_pool_load);
        PoolOverload: "pool_overload_s" = run.pool_overload;
        Instances: "instances" = run.tree.instances;
        Leaves: "leaves" = run.tree.leaves;
        Levels: "levels" = run.tree.levels;
        MachineCores: "machine_cores" = run.tree.cores;
        LowerBound: "lower_bound_s" = decimal(run.lower_bound_s);
    }
    // A new row goes last here, so that its column follows those that programs already read.
    TRAILING_METRICS {
        Unfinished: "unfinished" = run.summary.unfinished;
        GpuUtilization: "gpu_utilization" = decimal(run.gpu_utilization);
        MemoryUtilization: "memory_utilization" = decimal(run.memory_utilization);
        PoolUtilization: "pool_utilization" = decimal(run.pool_utilization);
        LowerBoundBy: "lower_bound_by" = run.lower_bound_by.map_or("arrivals", Resource::name);
        ArrivalSpan: "arrival_span_s" = run.arrival_span;
        P50Wait: "p50_wait_s" = decimal(run.waits.quantile(0.5));
        P95Wait: "p95_wait_s" = decimal(run.waits.quantile(0.95));
        P99Wait: "p99_wait_s" = decimal(run.waits.quantile(0.99));
        MaxWait: "max_wait_s" = decimal(run.waits.longest());
        LoggedMeanWait: "logged_mean_wait_s" = decimal(run.logged_waits.mean());
        LoggedP50Wait: "logged_p50_wait_s" = decimal(run.logged_waits.quantile(0.5));
        LoggedP95Wait: "logged_p95_wait_s" = decimal(run.logged_waits.quantile(0.95));
        BrokerMemory: "broker_memory_mib" = decimal(run.broker_memory_mib.map(f64::round));
        ObjectiveJobs: "objective_jobs" = counted(run, |of| Some(of.tally.jobs as f64));
        ObjectiveCompleted: "objective_completed" = counted(run, |of| Some(of.tally.completed as f64));
        ObjectiveRejected: "objective_rejected" = counted(run, |of| Some(of.tally.rejected as f64));
        ObjectiveMakespan: "objective_makespan_s" = counted(run, |of| Some(of.makespan_s));
        ObjectiveLowerBound: "objective_lower_bound_s" = counted(run, |of| Some(of.lower_bound_s));
        ObjectiveMeanWait: "objective_mean_wait_s" = counted(run, |of| of.tally.waits.mean());
        ObjectiveP95Wait: "objective_p95_wait_s" = counted(run, |of| of.tally.waits.quantile(0.95));
        ObjectiveSlowdown: "objective_mean_bounded_slowdown" = counted(run, |of| of.tally.mean_slowdown());
        Queued: "queued_s" = decimal(run.queued_s);
        Scarcest: "scarcest" = run.scarcest.map_or("", |(resource, _)| resource.name());
        ScarcestUse: "scarcest_use" = decimal(run.scarcest.map(|(_, part)| (part * 1e6).round() / 1e6));
    }
}

/// Empty unless the objective is limited to some classes.
fn counted(run: &Outcome, figure: impl Fn(&Counted) -> Option<f64>) -> String {
    decimal(run.counted.as_ref().and_then(figure))
}

/// A percentile of the wall time of one decision, in nanoseconds. It is a column of `timing.csv`.
#[derive(Clone, Copy)]
pub enum DecisionTime {
    P05 = 5,
    P25 = 25,
    P50 = 50,
    P75 = 75,
    P90 = 90,
    P95 = 95,
    P99 = 99,
    Max = 100,
}

impl Column for Metric {
    fn heading(&self) -> Cow<'_, str> {
        self.name().into()
    }
}

impl Column for Setting {
    fn heading(&self) -> Cow<'_, str> {
        self.key().into()
    }
}

impl Column for Key {
    fn heading(&self) -> Cow<'_, str> {
        self.to_string().into()
    }
}

impl Column for CoreUse {
    fn heading(&self) -> Cow<'_, str> {
        self.column().into()
    }
}

impl Column for DecisionTime {
    fn heading(&self) -> Cow<'_, str> {
        match *self {
            DecisionTime::Max => "decision_max_ns".into(),
            percentile => format!("decision_p{:02}_ns", percentile as u8).into(),
        }
    }
}

impl<C: Column> Column for &C {
    fn heading(&self) -> Cow<'_, str> {
        (*self).heading()
    }
}

/// Some or all of the cells of one run. It keeps them as text, so that saved results come back
/// as they were written. Those of an earlier release lack the columns that were added since.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Record(pub(super) Row);

impl Record {
    /// A row of `runs.csv`.
    pub fn of_run(run: usize, settings: &Record, outcome: &Outcome) -> Record {
        let mut record = Record::default();
        record.0.push("run", run);
        for setting in LEADING_SETTINGS {
            record.set(setting, settings.text(setting));
        }
        for metric in LEADING_METRICS {
            record.set(metric, metric.cell(outcome));
        }
        let seconds = |part| decimal(outcome.core_time.seconds(part));
        // The columns of the first release keep their places.
        let (first_parts, later_parts) = CoreUse::ALL.split_at(CoreUse::Lost as usize);
        for &part in first_parts {
            record.set(part, seconds(part));
        }
        let is_setting = |&(heading, _): &(&str, &str)| Key::find(heading).is_some();
        for (heading, value) in settings.row().cells().filter(is_setting) {
            record.0.set(heading, value);
        }
        for &part in later_parts {
            record.set(part, seconds(part));
        }
        for metric in TRAILING_METRICS {
            record.set(metric, metric.cell(outcome));
        }
        record
    }

    /// The column that has a figure for the jobs that the objective counts, where the run has one.
    pub fn counted(&self, metric: Metric) -> Metric {
        match metric {
            _ if self.text(Metric::ObjectiveJobs).is_empty() => metric,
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

    /// A row of `timing.csv`.
    pub(crate) fn of_timing(run: usize, wall: Duration, outcome: &Outcome) -> Record {
        use DecisionTime::*;
        let mut record = Record::default();
        record.0.push("run", run);
        record.0.push("wall_s", decimal(wall.as_secs_f64()));
        record.set(Metric::Decisions, outcome.summary.decisions);
        for percentile in [P05, P25, P50, P75, P90, P95, P99, Max] {
            let fraction = f64::from(percentile as u8) / 100.0;
            let nanos = outcome.wall_times.quantile(fraction);
            record.set(percentile, nanos.map_or(String::new(), |n| n.to_string()));
        }
        record
    }

    pub(crate) fn set(&mut self, column: impl Column, value: impl ToString) {
        self.0.set(&column.heading(), value);
    }

    /// Empty if it has no value.
    pub fn text(&self, column: impl Column) -> &str {
        self.0.get(&column.heading()).unwrap_or_default()
    }

    pub fn number(&self, column: impl Column) -> Option<f64> {
        // A setting is kept as it was typed, which may be `1_000`.
        let text = self.text(column);
        text.parse().or_else(|_| text.replace('_', "").parse()).ok()
    }

    pub fn row(&self) -> &Row {
        &self.0
    }
}
