//! The tables of Slurm's `sacct`, and flux-fiction's CSV, which has the same columns.

use std::{cell::OnceCell, num::IntErrorKind};

use hiersim_base::{
    input::{
        InputError,
        table::{Column, Instant, Table, clock_length, is_endless, is_missing},
    },
    labels::Labels,
    time::{Delay, Time},
};

use super::{
    columns::ColumnNames,
    labeller::Labeller,
    memory::{MEGABYTE, Memory, MemoryUnit, Per},
    realign::Layout,
    row::{CommonFields, Conventions, Identity, ParsedRow, Rows, Rule},
    slurm::{self, Trackable, gres_gpus, is_word},
    units::Unit,
};
use crate::workload::size::Size;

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
const RENAMED: [&str; 13] = [
    "job_id",
    "submit",
    "start",
    "end",
    "suspended",
    "limit",
    "nodes",
    "cores",
    "gpus",
    "memory",
    "class",
    "user",
    "queue",
];
const WITH_UNITS: [&str; 7] = [
    "submit",
    "start",
    "end",
    "suspended",
    "limit",
    "cores",
    "memory",
];
const RECIPE: &str = "save the log with `sacct -P -X -o JobID,Partition,Submit,Eligible,Start,Elapsed,Timelimit,State,NNodes,NCPUS,AllocTRES`";

const STEP: Rule = "a step of a job";
const INCOMPLETE: Rule = "fewer fields than the header";
const TANGLED: Rule = "`|` inside a field, and no single way to read the row";
const REALIGNED: Rule = "`|` inside a field";
const REJOINED: Rule = "a line break inside a field";
pub(super) const CUT_GPUS: Rule = "TRES or GRES cut short by `+`, so GPUs may be missing";
pub(super) const CUT_MEMORY: Rule = "TRES or ReqMem cut short by `+`, so memory may be missing";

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
    suspended: Option<Column>,
    limit: Option<Column>,
    limit_minutes: Option<Column>,
    nodes: Option<Column>,
    cores: Option<Column>,
    gpus: Option<Column>,
    memory: Option<Column>,
    memory_unit: MemoryUnit,
    /// Whether `--columns` named it, so that it goes before the TRES.
    is_memory_named: bool,
    counts_cpus: bool,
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
        names.check_among(&RENAMED, &WITH_UNITS, "sacct traces")?;
        let mut table = match table.delimiter() {
            '|' => table.without_quoting()?,
            _ => table,
        };
        let mut time = |ours, usual| names.find_with_unit(&mut table, ours, &[usual]);
        let (submit, start) = (time("submit", "Submit")?, time("start", "Start")?);
        let (end, suspended) = (time("end", "End")?, time("suspended", "Suspended")?);
        let limit = time("limit", "Timelimit")?;
        let memory_unit = names
            .unit("memory")
            .and_then(Unit::memory)
            .unwrap_or_default();
        let find = |ours, usual: &[&str]| names.find(&table, ours, usual);
        let lacks = |name| table.lacks_so(name, RECIPE);
        let sacct = Sacct {
            id: find("job_id", &["JobID", "JobIDRaw"])?.ok_or_else(|| lacks("JobID"))?,
            submit: submit.ok_or_else(|| lacks("Submit"))?,
            eligible: table.column(&["Eligible"])?,
            start,
            end,
            suspended,
            elapsed: table.column(&["Elapsed"])?,
            elapsed_seconds: table.column(&["ElapsedRaw"])?,
            limit,
            // A fixed width cuts the heading too.
            limit_minutes: table.column(&["TimelimitRaw", "TimelimitR"])?,
            nodes: find("nodes", &["NNodes", "AllocNodes", "ReqNodes"])?,
            cores: find("cores", &["NCPUS", "AllocCPUS", "ReqCPUS"])?,
            gpus: find("gpus", &["NGPUS"])?,
            memory: find("memory", &["ReqMem"])?,
            memory_unit: MemoryUnit::of(memory_unit.bytes.unwrap_or(MEGABYTE), memory_unit.per),
            is_memory_named: names.names("memory"),
            counts_cpus: names.unit("cores") != Some(Unit::Cores),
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
        let is_bare = (text.replace(',', ".").parse()).is_ok_and(|number: f64| number > 0.0);
        if is_bare && self.table.time_unit(column).is_none() {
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
                // Slurm has already taken this out of `Elapsed`.
                let suspended = self.suspended.map(|column| self.clock(column));
                let suspended = suspended.transpose()?.flatten().unwrap_or_default();
                let times = self.date(self.start)?.zip(self.date(self.end)?);
                Ok(times
                    .filter(|(start, end)| start <= end)
                    .map(|(start, end)| (end - start).saturating_sub(suspended)))
            }
        }
    }

    fn limit(&self) -> Result<Option<Delay>, InputError> {
        const MINUTE: Delay = Delay::from_secs(60);
        let column = self.limit.or(self.limit_minutes);
        let text = self.table.text(column);
        match self.limit {
            _ if is_word(text, "Partition_Limit") || text == "INVALID" => Ok(None),
            Some(column) if self.table.time_unit(column).is_some() => self.table.limit(self.limit),
            _ if is_endless(text, MINUTE) => Ok(None),
            Some(column) => self.clock(column),
            None => Ok((self.table.count(column)?).map(|minutes| MINUTE.times(minutes))),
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
        if self.is_cut(column) {
            (text.rsplit_once(',').map_or("", |(whole, _)| whole), column)
        } else {
            (text, None)
        }
    }

    fn trackable(&self, list: &str) -> Result<Trackable, InputError> {
        let mut trackable = Trackable::default();
        for (name, amount) in list.split(',').filter_map(|entry| entry.split_once('=')) {
            let (name, amount) = (name.trim(), amount.trim());
            if name == "mem" {
                let unit = MemoryUnit::of(MEGABYTE, Per::Job);
                trackable.memory = Memory::parse(amount, unit).unwrap_or_default();
                continue;
            }
            let is_read = ["cpu", "node"].contains(&name) || name.starts_with("gres/gpu");
            match amount.parse::<u64>() {
                Ok(count) => trackable.add(name, count),
                Err(cause) if is_read && *cause.kind() == IntErrorKind::PosOverflow => {
                    let problem = format!("`{name}={amount}` in the TRES is too large");
                    return Err(self.table.locate(InputError::new(problem, "correct it")));
                }
                Err(_) => trackable.add(name, kibi(amount).unwrap_or(0)),
            }
        }
        Ok(trackable)
    }

    /// `ReqMem`, or the column that was named. Slurm has written `0?` and `16?` for one that is
    /// not known.
    fn stated_memory(&self) -> Result<Memory, InputError> {
        if self.is_cut(self.memory) || self.table.text(self.memory).ends_with('?') {
            return Ok(Memory::default());
        }
        Memory::read(&self.table, self.memory, self.memory_unit)
    }

    /// Also gives the rules that say what may have been cut off.
    fn size(&self) -> Result<(Size, Memory, [Option<Rule>; 2]), InputError> {
        let (list, cut) = self.list(self.trackable);
        let trackable = self.trackable(list)?;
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
        let memory = if trackable.memory.is_some() && !self.is_memory_named {
            trackable.memory
        } else {
            self.stated_memory()?
        };
        let size = Size {
            nodes,
            cores,
            gpus,
            ..Size::default()
        };
        let may_lack_gpus = self.gpus.is_none() && gpus == 0 && cut.or(generic_cut).is_some();
        let may_lack_memory = !memory.is_some()
            && (self.is_cut(self.memory) || cut.is_some() && self.memory.is_none());
        let cuts = [
            may_lack_gpus.then_some(CUT_GPUS),
            may_lack_memory.then_some(CUT_MEMORY),
        ];
        Ok((size, memory, cuts))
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

    fn read_row(&mut self, repairs: [Option<Rule>; 2]) -> Result<ParsedRow, InputError> {
        let [class, user, queue] = self.labels.map(|column| self.table.text(column));
        let labels = match self.id()? {
            Some(_) => self.labeller.labels(class, user, queue),
            None => return Ok(ParsedRow::Skip(STEP)),
        };
        self.read_job(labels, repairs)
    }

    fn read_job(
        &self,
        labels: Labels,
        repairs: [Option<Rule>; 2],
    ) -> Result<ParsedRow, InputError> {
        let (table, runtime) = (&self.table, self.runtime()?);
        let node_list = self.node_list.map(|column| table.text(column));
        let (submit, start) = (self.date(Some(self.submit))?, self.date(self.start));
        let is_unset = |start: &Option<Time>| {
            start.is_none_or(|start| start == Time::ZERO && submit > Some(start))
        };
        let has_start = self.start.is_none() || !start.as_ref().is_ok_and(is_unset);
        if let Some(rule) = slurm::unplayable(table.text(self.state), node_list, has_start, runtime)
        {
            return Ok(ParsedRow::Skip(rule));
        }
        let id = self.id()?.unwrap_or_default();
        let (id, component) = (id.split_once('+'))
            .and_then(|(id, offset)| Some((id, Some(offset.parse().ok()?))))
            .unwrap_or((id, None));
        let (size, memory, cuts) = self.size()?;
        let job = CommonFields {
            id,
            submit,
            start: start.ok().flatten(),
            runtime,
            limit: self.limit()?,
            size,
            labels,
            line: table.line(),
        };
        Ok(slurm::into_row(
            job,
            self.date(self.eligible)?,
            component,
            node_list,
            |row| {
                row.memory = memory;
                if self.is_cut(self.id) {
                    row.identity = Identity::Unknown;
                }
                row.repairs.extend(repairs.into_iter().flatten());
                row.repairs.extend(cuts.into_iter().flatten());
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
    fn next_row(&mut self) -> Result<Option<ParsedRow>, InputError> {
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
            let parsed = match self.table.surplus() {
                None if self.has_row && self.layout.continues_last_column(&self.table) => continue,
                None => ParsedRow::Skip(INCOMPLETE),
                Some(0) => self.read_row([rejoined, None])?,
                Some(surplus) => {
                    if self.layout.realign(&mut self.table, surplus) {
                        self.read_row([rejoined, Some(REALIGNED)])?
                    } else {
                        ParsedRow::Skip(TANGLED)
                    }
                }
            };
            self.has_row = true;
            return Ok(Some(parsed));
        }
        Ok(None)
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            counts_cpus: self.counts_cpus,
            submit_without_unit: (self.table.time_unit(self.submit).is_none()).then(String::new),
            ..Conventions::default()
        }
    }

    fn notes(&self) -> Vec<String> {
        self.labeller.note().into_iter().collect()
    }
}
