//! The three places that a session writes to.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufWriter, Stdout, Write},
};

const BUFFER_BYTES: usize = 1 << 16;
const RULE: &str = "INFO: =============================\n";

pub(crate) struct Output {
    screen: BufWriter<Stdout>,
    /// Takes the results in place of the screen.
    file: Option<BufWriter<File>>,
}

impl Output {
    pub(crate) fn new(results: Option<File>) -> Output {
        Output {
            screen: BufWriter::with_capacity(BUFFER_BYTES, io::stdout()),
            file: results.map(|file| BufWriter::with_capacity(BUFFER_BYTES, file)),
        }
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

    /// Writes lines of results between two rules, each after `INFO: `.
    pub(super) fn block(&mut self, lines: &str) -> io::Result<()> {
        let out = self.results();
        out.write_all(RULE.as_bytes())?;
        for line in lines.split_inclusive('\n') {
            out.write_all(b"INFO: ")?;
            out.write_all(line.as_bytes())?;
        }
        out.write_all(RULE.as_bytes())
    }

    /// Writes to standard error, after all that came before it.
    pub(crate) fn diagnostic(&mut self, label: &str, message: impl Display) -> io::Result<()> {
        self.screen.flush()?;
        writeln!(io::stderr(), "{label}: {message}")
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.results().flush()?;
        self.screen.flush()
    }
}
