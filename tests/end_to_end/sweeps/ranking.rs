//! Which runs a sweep has, and which of them wins.

use serde_json::json;

use super::{SMALL, SWEEP};
use crate::harness::{Sandbox, each};

#[test]
fn a_dry_run_counts_and_writes_nothing() {
    let sandbox = Sandbox::with_costs();
    let printed = sandbox.run(&format!("{SWEEP} --dry-run")).exits(0);
    printed.prints(&["12 runs\n", "shape (3): 1x2, 1x4, 1x8"]);
    assert_eq!(
        sandbox.json(&format!("{SWEEP} --dry-run --shard 4/5"))["runs"],
        2
    );
    assert_eq!(
        sandbox.json("sweep --shape 1 --seed 1,2,1 --dry-run")["runs"],
        2
    );
    let automatic = sandbox.json("sweep --machine node:1/core:4 --shape auto --dry-run");
    assert_eq!(automatic["varied"], json!({"shape": ["1", "1x2", "1x4"]}));
    assert_eq!(sandbox.names(""), ["costs.toml"]);
}

#[test]
fn a_cost_is_an_axis_in_a_file_or_a_flag() {
    let sandbox = Sandbox::with_costs();
    sandbox.write(
        "study.toml",
        "machine = 'node:1/core:1'\nnjobs = 4\nruntime = 1\ncost = 'ideal'\n\
         [tune]\nschedule.cpu = [0, '500ms']\n\
         [[chart]]\nname = 'mine'\ntitle = 'Mine'\nx = 'tune.schedule.cpu'\ny = 'makespan_s'\n",
    );
    sandbox.run("sweep study.toml").exits(0);
    assert_eq!(
        sandbox.column("results/study-1/runs.csv", "makespan_s"),
        ["4", "6"]
    );
    assert!(
        sandbox
            .read("results/study-1/charts/mine.svg")
            .contains("Mine")
    );
    sandbox
        .run("sweep study.toml --tune schedule.cpu=1,2 --no-report")
        .exits(0);
    assert_eq!(
        sandbox.column("results/study-2/runs.csv", "makespan_s"),
        ["8", "12"]
    );
}

#[test]
fn a_shape_that_rejects_jobs_never_wins() {
    let sandbox = Sandbox::with_costs();
    sandbox.write(
        "jobs.csv",
        "job_id,submit,runtime,cores\na,0,1,1\nb,0,100,4\n",
    );
    let case = "--machine node:2/core:2 --workload jobs.csv --cost ideal --wide-jobs reject";
    let sweep = format!("sweep {case} --no-report --shape 1x2");
    let entrants = &sandbox.json(&format!("{sweep},1"))["rankings"][0]["entrants"];
    assert_eq!(each(entrants, "shape"), json!(["1", "1x2"]));
    assert_eq!(each(entrants, "makespan_s"), json!([101.0, 1.0]));
    assert_eq!(each(entrants, "rank"), json!([1, null]));
    sandbox
        .run(&format!("{sweep},1"))
        .exits(0)
        .prints(&["Best: 1.", "cannot win"]);
    // A job that both reject counts against neither.
    let entrants = &sandbox.json(&format!("{sweep},1x4"))["rankings"][0]["entrants"];
    assert_eq!(each(entrants, "rank"), json!([1, 1]));
    sandbox
        .run("sweep --njobs 1 --cores-per-job 9999 --no-report")
        .exits(0)
        .prints(&["None wins"]);
    assert_eq!(
        sandbox.json(&format!("advise {case}"))["best"]["rejected"],
        0.0
    );
}

/// Both policies end together, and `easy` lets the short jobs pass the wide one.
const LOG: &str = "job_id,submit,runtime,cores,limit\na,0,100,3,100\nb,1,100,4,100\nc,2,20,1,20\nd,3,20,1,20\ne,900,1,1,1\n";

#[test]
fn the_objective_decides_the_winner_and_is_named() {
    let sandbox = Sandbox::with_costs();
    sandbox.write("log.csv", LOG);
    let sweep = "sweep --machine node:4/core:1 --workload log.csv --cost ideal --no-report --queue-policy fcfs,easy";
    for (objective, labels, ranks) in [
        ("makespan", ["1, fcfs", "1, easy"], [1, 1]),
        ("mean-wait", ["1, easy", "1, fcfs"], [1, 2]),
        ("p95-wait", ["1, easy", "1, fcfs"], [1, 2]),
        ("slowdown", ["1, easy", "1, fcfs"], [1, 2]),
    ] {
        let ranking = &sandbox.json(&format!("{sweep} --objective {objective}"))["rankings"][0];
        assert_eq!(ranking["objective"], objective);
        assert_eq!(each(&ranking["entrants"], "label"), json!(labels));
        assert_eq!(each(&ranking["entrants"], "rank"), json!(ranks));
    }
    sandbox
        .run(&format!("{sweep} --objective mean-wait"))
        .exits(0)
        .prints(&["Ranked by mean wait"]);
}

#[test]
fn the_default_objective_suits_the_jobs() {
    let sandbox = Sandbox::with_costs();
    sandbox.write("log.csv", LOG);
    for (settings, objective) in [
        ("", "makespan"),
        ("--workload log.csv", "slowdown"),
        ("--workload log.csv --deadline 50", "completed"),
    ] {
        assert_eq!(
            sandbox.json(&format!("run {SMALL} {settings}"))["rankings"][0]["objective"],
            objective
        );
    }
}

#[test]
fn simulated_waits_stand_beside_those_of_the_log() {
    let sandbox = Sandbox::with_costs();
    let job = |id, wait| format!("{id} 0 {wait} 10 1 -1 -1 1 10 -1 1 1 1 1 1 1 -1 -1\n");
    sandbox.write("log.swf", [job(1, 5), job(2, 50), job(3, 95)].concat());
    let run = "run --machine node:1/core:1 --workload log.swf --cost ideal --no-report";
    let row = &sandbox.json(run)["runs"][0];
    let columns = [
        "p50_wait_s",
        "p95_wait_s",
        "max_wait_s",
        "logged_mean_wait_s",
        "logged_p95_wait_s",
    ];
    assert_eq!(
        columns.map(|column| row[column].as_f64().unwrap()),
        [10.0, 20.0, 20.0, 50.0, 95.0]
    );
    sandbox.run(run).exits(0).prints(&["logged     50 s"]);
}

#[test]
fn losing_jobs_does_not_win() {
    let sweep = "sweep --machine node:8/core:4 --njobs 200 --runtime 1h --node-mtbf 3h --node-repair 1min --on-failure kill,requeue --cost ideal --no-report";
    let entrants = &Sandbox::with_costs().json(sweep)["rankings"][0]["entrants"];
    assert_eq!(each(entrants, "label"), json!(["1, requeue", "1, kill"]));
    assert!(entrants[0]["makespan_s"].as_f64() > entrants[1]["makespan_s"].as_f64());
}

#[test]
fn each_cost_profile_has_its_own_winner() {
    let sweep = "sweep --machine node:4/core:8 --njobs 2000 --runtime 10ms --shape 1x3,1 --routing random --cost ideal,flux-v1.toml --no-report";
    let rankings = &Sandbox::with_stage_costs().json(sweep)["rankings"];
    assert_eq!(each(rankings, "problem"), json!(["ideal", "flux-v1"]));
    assert_eq!(rankings[0]["entrants"][0]["shape"], "1");
    assert_eq!(rankings[1]["entrants"][0]["shape"], "1x3");
}

#[test]
fn seeds_may_be_given_as_ranges() {
    let sandbox = Sandbox::with_costs();
    sandbox.write("study.toml", "shape = 1\nseed = '3..5'");
    for (arguments, seeds) in [
        ("--shape 1 --seed 9..11,2", &["9", "10", "11", "2"][..]),
        ("study.toml", &["3", "4", "5"]),
    ] {
        assert_eq!(
            sandbox.json(&format!("sweep {arguments} --dry-run"))["varied"]["seed"],
            json!(seeds)
        );
    }
    sandbox.run("sweep --seed 5..1").exits(2).says(&["`5..1`"]);
    sandbox
        .run("sweep --seed 1..99999999999")
        .exits(2)
        .says(&["over the limit"]);
}

#[test]
fn shapes_within_noise_of_each_other_tie() {
    let sandbox = Sandbox::with_costs();
    // Both trees deal the jobs at random to four cores, and flat keeps all four busy.
    let sweep = "sweep --machine node:4/core:1 --njobs 200 --cost ideal --routing random \
                 --shape 1x4,1x2x2,1 --seed 1,2,3,4,5,6 --no-report";
    let entrants = &sandbox.json(sweep)["rankings"][0]["entrants"];
    assert_eq!(each(entrants, "rank"), json!([1, 2, 2]));
    assert_eq!(each(entrants, "tied"), json!([false, true, true]));
    assert_ne!(entrants[1]["makespan_s"], entrants[2]["makespan_s"]);
    assert!(entrants[1]["makespan_ci95_s"].as_f64().unwrap() > 0.0);
    sandbox
        .run(sweep)
        .exits(0)
        .prints(&["2=", "ci95", "marks a tie"]);
}

#[test]
fn only_runs_of_the_same_work_compete() {
    let summary = Sandbox::with_costs().json(&format!("sweep {SMALL} --runtime 1,2 --shape 1,1x2"));
    assert_eq!(
        each(&summary["rankings"], "problem"),
        json!(["runtime 1", "runtime 2"])
    );
    assert_eq!(each(&summary["runs"], "makespan_s"), json!([2, 2, 4, 4]));
    assert_eq!(summary["runs"][0]["shape"], "1");
}

#[test]
fn each_case_is_ranked_whatever_its_number_of_jobs() {
    let sandbox = Sandbox::with_costs();
    sandbox.write(
        "study.toml",
        "case = [{name = 'few', njobs = 2}, {name = 'many', njobs = 9}]",
    );
    let summary = sandbox.json("sweep study.toml --no-report");
    assert_eq!(
        each(&summary["rankings"], "problem"),
        json!(["few", "many"])
    );
}

#[test]
fn a_mistake_in_a_study_is_placed_on_its_line() {
    let sandbox = Sandbox::with_costs();
    for (mistake, phrase) in [
        ("shapes = ['1']", "shape"),
        ("shape = ['1', '1x999999']", "999999"),
        ("shape = []", "no usable value"),
        ("seed = [1, -2]", "`seed` is `-2`"),
        ("njobs = [5, 0]", "has no jobs"),
        ("routing = 'pul'", "pull"),
        ("record = 'everything'", "decisions"),
        ("tune.schedule.cpus = 1", "cpu"),
        (
            "chart = [{name = 'a', title = 'A', y = 'makespan'}]",
            "makespan_s",
        ),
        (
            "chart = [{name = '../a', title = 'A', y = 'jobs'}]",
            "cannot name",
        ),
    ] {
        sandbox.write("study.toml", format!("title = 'T'\n{mistake}\n"));
        sandbox
            .run("sweep study.toml")
            .refuses(&["study.toml:2: ", phrase]);
    }
    assert_eq!(sandbox.names(""), ["costs.toml", "study.toml"]);
}

#[test]
fn a_mistake_in_a_flag_has_a_remedy() {
    let sandbox = Sandbox::with_costs();
    for (arguments, phrase) in [
        ("sweep --shard 3/3", "counted from 0"),
        ("sweep --shard 0/9999999", "give at most"),
        (
            "advise --njobs 1 --cores-per-job 9999 --shape 1",
            "no job can run",
        ),
        ("sweep --emit pbs", "slurm"),
        ("sweep --out costs.toml", "is a file"),
        ("run --shape 1,1x2", "use `hiersim sweep`"),
        ("run --watch leaf", "the root is `root`"),
        ("run --watch 0.1", "its second child is `root.1`"),
        ("run --window 5/1", "a longer period"),
        ("advise --njobs 1,2", "give it one value"),
        ("advise --budget soon", "soon"),
        ("advise --script costs.toml", "--force"),
        ("report nowhere", "check the path"),
    ] {
        sandbox.run(arguments).exits(2).says(&[phrase]);
    }
    assert_eq!(sandbox.names(""), ["costs.toml"]);
}
