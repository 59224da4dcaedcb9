//! The one reader of tables, however they were saved: any delimiter, case and column order.

mod cells;
mod dates;
mod numbers;
#[cfg(test)]
mod tests;
mod values;

use std::cell::OnceCell;

pub(crate) use values::{Instant, is_missing};

use super::{InputError, Lines, Source, suggest};
use cells::Cells;
use values::Conventions;

/// In order of preference, when several would make a header of one line.
const DELIMITERS: [char; 4] = ['|', '\t', ';', ','];
const MOST_LINES_ABOVE_HEADER: u64 = 100;

/// A position in the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Column(pub(crate) usize);

/// A header, and one row at a time.
pub(crate) struct Table {
    source: Source,
    lines: Lines,
    delimiter: char,
    header: Cells,
    /// The header's names, as `simplified` gives them.
    names: Vec<String>,
    header_line: u64,
    row: Cells,
    /// Found by a pass of its own, and only if some value is ambiguous.
    conventions: OnceCell<Conventions>,
}

/// `Job ID`, `job_id` and `JobID` are one name, and so are `runtime` and `Runtime (s)`.
fn simplified(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.trim_end_matches("(s)").trim_end_matches("[s]");
    name.chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Table {
    /// The header is the first line with two of the `known` names, so a title may stand above it.
    pub(crate) fn open(source: &Source, known: &[&str]) -> Result<Option<Table>, InputError> {
        let known: Vec<_> = known.iter().map(|name| simplified(name)).collect();
        let mut lines = source.lines()?;
        while lines.number() < MOST_LINES_ABOVE_HEADER
            && let Some(line) = lines.next_line()?
        {
            let as_header = |delimiter| {
                let mut header = Cells::default();
                header.split(&line, delimiter);
                let names: Vec<_> = header.iter().map(simplified).collect();
                let recognised = names.iter().filter(|name| known.contains(name)).count();
                (recognised >= 2).then_some((delimiter, header, names))
            };
            if let Some((delimiter, header, names)) = DELIMITERS.into_iter().find_map(as_header) {
                return Ok(Some(Table {
                    source: source.clone(),
                    header_line: lines.number(),
                    lines,
                    delimiter,
                    header,
                    names,
                    row: Cells::default(),
                    conventions: OnceCell::new(),
                }));
            }
        }
        Ok(None)
    }

    /// The same table from its first row.
    fn reopen(&self) -> Result<Table, InputError> {
        let mut lines = self.source.lines()?;
        while lines.number() < self.header_line {
            lines.next_line()?;
        }
        Ok(Table {
            source: self.source.clone(),
            lines,
            header: self.header.clone(),
            names: self.names.clone(),
            row: Cells::default(),
            conventions: OnceCell::new(),
            ..*self
        })
    }

    pub(crate) fn delimiter(&self) -> char {
        self.delimiter
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.names.contains(&simplified(name))
    }

    pub(crate) fn is_last(&self, column: Column) -> bool {
        column.0 + 1 == self.names.len()
    }

    /// The column with the first of `names` that the header has.
    pub(crate) fn column(&self, names: &[&str]) -> Result<Option<Column>, InputError> {
        let Some(name) = names.iter().find(|name| self.has(name)) else {
            return Ok(None);
        };
        let wanted = simplified(name);
        let mut found = (0..self.names.len()).filter(|&at| self.names[at] == wanted);
        match (found.next(), found.next()) {
            (first, None) => Ok(first.map(Column)),
            _ => Err(self.at_header(InputError::new(
                format!("there are two columns named `{name}`"),
                "remove or rename one of them",
            ))),
        }
    }

    pub(crate) fn require(&self, names: &[&str]) -> Result<Column, InputError> {
        self.column(names)?.ok_or_else(|| self.lacks(names[0]))
    }

    pub(crate) fn lacks(&self, name: &str) -> InputError {
        let distance =
            |cell: &&str| strsim::damerau_levenshtein(&simplified(cell), &simplified(name));
        let nearest = self.header.iter().min_by_key(distance);
        let remedy = match nearest.filter(|cell| distance(cell) <= name.len().div_ceil(3)) {
            Some(cell) => format!("add it, or rename `{cell}` if that is the one"),
            None => "add it to the header".to_owned(),
        };
        self.at_header(InputError::new(
            format!("there is no `{name}` column"),
            remedy,
        ))
    }

    /// A note for each column that is not one of `used`, with a suggestion if it looks misspelt.
    pub(crate) fn ignored(&self, used: &[Column], known: &[&str]) -> Vec<String> {
        let others = (self.header.iter().enumerate())
            .filter(|&(at, name)| !name.is_empty() && !used.contains(&Column(at)));
        let note = |(_, name): (_, &str)| {
            let suggestion = suggest(name, known.iter().copied().filter(|known| !self.has(known)));
            match suggestion.split_once('?') {
                Some((question, _)) => format!("column `{name}` is ignored; {question}?"),
                None => format!("column `{name}` is ignored"),
            }
        };
        others.map(note).collect()
    }

    /// Moves to the next row, past blank lines, comments and repeats of the header.
    pub(crate) fn advance(&mut self) -> Result<bool, InputError> {
        while let Some(line) = self.lines.next_line()? {
            // A job id may begin with `#` too, but then a whole row follows.
            let is_comment = line.trim_start().starts_with('#')
                && line.matches(self.delimiter).count() + 1 < self.names.len();
            if is_comment {
                continue;
            }
            if !self.row.split(&line, self.delimiter) {
                let line = line.into_owned();
                self.continue_quoted(line)?;
            }
            let is_header = self.row.iter().eq(self.header.iter());
            if !is_header && self.row.iter().any(|cell| !cell.is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Joins the lines of a cell that has line breaks within its quotes.
    fn continue_quoted(&mut self, mut text: String) -> Result<(), InputError> {
        const MOST_LINES_IN_ROW: usize = 64;
        let first = self.lines.number();
        for _ in 0..MOST_LINES_IN_ROW {
            let Some(line) = self.lines.next_line()? else {
                break;
            };
            text.extend([" ", &line]);
            if self.row.split(&text, self.delimiter) {
                return Ok(());
            }
        }
        let error = InputError::new("a quote is never closed", "close it, or remove it");
        Err(error.at_line(first).in_file(&self.source.name()))
    }

    /// How many more cells the row has than the header, or `None` if it lacks a named one.
    pub(crate) fn surplus(&self) -> Option<usize> {
        let named = self.names.iter().rposition(|name| !name.is_empty());
        (Some(self.row.len()) > named).then(|| self.row.len().saturating_sub(self.names.len()))
    }

    /// Refuses a row whose cells cannot be matched to the header's.
    pub(crate) fn check_width(&self) -> Result<(), InputError> {
        let is_empty_beyond = self.row.iter().skip(self.names.len()).all(str::is_empty);
        let remedy = match self.surplus() {
            Some(_) if is_empty_beyond => return Ok(()),
            Some(_) => format!(
                "put quotes round any value that holds `{}`",
                self.delimiter.escape_default()
            ),
            None => "give every row a cell for each column, even an empty one".to_owned(),
        };
        let (cells, columns) = (self.row.len(), self.names.len());
        let problem = format!("the row has {cells} cells, and the header has {columns}");
        Err(self.locate(InputError::new(problem, remedy)))
    }

    /// Mends a row in which `column` holds unquoted delimiters.
    pub(crate) fn absorb_surplus(&mut self, column: Column) {
        let filled = self
            .row
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1);
        let surplus = filled.saturating_sub(self.names.len());
        self.row.merge(column.0, surplus, self.delimiter);
    }

    /// Reads the cell `shift` places to the right as `column`, for the rest of this row.
    /// Columns must be moved from left to right.
    pub(crate) fn realign(&mut self, column: Column, shift: usize) {
        self.row.copy(column.0 + shift, column.0);
    }

    /// Without surrounding space, and empty for a column that the table lacks.
    pub(crate) fn text(&self, column: impl Into<Option<Column>>) -> &str {
        column.into().map_or("", |Column(at)| self.row.get(at))
    }

    pub(crate) fn line(&self) -> u64 {
        self.lines.number()
    }

    /// Places an error on the present row.
    pub(crate) fn locate(&self, error: InputError) -> InputError {
        self.lines.locate(error)
    }

    /// An error about one cell of the present row. `fault` follows its value and column.
    pub(crate) fn refuse(&self, column: Column, fault: &str, remedy: &str) -> InputError {
        let (text, name) = (self.text(column), self.header.get(column.0));
        self.locate(InputError::new(
            format!("`{text}` in column `{name}` {fault}"),
            remedy,
        ))
    }

    fn at_header(&self, error: InputError) -> InputError {
        error.at_line(self.header_line).in_file(&self.source.name())
    }
}
