//! `--breadth`, `--depth` and `--nodes`, and the settings that make no further runs.

use serde_json::json;

use crate::harness::{Sandbox, each};

const TREES: &str = "sweep --machine node:4/core:4 --runtime 1s --cost costs.toml --no-report \
    --reruns none --breadth 2,4,5 --depth 0..2";

#[test]
fn breadth_and_depth_make_the_shapes_that_fit() {
    let sandbox = Sandbox::with_costs();
    let left_out = "1 combination does not fit the machine, and is left out: breadth 5, depth 2.";
    let sweep = format!("{TREES} --njobs 16");
    sandbox
        .run(&format!("{sweep} --dry-run"))
        .exits(0)
        .prints(&["6 runs", left_out]);
    sandbox
        .run(&format!("{sweep} --out out"))
        .exits(0)
        .prints(&[left_out]);
    assert_eq!(
        sandbox.column("out/runs.csv", "shape breadth depth"),
        [
            "1,,0",
            "1x2,2,1",
            "1x2x2,2,2",
            "1x4,4,1",
            "1x4x4,4,2",
            "1x5,5,1"
        ]
    );
    for shard in 0..2 {
        sandbox
            .run(&format!("{sweep} --shard {shard}/2 --out {shard}"))
            .exits(0);
    }
    assert_eq!(
        sandbox.json("merge 0 1 --out all --no-report")["left_out"],
        1
    );
    assert_eq!(sandbox.read("all/runs.csv"), sandbox.read("out/runs.csv"));

    for (tree, cells) in [
        ("--breadth 4 --depth 2", ["1x4x4", "4", "2"]),
        ("--shape 2x2", ["1x2x2", "2", "2"]),
        ("--shape 1x2x4", ["1x2x4", "", ""]),
    ] {
        let row = sandbox.simulate(&format!("--machine node:4/core:4 --njobs 4 {tree}"));
        assert_eq!([&row["shape"], &row["breadth"], &row["depth"]], cells);
    }
}

#[test]
fn a_tree_that_cannot_be_built_is_left_out_though_it_has_few_leaves() {
    // One child gets a single node, whose two cores are too few for three leaves.
    let sweep = "sweep --machine node:5/core:2 --njobs 4 --breadth 3 --depth 1,2 --dry-run";
    let plan = Sandbox::new().json(sweep);
    assert_eq!([&plan["runs"], &plan["left_out"]], [1, 1]);
}

#[test]
fn what_fits_nowhere_is_refused() {
    for (command, refusal) in [
        ("run --breadth 5 --depth 2", "has 25 leaves"),
        ("sweep --breadth 5,6 --depth 2", "has 25 leaves"),
        ("sweep --nodes 1..4 --shape 1,1x17", "has 17 leaves"),
        ("sweep --nodes 2,5", "give --nodes from 1 to 4"),
        ("run --nodes 0", "`nodes` is `0`"),
        ("run --nodes auto", "hiersim advise"),
        ("run --breadth 0", "`breadth` is `0`"),
        ("run --depth 0..1", "has several values"),
        ("sweep --depth 1 --shape 1x2", "give only the shape"),
    ] {
        let command = format!("{command} --machine node:4/core:4");
        Sandbox::new().run(&command).refuses(&[refusal]);
    }
}

#[test]
fn the_winner_at_each_job_count_shows_where_a_tree_pays() {
    let sandbox = Sandbox::new();
    // A decision takes a second and a child ten to start, so flat takes 4 s, 8 s and 64 s.
    let sweep = "sweep --machine node:4/core:4 --runtime 0 --cost ideal --tune schedule.cpu=1s \
        --tune start.broker.delay=10s --depth 0,1 --breadth 4 --njobs 64,4,8 --no-report --reruns none";
    let winners = &sandbox.json(&format!("{sweep} --out a"))["winners"];
    assert_eq!(each(winners, "njobs"), json!([4, 8, 64]));
    assert_eq!(each(winners, "flat_value"), json!([4.0, 8.0, 64.0]));
    assert_eq!(each(winners, "shape"), json!(["1", "1", "1x4"]));
    (sandbox.run(&format!("{sweep} --out b")).exits(0)).prints(&[
        "4 jobs   1 (flat)",
        "a tree starts to pay between 8 and 64 jobs",
    ]);
}

#[test]
fn flat_runs_once_and_is_in_every_ranking() {
    let sandbox = Sandbox::with_costs();
    let results = sandbox.json(
        "sweep --machine node:4/core:4 --njobs 32 --cost costs.toml --shape 1,1x4 --no-report --out out \
         --routing round-robin,pull --pull-depth 0,2 --tune link.latency=1ms,1s --node-repair 1h,2h",
    );
    assert_eq!(
        sandbox.column("out/runs.csv", "shape routing pull_depth tune.link.latency"),
        [
            "1,,,",
            "1x4,round-robin,,1ms",
            "1x4,pull,0,1ms",
            "1x4,pull,2,1ms",
            "1x4,round-robin,,1s",
            "1x4,pull,0,1s",
            "1x4,pull,2,1s"
        ]
    );
    let rankings = &results["rankings"];
    assert_eq!(
        each(rankings, "problem"),
        json!(["link.latency 1ms", "link.latency 1s"])
    );
    for ranking in rankings.as_array().unwrap() {
        let labels = each(&ranking["entrants"], "label");
        let labels = labels.as_array().unwrap();
        assert!(
            labels.len() == 4 && labels.contains(&json!("1")),
            "{labels:?}"
        );
    }
    assert!(
        results["warnings"][0]
            .as_str()
            .unwrap()
            .contains("`node_repair` cannot matter")
    );
}

#[test]
fn nodes_are_swept_and_charged() {
    let sandbox = Sandbox::new();
    let sweep = "sweep --machine node:16/core:4 --njobs 16 --runtime 1h --cost ideal --no-report";
    (sandbox
        .run(&format!("{sweep} --nodes 1..3,16 --shape 1,1x8 --out out"))
        .exits(0))
    .prints(&["node-hours", "left out: 1x8, 1 node."]);
    let flat = sandbox.column(
        "out/runs.csv",
        "shape nodes machine_cores makespan_s node_hours",
    );
    assert_eq!(
        Vec::from_iter(flat.iter().filter_map(|row| row.strip_prefix("1,"))),
        ["1,4,14400,4", "2,8,7200,4", "3,12,7200,6", "16,64,3600,16"]
    );
    assert_eq!(
        sandbox.simulate("--machine node:3/core:1 --njobs 1")["nodes"],
        "3"
    );
}

#[test]
fn cases_may_give_nodes_and_trees_and_flags_override_the_tree_of_a_study() {
    let study = "machine = \"node:8/core:2\"\ncost = \"ideal\"\nnjobs = 4\nbreadth = [2, 4]\ndepth = 1\n\
        [[case]]\nname = \"few\"\nnodes = 1\n\
        [[case]]\nname = \"deep\"\ndepth = 2\n\
        [[case]]\nname = \"own\"\nshape = \"1x3\"\n";
    let sandbox = Sandbox::new().with("study.toml", study);
    let runs = |flags: &str| {
        sandbox
            .run(&format!(
                "sweep study.toml --no-report --force --out out {flags}"
            ))
            .exits(0);
        sandbox.column("out/runs.csv", "case nodes shape")
    };
    assert_eq!(
        runs(""),
        ["few,1,1x2", "deep,8,1x2x2", "deep,8,1x4x4", "own,8,1x3"]
    );
    assert_eq!(runs("--shape 1"), ["few,1,1", "deep,8,1", "own,8,1"]);
}

#[test]
fn an_allocation_at_a_site_has_a_node_for_the_jobs_of_each_partition() {
    let site = "NodeName=g[1-2] CPUs=8 Gres=gpu:2 RealMemory=8192\nNodeName=c[1-4] CPUs=4 RealMemory=4096\n\
        PartitionName=gpu Nodes=g[1-2]\nPartitionName=cpu Nodes=c[1-4] Default=YES\n";
    let log = "job_id,submit,runtime,cores,queue\n1,0,10,4,cpu\n2,0,10,4,cpu\n3,0,10,4,cpu\n4,0,10,8,gpu\n";
    let sandbox = (Sandbox::new().with("slurm.conf", site).with("log.csv", log))
        .with("events.csv", "time,event,target\n1,down,g2\n");
    let sweep = "sweep --machine slurm.conf --workload log.csv --events events.csv --cost ideal --no-report";
    sandbox
        .run(&format!("{sweep} --nodes 2,5 --out out"))
        .exits(0);
    assert_eq!(
        sandbox.column(
            "out/runs.csv",
            "machine nodes machine_cores completed rejected makespan_s"
        ),
        ["slurm,2,12,4,0,30", "slurm,5,24,4,0,10"]
    );
}

#[test]
fn machines_that_get_different_jobs_are_said_to() {
    let warnings = |flags: &str| {
        let sweep = format!("sweep --njobs 30 --cost ideal --no-report --reruns none {flags}");
        Sandbox::new().json(&sweep)["warnings"].to_string()
    };
    let machines = "--machine node:4/core:8,node:8/core:8";
    assert!(warnings(&format!("{machines} --workload mixed")).contains("`load` scales"));
    assert_eq!(warnings(machines), "[]");
    assert_eq!(
        warnings("--machine node:8/core:8 --nodes 4,8 --workload mixed"),
        "[]"
    );
}
