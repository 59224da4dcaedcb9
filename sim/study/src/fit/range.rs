//! How far a site's real costs may be from a profile that was fitted there.

use hiersim_base::input::InputError;
use hiersim_engine::cost::{CostProfile, CostRange};

use super::{
    Trial,
    least_squares::Linearised,
    parameters::{residuals, uncertainties},
};

/// On the host that `flux` was fitted to, it is out by up to this factor for runs that were left out
/// of the fit, and that host's speed differed as much between two days.
const NARROWEST: f64 = 1.4;
/// Fewer say nothing of rates.
const FEWEST_JOBS: u64 = 32;

/// Two standard deviations of a factor on all its CPU times, and at least its worst miss of a whole
/// run. `None` unless a run of real jobs was timed, as those are where sites differ most.
pub fn site_range(
    profile: &CostProfile,
    trials: &[Trial],
) -> Result<Option<CostRange>, InputError> {
    let shows_a_rate = |trial: &Trial| {
        let is_real = trial
            .run()
            .is_some_and(|run| !run.is_mock && run.jobs >= FEWEST_JOBS);
        is_real && trial.measured.iter().any(|(measure, _)| measure.is_whole())
    };
    if !trials.iter().any(shows_a_rate) {
        return Ok(None);
    }
    let errors = residuals(profile, trials)?;
    let measures = trials.iter().flat_map(|trial| &trial.measured);
    let misses = measures
        .zip(&errors)
        .filter(|((measure, _), _)| measure.is_whole());
    let worst = misses.fold(0.0, |worst, (_, error)| error.abs().max(worst));
    let scaled = |point: &[f64]| residuals(&profile.scaled(libm::exp(point[0])), trials);
    let scale = Linearised::at(vec![0.0], errors, &scaled)?;
    let deviation = uncertainties(&scale, 0..1, trials)[0];
    let factor = libm::exp(worst.max(2.0 * deviation)).max(NARROWEST);
    let elsewhere = CostRange::ELSEWHERE;
    Ok((factor < elsewhere.slowest).then(|| CostRange {
        fastest: ((100.0 / factor).round() / 100.0).max(elsewhere.fastest),
        slowest: (100.0 * factor).round() / 100.0,
        is_from_site: true,
    }))
}
