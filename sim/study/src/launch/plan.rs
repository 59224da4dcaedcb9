//! All that it takes to start one tree in Flux.

use std::collections::BTreeSet;

use hiersim_base::input::InputError;
use hiersim_engine::settings::Simulation;

use super::{
    forecast::{Forecast, Prediction},
    templates::{self, Template},
};

pub struct LaunchPlan {
    /// Escaped, as a line break in the name of a file would end the comment that it goes in.
    pub(super) shape: String,
    pub(super) pull_depth: u64,
    /// The classes that are submitted first.
    pub(super) order: Vec<String>,
    /// Children come before their parents, so the root is last.
    pub(super) templates: Vec<Template>,
    pub(super) predicted: Prediction,
    /// Jobs that the tree cannot run, in the simulation or in Flux.
    pub rejected: u64,
    /// What the simulation did and the script cannot. Each completes "The prediction assumes".
    pub departures: BTreeSet<String>,
}

impl LaunchPlan {
    /// Simulates the tree once more, so that each instance gets just the share that it had then.
    pub fn new(simulation: &Simulation) -> Result<LaunchPlan, InputError> {
        let forecast = Forecast::of(simulation)?;
        let (templates, mut departures) = templates::of(simulation, &forecast)?;
        if simulation.is_elastic() {
            departures.insert("that children shrink and grow, which Flux cannot do".to_owned());
        } else if forecast.has_drained {
            departures.insert(
                "that jobs too wide for any leaf run by draining, where the script rejects them"
                    .to_owned(),
            );
        }
        Ok(LaunchPlan {
            shape: simulation.shape.to_string().escape_debug().to_string(),
            pull_depth: simulation.pull_depth,
            order: simulation.workload.order.0.clone(),
            templates,
            predicted: forecast.prediction,
            rejected: forecast.rejected,
            departures,
        })
    }

    pub(super) fn root(&self) -> &Template {
        &self.templates[self.templates.len() - 1]
    }
}
