//! The milestone's second half: workloads through trees, as the jobs and the machine grow.

use std::time::Instant;

use hiersim_base::{input::InputError, time::readable_time};
use hiersim_engine::{
    settings::Setting,
    simulator::{Detail, Recorder, Stage},
};
use hiersim_report::{Axis, Body, Curve, Figure, LineChart, Look, Mark, RowChart};
use hiersim_study::{
    analysis::{Configuration, Reruns, bottleneck_name, core_time},
    results::{NamedCells, RunResult},
    sweep::{Plan, Study},
};

use super::{ChartSet, Scale};

pub(super) const NAME: &str = "trees";
/// From many small jobs to a few that take the whole machine.
const WORKLOADS: [&str; 4] = ["throughput", "ensemble", "mixed", "capability"];
/// Flat, and then the same 16 leaves from broad and shallow to narrow and deep.
const SHAPES: [&str; 4] = ["1", "1x16", "1x4x4", "1x2x2x2x2"];
const CORES_PER_NODE: u64 = 36;
/// Short enough for the scheduler to set the pace, on every machine here.
const THROUGHPUT_RUNTIME: &str = "100ms";

/// The headings of the table that sums the runs up for people.
pub(crate) const TREE_COLUMNS: [&str; 7] = [
    "workload",
    "shape",
    "jobs",
    "nodes",
    "makespan",
    "busiest scheduler",
    "bottleneck",
];

/// How to read it from a run; and the part of a file's name, the title, and the axis's label.
type Measure = (fn(&TreeRun) -> f64, [&'static str; 3]);
const MEASURES: [Measure; 2] = [
    (
        |run| run.makespan_s,
        ["makespan", "Makespan", "Makespan (s)"],
    ),
    (
        |run| run.scheduler_busiest_s,
        [
            "scheduler",
            "Scheduler time",
            "Time in the busiest scheduler (s)",
        ],
    ),
];

struct TreeRun {
    workload: &'static str,
    shape: &'static str,
    jobs: u64,
    nodes: u64,
    makespan_s: f64,
    scheduler_busiest_s: f64,
    bottleneck: &'static str,
    /// Of `trees.csv`.
    row: NamedCells,
}

pub(super) struct Trees {
    runs: Vec<TreeRun>,
    /// The middle sizes: each holds while the other varies.
    jobs: u64,
    nodes: u64,
}

pub(super) fn measure(scale: &Scale, progress: &dyn Fn(&str)) -> Result<Trees, InputError> {
    let (jobs, nodes) = (scale.job_counts[1], scale.node_counts[1]);
    let mut sizes = scale.job_counts.map(|jobs| (jobs, nodes)).to_vec();
    sizes.extend(scale.node_counts.map(|nodes| (jobs, nodes)));
    sizes.sort_unstable();
    sizes.dedup();
    let mut runs = Vec::new();
    for workload in WORKLOADS {
        progress(&format!("`{workload}` through trees"));
        for &(jobs, nodes) in &sizes {
            for shape in SHAPES {
                runs.push(simulate(workload, shape, jobs, nodes)?);
            }
        }
    }
    Ok(Trees { runs, jobs, nodes })
}

fn simulate(
    workload: &'static str,
    shape: &'static str,
    jobs: u64,
    nodes: u64,
) -> Result<TreeRun, InputError> {
    let mut study = Study::default();
    study.set(
        Setting::Machine,
        [&*format!("node:{nodes}/core:{CORES_PER_NODE}")],
    );
    study.set(Setting::Workload, [workload]);
    study.set(Setting::Njobs, [&*jobs.to_string()]);
    study.set(Setting::Shape, [shape]);
    study.set(Setting::Objective, ["makespan"]);
    if workload == WORKLOADS[0] {
        study.set(Setting::Runtime, [THROUGHPUT_RUNTIME]);
    }
    let run = Plan::new(study)?.run(0)?;
    let began = Instant::now();
    let outcome = run.simulation.run_with(&mut ProfilesOnly)?;
    let wall = began.elapsed().as_secs_f64();
    let mut finished = RunResult::new(0, &run.settings, began.elapsed(), &outcome);
    finished.reruns = Reruns::Auto.measure(&run.simulation, &finished, &|| true);
    let configuration = &Configuration::of([&finished]);
    let scheduling = || {
        let each = outcome.profiles.iter();
        each.map(|profile| profile.stage_times[Stage::Schedule as usize].as_secs_f64())
    };

    let (makespan_s, bottleneck) = (outcome.summary.makespan_s, bottleneck_name(configuration));
    let scheduler_busiest_s = scheduling().fold(0.0, f64::max);

    let mut row = NamedCells::default();
    row.push("workload", workload);
    row.push("shape", shape);
    row.push("jobs", jobs);
    row.push("nodes", nodes);
    row.push("cost", run.settings.get(Setting::Cost));
    row.push("queue_policy", run.settings.get(Setting::QueuePolicy));
    row.push("bottleneck", bottleneck);
    row.push("decisions", outcome.summary.decisions);
    for (column, seconds) in [
        ("makespan_s", makespan_s),
        ("scheduler_busiest_s", scheduler_busiest_s),
        ("scheduler_total_s", scheduling().sum()),
        ("wall_s", wall),
    ] {
        row.push(column, format!("{seconds:.4}"));
    }
    for (part, _, share) in core_time(configuration) {
        row.push(&format!("{part}_share"), format!("{share:.4}"));
    }
    Ok(TreeRun {
        workload,
        shape,
        jobs,
        nodes,
        makespan_s,
        scheduler_busiest_s,
        bottleneck,
        row,
    })
}

/// Asks for the time that each instance spent in each stage, and for no records.
struct ProfilesOnly;

impl Recorder for ProfilesOnly {
    fn detail(&self) -> Detail {
        Detail::Summary
    }

    fn wants_profiles(&self) -> bool {
        true
    }
}

impl Trees {
    /// The runs at the middle sizes.
    fn central(&self) -> impl Iterator<Item = &TreeRun> {
        (self.runs.iter()).filter(|run| (run.jobs, run.nodes) == (self.jobs, self.nodes))
    }

    /// The [`TREE_COLUMNS`] of each run at the middle sizes.
    pub(super) fn summary(&self) -> Vec<[String; 7]> {
        let cells = |run: &TreeRun| {
            [
                run.workload.to_owned(),
                run.shape.to_owned(),
                run.jobs.to_string(),
                run.nodes.to_string(),
                readable_time(run.makespan_s),
                readable_time(run.scheduler_busiest_s),
                run.bottleneck.to_owned(),
            ]
        };
        self.central().map(cells).collect()
    }

    pub(super) fn chart_set(&self) -> ChartSet {
        let mut figures = vec![self.bottlenecks()];
        for workload in WORKLOADS {
            for measure in MEASURES {
                figures.push(self.scaling(workload, measure, "jobs", ("nodes", self.nodes)));
                figures.push(self.scaling(workload, measure, "nodes", ("jobs", self.jobs)));
            }
        }
        ChartSet {
            name: NAME,
            rows: self.runs.iter().map(|run| run.row.clone()).collect(),
            figures,
        }
    }

    fn conditions(&self) -> String {
        let (cost, policy) = (Setting::Cost.default(), Setting::QueuePolicy.default());
        format!(
            "Simulated with {CORES_PER_NODE} cores a node, cost {cost} and queue policy {policy}."
        )
    }

    fn scaling(
        &self,
        workload: &str,
        (seconds, [stem, title, label]): Measure,
        varied: &str,
        (fixed, size): (&str, u64),
    ) -> Figure {
        let curve = |(series, shape): (usize, &str)| {
            let point = |run: &TreeRun| {
                let (along, held) = match varied {
                    "jobs" => (run.jobs, run.nodes),
                    _ => (run.nodes, run.jobs),
                };
                ((run.workload, run.shape, held) == (workload, shape, size))
                    .then(|| (along as f64, seconds(run)))
            };
            Curve {
                label: format!("shape {shape}"),
                series,
                look: Look::Marked,
                points: self.runs.iter().filter_map(point).collect(),
            }
        };
        let curves: Vec<Curve> = SHAPES.into_iter().enumerate().map(curve).collect();
        let values = curves.iter().flat_map(|c| &c.points).map(|point| point.1);
        let (x, y) = match varied {
            "jobs" => (Axis::logarithmic("Jobs"), Axis::logarithmic(label)),
            _ => (Axis::logarithmic("Nodes"), Axis::suiting(label, values)),
        };
        Figure {
            name: format!("{NAME}-{workload}-{stem}-by-{varied}"),
            title: format!("{title} of the {workload} workload, by {varied}"),
            caption: format!("{size} {fixed}. {}", self.conditions()),
            body: Body::Lines(LineChart { x, y, curves }),
        }
    }

    fn bottlenecks(&self) -> Figure {
        let central: Vec<&TreeRun> = self.central().collect();
        let mut rows = Vec::new();
        for (series, runs) in central.chunks(SHAPES.len()).enumerate() {
            let best = runs
                .iter()
                .map(|run| run.makespan_s)
                .fold(f64::NAN, f64::min);
            for run in runs {
                let value = run.makespan_s / best;
                let (least, most) = (value, value);
                let label = format!("{}, {}: {}", run.workload, run.shape, run.bottleneck);
                rows.push((label, series, Mark::Bar { value, least, most }));
            }
        }
        let axis = Axis::linear("Makespan, in times the workload's best");
        Figure {
            name: format!("{NAME}-bottlenecks"),
            title: "What holds each tree back".to_owned(),
            caption: format!(
                "Each row names a workload, a shape and its bottleneck, for {} jobs on {} nodes. {}",
                self.jobs,
                self.nodes,
                self.conditions()
            ),
            body: Body::Rows(RowChart { axis, rows }),
        }
    }
}
