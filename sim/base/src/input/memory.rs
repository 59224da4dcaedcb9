//! Refuses work that this process has no memory for. An allocation that fails would abort it.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::error::InputError;

const MIB: u64 = 1 << 20;
/// Asking the system takes longer than a small run does, and any machine has this much.
const NEGLIGIBLE_BYTES: u64 = 32 * MIB;

/// Every refusal says this.
const SHORTAGE: &str = "MiB more memory, and this process has";

impl InputError {
    /// Whether [`require_memory`] gave it, so that the same input may pass on another host.
    #[doc(hidden)]
    pub fn is_lack_of_memory(&self) -> bool {
        self.problem().contains(SHORTAGE)
    }
}

/// Fails unless the process can take `bytes` more than it has now. `what` is the thing that needs them.
pub fn require_memory(
    bytes: u64,
    what: impl FnOnce() -> String,
    remedy: &str,
) -> Result<(), InputError> {
    if bytes < NEGLIGIBLE_BYTES {
        return Ok(());
    }
    match bytes_left().filter(|&left| left < bytes) {
        None => Ok(()),
        Some(left) => Err(InputError::new(
            format!(
                "{} would take about {} {SHORTAGE} {} MiB left",
                what(),
                bytes / MIB,
                left / MIB
            ),
            remedy,
        )),
    }
}

/// Under the machine's memory, the control group's and `ulimit -v`. `None` if the system does not say.
fn bytes_left() -> Option<u64> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let wanted = ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    let process = system.process(id)?;
    let physical = (process.cgroup_limits()).map_or(system.total_memory(), |cap| cap.total_memory);
    let left = (physical + system.total_swap()).saturating_sub(process.memory());
    #[cfg(unix)]
    let left = {
        let address_space = rlimit::Resource::AS.get_soft().ok()?;
        left.min(address_space.saturating_sub(process.virtual_memory()))
    };
    Some(left)
}
