//! `hiersim milestone`, from the command line.

use std::fs;

use crate::harness::{HIERSIM, Outcome, Row, Sandbox, number, numbers, repository, rows};

const PLANNER_CHARTS: [&str; 5] = [
    "add1dperf",
    "queryperf",
    "removeperf",
    "add5dperf",
    "resourcebasedquery",
];

fn quick_milestone(sandbox: &Sandbox, out: &str) -> Outcome {
    let mut command = sandbox.command("milestone --quick");
    Outcome::of(command.args(["--scheduler", HIERSIM, "--out", out]))
}

/// One test, because measuring takes seconds.
#[test]
fn one_command_measures_and_draws_everything() {
    let sandbox = Sandbox::new();
    let printed = quick_milestone(&sandbox, "not yet made").exits(0).out;
    let folder = sandbox.path("not yet made");
    let claims = fs::read_to_string(folder.join("claims.md")).unwrap();
    for chart in PLANNER_CHARTS.into_iter().chain(["2592-core"]) {
        let read = |extension| fs::read(folder.join(format!("{chart}.{extension}"))).unwrap();
        assert!(read("png").starts_with(b"\x89PNG"));
        roxmltree::Document::parse(str::from_utf8(&read("svg")).unwrap()).unwrap();
        assert!(printed.contains(chart) && claims.contains(chart));
        // The figures of 2017 are for a size that a quick run does not reach.
        assert!(!str::from_utf8(&read("svg")).unwrap().contains("2017:"));
    }
    let by_nodes = |workload: &str| {
        sandbox.read(&format!(
            "not yet made/trees-{workload}-makespan-by-nodes.svg"
        ))
    };
    assert!(by_nodes("mixed").contains("scales") && !by_nodes("throughput").contains("scales"));
    // The other program is `hiersim query`, whose walk is the fast one.
    let fill = rows(&folder.join("2592-core.csv"));
    assert_eq!(
        numbers(&fill, "scheduler_vertices_visited"),
        numbers(&fill, "fast_vertices_visited")
    );
    assert!(
        numbers(&fill, "scheduler_median_ns")
            .iter()
            .all(|&ns| ns > 0.0)
    );
    assert!(
        fs::read_to_string(folder.join("2592-core.svg"))
            .unwrap()
            .contains("\nhiersim\n")
    );
    PLANNER_CHARTS
        .into_iter()
        .for_each(|chart| check_planner(&rows(&folder.join(format!("{chart}.csv")))));
    check_fill(&rows(&folder.join("2592-core.csv")));
    check_trees(&rows(&folder.join("trees.csv")));
}

fn check_planner(points: &[Row]) {
    let mut overlaps = numbers(points, "overlap");
    overlaps.dedup();
    assert_eq!(overlaps, [1.0, 10.0, 100.0, 1000.0]);
    assert_eq!(
        numbers(points, "spans")[..5],
        [1024.0, 2048.0, 4096.0, 8192.0, 16384.0]
    );
    for row in points {
        let spread = ["min_s", "median_s", "max_s"].map(|name| number(row, name));
        assert!(spread.is_sorted(), "{row:?}");
    }
}

fn check_fill(allocations: &[Row]) {
    assert_eq!(allocations.len(), 2592);
    let [pruned, unpruned, fast] = ["pruned", "unpruned", "fast"]
        .map(|walk| numbers(allocations, &format!("{walk}_vertices_visited")));
    assert!(pruned.is_sorted_by(|a, b| a >= b));
    assert_eq!((pruned[0], pruned[2591]), (3101.0, 99.0));
    assert!(unpruned[2591] > 10.0 * pruned[2591]);
    assert!(
        fast.iter()
            .zip(&pruned)
            .all(|(fast, pruned)| fast <= pruned)
    );

    let fluxion = repository("tests/data/fluxion/visits-2592.csv");
    assert_eq!(pruned, numbers(&rows(&fluxion), "vertices_visited"));
}

fn check_trees(runs: &[Row]) {
    // Four workloads through four shapes, at three job counts and two more machines.
    assert_eq!(runs.len(), 4 * 4 * 5);
    for run in runs {
        let shares = run.keys().filter(|name| name.ends_with("_share"));
        let whole: f64 = shares.map(|name| number(run, name)).sum();
        assert!((whole - 1.0).abs() < 0.001, "{run:?}");
        let (busiest, total) = (
            number(run, "scheduler_busiest_s"),
            number(run, "scheduler_total_s"),
        );
        assert!(busiest > 0.0, "{run:?}");
        assert_eq!(busiest == total, run["shape"] == "1", "{run:?}");
        // Only a tree drains, and only for a job that is wider than a leaf.
        let can_drain = run["shape"] != "1" && run["workload"] != "throughput";
        assert!(can_drain || run["bottleneck"] != "draining", "{run:?}");
    }
    let makespan = |shape: &str| {
        let key = ["throughput", shape, "2048", "32"];
        let is_it =
            |run: &&Row| ["workload", "shape", "jobs", "nodes"].map(|name| &*run[name]) == key;
        number(runs.iter().find(is_it).unwrap(), "makespan_s")
    };
    assert!(makespan("1x4x4") < 0.8 * makespan("1"));
    let is_drained = |run: &Row| run["workload"] == "capability" && run["bottleneck"] == "draining";
    assert!(runs.iter().any(is_drained));
}

#[test]
fn earlier_results_are_not_replaced() {
    let sandbox = Sandbox::new().with("queryperf.csv", "mine");
    quick_milestone(&sandbox, ".").refuses(&["--force"]);
    assert_eq!(sandbox.read("queryperf.csv"), "mine");
}
