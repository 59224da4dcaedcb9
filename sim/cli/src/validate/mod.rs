//! Sets the built-in cost profiles against measurements of real Flux that they were not fitted to.

mod charts;
mod command;
mod overlay;
mod points;
mod verdicts;

use std::path::Path;

pub(crate) use command::ValidateArgs;
use hiersim_base::input::{InputError, Inputs, Preset, Source};
use hiersim_engine::cost::CostProfile;
use hiersim_study::{
    fit::{COST_SCALE, Evidence, Fit, Period, Reading, Trial, read_measured_runs},
    results::{CHART, WriteError, write_rows},
};
use points::{DataSet, Point};
use rayon::prelude::*;

const TABLE: &str = "validation.csv";

/// `topologies/costs/measurements/README.md` says more of each.
pub(crate) const SOURCES: &str = "\
mechanisms, hierarchy: measured for hiersim, with flux-core 0.88 and Fluxion 0.54 on one host of two cores
clusters, overlay: converged-computing/performance-study (doi:10.5281/zenodo.13738495) and operator-experiments,
  flux-docs pull request 195, and threads and examples of flux-core, flux-sched and flux-operator
Herbein et al.: IJHPCA 2022, doi:10.1177/10943420211051039
Ahn et al.: FGCS 2020, doi:10.1016/j.future.2020.04.006";

macro_rules! built_in {
    ($folder:literal, $name:literal) => {
        (
            $name,
            include_str!(concat!("../../costs/", $folder, "/", $name)),
        )
    };
}
const MECHANISMS: Preset = built_in!("measurements", "mechanisms/runs.csv");
const HIERARCHY: Preset = built_in!("measurements", "hierarchy/runs.csv");
const PUBLISHED: Preset = built_in!("measurements", "published.csv");
const CLUSTERS: Preset = built_in!("measurements", "clusters.csv");
const OVERLAY: Preset = built_in!("measurements", "clusters/overlay.csv");
/// The fields that `topologies/costs/fit` moves, one on each line.
const FITTED_FIELDS: Preset = built_in!("guesses", "flux-fitted.txt");

/// `topologies/costs/fit` uses no point of Ahn et al. with more jobs than this.
const MOST_FITTED_JOBS: u64 = 1024;

pub(crate) struct Validation {
    points: Vec<Point>,
    /// Of `hierarchy`, fitted to all its runs.
    pub(crate) cost_scale: f64,
}

impl Validation {
    /// A folder of `data` replaces the built-in `hierarchy/runs.csv` and `published.csv`, and
    /// `mechanisms/runs.csv` and `clusters/overlay.csv` if it has those.
    pub(crate) fn run(data: Option<&Path>, inputs: &mut Inputs) -> Result<Validation, InputError> {
        let source = |preset: Preset| {
            data.map_or(Source::Preset(preset), |data| {
                Source::File(data.join(preset.0).into())
            })
        };
        let [mechanisms, overlay] = [MECHANISMS, OVERLAY].map(|preset| match source(preset) {
            Source::File(path) if !path.exists() => Source::Preset(preset),
            source => source,
        });
        let (runs, published) = (source(HIERARCHY), source(PUBLISHED));
        let sources = [
            mechanisms.clone(),
            runs.clone(),
            published.clone(),
            overlay.clone(),
        ];
        let mechanisms = read(&mechanisms, &[], Period::Makespan)?;
        let mut hierarchy = read(&runs, &[], Period::Makespan)?;
        let clusters = read(&Source::Preset(CLUSTERS), &[], Period::Makespan)?;
        let whole_runs = ["source=flux-docs#195", "metric=elapsed_with_child_shutdown"];
        let flux_docs = read(&Source::Preset(CLUSTERS), &whole_runs, Period::Makespan)?;
        let figure_5 = ["source=herbein2022", "metric=throughput", "cores_per_job=1"];
        let herbein = read(&published, &figure_5, Period::Total)?;
        let stress = ["source=ahn2020", "metric=throughput", "workload=stress"];
        let ahn = read(&published, &stress, Period::Makespan)?;
        let overlay = overlay::points(&overlay).map_err(|error| error.in_file(&overlay.name()))?;
        inputs.extend(sources);

        let flux = CostProfile::default();
        let fields: Vec<String> = FITTED_FIELDS.1.lines().map(str::to_owned).collect();
        let mut points = each_left_out(DataSet::Mechanisms, &mechanisms, &flux, &fields)?;

        hierarchy
            .iter_mut()
            .for_each(|trial| trial.measured.truncate(1));
        let scale = [COST_SCALE.to_owned()];
        let scaled = Fit::new(&flux, &scale, &hierarchy)?;
        points.extend(each_left_out(
            DataSet::Hierarchy,
            &hierarchy,
            &scaled.profile,
            &scale,
        )?);

        let is_flat = |trial: &&Trial| {
            trial
                .run()
                .is_some_and(|run| run.simulation.shape.instance_count() == 1)
        };
        let flat: Vec<Trial> = flux_docs.iter().filter(is_flat).cloned().collect();
        for (set, trials, profile) in [
            (DataSet::Clusters, clusters, flux.clone()),
            (
                DataSet::FluxDocs,
                flux_docs,
                Fit::new(&flux, &[], &flat)?.profile,
            ),
            (DataSet::Herbein, herbein, CostProfile::load("flux-2022")?),
            (DataSet::Ahn, ahn, CostProfile::load("flux-2020")?),
        ] {
            let simulated = trials.par_iter().with_max_len(1).map(|trial| {
                let mut point = Point::new(set, trial, &profile)?;
                point.is_fitted = match set {
                    DataSet::FluxDocs | DataSet::Herbein => is_flat(&trial),
                    DataSet::Ahn => point.jobs <= MOST_FITTED_JOBS,
                    _ => false,
                };
                Ok(point)
            });
            points.extend(simulated.collect::<Result<Vec<_>, InputError>>()?);
        }
        points.extend(overlay);
        let cost_scale = scaled.cost_scale().expect("it was asked for");
        Ok(Validation { points, cost_scale })
    }

    /// Tells the files that [`Validation::save`] writes, by some text near their start.
    pub(crate) fn contents(path: &Path) -> Option<&'static str> {
        let name = path.to_str()?;
        let is_chart = ["mechanisms.", "today.", "launch.", "ahn.", "herbein"]
            .iter()
            .any(|stem| name.starts_with(stem));
        match path.extension()?.to_str()? {
            "svg" | "png" => is_chart.then_some(CHART),
            _ => (name == TABLE).then_some("set,case,series,"),
        }
    }

    fn of(&self, set: DataSet) -> impl Iterator<Item = &Point> + Clone {
        self.points.iter().filter(move |point| point.set == set)
    }

    fn launch_latencies(&self) -> impl Iterator<Item = &Point> + Clone {
        self.of(DataSet::Clusters)
            .filter(|point| point.series == "launch_latency")
    }

    /// The public figures of more than one job, which are whole runs and rates.
    fn runs_elsewhere(&self) -> impl Iterator<Item = &Point> + Clone {
        let public = self.of(DataSet::Clusters).chain(self.of(DataSet::Overlay));
        public.filter(|point| point.jobs > 1)
    }

    /// The folder must exist.
    pub(crate) fn save(&self, folder: &Path) -> Result<(), WriteError> {
        for figure in self.figures() {
            (figure.save(folder))
                .map_err(|cause| WriteError::new(&folder.join(&figure.name), cause))?;
        }
        let rows: Vec<_> = self.points.iter().map(Point::row).collect();
        write_rows(&folder.join(TABLE), &rows)
    }
}

fn read(
    source: &Source,
    filters: &[&str],
    throughput_over: Period,
) -> Result<Vec<Trial>, InputError> {
    let reading = Reading {
        filters: filters
            .iter()
            .map(|text| text.parse())
            .collect::<Result<_, _>>()?,
        throughput_over,
        machine: None,
    };
    let mut evidence = Evidence::default();
    read_measured_runs(source, &reading, &mut evidence)
        .map_err(|error| error.in_file(&source.name()))?;
    Ok(evidence.trials)
}

fn each_left_out(
    set: DataSet,
    trials: &[Trial],
    start: &CostProfile,
    only: &[String],
) -> Result<Vec<Point>, InputError> {
    let profiles = Fit::leaving_each_out(start, only, trials)?;
    let pairs = trials.par_iter().zip(&profiles);
    pairs
        .map(|(trial, profile)| Point::new(set, trial, profile))
        .collect()
}
