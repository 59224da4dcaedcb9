//! The native CSV trace, and tables that differ from it only in the names of their columns.

use std::{num::IntErrorKind, sync::Arc};

use hiersim_base::{
    input::{
        InputError,
        table::{Column, Instant, Table, is_missing, unescape_formula},
    },
    time::{Delay, Time},
};

use super::{
    columns::{self, ColumnNames},
    labeller::Labeller,
    memory::{Memory, MemoryUnit},
    row::{CommonFields, Conventions, Identity, NEVER_STARTED, ParsedRow, Row, Rows, Rule},
    task_table::TaskTable,
    units::Unit,
};
use crate::workload::{DEFAULT_URGENCY, JobName, job::HIGHEST_URGENCY, size::Size};

/// The columns that tell Batsim's `jobs.csv`, and so ours, from other tables.
pub(super) const BATSIM_COLUMNS: [&str; 2] = ["submission_time", "execution_time"];

const TOTALS: Rule = "a row of totals";
const ONE_CORE: Rule = "no size column, so one core";
const EARLY_CANCEL: Rule = "cancelled before submission, so at submission";

pub(super) struct Native {
    table: Table,
    id: Option<Column>,
    submit: Option<Column>,
    start: Option<Column>,
    end: Option<Column>,
    runtime: Option<Column>,
    suspended: Option<Column>,
    limit: Option<Column>,
    nodes: Option<Column>,
    cores: Option<Column>,
    gpus: Option<Column>,
    memory: Option<Column>,
    memory_unit: MemoryUnit,
    urgency: Option<Column>,
    after: Option<Column>,
    barrier: Option<Column>,
    cancel: Option<Column>,
    demands: Option<Column>,
    /// The class, the user and the queue.
    labels: [Option<Column>; 3],
    /// Batsim's, which says that a job was rejected.
    final_state: Option<Column>,
    tasks: Option<TaskTable>,
    identity: Identity,
    conventions: Conventions,
    labeller: Labeller,
    notes: Vec<String>,
}

impl Native {
    pub(super) fn new(table: Table, names: &ColumnNames) -> Result<Native, InputError> {
        let mut native = Native::with_synonyms(table, names, |ours| match ours {
            "limit" => &["estimate"],
            "cores" => &["procs"],
            "queue" => &["partition"],
            "suspended" => &["time_suspended"],
            _ => &[],
        })?;
        let table = &native.table;
        native.tasks = TaskTable::of(table, names, native.id.is_some())?;
        native.notes = table.ignored(&table.used(), &columns::ours());
        if let Some(tasks) = &native.tasks {
            native.conventions.is_campaign = true;
            native.conventions.is_record = tasks.is_record();
        } else {
            native.check_columns(names)?;
        }
        // What `workload gen` wrote is in seconds, whatever its values.
        let is_ours = native.conventions.is_record
            || (table.headings().filter(|&name| name != "command")).eq(columns::WRITTEN);
        let without_unit =
            |ours| (!is_ours && names.unit(ours).is_none()).then(|| names.heading(ours).to_owned());
        native.conventions.limit_without_unit = without_unit("limit");
        native.conventions.submit_without_unit = without_unit("submit");
        native.conventions.lists_submissions = !names.leaves_out("queue")
            && (native.tasks.is_some() || !names.renames_any() && native.labels[2].is_none());
        native.identity = Identity::Shared;
        // Our own trace and a data set have many columns that nobody expects to be read.
        if native.conventions.is_record {
            native.notes.clear();
        } else if names.renames_any() && native.notes.len() > 1 {
            let used = table.used();
            let headings = table.headings().enumerate();
            let ignored =
                headings.filter(|&(at, name)| !name.is_empty() && !used.contains(&Column(at)));
            let ignored: Vec<_> = ignored.map(|(_, name)| name).collect();
            native.notes = vec![format!("these columns are ignored: {}", ignored.join(", "))];
        }
        Ok(native)
    }

    /// For a table that is not of tasks.
    fn check_columns(&self, names: &ColumnNames) -> Result<(), InputError> {
        // In a log, one of the columns that are ignored probably has the times of submission.
        let is_all_at_once =
            self.start.is_none() && (self.after.is_some() || self.notes.is_empty());
        let required = [
            ("submit", self.submit.is_some() || is_all_at_once),
            (
                "runtime",
                self.runtime.or(self.start.and(self.end)).is_some(),
            ),
            // Some data sets have removed their ids.
            ("job_id", self.id.is_some() || names.renames_any()),
        ];
        match required.iter().find(|(_, is_there)| !is_there) {
            Some((ours, _)) => {
                let remedy =
                    format!("add it, or say which column it is with --columns {ours}=NAME");
                Err(self.table.lacks_so(ours, &remedy))
            }
            None => Ok(()),
        }
    }

    /// Why the present row is no job, if that shows before it is read.
    fn skips(&self) -> Option<Rule> {
        let (table, tasks) = (&self.table, self.tasks.as_ref());
        let is_total = (["total", "totals", "sum"].iter())
            .any(|word| word.eq_ignore_ascii_case(table.text(self.id)))
            && self.words(self.after).next().is_none()
            && !tasks.is_some_and(|tasks| tasks.has_command(table));
        (is_total.then_some(TOTALS)).or_else(|| tasks?.skips(table))
    }

    pub(super) fn of_batsim(table: Table, names: &ColumnNames) -> Result<Native, InputError> {
        let mut native = Native::with_synonyms(table, names, |ours| match ours {
            "submit" => &["submission_time"],
            "start" => &["starting_time"],
            "runtime" => &["execution_time"],
            "limit" => &["requested_time"],
            // Early releases wrote the second.
            "cores" => &[
                "requested_number_of_resources",
                "requested_number_of_processors",
            ],
            "class" => &["profile"],
            _ => &[],
        })?;
        native.final_state = native.table.column(&["final_state"])?;
        Ok(native)
    }

    fn with_synonyms(
        mut table: Table,
        names: &ColumnNames,
        synonyms: fn(&str) -> &'static [&'static str],
    ) -> Result<Native, InputError> {
        let mut column = |ours: &str| {
            names.find_with_unit(&mut table, ours, &[&[ours], synonyms(ours)].concat())
        };
        Ok(Native {
            id: column("job_id")?,
            submit: column("submit")?,
            start: column("start")?,
            end: column("end")?,
            runtime: column("runtime")?,
            suspended: column("suspended")?,
            limit: column("limit")?,
            nodes: column("nodes")?,
            cores: column("cores")?,
            gpus: column("gpus")?,
            memory: column("memory")?,
            urgency: column("urgency")?,
            after: column("after")?,
            barrier: column("barrier")?,
            cancel: column("cancel")?,
            demands: column("demands")?,
            labels: [column("class")?, column("user")?, column("queue")?],
            memory_unit: (names.unit("memory").and_then(Unit::memory)).unwrap_or_default(),
            final_state: None,
            tasks: None,
            identity: Identity::Unknown,
            conventions: Conventions {
                counts_cpus: names.unit("cores") == Some(Unit::Cpus),
                ..Conventions::default()
            },
            labeller: Labeller::default(),
            notes: Vec::new(),
            table,
        })
    }

    /// Time that the job was suspended is part of the time from its start to its end, and of a
    /// stated run time only if it is that.
    fn runtime(&self) -> Result<Option<Delay>, InputError> {
        let suspended = self.table.length(self.suspended)?.unwrap_or_default();
        if self.runtime.is_none() {
            return Ok(self.span()?.map(|span| span.saturating_sub(suspended)));
        }
        let stated = self.table.length(self.runtime)?;
        if suspended > Delay::ZERO && stated == self.span()? {
            return Ok(stated.map(|span| span.saturating_sub(suspended)));
        }
        Ok(stated)
    }

    fn span(&self) -> Result<Option<Delay>, InputError> {
        let times = (self.table.instant(self.start)?).zip(self.table.instant(self.end)?);
        let times = times.map(|(start, end)| (start.time(), end.time()));
        Ok(times
            .filter(|(start, end)| start <= end)
            .map(|(start, end)| end - start))
    }

    /// Whether it was given no start, or a start of 0 that is before its submission.
    fn never_started(&self, submit: Option<Time>) -> Result<bool, InputError> {
        let table = &self.table;
        if self.final_state.is_some() {
            let is_unstarted = self.start.is_some() && is_missing(table.text(self.start));
            return Ok(is_unstarted || table.text(self.final_state) == "REJECTED");
        } else if self.runtime.is_some() {
            return Ok(false);
        }
        let start = table.instant(self.start)?.map(Instant::time);
        Ok(start == Some(Time::ZERO) && submit > start)
    }

    /// The simulation does not need it, so one that cannot be read is merely unknown.
    fn start(&self, is_dated: bool) -> Option<Time> {
        let start = self.table.instant(self.start).ok()??;
        (matches!(start, Instant::Date(_)) == is_dated).then(|| start.time())
    }

    /// The words of a cell that holds a list.
    fn words(&self, column: Option<Column>) -> impl Iterator<Item = &str> {
        let text = Some(self.table.text(column)).filter(|text| !is_missing(text));
        unescape_formula(text.unwrap_or(""))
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
                .map(|(name, amount)| (name, amount.parse::<u64>()))
            {
                Some((name, Ok(amount))) if demands.iter().all(|(known, _)| **known != *name) => {
                    demands.push((name.into(), amount));
                }
                Some((_, Err(cause))) if *cause.kind() == IntErrorKind::PosOverflow => {
                    return Err(self
                        .table
                        .refuse(column, "is too large", "give a smaller amount"));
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
    fn next_row(&mut self) -> Result<Option<ParsedRow>, InputError> {
        if !self.table.advance()? {
            return Ok(None);
        }
        let table = &self.table;
        if let Some(rule) = self.skips() {
            return Ok(Some(ParsedRow::Skip(rule)));
        }
        table.check_width()?;
        let number = self.tasks.as_mut().and_then(TaskTable::next_number);
        let [class, user, queue] = self
            .labels
            .map(|column| unescape_formula(table.text(column)));
        let labels = self.labeller.labels(class, user, queue);
        let (submit, is_dated) = match table.instant(self.submit)? {
            Some(Instant::Date(time)) => (Some(time), true),
            Some(Instant::Seconds(time)) => (Some(time), false),
            None => (self.submit.is_none().then_some(Time::ZERO), false),
        };
        if self.tasks.is_none() && self.never_started(submit)? {
            return Ok(Some(ParsedRow::Skip(NEVER_STARTED)));
        }
        let count = |column| table.count(column).map(Option::unwrap_or_default);
        let has_size = self.nodes.or(self.cores).is_some() || self.tasks.is_some();
        let fields = CommonFields {
            id: (number.as_deref()).unwrap_or(unescape_formula(table.text(self.id))),
            submit,
            start: self.start(is_dated),
            runtime: self.runtime()?,
            labels,
            limit: table.limit(self.limit)?,
            size: Size {
                nodes: count(self.nodes)?,
                cores: if has_size { count(self.cores)? } else { 1 },
                gpus: count(self.gpus)?,
                memory: 0,
                demands: self.demands()?,
            },
            line: table.line(),
        };
        let (urgency, is_barrier) = (self.urgency()?, self.is_barrier()?);
        let memory = Memory::read(table, self.memory, self.memory_unit)?;
        let cancel = submit.map_or(Ok(None), |_| self.cancel(is_dated))?;
        let finish = |row: &mut Row| {
            (row.job.urgency, row.job.is_barrier, row.is_dated) = (urgency, is_barrier, is_dated);
            (row.memory, row.identity) = (memory, self.identity);
            row.job.cancel = cancel.map(|cancel| cancel.max(row.job.submit));
            row.after = self.words(self.after).map(JobName::new).collect();
            row.repairs
                .extend((row.job.cancel != cancel).then_some(EARLY_CANCEL));
            row.repairs.extend((!has_size).then_some(ONE_CORE));
        };
        match &self.tasks {
            Some(tasks) => tasks.row(table, fields, finish).map(Some),
            None => Ok(Some(fields.into_row(finish))),
        }
    }

    fn conventions(&self) -> Conventions {
        self.conventions.clone()
    }

    fn notes(&self) -> Vec<String> {
        self.notes
            .iter()
            .cloned()
            .chain(self.labeller.note())
            .collect()
    }
}
