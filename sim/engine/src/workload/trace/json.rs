//! What the JSON traces share: finding each job's line, and reading numbers.

use std::num::IntErrorKind;

use hiersim_base::{
    input::{
        InputError, Scalar, Source, json_error,
        table::{is_endless, length_in},
    },
    time::Delay,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::row::{Conventions, ParsedRow, Row, Rows, Rule};

/// The rows of a document that was read whole.
pub(super) struct Parsed {
    used: std::vec::IntoIter<Row>,
    /// Kept apart, as a row is many times their size.
    skipped: Vec<Rule>,
    notes: Vec<String>,
    conventions: Conventions,
}

impl Parsed {
    pub(super) fn new(
        mut used: Vec<Row>,
        skipped: Vec<Rule>,
        notes: Vec<String>,
        conventions: Conventions,
    ) -> Parsed {
        used.shrink_to_fit();
        Parsed {
            used: used.into_iter(),
            skipped,
            notes,
            conventions,
        }
    }
}

impl Rows for Parsed {
    fn next_row(&mut self) -> Result<Option<ParsedRow>, InputError> {
        let skipped = self.skipped.pop().map(ParsedRow::Skip);
        Ok(skipped.or_else(|| self.used.next().map(ParsedRow::Use)))
    }

    fn conventions(&self) -> Conventions {
        self.conventions.clone()
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }
}

/// Parses the jobs of a document, each with its line, and collects their verdicts.
pub(super) struct JobReader<'a> {
    text: &'a str,
    /// The line on which the byte at `offset` stands.
    offset: usize,
    line: u64,
    used: Vec<Row>,
    skipped: Vec<Rule>,
}

impl<'a> JobReader<'a> {
    pub(super) fn new(text: &'a str) -> JobReader<'a> {
        JobReader {
            text,
            offset: 0,
            line: 1,
            used: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// `raw` is a part of the text that begins no earlier than the last one did.
    pub(super) fn parse<T: Deserialize<'a>>(
        &mut self,
        raw: &'a RawValue,
    ) -> Result<(T, u64), InputError> {
        let offset = raw.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.line += Source::line_at(&self.text[self.offset..], offset - self.offset) - 1;
        self.offset = offset;
        let job = serde_json::from_str(raw.get());
        Ok((
            job.map_err(|error| json_error(&error, "JSON", self.line))?,
            self.line,
        ))
    }

    pub(super) fn add(&mut self, parsed: ParsedRow) {
        match parsed {
            ParsedRow::Use(row) => self.used.push(row),
            ParsedRow::Skip(rule) => self.skipped.push(rule),
        }
    }

    pub(super) fn finish(
        self,
        notes: impl IntoIterator<Item = String>,
        conventions: Conventions,
    ) -> Parsed {
        Parsed::new(
            self.used,
            self.skipped,
            notes.into_iter().collect(),
            conventions,
        )
    }
}

/// `None` if the value is absent or negative.
pub(super) fn seconds(key: &str, value: Option<&Scalar>) -> Result<Option<Delay>, InputError> {
    match value {
        Some(Scalar(text)) if !text.parse().is_ok_and(|number: f64| number < 0.0) => {
            Delay::from_decimal(text.trim()).map(Some).ok_or_else(|| {
                let problem = format!("`{key}` is `{text}`");
                InputError::new(problem, "give seconds, up to the limit of 100 years")
            })
        }
        _ => Ok(None),
    }
}

/// As `seconds`, in any unit, and `None` also for a limit that stands for none.
pub(super) fn limit(
    key: &str,
    value: Option<&Scalar>,
    unit: Delay,
) -> Result<Option<Delay>, InputError> {
    let Some(Scalar(text)) = value.filter(|Scalar(text)| !is_endless(text.trim(), unit)) else {
        return Ok(None);
    };
    length_in(text.trim(), unit).map_or_else(|| seconds(key, value), |length| Ok(Some(length)))
}

pub(super) fn count(key: &str, value: Option<&Scalar>) -> Result<Option<u64>, InputError> {
    let read = |Scalar(text): &Scalar| {
        text.trim().parse::<u64>().map_err(|cause| {
            let problem = format!("`{key}` is `{text}`");
            if *cause.kind() == IntErrorKind::PosOverflow {
                return InputError::new(problem + ", which is too large", "give a smaller number");
            }
            InputError::new(problem, "give a whole number of 0 or more")
        })
    };
    value.map(read).transpose()
}
