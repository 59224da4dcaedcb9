//! Finds the header of a table, and columns by their names.

use std::cell::Cell;

use csv::StringRecord;

use super::records::{Dialect, cell};
use crate::input::{InputError, Source};

/// In order of preference, when several would make a header of one line.
const DELIMITERS: [char; 4] = ['|', '\t', ';', ','];
const MOST_LINES_ABOVE_HEADER: u64 = 100;

/// A position in the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column(pub usize);

#[derive(Clone)]
pub(super) struct Header {
    pub(super) dialect: Dialect,
    pub(super) line: u64,
    /// As written.
    pub(super) cells: StringRecord,
    /// As `simplified` gives them.
    pub(super) names: Vec<String>,
    /// Whether the table's reader has looked each column up.
    is_used: Vec<Cell<bool>>,
}

/// `Job ID`, `job_id` and `JobID` are one name, and so are `runtime` and `Runtime (s)`.
fn simplified(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.trim_end_matches("(s)").trim_end_matches("[s]");
    name.chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Header {
    /// The first line with two of the `known` names, so a title may stand above it.
    pub(super) fn find(source: &Source, known: &[&str]) -> Result<Option<Header>, InputError> {
        let known: Vec<_> = known.iter().map(|name| simplified(name)).collect();
        Header::find_where(source, DELIMITERS, |_, names| {
            names.iter().filter(|name| known.contains(name)).count() >= 2
        })
    }

    /// The first line that has the one `name`, and only words beside it.
    pub(super) fn find_with(source: &Source, name: &str) -> Result<Option<Header>, InputError> {
        let is_wordy = |c: char| c.is_alphanumeric() || "_ .-()".contains(c);
        Header::find_where(source, [',', ';', '\t', '|'], |cells, _| {
            cells
                .iter()
                .any(|cell| cell.trim().eq_ignore_ascii_case(name))
                && cells.iter().all(|cell| cell.chars().all(is_wordy))
        })
    }

    fn find_where(
        source: &Source,
        delimiters: [char; 4],
        is_header: impl Fn(&StringRecord, &[String]) -> bool,
    ) -> Result<Option<Header>, InputError> {
        let recognise = |text: &str, line, dialect: Dialect| {
            let cells = dialect.split(text);
            let names: Vec<_> = cells.iter().map(simplified).collect();
            is_header(&cells, &names).then(|| Header {
                is_used: vec![Cell::new(false); names.len()],
                dialect,
                line,
                cells,
                names,
            })
        };
        let (mut lines, mut above) = (source.lines()?, (String::new(), 0));
        for line in 1..=MOST_LINES_ABOVE_HEADER {
            let Some(text) = lines.next_line()? else {
                break;
            };
            let found = match Dialect::fixed_width(text) {
                Some(dialect) => recognise(&above.0, above.1, dialect),
                None => (delimiters.into_iter())
                    .find_map(|delimiter| recognise(text, line, Dialect::delimited(delimiter))),
            };
            if found.is_some() {
                return Ok(found);
            } else if !text.trim().is_empty() {
                above = (text.to_owned(), line);
            }
        }
        Ok(None)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names.contains(&simplified(name))
    }

    /// The column with the first of `names` that the header has.
    pub(super) fn column(&self, names: &[&str]) -> Result<Option<Column>, InputError> {
        let Some(name) = names.iter().find(|name| self.has(name)) else {
            return Ok(None);
        };
        let wanted = simplified(name);
        let mut found = (0..self.names.len()).filter(|&at| self.names[at] == wanted);
        match (found.next(), found.next()) {
            (first, None) => Ok(first.inspect(|&at| self.is_used[at].set(true)).map(Column)),
            _ => Err(InputError::new(
                format!("there are two columns named `{name}`"),
                "remove or rename one of them",
            )),
        }
    }

    pub(super) fn used(&self) -> impl Iterator<Item = Column> {
        (0..self.names.len())
            .filter(|&at| self.is_used[at].get())
            .map(Column)
    }

    /// The heading that is probably a misspelling of `name`.
    pub(super) fn near(&self, name: &str) -> Option<&str> {
        let distance =
            |at: &usize| strsim::damerau_levenshtein(&self.names[*at], &simplified(name));
        let nearest = (0..self.names.len()).min_by_key(distance)?;
        (distance(&nearest) <= name.len().div_ceil(3)).then(|| cell(&self.cells, nearest))
    }
}
