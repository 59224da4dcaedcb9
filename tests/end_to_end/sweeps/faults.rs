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

use super::workspace::{HIERSIM, Printed, SMALL, SWEEP, Workspace};

const SIGINT: i32 = 2;
const SIGKILL: i32 = 9;

/// Signals the command once it has logged `cue`. Its log is a pipe that is read no further, so it
/// cannot finish first.
fn interrupt(here: &Workspace, arguments: &str, cue: &str, signal: i32) -> Printed {
    let mut command = here.command(arguments);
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
    Printed::by(here.program("sh", "-c").arg(kill), 0);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal));
    output.into()
}

/// No file can grow beyond `blocks` of 512 bytes.
#[track_caller]
fn with_little_room(here: &Workspace, blocks: u32, arguments: &str) -> Printed {
    let mut command = here.program("sh", "-c");
    command.arg(format!("ulimit -f {blocks} && exec \"$0\" {arguments}"));
    Printed::by(command.arg(HIERSIM), 1)
}

/// Completes the sweep in `out`, and compares it with one that nothing disturbed.
#[track_caller]
fn resume(here: &Workspace, sweep: &str, out: &str) -> Printed {
    let mut command = here.command(&format!("{sweep} --out {out} --resume"));
    let printed = Printed::by(command.env("HIERSIM_LOG", "study=info"), 0);
    here.expect(0, &format!("{sweep} --out calm"));
    assert_eq!(
        here.read(&format!("{out}/runs.csv")),
        here.read("calm/runs.csv")
    );
    assert_eq!(here.names(out), here.names("calm"));
    printed
}

#[test]
fn a_killed_sweep_resumes_to_the_same_bytes() {
    let here = Workspace::new();
    let sweep = format!("{SWEEP} --record jobs --threads 1");
    interrupt(&here, &format!("{sweep} --out out"), "run=3 ", SIGKILL);
    here.expect(2, &format!("{sweep} --out out"))
        .says("add --resume");
    here.expect(2, "report out").says("is unfinished");
    let printed = resume(&here, &sweep, "out");
    printed.says("run=11 ");
    assert!(!printed.messages.contains("run=2 "));
    assert!(here.snapshot("out/runs") == here.snapshot("calm/runs"));
}

#[test]
fn ctrl_c_says_how_to_go_on() {
    let here = Workspace::new();
    let sweep = format!("{SWEEP} --threads 1");
    interrupt(&here, &sweep, "run=3 ", SIGINT).says("add --resume --out results/sweep-1");
    assert!(
        !resume(&here, &sweep, "results/sweep-1")
            .messages
            .contains("run=2 ")
    );
}

#[test]
fn ctrl_c_leaves_nothing_of_a_single_run() {
    let here = Workspace::new();
    here.expect(0, &format!("run {SMALL} --out out"));
    let before = here.snapshot("");
    interrupt(
        &here,
        "run --njobs 20000 --out out --force",
        "job 9 ",
        SIGINT,
    );
    assert!(here.snapshot("") == before);
}

#[test]
fn a_sweep_keeps_its_runs_when_the_disk_fills() {
    let here = Workspace::new();
    let sweep = format!("{SWEEP} --threads 1");
    let printed = with_little_room(&here, 40, &format!("{sweep} --out out"));
    printed
        .says("cannot write out/")
        .says("add --resume --out out");
    assert!(!resume(&here, &sweep, "out").messages.contains("run=0 "));
}

#[test]
fn a_full_disk_spares_earlier_results() {
    let here = Workspace::new();
    here.expect(0, "run --njobs 50 --out out");
    let before = here.snapshot("");
    for arguments in [
        "run --njobs 5000 --out out --force",
        "run --njobs 5000 --out out --force --record summary --trace",
        "run --njobs 5000",
        "report out",
    ] {
        with_little_room(&here, 40, arguments)
            .says("cannot write")
            .says("ulimit -f");
        assert!(here.snapshot("") == before, "{arguments}");
    }
}

#[test]
fn a_read_only_folder_is_named_and_left_alone() {
    const NOBODY: u32 = 65_534;
    let here = Workspace::new();
    let set_mode = |name, mode| {
        fs::set_permissions(here.path(name), fs::Permissions::from_mode(mode)).unwrap()
    };
    // Root may write anywhere, so it runs a copy as another user.
    let is_root = fs::metadata(here.path("")).unwrap().uid() == 0;
    set_mode("", 0o777);
    Printed::by(here.program("cp", "").args([HIERSIM, "hiersim"]), 0);
    let expect = |status, arguments: &str| {
        let mut command = here.program(here.path("hiersim"), arguments);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Printed::by(&mut command, status)
    };
    expect(0, "run --njobs 5 --out out");
    let before = here.snapshot("out");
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
        printed.says("cannot write out").says("that you may write");
        assert!(here.snapshot("out") == before, "{arguments}");
    }
}

#[test]
fn a_closed_pipe_costs_only_the_summary() {
    let here = Workspace::new();
    let closed = || std::io::pipe().unwrap().1;
    let mut command = here.command(&format!("{SWEEP} --out out"));
    Printed::by(command.stdout(closed()), 1).says("the program reading it has stopped");
    assert_eq!(here.rows("out/runs.csv").len(), 12);
    let mut command = here.command(&format!("run {SMALL} --out logged"));
    Printed::by(command.env("HIERSIM_LOG", "trace").stderr(closed()), 0);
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
        let here = Workspace::new();
        with_little_room(&here, 0, command).says("ulimit -f");
        assert_eq!(here.names(""), ["costs.toml"], "{command}");
    }
}
