//! Reads the objective of a run, and its value, from its record.

use hiersim_engine::settings::{Objective, Setting};

use crate::results::{Metric, Record};

impl Record {
    /// The one that was asked for, or else the one that suits the run's jobs.
    pub(crate) fn objective(&self) -> Objective {
        match self.text(Setting::Objective).parse() {
            Ok(stated) => stated,
            Err(_) if !self.text(Setting::Deadline).is_empty() => Objective::Completed,
            // The last arrival sets the makespan of a log, whatever the scheduler does.
            Err(_) if self.number(Metric::ArrivalSpan) > Some(0.0) => Objective::Slowdown,
            Err(_) => Objective::Makespan,
        }
    }

    /// Rankings, verdicts and advice judge a run by this alone.
    pub(crate) fn score(&self, objective: Objective) -> Option<f64> {
        self.number(self.counted(Metric::of(objective)))
    }
}

impl Metric {
    pub fn of(objective: Objective) -> Metric {
        match objective {
            Objective::Makespan => Metric::Makespan,
            Objective::MeanWait => Metric::MeanWait,
            Objective::P95Wait => Metric::P95Wait,
            Objective::Slowdown => Metric::Slowdown,
            Objective::Completed => Metric::Completed,
        }
    }

    pub fn is_time(self) -> bool {
        self.name().ends_with("_s") && self != Metric::Throughput
    }
}
