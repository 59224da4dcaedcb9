//! A temporary folder, which is the working folder of each command.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    io::{Seek, Write},
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Outcome, Row, pick, repository, rows};

pub(crate) const HIERSIM: &str = env!("CARGO_BIN_EXE_hiersim");

pub(crate) struct Sandbox(TempDir);

/// The files in it.
impl Sandbox {
    pub(crate) fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }

    /// With `costs.toml`. Tests have costs of their own, so that refitting a preset moves none.
    pub(crate) fn with_costs() -> Sandbox {
        let costs = "[ingest]\ncpu = 0.005\n[schedule]\ncpu = 0.02\n[start.broker]\ncpu = 0.5\n";
        Sandbox::new().with("costs.toml", costs)
    }

    /// With `flux-v1.toml`, whose costs are those of stages alone.
    pub(crate) fn with_stage_costs() -> Sandbox {
        let costs = fs::read(repository("topologies/costs/retired/flux-v1.toml")).unwrap();
        Sandbox::with_costs().with("flux-v1.toml", costs)
    }

    /// With a sample of each kind of input.
    pub(crate) fn with_samples() -> Sandbox {
        let recipe = fs::read(repository("topologies/tiny.graphml")).unwrap();
        Sandbox::new()
            .with("tiny.graphml", recipe)
            .with_data("formats/01227e2", "")
            .with_data("inputs", "")
            .with_data("workloads", "")
    }

    /// Copies the files of a folder of `tests/data`, but not its folders, into the folder `to`.
    pub(crate) fn with_data(self, folder: &str, to: &str) -> Sandbox {
        fs::create_dir_all(self.path(to)).unwrap();
        for entry in fs::read_dir(repository("tests/data").join(folder)).unwrap() {
            let path = entry.unwrap().path();
            if path.is_file() {
                fs::copy(&path, self.path(to).join(path.file_name().unwrap())).unwrap();
            }
        }
        self
    }

    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Sandbox {
        self.write(name, content);
        self
    }

    /// With an executable file. A child writes it, as a file that this process had open could
    /// still be open in another test's fork, and so be too busy to run.
    pub(crate) fn with_script(self, name: &str, script: &str) -> Sandbox {
        let write = r#"printf %s "$1" > "$2" && chmod 755 "$2""#;
        Outcome::of(self.program("sh", "-c").args([write, "sh", script, name])).exits(0);
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn rows(&self, name: &str) -> Vec<Row> {
        rows(&self.path(name))
    }

    #[track_caller]
    pub(crate) fn column(&self, name: &str, column: &str) -> Vec<String> {
        pick(&self.read(name), column)
    }

    /// All that lies beneath a folder, by relative path. A folder has no content.
    pub(crate) fn snapshot(&self, folder: &str) -> BTreeMap<String, Option<Vec<u8>>> {
        let (top, mut found) = (self.path(folder), BTreeMap::new());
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

/// The commands that run in it. All `arguments` are split as a shell would split them.
impl Sandbox {
    pub(crate) fn program(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(&self.0)
            .stdin(Stdio::null())
            .env_remove("HIERSIM_LOG")
            .env_remove("HIERSIM_LOG_TO");
        command
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        self.program(HIERSIM, arguments)
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// `limit` holds the arguments of `ulimit`.
    #[track_caller]
    pub(crate) fn run_within(&self, limit: &str, arguments: &str) -> Outcome {
        let shell = format!(r#"-c 'ulimit {limit} && exec "$0" "$@"'"#);
        let mut command = self.program("sh", &shell);
        Outcome::of(command.arg(HIERSIM).args(shlex::split(arguments).unwrap()))
    }

    /// For input that might fill the memory: on Linux, the command has 1 GB of address space.
    #[track_caller]
    pub(crate) fn run_capped(&self, arguments: &str) -> Outcome {
        if cfg!(target_os = "linux") {
            self.run_within("-v 1000000", arguments)
        } else {
            self.run(arguments)
        }
    }

    /// What a command that succeeds prints with `--json`.
    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json")).exits(0).out).unwrap()
    }

    /// One run, whose results replace those in `out`. Returns its row of `runs.csv`.
    #[track_caller]
    pub(crate) fn simulate(&self, settings: &str) -> Row {
        let run = format!("run {settings} --no-report --out out --force");
        self.run(&run).exits(0);
        self.rows("out/runs.csv").remove(0)
    }

    #[track_caller]
    pub(crate) fn query(&self, flags: &str, commands: &str) -> Outcome {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(commands.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        Outcome::of(self.command(&format!("query {flags}")).stdin(stdin))
    }
}
