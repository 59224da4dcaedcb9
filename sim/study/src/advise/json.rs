//! Advice as `--json` gives it.

use serde_json::{Value, json};

use super::Advice;
use crate::analysis::Configuration;

impl Advice {
    /// How many trees the advice shows, with the advised one.
    #[doc(hidden)]
    pub const PLACES_SHOWN: usize = 6;

    /// What `hiersim advise --json` prints.
    pub fn json(&self) -> Value {
        let configuration = |configuration: &Configuration| {
            let mut value = configuration.json();
            // The runs are not saved, so their numbers would lead nowhere.
            (value.as_object_mut()).map(|fields| fields.shift_remove("runs"));
            value
        };
        let (ranking, best) = (self.ranking(), self.best());
        let others = ranking.iter().filter(|(_, is_advised)| !is_advised);
        let others = others.take(Advice::PLACES_SHOWN - 1);
        let advised = (best.as_ref()).map_or(json!({"label": "1", "shape": "1"}), configuration);

        json!({
            "best": advised,
            "runners_up": others.map(|(other, _)| configuration(other)).collect::<Vec<_>>(),
            "flat": self.flat().as_ref().map(configuration),
            "gain_over_flat": self.gain_over_flat(),
            "above_lower_bound": self.above_lower_bound(),
            "tried": self.tried(),
            "converged": self.has_converged,
            "objective": ranking[0].0.objective.name(),
            "regret": self.regret,
            "gain_over_flat_range": self.gains_over_flat,
            "client": self.assumed.simulated_client().name(),
            "runnable": self.unrunnable().is_empty(),
            "best_runnable": self.runnable().as_ref().map(configuration),
            "warnings": Vec::from_iter(self.input_warnings().chain(self.warnings())),
        })
    }
}
