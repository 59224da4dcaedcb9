//! The account, the outliers, and the limits on detail.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

use super::SMALL;
use crate::harness::{Row, Sandbox, each, number};

const TREE: &str = "run --machine node:8/core:4 --njobs 800 --cost costs.toml --no-report";

#[test]
fn a_planted_slow_instance_is_the_only_outlier() {
    let sandbox = Sandbox::with_costs();
    sandbox.write(
        "slow.toml",
        sandbox.read("costs.toml").replace("0.02", "0.06"),
    );
    sandbox.write(
        "tree.yaml",
        "entrypoint: top\ngroups:\n- {name: usual}\n- {name: slow, cost: slow.toml}\n\
         - {name: top, launch: [{group: usual, count: 5}, {group: slow}, {group: usual, count: 2}]}\n",
    );
    for routing in ["round-robin", "random", "pull"] {
        let run = |shape| {
            sandbox.json(&format!(
                "{TREE} --runtime 0.1 --routing {routing} --shape {shape}"
            ))["runs"][0]
                .take()
        };
        assert_eq!(
            each(&run("tree.yaml")["outliers"], "instance"),
            json!(["root.5"])
        );
        assert_eq!(run("1x8")["outliers"], json!([]));
    }
    let printed = sandbox
        .run(&format!("{TREE} --runtime 0.1 --shape tree.yaml --out out"))
        .exits(0);
    printed.prints(&["Outlier: instance root.5: each placement takes 60.00 ms, against 20.00 ms"]);
    let groups = sandbox.column("out/profiles.csv", "group");
    assert_eq!(
        groups.iter().filter(|group| **group == groups[6]).count(),
        1
    );
    assert_eq!(groups[1], groups[2]);
}

#[test]
fn the_profiles_add_up_to_cores_times_makespan() {
    let sandbox = Sandbox::with_costs();
    sandbox
        .run(&format!("{TREE} --workload mixed --shape 1x2x4 --out out"))
        .exits(0);
    let total = |rows: &[Row]| -> f64 {
        let parts = rows
            .iter()
            .flatten()
            .filter(|(column, _)| column.ends_with("_core_s"));
        parts
            .map(|(_, seconds)| seconds.parse::<f64>().unwrap())
            .sum()
    };
    let runs = sandbox.rows("out/runs.csv");
    for rows in [&runs, &sandbox.rows("out/profiles.csv")] {
        assert!((total(rows) / (32.0 * number(&runs[0], "makespan_s")) - 1.0).abs() < 1e-9);
    }
}

#[test]
fn the_bottleneck_follows_the_costs() {
    let sandbox = Sandbox::with_costs();
    let run = "run --machine node:2/core:8 --shape 1x2 --cost ideal --runtime 1 --no-report";
    for (settings, bottleneck) in [
        ("--njobs 64", "the cores"),
        ("--njobs 3", "the workload"),
        ("--njobs 64 --tune schedule.cpu=1", "scheduling"),
        ("--njobs 64 --tune ingest.cpu=1", "ingest"),
        ("--njobs 64 --tune launch.delay=5", "launching"),
        ("--njobs 64 --tune release.delay=5", "releasing"),
        (
            "--njobs 64 --tune start.broker.cpu=30",
            "starting instances",
        ),
        ("--njobs 64 --tune link.latency=30", "the links"),
        ("--njobs 64 --cores-per-job 5", "fragmentation"),
    ] {
        let printed = sandbox.run(&format!("{run} {settings}")).exits(0);
        printed.prints(&[&format!("The bottleneck is {bottleneck}")]);
    }
}

/// Each kind of cost, with a field of it.
const PLANTED: [(&str, &str); 6] = [
    ("ingest", "ingest.cpu"),
    ("schedule", "schedule.cpu"),
    ("launch", "launch.cpu"),
    ("release", "release.cpu"),
    ("startup", "start.broker.cpu"),
    ("link", "link.latency"),
];

#[test]
fn a_planted_cost_is_named_with_the_gain_of_a_run_without_it() {
    let (sandbox, mut random) = (Sandbox::with_costs(), Pcg64Mcg::seed_from_u64(15));
    let mut named = 0;
    for seed in 0..200 {
        let planted = random.random_range(0..PLANTED.len());
        let is_of_trees = planted >= 4;
        let shape = ["1", "1x2", "1x4", "1x2x2"][random.random_range(usize::from(is_of_trees)..4)];
        let case = format!(
            "run --machine node:4/core:{} --shape {shape} --njobs {} --runtime {}ms --routing {} --seed {seed} \
             --cost ideal --no-report --record summary --out out --force",
            random.random_range(2..9),
            random.random_range(30..120),
            random.random_range(0..200),
            ["round-robin", "random", "pull"][random.random_range(0..3)],
        );
        // Those of a tree are paid once, and the others for each job.
        let tunes: Vec<String> = (PLANTED.iter().enumerate())
            .map(|(kind, (_, field))| {
                let once = if kind >= 4 { 10.0 } else { 1.0 };
                let range = if kind == planted {
                    0.05..0.3
                } else {
                    0.001..0.02
                };
                format!("--tune {field}={:.4}", once * random.random_range(range))
            })
            .collect();
        let entrant = |tunes: &[String], rest| {
            sandbox.json(&format!("{case} {} {rest}", tunes.join(" ")))["rankings"][0]["entrants"]
                [0]
            .take()
        };
        let found = entrant(&tunes, "");
        if found["limited_by"] == PLANTED[planted].0 {
            let others = [&tunes[..planted], &tunes[planted + 1..]].concat();
            assert_eq!(
                found["without_limit"],
                entrant(&others, "--reruns none")["makespan_s"],
                "{case}"
            );
            named += 1;
        }
    }
    println!("{named} of 200 were named");
    assert!(named >= 190, "{named} of 200");
}

#[test]
fn the_cost_of_a_group_in_a_hierarchy_file_is_made_free_too() {
    let sandbox = Sandbox::with_costs();
    sandbox.write("slow.toml", "launch.delay = 9");
    sandbox.write("tree.yaml", "entrypoint: top\ngroups:\n- {name: top, launch: [{group: leaf}]}\n- {name: leaf, cost: slow.toml}");
    sandbox
        .run(&format!("run {SMALL} --shape tree.yaml --runtime 1"))
        .exits(0)
        .prints(&["With free launches: 2 s, not 20 s."]);
}

#[test]
fn a_remedy_is_suggested_only_if_it_is_off_and_helps() {
    let sandbox = Sandbox::with_costs();
    sandbox.write(
        "log.csv",
        "job_id,submit,runtime,cores,limit\na,0,100,2,100\nb,0,100,4,100\nc,0,100,2,100\n",
    );
    let run = "run --machine node:4/core:1 --workload log.csv --cost ideal --no-report";
    sandbox
        .run(run)
        .exits(0)
        .prints(&["With --queue-policy easy: 3.33 min, not 5 min."]);
    sandbox
        .run(&format!("{run} --queue-policy easy --queue-depth 1"))
        .exits(0)
        .prints(&["With --queue-depth 4: 3.33 min, not 5 min."]);
    for other in [
        "--queue-policy easy",
        "--workload throughput --cores-per-job 3",
    ] {
        let run = run.replace(
            if other.contains("workload") {
                "--workload log.csv"
            } else {
                "@"
            },
            "",
        );
        assert!(
            !sandbox
                .run(&format!("{run} {other}"))
                .exits(0)
                .out
                .contains("With "),
            "{other}"
        );
    }
}

#[test]
fn a_large_sweep_reruns_only_its_leaders_and_baseline_and_keeps_what_they_gave() {
    let sandbox = Sandbox::with_costs();
    let shapes: Vec<String> = (1..=18).map(|leaves| format!("1x{leaves}")).collect();
    let sweep = format!(
        "sweep --machine node:1/core:32 --njobs 200 --runtime 0 --cost costs.toml --no-report --shape {}",
        shapes.join(",")
    );
    let entrants = sandbox.json(&format!("{sweep} --out out"))["rankings"][0]["entrants"].take();
    let estimated = each(&entrants, "limited_by_estimated");
    assert_eq!(
        estimated,
        json!(
            (0..18)
                .map(|place| (3..17).contains(&place))
                .collect::<Vec<_>>()
        )
    );
    assert_eq!(
        sandbox.json("merge out --out again --no-report")["rankings"][0]["entrants"],
        entrants
    );
    let all = sandbox.json(&format!("{sweep} --reruns all"))["rankings"][0]["entrants"].take();
    assert_eq!(
        each(&all, "limited_by_estimated"),
        json!([false; 18].to_vec())
    );
}

#[test]
fn a_resource_that_runs_out_is_named_and_bounds_the_makespan() {
    let sandbox = Sandbox::with_costs();
    let run = "run --machine node:2/core:16+gpu:2+memory:4@16GB --workload jobs.toml --cost ideal --no-report";
    for (asks, resource, column, utilization, bound) in [
        ("gpus = 1", "gpus", "gpu_utilization", 1.0, 100.0),
        ("memory = 32", "memory", "memory_utilization", 1.0, 100.0),
        // Each takes two vertices of 16 GB, where a scheduler that could split them might not.
        ("memory = 20", "memory", "memory_utilization", 1.0, 70.0),
    ] {
        sandbox.write(
            "jobs.toml",
            format!("njobs = 40\n[[class]]\ncores = 1\nruntime = 10\n{asks}"),
        );
        let entrant = &sandbox.json(run)["rankings"][0]["entrants"][0];
        assert_eq!(entrant["limited_by"], resource);
        assert_eq!(
            [&entrant[column], &entrant["lower_bound_s"]],
            [utilization, bound],
            "{asks}"
        );
    }
    let capped = |matcher| {
        sandbox.json(&format!("run power-cap --njobs 300 --objective makespan --match-subsystems {matcher} --no-report"))["rankings"][0]["entrants"][0]["limited_by"].take()
    };
    assert_eq!(capped("C+PA"), "pool");
    assert_ne!(capped("CA"), "pool");
}

#[test]
fn a_deadline_ends_the_run_as_it_stood() {
    let sandbox = Sandbox::with_stage_costs();
    sandbox.run("run --machine node:1/core:4 --njobs 20 --runtime 10 --cost ideal --deadline 20 --no-report --out out").exits(0);
    assert_eq!(
        ["completed", "unfinished", "makespan_s"]
            .map(|column| sandbox.column("out/runs.csv", column).remove(0)),
        ["8", "12", "20"]
    );
    let mut random = Pcg64Mcg::seed_from_u64(15);
    for seed in 0..12 {
        let run = format!(
            "run --machine node:4/core:4 --workload mixed --njobs 80 --runtime 0.3 --load 3 --cost flux-v1.toml --tune schedule.cpu=50ms \
             --tune shared_service.time=20ms --node-mtbf 20s --node-repair 1s --on-failure requeue --shape {} --routing {} --seed {seed} --no-report --force",
            ["1", "1x2", "1x2x2"][seed % 3],
            ["pull", "steal"][seed % 2],
        );
        sandbox
            .run(&format!("{run} --reruns none --out whole"))
            .exits(0);
        let (whole, first) = (sandbox.rows("whole/jobs.csv"), |jobs: &[Row]| {
            jobs.iter()
                .map(|job| number(job, "submission_time"))
                .fold(f64::MAX, f64::min)
        });
        let deadline = (number(&sandbox.rows("whole/runs.csv")[0], "makespan_s")
            * random.random_range(0.02..0.9)
            * 1e3)
            .round()
            / 1e3;
        sandbox
            .run(&format!(
                "{run} --reruns none --deadline {deadline} --out cut"
            ))
            .exits(0);
        let (cut, end) = (sandbox.rows("cut/jobs.csv"), first(&whole) + deadline);
        let ended = |jobs: &[Row]| -> BTreeSet<Row> {
            let is_done = |job: &&Row| {
                job["final_state"] == "COMPLETED_SUCCESSFULLY" && number(job, "finish_time") <= end
            };
            jobs.iter().filter(is_done).cloned().collect()
        };
        assert_eq!(ended(&cut), ended(&whole), "{run} {deadline}");
        assert_eq!(
            cut.len(),
            whole
                .iter()
                .filter(|job| number(job, "submission_time") <= end)
                .count()
        );
        let row = &sandbox.rows("cut/runs.csv")[0];
        let parts = row
            .keys()
            .filter(|column| column.ends_with("_core_s"))
            .map(|column| number(row, column));
        assert!(parts.clone().all(|seconds| seconds >= 0.0), "{row:?}");
        assert!(
            (parts.sum::<f64>() - 16.0 * number(row, "makespan_s")).abs() < 1e-6,
            "{row:?}"
        );
    }
}

#[test]
fn limits_on_detail_keep_just_those_rows() {
    let sandbox = Sandbox::with_costs();
    let run = |rest| {
        sandbox
            .run(&format!("{TREE} --shape 1x2x12 {rest}"))
            .exits(0)
    };
    run("--out all");
    run("--out watched --watch root.0.1,root.1");
    run("--out windows --window 1s/20s");
    for file in ["jobs.csv", "instances.csv", "profiles.csv"] {
        let mut expected = sandbox.rows(&format!("all/{file}"));
        expected
            .retain(|row| row["instance"] == "root.0.1" || row["instance"].starts_with("root.1"));
        assert!(expected.len() > 13 && expected == sandbox.rows(&format!("watched/{file}")));
    }
    let times = |folder| {
        let rows = sandbox.rows(&format!("{folder}/decisions.csv"));
        rows.iter()
            .map(|row| number(row, "time_s"))
            .collect::<Vec<_>>()
    };
    let mut expected = times("all");
    expected.retain(|time| time % 20.0 < 1.0);
    assert!(!expected.is_empty() && expected == times("windows"));
    for folder in ["watched", "windows"] {
        assert_eq!(
            sandbox.read("all/runs.csv"),
            sandbox.read(&format!("{folder}/runs.csv"))
        );
    }
    run("--watch root.7").says(&["--watch names root.7, which the tree lacks"]);
}

#[cfg(unix)]
#[test]
fn a_large_tree_needs_few_files_and_little_room() {
    let sandbox = Sandbox::with_costs();
    let run = "run --machine node:10000/core:2 --shape 1x100x100 \
               --njobs 40000 --cost costs.toml --watch root.3.4 --trace --out out";
    sandbox.run_within("-n 32", run).exits(0);
    let files = sandbox.snapshot("out");
    let bytes: usize = files.values().flatten().map(Vec::len).sum();
    assert!(files.len() < 25 && bytes < 1_000_000, "{bytes}");
}

/// What the page of the one run in `out` is told of it.
fn saved_diagnosis(sandbox: &Sandbox) -> Value {
    sandbox.read_json("out/runs.jsonl")["diagnosis"].take()
}

#[test]
fn every_instance_of_a_large_tree_keeps_the_utilisation_of_its_row() {
    let sandbox = Sandbox::with_costs();
    let jobs = "--workload mixed --njobs 600 --queue-policy easy --cost costs.toml --reruns none";
    sandbox.simulate(&format!(
        "--machine node:200/core:8 --shape 1x20x10x8 {jobs}"
    ));
    let (rows, saved) = (sandbox.rows("out/instances.csv"), saved_diagnosis(&sandbox));
    // Wide jobs have taken cores from children, whose utilisation must count that time too.
    assert!(number(&rows[0], "jobs") > 0.0);
    let thousandths = |row: &Row| (1e3 * number(row, "utilization")).round() as i64;
    let mut outlined = Vec::new();
    for packed in saved["outline"]["utilization"].as_array().unwrap() {
        match packed.as_i64().unwrap() {
            repeats @ ..0 => outlined.extend(vec![outlined[outlined.len() - 1]; -repeats as usize]),
            value => outlined.push(value),
        }
    }
    assert_eq!(outlined, Vec::from_iter(rows.iter().map(thousandths)));
    let listed = saved["instances"].as_array().unwrap();
    assert!((300..rows.len()).contains(&listed.len()));
    for instance in listed {
        let row = rows.iter().find(|row| instance["name"] == row["instance"]);
        assert_eq!(instance["utilization"], thousandths(row.unwrap()));
    }
}

#[test]
fn classes_are_kept_without_any_record_of_jobs_and_agree_with_their_groups() {
    let sandbox = Sandbox::with_costs();
    let run = "--machine node:4/core:8 --workload ensemble --njobs 200 --cost costs.toml \
               --shape 1x2 --deadline 5min --record summary --reruns none";
    sandbox.simulate(&format!("{run} --group-by class"));
    let groups = sandbox.rows("out/groups.csv");
    assert!(groups.iter().any(|group| group["unfinished"] != "0"));
    sandbox.simulate(run);
    let classes = saved_diagnosis(&sandbox)["classes"]["rows"].take();
    assert_eq!(classes.as_array().unwrap().len(), groups.len());
    for class in classes.as_array().unwrap() {
        let group = groups.iter().find(|group| class["name"] == group["group"]);
        for column in ["jobs", "completed", "unfinished", "last_finish_s"] {
            assert_eq!(class[column].as_f64(), group.unwrap()[column].parse().ok());
        }
    }
}

#[test]
fn a_gantt_view_has_each_run_that_a_failure_threw_away() {
    let sandbox = Sandbox::new();
    let row = sandbox.simulate(
        "--machine node:4/core:4 --njobs 37 --runtime 100 --cost ideal --node-mtbf 200s \
         --node-repair 5s --on-failure requeue --reruns none",
    );
    let gantt = saved_diagnosis(&sandbox)["gantt"].take();
    let is_lost = |run: &&Value| gantt["endings"][run[6].as_u64().unwrap() as usize][1] == true;
    let (lost, last): (Vec<_>, Vec<_>) =
        gantt["jobs"].as_array().unwrap().iter().partition(is_lost);
    assert_eq!(
        (last.len(), lost.len() as f64),
        (37, number(&row, "requeues"))
    );
    let seconds = |run: &&Value| run[3].as_f64().unwrap() - run[2].as_f64().unwrap();
    let lost_s: f64 = lost.iter().map(seconds).sum();
    assert!(lost_s > 0.0 && (lost_s - number(&row, "lost_core_s")).abs() < 1e-6);
}
