//! What `hiersim advise` asks for, its bundles and its estimates, against full runs.

use serde_json::Value;

use crate::harness::Sandbox;

const UNEQUAL: &str = "njobs = 3000\n[[class]]\ncores = 1\n\
    runtime = { distribution = 'log-normal', median = '1.2s', sigma = 1.0 }\n";

#[track_caller]
pub(super) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
pub(super) fn assert_within(error: f64, value: f64, expected: f64) {
    assert!(
        (value / expected - 1.0).abs() <= error,
        "{value} is not {expected}"
    );
}

#[track_caller]
pub(super) fn full_run(sandbox: &Sandbox, settings: &str) -> Value {
    let quietly = "--no-report --record summary --reruns none --out out --force";
    sandbox.json(&format!("run {settings} {quietly}"))["runs"][0].take()
}

fn flags_of(plan: &Value) -> String {
    let flag = |key| format!("--{key}={}", plan[key].to_string().trim_matches('"'));
    ["nodes", "shape", "routing", "bundle", "order"]
        .map(flag)
        .join(" ")
}

#[test]
fn the_nodes_are_the_cheapest_that_keep_the_margin() {
    let sandbox = Sandbox::with_costs().with("tasks.toml", UNEQUAL);
    let case = "--machine node:64/core:4 --workload tasks.toml --cost ideal --deadline 5min";
    let advice = sandbox.json(&format!("advise {case} --nodes auto --max-runs 30"));
    let (request, best) = (&advice["request"], &advice["best"]);
    let again = full_run(&sandbox, &format!("{case} {}", flags_of(best)));
    assert!(makespans_agree(&again, best) && again["unfinished"] == 0);
    let (nodes, limit_s) = (number(&request["nodes"]), number(&request["time_limit_s"]));
    assert!(
        (1.1 * number(&again["total_s"])..=300.0).contains(&limit_s),
        "{request}"
    );
    assert_within(
        1e-9,
        number(&request["node_hours"]),
        nodes * limit_s / 3600.0,
    );
    for nodes in 1..=12 {
        let rival = full_run(&sandbox, &format!("{case} --nodes {nodes}"));
        let is_cheaper = 1.02 * number(&rival["node_hours"]) < number(&again["node_hours"]);
        assert!(
            !is_cheaper || 1.1 * number(&rival["total_s"]) > 300.0,
            "{nodes} {request}"
        );
    }
}

fn makespans_agree(run: &Value, plan: &Value) -> bool {
    number(&run["makespan_s"]) == number(&plan["makespan_s"])
}

#[test]
fn more_nodes_are_cheaper_if_they_fill_the_last_round() {
    let sandbox = Sandbox::with_costs();
    // Three or four nodes would be paid for 12 hours, and five for 10.
    let advise = "advise --machine node:16/core:1 --njobs 10 --runtime 1h --cost ideal \
        --deadline 5h --nodes auto --max-runs 20 --script tree.sh";
    let printed = sandbox.run(advise).exits(0).out;
    assert!(
        printed.starts_with("Ask for 5 nodes for 2 h 13 min"),
        "{printed}"
    );
    let script = sandbox.read("tree.sh");
    let directives =
        Vec::from_iter(script.lines().filter(|line| line.starts_with(['#']))).join("\n");
    for directive in [
        "#flux: -N5 ",
        "#flux: --time-limit=133m",
        "#SBATCH --time=133",
    ] {
        assert!(directives.contains(directive), "{directives}");
    }
    sandbox
        .run("advise --nodes auto")
        .refuses(&["--deadline 2h"]);
}

#[test]
fn work_that_cannot_finish_is_counted_in_allocations() {
    let sandbox = Sandbox::with_costs();
    let advise = |deadline: &str| {
        format!(
            "advise --machine node:2/core:1 --njobs 20 --runtime 1h --cost ideal --max-runs 20 --deadline {deadline}"
        )
    };
    // Each has time for two tasks on a core, so 10 h of work take five.
    for nodes in ["", "--nodes auto"] {
        let printed = sandbox
            .run(&format!("{} {nodes}", advise("2.5h")))
            .exits(0)
            .out;
        let first = "The work cannot finish by the deadline of 2 h 30 min: it takes 5 allocations of 2 nodes, with --resume.\n";
        assert!(printed.starts_with(first), "{printed}");
    }
    let advice = sandbox.json(&advise("2.5h"));
    assert!(advice["meets_deadline"] == false && advice["request"]["allocations"] == 5);
    assert_eq!(advice["request"]["time_limit_s"], 9000.0);
    sandbox
        .run(&advise("59min"))
        .exits(0)
        .prints(&["the longest task takes 60 min"]);
    assert!(sandbox.json(&advise("59min"))["request"]["allocations"].is_null());
}

#[test]
fn chains_are_finished_first_when_time_is_short() {
    let chains = "[[class]]\nname = 'sim'\ncount = 200\ncores = 1\nruntime = '1h'\n\
        [[class]]\nname = 'look'\nafter = { class = 'sim' }\ncores = 1\nruntime = '1min'\n";
    let sandbox = Sandbox::with_costs().with("chains.toml", chains);
    let case = "--machine node:5/core:4 --workload chains.toml --cost ideal --deadline 5.5h";
    let advice = sandbox.json(&format!("advise {case} --max-runs 6"));
    assert!(advice["flat"]["completed"] == 100.0 && advice["best"]["completed"] == 200.0);
    assert_eq!(advice["best"]["order"], "chains");
    assert_eq!(advice["alternatives"], serde_json::json!([]));
}

#[test]
fn a_plan_that_is_late_at_the_slow_end_gives_way() {
    let sandbox = Sandbox::with_costs();
    let case =
        "--machine node:12/core:8 --njobs 1920 --runtime 10s --cost costs.toml --deadline 5min";
    let advice = sandbox.json(&format!("advise {case} --max-runs 12"));
    let slowest = &advice["range"]["cost_scale"][1];
    let unfinished = |flags: &str| {
        number(&full_run(&sandbox, &format!("{case} {flags} --cost-scale {slowest}"))["unfinished"])
    };
    assert!(advice["flat"]["unfinished"] == 0.0 && unfinished("--shape 1") > 500.0);
    assert_eq!(unfinished(&flags_of(&advice["best"])), 0.0);
    assert_eq!(advice["range"]["meets_deadline"], true);

    // With flat as the only shape, it takes more nodes than the assumed costs would need.
    let case =
        "--machine node:32/core:8 --njobs 400 --runtime 10s --cost costs.toml --deadline 5min";
    let advice = sandbox.json(&format!("advise {case} --shape 1 --tune launch.cpu=50ms --tune launch.threads=all --tune schedule.cpu=0 --nodes auto --max-runs 20"));
    assert!(
        advice["request"]["nodes"] == 2 && advice["range"]["meets_deadline"] == true,
        "{advice:#}"
    );
}

#[test]
fn a_few_percent_are_paid_for_a_far_better_slow_end() {
    let costs = "[schedule]\ncpu = 0.01\n[start.broker]\ndelay = 3\n";
    let sandbox = Sandbox::new().with("costs.toml", costs);
    let advise = |tasks: u32| {
        let case = "--machine node:8/core:8 --runtime 1s --cost costs.toml --shape 1,1x8";
        sandbox.json(&format!("advise {case} --njobs {tasks} --max-runs 3"))
    };
    // The tree's start is 3% of the longer run, and 30% of the shorter.
    let long = advise(5120);
    assert!(
        long["best"]["shape"] == "1x8" && long["best"]["rank"] == 2,
        "{long:#}"
    );
    assert!(number(&long["best"]["makespan_s"]) > 1.02 * number(&long["flat"]["makespan_s"]));
    let short = advise(512);
    assert_eq!(short["best"]["shape"], "1");
    assert!(
        short["recommendation"]
            .to_string()
            .contains("If your Flux may be slow, shape 1x8")
    );
}

#[test]
fn bundles_are_the_default_for_a_script_and_otherwise_a_hint() {
    let sandbox = Sandbox::with_costs().with("commands.txt", "./dock next\n".repeat(640));
    let advise = "advise --machine node:2/core:4 --runtime 20ms --cost costs.toml --max-runs 12";
    let plain = sandbox.json(&format!("{advise} --njobs 640"));
    assert_eq!(plain["best"]["bundle"], 1);
    assert!(
        2.0 * number(&plain["with_bundles"]["makespan_s"]) < number(&plain["best"]["makespan_s"])
    );
    assert!(
        plain["recommendation"]
            .to_string()
            .contains("--bundle auto looks for the best")
    );
    for given in ["--njobs 640 --script tree.sh", "--workload commands.txt"] {
        let advice = sandbox.json(&format!("{advise} {given}"));
        assert!(number(&advice["best"]["bundle"]) >= 20.0 && advice["with_bundles"].is_null());
    }
    let unbundled = sandbox.json(&format!("{advise} --workload commands.txt --bundle 1"));
    assert_eq!(unbundled["best"]["bundle"], 1);
    let by_script =
        sandbox.json("advise --machine tiny --workload commands.txt --runtime 1s --max-runs 1");
    assert_eq!(by_script["client"], "script");
}

#[test]
fn unequal_tasks_get_smaller_bundles_than_equal_ones() {
    let sandbox = Sandbox::with_costs().with("tasks.toml", UNEQUAL);
    let bundle = |rest: &str| {
        let case = "--machine node:4/core:8 --workload tasks.toml --cost ideal --tune launch.cpu=0.1 --tune launch.threads=all";
        let advice = sandbox.json(&format!(
            "advise {case} --shape 1 --bundle auto --max-runs 20 {rest}"
        ));
        number(&advice["best"]["bundle"])
    };
    let (unequal, equal) = (bundle(""), bundle("--runtime 2s"));
    assert!(unequal > 1.0 && 2.0 * unequal <= equal, "{unequal} {equal}");
}

#[test]
fn other_tools_get_a_figure_or_their_limit() {
    let sandbox = Sandbox::with_costs();
    let case = "--machine node:4/core:32 --njobs 1280 --runtime 0.1";
    let advice = sandbox.json(&format!("advise {case} --max-runs 3"));
    let [srun, parallel, hyperqueue] = [0, 1, 2].map(|at| &advice["alternatives"][at]);
    assert!(srun["ruled_out_by"].as_str().unwrap().contains("128 steps"));
    let by_hand = full_run(&sandbox, &format!("{case} --cost parallel --shape 1x4"));
    assert!(makespans_agree(&by_hand, parallel));
    assert!(parallel["as_good"] == true && hyperqueue["as_good"] == true);
    assert!(
        advice["recommendation"]
            .to_string()
            .contains("quicker than this plan")
    );
}

/// Each takes another way through the estimate. The advised plan is confirmed, so it is the
/// other that shows an estimate.
#[test]
fn an_estimate_is_marked_and_within_a_tenth_of_its_full_run() {
    let sandbox = Sandbox::new().with("tasks.toml", UNEQUAL);
    for (case, shapes) in [
        (
            "--machine node:2/core:32 --workload tasks.toml --bundle 20",
            "1x2",
        ),
        (
            "--machine node:500/core:16 --runtime 3s --routing pull",
            "1x10x25,1x250",
        ),
    ] {
        let case = format!("{case} --njobs 64000");
        let advice = sandbox.json(&format!(
            "advise {case} --shape {shapes} --max-runs 3 --reruns none"
        ));
        assert_eq!(advice["best"]["estimated"], false);
        let others = advice["runners_up"].as_array().unwrap();
        assert!(
            others.iter().all(|plan| plan["estimated"] == true),
            "{advice:#}"
        );
        for plan in others {
            let full = full_run(&sandbox, &format!("{case} --shape {}", plan["shape"]));
            assert_within(
                0.1,
                number(&plan["makespan_s"]),
                number(&full["makespan_s"]),
            );
        }
    }
}
