//! The memory that an instance's brokers take.

use serde::Deserialize;

use super::amount::Factor;

/// In MiB of resident memory.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Memory {
    /// Each broker but rank 0.
    broker_mib: Factor,
    rank0_mib: Factor,
    /// In rank 0, for each node of the instance.
    node_mib: Factor,
    /// Each thread of the ingest stage that has started.
    validator_mib: Factor,
    /// In rank 0, for each job that it has seen.
    job_mib: Factor,
    /// Beyond about this many jobs caches expire, and memory grows as their square root.
    linear_jobs: Option<std::num::NonZeroU64>,
}

impl Memory {
    pub(crate) fn broker_mib(&self) -> f64 {
        self.broker_mib.0
    }

    /// With its validators.
    pub(crate) fn rank0_mib(&self, nodes: u64, validators: u32, jobs_seen: u64) -> f64 {
        let jobs = jobs_seen as f64;
        let saturation = self
            .linear_jobs
            .map_or(0.0, |linear| jobs / linear.get() as f64);
        self.rank0_mib.0
            + self.node_mib.0 * nodes as f64
            + self.validator_mib.0 * f64::from(validators)
            + self.job_mib.0 * jobs / (1.0 + saturation).sqrt()
    }
}
