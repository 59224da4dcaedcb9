//! However a sweep is divided, its results are the same.

use super::workspace::{SMALL, SWEEP, Workspace};

#[test]
fn threads_and_shards_give_the_same_bytes() {
    let here = Workspace::new();
    let sweep = |rest: &str| here.expect(0, &format!("{SWEEP} --record jobs {rest}"));
    sweep("--threads 1 --out one");
    sweep("--threads 2 --out two");
    for shard in 0..3 {
        sweep(&format!("--shard {shard}/3 --out part{shard}"));
    }
    here.expect(0, "merge part2 part0 part1 --out merged --no-report");
    assert_eq!(here.column("part1/runs.csv", "run"), ["1", "4", "7", "10"]);
    assert_eq!(here.rows("one/runs.csv").len(), 12);
    for other in ["two", "merged"] {
        for file in ["runs.csv", "manifest.json"] {
            assert_eq!(
                here.read(&format!("one/{file}")),
                here.read(&format!("{other}/{file}"))
            );
        }
        assert!(here.snapshot("one/runs") == here.snapshot(&format!("{other}/runs")));
    }
}

#[test]
fn a_shard_may_have_no_run() {
    let here = Workspace::new();
    for shard in 0..3 {
        here.expect(
            0,
            &format!("sweep {SMALL} --shape 1,1x2 --shard {shard}/3 --out {shard}"),
        );
    }
    here.expect(2, "report 2").says("has no finished run");
    here.expect(0, "merge 0 1 2 --out all --no-report");
    assert_eq!(here.column("all/runs.csv", "shape"), ["1", "1x2"]);
}

#[test]
fn merge_refuses_what_is_not_one_whole_sweep() {
    let here = Workspace::new();
    let shard = |rest: &str| {
        here.expect(
            0,
            &format!(
                "sweep --machine node:2/core:2 --njobs 8 --cost costs.toml --no-report {rest}"
            ),
        )
    };
    shard("--shard 0/3 --out a");
    shard("--shard 1/3 --out b");
    shard("--shard 2/3 --out c");
    shard("--shard 2/3 --seed 9 --out seeded");
    shard("--shard 2/3 --record jobs --out detailed");
    shard("--shard 1/2 --out half");
    here.write("costs.toml", "[schedule]\ncpu = 1\n");
    shard("--shard 2/3 --out edited");
    here.expect(0, &format!("run {SMALL} --out single"));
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
        here.expect(2, &format!("merge {folders} --out all"))
            .says(phrase)
            .says("help: ");
        assert!(!here.path("all").exists());
    }
    let merge =
        |status, rest: &str| here.expect(status, &format!("merge a b c --no-report {rest}"));
    merge(0, "--out all");
    merge(2, "--out all").says("already has results");
    merge(0, "--out all --resume");
    merge(2, "--out single --resume").says("already has results");
}

#[test]
fn shards_must_agree_in_their_cases_but_not_in_their_titles() {
    let here = Workspace::new();
    for (out, title, runtime, shard) in [("a", "A", 1, 0), ("b", "B", 1, 1), ("c", "A", 2, 1)] {
        here.write(
            "study.toml",
            &format!(
                "title = '{title}'\ncase = [{{name = 'x'}}, {{name = 'y', runtime = {runtime}}}]\n"
            ),
        );
        here.expect(
            0,
            &format!("sweep study.toml {SMALL} --shard {shard}/2 --out {out}"),
        );
    }
    here.expect(2, "merge a c --out all")
        .says("different study");
    here.expect(0, "merge a b --out all --no-report");
}

#[test]
fn a_failed_run_does_not_stop_the_rest() {
    let here = Workspace::new();
    let sweep =
        "sweep --machine node:1/core:1 --njobs 9 --cost ideal --runtime 1,90years,2 --no-report";
    for rest in ["--out all", "--out all --resume"] {
        let printed = here.expect(1, &format!("{sweep} {rest}"));
        printed
            .says("run 1 failed")
            .says("584 years")
            .says("Results of 2 runs");
        assert_eq!(here.column("all/runs.csv", "makespan_s"), ["9", "18"]);
    }
    here.expect(0, &format!("{sweep} --shard 0/2 --out even"));
    here.expect(1, &format!("{sweep} --shard 1/2 --out odd"));
    here.expect(1, "merge even odd --out merged --no-report")
        .says("run 1 failed");
    assert_eq!(here.read("all/runs.csv"), here.read("merged/runs.csv"));
}

#[test]
fn resuming_repeats_only_the_runs_that_are_lost() {
    let here = Workspace::new();
    let sweep = format!("{SWEEP} --record jobs --threads 1 --out out --resume");
    here.expect(0, &sweep);
    let before = (here.read("out/runs.csv"), here.snapshot("out/runs"));
    let (journal, times) = (here.read("out/runs.jsonl"), here.rows("out/timing.csv"));
    here.write("out/runs.jsonl", &journal[..journal.len() - 20]);
    here.expect(2, "report out")
        .says("has lost 1 of its 12 runs");
    here.expect(0, &sweep);
    assert!(before == (here.read("out/runs.csv"), here.snapshot("out/runs")));
    assert_eq!(here.rows("out/timing.csv")[..11], times[..11]);
    here.expect(2, &format!("{sweep} --seed 3"))
        .says("holds another sweep: its `seed`");
}
