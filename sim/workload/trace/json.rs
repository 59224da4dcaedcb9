//! What the JSON traces share: finding each job's line, and reading numbers.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::row::{Rows, Verdict};
use crate::{
    input::{InputError, Scalar, Source, json_error},
    time::Delay,
};

/// The rows of a document that was read whole.
pub(super) struct Parsed {
    pub(super) rows: std::vec::IntoIter<Verdict>,
    pub(super) notes: Vec<String>,
}

impl Rows for Parsed {
    fn next_row(&mut self) -> Result<Option<Verdict>, InputError> {
        Ok(self.rows.next())
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }
}

/// Reads each of `jobs`, which are parts of `text` in their order, and gives errors their line.
pub(super) fn read_jobs<'a, T: Deserialize<'a>>(
    text: &str,
    jobs: &[&'a RawValue],
    mut judge: impl FnMut(T, u64) -> Result<Verdict, InputError>,
) -> Result<Vec<Verdict>, InputError> {
    let (mut counted, mut line) = (0, 1);
    let read = |raw: &&'a RawValue| {
        let offset = raw.get().as_ptr().addr() - text.as_ptr().addr();
        line += Source::line_at(&text[counted..], offset - counted) - 1;
        counted = offset;
        let job =
            serde_json::from_str(raw.get()).map_err(|error| json_error(&error, "JSON", line))?;
        judge(job, line).map_err(|error| error.at_line(line))
    };
    jobs.iter().map(read).collect()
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

pub(super) fn count(key: &str, value: Option<&Scalar>) -> Result<Option<u64>, InputError> {
    let read = |Scalar(text): &Scalar| {
        let problem = || format!("`{key}` is `{text}`");
        (text.trim().parse())
            .map_err(|_| InputError::new(problem(), "give a whole number of 0 or more"))
    };
    value.map(read).transpose()
}
