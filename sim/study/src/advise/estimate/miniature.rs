//! Simulates a few leaves of a tree on their share of the tasks, or on as many as show their pace.
//!
//! A *round* is as many tasks as fill every core once, each core with one bundle.

use std::time::{Duration, Instant};

use hiersim_base::{input::InputError, telemetry};
use hiersim_engine::{
    hierarchy::{PerLevel, Shape},
    settings::Key,
    simulator::{Detail, JobRecord, Recorder},
    workload::{Census, JobList, JobName, WorkloadOptions},
};

use super::{Allocations, Tree};
use crate::{
    advise::{neighbours, runner::IsWanted},
    results::RunResult,
    sweep::Run,
};

/// So many tasks take about 20 ms to simulate.
const USUAL_TASKS: u64 = 12_000;
/// Where leaves have few tasks each, more of them than this would add little.
const USUAL_LEAVES: u64 = 16;
const USUAL_CORES: u64 = 20_000;
/// The miniature's leaves may have this much more of a node than the tree's have on average.
const ROUNDING: f64 = 1.03;
/// The first only fills the cores.
const FEWEST_ROUNDS: u64 = 3;
/// Enough jobs of no length to time a leaf's own pace.
const INSTANT_JOBS: u64 = 512;
/// Beyond these, so few rounds are run that the jobs which wait for their release are a large part of all.
const MANY_SLOTS: u64 = 2048;
/// So many live jobs keep a leaf's threads busy, unless each job spends long in none of them.
const FEW_LIVE: &str = "128";
/// A rush hides no more of the pace than this. Beyond it, the limit on live jobs sets the pace.
const MOST_RUSH: f64 = 1.5;
/// A leaf that could keep less than this part of its cores busy runs at its own pace.
const STARVED: f64 = 0.8;

/// When one task ran, in seconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub(super) start: f64,
    pub(super) end: f64,
    cores: f64,
}

pub(super) struct Miniature {
    pub(super) tree: Tree,
    pub(super) result: RunResult,
    pub(super) wall: Duration,
    /// Of the tasks that ran, in the order in which the workload states them.
    pub(super) spans: Vec<Span>,
    /// For each of those: the earliest start from it on, which is when the queue had come to it.
    reached_s: Vec<f64>,
    pub(super) bundle: u64,
    pub(super) round: u64,
    /// The tasks that its nodes would have in the full run.
    pub(super) full_count: u64,
    /// How much longer those would take than the ones that it ran.
    pub(super) extra_s: f64,
}

impl Miniature {
    /// `None` if it would need more tasks than were sampled, or cannot run them all.
    pub(super) fn run(
        run: &Run,
        whole: &Tree,
        census: &Census,
        allocations: &Allocations,
        is_wanted: IsWanted,
    ) -> Result<Option<Miniature>, InputError> {
        let bundle = u64::from(run.simulation.bundle);
        let tree = some_leaves(whole, census.jobs, allocations.cores_per_node);
        let bundles = (census.jobs.div_ceil(bundle) * tree.nodes).div_ceil(whole.nodes);
        let full_count = (bundles * bundle).min(census.jobs);
        let slots = census.slots_on(tree.nodes);
        let round = slots * bundle;
        // Whole rounds are left out, so that the last is as full as it would be.
        let rounds = USUAL_TASKS.div_ceil(round).max(FEWEST_ROUNDS);
        let is_independent = !run.simulation.workload.has_dependencies();
        let count = match rounds * round + full_count % round {
            fewer if is_independent => fewer.min(full_count),
            _ => full_count,
        };
        let simulate =
            |run: &Run, count: u64, is_instant: bool| -> Result<Option<Miniature>, InputError> {
                if count > census.sample.count() {
                    return Ok(None);
                }
                let list = census.sample.thinned(count);
                // Chains that meet cannot be sampled.
                if list.count().abs_diff(count) > count / 10 + 1 {
                    return Ok(None);
                }
                let mean_work = list.mean_core_seconds();
                let list = if is_instant { list.instant() } else { list };
                let scale = (
                    full_count as f64 / count as f64,
                    whole.nodes as f64 / tree.nodes as f64,
                );
                let began = Instant::now();
                let (result, spans) = simulated(run, &tree, list, scale, allocations, is_wanted)?;
                if spans.is_empty() || result.summary.rejected > 0 && is_independent {
                    return Ok(None);
                }
                let mut miniature = Miniature {
                    tree: tree.clone(),
                    result,
                    wall: began.elapsed(),
                    reached_s: earliest_from_each(&spans),
                    spans,
                    bundle,
                    round,
                    full_count,
                    extra_s: 0.0,
                };
                miniature.extra_s = if is_instant {
                    miniature.pace_s() * (full_count - count) as f64
                } else {
                    let bias = census.core_seconds.mean() / mean_work;
                    miniature.time_for_the_rest(if bias.is_finite() { bias } else { 1.0 })
                };
                Ok(Some(miniature))
            };
        // A large leaf takes many tasks to fill, and most often is too slow ever to be full.
        let few = (INSTANT_JOBS * bundle).max(USUAL_TASKS / 4);
        let is_large = count > 4 * USUAL_TASKS.max(few) || count < full_count && slots > MANY_SLOTS;
        if is_independent
            && is_large
            && let Some(rushed) = simulate(run, few, true)?
            && let Some(steady) = simulate(&with_few_live(run)?, few, true)?
        {
            let is_steady = (1.0..MOST_RUSH).contains(&(steady.pace_s() / rushed.pace_s()));
            let paced = if is_steady { steady } else { rushed };
            if census.runtime_s.mean() < STARVED * paced.pace_s() * slots as f64 {
                return Ok(Some(paced));
            }
        }
        simulate(run, count, false)
    }

    /// The tasks that it ran.
    pub(super) fn count(&self) -> u64 {
        self.result.summary.jobs
    }

    pub(super) fn is_shortened(&self) -> bool {
        self.count() + self.count() / 8 < self.full_count
    }

    /// When the queue came to the task at this place, from 0 to 1.
    pub(super) fn reached_at(&self, place: f64) -> f64 {
        self.reached((place * self.spans.len() as f64) as u64)
    }

    /// When the bundle of this task began, or a later one if that was sooner.
    pub(super) fn reached(&self, task: u64) -> f64 {
        let task = task.min(self.spans.len() as u64 - 1);
        self.reached_s[(task - task % self.bundle) as usize]
    }

    /// For tasks of no length: the time that each adds.
    fn pace_s(&self) -> f64 {
        let first_bundle = self.spans.iter().take(self.bundle as usize);
        let first_end = first_bundle.map(|span| span.end).fold(0.0, f64::max);
        (self.result.summary.makespan_s - first_end).max(0.0) / self.count() as f64
    }

    /// For the work that it lacks, and the core time that is lost beside each task that it lacks.
    /// The campaign's tasks have `bias` times the work of the sample's, on average.
    fn time_for_the_rest(&self, bias: f64) -> f64 {
        let (count, full_count) = (self.count() as f64, self.full_count as f64);
        let work = self.busy(0.0, f64::INFINITY);
        let lacking_work = work * (bias * full_count / count - 1.0);
        let lost = self.lost_per_task() * (full_count - count).max(0.0);
        (lacking_work + lost) / self.result.summary.machine_cores as f64
    }

    /// In core-seconds, over whole rounds from when the cores are full until a leaf runs out of tasks.
    fn lost_per_task(&self) -> f64 {
        let last = (self.spans.len() as u64).saturating_sub(self.tree.leaves() * self.bundle);
        let first = match last % self.round {
            early if early < self.round - self.round / 10 => early + self.round,
            first => first,
        };
        let (from, to) = (self.reached(first), self.reached(last));
        if !self.is_shortened() || to <= from {
            return 0.0;
        }
        let cores = self.result.summary.machine_cores as f64;
        (cores * (to - from) - self.busy(from, to)).max(0.0) / (last - first) as f64
    }

    /// The core-seconds for which tasks ran between two times.
    fn busy(&self, from: f64, to: f64) -> f64 {
        let within = |span: &Span| span.cores * (span.end.min(to) - span.start.max(from)).max(0.0);
        self.spans.iter().map(within).sum()
    }
}

/// As deep as the whole, so that each level has its own settings. Where shares are unequal it has
/// one of the larger.
fn some_leaves(whole: &Tree, tasks: u64, cores_per_node: u64) -> Tree {
    let (all, nodes) = (whole.leaves(), whole.nodes);
    let fewest = (USUAL_TASKS * all / tasks)
        .min(USUAL_CORES * all / (nodes * cores_per_node))
        .clamp(1, USUAL_LEAVES.min(all));
    let nodes_of = |leaves: u64| (leaves * nodes).div_ceil(all);
    let is_true = |&n: &u64| (nodes_of(n) * all) as f64 <= ROUNDING * (n * nodes) as f64;
    let leaves = (fewest..all).find(is_true).unwrap_or(all);
    let mut fan_outs = vec![1; whole.fan_outs.len()];
    if let Some(last) = fan_outs.last_mut() {
        *last = leaves;
    }
    Tree {
        fan_outs,
        nodes: nodes_of(leaves),
    }
}

/// A short run on many cores rushes: it launches its jobs before it has released any, and so
/// before the costs that grow with released jobs have grown. In a long run few are live at a time.
fn with_few_live(run: &Run) -> Result<Run, InputError> {
    let (mut simulation, settings) = (run.simulation.clone(), run.settings.clone());
    let most_live = Key::Tuned("processes.most_live".to_owned());
    most_live.apply(FEW_LIVE, &mut simulation, &mut WorkloadOptions::default())?;
    Ok(Run {
        simulation,
        settings,
    })
}

fn earliest_from_each(spans: &[Span]) -> Vec<f64> {
    let mut starts: Vec<f64> = spans.iter().map(|span| span.start).collect();
    for at in (1..starts.len()).rev() {
        starts[at - 1] = starts[at - 1].min(starts[at]);
    }
    starts
}

/// Each task stands for `age` of them in the costs that grow with the jobs that an instance has seen.
/// The tree is one of so many `parts` of the whole, and gets only its share of what serves them all.
fn simulated(
    run: &Run,
    tree: &Tree,
    list: JobList,
    (age, parts): (f64, f64),
    allocations: &Allocations,
    is_wanted: IsWanted,
) -> Result<(RunResult, Vec<Span>), InputError> {
    let mut recorder = Spans {
        spans: vec![None; list.count() as usize],
        is_wanted,
    };
    let shape = Shape::load(&neighbours::shape_of(&tree.fan_outs))?;
    let mut simulation = run.simulation.clone().shape(shape);
    simulation.machine = allocations.of(tree.nodes)?;
    simulation.workload = simulation.workload.listing(list);
    simulation.deadline = None;
    let profiles = simulation.levels.cost.values().iter();
    let profiles = profiles.map(|profile| profile.aged(age).shared_among(parts));
    simulation.levels.cost = PerLevel::new(profiles).unwrap_or_default();
    let outcome = telemetry::muted(|| simulation.run_with(&mut recorder))?;
    let result = RunResult::new(0, &run.settings, Duration::ZERO, &outcome);
    Ok((result, recorder.spans.into_iter().flatten().collect()))
}

struct Spans<'a> {
    spans: Vec<Option<Span>>,
    is_wanted: IsWanted<'a>,
}

impl Recorder for Spans<'_> {
    fn detail(&self) -> Detail {
        Detail::Jobs
    }

    fn progress(&mut self, _ended: u64, _total: Option<u64>) -> bool {
        (self.is_wanted)()
    }

    fn job(&mut self, record: &JobRecord) {
        if let (&JobName::Number(number), Some(start)) = (record.name, record.start) {
            self.spans[number as usize - 1] = Some(Span {
                start: (start - record.submit).as_secs_f64(),
                end: (record.end - record.submit).as_secs_f64(),
                cores: record.cores.into(),
            });
        }
    }
}
