//! The native CSV trace.

use std::sync::Arc;

use super::row::{Essentials, Rows, Rule, Verdict};
use crate::{
    input::{
        InputError,
        table::{Column, Instant, Table, is_missing},
    },
    time::Time,
    workload::{DEFAULT_URGENCY, JobName, job::HIGHEST_URGENCY, size::Size},
};

/// In the order that they are written.
pub(in crate::workload) const COLUMNS: [&str; 13] = [
    "job_id", "submit", "runtime", "limit", "nodes", "cores", "gpus", "memory", "urgency", "after",
    "barrier", "cancel", "demands",
];

const TOTALS: Rule = "a row of totals";
const ONE_CORE: Rule = "no size column, so one core";
const EARLY_CANCEL: Rule = "cancelled before submission, so at submission";

pub(super) struct Native {
    table: Table,
    id: Column,
    submit: Option<Column>,
    runtime: Option<Column>,
    limit: Option<Column>,
    nodes: Option<Column>,
    cores: Option<Column>,
    gpus: Option<Column>,
    memory: Option<Column>,
    urgency: Option<Column>,
    after: Option<Column>,
    barrier: Option<Column>,
    cancel: Option<Column>,
    demands: Option<Column>,
    notes: Vec<String>,
}

impl Native {
    pub(super) fn new(table: Table) -> Result<Native, InputError> {
        let id = table.require(&["job_id"])?;
        let mut used = vec![
            id,
            table.require(&["submit"])?,
            table.require(&["runtime"])?,
        ];
        let mut column = |names: &[&str]| table.column(names).inspect(|found| used.extend(found));
        Ok(Native {
            id,
            submit: column(&["submit"])?,
            runtime: column(&["runtime"])?,
            limit: column(&["limit", "estimate"])?,
            nodes: column(&["nodes"])?,
            cores: column(&["cores", "procs"])?,
            gpus: column(&["gpus"])?,
            memory: column(&["memory"])?,
            urgency: column(&["urgency"])?,
            after: column(&["after"])?,
            barrier: column(&["barrier"])?,
            cancel: column(&["cancel"])?,
            demands: column(&["demands"])?,
            notes: table.ignored(&used, &COLUMNS),
            table,
        })
    }

    /// The words of a cell that holds a list.
    fn words(&self, column: Option<Column>) -> impl Iterator<Item = &str> {
        let text = Some(self.table.text(column)).filter(|text| !is_missing(text));
        text.unwrap_or("")
            .split([' ', ',', ';'])
            .filter(|word| !word.is_empty())
    }

    fn demands(&self) -> Result<Vec<(Arc<str>, u64)>, InputError> {
        let Some(column) = self.demands else {
            return Ok(Vec::new());
        };
        let mut demands: Vec<(Arc<str>, u64)> = Vec::new();
        for word in self.words(self.demands) {
            match word
                .split_once('=')
                .map(|(name, amount)| (name, amount.parse()))
            {
                Some((name, Ok(amount))) if demands.iter().all(|(known, _)| **known != *name) => {
                    demands.push((name.into(), amount));
                }
                _ => {
                    let remedy = "name each subsystem once, as in `power=450 pfs1bw=2000`";
                    return Err(self
                        .table
                        .refuse(column, "is not a list of demands", remedy));
                }
            }
        }
        Ok(demands)
    }

    fn urgency(&self) -> Result<u8, InputError> {
        match (self.urgency, self.table.count(self.urgency)?) {
            (Some(column), Some(urgency)) if urgency > HIGHEST_URGENCY.into() => Err(self
                .table
                .refuse(column, "is over the highest urgency", "give 0 to 31")),
            (_, urgency) => Ok(urgency.map_or(DEFAULT_URGENCY, |urgency| urgency as u8)),
        }
    }

    fn is_barrier(&self) -> Result<bool, InputError> {
        let text = self.table.text(self.barrier);
        let is_among = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        match self.barrier {
            Some(_) if is_among(["1", "1.0", "true", "yes"]) => Ok(true),
            Some(column) if !is_missing(text) && !is_among(["0", "0.0", "false", "no"]) => {
                Err(self
                    .table
                    .refuse(column, "is neither true nor false", "write 1 or 0"))
            }
            _ => Ok(false),
        }
    }

    fn cancel(&self, is_dated: bool) -> Result<Option<Time>, InputError> {
        match (self.cancel, self.table.instant(self.cancel)?) {
            (_, Some(Instant::Date(time))) if is_dated => Ok(Some(time)),
            (_, Some(Instant::Seconds(time))) if !is_dated => Ok(Some(time)),
            (Some(column), Some(_)) => {
                let remedy = "write both as dates, or both as seconds";
                Err(self
                    .table
                    .refuse(column, "is not written as `submit` is", remedy))
            }
            _ => Ok(None),
        }
    }
}

impl Rows for Native {
    fn next_row(&mut self) -> Result<Option<Verdict>, InputError> {
        if !self.table.advance()? {
            return Ok(None);
        }
        let table = &self.table;
        table.check_width()?;
        if ["total", "totals", "sum"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(table.text(self.id)))
        {
            return Ok(Some(Verdict::Skip(TOTALS)));
        }
        let (submit, is_dated) = match table.instant(self.submit)? {
            Some(Instant::Date(time)) => (Some(time), true),
            Some(Instant::Seconds(time)) => (Some(time), false),
            None => (None, false),
        };
        let count = |column| table.count(column).map(Option::unwrap_or_default);
        let has_size = self.nodes.or(self.cores).is_some();
        let essentials = Essentials {
            id: table.text(self.id),
            submit,
            runtime: table.length(self.runtime)?,
            limit: table.length(self.limit)?,
            size: Size {
                nodes: count(self.nodes)?,
                cores: if has_size { count(self.cores)? } else { 1 },
                gpus: count(self.gpus)?,
                memory: count(self.memory)?,
                demands: self.demands()?,
            },
            line: table.line(),
        };
        let (urgency, is_barrier) = (self.urgency()?, self.is_barrier()?);
        let cancel = submit.map_or(Ok(None), |_| self.cancel(is_dated))?;
        Ok(Some(essentials.judge(|row| {
            (row.job.urgency, row.job.is_barrier, row.is_dated) = (urgency, is_barrier, is_dated);
            row.job.cancel = cancel.map(|cancel| cancel.max(row.job.submit));
            row.after = self.words(self.after).map(JobName::new).collect();
            row.repairs
                .extend((row.job.cancel != cancel).then_some(EARLY_CANCEL));
            row.repairs.extend((!has_size).then_some(ONE_CORE));
        })))
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }
}
