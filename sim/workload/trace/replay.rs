//! Turns the rows of a checked trace into jobs for one machine.

use std::sync::Arc;

use super::{
    row::{Row, Rows, Verdict},
    survey::Trace,
};
use crate::{
    input::InputError,
    time::Time,
    workload::{Job, JobName, MachineSize, size::Jobspecs},
};

pub(in crate::workload) struct Replay {
    trace: Arc<Trace>,
    machine: MachineSize,
    jobspecs: Jobspecs,
    /// `None` if the trace is kept in memory.
    file: Option<Box<dyn Rows>>,
    ordinal: u64,
    latest: Time,
}

impl Replay {
    pub(in crate::workload) fn new(
        trace: Arc<Trace>,
        machine: &MachineSize,
    ) -> Result<Replay, InputError> {
        let file = trace.kept.is_none().then(|| trace.open());
        Ok(Replay {
            file: file.transpose()?,
            trace,
            machine: machine.clone(),
            jobspecs: Jobspecs::new(machine),
            ordinal: 0,
            latest: Time::ZERO,
        })
    }

    pub(in crate::workload) fn next_job(&mut self) -> Result<Option<Job>, InputError> {
        if self.ordinal == self.total() {
            return Ok(None);
        }
        let row = self.next_row()?.filter(|row| row.job.submit >= self.latest);
        let Some(Row {
            mut job, mut size, ..
        }) = row
        else {
            let error = InputError::new(
                "the file changed while it was being replayed",
                "run again, on a copy that nothing writes to",
            );
            return Err(error.in_file(&self.trace.source().name()));
        };
        (self.ordinal, self.latest) = (self.ordinal + 1, job.submit);
        let origin = self.trace.survey.origin();
        job.submit = Time::ZERO + (job.submit - origin);
        job.cancel = job.cancel.map(|cancel| Time::ZERO + (cancel - origin));
        if self.machine.gpus == 0 {
            size.gpus = 0;
        }
        if self.machine.memory == 0 {
            size.memory = 0;
        }
        job.jobspec = self.jobspecs.intern(&size);
        Ok(Some(job))
    }

    fn next_row(&mut self) -> Result<Option<Row>, InputError> {
        let Some(file) = &mut self.file else {
            let kept = self.trace.kept.as_deref().unwrap_or_default();
            return Ok(kept.get(self.ordinal as usize).cloned());
        };
        while let Some(verdict) = file.next_row()? {
            if let Verdict::Use(row) = verdict {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Known for any trace that has dependencies, since those are kept in memory.
    pub(in crate::workload) fn name_of(&self, ordinal: u64) -> Option<JobName> {
        Some(
            self.trace
                .kept
                .as_ref()?
                .get(ordinal as usize)?
                .job
                .name
                .clone(),
        )
    }

    pub(in crate::workload) fn total(&self) -> u64 {
        self.trace.counts().used
    }

    pub(in crate::workload) fn jobspecs(&self) -> &Jobspecs {
        &self.jobspecs
    }

    pub(in crate::workload) fn notes(&self) -> Vec<String> {
        let survey = &self.trace.survey;
        let requests = [
            ("GPUs", self.machine.gpus, survey.with_gpus),
            ("memory", self.machine.memory, survey.with_memory),
        ];
        let dropped = (requests.into_iter())
            .filter(|&(_, supply, jobs)| supply == 0 && jobs > 0)
            .map(|(what, _, jobs)| format!("the machine has no {what}, so that request is dropped from {jobs} of the trace's jobs"));
        survey.notes.iter().cloned().chain(dropped).collect()
    }
}
