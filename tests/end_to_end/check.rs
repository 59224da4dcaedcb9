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

/// Gating another program, for which shell scripts around `hiersim query` stand in.
#[cfg(unix)]
mod another_scheduler {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    impl Gate {
        /// The script runs `body`, in which `$policy` is the case's match policy.
        fn with_program(self, name: &str, body: &str) -> Gate {
            let query = format!(
                "query() {{ '{}' query \"$@\"; }}",
                env!("CARGO_BIN_EXE_hiersim")
            );
            // Written by a child: a file that this process had open could be busy in another test's fork.
            let script = format!("#!/bin/sh\n{query}\npolicy=$6\n{body}\n");
            let path = self.0.path().join(name);
            let mut writer = Command::new("sh");
            writer
                .args(["-c", r#"printf %s "$1" > "$2""#, "sh", &script])
                .arg(&path);
            assert!(writer.status().unwrap().success());
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
            self
        }
    }

    fn gate() -> Gate {
        Gate::new().with_program("good", r#"query "$@""#)
    }

    #[test]
    fn a_wrong_selection_fails_and_names_the_job() {
        let gate = gate().with_program("wrong", r#"query "$@" | sed 's/-core3\[/-core4[/'"#);
        let gate = gate.saved("--scheduler good");
        gate.compare(0, "--scheduler good", &["Passed: 0 of 12 cases of good"]);
        let phrases = [
            "the scheduler was good, and is now wrong",
            "fill/low: the first job that differs is 4, which now is allocated cluster0[1:s] rack0[1:s] node0[1:s] socket0[1:s] core4[1:x]",
        ];
        gate.compare(1, "--scheduler wrong", &phrases);
        gate.compare(
            0,
            "--scheduler wrong --allow-schedule-changes",
            &["tolerated"],
        );
    }

    #[test]
    fn a_crash_a_hang_or_silence_fails_its_case_and_the_others_go_on() {
        let body = r#"case $policy$(grep -c '^match' commands) in
            low1) echo 'bad <vertex>' >&2; kill -ABRT $$;;
            high1) sleep 600;;
            first1) exit 0;;
            esac; query "$@""#;
        let gate = gate().with_program("broken", body);
        let phrases = [
            "load/low: broken ended with signal: 6",
            "with 0 of 1 matches answered; it last said: bad <vertex>",
            "load/high: broken was stopped after 5 s",
            "load/first: broken ended, with 0 of 1",
            "3 of 12 cases of broken against good regressed",
        ];
        gate.expect(
            1,
            "--scheduler broken --against good --timeout 5 --junit out.xml",
            &phrases,
        );
        let xml = gate.read("out.xml");
        let report = roxmltree::Document::parse(&xml).unwrap();
        let counts = ["tests", "failures"].map(|name| report.root_element().attribute(name));
        assert_eq!(counts, [Some("12"), Some("3")]);
    }

    #[test]
    fn a_broken_program_gives_no_baseline_and_no_pass() {
        let gate = gate().with_program("broken", "exit 3");
        gate.expect(
            1,
            "--scheduler broken --save b.json",
            &["no baseline was saved", "exit status: 3"],
        );
        assert!(!gate.0.path().join("b.json").exists());
        gate.expect(
            1,
            "--against broken",
            &["12 of 12 cases of hiersim query against broken"],
        );
    }

    /// The saved figures are replaced by absurd ones, so the host cannot decide the outcome.
    #[test]
    fn memory_and_wall_time_are_judged() {
        let gate = gate().saved("--scheduler good --wall-time --repeats 5");
        gate.edit_baseline("/cases/0/measures/peak_memory_mb", json!(0.1));
        gate.compare(1, "--scheduler good", &["peak_memory_mb", "1 of 12"]);
        for case in 0..12 {
            let time = if case == 11 { 1e-9 } else { 1e9 };
            gate.edit_baseline(
                &format!("/cases/{case}/relative_times"),
                json!(vec![time; 5]),
            );
        }
        let arguments = "--scheduler good --memory-tolerance 1e9 --wall-time --repeats 5";
        gate.compare(
            1,
            arguments,
            &["load/first: over 10% slower", "regressed, and 11 improved"],
        );
    }

    #[test]
    fn a_program_runs_only_when_the_command_line_names_it() {
        let gate = gate().saved("--scheduler good");
        gate.compare(2, "", &["name the program to gate with --scheduler"]);
        gate.compare(2, "--scheduler missing", &["cannot run `missing`"]);
        gate.compare(2, "--scheduler good --njobs 5", &["take no settings"]);
        gate.compare(2, "--scheduler good --timeout 0", &["give a time over 0"]);
        gate.expect(2, "--scheduler good", &["--against"]);
        let own = self::gate().saved(SMALL);
        own.compare(2, "--scheduler good", &["save one with --scheduler"]);
    }
}

#[test]
fn a_baseline_from_the_earlier_meaning_of_flux_is_pointed_out() {
    let (said, jobs) = ("earlier meaning", "--machine node:2/core:2 --njobs 12");
    for (cost, is_said) in [
        ("", true),
        ("--cost ideal:flux-mock", true),
        ("--cost flux-v1", false),
    ] {
        let gate = Gate::new().saved(&format!("{jobs} {cost}"));
        assert!(!gate.compare(0, "", &[]).contains(said));
        let earlier = gate
            .read("baseline.json")
            .replace("\"flux_presets_version\": 2,", "");
        gate.write("baseline.json", &earlier);
        assert_eq!(gate.compare(0, "", &[]).contains(said), is_said, "{cost}");
    }
}
