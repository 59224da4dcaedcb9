//! Chooses how finely a run divides the memory of a site's nodes.
//!
//! A job takes a vertex whole. If a vertex's size divides what every job asks of a node, jobs share
//! a node exactly when their megabytes fit in it.

use std::sync::Arc;

use hiersim_base::input::InputError;
use hiersim_resource::{
    jobspec::{Jobspec, Resource},
    machine::{Machine, Site},
};

use super::{
    Jobs, MachineSize,
    trace::{GIGABYTE, MEGABYTE},
};

/// A run may always have this many memory vertices for each gigabyte. Halving brings any common
/// divisor of over half a gigabyte within that.
const VERTICES_PER_GIGABYTE: u64 = 2;
/// It may have up to this many in all, if that is more, which take about 25 MB for each level.
const MOST_VERTICES: u64 = 1 << 19;
/// But each job may have to visit them all, so vertices times jobs stay within this.
const MOST_VISITS: u64 = 1 << 27;

/// What one unit of memory in a stream's jobspecs stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grain {
    pub(super) bytes: u64,
    /// Whether it divides the whole megabytes that every job asks of a node.
    pub(super) is_exact: bool,
}

impl Grain {
    /// Exact for any jobs, but a machine can seldom be divided so finely.
    pub(super) const MEGABYTE: Grain = Grain {
        bytes: MEGABYTE,
        is_exact: true,
    };

    /// The unit of the machine as it was read.
    pub(super) fn of(machine: &MachineSize) -> Grain {
        Grain {
            bytes: machine.memory_unit,
            is_exact: false,
        }
    }

    /// For `jobs` whose grain is a megabyte.
    pub(super) fn for_jobs(mut jobs: Jobs, site: &Site) -> Result<Grain, InputError> {
        let megabytes = site.megabytes();
        let budget = (MOST_VISITS / jobs.most_left().max(1)).min(MOST_VERTICES);
        let smallest = (megabytes.saturating_mul(MEGABYTE) / budget.max(1))
            .clamp(MEGABYTE, GIGABYTE / VERTICES_PER_GIGABYTE);
        let mut divisor = 0;
        while let Some(job) = jobs.next_job()? {
            divisor = common_divisor(divisor, divisor_of(jobs.jobspec(job.jobspec)));
            if divisor > 0 && divisor.saturating_mul(MEGABYTE) < smallest {
                // A power of two keeps requests of whole gigabytes exact.
                return Ok(Grain {
                    bytes: smallest.next_power_of_two(),
                    is_exact: false,
                });
            }
        }
        Ok(Grain::dividing(divisor.saturating_mul(MEGABYTE)))
    }

    /// No coarser than a gigabyte, so that the children which share a node get like parts of it.
    fn dividing(mut bytes: u64) -> Grain {
        if bytes.is_multiple_of(GIGABYTE) {
            bytes = GIGABYTE;
        }
        while bytes > GIGABYTE {
            bytes /= 2;
        }
        Grain {
            bytes,
            is_exact: true,
        }
    }

    /// How many hold `bytes`. A scheduler counts whole megabytes, so ten jobs of 0.1 GB fit in one.
    pub(super) fn count_for(self, bytes: u64) -> u64 {
        let counted = if self.is_exact && bytes > 0 {
            (bytes - bytes % MEGABYTE).max(MEGABYTE)
        } else {
            bytes
        };
        counted.div_ceil(self.bytes)
    }

    /// How many in all, if each of `nodes` holds an equal part of `bytes`.
    pub(super) fn count_on_each(self, bytes: u64, nodes: u64) -> u64 {
        self.count_for(bytes.div_ceil(nodes)).saturating_mul(nodes)
    }

    /// The machine on which jobs of this grain are matched.
    pub(crate) fn divide(self, machine: &Arc<Machine>) -> Result<Arc<Machine>, InputError> {
        if self.bytes < GIGABYTE && machine.site().megabytes() > 0 {
            machine.with_grain(self.bytes).map(Arc::new)
        } else {
            Ok(Arc::clone(machine))
        }
    }
}

/// The machine's site, if that states its nodes' megabytes.
pub(super) fn amounts_of(machine: &MachineSize) -> Option<&Site> {
    machine.site.as_deref().filter(|site| site.megabytes() > 0)
}

/// Of all its counts of memory. 0 if it has none.
fn divisor_of(jobspec: &Jobspec) -> u64 {
    fn beneath(resource: &Resource) -> u64 {
        if resource.type_name == "memory" {
            resource.count.min()
        } else {
            resource.with.iter().map(beneath).fold(0, common_divisor)
        }
    }
    let of_components = jobspec.components.iter().map(divisor_of);
    (jobspec.resources.iter().map(beneath))
        .chain(of_components)
        .fold(0, common_divisor)
}

/// The greatest.
fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
