//! The built-in studies, and the named cases that they are made of.

use crate::harness::{Row, Sandbox, assert_near, number, numbers};

fn study(arguments: &str) -> Vec<Row> {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("sweep {arguments} --no-report --out out"))
        .exits(0);
    sandbox.rows("out/runs.csv")
}

fn figure(runs: &[Row], case: &str, column: &str) -> f64 {
    number(runs.iter().find(|run| run["case"] == case).unwrap(), column)
}

#[test]
fn bulk_messages_meet_the_pilots_targets_and_single_ones_do_not() {
    let burst = study("pilots --shape 1x10 --workload pilot-burst");
    assert!(figure(&burst, "one by one", "makespan_s") > 100.0);
    assert!(figure(&burst, "bulk", "makespan_s") < 60.0);
    // Each agent's 1,000 orders cross its link one a second, or in one message.
    let cancel = study("pilots --shape 1x10 --workload pilot-cancel");
    assert_near(figure(&cancel, "one by one", "cancelling_s"), 1000.0);
    assert!(figure(&cancel, "bulk", "cancelling_s") < 20.0);
    assert_eq!(
        figure(&cancel, "reserved cores", "peak_live_jobs"),
        10_000.0
    );
}

#[test]
fn a_slower_launch_favours_more_children() {
    let runs = study("launch");
    let best = |case: &str| {
        let runs = runs.iter().filter(|run| run["case"] == case);
        let best = runs.min_by(|a, b| number(a, "makespan_s").total_cmp(&number(b, "makespan_s")));
        number(best.unwrap(), "leaves")
    };
    assert!(best("as first measured") > best("no locking or packing"));
}

#[test]
fn a_shared_file_system_bounds_every_shape() {
    let runs = study("cram --machine node:96/core:16 --njobs 20000 --shape 1x96");
    assert!(figure(&runs, "two files each", "makespan_s") > 20_000.0 * 0.000_742_4);
    assert!(figure(&runs, "no files", "makespan_s") < 20_000.0 * 0.000_742_4);
}

#[test]
fn a_flag_overrides_a_case_and_a_case_cannot_sweep() {
    let runs = study("threads --njobs 64 --tune launch.threads=2 --tune ingest.threads=3");
    let threads = |key: &str| numbers(&runs, key);
    assert_eq!(threads("tune.ingest.threads"), [3.0; 3]);
    assert_eq!(threads("tune.release.threads"), [1.0, 2.0, 8.0]);
    let sandbox = Sandbox::new().with("study.toml", "[[case]]\nname = \"a\"\nseed = [1, 2]");
    sandbox
        .run("sweep study.toml")
        .refuses(&["study.toml:3", "`seed`"]);
}

#[test]
fn a_case_with_a_shape_runs_once_with_that_shape() {
    let cases = "njobs = 8\nshape = [\"1x2\", \"1x4\"]\n[[case]]\nname = \"trees\"\n\
                 [[case]]\nname = \"flat\"\nshape = \"1\"\n[[case]]\nname = \"four\"\nshape = \"1x4\"";
    let sandbox = Sandbox::new().with("study.toml", cases);
    let runs = |flags: &str| {
        let command = format!("sweep study.toml --no-report --force --out out {flags}");
        sandbox.run(&command).exits(0);
        let describe = |run: &Row| format!("{} {} {}", run["case"], run["shape"], run["leaves"]);
        sandbox
            .rows("out/runs.csv")
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        runs(""),
        ["trees 1x2 2", "trees 1x4 4", "flat 1 1", "four 1x4 4"]
    );
    assert_eq!(
        runs("--shape 1x8"),
        ["trees 1x8 8", "flat 1x8 8", "four 1x8 8"]
    );
}

#[test]
fn a_case_whose_shape_has_too_many_leaves_is_refused_at_its_line() {
    let cases =
        "machine = \"node:2/core:2\"\nshape = \"1x2\"\n[[case]]\nname = \"wide\"\nshape = \"1x8\"";
    let sandbox = Sandbox::new().with("study.toml", cases);
    sandbox
        .run("sweep study.toml")
        .refuses(&["study.toml:5", "1x8"]);
}

#[test]
fn cheap_resizing_wins_back_most_of_what_draining_loses() {
    let runs = study("elastic --njobs 400 --seed 1 --tune resize.delay=1");
    let waits = ["one instance", "on-demand", "shrink", "drain"]
        .map(|case| figure(&runs, case, "mean_wait_s"));
    assert!(waits.is_sorted(), "{waits:?}");
    assert!(
        waits[1] - waits[0] < (waits[3] - waits[0]) / 2.0,
        "{waits:?}"
    );
}
