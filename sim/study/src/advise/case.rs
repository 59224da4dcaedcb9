//! What all candidates share, and how one of them gets its figures: by full runs, or by an estimate.

use std::{sync::Arc, time::Instant};

use hiersim_base::{input::InputError, time::Delay};
use hiersim_engine::{
    cost::Client,
    settings::{CostChange, Setting},
    workload::{Census, MachineSize},
};

use super::{
    candidate::{Candidate, Trial},
    estimate::Estimator,
    runner::IsWanted,
};
use crate::{
    Cancellation,
    analysis::run_quietly,
    sweep::{Plan, Run},
};

/// The launch script stops this long before the time limit, or a fifth of that if it is less. So says
/// `launch_script/dispatcher.py`.
const SCRIPT_MARGIN_S: f64 = 10.0;

pub(super) struct Case {
    /// The deadline as it was given. The seeds have the time by which their client must be done.
    pub(super) limit_s: Option<f64>,
    /// On fewer, some job cannot run that the whole machine runs.
    pub(super) fewest_nodes: u64,
    /// The study's run for each seed, or window of a log.
    pub(super) seeds: Vec<Run>,
    /// Of the first.
    pub(super) census: Arc<Census>,
    /// The first node that an allocation gets, or the machine if it has no nodes.
    pub(super) node: MachineSize,
    estimator: Option<Estimator>,
    /// These get a figure whatever it takes.
    named_shapes: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Conditions {
    /// Multiplies the CPU costs.
    pub(super) cost_scale: f64,
    pub(super) keeps_deadline: bool,
    pub(super) may_estimate: bool,
}

impl Conditions {
    pub(super) const ASSUMED: Conditions = Conditions {
        cost_scale: 1.0,
        keeps_deadline: true,
        may_estimate: true,
    };

    pub(super) fn in_full(self) -> Conditions {
        Conditions {
            may_estimate: false,
            ..self
        }
    }

    fn applied_to(self, mut run: Run) -> Run {
        if self.cost_scale != 1.0 {
            (run.simulation.levels).change_costs(CostChange::Scale(self.cost_scale));
        }
        run.simulation.deadline = run.simulation.deadline.filter(|_| self.keeps_deadline);
        run
    }
}

impl Case {
    /// Takes a pass over the jobs.
    pub(super) fn new(plan: &Plan, cancellation: &Cancellation) -> Result<Case, InputError> {
        // The samples vary fastest, so the first runs differ in nothing else.
        let variants = [Setting::Shape, Setting::Routing, Setting::Order];
        let variants: usize = variants.iter().map(|&it| plan.values(it).len()).product();
        let seeds = (0..(plan.len() / variants).max(1)).map(|index| plan.run(index));
        let mut seeds: Vec<Run> = seeds.collect::<Result<_, _>>()?;
        let first = &seeds[0].simulation;
        let order = first.workload.node_order(&first.machine, first.seed)?;
        let limit_s = first.deadline.map(Delay::as_secs_f64);
        // A campaign pays for its nodes. But a tree that was named was made for those of the study.
        let is_campaign = limit_s.is_some() || first.workload.has_commands();
        let may_shrink = plan.searches(Setting::Nodes)
            || (is_campaign && plan.named_shapes().is_empty() && !plan.study.has(Setting::Nodes));
        let usable = (order.as_ref().map(|order| order.usable))
            .filter(|&usable| may_shrink && usable < first.machine.node_count());
        for seed in &mut seeds {
            if let Some(nodes) = usable {
                *seed = seed.on_nodes(nodes)?;
            }
            if let Some(limit_s) = limit_s.filter(|_| seed.simulation.client == Client::Script) {
                let end_s = limit_s - SCRIPT_MARGIN_S.min(limit_s / 5.0);
                seed.simulation.deadline = Some(Delay::clamped_from_secs_f64(end_s));
            }
        }
        let (simulation, machine) = (&seeds[0].simulation, &seeds[0].simulation.machine);
        let node = match &order {
            _ if machine.node_count() == 0 => MachineSize::of(machine),
            Some(order) => MachineSize::of(&*machine.with_first(order, 1)?),
            None => MachineSize::of(&*machine.with_nodes(1)?),
        };
        let sizes = (machine.whole(), &node);
        let goes_on = || !cancellation.is_cancelled();
        let census = Census::of(&simulation.workload, sizes, simulation.seed, &goes_on)?;
        let census = Arc::new(census);
        Ok(Case {
            limit_s,
            fewest_nodes: order.map_or(1, |order| order.fewest),
            estimator: Estimator::new(&seeds[0], &census, plan.searches(Setting::Nodes))?,
            named_shapes: plan.named_shapes().to_vec(),
            seeds,
            census,
            node,
        })
    }

    /// Whether a search goes by estimates.
    pub(super) fn is_large(&self) -> bool {
        self.estimator.is_some()
    }

    /// `None` if it cannot be estimated, and is not worth full runs.
    pub(super) fn trial(
        &self,
        candidate: Candidate,
        conditions: Conditions,
        is_wanted: IsWanted,
    ) -> Result<Option<Trial>, InputError> {
        let machine = &self.seeds[0].simulation.machine;
        let nodes = candidate.nodes.unwrap_or_else(|| machine.node_count());
        if conditions.may_estimate && self.can_estimate_on(nodes) {
            let run = conditions.applied_to(candidate.on_all_nodes(&self.seeds[0])?);
            let trial = self.estimate(&candidate, &run, nodes, conditions, is_wanted)?;
            if trial.is_some() || !self.named_shapes.contains(&candidate.shape) {
                return Ok(trial);
            }
        }
        let runs =
            (self.seeds.iter()).map(|base| Ok(conditions.applied_to(candidate.applied_to(base)?)));
        in_full(&candidate, runs, is_wanted).map(Some)
    }

    /// For the run of another tool, which has been made from the candidate's.
    pub(super) fn trial_of_tool(
        &self,
        candidate: &Candidate,
        run: Run,
        is_wanted: IsWanted,
    ) -> Result<Option<Trial>, InputError> {
        let nodes = run.simulation.machine.node_count();
        if self.can_estimate_on(nodes) {
            self.estimate(candidate, &run, nodes, Conditions::ASSUMED, is_wanted)
        } else {
            in_full(candidate, [Ok(run)].into_iter(), is_wanted).map(Some)
        }
    }

    fn can_estimate_on(&self, nodes: u64) -> bool {
        (self.estimator.as_ref()).is_some_and(|estimator| nodes <= estimator.like_nodes)
    }

    fn estimate(
        &self,
        candidate: &Candidate,
        run: &Run,
        nodes: u64,
        conditions: Conditions,
        is_wanted: IsWanted,
    ) -> Result<Option<Trial>, InputError> {
        let Some(estimator) = &self.estimator else {
            return Ok(None);
        };
        let estimate = estimator.estimate(run, nodes, conditions.cost_scale, is_wanted)?;
        Ok(estimate.map(|estimate| Trial {
            candidate: candidate.clone(),
            runs: vec![estimate.result],
            is_estimate: true,
            full_wall: estimate.full_wall * self.seeds.len() as u32,
            ends: None,
        }))
    }
}

fn in_full(
    candidate: &Candidate,
    runs: impl Iterator<Item = Result<Run, InputError>>,
    is_wanted: IsWanted,
) -> Result<Trial, InputError> {
    let began = Instant::now();
    let simulate = |run: Result<Run, InputError>| {
        run.and_then(|run| run_quietly(&run.simulation, &run.settings, is_wanted))
    };
    let runs = runs.take_while(|_| is_wanted()).map(simulate);
    Ok(Trial {
        candidate: candidate.clone(),
        runs: runs.collect::<Result<_, _>>()?,
        is_estimate: false,
        full_wall: began.elapsed(),
        ends: None,
    })
}
