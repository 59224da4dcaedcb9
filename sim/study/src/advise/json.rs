//! Advice as `--json` gives it.

use hiersim_engine::settings::Setting;
use serde_json::{Value, json};

use super::{Advice, alternatives::Tool, candidate::Trial};
use crate::{analysis::Configuration, results::Metric};

impl Advice {
    /// What `hiersim advise --json` prints.
    pub fn json(&self) -> Value {
        let (mut best, mut runners_up) = (json!({"label": "1", "shape": "1"}), Vec::new());
        for contender in self.contenders() {
            let value = plan(&contender.configuration, contender.is_estimate);
            if contender.is_advised {
                best = value;
            } else {
                runners_up.push(value);
            }
        }
        let request = self.request().map(|request| {
            json!({
                "nodes": request.nodes,
                "time_limit_s": request.time_limit_s,
                "node_hours": request.node_hours,
                "allocations": request.allocations,
            })
        });
        let trial = |trial: &Trial| plan(&trial.configuration(), trial.is_estimate);
        let advised = self.advised_trial();
        let is_in_time = self
            .goal
            .deadline_s
            .and(advised)
            .map(|it| !self.goal.is_late(it));
        json!({
            "request": request,
            "meets_deadline": is_in_time,
            "best": best,
            "range": advised.and_then(|advised| self.range_json(advised)),
            "runners_up": runners_up,
            "flat": self.flat_trial().map(trial),
            "with_bundles": self.bundled.as_ref().map(trial),
            "alternatives": Vec::from_iter(self.tools.iter().map(|tool| self.tool_json(tool))),
            "gain_over_flat": self.gain_over_flat(),
            "above_lower_bound": self.above_lower_bound(),
            "tried": self.tried(),
            "converged": self.has_converged,
            "objective": self.objective().name(),
            "regret": self.regret,
            "gain_over_flat_range": self.gains_over_flat,
            "client": self.assumed.simulated_client().name(),
            "runnable": self.unrunnable().is_empty(),
            "best_runnable": self.runnable.as_ref().map(trial),
            "recommendation": self.recommendation(),
            "warnings": Vec::from_iter(self.input_warnings().chain(self.warnings())),
        })
    }

    fn range_json(&self, advised: &Trial) -> Option<Value> {
        let (ends, range) = (advised.ends.as_ref()?, self.assumed.cost_range());
        let both = [&ends.fast, &ends.slow].map(Trial::configuration);
        Some(json!({
            "cost_scale": [range.fastest, range.slowest],
            "from_site": range.is_from_site,
            "objective_value": both.each_ref().map(Configuration::score),
            "makespan_s": both.each_ref().map(|end| end.count(Metric::Makespan)),
            "estimated": [ends.fast.is_estimate, ends.slow.is_estimate],
            "meets_deadline": self.goal.deadline_s.and(self.goal.holds_when_slow(advised)),
        }))
    }

    fn tool_json(&self, tool: &Tool) -> Value {
        let trial = tool.trial.as_ref().ok().and_then(Option::as_ref);
        json!({
            "name": tool.name,
            "description": tool.description,
            "makespan_s": tool.makespan_s(),
            "estimated": trial.map(|trial| trial.is_estimate),
            "as_good": self.advised_trial().and_then(|it| tool.is_as_good_as(it, self.goal)),
            "ruled_out_by": tool.trial.as_ref().err(),
        })
    }
}

fn plan(configuration: &Configuration, is_estimate: bool) -> Value {
    let mut value = configuration.json();
    // The runs are not saved, so their numbers would lead nowhere.
    (value.as_object_mut()).map(|fields| fields.shift_remove("runs"));
    value["bundle"] = json!(
        configuration
            .mean(Setting::Bundle)
            .map(|tasks| tasks as u64)
    );
    value["estimated"] = json!(is_estimate);
    value
}
