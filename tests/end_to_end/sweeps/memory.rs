//! A large sweep keeps little for each run, and says so when memory does not suffice.

use crate::harness::Sandbox;

const TINY: &str =
    "sweep --machine node:1/core:1 --njobs 1 --cost ideal --shape 1 --threads 1 --out out";

#[test]
fn a_sweep_that_cannot_fit_is_refused_with_a_message() {
    for seeds in [100_000, 1_000_000] {
        Sandbox::with_costs()
            .run_within("-v 307200", &format!("{TINY} --seed 1..{seeds}"))
            .exits(2)
            .says(&["MiB more memory", "split the sweep"]);
    }
}

#[test]
fn a_sweep_keeps_under_4_kb_for_each_run() {
    use wait4::Wait4;

    let peak_bytes = |runs: u64| {
        let sandbox = Sandbox::with_costs();
        let mut command = sandbox.command(&format!("{TINY} --no-report --json --seed 1..{runs}"));
        let child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        let ended = child.wait4().unwrap();
        assert!(ended.status.success());
        ended.rusage.maxrss
    };
    let growth = peak_bytes(2300).saturating_sub(peak_bytes(300));
    assert!(growth < 2000 * 4000, "{growth}");
}
