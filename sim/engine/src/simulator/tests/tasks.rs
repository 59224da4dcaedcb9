//! Bundles, retries, and the rules for tasks that have commands.

use proptest::prelude::*;

use super::*;

fn tasks(machine: &str, shape: &str, header: &str, rows: &[&str]) -> Scenario {
    let rows: String = rows.iter().map(|row| format!("{row},true\n")).collect();
    Scenario::new(machine, shape, &format!("job_id,{header},command\n{rows}"))
}

fn seconds(seconds: u64) -> Option<Delay> {
    Some(Delay::from_secs(seconds))
}

impl Records {
    /// In the order of the jobs' names.
    fn states(&self) -> Vec<FinalState> {
        let mut jobs: Vec<&Ended> = self.jobs.iter().collect();
        jobs.sort_by_key(|job| (job.name.len(), &job.name));
        jobs.iter().map(|job| job.state).collect()
    }
}

#[test]
fn a_bundle_runs_its_tasks_in_turn_and_pays_for_one_launch() {
    let scenario = Scenario::bag("node:1/core:2", "1", 7, 10.0)
        .costing("launch.delay", "100")
        .costing("bundle.task_cpu", "1")
        .and(|simulation| simulation.bundle = 3);
    let (records, outcome) = scenario.try_run().unwrap();
    // The seventh is alone, and so a plain job.
    assert_eq!(
        records.starts(),
        [101.0, 112.0, 123.0, 101.0, 112.0, 123.0, 233.0]
    );
    let core_time = |part| outcome.core_time.seconds(part);
    assert_eq!(
        [CoreUse::Useful, CoreUse::Launch].map(core_time),
        [70.0, 306.0]
    );
    assert_eq!(
        (outcome.summary.completed, outcome.summary.lower_bound_s),
        (7, 40.0)
    );
}

#[test]
fn like_tasks_are_bundled_wherever_they_stand_and_keep_their_own_limits() {
    let rows = ["a,10,1,4", "b,10,2,", "c,10,1,", "d,10,2,20"];
    let scenario = tasks("node:1/core:4", "1", "runtime,cores,limit", &rows);
    let records = scenario.and(|simulation| simulation.bundle = 2).run();
    assert_eq!(records.starts(), [0.0, 0.0, 4.0, 10.0]);
    assert_eq!(
        records.states()[..2],
        [FinalState::KilledAtLimit, FinalState::Completed]
    );
}

#[test]
fn a_task_is_skipped_only_for_its_own_predecessor_in_a_bundle() {
    let rows = ["a,10,4,", "b,10,,", "c,1,,a", "d,1,,b", "e,1,,c"];
    let scenario = tasks("node:1/core:4", "1", "runtime,limit,after", &rows);
    let records = scenario.and(|simulation| simulation.bundle = 2).run();
    assert_eq!(records.starts(), [0.0, 4.0, -1.0, 14.0, -1.0]);
    assert_eq!(
        records.job("e").reason,
        "it comes after a task that is not done"
    );
}

#[test]
fn a_barrier_among_tasks_needs_all_before_it_done() {
    let rows = ["a,0,10,4,", "b,0,1,,1", "c,50,1,,"];
    let records = tasks("tiny", "1", "submit,runtime,limit,barrier", &rows).run();
    assert_eq!(records.states()[1..], [FinalState::Rejected; 2]);
}

#[test]
fn every_attempt_but_a_good_last_one_is_lost_time() {
    for bundle in [1, 2] {
        let scenario = Scenario::bag("node:1/core:1", "1", 2, 10.0).and(|simulation| {
            (simulation.fail_rate, simulation.retries, simulation.bundle) = (1.0, 2, bundle)
        });
        let (records, outcome) = scenario.try_run().unwrap();
        assert_eq!(records.states(), [FinalState::Failed; 2]);
        assert_eq!((outcome.summary.killed, outcome.summary.requeues), (2, 4));
        assert_eq!(outcome.core_time.seconds(CoreUse::Lost), 60.0);
    }
}

#[test]
fn the_tasks_that_a_failed_node_had_not_finished_use_an_attempt() {
    let scenario = |retries| {
        Scenario::bag("node:1/core:1", "1", 3, 10.0)
            .events("15,down,node0\n100,up,node0\n")
            .and(|simulation| (simulation.bundle, simulation.retries) = (3, retries))
    };
    assert_eq!(scenario(1).run().starts(), [0.0, 100.0, 110.0]);
    let records = scenario(0).run();
    assert_eq!(records.starts(), [0.0, 10.0, -1.0]);
    assert_eq!(records.states()[1..], [FinalState::KilledByFailure; 2]);
}

#[test]
fn no_task_starts_that_could_not_finish_and_a_shorter_one_still_does() {
    for bundle in [1, 3] {
        let rows = ["a,60,", "b,60,", "c,30,", "d,1,b"];
        let scenario = tasks("node:1/core:1", "1", "runtime,after", &rows)
            .and(|simulation| (simulation.deadline, simulation.bundle) = (seconds(100), bundle));
        let records = scenario.run();
        assert_eq!(records.starts(), [0.0, -1.0, 60.0, -1.0]);
        assert_eq!(
            [records.job("b").state, records.job("d").state],
            [FinalState::Unfinished; 2]
        );
    }
}

#[test]
fn a_deadline_cuts_a_bundle_of_other_jobs_where_it_is() {
    let scenario = Scenario::bag("node:1/core:1", "1", 3, 10.0)
        .and(|simulation| (simulation.deadline, simulation.bundle) = (seconds(15), 3));
    let (records, outcome) = scenario.try_run().unwrap();
    assert_eq!(records.starts(), [0.0, 10.0, -1.0]);
    assert_eq!(
        (outcome.summary.completed, outcome.summary.unfinished),
        (1, 2)
    );
}

#[test]
fn chains_first_finishes_some_by_a_deadline_that_none_would_meet() {
    let rows = [
        "a1,10,",
        "a2,10,",
        "b1,10,",
        "b2,10,",
        "c1,1,a1 b1",
        "c2,1,a2 b2",
    ];
    let scenario = tasks("node:1/core:1", "1", "runtime,after", &rows);
    assert_eq!(scenario.run().job("c1").end, Time::from_secs(41));
    let records = scenario
        .and(|simulation| simulation.workload.order = "chains".into())
        .run();
    assert_eq!(records.starts(), [0.0, 21.0, 10.0, 31.0, 20.0, 41.0]);
}

#[test]
fn the_lower_bound_counts_the_longest_chain() {
    let rows = ["merge,5,left right", "left,10,", "right,20,"];
    let scenario = tasks("tiny", "1", "runtime,after", &rows).costing("launch.delay", "1");
    let (simulation, summary) = (&scenario.simulation, scenario.simulation.run().unwrap());
    assert_eq!(
        (summary.lower_bound_s, summary.lower_bound_by),
        (25.0, Bound::Chain)
    );
    let size = MachineSize::of(&simulation.machine);
    assert_eq!(
        simulation.workload.longest_chain(&size, 1).ok(),
        seconds(25)
    );
}

#[test]
fn a_task_is_one_process_that_holds_the_cores_of_its_memory() {
    let machine = "node:2/core:6+memory:64@1GB";
    assert_eq!(
        tasks(
            machine,
            "1",
            "runtime,cores",
            &["a,10,4", "b,10,4", "c,10,4"]
        )
        .makespan(),
        20.0
    );
    let rows = [
        "a,10,32GB",
        "b,10,32",
        "c,10,32",
        "d,10,32",
        "e,10,32",
        "f,10,65",
    ];
    let records = tasks(machine, "1", "runtime,memory", &rows).run();
    assert_eq!(records.starts(), [0.0, 0.0, 0.0, 0.0, 10.0, -1.0]);
    assert!(
        records.job("f").reason.contains("memory"),
        "{}",
        records.job("f").reason
    );
}

#[test]
fn a_task_that_no_leaf_holds_is_rejected_and_never_drains() {
    let records = tasks(
        "node:2/core:2",
        "1x2",
        "runtime,nodes",
        &["a,10,2", "b,10,1"],
    )
    .run();
    assert_eq!(
        records.states(),
        [FinalState::Rejected, FinalState::Completed]
    );
}

#[test]
fn a_task_that_its_leaf_can_no_longer_hold_goes_elsewhere_or_is_rejected() {
    let rows = ["a,10,1", "b,10,1", "wide,10,2", "last,10,1"];
    let run = |outage| {
        tasks("node:4/core:2", "1x2", "runtime,nodes", &rows)
            .events(outage)
            .run()
    };
    assert_eq!(run("").job("wide").instance, "root.0");
    let records = run("5,down,node3\n");
    assert_eq!(
        (&*records.job("wide").instance, records.job("wide").state),
        ("root.1", FinalState::Completed)
    );
    assert_eq!(
        run("5,down,node[0,2]\n").job("wide").state,
        FinalState::Rejected
    );
}

proptest! {
    #![proptest_config(hiersim_base::testing::seeded(60))]

    /// The same tasks as plain jobs are the twin of a bundled run.
    #[test]
    fn bundles_change_when_tasks_run_and_not_what_becomes_of_them(
        rows in prop::collection::vec((0..3_u64, 0..20_u64, 1..3_u64, 0..30_u64, 0..20_usize, 0..12_u8), 1..30),
        shape in prop::sample::select(vec!["1", "1x2"]),
        (bundle, retries) in (2..6_u32, 0..3_u8),
        is_disturbed: bool,
    ) {
        let mut submit = 0;
        let rows: Vec<_> = (rows.iter().enumerate()).map(|(at, &(gap, runtime, cores, limit, distance, barrier))| {
            submit += gap / 2 * 5;
            let after = at.checked_sub(distance + 1).map_or(String::new(), |earlier| format!("t{earlier}"));
            format!("t{at},{submit},{runtime},{cores},{limit},{after},{}", u8::from(barrier == 0))
        }).collect();
        let run = |bundle| {
            let header = "submit,runtime,cores,limit,after,barrier";
            let scenario = tasks("node:2/core:2", shape, header, &Vec::from_iter(rows.iter().map(String::as_str)))
                .costing("launch.delay", "1").costing("release.delay", "2").costing("bundle.task_cpu", "0.5")
                .and(|simulation| (simulation.bundle, simulation.retries, simulation.fail_rate) = (bundle, retries, 0.2));
            let disturb = |scenario: Scenario| {
                scenario.events("9,down,node0\n20,up,node0\n23,down,node1\n30,up,node1\n").and(|it| it.deadline = seconds(60))
            };
            if is_disturbed { disturb(scenario) } else { scenario }.try_run().unwrap()
        };
        let ((records, outcome), (plain, plain_outcome)) = (run(bundle), run(1));
        let names: BTreeSet<_> = records.jobs.iter().map(|job| &job.name).collect();
        prop_assert_eq!((names.len(), records.jobs.len()), (plain.jobs.len(), plain.jobs.len()));
        let total: f64 = CoreUse::ALL.iter().map(|&part| outcome.core_time.seconds(part)).sum();
        prop_assert!((total - 4.0 * outcome.summary.makespan_s).abs() < 1e-6);
        if !is_disturbed {
            prop_assert_eq!(records.states(), plain.states());
            prop_assert_eq!(outcome.summary.requeues, plain_outcome.summary.requeues);
            for part in [CoreUse::Useful, CoreUse::Lost] {
                prop_assert!((outcome.core_time.seconds(part) - plain_outcome.core_time.seconds(part)).abs() < 1e-6);
            }
        }
    }
}
