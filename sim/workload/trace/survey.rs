//! A trace as a whole: checked and counted once, then replayed any number of times.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    columns::ColumnNames,
    counts::RowCounts,
    format::Format,
    row::{Row, Rows, Rule, Verdict},
};
use crate::{
    input::{InputError, Source},
    labels::Labels,
    time::{Delay, Time},
    workload::job::check_job_count,
};

const COMPONENT: Rule = "a component of a heterogeneous job, so added to its first";

/// A trace this short is kept, in about 12 MB, so that a sweep parses it once.
const MOST_ROWS_KEPT: u64 = 50_000;

/// The years 2000 to 2049, as a spreadsheet numbers their days.
const SPREADSHEET_DAYS: Range<Time> = Time::from_secs(36_526)..Time::from_secs(54_789);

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
    stated_cores: Option<u64>,
    /// The earliest and the latest submission.
    range: Option<(Time, Time)>,
    is_dated: bool,
    labels: FxHashSet<Labels>,
    /// Whether rows are out of order, name each other or are parts of one job.
    needs_memory: bool,
    pub(super) with_gpus: u64,
    pub(super) with_memory: u64,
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
        self.with_gpus += u64::from(row.size.gpus > 0);
        self.with_memory += u64::from(row.size.memory > 0);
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
        survey.counts.format = format.name();
        while let Some(verdict) = rows.next_row()? {
            survey.counts.rows += 1;
            match verdict {
                Verdict::Skip(rule) => *survey.counts.skipped.entry(rule).or_default() += 1,
                Verdict::Use(row) => {
                    survey.add(&row).map_err(|error| error.at_line(row.line))?;
                    kept.extend((survey.counts.used <= most_kept).then_some(row));
                }
            }
        }
        survey.notes = rows.notes();
        survey.stated_cores = rows.stated_cores();
        if format.is_table()
            && survey.range.is_some_and(|(first, last)| {
                SPREADSHEET_DAYS.contains(&first) && SPREADSHEET_DAYS.contains(&last)
            })
        {
            survey.notes.push("`submit` is read as seconds, but looks like a spreadsheet's day numbers; if it is, save it as dates".to_owned());
        }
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
            join_components(&mut rows, &mut survey.counts);
            rows.sort_by_key(|row| row.job.submit);
            resolve_dependencies(&mut rows)?;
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

    /// In no particular order.
    pub(in crate::workload) fn labels(&self) -> Vec<Labels> {
        self.survey.labels.iter().copied().collect()
    }

    /// The size of the machine that was logged, if the log says.
    pub(in crate::workload) fn stated_cores(&self) -> Option<u64> {
        self.survey.stated_cores
    }

    pub(super) fn open(&self) -> Result<Box<dyn Rows>, InputError> {
        self.format.open(&self.source, &self.columns)
    }
}

/// The components of a heterogeneous job start together, so they become one job of their total size
/// that lasts as long as the longest. A component that comes again begins a requeued run.
fn join_components(rows: &mut Vec<Row>, counts: &mut RowCounts) {
    let mut open: FxHashMap<_, (usize, Vec<u32>)> = FxHashMap::default();
    let mut joined: Vec<Row> = Vec::with_capacity(rows.len());
    for row in rows.drain(..) {
        let Some(component) = row.component else {
            joined.push(row);
            continue;
        };
        let known = open.get_mut(&row.job.name);
        let Some((at, components)) = known.filter(|(_, seen)| !seen.contains(&component)) else {
            open.insert(row.job.name.clone(), (joined.len(), vec![component]));
            joined.push(row);
            continue;
        };
        components.push(component);
        let Row { job, size, .. } = &mut joined[*at];
        size.nodes = size.nodes.saturating_add(row.size.nodes);
        size.cores = size.cores.saturating_add(row.size.cores);
        size.gpus = size.gpus.saturating_add(row.size.gpus);
        job.runtime = job.runtime.max(row.job.runtime);
        job.limit = job.limit.zip(row.job.limit).map(|(a, b)| a.max(b));
        counts.used -= 1;
        *counts.skipped.entry(COMPONENT).or_default() += 1;
        for rule in &row.repairs {
            counts.repaired.entry(rule).and_modify(|count| *count -= 1);
        }
    }
    counts.repaired.retain(|_, count| *count > 0);
    *rows = joined;
}

/// An id that several earlier jobs share means the latest of them.
fn resolve_dependencies(rows: &mut [Row]) -> Result<(), InputError> {
    if rows.iter().all(|row| row.after.is_empty()) {
        return Ok(());
    }
    let mut ordinals = FxHashMap::default();
    for (row, ordinal) in rows.iter_mut().zip(0..) {
        for name in std::mem::take(&mut row.after) {
            let Some(&earlier) = ordinals.get(&name) else {
                let error = InputError::new(
                    format!(
                        "job {} comes after `{name}`, which is not an earlier job",
                        row.job.name
                    ),
                    "name a job that is submitted sooner, or at the same time in a row above",
                );
                return Err(error.at_line(row.line));
            };
            row.job.after.push(earlier);
        }
        ordinals.insert(row.job.name.clone(), ordinal);
    }
    Ok(())
}
