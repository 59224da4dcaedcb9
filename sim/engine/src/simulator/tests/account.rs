//! The lost-time account: each part on a case worked by hand, and their sum on any case.

use proptest::prelude::*;

use super::*;
use crate::workload::WorkloadOptions;

fn simulation(machine: &str, workload: &str, njobs: u64, shape: &str, cost: &str) -> Simulation {
    let options = WorkloadOptions {
        njobs: Some(njobs),
        ..WorkloadOptions::default()
    };
    let workload = Workload::load(workload)
        .unwrap()
        .with_options(&options)
        .unwrap();
    let mut simulation = Simulation::new(Arc::new(Machine::load(machine).unwrap()), workload);
    simulation.levels.set("cost", cost).unwrap();
    simulation.shape(Shape::load(shape).unwrap())
}

fn seconds(outcome: &Outcome) -> Vec<(&str, f64)> {
    let parts = CoreUse::ALL.map(|part| (part.name(), outcome.core_time.seconds(part)));
    parts
        .into_iter()
        .filter(|&(_, seconds)| seconds != 0.0)
        .collect()
}

#[test]
fn one_job_is_accounted_for_stage_by_stage() {
    let mut simulation = simulation("node:1/core:2", "throughput", 1, "1", "ideal");
    let costs = [
        ("warmup.all.delay", "1"),
        ("ingest.cpu", "2"),
        ("schedule.cpu", "3"),
        ("launch.cpu", "4"),
        ("release.cpu", "6"),
    ];
    for (field, seconds) in costs {
        simulation.levels.tune(field, seconds).unwrap();
    }
    let outcome = simulation.run_with(&mut NoRecords).unwrap();
    let expected = [
        ("useful", 5.0),
        ("startup", 2.0),
        ("ingest", 4.0),
        ("schedule", 3.0),
        ("launch", 4.0),
        ("release", 6.0),
        ("idle", 18.0),
    ];
    assert_eq!(seconds(&outcome), expected);
}

#[test]
fn a_leaf_is_idle_beside_a_queue_only_while_the_queue_lasts() {
    let mut simulation = simulation("node:2/core:1", "throughput", 8, "1x2", "ideal");
    simulation.levels.set("routing", "random").unwrap();
    for seed in 0..8 {
        let outcome = simulation
            .clone()
            .seed(seed)
            .run_with(&mut NoRecords)
            .unwrap();
        // One leaf has this many more jobs of 5 s than the other, and the last of them queues nowhere.
        let extra = 2.0 * outcome.summary.makespan_s / 5.0 - 8.0;
        assert_eq!(
            outcome.core_time.seconds(CoreUse::Imbalance),
            5.0 * (extra - 1.0).max(0.0)
        );
    }
}

#[test]
fn cores_too_few_for_the_next_job_are_fragmentation() {
    let trace = "job_id,submit,runtime,cores\na,0,10,3\nb,0,10,3\n";
    let (_, outcome) = Scenario::new("node:1/core:4", "1", trace)
        .try_run()
        .unwrap();
    let expected = [("useful", 60.0), ("fragmentation", 10.0), ("idle", 10.0)];
    assert_eq!(seconds(&outcome), expected);
}

#[test]
fn cores_that_wait_for_a_wide_job_are_draining() {
    let trace = "job_id,submit,runtime,cores\na,0,10,1\nwide,1,5,4\n";
    let (_, outcome) = Scenario::new("node:2/core:2", "1x2", trace)
        .try_run()
        .unwrap();
    assert_eq!(
        seconds(&outcome),
        [("useful", 30.0), ("draining", 27.0), ("idle", 3.0)]
    );
}

#[test]
fn a_failed_node_is_counted_apart_from_idle_ones() {
    let scenario =
        Scenario::bag("node:2/core:1", "1", 1, 10.0).events("2,down,node0\n6,up,node0\n");
    let (_, outcome) = scenario.try_run().unwrap();
    assert_eq!(
        seconds(&outcome),
        [("useful", 10.0), ("idle", 6.0), ("down", 4.0)]
    );
}

#[test]
fn equal_jobs_reach_the_lower_bound_in_whole_waves() {
    let (_, outcome) = Scenario::bag("node:2/core:2", "1", 9, 10.0)
        .try_run()
        .unwrap();
    assert_eq!(
        (outcome.summary.lower_bound_s, outcome.summary.makespan_s),
        (30.0, 30.0)
    );
}

proptest! {
    #![proptest_config(hiersim_base::testing::seeded(400))]

    #[test]
    fn the_parts_add_up_to_cores_times_makespan(
        workload in prop::sample::select(&["throughput", "mixed", "ensemble", "capability", "lublin", "gpu"]),
        shape in prop::sample::select(&["1", "1x1", "1x2", "1x3", "1x4x2", "1x2x2", "1x8"]),
        cost in prop::sample::select(&["ideal", "flux", "flux-mock"]),
        routing in prop::sample::select(&["round-robin", "random", "least-loaded", "pull", "steal"]),
        policy in prop::sample::select(&["fcfs", "easy", "conservative"]),
        tuned in prop::sample::subsequence(&[
            ("link.latency", "0.3"), ("cores.reserved", "1"), ("processes.most_live", "3"),
            ("processes.start_interval", "2"), ("shared_service.time", "1"),
        ], 0..=3),
        (has_failures, on_failure) in (any::<bool>(), prop::sample::select(&["kill", "requeue"])),
        (njobs, seed) in (1..120_u64, any::<u64>()),
    ) {
        let mut simulation = simulation("node:6/core:8+gpu:1+memory:64", workload, njobs, shape, cost).seed(seed);
        simulation.levels.set("routing", routing).unwrap();
        simulation.levels.set("queue_policy", policy).unwrap();
        tuned.iter().for_each(|(field, value)| simulation.levels.tune(field, value).unwrap());
        simulation.failures.mtbf = has_failures.then_some(Delay::from_secs(20_000));
        simulation.failures.on_failure = on_failure.parse().unwrap();
        let Outcome { core_time, summary, usage, .. } = simulation.run_with(&mut NoRecords).unwrap();

        let parts = CoreUse::ALL.map(|part| core_time.nanos(part));
        let total: i128 = parts.iter().sum();
        prop_assert!(parts.iter().all(|&part| part >= 0), "{parts:?}");
        prop_assert_eq!((total % 48, Delay::from_nanos((total / 48) as u64).as_secs_f64()), (0, summary.makespan_s));
        prop_assert!((core_time.share(CoreUse::Useful) - summary.utilization).abs() < 1e-9);
        prop_assert!(summary.lower_bound_s <= summary.makespan_s * (1.0 + 1e-12));
        prop_assert!(usage.running_cores.iter().all(|cores| (0.0..48.001).contains(cores)));
    }
}

proptest! {
    #![proptest_config(hiersim_base::testing::seeded(60))]

    #[test]
    fn the_queue_over_time_is_a_count_of_the_jobs_that_have_not_started(
        shape in prop::sample::select(&["1", "1x2", "1x2x2"]),
        cost in prop::sample::select(&["ideal", "flux"]),
        tuned in prop::sample::subsequence(&[("processes.start_interval", "20"), ("shared_service.time", "60")], 0..=2),
        (has_failures, deadline) in (any::<bool>(), prop::option::of(1..5000_u64)),
        (workload, njobs, seed) in (prop::sample::select(&["mixed", "lublin"]), 1..60_u64, any::<u64>()),
    ) {
        let mut simulation = simulation("node:4/core:8", workload, njobs, shape, cost).seed(seed);
        tuned.iter().for_each(|(field, value)| simulation.levels.tune(field, value).unwrap());
        simulation.failures.mtbf = has_failures.then_some(Delay::from_secs(5000));
        simulation.deadline = deadline.map(Delay::from_secs);
        let mut records = Records::default();
        let usage = simulation.run_with(&mut records).unwrap().usage;

        let waits = Vec::from_iter(records.jobs.iter().map(|job| job.submit..job.start.unwrap_or(job.end)));
        let waiting_at = |time: Time| waits.iter().filter(|wait| wait.contains(&time)).count() as u32;
        for (step, (&peak, &mean)) in usage.peak_waiting_jobs.iter().zip(&usage.waiting_jobs).enumerate() {
            let from = usage.origin + usage.step.times(step as u64);
            let rises = waits.iter().map(|wait| wait.start).filter(|time| (from..from + usage.step).contains(time));
            prop_assert_eq!(Some(peak), rises.chain([from]).map(waiting_at).max());
            // The last step may be cut short by the end of the makespan.
            prop_assert!(mean <= peak as f32 || step + 1 == usage.waiting_jobs.len());
        }
    }
}

#[test]
fn a_child_that_is_drained_while_it_starts_is_still_up_when_its_start_ends() {
    let scenario = Scenario::new(
        "node:2/core:2",
        "1x2",
        "job_id,submit,runtime,cores\n1,0,100,4",
    )
    .costing("start.broker.delay", "3");
    let profiles = scenario.try_run().unwrap().1.profiles;
    let up = Vec::from_iter(profiles.iter().map(|profile| profile.up.as_secs_f64()));
    assert_eq!(up, [0.0, 3.0, 3.0]);
}

#[test]
fn a_requeued_job_waits_only_while_it_does_not_run() {
    let scenario = Scenario::bag("node:1/core:1", "1", 1, 100.0)
        .events("60,down,node0\n70,up,node0")
        .and(|simulation| simulation.failures.on_failure = OnFailure::Requeue);
    let usage = scenario.try_run().unwrap().1.usage;
    let waited = f64::from(usage.waiting_jobs.iter().sum::<f32>()) * usage.step.as_secs_f64();
    assert!((waited - 10.0).abs() < 1e-3, "{waited}");
    assert_eq!(usage.peak_waiting_jobs.iter().max(), Some(&1));
}

proptest! {
    #![proptest_config(hiersim_base::testing::seeded(40))]

    #[test]
    fn use_while_queued_is_a_count_of_the_running_jobs_whenever_one_waits(
        policy in prop::sample::select(&["fcfs", "easy"]),
        (workload, njobs, seed) in (prop::sample::select(&["mixed", "lublin"]), 1..60_u64, any::<u64>()),
    ) {
        let mut simulation = simulation("node:4/core:8", workload, njobs, "1", "ideal").seed(seed);
        simulation.levels.set("queue_policy", policy).unwrap();
        let mut records = Records::default();
        let outcome = simulation.run_with(&mut records).unwrap();

        let jobs = Vec::from_iter(records.jobs.iter().filter_map(|job| Some((job.submit, job.start?, job.end, job.cores.len()))));
        let times = Vec::from_iter(BTreeSet::from_iter(jobs.iter().flat_map(|job| [job.0, job.1, job.2])));
        let (mut queued, mut held) = (0.0, 0.0);
        for pair in times.windows(2).filter(|pair| jobs.iter().any(|job| (job.0..job.1).contains(&pair[0]))) {
            let running = jobs.iter().filter(|job| (job.1..job.2).contains(&pair[0]));
            queued += (pair[1] - pair[0]).as_secs_f64();
            held += (pair[1] - pair[0]).as_secs_f64() * running.map(|job| job.3).sum::<usize>() as f64;
        }
        let part = outcome.summary.scarcest_use.unwrap_or(0.0);
        // The summary gives the part to six decimals.
        let tolerance = 0.1 + 32.0 * 0.5e-6 * queued;
        prop_assert!((outcome.summary.queued_s - queued).abs() < 1e-3 && (32.0 * part * queued - held).abs() < tolerance);
    }
}
