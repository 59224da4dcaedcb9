//! Classes of jobs: their order, their groups, an objective for some, and children of their own.

use serde_json::json;

use super::workspace::{Workspace, each, number};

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

fn with_jobs() -> Workspace {
    let here = Workspace::new();
    here.write("jobs.csv", JOBS);
    here
}

#[test]
fn jobs_carry_their_labels_and_are_grouped_by_them() {
    let here = with_jobs();
    here.expect(0, &format!("run {CASE} --group-by user --out users"));
    let jobs = |column| here.column("users/jobs.csv", column);
    assert_eq!(jobs("class"), ["short", "short", "short", "long"]);
    assert_eq!(jobs("user"), ["'=bob", "'=bob", "ann", "ann"]);
    assert_eq!(jobs("queue"), ["batch", "", "debug", "batch"]);
    let groups = |column| here.column("users/groups.csv", column);
    assert_eq!(groups("group"), ["'=bob", "ann"]);
    assert_eq!(groups("completed"), ["2", "2"]);
    assert_eq!(groups("mean_wait_s"), ["5", "15"]);
    assert_eq!(groups("p95_wait_s"), ["10", "30"]);
    assert_eq!(groups("mean_bounded_slowdown"), ["1.25", "1.5"]);
    assert_eq!(groups("last_finish_s"), ["30", "100"]);
    let chart = here.read("users/charts/groups.svg");
    assert!(chart.contains("Mean wait by user") && chart.contains("ann"));

    here.expect(0, &format!("run {CASE} --no-report --force --out users"));
    assert!(!here.path("users/groups.csv").exists());
    here.expect(2, &format!("run {CASE} --group-by users"))
        .says("`user`");
    here.expect(0, "run --njobs 3 --group-by user --no-report")
        .says("no job has a user");
}

#[test]
fn sizes_are_grouped_by_powers_of_two_with_those_that_never_start() {
    let here = Workspace::new();
    let rows = [1, 2, 3, 4, 9].map(|cores| format!("{cores},0,1,{cores}\n"));
    here.write(
        "jobs.csv",
        &format!("job_id,submit,runtime,cores\n{}", rows.concat()),
    );
    let run = "run --machine node:1/core:4 --workload jobs.csv --record summary --no-report";
    here.expect(0, &format!("{run} --group-by size --out out"));
    let groups = |column| here.column("out/groups.csv", column);
    assert_eq!(groups("group"), ["1", "2", "3 to 4", "9 to 16"]);
    assert_eq!(groups("jobs"), ["1", "1", "2", "1"]);
    assert_eq!(groups("rejected"), ["0", "0", "0", "1"]);
    assert_eq!(groups("mean_wait_s")[3], "");
}

#[test]
fn merged_shards_have_the_groups_of_one_process() {
    let here = with_jobs();
    let sweep = format!("sweep {CASE} --order long,short --group-by class");
    here.expect(0, &format!("{sweep} --out whole"));
    here.expect(0, &format!("{sweep} --shard 0/2 --no-report --out a"));
    here.expect(0, &format!("{sweep} --shard 1/2 --no-report --out b"));
    here.expect(0, "merge a b --out merged");
    assert_eq!(here.column("whole/groups.csv", "run"), ["0", "0", "1", "1"]);
    for file in ["groups.csv", "charts/groups.svg"] {
        let [whole, merged] = ["whole", "merged"].map(|top| here.read(&format!("{top}/{file}")));
        assert_eq!(whole, merged);
    }
    let by_user = sweep.replace("-by class", "-by user");
    here.expect(2, &format!("{by_user} --resume --out whole"))
        .says("another sweep");
}

#[test]
fn the_objective_of_some_classes_picks_another_order() {
    let here = with_jobs();
    let sweep = format!("sweep {CASE} --order long,short --no-report");
    let ranking = |rest: &str, field| {
        let summary = here.json(&format!("{sweep} {rest}"));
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
    here.expect(0, &format!("{sweep} {short}"))
        .says("Ranked by makespan for short");
    // Whoever leaves a class out of the objective still wants it done.
    let late = format!("{short} --objective makespan --deadline 110");
    assert_eq!(ranking(&late, "objective_value"), json!([60.0, 40.0]));
}

#[test]
fn an_objective_of_all_classes_is_that_of_all_jobs() {
    let here = Workspace::new();
    let case = "--machine node:4/core:8 --workload ensemble --njobs 200 --cost costs.toml";
    let all = "--objective-classes simulation,analysis --shape 1x2 --no-report";
    here.expect(0, &format!("run {case} {all} --out out"));
    let row = &here.rows("out/runs.csv")[0];
    let columns = "jobs completed makespan_s lower_bound_s mean_wait_s mean_bounded_slowdown";
    for column in columns.split(' ') {
        let counted = number(row, &format!("objective_{column}"));
        assert!((counted - number(row, column)).abs() < 1e-6, "{column}");
    }
}

#[test]
fn a_class_that_no_job_has_is_pointed_out() {
    let here = with_jobs();
    here.expect(2, &format!("run {CASE} --order shrot"))
        .says("--order names `shrot`")
        .says("`short`");
    here.write("study.toml", "\nobjective_classes = [\"long\", \"lnog\"]");
    here.expect(2, &format!("run study.toml {CASE}"))
        .says("study.toml:2");
    let shape = "--shape shrot=1n1c+1 --no-report";
    here.expect(0, &format!("run {CASE} {shape}"))
        .says("keeps a child for the class `shrot`, which no job has");
}

#[test]
fn advice_finds_a_better_order_unless_one_is_given() {
    let here = with_jobs();
    let advise = format!("advise {CASE} --objective-classes short --max-runs 50");
    here.expect(0, &format!("{advise} --script tree.sh"))
        .says("another order: 40 s for short, about 1.5 times as fast as flat")
        .says("(--order short)");
    assert!(here.read("tree.sh").contains(r#""order":["short"]"#));
    let given = here.json(&format!("{advise} --order long"));
    assert_eq!(given["best"]["objective_value"], 60.0);
}

#[test]
fn advice_gives_classes_children_of_their_own() {
    let here = Workspace::new();
    here.write("campaign.toml", CAMPAIGN);
    let case = "--machine node:8/core:8+gpu:2 --workload campaign.toml --cost ideal \
        --objective-classes sim,task --order macro:sim";
    let advice = here.json(&format!(
        "advise {case} --max-runs 40 --hierarchy tree.yaml"
    ));
    // Two waves of simulations take two hours, and so do the tasks on the 30 cores beside them. In
    // one queue, the tasks wait for the second wave to start.
    assert_eq!(advice["best"]["objective_value"], 7200.0, "{advice:#}");
    assert_eq!(advice["best"]["shape"], "macro=3+sim=5n2c2g+1x1");
    assert!(advice["flat"]["objective_value"].as_f64().unwrap() > 9000.0);
    assert_eq!(advice["runnable"], true);
    let again = here.json(&format!("run {case} --shape tree.yaml --no-report"));
    assert_eq!(again["runs"][0]["objective_makespan_s"], 7200);
}

#[test]
fn a_sweep_of_the_campaign_has_trees_for_its_classes() {
    let varied = Workspace::new().json("sweep campaign --dry-run")["varied"].take();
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
