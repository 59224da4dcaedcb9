//! A site's own files: its partitions, queues, memory and policies.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::harness::{Row, Sandbox, number};

const NODES: &str =
    "NodeName=login CPUs=64\nNodeName=n[1-3] CPUs=8 Features=old\nNodeName=n4 CPUs=8\n";
const HOSTS: &str = "[[resource.config]]\nhosts = 'login,n[1-4]'\ncores = '0-7'\n\
                     [[resource.config]]\nhosts = 'n[1-3]'\nproperties = ['batch']\n\
                     [[resource.config]]\nhosts = 'n4'\nproperties = ['debug']\n";
const QUEUES: &str = "[queues.batch]\nrequires = ['batch']\n[queues.debug]\nrequires = ['debug']\n";
const PARTITIONS: &str =
    "PartitionName=batch Nodes=n[1-3] Default=YES\nPartitionName=debug Nodes=n4\n";

fn run(sandbox: &Sandbox, flags: &str) -> Row {
    sandbox.simulate(&format!("--machine m --reruns none {flags}"))
}

/// Each job is `submit,runtime,cores,queue`, and its limit is its run time. -1 if it never starts.
fn starts(machine: &str, jobs: &[&str], flags: &str) -> Vec<f64> {
    let mut table = "job_id,submit,runtime,cores,queue,limit\n".to_owned();
    for (id, job) in jobs.iter().enumerate() {
        table += &format!("{id},{job},{}\n", job.split(',').nth(1).unwrap());
    }
    let sandbox = Sandbox::new().with("m", machine).with("jobs.csv", table);
    run(
        &sandbox,
        &format!("--workload jobs.csv --cost ideal {flags}"),
    );
    let mut rows = sandbox.rows("out/jobs.csv");
    rows.sort_by_key(|row| number(row, "job_id") as u64);
    let start = |row: &Row| row["starting_time"].parse().unwrap_or(-1.0);
    rows.iter().map(start).collect()
}

#[test]
fn nodes_that_no_open_partition_or_queue_has_run_no_job() {
    for (machine, cores) in [
        (NODES.to_owned(), 96.0),
        (format!("{NODES}{PARTITIONS}"), 32.0),
        (format!("{NODES}PartitionName=p Nodes=all"), 96.0),
        (
            format!("{NODES}PartitionName=DEFAULT Nodes=n[1-2]\nPartitionName=p"),
            16.0,
        ),
        (
            format!("PartitionName=p Nodes=s,n4\nNodeSet=s Feature=old\n{NODES}"),
            32.0,
        ),
        (
            format!("{NODES}NodeSet=s Nodes=n[3-4]\nPartitionName=p Nodes=s"),
            16.0,
        ),
        (
            format!("{NODES}{PARTITIONS}PartitionName=p Nodes=ALL State=INACTIVE"),
            32.0,
        ),
        (HOSTS.to_owned(), 40.0),
        (format!("{HOSTS}{QUEUES}"), 32.0),
        (format!("{HOSTS}[queues.rest]\nrequires = ['^batch']"), 16.0),
        (format!("{HOSTS}{QUEUES}[queues.all]"), 40.0),
    ] {
        let run = run(&Sandbox::new().with("m", &machine), "--njobs 1");
        assert_eq!(number(&run, "machine_cores"), cores, "{machine}");
    }
}

#[test]
fn a_configuration_that_does_not_say_what_the_machine_is_is_refused() {
    let default_queue = "[policy.jobspec.defaults.system]\nqueue = 'bach'";
    for (machine, phrase) in [
        (
            format!("{NODES}Include more.conf"),
            "m:4: there is no file `more.conf`",
        ),
        (
            format!("{NODES}PartitionName=p Nodes=n[1-5]"),
            "m:4: `Nodes` names `n5`",
        ),
        (format!("{NODES}PartitionName=p"), "no partition has a node"),
        (
            format!("{NODES}{PARTITIONS}{PARTITIONS}"),
            "m:6: partition `batch` is defined twice",
        ),
        (
            format!("{HOSTS}{QUEUES}{default_queue}"),
            "m:15: the default queue `bach`",
        ),
        (
            format!("{HOSTS}[queues.q]\nrequires = ['x']"),
            "no host has the properties",
        ),
        (
            format!("{HOSTS}[sched-fluxion-qmanager]\nqueue-policy = 'eazy'"),
            "m:11: unknown queue policy",
        ),
    ] {
        let sandbox = Sandbox::new().with("m", machine);
        sandbox.run("run --machine m --njobs 1").refuses(&[phrase]);
    }
}

#[test]
fn jobs_keep_to_their_partition_and_a_full_one_holds_up_no_other() {
    let jobs = [
        "0,10,8,debug",
        "0,10,8,debug",
        "0,10,8,debug",
        "0,10,8,batch",
        "0,10,16,debug",
    ];
    for machine in [format!("{NODES}{PARTITIONS}"), format!("{HOSTS}{QUEUES}")] {
        for flags in [
            "",
            "--queue-policy easy --queue-depth 1",
            "--queue-policy conservative-compress --queue-depth 2",
            "--queue-policy easy --reservations floating",
            "--shape 1x2 --routing least-loaded",
            "--shape 1x4",
            "--shape 1x4 --routing steal",
            "--shape 1x4 --routing pull",
            "--shape 1x2x2 --routing random --wide-jobs shrink",
        ] {
            assert_eq!(
                starts(&machine, &jobs, flags),
                [0.0, 10.0, 20.0, 0.0, -1.0],
                "{flags}"
            );
        }
    }
}

#[test]
fn a_child_that_accepts_a_partition_gets_its_nodes() {
    let jobs = "job_id,submit,runtime,cores,queue\na,0,10,8,debug\nb,0,10,24,batch\n";
    let (debug, batch) = ("accepts: {queue: debug}", "accepts: {queue: batch}");
    // Each is a group, and how many of it there are.
    for (groups, cores) in [
        ([(debug, 1), (batch, 1)], "8 24"),
        ([(batch, 3), (debug, 2)], "8 8 8 4 4"),
        ([("routing: pull", 1), (debug, 1)], "24 8"),
        (
            [("resources: three, accepts: {queue: batch}", 1), (debug, 1)],
            "24 8",
        ),
        (
            [
                ("resources: three", 1),
                ("resources: one, accepts: {queue: debug}", 1),
            ],
            "24 8",
        ),
    ] {
        let [(first, firsts), (second, seconds)] = groups;
        let tree = format!(
            "entrypoint: top\nresources: {{one: {{nodes: 1}}, three: {{nodes: 3}}}}\ngroups:\n\
             - {{name: top, launch: [{{group: a, count: {firsts}}}, {{group: b, count: {seconds}}}]}}\n\
             - {{name: a, {first}}}\n- {{name: b, {second}}}\n"
        );
        for machine in [format!("{NODES}{PARTITIONS}"), format!("{HOSTS}{QUEUES}")] {
            let sandbox = Sandbox::new()
                .with("m", machine)
                .with("jobs.csv", jobs)
                .with("tree.yaml", &tree);
            let run = run(
                &sandbox,
                "--workload jobs.csv --shape tree.yaml --cost ideal",
            );
            assert_eq!(
                [&run["completed"], &run["makespan_s"]],
                ["2", "10"],
                "{tree}"
            );
            assert_eq!(
                sandbox.column("out/instances.csv", "cores")[1..].join(" "),
                cores,
                "{tree}"
            );
        }
    }
}

#[test]
fn no_job_overtakes_one_that_waits_for_its_nodes() {
    let machine = format!("{NODES}{PARTITIONS}PartitionName=all Nodes=n[1-4]");
    let jobs = ["0,10,8,debug", "1,10,32,all", "2,100,8,batch"];
    for policy in ["fcfs", "easy"] {
        let flags = format!("--queue-policy {policy}");
        assert_eq!(starts(&machine, &jobs, &flags), [0.0, 10.0, 20.0]);
    }
}

/// First come, first served, second by second. A job is its submission, run time, number of nodes
/// and partition, and a partition has a bit for each of its nodes.
fn starts_in_order(jobs: &[(u32, u32, u32, u32)]) -> Vec<f64> {
    let (mut starts, mut free_from) = (vec![-1.0; jobs.len()], [0; 8]);
    for now in 0..2000 {
        let mut awaited = 0;
        for (start, &(submit, runtime, count, partition)) in starts.iter_mut().zip(jobs) {
            if submit > now || *start >= 0.0 {
                continue;
            }
            let is_free = |&node: &usize| partition >> node & 1 == 1 && free_from[node] <= now;
            let free: Vec<usize> = (0..8).filter(is_free).take(count as usize).collect();
            if partition & awaited != 0 || free.len() < count as usize {
                awaited |= partition;
            } else {
                *start = now.into();
                free.into_iter()
                    .for_each(|node| free_from[node] = now + runtime);
            }
        }
    }
    starts
}

#[test]
fn lines_of_any_partitions_start_jobs_as_one_list_would() {
    for seed in 0..12 {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let mut machine = "NodeName=n[0-7] CPUs=1\nPartitionName=all Nodes=ALL\n".to_owned();
        let mut partitions = Vec::new();
        for name in 0..4 {
            let (first, more) = (random.random_range(0..6), random.random_range(0..3));
            machine += &format!("PartitionName=p{name} Nodes=n[{first}-{}]\n", first + more);
            partitions.push(((2_u32 << more) - 1) << first);
        }
        let (mut jobs, mut rows, mut submit) = (Vec::new(), Vec::new(), 0);
        for _ in 0..80 {
            submit += random.random_range(0..3);
            let (name, runtime) = (random.random_range(0..4), random.random_range(1..20));
            let count = random.random_range(1..=partitions[name].count_ones());
            jobs.push((submit, runtime, count, partitions[name]));
            rows.push(format!("{submit},{runtime},{count},p{name}"));
        }
        let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
        let flags = format!("--match-policy lonode --queue-depth {}", 1 + seed % 4);
        assert_eq!(
            starts(&machine, &rows, &flags),
            starts_in_order(&jobs),
            "{seed}"
        );
    }
}

#[test]
fn each_partition_has_a_reservation_under_easy() {
    let jobs = [
        "0,50,8,debug",
        "0,50,8,debug",
        "0,10,8,batch",
        "1,10,24,batch",
        "2,100,8,batch",
    ];
    let starts = starts(
        &format!("{NODES}{PARTITIONS}"),
        &jobs,
        "--queue-policy easy",
    );
    assert_eq!(starts, [0.0, 50.0, 0.0, 10.0, 20.0]);
}

#[test]
fn memory_is_an_amount() {
    let hwloc = format!(
        "<topology version='2.0'><object type='Machine'>\
         <object type='NUMANode' local_memory='274877906944'/>{}</object></topology>",
        "<object type='Core'/>".repeat(32)
    );
    for machine in ["NodeName=n CPUs=32 RealMemory=262144", &hwloc] {
        for (count, makespan) in [(28, 100.0), (29, 200.0)] {
            let rows: String = (0..count).map(|id| format!("{id},0,100,1,9\n")).collect();
            let jobs = format!("job_id,submit,runtime,cores,memory\n{rows}");
            let sandbox = Sandbox::new().with("m", machine).with("jobs.csv", jobs);
            let run = run(&sandbox, "--workload jobs.csv --cost ideal");
            assert_eq!(number(&run, "makespan_s"), makespan, "{machine}");
        }
    }
}

#[test]
fn jobs_whose_megabytes_fit_a_node_run_together_and_no_more() {
    for (installed, asked, most) in [
        (64_000, 2500, 25),
        (64_000, 4000, 16),
        (64_000, 1500, 42),
        (64_000, 21 * 1024, 2),
        (257_000, 257_000, 1),
    ] {
        for (count, makespan) in [(most, 100.0), (most + 1, 200.0)] {
            let row = |id| format!("{id},0,100,1,{asked}MB\n");
            let rows: String = (0..count).map(row).collect();
            let sandbox = Sandbox::new()
                .with("m", format!("NodeName=n CPUs=64 RealMemory={installed}"))
                .with(
                    "jobs.csv",
                    format!("job_id,submit,runtime,cores,memory\n{rows}"),
                );
            let run = run(&sandbox, "--workload jobs.csv --cost ideal");
            assert_eq!(number(&run, "makespan_s"), makespan, "{count} of {asked}");
        }
    }
}

#[test]
fn a_flux_configurations_policies_are_the_defaults() {
    let policies = "[sched-fluxion-qmanager]\nqueue-policy = 'hybrid'\n\
                    queue-params = {queue-depth = 500, max-queue-depth = 100}\n\
                    policy-params.reservation-depth = 8\n\
                    [sched-fluxion-resource]\nmatch-policy = 'lonodex'";
    let sandbox = Sandbox::new().with("m", format!("{HOSTS}{policies}"));
    let settings = |flags: &str| {
        let run = run(
            &sandbox,
            &format!("--njobs 10 --runtime 10 --cost ideal {flags}"),
        );
        [
            "queue_policy",
            "queue_depth",
            "reservation_depth",
            "match_policy",
            "makespan_s",
        ]
        .map(|column| run[column].clone())
    };
    assert_eq!(settings(""), ["hybrid", "100", "8", "lonodex", "20"]);
    let stated = settings("--queue-policy fcfs --match-policy first");
    assert_eq!(stated, ["fcfs", "100", "8", "first", "10"]);
}

#[test]
fn a_run_has_the_policy_of_all_the_queues_or_is_told_one() {
    let site = |policies: &str| {
        let table = format!("[sched-fluxion-qmanager]\nqueue-policy-per-queue = '{policies}'");
        Sandbox::new().with("m", format!("{HOSTS}{QUEUES}{table}"))
    };
    assert_eq!(
        run(&site("batch:easy debug:easy"), "--njobs 1")["queue_policy"],
        "easy"
    );
    let unlike = site("batch:easy");
    unlike
        .run("run --machine m")
        .refuses(&["m:15: the queues differ", "--queue-policy"]);
    assert_eq!(
        run(&unlike, "--njobs 1 --queue-policy hybrid")["queue_policy"],
        "hybrid"
    );
}

#[test]
fn what_flux_withholds_is_left_out_even_if_a_graph_has_it() {
    let r = include_str!("../../data/machines/shorthand.R");
    let config = |keys: &str| {
        format!("[resource]\n{keys}\n[[resource.config]]\nhosts = 'a,b'\ncores = '0-1'")
    };
    for (machine, cores) in [
        (config("reserve = '1@1'"), 3.0),
        (config("reserve = '0'"), 2.0),
        (config("scheduling = '/etc/flux/graph.json'"), 4.0),
        (config("scheduling = 'graph.json'\nexclude = 'b'"), 2.0),
        (
            r.replacen("\"rank\": \"0-1\"", "\"rank\": \"0\"", 1)
                .replace("a,b", "a"),
            2.0,
        ),
    ] {
        let sandbox = Sandbox::new().with("m", &machine).with("graph.json", r);
        assert_eq!(
            number(&run(&sandbox, "--njobs 1"), "machine_cores"),
            cores,
            "{machine}"
        );
    }
    let bare = Sandbox::new().with("m", r.replace("execution", "other"));
    bare.run("run --machine m")
        .refuses(&["this JGF is in shorthand"]);
}

#[test]
fn the_amount_of_memory_does_not_make_matching_dearer() {
    for flags in [
        "",
        "--match-policy low",
        "--shape 1x4",
        "--queue-policy easy --match-policy low",
    ] {
        let makespan = |memory: &str| {
            let sandbox = Sandbox::new().with("m", format!("NodeName=n[1-4] CPUs=8 {memory}"));
            number(
                &run(&sandbox, &format!("--njobs 100 {flags}")),
                "makespan_s",
            )
        };
        assert_eq!(makespan("RealMemory=512000"), makespan(""), "{flags}");
    }
}

#[test]
fn an_event_may_name_only_nodes_of_the_machine() {
    for (event, name) in [
        ("down,node[3-9]", "`node4`"),
        ("up,\"node0,nod1\"", "`nod1`"),
        ("down,node[0-99999999999]", "`node4`"),
    ] {
        let sandbox = Sandbox::new().with("e.csv", format!("time,event,target\n1,{event}\n"));
        (sandbox.run("run --machine node:4/core:1 --njobs 4 --events e.csv"))
            .refuses(&["e.csv:2", name]);
    }
}
