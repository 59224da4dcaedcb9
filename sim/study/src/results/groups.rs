//! `groups.csv`: the jobs of each run by their class, user, queue or size.

use std::collections::BTreeMap;

use hiersim_base::{input::named_enum, time::Time};
use hiersim_engine::simulator::{Field, JobRecord, Tally};

use super::{NamedCells, RunResult, table::rounded};

pub const GROUPS: &str = "groups.csv";

/// What the jobs of a run are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupBy {
    /// Their class in the workload.
    Class,
    /// Who submitted them.
    User,
    /// The queue or partition that they went to.
    Queue,
    /// By cores: 1, 2, 3 to 4, 5 to 8 and so on.
    Size,
}
named_enum!(GroupBy, "grouping", { Class => "class", User => "user", Queue => "queue", Size => "size" });

macro_rules! job_group {
    ($(#[doc = $doc:literal] $field:ident: $type:ty,)+) => {
        /// The jobs of one run that have one label, or are of about one size: a row of `groups.csv`.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct JobGroup {
            /// What the jobs were grouped by.
            pub by: GroupBy,
            /// Empty for the jobs that lack the label.
            pub name: String,
            $(#[doc = $doc] pub $field: $type,)+
        }

        impl JobGroup {
            pub(super) fn cells(&self) -> NamedCells {
                let mut row = NamedCells::default();
                row.push("group_by", self.by);
                row.push("group", &self.name);
                $(row.push(stringify!($field), self.$field.value());)+
                row
            }

            pub(super) fn from_cells(row: &NamedCells) -> Option<JobGroup> {
                Some(JobGroup {
                    by: row.get("group_by")?.parse().ok()?,
                    name: row.get("group")?.to_owned(),
                    $($field: row.field(stringify!($field))?,)+
                })
            }
        }
    };
}

job_group! {
    /// The sum of the next five.
    jobs: u64,
    /// Ran to their end.
    completed: u64,
    /// At their limit, or by the failure of a node.
    killed: u64,
    /// Could never start.
    rejected: u64,
    /// By their user.
    cancelled: u64,
    /// Running or waiting at the deadline.
    unfinished: u64,
    /// Over those that started, as is all that follows. `None` if none did.
    mean_wait_s: Option<f64>,
    /// The median wait.
    p50_wait_s: Option<f64>,
    /// The 95th percentile of the waits.
    p95_wait_s: Option<f64>,
    /// The longest wait.
    max_wait_s: Option<f64>,
    /// The mean of `max(1, (wait + run) / max(run, 10 s))`.
    mean_bounded_slowdown: Option<f64>,
    /// Their cores times their run times.
    core_s: f64,
    /// When the last of them ended.
    last_finish_s: Option<f64>,
}

impl JobGroup {
    pub(crate) fn new(
        by: GroupBy,
        name: String,
        tally: &Tally,
        last_finish: Option<Time>,
    ) -> JobGroup {
        JobGroup {
            by,
            name,
            jobs: tally.jobs,
            completed: tally.completed,
            killed: tally.killed,
            rejected: tally.rejected,
            cancelled: tally.cancelled,
            unfinished: tally.unfinished,
            mean_wait_s: tally.waits.mean().map(rounded),
            p50_wait_s: tally.waits.quantile(0.5).map(rounded),
            p95_wait_s: tally.waits.quantile(0.95).map(rounded),
            max_wait_s: tally.waits.longest().map(rounded),
            mean_bounded_slowdown: tally.mean_slowdown().map(rounded),
            core_s: rounded(tally.core_seconds),
            last_finish_s: last_finish.map(|time| rounded(time.as_secs_f64())),
        }
    }
}

pub(super) struct Grouper {
    by: GroupBy,
    /// By the most cores of a size, or by label. Each has the last finish of a job that started.
    groups: BTreeMap<(u64, &'static str), (Tally, Option<Time>)>,
}

impl Grouper {
    pub(super) fn new(by: GroupBy) -> Grouper {
        Grouper {
            by,
            groups: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, job: &JobRecord) {
        let key = match self.by {
            GroupBy::Class => (0, job.labels.class().unwrap_or_default()),
            GroupBy::User => (0, job.labels.user().unwrap_or_default()),
            GroupBy::Queue => (0, job.labels.queue().unwrap_or_default()),
            GroupBy::Size => (u64::from(job.cores).next_power_of_two(), ""),
        };
        let (tally, last_finish) = self.groups.entry(key).or_default();
        let run = job.start.map(|start| (start, job.end));
        tally.add(job.state, job.submit, run, job.cores);
        *last_finish = run.map(|(_, end)| end).max(*last_finish);
    }

    pub(super) fn finish(self) -> Vec<JobGroup> {
        let mut groups = Vec::new();
        for ((most_cores, label), (tally, last_finish)) in self.groups {
            let name = match most_cores {
                0 => label.to_owned(),
                1 | 2 => most_cores.to_string(),
                // A spreadsheet would take `5-8` for a date.
                _ => format!("{} to {most_cores}", most_cores / 2 + 1),
            };
            groups.push(JobGroup::new(self.by, name, &tally, last_finish));
        }
        groups
    }
}

/// The rows of `groups.csv` for one run.
pub(super) fn group_rows(run: &RunResult) -> impl Iterator<Item = NamedCells> {
    run.groups.iter().map(|group| {
        let mut row = NamedCells::default();
        row.push("run", run.run);
        row.0.extend(group.cells().0);
        row
    })
}
