//! Carries fractions of a gigabyte from job to job.
//!
//! A job holds whole gigabytes of a site's node. If each were rounded up, only 20 jobs of 2,500 MB
//! would run where 25 fit. So what one job holds too much, the next holds too little, and any
//! run of jobs holds what it asked for to within a gigabyte.

use hiersim_resource::machine::Partition;

use super::memory::{GIGABYTE, MEGABYTE};
use crate::workload::size::Size;

/// Memory that is held and was not asked for, in bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Surplus(u64);

impl Surplus {
    /// That on each node of a job which asked for `bytes` and is to hold `size`. A job that is not
    /// spread evenly over its nodes has none.
    pub(super) fn of(size: &Size, bytes: u64, partition: &Partition) -> Surplus {
        let nodes = size.nodes.max(1);
        let [bytes, cores, held] = [bytes, size.cores, size.memory].map(|all| all.div_ceil(nodes));
        if size.is_uneven_on(nodes) || bytes.is_multiple_of(GIGABYTE) {
            return Surplus(0);
        }
        // A node has lost its own fraction, so jobs that fill it exactly must each lose their part.
        let fitting = partition.kinds.iter().filter_map(|kind| {
            let installed = u128::from(kind.megabytes?) * u128::from(MEGABYTE);
            let modelled = u128::from(kind.size.memory) * u128::from(GIGABYTE);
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
        Surplus(due.map_or(0, |due| held.saturating_mul(GIGABYTE).saturating_sub(due)))
    }

    /// Adds a job's. Returns the gigabytes that it gives up on each node to keep the sum under one.
    pub(super) fn carry(&mut self, more: Surplus) -> u64 {
        let sum = self.0 + more.0;
        self.0 = sum % GIGABYTE;
        sum / GIGABYTE
    }
}
