//! A configuration as `--json` and the page give it.

use hiersim_engine::settings::Setting;
use serde_json::{Value, json};

use super::{Configuration, bottleneck::find, core_time, verdict};
use crate::results::Metric;

impl Configuration<'_> {
    /// Its means over seeds, for the page and for `--json`.
    pub fn json(&self) -> Value {
        let finding = find(self);
        let mut value = json!({
            "rank": self.rank,
            "unranked_for": self.flaw.map(|flaw| flaw.to_string()),
            "tied": self.is_tied,
            "label": self.label,
            "shape": self.runs[0].settings.get(Setting::Shape),
            "routing": self.runs[0].settings.get(Setting::Routing),
            "order": self.runs[0].settings.get(Setting::Order),
            "runs": self.runs.iter().map(|run| run.run).collect::<Vec<_>>(),
            "objective": self.objective.name(),
            "objective_value": self.score(),
            "objective_ci95": self.score_margin(),
            "makespan_ci95_s": self.margin(Metric::Makespan),
            "bottleneck": verdict::bottleneck(self),
            "limited_by": finding.bottleneck.name(),
            "limited_by_estimated": finding.is_estimate,
            "without_limit": finding.gain.map(|gain| gain.with),
        });
        for &metric in Metric::ALL.iter().filter(|metric| metric.is_headline()) {
            value[metric.name()] = json!(self.mean(metric));
        }
        for (part, seconds, _) in core_time(self) {
            value["core_seconds"][part.name()] = json!(seconds);
        }
        value
    }
}
