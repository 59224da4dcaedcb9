//! Small cases whose answers can be worked out by hand.

use super::*;

#[test]
fn shares_are_as_equal_as_whole_nodes_allow() {
    let records = Scenario::bag("node:32/core:2", "1x5", 1, 1.0).run();
    assert_eq!(
        records.shares[1..]
            .iter()
            .map(|share| share.nodes)
            .collect::<Vec<_>>(),
        [7, 7, 6, 6, 6]
    );
}

#[test]
fn more_children_than_nodes_divide_cores_gpus_and_memory() {
    let records = Scenario::bag("node:2/socket:2/core:3+gpu:1+memory:2@8", "1x5", 1, 1.0).run();
    let parts: Vec<_> = records.shares[1..]
        .iter()
        .map(|share| (share.cores.len(), share.gpus, share.memory))
        .collect();
    assert_eq!(
        parts,
        [(2, 1, 16), (2, 1, 8), (2, 0, 8), (3, 1, 16), (3, 1, 16)]
    );
}

#[test]
fn a_shape_is_never_shrunk() {
    let error = Scenario::bag("node:3/core:4", "1x2x6", 1, 1.0)
        .try_run()
        .err()
        .unwrap();
    assert_eq!(
        error.problem(),
        "shape `1x2x6` does not fit at instance root.1: it has 4 cores for 6 children"
    );
}

#[test]
fn a_hierarchy_file_sizes_groups_and_gives_them_their_own_policies() {
    let shape = "entrypoint: top
groups:
  - {name: top, launch: [{group: big}, {group: small, count: 2}]}
  - {name: big, resources: three, cost: flux}
  - {name: small}
resources:
  three: {nodes: 3, exclusive: true}";
    let records = Scenario::bag("node:4/core:4", shape, 16, 1.0).run();
    assert_eq!(
        records.shares[1..]
            .iter()
            .map(|share| share.cores.len())
            .collect::<Vec<_>>(),
        [12, 2, 2]
    );
    assert!(
        records
            .jobs
            .iter()
            .all(|job| (job.start > Some(Time::ZERO)) == (job.instance == "root.0"))
    );
}

#[test]
fn a_wide_job_drains_only_the_children_it_needs_and_they_start_again_at_full_cost() {
    let trace =
        "job_id,submit,runtime,nodes\n1,0,10,1\n2,0,10,1\n3,0,50,1\n4,0,50,1\n5,3,20,2\n6,40,1,1";
    let records = Scenario::new("node:4/core:2", "1x4", trace)
        .costing("start.boot.delay", "2")
        .costing("shutdown.exit.delay", "1")
        .run();
    assert_eq!(records.starts(), [2.0, 2.0, 2.0, 2.0, 13.0, 40.0]);
    assert_eq!(records.job("5").instance, "root");
    assert_eq!(
        records
            .shares
            .iter()
            .map(|share| share.starts)
            .collect::<Vec<_>>(),
        [1, 2, 2, 1, 1]
    );
}

#[test]
fn a_wide_job_runs_at_the_lowest_instance_that_can_hold_it() {
    let records = Scenario::new(
        "node:4/core:2",
        "1x2x2",
        "job_id,submit,runtime,cores\n1,0,1,2\n2,0,1,4\n3,0,1,5",
    )
    .run();
    assert_eq!(
        ["1", "2", "3"].map(|name| &*records.job(name).instance),
        ["root.0.0", "root.1", "root"]
    );
}

#[test]
fn a_whole_node_is_never_part_of_one() {
    let records = Scenario::new(
        "node:1/core:4",
        "1x2",
        "job_id,submit,runtime,nodes\n1,0,1,1",
    )
    .run();
    assert_eq!(
        (&*records.jobs[0].instance, records.jobs[0].cores.len()),
        ("root", 4)
    );
}

#[test]
fn jobs_are_killed_at_their_limit_and_rejected_if_they_can_never_fit() {
    let trace = "job_id,submit,runtime,limit,cores\n1,0,9,4,1\n2,0,1,,5\n3,0,4,4,4";
    let (records, outcome) = Scenario::new("node:2/core:2", "1", trace)
        .try_run()
        .unwrap();
    assert_eq!(
        ["1", "2", "3"].map(|name| records.job(name).state),
        [
            FinalState::KilledAtLimit,
            FinalState::Rejected,
            FinalState::Completed
        ]
    );
    assert_eq!(records.starts(), [0.0, -1.0, 4.0]);
    assert!(
        outcome.warnings[0].contains("4 of 5, short by 1"),
        "{:?}",
        outcome.warnings
    );
}

/// Job 2 is the head. Job 3 would delay the head, job 4 would not, and job 5 would delay job 3.
const BACKLOG: &str = "job_id,submit,runtime,limit,cores\n1,0,10,10,2\n2,1,10,10,3\n3,2,10,10,4\n4,3,5,5,1\n5,4,30,30,1";

#[test]
fn policies_differ_in_whom_they_let_a_job_delay() {
    for reservations in ["pinned", "floating"] {
        let starts = |policy| {
            let scenario =
                Scenario::new("node:4/core:1", "1", BACKLOG).with("match_policy", "lonode");
            scenario
                .with("queue_policy", policy)
                .with("reservations", reservations)
                .run()
                .starts()
        };
        assert_eq!(starts("fcfs"), [0.0, 10.0, 20.0, 30.0, 30.0]);
        assert_eq!(starts("easy"), [0.0, 10.0, 34.0, 3.0, 4.0]);
        assert_eq!(starts("conservative"), [0.0, 10.0, 20.0, 3.0, 30.0]);
        assert_eq!(
            starts("conservative-compress"),
            [0.0, 10.0, 20.0, 3.0, 30.0]
        );
    }
}

#[test]
fn planning_sees_limits_and_never_run_times() {
    let trace = "job_id,submit,runtime,limit,cores\n1,0,10,10,1\n2,1,1,1,2\n3,2,1,100,1";
    assert_eq!(
        Scenario::new("node:1/core:2", "1", trace)
            .with("queue_policy", "easy")
            .run()
            .starts(),
        [0.0, 10.0, 11.0]
    );
}

#[test]
fn backfilling_without_limits_gets_a_warning() {
    let warnings = |policy| {
        Scenario::bag("node:1/core:2", "1", 3, 1.0)
            .with("queue_policy", policy)
            .try_run()
            .unwrap()
            .1
            .warnings
    };
    assert!(warnings("easy")[0].starts_with("3 of 3 jobs have no limit"));
    assert!(warnings("fcfs").is_empty());
}

#[test]
fn urgency_dependencies_and_barriers_order_jobs() {
    let trace = "job_id,submit,runtime,cores,urgency,after,barrier\n1,0,5,2,16,,\n2,0,3,2,31,,\n3,0,1,1,31,1,\n4,0,1,1,16,,1\n5,0,1,1,16,,";
    assert_eq!(
        Scenario::new("node:1/core:2", "1", trace).run().starts(),
        [3.0, 0.0, 8.0, 9.0, 9.0]
    );
}

#[test]
fn a_cancelled_job_gives_way_whether_it_runs_or_waits() {
    let records = Scenario::bag("node:1/core:1", "1", 3, 10.0)
        .events("2,cancel,2\n4,cancel,1")
        .run();
    assert_eq!(records.starts(), [0.0, -1.0, 4.0]);
    assert_eq!(
        ["1", "2"].map(|name| (records.job(name).state, records.job(name).end.as_secs_f64())),
        [(FinalState::Cancelled, 4.0), (FinalState::Cancelled, 2.0)]
    );
}

#[test]
fn a_failed_node_kills_or_requeues_its_job_and_its_instance_hands_back_the_queue() {
    let scenario = Scenario::bag("node:2/core:1", "1x2", 4, 10.0)
        .with("match_policy", "low")
        .events("4,down,node0");
    let killed = scenario.run();
    assert_eq!(
        (killed.job("1").state, killed.job("1").end),
        (FinalState::KilledByFailure, Time::from_secs(4))
    );
    assert_eq!(
        (killed.starts(), &*killed.job("3").instance),
        (vec![0.0, 0.0, 10.0, 20.0], "root.1")
    );
    let requeued = scenario
        .and(|simulation| simulation.failures.on_failure = OnFailure::Requeue)
        .run();
    assert_eq!(requeued.starts(), [10.0, 0.0, 20.0, 30.0]);
}

#[test]
fn a_job_waits_for_a_node_to_come_back_and_is_rejected_if_none_will() {
    let wide = |events| {
        Scenario::new(
            "node:2/core:1",
            "1x2",
            "job_id,submit,runtime,nodes\n1,1,1,2\n2,2,1,1",
        )
        .events(events)
        .run()
    };
    assert_eq!(
        wide("0,down,node0\n50,up,node0").job("1").start,
        Some(Time::from_secs(50))
    );
    assert_eq!(
        ["1", "2"].map(|name| wide("0,down,node0").job(name).state),
        [FinalState::Rejected, FinalState::Completed]
    );
}

#[test]
fn a_child_gets_the_part_of_each_pool_that_its_cores_are_of_the_whole() {
    // Each of two children has 10,000 W of the panel's 20,000, and so 25 nodes at 400 W.
    let trace = "job_id,submit,runtime,nodes,demands\n1,0,1,25,power=400\n2,5,1,26,power=400";
    let records = Scenario::new("wired", "1x2", trace)
        .and(|simulation| simulation.matching.subsystems = "C+PA".parse().unwrap())
        .run();
    assert_eq!(
        ["1", "2"].map(|name| &*records.job(name).instance),
        ["root.0", "root"]
    );
}

#[test]
fn routings_that_see_loads_keep_short_jobs_from_waiting_behind_a_long_one() {
    let trace = "job_id,submit,runtime,cores\n1,0,100,1\n2,0,1,1\n3,5,1,1\n4,5,1,1\n5,5,1,1";
    let makespan = |routing| {
        Scenario::new("node:2/core:1", "1x2", trace)
            .with("routing", routing)
            .makespan()
    };
    assert_eq!(
        ["round-robin", "least-loaded", "pull", "steal"].map(makespan),
        [102.0, 101.0, 100.0, 100.0]
    );
}
