//! The formats that describe a real machine, and machines of unlike nodes.

use serde_json::{Value, json};

use crate::harness::{Sandbox, jobspec, number};

const SLURM: &str = include_str!("../../data/machines/slurm.conf");
const R: &str = include_str!("../../data/machines/cluster.R");

fn samples() -> Sandbox {
    Sandbox::new().with_data("machines", "")
}

/// Of nodes, cores, GPUs and memory.
fn totals(sandbox: &Sandbox, machine: &str) -> [u64; 4] {
    let out = sandbox.run(&format!("grug info {machine}")).exits(0).out;
    let types = out.split("\n\n").nth(1).unwrap();
    ["node", "core", "gpu", "memory"].map(|name| {
        let rows = types
            .lines()
            .map(|row| row.split_whitespace().collect::<Vec<_>>());
        rows.filter(|row| row[0] == name)
            .map(|row| row[2].parse::<u64>().unwrap())
            .sum()
    })
}

/// The `execution` of the R of all that meets an expression.
fn found(sandbox: &Sandbox, machine: &str, expression: &str) -> Value {
    let flags = format!("-L {machine} -F rv1_nosched");
    let out = sandbox
        .query(&flags, &format!("find {expression}"))
        .exits(0)
        .out;
    serde_json::from_str::<Value>(out.lines().next().unwrap()).unwrap()["execution"].take()
}

#[test]
fn each_format_gives_its_counts_and_so_does_its_recipe() {
    let sandbox = samples();
    for (machine, expected) in [
        ("cluster.R", [5, 28, 4, 0]),
        ("shorthand.R", [2, 4, 0, 0]),
        ("resource.toml", [4, 20, 4, 0]),
        ("slurm.conf", [5, 47, 3, 192]),
        ("node.xml", [1, 2, 1, 8]),
        ("node.xml:3+node.xml:2", [5, 10, 5, 40]),
        ("node:100/core:36+node:8/core:16+gpu:4", [108, 3728, 32, 0]),
        (
            "rack:2/node:3/core:4+node:1/socket:2/core:2+gpu:1+rack:1/node:1/core:1",
            [9, 33, 4, 0],
        ),
    ] {
        assert_eq!(totals(&sandbox, machine), expected, "{machine}");
        sandbox
            .run(&format!("grug gen {machine} --out m.graphml --force"))
            .exits(0);
        assert_eq!(totals(&sandbox, "m.graphml"), expected, "{machine}");
    }
}

#[test]
fn host_names_go_to_the_ranks_in_ascending_order() {
    let execution = found(&samples(), "cluster.R", "status=up");
    assert_eq!(execution["nodelist"], json!(["cn[08-10],gpu[2,1]"]));
    assert_eq!(
        execution["properties"],
        json!({"a100": "5", "batch": "0-2"})
    );
    let gpu_nodes = json!({"rank": "4-5", "children": {"core": "0-7", "gpu": "0-1"}});
    assert_eq!(execution["R_lite"][1], gpu_nodes);
}

#[test]
fn unlike_nodes_of_shorthand_have_names_and_ranks_of_their_own() {
    let execution = found(
        &Sandbox::new(),
        "rack:2/node:2/core:2+node:1/core:1+gpu:1",
        "status=up",
    );
    assert_eq!(execution["nodelist"], json!(["node[0-5]"]));
    let gpu_nodes = json!({"rank": "4-5", "children": {"core": "0", "gpu": "0"}});
    assert_eq!(execution["R_lite"][0], gpu_nodes);
}

#[test]
fn flux_configuration_follows_its_brokers_and_its_path() {
    let text = "[bootstrap]\nhosts = [{host = 'gpu[1-2]'}, {host = 'cn[08-10]'}]\n\
                [resource]\npath = '/no/such/folder/cluster.R'\nexclude = '0'\n";
    let sandbox = samples().with("system.toml", text);
    let execution = found(&sandbox, "system.toml", "status=up");
    assert_eq!(execution["nodelist"], json!(["gpu2,cn[08-10]"]));
    assert_eq!(execution["properties"], json!({"batch": "2-4"}));
}

#[test]
fn slurm_nodes_have_their_features_states_and_includes() {
    let more = "Include /no/such/folder/slurm.conf\nNodeName=spare[1-9] State=FUTURE\n\
                DownNodes=r2n[01-02] Reason=power\n";
    let sandbox = samples().with("all.conf", more);
    let execution = found(&sandbox, "all.conf", "status=up");
    assert_eq!(execution["nodelist"], json!(["r1n[01-02],gpu1"]));
    assert_eq!(execution["properties"]["a100"], "2");
    assert_eq!(execution["properties"]["fast"], "2");
    let outcome = sandbox.run("grug info all.conf").exits(0);
    outcome.says(&["11 of the 14 nodes take no jobs"]);
}

#[test]
fn slurm_cores_are_counted_as_slurm_infers_them() {
    for (keys, cores, warning) in [
        ("", 1, ""),
        ("CPUs=12", 12, ""),
        ("Procs = 12 CoresPerSocket=6", 12, ""),
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=3", 12, ""),
        ("Boards=2 Sockets=4 CoresPerSocket=3", 12, ""),
        (
            "Boards=2 Sockets=9 SocketsPerBoard=2 CoresPerSocket=3",
            12,
            "",
        ),
        ("Boards=2 CoresPerSocket=3", 6, ""),
        ("CPUs=13 CoresPerSocket=6", 6, "`CPUs=13` is ignored"),
        ("CPUs=24 CoresPerSocket=6 ThreadsPerCore=2", 12, ""),
        (
            "Sockets=2 CoresPerSocket=6 ThreadsPerCore=2 CpuSpecList=0-2",
            10,
            "",
        ),
        (
            "CPUs=7 Sockets=2 CoresPerSocket=6",
            12,
            "`CPUs=7` is ignored",
        ),
    ] {
        let sandbox = Sandbox::new().with("m", format!("NodeName=n {keys}\n"));
        assert_eq!(totals(&sandbox, "m")[1], cores, "{keys}");
        sandbox.run("grug info m").says(&[warning]);
    }
}

#[test]
fn hwloc_is_flat_unless_fluxions_reader_is_asked_for() {
    let sandbox = samples();
    let flat = sandbox.query("-L node.xml", "find names=core1").exits(0);
    assert_eq!(flat.held(), ["core1", "login07", "cluster0"]);
    let deep = sandbox
        .query("-L node.xml -f hwloc", "find names=pu3")
        .exits(0);
    assert_eq!(
        deep.held(),
        ["pu3", "core1", "socket0", "login07", "cluster0"]
    );
}

#[test]
fn gpus_count_once_whether_or_not_a_library_reports_them() {
    let device = |pci_type: &str, inside: &str| {
        format!("<object type='PCIDev' pci_type='{pci_type}'>{inside}</object>")
    };
    let reported = device("0302 [10de:20b0]", "<object type='OSDev' name='cuda0'/>");
    let (console, desktop) = (
        device("0300 [1a03:2000]", ""),
        device("0300 [10de:2230]", ""),
    );
    for (devices, gpus) in [
        (device("0302 [10de:20b0]", "").repeat(2) + &console, 2),
        (
            device("0380 [1002:740c]", "") + &device("1200 [1002:74a1]", ""),
            2,
        ),
        (desktop.clone(), 1),
        (desktop + &reported, 1),
        (device("0302 [10de:20b0]", "") + &reported, 2),
    ] {
        let node = format!(
            "<topology version='2.0'><object type='Machine'><object type='Core'/>{devices}</object></topology>"
        );
        assert_eq!(
            totals(&Sandbox::new().with("m", node), "m")[2],
            gpus,
            "{devices}"
        );
    }
}

#[test]
fn a_file_that_is_no_machine_is_named_for_what_it_is() {
    let cut_short = "<topology>\n<object type=\"Machine\">".to_owned();
    for (text, phrase) in [
        (jobspec("{type: core, count: 1}"), "this is a jobspec"),
        ("<platform version='4.1'/>".into(), "a SimGrid platform"),
        ("<svg/>".into(), "XML whose root is <svg>"),
        ("<topology/>".into(), "this is hwloc's XML, but"),
        (cut_short, "m:2: the XML is malformed or cut short"),
        (format!("{{\"R\": {R}}}"), "`jq .R` extracts"),
        ("NodeName=n1 Name=gpu File=/dev/nvidia0".into(), "gres.conf"),
        (
            "NodeName=n1 Arch=x86_64 CoresPerSocket=4".into(),
            "scontrol show node",
        ),
        ("SwitchName=s0 Nodes=n[1-4]".into(), "topology.conf"),
        (
            "Machine (16GB total)\n  Package L#0".into(),
            "lstopo's text",
        ),
        ("ClusterName=x".into(), "no `NodeName` line"),
        ("[resource]\nnoverify = true".into(), "no `resource.config`"),
    ] {
        Sandbox::new()
            .with("m", text)
            .run("grug info m")
            .refuses(&[phrase]);
    }
}

#[test]
fn a_slip_is_reported_on_its_line() {
    let config = include_str!("../../data/machines/resource.toml");
    for (sample, right, wrong, phrase) in [
        (
            R,
            ",gpu1",
            "",
            "m:6: `nodelist` has 4 hosts for the 5 ranks",
        ),
        (R, "0-7", "7-0", "m:4: `7-0` is not a set of ids"),
        (
            R,
            "4-5",
            "4-5000000",
            "m:4: the list of hosts is over the limit of 1048576",
        ),
        (R, "0-7", "0-99999999", "limit of 67108864 vertices"),
        (R, "gpu1", &"x".repeat(256), "limit of 255 bytes"),
        (R, ": 1,", ": 2,", "m:1: the R has version 2"),
        (
            config,
            "\"admin\"",
            "\"Admin\"",
            "m:2: `exclude` names `Admin`",
        ),
        (config, "gpus", "gpu", "m:11: "),
        (
            config,
            "cores = \"0-3\"",
            "",
            "m:4: host `admin` is given no cores",
        ),
        (SLURM, "32768", "32G", "m:3: `RealMemory` is `32G`"),
        (
            SLURM,
            "CoresPerSocket=8",
            "CorePerSocket=8",
            "m:5: unknown node key",
        ),
        (
            SLURM,
            "=gpu1",
            "=r2n01",
            "m:6: node `r2n01` is defined twice",
        ),
        (
            SLURM,
            "a100:2",
            "a100:-2",
            "m:6: `gpu:a100:-2` is not a GRES",
        ),
        (
            SLURM,
            "ClusterName=example",
            "Include m",
            "limit of 256 includes",
        ),
    ] {
        let sandbox = Sandbox::new().with("m", sample.replacen(right, wrong, 1));
        sandbox.run("grug info m").refuses(&[phrase]);
    }
    samples()
        .run("grug info cluster.R:4")
        .refuses(&["only hwloc's XML takes a number"]);
    samples()
        .run("grug info node.xml:0")
        .refuses(&["`0` is not a number of nodes"]);
}

#[test]
fn children_are_dealt_every_kind_of_node() {
    for (machine, shape, expected) in [
        (
            "node:100/core:36+node:8/core:36+gpu:4",
            "1x4",
            &["972 8"; 4][..],
        ),
        ("node:8/core:4+node:2/core:16", "1x4", &["16 0"; 4]),
        (
            "node:5/core:4+node:2/core:8+gpu:2",
            "1x3",
            &["12 2", "12 2", "12 0"],
        ),
    ] {
        let sandbox = Sandbox::new();
        let flags = format!("--machine {machine} --shape {shape} --njobs 1 --no-report --out out");
        sandbox.run(&format!("run {flags}")).exits(0);
        let children = sandbox.rows("out/instances.csv").into_iter().skip(1);
        let sizes: Vec<_> = children
            .map(|row| format!("{} {}", row["cores"], row["gpus"]))
            .collect();
        assert_eq!(sizes, expected, "{machine}");
    }
}

#[test]
fn gpu_jobs_are_sized_for_the_gpu_nodes_and_routed_to_them() {
    // Four jobs that each fill one of the four GPU nodes, and then one that needs them all.
    let trace = "job_id,submit,runtime,cores,gpus\n\
                 a,0,10,4,4\nb,0,10,4,4\nc,0,10,4,4\nd,0,10,4,4\nall,10,10,16,16\n";
    let sandbox = Sandbox::new().with("jobs.csv", trace);
    let flags = "--machine node:20/core:4+node:4/core:4+gpu:4 --workload jobs.csv --cost ideal";
    for shape in ["1", "1x4", "1x8", "1x2x3", "1x24"] {
        for routing in ["round-robin", "least-loaded", "pull"] {
            let choice =
                format!("--shape {shape} --routing {routing} --no-report --out out --force");
            sandbox.run(&format!("run {flags} {choice}")).exits(0);
            let run = &sandbox.rows("out/runs.csv")[0];
            assert_eq!(number(run, "makespan_s"), 20.0, "{shape} {routing}");
        }
    }
}

#[test]
fn a_study_finds_its_hwloc_files_beside_it() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("site")).unwrap();
    let sandbox = sandbox
        .with(
            "site/node.xml",
            include_str!("../../data/machines/node.xml"),
        )
        .with("site/study.toml", "machine = 'node.xml:3'\nnjobs = 1\n");
    sandbox
        .run("sweep site/study.toml --no-report --out out")
        .exits(0);
    assert_eq!(
        number(&sandbox.rows("out/runs.csv")[0], "machine_cores"),
        6.0
    );
}

#[test]
fn a_node_that_is_down_costs_its_own_cores() {
    let sandbox = Sandbox::new().with("jobs.csv", "job_id,submit,runtime,cores\n1,0,10,1\n");
    let sandbox = sandbox.with("events.csv", "time,event,target\n0,down,node3\n");
    let flags = "--machine node:3/core:2+node:1/core:30 --workload jobs.csv --events events.csv";
    sandbox
        .run(&format!("run {flags} --cost ideal --no-report --out out"))
        .exits(0);
    assert_eq!(
        number(&sandbox.rows("out/runs.csv")[0], "down_core_s"),
        300.0
    );
}

#[test]
fn cores_by_another_name_are_pointed_out() {
    let sandbox = Sandbox::new();
    (sandbox.run("run --machine node:4/cores:8")).refuses(&["call its cores `core`"]);
}
