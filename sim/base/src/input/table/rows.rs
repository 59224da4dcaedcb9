//! Steps through the rows of a table.

use std::cell::OnceCell;

use csv::StringRecord;

use super::{
    dates::{self, Order},
    header::{Column, Header},
    numbers,
    records::{Records, UNIT_SEPARATOR, cell},
};
use crate::{
    input::{InputError, Source, suggest},
    time::Delay,
};

/// A header, and one row at a time.
pub struct Table {
    source: Source,
    header: Header,
    records: Records,
    row: StringRecord,
    line: u64,
    /// A record that was read ahead, with its line.
    ahead: Option<(StringRecord, u64)>,
    /// By column. Found by a pass of its own, and only if some value is ambiguous.
    evidence: OnceCell<Vec<Evidence>>,
    /// The columns whose bare numbers are not seconds.
    pub(super) time_units: Vec<(Column, Delay)>,
}

/// The spellings that the unambiguous values of one column have.
#[derive(Clone, Default)]
pub(super) struct Evidence {
    pub(super) decimal_marks: Vec<char>,
    pub(super) date_orders: Vec<Order>,
}

impl Table {
    /// `None` unless some line near the top has two of the `known` names.
    pub fn open(source: &Source, known: &[&str]) -> Result<Option<Table>, InputError> {
        let header = Header::find(source, known)?;
        header
            .map(|header| Table::below(header, source))
            .transpose()
    }

    /// `None` unless some line near the top is a header with this column, which may be its only one.
    pub fn open_with_column(source: &Source, name: &str) -> Result<Option<Table>, InputError> {
        let header = Header::find_with(source, name)?;
        (header.map(|header| Table::below(header, source))).transpose()
    }

    fn below(header: Header, source: &Source) -> Result<Table, InputError> {
        let mut lines = source.lines()?;
        while lines.number() < header.line {
            lines.next_line()?;
        }
        Ok(Table {
            source: source.clone(),
            records: Records::new(lines, &header.dialect),
            row: StringRecord::new(),
            line: header.line,
            ahead: None,
            evidence: OnceCell::new(),
            time_units: Vec::new(),
            header,
        })
    }

    /// The same table from its first row.
    pub fn reopen(&self) -> Result<Table, InputError> {
        Table::below(self.header.clone(), &self.source)
    }

    /// The same table from its first row, for a writer whose quotes are just text.
    pub fn without_quoting(mut self) -> Result<Table, InputError> {
        self.header.dialect.has_quoting = false;
        self.reopen()
    }

    pub(super) fn header(&self) -> &Header {
        &self.header
    }

    pub(super) fn evidence(&self) -> Result<&[Evidence], InputError> {
        fn note<T: PartialEq>(seen: &mut Vec<T>, proven: Option<T>) {
            seen.extend(proven.filter(|value| !seen.contains(value)));
        }
        if let Some(known) = self.evidence.get() {
            return Ok(known);
        }
        let (mut table, mut found) = (self.reopen()?, vec![Evidence::default(); self.width()]);
        while table.advance()? {
            for Column(at) in self.header.used() {
                let text = cell(&table.row, at);
                note(&mut found[at].decimal_marks, numbers::proven_mark(text));
                note(&mut found[at].date_orders, dates::proven_order(text));
            }
        }
        Ok(self.evidence.get_or_init(|| found))
    }

    pub fn delimiter(&self) -> char {
        self.header.dialect.delimiter
    }

    pub fn is_fixed_width(&self) -> bool {
        self.delimiter() == UNIT_SEPARATOR
    }

    /// Whether it is laid out as Slurm prints tables, and not as a spreadsheet saves them.
    pub fn is_slurm_layout(&self) -> bool {
        self.delimiter() == '|' || self.is_fixed_width()
    }

    /// The number of cells in the header.
    pub(crate) fn width(&self) -> usize {
        self.header.names.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.has(name)
    }

    pub fn is_last(&self, column: Column) -> bool {
        self.header.names[column.0 + 1..]
            .iter()
            .all(String::is_empty)
    }

    /// The column with the first of `names` that the header has.
    pub fn column(&self, names: &[&str]) -> Result<Option<Column>, InputError> {
        (self.header.column(names)).map_err(|error| self.at_header(error))
    }

    pub fn require(&self, names: &[&str]) -> Result<Column, InputError> {
        self.column(names)?.ok_or_else(|| self.lacks(names[0]))
    }

    pub(crate) fn lacks(&self, name: &str) -> InputError {
        self.lacks_so(name, "add it to the header")
    }

    /// `remedy` is given unless some heading looks like a misspelling of `name`.
    pub fn lacks_so(&self, name: &str, remedy: &str) -> InputError {
        let remedy = match self.header.near(name) {
            Some(near) => format!("rename `{near}` if that is the one, or {remedy}"),
            None => remedy.to_owned(),
        };
        self.at_header(InputError::new(
            format!("there is no `{name}` column"),
            remedy,
        ))
    }

    pub fn headings(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|at| cell(&self.header.cells, at))
    }

    /// The columns that have been looked up.
    pub fn used(&self) -> Vec<Column> {
        self.header.used().collect()
    }

    /// A note for each column that is not one of `used`, with a suggestion if it looks misspelt.
    pub fn ignored(&self, used: &[Column], known: &[&str]) -> Vec<String> {
        let others = (self.headings().enumerate())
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
    pub fn advance(&mut self) -> Result<bool, InputError> {
        loop {
            match self.ahead.take() {
                Some(ahead) => (self.row, self.line) = ahead,
                None => match self.records.read(&mut self.row)? {
                    Some(line) => self.line = line,
                    None => return Ok(false),
                },
            }
            let cells = || (0..self.row.len()).map(|at| cell(&self.row, at));
            // A job id may begin with `#` too, but then a whole row follows.
            let is_comment = cell(&self.row, 0).starts_with('#') && self.row.len() < self.width();
            let is_ruler = |cell: &str| self.is_fixed_width() && cell.starts_with("--");
            let is_blank = cells().all(|cell| cell.is_empty() || is_ruler(cell));
            if !is_comment && !is_blank && !cells().eq(self.headings()) {
                return Ok(true);
            }
        }
    }

    /// The number of cells in the present row.
    pub fn cell_count(&self) -> usize {
        self.row.len()
    }

    /// How many more cells the row has than the header, or `None` if it lacks a named one.
    pub fn surplus(&self) -> Option<usize> {
        let named = self.header.names.iter().rposition(|name| !name.is_empty());
        (Some(self.row.len()) > named).then(|| self.row.len().saturating_sub(self.width()))
    }

    /// Continues the row's last cell, after an unquoted line break, with the next line. Returns
    /// `false` if there is none, or it is a whole row itself.
    pub fn join_next_line(&mut self) -> Result<bool, InputError> {
        let mut next = StringRecord::new();
        let Some(line) = self.records.read(&mut next)? else {
            return Ok(false);
        };
        if next.len() >= self.width() && self.row.len() > 1 {
            self.ahead = Some((next, line));
            return Ok(false);
        }
        let last = self.row.len() - 1;
        // Only the first line of a long text is kept, so that joining takes linear time.
        let broken = self.row[last].to_owned();
        self.row.truncate(last);
        self.row
            .push_field(if broken.is_empty() { &next[0] } else { &broken });
        self.row.extend(next.iter().skip(1));
        Ok(true)
    }

    /// Refuses a row whose cells cannot be matched to the header's.
    pub fn check_width(&self) -> Result<(), InputError> {
        let remedy = match self.surplus() {
            Some(_) if self.filled_surplus() == 0 => return Ok(()),
            Some(_) => format!(
                "put quotes round any value that holds `{}`",
                self.delimiter().escape_default()
            ),
            None => "give every row a cell for each column, even an empty one".to_owned(),
        };
        let (cells, columns) = (self.row.len(), self.width());
        let problem = format!("the row has {cells} cells, and the header has {columns}");
        Err(self.locate(InputError::new(problem, remedy)))
    }

    /// As `surplus`, without the empty cells at the end of the row.
    fn filled_surplus(&self) -> usize {
        let last = (self.width()..self.row.len()).rfind(|&at| !cell(&self.row, at).is_empty());
        last.map_or(0, |last| last + 1 - self.width())
    }

    /// Mends a row in which `column` holds unquoted delimiters.
    pub fn absorb_surplus(&mut self, column: Column) {
        self.merge_cells(&[(column, self.filled_surplus())]);
    }

    /// Gives each listed column that many of the cells after it, with the delimiters between them.
    pub fn merge_cells(&mut self, extras: &[(Column, usize)]) {
        let (mut merged, mut cells) = (StringRecord::new(), self.row.iter());
        while let Some(first) = cells.next() {
            let extra = extras.iter().find(|(column, _)| column.0 == merged.len());
            let mut text = first.to_owned();
            for more in cells.by_ref().take(extra.map_or(0, |&(_, extra)| extra)) {
                text.push(self.delimiter());
                text.push_str(more);
            }
            merged.push_field(&text);
        }
        self.row = merged;
    }

    /// Without surrounding space, and empty for a column that the table lacks.
    pub fn text(&self, column: impl Into<Option<Column>>) -> &str {
        column.into().map_or("", |Column(at)| cell(&self.row, at))
    }

    /// As `text`, and keeps quotes at both its ends, which a shell command may have.
    pub fn verbatim(&self, column: impl Into<Option<Column>>) -> &str {
        let text = column.into().and_then(|Column(at)| self.row.get(at));
        text.unwrap_or("").trim()
    }

    /// The line on which the present row begins.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Places an error on the present row.
    pub fn locate(&self, error: InputError) -> InputError {
        error.at_line(self.line).in_file(&self.source.name())
    }

    /// An error about one cell of the present row. `fault` follows its value and column.
    pub fn refuse(&self, column: Column, fault: &str, remedy: &str) -> InputError {
        let (text, name) = (self.text(column), cell(&self.header.cells, column.0));
        self.locate(InputError::new(
            format!("`{text}` in column `{name}` {fault}"),
            remedy,
        ))
    }

    pub fn at_header(&self, error: InputError) -> InputError {
        error.at_line(self.header.line).in_file(&self.source.name())
    }
}
