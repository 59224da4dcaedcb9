//! A fitted profile, with how well the data determine each of its times.

use super::{Trial, least_squares::minimise};
use crate::{cost::CostProfile, input::InputError};

/// A time that may be out by more than this factor is called undetermined.
const WIDEST_DETERMINED: f64 = 2.0;
/// Keeps the logarithm finite where a profile charges nothing for what was measured.
const SHORTEST_S: f64 = 1e-6;

/// A fit simulates every trial some hundreds of times, so this many take minutes.
const MOST_JOBS: u64 = 1_000_000;

pub(crate) struct Fit {
    pub(crate) profile: CostProfile,
    pub(crate) parameters: Vec<Parameter>,
}

pub(crate) struct Parameter {
    pub(crate) field: String,
    pub(crate) start_s: f64,
    pub(crate) fitted_s: f64,
    /// One standard deviation, as a factor.
    pub(crate) within: f64,
}

impl Parameter {
    pub(crate) fn is_determined(&self) -> bool {
        self.within <= WIDEST_DETERMINED
    }

    pub(crate) fn verdict(&self) -> String {
        match self.is_determined() {
            true => format!("within a factor of {:.2}", self.within),
            false => "not determined".to_owned(),
        }
    }
}

impl Fit {
    /// Moves every fixed time that `start` states, by least squares on logarithms.
    pub(crate) fn new(start: &CostProfile, trials: &[Trial]) -> Result<Fit, InputError> {
        let jobs = trials.iter().filter_map(Trial::run).map(|run| run.jobs);
        if jobs.fold(0, u64::saturating_add) > MOST_JOBS {
            return Err(InputError::new(
                "the measured runs are over the limit of 1,000,000 jobs in all",
                "leave out the largest, as with --where 'jobs<=4096', and keep them to test the fit",
            ));
        }
        // Timed matches have a fixed part, which would otherwise be put down to their vertices.
        let has_matches = trials.iter().any(|trial| trial.run().is_none());
        let start = &match has_matches && !start.states("match.per_call") {
            true => start.tuned("match.per_call", "100us")?,
            false => start.clone(),
        };
        let times = start.times();
        if times.is_empty() || start.costs.matching.is_measured() {
            return Err(InputError::new(
                format!("the profile `{start}` has no fixed times to fit"),
                "start from flux, or from a file with a guess for each time to be fitted",
            ));
        }
        // libm, because the platform's own functions differ in their last bits, and so would the fit.
        let moved = |point: &[f64]| -> Vec<f64> {
            (times.iter().zip(point))
                .map(|((_, start), &x)| start * libm::exp(x))
                .collect()
        };
        let profile_of = |seconds: &[f64]| {
            (times.iter().zip(seconds)).try_fold(start.clone(), |profile, ((field, _), seconds)| {
                profile.tuned(field, &format!("{seconds:?}"))
            })
        };
        let solution = minimise(times.len(), |point| {
            let (profile, mut residuals) = (profile_of(&moved(point))?, Vec::new());
            for trial in trials {
                for (simulated, &(measure, real)) in
                    trial.simulate(&profile)?.iter().zip(&trial.measured)
                {
                    residuals.push(measure.weight() * libm::log(simulated.max(SHORTEST_S) / real));
                }
            }
            Ok::<_, InputError>(residuals)
        })?;

        let fitted: Vec<f64> = moved(&solution.point)
            .into_iter()
            .map(three_digits)
            .collect();
        let parameter = |at: usize| Parameter {
            field: times[at].0.clone(),
            start_s: times[at].1,
            fitted_s: fitted[at],
            within: libm::exp(solution.deviations[at]),
        };
        Ok(Fit {
            profile: profile_of(&fitted)?,
            parameters: (0..times.len()).map(parameter).collect(),
        })
    }

    pub(crate) fn to_toml(&self) -> String {
        self.profile.to_toml(|field| {
            let parameter = self.parameters.iter().find(|known| known.field == field);
            Some(parameter.map_or("not fitted".to_owned(), Parameter::verdict))
        })
    }
}

fn three_digits(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}
