//! `hiersim advise`, against trying everything.

use serde_json::Value;

use crate::workspace::Workspace;

/// Long enough that the search always ends by itself.
const ADVISE: &str = "advise --budget 1h";

/// `top` and every shape beneath it with fan-outs of two or more, up to `leaves` times its own.
fn all_shapes(top: String, leaves: u64) -> Vec<String> {
    let below = (2..=leaves).flat_map(|n| all_shapes(format!("{top}x{n}"), leaves / n));
    below.chain([top.clone()]).collect()
}

fn makespan(entrant: &Value) -> f64 {
    entrant["makespan_s"].as_f64().unwrap()
}

/// `case` has a machine of 24 cores.
fn assert_near_the_best(case: &str) {
    let (here, case) = (Workspace::new(), format!("--cost costs.toml {case}"));
    let fits = |shape: &String| {
        let mut check = here.command(&format!("run {case} --shape {shape} --dry-run"));
        check.output().unwrap().status.success()
    };
    let shapes: Vec<String> = all_shapes("1".to_owned(), 24)
        .into_iter()
        .filter(fits)
        .collect();
    let best_of = |rest: String| {
        makespan(
            &here.json(&format!("sweep {case} --no-report {rest}"))["rankings"][0]["entrants"][0],
        )
    };
    let best = best_of(format!(
        "--routing round-robin,random,least-loaded,pull,steal --shape {}",
        shapes.join(",")
    ));
    let advice = here.json(&format!("{ADVISE} {case}"));
    assert!(
        (best..=1.02 * best).contains(&makespan(&advice["best"])),
        "{best} {advice:#}"
    );
    assert!(
        best_of("--shape auto".to_owned()) > 1.02 * best,
        "the case needs no search"
    );
    assert!(advice["tried"].as_u64().unwrap() < 5 * shapes.len() as u64);
}

#[test]
fn advice_is_near_the_best_for_short_jobs() {
    assert_near_the_best(
        "--machine node:6/core:4 --njobs 300 --runtime 0 --tune ingest.cpu=0.1:0.005",
    );
}

#[test]
fn advice_is_near_the_best_for_jobs_of_three_cores() {
    assert_near_the_best("--machine node:2/core:12 --njobs 200 --runtime 50ms --cores-per-job 3");
}

#[test]
fn advice_is_near_the_best_for_a_mixed_workload() {
    assert_near_the_best(
        "--machine node:4/core:6 --workload ensemble --njobs 150 --tune schedule.cpu=20",
    );
}

#[test]
fn advice_gives_its_reasons_and_its_tree() {
    let here = Workspace::new();
    let case = "--machine node:3/core:4+gpu:2 --njobs 600 --runtime 0 --cost costs.toml --routing round-robin";
    let advise = format!("{ADVISE} {case} --shape 1x2,1x2x4");
    let printed = here.expect(
        0,
        &format!("{advise} --script tree.sh --hierarchy tree.yaml"),
    );
    printed
        .says("Run shape 1x2x4 with round-robin routing")
        .says("times as fast as flat")
        .says("The bottleneck is");
    assert!(here.read("tree.sh").contains("#flux: -N3 --exclusive"));
    let again = here.json(&format!("run {case} --shape tree.yaml --no-report"));
    assert_eq!(
        makespan(&again["runs"][0]),
        makespan(&here.json(&advise)["best"])
    );
}

#[test]
fn advice_admits_that_it_had_no_time() {
    let printed = Workspace::new().expect(0, "advise --budget 0 --njobs 10");
    printed
        .says("no time to try a tree")
        .says("a larger --budget");
}
