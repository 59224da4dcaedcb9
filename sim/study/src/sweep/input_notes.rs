//! What a user should hear about a plan's inputs, whichever command reads them.

use std::collections::BTreeSet;

use hiersim_base::input::InputError;
use hiersim_engine::{
    settings::{Key, Setting},
    workload::MachineSize,
};

use super::Plan;
use crate::results::{UNLIKE_JOBS, Warning};

/// Something to tell about an input, before any run starts.
pub enum InputNote {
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

impl InputNote {
    /// `None` for a log that was read whole, and as it stands.
    fn warning(&self) -> Option<String> {
        match self {
            InputNote::Warning(text) => Some(text.clone()),
            InputNote::Rows {
                workload,
                counts,
                is_whole,
            } => (!is_whole).then(|| format!("{workload}: {counts}")),
        }
    }
}

impl Plan {
    /// What a user should hear about the inputs.
    pub fn input_notes(&self) -> Vec<InputNote> {
        let of_machines = self.machines.iter().flat_map(|machine| machine.warnings());
        let mut input_notes =
            Vec::from_iter(of_machines.map(|warning| InputNote::Warning(warning.to_string())));
        for workload in &self.workloads {
            input_notes.extend(workload.row_counts().map(|counts| InputNote::Rows {
                workload: workload.name().to_owned(),
                counts: counts.to_string(),
                is_whole: counts.skipped.is_empty() && counts.repaired.is_empty(),
            }));
        }
        input_notes.extend(self.notes.iter().cloned().map(InputNote::Warning));
        input_notes
    }

    /// Sets the jobs of each machine beside those of the first.
    pub(super) fn note_unlike_jobs(&mut self) -> Result<(), InputError> {
        let [first, others @ ..] = &self.machines[..] else {
            return Ok(());
        };
        let jobs_of = self.projection(|key| *key == Setting::Workload || *key == Key::Case);
        let mut seen = BTreeSet::new();
        for run in (self.runs.iter()).filter(|run| !others.is_empty() && seen.insert(jobs_of(run)))
        {
            let simulation = self.resolve(run)?.simulation;
            // A workload that a machine cannot take fails in its own runs, which say why.
            let difference = others.iter().find_map(|other| {
                let machines = [first, other].map(|it| MachineSize::of(it.whole()));
                (simulation
                    .workload
                    .difference_between(&machines, simulation.seed))
                .ok()?
            });
            if let Some(difference) = difference {
                self.notes.push(format!("{UNLIKE_JOBS}: {difference}"));
                break;
            }
        }
        Ok(())
    }

    /// As results keep them.
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let input_notes = self.input_notes();
        let texts =
            (input_notes.iter().filter_map(InputNote::warning)).chain(self.inputs.decoding_notes());
        texts
            .map(|warning| Warning { run: None, warning })
            .collect()
    }
}
