//! Tells whether a workload gives two machines the same jobs.

use hiersim_base::input::InputError;

use super::{MachineSize, Workload};

/// Enough to meet each class of a mix, in a few milliseconds.
const JOBS_COMPARED: usize = 10_000;

impl Workload {
    /// How its first jobs differ between two machines, as a clause. `None` if they do not.
    #[doc(hidden)]
    pub fn difference_between(
        &self,
        machines: &[MachineSize; 2],
        seed: u64,
    ) -> Result<Option<String>, InputError> {
        let name = self.name();
        let (mut one, mut other) = (
            self.jobs(&machines[0], seed)?,
            self.jobs(&machines[1], seed)?,
        );
        let mut difference = None;
        for _ in 0..JOBS_COMPARED {
            let Some((a, b)) = one.next_job()?.zip(other.next_job()?) else {
                break;
            };
            if a.submit != b.submit {
                return Ok(Some(format!(
                    "`load` scales the submissions of `{name}` to each machine's cores, so a larger one gets them sooner"
                )));
            }
            let sizes = (
                one.jobspecs().size(a.jobspec),
                other.jobspecs().size(b.jobspec),
            );
            // A log's sizes are only put in each machine's terms.
            if self.is_synthetic()
                && (sizes.0.nodes, sizes.0.cores) != (sizes.1.nodes, sizes.1.cores)
            {
                difference
                    .get_or_insert_with(|| format!("`{name}` sizes its jobs to each machine"));
            }
        }
        Ok(difference)
    }
}
