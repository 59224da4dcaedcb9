//! Writes jobs as a native CSV trace or as SWF, one row at a time.

use std::{collections::BTreeSet, fmt::Display};

use hiersim_base::{
    input::{named_enum, table::escape_formula},
    time::{Delay, Time},
};

use super::{Job, JobName, Jobs, MachineSize, trace::NATIVE_COLUMNS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Csv,
    Swf,
}
named_enum!(ExportFormat, "workload format", { Csv => "csv", Swf => "swf" });

pub struct Exporter {
    format: ExportFormat,
    machine: MachineSize,
    rows: u64,
    losses: BTreeSet<&'static str>,
}

impl Exporter {
    pub fn new(format: ExportFormat, machine: &MachineSize) -> Exporter {
        Exporter {
            format,
            machine: machine.clone(),
            rows: 0,
            losses: BTreeSet::new(),
        }
    }

    pub fn header(&self, jobs: &Jobs) -> String {
        let MachineSize { nodes, cores, .. } = self.machine;
        match self.format {
            ExportFormat::Csv if jobs.has_commands() => NATIVE_COLUMNS.join(",") + ",command\n",
            ExportFormat::Csv => NATIVE_COLUMNS.join(",") + "\n",
            ExportFormat::Swf => {
                format!("; Version: 2.2\n; MaxNodes: {nodes}\n; MaxProcs: {cores}\n")
            }
        }
    }

    /// The line for the job that came last from `jobs`.
    pub fn row(&mut self, job: &Job, jobs: &Jobs) -> String {
        self.rows += 1;
        if jobs.jobspec(job.jobspec).file.is_some() {
            self.losses
                .insert("the structure and constraints of jobspec files");
        }
        if !jobs.jobspec(job.jobspec).components.is_empty() {
            self.losses.insert("the components of heterogeneous jobs");
        }
        match self.format {
            ExportFormat::Csv => csv_row(job, jobs, &self.machine),
            ExportFormat::Swf => self.swf_row(job, jobs),
        }
    }

    /// What the rows so far had that the format cannot say.
    pub fn losses(&self) -> Option<String> {
        let losses: Vec<_> = self.losses.iter().copied().collect();
        (!losses.is_empty()).then(|| {
            format!(
                "the {} output leaves out {}",
                self.format,
                losses.join(", ")
            )
        })
    }

    fn swf_row(&mut self, job: &Job, jobs: &Jobs) -> String {
        const SECOND: u64 = Delay::from_secs(1).as_nanos();
        let size = jobs.jobspecs().size(job.jobspec);
        let times = [
            job.submit - Time::ZERO,
            job.runtime,
            job.limit.unwrap_or_default(),
        ];
        let labels = [job.labels.user(), job.labels.class(), job.labels.queue()];
        let features = [
            (
                "fractions of a second",
                times.iter().any(|time| time.as_nanos() % SECOND > 0),
            ),
            (
                "ids that are not numbers",
                matches!(job.name, JobName::Text(_)),
            ),
            ("node counts", size.nodes > 0),
            ("commands", jobs.has_commands()),
            ("GPUs", size.gpus > 0),
            ("memory", size.memory > 0),
            ("demands", !size.demands.is_empty()),
            ("urgencies", job.urgency != super::DEFAULT_URGENCY),
            ("dependencies", !job.after.is_empty()),
            ("barriers", job.is_barrier),
            ("cancellations", job.cancel.is_some()),
            (
                "classes, users and queues that are not numbers",
                labels
                    .iter()
                    .flatten()
                    .any(|name| name.parse::<u64>().is_err()),
            ),
        ];
        self.losses.extend(
            features
                .iter()
                .filter(|(_, is_used)| *is_used)
                .map(|(name, _)| name),
        );
        let id = match job.name {
            JobName::Number(number) => number,
            JobName::Text(_) => self.rows,
        };
        // Lengths round up, so that a short job does not vanish and a limit stays a limit.
        let seconds = |length: Delay| length.as_nanos().div_ceil(SECOND);
        let (submit, runtime) = (job.submit.whole_secs(), seconds(job.runtime));
        let limit = job.limit.map_or(-1, |limit| seconds(limit) as i64);
        let cores = size.cores_on(&self.machine).ceil();
        let [user, class, queue] = labels.map(|name| {
            name.filter(|name| name.parse::<u64>().is_ok())
                .unwrap_or("-1")
        });
        format!(
            "{id} {submit} -1 {runtime} {cores} -1 -1 {cores} {limit} -1 -1 {user} -1 {class} {queue} -1 -1 -1\n"
        )
    }
}

fn csv_row(job: &Job, jobs: &Jobs, machine: &MachineSize) -> String {
    fn optional(value: Option<impl Display>) -> String {
        value.map_or_else(String::new, |value| value.to_string())
    }
    let amount = |amount: u64| optional((amount > 0).then_some(amount));
    let size = jobs.jobspecs().size(job.jobspec);
    // A task may hold more than it states, and what it holds depends on the machine.
    let task = jobs.last_task();
    let ([nodes, cores, gpus], memory) = match task.map(|task| task.size) {
        Some(stated) => (
            [stated.nodes, stated.cores, stated.gpus],
            (stated.bytes > 0).then(|| stated.bytes as f64 / machine.memory_unit as f64),
        ),
        None => (
            [size.nodes, size.cores, size.gpus],
            jobs.jobspecs().memory(job.jobspec),
        ),
    };
    let after: Vec<_> = job
        .after
        .iter()
        .map(|&ordinal| optional(jobs.name_of(ordinal)))
        .collect();
    let demands: Vec<_> = size
        .demands
        .iter()
        .map(|(name, amount)| format!("{name}={amount}"))
        .collect();
    let cells: [String; NATIVE_COLUMNS.len()] = [
        quoted(job.name.to_string()),
        job.submit.to_string(),
        job.runtime.to_string(),
        optional(job.limit),
        amount(nodes),
        amount(cores),
        amount(gpus),
        optional(memory),
        job.urgency.to_string(),
        quoted(after.join(" ")),
        amount(job.is_barrier.into()),
        optional(job.cancel),
        quoted(demands.join(" ")),
        quoted(optional(job.labels.class())),
        quoted(optional(job.labels.user())),
        quoted(optional(job.labels.queue())),
    ];
    let command = task.map(|task| format!(",{}", quoted(task.command.to_string())));
    cells.join(",") + &command.unwrap_or_default() + "\n"
}

pub(super) fn quoted(text: String) -> String {
    let text = escape_formula(&text).into_owned();
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
