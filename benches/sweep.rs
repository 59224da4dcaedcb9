//! One sweep on one thread and on two, as whole processes.
//!
//! The two take turns, so that a change in the machine's speed touches both alike.

use std::{path::Path, process::Command, time::Instant};

const SWEEP: &str = "--machine node:32/core:36 --runtime 1s --njobs 100000 \
                     --shape 1,1x4,1x32,1x4x8,1x32x6,1x32x36 --seed 1,2,3,4";
const ROUNDS: usize = 7;

fn seconds(threads: usize, folder: &Path) -> f64 {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hiersim"));
    command.args(["sweep", "--no-report", "--force", "--out"]);
    command.arg(folder).arg(format!("--threads={threads}"));
    let began = Instant::now();
    let output = command.args(SWEEP.split_whitespace()).output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{messages}");
    began.elapsed().as_secs_f64()
}

fn main() {
    // `cargo test --benches` does not pass the flag, and asks only whether this works.
    let is_timed = std::env::args().any(|argument| argument == "--bench");
    let folder = tempfile::tempdir().unwrap();
    let round = |_| {
        let [one, two] = [1, 2].map(|threads| seconds(threads, folder.path()));
        println!("one thread {one:.3} s, two threads {two:.3} s");
        one / two
    };
    let mut speedups: Vec<f64> = (0..if is_timed { ROUNDS } else { 1 }).map(round).collect();
    speedups.sort_by(f64::total_cmp);
    let [least, median, most] = [0, speedups.len() / 2, speedups.len() - 1].map(|at| speedups[at]);
    println!("sweep: two threads are {median:.2} times as fast as one ({least:.2} to {most:.2})");
}
