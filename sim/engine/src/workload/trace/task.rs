//! What the formats of campaigns share. A campaign's jobs are tasks, each with a command to run.

use std::sync::Arc;

use hiersim_base::{
    input::InputError,
    time::{Delay, Time},
};
use rustc_hash::FxHashSet;

use super::{
    memory::Memory,
    row::{CommonFields, Conventions, NO_ESTIMATE, ParsedRow, Row, Rule},
};
use crate::workload::{JobName, MachineSize, TaskSize, WorkloadOptions, size::Size};

const NO_COMMAND: Rule = "no command, so it can only be rehearsed";

/// What the row of a task has beyond that of a job.
#[derive(Clone, Debug)]
pub(super) struct TaskFields {
    pub(super) command: Arc<str>,
    /// Options give these on replay.
    lacks_runtime: bool,
    lacks_size: bool,
}

impl TaskSize {
    pub(super) fn of(size: &Size, memory: Memory, machine: &MachineSize) -> TaskSize {
        TaskSize {
            nodes: size.nodes,
            cores: size.cores,
            gpus: size.gpus,
            bytes: memory.bytes(size.nodes.max(1), size.cores.max(1), machine.memory_unit),
        }
    }
}

impl Conventions {
    pub(super) fn of_campaign() -> Conventions {
        Conventions {
            is_campaign: true,
            lists_submissions: true,
            ..Conventions::default()
        }
    }
}

impl<'a> CommonFields<'a> {
    /// Those of a task that states nothing but its id.
    pub(super) fn of_task(id: &'a str, line: u64) -> CommonFields<'a> {
        CommonFields {
            id,
            submit: None,
            start: None,
            runtime: None,
            limit: None,
            size: Size::default(),
            labels: Default::default(),
            line,
        }
    }

    /// As `into_row`. A task is never skipped for what it leaves out.
    pub(super) fn into_task(mut self, command: &str, finish: impl FnOnce(&mut Row)) -> ParsedRow {
        let task = TaskFields {
            command: command.into(),
            lacks_runtime: self.runtime.is_none(),
            lacks_size: self.size.nodes == 0 && self.size.cores == 0,
        };
        self.size.cores += u64::from(task.lacks_size);
        self.submit.get_or_insert(Time::ZERO);
        self.runtime.get_or_insert_default();
        self.start = None;
        self.into_row(|row| {
            row.repairs.retain(|rule| *rule != NO_ESTIMATE);
            row.repairs.extend(command.is_empty().then_some(NO_COMMAND));
            row.task = Some(task);
            finish(row);
        })
    }
}

/// What a campaign's tasks get if they do not state their own.
#[derive(Debug, Default)]
pub(super) struct TaskDefaults {
    runtime: Delay,
    nodes: u64,
    cores: u64,
}

impl TaskDefaults {
    pub(super) fn fill(&self, row: &mut Row) {
        let Some(task) = &row.task else { return };
        if task.lacks_runtime {
            row.job.runtime = self.runtime;
        }
        if task.lacks_size {
            (row.size.nodes, row.size.cores) = (self.nodes, self.cores);
        }
    }
}

/// What one pass over a campaign finds.
#[derive(Debug, Default)]
pub(in crate::workload) struct TaskCounts {
    pub(in crate::workload) without_runtime: u64,
    pub(in crate::workload) without_size: u64,
    pub(super) with_command: u64,
    first_without_runtime: u64,
    with_runtime: u64,
    total_runtime_s: f64,
}

impl TaskCounts {
    pub(super) fn add(&mut self, row: &Row) {
        let Some(task) = &row.task else { return };
        if task.lacks_runtime && self.without_runtime == 0 {
            self.first_without_runtime = row.line;
        }
        self.without_runtime += u64::from(task.lacks_runtime);
        self.without_size += u64::from(task.lacks_size);
        self.with_command += u64::from(!task.command.is_empty());
        self.with_runtime += u64::from(!task.lacks_runtime);
        self.total_runtime_s += row.job.runtime.as_secs_f64();
    }

    /// In the record of a run, a task with no estimate is taken to be like the others.
    pub(super) fn defaults(
        &self,
        options: &WorkloadOptions,
        is_record: bool,
    ) -> Result<TaskDefaults, InputError> {
        let mean = (is_record && self.with_runtime > 0)
            .then(|| Delay::from_secs(1).scaled(self.total_runtime_s / self.with_runtime as f64));
        let runtime = options.runtime.or(mean);
        if runtime.is_none() && self.without_runtime > 0 {
            let error = InputError::new(
                format!(
                    "{} of its {} commands have no run time",
                    self.without_runtime,
                    self.without_runtime + self.with_runtime
                ),
                "give an estimate for them, as in --runtime 10min, or for each in a `runtime` column. \
                 If this is a table of jobs, name its columns, as in --columns submit=submit_time",
            );
            return Err(error.at_line(self.first_without_runtime));
        }
        let nodes = options.nodes_per_job.unwrap_or(0);
        Ok(TaskDefaults {
            runtime: runtime.unwrap_or_default(),
            nodes,
            cores: options.cores_per_job.unwrap_or(u64::from(nodes == 0)),
        })
    }
}

/// The ids of the tasks so far. Those that merely count the tasks take no memory.
#[derive(Default)]
pub(super) struct TaskIds {
    counted: u64,
    others: FxHashSet<JobName>,
}

impl TaskIds {
    /// Returns whether it is new.
    pub(super) fn add(&mut self, id: &JobName) -> bool {
        match *id {
            JobName::Number(number) if (1..=self.counted).contains(&number) => false,
            JobName::Number(number) if number == self.counted + 1 && self.others.is_empty() => {
                self.counted = number;
                true
            }
            _ => self.others.insert(id.clone()),
        }
    }
}
