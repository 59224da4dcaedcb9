//! Sets the built-in cost profiles against measurements of real Flux that they were not fitted to.

mod charts;
mod verdicts;

use std::path::Path;

use rayon::prelude::*;

use crate::{
    cost::CostProfile,
    fit::{Evidence, Fit, Measure, Period, Reading, Trial, read_measured_runs},
    input::{InputError, Preset, Source, named_enum},
    results::{Row, WriteError, write_rows},
};

pub(crate) const TABLE: &str = "validation.csv";
const GUESS: Preset = (
    "guess",
    include_str!("../../../topologies/costs/guesses/flux.toml"),
);
/// `topologies/costs/fit` uses no point of Ahn et al. with more jobs than this.
const MOST_FITTED_JOBS: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    Hierarchy,
    Herbein,
    Ahn,
}
named_enum!(Set, "set", { Hierarchy => "hierarchy", Herbein => "herbein2022", Ahn => "ahn2020" });

/// A makespan in seconds for today's Flux, and jobs per second for the papers.
struct Point {
    set: Set,
    case: String,
    /// The workload in a paper.
    workload: String,
    shape: String,
    jobs: u64,
    measured: f64,
    simulated: f64,
    is_fitted: bool,
}

impl Point {
    fn error(&self) -> f64 {
        self.simulated / self.measured - 1.0
    }
}

pub(crate) struct Validation {
    points: Vec<Point>,
}

impl Validation {
    /// `data` has `hierarchy/runs.csv` and `published.csv`.
    pub(crate) fn run(data: &Path) -> Result<Validation, InputError> {
        let read = |file: &str, filters: &[&str], throughput_over| {
            let reading = Reading {
                filters: filters
                    .iter()
                    .map(|text| text.parse())
                    .collect::<Result<_, _>>()?,
                throughput_over,
                machine: None,
            };
            let (source, mut evidence) = (Source::File(data.join(file)), Evidence::default());
            read_measured_runs(&source, &reading, &mut evidence)
                .map_err(|error| error.in_file(&source.name()))?;
            Ok::<_, InputError>(evidence.trials)
        };
        let today = read("hierarchy/runs.csv", &[], Period::Makespan)?;
        let fitted = read(
            "hierarchy/runs.csv",
            &["brokers=per_instance"],
            Period::Makespan,
        )?;
        let figure_5 = ["source=herbein2022", "metric=throughput", "cores_per_job=1"];
        let herbein = read("published.csv", &figure_5, Period::Total)?;
        let stress = ["source=ahn2020", "metric=throughput", "workload=stress"];
        let ahn = read("published.csv", &stress, Period::Makespan)?;

        let guess = CostProfile::read(Source::Preset(GUESS))?;
        let left_out = today.par_iter().map(|trial| {
            let others = fitted.iter().filter(|other| other.name != trial.name);
            let fit = Fit::new(&guess, &others.cloned().collect::<Vec<_>>())?;
            point(Set::Hierarchy, trial, &fit.profile)
        });
        let mut points = left_out.collect::<Result<Vec<_>, _>>()?;
        for (set, trials, name) in [
            (Set::Herbein, herbein, "flux-2022"),
            (Set::Ahn, ahn, "flux-2020"),
        ] {
            let profile = CostProfile::load(name)?;
            let simulated = trials
                .par_iter()
                .with_max_len(1)
                .map(|trial| point(set, trial, &profile));
            points.extend(simulated.collect::<Result<Vec<_>, _>>()?);
        }
        Ok(Validation { points })
    }

    fn of(&self, set: Set) -> impl Iterator<Item = &Point> + Clone {
        self.points.iter().filter(move |point| point.set == set)
    }

    /// The folder must exist.
    pub(crate) fn save(&self, folder: &Path) -> Result<(), WriteError> {
        for figure in self.figures() {
            (figure.save(folder))
                .map_err(|cause| WriteError::new(&folder.join(&figure.name), cause))?;
        }
        let row = |point: &Point| {
            let mut row = Row::default();
            row.push("set", point.set);
            row.push("case", &point.case);
            row.push(
                "series",
                format!("{} {}", point.workload, point.shape).trim(),
            );
            row.push("jobs", point.jobs);
            row.push("measured", format!("{:.4}", point.measured));
            row.push("predicted", format!("{:.4}", point.simulated));
            row.push("error", format!("{:.4}", point.error()));
            row.push(
                "role",
                if point.is_fitted {
                    "fitted"
                } else {
                    "predicted"
                },
            );
            row
        };
        write_rows(
            &folder.join(TABLE),
            &self.points.iter().map(row).collect::<Vec<_>>(),
        )
    }
}

fn point(set: Set, trial: &Trial, profile: &CostProfile) -> Result<Point, InputError> {
    let (Some(run), Some(&(Measure::Makespan | Measure::Total, real))) =
        (trial.run(), trial.measured.first())
    else {
        let problem = format!("`{}` has no makespan", trial.name);
        return Err(InputError::new(problem, "give every run a `makespan_s`"));
    };
    let shown = |seconds: f64| match set {
        Set::Hierarchy => seconds,
        Set::Herbein | Set::Ahn => run.jobs as f64 / seconds,
    };
    let shape = &run.simulation.shape;
    Ok(Point {
        set,
        case: trial.name.clone(),
        workload: run.series.clone(),
        shape: shape.to_string(),
        jobs: run.jobs,
        measured: shown(real),
        simulated: shown(trial.simulate(profile)?[0]),
        is_fitted: match set {
            Set::Hierarchy => false,
            Set::Herbein => shape.instance_count() == 1,
            Set::Ahn => run.jobs <= MOST_FITTED_JOBS,
        },
    })
}

/// The points with each value of `key`, in order of first appearance.
fn grouped<'a>(
    points: impl Iterator<Item = &'a Point>,
    key: impl Fn(&'a Point) -> &'a str,
) -> Vec<(&'a str, Vec<&'a Point>)> {
    let mut groups: Vec<(&str, Vec<&Point>)> = Vec::new();
    for point in points {
        match groups.iter_mut().find(|(name, _)| *name == key(point)) {
            Some((_, group)) => group.push(point),
            None => groups.push((key(point), vec![point])),
        }
    }
    groups
}
