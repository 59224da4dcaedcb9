//! What `hiersim advise` asks for where tasks fail, nodes differ, or time is very tight.

use serde_json::Value;

use super::planning::{full_run, number};
use crate::harness::Sandbox;

const SITE: &str = "NodeName=c[01-20] CPUs=8\nNodeName=g[1-4] CPUs=8 Gres=gpu:4\n\
    PartitionName=cpu Nodes=c[01-20] Default=YES\nPartitionName=gpu Nodes=g[1-4]\n";

fn with_commands() -> Sandbox {
    Sandbox::new().with("commands.txt", "./sim next\n".repeat(600))
}

#[track_caller]
fn assert_says(advice: &Value, phrases: &[&str]) {
    let text = advice["recommendation"].to_string();
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in {text}");
    }
}

#[test]
fn node_hours_are_not_saved_by_losing_tasks() {
    let advice = with_commands().json(
        "advise --machine node:16/core:8 --workload commands.txt --runtime 10m --deadline 2h \
         --nodes auto --node-mtbf 3h --max-runs 40",
    );
    let completed = |plan: &str| number(&advice[plan]["completed"]);
    assert!(
        completed("best") >= completed("flat").max(540.0),
        "{advice:#}"
    );
}

#[test]
fn work_that_fits_with_its_retries_is_not_called_late() {
    let case = "advise --machine node:32/core:4 --njobs 4000 --runtime 10s --cost ideal \
        --deadline 10min --nodes auto --max-runs 1";
    // Without failures 19 nodes would do. The second case is one that no first guess foresees.
    for rest in ["--fail-rate 0.3 --retries 3", "--tune launch.delay=5s"] {
        let advice = Sandbox::new().json(&format!("{case} {rest}"));
        assert_eq!(advice["meets_deadline"], true, "{advice:#}");
        assert!(number(&advice["request"]["nodes"]) >= 24.0, "{advice:#}");
    }
}

#[test]
fn an_allocation_has_nodes_that_its_tasks_can_use() {
    let table = |rows: &str| format!("command,runtime,gpus,partition\n{}", rows.repeat(200));
    let sandbox = (Sandbox::new().with("slurm.conf", SITE))
        .with("gpus.csv", table("x,300,1,\n"))
        .with("named.csv", table("x,300,1,gpu\n"))
        .with("both.csv", table("x,30,1,gpu\nx,30,0,\n"));
    for (case, nodes) in [
        ("node:20/core:8+node:4/core:8+gpu:4 --workload gpus.csv", 3),
        ("slurm.conf --workload named.csv", 3),
        ("slurm.conf --workload both.csv", 2),
    ] {
        let run = full_run(&sandbox, &format!("--machine {case} --nodes {nodes}"));
        assert_eq!(run["rejected"], 0, "{case}");
        let advice = sandbox.json(&format!(
            "advise --machine {case} --deadline 2h --nodes auto --max-runs 6"
        ));
        assert!(
            advice["meets_deadline"] == true
                && advice["best"]["rejected"] == 0.0
                && number(&advice["request"]["nodes"]) <= 4.0,
            "{advice:#}"
        );
    }
    let advise = "advise --machine slurm.conf --max-runs 2 --script";
    sandbox
        .run(&format!("{advise} gpu.sh --workload named.csv"))
        .exits(0);
    let script = sandbox.read("gpu.sh");
    assert!(script.contains("#SBATCH --nodes=4 ") && script.contains("#SBATCH --partition=gpu\n"));
    (sandbox
        .run(&format!("{advise} both.sh --workload both.csv"))
        .exits(0))
    .says(&["none that has all of its 24 nodes"]);
    assert!(!sandbox.read("both.sh").contains("#SBATCH --partition"));
}

#[test]
fn the_request_is_for_the_default_partition() {
    let sandbox = with_commands().with("slurm.conf", SITE);
    let advice = sandbox.json(
        "advise --machine slurm.conf --workload commands.txt --runtime 10m --deadline 2h \
         --max-runs 3 --script tree.sh",
    );
    assert_eq!(advice["request"]["nodes"], 20);
    let script = sandbox.read("tree.sh");
    assert!(script.contains("#SBATCH --nodes=20 ") && script.contains("#SBATCH --partition=cpu\n"));
    assert!(!script.contains("#flux: --queue"));
}

fn chain() -> String {
    let links = (1..10).map(|at| format!("t{at},x,1800,t{}\n", at - 1));
    "job_id,command,runtime,after\nt0,x,1800,\n".to_owned() + &String::from_iter(links)
}

#[test]
fn failures_are_told_and_do_not_shorten_the_limit() {
    let limits = "x,900,600\n".repeat(2) + &"x,100,600\n".repeat(18);
    let sandbox = (Sandbox::new().with("chain.csv", chain()))
        .with("limits.csv", format!("command,runtime,limit\n{limits}"));
    let advise = "advise --machine node:4/core:8 --deadline 6h --nodes auto --max-runs 4";
    let broken = sandbox.json(&format!("{advise} --workload chain.csv --fail-rate 0.3"));
    assert!(number(&broken["request"]["time_limit_s"]) >= 1.1 * 18_000.0);
    assert_says(
        &broken,
        &[
            "8 of 10 jobs fail or are skipped",
            "--retries",
            "chain alone takes 5 h",
        ],
    );
    assert_says(
        &sandbox.json(&format!("{advise} --workload limits.csv")),
        &[
            "2 of 20 jobs fail or are skipped. Raise the time limits",
            "Without the jobs that fail",
        ],
    );
}

#[test]
fn a_task_that_fits_nowhere_gets_no_nodes() {
    let tasks = "command,runtime,cores,nodes\na,600,1,\nb,600,1,\nc,600,,32\nd,300,,4\n";
    let advice = Sandbox::new().with("tasks.csv", tasks).json(
        "advise --machine node:16/core:8 --workload tasks.csv --deadline 2h --nodes auto --max-runs 20",
    );
    assert!(number(&advice["request"]["nodes"]) <= 5.0, "{advice:#}");
    assert_says(&advice, &["1 of 4 jobs fail or are skipped"]);
}

#[test]
fn the_script_stops_before_the_limit() {
    let sandbox = with_commands();
    let advise =
        "advise --machine node:1/core:60 --workload commands.txt --deadline 1h --max-runs 6";
    let late = sandbox.json(&format!("{advise} --runtime 359.4s --script tree.sh"));
    assert!(late["meets_deadline"] == false && late["request"]["time_limit_s"] == 3600.0);
    assert_says(&late, &["deadline of 1 h", "stops 10 s before the limit"]);
    assert!(sandbox.read("tree.sh").contains("\nMARGIN_S = 10.0\n"));
    let timely = sandbox.json(&format!("{advise} --runtime 358s"));
    assert_eq!(timely["meets_deadline"], true);
}

#[test]
fn chains_come_first_only_where_that_can_matter() {
    let barriers = "command,runtime,barrier\na,1000,0\nb,1000,1\nc,1000,1\n";
    for tasks in [barriers.to_owned(), chain()] {
        let advice = Sandbox::new().with("tasks.csv", tasks).json(
            "advise --machine node:2/core:8 --workload tasks.csv --deadline 40min --max-runs 10",
        );
        assert!(advice["meets_deadline"] == false && advice["best"]["order"] != "chains");
    }
}
