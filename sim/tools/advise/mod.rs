//! Searches shapes and routings for the shortest makespan, within a budget of wall time.
//!
//! It starts from the shapes of `--shape auto`, and then tries the neighbours of the best so far.

mod launch;
mod neighbours;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use rayon::prelude::*;

pub(crate) use launch::LaunchPlan;

use crate::{
    analysis::{Entrant, ranking},
    engine::{Detail, Recorder},
    hierarchy::Shape,
    input::InputError,
    results::{Finished, Metric, Record},
    settings::{Key, Setting, Simulation},
    sweep::{Plan, Run, Study, shapes},
    workload::MachineSize,
};

/// The simplest first, as the first of a tie is the one advised.
const ROUTINGS: [&str; 5] = ["round-robin", "least-loaded", "pull", "steal", "random"];
/// The search ends early once every neighbour of this many of the best has been tried.
const BEAM: usize = 12;
const FLAT: &str = "1";

/// A shape, and an index into the routings.
type Candidate = (String, usize);

pub(crate) struct Advice {
    pub(crate) plan: Plan,
    /// For each candidate that was simulated, a run for each seed. Flat comes first.
    trials: Vec<(Candidate, Vec<Finished>)>,
    /// Whether no shape was named.
    is_free: bool,
    /// Whether the search ended before the budget did.
    pub(crate) has_converged: bool,
}

/// Stops a run at the deadline.
struct Watch {
    deadline: Option<Instant>,
    has_stopped: bool,
}

impl Recorder for Watch {
    fn detail(&self) -> Detail {
        Detail::Summary
    }

    fn progress(&mut self, _ended: u64, _total: Option<u64>) -> bool {
        self.has_stopped |= self
            .deadline
            .is_some_and(|deadline| Instant::now() > deadline);
        !self.has_stopped
    }
}

impl Advice {
    /// Shapes or routings that the study gives limit the search to those. Flat is always simulated,
    /// however long that takes, because the gain is measured against it.
    pub(crate) fn search(study: Study, budget: Duration) -> Result<Advice, InputError> {
        let deadline = Instant::now().checked_add(budget);
        let is_free = study
            .axes
            .get(&Setting::Shape.into())
            .is_none_or(|axis| axis.values == ["auto"]);
        let plan = Plan::new(study)?;
        if let Some(key) = plan.varied().into_iter().find(|key| {
            ![Setting::Shape, Setting::Routing, Setting::Seed]
                .map(Key::from)
                .contains(key)
        }) {
            return Err(InputError::new(
                format!("`advise` answers for one case, but `{key}` has several values"),
                "give it one value, or compare them with `hiersim sweep`",
            ));
        }
        // The seed varies fastest, so the first runs differ in nothing else.
        let seeds = (0..plan.values(Setting::Seed).len()).map(|index| plan.run(index));
        let seeds = seeds.collect::<Result<Vec<Run>, _>>()?;
        let routings = match plan.study.has(Setting::Routing) {
            true => plan.values(Setting::Routing).to_vec(),
            false => ROUTINGS.map(str::to_owned).into(),
        };
        let size = MachineSize::of(&plan.machines[0]);
        let shapes = match is_free {
            true => {
                let mut shapes = shapes::automatic(&size, plan.machines[0].fewest_cores_per_node());
                // A short budget goes first to about one leaf for each node, which is seldom far off.
                shapes.sort_by_cached_key(|shape| {
                    let leaves: u64 = neighbours::fan_outs(shape).into_iter().flatten().product();
                    leaves.ilog2().abs_diff(size.nodes.max(1).ilog2())
                });
                shapes
            }
            false => {
                plan.check_trees(&(0..plan.len()).collect::<Vec<_>>())?;
                plan.values(Setting::Shape).to_vec()
            }
        };
        let trials = Trials {
            seeds,
            routings: &routings,
            deadline,
        };
        let mut tried: BTreeSet<Candidate> = (0..routings.len())
            .map(|routing| (FLAT.to_owned(), routing))
            .collect();
        let first = (0..routings.len())
            .flat_map(|routing| shapes.iter().map(move |shape| (shape.clone(), routing)))
            .filter(|candidate| tried.insert(candidate.clone()))
            .collect();
        let flat = (FLAT.to_owned(), 0);
        // Trees go first, so that a slow flat run cannot use up their time.
        let (trees, flat_runs) = rayon::join(|| trials.of_all(first), || trials.of(&flat, None));
        let mut advice = Advice {
            trials: [(flat, flat_runs?.unwrap_or_default())]
                .into_iter()
                .chain(trees)
                .collect(),
            plan,
            is_free,
            has_converged: false,
        };
        while deadline.is_none_or(|deadline| Instant::now() <= deadline) {
            let mut untried = advice.best().into_iter().map(|(shape, routing)| {
                let shapes = neighbours::of(&shape, &size)
                    .into_iter()
                    .filter(|_| is_free);
                let others = (0..routings.len()).map(|other| (shape.clone(), other));
                let all = others.chain(shapes.map(|shape| (shape, routing)));
                all.filter(|candidate| tried.insert(candidate.clone()))
                    .collect::<Vec<_>>()
            });
            let Some(batch) = untried.find(|batch| !batch.is_empty()) else {
                advice.has_converged = true;
                break;
            };
            advice.trials.extend(trials.of_all(batch));
        }
        Ok(advice)
    }

    /// The best routing of each of the best shapes.
    fn best(&self) -> Vec<Candidate> {
        let ranking = self.ranking();
        let best = ranking.iter().take(BEAM).filter_map(|entrant| {
            self.trials
                .iter()
                .find(|(_, runs)| std::ptr::eq(&runs[0], entrant.runs[0]))
        });
        best.map(|(candidate, _)| candidate.clone()).collect()
    }

    pub(crate) fn flat(&self) -> Entrant<'_> {
        ranking::group(&self.trials[0].1, &[Setting::Shape.into()]).remove(0)
    }

    /// Each shape under its best routing. Jobs that even flat rejects fit no tree, and count
    /// against none, so the first always has a rank.
    pub(crate) fn ranking(&self) -> Vec<Entrant<'_>> {
        let mut trials: Vec<_> = self.trials.iter().collect();
        trials.sort_by_key(|((_, routing), runs)| {
            (
                *routing,
                runs[0].row.number(Metric::Instances).map(f64::to_bits),
            )
        });
        let entrants = ranking::group(
            trials.iter().flat_map(|(_, runs)| runs),
            &[Setting::Shape.into(), Setting::Routing.into()],
        );
        let mut seen = BTreeSet::new();
        let best = ranking::rank(entrants)
            .into_iter()
            .filter(|entrant| seen.insert(entrant.runs[0].row.text(Setting::Shape)));
        ranking::rank(best.collect())
    }

    /// The tree to start: the best of the shapes that were named, or else the best of all.
    pub(crate) fn to_launch(&self, ranking: &[Entrant]) -> Result<Simulation, InputError> {
        let ranked = ranking.iter().filter_map(|entrant| {
            let mut trials = self.trials.iter();
            trials.find(|(_, runs)| std::ptr::eq(&runs[0], entrant.runs[0]))
        });
        let named = self.plan.values(Setting::Shape);
        let mut ranked = ranked.map(|((shape, _), runs)| (shape, &runs[0].row));
        let (shape, row) = (ranked.find(|(shape, _)| self.is_free || named.contains(shape)))
            .ok_or_else(|| {
                InputError::new(
                    "there was no time to simulate the shape that was named",
                    "raise --budget",
                )
            })?;
        let mut simulation = self.plan.run(0)?.simulation.shape(Shape::load(shape)?);
        (simulation.levels).set(Setting::Routing.key(), row.text(Setting::Routing))?;
        Ok(simulation)
    }

    pub(crate) fn tried(&self) -> usize {
        self.trials.len()
    }
}

/// What every simulation of a search shares.
struct Trials<'a> {
    seeds: Vec<Run>,
    routings: &'a [String],
    deadline: Option<Instant>,
}

impl Trials<'_> {
    fn of(
        &self,
        (shape, routing): &Candidate,
        deadline: Option<Instant>,
    ) -> Result<Option<Vec<Finished>>, InputError> {
        let routing = &self.routings[*routing];
        self.seeds
            .iter()
            .map(|seed| simulate(seed, shape, routing, deadline))
            .collect()
    }

    /// Those that end in time, in the order given.
    fn of_all(&self, batch: Vec<Candidate>) -> Vec<(Candidate, Vec<Finished>)> {
        let attempt = |(order, candidate): (usize, Candidate)| {
            // A neighbour that does not fit the machine is no fault of the user's, and is passed over.
            let runs = self.of(&candidate, self.deadline).ok()??;
            let (shape, routing) = (&candidate.0, &self.routings[candidate.1]);
            let makespan = runs[0].row.text(Metric::Makespan);
            log::debug!("{shape} under {routing}: {makespan} s");
            Some((order, (candidate, runs)))
        };
        let done: BTreeMap<_, _> = batch
            .into_iter()
            .enumerate()
            .par_bridge()
            .filter_map(attempt)
            .collect();
        done.into_values().collect()
    }
}

/// `None` if the deadline came first.
fn simulate(
    seed: &Run,
    shape: &str,
    routing: &str,
    deadline: Option<Instant>,
) -> Result<Option<Finished>, InputError> {
    let mut watch = Watch {
        deadline,
        has_stopped: false,
    };
    if !watch.progress(0, None) {
        return Ok(None);
    }
    let mut simulation = seed.simulation.clone().shape(Shape::load(shape)?);
    simulation.levels.set(Setting::Routing.key(), routing)?;
    let outcome = simulation.run_with(&mut watch)?;
    let mut settings = Record::default();
    settings.set(Setting::Shape, &simulation.shape);
    settings.set(Setting::Routing, routing);
    settings.set(Setting::Seed, simulation.seed);
    Ok((!watch.has_stopped).then(|| Finished {
        row: Record::of_run(0, &settings, &outcome),
        warnings: outcome.warnings,
        ..Finished::default()
    }))
}
