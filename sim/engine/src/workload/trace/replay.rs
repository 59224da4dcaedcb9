//! Turns the rows of a checked trace into jobs for one machine.

use std::sync::Arc;

use hiersim_base::{input::InputError, time::Time};

use super::{
    request::Requests,
    row::{ParsedRow, Row, Rows},
    sacct::{CUT_GPUS, CUT_MEMORY},
    survey::Trace,
    task::TaskDefaults,
};
use crate::workload::{
    Job, JobName, MachineSize, TaskSize, WorkloadOptions, grain::Grain, size::Jobspecs,
};

/// What a task's file says of it that its job does not.
pub(in crate::workload) struct StatedTask {
    pub(in crate::workload) command: Arc<str>,
    pub(in crate::workload) size: TaskSize,
}

pub(in crate::workload) struct Replay {
    trace: Arc<Trace>,
    machine: MachineSize,
    requests: Requests,
    /// `None` if the trace is kept in memory.
    file: Option<Box<dyn Rows>>,
    defaults: TaskDefaults,
    last_task: Option<StatedTask>,
    ordinal: u64,
    latest: Time,
}

impl Replay {
    pub(in crate::workload) fn new(
        trace: Arc<Trace>,
        options: &WorkloadOptions,
        machine: &MachineSize,
        grain: Grain,
    ) -> Result<Replay, InputError> {
        let requests = check_nothing_is_cut(&trace, machine)
            .and_then(|()| trace.check_memory(machine))
            .and_then(|()| Requests::new(&trace.survey, machine, grain))
            .map_err(|error| error.in_file(&trace.source().name()))?;
        let defaults = (trace
            .task_counts()
            .defaults(options, trace.survey.conventions.is_record))
        .map_err(|error| error.in_file(&trace.source().name()))?;
        let file = trace.kept.is_none().then(|| trace.open());
        Ok(Replay {
            file: file.transpose()?,
            trace,
            machine: machine.clone(),
            requests,
            defaults,
            last_task: None,
            ordinal: 0,
            latest: Time::ZERO,
        })
    }

    pub(in crate::workload) fn next_job(&mut self) -> Result<Option<Job>, InputError> {
        if self.ordinal == self.total() {
            return Ok(None);
        }
        let row = self.next_row()?.filter(|row| row.job.submit >= self.latest);
        let Some(mut row) = row else {
            let error = InputError::new(
                "the file changed while it was being replayed",
                "run again, on a copy that nothing writes to",
            );
            return Err(error.in_file(&self.trace.source().name()));
        };
        self.defaults.fill(&mut row);
        let jobspec = self.requests.jobspec_of(&row);
        self.last_task = row.task.map(|task| StatedTask {
            command: task.command,
            size: TaskSize::of(&row.size, row.memory, &self.machine),
        });
        let mut job = row.job;
        (self.ordinal, self.latest) = (self.ordinal + 1, job.submit);
        let origin = self.trace.survey.origin();
        job.submit = Time::ZERO + (job.submit - origin);
        job.cancel = job.cancel.map(|cancel| Time::ZERO + (cancel - origin));
        job.jobspec = jobspec;
        Ok(Some(job))
    }

    fn next_row(&mut self) -> Result<Option<Row>, InputError> {
        let Some(file) = &mut self.file else {
            let kept = self.trace.kept.as_deref().unwrap_or_default();
            return Ok(kept.get(self.ordinal as usize).cloned());
        };
        while let Some(parsed) = file.next_row()? {
            if let ParsedRow::Use(row) = parsed {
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

    pub(in crate::workload) fn is_campaign(&self) -> bool {
        self.trace.is_campaign()
    }

    /// That of the last job, in a campaign.
    pub(in crate::workload) fn last_task(&self) -> Option<&StatedTask> {
        self.last_task.as_ref()
    }

    pub(in crate::workload) fn total(&self) -> u64 {
        self.trace.counts().used
    }

    pub(in crate::workload) fn jobspecs(&self) -> &Jobspecs {
        &self.requests.jobspecs
    }

    pub(in crate::workload) fn notes(&self) -> Vec<String> {
        let survey = &self.trace.survey;
        let mut notes = [&survey.notes[..], &self.requests.notes].concat();
        if self.machine.gpus == 0 && survey.with_gpus > 0 {
            notes.push(format!(
                "the machine has no GPUs, so the {} of the trace's jobs that ask for some cannot run; give a --machine that has them, or leave the requests out with --columns gpus=",
                survey.with_gpus
            ));
        }
        if !self.requests.has_memory && survey.with_memory > 0 {
            notes.push(format!(
                "the machine states no memory, so that of {} of the trace's jobs does not count",
                survey.with_memory
            ));
        }
        notes
    }
}

/// Refuses a log that may have lost requests which would count on the machine.
fn check_nothing_is_cut(trace: &Trace, machine: &MachineSize) -> Result<(), InputError> {
    let cuts = [
        (CUT_GPUS, "gpus", machine.gpus),
        (CUT_MEMORY, "memory", machine.memory),
    ];
    for (rule, ours, supply) in cuts {
        let rows = trace.counts().repaired.get(rule);
        if let Some(rows) = rows.filter(|_| supply > 0 && !trace.leaves_out(ours)) {
            return Err(InputError::new(
                format!("in {rows} rows: {rule}"),
                format!(
                    "save the log with `sacct -P`, or leave such requests out with --columns {ours}="
                ),
            ));
        }
    }
    Ok(())
}
