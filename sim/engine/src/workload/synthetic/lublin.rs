//! The model of Lublin and Feitelson, with the parameters fitted to all jobs regardless of type.
//!
//! The numbers are those of the authors' generator, `m_lublin99.c`, and of GridSim's
//! `WorkloadLublin99`. They describe a machine of 128 nodes.

use hiersim_base::random::{Distribution, random_stream};
use rand::RngExt;
use rand_distr::Gamma;
use rand_pcg::Pcg64Mcg;

const FITTED_NODES: f64 = 128.0;
const SERIAL_SHARE: f64 = 0.244;
const POWER_OF_TWO_SHARE: f64 = 0.576;
/// The base-2 logarithm of a parallel job's size is uniform in one of two ranges. They start here,
/// meet `NARROW_BELOW_TOP` under the machine's own, and end at the machine's own.
const LOWEST_LOG_SIZE: f64 = 0.8;
const NARROW_BELOW_TOP: f64 = 2.5;
const NARROW_SHARE: f64 = 0.86;

/// The natural logarithms of run times and gaps, in seconds, are gamma: a shape and a scale.
const SHORT_RUN: (f64, f64) = (4.2, 0.94);
const LONG_RUN: (f64, f64) = (312.0, 0.03);
const HIGHEST_LOG_RUN: f64 = 12.0;
/// The shape is that of the rush hours, times the ratio that extends it to the whole day.
const GAP: (f64, f64) = (10.2303 * 1.0225, 0.4871);
const HIGHEST_LOG_GAP: f64 = 13.0;
/// The share of short jobs falls in a straight line as jobs get wider.
const SHORT_SHARE_AT_ZERO: f64 = 0.78;
const SHORT_SHARE_PER_NODE: f64 = -0.0054;

/// The time of day of an arrival is gamma, in half hours counted from 1, over a day that starts at
/// the 11th of them (05:00).
const TIME_OF_DAY: (f64, f64) = (8.1737, 3.9631);
const HALF_HOURS: u32 = 48;
const FIRST_HALF_HOUR: u32 = 11;

fn gamma((shape, scale): (f64, f64)) -> Gamma<f64> {
    Gamma::new(shape, scale).expect("the model's parameters are positive")
}

pub(super) fn gap() -> Distribution {
    Distribution::log_gamma(gamma(GAP), HIGHEST_LOG_GAP)
}

/// The relative rate of arrivals in each half hour from midnight.
pub(super) fn cycle() -> impl Iterator<Item = f64> {
    let (shape, scale) = TIME_OF_DAY;
    let density = move |x: f64| libm::pow(x, shape - 1.0) * libm::exp(-x / scale);
    (1..=HALF_HOURS).map(move |number| {
        let middle = f64::from(if number < FIRST_HALF_HOUR {
            number + HALF_HOURS
        } else {
            number
        });
        // Simpson's rule, without the constant factor.
        density(middle - 0.5) + 4.0 * density(middle) + density(middle + 0.5)
    })
}

/// Draws a job's nodes, and a run time that depends on them.
#[derive(Clone, Debug)]
pub(super) struct Lublin {
    machine_nodes: f64,
    short_run: Gamma<f64>,
    long_run: Gamma<f64>,
    size_rng: Pcg64Mcg,
    runtime_rng: Pcg64Mcg,
}

impl Lublin {
    pub(super) fn new(machine_nodes: u64, seed: u64, class: u64) -> Lublin {
        Lublin {
            machine_nodes: machine_nodes.max(1) as f64,
            short_run: gamma(SHORT_RUN),
            long_run: gamma(LONG_RUN),
            size_rng: random_stream(seed, "nodes", class),
            runtime_rng: random_stream(seed, "runtime", class),
        }
    }

    /// Nodes and seconds.
    pub(super) fn draw(&mut self) -> (u64, f64) {
        let nodes = self.nodes().min(self.machine_nodes);
        let fitted_nodes = nodes * FITTED_NODES / self.machine_nodes;
        let short_share = SHORT_SHARE_AT_ZERO + SHORT_SHARE_PER_NODE * fitted_nodes;
        loop {
            let is_short = self.runtime_rng.random::<f64>() < short_share;
            let log_run = self.runtime_rng.sample(if is_short {
                self.short_run
            } else {
                self.long_run
            });
            if log_run <= HIGHEST_LOG_RUN {
                return (nodes as u64, libm::exp(log_run));
            }
        }
    }

    fn nodes(&mut self) -> f64 {
        let [kind, range, position]: [f64; 3] = self.size_rng.random();
        if kind < SERIAL_SHARE {
            return 1.0;
        }
        let top = libm::log2(self.machine_nodes).max(LOWEST_LOG_SIZE);
        let middle = (top - NARROW_BELOW_TOP).max(LOWEST_LOG_SIZE);
        let (low, high) = if range < NARROW_SHARE {
            (LOWEST_LOG_SIZE, middle)
        } else {
            (middle, top)
        };
        let log_size = low + position * (high - low);
        if kind < SERIAL_SHARE + POWER_OF_TWO_SHARE {
            libm::exp2(log_size.round())
        } else {
            libm::exp2(log_size).round()
        }
    }
}
