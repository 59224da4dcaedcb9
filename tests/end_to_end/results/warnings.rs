//! Every command says the same of its inputs, and results keep all that was said.

use crate::harness::Sandbox;

const INPUTS: &str = "--machine node:2/core:2 --workload log.csv --cost ideal";
const SKIPPED: &str = "3 rows, 2 used, 1 skipped";
const REJECTED: &str = "rejected";

/// One row has no run time, one job is too wide, and one name is not UTF-8.
fn with_untidy_log() -> Sandbox {
    let sandbox = Sandbox::with_costs();
    let log = b"job_id,submit,runtime,cores\ncaf\xe9,0,5,1\nb,0,,1\nc,0,5,99\n";
    sandbox.write("log.csv", log);
    sandbox
}

#[test]
fn advise_and_check_say_all_that_run_says_about_the_inputs() {
    let sandbox = with_untidy_log();
    let run = sandbox
        .run(&format!("run {INPUTS} --no-report --out out"))
        .exits(0);
    let run = run.says(&[SKIPPED, "not UTF-8"]);
    assert!(run.messages.contains(REJECTED), "{}", run.messages);
    for command in [
        "advise --max-runs 2 --shape 1 --wide-jobs drain",
        "check --save gate.json",
        "check --baseline gate.json",
    ] {
        let printed = sandbox.run(&format!("{command} {INPUTS}")).exits(0);
        assert_eq!(printed.messages, run.messages, "{command}");
    }
    let advice = sandbox.json(&format!("advise --max-runs 2 {INPUTS}"));
    assert!(advice["warnings"].to_string().contains(SKIPPED));
}

#[test]
fn every_warning_reaches_the_manifest_and_the_page() {
    let sandbox = with_untidy_log();
    let check = |folder: &str| {
        let warnings =
            sandbox.read_json(&format!("{folder}/manifest.json"))["warnings"].to_string();
        let page = sandbox.read(&format!("{folder}/report.html"));
        let notes = page.split_once(r#""notes":["#).unwrap().1;
        let notes = notes.split_once(r#""uses":"#).unwrap().0;
        for phrase in [SKIPPED, "not UTF-8"] {
            let counts = [
                warnings.matches(phrase).count(),
                notes.matches(phrase).count(),
            ];
            assert_eq!(counts, [1, 1], "{phrase} in {folder}");
        }
        assert!(warnings.contains(REJECTED) && notes.contains(REJECTED));
    };
    let sweep = format!("sweep {INPUTS} --shape 1 --queue-depth 8,16");
    for again in ["", "--resume"] {
        sandbox
            .run(&format!("{sweep} --out whole {again}"))
            .exits(0);
        check("whole");
    }
    for shard in 0..2 {
        sandbox
            .run(&format!(
                "{sweep} --no-report --shard {shard}/2 --out part{shard}"
            ))
            .exits(0);
    }
    std::fs::remove_file(sandbox.path("log.csv")).unwrap();
    sandbox
        .run("merge part0 part1 --out merged")
        .exits(0)
        .says(&[SKIPPED]);
    check("merged");
    sandbox.run("report part1").exits(0);
    check("part1");
}

#[test]
fn the_refusal_to_resume_names_the_setting_that_differs() {
    let sandbox = Sandbox::with_costs();
    let sweep = "sweep --machine node:1/core:1 --shape 1 --no-report --out out";
    sandbox.run(&format!("{sweep} --njobs 2")).exits(0);
    for (settings, reason) in [
        ("", "it also sets `njobs`, to `2`"),
        ("--njobs 2 --runtime 1s", "it does not set `runtime`"),
        ("--njobs 3,4", "its `njobs` is `2` instead of `3,4`"),
    ] {
        sandbox
            .run(&format!("{sweep} --resume {settings}"))
            .exits(2)
            .says(&[reason]);
    }
}
