//! What a reader must know before comparing the runs of a sweep.

use crate::results::{Results, UNLIKE_JOBS};

impl Results {
    /// The one of [`Results::input_warnings`] that says that its machines were given different jobs,
    /// as by a workload's `load`.
    pub fn unlike_jobs_note(&self) -> Option<&str> {
        (self.input_warnings()).find(|warning| warning.starts_with(UNLIKE_JOBS))
    }

    /// A sentence on the combinations that do not fit the machine. `None` if all do.
    pub fn left_out_note(&self) -> Option<String> {
        self.manifest.left_out.note()
    }

    /// Whether the workload of this name is a log, and not synthetic.
    #[doc(hidden)]
    pub fn is_log(&self, workload: &str) -> bool {
        (self.manifest.traces.iter()).any(|trace| trace["workload"] == workload)
    }
}
