//! Carries fractions of a grain from job to job, in a run that cannot afford an exact one.
//!
//! A job holds whole grains of a site's node. If each were rounded up, only 21 jobs of 2,600 MB
//! would run in 65,000 MB at a grain of 512 MB, where 25 fit. So what one job holds too much, the
//! next holds too little, and any run of jobs holds what it asked for to within a grain.

use hiersim_resource::machine::Partition;

use super::memory::MEGABYTE;
use crate::workload::size::Size;

/// Memory that is held and was not asked for, in bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Surplus(u64);

impl Surplus {
    /// That on each node of a job which asked for `bytes` and is to hold `size`. A job that is not
    /// spread evenly over its nodes has none.
    pub(super) fn of(size: &Size, bytes: u64, partition: &Partition, grain: u64) -> Surplus {
        let nodes = size.nodes.max(1);
        let [bytes, cores, held] = [bytes, size.cores, size.memory].map(|all| all.div_ceil(nodes));
        if size.is_uneven_on(nodes) || bytes.is_multiple_of(grain) {
            return Surplus(0);
        }
        // A node has lost its own fraction, so jobs that fill it exactly must each lose their part.
        let fitting = partition.kinds.iter().filter_map(|kind| {
            let installed = u128::from(kind.megabytes?) * u128::from(MEGABYTE);
            let modelled = u128::from(kind.size.memory) * u128::from(grain);
            let fits = u128::from(bytes) <= installed && cores <= kind.size.cores;
            fits.then(|| {
                (
                    (u128::from(bytes) * modelled / installed) as u64,
                    kind.count,
                )
            })
        });
        let are_enough = fitting.clone().map(|(_, count)| count).sum::<u64>() >= nodes;
        let due = fitting.map(|(due, _)| due).min().filter(|_| are_enough);
        Surplus(due.map_or(0, |due| held.saturating_mul(grain).saturating_sub(due)))
    }

    /// Adds a job's. Returns the grains that it gives up on each node to keep the sum under one.
    pub(super) fn carry(&mut self, more: Surplus, grain: u64) -> u64 {
        let sum = self.0 + more.0;
        self.0 = sum % grain;
        sum / grain
    }
}
