//! Splits the lines of a table into cells, with `csv`.

use std::io::{self, Read};

use csv::StringRecord;

use crate::input::{
    InputError,
    lines::{LONGEST_LINE_BYTES, LineReader},
};

/// What the cells of a fixed-width line are joined by, for `csv` to split.
pub(super) const UNIT_SEPARATOR: char = '\x1f';

#[derive(Clone, Debug)]
pub(super) struct Dialect {
    pub(super) delimiter: char,
    /// Whether a cell may hold delimiters and line breaks within quotes.
    pub(super) has_quoting: bool,
    /// In bytes, if the columns are padded to fixed widths as `sacct` pads them. Otherwise empty.
    pub(super) widths: Vec<usize>,
}

impl Dialect {
    pub(super) fn delimited(delimiter: char) -> Dialect {
        Dialect {
            delimiter,
            has_quoting: true,
            widths: Vec::new(),
        }
    }

    /// From the line of dashes beneath `sacct`'s header, if `ruler` is one.
    pub(super) fn fixed_width(ruler: &str) -> Option<Dialect> {
        let runs = ruler.trim_end().split(' ');
        let is_dashes = |run: &str| !run.is_empty() && run.bytes().all(|byte| byte == b'-');
        runs.clone().all(is_dashes).then(|| Dialect {
            delimiter: UNIT_SEPARATOR,
            has_quoting: false,
            widths: runs.map(str::len).collect(),
        })
    }

    /// The cells of a single line.
    pub(super) fn split(&self, line: &str) -> StringRecord {
        let mut text = Vec::new();
        self.prepare(line, &mut text);
        let first = self.reader(&text[..]).into_records().next();
        first.and_then(Result::ok).unwrap_or_default()
    }

    fn reader<R: Read>(&self, text: R) -> csv::Reader<R> {
        csv::ReaderBuilder::new()
            .delimiter(self.delimiter as u8)
            .quoting(self.has_quoting)
            .has_headers(false)
            .flexible(true)
            .from_reader(text)
    }

    /// Appends `line` in a form that `csv` splits rightly.
    fn prepare(&self, line: &str, out: &mut Vec<u8>) {
        if !self.widths.is_empty() {
            let mut rest = line;
            for &width in &self.widths {
                let (cell, after) = rest.split_at(end_of_cell(rest, width));
                out.extend(cell.bytes().chain([UNIT_SEPARATOR as u8]));
                rest = after.strip_prefix(' ').unwrap_or(after);
            }
            out.extend(rest.bytes());
        } else if self.has_quoting && line.contains(" \"") && !line.contains("\"\"") {
            // People type a space after a delimiter, and `csv` sees a quote only straight after one.
            for piece in line.split_inclusive(self.delimiter) {
                let quoted = Some(piece.trim_start()).filter(|piece| piece.starts_with('"'));
                out.extend(quoted.unwrap_or(piece).bytes());
            }
        } else {
            out.extend_from_slice(line.as_bytes());
        }
        out.push(b'\n');
    }
}

/// Slurm cuts text to its width, even within a character, but lets a long number or time run on.
fn end_of_cell(text: &str, width: usize) -> usize {
    const CUT_CHARACTER: &str = "\u{fffd}+ ";
    let mut taken = 0;
    for (at, c) in text.char_indices() {
        if c == ' ' && taken >= width {
            return at;
        } else if text[at..].starts_with(CUT_CHARACTER) {
            return at + CUT_CHARACTER.len() - 1;
        }
        taken += if c == char::REPLACEMENT_CHARACTER {
            1
        } else {
            c.len_utf8()
        };
    }
    text.len()
}

/// Gives `csv` one line at a time, so that errors know their line and limits on lines hold.
struct LineFeed {
    lines: LineReader,
    dialect: Dialect,
    line: io::Cursor<Vec<u8>>,
    /// Of the record being read: its first line, and its length so far.
    first_line: u64,
    record_bytes: u64,
    /// `csv` passes on only errors of input and output.
    error: Option<InputError>,
}

impl LineFeed {
    fn refill(&mut self) -> Result<(), InputError> {
        self.line.set_position(0);
        let buffer = self.line.get_mut();
        buffer.clear();
        let is_within_quotes = self.record_bytes > 0;
        let line = self.lines.next_line()?;
        if is_within_quotes && (line.is_none() || self.record_bytes > LONGEST_LINE_BYTES) {
            let error = InputError::new("a quote is never closed", "close it, or remove it");
            return Err(self.lines.locate(error.at_line(self.first_line)));
        }
        let Some(line) = line else { return Ok(()) };
        self.dialect.prepare(line, buffer);
        self.record_bytes += line.len() as u64 + u64::from(is_within_quotes);
        if !is_within_quotes {
            self.first_line = self.lines.number();
        }
        Ok(())
    }
}

impl Read for LineFeed {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.line.position() == self.line.get_ref().len() as u64
            && let Err(error) = self.refill()
        {
            self.error = Some(error);
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.line.read(out)
    }
}

pub(super) struct Records(csv::Reader<LineFeed>);

impl Records {
    pub(super) fn new(lines: LineReader, dialect: &Dialect) -> Records {
        Records(dialect.reader(LineFeed {
            lines,
            dialect: dialect.clone(),
            line: io::Cursor::default(),
            first_line: 0,
            record_bytes: 0,
            error: None,
        }))
    }

    /// Reads the next record, and gives the line on which it begins.
    pub(super) fn read(&mut self, record: &mut StringRecord) -> Result<Option<u64>, InputError> {
        self.0.get_mut().record_bytes = 0;
        let read = self.0.read_record(record);
        let feed = self.0.get_mut();
        match read {
            Ok(has_record) => Ok(has_record.then_some(feed.first_line)),
            Err(cause) => Err(feed.error.take().unwrap_or_else(|| {
                (feed.lines).locate(InputError::new(cause.to_string(), "correct the row"))
            })),
        }
    }
}

/// A cell without its padding. Empty past the end of the record.
pub(super) fn cell(record: &StringRecord, index: usize) -> &str {
    let text = record.get(index).unwrap_or("").trim();
    // Quotes are still there in a dialect without quoting.
    (text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"')))
    .unwrap_or(text)
}
