//! A run that overdraws power or bandwidth is quick for the wrong reason.

use serde_json::json;

use crate::harness::{Sandbox, each};

const SWEEP: &str = "sweep power-cap --njobs 150 --record summary --reruns none --out out";

#[test]
fn a_run_that_breaks_a_cap_does_not_win_over_one_that_keeps_it() {
    let sandbox = Sandbox::with_costs();
    let summary = sandbox.json(&format!("{SWEEP} --objective makespan"));
    let entrants = &summary["rankings"][0]["entrants"];
    let figure = |at: usize, column: &str| entrants[at][column].as_f64().unwrap();
    assert!(figure(0, "peak_pool_load") <= 1.0 && figure(1, "peak_pool_load") > 1.0);
    assert!(figure(1, "makespan_s") < figure(0, "makespan_s"));
    assert_eq!(each(entrants, "rank"), json!([1, null]));
    assert_eq!(
        each(entrants, "unranked_for"),
        json!([null, "breaks a cap"])
    );
    assert!(
        sandbox
            .read("out/charts/makespan.svg")
            .contains("(breaks a cap)")
    );
    assert!((sandbox.read("out/report.html")).contains(r#""unranked_for":"breaks a cap""#));
}

#[test]
fn runs_that_all_break_a_cap_are_ranked_and_said_to() {
    let sweep = format!("{SWEEP} --match-subsystems CA --shape 1,1x2 --no-report");
    let printed = Sandbox::with_costs()
        .run(&sweep)
        .exits(0)
        .prints(&["Best: ", "% of a pool"]);
    assert!(
        !printed.out.contains("breaks a cap which"),
        "{}",
        printed.out
    );
}

#[test]
fn shedding_jobs_is_no_way_to_keep_a_cap() {
    let sweep =
        format!("{SWEEP} --match-subsystems CA --shape 1,1x64 --wide-jobs reject --no-report");
    let summary = Sandbox::with_costs().json(&sweep);
    let entrants = &summary["rankings"][0]["entrants"];
    assert_eq!(each(entrants, "shape"), json!(["1", "1x64"]));
    assert!(entrants[1]["peak_pool_load"].as_f64() <= Some(1.0));
    assert_eq!(
        each(entrants, "unranked_for"),
        json!([null, "rejects jobs"])
    );
}
