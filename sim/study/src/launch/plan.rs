//! All that it takes to start one tree in Flux.

use std::collections::BTreeSet;

use hiersim_engine::settings::{Setting, Simulation};

use super::{
    forecast::{Forecast, Prediction},
    limits::{self, Usage},
    templates::{self, Template},
};
use crate::{Cancellation, Error};

/// One tree, ready to be written as a `flux batch` script or as a file for flux-hierarchy.
pub struct LaunchPlan {
    /// As `--shape` takes it.
    pub shape: String,
    pub(super) pull_depth: u64,
    /// The classes that are submitted first.
    pub(super) order: Vec<String>,
    /// Children come before their parents, so the root is last.
    pub(super) templates: Vec<Template>,
    pub(super) predicted: Prediction,
    /// Jobs that the tree cannot run, in the simulation or in Flux.
    rejected: u64,
    /// What the simulation did and the script cannot. Each completes "The prediction assumes".
    pub(super) departures: BTreeSet<String>,
}

impl LaunchPlan {
    /// Simulates the tree once more, so that each instance gets just the share that it had then.
    pub(crate) fn new(
        simulation: &Simulation,
        cancellation: &Cancellation,
    ) -> Result<LaunchPlan, Error> {
        let forecast = Forecast::of(simulation, cancellation)?;
        let (templates, mut departures) = templates::of(simulation, &forecast)?;
        let is_tree = simulation.shape.instance_count() > 1;
        let lacks = |setting, value, has_drained| {
            !limits::can_run(
                setting,
                value,
                Usage {
                    is_tree,
                    has_drained,
                },
            )
        };
        let (resize, wide_jobs) = (simulation.resize.name(), simulation.wide_jobs.name());
        if lacks(Setting::Resize, resize, false) || lacks(Setting::WideJobs, wide_jobs, false) {
            departures.insert("that children shrink and grow, which Flux cannot do".to_owned());
        } else if lacks(Setting::WideJobs, wide_jobs, forecast.has_drained) {
            departures.insert(
                "that jobs too wide for any leaf run by draining, where the script rejects them"
                    .to_owned(),
            );
        }
        Ok(LaunchPlan {
            shape: simulation.shape.to_string(),
            pull_depth: simulation.pull_depth,
            order: simulation.workload.order.0.clone(),
            templates,
            predicted: forecast.prediction,
            rejected: forecast.rejected,
            departures,
        })
    }

    /// Where the tree in Flux will differ from the one that was simulated.
    pub fn warnings(&self) -> Vec<String> {
        let departures = self.departures.iter();
        let mut warnings =
            Vec::from_iter(departures.map(|what| format!("the prediction assumes {what}")));
        if self.rejected > 0 {
            warnings.push(format!(
            "no leaf can take {} of the jobs, and the tree that is written never drains, so submit those outside it",
            self.rejected
        ));
        }
        warnings
    }

    /// Escaped, as a line break in the name of a file would end the comment that it goes in.
    pub(super) fn shape_in_comment(&self) -> String {
        self.shape.escape_debug().to_string()
    }

    pub(super) fn root(&self) -> &Template {
        &self.templates[self.templates.len() - 1]
    }
}
