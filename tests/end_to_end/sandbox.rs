//! Runs the binary in a folder of its own, and reads what it wrote.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
    process::Command,
};

use flate2::read::GzDecoder;
use tempfile::TempDir;

pub(crate) type Row = BTreeMap<String, String>;

pub(crate) struct Sandbox(TempDir);

pub(crate) struct Outcome {
    status: Option<i32>,
    pub(crate) out: String,
    pub(crate) messages: String,
}

impl Sandbox {
    pub(crate) fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }

    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Sandbox {
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn rows(&self, name: &str) -> Vec<Row> {
        rows(&self.path(name))
    }

    pub(crate) fn file_names(&self) -> Vec<String> {
        let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<String> = entries.map(Result::unwrap).map(name).collect();
        names.sort();
        names
    }

    /// `arguments` are split as a shell would split them.
    pub(crate) fn run(&self, arguments: &str) -> Outcome {
        self.feed(arguments, "")
    }

    pub(crate) fn query(&self, flags: &str, commands: &str) -> Outcome {
        self.feed(&format!("query {flags}"), commands)
    }

    fn feed(&self, arguments: &str, input: &str) -> Outcome {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_hiersim"))
            .current_dir(self.0.path())
            .args(shlex::split(arguments).unwrap())
            .stdin(stdin)
            .output()
            .unwrap();
        Outcome {
            status: output.status.code(),
            out: String::from_utf8(output.stdout).unwrap(),
            messages: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Outcome {
        assert_eq!(self.status, Some(status), "{}", self.messages);
        self
    }

    /// Looks for each phrase on standard error.
    #[track_caller]
    pub(crate) fn says(self, phrases: &[&str]) -> Outcome {
        assert_has(&self.messages, phrases);
        self
    }

    /// Looks for each phrase on standard output.
    #[track_caller]
    pub(crate) fn prints(self, phrases: &[&str]) -> Outcome {
        assert_has(&self.out, phrases);
        self
    }

    /// Bad input: status 2, the phrases, and a remedy.
    #[track_caller]
    pub(crate) fn refuses(self, phrases: &[&str]) -> Outcome {
        self.exits(2).says(phrases).says(&["\n  help: "])
    }

    /// The names of the vertices that the `simple` format marks as held.
    pub(crate) fn held(&self) -> Vec<&str> {
        let lines = self.out.lines().filter(|line| line.ends_with(":x]"));
        lines
            .filter_map(|line| line.trim_start_matches([' ', '-']).split('[').next())
            .collect()
    }
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in:\n{text}");
    }
}

/// Reads a CSV file, which may be gzipped.
pub(crate) fn rows(path: &Path) -> Vec<Row> {
    let file = File::open(path).unwrap();
    let input: Box<dyn Read> = match path.extension() {
        Some(extension) if extension == "gz" => Box::new(GzDecoder::new(file)),
        _ => Box::new(file),
    };
    let rows = csv::Reader::from_reader(input).into_deserialize();
    rows.map(Result::unwrap).collect()
}

#[track_caller]
pub(crate) fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// A jobspec of an hour. `resources` is the inside of a YAML list.
pub(crate) fn jobspec(resources: &str) -> String {
    jobspec_with(resources, "duration: 3600")
}

/// The resources are on line 2, and the system attributes on line 3.
pub(crate) fn jobspec_with(resources: &str, system: &str) -> String {
    format!("version: 9999\nresources: [{resources}]\nattributes: {{system: {{{system}}}}}\n")
}
