//! Random quantities, and how they are sampled.

use rand::RngExt;
use rand_distr::{Exp1, Gamma, StandardNormal, Weibull};
use rand_pcg::Pcg64Mcg;

use super::stream::random_stream;
use crate::{
    input::{InputError, check_positive},
    time::Delay,
};

/// Gives the mean of a clamped distribution to about a part in a thousand.
const SAMPLES_FOR_MEAN: u32 = 1 << 20;

/// A quantity that is never negative. Times are in seconds.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    pub(super) law: Law,
    /// Samples outside these bounds are moved onto them.
    pub(super) min: f64,
    pub(super) max: f64,
    /// Whether any parameter was written with a unit of time.
    pub(super) has_unit: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Law {
    Constant(f64),
    Uniform,
    Exponential {
        mean: f64,
    },
    LogNormal {
        median: f64,
        sigma: f64,
    },
    Weibull {
        sampler: Weibull<f64>,
        mean: f64,
    },
    Gamma {
        sampler: Gamma<f64>,
        mean: f64,
    },
    /// Its logarithm is gamma, drawn again while it is above `highest_log`.
    LogGamma {
        sampler: Gamma<f64>,
        highest_log: f64,
    },
    Among {
        values: Vec<f64>,
        weights: Weights,
    },
}

impl Distribution {
    pub fn constant(value: f64) -> Distribution {
        Distribution::unbounded(Law::Constant(value))
    }

    pub fn exponential(mean: f64) -> Distribution {
        Distribution::unbounded(Law::Exponential { mean })
    }

    pub fn log_gamma(sampler: Gamma<f64>, highest_log: f64) -> Distribution {
        Distribution::unbounded(Law::LogGamma {
            sampler,
            highest_log,
        })
    }

    fn unbounded(law: Law) -> Distribution {
        Distribution {
            law,
            min: 0.0,
            max: f64::MAX,
            has_unit: false,
        }
    }

    pub fn sample(&self, rng: &mut Pcg64Mcg) -> f64 {
        let value = match &self.law {
            Law::Constant(value) => *value,
            Law::Uniform => self.min + rng.random::<f64>() * (self.max - self.min),
            Law::Exponential { mean } => mean * rng.sample::<f64, _>(Exp1),
            Law::LogNormal { median, sigma } => {
                median * libm::exp(sigma * rng.sample::<f64, _>(StandardNormal))
            }
            Law::Weibull { sampler, .. } => rng.sample(sampler),
            Law::Gamma { sampler, .. } => rng.sample(sampler),
            Law::LogGamma {
                sampler,
                highest_log,
            } => loop {
                let log = rng.sample(sampler);
                if log <= *highest_log {
                    break libm::exp(log);
                }
            },
            Law::Among { values, weights } => values[weights.pick(rng)],
        };
        // Unlike `clamp`, this turns a NaN from extreme parameters into a bound.
        value.max(self.min).min(self.max)
    }

    /// Whether it is a constant or a choice, with a value that is not whole.
    pub fn lists_a_fraction(&self) -> bool {
        match &self.law {
            Law::Constant(value) => value.fract() > 0.0,
            Law::Among { values, .. } => values.iter().any(|value| value.fract() > 0.0),
            _ => false,
        }
    }

    /// A whole number. Rounding a uniform sample would halve the chance of each end.
    pub fn sample_count(&self, rng: &mut Pcg64Mcg) -> u64 {
        match self.law {
            Law::Uniform => rng.random_range(self.min.round() as u64..=self.max.round() as u64),
            _ => self.sample(rng).round() as u64,
        }
    }

    pub fn sample_delay(&self, rng: &mut Pcg64Mcg) -> Delay {
        Delay::clamped_from_secs_f64(self.sample(rng))
    }

    /// Exact, unless `min` or `max` cuts a continuous law: then it is estimated from fixed samples.
    pub(crate) fn mean(&self) -> f64 {
        let bounded = |value: f64| value.clamp(self.min, self.max);
        match &self.law {
            Law::Constant(value) => bounded(*value),
            Law::Uniform => self.min.midpoint(self.max),
            Law::Among { values, weights } => (values.iter().enumerate())
                .map(|(index, &value)| bounded(value) * weights.share(index))
                .sum(),
            Law::LogGamma { .. } => self.sampled_mean(),
            _ if self.min > 0.0 || self.max < f64::MAX => self.sampled_mean(),
            Law::LogNormal { median, sigma } => median * libm::exp(sigma * sigma / 2.0),
            Law::Exponential { mean } | Law::Weibull { mean, .. } | Law::Gamma { mean, .. } => {
                *mean
            }
        }
    }

    fn sampled_mean(&self) -> f64 {
        let mut rng = random_stream(0, "mean", 0);
        let sum: f64 = (0..SAMPLES_FOR_MEAN).map(|_| self.sample(&mut rng)).sum();
        sum / f64::from(SAMPLES_FOR_MEAN)
    }

    pub fn as_constant(&self) -> Option<f64> {
        matches!(self.law, Law::Constant(_)).then(|| self.mean())
    }

    pub fn has_unit(&self) -> bool {
        self.has_unit
    }
}

/// The relative chances of some choices, as running totals.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights(Vec<f64>);

impl Weights {
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Result<Weights, InputError> {
        let (mut totals, mut sum) = (Vec::new(), 0.0);
        for weight in weights {
            if weight < 0.0 {
                let problem = format!("a weight is {weight}");
                return Err(InputError::new(problem, "give weights of 0 or more"));
            }
            sum += weight;
            totals.push(sum);
        }
        check_positive("the sum of the weights", Some(sum))?;
        Ok(Weights(totals.iter().map(|total| total / sum).collect()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn pick(&self, rng: &mut Pcg64Mcg) -> usize {
        self.index_at(rng.random())
    }

    /// The choice that covers a point of `[0, 1)`.
    pub fn index_at(&self, point: f64) -> usize {
        self.0.partition_point(|&total| total <= point)
    }

    pub fn share_before(&self, index: usize) -> f64 {
        index
            .checked_sub(1)
            .map_or(0.0, |previous| self.0[previous])
    }

    pub fn share(&self, index: usize) -> f64 {
        self.0[index] - self.share_before(index)
    }
}
