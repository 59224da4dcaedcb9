//! The bottleneck where the first thing that comes to mind is wrong.

use serde_json::Value;

use crate::harness::{Sandbox, number};

fn entrant(sandbox: &Sandbox, settings: &str) -> Value {
    let run = format!("run --cost ideal --no-report --out out --force {settings}");
    sandbox.json(&run)["rankings"][0]["entrants"][0].take()
}

#[track_caller]
fn expect(entrant: &Value, limited_by: &str, words: &str) {
    let verdict = entrant["bottleneck"].as_str().unwrap();
    assert!(verdict.contains(words), "{verdict}");
    assert_eq!(entrant["limited_by"], limited_by, "{verdict}");
}

#[test]
fn a_small_cost_is_not_named_because_two_large_ones_hide_each_other() {
    let found = entrant(
        &Sandbox::with_costs(),
        "--machine node:2/core:8 --njobs 1000 --runtime 0 --tune ingest.cpu=100ms \
         --tune launch.cpu=101ms --tune warmup.broker.cpu=3",
    );
    expect(&found, "launch", "With no costs at all: 0 s");
}

#[test]
fn failures_are_measured_by_a_run_without_them() {
    let sandbox = Sandbox::with_costs();
    let bag = "--machine node:4/core:4 --njobs 160 --runtime 1h --on-failure requeue";
    let found = entrant(&sandbox, &format!("{bag} --node-mtbf 3h"));
    expect(&found, "cores", "With no failures: 10 h, not");
    let guessed = entrant(&sandbox, &format!("{bag} --node-mtbf 3h --reruns none"));
    expect(&guessed, "cores", "failed nodes:");

    // The cancellation is no failure, and so stays.
    sandbox.write(
        "events.csv",
        "time,event,target\n1,down,node0\n2,cancel,160\n",
    );
    let listed = format!("{bag} --events events.csv --objective completed --deadline 11h");
    assert_eq!(entrant(&sandbox, &listed)["without_limit"], 159.0);
}

#[test]
fn a_tree_that_splits_up_the_free_cores_is_set_against_flat() {
    let found = entrant(
        &Sandbox::with_costs(),
        "--machine node:4/core:8 --shape 1x4 --njobs 96 --cores-per-job 5 --runtime 1h",
    );
    expect(
        &found,
        "fragmentation",
        "With one flat instance: 16 h, not 24 h.",
    );
}

#[test]
fn a_resource_is_named_by_its_use_while_jobs_are_queued() {
    let sandbox = Sandbox::with_costs();
    let machine = "--machine node:1/core:8+gpu:2 --workload log.csv --queue-policy easy";
    let header = "job_id,submit,runtime,cores,gpus,limit\n";
    // A short rush for the GPUs, long after a job that kept half of the cores busy.
    let rush = (1..=6).map(|job| format!("{job},1000,10,1,1,10\n"));
    sandbox.write(
        "log.csv",
        format!("{header}0,0,900,4,0,900\n{}", String::from_iter(rush)),
    );
    expect(
        &entrant(&sandbox, machine),
        "gpus",
        "100% in use while jobs are queued",
    );
    let row = &sandbox.rows("out/runs.csv")[0];
    assert_eq!(
        (number(row, "queued_s"), number(row, "scarcest_use")),
        (20.0, 1.0)
    );

    // The cores are nearly full on average, but not at the one time that a job waits.
    let jobs = "a,0,1000,8,0,1000\nb,1000,20,2,0,20\nc,1000,20,8,0,20\n";
    sandbox.write("log.csv", format!("{header}{jobs}"));
    expect(
        &entrant(&sandbox, machine),
        "fragmentation",
        "25% of the cores",
    );
}

#[test]
fn a_full_machine_is_named_before_a_policy_that_only_reorders_its_jobs() {
    let sandbox = Sandbox::with_costs();
    // One core in a hundred is free, and backfilling lets the one short job have it.
    let long = (0..20).map(|job| format!("{job},0,1000,99,1000\n"));
    let jobs = format!("{}short,1,500,1,500\n", String::from_iter(long));
    sandbox.write(
        "log.csv",
        format!("job_id,submit,runtime,cores,limit\n{jobs}"),
    );
    let found = entrant(&sandbox, "--machine node:1/core:100 --workload log.csv");
    expect(&found, "cores", "in use. With --queue-policy easy:");
    assert_eq!(found["without_limit"], Value::Null);
}

#[test]
fn a_deadline_is_told_where_it_decides_the_figure() {
    let sandbox = Sandbox::with_costs();
    let run = |rest| {
        entrant(
            &sandbox,
            &format!("--machine node:1/core:4 --njobs 12 --runtime 1h {rest}"),
        )
    };
    expect(
        &run("--deadline 30min"),
        "arrivals",
        "before any job can end",
    );
    expect(
        &run("--deadline 9h"),
        "arrivals",
        "12 of its 12 jobs complete",
    );
    let cut = run("--deadline 90min --objective makespan");
    expect(
        &cut,
        "cores",
        "100% in use. The deadline leaves 8 of the jobs",
    );
}

#[test]
fn resizing_is_named_where_it_is_on_and_never_suggested() {
    let sandbox = Sandbox::with_costs();
    let long_for_one_child = (0..64).map(|job| format!("{job},0,{},1\n", [100, 1, 1, 1][job % 4]));
    let jobs = String::from_iter(long_for_one_child);
    sandbox.write("log.csv", format!("job_id,submit,runtime,cores\n{jobs}"));
    let tree = "--machine node:16/core:1 --shape 1x4 --workload log.csv";
    expect(&entrant(&sandbox, tree), "imbalance", "With --routing pull");

    let elastic = format!("{tree} --resize on-demand");
    let found = entrant(&sandbox, &format!("{elastic} --tune resize.delay=40"));
    expect(
        &found,
        "startup",
        "is resizing. With instant starts and resizes",
    );
    assert_eq!(
        found["without_limit"],
        entrant(&sandbox, &elastic)["makespan_s"]
    );
    let guessed = entrant(
        &sandbox,
        &format!("{elastic} --tune resize.delay=40 --reruns none"),
    );
    expect(
        &guessed,
        "startup",
        "on nodes that are moving between instances",
    );
}

#[test]
fn a_cost_of_a_millisecond_is_not_blamed_for_the_race_that_it_decides() {
    let sandbox = Sandbox::with_costs();
    // `a` ends just after `c` and `d` come, so `d` is backfilled and keeps `c` waiting.
    let jobs = "a,0,100,2,9000\nb,0,5000,1,9000\nc,100.0005,10,3,10\nd,100.0007,3000,1,3000\n";
    sandbox.write(
        "log.csv",
        format!("job_id,submit,runtime,cores,limit\n{jobs}"),
    );
    let run = "--machine node:1/core:4 --workload log.csv --queue-policy easy";
    let found = entrant(&sandbox, &format!("{run} --tune launch.delay=1ms"));
    let slowdown = |entrant: &Value| entrant["objective_value"].as_f64().unwrap();
    assert!(slowdown(&found) > 10.0 * slowdown(&entrant(&sandbox, run)));
    assert_ne!(found["limited_by"], "launch");
}

#[test]
fn small_costs_on_a_busy_machine_are_told_and_not_blamed() {
    let found = entrant(
        &Sandbox::with_costs(),
        "--machine node:1/core:4 --njobs 40 --runtime 100 --tune launch.delay=4 --tune release.delay=4",
    );
    expect(
        &found,
        "cores",
        "93% in use. With no costs at all: 16.7 min, not 18 min.",
    );
}

#[test]
fn an_estimate_names_no_cost_that_is_small_beside_an_idle_tail() {
    let sandbox = Sandbox::with_costs();
    // The long job comes last, and starts only when the short ones are nearly done.
    sandbox.write(
        "tail.toml",
        "[[class]]\ncount = 640\ncores = 1\nruntime = 1\n[[class]]\ncount = 1\ncores = 1\nruntime = 60\n",
    );
    let run = "--machine node:2/core:8 --workload tail.toml --reruns none";
    let found = entrant(&sandbox, &format!("{run} --tune launch.delay=70ms"));
    expect(&found, "unknown", "spent idle with no work");
    let found = entrant(&sandbox, &format!("{run} --tune launch.delay=5"));
    expect(&found, "launch", "That is an estimate");
    let found = entrant(
        &sandbox,
        &format!("{run} --tune launch.delay=5 --tune release.delay=5"),
    );
    expect(&found, "unknown", "to be released");
}

#[test]
fn a_large_sweep_measures_the_bottleneck_of_its_baseline() {
    let summary = Sandbox::with_costs().json(
        "sweep --machine node:8/core:4 --njobs 400 --runtime 0.1 --cost costs.toml --no-report \
         --shape 1,1x2,1x3,1x4,1x6,1x8 --queue-depth 8,16,32",
    );
    let entrants = summary["rankings"][0]["entrants"].as_array().unwrap();
    let flat = entrants
        .iter()
        .position(|each| each["shape"] == "1")
        .unwrap();
    assert!(flat > 3 && entrants[flat - 1]["limited_by_estimated"] == true);
    assert_eq!(entrants[flat]["limited_by_estimated"], false);
    expect(&entrants[flat], "schedule", "With free scheduling");
}
