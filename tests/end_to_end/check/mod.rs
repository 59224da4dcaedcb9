//! `hiersim check`, from the command line: what passes the gate, what fails it, and what it says.

#[cfg(unix)]
mod scheduler;

use serde_json::{Value, json};

use crate::harness::{Outcome, Sandbox};

const SMALL: &str = "--machine node:2/core:2 --njobs 12 --cost ideal";

/// Saves `baseline.json`.
#[track_caller]
fn saved(sandbox: Sandbox, arguments: &str) -> Sandbox {
    let save = format!("check --save baseline.json {arguments}");
    sandbox.run(&save).exits(0).prints(&["Saved"]);
    sandbox
}

#[track_caller]
fn compare(sandbox: &Sandbox, arguments: &str) -> Outcome {
    sandbox.run(&format!("check --baseline baseline.json {arguments}"))
}

fn edit_baseline(sandbox: &Sandbox, pointer: &str, value: Value) {
    let mut baseline = sandbox.read_json("baseline.json");
    *baseline.pointer_mut(pointer).unwrap() = value;
    sandbox.write("baseline.json", baseline.to_string());
}

#[test]
fn the_suite_is_repeatable_and_passes_against_itself() {
    let sandbox = saved(Sandbox::new(), "");
    assert_eq!(
        sandbox.read("baseline.json"),
        saved(Sandbox::new(), "").read("baseline.json")
    );
    let printed = compare(&sandbox, "")
        .exits(0)
        .prints(&["Passed: 0 of 12 cases of the built-in suite"]);
    assert_eq!((printed.out + &printed.messages).lines().count(), 1);
}

#[test]
fn a_slower_walk_fails_by_its_work() {
    let sandbox = saved(Sandbox::new(), "");
    let phrases = [
        "traversal was fast, and is now exhaustive",
        "matcher/fill-high",
        "engine/flat",
        "vertices_visited",
    ];
    compare(&sandbox, "--traversal exhaustive --prune-filters none")
        .exits(1)
        .prints(&phrases);
    let printed = compare(&sandbox, "--traversal exhaustive")
        .exits(1)
        .prints(&phrases);
    let printed = printed.out + &printed.messages;
    assert!(!printed.contains("schedule"), "{printed}");
}

#[test]
fn less_work_is_reported_and_passes() {
    let sandbox = saved(
        Sandbox::new(),
        &format!("{SMALL} --match-policy low --traversal exhaustive"),
    );
    compare(&sandbox, "--traversal fast")
        .exits(0)
        .prints(&["vertices_visited", "and 1 improved"]);
}

#[test]
fn a_changed_schedule_fails_and_names_the_first_job() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "jobs.csv",
        "job_id,submit,runtime,cores,limit\na,0,10,3,10\nb,1,10,4,10\nc,2,5,1,5\n",
    );
    let sandbox = saved(
        sandbox,
        "--machine node:1/core:4 --workload jobs.csv --cost ideal",
    );
    compare(&sandbox, "").exits(0).prints(&["Passed"]);
    let change = "the first job that differs is c, which now runs from 2 s to 7 s";
    compare(&sandbox, "--queue-policy easy")
        .exits(1)
        .prints(&["queue_policy was fcfs, and is now easy", change]);
    compare(
        &sandbox,
        "--match-policy low --allow-schedule-changes --work-tolerance 1000",
    )
    .exits(0)
    .prints(&["differs is a", "tolerated"]);

    sandbox.write(
        "jobs.csv",
        "job_id,submit,runtime,cores,limit\na,0,10,3,10\nb,1,9,4,10\n",
    );
    compare(&sandbox, "").exits(1).prints(&[
        "the content of jobs.csv has changed",
        "there are 2 jobs",
        "differs is b",
    ]);
}

#[test]
fn tolerances_decide_how_far_a_measure_may_rise() {
    let sandbox = saved(Sandbox::new(), &format!("{SMALL} --match-policy low"));
    let longer = "--runtime 5.25 --allow-schedule-changes";
    compare(&sandbox, longer)
        .exits(1)
        .prints(&["makespan_s", "+5.00%"]);
    compare(&sandbox, &format!("{longer} --makespan-tolerance 5%"))
        .exits(0)
        .prints(&["+5.00%", "tolerated"]);
    let slower = "--traversal exhaustive --prune-filters none";
    compare(&sandbox, slower).exits(1).prints(&["REGRESSED"]);
    compare(&sandbox, &format!("{slower} --work-tolerance 1000"))
        .exits(0)
        .prints(&["tolerated"]);
}

#[test]
fn each_run_of_a_study_is_a_case_and_a_lost_one_fails() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "study.toml",
        "machine = \"node:4/core:2\"\nnjobs = 16\nshape = [\"1\", \"1x2\"]\n",
    );
    let sandbox = saved(sandbox, "study.toml");
    compare(&sandbox, "")
        .exits(0)
        .prints(&["0 of 2 cases of the study study.toml"]);
    compare(&sandbox, "--shape 1,1x2,1x4")
        .exits(0)
        .prints(&["run shape=1x4: the baseline does not have it"]);
    compare(&sandbox, "--shape 1x2")
        .exits(1)
        .prints(&["run shape=1: it was not run"])
        .says(&["1 of 2 cases"]);
}

#[test]
fn reports_are_written_for_a_failure() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs.csv", "job_id,submit,runtime,cores\n<a&b|>,0,10,1\n");
    let sandbox = saved(
        sandbox,
        "--workload jobs.csv --cost ideal --match-policy low",
    );
    compare(
        &sandbox,
        "--match-policy high --markdown out/check.md --junit out/check.xml",
    )
    .exits(1);
    let markdown = sandbox.read("out/check.md");
    assert!(
        markdown.starts_with("## hiersim check failed") && markdown.contains("| run | schedule |")
    );
    assert!(markdown.contains(r"\<a&b\|>") && markdown.contains("- match_policy was low"));

    let xml = sandbox.read("out/check.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(document.root_element().attribute("failures"), Some("1"));
    let failure = document
        .descendants()
        .find(|node| node.has_tag_name("failure"))
        .unwrap();
    assert!(failure.text().unwrap().contains("differs is <a&b|>"));
}

/// The saved times are replaced by absurd ones, so the host's speed cannot decide the outcome.
#[test]
fn wall_time_is_judged_only_when_asked_for() {
    let sandbox = saved(Sandbox::new(), &format!("{SMALL} --wall-time --repeats 5"));
    edit_baseline(&sandbox, "/cases/0/relative_times", json!(vec![1e-9; 5]));
    compare(&sandbox, "").exits(0).prints(&["Passed"]);
    compare(&sandbox, "--wall-time --repeats 5")
        .exits(1)
        .prints(&["relative_wall_time", "over 10% slower"]);
    edit_baseline(&sandbox, "/cases/0/relative_times", json!(vec![1e9; 5]));
    compare(&sandbox, "--wall-time --repeats 5")
        .exits(0)
        .prints(&["and 1 improved"]);
}

#[test]
fn bad_usage_and_bad_baselines_are_refused_with_a_remedy() {
    let sandbox = saved(Sandbox::new(), SMALL);
    sandbox.run("check").exits(2).says(&["--save"]);
    sandbox
        .run("check --save baseline.json")
        .exits(2)
        .says(&["already exists", "--force"]);
    sandbox
        .run("check --baseline missing.json")
        .exits(2)
        .says(&["missing.json: cannot read it"]);
    compare(&sandbox, "--wall-time")
        .exits(2)
        .says(&["save it with --wall-time"]);
    compare(&sandbox, "--cost measured")
        .exits(2)
        .says(&["another schedule on every run"]);
    compare(&sandbox, "--work-tolerance nan")
        .exits(2)
        .says(&["give a percentage"]);
    compare(&sandbox, "--junit baseline.json")
        .exits(2)
        .says(&["would replace the baseline"]);

    edit_baseline(&sandbox, "/subject/flags/njobs", json!([]));
    compare(&sandbox, "")
        .exits(2)
        .says(&["`njobs` is unknown, or has no value"]);
    sandbox.write("baseline.json", r#"{"format_version": 2}"#);
    compare(&sandbox, "")
        .exits(2)
        .says(&["format_version 2 is newer", "upgrade hiersim"]);
    sandbox.write("baseline.json", "{\"format_version\": 1,\n\"cases\": [");
    compare(&sandbox, "")
        .exits(2)
        .says(&["baseline.json:2: bad baseline"]);
}
