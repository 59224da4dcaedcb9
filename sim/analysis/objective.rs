//! Reads the objective of a run from its record, and compares and words its values.

use crate::{
    results::{Metric, Record},
    settings::{Objective, Setting},
    time::{readable_time, three_digits},
};

impl Objective {
    /// The one that was asked for, or else the one that suits the run's jobs.
    pub(crate) fn of(record: &Record) -> Objective {
        match record.text(Setting::Objective).parse() {
            Ok(stated) => stated,
            Err(_) if !record.text(Setting::Deadline).is_empty() => Objective::Completed,
            // The last arrival sets the makespan of a log, whatever the scheduler does.
            Err(_) if record.number(Metric::ArrivalSpan) > Some(0.0) => Objective::Slowdown,
            Err(_) => Objective::Makespan,
        }
    }

    pub(crate) fn metric(self) -> Metric {
        match self {
            Objective::Makespan => Metric::Makespan,
            Objective::MeanWait => Metric::MeanWait,
            Objective::P95Wait => Metric::P95Wait,
            Objective::Slowdown => Metric::Slowdown,
            Objective::Completed => Metric::Completed,
        }
    }

    /// Rankings, verdicts and advice judge a run by this alone.
    pub(crate) fn value(self, record: &Record) -> Option<f64> {
        record.number(record.counted(self.metric()))
    }

    pub(crate) fn is_higher_better(self) -> bool {
        self == Objective::Completed
    }

    /// Whether it measures how long jobs wait, and not how soon the work is done.
    pub(crate) fn is_of_waits(self) -> bool {
        !matches!(self, Objective::Makespan | Objective::Completed)
    }

    /// How many times as good `value` is as `other`. It is infinite if a time falls to zero.
    pub(crate) fn gain(self, value: f64, other: f64) -> f64 {
        match self.is_higher_better() {
            _ if value == other => 1.0,
            true => value / other,
            false => other / value,
        }
    }

    /// As it stands in a sentence.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Objective::Makespan => "makespan",
            Objective::MeanWait => "mean wait",
            Objective::P95Wait => "95th-percentile wait",
            Objective::Slowdown => "mean bounded slowdown",
            Objective::Completed => "jobs completed",
        }
    }

    /// A value that has been shown, with what it is.
    pub(crate) fn phrase(self, shown: &str) -> String {
        match self {
            Objective::Makespan => shown.to_owned(),
            Objective::Completed => format!("{shown} {}", self.noun()),
            _ => format!("a {} of {shown}", self.noun()),
        }
    }

    /// For an axis, with the unit.
    pub(crate) fn label(self) -> String {
        let (first, rest) = self.noun().split_at(1);
        let unit = if self.metric().is_time() { " (s)" } else { "" };
        format!("{}{rest}{unit}", first.to_uppercase())
    }

    pub(crate) fn show(self, value: f64) -> String {
        match self {
            Objective::Completed => format!("{value:.0}"),
            Objective::Slowdown => three_digits(value),
            _ => readable_time(value),
        }
    }
}

impl Metric {
    pub(crate) fn is_time(self) -> bool {
        self.name().ends_with("_s") && self != Metric::Throughput
    }
}
