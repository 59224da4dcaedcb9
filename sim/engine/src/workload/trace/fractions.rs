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
    /// That of a job which asked for `bytes` and is to hold `size`. Only jobs of one node have any.
    pub(super) fn of(size: &Size, bytes: u64, partition: &Partition) -> Surplus {
        if size.nodes > 1 || bytes.is_multiple_of(GIGABYTE) {
            return Surplus(0);
        }
        // A node has lost its own fraction, so jobs that fill it exactly must each lose their part.
        let due = partition.kinds.iter().filter_map(|kind| {
            let installed = u128::from(kind.megabytes?) * u128::from(MEGABYTE);
            let modelled = u128::from(kind.size.memory) * u128::from(GIGABYTE);
            let fits = u128::from(bytes) <= installed && size.cores <= kind.size.cores;
            fits.then(|| (u128::from(bytes) * modelled / installed) as u64)
        });
        let held = size.memory.saturating_mul(GIGABYTE);
        Surplus(due.min().map_or(0, |due| held.saturating_sub(due)))
    }

    /// Adds a job's, and returns the gigabytes that the job gives up to keep the sum under one.
    pub(super) fn carry(&mut self, more: Surplus) -> u64 {
        let sum = self.0 + more.0;
        self.0 = sum % GIGABYTE;
        sum / GIGABYTE
    }
}
