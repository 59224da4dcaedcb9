//! Measures a program's peak memory from a small process of its own.
//!
//! Linux starts a process's peak at the size of the parent that forked it. A check holds a baseline
//! and perhaps a log, which would hide a small scheduler's leak, or pass for one.

use std::{fs, io, path::Path, process::Command};

use serde::{Deserialize, Serialize};
use serde_json::json;
use wait4::Wait4;

/// The flag of `hiersim check` under which it calls [`serve_meter`].
pub const SERVE_METER: &str = "serve-meter";
const READING_FILE: &str = "meter.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Reading {
    /// How the program ended, unless that was well.
    pub(super) bad_status: Option<String>,
    /// Resident, of the process or of its largest descendant.
    pub(super) peak_bytes: u64,
}

/// Runs the program and arguments of `words` with its own input, output and folder.
pub(super) fn command(hiersim: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(hiersim);
    command.args([
        "check",
        &format!("--{SERVE_METER}"),
        &json!(words).to_string(),
    ]);
    command
}

/// Fails if the program could not be started.
pub(super) fn reading_in(folder: &Path) -> io::Result<Reading> {
    let text = fs::read(folder.join(READING_FILE))?;
    serde_json::from_slice::<Result<Reading, String>>(&text)?.map_err(io::Error::other)
}

/// Answers a request of a check that runs in another process.
pub fn serve_meter(words: &str) -> io::Result<()> {
    let words: Vec<String> = serde_json::from_str(words)?;
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    // `posix_spawn` would start the peak at all our pages. Setting an id makes std use `fork`, which
    // starts it at our heap.
    #[cfg(unix)]
    if let Ok(own) = fs::metadata("/proc/self") {
        use std::os::unix::{fs::MetadataExt, process::CommandExt};
        command.gid(own.gid());
    }
    let usage = (command.args(arguments).spawn()).and_then(|child| child.wait4());
    let reading = usage
        .map_err(|cause| cause.to_string())
        .map(|usage| Reading {
            bad_status: (!usage.status.success()).then(|| usage.status.to_string()),
            peak_bytes: usage.rusage.maxrss,
        });
    fs::write(READING_FILE, json!(reading).to_string())
}
