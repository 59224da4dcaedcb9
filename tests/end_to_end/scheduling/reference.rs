//! Real logs, and schedules that other schedulers made. Those that belong to others are not part
//! of the repository, so their tests run only with `--ignored` and `../shared` beside the checkout.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::Value;

use crate::harness::{Row, Sandbox, number, quoted, repository, rows, shared};

const CLASSIC: &str = "--cost ideal --record jobs --no-report --out out";
const TEXTBOOK: &str = "--reservations floating --queue-depth all";

fn jobs_by_id(sandbox: &Sandbox) -> BTreeMap<String, Row> {
    let jobs = sandbox.rows("out/jobs.csv").into_iter();
    jobs.map(|job| (job["job_id"].clone(), job)).collect()
}

/// Turns `0-2 8` into `0 1 2 8`.
fn listed(ranges: &str) -> String {
    let numbers = ranges.split(' ').flat_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse::<u32>().unwrap()..=last.parse().unwrap()
    });
    numbers.map(|n| n.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn starts_and_nodes_are_fluxions() {
    let folder = repository("tests/data/fluxion/queues");
    let [cases, workloads, schedules] =
        ["cases.csv", "workloads.csv", "schedules.csv"].map(|name| rows(&folder.join(name)));
    let mut compared = 0;
    for case in cases.iter().filter(|case| case["match_policy"] == "low") {
        let mut trace = String::from("job_id,nodes,runtime,limit,urgency,submit\n");
        for job in (workloads.iter()).filter(|job| job["workload"] == case["workload"]) {
            let cells = ["job", "nodes", "runtime_s", "limit_s", "urgency"].map(|key| &*job[key]);
            trace += &format!("{},0\n", cells.join(","));
        }
        let mut flags = format!(
            "--queue-policy {} --queue-depth {}",
            case["queue_policy"], case["queue_depth"]
        );
        if case["queue_policy"] == "hybrid" {
            flags += &format!(" --reservation-depth {}", case["reservation_depth"]);
        }
        for traversal in ["fast", "exhaustive"] {
            let sandbox = Sandbox::new().with("trace.csv", &trace);
            let command = format!(
                "run --machine node:16/core:1 --workload trace.csv --match-policy low \
                 --traversal {traversal} {flags} {CLASSIC}"
            );
            sandbox.run(&command).exits(0);
            let ours = jobs_by_id(&sandbox);
            for theirs in schedules.iter().filter(|job| job["case"] == case["case"]) {
                let job = &ours[&theirs["job"]];
                assert_eq!(
                    (
                        number(job, "starting_time"),
                        &listed(&job["allocated_resources"])
                    ),
                    (number(theirs, "ideal_start_s"), &theirs["node_ids"]),
                    "job {} of {}, {traversal}",
                    theirs["job"],
                    case["case"]
                );
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 2 * 420);
}

/// Replays a file of `schedules/`, whose times are in `unit`, of which `per_second` make a second.
fn replay(name: &str, processors: u32, (unit, per_second): (&str, f64), flags: &str) {
    let path = shared(&format!("schedules/{name}.csv.gz"));
    let reference = rows(&path);
    let mut trace = String::from("job_id,cores,submit,runtime,limit\n");
    for job in &reference {
        let times = ["submit", "runtime", "estimate"].map(|key| format!("{}{unit}", job[key]));
        trace += &format!("{},{},{}\n", job["job_id"], job["procs"], times.join(","));
    }
    let sandbox = Sandbox::new().with("trace.csv", trace);
    let machine = format!("node:{processors}/core:1");
    let command = format!("run --machine {machine} --workload trace.csv {flags} {CLASSIC}");
    sandbox.run(&command).exits(0);

    let ours = jobs_by_id(&sandbox);
    assert_eq!(ours.len(), reference.len());
    for theirs in &reference {
        let start = number(&ours[&theirs["job_id"]], "starting_time") * per_second;
        assert!(
            (start - number(theirs, "start")).abs() < 1e-3,
            "{theirs:?} starts at {start}"
        );
    }
}

const SECONDS: (&str, f64) = ("s", 1.0);
const MILLISECONDS: (&str, f64) = ("ms", 1000.0);

#[test]
#[ignore = "needs ../shared"]
fn fcfs_starts_are_those_of_pyss() {
    replay("kth-noties-fcfs", 100, MILLISECONDS, "");
    replay("kth-fcfs", 100, SECONDS, "");
    replay("hpc2n-fcfs", 240, SECONDS, "");
}

#[test]
#[ignore = "needs ../shared"]
fn floating_easy_starts_are_those_of_pyss() {
    let flags = format!("--queue-policy easy {TEXTBOOK}");
    replay("kth-noties-easy", 100, MILLISECONDS, &flags);
}

#[test]
#[ignore = "needs ../shared"]
fn compressing_conservative_starts_are_those_of_pyss() {
    let flags = format!("--queue-policy conservative-compress {TEXTBOOK}");
    replay("kth-noties-conservative", 100, MILLISECONDS, &flags);
}

#[test]
#[ignore = "needs ../shared"]
fn the_raw_kth_log_has_the_published_slowdown_under_floating_easy() {
    let log = shared("traces/swf/KTH-SP2.swf.gz");
    let sandbox = Sandbox::new();
    let command = format!(
        "run --machine node:100/core:1 --workload {} --queue-policy easy {TEXTBOOK} {CLASSIC}",
        quoted(&log)
    );
    sandbox.run(&command).exits(0);
    let slowdown = number(&sandbox.rows("out/runs.csv")[0], "mean_bounded_slowdown");
    assert!((slowdown / 92.58 - 1.0).abs() < 0.005, "{slowdown}");
}

/// Returns the runs, having checked that each ended every job once, and rejected none.
fn sweep_log(log: &Path, machine: &str, shapes: &str) -> (Vec<Row>, Value) {
    let sandbox = Sandbox::new();
    let command = format!(
        "sweep --machine {machine} --workload {} --shape {shapes} --no-report --out out",
        quoted(log)
    );
    sandbox.run(&command).exits(0);
    let runs = sandbox.rows("out/runs.csv");
    assert_eq!(runs.len(), shapes.split(',').count());
    for run in &runs {
        let ended = number(run, "completed") + number(run, "killed");
        assert_eq!(number(run, "jobs"), ended, "{run:?}");
    }
    let manifest = sandbox.read_json("out/manifest.json");
    (runs, manifest)
}

#[test]
#[ignore = "needs ../shared"]
fn the_kth_log_finishes_under_every_shape() {
    let log = shared("traces/swf/KTH-SP2.swf.gz");
    for run in sweep_log(&log, "node:25/core:4", "1,1x5,1x25").0 {
        assert_eq!(run["jobs"], "28489");
    }
}

/// One that holds the widest job of the log.
fn machine_for(log: &str) -> &'static str {
    let named = [
        ("KTH", "node:100/core:1"),
        ("Atlas", "node:1152/core:8"),
        ("Curie", "node:5832/core:16"),
        ("NASA", "node:128/core:1"),
        ("HPC2N", "node:120/core:2"),
    ];
    let found = named.iter().find(|(name, _)| log.contains(name));
    found.map_or("node:64/core:64+gpu:8", |&(_, machine)| machine)
}

fn every_log_runs(format: &str) {
    let folder = shared(&format!("traces/{format}"));
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name.contains("ptasks") {
            let command = format!("run --workload {}", quoted(&entry.path()));
            (Sandbox::new().run(&command)).refuses(&["give work, not a run time"]);
            continue;
        }
        let (runs, manifest) = sweep_log(&entry.path(), machine_for(&name), "1,1x4");
        let counts = &manifest["traces"][0]["rows"];
        let count = |value: &Value| value.as_u64().unwrap();
        let skipped = counts["skipped"].as_object().unwrap().values().map(count);
        let used = count(&counts["rows"]) - skipped.sum::<u64>();
        for run in runs {
            assert_eq!(run["jobs"], used.to_string(), "{name}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_swf_log_runs_flat_and_nested() {
    every_log_runs("swf");
}

#[test]
#[ignore = "needs ../shared"]
fn every_other_trace_runs_flat_and_nested() {
    ["sacct", "batsim", "flux-fiction"]
        .into_iter()
        .for_each(every_log_runs);
}
