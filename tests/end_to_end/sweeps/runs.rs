//! `hiersim run` and `hiersim sweep`: what they write, and when they write nothing.

use std::collections::BTreeSet;

use crate::harness::{Row, Sandbox, jobspec, number, numbers};

const SMALL: &str = "--machine node:2/core:2 --cost ideal --no-report --out out";

#[test]
fn bad_input_refuses_before_anything_is_written() {
    let class = "format_version = 1\nnjobs = 3\n[[class]]\nruntime = 1\njobspec = \"job.yaml\"\n";
    let recipe = include_str!("../../../topologies/tiny.graphml");
    let line = 1 + recipe
        .lines()
        .position(|l| l.contains("target=\"core\""))
        .unwrap();
    let sandbox = Sandbox::new()
        .with(
            "broken.graphml",
            recipe.replace("target=\"core\"", "target=\"cpu\""),
        )
        .with(
            "job.yaml",
            jobspec("{type: gpus, count: 1, exclusive: true}"),
        )
        .with("class.toml", class)
        .with("trace.csv", "job_id,submit,runtime\n1,0,5\n2,0,soon\n");
    let inputs = sandbox.names("");
    for command in ["run", "sweep --seed 1,2"] {
        for (flags, cause) in [
            (
                "--machine broken.graphml",
                &*format!("broken.graphml:{line}: edge target `cpu`"),
            ),
            (
                "--machine tiny --workload class.toml",
                "job.yaml:2: machine `tiny` has no resource of type `gpus`",
            ),
            ("--workload trace.csv", "trace.csv:3: "),
            ("--machine node:2/core:2 --shape 1x5", "1x5"),
            ("--queue-policy eazy", "did you mean `easy`"),
            ("--match-subsystems C+PA", "subsystem `power`"),
        ] {
            for out in ["", "--out deep/out"] {
                (sandbox.run(&format!("{command} {flags} {out}"))).refuses(&[cause]);
                assert_eq!(sandbox.names(""), inputs, "{command} {flags}");
            }
        }
    }
}

#[test]
fn results_are_replaced_only_by_force() {
    for command in ["run", "sweep --shape 1,1x2"] {
        let sandbox = Sandbox::new();
        let simulate = |flags: &str| sandbox.run(&format!("{command} {SMALL} {flags}"));
        let jobs = || number(&sandbox.rows("out/runs.csv")[0], "jobs");
        simulate("--njobs 4").exits(0);
        simulate("--njobs 8").refuses(&["--force"]);
        assert_eq!(jobs(), 4.0);
        simulate("--njobs 8 --force --queue-policy eazy").exits(2);
        assert_eq!(jobs(), 4.0);
        simulate("--njobs 8 --force").exits(0);
        assert_eq!(jobs(), 8.0);
    }
}

#[test]
fn equal_jobs_take_whole_waves_under_every_shape() {
    let sandbox = Sandbox::new();
    let command = "sweep --machine rack:2/node:4/core:6 --njobs 144 --runtime 7 --cost ideal \
        --shape 1,1x2,1x3,1x8,1x2x4,1x8x6,1x2x2x2x3 --no-report --out out";
    sandbox.run(command).exits(0);
    let runs = sandbox.rows("out/runs.csv");
    assert_eq!(numbers(&runs, "makespan_s"), [21.0; 7]);
}

/// What the workload decides about each job.
fn as_submitted(jobs: &[Row]) -> BTreeSet<[&str; 5]> {
    let columns = [
        "job_id",
        "submission_time",
        "requested_number_of_resources",
        "requested_time",
        "execution_time",
    ];
    let cells = jobs.iter().map(|job| columns.map(|column| &*job[column]));
    cells.collect()
}

#[test]
fn a_seed_gives_one_workload_under_any_shape_and_thread_count() {
    let sandbox = Sandbox::new();
    for threads in [1, 3] {
        let command = format!(
            "sweep --machine node:8/core:8 --workload mixed --njobs 200 --shape 1,1x2,1x4x2 \
             --seed 5,6 --record jobs --no-report --threads {threads} --out on{threads}"
        );
        sandbox.run(&command).exits(0);
    }
    assert_eq!(sandbox.read("on1/runs.csv"), sandbox.read("on3/runs.csv"));
    let mut by_seed = BTreeSet::new();
    for run in sandbox.rows("on1/runs.csv") {
        let [jobs, in_parallel] =
            ["on1", "on3"].map(|out| sandbox.rows(&format!("{out}/runs/{}/jobs.csv", run["run"])));
        assert_eq!((jobs.len(), &jobs), (200, &in_parallel));
        by_seed.insert((format!("{:?}", as_submitted(&jobs)), run["seed"].clone()));
    }
    let workloads: BTreeSet<_> = by_seed.iter().map(|(jobs, _)| jobs).collect();
    assert_eq!((by_seed.len(), workloads.len()), (2, 2));
}

#[test]
fn only_the_aware_run_of_a_pool_study_stays_within_its_pools() {
    for study in ["power-cap", "io-aware"] {
        let sandbox = Sandbox::new();
        let command = format!("sweep {study} --njobs 100 --no-report --out out");
        sandbox.run(&command).exits(0);
        let runs = sandbox.rows("out/runs.csv");
        let loads = numbers(&runs, "peak_pool_load");
        assert!(loads[0] > 1.0 && loads[1] <= 1.0, "{study}: {loads:?}");
    }
}

#[test]
fn each_level_has_its_own_match_policy() {
    let first_core = |policies: &str| {
        let sandbox = Sandbox::new();
        let command = format!("run {SMALL} --njobs 1 --shape 1x2 --match-policy {policies}");
        sandbox.run(&command).exits(0);
        number(&sandbox.rows("out/jobs.csv")[0], "allocated_resources")
    };
    let cores = ["low:low", "low:high", "high:low", "high:high"].map(first_core);
    assert_eq!(cores, [0.0, 1.0, 2.0, 3.0]);
}
