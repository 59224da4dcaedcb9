//! Opens text however it was saved: gzipped, with a byte-order mark, in UTF-16 or in Latin-1.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::{Path, PathBuf},
};

use flate2::bufread::MultiGzDecoder;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::{InputError, parser_error, suggest};

/// The most that a file read whole may hold, after decompression.
const LARGEST_DOCUMENT_BYTES: u64 = 512 << 20;
/// The most that one line of a streamed file may hold.
const LONGEST_LINE_BYTES: u64 = 1 << 20;

/// A file of the repository that is embedded in the binary: its name and its text.
pub(crate) type Preset = (&'static str, &'static str);

/// Somewhere to read from, any number of times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    File(PathBuf),
    Preset(Preset),
}

impl Source {
    /// A preset by name, or else a file. `what` names the kind of input in the error.
    pub(crate) fn find(what: &str, name: &str, presets: &[Preset]) -> Result<Source, InputError> {
        if let Some(&preset) = presets.iter().find(|(known, _)| *known == name) {
            return Ok(Source::Preset(preset));
        }
        let path = Path::new(name);
        if path.exists() || name.contains(['/', '\\', '.']) {
            return Ok(Source::File(path.to_owned()));
        }
        Err(InputError::new(
            format!("there is no {what} preset or file named `{name}`"),
            suggest(name, presets.iter().map(|(known, _)| *known)),
        ))
    }

    /// The name that errors give.
    pub(crate) fn name(&self) -> String {
        match self {
            Source::File(path) => path.display().to_string(),
            Source::Preset((name, _)) => (*name).to_owned(),
        }
    }

    /// The name without folders or extensions, for tables and charts.
    pub(crate) fn label(&self) -> String {
        let name = self.name();
        let stem = Path::new(name.strip_suffix(".gz").unwrap_or(&name)).file_stem();
        stem.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Resolves a path that this source mentions, relative to the source's own folder.
    pub(crate) fn beside(&self, mentioned: &str) -> PathBuf {
        match self {
            Source::File(path) => path.parent().unwrap_or(Path::new("")).join(mentioned),
            Source::Preset(_) => mentioned.into(),
        }
    }

    /// A value that this source gives: the path of a file beside it, if there is one, or else as it is.
    pub(crate) fn resolve(&self, value: &str) -> String {
        match self.beside(value) {
            path if value.contains(['.', '/']) && path.is_file() => path.display().to_string(),
            _ => value.to_owned(),
        }
    }

    /// The whole text, in UTF-8 and without a byte-order mark.
    pub(crate) fn text(&self) -> Result<String, InputError> {
        let bytes = self.decoded().and_then(read_capped);
        let bytes = bytes.map_err(|cause| self.unreadable(&cause))?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| latin1(error.as_bytes())))
    }

    /// At most `length` bytes of the text, for telling formats apart.
    pub(crate) fn beginning(&self, length: u64) -> Result<String, InputError> {
        let mut bytes = Vec::new();
        self.decoded()
            .and_then(|reader| reader.take(length).read_to_end(&mut bytes))
            .map_err(|cause| self.unreadable(&cause))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(crate) fn lines(&self) -> Result<Lines, InputError> {
        Ok(Lines {
            reader: self.decoded().map_err(|cause| self.unreadable(&cause))?,
            source: self.clone(),
            bytes: Vec::new(),
            number: 0,
        })
    }

    /// Reads a TOML document, and returns its text too, for turning spans into lines.
    pub(crate) fn toml<T: DeserializeOwned>(&self) -> Result<(T, String), InputError> {
        let text = self.text()?;
        let parse = |text: &str| -> Result<T, InputError> {
            let table: toml::Table = toml::from_str(text).map_err(|e| toml_error(text, &e))?;
            if let Some(version) = table.get("format_version") {
                check_format_version(version.as_integer())?;
            }
            toml::from_str(text).map_err(|error| toml_error(text, &error))
        };
        let value = parse(&text).map_err(|error| error.in_file(&self.name()))?;
        Ok((value, text))
    }

    /// The line, counted from 1, on which a byte of `text` stands.
    pub(crate) fn line_at(text: &str, offset: usize) -> u64 {
        let before = &text.as_bytes()[..offset.min(text.len())];
        1 + before.iter().filter(|&&byte| byte == b'\n').count() as u64
    }

    /// The SHA-256 of the bytes as stored, in hexadecimal.
    pub(crate) fn sha256(&self) -> Result<String, InputError> {
        let hash = || -> io::Result<_> {
            let (mut reader, mut hasher) = (self.raw()?, Sha256::new());
            loop {
                let chunk = reader.fill_buf()?;
                let length = chunk.len();
                if length == 0 {
                    return Ok(hasher.finalize());
                }
                hasher.update(chunk);
                reader.consume(length);
            }
        };
        let digest = hash().map_err(|cause| self.unreadable(&cause))?;
        Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn raw(&self) -> io::Result<Box<dyn BufRead + Send>> {
        Ok(match self {
            Source::File(path) => Box::new(BufReader::new(File::open(path)?)),
            Source::Preset((_, text)) => Box::new(text.as_bytes()),
        })
    }

    fn decoded(&self) -> io::Result<Box<dyn BufRead + Send>> {
        let mut reader = self.raw()?;
        if reader.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            reader = Box::new(BufReader::new(MultiGzDecoder::new(reader)));
        }
        let unit: fn([u8; 2]) -> u16 = match reader.fill_buf()? {
            [0xff, 0xfe, ..] => u16::from_le_bytes,
            [0xfe, 0xff, ..] => u16::from_be_bytes,
            [0xef, 0xbb, 0xbf, ..] => {
                reader.consume(3);
                return Ok(reader);
            }
            _ => return Ok(reader),
        };
        let bytes = read_capped(reader)?;
        let (pairs, _) = bytes[2..].as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        Ok(Box::new(Cursor::new(String::from_utf16_lossy(&units))))
    }

    fn unreadable(&self, cause: &io::Error) -> InputError {
        InputError::unreadable(Path::new(&self.name()), cause)
    }
}

/// A file read line by line, so that memory does not follow its length.
pub(crate) struct Lines {
    reader: Box<dyn BufRead + Send>,
    source: Source,
    bytes: Vec<u8>,
    number: u64,
}

impl Lines {
    /// The next line, without its line ending.
    pub(crate) fn next_line(&mut self) -> Result<Option<Cow<'_, str>>, InputError> {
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
        Ok((length > 0).then(|| match str::from_utf8(&self.bytes) {
            Ok(line) => Cow::Borrowed(line),
            Err(_) => Cow::Owned(latin1(&self.bytes)),
        }))
    }

    /// The number of the line last read.
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    /// Places an error on the line last read.
    pub(crate) fn locate(&self, error: InputError) -> InputError {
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
            Some(_) if !is_after_cr => (chunk.iter())
                .position(|byte| matches!(byte, b'\r' | b'\n'))
                .unwrap_or(chunk.len()),
            _ => return Ok(line.len()),
        };
        line.extend_from_slice(&chunk[..length]);
        reader.consume(length);
        if line.last() == Some(&b'\n') {
            return Ok(line.len());
        }
    }
}

/// Every stored format is at version 1, which is also what a file without a version means.
pub(crate) fn check_format_version(version: Option<i64>) -> Result<(), InputError> {
    match version {
        Some(1) => Ok(()),
        Some(newer @ 2..) => Err(InputError::new(
            format!("format_version {newer} is newer than this hiersim, which reads version 1"),
            "upgrade hiersim",
        )),
        _ => Err(InputError::new(
            "format_version is not a version number",
            "write `format_version = 1`",
        )),
    }
}

/// Reads YAML or JSON. `what` names the kind of file in the error.
pub(crate) fn parse_yaml<T: DeserializeOwned>(text: &str, what: &str) -> Result<T, InputError> {
    serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        parser_error(&error.without_snippet().to_string(), what).at_line(line)
    })
}

fn toml_error(text: &str, error: &toml::de::Error) -> InputError {
    let line = error.span().map_or(0, |at| Source::line_at(text, at.start));
    parser_error(error.message(), "TOML").at_line(line)
}

fn read_capped(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .take(LARGEST_DOCUMENT_BYTES)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 == LARGEST_DOCUMENT_BYTES {
        return Err(io::Error::other("it is over the limit of 512 MiB"));
    }
    Ok(bytes)
}

/// Bytes that are not UTF-8 are nearly always accents from an old Windows program.
fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}
