//! GPUs and memory in the units that policies see, whatever the machine counts them in.

use hiersim_resource::machine::Machine;

use crate::workload::MachineSize;

const BYTES_PER_MB: u64 = 1 << 20;
const MB_PER_GB: f64 = 1024.0;

/// The types of resource that a policy is told of, besides nodes and cores.
pub(crate) const DEVICE_TYPES: [&str; 2] = ["gpu", "memory"];

/// The bytes that a size of 1 stands for in a run's memory vertices.
#[derive(Clone, Copy)]
pub(crate) struct MemoryUnit(u64);

impl MemoryUnit {
    pub(crate) fn of(machine: &Machine) -> MemoryUnit {
        let stated = || MachineSize::of(machine).memory_unit;
        MemoryUnit(machine.memory_grain().unwrap_or_else(stated))
    }

    pub(crate) fn megabytes(self, size: u64) -> u64 {
        size.saturating_mul(self.0) / BYTES_PER_MB
    }
}

/// As messages and Python have it, in units of 2^30 bytes.
#[doc(hidden)]
pub fn gigabytes(megabytes: impl Into<u64>) -> f64 {
    megabytes.into() as f64 / MB_PER_GB
}
