//! A trace as a whole: checked and counted once, then replayed any number of times.

use std::{collections::BTreeMap, path::Path};

use hiersim_base::{
    input::{InputError, Source},
    labels::Labels,
    time::{Delay, Time},
};
use rustc_hash::FxHashSet;

use super::{
    columns::ColumnNames,
    counts::RowCounts,
    dependencies,
    format::Format,
    joining::{RepeatWatch, drop_earlier_rows, drop_repeats, join_components},
    row::{Conventions, ParsedRow, Row, Rows},
    task::{TaskCounts, TaskIds},
    unit_check::UnitCheck,
};
use crate::workload::{MachineSize, job::check_job_count};

/// A trace this short is kept, in about 15 MB, so that a sweep parses it once.
const MOST_ROWS_KEPT: u64 = 50_000;

#[derive(Debug)]
pub(in crate::workload) struct Trace {
    source: Source,
    format: Format,
    columns: ColumnNames,
    pub(super) survey: Survey,
    /// In order of submission. `None` if the file is in that order, and is streamed.
    pub(super) kept: Option<Vec<Row>>,
}

/// What one pass over the file finds.
#[derive(Debug, Default)]
pub(super) struct Survey {
    counts: RowCounts,
    pub(super) notes: Vec<String>,
    pub(super) conventions: Conventions,
    unit_check: UnitCheck,
    /// The earliest and the latest submission.
    range: Option<(Time, Time)>,
    is_dated: bool,
    labels: FxHashSet<Labels>,
    /// Whether rows are out of order, name each other, repeat each other or are parts of one job.
    needs_memory: bool,
    has_dependencies: bool,
    tasks: TaskCounts,
    most_cores: u64,
    pub(super) with_gpus: u64,
    pub(super) with_memory: u64,
    /// The rows of each queue.
    pub(super) queues: BTreeMap<&'static str, u64>,
}

impl Survey {
    fn add(&mut self, row: &Row) -> Result<(), InputError> {
        let submit = row.job.submit;
        if self.range.is_some() && row.is_dated != self.is_dated {
            return Err(InputError::new(
                "some submit times are dates and others are seconds",
                "write them all in one way",
            ));
        }
        let (earliest, latest) = self.range.unwrap_or((submit, submit));
        let (earliest, latest) = (earliest.min(submit), latest.max(submit));
        if latest - earliest > Delay::LONGEST {
            return Err(InputError::new(
                "the submit times span more than the limit of 100 years",
                "check this row's date",
            ));
        }
        self.range = Some((earliest, latest));
        self.is_dated = row.is_dated;
        self.needs_memory |= submit < latest || !row.after.is_empty() || row.component.is_some();
        self.has_dependencies |= !row.after.is_empty() || row.job.is_barrier;
        self.tasks.add(row);
        self.most_cores = self.most_cores.max(row.size.cores);
        self.with_gpus += u64::from(row.size.gpus > 0);
        self.with_memory += u64::from(row.memory.is_some());
        if let Some(queue) = row.job.labels.queue() {
            *self.queues.entry(queue).or_default() += 1;
        }
        self.unit_check.add(row);
        self.labels.insert(row.job.labels);
        self.counts.used += 1;
        for rule in &row.repairs {
            *self.counts.repaired.entry(rule).or_default() += 1;
        }
        check_job_count(self.counts.used)
    }

    /// Also returns the first `most_kept` rows that are used.
    fn take(
        source: &Source,
        format: Format,
        columns: &ColumnNames,
        most_kept: u64,
    ) -> Result<(Survey, Vec<Row>), InputError> {
        let (mut rows, mut survey, mut kept) =
            (format.open(source, columns)?, Survey::default(), Vec::new());
        let (mut repeats, mut ids) = (RepeatWatch::default(), TaskIds::default());
        survey.counts.format = format.name();
        while let Some(parsed) = rows.next_row()? {
            survey.counts.rows += 1;
            match parsed {
                ParsedRow::Skip(rule) => *survey.counts.skipped.entry(rule).or_default() += 1,
                ParsedRow::Use(row) => {
                    survey.add(&row).map_err(|error| error.at_line(row.line))?;
                    survey.needs_memory = survey.needs_memory || repeats.may_be_repeat(&row);
                    if row.task.is_some() && !ids.add(&row.job.name) {
                        if !rows.conventions().is_record {
                            let problem = format!("two tasks have the id `{}`", row.job.name);
                            return Err(InputError::new(problem, "rename one").at_line(row.line));
                        }
                        survey.needs_memory = true;
                    }
                    kept.extend((survey.counts.used <= most_kept).then_some(row));
                }
            }
        }
        survey.notes = rows.notes();
        survey.conventions = rows.conventions();
        survey
            .notes
            .extend(survey.unit_check.check(&survey.conventions)?);
        Ok((survey, kept))
    }

    /// The instant of the file that becomes time 0.
    pub(super) fn origin(&self) -> Time {
        (self.range.filter(|_| self.is_dated)).map_or(Time::ZERO, |(earliest, _)| earliest)
    }
}

impl Trace {
    pub(in crate::workload) fn read(
        source: &Source,
        beginning: &str,
        columns: &ColumnNames,
    ) -> Result<Trace, InputError> {
        Trace::check(source, beginning, columns).map_err(|error| error.in_file(&source.name()))
    }

    fn check(source: &Source, beginning: &str, columns: &ColumnNames) -> Result<Trace, InputError> {
        let format = Format::of(source, beginning, columns)?;
        let most_kept = if format.is_read_whole() {
            u64::MAX
        } else {
            MOST_ROWS_KEPT
        };
        let (mut survey, mut rows) = Survey::take(source, format, columns, most_kept)?;
        if survey.counts.used == 0 {
            return Err(InputError::new(
                format!("there is no job to run in this {}", survey.counts),
                "give a trace with jobs that have a submit time, a run time and a size",
            ));
        }
        if survey.counts.used > most_kept && survey.needs_memory {
            (survey, rows) = Survey::take(source, format, columns, u64::MAX)?;
        }
        let is_whole = rows.len() as u64 == survey.counts.used;
        if is_whole && survey.needs_memory {
            if survey.conventions.is_record {
                drop_earlier_rows(&mut rows, &mut survey.counts);
            }
            drop_repeats(&mut rows, &mut survey.counts);
            join_components(&mut rows, &mut survey.counts);
            rows.sort_by_key(|row| row.job.submit);
            dependencies::resolve(&mut rows)?;
        }
        Ok(Trace {
            source: source.clone(),
            format,
            columns: columns.clone(),
            survey,
            kept: is_whole.then_some(rows),
        })
    }

    pub(in crate::workload) fn source(&self) -> &Source {
        &self.source
    }

    pub(in crate::workload) fn counts(&self) -> &RowCounts {
        &self.survey.counts
    }

    /// Whether its jobspecs ask for any. Those of tasks hold cores for it.
    pub(in crate::workload) fn states_memory(&self) -> bool {
        self.survey.with_memory > 0 && !self.is_campaign()
    }

    pub(in crate::workload) fn is_campaign(&self) -> bool {
        self.survey.conventions.is_campaign
    }

    /// The script reads lists and tables of commands, with no other names for their columns.
    pub(in crate::workload) fn task_file(&self) -> Option<&Path> {
        let is_readable = matches!(self.format, Format::Commands | Format::Native)
            && self.survey.tasks.with_command > 0
            && self.columns == ColumnNames::default();
        match &self.source {
            Source::File(file) if is_readable => Some(file),
            _ => None,
        }
    }

    pub(in crate::workload) fn has_dependencies(&self) -> bool {
        self.survey.has_dependencies
    }

    pub(in crate::workload) fn task_counts(&self) -> &TaskCounts {
        &self.survey.tasks
    }

    /// In no particular order.
    pub(in crate::workload) fn labels(&self) -> Vec<Labels> {
        self.survey.labels.iter().copied().collect()
    }

    /// The machine that was logged, as shorthand, if the log says.
    pub(in crate::workload) fn stated_machine(&self) -> Result<Option<String>, InputError> {
        let (stated, most_cores) = (&self.survey.conventions, self.survey.most_cores);
        let processors = match (stated.processors, stated.nodes) {
            (Some(processors), _) => processors,
            (None, Some(nodes)) if most_cores <= nodes => nodes,
            (None, Some(nodes)) => {
                let problem = format!(
                    "the log states {nodes} nodes but not their size, and a job has {most_cores} processors"
                );
                let remedy = "give --machine, or add `; MaxProcs: N` to the header";
                return Err(InputError::new(problem, remedy).in_file(&self.source.name()));
            }
            (None, None) => return Ok(None),
        };
        let nodes = stated
            .nodes
            .filter(|&nodes| processors.is_multiple_of(nodes));
        let nodes = nodes.unwrap_or(processors);
        Ok(Some(format!("node:{nodes}/core:{}", processors / nodes)))
    }

    /// Refuses memory in a named column that the machine shows to be in another unit than its own.
    pub(super) fn check_memory(&self, machine: &MachineSize) -> Result<(), InputError> {
        let kinds = machine.site.iter().flat_map(|site| site.whole().kinds);
        let most = kinds.map(|kind| kind.size.memory).max().unwrap_or(0);
        (self.survey.unit_check).check_memory(self.columns.heading("memory"), most)
    }

    pub(super) fn leaves_out(&self, ours: &str) -> bool {
        self.columns.leaves_out(ours)
    }

    pub(super) fn open(&self) -> Result<Box<dyn Rows>, InputError> {
        self.format.open(&self.source, &self.columns)
    }
}
