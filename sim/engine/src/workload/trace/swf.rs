//! The Standard Workload Format of the Parallel Workloads Archive.

use std::num::IntErrorKind;

use hiersim_base::{
    input::{
        InputError, LineReader, Source,
        table::{is_endless, length_in},
    },
    time::{Delay, Time},
};
use smallvec::SmallVec;

use super::{
    columns::ColumnNames,
    labeller::Labeller,
    memory::{KILOBYTE, Memory, MemoryUnit, Per},
    row::{CommonFields, Conventions, Identity, ParsedRow, Row, Rows, Rule},
    units::Unit,
};
use crate::workload::{JobName, size::Size};

const FIELDS: usize = 18;
const USUAL_MEMORY: MemoryUnit = MemoryUnit::of(KILOBYTE, Per::Cpu);
const USED_MEMORY: Rule = "no requested memory, so that used";
const ALLOCATED_PROCESSORS: Rule = "no requested processors, so those allocated";
const PART: Rule = "a part of a preempted job";

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with([';', '#']) || line.trim().is_empty()
}

/// Whether the first line that is not a comment has numbers where SWF has its times and size.
pub(super) fn recognises(beginning: &str) -> bool {
    match beginning.split(['\r', '\n']).find(|line| !is_comment(line)) {
        Some(line) => {
            let fields: Vec<_> = line.split_whitespace().collect();
            let is_number =
                |column: &usize| fields[column - 1].replace(',', ".").parse::<f64>().is_ok();
            fields.len() > FIELDS / 2 && [2, 4, 8, 9].iter().all(is_number)
        }
        None => beginning.trim_start().starts_with(';'),
    }
}

/// The lines of a preempted job stand together: a summary of it, or its parts, or both.
pub(super) struct Swf {
    lines: LineReader,
    labeller: Labeller,
    /// The latest job, which further parts may follow, and whether it is made of parts only.
    held: Option<(Row, bool)>,
    /// The header's `MaxProcs` and `MaxNodes`.
    processors: Option<u64>,
    nodes: Option<u64>,
    units: Units,
    counts_cpus: bool,
}

/// Some logs do not keep to those of the format, and `--columns` then says so.
#[derive(Clone, Copy)]
struct Units {
    limit: Option<Delay>,
    memory: MemoryUnit,
}

/// A line of the log.
struct Record {
    parsed: ParsedRow,
    /// If its status says that it is one run of a preempted job: that job, and the run's length.
    part: Option<(JobName, Delay)>,
}

impl Swf {
    pub(super) fn open(source: &Source, names: &ColumnNames) -> Result<Swf, InputError> {
        Ok(Swf {
            lines: source.lines()?,
            labeller: Labeller::default(),
            held: None,
            processors: None,
            nodes: None,
            units: Units {
                limit: names.unit("limit").and_then(Unit::time),
                memory: (names.unit("memory").and_then(Unit::memory)).unwrap_or(USUAL_MEMORY),
            },
            counts_cpus: names.unit("cores") != Some(Unit::Cores),
        })
    }

    fn next_record(&mut self) -> Result<Option<Record>, InputError> {
        loop {
            let number = self.lines.number() + 1;
            let Some(line) = self.lines.next_line()? else {
                return Ok(None);
            };
            if !is_comment(line) {
                let record = read_record(line, number, self.units, &mut self.labeller);
                return record.map(Some).map_err(|error| self.lines.locate(error));
            }
            let stated = |key: &str| {
                let value = line
                    .trim_start_matches([';', ' ', '\t'])
                    .strip_prefix(key)?;
                value
                    .split_whitespace()
                    .next()?
                    .parse()
                    .ok()
                    .filter(|&count| count > 0)
            };
            self.processors = self.processors.or(stated("MaxProcs:"));
            self.nodes = self.nodes.or(stated("MaxNodes:"));
        }
    }
}

impl Rows for Swf {
    fn next_row(&mut self) -> Result<Option<ParsedRow>, InputError> {
        while let Some(Record { parsed, part }) = self.next_record()? {
            let is_part = part.is_some();
            match (&mut self.held, part, parsed) {
                (Some((held, is_parts)), Some((name, length)), _) if held.job.name == name => {
                    if *is_parts {
                        held.job.runtime = (held.job.runtime + length).min(Delay::LONGEST);
                    }
                    return Ok(Some(ParsedRow::Skip(PART)));
                }
                (Some((held, true)), None, ParsedRow::Use(summary))
                    if held.job.name == summary.job.name =>
                {
                    self.held = Some((summary, false));
                    return Ok(Some(ParsedRow::Skip(PART)));
                }
                (_, _, ParsedRow::Use(row)) => {
                    if let Some((earlier, _)) = self.held.replace((row, is_part)) {
                        return Ok(Some(ParsedRow::Use(earlier)));
                    }
                }
                (_, _, skip) => return Ok(Some(skip)),
            }
        }
        Ok(self.held.take().map(|(last, _)| ParsedRow::Use(last)))
    }

    fn notes(&self) -> Vec<String> {
        self.labeller.note().into_iter().collect()
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            nodes: self.nodes,
            processors: self.processors,
            counts_cpus: self.counts_cpus,
            numbers_queues: true,
            limit_without_unit: self.units.limit.is_none().then(String::new),
            ..Conventions::default()
        }
    }
}

/// Logs pad their columns with spaces, which this passes with one comparison each.
fn split_ascii(text: &str) -> SmallVec<[&str; FIELDS]> {
    let (bytes, mut fields, mut end) = (text.as_bytes(), SmallVec::new(), 0);
    while let Some(gap) = bytes[end..].iter().position(|&byte| byte > b' ') {
        let start = end + gap;
        let length = bytes[start..].iter().position(|&byte| byte <= b' ');
        end = length.map_or(bytes.len(), |length| start + length);
        fields.push(&text[start..end]);
    }
    fields
}

fn read_record(
    text: &str,
    line: u64,
    units: Units,
    labeller: &mut Labeller,
) -> Result<Record, InputError> {
    let text = text.split(';').next().unwrap_or(text);
    let fields: SmallVec<[&str; FIELDS]> = if text.is_ascii() {
        split_ascii(text)
    } else {
        text.split_whitespace().collect()
    };
    if fields.len() < FIELDS {
        return Err(InputError::new(
            format!("the row has {} fields, and SWF has {FIELDS}", fields.len()),
            "write -1 for a value that is not known, and begin a comment with `;`",
        ));
    }
    // Columns count from 1, as the format's definition has them.
    let bad = |column: usize, wanted: &str| {
        InputError::new(
            format!(
                "`{}` in column {column} is not {wanted}",
                fields[column - 1]
            ),
            "correct it, or write -1 if it is not known",
        )
    };
    let is_unknown =
        |text: &str| text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite);
    let seconds = |column: usize| match fields[column - 1] {
        text if is_unknown(text) => Ok(None),
        text => Delay::from_decimal(text)
            .map(Some)
            .ok_or_else(|| bad(column, "seconds, up to the limit of 100 years")),
    };
    let processors = |column: usize| match fields[column - 1] {
        text if is_unknown(text) => Ok(0),
        text => text
            .strip_suffix(".0")
            .unwrap_or(text)
            .parse::<u64>()
            .map_err(|cause| match cause.kind() {
                IntErrorKind::PosOverflow => InputError::new(
                    format!("`{text}` in column {column} is too large"),
                    "correct it, or write -1 if it is not known",
                ),
                _ => bad(column, "a whole number"),
            }),
    };
    let limit = match (fields[8], units.limit.unwrap_or(Delay::from_secs(1))) {
        (text, unit) if is_endless(text, unit) => None,
        (text, unit) => {
            length_in(text, unit).map_or_else(|| seconds(9), |limit| Ok(Some(limit)))?
        }
    };
    // Real logs have text here, which says nothing.
    let memory = |column: usize, unit| match fields[column - 1] {
        "-1" => None,
        text => Memory::parse(text, unit).filter(|memory| memory.is_some()),
    };
    let requested_memory = memory(10, units.memory);
    let used_memory = requested_memory.map_or_else(|| memory(7, units.memory), |_| None);
    let requested = processors(8)?;
    let label = |column: usize| {
        Some(fields[column - 1])
            .filter(|text| !is_unknown(text))
            .unwrap_or("")
    };
    let (submit, runtime) = (seconds(2)?.map(|submit| Time::ZERO + submit), seconds(4)?);
    let common = CommonFields {
        id: fields[0],
        submit,
        start: (submit.zip(Delay::from_decimal(fields[2]))).map(|(submit, wait)| submit + wait),
        runtime,
        limit,
        size: Size::of_cores(if requested > 0 {
            requested
        } else {
            processors(5)?
        }),
        labels: labeller.labels(label(14), label(12), label(15)),
        line,
    };
    Ok(Record {
        part: matches!(fields[10], "2" | "3" | "4")
            .then(|| (JobName::new(fields[0]), runtime.unwrap_or_default())),
        parsed: common.into_row(|row| {
            row.memory = requested_memory.or(used_memory).unwrap_or_default();
            if !is_unknown(fields[0]) {
                row.identity = Identity::Unique;
            }
            row.repairs.extend(used_memory.map(|_| USED_MEMORY));
            row.repairs
                .extend((requested == 0).then_some(ALLOCATED_PROCESSORS));
        }),
    })
}
