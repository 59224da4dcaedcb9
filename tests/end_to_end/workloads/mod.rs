//! Workloads: definitions, logs, and their replay.

mod generate;
mod logs;
mod replay;
mod tasks;
mod values;

use crate::harness::{Sandbox, pick};

const MACHINE: &str = "--machine node:4/core:16+gpu:4";

/// Some columns of what `workload gen` makes of a log, a row to a string, and its messages.
#[track_caller]
fn read_log(
    sandbox: &Sandbox,
    log: impl AsRef<[u8]>,
    flags: &str,
    columns: &str,
) -> (Vec<String>, String) {
    sandbox.write("log", log);
    let outcome = sandbox
        .run(&format!("workload gen log {MACHINE} {flags}"))
        .exits(0);
    (pick(&outcome.out, columns), outcome.messages)
}

#[track_caller]
fn read(log: impl AsRef<[u8]>, columns: &str) -> Vec<String> {
    read_log(&Sandbox::new(), log, "", columns).0
}

/// Some columns of the `jobs.csv` of a log's replay, sorted.
#[track_caller]
fn replay(sandbox: &Sandbox, log: &str, flags: &str, columns: &str) -> Vec<String> {
    sandbox.write("log", log);
    sandbox.simulate(&format!("--workload log --cost ideal {flags}"));
    let mut rows = pick(&sandbox.read("out/jobs.csv"), columns);
    rows.sort();
    rows
}
