//! A measured figure beside the simulated one.

use hiersim_base::input::{InputError, named_enum};
use hiersim_engine::cost::CostProfile;
use hiersim_study::{
    fit::{Measure, Trial, Unit},
    results::NamedCells,
};

/// A body of measurements, and with it a way of choosing the profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DataSet {
    Mechanisms,
    Hierarchy,
    /// Public figures, against `flux` as it is.
    Clusters,
    /// The whole runs among them of flux-docs pull request 195, against a fit to its flat ones.
    FluxDocs,
    /// Public rates of one instance of many brokers, against `flux` with their fan-out.
    Overlay,
    Herbein,
    Ahn,
}
named_enum!(DataSet, "set", {
    Mechanisms => "mechanisms",
    Hierarchy => "hierarchy",
    Clusters => "clusters",
    FluxDocs => "flux-docs195",
    Overlay => "overlay",
    Herbein => "herbein2022",
    Ahn => "ahn2020",
});

pub(super) struct Point {
    pub(super) set: DataSet,
    pub(super) case: String,
    pub(super) source: String,
    /// The workload in a paper, or the metric of a public figure.
    pub(super) series: String,
    pub(super) shape: String,
    pub(super) jobs: u64,
    pub(super) unit: Unit,
    pub(super) measured: f64,
    pub(super) simulated: f64,
    pub(super) is_fitted: bool,
}

impl Point {
    /// The first thing that the trial measured, as a prediction.
    pub(super) fn new(
        set: DataSet,
        trial: &Trial,
        profile: &CostProfile,
    ) -> Result<Point, InputError> {
        let is_own_run = matches!(set, DataSet::Mechanisms | DataSet::Hierarchy);
        let first = trial
            .measured
            .first()
            .filter(|first| !is_own_run || first.0 == Measure::Makespan);
        let (Some(run), Some(&(_, real))) = (trial.run(), first) else {
            let problem = format!("`{}` has no makespan", trial.name);
            return Err(InputError::new(problem, "give every run a `makespan_s`"));
        };
        Ok(Point {
            set,
            case: trial.name.clone(),
            source: run.source.clone(),
            series: run.series.clone(),
            shape: run.simulation.shape.to_string(),
            jobs: run.jobs,
            unit: run.unit,
            measured: run.unit.figure(real, run.jobs),
            simulated: run.unit.figure(trial.simulate(profile)?[0], run.jobs),
            is_fitted: false,
        })
    }

    pub(super) fn error(&self) -> f64 {
        self.simulated / self.measured - 1.0
    }

    /// How many times as long as simulated the real thing took.
    pub(super) fn slowness(&self) -> f64 {
        match self.unit {
            Unit::JobsPerSecond => self.simulated / self.measured,
            Unit::Seconds | Unit::SecondsPerJob => self.measured / self.simulated,
        }
    }

    pub(super) fn row(&self) -> NamedCells {
        let mut row = NamedCells::default();
        row.push("set", self.set);
        row.push("case", &self.case);
        row.push("series", format!("{} {}", self.series, self.shape).trim());
        row.push("jobs", self.jobs);
        row.push("measured", format!("{:.4}", self.measured));
        row.push("predicted", format!("{:.4}", self.simulated));
        row.push("error", format!("{:.4}", self.error()));
        row.push(
            "role",
            if self.is_fitted {
                "fitted"
            } else {
                "predicted"
            },
        );
        row.push("unit", self.unit);
        row.push(
            "source",
            if self.source.is_empty() {
                "hiersim"
            } else {
                &self.source
            },
        );
        row
    }
}

/// The points with each value of `key`, in order of first appearance.
pub(super) fn grouped<'a>(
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
