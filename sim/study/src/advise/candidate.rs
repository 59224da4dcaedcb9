//! One way to run the jobs, and what came of simulating it.

use std::time::Duration;

use hiersim_base::input::InputError;
use hiersim_engine::{
    hierarchy::Shape,
    settings::{Key, Setting},
    simulator::CoreUse,
    workload::{CHAINS, WorkloadOptions},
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
    /// Of the allocation, if the search is to find them.
    pub(super) nodes: Option<u64>,
    /// Fan-outs, or the path of a hierarchy file.
    pub(super) shape: String,
    pub(super) routing: String,
    /// Of submission, where it is not the study's.
    pub(super) order: Option<String>,
    /// The tasks of one job, where that is not as the study has it.
    pub(super) bundle: Option<u64>,
    /// Further settings, in place of the study's.
    pub(super) settings: Vec<(Setting, String)>,
}

impl Candidate {
    pub(super) fn new(shape: &str, routing: &str) -> Candidate {
        Candidate {
            nodes: None,
            shape: shape.to_owned(),
            routing: routing.to_owned(),
            order: None,
            bundle: None,
            settings: Vec::new(),
        }
    }

    /// One flat instance, with the jobs as the study has them.
    pub(super) fn is_baseline(&self) -> bool {
        self.shape == FLAT && self.order.is_none() && self.bundle.is_none()
    }

    /// The study's run of one seed, done this way.
    pub(super) fn applied_to(&self, base: &Run) -> Result<Run, InputError> {
        let run = self.on_all_nodes(base)?;
        match self.nodes {
            Some(nodes) => run.on_nodes(nodes),
            None => Ok(run),
        }
    }

    /// The same, without the work of cutting its nodes from the machine.
    pub(super) fn on_all_nodes(&self, base: &Run) -> Result<Run, InputError> {
        let bundle = self.bundle.map(|tasks| tasks.to_string());
        let mut simulation = base.simulation.clone().shape(Shape::load(&self.shape)?);
        let mut settings = base.settings.clone();
        settings.set(Setting::Shape, &simulation.shape);
        let others = self
            .settings
            .iter()
            .map(|(setting, value)| (*setting, value))
            .chain(self.order.iter().map(|order| (Setting::Order, order)))
            .chain(bundle.iter().map(|tasks| (Setting::Bundle, tasks)));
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
    /// One for each seed, or one estimate.
    pub(super) runs: Vec<RunResult>,
    pub(super) is_estimate: bool,
    /// What hiersim took over the full runs, or would take.
    pub(super) full_wall: Duration,
    /// If it was also tried at other costs.
    pub(super) ends: Option<Box<Ends>>,
}

/// A candidate at both ends of the range of costs. If it meets the deadline at the assumed costs
/// these have none, so that they say how long it takes.
pub(super) struct Ends {
    pub(super) fast: Trial,
    pub(super) slow: Trial,
}

impl Trial {
    pub(super) fn configuration(&self) -> Configuration<'_> {
        let configuration = Configuration::of(&self.runs);
        let mut keys = vec![Key::from(Setting::Shape)];
        keys.extend((self.candidate.shape != FLAT).then(|| Setting::Routing.into()));
        let is_reordered = !self.runs[0].settings.get(Setting::Order).is_empty();
        keys.extend(is_reordered.then(|| Setting::Order.into()));
        // These two are only ever changed to what Flux does, which needs no mention.
        keys.extend((self.bundle() > 1).then(|| Setting::Bundle.into()));
        let changed = self.candidate.settings.iter().map(|&(setting, _)| setting);
        let told =
            changed.filter(|setting| ![Setting::WideJobs, Setting::Resize].contains(setting));
        keys.extend(told.map(Key::from));
        configuration.labelled_by(&keys)
    }

    pub(super) fn nodes(&self) -> u64 {
        (self.runs[0].number(Setting::Nodes)).map_or(1, |nodes| (nodes as u64).max(1))
    }

    /// With the start and the shutdown of the tree, for the seed that takes longest.
    pub(super) fn total_s(&self) -> f64 {
        (self.runs.iter().map(|run| run.summary.total_s)).fold(0.0, f64::max)
    }

    pub(super) fn node_hours(&self) -> f64 {
        Configuration::of(&self.runs).count(Metric::NodeHours)
    }

    pub(super) fn bundle(&self) -> u64 {
        (self.runs[0].number(Setting::Bundle)).map_or(1, |tasks| tasks as u64)
    }

    /// Lower is preferred among equals: simpler to start and to reason about, and losing less to a
    /// task that is longer than was thought. If work is left over, whole chains are worth more.
    pub(super) fn complexity(&self) -> impl Ord + use<> {
        let summary = &self.runs[0].summary;
        let deals_in_turn = self.candidate.routing == ROUTINGS[0];
        (
            summary.unfinished > 0 && self.candidate.order.as_deref() != Some(CHAINS),
            summary.levels,
            summary.instances,
            !deals_in_turn,
            self.candidate.settings.len() + self.candidate.order.iter().len(),
            self.bundle(),
            self.nodes(),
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
