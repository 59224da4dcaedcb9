//! A large sweep keeps little for each run, and says so when memory does not suffice.

use super::workspace::{HIERSIM, Printed, Workspace};

const TINY: &str =
    "sweep --machine node:1/core:1 --njobs 1 --cost ideal --shape 1 --threads 1 --out out";

#[track_caller]
fn within(here: &Workspace, mib: u32, status: i32, arguments: &str) -> Printed {
    let mut command = here.program("sh", "-c");
    command.arg(format!(
        "ulimit -v {} && exec \"$0\" {arguments}",
        mib << 10
    ));
    Printed::by(command.arg(HIERSIM), status)
}

#[test]
fn a_sweep_that_cannot_fit_is_refused_with_a_message() {
    for seeds in [100_000, 1_000_000] {
        within(
            &Workspace::new(),
            300,
            2,
            &format!("{TINY} --seed 1..{seeds}"),
        )
        .says("MiB more memory")
        .says("split the sweep");
    }
}

#[test]
fn a_sweep_keeps_under_4_kb_for_each_run() {
    use wait4::Wait4;

    let peak_bytes = |runs: u64| {
        let here = Workspace::new();
        let mut command = here.command(&format!("{TINY} --no-report --json --seed 1..{runs}"));
        let child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        let ended = child.wait4().unwrap();
        assert!(ended.status.success());
        ended.rusage.maxrss
    };
    let growth = peak_bytes(2300).saturating_sub(peak_bytes(300));
    assert!(growth < 2000 * 4000, "{growth}");
}
