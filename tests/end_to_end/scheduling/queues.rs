//! The smallest traces on which the queue settings part ways.

use crate::harness::{Sandbox, number, numbers};

/// Each job is `submit,runtime,limit,nodes`. Returns their start times, in the order given.
fn starts(nodes: u32, jobs: &[&str], flags: &str) -> Vec<f64> {
    let rows = jobs
        .iter()
        .zip(1..)
        .map(|(job, id)| format!("{id},{job}\n"));
    let trace = "job_id,submit,runtime,limit,nodes\n".to_owned() + &rows.collect::<String>();
    let sandbox = Sandbox::new().with("trace.csv", trace);
    sandbox.simulate(&format!(
        "--machine node:{nodes}/core:1 --workload trace.csv --match-policy low \
         --cost ideal {flags}"
    ));
    let mut jobs = sandbox.rows("out/jobs.csv");
    jobs.sort_by_key(|job| number(job, "job_id") as u64);
    numbers(&jobs, "starting_time")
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

/// The start of the job named `watched`, in a trace with the given rows and events.
fn start_of_watched(machine: &str, rows: &str, events: &str, flags: &str) -> f64 {
    let header = "job_id,submit,runtime,limit,nodes,cores,gpus,cancel";
    let sandbox = Sandbox::new()
        .with("trace.csv", format!("{header}\n{rows}"))
        .with("events.csv", format!("time,event,target\n{events}"));
    let events = if events.is_empty() {
        ""
    } else {
        "--events events.csv"
    };
    sandbox.simulate(&format!(
        "--machine {machine} --workload trace.csv --cost ideal {events} {flags}"
    ));
    let jobs = sandbox.rows("out/jobs.csv");
    let watched = jobs.iter().find(|job| job["job_id"] == "watched");
    number(watched.unwrap(), "starting_time")
}

/// Each backfilling policy under each kind of reservations.
fn backfilling_flags() -> impl Iterator<Item = String> {
    let policies = ["easy", "hybrid", "conservative", "conservative-compress"];
    policies.into_iter().flat_map(|policy| {
        ["pinned", "floating"].map(|kind| format!("--queue-policy {policy} --reservations {kind}"))
    })
}

/// More jobs than the default queue depth.
fn forty(row: &str) -> String {
    (0..40).map(|id| format!("wide{id},{row}\n")).collect()
}

#[test]
fn jobs_that_cannot_be_reserved_do_not_use_up_the_queue_depth() {
    let behind_no_limit = format!(
        "first,0,1000,,,1,,\n{}watched,2,10,,,1,,\n",
        forty("1,10,,,2,,")
    );
    let behind_down_node = format!(
        "first,0,500,500,,1,,\n{}watched,2,10,10,,1,,\n",
        forty("1,10,10,2,,,")
    );
    for flags in backfilling_flags() {
        let start = start_of_watched("node:1/core:2", &behind_no_limit, "", &flags);
        assert_eq!(start, 2.0, "{flags}");
        let events = "0,down,node1\n1000,up,node1\n";
        let start = start_of_watched("node:2/core:2", &behind_down_node, events, &flags);
        assert_eq!(start, 2.0, "{flags}");
    }
}

#[test]
fn a_job_set_aside_comes_back_to_its_place_when_a_job_ends_or_a_node_returns() {
    for flags in backfilling_flags() {
        let rows = "first,0,100,,,2,,\nwatched,1,10,,,2,,\nlater,100,10,,,2,,\n";
        assert_eq!(start_of_watched("node:1/core:2", rows, "", &flags), 100.0);
        let (rows, events) = ("watched,1,10,10,2,,,\n", "0,down,node1\n70,up,node1\n");
        assert_eq!(
            start_of_watched("node:2/core:2", rows, events, &flags),
            70.0
        );
    }
}

/// The job could start at 5 s, when the reservation in its way is cancelled.
#[test]
fn as_in_fluxion_neither_an_arrival_nor_a_cancelled_reservation_brings_a_job_back() {
    let rows = "first,0,100,100,,1,,\nreserved,1,10,,,2,,5\nwatched,2,10,,,1,,\nlater,7,1,1,,2,,\n";
    let start = start_of_watched("node:1/core:2", rows, "", "--queue-policy conservative");
    assert_eq!(start, 100.0);
}

/// A stream of small jobs keeps every node in use, while the counts always have room.
#[test]
fn floating_reservations_protect_what_a_count_cannot_express() {
    let small = |id: u32| format!("s{id},{},55,55,,1,,\n", 10 * id);
    let machine = "node:4/core:8+gpu:1";
    for shape in ["2,,", "4,32,", "3,24,3", "1,8,"] {
        let (before, after) = ((0..=10).map(small), (11..200).map(small));
        let watched = format!("watched,101,10,10,{shape},\n");
        let rows: String = before.chain([watched]).chain(after).collect();
        for flags in backfilling_flags().filter(|flags| flags.ends_with("floating")) {
            let flags = format!("{flags} --match-policy low");
            // By then, all that was running when it came has ended.
            let start = start_of_watched(machine, &rows, "", &flags);
            assert!(start <= 155.0, "{shape} starts at {start} under {flags}");
        }
    }
}

#[test]
fn floating_reservations_do_not_count_on_nodes_that_are_down() {
    let small = |id: u32| format!("s{id},{},25,25,,1,,\n", 10 * id);
    let (before, after) = ((0..=2).map(small), (3..100).map(small));
    let watched = "watched,21,10,10,,4,,\n".to_owned();
    let rows: String = before.chain([watched]).chain(after).collect();
    let flags = "--queue-policy easy --reservations floating";
    let start = start_of_watched("node:2/core:4", &rows, "0,down,node1\n", flags);
    assert_eq!(start, 45.0);
}

/// The same trace as on nodes of one core, where a pinned reservation would hold the last job up.
#[test]
fn reservations_float_while_every_job_takes_whole_nodes() {
    let rows = "a,0,1,1,1,,,\nb,0,10,10,2,,,\nc,2,10,10,2,,,\nwatched,3,30,30,1,,,\n";
    let flags = "--queue-policy easy --reservations floating --match-policy low";
    assert_eq!(start_of_watched("node:3/core:4", rows, "", flags), 3.0);
}

#[test]
fn a_child_that_has_grown_is_no_more_than_fully_used() {
    // The jobs of one hour all go to the first child, which borrows the other's nodes for them.
    let jobs: String = (0..16)
        .map(|n| format!("{n},0,{},1\n", if n % 2 == 0 { 3600 } else { 1 }))
        .collect();
    let sandbox = Sandbox::new().with("jobs.csv", format!("job_id,submit,runtime,cores\n{jobs}"));
    let tree = "--machine node:8/core:1 --shape 1x2 --routing round-robin --resize on-demand";
    (sandbox.run(&format!(
        "run {tree} --workload jobs.csv --cost ideal --reruns none --out out"
    )))
    .exits(0);
    let instances = sandbox.rows("out/instances.csv");
    let utilization = number(&instances[1], "utilization");
    assert!((0.85..=1.0).contains(&utilization), "{utilization}");
}
