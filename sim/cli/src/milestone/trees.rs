//! The milestone's second half: workloads through trees, as the jobs and the machine grow.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use hiersim_base::{input::InputError, time::three_digits};
use hiersim_engine::{
    settings::Setting,
    simulator::{Detail, Recorder, Stage},
    workload::MachineSize,
};
use hiersim_report::{
    Axis, Body, Curve, Figure, LineChart, Look, Mark, Row, RowChart, RowGroup, readable_number,
};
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

/// At any scale: with fewer jobs, no tree repays the start of its instances.
const THROUGHPUT_JOBS: [u64; 3] = Scale::FULL.job_counts;

/// The headings of the table that sums the runs up for people.
pub(crate) const TREE_COLUMNS: [&str; 7] = [
    "workload",
    "shape",
    "jobs",
    "nodes",
    "makespan (s)",
    "busiest scheduler (s)",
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

#[derive(Clone, Copy, PartialEq)]
enum Varied {
    Jobs,
    Nodes,
}

struct TreeRun {
    workload: &'static str,
    shape: &'static str,
    jobs: u64,
    nodes: u64,
    makespan_s: f64,
    scheduler_busiest_s: f64,
    bottleneck: &'static str,
    /// Whether it has the middle number of jobs, and of nodes. Each holds while the other varies.
    is_central: [bool; 2],
    /// Of `trees.csv`.
    row: NamedCells,
}

pub(super) struct Trees {
    runs: Vec<TreeRun>,
    /// For each workload that gives machines of different sizes different jobs: how they differ.
    differences: BTreeMap<&'static str, String>,
}

pub(super) fn measure(scale: &Scale, progress: &dyn Fn(&str)) -> Result<Trees, InputError> {
    let (mut runs, mut differences) = (Vec::new(), BTreeMap::new());
    for workload in WORKLOADS {
        progress(&format!("`{workload}` through trees"));
        let job_counts = if workload == WORKLOADS[0] {
            THROUGHPUT_JOBS
        } else {
            scale.job_counts
        };
        let (middle_jobs, middle_nodes) = (job_counts[1], scale.node_counts[1]);
        let mut sizes = BTreeSet::from(job_counts.map(|jobs| (jobs, middle_nodes)));
        sizes.extend(scale.node_counts.map(|nodes| (middle_jobs, nodes)));
        for (jobs, nodes) in sizes {
            let is_central = [jobs == middle_jobs, nodes == middle_nodes];
            for shape in SHAPES {
                runs.push(simulate(workload, shape, [jobs, nodes], is_central)?);
            }
        }
        let on = |nodes| plan(workload, SHAPES[0], [middle_jobs, nodes])?.run(0);
        let (small, large) = (
            on(scale.node_counts[0])?.simulation,
            on(middle_nodes)?.simulation,
        );
        let machines = [&small, &large].map(|each| MachineSize::of(&each.machine));
        let difference = small.workload.difference_between(&machines, small.seed)?;
        differences.extend(difference.map(|clause| (workload, clause)));
    }
    Ok(Trees { runs, differences })
}

fn plan(workload: &str, shape: &str, [jobs, nodes]: [u64; 2]) -> Result<Plan, InputError> {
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
    Plan::new(study)
}

fn simulate(
    workload: &'static str,
    shape: &'static str,
    [jobs, nodes]: [u64; 2],
    is_central: [bool; 2],
) -> Result<TreeRun, InputError> {
    let run = plan(workload, shape, [jobs, nodes])?.run(0)?;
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
        is_central,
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
        (self.runs.iter()).filter(|run| run.is_central == [true; 2])
    }

    /// The [`TREE_COLUMNS`] of each run at the middle sizes.
    pub(super) fn summary(&self) -> Vec<[String; 7]> {
        let cells = |run: &TreeRun| {
            [
                run.workload.to_owned(),
                run.shape.to_owned(),
                run.jobs.to_string(),
                run.nodes.to_string(),
                three_digits(run.makespan_s),
                three_digits(run.scheduler_busiest_s),
                run.bottleneck.to_owned(),
            ]
        };
        self.central().map(cells).collect()
    }

    pub(super) fn chart_set(&self) -> ChartSet {
        let mut figures = vec![self.bottlenecks()];
        for workload in WORKLOADS {
            for measure in MEASURES {
                figures.push(self.scaling(workload, measure, Varied::Jobs));
                figures.push(self.scaling(workload, measure, Varied::Nodes));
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
            "Simulated with {CORES_PER_NODE} cores a node, cost profile {cost} and queue policy {policy}."
        )
    }

    fn scaling(
        &self,
        workload: &str,
        (seconds, [stem, title, label]): Measure,
        varied: Varied,
    ) -> Figure {
        let is_shown = |run: &&TreeRun| {
            run.workload == workload && run.is_central[usize::from(varied == Varied::Jobs)]
        };
        let runs = Vec::from_iter(self.runs.iter().filter(is_shown));
        let along = |run: &TreeRun| match varied {
            Varied::Jobs => run.jobs as f64,
            Varied::Nodes => run.nodes as f64,
        };
        let curve = |(series, shape): (usize, &str)| Curve {
            label: shape_label(shape),
            series,
            look: Look::Marked,
            points: (runs.iter().filter(|run| run.shape == shape))
                .map(|run| (along(run), seconds(run)))
                .collect(),
        };
        let (noun, y, mut caption) = match varied {
            Varied::Jobs => (
                "Jobs",
                Axis::logarithmic(label),
                format!("{} nodes.", runs[0].nodes),
            ),
            Varied::Nodes => (
                "Nodes",
                Axis::suiting(label, runs.iter().map(|run| seconds(run))),
                format!("{} jobs.", readable_number(runs[0].jobs as f64)),
            ),
        };
        caption += &format!(" {}", self.conditions());
        if let Some(clause) = self
            .differences
            .get(workload)
            .filter(|_| varied == Varied::Nodes)
        {
            caption += &format!(
                " The machines do not run the same jobs: {}.",
                clause.replace('`', "")
            );
        }
        let by = noun.to_lowercase();
        Figure {
            name: format!("{NAME}-{workload}-{stem}-by-{by}"),
            title: format!("{title} of the {workload} workload, by {by}"),
            caption,
            body: Body::Lines(LineChart {
                x: Axis::logarithmic(noun).ticked_at(runs.iter().map(|run| along(run))),
                y,
                curves: SHAPES.into_iter().enumerate().map(curve).collect(),
            }),
        }
    }

    fn bottlenecks(&self) -> Figure {
        let central: Vec<&TreeRun> = self.central().collect();
        let group = |runs: &[&TreeRun]| {
            let best = runs
                .iter()
                .map(|run| run.makespan_s)
                .fold(f64::NAN, f64::min);
            let row = |(series, run): (usize, &&TreeRun)| Row {
                label: shape_label(run.shape),
                series,
                mark: Mark::bar(run.makespan_s / best),
                note: run.bottleneck.to_owned(),
            };
            RowGroup {
                heading: format!(
                    "{}, {} jobs",
                    runs[0].workload,
                    readable_number(runs[0].jobs as f64)
                ),
                rows: runs.iter().enumerate().map(row).collect(),
            }
        };
        let groups = central.chunks(SHAPES.len()).map(group).collect();
        Figure {
            name: format!("{NAME}-bottlenecks"),
            title: "What holds each tree back".to_owned(),
            caption: format!(
                "Each bar is a shape on {} nodes, with its bottleneck beside it. {}",
                central[0].nodes,
                self.conditions()
            ),
            body: Body::Rows(RowChart::new(
                "Makespan, in times the workload's best",
                groups,
            )),
        }
    }
}

fn shape_label(shape: &str) -> String {
    let flat = if shape == SHAPES[0] { " (flat)" } else { "" };
    format!("{shape}{flat}")
}
