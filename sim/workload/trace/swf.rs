//! The Standard Workload Format of the Parallel Workloads Archive.

use smallvec::SmallVec;

use super::row::{Essentials, Rows, Rule, Verdict};
use crate::{
    input::{InputError, Lines, Source},
    time::{Delay, Time},
    workload::size::Size,
};

const FIELDS: usize = 18;
const ALLOCATED_PROCESSORS: Rule = "no requested processors, so those allocated";

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with([';', '#']) || line.trim().is_empty()
}

/// Whether the first line that is not a comment is a row of numbers.
pub(super) fn recognises(beginning: &str) -> bool {
    match beginning.split(['\r', '\n']).find(|line| !is_comment(line)) {
        Some(line) => {
            let mut fields = line.split_whitespace();
            fields.clone().count() > FIELDS / 2
                && fields.all(|field| field.replace(',', ".").parse::<f64>().is_ok())
        }
        None => beginning.trim_start().starts_with(';'),
    }
}

pub(super) struct Swf(Lines);

impl Swf {
    pub(super) fn open(source: &Source) -> Result<Swf, InputError> {
        source.lines().map(Swf)
    }
}

impl Rows for Swf {
    fn next_row(&mut self) -> Result<Option<Verdict>, InputError> {
        loop {
            let number = self.0.number() + 1;
            let verdict = match self.0.next_line()? {
                None => return Ok(None),
                Some(line) if is_comment(&line) => continue,
                Some(line) => read_row(&line, number),
            };
            return verdict.map(Some).map_err(|error| self.0.locate(error));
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

fn read_row(text: &str, line: u64) -> Result<Verdict, InputError> {
    let text = text.split(';').next().unwrap_or(text);
    let fields: SmallVec<[&str; FIELDS]> = match text.is_ascii() {
        true => split_ascii(text),
        false => text.split_whitespace().collect(),
    };
    if fields.len() != FIELDS {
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
            .parse()
            .map_err(|_| bad(column, "a whole number")),
    };
    let requested = processors(8)?;
    let essentials = Essentials {
        id: fields[0],
        submit: seconds(2)?.map(|submit| Time::ZERO + submit),
        runtime: seconds(4)?,
        limit: seconds(9)?,
        size: Size::of_cores(if requested > 0 {
            requested
        } else {
            processors(5)?
        }),
        line,
    };
    Ok(essentials.judge(|row| {
        row.repairs
            .extend((requested == 0).then_some(ALLOCATED_PROCESSORS))
    }))
}
