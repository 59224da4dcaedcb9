//! A folder to run the command in, and ways to look at what it did.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const HIERSIM: &str = env!("CARGO_BIN_EXE_hiersim");
/// Twelve runs with random jobs and random routing.
pub(crate) const SWEEP: &str = "sweep --machine node:4/core:8 --workload ensemble --njobs 400 \
    --cost costs.toml --shape 1,1x2,1x4 --routing random,pull --seed 1,2 --no-report";
pub(crate) const SMALL: &str = "--machine node:2/core:2 --njobs 8 --cost ideal --no-report";
/// The tests have costs of their own, so that refitting a preset moves none of them.
const COSTS: &str = "[ingest]\ncpu = 0.005\n[schedule]\ncpu = 0.02\n[start.broker]\ncpu = 0.5\n";

pub(crate) struct Workspace(TempDir);

pub(crate) type Row = BTreeMap<String, String>;

impl Workspace {
    /// It starts with `costs.toml`.
    pub(crate) fn new() -> Workspace {
        let workspace = Workspace(tempfile::tempdir().unwrap());
        workspace.write("costs.toml", COSTS);
        workspace
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn program(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_remove("HIERSIM_LOG")
            .env_remove("HIERSIM_LOG_TO");
        command
            .current_dir(self.0.path())
            .args(arguments.split_whitespace());
        command
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        self.program(HIERSIM, arguments)
    }

    #[track_caller]
    pub(crate) fn expect(&self, status: i32, arguments: &str) -> Printed {
        Printed::by(&mut self.command(arguments), status)
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.expect(0, &format!("{arguments} --json")).out).unwrap()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn rows(&self, name: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    }

    #[track_caller]
    pub(crate) fn column(&self, name: &str, column: &str) -> Vec<String> {
        self.rows(name)
            .iter()
            .map(|row| row[column].clone())
            .collect()
    }

    /// All that lies beneath a folder, by relative path. A folder has no content.
    pub(crate) fn snapshot(&self, name: &str) -> BTreeMap<String, Option<Vec<u8>>> {
        let (top, mut found) = (self.path(name), BTreeMap::new());
        let mut open = vec![top.clone()];
        while let Some(folder) = open.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                let relative = path.strip_prefix(&top).unwrap().display().to_string();
                found.insert(relative, fs::read(&path).ok());
                open.extend(path.is_dir().then_some(path));
            }
        }
        found
    }

    pub(crate) fn names(&self, folder: &str) -> Vec<String> {
        self.snapshot(folder).into_keys().collect()
    }
}

pub(crate) struct Printed {
    pub(crate) out: String,
    pub(crate) messages: String,
}

impl From<Output> for Printed {
    fn from(output: Output) -> Printed {
        let [out, messages] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Printed { out, messages }
    }
}

impl Printed {
    #[track_caller]
    pub(crate) fn by(command: &mut Command, status: i32) -> Printed {
        let output = command.output().unwrap();
        let (found, printed) = (output.status.code(), Printed::from(output));
        assert_eq!(found, Some(status), "{command:?}\n{}", printed.messages);
        printed
    }

    #[track_caller]
    pub(crate) fn says(&self, phrase: &str) -> &Printed {
        let all = format!("{}{}", self.out, self.messages);
        assert!(all.contains(phrase), "no `{phrase}` in:\n{all}");
        self
    }
}

#[track_caller]
pub(crate) fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// One field of each object in a list.
#[track_caller]
pub(crate) fn each(list: &Value, field: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}
