//! Every command says the same of its inputs, and results keep all that was said.

use serde_json::Value;

use super::workspace::Workspace;

const INPUTS: &str = "--machine node:2/core:2 --workload log.csv --cost ideal";
const SKIPPED: &str = "3 rows, 2 used, 1 skipped";
const REJECTED: &str = "rejected";

/// One row has no run time, one job is too wide, and one name is not UTF-8.
fn with_untidy_log() -> Workspace {
    let here = Workspace::new();
    let log = b"job_id,submit,runtime,cores\ncaf\xe9,0,5,1\nb,0,,1\nc,0,5,99\n";
    std::fs::write(here.path("log.csv"), log).unwrap();
    here
}

#[test]
fn advise_and_check_say_all_that_run_says_about_the_inputs() {
    let here = with_untidy_log();
    let run = here.expect(0, &format!("run {INPUTS} --no-report --out out"));
    run.says(SKIPPED).says("not UTF-8");
    assert!(run.messages.contains(REJECTED), "{}", run.messages);
    for command in [
        "advise --max-runs 2 --shape 1 --wide-jobs drain",
        "check --save gate.json",
        "check --baseline gate.json",
    ] {
        let printed = here.expect(0, &format!("{command} {INPUTS}"));
        assert_eq!(printed.messages, run.messages, "{command}");
    }
    let advice = here.json(&format!("advise --max-runs 2 {INPUTS}"));
    assert!(advice["warnings"].to_string().contains(SKIPPED));
}

#[test]
fn every_warning_reaches_the_manifest_and_the_page() {
    let here = with_untidy_log();
    let check = |folder: &str| {
        let manifest = here.read(&format!("{folder}/manifest.json"));
        let warnings = serde_json::from_str::<Value>(&manifest).unwrap()["warnings"].to_string();
        let page = here.read(&format!("{folder}/report.html"));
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
    let sweep = format!("sweep {INPUTS} --shape 1 --seed 1,2");
    for again in ["", "--resume"] {
        here.expect(0, &format!("{sweep} --out whole {again}"));
        check("whole");
    }
    for shard in 0..2 {
        here.expect(
            0,
            &format!("{sweep} --no-report --shard {shard}/2 --out part{shard}"),
        );
    }
    std::fs::remove_file(here.path("log.csv")).unwrap();
    here.expect(0, "merge part0 part1 --out merged")
        .says(SKIPPED);
    check("merged");
    here.expect(0, "report part1");
    check("part1");
}

#[test]
fn the_refusal_to_resume_names_the_setting_that_differs() {
    let here = Workspace::new();
    let sweep = "sweep --machine node:1/core:1 --shape 1 --no-report --out out";
    here.expect(0, &format!("{sweep} --njobs 2"));
    for (settings, reason) in [
        ("", "it also sets `njobs`, to `2`"),
        ("--njobs 2 --runtime 1s", "it does not set `runtime`"),
        ("--njobs 3,4", "its `njobs` is `2` instead of `3,4`"),
    ] {
        here.expect(2, &format!("{sweep} --resume {settings}"))
            .says(reason);
    }
}
