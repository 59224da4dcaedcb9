//! A waiting wide job holds up only the jobs that could use the same nodes.

use hiersim_base::testing::{Dice, seeded};
use proptest::prelude::*;

use super::{invariants::*, *};
use crate::settings::Resize;

const POLICIES: [&str; 4] = ["fcfs", "easy", "conservative", "conservative-compress"];
const MODES: [(WideJobs, Resize); 3] = [
    (WideJobs::Drain, Resize::Never),
    (WideJobs::Shrink, Resize::Never),
    (WideJobs::Shrink, Resize::OnDemand),
];

/// The partitions `cpu` and `gpu` have so many nodes of four cores, and `all` has both.
fn on_site((cpu, gpu): (u64, u64), shape: &str, rows: &str) -> Scenario {
    let site = format!(
        "NodeName=c[1-{cpu}] CPUs=4\nNodeName=g[1-{gpu}] CPUs=4 Gres=gpu:2\n\
        PartitionName=cpu Nodes=c[1-{cpu}] Default=YES\nPartitionName=gpu Nodes=g[1-{gpu}]\n\
        PartitionName=all Nodes=ALL\n"
    );
    let mut files = Vec::new();
    let trace = format!("job_id,submit,runtime,limit,nodes,queue\n{rows}");
    Scenario::new(&Scenario::file(&mut files, &site), shape, &trace)
}

/// Under every routing, way of making room and one of these policies.
#[track_caller]
fn assert_starts(
    nodes: (u64, u64),
    shapes: &[&str],
    policies: &[&str],
    rows: &str,
    starts: &[f64],
) {
    for (shape, policy) in shapes
        .iter()
        .flat_map(|it| policies.iter().map(move |policy| (it, policy)))
    {
        for routing in ROUTINGS {
            for mode in MODES {
                let scenario = on_site(nodes, shape, rows).with("routing", routing);
                let scenario = scenario.with("queue_policy", policy);
                let records = scenario.and(|it| (it.wide_jobs, it.resize) = mode).run();
                assert_eq!(
                    records.starts(),
                    starts,
                    "{shape} {routing} {policy} {mode:?}"
                );
            }
        }
    }
}

#[test]
fn wide_jobs_of_disjoint_partitions_start_as_they_do_when_flat() {
    let rows = "1,0,100,100,2,gpu\n2,0,100,100,2,gpu\n3,1,50,50,4,cpu\n4,2,10,10,4,cpu\n";
    let shapes = ["1", "1x2", "1x3", "1x6", "1x2x3"];
    assert_starts((4, 2), &shapes, &POLICIES, rows, &[0.0, 100.0, 1.0, 51.0]);
}

#[test]
fn a_child_restarts_while_the_wide_jobs_of_another_partition_wait() {
    let rows = "1,0,100,100,2,gpu\n2,0,100,100,2,gpu\n3,1,50,50,4,cpu\n4,2,10,10,1,cpu\n";
    assert_starts(
        (4, 2),
        &["1", "1x6"],
        &POLICIES,
        rows,
        &[0.0, 100.0, 1.0, 51.0],
    );
}

#[test]
fn a_routed_job_that_waits_for_its_own_partition_holds_up_no_other() {
    let rows = "1,0,100,100,2,gpu\n2,1,10,10,1,gpu\n3,2,20,20,4,cpu\n4,3,20,20,4,cpu\n";
    let shapes = ["1", "1x2", "1x6"];
    assert_starts((4, 2), &shapes, &POLICIES, rows, &[0.0, 100.0, 2.0, 22.0]);
}

#[test]
fn a_job_that_could_use_both_partitions_keeps_its_turn_in_each() {
    let rows = "1,0,100,100,2,gpu\n2,1,10,10,6,all\n3,2,200,200,4,cpu\n";
    let shapes = ["1", "1x2", "1x6", "1x2x3"];
    assert_starts((4, 2), &shapes, &POLICIES, rows, &[0.0, 100.0, 110.0]);
}

#[test]
fn a_job_does_not_backfill_onto_nodes_drained_for_the_head_of_its_partition() {
    let rows =
        "1,0,100,100,2,gpu\n2,0,100,100,2,gpu\n3,0,20,20,1,cpu\n4,1,10,10,4,cpu\n5,2,50,50,2,cpu\n";
    for policy in POLICIES {
        let records = on_site((4, 2), "1x6", rows)
            .with("queue_policy", policy)
            .run();
        assert_eq!(records.starts(), [0.0, 100.0, 0.0, 20.0, 30.0], "{policy}");
    }
}

fn random_rows(
    dice: &mut Dice,
    nodes: (u64, u64),
    queues: &[&'static str],
    fewest: u64,
) -> Vec<String> {
    let mut submit = 0;
    let row = |id| {
        let (queue, runtime) = (dice.pick(queues), dice.between(1, 30));
        let most = match queue {
            "cpu" => nodes.0,
            "gpu" => nodes.1,
            _ => nodes.0 + nodes.1,
        };
        let any = dice.between(fewest, most);
        let count = dice.pick(&[fewest, any]);
        submit += dice.pick(&[0, 0, 1, 10]);
        format!("{id},{submit},{runtime},{runtime},{count},{queue}\n")
    };
    (1..=24).map(row).collect()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn every_job_of_a_site_runs_in_its_partition(seed: u64) {
        let dice = &mut Dice::new(seed);
        let nodes = (dice.between(4, 8), dice.between(2, 5));
        let rows = random_rows(dice, nodes, &["cpu", "cpu", "gpu", "gpu", "all"], 1);
        let shape = dice.pick(&["1x2", "1x3", "1x6", "1x2x2", "1x2x3"]);
        let mut scenario = on_site(nodes, shape, &rows.concat());
        if dice.percent(50) {
            scenario = with_random_settings(dice, scenario);
        }
        let mode = dice.pick(&[MODES[0], MODES[0], MODES[1], MODES[2]]);
        let scenario = (scenario.with("routing", dice.pick(&ROUTINGS)))
            .with("queue_policy", dice.pick(&POLICIES))
            .and(|it| (it.wide_jobs, it.resize) = mode);
        if let Some((records, _)) = run_if_it_fits(&scenario) {
            for (job, row) in rows.iter().enumerate() {
                let job = records.job(&(job + 1).to_string());
                let is_allowed = |&core: &u64| !row.contains(if core < 4 * nodes.0 { "gpu" } else { "cpu" });
                prop_assert!(job.start.is_some() && job.cores.iter().all(is_allowed), "{job:?}");
            }
        }
    }

    /// Children of one node have none of another partition, and all of these jobs are wide.
    #[test]
    fn under_fcfs_wide_jobs_start_as_they_do_when_flat(seed: u64) {
        let dice = &mut Dice::new(seed);
        let nodes = (dice.between(4, 8), dice.between(2, 5));
        let rows = random_rows(dice, nodes, &["cpu", "gpu"], 2).concat();
        let starts = |shape: &str| {
            on_site(nodes, shape, &rows).with("queue_policy", "fcfs").run().starts()
        };
        prop_assert_eq!(starts(&format!("1x{}", nodes.0 + nodes.1)), starts("1"));
    }
}
