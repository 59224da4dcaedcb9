//! A fitted profile, with how well the data determine each of its times.

use std::ops::Range;

use hiersim_base::input::{InputError, suggest};
use hiersim_engine::cost::{CostProfile, CostRange, is_cpu_time};

use super::{
    Experiment, Trial,
    least_squares::{Linearised, Prior, minimise},
    trial::TURN,
};

/// A time that may be out by more than this factor is called undetermined.
const WIDEST_DETERMINED: f64 = 2.0;
/// Between quiet runs on the host that `flux` was fitted to. It is assumed of what was measured once.
const USUAL_SPREAD: f64 = 0.11;
/// Keeps the logarithm finite where a profile charges nothing for what was measured.
const SHORTEST_S: f64 = 1e-6;

/// A fit simulates every trial some hundreds of times, so this many take minutes.
const MOST_JOBS: u64 = 1_000_000;

/// The name of the parameter that multiplies every CPU time.
pub const COST_SCALE: &str = "cost_scale";

pub struct Fit {
    pub profile: CostProfile,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub field: String,
    pub start_s: f64,
    pub fitted_s: f64,
    /// One standard deviation, as a factor. It includes the spread between runs.
    pub(crate) within: f64,
}

impl Parameter {
    pub fn is_determined(&self) -> bool {
        self.within <= WIDEST_DETERMINED
    }

    pub fn verdict(&self) -> String {
        if self.is_determined() {
            format!("within a factor of {:.2}", self.within)
        } else {
            "not determined".to_owned()
        }
    }
}

/// What a fit may move. A point has the logarithm of a factor for each free time, and then for the scale.
struct Freedom {
    start: CostProfile,
    /// Every fixed time of the start, with its seconds.
    times: Vec<(String, f64)>,
    /// Positions in `times`.
    free: Vec<usize>,
    has_scale: bool,
}

impl Freedom {
    fn new(start: &CostProfile, only: &[String], trials: &[Trial]) -> Result<Freedom, InputError> {
        let jobs = trials.iter().filter_map(Trial::run).map(|run| run.jobs);
        if jobs.fold(0, u64::saturating_add) > MOST_JOBS {
            return Err(InputError::new(
                "the measured runs are over the limit of 1,000,000 jobs in all",
                "leave out the largest, as with --where 'jobs<=4096', and keep them to test the fit",
            ));
        }
        let mut start = start.clone();
        for trial in trials {
            let (field, guess) = match trial.experiment {
                Experiment::Run(_) => continue,
                // Timed matches have a fixed part, which would otherwise be put down to their vertices.
                Experiment::Match { .. } => ("match.per_call", "100us"),
                Experiment::Turn => (TURN, "1ms"),
            };
            if !start.states(field) {
                start = start.tuned(field, guess)?;
            }
        }
        let times = start.times();
        if times.is_empty() || start.costs.matching.is_measured() {
            return Err(InputError::new(
                format!("the profile `{start}` has no fixed times to fit"),
                "start from flux, or from a file with a guess for each time to be fitted",
            ));
        }
        let names = || times.iter().map(|(field, _)| &**field).chain([COST_SCALE]);
        if let Some(unknown) = only
            .iter()
            .find(|&field| !names().any(|name| name == field))
        {
            let problem = format!("the profile `{start}` states no fixed time `{unknown}`");
            return Err(InputError::new(problem, suggest(unknown, names())));
        }
        // The speed of a matcher on its own says too little of all the rest.
        let has_runs = trials.iter().any(|trial| trial.run().is_some());
        let is_free = |&at: &usize| only.is_empty() || only.contains(&times[at].0);
        Ok(Freedom {
            free: (0..times.len()).filter(is_free).collect(),
            has_scale: match only {
                [] => has_runs && start.costs.charges_brokers(),
                _ => only.iter().any(|field| field == COST_SCALE),
            },
            start,
            times,
        })
    }

    /// Two sites differ mostly by a common factor, so few data should not bend the proportions.
    fn priors(&self) -> Vec<Prior> {
        let own = if self.has_scale {
            Prior::NarrowWithOutliers
        } else {
            Prior::Wide
        };
        let scale = self.has_scale.then_some(Prior::Moderate);
        self.free.iter().map(|_| own).chain(scale).collect()
    }

    /// Each of `times` at a point.
    fn seconds(&self, point: &[f64]) -> Vec<f64> {
        let scale = point.get(self.free.len()).copied().unwrap_or(0.0);
        let moved = |(at, (field, start)): (usize, &(String, f64))| {
            let own = self.free.binary_search(&at).map_or(0.0, |axis| point[axis]);
            // libm, because the platform's own functions differ in their last bits, and so would the fit.
            start * libm::exp(if is_cpu_time(field) { own + scale } else { own })
        };
        self.times.iter().enumerate().map(moved).collect()
    }

    fn profile(&self, seconds: &[f64]) -> Result<CostProfile, InputError> {
        self.start.with_times(
            self.times
                .iter()
                .map(|(field, _)| &**field)
                .zip(seconds.iter().copied()),
        )
    }

    fn residuals(&self, point: &[f64], trials: &[Trial]) -> Result<Vec<f64>, InputError> {
        residuals(&self.profile(&self.seconds(point))?, trials)
    }
}

/// In the order of the trials, and of what each measured.
pub(super) fn residuals(profile: &CostProfile, trials: &[Trial]) -> Result<Vec<f64>, InputError> {
    let mut residuals = Vec::new();
    for trial in trials {
        for (simulated, &(measure, real)) in trial.simulate(profile)?.iter().zip(&trial.measured) {
            residuals.push(measure.weight() * libm::log(simulated.max(SHORTEST_S) / real));
        }
    }
    Ok(residuals)
}

/// The standard deviation of each parameter's logarithm in another run. More data make the fit's own
/// error small, but not the spread between runs, nor that between set-ups which one profile cannot suit.
pub(super) fn uncertainties(fit: &Linearised, axes: Range<usize>, trials: &[Trial]) -> Vec<f64> {
    let of_trial = |trial: &Trial| {
        let spread = |measure| trial.spreads.get(measure).copied().unwrap_or(USUAL_SPREAD);
        Vec::from_iter(
            trial
                .measured
                .iter()
                .map(|(measure, _)| (spread(measure), measure.weight())),
        )
    };
    let spreads: Vec<(f64, f64)> = trials.iter().flat_map(of_trial).collect();
    let doubt = |at: usize, error: f64| spreads[at].0.max(error.abs() / spreads[at].1);
    let deviations = axes.clone().zip(fit.deviations(axes));
    deviations
        .map(|(axis, own)| libm::hypot(own, fit.spread(axis, doubt)))
        .collect()
}

impl Fit {
    /// Moves the times that `only` names, or else every fixed time that `start` states, by least
    /// squares on logarithms.
    pub fn new(start: &CostProfile, only: &[String], trials: &[Trial]) -> Result<Fit, InputError> {
        let freedom = Freedom::new(start, only, trials)?;
        let solution = minimise(&freedom.priors(), |point| freedom.residuals(point, trials))?;
        let fitted: Vec<f64> = freedom
            .seconds(&solution.point)
            .into_iter()
            .map(three_digits)
            .collect();
        let count = freedom.free.len();
        let parameter = |(&at, deviation): (&usize, f64)| Parameter {
            field: freedom.times[at].0.clone(),
            start_s: freedom.times[at].1,
            fitted_s: fitted[at],
            within: libm::exp(deviation),
        };
        let mut parameters: Vec<_> = freedom
            .free
            .iter()
            .zip(uncertainties(&solution, 0..count, trials))
            .map(parameter)
            .collect();
        if freedom.has_scale {
            parameters.push(Parameter {
                field: COST_SCALE.to_owned(),
                start_s: 1.0,
                fitted_s: three_digits(libm::exp(solution.point[count])),
                within: libm::exp(uncertainties(&solution, count..count + 1, trials)[0]),
            });
        }
        Ok(Fit {
            profile: freedom.profile(&fitted)?,
            parameters,
        })
    }

    /// For each trial, a profile fitted to all the others. Each fit is one Gauss-Newton step from
    /// `start`, so that all share their simulations, and `start` must be close, as a fit to all is.
    pub fn leaving_each_out(
        start: &CostProfile,
        only: &[String],
        trials: &[Trial],
    ) -> Result<Vec<CostProfile>, InputError> {
        let freedom = Freedom::new(start, only, trials)?;
        let (priors, residuals) = (freedom.priors(), |point: &[f64]| {
            freedom.residuals(point, trials)
        });
        let origin = vec![0.0; priors.len()];
        let errors = residuals(&origin)?;
        let (all, mut first) = (Linearised::at(origin, errors, &residuals)?, 0);
        let without = |trial: &Trial| {
            let own = first..first + trial.measured.len();
            first = own.end;
            freedom.profile(&freedom.seconds(&all.without(own).step(&priors, 0.0)))
        };
        trials.iter().map(without).collect()
    }

    /// The factor that all CPU times have in common, if one was fitted.
    pub fn cost_scale(&self) -> Option<f64> {
        let scale = self
            .parameters
            .iter()
            .find(|known| known.field == COST_SCALE);
        scale.map(|scale| scale.fitted_s)
    }

    /// The file keeps a range that is the site's own, and the warnings.
    pub fn to_toml(&self, range: Option<CostRange>, warnings: &[String]) -> String {
        let mut text = self
            .profile
            .without_fields(&["calibration"])
            .to_toml(|field| {
                let parameter = self.parameters.iter().find(|known| known.field == field);
                let is_scaled = self.cost_scale().is_some() && is_cpu_time(field);
                let otherwise = if is_scaled {
                    "scaled with the rest"
                } else {
                    "not fitted"
                };
                Some(parameter.map_or(otherwise.to_owned(), Parameter::verdict))
            });
        let mut kept = toml::Table::new();
        kept.extend(range.map(|it| ("range".to_owned(), vec![it.fastest, it.slowest].into())));
        if !warnings.is_empty() {
            kept.insert("warnings".to_owned(), warnings.to_vec().into());
        }
        if !kept.is_empty() {
            text += &format!("\n[calibration]\n{kept}");
        }
        text
    }
}

fn three_digits(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}
