//! Streams a text line by line.

use std::io::{self, BufRead, Read};

use super::{error::InputError, source::Source};

pub(super) const LONGEST_LINE_BYTES: u64 = 1 << 20;
/// Above the rows of a spreadsheet. No other limit would stop a file of nothing but line breaks.
const MOST_EMPTY_LINES: u64 = 2_000_000;

/// A file read line by line, so that memory does not follow its length.
pub struct LineReader {
    reader: Box<dyn BufRead + Send>,
    source: Source,
    bytes: Vec<u8>,
    number: u64,
    last_with_text: u64,
}

impl Source {
    pub fn lines(&self) -> Result<LineReader, InputError> {
        self.check_rereadable()?;
        Ok(LineReader {
            reader: self.decoded()?,
            source: self.clone(),
            bytes: Vec::new(),
            number: 0,
            last_with_text: 0,
        })
    }
}

impl LineReader {
    /// The next line, without its line ending.
    pub fn next_line(&mut self) -> Result<Option<&str>, InputError> {
        self.bytes.clear();
        self.number += 1;
        let capped = self.reader.by_ref().take(LONGEST_LINE_BYTES);
        let length = read_line(capped, &mut self.bytes);
        let length = length.map_err(|cause| self.source.unreadable(&cause))?;
        if length as u64 == LONGEST_LINE_BYTES {
            return Err(self.locate(InputError::new(
                "the line is over the limit of 1 MiB",
                "check that the file is text, with one record on each line",
            )));
        }
        while let Some(b'\n' | b'\r') = self.bytes.last() {
            self.bytes.pop();
        }
        if !self.bytes.is_empty() {
            self.last_with_text = self.number;
        } else if self.number - self.last_with_text > MOST_EMPTY_LINES {
            return Err(self.locate(InputError::new(
                format!("the file is over the limit of {MOST_EMPTY_LINES} empty lines in a row"),
                "remove them",
            )));
        }
        let line = str::from_utf8(&self.bytes).expect("the decoder writes UTF-8");
        self.source.note_replacements(line);
        Ok((length > 0).then_some(line))
    }

    /// The number of the line last read.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Places an error on the line last read.
    pub fn locate(&self, error: InputError) -> InputError {
        error.at_line(self.number).in_file(&self.source.name())
    }
}

/// As `read_until`, but a line may also end in a lone CR, as Excel for Mac saves it.
fn read_line(mut reader: impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    loop {
        let chunk = reader.fill_buf()?;
        let is_after_cr = line.last() == Some(&b'\r');
        let length = match chunk.first() {
            Some(b'\r' | b'\n') => 1,
            Some(_) if !is_after_cr => memchr::memchr2(b'\r', b'\n', chunk).unwrap_or(chunk.len()),
            _ => return Ok(line.len()),
        };
        line.extend_from_slice(&chunk[..length]);
        reader.consume(length);
        if line.last() == Some(&b'\n') {
            return Ok(line.len());
        }
    }
}
