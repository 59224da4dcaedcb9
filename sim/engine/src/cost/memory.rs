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
    /// In rank 0's caches, for each of the last `cached_jobs` jobs.
    cached_job_mib: Factor,
    cached_jobs: u64,
    /// In rank 0, for each job that it has seen.
    job_mib: Factor,
    /// Beyond about this many jobs, that grows only as their square root.
    linear_jobs: Option<std::num::NonZeroU64>,
}

impl Memory {
    pub(crate) fn broker_mib(&self) -> f64 {
        self.broker_mib.0
    }

    /// For an instance that starts no validator, and forgets each job that has ended.
    pub(super) fn keep_only_caches(&mut self) {
        (self.validator_mib, self.job_mib) = (Factor(0.0), Factor(0.0));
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
            + self.cached_job_mib.0 * jobs_seen.min(self.cached_jobs) as f64
            + self.job_mib.0 * jobs / (1.0 + saturation).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use crate::cost::CostProfile;

    #[test]
    fn rank_0_of_flux_grows_as_was_published() {
        let memory = &CostProfile::default().costs.memory;
        let rows = include_str!("../../costs/measurements/clusters/memory.csv").lines();
        let mut errors = Vec::new();
        for row in rows.skip(2) {
            let cells: Vec<&str> = row.split(',').collect();
            let (jobs, mib): (u64, f64) = (cells[2].parse().unwrap(), cells[3].parse().unwrap());
            errors.push((memory.rank0_mib(1, 0, jobs) / mib - 1.0).abs());
        }
        // The last figure was rounded to 2 GB.
        let (rounded, exact) = errors.split_last().unwrap();
        assert!(
            exact.len() == 25 && exact.iter().all(|&error| error < 0.05),
            "{errors:?}"
        );
        assert!(*rounded < 0.25);
    }
}
