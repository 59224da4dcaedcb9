//! Opens a preset, a file or text in memory. A file may be gzipped, and in UTF-8 or UTF-16.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    ops::Deref,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use sha2::{Digest, Sha256};

use super::{error::InputError, memory::require_memory, names::suggest};

/// The most that a file read whole may hold, after decompression. The parsers of TOML, YAML and XML
/// take tens of times as much memory.
const LARGEST_TEXT_BYTES: u64 = 8 << 20;
const LARGEST_JSON_BYTES: u64 = 512 << 20;

/// A file of the repository that is embedded in the binary: its name and its text.
pub type Preset = (&'static str, &'static str);

/// Somewhere to read from, any number of times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    File(InputFile),
    Preset(Preset),
    /// Text that a program has made.
    Text {
        name: Arc<str>,
        text: Arc<[u8]>,
    },
}

/// The path of a file to read. It and its clones remember whether they met bytes that do not decode.
#[derive(Clone, Debug)]
pub struct InputFile {
    path: PathBuf,
    has_replaced_bytes: Arc<AtomicBool>,
}

impl<P: Into<PathBuf>> From<P> for InputFile {
    fn from(path: P) -> InputFile {
        InputFile {
            path: path.into(),
            has_replaced_bytes: Arc::default(),
        }
    }
}

impl Deref for InputFile {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl PartialEq for InputFile {
    fn eq(&self, other: &InputFile) -> bool {
        self.path == other.path
    }
}

impl Eq for InputFile {}

impl Source {
    /// A preset by name, or else a file. `what` names the kind of input in the error.
    pub fn find(what: &str, name: &str, presets: &[Preset]) -> Result<Source, InputError> {
        if let Some(&preset) = presets.iter().find(|(known, _)| *known == name) {
            return Ok(Source::Preset(preset));
        }
        let path = Path::new(name);
        if path.exists() || name.contains(['/', '\\', '.']) {
            return Ok(Source::File(path.into()));
        }
        Err(InputError::new(
            format!("there is no {what} preset or file named `{name}`"),
            suggest(name, presets.iter().map(|(known, _)| *known)),
        ))
    }

    /// The name that errors give.
    pub fn name(&self) -> String {
        match self {
            Source::File(path) => path.display().to_string(),
            Source::Preset((name, _)) => (*name).to_owned(),
            Source::Text { name, .. } => name.to_string(),
        }
    }

    /// The name without folders or extensions, for tables and charts.
    pub fn label(&self) -> String {
        let name = self.name();
        if matches!(self, Source::Text { .. }) {
            return name;
        }
        let stem = Path::new(name.strip_suffix(".gz").unwrap_or(&name)).file_stem();
        stem.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Resolves a path that this source mentions, relative to the source's own folder.
    pub fn beside(&self, mentioned: &str) -> PathBuf {
        match self {
            Source::File(path) => path.parent().unwrap_or(Path::new("")).join(mentioned),
            Source::Preset(_) | Source::Text { .. } => mentioned.into(),
        }
    }

    /// A value that this source gives: the path of a file beside it, if there is one, or else as it is.
    /// That goes for each file of a machine such as `cpu.xml:100+gpu.xml:8` too.
    pub fn resolve(&self, value: &str) -> String {
        let existing = |name: &str| {
            let path = self.beside(name);
            (name.contains(['.', '/']) && path.is_file()).then(|| path.display().to_string())
        };
        let counted = |part: &str| {
            let (name, count) = part.rsplit_once(':')?;
            Some(format!("{}:{count}", existing(name)?))
        };
        let all_counted = || {
            Some(
                value
                    .split('+')
                    .map(counted)
                    .collect::<Option<Vec<_>>>()?
                    .join("+"),
            )
        };
        existing(value)
            .or_else(all_counted)
            .unwrap_or_else(|| value.to_owned())
    }

    /// The whole text, without a byte-order mark.
    pub fn text(&self) -> Result<String, InputError> {
        match self.first_bytes(LARGEST_TEXT_BYTES + 1)? {
            bytes if bytes.len() as u64 <= LARGEST_TEXT_BYTES => Ok(self.whole_text(bytes)),
            _ => Err(self.too_large(LARGEST_TEXT_BYTES)),
        }
    }

    /// As [`Source::text`], with a higher limit if it is JSON, which programs write by the megabyte.
    pub(super) fn long_text(&self) -> Result<String, InputError> {
        let mut reader = self.decoded()?;
        let mut bytes = Vec::new();
        let mut read = |bytes: &mut Vec<u8>, most: u64| {
            let mut capped = reader.by_ref().take(most + 1 - bytes.len() as u64);
            (capped.read_to_end(bytes)).map_err(|cause| self.unreadable(&cause))?;
            Ok::<_, InputError>(bytes.len() as u64 <= most)
        };
        if read(&mut bytes, LARGEST_TEXT_BYTES)? {
            return Ok(self.whole_text(bytes));
        }
        if !matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..]) {
            return Err(self.too_large(LARGEST_TEXT_BYTES));
        }
        // A pass that keeps nothing refuses an endless file before it can fill the memory.
        if !self.is_stream() {
            let mut whole = self.decoded()?.take(LARGEST_JSON_BYTES + 1);
            let length = io::copy(&mut whole, &mut io::sink());
            let length = length.map_err(|cause| self.unreadable(&cause))?;
            if length > LARGEST_JSON_BYTES {
                return Err(self.too_large(LARGEST_JSON_BYTES));
            }
            require_memory(length, || "the text".into(), "split the file")
                .map_err(|error| error.in_file(&self.name()))?;
            bytes.reserve_exact((length as usize).saturating_sub(bytes.len()));
        }
        if read(&mut bytes, LARGEST_JSON_BYTES)? {
            Ok(self.whole_text(bytes))
        } else {
            Err(self.too_large(LARGEST_JSON_BYTES))
        }
    }

    /// At most `length` bytes of the text, for telling formats apart before it is read again.
    pub fn beginning(&self, length: u64) -> Result<String, InputError> {
        self.check_rereadable()?;
        let bytes = with_line_feeds(self.first_bytes(length)?);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn whole_text(&self, bytes: Vec<u8>) -> String {
        let text = String::from_utf8(with_line_feeds(bytes)).expect("the decoder writes UTF-8");
        self.note_replacements(&text);
        text
    }

    /// What to tell the user if a byte that was read so far did not decode.
    pub(super) fn decoding_note(&self) -> Option<String> {
        let Source::File(file) = self else {
            return None;
        };
        file.has_replaced_bytes.load(Ordering::Relaxed).then(|| {
            format!(
                "{}: bytes that are not UTF-8 were replaced by \u{fffd}; save it as UTF-8 to keep them",
                self.name()
            )
        })
    }

    /// `text` is a part of what this source gave.
    pub(super) fn note_replacements(&self, text: &str) {
        if let Source::File(file) = self
            && !text.is_ascii()
            && text.contains(char::REPLACEMENT_CHARACTER)
        {
            file.has_replaced_bytes.store(true, Ordering::Relaxed);
        }
    }

    /// The line, counted from 1, on which a byte of `text` stands.
    pub fn line_at(text: &str, offset: usize) -> u64 {
        let before = &text.as_bytes()[..offset.min(text.len())];
        1 + before.iter().filter(|&&byte| byte == b'\n').count() as u64
    }

    /// The SHA-256 of the bytes as stored, in hexadecimal.
    pub fn sha256(&self) -> Result<String, InputError> {
        self.check_rereadable()?;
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
            Source::File(path) => Box::new(BufReader::new(File::open(&**path)?)),
            Source::Preset((_, text)) => Box::new(text.as_bytes()),
            Source::Text { text, .. } => Box::new(io::Cursor::new(Arc::clone(text))),
        })
    }

    /// Always valid UTF-8: a byte that does not decode becomes U+FFFD.
    pub(super) fn decoded(&self) -> Result<Box<dyn BufRead + Send>, InputError> {
        let open = || {
            let mut reader = self.raw()?;
            if reader.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
                reader = Box::new(BufReader::new(MultiGzDecoder::new(reader)));
            }
            let mut decoder = DecodeReaderBytesBuilder::new();
            Ok(decoder
                .encoding(Some(encoding_rs::UTF_8))
                .bom_override(true)
                .build(reader))
        };
        let reader = open().map_err(|cause| self.unreadable(&cause))?;
        Ok(Box::new(BufReader::new(reader)))
    }

    fn first_bytes(&self, length: u64) -> Result<Vec<u8>, InputError> {
        let mut bytes = Vec::new();
        let read = self.decoded()?.take(length).read_to_end(&mut bytes);
        read.map_err(|cause| self.unreadable(&cause))?;
        Ok(bytes)
    }

    /// Whether it is a pipe or a device, which gives other bytes when it is opened again.
    fn is_stream(&self) -> bool {
        matches!(self, Source::File(path) if path.exists() && !path.is_file() && !path.is_dir())
    }

    pub(super) fn check_rereadable(&self) -> Result<(), InputError> {
        if !self.is_stream() {
            return Ok(());
        }
        let problem = "it is a pipe or a device, and this input is read more than once";
        Err(
            InputError::new(problem, "save it as a file, which may be gzipped")
                .in_file(&self.name()),
        )
    }

    fn too_large(&self, limit: u64) -> InputError {
        InputError::new(
            format!("the text is over the limit of {} MiB", limit >> 20),
            "check that this is the file you meant; only CSV, sacct and SWF traces may be longer",
        )
        .in_file(&self.name())
    }

    pub(super) fn unreadable(&self, cause: &io::Error) -> InputError {
        InputError::unreadable(Path::new(&self.name()), cause)
    }
}

/// Mends lines that end in a lone CR, which TOML forbids and line numbers would miss.
fn with_line_feeds(mut bytes: Vec<u8>) -> Vec<u8> {
    if !bytes.contains(&b'\n') {
        (bytes.iter_mut().filter(|byte| **byte == b'\r')).for_each(|byte| *byte = b'\n');
    }
    bytes
}
