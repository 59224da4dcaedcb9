//! A site's log, replayed on the site's machine.

use super::replay;
use crate::harness::Sandbox;

const HEADER: &str =
    "JobID|Partition|Submit|Start|Elapsed|State|NNodes|NCPUS|AllocTRES|ReqMem|NodeList";
const PARTITIONS: &str = "NodeName=n[1-4] CPUs=8\nNodeName=g1 CPUs=8 Gres=gpu:2\n\
    PartitionName=batch Nodes=n[1-2] Default=YES\nPartitionName=debug Nodes=n3\n\
    PartitionName=debug-long Nodes=n4\nPartitionName=gpu Nodes=g1\n";

/// A log of jobs that come at once and run for a minute. A row gives the id, the partition, and
/// the columns from `NNodes` on, as far as it has any.
fn sacct(rows: &[&str]) -> String {
    let row = |row: &&str| {
        let mut cells: Vec<_> = row.split('|').collect();
        cells.resize(7, "");
        let (head, tail) = (cells[..2].join("|"), cells[2..].join("|"));
        let nodes = if tail.ends_with('|') { "x1" } else { "" };
        format!("{head}|100|100|00:01:00|COMPLETED|{tail}{nodes}\n")
    };
    format!("{HEADER}\n{}", rows.iter().map(row).collect::<String>())
}

/// When each job starts, in order of id, or `-` if it is rejected. `machine` is shorthand, or the
/// text of a file.
#[track_caller]
fn starts_with(machine: &str, log: &str, flags: &str) -> String {
    let sandbox = Sandbox::with_samples();
    sandbox.write("site", machine);
    let machine = if machine.contains('\n') {
        "site"
    } else {
        machine
    };
    let flags = format!("--machine {machine} {flags}");
    let rows = replay(&sandbox, log, &flags, "job_id final_state starting_time");
    let start = |row: &String| match row.split(',').collect::<Vec<_>>()[..] {
        [_, "REJECTED", _] => "-".to_owned(),
        [.., start] => start.to_owned(),
        [] => unreachable!(),
    };
    rows.iter().map(start).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn starts(machine: &str, log: &str) -> String {
    starts_with(machine, log, "")
}

#[test]
fn a_job_keeps_to_its_partition() {
    let three = |partition: &str| {
        let rows = [1, 2, 3].map(|id| format!("{id}|{partition}|1|8"));
        sacct(&rows.each_ref().map(String::as_str))
    };
    for (partition, expected) in [
        ("debug", "0 60 120"),
        ("debug,debug-long", "0 0 60"),
        ("retired,debug", "0 60 120"),
        ("debug-lo+", "0 60 120"),
        ("retired", "- - -"),
        // The log does not say where they ran.
        ("", "0 0 0"),
    ] {
        assert_eq!(
            starts(PARTITIONS, &three(partition)),
            expected,
            "{partition}"
        );
    }
    assert_eq!(
        starts_with(PARTITIONS, &three("retired"), "--columns queue="),
        "0 0 0"
    );
    assert_eq!(starts("node:3/core:8", &three("debug")), "0 0 0");
    let sandbox = Sandbox::with_samples();
    sandbox.write("site", PARTITIONS);
    sandbox.write("log", three("deb+"));
    sandbox
        .run_capped("run --machine site --workload log")
        .refuses(&["any of debug, debug-long"]);
}

#[test]
fn a_job_with_no_partition_goes_to_the_default_one_if_it_fits() {
    let log = "job_id,submit,runtime,cores,gpus\n1,0,9,8,\n2,0,9,8,1\n3,0,9,8,\n4,0,9,8,\n";
    assert_eq!(starts(PARTITIONS, log), "0 0 0 9");
    let log = "job_id,submit,runtime,cores,queue\n1,0,9,8,debug\n2,0,9,16,\n3,0,9,8,\n";
    assert_eq!(starts(PARTITIONS, log), "0 0 9");
}

#[test]
fn a_flux_queue_binds_its_jobs() {
    let machine = "[[resource.config]]\nhosts = 'n[1-2]'\ncores = '0-7'\n\
        [[resource.config]]\nhosts = 'n2'\nproperties = ['debug']\n\
        [queues.debug]\nrequires = ['debug']\n";
    let job = |id| {
        format!(
            r#"{{"id": {id}, "t_submit": 1, "t_run": 1, "t_cleanup": 10, "nnodes": 1, "ncores": 8, "queue": "debug"}}"#
        )
    };
    assert_eq!(starts(machine, &format!("[{},{}]", job(1), job(2))), "0 9");
}

#[test]
fn slurms_cpus_are_threads_where_the_site_counts_those() {
    let machine = "NodeName=n1 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 CPUs=8\n";
    assert_eq!(
        starts(machine, &sacct(&["1||1|6", "2||1|1", "3||1|1"])),
        "0 0 60"
    );
    let table = "job_id,submit,runtime,cpus_req,cores\n1,0,9,4,4\n2,0,9,4,4\n";
    assert_eq!(starts(machine, table), "0 9");
    assert_eq!(
        starts_with(machine, table, "--columns cores=cpus_req"),
        "0 0"
    );
    assert_eq!(
        starts_with(machine, table, "--columns cores=cpus_req:cores"),
        "0 9"
    );
    let swf = |header| {
        format!(
            "{header}\n1 0 0 9 4 -1 -1 4 99 -1 1 1 1 1 1 1 -1 -1\n2 0 0 9 4 -1 -1 4 99 -1 1 1 1 1 1 1 -1 -1\n"
        )
    };
    assert_eq!(starts(machine, &swf("; MaxProcs: 8")), "0 0");
    assert_eq!(starts(machine, &swf("; MaxProcs: 4")), "0 9");

    let mixed = format!("{machine}NodeName=m1 CPUs=4\n");
    assert_eq!(
        starts(&mixed, &sacct(&["1||1|8", "2||1|4", "3||1|8"])),
        "0 0 60"
    );
    let located = sacct(&["1||1|4|||n1", "2||1|4|||n[1]", "3||1|4|||m1"]);
    assert_eq!(starts(&mixed, &located), "0 0 0");
    assert_eq!(starts(&mixed, &sacct(&["1||2|12"])), "0");
}

#[test]
fn memory_keeps_jobs_apart_however_it_is_logged() {
    let two = |cells: &str| sacct(&[&format!("1||{cells}"), &format!("2||{cells}")]);
    let swf = |fields: &str| {
        [1, 2]
            .map(|id| format!("{id} 0 0 60 2 -1 {fields} 1 1 1 1 1 1 -1 -1\n"))
            .concat()
    };
    let json = |keys: &str| {
        let job = |id| {
            format!(r#"{{"job_id": {id}, "time": {{"submission": 1, "elapsed": 60}}, {keys}}}"#)
        };
        format!(r#"{{"jobs": [{}, {}]}}"#, job(1), job(2))
    };
    let table = |memory: &str| {
        format!("job_id,submit,runtime,cores,memory\n1,0,60,2,{memory}\n2,0,60,2,{memory}\n")
    };
    // Each job has over half of the 8 GB.
    for log in [
        two("1|2|cpu=2,mem=4.50G,node=1|1Mn"),
        two("1|2||4200M"),
        two("1|2||4200Mn"),
        two("1|2||2100Mc"),
        two("1|2||2147485748Mn"),
        swf("-1 2 99 2200000"),
        swf("2200000 2 99 -1"),
        json(
            r#""tres": {"allocated": [{"type": "cpu", "count": 2}, {"type": "mem", "count": 4200}]}"#,
        ),
        json(r#""required": {"CPUs": 2, "memory_per_cpu": {"set": true, "number": 2100}}"#),
        json(r#""required": {"CPUs": 2, "memory": 9223372036854777908}"#),
        table("4.1"),
        table("4200MB"),
        table("2.1 GiB/cpu"),
    ] {
        for machine in [
            "node:1/core:8+memory:8@1GB",
            "node:1/core:8+memory:16@512MB",
            "NodeName=n1 CPUs=8 RealMemory=8192\n",
        ] {
            if !(machine.ends_with("MB") && log == table("4.1")) {
                assert_eq!(starts(machine, &log), "0 60", "{machine}: {log}");
            }
        }
        assert_eq!(starts("node:1/core:8", &log), "0 0", "{log}");
        assert_eq!(
            starts_with("node:1/core:8+memory:8@1GB", &log, "--columns memory="),
            "0 0"
        );
    }
    let all_of_it = sacct(&["1||1|1|mem=257000M", "2||1|1|mem=257001M"]);
    assert_eq!(
        starts("NodeName=n1 CPUs=8 RealMemory=257000\n", &all_of_it),
        "0 -"
    );
    // Processors take as many nodes as their memory needs.
    assert_eq!(
        starts("node:2/core:8+memory:3@1GB", &swf("-1 2 99 2200000")),
        "0 60"
    );
}

#[test]
fn jobs_of_several_nodes_share_them_if_their_megabytes_fit() {
    for (installed, cells, most) in [
        (191_000, "3|3|mem=286500M", 2),
        (191_000, "3|3||95500Mn", 2),
        (191_000, "3|3||96000Mn", 1),
        (64_000, "3|6||1250Mc", 25),
    ] {
        let machine = format!("NodeName=n[1-3] CPUs=64 RealMemory={installed}\n");
        let rows: Vec<_> = (0..=most)
            .map(|id| format!("{}||{cells}", id + 10))
            .collect();
        let log = sacct(&rows.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(starts(&machine, &log), "0 ".repeat(most) + "60", "{cells}");
    }
}

#[test]
fn memory_does_not_count_in_a_partition_that_states_none() {
    let machine = "NodeName=a CPUs=8 RealMemory=8192\nNodeName=b CPUs=8\n\
        PartitionName=stated Nodes=a\nPartitionName=unstated Nodes=b\n";
    for (partition, expected) in [("stated", "0 60"), ("unstated", "0 0")] {
        let rows = [1, 2].map(|id| format!("{id}|{partition}|1|1|mem=5G"));
        let log = sacct(&rows.each_ref().map(String::as_str));
        assert_eq!(starts(machine, &log), expected);
    }
}

#[test]
fn totals_may_lie_on_unlike_nodes() {
    let machine = "NodeName=a1 CPUs=16 RealMemory=16384 Gres=gpu:2\nNodeName=b1 CPUs=32 RealMemory=65536 Gres=gpu:4\n";
    for (cells, expected) in [
        ("2|48", "0"),
        ("2|2|gres/gpu=6", "0"),
        ("2|2|mem=80G", "0"),
        ("1|48", "-"),
        ("2|50", "-"),
        ("2|2|mem=82G", "-"),
    ] {
        assert_eq!(
            starts(machine, &sacct(&[&format!("1||{cells}")])),
            expected,
            "{cells}"
        );
    }
    let whole_nodes = "job_id,submit,runtime,nodes,gpus\n1,0,9,2,6\n2,0,9,1,\n";
    assert_eq!(starts(machine, whole_nodes), "0 9");
}

#[test]
fn each_component_of_a_heterogeneous_job_has_nodes_that_suit_it() {
    let log = sacct(&[
        "1+0||1|8",
        "1+1||1|8|gres/gpu=4",
        "2||1|8|gres/gpu=4",
        "3||1|8|gres/gpu=4",
    ]);
    for machine in [
        "node:2/core:8+gpu:4+node:2/core:8",
        "node:2/core:8+node:2/core:8+gpu:4",
    ] {
        for flags in [
            "",
            "--match-policy low",
            "--match-policy high",
            "--queue-policy easy",
            "--traversal exhaustive",
        ] {
            assert_eq!(
                starts_with(machine, &log, flags),
                "0 0 60",
                "{machine} {flags}"
            );
        }
    }
    assert_eq!(starts("node:2/core:8+gpu:4", &log), "0 60 60");
    let in_partitions = sacct(&[
        "1+0|debug|1|8",
        "1+1|gpu|1|2|gres/gpu=1",
        "2|debug-long|1|8",
        "3|debug|1|1",
    ]);
    assert_eq!(starts(PARTITIONS, &in_partitions), "0 0 60");
    assert_eq!(
        starts("node:4/core:8", &sacct(&["1+0||1|12", "1+1||1|4"])),
        "-"
    );
}

#[test]
fn a_job_that_asks_for_gpus_needs_some() {
    let log = sacct(&["1||1|1|gres/gpu=1", "2||1|1"]);
    assert_eq!(starts("node:1/core:4", &log), "- 0");
    assert_eq!(starts_with("node:1/core:4", &log, "--columns gpus="), "0 0");
}

#[test]
fn a_log_that_states_its_machine_is_replayed_on_it() {
    let sandbox = Sandbox::with_samples();
    let jobs = [1, 2]
        .map(|id| format!("{id} 0 0 9 6 -1 -1 6 99 -1 1 1 1 1 1 1 -1 -1\n"))
        .concat();
    let batsim = r#"{"nb_res": 6, "profiles": {"p": {"type": "delay", "delay": 9}}, "jobs": [
        {"id": 1, "subtime": 0, "res": 6, "profile": "p"}, {"id": 2, "subtime": 0, "res": 6, "profile": "p"}]}"#;
    for (log, machine) in [
        (
            format!("; MaxNodes: 2\n; MaxProcs: 8\n{jobs}"),
            "node:2/core:4",
        ),
        (
            format!("; MaxNodes: 3\n; MaxProcs: 8\n{jobs}"),
            "node:8/core:1",
        ),
        (format!("; MaxNodes: 7\n{jobs}"), "node:7/core:1"),
        (batsim.to_owned(), "node:6/core:1"),
    ] {
        assert_eq!(replay(&sandbox, &log, "", "starting_time"), ["0", "9"]);
        assert_eq!(sandbox.column("out/runs.csv", "machine"), [machine]);
        assert_eq!(
            replay(&sandbox, &log, "--machine tiny", "starting_time"),
            ["0", "0"]
        );
    }
    sandbox.write("unsized", format!("; MaxNodes: 2\n{jobs}"));
    sandbox
        .run_capped("run --workload unsized")
        .refuses(&["2 nodes but not their size", "--machine"]);
    sandbox.write("other", format!("; MaxProcs: 8\n{jobs}"));
    sandbox
        .run_capped("sweep --workload log,other")
        .refuses(&["give --machine"]);
}
