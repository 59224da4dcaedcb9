//! Levenberg-Marquardt with a prior, for residuals that come from simulations.
//!
//! Such residuals move in small steps, so slopes are taken over wide differences, and the prior
//! holds each parameter that the data leave free.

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

pub(super) struct Solution {
    pub(super) point: Vec<f64>,
    /// The standard deviation of each parameter, with all others free.
    pub(super) deviations: Vec<f64>,
}

/// Minimises the squares of `residuals`, from a start and a prior at the origin.
pub(super) fn minimise<E: Send>(
    dimensions: usize,
    residuals: impl Fn(&[f64]) -> Result<Vec<f64>, E> + Sync,
) -> Result<Solution, E> {
    let loss =
        |point: &[f64], errors: &[f64]| dot(errors, errors) + PRIOR_WEIGHT * dot(point, point);
    let mut point = vec![0.0; dimensions];
    let mut errors = residuals(&point)?;
    let mut slopes = Vec::new();
    for _ in 0..MOST_STEPS {
        let slope = |axis: usize| {
            let mut beside = point.clone();
            beside[axis] += DIFFERENCE;
            let changes = residuals(&beside)?.into_iter().zip(&errors);
            Ok(changes.map(|(new, old)| (new - old) / DIFFERENCE).collect())
        };
        slopes = (0..dimensions)
            .into_par_iter()
            .map(slope)
            .collect::<Result<Vec<Vec<_>>, E>>()?;
        let gradient: Vec<f64> = (slopes.iter().zip(&point))
            .map(|(slope, x)| dot(slope, &errors) + PRIOR_WEIGHT * x)
            .collect();
        let attempt = |damping: f64| {
            let inverse = inverse_curvature(&slopes, PRIOR_WEIGHT + damping);
            let step: Vec<f64> = inverse.iter().map(|row| dot(row, &gradient)).collect();
            let longest = step.iter().fold(LONGEST_STEP, |most, x| most.max(x.abs()));
            let moved = point
                .iter()
                .zip(step)
                .map(|(x, by)| x - by * LONGEST_STEP / longest);
            let moved: Vec<f64> = moved.collect();
            let errors = residuals(&moved)?;
            Ok((loss(&moved, &errors), moved, errors))
        };
        let attempts = DAMPINGS
            .into_par_iter()
            .map(attempt)
            .collect::<Result<Vec<_>, E>>()?;
        let best = attempts.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        let (before, (after, moved, new_errors)) =
            (loss(&point, &errors), best.expect("some were tried"));
        if after < before {
            (point, errors) = (moved, new_errors);
        }
        if after >= before * (1.0 - LEAST_GAIN) {
            break;
        }
    }
    let variance = (dot(&errors, &errors) / errors.len() as f64).max(NOISE * NOISE);
    let covariance = inverse_curvature(&slopes, variance / (PRIOR_DEVIATION * PRIOR_DEVIATION));
    let deviations = (0..dimensions).map(|axis| (variance * covariance[axis][axis]).sqrt());
    Ok(Solution {
        point,
        deviations: deviations.collect(),
    })
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The inverse of the slopes' products plus `ridge` on the diagonal. That matrix is positive
/// definite, so elimination needs no pivoting.
fn inverse_curvature(slopes: &[Vec<f64>], ridge: f64) -> Vec<Vec<f64>> {
    let products = |a: &Vec<f64>| slopes.iter().map(|b| dot(a, b)).collect();
    let mut matrix: Vec<Vec<f64>> = slopes.iter().map(products).collect();
    (0..matrix.len()).for_each(|axis| matrix[axis][axis] += ridge);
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
    fn finds_what_the_data_fix_and_doubts_the_rest() {
        // The first is fixed, only the sum of the next two is, and the last has no effect.
        let residuals = |x: &[f64]| Ok::<_, ()>(vec![x[0].exp() - 5.0, x[1] + x[2] - 1.0]);
        let Solution { point, deviations } = minimise(4, residuals).unwrap();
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
