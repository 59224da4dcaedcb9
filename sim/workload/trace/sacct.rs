//! The tables of Slurm's `sacct`, and flux-fiction's CSV, which has the same columns.

use std::cell::OnceCell;

use super::{
    columns::ColumnNames,
    labeller::Labeller,
    realign::Layout,
    row::{Essentials, Rows, Rule, Verdict},
    slurm::{self, Trackable, gres_gpus, is_word},
};
use crate::{
    input::{
        InputError,
        table::{Column, Instant, Table, clock_length, is_missing},
    },
    labels::Labels,
    time::{Delay, Time},
    workload::size::Size,
};

/// The columns that tell these tables from a native one. The first two are the surest.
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
/// Those of ours that `--columns` may name here.
const RENAMED: [&str; 11] = [
    "job_id", "submit", "start", "end", "limit", "nodes", "cores", "gpus", "class", "user", "queue",
];
const RECIPE: &str = "save the log with `sacct -P -X -o JobID,Submit,Eligible,Start,Elapsed,Timelimit,State,NNodes,NCPUS,AllocTRES`";

const STEP: Rule = "a step of a job";
const INCOMPLETE: Rule = "fewer fields than the header";
const TANGLED: Rule = "`|` inside a field, and no single way to read the row";
const REALIGNED: Rule = "`|` inside a field";
const REJOINED: Rule = "a line break inside a field";
const CUT_RESOURCES: Rule = "TRES or GRES cut short by `+`, so GPUs may be missing";

pub(super) struct Sacct {
    table: Table,
    layout: Layout,
    id: Column,
    submit: Column,
    eligible: Option<Column>,
    start: Option<Column>,
    end: Option<Column>,
    elapsed: Option<Column>,
    elapsed_seconds: Option<Column>,
    limit: Option<Column>,
    limit_minutes: Option<Column>,
    nodes: Option<Column>,
    cores: Option<Column>,
    gpus: Option<Column>,
    /// What was allocated, and what was requested.
    trackable: [Option<Column>; 2],
    generic: [Option<Column>; 2],
    state: Option<Column>,
    node_list: Option<Column>,
    /// The job's name, its user and its partition.
    labels: [Option<Column>; 3],
    labeller: Labeller,
    has_float_ids: OnceCell<bool>,
    has_row: bool,
}

/// Without `--noconvert`, Slurm shortens 1536 to `1.50K`.
fn kibi(text: &str) -> Option<u64> {
    match text.strip_suffix('K')?.parse() {
        Ok(kibi @ 0.0..1e9) => Some(f64::round(kibi * 1024.0) as u64),
        _ => None,
    }
}

impl Sacct {
    pub(super) fn new(table: Table, names: &ColumnNames) -> Result<Sacct, InputError> {
        names.check_among(&RENAMED, "sacct traces")?;
        let table = match table.delimiter() {
            '|' => table.without_quoting()?,
            _ => table,
        };
        let find = |ours, usual: &[&str]| names.find(&table, ours, usual);
        let lacks = |name| table.lacks_so(name, RECIPE);
        let sacct = Sacct {
            id: find("job_id", &["JobID", "JobIDRaw"])?.ok_or_else(|| lacks("JobID"))?,
            submit: find("submit", &["Submit"])?.ok_or_else(|| lacks("Submit"))?,
            eligible: table.column(&["Eligible"])?,
            start: find("start", &["Start"])?,
            end: find("end", &["End"])?,
            elapsed: table.column(&["Elapsed"])?,
            elapsed_seconds: table.column(&["ElapsedRaw"])?,
            limit: find("limit", &["Timelimit"])?,
            // A fixed width cuts the heading too.
            limit_minutes: table.column(&["TimelimitRaw", "TimelimitR"])?,
            nodes: find("nodes", &["NNodes", "AllocNodes", "ReqNodes"])?,
            cores: find("cores", &["NCPUS", "AllocCPUS", "ReqCPUS"])?,
            gpus: find("gpus", &["NGPUS"])?,
            trackable: [table.column(&["AllocTRES"])?, table.column(&["ReqTRES"])?],
            generic: [table.column(&["AllocGRES"])?, table.column(&["ReqGRES"])?],
            state: table.column(&["State"])?,
            node_list: table.column(&["NodeList"])?,
            labels: [
                find("class", &["JobName"])?,
                find("user", &["User", "UID"])?,
                find("queue", &["Partition"])?,
            ],
            layout: Layout::of(&table)?,
            labeller: Labeller::default(),
            has_float_ids: OnceCell::new(),
            has_row: false,
            table,
        };
        let runtime = sacct.elapsed.or(sacct.elapsed_seconds);
        if runtime.or(sacct.start.and(sacct.end)).is_none() {
            return Err(sacct.table.lacks_so("Elapsed", RECIPE));
        }
        if sacct.nodes.or(sacct.cores).is_none() && sacct.trackable == [None; 2] {
            return Err(sacct.table.lacks_so("NCPUS", RECIPE));
        }
        Ok(sacct)
    }

    fn date(&self, column: Option<Column>) -> Result<Option<Time>, InputError> {
        Ok(self.table.instant(column)?.map(Instant::time))
    }

    fn is_cut(&self, column: impl Into<Option<Column>>) -> bool {
        self.table.is_fixed_width() && self.table.text(column).ends_with('+')
    }

    fn refuse_cut(&self, column: Column) -> InputError {
        let remedy =
            "save the log with `sacct -P`, or widen the column, as in -o JobID%30,AllocTRES%80";
        self.table.refuse(column, "is cut short", remedy)
    }

    /// Slurm means minutes by a bare number, and a spreadsheet days, so neither is assumed.
    fn clock(&self, column: Column) -> Result<Option<Delay>, InputError> {
        let text = self.table.text(column);
        if text.eq_ignore_ascii_case("INVALID") || is_word(text, "Partition_Limit") {
            return Ok(None);
        }
        if self.is_cut(column) {
            // `14-00:00:+` has lost only its seconds, and a limit has none.
            let kept = text.trim_end_matches(['+', ':']);
            let has_minutes = kept.contains('-')
                && kept
                    .split(':')
                    .nth(1)
                    .is_some_and(|minutes| minutes.len() == 2);
            let length = clock_length(kept).filter(|_| has_minutes);
            return length.map(Some).ok_or_else(|| self.refuse_cut(column));
        }
        if (text.replace(',', ".").parse()).is_ok_and(|number: f64| number > 0.0) {
            return Err(self
                .table
                .refuse(column, "has no unit", "write it as [D-]HH:MM:SS"));
        }
        self.table.length(Some(column))
    }

    fn runtime(&self) -> Result<Option<Delay>, InputError> {
        match (self.elapsed, self.elapsed_seconds) {
            (Some(column), seconds) if seconds.is_none() || !self.is_cut(column) => {
                self.clock(column)
            }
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
            None if is_word(self.table.text(self.limit_minutes), "Partition_Limit") => Ok(None),
            None => Ok((self.table.count(self.limit_minutes)?)
                .map(|minutes| Delay::from_secs(60).times(minutes).min(Delay::LONGEST))),
        }
    }

    fn count(&self, column: Option<Column>) -> Result<u64, InputError> {
        match kibi(self.table.text(column)) {
            Some(count) => Ok(count),
            None => Ok(self.table.count(column)?.unwrap_or(0)),
        }
    }

    /// The first of the two lists that the row has, without an entry that is cut short.
    fn list(&self, columns: [Option<Column>; 2]) -> (&str, Option<Column>) {
        let mut stated = columns.into_iter().flatten();
        let column = stated.find(|&column| !is_missing(self.table.text(column)));
        let text = self.table.text(column);
        match self.is_cut(column) {
            true => (text.rsplit_once(',').map_or("", |(whole, _)| whole), column),
            false => (text, None),
        }
    }

    /// Also tells whether GPUs may have been cut off.
    fn size(&self) -> Result<(Size, bool), InputError> {
        let (mut trackable, (list, cut)) = (Trackable::default(), self.list(self.trackable));
        for (name, count) in list.split(',').filter_map(|entry| entry.split_once('=')) {
            if let Some(count) = count.trim().parse().ok().or_else(|| kibi(count)) {
                trackable.add(name.trim(), count);
            }
        }
        let or = |stated: u64, listed: u64| if stated > 0 { stated } else { listed };
        let nodes = or(self.count(self.nodes)?, trackable.nodes);
        let cores = or(self.count(self.cores)?, trackable.cores);
        if let (Some(column), 0) = (cut, cores) {
            return Err(self.refuse_cut(column));
        }
        let (generic, generic_cut) = self.list(self.generic);
        let gpus = match self.gpus {
            Some(_) => self.count(self.gpus)?,
            None => or(trackable.gpus(), gres_gpus(generic, nodes)),
        };
        let size = Size {
            nodes,
            cores,
            gpus,
            ..Size::default()
        };
        Ok((
            size,
            self.gpus.is_none() && gpus == 0 && cut.or(generic_cut).is_some(),
        ))
    }

    /// Whether every id ends in `.0`, as after a spreadsheet or pandas. Otherwise that is a step.
    fn has_float_ids(&self) -> Result<bool, InputError> {
        if let Some(&known) = self.has_float_ids.get() {
            return Ok(known);
        }
        let (mut table, mut all) = (self.table.reopen()?, true);
        while all && table.advance()? {
            all = table.text(self.id).ends_with(".0");
        }
        Ok(*self.has_float_ids.get_or_init(|| all))
    }

    /// `None` for a step.
    fn id(&self) -> Result<Option<&str>, InputError> {
        let text = self.table.text(self.id);
        match text.split_once('.') {
            Some((id, "0")) if self.has_float_ids()? => Ok(Some(id)),
            Some(_) => Ok(None),
            None if !self.is_cut(self.id) => Ok(Some(text)),
            // The dot of a step may have been cut off. A step has no user, partition or limit.
            None => match self.labels[1].or(self.labels[2]).or(self.limit) {
                Some(column) => Ok((!self.table.text(column).is_empty()).then_some(text)),
                None => Err(self.refuse_cut(self.id)),
            },
        }
    }

    fn read_row(&mut self, repairs: [Option<Rule>; 2]) -> Result<Verdict, InputError> {
        let [class, user, queue] = self.labels.map(|column| self.table.text(column));
        let labels = match self.id()? {
            Some(_) => self.labeller.labels(class, user, queue),
            None => return Ok(Verdict::Skip(STEP)),
        };
        self.read_job(labels, repairs)
    }

    fn read_job(&self, labels: Labels, repairs: [Option<Rule>; 2]) -> Result<Verdict, InputError> {
        let (table, runtime) = (&self.table, self.runtime()?);
        let node_list = self.node_list.map(|column| table.text(column));
        let has_start = self.start.is_none() || !is_missing(table.text(self.start));
        if let Some(rule) = slurm::unplayable(table.text(self.state), node_list, has_start, runtime)
        {
            return Ok(Verdict::Skip(rule));
        }
        let id = self.id()?.unwrap_or_default();
        let (id, component) = (id.split_once('+'))
            .and_then(|(id, offset)| Some((id, Some(offset.parse().ok()?))))
            .unwrap_or((id, None));
        let (size, may_lack_gpus) = self.size()?;
        let job = Essentials {
            id,
            submit: self.date(Some(self.submit))?,
            start: self.date(self.start).ok().flatten(),
            runtime,
            limit: self.limit()?,
            size,
            labels,
            line: table.line(),
        };
        Ok(slurm::judge(
            job,
            self.date(self.eligible)?,
            component,
            |row| {
                row.repairs.extend(repairs.into_iter().flatten());
                row.repairs.extend(may_lack_gpus.then_some(CUT_RESOURCES));
            },
        ))
    }

    /// With `--delimiter=,` nothing tells the commas of a TRES or a node list from delimiters.
    fn check_width(&self) -> Result<(), InputError> {
        self.table.check_width().map_err(|error| match self.table.surplus() {
            Some(_) => {
                let remedy = "a value holds the delimiter: save the log with `sacct -P` and no --delimiter, or put quotes round such values";
                self.table.locate(InputError::new(error.problem(), remedy))
            }
            None => error,
        })
    }
}

impl Rows for Sacct {
    fn next_row(&mut self) -> Result<Option<Verdict>, InputError> {
        while self.table.advance()? {
            // Only Slurm's `-P` leaves delimiters and line breaks unquoted.
            if self.table.delimiter() != '|' {
                self.check_width()?;
                return self.read_row([None; 2]).map(Some);
            }
            let mut rejoined = None;
            while self.table.surplus().is_none()
                && self.layout.ends_in_free_text(&self.table)
                && self.table.join_next_line()?
            {
                rejoined = Some(REJOINED);
            }
            let verdict = match self.table.surplus() {
                None if self.has_row && self.layout.continues_last_column(&self.table) => continue,
                None => Verdict::Skip(INCOMPLETE),
                Some(0) => self.read_row([rejoined, None])?,
                Some(surplus) => match self.layout.realign(&mut self.table, surplus) {
                    true => self.read_row([rejoined, Some(REALIGNED)])?,
                    false => Verdict::Skip(TANGLED),
                },
            };
            self.has_row = true;
            return Ok(Some(verdict));
        }
        Ok(None)
    }

    fn notes(&self) -> Vec<String> {
        self.labeller.note().into_iter().collect()
    }
}
