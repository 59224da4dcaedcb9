//! The three places that a session writes to.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufWriter, Stdout, Write},
};

use hiersim_base::input::printable;

const BUFFER_BYTES: usize = 1 << 17;
const RULE: &str = "INFO: =============================\n";

pub struct Output {
    screen: BufWriter<Screen>,
    /// Takes the results in place of the screen.
    file: Option<BufWriter<File>>,
}

/// Standard output, with the control characters of names spelt out.
struct Screen(Stdout);

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Output runs to gigabytes and is nearly always plain. Without an early exit, this vectorises.
        let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) | (byte == b'\n');
        if bytes.iter().fold(true, |all, &byte| all & is_plain(byte)) {
            self.0.write_all(bytes)?
        } else {
            self.0
                .write_all(printable(&String::from_utf8_lossy(bytes)).as_bytes())?
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Output {
    pub fn new(results: Option<File>) -> Output {
        Output {
            screen: BufWriter::with_capacity(BUFFER_BYTES, Screen(io::stdout())),
            file: results.map(|file| BufWriter::with_capacity(BUFFER_BYTES, file)),
        }
    }

    /// Whether results go to a file, as in tests that were written for Fluxion.
    pub(super) fn is_test(&self) -> bool {
        self.file.is_some()
    }

    /// Selections, outcomes, statuses and properties.
    pub(super) fn results(&mut self) -> &mut dyn Write {
        match &mut self.file {
            Some(file) => file,
            None => &mut self.screen,
        }
    }

    /// Listings and help.
    pub(super) fn screen(&mut self) -> &mut dyn Write {
        &mut self.screen
    }

    /// Writes lines of results between two rules.
    pub(super) fn block(&mut self, lines: &str) -> io::Result<()> {
        self.timed_block(lines, "")
    }

    /// The `timing` stays on the screen, so that a file of results is the same on every run.
    pub(super) fn timed_block(&mut self, lines: &str, timing: &str) -> io::Result<()> {
        self.results().write_all(RULE.as_bytes())?;
        write_info(self.results(), lines)?;
        self.timing(timing)?;
        self.results().write_all(RULE.as_bytes())
    }

    pub(super) fn timing(&mut self, lines: &str) -> io::Result<()> {
        write_info(&mut self.screen, lines)
    }

    /// Writes to standard error, after all that came before it.
    pub fn diagnostic(&mut self, label: &str, message: impl Display) -> io::Result<()> {
        self.screen.flush()?;
        writeln!(io::stderr(), "{label}: {}", printable(&message.to_string()))
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.results().flush()?;
        self.screen.flush()
    }
}

/// Each line must end in a newline.
fn write_info(out: &mut dyn Write, lines: &str) -> io::Result<()> {
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', lines.as_bytes()) {
        out.write_all(b"INFO: ")?;
        out.write_all(&lines.as_bytes()[start..=end])?;
        start = end + 1;
    }
    Ok(())
}
