//! `groups.csv`: the jobs of each run by their class, user, queue or size.

use std::{collections::BTreeMap, path::Path};

use hiersim_base::{input::named_enum, time::Time};
use hiersim_engine::simulator::{JobRecord, Tally};
use serde::{Deserialize, Serialize};

use super::{
    Row, WriteError,
    table::{decimal, write_rows},
};

pub const GROUPS: &str = "groups.csv";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupBy {
    Class,
    User,
    Queue,
    /// By cores: 1, 2, 3 to 4, 5 to 8 and so on.
    Size,
}
named_enum!(GroupBy, "grouping", { Class => "class", User => "user", Queue => "queue", Size => "size" });

/// The jobs of one run that have one label, or are of about one size.
#[derive(Deserialize, Serialize)]
pub struct JobGroup {
    /// Empty for the jobs that lack the label.
    pub name: String,
    pub jobs: u64,
    pub mean_wait_s: Option<f64>,
    /// Its cells of `groups.csv`.
    pub(super) row: Row,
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
            let mut row = Row::default();
            row.push("group_by", self.by);
            row.push("group", &name);
            for (column, count) in [
                ("jobs", tally.jobs),
                ("completed", tally.completed),
                ("killed", tally.killed),
                ("rejected", tally.rejected),
                ("cancelled", tally.cancelled),
                ("unfinished", tally.unfinished),
            ] {
                row.push(column, count);
            }
            for (column, number) in [
                ("mean_wait_s", tally.waits.mean()),
                ("p50_wait_s", tally.waits.quantile(0.5)),
                ("p95_wait_s", tally.waits.quantile(0.95)),
                ("max_wait_s", tally.waits.longest()),
                ("mean_bounded_slowdown", tally.mean_slowdown()),
                ("core_s", Some(tally.core_seconds)),
                ("last_finish_s", last_finish.map(Time::as_secs_f64)),
            ] {
                row.push(column, decimal(number));
            }
            groups.push(JobGroup {
                name,
                jobs: tally.jobs,
                // As the table has it, which survives the journal to the last digit.
                mean_wait_s: decimal(tally.waits.mean()).parse().ok(),
                row,
            });
        }
        groups
    }
}

/// Takes each group with the number of its run. Without any, it writes nothing.
pub(super) fn write_groups<'a>(
    folder: &Path,
    groups: impl Iterator<Item = (usize, &'a JobGroup)>,
) -> Result<(), WriteError> {
    let numbered = |(run, group): (usize, &JobGroup)| {
        let mut row = Row::default();
        row.push("run", run);
        (group.row.cells()).for_each(|(column, value)| row.push(column, value));
        row
    };
    let mut rows = groups.map(numbered).peekable();
    if rows.peek().is_none() {
        return Ok(());
    }
    write_rows(&folder.join(GROUPS), rows)
}
