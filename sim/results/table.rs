//! The tables with a row for each run: `runs.csv` and `timing.csv`.

use std::{borrow::Cow, io, path::Path, time::Duration};

use serde::{Deserialize, Serialize};

use super::WriteError;
use crate::engine::{CoreUse, Outcome};

/// The settings that lead `runs.csv`. All others follow the results.
const LEADING_SETTINGS: [&str; 7] = [
    "machine",
    "workload",
    "shape",
    "queue_policy",
    "match_policy",
    "cost",
    "seed",
];

/// Named cells, in the order of their columns.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Row(Vec<(String, String)>);

impl Row {
    pub(crate) fn push(&mut self, column: &str, value: impl ToString) {
        self.0.push((column.to_owned(), value.to_string()));
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(column, value)| (&**column, &**value))
    }

    /// Empty if there is no such column.
    pub(crate) fn text(&self, column: &str) -> &str {
        self.cells()
            .find(|&(name, _)| name == column)
            .map_or("", |(_, value)| value)
    }

    pub(crate) fn number(&self, column: &str) -> Option<f64> {
        // A setting is kept as it was typed, which may be `1_000`.
        let text = self.text(column);
        text.parse().or_else(|_| text.replace('_', "").parse()).ok()
    }
}

/// To the nanosecond, or to as many places for a ratio, without trailing zeros. Empty for `None`.
pub(super) fn decimal(number: impl Into<Option<f64>>) -> String {
    let Some(number) = number.into() else {
        return String::new();
    };
    // The shortest form that reads back the same is exact where nine places would show noise.
    let (shortest, rounded) = (number.to_string(), format!("{number:.9}"));
    match shortest.len() <= rounded.len() {
        true => shortest,
        false => rounded
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
    }
}

pub(crate) fn run_row(run: usize, settings: &Row, outcome: &Outcome) -> Row {
    let (mut row, summary) = (Row::default(), &outcome.summary);
    row.push("run", run);
    for column in LEADING_SETTINGS {
        row.push(column, settings.text(column));
    }
    row.push("jobs", summary.jobs);
    row.push("completed", summary.completed);
    row.push("killed", summary.killed);
    row.push("rejected", summary.rejected);
    row.push("makespan_s", decimal(summary.makespan_s));
    row.push("total_s", decimal(summary.total_s));
    row.push("throughput_jobs_per_s", decimal(outcome.throughput));
    row.push("utilization", decimal(summary.utilization));
    row.push("mean_wait_s", decimal(summary.mean_wait_s));
    row.push(
        "mean_bounded_slowdown",
        decimal(summary.mean_bounded_slowdown),
    );
    row.push("decisions", summary.decisions);
    row.push("vertices_visited", summary.vertices_visited);
    row.push("cancelled", summary.cancelled);
    row.push("requeues", outcome.requeues);
    row.push("peak_live_jobs", outcome.peak_live_jobs);
    row.push(
        "cancelling_s",
        decimal(outcome.cancelling.map(|time| time.as_secs_f64())),
    );
    row.push("vertices_modelled", outcome.vertices_modelled);
    row.push("planner_operations", outcome.planner_operations);
    row.push("events_handled", outcome.events);
    row.push("peak_pool_load", decimal(outcome.peak_pool_load));
    row.push("pool_overload_s", outcome.pool_overload);
    row.push("instances", outcome.tree.instances);
    row.push("leaves", outcome.tree.leaves);
    row.push("levels", outcome.tree.levels);
    row.push("machine_cores", outcome.tree.cores);
    row.push("lower_bound_s", decimal(outcome.lower_bound_s));
    for part in CoreUse::ALL {
        row.push(&part.column(), decimal(outcome.core_time.seconds(part)));
    }
    for (column, value) in settings
        .cells()
        .filter(|(column, _)| !LEADING_SETTINGS.contains(column))
    {
        row.push(column, value);
    }
    row
}

pub(crate) fn timing_row(run: usize, wall: Duration, outcome: &Outcome) -> Row {
    let mut row = Row::default();
    row.push("run", run);
    row.push("wall_s", decimal(wall.as_secs_f64()));
    row.push("decisions", outcome.summary.decisions);
    for percent in [5, 25, 50, 75, 90, 95, 99, 100] {
        let name = if percent == 100 {
            "max".to_owned()
        } else {
            format!("p{percent:02}")
        };
        let nanos = outcome.wall_times.quantile(f64::from(percent) / 100.0);
        row.push(
            &format!("decision_{name}_ns"),
            nanos.map(|n| n.to_string()).unwrap_or_default(),
        );
    }
    row
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub(super) fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r']);
    match is_formula && !text.parse().is_ok_and(f64::is_finite) {
        true => format!("'{text}").into(),
        false => text.into(),
    }
}

/// The first row's columns are those of all.
pub(crate) fn write_rows<'a>(
    path: &Path,
    rows: impl IntoIterator<Item = &'a Row>,
) -> Result<(), WriteError> {
    let write = || {
        let mut writer = csv::Writer::from_path(path)?;
        for (index, row) in rows.into_iter().enumerate() {
            if index == 0 {
                writer.write_record(row.cells().map(|(column, _)| column))?;
            }
            let cells: Vec<_> = row.cells().map(|(_, value)| inert(value)).collect();
            writer.write_record(cells.iter().map(|cell| cell.as_bytes()))?;
        }
        Ok(writer.flush()?)
    };
    write().map_err(|error| WriteError::new(path, io_cause(error)))
}

/// Keeps the kind of an I/O error, which chooses the remedy.
pub(super) fn io_cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}
