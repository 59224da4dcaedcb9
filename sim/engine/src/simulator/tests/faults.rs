//! Failures, cancellations, urgencies and wide jobs, on cases worked by hand.

use super::*;

const ROUTINGS: [&str; 5] = ["round-robin", "random", "least-loaded", "pull", "steal"];

fn fate(records: &Records, name: &str) -> (FinalState, f64) {
    let job = records.job(name);
    (job.state, job.end.as_secs_f64())
}

#[test]
fn nothing_that_cannot_help_keeps_a_hopeless_job_at_the_head_of_the_queue() {
    let jobs = "job_id,submit,runtime,nodes,cancel\n1,0,1000000,2,2000000\n2,1,5,2,\n3,2,5,1,\n";
    for (late_job, late_event) in [("", ""), ("4,900,5,1,", ""), ("", "900,up,node1")] {
        let records = Scenario::new("node:2/core:1", "1", &format!("{jobs}{late_job}"))
            .events(&format!("10,down,node0\n{late_event}"))
            .run();
        assert_eq!(fate(&records, "2"), (FinalState::Rejected, 10.0));
        assert_eq!(fate(&records, "3"), (FinalState::Completed, 15.0));
    }
}

#[test]
fn the_end_of_a_cancelled_run_and_the_cancellation_of_an_ended_job_never_happen() {
    let events = |trace| {
        let scenario = Scenario::new("node:1/core:2", "1", trace);
        scenario.try_run().unwrap().1.summary.events_handled
    };
    // One submission, the end or the cancellation of job 1, and the end of job 2.
    assert_eq!(
        events("job_id,submit,runtime,cores,cancel\n1,0,50,1,5\n2,0,99,1,"),
        3
    );
    assert_eq!(
        events("job_id,submit,runtime,cores,cancel\n1,0,5,1,50\n2,0,99,1,"),
        3
    );
}

#[test]
fn a_leaf_that_has_lost_a_node_gets_no_job_that_needs_it() {
    let trace = "job_id,submit,runtime,nodes\n1,1,5,2\n2,1,5,2\n3,50000,5,1";
    for routing in ROUTINGS {
        for events in ["0,down,node0", "0,down,node0\n900,up,node0"] {
            let scenario = Scenario::new("node:4/core:1", "1x2", trace).events(events);
            let starts = scenario.with("routing", routing).run().starts();
            assert_eq!(starts, [1.0, 6.0, 50000.0], "{routing}");
        }
    }
}

#[test]
fn a_leaf_that_loses_a_node_hands_back_the_queued_jobs_that_need_it() {
    let trace = "job_id,submit,runtime,nodes\n1,0,10,2\n2,0,10,2\n3,0,10,2\n4,0,10,2\n5,0,10,1";
    for shape in ["1x2", "1x2x1"] {
        let scenario = Scenario::new("node:4/core:1", shape, trace).with("match_policy", "low");
        let records = scenario.events("4,down,node0\n900,up,node0").run();
        assert_eq!(records.starts(), [0.0, 0.0, 10.0, 20.0, 4.0]);
    }
}

#[test]
fn a_job_that_no_leaf_can_run_any_more_is_wide_or_waits_for_a_leaf() {
    let scenario = Scenario::new(
        "node:4/core:1",
        "1x2",
        "job_id,submit,runtime,nodes\n1,1,5,2",
    )
    .events("0,down,node[0,2]\n70,up,node2");
    assert_eq!(scenario.run().starts(), [1.0]);
    let in_leaves = scenario.and(|simulation| simulation.wide_jobs = WideJobs::Reject);
    assert_eq!(in_leaves.run().starts(), [70.0]);
}

#[test]
fn a_run_that_a_failure_ends_is_lost_work() {
    for (on_failure, useful) in [(OnFailure::Kill, 0.0), (OnFailure::Requeue, 100.0)] {
        let (_, outcome) = Scenario::bag("node:1/core:1", "1", 1, 100.0)
            .events("90,down,node0\n91,up,node0")
            .and(|simulation| simulation.failures.on_failure = on_failure)
            .try_run()
            .unwrap();
        let seconds = [CoreUse::Useful, CoreUse::Lost].map(|part| outcome.core_time.seconds(part));
        assert_eq!(seconds, [useful, 90.0]);
        assert_eq!(outcome.summary.utilization, useful / 191.0);
    }
}

#[test]
fn later_jobs_do_not_take_the_children_of_wide_jobs() {
    let small: String = (3..15).map(|id| format!("{id},0,100,,1\n")).collect();
    let trace = format!("job_id,submit,runtime,nodes,cores\n1,0,50,3,\n2,0,50,3,\n{small}");
    for routing in ROUTINGS {
        let scenario = || Scenario::new("node:8/core:2", "1x4", &trace).with("routing", routing);
        assert_eq!(scenario().run().starts()[..2], [0.0, 0.0], "{routing}");
        let slow = scenario().costing("ingest.delay", "1");
        assert_eq!(slow.run().starts()[..2], [1.0, 1.0], "{routing}");
        // Backfilling protects the head of the queue alone.
        assert_eq!(
            scenario().with("queue_policy", "easy").run().starts()[0],
            0.0
        );
    }
}

#[test]
fn later_jobs_use_the_children_that_a_wide_job_does_not_wait_for() {
    let trace =
        "job_id,submit,runtime,nodes,cores\n1,0,9,,1\n2,0,9,,1\n3,0,9,,1\n4,1,5,2,\n5,2,5,,1";
    let records = Scenario::new("node:3/core:2", "1x3", trace).run();
    assert_eq!(records.starts(), [0.0, 0.0, 0.0, 9.0, 2.0]);
}

#[test]
fn urgency_orders_the_jobs_that_wait_at_a_parent() {
    let trace = "job_id,submit,runtime,cores,urgency
1,0,10,1,16\n2,0,10,1,16\n3,0,10,1,16\n4,0,10,1,16\n5,1,10,1,20\n6,2,10,2,31";
    let scenario = Scenario::new("node:2/core:1", "1x2", trace).with("routing", "pull");
    assert_eq!(scenario.run().starts(), [0.0, 0.0, 20.0, 30.0, 20.0, 10.0]);
}

#[test]
fn a_held_job_and_those_after_it_never_run() {
    let trace = "job_id,submit,runtime,cores,urgency,after,cancel
1,0,1,1,0,,\n2,0,1,1,16,1,\n3,0,1,1,0,,7\n4,0,1,1,16,3,\n5,0,1,1,16,,";
    let (records, outcome) = Scenario::new("node:1/core:1", "1", trace)
        .try_run()
        .unwrap();
    assert_eq!(records.starts(), [-1.0, -1.0, -1.0, 7.0, 0.0]);
    assert_eq!(fate(&records, "3"), (FinalState::Cancelled, 7.0));
    assert!(
        outcome.warnings[0].contains("urgency is 0"),
        "{:?}",
        outcome.warnings
    );
}

#[test]
fn a_cancellation_does_not_wait_for_a_barrier_and_does_not_lift_one() {
    let trace = "job_id,submit,runtime,cores,barrier,cancel\n1,0,100,1,,\n2,0,1,1,1,5\n3,0,1,1,,10\n4,0,1,1,,";
    let records = Scenario::new("node:1/core:4", "1", trace).run();
    assert_eq!(fate(&records, "3"), (FinalState::Cancelled, 10.0));
    assert_eq!(records.starts(), [0.0, -1.0, -1.0, 100.0]);
}

#[test]
fn a_cancellation_leaves_a_killed_job_killed_and_prevents_a_requeue() {
    let scenario = Scenario::bag("node:1/core:1", "1", 1, 100.0)
        .events("10,down,node0\n11,cancel,1\n20,up,node0")
        .costing("release.delay", "3");
    assert_eq!(
        fate(&scenario.run(), "1"),
        (FinalState::KilledByFailure, 10.0)
    );
    let requeued = scenario.and(|simulation| simulation.failures.on_failure = OnFailure::Requeue);
    assert_eq!(fate(&requeued.run(), "1"), (FinalState::Cancelled, 10.0));
}

#[test]
fn a_job_that_is_cut_short_before_its_processes_start_has_no_start() {
    for cost in [
        "launch.delay",
        "shared_service.time",
        "processes.start_interval",
    ] {
        for event in ["5,cancel,1", "5,down,node0"] {
            let scenario = Scenario::bag("node:1/core:1", "1", 1, 10.0).costing(cost, "100");
            assert_eq!(scenario.events(event).run().starts(), [-1.0], "{cost}");
        }
    }
}
