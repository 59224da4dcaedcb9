//! Every reader, from the command line: untidy files, limits, stored formats and the manual.

mod formats;
mod limits;
mod logs;
mod manual;
mod sites;
mod untidy;
mod values;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

const HIERSIM: &str = env!("CARGO_BIN_EXE_hiersim");

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Holds a copy of each sample, and is the working folder of each command.
struct Desk(TempDir);

impl Desk {
    fn new() -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        let folders = ["formats", "inputs", "workloads"].map(|name| format!("tests/data/{name}"));
        let samples = folders
            .iter()
            .flat_map(|f| fs::read_dir(repository(f)).unwrap());
        let samples = samples.map(|entry| entry.unwrap().path());
        let samples = samples.filter(|path| path.is_file());
        for path in samples.chain([repository("topologies/tiny.graphml")]) {
            fs::copy(&path, desk.0.path().join(path.file_name().unwrap())).unwrap();
        }
        desk
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    /// The exit status, the output and the messages. `command` is split as a shell would split it.
    fn start(&self, mut program: Command, command: &str) -> (Option<i32>, String, String) {
        let program = program.args(shlex::split(command).unwrap());
        let output = program.current_dir(&self.0).stdin(Stdio::null()).output();
        let output = output.unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        (
            output.status.code(),
            text(&output.stdout),
            text(&output.stderr),
        )
    }

    /// Returns the output.
    #[track_caller]
    fn accepts(&self, command: &str) -> String {
        let (status, output, messages) = self.start(Command::new(HIERSIM), command);
        assert_eq!(status, Some(0), "{command}: {messages}");
        output
    }

    /// Returns `jobs.csv`, of which the column that names the workload's file is dropped.
    #[track_caller]
    fn simulates(&self, settings: &str) -> Vec<String> {
        self.accepts(&format!("run {settings} --no-report --out out --force"));
        let without_name = |row: &str| {
            let cells: Vec<&str> = row.splitn(3, ',').collect();
            format!("{},{}", cells[0], cells[2])
        };
        self.read("out/jobs.csv")
            .lines()
            .map(without_name)
            .collect()
    }

    /// The refusal must have a remedy and, on Linux, come within 1 GB of address space.
    #[track_caller]
    fn refuses(&self, command: &str, phrase: &str) {
        let mut program = Command::new(HIERSIM);
        if cfg!(target_os = "linux") {
            program = Command::new("sh");
            program.args(["-c", r#"ulimit -v 1000000 && exec "$0" "$@""#, HIERSIM]);
        }
        let (status, _, messages) = self.start(program, command);
        assert_eq!(status, Some(2), "{command}: {messages}");
        let is_helpful = messages.contains(phrase) && messages.contains("help: ");
        assert!(is_helpful, "{command}: no `{phrase}` in: {messages}");
    }
}

/// A definition of two jobs, which reads a jobspec.
fn asking_for(jobspec: &str) -> String {
    format!("njobs = 2\n[[class]]\nruntime = 2000\njobspec = \"{jobspec}\"\n")
}
