//! Clients, brokers and their memory, each alone, where the effect can be worked out by hand.

use super::*;
use crate::cost::{Brokers, Client, Clients};

fn instant_jobs(shape: &str, count: u64) -> Scenario {
    Scenario::bag("node:4/core:4", shape, count, 0.0)
}

fn one_job(nodes: u64, cores: u64) -> Scenario {
    let trace = format!("job_id,submit,runtime,nodes,cores\na,0,0,{nodes},{cores}\n");
    Scenario::new("node:4/core:4", "1", &trace)
}

#[test]
fn the_busiest_thread_of_rank_0_sets_the_ceiling() {
    let scenario = |kvs| {
        instant_jobs("1", 40)
            .costing("rank0.launch.router_cpu", "1")
            .costing("rank0.release.router_cpu", "2")
            .costing("rank0.launch.kvs_cpu", kvs)
            .costing("rank0.launch.other_cpu", "100")
    };
    assert_eq!(
        ["2", "5"].map(|kvs| scenario(kvs).makespan()),
        [120.0, 200.0]
    );
    let overlay = || scenario("0").costing("rank0.launch.overlay_cpu_per_child", "2");
    assert_eq!(overlay().makespan(), 40.0 * 3.0 * 2.0);
    assert_eq!(
        overlay()
            .and(|it| it.brokers = Brokers::PerInstance)
            .makespan(),
        120.0
    );
}

#[test]
fn rank_0_slows_with_the_jobs_that_it_has_seen() {
    let scenario =
        Scenario::bag("node:1/core:1", "1", 5, 0.0).costing("rank0.release.kvs_cpu_growth", "1");
    assert_eq!(scenario.makespan(), 0.0 + 1.0 + 1.0 + 1.0 + 2.0);
}

#[test]
fn a_nodes_broker_is_serial_and_its_shells_are_not() {
    let scenario = || {
        instant_jobs("1", 16)
            .costing("node.launch.broker_cpu", "1")
            .costing("node.launch.shell_cpu", "10")
    };
    assert_eq!(scenario().makespan(), 4.0 + 10.0);
    assert_eq!(
        scenario()
            .and(|it| it.brokers = Brokers::PerInstance)
            .makespan(),
        16.0 + 10.0
    );
    assert_eq!(
        scenario().and(|it| it.host_cores = Some(2)).makespan(),
        16.0 * 11.0 / 2.0
    );
    assert_eq!(
        scenario().and(|it| it.host_cores = Some(64)).makespan(),
        4.0 + 10.0
    );
}

#[test]
fn launch_and_release_grow_with_tasks_on_a_node_and_with_nodes() {
    let times = |nodes, cores| {
        let scenario = one_job(nodes, cores)
            .costing("node.launch.cpu_per_task", "1")
            .costing("node.release.cpu_per_task", "0.5")
            .costing("rank0.launch.router_cpu_per_node", "10");
        (scenario.run().starts()[0], scenario.makespan())
    };
    assert_eq!(times(1, 1), (0.0, 0.0));
    assert_eq!(times(1, 4), (3.0, 4.5));
    assert_eq!(times(4, 8), (31.0, 31.5));
}

#[test]
fn a_stage_with_work_of_its_own_follows_the_brokers() {
    let scenario = one_job(1, 1)
        .costing("node.launch.shell_cpu", "1")
        .costing("launch.delay", "2");
    assert_eq!(scenario.makespan(), 3.0);
    assert_eq!(scenario.costing("launch.cpu", "4").makespan(), 7.0);
}

#[test]
fn a_job_on_its_own_takes_more_cpu_time_than_one_in_a_batch() {
    let scenario = one_job(1, 1)
        .costing("rank0.release.other_cpu", "1")
        .costing("rank0.release.cpu_per_broker", "1")
        .costing("rank0.full_batch", "16");
    assert_eq!(scenario.makespan(), 0.0);
    let on_one_core = scenario.and(|it| it.host_cores = Some(1)).makespan();
    assert!((on_one_core - 2.0 * (1.0 + 3.0)).abs() < 1e-3);
}

fn submitted(shape: &str, client: Client, clients: Clients) -> Scenario {
    instant_jobs(shape, 8)
        .costing("client.start_cpu", "10")
        .costing("client.cpu", "1")
        .costing("client.delay", "2")
        .and(|it| (it.client, it.clients) = (client, clients))
}

#[test]
fn a_loop_starts_its_client_for_each_job_and_leaves_share_the_work() {
    let makespan = |shape, client, clients| submitted(shape, client, clients).makespan();
    assert_eq!(makespan("1", Client::Instant, Clients::PerLeaf), 0.0);
    assert_eq!(makespan("1", Client::Bulk, Clients::PerLeaf), 10.0 + 8.0);
    assert_eq!(
        makespan("1", Client::Loop, Clients::PerLeaf),
        8.0 * 13.0 - 2.0
    );
    assert_eq!(
        makespan("1x4", Client::Loop, Clients::PerLeaf),
        2.0 * 13.0 - 2.0
    );
    assert_eq!(
        makespan("1x4", Client::Loop, Clients::One),
        8.0 * 13.0 - 2.0
    );
}

#[test]
fn one_client_keeps_the_order_of_the_workload_and_is_in_the_account() {
    let (records, outcome) = submitted("1x2", Client::Bulk, Clients::One)
        .try_run()
        .unwrap();
    assert_eq!(
        records.starts(),
        [11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17.0, 18.0]
    );
    assert_eq!(
        outcome.core_time.seconds(CoreUse::Client),
        8.0 * (17.0 + 18.0)
    );
    let free = instant_jobs("1", 1).and(|it| it.client = Client::Loop);
    assert!(free.try_run().unwrap().1.warnings[0].contains("no effect"));
}

#[test]
fn a_parent_submits_its_children_in_turn_and_their_brokers_start_together() {
    let scenario = |shape| {
        instant_jobs(shape, 4)
            .costing("client.batch_cpu", "1")
            .costing("start.broker.cpu", "10")
            .costing("start.broker.cpu_per_broker", "100")
            .costing("shutdown.broker.cpu_per_broker", "1000")
    };
    assert_eq!(scenario("1x4").makespan(), 4.0 + 10.0);
    let total = scenario("1x2").simulation.run().unwrap().total_s;
    assert_eq!(total, 110.0 + (2.0 + 110.0) + 2000.0);
    assert_eq!(
        scenario("1x1").and(|it| it.host_cores = Some(1)).makespan(),
        1.0 + 10.0 + 300.0
    );
    assert_eq!(
        scenario("1x2")
            .and(|it| it.brokers = Brokers::PerInstance)
            .makespan(),
        10.0
    );
}

#[test]
fn the_overlay_costs_a_copy_for_each_child_and_a_start_for_each_level() {
    let outcome = |fan_out| {
        let scenario = instant_jobs("1", 1)
            .costing("rank0.overlay_fanout", fan_out)
            .costing("rank0.launch.overlay_cpu_per_child", "1")
            .costing("start.broker.cpu_per_broker", "10");
        let summary = scenario.simulation.run().unwrap();
        (summary.makespan_s, summary.total_s - summary.makespan_s)
    };
    assert_eq!(
        ["1", "2", "32", "0"].map(outcome),
        [(1.0, 30.0), (2.0, 20.0), (3.0, 10.0), (3.0, 10.0)]
    );
}

fn by_script(scenario: Scenario) -> Scenario {
    scenario
        .costing("node.launch.shell_cpu", "1")
        .costing("node.launch.cpu_per_task", "1000")
        .costing("ingest.thread_start", "1000")
        .costing("client.batch_cpu", "1000")
        .costing("script.runner_cpu", "2")
        .and(|it| it.client = Client::Script)
}

#[test]
fn the_script_starts_one_process_for_a_task_and_an_instance_for_a_wide_one() {
    let makespan = |scenario| {
        by_script(scenario)
            .costing("start.broker.cpu", "10")
            .costing("start.broker.cpu_per_broker", "20")
            .costing("shutdown.broker.delay", "40")
            .makespan()
    };
    let four_cores = Scenario::new(
        "node:4/core:4",
        "1",
        "job_id,submit,runtime,cores\na,0,0,4\n",
    );
    assert_eq!(makespan(four_cores), 1.0 + 2.0);
    assert_eq!(makespan(one_job(2, 8)), 1.0 + 2.0 + 10.0 + 20.0 + 40.0);
}

#[test]
fn leaves_share_the_work_of_the_script_but_for_its_dispatcher() {
    let makespan = |shape, field| {
        by_script(instant_jobs(shape, 16))
            .costing(field, "100")
            .makespan()
    };
    // A child is launched as a job is, with no runner.
    assert_eq!(makespan("1", "script.leaf_cpu"), 3.0 + 1600.0);
    assert_eq!(makespan("1x4", "script.leaf_cpu"), 1.0 + 3.0 + 400.0);
    assert_eq!(makespan("1x4", "script.dispatch_cpu"), 1.0 + 3.0 + 1600.0);
    assert_eq!(makespan("1", "script.start_cpu"), 3.0);
    assert_eq!(makespan("1x4", "script.start_cpu"), 1.0 + 100.0 + 3.0);
}

#[test]
fn the_tasks_of_bundles_start_on_spare_cores_of_a_shared_host_or_hold_their_jobs_up() {
    // Each of 16 bundles has 3 s of launch, and then 10 tasks of 9 s, which take 1 s each to start.
    let makespan = |host_cores| {
        by_script(Scenario::bag("node:4/core:4", "1", 160, 9.0))
            .costing("bundle.task_cpu", "1")
            .and(|it| (it.bundle, it.host_cores) = (10, host_cores))
            .makespan()
    };
    assert_eq!(makespan(None), 3.0 + 100.0);
    assert!((makespan(Some(2)) - (16.0 * 3.0 / 2.0 + 100.0)).abs() < 1e-3);
    assert!((makespan(Some(1)) - (16.0 * 3.0 + 160.0)).abs() < 1e-3);
}

#[test]
fn jobs_are_taken_in_while_the_graph_loads() {
    let mut scenario = instant_jobs("1", 4);
    let profile = "[ingest]\ncpu = 1\n[warmup.graph]\ncpu = 10\nin_scheduler = true";
    let file = Scenario::file(&mut scenario.files, profile);
    let outcome = scenario.with("cost", &file).try_run().unwrap().1;
    assert_eq!(outcome.summary.makespan_s, 10.0);
    assert_eq!(outcome.core_time.seconds(CoreUse::Startup), 16.0 * 10.0);
}

#[test]
fn a_scale_multiplies_cpu_time_and_no_delay() {
    let scenario = one_job(1, 1)
        .costing("node.launch.shell_cpu", "1")
        .costing("launch.delay", "2");
    assert_eq!(scenario.and(|it| it.cost_scale = 3.0).makespan(), 5.0);
}

#[test]
fn brokers_that_take_more_memory_than_a_node_has_are_warned_of() {
    let outcome = |shape| {
        let scenario = Scenario::bag("node:2/core:4+memory:1", shape, 8, 0.0)
            .costing("memory.rank0_mib", "300")
            .costing("memory.broker_mib", "10")
            .costing("memory.job_mib", "1");
        scenario.try_run().unwrap().1
    };
    let (flat, tree) = (outcome("1"), outcome("1x8"));
    assert_eq!(
        (flat.summary.broker_memory_mib, flat.warnings.len()),
        (Some(308.0), 0)
    );
    assert_eq!(tree.summary.broker_memory_mib, Some(300.0 + 4.0 * 301.0));
    assert!(
        tree.warnings[0].starts_with("on 2 of the nodes"),
        "{:?}",
        tree.warnings
    );
}
