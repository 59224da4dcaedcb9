//! Children that shrink for a wide job, and that resize on demand.

use hiersim_base::testing::{Dice, seeded};
use proptest::prelude::*;

use super::{
    invariants::{random_trace, run_if_it_fits, with_random_settings},
    *,
};
use crate::settings::Resize;

const HEADER: &str = "job_id,submit,runtime,limit,nodes\n";

fn shrinking(machine: &str, shape: &str, rows: &str) -> Scenario {
    let scenario = Scenario::new(machine, shape, &format!("{HEADER}{rows}"));
    scenario.and(|simulation| simulation.wide_jobs = WideJobs::Shrink)
}

fn on_demand(scenario: Scenario) -> Scenario {
    scenario.and(|simulation| simulation.resize = Resize::OnDemand)
}

/// Round-robin gives every fourth job, which is a long one, to the first child.
fn lopsided(shape: &str) -> Scenario {
    let row = |id: u32| {
        format!(
            "{id},0,{},1000,1\n",
            if id.is_multiple_of(4) { 100 } else { 1 }
        )
    };
    let rows: String = (0..256).map(row).collect();
    Scenario::new("node:16/core:4", shape, &format!("{HEADER}{rows}"))
}

fn assert_account_adds_up(outcome: &Outcome, cores: u64) {
    let parts = CoreUse::ALL.map(|part| outcome.core_time.seconds(part));
    let whole = cores as f64 * outcome.summary.makespan_s;
    assert!(parts.iter().all(|&part| part >= 0.0), "{parts:?}");
    assert!(
        (parts.iter().sum::<f64>() - whole).abs() < 1e-6,
        "{parts:?} of {whole}"
    );
}

#[test]
fn a_child_runs_on_beside_a_wide_job_and_gets_its_nodes_back() {
    // `long` keeps one node of its child, and the wide job takes the other three.
    let rows = "long,0,100,100,1\nwide,1,10,10,3\npair,2,5,5,2\n";
    let records = shrinking("node:4/core:2", "1x2", rows).run();
    let start = |name| records.job(name).start.unwrap().as_secs_f64();
    assert_eq!(
        [start("long"), start("wide"), start("pair")],
        [0.0, 1.0, 11.0]
    );
    assert_eq!(records.job("pair").instance, "root.1");
    assert!(records.shares.iter().all(|share| share.starts == 1));
}

#[test]
fn a_child_backfills_only_what_ends_before_the_wide_job_is_due() {
    // The wide job needs every node, and so waits for `slow`, until 100.
    let rows = "slow,0,100,100,2\nfast,0,10,10,2\nwide,1,10,10,4\nx,2,1,1,1\n\
                overstays,3,200,200,1\ny,4,1,1,1\nfits,5,50,50,1\n";
    let records = (shrinking("node:4/core:1", "1x2", rows).with("queue_policy", "easy")).run();
    let start = |name| records.job(name).start.unwrap().as_secs_f64();
    assert_eq!(
        ["wide", "overstays", "fits"].map(start),
        [100.0, 110.0, 10.0]
    );
}

#[test]
fn idle_nodes_go_to_the_child_with_the_queue() {
    let (flat, fixed) = (lopsided("1").makespan(), lopsided("1x4").makespan());
    assert!(fixed > 3.0 * flat);
    for shape in ["1x4", "1x4x2"] {
        let elastic = on_demand(lopsided(shape)).makespan();
        assert!(elastic < 1.35 * flat, "{shape}: {elastic} against {flat}");
    }
}

#[test]
fn bounds_limit_how_far_children_resize() {
    let tree = |bounds: &str| {
        format!(
            "entrypoint: top\ngroups: [{{name: top, launch: [{{group: leaf, count: 4}}]}}, {{name: leaf, {bounds}}}]"
        )
    };
    let nodes_used = |bounds| {
        let records = on_demand(lopsided(&tree(bounds))).run();
        let long = records.jobs.iter().filter(|job| job.instance == "root.0");
        long.flat_map(|job| job.cores.clone())
            .collect::<BTreeSet<_>>()
            .len()
            / 4
    };
    assert_eq!(
        ["", "max_nodes: 6", "min_nodes: 1"].map(nodes_used),
        [16, 6, 13]
    );
    let error = on_demand(lopsided(&tree("min_nodes: 5"))).simulation.run();
    assert!(error.unwrap_err().problem().contains("`min_nodes` is 5"));
}

#[test]
fn nodes_are_of_no_use_while_they_move() {
    let scenario = shrinking("node:4/core:2", "1x2", "wide,0,10,10,4\nnarrow,1,1,1,1\n")
        .costing("resize.delay", "2")
        .costing("link.latency", "0.5");
    let (records, outcome) = scenario.try_run().unwrap();
    // The recall and its answer each cross the link. Then the nodes go back the same way.
    assert_eq!(records.starts(), [3.0, 15.5]);
    assert_eq!(outcome.core_time.seconds(CoreUse::Resize), 2.0 * 8.0 * 2.5);
    assert_account_adds_up(&outcome, 8);
}

#[test]
fn leaves_that_share_a_node_cannot_resize() {
    let error = shrinking("node:2/core:4", "1x4", "a,0,1,1,1\n")
        .simulation
        .run();
    assert!(error.unwrap_err().problem().contains("part of a node"));
}

fn random_scenario(dice: &mut Dice) -> (Scenario, usize) {
    let machine = if dice.percent(25) {
        format!("node:{}/core:4+node:2/core:2+gpu:1", dice.between(4, 7))
    } else {
        format!("node:{}/core:{}", dice.between(4, 12), dice.between(1, 4))
    };
    let machine = Machine::load(&machine).unwrap();
    let (trace, jobs) = random_trace(dice, &machine, false);
    let shape = dice.pick(&["1x1", "1x2", "1x3", "1x4", "1x2x2", "1x1x2x2"]);
    let scenario = with_random_settings(dice, Scenario::on(machine, shape, &trace));
    let scenario = (scenario.costing("resize.delay", dice.pick(&["0", "0", "0.7"]))).and(|it| {
        (it.wide_jobs, it.resize) = dice.pick(&[
            (WideJobs::Shrink, Resize::Never),
            (WideJobs::Shrink, Resize::OnDemand),
        ]);
        it.resize_idle = Delay::from_secs(dice.pick(&[0, 1, 10]));
    });
    (scenario, jobs)
}

/// Every job ends once, and jobs of two instances never run on one node at one time.
fn assert_sound(scenario: &Scenario, (records, outcome): &(Records, Outcome), jobs: usize) {
    let machine = &scenario.simulation.machine;
    let names: BTreeSet<&str> = records.jobs.iter().map(|job| &*job.name).collect();
    assert_eq!((names.len(), records.jobs.len()), (jobs, jobs));
    let (cores, nodes) = (machine.total("core"), machine.total("node"));
    let nodes_of = |job: &Ended| -> BTreeSet<u64> {
        let per_node = if machine.total("gpu") > 0 {
            2
        } else {
            cores / nodes
        };
        job.cores.iter().map(|core| core / per_node).collect()
    };
    for (index, job) in records.jobs.iter().enumerate() {
        let overlaps = |other: &&Ended| {
            (job.start.zip(other.start)).is_some_and(|(a, b)| a < other.end && b < job.end)
        };
        for other in records.jobs[..index].iter().filter(overlaps) {
            let is_apart = if job.instance == other.instance {
                job.cores.is_disjoint(&other.cores)
            } else {
                nodes_of(job).is_disjoint(&nodes_of(other))
            };
            assert!(is_apart, "{job:?} and {other:?}");
        }
    }
    assert_account_adds_up(outcome, cores);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn resizing_loses_no_job_and_puts_no_node_in_two_instances(seed: u64) {
        let (scenario, jobs) = random_scenario(&mut Dice::new(seed));
        if let Some(ended) = run_if_it_fits(&scenario) {
            assert_sound(&scenario, &ended, jobs);
            prop_assert_eq!(ended.1.summary.rejected, 0, "{:?}", ended.1.warnings);
            // A job that was stuck in a child would have been moved up in the end.
            let fixed = scenario.and(|it| (it.wide_jobs, it.resize) = (WideJobs::Drain, Resize::Never)).run();
            for job in ended.0.jobs.iter().filter(|job| job.start.is_some()) {
                let other = fixed.job(&job.name);
                prop_assert!(other.start.is_none() || job.instance == "root" || other.instance != "root");
                prop_assert!(other.start.is_none() || job.instance != "root" || other.instance == "root", "{:?}", job);
            }
        }
    }

    #[test]
    fn resizing_is_as_sound_while_nodes_fail(seed: u64) {
        let dice = &mut Dice::new(seed);
        let (scenario, jobs) = random_scenario(dice);
        let event = |dice: &mut Dice| format!("{},{},node{}\n", dice.between(0, 90), dice.pick(&["down", "up"]), dice.between(0, 3));
        let events: String = (0..dice.between(1, 6)).map(|_| event(dice)).collect();
        let scenario = scenario.events(&events).and(|it| {
            it.failures.mtbf = dice.percent(50).then_some(Delay::from_secs(300));
            it.failures.repair_time = Delay::from_secs(15);
            it.failures.on_failure = dice.pick(&[OnFailure::Kill, OnFailure::Requeue]);
        });
        if let Some(ended) = run_if_it_fits(&scenario) {
            assert_sound(&scenario, &ended, jobs);
        }
    }

    #[test]
    fn an_endless_stream_of_younger_jobs_starves_none(seed: u64) {
        let dice = &mut Dice::new(seed);
        // The stream offers several times what the machine can do, for far longer than any job needs.
        let widths = [dice.between(1, 8), dice.between(1, 8)];
        let row = |id: u64| match id {
            20 => format!("victim,20,5,10,{}\n", dice.between(1, 8)),
            _ => format!("{id},{id},{},{},{}\n", dice.between(5, 10), dice.pick(&["10", "10", ""]), dice.pick(&widths)),
        };
        let rows: String = (0..400).map(row).collect();
        let scenario = shrinking("node:8/core:1", dice.pick(&["1x2", "1x4", "1x2x2"]), &rows);
        let scenario = if dice.percent(50) { on_demand(scenario) } else { scenario };
        let start = scenario.run().job("victim").start.unwrap();
        // Each job before it, and each that was started meanwhile, may have the machine to itself.
        prop_assert!(start < Time::from_secs(350), "{start:?}");
    }
}
