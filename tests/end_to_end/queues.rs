//! The smallest traces on which the queue settings part ways.

use crate::sandbox::{Sandbox, number};

/// Each job is `submit,runtime,limit,nodes`. Returns their start times, in the order given.
fn starts(nodes: u32, jobs: &[&str], flags: &str) -> Vec<f64> {
    let rows = jobs
        .iter()
        .zip(1..)
        .map(|(job, id)| format!("{id},{job}\n"));
    let trace = "job_id,submit,runtime,limit,nodes\n".to_owned() + &rows.collect::<String>();
    let sandbox = Sandbox::new().with("trace.csv", trace);
    let command = format!(
        "run --machine node:{nodes}/core:1 --workload trace.csv --match-policy low \
         --cost ideal --no-report --out out {flags}"
    );
    sandbox.run(&command).exits(0);
    let mut jobs = sandbox.rows("out/jobs.csv");
    jobs.sort_by_key(|job| number(job, "job_id") as u64);
    jobs.iter()
        .map(|job| number(job, "starting_time"))
        .collect()
}

#[test]
fn a_pinned_reservation_keeps_a_job_off_a_node_that_a_floating_one_can_spare() {
    let jobs = ["0,1,1,1", "0,10,10,2", "2,10,10,2", "3,30,30,1"];
    let under = |kind| {
        starts(
            3,
            &jobs,
            &format!("--queue-policy easy --reservations {kind}"),
        )
    };
    assert_eq!(under("pinned"), [0.0, 0.0, 10.0, 10.0]);
    assert_eq!(under("floating"), [0.0, 0.0, 10.0, 3.0]);
}

/// The last job is promised a start at 10 s, and then the second ends early.
#[test]
fn compressing_keeps_a_promise_that_planning_afresh_breaks() {
    let jobs = ["0,10,10,1", "0,5,100,1", "1,10,10,2", "2,50,50,1"];
    for kind in ["pinned", "floating"] {
        let under = |name| {
            starts(
                2,
                &jobs,
                &format!("--queue-policy {name} --reservations {kind}"),
            )
        };
        assert_eq!(under("conservative"), [0.0, 0.0, 10.0, 20.0]);
        assert_eq!(under("conservative-compress"), [0.0, 0.0, 55.0, 5.0]);
    }
}

#[test]
fn a_job_beyond_the_queue_depth_is_not_backfilled() {
    let jobs = ["0,10,10,1", "1,10,10,2", "2,10,10,2", "3,1,1,1"];
    let last = |depth| {
        starts(
            2,
            &jobs,
            &format!("--queue-policy easy --queue-depth {depth}"),
        )[3]
    };
    assert_eq!([last(2), last(3)], [30.0, 3.0]);
}

#[test]
fn hybrid_protects_as_many_jobs_as_its_reservation_depth() {
    let jobs = ["0,10,10,2", "1,10,10,3", "2,10,10,4", "3,30,30,1"];
    let flags = |depth| format!("--queue-policy hybrid --reservation-depth {depth}");
    assert_eq!(starts(4, &jobs, &flags(1)), [0.0, 10.0, 33.0, 3.0]);
    assert_eq!(starts(4, &jobs, &flags(2)), [0.0, 10.0, 20.0, 30.0]);
}
