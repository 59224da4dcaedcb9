//! What a user should hear about a plan's inputs, whichever command reads them.

use super::Plan;
use crate::results::Warning;

/// Something to tell about an input, before any run starts.
pub enum Remark {
    /// It may not mean what its author took it to.
    Warning(String),
    /// What became of the rows of a log.
    Rows {
        /// The log's name.
        workload: String,
        /// How many were read, skipped and repaired, in words.
        counts: String,
        /// Whether none was skipped or repaired.
        is_whole: bool,
    },
}

impl Remark {
    /// `None` for a log that was read whole, and as it stands.
    fn warning(&self) -> Option<String> {
        match self {
            Remark::Warning(text) => Some(text.clone()),
            Remark::Rows {
                workload,
                counts,
                is_whole,
            } => (!is_whole).then(|| format!("{workload}: {counts}")),
        }
    }
}

impl Plan {
    /// What a user should hear about the inputs.
    pub fn remarks(&self) -> Vec<Remark> {
        let of_machines = self.machines.iter().flat_map(|machine| machine.warnings());
        let mut remarks =
            Vec::from_iter(of_machines.map(|warning| Remark::Warning(warning.to_string())));
        for workload in &self.workloads {
            remarks.extend(workload.row_counts().map(|counts| Remark::Rows {
                workload: workload.name().to_owned(),
                counts: counts.to_string(),
                is_whole: counts.skipped.is_empty() && counts.repaired.is_empty(),
            }));
        }
        remarks
    }

    /// As results keep them.
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let remarks = self.remarks();
        let texts =
            (remarks.iter().filter_map(Remark::warning)).chain(self.inputs.decoding_notes());
        texts
            .map(|warning| Warning { run: None, warning })
            .collect()
    }
}
