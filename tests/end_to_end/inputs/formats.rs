//! Every release must open the samples in `tests/data/formats`, and refuse files from a later one.

use super::Desk;

/// The model may improve, and the file must still open.
pub(super) const LENIENT: &str =
    "--allow-schedule-changes --makespan-tolerance 1e9 --work-tolerance 1e9";

#[test]
fn a_study_of_version_1_runs_with_its_workload_hierarchy_and_profile() {
    let desk = Desk::new();
    desk.accepts("sweep study.toml --no-report --out out");
    let table = desk.read("out/runs.csv");
    let runs: Vec<&str> = table.lines().skip(1).collect();
    assert_eq!(runs.len(), 2);
    for (run, policy) in runs.iter().zip(["fcfs", "easy"]) {
        let cells = format!(",workload,hierarchy,{policy},first,profile,3,12,12,0,0,");
        assert!(run.contains(&cells), "{run}");
    }
}

#[test]
fn a_hierarchy_of_version_1_is_the_same_in_yaml_and_in_toml() {
    let desk = Desk::new();
    let [yaml, toml] = ["yaml", "toml"].map(|kind| {
        desk.simulates(&format!(
            "--machine node:4/core:4 --njobs 9 --shape hierarchy.{kind}"
        ))
    });
    assert_eq!(yaml, toml);
    assert_eq!(desk.read("out/instances.csv").lines().count(), 1 + 4);
}

#[test]
fn a_baseline_of_version_1_is_compared() {
    let printed = Desk::new().accepts(&format!("check --baseline baseline.json {LENIENT}"));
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
        let desk = Desk::new();
        desk.write("newer.txt", text);
        let refusal = "newer.txt: format_version 2 is newer than this hiersim";
        desk.refuses(&format!("{command} newer.txt"), refusal);
    }
}
