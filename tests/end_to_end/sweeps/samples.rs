//! Intervals over seeds and over the windows of a log, and runs that a deadline cuts short.

use serde_json::Value;

use crate::harness::{Sandbox, assert_near};

const SWEEP: &str = "sweep --machine node:2/core:1 --workload log.csv --shape 1 --cost ideal \
    --queue-policy fcfs,easy --objective mean-wait --no-report --reruns none";

/// Each day has three jobs. Backfilling saves the last a wait of that day's `savings` and 10 s.
fn log(savings: &[(u32, u32)]) -> Sandbox {
    let mut text = "job_id,submit,runtime,limit,cores\n".to_owned();
    for &(day, saving) in savings {
        for (job, (runtime, cores)) in [(saving, 1), (10, 2), (1, 1)].into_iter().enumerate() {
            text += &format!("{day}{job},{},{runtime},{runtime},{cores}\n", day * 86_400);
        }
    }
    Sandbox::new().with("log.csv", text)
}

#[test]
fn seeds_that_change_nothing_give_no_interval() {
    let sandbox = log(&[(1, 20), (2, 50)]);
    let sweep = format!("{SWEEP} --seed 1..3");
    let results = sandbox.json(&format!("{sweep} --out a"));
    assert_eq!(
        results["rankings"][0]["entrants"][0]["objective_ci95"],
        Value::Null
    );
    assert_eq!(
        sandbox.column("a/runs.csv", "queue_policy seed"),
        ["fcfs,", "easy,"]
    );
    let printed = sandbox.run(&format!("{sweep} --out b")).exits(0);
    assert!(!printed.out.contains("ci95"));
    printed
        .prints(&["may be chance"])
        .says(&["`seed` cannot matter"]);

    let printed = sandbox
        .run("sweep --njobs 4 --shape 1,1x2 --seed 1..3 --no-report")
        .exits(0);
    assert!(!printed.out.contains("ci95"));
    printed.prints(&["All 3 seeds give the same results"]);
}

#[test]
fn a_run_that_no_seed_changes_is_set_against_each_seed_of_another() {
    let rows = (1..=8).map(|job| format!("{job},0,100,1\n"));
    let log = format!("job_id,submit,runtime,cores\n{}", String::from_iter(rows));
    let sweep = "sweep --machine node:4/core:1 --workload log.csv --cost ideal --shape 1x4 \
        --routing round-robin,random --seed 1..20 --no-report --reruns none";
    (Sandbox::new().with("log.csv", log).run(sweep).exits(0)).prints(&[
        "Best: 1x4, round-robin.",
        "paired over the 20 seeds",
        "Results of 21 runs",
    ]);
}

#[test]
fn windows_are_paired_samples() {
    let steady = log(&[(1, 290), (2, 320), (3, 350)]);
    // Seeds within a window must not pass for further samples.
    for (out, seeds) in [("a", "1"), ("b", "1..4")] {
        let results = steady.json(&format!(
            "{SWEEP} --windows 3 --seed {seeds} --node-mtbf 90years --out {out}"
        ));
        let best = &results["rankings"][0]["entrants"][0];
        // Its mean waits are 290/3, 320/3 and 350/3 s, and t is 4.3027 for three samples.
        let margin = best["objective_ci95"].as_f64().unwrap();
        assert_near((margin * 100.0).round(), 2484.0);
        assert_eq!(best["tied"], false);
    }
    assert_eq!(
        steady.column("a/runs.csv", "windows jobs")[..3],
        ["1 of 3,3", "2 of 3,3", "3 of 3,3"]
    );
    (steady.run(&format!("{SWEEP} --windows 3 --out c")).exits(0)).prints(&[
        "Best: 1, easy.",
        "by 110 ± 24.8 s in mean wait, paired over the 3 windows",
    ]);

    let uneven = log(&[(1, 5), (2, 9000), (5, 5)]);
    (uneven
        .run(&format!("{SWEEP} --windows 4 --out out"))
        .exits(0))
    .prints(&["No clear winner", "3 windows"])
    .says(&["no job is submitted in 1 of the 4 windows"]);
}

#[test]
fn one_window_can_be_run_and_bad_ones_are_refused() {
    let sandbox = log(&[(1, 20), (2, 50), (3, 80)]);
    let run = "--machine node:2/core:1 --workload log.csv --cost ideal";
    assert_eq!(
        sandbox.simulate(&format!("{run} --windows '2 of 2'"))["jobs"],
        "6"
    );
    let row = sandbox.simulate(&format!("{run} --from 1h --njobs 5 --windows '2 of 2'"));
    assert_eq!([&row["jobs"], &row["makespan_s"]], ["2", "90"]);
    for (command, refusal) in [
        ("sweep --windows 3", "this workload is synthetic"),
        ("sweep --workload log.csv --windows 0", "`windows` is `0`"),
        ("sweep --workload log.csv --windows 2,3", "give one number"),
        (
            "sweep --workload log.csv --windows 2 --njobs 3",
            "at one instant",
        ),
        ("run --workload log.csv --windows 2", "has several values"),
    ] {
        sandbox.run(command).refuses(&[refusal]);
    }
}

#[test]
fn a_run_that_a_deadline_cuts_short_looks_so() {
    let flags = "--machine node:2/core:1 --njobs 10 --runtime 10min --deadline 25min --cost ideal --no-report";
    let sandbox = Sandbox::new();
    (sandbox.run(&format!("run {flags}")).exits(0)).prints(&[
        "The deadline cut this run short, with 4 of its 10 jobs completed",
        ">25 min",
    ]);
    let sweep = format!("sweep {flags} --shape 1,1x2");
    (sandbox.run(&sweep).exits(0)).prints(&["The deadline cut it short, with 4 of its 10 jobs"]);
    assert_eq!(
        sandbox.json(&sweep)["rankings"][0]["entrants"][0]["cut_short"],
        true
    );
}
