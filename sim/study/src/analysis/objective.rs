//! The objective of a run, and its value.

use hiersim_base::time::Delay;
use hiersim_engine::settings::{Objective, Setting};

use crate::results::{Metric, RunResult};

impl RunResult {
    /// The one that was asked for, or else the one that suits the run's jobs.
    pub(crate) fn objective(&self) -> Objective {
        match self.settings.get(Setting::Objective).parse() {
            Ok(stated) => stated,
            Err(_) if !self.settings.get(Setting::Deadline).is_empty() => Objective::Completed,
            // The last arrival sets the makespan of a log, whatever the scheduler does.
            Err(_) if self.summary.arrival_span_s > Some(Delay::ZERO) => Objective::Slowdown,
            // So it does in a window that happens to have all its jobs at one instant.
            Err(_) if !self.settings.get(Setting::Windows).is_empty() => Objective::Slowdown,
            Err(_) => Objective::Makespan,
        }
    }

    /// Rankings, verdicts and advice judge a run by this alone.
    pub(crate) fn score(&self, objective: Objective) -> Option<f64> {
        self.number(self.counted(Metric::of(objective)))
    }
}
