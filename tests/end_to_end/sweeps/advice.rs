//! `hiersim advise`, against trying everything.

use serde_json::Value;

use super::planning::{assert_within, full_run, number};
use crate::harness::Sandbox;

/// Long enough that the search always ends by itself.
const ADVISE: &str = "advise --budget 1h";

/// `top` and every shape beneath it with fan-outs of two or more, up to `leaves` times its own.
fn all_shapes(top: String, leaves: u64) -> Vec<String> {
    let below = (2..=leaves).flat_map(|n| all_shapes(format!("{top}x{n}"), leaves / n));
    below.chain([top.clone()]).collect()
}

fn makespan(plan: &Value) -> f64 {
    plan["makespan_s"].as_f64().unwrap()
}

/// `case` has a machine of 24 cores.
fn assert_near_the_best(case: &str) {
    let (sandbox, case) = (
        Sandbox::with_costs(),
        format!("--cost costs.toml --wide-jobs reject {case}"),
    );
    let fits = |shape: &String| {
        let dry_run = format!("run {case} --shape {shape} --dry-run");
        sandbox.run(&dry_run).status.success()
    };
    let shapes: Vec<String> = all_shapes("1".to_owned(), 24)
        .into_iter()
        .filter(fits)
        .collect();
    let best_of = |rest: String| {
        makespan(
            &sandbox.json(&format!("sweep {case} --no-report {rest}"))["rankings"][0]["entrants"]
                [0],
        )
    };
    let best = best_of(format!(
        "--routing round-robin,pull --shape {}",
        shapes.join(",")
    ));
    let advice = sandbox.json(&format!("{ADVISE} {case}"));
    // The advice may be simpler or safer than the quickest that the search found.
    let others = advice["runners_up"].as_array().unwrap().iter();
    let found = others
        .map(makespan)
        .fold(makespan(&advice["best"]), f64::min);
    assert!((best..=1.02 * best).contains(&found), "{best} {advice:#}");
    assert!(makespan(&advice["best"]) / found - 1.0 <= advice["regret"].as_f64().unwrap() + 1e-9);
    assert!(
        best_of("--shape auto".to_owned()) > 1.02 * best,
        "the case needs no search"
    );
    assert!(advice["tried"].as_u64().unwrap() < 2 * shapes.len() as u64);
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
        "--machine node:4/core:6 --workload ensemble --njobs 150 --tune schedule.cpu=20 --order simulation",
    );
}

#[test]
fn advice_gives_its_reasons_and_its_tree() {
    let sandbox = Sandbox::with_costs();
    let case = "--machine node:3/core:4+gpu:2 --njobs 600 --runtime 0 --cost costs.toml --routing round-robin --bundle 1";
    let advise = format!("{ADVISE} {case} --shape 1x2,1x2x4");
    let printed = sandbox
        .run(&format!("{advise} --script tree.sh --hierarchy tree.yaml"))
        .exits(0);
    printed.prints(&[
        "Run shape 1x2x4 with round-robin routing",
        "times as fast as flat",
        "The bottleneck is",
    ]);
    assert!(sandbox.read("tree.sh").contains("#flux: -N3 --exclusive"));
    let again = sandbox.json(&format!("run {case} --shape tree.yaml --no-report"));
    assert_eq!(
        makespan(&again["runs"][0]),
        makespan(&sandbox.json(&advise)["best"])
    );
}

#[test]
fn advice_admits_that_it_had_no_time() {
    let printed = Sandbox::with_costs()
        .run("advise --budget 0 --njobs 10")
        .exits(0);
    printed.prints(&["no time to try a tree", "a larger --budget"]);
}

#[test]
fn the_range_is_that_of_runs_at_both_ends_and_only_a_site_narrows_it() {
    let sandbox = Sandbox::with_costs();
    let at_site = sandbox.read("costs.toml") + "[calibration]\nrange = [0.7, 1.4]\n";
    sandbox.write("site.toml", at_site);
    let case = "--machine node:4/core:6 --njobs 300 --runtime 0.1 --routing round-robin";
    for (cost, is_from_site) in [("costs.toml", false), ("site.toml", true)] {
        let advice = sandbox.json(&format!("{ADVISE} {case} --cost {cost} --shape 1,1x4"));
        let (range, scale) = (&advice["range"], |end: usize| {
            number(&advice["range"]["cost_scale"][end])
        });
        assert_eq!(range["from_site"], is_from_site);
        assert!(
            if is_from_site {
                scale(1) == 1.4
            } else {
                scale(1) >= 17.0
            },
            "{range}"
        );
        let at = |shape: &str, scale: f64| {
            let run = format!("{case} --cost {cost} --shape {shape} --cost-scale {scale}");
            makespan(&full_run(&sandbox, &run))
        };
        let mut gains = Vec::new();
        for (end, scale) in [(Some(0), scale(0)), (None, 1.0), (Some(1), scale(1))] {
            let figure = end.map_or(&advice["best"]["makespan_s"], |end| {
                &range["makespan_s"][end]
            });
            assert_within(1e-6, number(figure), at("1x4", scale));
            gains.push(at("1", scale) / number(figure));
        }
        gains.sort_by(f64::total_cmp);
        assert_within(1e-6, number(&advice["gain_over_flat_range"][0]), gains[0]);
        assert_within(1e-6, number(&advice["gain_over_flat_range"][1]), gains[2]);
    }
}

#[test]
fn the_simplest_of_equals_is_advised() {
    let advise = "advise --machine node:4/core:4 --njobs 160 --runtime 1min --cost ideal --tune schedule.cpu=20ms --max-runs 20";
    let advice = Sandbox::with_costs().json(advise);
    assert_eq!(advice["best"]["shape"], "1");
    assert!(makespan(&advice["runners_up"][0]) < makespan(&advice["best"]));
    let printed = Sandbox::with_costs().run(advise).exits(0).out;
    let mut rows = printed
        .lines()
        .skip_while(|line| !line.contains("rank  shape"));
    let first = Vec::from_iter(rows.nth(1).unwrap().split_whitespace());
    assert!(first[0] == "advised" && first[2] == "1", "{printed}");
}

#[test]
fn a_limit_on_runs_repeats_exactly() {
    let sandbox = Sandbox::with_costs();
    let advise = |threads| {
        sandbox.json(&format!("advise --machine node:6/core:4 --njobs 200 --runtime 0 --cost costs.toml --max-runs 17 --threads {threads}"))
    };
    let advice = advise(1);
    assert!(advice["tried"] == 17 && advice["converged"] == false);
    assert_eq!(advice, advise(3));
}

#[test]
fn what_the_script_cannot_run_is_marked() {
    let sandbox = Sandbox::with_costs();
    let advise = format!(
        "{ADVISE} --machine node:4/core:4 --njobs 200 --runtime 0 --cost costs.toml --shape 1x4"
    );
    assert_eq!(sandbox.json(&advise)["runnable"], true);
    let stealing = format!("{advise} --routing steal");
    sandbox.run(&stealing).exits(0).prints(&[
        "The best is shape 1x4",
        "cannot do routing steal. The nearest that it can run is shape 1x4",
    ]);
    let nearest = sandbox.json(&stealing)["best_runnable"].take();
    let routed = format!(
        "{advise} --routing {}",
        nearest["routing"].as_str().unwrap()
    );
    assert_eq!(makespan(&nearest), makespan(&sandbox.json(&routed)["best"]));
}

/// Many small jobs, for which a tree pays, and one that needs most of the machine.
fn with_one_wide_job() -> (Sandbox, String) {
    let sandbox = Sandbox::with_costs();
    sandbox.write(
        "jobs.toml",
        "[[class]]\nname = 'small'\ncount = 600\ncores = 1\nruntime = 0\n\
         [[class]]\nname = 'wide'\ncount = 1\nnodes = 5\nruntime = '1s'\n",
    );
    let case = "--machine node:8/core:4 --workload jobs.toml --cost costs.toml --reruns none";
    (sandbox, format!("advise {case} --max-runs 30"))
}

#[test]
fn children_that_resize_take_wide_jobs_too() {
    let (sandbox, advise) = with_one_wide_job();
    let advise = format!("{advise} --shape 1x8 --resize on-demand");
    let advice = sandbox.json(&advise);
    assert!(advice["best"]["shape"] == "1x8" && advice["runnable"] == false);
    assert_eq!(
        advice,
        sandbox.json(&format!("{advise} --wide-jobs shrink"))
    );
    let rejecting = format!("{advise} --wide-jobs reject");
    assert_eq!(sandbox.json(&rejecting)["best"]["shape"], "1");
    sandbox
        .run(&rejecting)
        .exits(0)
        .prints(&["Those jobs fit no leaf"]);
}

#[test]
fn the_nearest_runnable_tree_may_have_another_shape() {
    let (sandbox, advise) = with_one_wide_job();
    let advice = sandbox.json(&format!("{advise} --wide-jobs shrink"));
    let (best, nearest) = (&advice["best"], &advice["best_runnable"]);
    assert!(nearest["shape"].as_str().unwrap().starts_with("wide=5+"));
    assert!(makespan(best) < makespan(nearest) && makespan(nearest) < makespan(&advice["flat"]));
}

#[test]
fn it_states_the_client_that_was_simulated_and_where_the_costs_are_from() {
    let sandbox = Sandbox::with_costs();
    let advise = |flags: &str| {
        let case = "--machine node:2/core:2 --njobs 8 --max-runs 2 --client loop";
        sandbox.run(&format!("advise {case} {flags}")).exits(0)
    };
    advise("").prints(&[
        "a client for each leaf, which runs flux submit",
        "extrapolated from one two-core host",
    ]);
    advise("--clients one").prints(&["one client for all leaves, which runs flux submit"]);
    let own_costs = advise("--cost costs.toml").prints(&["a client that takes no time to submit"]);
    assert!(!own_costs.out.contains("two-core"));
}

#[test]
fn of_the_trees_that_meet_a_deadline_the_quicker_is_better() {
    let sandbox = Sandbox::with_costs();
    let jobs = "--machine node:8/core:4 --njobs 2000 --runtime 0.1 --cost costs.toml";
    let advice = |rest: &str| {
        sandbox.json(&format!(
            "advise {jobs} --shape 1,1x2,1x8 --max-runs 9 {rest}"
        ))
    };
    let (free, timed) = (advice(""), advice("--deadline 2h"));
    assert_eq!(timed["flat"]["unfinished"], 0.0);
    assert_eq!(timed["best"]["shape"], "1x8");
    assert_eq!(timed["gain_over_flat"], free["gain_over_flat"]);

    // Flat is simpler, and leaves under 2% of the jobs unfinished.
    let nearly = 0.99 * free["flat"]["makespan_s"].as_f64().unwrap();
    let close = advice(&format!("--deadline {nearly:.3}"));
    assert!(close["flat"]["unfinished"].as_f64() > Some(0.0));
    assert_eq!(close["best"]["unfinished"], 0.0);

    let sweep = sandbox.json(&format!(
        "sweep {jobs} --shape 1,1x8 --deadline 2h --no-report"
    ));
    let entrants = &sweep["rankings"][0]["entrants"];
    assert_eq!(entrants[0]["shape"], "1x8");
    assert_eq!(entrants[1]["rank"], 2);
}

#[test]
fn a_class_gets_its_child_whatever_its_name() {
    let advice = |name: &str| {
        let sandbox = Sandbox::with_costs();
        sandbox.write(
            "jobs.toml",
            format!(
                "[[class]]\nname = {name}\ncount = 1\nnodes = 9\nruntime = 30\n\
                 [[class]]\nname = 'task'\ncount = 1500\ncores = 1\nruntime = 0.02\n"
            ),
        );
        let jobs = "--machine node:16/core:8 --workload jobs.toml --cost costs.toml --objective-classes task";
        let advice = sandbox.json(&format!("advise {jobs} --max-runs 4 --hierarchy tree.yaml"));
        let best = &advice["best"];
        assert!(best["shape"].as_str().unwrap().contains("=9+"), "{best}");
        let file = sandbox.read("tree.yaml");
        assert!(
            !file.contains(|c: char| c.is_control() && c != '\n'),
            "{file:?}"
        );
        let routing = best["routing"].as_str().unwrap();
        let replay = sandbox.json(&format!(
            "run {jobs} --shape tree.yaml --routing {routing} --no-report"
        ));
        assert_eq!(
            replay["runs"][0]["objective_makespan_s"],
            best["objective_value"]
        );
        best["objective_value"].clone()
    };
    let plain = advice("'macro'");
    for name in ["'c++'", "'a:b,c'", "'=1+1'", r#""a\u007f\u0085\u009fb""#] {
        assert_eq!(advice(name), plain, "{name}");
    }
}
