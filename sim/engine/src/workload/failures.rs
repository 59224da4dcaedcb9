//! Draws which attempts of each job fail, as `--fail-rate` asks.

use hiersim_base::random::random_stream;
use rand::distr::{Distribution, OpenClosed01};
use rand_pcg::Pcg64Mcg;

/// One draw for each job, in the workload's own order. So the same jobs fail under any tree, order
/// or size of bundle, and a higher rate only adds failures.
pub(super) struct FailedAttempts {
    rate: f64,
    stream: Pcg64Mcg,
}

impl FailedAttempts {
    pub(super) fn new(rate: f64, seed: u64) -> FailedAttempts {
        FailedAttempts {
            rate,
            stream: random_stream(seed, "failed attempts", 0),
        }
    }

    /// How many attempts fail before one succeeds, which is geometric.
    pub(super) fn draw(&mut self) -> u8 {
        let luck: f64 = OpenClosed01.sample(&mut self.stream);
        let (mut failures, mut chance) = (0, self.rate);
        while luck <= chance && failures < u8::MAX {
            failures += 1;
            chance *= self.rate;
        }
        failures
    }
}
