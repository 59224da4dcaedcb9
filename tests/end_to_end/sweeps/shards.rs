//! However a sweep is divided, its results are the same.

use super::{SMALL, SWEEP};
use crate::harness::Sandbox;

#[test]
fn threads_and_shards_give_the_same_bytes() {
    let sandbox = Sandbox::with_costs();
    let sweep = |rest: &str| {
        sandbox
            .run(&format!("{SWEEP} --record jobs {rest}"))
            .exits(0)
    };
    sweep("--threads 1 --out one");
    sweep("--threads 2 --out two");
    for shard in 0..3 {
        sweep(&format!("--shard {shard}/3 --out part{shard}"));
    }
    sandbox
        .run("merge part2 part0 part1 --out merged --no-report")
        .exits(0);
    assert_eq!(
        sandbox.column("part1/runs.csv", "run"),
        ["1", "4", "7", "10"]
    );
    assert_eq!(sandbox.rows("one/runs.csv").len(), 12);
    for other in ["two", "merged"] {
        for file in ["runs.csv", "manifest.json"] {
            assert_eq!(
                sandbox.read(&format!("one/{file}")),
                sandbox.read(&format!("{other}/{file}"))
            );
        }
        assert!(sandbox.snapshot("one/runs") == sandbox.snapshot(&format!("{other}/runs")));
    }
}

#[test]
fn a_shard_may_have_no_run() {
    let sandbox = Sandbox::with_costs();
    for shard in 0..3 {
        sandbox
            .run(&format!(
                "sweep {SMALL} --shape 1,1x2 --shard {shard}/3 --out {shard}"
            ))
            .exits(0);
    }
    sandbox
        .run("report 2")
        .exits(2)
        .says(&["has no finished run"]);
    sandbox.run("merge 0 1 2 --out all --no-report").exits(0);
    assert_eq!(sandbox.column("all/runs.csv", "shape"), ["1", "1x2"]);
}

#[test]
fn merge_refuses_what_is_not_one_whole_sweep() {
    let sandbox = Sandbox::with_costs();
    let shard = |rest: &str| {
        sandbox
            .run(&format!(
                "sweep --machine node:2/core:2 --njobs 8 --cost costs.toml --no-report {rest}"
            ))
            .exits(0)
    };
    shard("--shard 0/3 --out a");
    shard("--shard 1/3 --out b");
    shard("--shard 2/3 --out c");
    shard("--shard 2/3 --seed 9 --out seeded");
    shard("--shard 2/3 --record jobs --out detailed");
    shard("--shard 1/2 --out half");
    sandbox.write("costs.toml", "[schedule]\ncpu = 1\n");
    shard("--shard 2/3 --out edited");
    sandbox.run(&format!("run {SMALL} --out single")).exits(0);
    for (folders, phrase) in [
        ("b", "missing shards: 0/3, 2/3"),
        ("a b nowhere", "missing shards: 2/3 (`nowhere` has no"),
        ("a b c nowhere", "`nowhere` has no finished results"),
        ("a b seeded", "different study from `a`: its `seed` is"),
        ("a b detailed", "it records other detail"),
        ("a b edited", "an input file has changed"),
        ("a half", "`half` is one of 2 shards"),
        ("a b c b", "both hold shard 1/3"),
        ("single", "holds a single run"),
    ] {
        sandbox
            .run(&format!("merge {folders} --out all"))
            .refuses(&[phrase]);
        assert!(!sandbox.path("all").exists());
    }
    let merge = |status, rest: &str| {
        sandbox
            .run(&format!("merge a b c --no-report {rest}"))
            .exits(status)
    };
    merge(0, "--out all");
    merge(2, "--out all").says(&["already has results"]);
    merge(0, "--out all --resume");
    merge(2, "--out single --resume").says(&["already has results"]);
}

#[test]
fn shards_must_agree_in_their_cases_but_not_in_their_titles() {
    let sandbox = Sandbox::with_costs();
    for (out, title, runtime, shard) in [("a", "A", 1, 0), ("b", "B", 1, 1), ("c", "A", 2, 1)] {
        sandbox.write(
            "study.toml",
            format!(
                "title = '{title}'\ncase = [{{name = 'x'}}, {{name = 'y', runtime = {runtime}}}]\n"
            ),
        );
        sandbox
            .run(&format!(
                "sweep study.toml {SMALL} --shard {shard}/2 --out {out}"
            ))
            .exits(0);
    }
    sandbox
        .run("merge a c --out all")
        .exits(2)
        .says(&["different study"]);
    sandbox.run("merge a b --out all --no-report").exits(0);
}

#[test]
fn a_failed_run_does_not_stop_the_rest() {
    let sandbox = Sandbox::with_costs();
    let sweep =
        "sweep --machine node:1/core:1 --njobs 9 --cost ideal --runtime 1,90years,2 --no-report";
    for rest in ["--out all", "--out all --resume"] {
        let printed = sandbox.run(&format!("{sweep} {rest}")).exits(1);
        printed
            .says(&["run 1 failed", "584 years"])
            .prints(&["Results of 2 runs"]);
        assert_eq!(sandbox.column("all/runs.csv", "makespan_s"), ["9", "18"]);
    }
    sandbox
        .run(&format!("{sweep} --shard 0/2 --out even"))
        .exits(0);
    sandbox
        .run(&format!("{sweep} --shard 1/2 --out odd"))
        .exits(1);
    sandbox
        .run("merge even odd --out merged --no-report")
        .exits(1)
        .says(&["run 1 failed"]);
    assert_eq!(
        sandbox.read("all/runs.csv"),
        sandbox.read("merged/runs.csv")
    );
}

#[test]
fn resuming_repeats_only_the_runs_that_are_lost() {
    let sandbox = Sandbox::with_costs();
    let sweep = format!("{SWEEP} --record jobs --threads 1 --out out --resume");
    sandbox.run(&sweep).exits(0);
    let before = (sandbox.read("out/runs.csv"), sandbox.snapshot("out/runs"));
    let (journal, times) = (
        sandbox.read("out/runs.jsonl"),
        sandbox.rows("out/timing.csv"),
    );
    sandbox.write("out/runs.jsonl", &journal[..journal.len() - 20]);
    sandbox
        .run("report out")
        .exits(2)
        .says(&["has lost 1 of its 12 runs"]);
    sandbox.run(&sweep).exits(0);
    assert!(before == (sandbox.read("out/runs.csv"), sandbox.snapshot("out/runs")));
    assert_eq!(sandbox.rows("out/timing.csv")[..11], times[..11]);
    sandbox
        .run(&format!("{sweep} --seed 3"))
        .exits(2)
        .says(&["holds another sweep: its `seed`"]);
}
