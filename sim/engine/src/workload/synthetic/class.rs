//! A class of jobs, as a definition states it.

use std::collections::BTreeMap;

use hiersim_base::{
    input::{InputError, check_positive},
    labels::Labels,
    random::Distribution,
    time::Delay,
};
use serde::Deserialize;

use crate::workload::job::HIGHEST_URGENCY;

/// Bounds the memory of one job.
const MOST_DEPENDENCIES: u32 = 1000;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Class {
    /// The `class` label of its jobs.
    pub(super) name: Option<String>,
    pub(super) weight: Option<f64>,
    /// How many jobs it has, in place of a weight.
    pub(super) count: Option<u64>,
    pub(super) model: Option<Model>,
    pub(super) jobspec: Option<String>,
    pub(super) nodes: Option<Distribution>,
    /// A fraction of the machine's nodes, in place of `nodes`.
    pub(super) machine_share: Option<Distribution>,
    pub(super) cores: Option<Distribution>,
    pub(super) gpus: Option<Distribution>,
    pub(super) memory: Option<Distribution>,
    #[serde(default)]
    pub(super) demands: BTreeMap<String, Distribution>,
    pub(super) runtime: Option<Distribution>,
    pub(super) limit: Option<Distribution>,
    /// The limit as a multiple of the run time.
    pub(super) estimate_factor: Option<Distribution>,
    pub(super) urgency: Option<Distribution>,
    pub(super) cancel: Option<Cancellation>,
    pub(super) after: Option<Dependency>,
}

/// A published model, which gives the nodes and the run time.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Model {
    Lublin,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cancellation {
    pub(super) fraction: f64,
    /// From submission.
    pub(super) delay: Distribution,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Dependency {
    pub(super) fraction: Option<f64>,
    /// How many jobs earlier the awaited one was submitted.
    pub(super) distance: Option<Distribution>,
    /// In place of the other keys: the class with one of whose jobs each is paired.
    pub(super) class: Option<String>,
    pub(super) count: Option<u32>,
}

impl Class {
    pub(super) fn labels(&self) -> Labels {
        Labels::new(self.name.as_deref().unwrap_or(""), "", "")
    }

    /// The name of the class that it comes `after`.
    pub(super) fn leader(&self) -> Option<&str> {
        self.after.as_ref()?.class.as_deref()
    }

    pub(super) fn check(&self) -> Result<(), InputError> {
        check_positive("`weight`", self.weight.filter(|&weight| weight != 0.0))?;
        self.check_numbers()?;
        let has_nodes = self.nodes.is_some() || self.machine_share.is_some();
        let has_size = has_nodes || self.cores.is_some();
        let has_extras = self.gpus.is_some() || self.memory.is_some() || !self.demands.is_empty();
        let (problem, remedy) = if self.model.is_some()
            && (has_size || self.jobspec.is_some() || self.runtime.is_some())
        {
            (
                "the class has a model, and a size or a run time too",
                "remove them: the model gives both",
            )
        } else if self.jobspec.is_some() && (has_size || has_extras) {
            (
                "the class has both a jobspec and a size",
                "state all that it asks for in one of them",
            )
        } else if self.jobspec.is_none() && self.model.is_none() && !has_size {
            (
                "the class has no size",
                "give it `cores`, `nodes`, `machine_share` or `jobspec`",
            )
        } else if self.nodes.is_some() && self.machine_share.is_some() {
            (
                "the class has both `nodes` and `machine_share`",
                "keep one of them",
            )
        } else if self.runtime.is_none() && self.model.is_none() {
            (
                "the class has no run time",
                "add one, such as `runtime = \"10m\"`",
            )
        } else if self.limit.is_some() && self.estimate_factor.is_some() {
            (
                "the class has both `limit` and `estimate_factor`",
                "keep one of them",
            )
        } else if self.count.is_some() && self.weight.is_some() {
            (
                "the class has both `count` and `weight`",
                "keep one of them",
            )
        } else if let Some(after) = &self.after
            && (after.class.is_some() == after.distance.is_some()
                || after.class.is_some() && (after.count.is_some() || after.fraction.is_some()))
        {
            (
                "`after` must have either `class` alone, or a `distance`",
                "write it as `after = { class = \"sim\" }` or `after = { distance = 1 }`",
            )
        } else {
            return Ok(());
        };
        Err(InputError::new(problem, remedy))
    }

    fn check_numbers(&self) -> Result<(), InputError> {
        let after = self.after.as_ref();
        let (time, any) = (Delay::LONGEST.as_secs_f64(), f64::MAX);
        let above_zero = f64::MIN_POSITIVE;
        let count = "a plain number of 1 or more";
        let amount = "a plain number, in the machine's own unit";
        let quantities = [
            ("nodes", self.nodes.as_ref(), 1.0..=any, count),
            ("cores", self.cores.as_ref(), 1.0..=any, count),
            (
                "distance",
                after.and_then(|after| after.distance.as_ref()),
                1.0..=any,
                count,
            ),
            ("gpus", self.gpus.as_ref(), 0.0..=any, amount),
            ("memory", self.memory.as_ref(), 0.0..=any, amount),
            (
                "machine_share",
                self.machine_share.as_ref(),
                above_zero..=1.0,
                "a fraction above 0, up to 1",
            ),
            (
                "estimate_factor",
                self.estimate_factor.as_ref(),
                above_zero..=any,
                "a plain number above 0",
            ),
            (
                "urgency",
                self.urgency.as_ref(),
                0.0..=f64::from(HIGHEST_URGENCY),
                "a number from 0 to 31",
            ),
            (
                "runtime",
                self.runtime.as_ref(),
                0.0..=time,
                "a time of at most 100 years",
            ),
            (
                "limit",
                self.limit.as_ref(),
                above_zero..=time,
                "a time above 0, of at most 100 years",
            ),
        ];
        let demands =
            (self.demands.iter()).map(|(name, law)| (name.as_str(), Some(law), 0.0..=any, amount));
        for (key, law, range, wanted) in quantities.into_iter().chain(demands) {
            let is_time = *range.end() == time;
            if law.is_some_and(|law| {
                law.has_unit() && !is_time
                    || law
                        .as_constant()
                        .is_some_and(|value| !range.contains(&value))
            }) {
                return Err(InputError::new(
                    format!("`{key}` is not {wanted}"),
                    "correct it in this class",
                ));
            }
        }
        let fractions = [
            self.cancel.as_ref().map(|cancel| cancel.fraction),
            after.and_then(|after| after.fraction),
        ];
        if let Some(bad) = fractions
            .iter()
            .flatten()
            .find(|&share| !(0.0..=1.0).contains(share))
        {
            return Err(InputError::new(
                format!("`fraction` is {bad}"),
                "give one from 0 to 1",
            ));
        }
        if after.and_then(|after| after.count) > Some(MOST_DEPENDENCIES) {
            return Err(InputError::new(
                format!("`count` is over the limit of {MOST_DEPENDENCIES} dependencies for a job"),
                "use `stages` to wait for all earlier jobs",
            ));
        }
        Ok(())
    }
}
