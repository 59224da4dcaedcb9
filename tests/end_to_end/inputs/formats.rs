//! Every release must open the samples in `tests/data/formats`, and refuse files from a later one.

use super::{LENIENT, simulated_jobs};
use crate::harness::Sandbox;

#[test]
fn a_study_of_version_1_runs_with_its_workload_hierarchy_and_profile() {
    let sandbox = Sandbox::with_samples();
    sandbox
        .run("sweep study.toml --no-report --out out")
        .exits(0);
    let table = sandbox.read("out/runs.csv");
    let runs: Vec<&str> = table.lines().skip(1).collect();
    assert_eq!(runs.len(), 2);
    for (run, policy) in runs.iter().zip(["fcfs", "easy"]) {
        let cells = format!(",workload,hierarchy,{policy},first,profile,3,12,12,0,0,");
        assert!(run.contains(&cells), "{run}");
    }
}

#[test]
fn a_hierarchy_of_version_1_is_the_same_in_yaml_and_in_toml() {
    let sandbox = Sandbox::with_samples();
    let [yaml, toml] = ["yaml", "toml"].map(|kind| {
        simulated_jobs(
            &sandbox,
            &format!("--machine node:4/core:4 --njobs 9 --shape hierarchy.{kind}"),
        )
    });
    assert_eq!(yaml, toml);
    assert_eq!(sandbox.read("out/instances.csv").lines().count(), 1 + 4);
}

#[test]
fn a_baseline_of_version_1_is_compared() {
    let printed = Sandbox::with_samples()
        .run(&format!("check --baseline baseline.json {LENIENT}"))
        .exits(0)
        .out;
    assert!(
        printed.contains("0 of 2 cases of the study study.toml"),
        "{printed}"
    );
}

#[test]
fn a_newer_version_is_named_before_any_key_that_it_brought() {
    let toml = "format_version = 2\nentrypoint = \"top\"\nnovelty = 1\n";
    for (command, text) in [
        ("sweep", toml),
        ("run --workload", toml),
        ("run --cost", toml),
        ("run --shape", toml),
        ("run --shape", "novelty: 1\nformat_version: 2\n"),
        ("check --baseline", r#"{"cases": 1, "format_version": 2}"#),
    ] {
        let sandbox = Sandbox::with_samples();
        sandbox.write("newer.txt", text);
        let refusal = "newer.txt: format_version 2 is newer than this hiersim";
        sandbox
            .run_capped(&format!("{command} newer.txt"))
            .refuses(&[refusal]);
    }
}
