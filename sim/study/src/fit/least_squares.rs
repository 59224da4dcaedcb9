//! Levenberg-Marquardt with a prior, for residuals that come from simulations.
//!
//! Such residuals move in small steps, so slopes are taken over wide differences, and the prior
//! holds each parameter that the data leave free.

use std::ops::Range;

use rayon::prelude::*;

/// Parameters are logarithms, so this is 4%.
const DIFFERENCE: f64 = 0.04;
/// The standard deviation of a parameter before any data: a factor of 4.5.
const PRIOR_DEVIATION: f64 = 1.5;
/// The noise expected of a residual, and the least that is ever assumed.
const NOISE: f64 = 0.07;
const PRIOR_WEIGHT: f64 = (NOISE / PRIOR_DEVIATION) * (NOISE / PRIOR_DEVIATION);
const LONGEST_STEP: f64 = 1.0;
const MOST_STEPS: usize = 40;
/// All are tried at each step, since a simulation's slopes say little about the right one.
const DAMPINGS: [f64; 4] = [0.0, 0.02, 0.2, 2.0];
const LEAST_GAIN: f64 = 2e-3;

/// What is expected of a parameter before any data.
#[derive(Clone, Copy, Debug)]
pub(super) enum Prior {
    /// Little.
    Wide,
    /// It is within a factor of 2.
    Moderate,
    /// It is within a factor of 1.35, or else it may be anything: Cauchy's distribution. So a
    /// surprise in the data moves few such parameters far, and not all of them a little.
    NarrowWithOutliers,
}

impl Prior {
    const MODERATE: f64 = 0.7;
    const NARROW: f64 = 0.3;

    /// Its part of the loss, in units of `PRIOR_WEIGHT`.
    fn penalty(self, x: f64) -> f64 {
        match self {
            Prior::NarrowWithOutliers => {
                PRIOR_DEVIATION.powi(2) * libm::log1p((x / Prior::NARROW).powi(2))
            }
            _ => self.stiffness(x) * x * x,
        }
    }

    /// Half the slope of the penalty, over `x`.
    fn stiffness(self, x: f64) -> f64 {
        match self {
            Prior::Wide => 1.0,
            Prior::Moderate => (PRIOR_DEVIATION / Prior::MODERATE).powi(2),
            Prior::NarrowWithOutliers => PRIOR_DEVIATION.powi(2) / (Prior::NARROW.powi(2) + x * x),
        }
    }
}

/// The residuals at a point, and their slopes along each axis.
pub(super) struct Linearised {
    pub(super) point: Vec<f64>,
    errors: Vec<f64>,
    slopes: Vec<Vec<f64>>,
}

impl Linearised {
    pub(super) fn at<E: Send>(
        point: Vec<f64>,
        errors: Vec<f64>,
        residuals: &(impl Fn(&[f64]) -> Result<Vec<f64>, E> + Sync),
    ) -> Result<Linearised, E> {
        let slope = |axis: usize| {
            let mut beside = point.clone();
            beside[axis] += DIFFERENCE;
            let changes = residuals(&beside)?.into_iter().zip(&errors);
            Ok(changes.map(|(new, old)| (new - old) / DIFFERENCE).collect())
        };
        let slopes = (0..point.len())
            .into_par_iter()
            .map(slope)
            .collect::<Result<_, E>>()?;
        Ok(Linearised {
            point,
            errors,
            slopes,
        })
    }

    /// The same without some of the residuals.
    pub(super) fn without(&self, residuals: Range<usize>) -> Linearised {
        let others = |all: &Vec<f64>| [&all[..residuals.start], &all[residuals.end..]].concat();
        Linearised {
            point: self.point.clone(),
            errors: others(&self.errors),
            slopes: self.slopes.iter().map(others).collect(),
        }
    }

    /// Where one step of Gauss-Newton leads.
    pub(super) fn step(&self, priors: &[Prior], damping: f64) -> Vec<f64> {
        let stiffness: Vec<f64> = (priors.iter().zip(&self.point))
            .map(|(prior, &x)| prior.stiffness(x))
            .collect();
        let gradient: Vec<f64> = (self.slopes.iter().zip(&self.point).zip(&stiffness))
            .map(|((slope, x), stiffness)| dot(slope, &self.errors) + PRIOR_WEIGHT * stiffness * x)
            .collect();
        let inverse = inverse_curvature(&self.slopes, |axis| {
            PRIOR_WEIGHT * stiffness[axis] + damping
        });
        let step: Vec<f64> = inverse.iter().map(|row| dot(row, &gradient)).collect();
        let longest = step.iter().fold(LONGEST_STEP, |most, x| most.max(x.abs()));
        (self.point.iter().zip(step))
            .map(|(x, by)| x - by * LONGEST_STEP / longest)
            .collect()
    }

    /// How far apart runs are, in what determines one parameter. Of each residual, `doubt` is given
    /// the position and the value.
    pub(super) fn spread(&self, axis: usize, doubt: impl Fn(usize, f64) -> f64) -> f64 {
        let slopes = &self.slopes[axis];
        let parts = slopes.iter().zip(&self.errors).enumerate();
        let parts = parts.map(|(at, (slope, &error))| (slope * doubt(at, error)).powi(2));
        (parts.sum::<f64>() / dot(slopes, slopes).max(f64::MIN_POSITIVE)).sqrt()
    }

    /// The standard deviation of each of some parameters, with the others among them free. A narrow
    /// prior does not count, or it would pass for something that the data had shown.
    pub(super) fn deviations(&self, axes: Range<usize>) -> Vec<f64> {
        let variance =
            (dot(&self.errors, &self.errors) / self.errors.len() as f64).max(NOISE * NOISE);
        let ridge = variance / (PRIOR_DEVIATION * PRIOR_DEVIATION);
        let covariance = inverse_curvature(&self.slopes[axes], |_| ridge);
        (0..covariance.len())
            .map(|axis| (variance * covariance[axis][axis]).sqrt())
            .collect()
    }
}

/// Minimises the squares of `residuals`, from a start and priors at the origin.
/// The slopes are those before the last step.
pub(super) fn minimise<E: Send>(
    priors: &[Prior],
    residuals: impl Fn(&[f64]) -> Result<Vec<f64>, E> + Sync,
) -> Result<Linearised, E> {
    let loss = |point: &[f64], errors: &[f64]| {
        let strain: f64 = point
            .iter()
            .zip(priors)
            .map(|(&x, prior)| prior.penalty(x))
            .sum();
        dot(errors, errors) + PRIOR_WEIGHT * strain
    };
    let origin = vec![0.0; priors.len()];
    let errors = residuals(&origin)?;
    let mut here = Linearised::at(origin, errors, &residuals)?;
    for steps in 1..=MOST_STEPS {
        let attempt = |damping: f64| {
            let moved = here.step(priors, damping);
            let errors = residuals(&moved)?;
            Ok((loss(&moved, &errors), moved, errors))
        };
        let attempts = DAMPINGS
            .into_par_iter()
            .map(attempt)
            .collect::<Result<Vec<_>, E>>()?;
        let best = attempts.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        let (before, (after, moved, errors)) = (
            loss(&here.point, &here.errors),
            best.expect("some were tried"),
        );
        if after < before {
            (here.point, here.errors) = (moved, errors);
        }
        if after >= before * (1.0 - LEAST_GAIN) || steps == MOST_STEPS {
            break;
        }
        here = Linearised::at(here.point, here.errors, &residuals)?;
    }
    Ok(here)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The inverse of the slopes' products plus `ridge` on the diagonal. That matrix is positive
/// definite, so elimination needs no pivoting.
fn inverse_curvature(slopes: &[Vec<f64>], ridge: impl Fn(usize) -> f64) -> Vec<Vec<f64>> {
    let products = |a: &Vec<f64>| slopes.iter().map(|b| dot(a, b)).collect();
    let mut matrix: Vec<Vec<f64>> = slopes.iter().map(products).collect();
    (0..matrix.len()).for_each(|axis| matrix[axis][axis] += ridge(axis));
    for pivot in 0..matrix.len() {
        let scale = std::mem::replace(&mut matrix[pivot][pivot], 1.0);
        matrix[pivot].iter_mut().for_each(|cell| *cell /= scale);
        let pivot_row = matrix[pivot].clone();
        for (_, row) in matrix.iter_mut().enumerate().filter(|&(at, _)| at != pivot) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut()
                .zip(&pivot_row)
                .for_each(|(cell, by)| *cell -= factor * by);
        }
    }
    matrix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_prior_gives_way_where_the_data_insist() {
        let residuals = |x: &[f64]| Ok::<_, ()>(vec![x[0] + 0.5 * x[1] - 3.0]);
        let point = minimise(&[Prior::NarrowWithOutliers; 2], residuals)
            .unwrap()
            .point;
        assert!(
            (point[0] - 3.0).abs() < 0.05 && point[1].abs() < 0.05,
            "{point:?}"
        );
    }

    #[test]
    fn finds_what_the_data_fix_and_doubts_the_rest() {
        // The first is fixed, only the sum of the next two is, and the last has no effect.
        let residuals = |x: &[f64]| Ok::<_, ()>(vec![x[0].exp() - 5.0, x[1] + x[2] - 1.0]);
        let solution = minimise(&[Prior::Wide; 4], residuals).unwrap();
        let (point, deviations) = (&solution.point, solution.deviations(0..4));
        for (found, expected) in point.iter().zip([5_f64.ln(), 0.5, 0.5, 0.0]) {
            assert!((found - expected).abs() < 0.01, "{point:?}");
        }
        assert!(
            deviations[0] < 0.02 && deviations[1] > 1.0,
            "{deviations:?}"
        );
        assert!((deviations[3] - PRIOR_DEVIATION).abs() < 1e-9);
    }
}
