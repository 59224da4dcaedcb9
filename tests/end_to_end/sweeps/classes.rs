//! Classes of jobs: their order, their groups, an objective for some, and children of their own.

use serde_json::json;

use crate::harness::{Sandbox, each, number};

/// On two cores, `long` and the first `short` start at once, and the other two follow it.
const JOBS: &str = "job_id,submit,runtime,cores,class,user,queue
1,0,100,1,long,ann,batch
2,0,10,1,short,=bob,batch
3,0,20,1,short,=bob,
4,0,30,1,short,ann,debug
";
const CASE: &str = "--machine node:1/core:2 --workload jobs.csv --cost ideal";
/// The shipped campaign in small: on 8 nodes, the GPUs that `macro` leaves take two waves of `sim`.
const CAMPAIGN: &str = r#"
[[class]]
name = "macro"
count = 1
nodes = 3
runtime = "11.5h"

[[class]]
name = "sim"
count = 16
cores = 1
gpus = 1
runtime = "1h"

[[class]]
name = "task"
count = 360
cores = 1
runtime = "10m"
"#;

fn with_jobs() -> Sandbox {
    let sandbox = Sandbox::with_costs();
    sandbox.write("jobs.csv", JOBS);
    sandbox
}

#[test]
fn jobs_carry_their_labels_and_are_grouped_by_them() {
    let sandbox = with_jobs();
    sandbox
        .run(&format!("run {CASE} --group-by user --out users"))
        .exits(0);
    let jobs = |column| sandbox.column("users/jobs.csv", column);
    assert_eq!(jobs("class"), ["short", "short", "short", "long"]);
    assert_eq!(jobs("user"), ["'=bob", "'=bob", "ann", "ann"]);
    assert_eq!(jobs("queue"), ["batch", "", "debug", "batch"]);
    let groups = |column| sandbox.column("users/groups.csv", column);
    assert_eq!(groups("group"), ["'=bob", "ann"]);
    assert_eq!(groups("completed"), ["2", "2"]);
    assert_eq!(groups("mean_wait_s"), ["5", "15"]);
    assert_eq!(groups("p95_wait_s"), ["10", "30"]);
    assert_eq!(groups("mean_bounded_slowdown"), ["1.25", "1.5"]);
    assert_eq!(groups("last_finish_s"), ["30", "100"]);
    let chart = sandbox.read("users/charts/groups.svg");
    assert!(chart.contains("Mean wait by user") && chart.contains("ann"));

    sandbox
        .run(&format!("run {CASE} --no-report --force --out users"))
        .exits(0);
    assert!(!sandbox.path("users/groups.csv").exists());
    sandbox
        .run(&format!("run {CASE} --group-by users"))
        .exits(2)
        .says(&["`user`"]);
    sandbox
        .run("run --njobs 3 --group-by user --no-report")
        .exits(0)
        .says(&["no job has a user"]);
}

#[test]
fn under_a_deadline_the_chart_of_groups_shows_which_are_late() {
    let rows = "late,0,100,1,,model\nlater,0,1,1,late,report\nquick,0,1,1,,task\n";
    let sandbox = Sandbox::new().with(
        "jobs.csv",
        format!("job_id,submit,runtime,cores,after,class\n{rows}"),
    );
    let run = "run --machine node:1/core:2 --workload jobs.csv --deadline 50 --group-by class";
    sandbox.run(&format!("{run} --out out")).exits(0);
    let chart = sandbox.read("out/charts/groups.svg");
    for text in [
        "Jobs completed by class",
        "0 of 1 done",
        "report",
        "none started",
    ] {
        assert!(chart.contains(text), "{text}");
    }
}

#[test]
fn sizes_are_grouped_by_powers_of_two_with_those_that_never_start() {
    let sandbox = Sandbox::with_costs();
    let rows = [1, 2, 3, 4, 9].map(|cores| format!("{cores},0,1,{cores}\n"));
    sandbox.write(
        "jobs.csv",
        format!("job_id,submit,runtime,cores\n{}", rows.concat()),
    );
    let run = "run --machine node:1/core:4 --workload jobs.csv --record summary --no-report";
    sandbox
        .run(&format!("{run} --group-by size --out out"))
        .exits(0);
    let groups = |column| sandbox.column("out/groups.csv", column);
    assert_eq!(groups("group"), ["1", "2", "3 to 4", "9 to 16"]);
    assert_eq!(groups("jobs"), ["1", "1", "2", "1"]);
    assert_eq!(groups("rejected"), ["0", "0", "0", "1"]);
    assert_eq!(groups("mean_wait_s")[3], "");
}

#[test]
fn merged_shards_have_the_groups_of_one_process() {
    let sandbox = with_jobs();
    let sweep = format!("sweep {CASE} --order long,short --group-by class");
    sandbox.run(&format!("{sweep} --out whole")).exits(0);
    sandbox
        .run(&format!("{sweep} --shard 0/2 --no-report --out a"))
        .exits(0);
    sandbox
        .run(&format!("{sweep} --shard 1/2 --no-report --out b"))
        .exits(0);
    sandbox.run("merge a b --out merged").exits(0);
    assert_eq!(
        sandbox.column("whole/groups.csv", "run"),
        ["0", "0", "1", "1"]
    );
    for file in ["groups.csv", "charts/groups.svg"] {
        let [whole, merged] = ["whole", "merged"].map(|top| sandbox.read(&format!("{top}/{file}")));
        assert_eq!(whole, merged);
    }
    let by_user = sweep.replace("-by class", "-by user");
    sandbox
        .run(&format!("{by_user} --resume --out whole"))
        .exits(2)
        .says(&["another sweep"]);
}

#[test]
fn the_objective_of_some_classes_picks_another_order() {
    let sandbox = with_jobs();
    let sweep = format!("sweep {CASE} --order long,short --no-report");
    let ranking = |rest: &str, field| {
        let summary = sandbox.json(&format!("{sweep} {rest}"));
        each(&summary["rankings"][0]["entrants"], field)
    };
    assert_eq!(
        ranking("", "label"),
        json!(["1, long first", "1, short first"])
    );
    assert_eq!(ranking("", "objective_value"), json!([100.0, 120.0]));
    let short = "--objective-classes short";
    assert_eq!(ranking(short, "objective_value"), json!([40.0, 60.0]));
    assert_eq!(ranking(short, "makespan_s"), json!([120.0, 100.0]));
    sandbox
        .run(&format!("{sweep} {short}"))
        .exits(0)
        .prints(&["Ranked by makespan for short"]);
    // Whoever leaves a class out of the objective still wants it done.
    let late = format!("{short} --objective makespan --deadline 110");
    assert_eq!(ranking(&late, "objective_value"), json!([60.0, 40.0]));
}

#[test]
fn an_objective_of_all_classes_is_that_of_all_jobs() {
    let sandbox = Sandbox::with_costs();
    let case = "--machine node:4/core:8 --workload ensemble --njobs 200 --cost costs.toml";
    let all = "--objective-classes simulation,analysis --shape 1x2 --no-report";
    sandbox.run(&format!("run {case} {all} --out out")).exits(0);
    let row = &sandbox.rows("out/runs.csv")[0];
    let columns = "jobs completed makespan_s lower_bound_s mean_wait_s mean_bounded_slowdown";
    for column in columns.split(' ') {
        let counted = number(row, &format!("objective_{column}"));
        assert!((counted - number(row, column)).abs() < 1e-6, "{column}");
    }
}

#[test]
fn a_class_that_no_job_has_is_pointed_out() {
    let sandbox = with_jobs();
    sandbox
        .run(&format!("run {CASE} --order shrot"))
        .exits(2)
        .says(&["--order names `shrot`", "`short`"]);
    sandbox.write("study.toml", "\nobjective_classes = [\"long\", \"lnog\"]");
    sandbox
        .run(&format!("run study.toml {CASE}"))
        .exits(2)
        .says(&["study.toml:2"]);
    let shape = "--shape shrot=1n1c+1 --no-report";
    sandbox
        .run(&format!("run {CASE} {shape}"))
        .exits(0)
        .says(&["keeps a child for the class `shrot`, which no job has"]);
}

#[test]
fn advice_finds_a_better_order_unless_one_is_given() {
    let sandbox = with_jobs();
    let advise = format!("advise {CASE} --objective-classes short --max-runs 50");
    sandbox
        .run(&format!("{advise} --script tree.sh"))
        .exits(0)
        .prints(&[
            "another order: 40 s for short, about 1.5 times as fast as flat",
            "(--order short)",
        ]);
    assert!(sandbox.read("tree.sh").contains(r#""order":["short"]"#));
    let given = sandbox.json(&format!("{advise} --order long"));
    assert_eq!(given["best"]["objective_value"], 60.0);
}

#[test]
fn advice_gives_classes_children_of_their_own() {
    let sandbox = Sandbox::with_costs();
    sandbox.write("campaign.toml", CAMPAIGN);
    let case = "--machine node:8/core:8+gpu:2 --workload campaign.toml --cost ideal \
        --objective-classes sim,task --order macro:sim";
    let advice = sandbox.json(&format!(
        "advise {case} --max-runs 40 --hierarchy tree.yaml"
    ));
    // Two waves of simulations take two hours, and so do the tasks on the 30 cores beside them. In
    // one queue, the tasks wait for the second wave to start.
    assert_eq!(advice["best"]["objective_value"], 7200.0, "{advice:#}");
    assert_eq!(advice["best"]["shape"], "macro=3+sim=5n2c2g+1x1");
    assert!(advice["flat"]["objective_value"].as_f64().unwrap() > 9000.0);
    assert_eq!(advice["runnable"], true);
    let again = sandbox.json(&format!("run {case} --shape tree.yaml --no-report"));
    assert_eq!(again["runs"][0]["objective_makespan_s"], 7200);
}

#[test]
fn a_sweep_of_the_campaign_has_trees_for_its_classes() {
    let varied = Sandbox::with_costs().json("sweep campaign --dry-run")["varied"].take();
    let shapes = varied["shape"].as_array().unwrap();
    for shape in [
        "1",
        "1x16",
        "macro=150+1x19",
        "macro=150+sim=362n12c4g+1x19",
    ] {
        assert!(shapes.contains(&json!(shape)), "{shape} {varied}");
    }
}
