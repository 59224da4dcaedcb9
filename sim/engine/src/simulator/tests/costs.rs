//! Each part of the instance model alone, where its effect can be worked out by hand.

use super::*;

fn instant_jobs(shape: &str, count: u64) -> Scenario {
    Scenario::bag("node:2/core:4", shape, count, 0.0)
}

#[test]
fn stages_overlap_so_the_slowest_sets_the_rate() {
    let scenario = instant_jobs("1", 10)
        .costing("ingest.cpu", "1")
        .costing("schedule.cpu", "2")
        .costing("release.delay", "0.5");
    assert_eq!(scenario.makespan(), 1.0 + 10.0 * 2.0 + 0.5);
}

#[test]
fn threads_help_until_the_cores_run_out() {
    let scenario = |threads| {
        instant_jobs("1", 64)
            .costing("ingest.cpu", "1")
            .costing("ingest.threads", threads)
    };
    assert_eq!(
        ["1", "4", "8", "all"].map(|threads| scenario(threads).makespan()),
        [64.0, 16.0, 8.0, 8.0]
    );
    assert_eq!(
        scenario("all")
            .and(|simulation| simulation.host_cores = Some(2))
            .makespan(),
        32.0
    );
}

#[test]
fn instances_on_one_host_share_its_cores() {
    let scenario = || instant_jobs("1x2", 20).costing("ingest.cpu", "0:1");
    assert_eq!(scenario().makespan(), 10.0);
    assert_eq!(
        scenario()
            .and(|simulation| simulation.host_cores = Some(1))
            .makespan(),
        20.0
    );
}

#[test]
fn a_stage_slows_with_the_jobs_held() {
    // The five are scheduled with 5, 4, 3, 2 and 1 held, of which 2, 1 and none are past the knee.
    let scenario = Scenario::bag("node:1/core:1", "1", 5, 0.0)
        .costing("schedule.growth", "1")
        .costing("schedule.growth_after", "3");
    assert_eq!(scenario.makespan(), 3.0);
}

#[test]
fn a_match_costs_by_policy_size_and_fullness_even_if_it_fails() {
    let starts = |policy| {
        Scenario::bag("node:2/core:1", "1", 2, 100.0)
            .with("match_policy", policy)
            .costing("match.per_vertex", "1")
            .run()
            .starts()
    };
    assert_eq!(starts("first"), [3.0, 6.0]);
    assert_eq!(starts("high"), [5.0, 9.0]);
    // The second job fails once, from 2 s to 4 s, although its core is free from 3 s.
    assert_eq!(
        Scenario::bag("node:1/core:1", "1", 2, 1.0)
            .costing("match.per_call", "2")
            .run()
            .starts(),
        [2.0, 6.0]
    );
}

#[test]
fn makespan_includes_starting_children_and_the_total_adds_the_root_and_the_shutdown() {
    let scenario = instant_jobs("1x2x2", 4)
        .costing("start.wire.delay_per_node", "1")
        .costing("shutdown.save.delay", "10");
    let summary = scenario.simulation.run().unwrap();
    assert_eq!(
        (summary.makespan_s, summary.total_s),
        (2.0, 2.0 + 2.0 + 30.0)
    );
}

#[test]
fn a_link_carries_one_bulk_for_each_latency() {
    let makespan = |bulk| {
        instant_jobs("1x1", 12)
            .costing("link.latency", "1")
            .costing("link.bulk", bulk)
            .makespan()
    };
    assert_eq!(["1", "5", "all"].map(makespan), [12.0, 3.0, 1.0]);
}

#[test]
fn pre_assignment_hides_the_round_trip_of_pull() {
    let scenario = || {
        Scenario::bag("node:1/core:1", "1x1", 4, 10.0)
            .with("routing", "pull")
            .costing("link.latency", "1")
    };
    assert_eq!(scenario().makespan(), 1.0 + 4.0 * 10.0 + 3.0 * 2.0);
    assert_eq!(
        scenario()
            .and(|simulation| simulation.pull_depth = 1)
            .makespan(),
        1.0 + 4.0 * 10.0
    );
}

#[test]
fn limits_on_starts_hold_across_instances() {
    assert_eq!(
        instant_jobs("1x8", 8)
            .costing("processes.start_interval", "1")
            .makespan(),
        4.0
    );
    assert_eq!(
        instant_jobs("1x8", 8)
            .costing("shared_service.time", "1")
            .makespan(),
        8.0
    );
    assert_eq!(
        instant_jobs("1x8", 8)
            .costing("shared_service.time", "1")
            .costing("shared_service.servers", "4")
            .makespan(),
        2.0
    );
    assert_eq!(
        Scenario::bag("node:2/core:4", "1x2", 8, 1.0)
            .costing("processes.most_live", "1")
            .makespan(),
        4.0
    );
}

#[test]
fn reserved_cores_are_lost_to_jobs_and_spare_the_services_from_sharing() {
    let scenario = || {
        Scenario::bag("node:1/core:2", "1", 2, 10.0)
            .costing("launch.cpu", "1")
            .costing("cores.job_load", "1")
    };
    assert_eq!(scenario().run().starts(), [1.0, 3.0]);
    assert_eq!(
        scenario().costing("cores.reserved", "1").run().starts(),
        [1.0, 12.0]
    );
}

#[test]
fn run_times_stretch_as_a_node_fills() {
    let makespan = |jobs| {
        Scenario::bag("node:1/core:5", "1", jobs, 4.0)
            .costing("launch.delay", "1")
            .and(|simulation| {
                simulation.runtime_on_full_node = Some(Delay::from_secs(12));
            })
            .makespan()
    };
    assert_eq!([1, 3, 5].map(makespan), [5.0, 9.0, 13.0]);
}

#[test]
fn a_job_is_slowed_by_later_neighbours() {
    let ends = |policy| {
        let run = Scenario::bag("node:3/core:2", "1", 2, 4.0)
            .with("match_policy", policy)
            .and(|simulation| simulation.runtime_on_full_node = Some(Delay::from_secs(14)))
            .simulation
            .run()
            .unwrap();
        (run.makespan_s, run.utilization * 6.0 * run.makespan_s)
    };
    // `lonode` packs both onto one node, and `first` takes an untouched node for each.
    assert_eq!(ends("lonode"), (14.0, 28.0));
    assert_eq!(ends("first"), (4.0, 8.0));
}

#[test]
fn a_drawn_cost_follows_the_seed() {
    let mut scenario = instant_jobs("1", 2000);
    let profile = Scenario::file(
        &mut scenario.files,
        "[schedule]\ncpu = { distribution = \"exponential\", mean = \"10ms\" }",
    );
    let scenario = scenario.with("cost", &profile);
    let [first, again, other] = [1, 1, 2].map(|seed| {
        scenario
            .simulation
            .clone()
            .seed(seed)
            .run()
            .unwrap()
            .makespan_s
    });
    assert!(
        first == again && first != other && (first - 20.0).abs() < 1.5,
        "{first} {other}"
    );
}

#[test]
fn each_thread_pays_for_its_start_once() {
    let makespan = |jobs| {
        let scenario = instant_jobs("1", jobs)
            .costing("ingest.cpu", "1")
            .costing("ingest.threads", "2");
        scenario
            .costing("ingest.thread_start", "10")
            .and(|simulation| simulation.host_cores = Some(1))
            .makespan()
    };
    assert_eq!([1, 2].map(makespan), [11.0, 22.0]);
    assert_eq!(makespan(10), 30.0);
}

#[test]
fn a_further_thread_starts_only_for_a_backlog() {
    let makespan = |jobs| {
        let scenario = instant_jobs("1", jobs)
            .costing("ingest.cpu", "1")
            .costing("ingest.threads", "4");
        scenario.costing("ingest.jobs_per_thread", "6").makespan()
    };
    assert_eq!([6, 7, 12, 13].map(makespan), [6.0, 4.0, 6.0, 5.0]);
}
