//! Slurm's `sacct -P`, and flux-fiction's CSV, which has the same columns.

use super::{
    realign::Layout,
    row::{Essentials, NEVER_STARTED, NOT_FINISHED, Rows, Rule, Verdict},
};
use crate::{
    input::{
        InputError,
        table::{Column, Instant, Table, is_missing},
    },
    time::{Delay, Time},
    workload::size::Size,
};

/// The columns that tell these tables from a native one.
pub(super) const COLUMNS: [&str; 9] = [
    "Elapsed",
    "ElapsedRaw",
    "Timelimit",
    "NNodes",
    "NCPUS",
    "AllocCPUS",
    "JobIDRaw",
    "JobName",
    "State",
];

const STEP: Rule = "a step of a job";
const INCOMPLETE: Rule = "fewer fields than the header";
const TANGLED: Rule = "`|` inside a field, and no single way to read the row";
const REALIGNED: Rule = "`|` inside a field";

const UNFINISHED_STATES: [&str; 4] = ["RUNNING", "SUSPENDED", "CONFIGURING", "STOPPED"];
/// 1973. A smaller number is more likely a spreadsheet's count of days than seconds since 1970.
const EARLIEST_TIMESTAMP: Time = Time::from_secs(100_000_000);

pub(super) struct Sacct {
    table: Table,
    layout: Layout,
    id: Column,
    submit: Column,
    start: Option<Column>,
    end: Option<Column>,
    elapsed: Option<Column>,
    elapsed_seconds: Option<Column>,
    limit: Option<Column>,
    limit_minutes: Option<Column>,
    nodes: Option<Column>,
    cores: Option<Column>,
    gpus: Option<Column>,
    trackable: Option<Column>,
    state: Option<Column>,
    node_list: Option<Column>,
}

impl Sacct {
    pub(super) fn new(table: Table) -> Result<Sacct, InputError> {
        let sacct = Sacct {
            layout: Layout::of(&table)?,
            id: table.require(&["JobID", "JobIDRaw"])?,
            submit: table.require(&["Submit"])?,
            start: table.column(&["Start"])?,
            end: table.column(&["End"])?,
            elapsed: table.column(&["Elapsed"])?,
            elapsed_seconds: table.column(&["ElapsedRaw"])?,
            limit: table.column(&["Timelimit"])?,
            limit_minutes: table.column(&["TimelimitRaw"])?,
            nodes: table.column(&["NNodes", "AllocNodes", "ReqNodes"])?,
            cores: table.column(&["NCPUS", "AllocCPUS", "ReqCPUS"])?,
            gpus: table.column(&["NGPUS"])?,
            trackable: table.column(&["AllocTRES", "ReqTRES"])?,
            state: table.column(&["State"])?,
            node_list: table.column(&["NodeList"])?,
            table,
        };
        if (sacct
            .elapsed
            .or(sacct.elapsed_seconds)
            .or(sacct.start.and(sacct.end)))
        .is_none()
        {
            return Err(sacct.table.lacks("Elapsed"));
        }
        if sacct.nodes.or(sacct.cores).is_none() {
            return Err(sacct.table.lacks("NCPUS"));
        }
        Ok(sacct)
    }

    fn date(&self, column: Option<Column>) -> Result<Option<Time>, InputError> {
        match (column, self.table.instant(column)?) {
            (Some(column), Some(Instant::Seconds(time))) if time < EARLIEST_TIMESTAMP => {
                let remedy = "write it as 2024-01-31T13:00:00, or as seconds since 1970";
                Err(self.table.refuse(column, "is not a date", remedy))
            }
            (_, Some(Instant::Seconds(time) | Instant::Date(time))) => Ok(Some(time)),
            (_, None) => Ok(None),
        }
    }

    /// Slurm means minutes by a bare number, and a spreadsheet days, so neither is assumed.
    fn clock(&self, column: Column) -> Result<Option<Delay>, InputError> {
        let text = self.table.text(column);
        if text.eq_ignore_ascii_case("INVALID") {
            return Ok(None);
        }
        if text
            .replace(',', ".")
            .parse()
            .is_ok_and(|number: f64| number > 0.0)
        {
            return Err(self
                .table
                .refuse(column, "has no unit", "write it as [D-]HH:MM:SS"));
        }
        self.table.length(Some(column))
    }

    fn runtime(&self) -> Result<Option<Delay>, InputError> {
        match (self.elapsed, self.elapsed_seconds) {
            (Some(column), _) => self.clock(column),
            (_, Some(column)) => self.table.length(Some(column)),
            _ => {
                let times = self.date(self.start)?.zip(self.date(self.end)?);
                Ok(times
                    .filter(|(start, end)| start <= end)
                    .map(|(start, end)| end - start))
            }
        }
    }

    fn limit(&self) -> Result<Option<Delay>, InputError> {
        match self.limit {
            Some(column) => self.clock(column),
            None => Ok((self.table.count(self.limit_minutes)?)
                .map(|minutes| Delay::from_secs(60).times(minutes).min(Delay::LONGEST))),
        }
    }

    /// Without `--noconvert`, Slurm shortens 1536 to `1.50K`.
    fn count(&self, column: Option<Column>) -> Result<u64, InputError> {
        match self
            .table
            .text(column)
            .strip_suffix('K')
            .map(str::parse::<f64>)
        {
            Some(Ok(kibi @ 0.0..1e9)) => Ok((kibi * 1024.0).round() as u64),
            _ => Ok(self.table.count(column)?.unwrap_or(0)),
        }
    }

    fn gpus(&self) -> Result<u64, InputError> {
        if self.gpus.is_some() {
            return self.count(self.gpus);
        }
        // `gres/gpu=2` is the total, which entries such as `gres/gpu:a100=2` repeat by model.
        let (mut total, mut by_model) = (None, 0_u64);
        for entry in self.table.text(self.trackable).split(',') {
            match entry
                .split_once('=')
                .map(|(name, count)| (name.trim(), count.parse()))
            {
                Some(("gres/gpu", Ok(count))) => total = Some(count),
                Some((name, Ok(count))) if name.starts_with("gres/gpu:") => {
                    by_model = by_model.saturating_add(count);
                }
                _ => {}
            }
        }
        Ok(total.unwrap_or(by_model))
    }

    fn read_row(&self, is_realigned: bool) -> Result<Verdict, InputError> {
        let table = &self.table;
        let id = match table.text(self.id).split_once('.') {
            None => table.text(self.id),
            // A step has no limit of its own, so this is an id that was saved as a float.
            Some((id, "0")) if !table.text(self.limit).is_empty() => id,
            Some(_) => return Ok(Verdict::Skip(STEP)),
        };
        let state = table.text(self.state).to_uppercase();
        let runtime = self.runtime()?;
        // Slurm dates the start of a job that was cancelled in the queue to its cancellation.
        let was_cancelled_waiting = match self.node_list {
            Some(column) => table.text(column).eq_ignore_ascii_case("None assigned"),
            None => state.starts_with("CANCELLED") && runtime == Some(Delay::ZERO),
        };
        let has_no_start = self.start.is_some() && is_missing(table.text(self.start));
        if state == "PENDING" || was_cancelled_waiting || has_no_start {
            return Ok(Verdict::Skip(NEVER_STARTED));
        }
        if UNFINISHED_STATES.contains(&state.as_str()) {
            return Ok(Verdict::Skip(NOT_FINISHED));
        }
        let essentials = Essentials {
            id,
            submit: self.date(Some(self.submit))?,
            runtime,
            limit: self.limit()?,
            size: Size {
                nodes: self.count(self.nodes)?,
                cores: self.count(self.cores)?,
                gpus: self.gpus()?,
                ..Size::default()
            },
            line: table.line(),
        };
        Ok(essentials.judge(|row| {
            row.is_dated = true;
            row.repairs.extend(is_realigned.then_some(REALIGNED));
        }))
    }
}

impl Rows for Sacct {
    fn next_row(&mut self) -> Result<Option<Verdict>, InputError> {
        if !self.table.advance()? {
            return Ok(None);
        }
        // Only Slurm itself leaves delimiters and line breaks unquoted.
        if self.table.delimiter() != '|' {
            self.table.check_width()?;
            return self.read_row(false).map(Some);
        }
        Ok(Some(match self.table.surplus() {
            None => Verdict::Skip(INCOMPLETE),
            Some(0) => self.read_row(false)?,
            Some(surplus) => match self.layout.realign(&mut self.table, surplus) {
                true => self.read_row(true)?,
                false => Verdict::Skip(TANGLED),
            },
        }))
    }
}
