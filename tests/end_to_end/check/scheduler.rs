//! Gating another program, for which shell scripts around `hiersim query` stand in.

use serde_json::json;

use super::{SMALL, compare, edit_baseline, saved};
use crate::harness::{HIERSIM, Outcome, Sandbox};

/// One quick case, named `jobs`.
const JOBS: &str = "--machine node:2/core:4 --njobs 20 --match-policy low";
const CORE: &str = "{resources: [{type: core, count: 1, exclusive: true}]}";

/// The script runs `body`, in which `$policy` is the case's match policy and `$matches` its length.
fn with_program(sandbox: Sandbox, name: &str, body: &str) -> Sandbox {
    let query = format!("query() {{ '{HIERSIM}' query \"$@\"; }}");
    let facts = "policy=$6 matches=$(grep -c ^match commands)";
    sandbox.with_script(name, &format!("#!/bin/sh\n{query}\n{facts}\n{body}\n"))
}

fn with_good_program() -> Sandbox {
    with_program(Sandbox::new(), "good", r#"query "$@""#)
}

/// With `good`, its baseline for `cases`, and `changed`.
fn with_change(cases: &str, body: &str) -> Sandbox {
    let sandbox = with_program(with_good_program(), "changed", body);
    saved(sandbox, &format!("--scheduler good {cases}"))
}

/// The words of the row for a case and a measure, after those two.
#[track_caller]
fn row(outcome: &Outcome, case: &str, measure: &str) -> Vec<String> {
    let words = |line: &str| Vec::from_iter(line.split_whitespace().map(str::to_owned));
    let mut rows = outcome.out.lines().map(words);
    let row = rows.find(|row| row.len() > 2 && row[..2] == [case, measure]);
    row.unwrap_or_else(|| panic!("no {measure} of {case} in {}", outcome.out))[2..].to_vec()
}

#[test]
fn the_built_in_cases_catch_lost_pruning_and_steeper_growth() {
    let unpruned = r#"query "$@" --traversal exhaustive -p none"#;
    let sandbox = with_change("", unpruned);
    let mut baseline = sandbox.read_json("baseline.json");
    let cases = baseline["cases"].as_array_mut().unwrap();
    assert_eq!(cases.len(), 30);
    for case in &*cases {
        let placements = case["placements"].as_array().unwrap().iter();
        let placed = placements.filter(|it| it.as_str().unwrap().starts_with("at "));
        assert!(2 * placed.count() as u64 >= case["schedule"]["jobs"].as_u64().unwrap());
    }

    // A baseline's cases are the ones that run.
    cases.retain(|case| case["name"].as_str().unwrap().starts_with("fill/low/"));
    sandbox.write("baseline.json", baseline.to_string());
    let passed = compare(&sandbox, "--scheduler good").exits(0);
    assert_eq!(
        passed.out + &passed.messages,
        "Passed: 0 of 2 cases of good regressed, and 0 improved\n"
    );
    let failed = compare(&sandbox, "--scheduler changed").exits(1);
    assert_eq!(
        row(&failed, "fill/low/small", "vertices_visited")[3],
        "REGRESSED"
    );

    // One visit a match in the small case and two in the large: fewer than before in both.
    let steeper = r#"query "$@" | sed "s/VISIT COUNT=.*/VISIT COUNT=$((matches / 500 + 1))/""#;
    let sandbox = with_program(sandbox, "steeper", steeper);
    let failed = compare(&sandbox, "--scheduler steeper --reproducers out").exits(1);
    assert_eq!(
        row(&failed, "fill/low/large", "vertices_visited")[3],
        "improved"
    );
    let growth = row(&failed, "fill/low/large", "vertices_visited_growth");
    assert_eq!([&growth[1], &growth[3]], ["5.986", "REGRESSED"]);
    for size in ["small", "large"] {
        assert!(
            sandbox
                .path(&format!("out/fill-low-{size}/run.sh"))
                .exists()
        );
    }
}

#[test]
fn the_visits_of_cancels_are_gated_and_counts_cannot_vanish() {
    let body = r#"query "$@" | sed 's/CANCEL PREORDER COUNT="/&9/'"#;
    let sandbox = with_change(JOBS, body);
    let failed = compare(&sandbox, "--scheduler changed").exits(1);
    assert_eq!(row(&failed, "jobs", "cancel_visits")[3], "REGRESSED");
    compare(&sandbox, "--scheduler changed --work-tolerance 1e6").exits(0);

    let sandbox = with_program(sandbox, "silent", r#"query "$@" | grep -v VISIT"#);
    compare(&sandbox, "--scheduler silent")
        .exits(1)
        .prints(&["no longer prints the counts of vertices_visited"])
        .says(&["silent prints no counts of visits"]);
}

#[test]
fn a_changed_placement_shows_both_and_is_repeated_without_hiersim() {
    let sandbox = with_change(JOBS, r#"query "$@" | sed 's/-core1\[/-core7[/'"#);
    let change = "jobs: the first job that differs is 3; later jobs that differ: 3
    was: at 0 s on node0/core1
    now: at 0 s on node0/core7";
    let flags = "--scheduler changed --reproducers 'my cases' --markdown check.md";
    compare(&sandbox, flags).exits(1).prints(&[
        "the scheduler was good, and is now changed",
        change,
        "  sh 'my cases/jobs/run.sh'",
    ]);
    assert!((sandbox.read("check.md")).contains("\n  - was: at 0 s on node0/core1\n"));
    let repeat = |arguments| Outcome::of(&mut sandbox.program("sh", arguments)).exits(0);
    assert!(repeat("'my cases/jobs/run.sh'").out.contains("core7"));
    assert!(
        !repeat("'my cases/jobs/run.sh' ../../good")
            .out
            .contains("core7")
    );
    compare(&sandbox, "--scheduler changed --allow-schedule-changes")
        .exits(0)
        .prints(&["tolerated"]);
}

#[test]
fn a_crash_a_hang_or_silence_fails_its_case_and_the_others_go_on() {
    let body = r#"case $policy$matches in
        low9) echo 'bad <vertex>' >&2; kill -ABRT $$;;
        high9) sleep 600;;
        first9) exit 0;;
        esac; query "$@""#;
    let sandbox = with_program(with_good_program(), "broken", body);
    let phrases = [
        "jobs match_policy=low: broken ended with signal: 6",
        "with 0 of 9 matches answered; it last said: bad <vertex>",
        "jobs match_policy=high: broken was stopped after 3 s",
        "jobs match_policy=first: broken ended, with 0 of 9",
    ];
    let cases = "--njobs 9 --match-policy low,high,first,lonode";
    sandbox
        .run(&format!(
            "check --scheduler broken --against good {cases} --timeout 3 --junit out.xml"
        ))
        .exits(1)
        .prints(&phrases)
        .says(&["3 of 4 cases of broken against good regressed"]);
    let xml = sandbox.read("out.xml");
    let report = roxmltree::Document::parse(&xml).unwrap();
    let counts = ["tests", "failures"].map(|name| report.root_element().attribute(name));
    assert_eq!(counts, [Some("4"), Some("3")]);
}

#[test]
fn a_broken_program_gives_no_baseline_and_no_pass() {
    let sandbox = with_program(with_good_program(), "broken", "exit 3");
    sandbox
        .run(&format!("check --scheduler broken {JOBS} --save b.json"))
        .exits(1)
        .says(&["no baseline was saved", "exit status: 3"]);
    assert!(!sandbox.path("b.json").exists());
    sandbox
        .run(&format!("check --against broken {JOBS}"))
        .exits(1)
        .says(&["1 of 1 cases of hiersim query against broken"]);
}

#[test]
fn memory_that_grows_with_the_jobs_fails() {
    let leak = r#"dd if=/dev/zero of=/dev/null count=1 bs=$((matches * 4000000 + 1)); query "$@""#;
    let sandbox = with_change(JOBS, leak);
    let failed = compare(&sandbox, "--scheduler changed").exits(1);
    assert_eq!(row(&failed, "jobs", "peak_memory_mb")[3], "REGRESSED");
    compare(&sandbox, "--scheduler changed --memory-tolerance 1e6").exits(0);
}

#[test]
fn the_size_of_a_baseline_is_not_taken_for_the_program_s_memory() {
    let small = r#"for _ in $(seq $matches); do echo INFO: JOBID=1; done"#;
    let sandbox = with_program(Sandbox::new(), "small", small);
    let sandbox = saved(sandbox, &format!("--scheduler small {JOBS}"));
    edit_baseline(
        &sandbox,
        "/cases/0/placements",
        json!(vec!["x".repeat(1000); 20_000]),
    );
    let passed = compare(&sandbox, "--scheduler small").exits(0);
    assert!(!passed.out.contains("peak_memory_mb"), "{}", passed.out);
}

/// The saved times are replaced by absurd ones, so the host cannot decide the outcome.
#[test]
fn wall_time_is_judged() {
    let timed = "--scheduler good --wall-time --repeats 5";
    let sandbox = saved(with_good_program(), &format!("{timed} {JOBS}"));
    edit_baseline(&sandbox, "/cases/0/relative_times", json!(vec![1e-9; 5]));
    compare(&sandbox, timed)
        .exits(1)
        .prints(&["jobs: over 25% slower in 3 of 3 sets"]);
}

/// A script stands in for valgrind too. `.ci/action` runs the real one.
#[test]
fn instructions_are_gated_without_the_start_and_name_the_functions() {
    let valgrind = r#"#!/bin/sh
[ "$1" = --version ] && exec echo valgrind-0
while [ "${1#--}" != "$1" ]; do file=${1#*=}; shift; done
matches=$(grep -c ^match commands)
printf 'events: Ir\nfn=load()\n1 %d\nfn=walk(int)\n1 %d\nfn=plan<long>(int)\n1 %d\n' \
    "${LOAD:-1000000}" $((matches * 9000)) $((matches * ${PLAN:-1000})) >"$file"
exec "$@""#;
    let sandbox = with_good_program().with_script("valgrind", valgrind);
    let path = format!(
        "{}:{}",
        sandbox.path("").display(),
        std::env::var("PATH").unwrap()
    );
    let check = |flags: &str, (name, value): (&str, &str)| {
        let mut command =
            sandbox.command(&format!("check --scheduler good --instructions {flags}"));
        Outcome::of(command.env("PATH", &path).env(name, value))
    };
    check(&format!("{JOBS} --save b.json"), ("PLAN", "1000")).exits(0);
    for harmless in [("LOAD", "9000000"), ("PLAN", "990")] {
        check("--baseline b.json", harmless)
            .exits(0)
            .prints(&["and 0 improved"]);
    }
    let failed = check("--baseline b.json", ("PLAN", "1500"))
        .exits(1)
        .prints(&["grew most in\n    plan: +10000, or 5.0% of the baseline\n\n"]);
    let expected = ["200000", "210000", "+5.00%", "REGRESSED"];
    assert_eq!(row(&failed, "jobs", "instructions"), expected);
    check("--baseline b.json", ("PATH", "/nowhere")).refuses(&["cannot run valgrind"]);
}

#[test]
fn a_site_s_machine_and_log_make_a_case_that_the_baseline_remembers() {
    let slurm = "NodeName=cpu[01-02] CPUs=4 RealMemory=4096\nNodeName=gpu1 CPUs=4 Gres=gpu:2 RealMemory=4096
PartitionName=batch Nodes=cpu[01-02] Default=YES\nPartitionName=accel Nodes=gpu1\n";
    let jobs = "job_id,submit,runtime,nodes,cores,gpus,queue
a,0,10,2,8,,batch\nb,1,20.5,1,1,1,accel\nc,2,5,,1,,batch\nd,3,5,,999,,batch\n";
    let study = "machine = \"slurm.conf\"\nworkload = \"jobs.csv\"\nshape = [\"1\", \"1x2\"]\n";
    let sandbox = (with_good_program().with("slurm.conf", slurm))
        .with("jobs.csv", jobs)
        .with("study.toml", study);
    sandbox
        .run("check study.toml --scheduler good --match-policy lonode --save baseline.json")
        .exits(0)
        .prints(&["Saved 1 case"])
        .says(&["the study's shape", "more than the machine has: 1"]);
    assert_eq!(
        sandbox.read_json("baseline.json")["cases"][0]["placements"],
        json!([
            "at 0 s on cpu0[1-2]/core[0-3]",
            "at 0 s on gpu1/{core0,gpu0}",
            "at 10 s on cpu01/core0"
        ])
    );
    compare(&sandbox, "--scheduler good").exits(0);
    compare(&sandbox, "--scheduler good --match-policy hinode")
        .exits(1)
        .prints(&["match_policy was lonode, and is now hinode"]);
}

#[test]
fn a_script_of_commands_is_a_case() {
    let commands = "\u{feff}# Two jobs\r\nset-status /cluster0/node0 down\r\nm allocate core.yaml\r\n\
        match satisfiability suite/core.yaml\r\ncancel 1\r\nquit\r\nmatch allocate never.yaml\r\n";
    let sandbox = with_good_program();
    std::fs::create_dir(sandbox.path("suite")).unwrap();
    let sandbox = (sandbox.with("suite/core.yaml", CORE)).with("suite/a.in", commands);
    let flags = "--scheduler good --machine node:2/core:1 --match-policy low --commands";
    let sandbox = saved(sandbox, &format!("{flags} suite/a.in"));
    let case = &sandbox.read_json("baseline.json")["cases"][0];
    assert_eq!(case["name"], "suite/a.in");
    assert_eq!(
        case["placements"],
        json!(["at 0 s on node1/core0", "satisfiable"])
    );
    compare(&sandbox, "--scheduler good").exits(0);
    sandbox.write("suite/core.yaml", CORE.replace('1', "3"));
    compare(&sandbox, "--scheduler good")
        .exits(1)
        .prints(&["suite/core.yaml has changed", "now: nothing"]);
    compare(&sandbox, "--scheduler good --markdown suite/a.in").exits(2);
    assert_eq!(sandbox.read("suite/a.in"), commands);

    for (text, refusal) in [
        (
            "\nmatch allocate lost.yaml",
            "b.in:2: there is no file `lost.yaml`",
        ),
        ("stat", "nothing to gate"),
    ] {
        sandbox.write("b.in", text);
        let save = format!("check --save b.json {flags} b.in");
        sandbox.run(&save).refuses(&[refusal]);
    }
}

#[test]
fn a_baseline_of_the_second_release_keeps_its_cases() {
    let sandbox = with_good_program().with_data("formats/069cf47", "old");
    let compare = "check --baseline old/baseline-scheduler.json --memory-tolerance 1e6 --scheduler";
    sandbox
        .run(&format!("{compare} good"))
        .exits(0)
        .prints(&["0 of 12 cases"])
        .says(&["save it again"]);
    let sandbox = with_program(
        sandbox,
        "wrong",
        r#"query "$@" | sed 's/-core3\[/-core4[/'"#,
    );
    sandbox
        .run(&format!("{compare} wrong"))
        .exits(1)
        .prints(&["fill/low: the first job that differs is 4, which now is allocated"]);
}

#[test]
fn a_program_runs_only_when_the_command_line_names_it() {
    let sandbox = saved(with_good_program(), &format!("--scheduler good {JOBS}"));
    for (flags, refusal) in [
        ("", "name the program to gate with --scheduler"),
        ("--scheduler missing", "cannot run `missing`"),
        (
            "--scheduler good --shape 1x2",
            "`shape` is a setting of a simulation",
        ),
        (
            "--scheduler good --instructions",
            "the baseline has no instructions",
        ),
        ("--scheduler good --timeout 0", "give a time over 0"),
    ] {
        compare(&sandbox, flags).exits(2).says(&[refusal]);
    }
    edit_baseline(&sandbox, "/subject/flags", json!({}));
    compare(&sandbox, "--scheduler good --njobs 5").refuses(&["is of the built-in cases"]);
    compare(&sandbox, "--scheduler good")
        .exits(1)
        .prints(&["jobs: it was not run this time"]);
    sandbox
        .run("check --scheduler good")
        .exits(2)
        .says(&["--against"]);
    let own = saved(with_good_program(), SMALL);
    compare(&own, "--scheduler good")
        .exits(2)
        .says(&["save one with --scheduler"]);
}
