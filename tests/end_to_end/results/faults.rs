//! Signals, full disks, read-only folders and closed pipes lose nothing that was finished.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::{CommandExt, ExitStatusExt},
    },
    process::Stdio,
};

use crate::{
    harness::{HIERSIM, Outcome, Sandbox},
    sweeps::{SMALL, SWEEP},
};

const SIGINT: i32 = 2;
const SIGKILL: i32 = 9;

/// Signals the command once it has logged `cue`. Its log is a pipe that is read no further, so it
/// cannot finish first.
fn interrupt(sandbox: &Sandbox, arguments: &str, cue: &str, signal: i32) -> Outcome {
    let mut command = sandbox.command(arguments);
    command
        .env("HIERSIM_LOG", "trace")
        .env("HIERSIM_LOG_TO", "/dev/stdout");
    let mut child = (command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn())
    .unwrap();
    let mut log = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains(cue)));
    let kill = format!("kill -{signal} {}", child.id());
    Outcome::of(sandbox.program("sh", "-c").arg(kill)).exits(0);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal));
    Outcome::new(&command, output)
}

/// Completes the sweep in `out`, and compares it with one that nothing disturbed.
#[track_caller]
fn resume(sandbox: &Sandbox, sweep: &str, out: &str) -> Outcome {
    let mut command = sandbox.command(&format!("{sweep} --out {out} --resume"));
    let printed = Outcome::of(command.env("HIERSIM_LOG", "study=info")).exits(0);
    sandbox.run(&format!("{sweep} --out calm")).exits(0);
    assert_eq!(
        sandbox.read(&format!("{out}/runs.csv")),
        sandbox.read("calm/runs.csv")
    );
    assert_eq!(sandbox.names(out), sandbox.names("calm"));
    printed
}

#[test]
fn a_killed_sweep_resumes_to_the_same_bytes() {
    let sandbox = Sandbox::with_costs();
    let sweep = format!("{SWEEP} --record jobs --threads 1");
    interrupt(&sandbox, &format!("{sweep} --out out"), "run=3 ", SIGKILL);
    sandbox
        .run(&format!("{sweep} --out out"))
        .exits(2)
        .says(&["add --resume"]);
    sandbox.run("report out").exits(2).says(&["is unfinished"]);
    let printed = resume(&sandbox, &sweep, "out").says(&["run=11 "]);
    assert!(!printed.messages.contains("run=2 "));
    assert!(sandbox.snapshot("out/runs") == sandbox.snapshot("calm/runs"));
}

#[test]
fn ctrl_c_says_how_to_go_on() {
    let sandbox = Sandbox::with_costs();
    let sweep = format!("{SWEEP} --threads 1");
    interrupt(&sandbox, &sweep, "run=3 ", SIGINT).says(&["add --resume --out results/sweep-1"]);
    assert!(
        !resume(&sandbox, &sweep, "results/sweep-1")
            .messages
            .contains("run=2 ")
    );
}

#[test]
fn ctrl_c_leaves_nothing_of_a_single_run() {
    let sandbox = Sandbox::with_costs();
    sandbox.run(&format!("run {SMALL} --out out")).exits(0);
    let before = sandbox.snapshot("");
    interrupt(
        &sandbox,
        "run --njobs 20000 --out out --force",
        "job 9 ",
        SIGINT,
    );
    assert!(sandbox.snapshot("") == before);
}

#[test]
fn a_sweep_keeps_its_runs_when_the_disk_fills() {
    let sandbox = Sandbox::with_costs();
    let sweep = format!("{SWEEP} --threads 1");
    let printed = sandbox
        .run_within("-f 40", &format!("{sweep} --out out"))
        .exits(1);
    printed.says(&["cannot write out/", "add --resume --out out"]);
    assert!(!resume(&sandbox, &sweep, "out").messages.contains("run=0 "));
}

#[test]
fn a_full_disk_spares_earlier_results() {
    let sandbox = Sandbox::with_costs();
    sandbox.run("run --njobs 50 --out out").exits(0);
    let before = sandbox.snapshot("");
    for arguments in [
        "run --njobs 5000 --out out --force",
        "run --njobs 5000 --out out --force --record summary --trace",
        "run --njobs 5000",
        "report out",
    ] {
        sandbox
            .run_within("-f 40", arguments)
            .exits(1)
            .says(&["cannot write", "ulimit -f"]);
        assert!(sandbox.snapshot("") == before, "{arguments}");
    }
}

#[test]
fn a_read_only_folder_is_named_and_left_alone() {
    const NOBODY: u32 = 65_534;
    let sandbox = Sandbox::with_costs();
    let set_mode = |name, mode| {
        fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(mode)).unwrap()
    };
    // Root may write anywhere, so it runs a copy as another user.
    let is_root = fs::metadata(sandbox.path("")).unwrap().uid() == 0;
    set_mode("", 0o777);
    Outcome::of(sandbox.program("cp", "").args([HIERSIM, "hiersim"])).exits(0);
    let expect = |status, arguments: &str| {
        let mut command = sandbox.program(sandbox.path("hiersim"), arguments);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Outcome::of(&mut command).exits(status)
    };
    expect(0, "run --njobs 5 --out out");
    let before = sandbox.snapshot("out");
    let run = format!("run {SMALL} --out out --force");
    for (folder, arguments) in [
        ("out", &*run),
        ("out", &format!("sweep {SMALL} --out out --force")),
        ("out", "report out"),
        // This is met only once other files have been moved aside.
        ("out/charts", &run),
    ] {
        set_mode(folder, 0o555);
        let printed = expect(1, arguments);
        set_mode(folder, 0o755);
        printed.says(&["cannot write out", "that you may write"]);
        assert!(sandbox.snapshot("out") == before, "{arguments}");
    }
}

#[test]
fn a_closed_pipe_costs_only_the_summary() {
    let sandbox = Sandbox::with_costs();
    let closed = || std::io::pipe().unwrap().1;
    let mut command = sandbox.command(&format!("{SWEEP} --out out"));
    Outcome::of(command.stdout(closed()))
        .exits(1)
        .says(&["the program reading it has stopped"]);
    assert_eq!(sandbox.rows("out/runs.csv").len(), 12);
    let mut command = sandbox.command(&format!("run {SMALL} --out logged"));
    Outcome::of(command.env("HIERSIM_LOG", "trace").stderr(closed())).exits(0);
}

#[test]
fn a_limit_on_file_size_gives_a_message_and_leaves_nothing_in_any_command() {
    for command in [
        "workload gen mixed --out new",
        "grug gen medium --out new",
        "grug dot small --out new",
        "advise --machine tiny --njobs 8 --max-runs 2 --script new",
        "advise --machine tiny --njobs 8 --max-runs 2 --hierarchy new",
        "check --machine tiny --njobs 8 --save new",
        "measure --out new",
        "run --machine tiny --njobs 8 --out new",
    ] {
        let sandbox = Sandbox::with_costs();
        sandbox
            .run_within("-f 0", command)
            .exits(1)
            .says(&["ulimit -f"]);
        assert_eq!(sandbox.names(""), ["costs.toml"], "{command}");
    }
}
