//! `accepts` and constraints bind in a tree, for wide jobs too.

use super::{invariants::ROUTINGS, *};
use crate::{
    hierarchy::PerLevel,
    policy::PolicyError,
    queue::{Attempt, Pass, QueuePolicy, Queueing, WaitingJob},
    settings::Resize,
};

const MODES: [(WideJobs, Resize); 3] = [
    (WideJobs::Drain, Resize::Never),
    (WideJobs::Shrink, Resize::Never),
    (WideJobs::Shrink, Resize::OnDemand),
];

fn classed(machine: &str, shape: &str, rows: &str) -> Scenario {
    let trace = format!("job_id,submit,runtime,nodes,class\n{rows}");
    Scenario::new(machine, shape, &trace)
}

/// The named jobs start at these seconds under every routing, queue policy and way of making room.
#[track_caller]
fn assert_starts(machine: &str, shape: &str, rows: &str, expected: &[(&str, u64)]) {
    for routing in ROUTINGS {
        for policy in ["fcfs", "easy", "conservative-compress"] {
            for mode in MODES {
                let scenario = classed(machine, shape, rows).with("routing", routing);
                let scenario = scenario.with("queue_policy", policy);
                let records = scenario.and(|it| (it.wide_jobs, it.resize) = mode).run();
                for &(name, start) in expected {
                    let (found, start) = (records.job(name).start, Time::from_secs(start));
                    assert_eq!(found, Some(start), "{name}: {routing} {policy} {mode:?}");
                }
            }
        }
    }
}

#[test]
fn a_wide_job_keeps_to_the_children_that_accept_it() {
    let rows = "wide,0,1000,3,task\nmodel,1,10,2,macro\n";
    for shape in ["macro=2+1x2", "macro=2+1x2x2", "macro=2x2+1x4"] {
        assert_starts("node:6/core:2", shape, rows, &[("wide", 0), ("model", 1)]);
    }
}

#[test]
fn waiting_wide_jobs_hold_up_no_job_of_another_class() {
    let rows = "w1,0,100,4,task\nw2,1,100,3,task\nw3,2,100,3,task\nmodel,3,10,2,macro\n";
    let starts = [("w2", 100), ("w3", 200), ("model", 3)];
    assert_starts("node:6/core:2", "macro=2+1x2", rows, &starts);
}

#[test]
fn wide_jobs_of_two_classes_do_not_wait_for_each_other() {
    let shape = "macro=1+macro=1+1x2";
    let rows = "w1,0,100,4,task\nw2,1,100,4,task\nmodel,2,10,2,macro\nsmall,3,1,1,macro\n";
    let starts = [("w2", 100), ("model", 2), ("small", 12)];
    assert_starts("node:6/core:2", shape, rows, &starts);
}

#[test]
fn a_wide_job_does_not_wait_for_the_backlog_of_another_class() {
    let rows =
        "m1,0,50,2,macro\nm2,0,50,2,macro\nm3,0,50,2,macro\nm4,0,50,2,macro\nwide,1,9,3,task\n";
    assert_starts("node:6/core:2", "macro=2+1x2", rows, &[("wide", 1)]);
}

#[test]
fn a_job_of_whole_nodes_is_judged_by_the_nodes_of_its_children() {
    let (machine, shape) = ("node:4/core:2+node:1/core:8+gpu:1", "sim=1n8c1g+1x2");
    assert_starts(machine, shape, "wide,1,10,3,task\n", &[("wide", 1)]);
    // The other children have the cores for it, but not the nodes.
    let scenario = classed(
        "node:2/core:8+node:2/core:1",
        "sim=2+1x2",
        "wide,0,1,3,task\n",
    );
    let records = scenario.run();
    assert!(
        records
            .job("wide")
            .reason
            .contains("children that accept it")
    );
}

#[test]
fn a_wide_job_leaves_the_part_of_a_node_that_another_class_has() {
    let trace = "job_id,submit,runtime,nodes,cores,class\n\
        wide,0,100,,12,task\nwhole,0,100,2,,task\nmodel,1,10,,4,sim\n";
    let records = Scenario::new("node:2/core:8", "sim=2n2c+1x2", trace).run();
    let starts = ["wide", "model"].map(|name| records.job(name).start);
    assert_eq!(starts, [0, 1].map(|second| Some(Time::from_secs(second))));
    assert_eq!(records.job("whole").state, FinalState::Rejected);
}

#[test]
fn on_demand_a_class_keeps_its_nodes() {
    let rows: String = (0..12).map(|id| format!("{id},0,10,1,task\n")).collect();
    let scenario = classed("node:6/core:1", "macro=2+1x2", &rows);
    assert_eq!(
        scenario.and(|it| it.resize = Resize::OnDemand).makespan(),
        30.0
    );
}

#[test]
fn under_reject_a_job_goes_to_the_leaf_that_can_hold_it() {
    let shape = "entrypoint: top\ngroups:\n- {name: top, launch: [{group: split}, {group: leaf}]}\n\
        - {name: split, launch: [{group: leaf, count: 2}]}\n- {name: leaf}\n";
    let scenario = classed("node:4/core:1", shape, "a,0,1,2,\nb,0,1,2,\n");
    let records = scenario.and(|it| it.wide_jobs = WideJobs::Reject).run();
    assert_eq!(records.starts(), [0.0, 1.0]);
}

#[test]
fn classes_do_not_take_each_others_turns() {
    let rows: String = (0..4)
        .map(|id| format!("a{id},0,10,1,a\nb{id},0,10,1,b\n"))
        .collect();
    for routing in ["round-robin", "steal"] {
        let scenario = classed("node:8/core:1", "a=1+a=1+a=1+a=1+1x4", &rows);
        let scenario = scenario
            .with("routing", routing)
            .costing("link.latency", "1");
        assert_eq!(scenario.run().starts(), [1.0; 8], "{routing}");
    }
}

#[test]
fn a_backlog_in_one_part_of_a_child_keeps_no_job_from_another() {
    let shape = "entrypoint: top\ngroups:\n- {name: top, launch: [{group: half, count: 2}]}\n\
        - {name: half, launch: [{group: own}, {group: rest}]}\n\
        - {name: own, accepts: {class: macro}}\n- {name: rest}\n";
    let backlog: String = (0..20).map(|id| format!("{id},0,50,1,macro\n")).collect();
    let rows = backlog + "late,1,1,1,task\n";
    assert_starts("node:4/core:1", shape, &rows, &[("late", 1)]);
}

#[test]
fn a_wide_job_of_one_partition_and_the_jobs_of_another_do_not_wait_for_each_other() {
    let mut files = Vec::new();
    let machine = Scenario::file(
        &mut files,
        "NodeName=n[1-4] CPUs=1\nPartitionName=a Nodes=n[1-2]\nPartitionName=b Nodes=n[3-4]\n",
    );
    let backlog: String = (0..8).map(|id| format!("b{id},0,1,1,b\n")).collect();
    let trace = format!(
        "job_id,submit,runtime,nodes,queue\n{backlog}w1,1,100,2,a\nw2,2,100,2,a\nlate,9,1,1,b\n"
    );
    for routing in ROUTINGS {
        let records = Scenario::new(&machine, "1x4", &trace)
            .with("routing", routing)
            .run();
        let starts = ["w1", "w2", "late"].map(|name| records.job(name).start);
        assert_eq!(
            starts,
            [1, 101, 9].map(|second| Some(Time::from_secs(second))),
            "{routing}"
        );
    }
}

struct NeverStarts;

impl Queueing for NeverStarts {
    fn attempt(
        &mut self,
        _: &WaitingJob,
        _: &Pass,
        _: hiersim_base::time::Time,
    ) -> Result<Attempt, PolicyError> {
        Ok(Attempt::Skip)
    }
}

#[test]
fn jobs_that_a_queue_policy_keeps_are_rejected_for_that_where_they_wait() {
    for (shape, levels) in [("1", 0), ("1x2", 1), ("1x2x2", 2)] {
        for mode in MODES {
            let mut policies = vec![QueuePolicy::default(); levels];
            policies.push(QueuePolicy::per_instance("never", |_| NeverStarts));
            let scenario = Scenario::bag("node:4/core:1", shape, 5, 1.0).and(|it| {
                (it.wide_jobs, it.resize) = mode;
                it.levels.queue_policy = PerLevel::new(policies).unwrap();
            });
            for job in scenario.run().jobs {
                assert!(job.reason.contains("queue policy"), "{shape}: {job:?}");
            }
        }
    }
}
