//! How far `calibrate` trusts what it fits, and what a profile keeps of that.

use crate::harness::Sandbox;

/// Fits the cost of ingest to runs of 100 jobs, each given as its makespan and whether it was quiet.
fn calibrated(runs: &[(f64, u8)]) -> Sandbox {
    let rows = runs
        .iter()
        .map(|(makespan, quiet)| format!("1,4,100,{makespan},{quiet}\n"));
    let table = format!(
        "nodes,cores_per_node,jobs,makespan_s,quiet\n{}",
        String::from_iter(rows)
    );
    let sandbox = Sandbox::new()
        .with("runs.csv", table)
        .with("guess.toml", "[ingest]\ncpu = 0.02\n");
    sandbox
        .run("calibrate runs.csv --from guess.toml --out fit.toml")
        .exits(0);
    sandbox
}

fn kept(sandbox: &Sandbox, key: &str) -> Option<toml::Value> {
    let profile: toml::Value = toml::from_str(&sandbox.read("fit.toml")).unwrap();
    profile.get("calibration")?.get(key).cloned()
}

fn interval(sandbox: &Sandbox) -> f64 {
    let profile = sandbox.read("fit.toml");
    let stated = profile.split("within a factor of ").nth(1);
    stated.map_or(f64::INFINITY, |rest| rest[..4].parse().unwrap())
}

#[test]
fn the_interval_and_the_range_include_the_spread_between_runs() {
    let steady = calibrated(&[(10.0, 1), (10.1, 1), (9.9, 1)]);
    assert!(interval(&steady) < 1.1);
    assert_eq!(kept(&steady, "range"), Some(vec![0.71, 1.4].into()));
    assert_eq!(kept(&steady, "warnings"), None);

    let uneven = calibrated(&[(10.0, 1), (14.0, 1), (7.5, 1)]);
    assert!((1.3..1.5).contains(&interval(&uneven)));
    assert!(kept(&uneven, "range").unwrap()[1].as_float() > Some(1.8));

    let far_apart = calibrated(&[(10.0, 1), (30.0, 1), (40.0, 1)]);
    assert!(interval(&far_apart) > 2.0);
    assert_eq!(kept(&far_apart, "range"), None);
    assert!(kept(&far_apart, "warnings").is_some());
}

#[test]
fn a_busy_host_counts_only_for_want_of_a_quiet_one_and_every_run_says_so() {
    let mixed = calibrated(&[(40.0, 0), (10.0, 1), (30.0, 0)]);
    assert_eq!(
        mixed.read("fit.toml"),
        calibrated(&[(10.0, 1)]).read("fit.toml")
    );
    assert_eq!(kept(&mixed, "warnings"), None);

    let busy = calibrated(&[(40.0, 0), (40.0, 0)]);
    assert_eq!(kept(&busy, "range"), None);
    for command in ["run", "sweep --shape 1,1x2", "advise --max-runs 2"] {
        busy.run(&format!("{command} --njobs 8 --cost fit.toml"))
            .exits(0)
            .says(&["the host was busy"]);
    }
}

#[test]
fn a_range_that_leaves_out_the_profile_itself_is_refused() {
    Sandbox::new()
        .with("site.toml", "[calibration]\nrange = [2, 3]\n")
        .run("run --cost site.toml")
        .refuses(&["site.toml:2", "not a range of costs"]);
}

#[test]
fn the_trace_of_a_campaign_in_bundles_gives_the_time_between_tasks() {
    let header = "job_id,leaf,cores_held,bundle,attempts,t_submit,t_priority,t_alloc,t_start,t_finish,t_clean\n";
    // Two bundles run side by side, and the fourth task of the first is missing.
    let row = |task: u32| {
        let start = 1.0 + 0.104 * f64::from(task / 2);
        format!(
            "{task},root,1,10,1,0.1,0.2,0.{},{start},{},\n",
            3 + task % 2,
            start + 0.1
        )
    };
    let rows: String = (0..20).filter(|&task| task != 6).map(row).collect();
    let sandbox = Sandbox::new().with("trace.csv", format!("{header}{rows}"));
    sandbox
        .run("calibrate trace.csv --out fit.toml")
        .exits(0)
        .says(&["only the time between them"]);
    let profile: toml::Value = toml::from_str(&sandbox.read("fit.toml")).unwrap();
    let turn = profile["script"]["turn_cpu"].as_float().unwrap();
    assert!((0.0039..0.0041).contains(&turn), "{turn}");
    assert_eq!(kept(&sandbox, "range"), None);
}
