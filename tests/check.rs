//! `hiersim check`, from the command line: what passes the gate, what fails it, and what it says.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

const SMALL: &str = "--machine node:2/core:2 --njobs 12 --cost ideal";

/// A folder to work in, which holds `baseline.json`.
struct Gate(TempDir);

impl Gate {
    fn new() -> Gate {
        Gate(tempfile::tempdir().unwrap())
    }

    fn saved(self, arguments: &str) -> Gate {
        self.expect(0, &format!("--save baseline.json {arguments}"), &["Saved"]);
        self
    }

    /// Runs `hiersim check`, and looks for each phrase in what it printed.
    #[track_caller]
    fn expect(&self, status: i32, arguments: &str, phrases: &[&str]) -> String {
        let output = Command::new(env!("CARGO_BIN_EXE_hiersim"))
            .current_dir(self.0.path())
            .arg("check")
            .args(arguments.split_whitespace())
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{printed}");
        for phrase in phrases {
            assert!(printed.contains(phrase), "no `{phrase}` in:\n{printed}");
        }
        printed
    }

    #[track_caller]
    fn compare(&self, status: i32, arguments: &str, phrases: &[&str]) -> String {
        self.expect(
            status,
            &format!("--baseline baseline.json {arguments}"),
            phrases,
        )
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn edit_baseline(&self, pointer: &str, value: Value) {
        let mut baseline: Value = serde_json::from_str(&self.read("baseline.json")).unwrap();
        *baseline.pointer_mut(pointer).unwrap() = value;
        self.write("baseline.json", &baseline.to_string());
    }
}

#[test]
fn the_suite_is_repeatable_and_passes_against_itself() {
    let gate = Gate::new().saved("");
    assert_eq!(
        gate.read("baseline.json"),
        Gate::new().saved("").read("baseline.json")
    );
    let printed = gate.compare(0, "", &["Passed: 0 of 12 cases of the built-in suite"]);
    assert_eq!(printed.lines().count(), 1);
}

#[test]
fn a_slower_walk_fails_by_its_work() {
    let gate = Gate::new().saved("");
    let phrases = [
        "traversal was fast, and is now exhaustive",
        "matcher/fill-high",
        "engine/flat",
        "vertices_visited",
    ];
    gate.compare(1, "--traversal exhaustive --prune-filters none", &phrases);
    let printed = gate.compare(1, "--traversal exhaustive", &phrases);
    assert!(!printed.contains("schedule"), "{printed}");
}

#[test]
fn less_work_is_reported_and_passes() {
    let gate = Gate::new().saved(&format!(
        "{SMALL} --match-policy low --traversal exhaustive"
    ));
    gate.compare(
        0,
        "--traversal fast",
        &["vertices_visited", "and 1 improved"],
    );
}

#[test]
fn a_changed_schedule_fails_and_names_the_first_job() {
    let gate = Gate::new();
    gate.write(
        "jobs.csv",
        "job_id,submit,runtime,cores,limit\na,0,10,3,10\nb,1,10,4,10\nc,2,5,1,5\n",
    );
    let gate = gate.saved("--machine node:1/core:4 --workload jobs.csv --cost ideal");
    gate.compare(0, "", &["Passed"]);
    let change = "the first job that differs is c, which now runs from 2 s to 7 s";
    gate.compare(
        1,
        "--queue-policy easy",
        &["queue_policy was fcfs, and is now easy", change],
    );
    gate.compare(
        0,
        "--match-policy low --allow-schedule-changes --work-tolerance 1000",
        &["differs is a", "tolerated"],
    );

    gate.write(
        "jobs.csv",
        "job_id,submit,runtime,cores,limit\na,0,10,3,10\nb,1,9,4,10\n",
    );
    gate.compare(
        1,
        "",
        &[
            "the content of jobs.csv has changed",
            "there are 2 jobs",
            "differs is b",
        ],
    );
}

#[test]
fn tolerances_decide_how_far_a_measure_may_rise() {
    let gate = Gate::new().saved(&format!("{SMALL} --match-policy low"));
    let longer = "--runtime 5.25 --allow-schedule-changes";
    gate.compare(1, longer, &["makespan_s", "+5.00%"]);
    gate.compare(
        0,
        &format!("{longer} --makespan-tolerance 5%"),
        &["+5.00%", "tolerated"],
    );
    let slower = "--traversal exhaustive --prune-filters none";
    gate.compare(1, slower, &["REGRESSED"]);
    gate.compare(
        0,
        &format!("{slower} --work-tolerance 1000"),
        &["tolerated"],
    );
}

#[test]
fn each_run_of_a_study_is_a_case_and_a_lost_one_fails() {
    let gate = Gate::new();
    gate.write(
        "study.toml",
        "machine = \"node:4/core:2\"\nnjobs = 16\nshape = [\"1\", \"1x2\"]\n",
    );
    let gate = gate.saved("study.toml");
    gate.compare(0, "", &["0 of 2 cases of the study study.toml"]);
    gate.compare(
        0,
        "--shape 1,1x2,1x4",
        &["run shape=1x4: the baseline does not have it"],
    );
    gate.compare(
        1,
        "--shape 1x2",
        &["run shape=1: it was not run", "1 of 2 cases"],
    );
}

#[test]
fn reports_are_written_for_a_failure() {
    let gate = Gate::new();
    gate.write("jobs.csv", "job_id,submit,runtime,cores\n<a&b|>,0,10,1\n");
    let gate = gate.saved("--workload jobs.csv --cost ideal --match-policy low");
    gate.compare(
        1,
        "--match-policy high --markdown out/check.md --junit out/check.xml",
        &[],
    );
    let markdown = gate.read("out/check.md");
    assert!(
        markdown.starts_with("## hiersim check failed") && markdown.contains("| run | schedule |")
    );
    assert!(markdown.contains(r"\<a&b\|>") && markdown.contains("- match_policy was low"));

    let xml = gate.read("out/check.xml");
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
    let gate = Gate::new().saved(&format!("{SMALL} --wall-time --repeats 5"));
    gate.edit_baseline("/cases/0/relative_times", json!(vec![1e-9; 5]));
    gate.compare(0, "", &["Passed"]);
    gate.compare(
        1,
        "--wall-time --repeats 5",
        &["relative_wall_time", "over 10% slower"],
    );
    gate.edit_baseline("/cases/0/relative_times", json!(vec![1e9; 5]));
    gate.compare(0, "--wall-time --repeats 5", &["and 1 improved"]);
}

#[test]
fn bad_usage_and_bad_baselines_are_refused_with_a_remedy() {
    let gate = Gate::new().saved(SMALL);
    gate.expect(2, "", &["--save"]);
    gate.expect(2, "--save baseline.json", &["already exists", "--force"]);
    gate.expect(
        2,
        "--baseline missing.json",
        &["missing.json: cannot read it"],
    );
    gate.compare(2, "--wall-time", &["save it with --wall-time"]);
    gate.compare(2, "--cost measured", &["another schedule on every run"]);
    gate.compare(2, "--work-tolerance nan", &["give a percentage"]);
    gate.compare(2, "--junit baseline.json", &["would replace the baseline"]);

    gate.edit_baseline("/subject/flags/njobs", json!([]));
    gate.compare(2, "", &["`njobs` is unknown, or has no value"]);
    gate.write("baseline.json", r#"{"format_version": 2}"#);
    gate.compare(2, "", &["format_version 2 is newer", "upgrade hiersim"]);
    gate.write("baseline.json", "{\"format_version\": 1,\n\"cases\": [");
    gate.compare(2, "", &["baseline.json:2: bad baseline"]);
}
