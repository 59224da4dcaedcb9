//! One way to run the jobs, and what came of simulating it.

use std::time::Duration;

use hiersim_base::input::InputError;
use hiersim_engine::{
    hierarchy::Shape,
    settings::{Key, Setting},
    simulator::CoreUse,
    workload::WorkloadOptions,
};

use crate::{
    analysis::Configuration,
    launch::limits::{self, LIMITS, QUEUE_POLICIES, ROUTINGS, Usage},
    results::{Metric, RunResult},
    sweep::Run,
};

pub(super) const FLAT: &str = "1";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    /// Fan-outs, or the path of a hierarchy file.
    pub(super) shape: String,
    pub(super) routing: String,
    /// Of classes, where it is not the study's.
    pub(super) order: Option<String>,
    /// Further settings, in place of the study's.
    pub(super) settings: Vec<(Setting, String)>,
}

impl Candidate {
    pub(super) fn new(shape: &str, routing: &str) -> Candidate {
        Candidate {
            shape: shape.to_owned(),
            routing: routing.to_owned(),
            order: None,
            settings: Vec::new(),
        }
    }

    /// One flat instance, with the jobs as the study has them.
    pub(super) fn is_baseline(&self) -> bool {
        self.shape == FLAT && self.order.is_none()
    }

    /// The study's run of one seed, done this way.
    pub(super) fn applied_to(&self, base: &Run) -> Result<Run, InputError> {
        let mut simulation = base.simulation.clone().shape(Shape::load(&self.shape)?);
        let mut settings = base.settings.clone();
        settings.set(Setting::Shape, &simulation.shape);
        let others = self
            .settings
            .iter()
            .map(|(setting, value)| (*setting, value))
            .chain(self.order.iter().map(|order| (Setting::Order, order)));
        for (setting, value) in others.chain([(Setting::Routing, &self.routing)]) {
            setting.apply(value, &mut simulation, &mut WorkloadOptions::default())?;
            settings.set(setting, value);
        }
        Ok(Run {
            simulation,
            settings,
        })
    }
}

pub(super) struct Trial {
    pub(super) candidate: Candidate,
    /// One for each seed.
    pub(super) runs: Vec<RunResult>,
    pub(super) wall: Duration,
}

impl Trial {
    pub(super) fn configuration(&self) -> Configuration<'_> {
        let configuration = Configuration::of(&self.runs);
        let mut keys = vec![Key::from(Setting::Shape)];
        keys.extend((self.candidate.shape != FLAT).then(|| Setting::Routing.into()));
        let is_reordered = !self.runs[0].settings.get(Setting::Order).is_empty();
        keys.extend(is_reordered.then(|| Setting::Order.into()));
        // These two are only ever changed to what Flux does, which needs no mention.
        let changed = self.candidate.settings.iter().map(|&(setting, _)| setting);
        let told =
            changed.filter(|setting| ![Setting::WideJobs, Setting::Resize].contains(setting));
        keys.extend(told.map(Key::from));
        configuration.labelled_by(&keys)
    }

    /// Lower is simpler to start and to reason about.
    pub(super) fn complexity(&self) -> (u64, u64, bool, usize) {
        let summary = &self.runs[0].summary;
        let deals_in_turn = self.candidate.routing == ROUTINGS[0];
        (
            summary.levels,
            summary.instances,
            !deals_in_turn,
            self.candidate.settings.len() + self.candidate.order.iter().len(),
        )
    }

    /// The settings of this trial that the launch script cannot follow, each with the nearest that it can.
    pub(super) fn unrunnable(&self) -> Vec<(Setting, String)> {
        let configuration = self.configuration();
        let usage = Usage {
            is_tree: configuration.count(Metric::Instances) > 1.0,
            has_drained: configuration.mean(CoreUse::Draining) > Some(0.0),
        };
        let nearest = |setting: Setting| {
            let levels = self.runs[0].settings.get(setting).split(':').map(str::trim);
            let can_run = |own: &str| limits::can_run(setting, own, usage);
            let nearest = levels.clone().map(|own| match setting {
                _ if can_run(own) => own,
                // A policy of the user's own may reserve for any number of jobs.
                Setting::QueuePolicy => QUEUE_POLICIES[QUEUE_POLICIES.len() - 1],
                _ => limits::substitute(setting, own),
            });
            (!levels.clone().all(can_run)).then(|| (setting, Vec::from_iter(nearest).join(":")))
        };
        LIMITS
            .iter()
            .filter_map(|&(setting, _)| nearest(setting))
            .collect()
    }
}
