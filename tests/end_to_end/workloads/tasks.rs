//! Tasks with commands, bundles and retries, from the command line.

use super::replay;
use crate::harness::Sandbox;

const COMMANDS: &str = "# Docking\n./dock a > a.out\n\n./dock 'b, c' | gzip\n./dock d\n";

#[test]
fn a_list_of_commands_runs_in_bundles_with_a_row_for_each_task() {
    let flags = "--machine node:1/core:4 --runtime 10 --cores-per-job 2 --bundle 2";
    let columns = "job_id starting_time requested_number_of_resources";
    assert_eq!(
        replay(&Sandbox::new(), COMMANDS, flags, columns),
        ["1,0,2", "2,10,2", "3,0,2"]
    );
}

#[test]
fn the_same_tasks_fail_under_any_tree_order_and_bundle() {
    let tasks: String = (1..=60)
        .map(|id| {
            format!(
                "{id},{},{},true\n",
                1 + id % 3,
                if id > 30 {
                    (id - 30).to_string()
                } else {
                    String::new()
                }
            )
        })
        .collect();
    let states = |flags: &str| {
        let flags = format!("--machine node:2/core:2 --fail-rate 0.5 --retries 1 {flags}");
        let table = format!("job_id,runtime,after,command\n{tasks}");
        replay(&Sandbox::new(), &table, &flags, "job_id final_state")
    };
    let plain = states("");
    for state in ["COMPLETED_SUCCESSFULLY", "COMPLETED_FAILED", "REJECTED"] {
        assert!(plain.iter().any(|row| row.ends_with(state)), "{state}");
    }
    assert_eq!(states("--shape 1x2 --order chains --bundle 4"), plain);
}

#[test]
fn a_task_runs_only_on_nodes_of_its_partition_that_have_its_memory() {
    let site = "NodeName=n[1-2] CPUs=8 RealMemory=64000\nNodeName=fat CPUs=8 RealMemory=512000\n\
        NodeName=g CPUs=4 Gres=gpu:1 RealMemory=64000\n\
        PartitionName=batch Nodes=n[1-2],fat,g Default=YES\nPartitionName=debug Nodes=n2\n";
    let tasks = "job_id,runtime,cores,gpus,memory,partition,command\n\
        fat1,10,1,,300GB,,x\nfat2,10,1,,300GB,,x\nsplit,10,8,1,,,x\n\
        debug1,10,5,,,debug,x\ndebug2,10,5,,,debug,x\nunknown,10,1,,,nope,x\n";
    let (sandbox, flags) = (
        Sandbox::new().with("slurm.conf", site),
        "--machine slurm.conf --queue-policy easy",
    );
    assert_eq!(
        replay(
            &sandbox,
            tasks,
            flags,
            "job_id starting_time requested_number_of_resources"
        ),
        [
            "debug1,0,5",
            "debug2,10,5",
            "fat1,0,5",
            "fat2,10,5",
            "split,,8",
            "unknown,,1"
        ]
    );
}

#[test]
fn the_verdict_names_failed_attempts_chains_and_large_bundles() {
    let sandbox = Sandbox::new().with("chain", "job_id,runtime,after\na,100,\nb,200,a\n");
    for (flags, words) in [
        (
            "--njobs 200 --runtime 60 --fail-rate 0.4 --retries 5",
            "loss of cores to failed attempts",
        ),
        (
            "--njobs 200 --runtime 60 --bundle 100",
            "bundles are too large",
        ),
        (
            "--workload chain",
            "as its longest chain of jobs takes 5 min",
        ),
    ] {
        let outcome = sandbox
            .run(&format!("run --machine node:2/core:4 {flags}"))
            .exits(0);
        assert!(outcome.out.contains(words), "{}", outcome.out);
    }
}

#[test]
fn what_is_missing_or_cannot_be_done_is_refused_with_a_remedy() {
    let sandbox = Sandbox::new().with("list", COMMANDS);
    for (flags, remedy) in [
        ("", "--runtime 10min"),
        ("--runtime 1 --bundle auto", "hiersim advise --bundle auto"),
        (
            "--runtime 1 --bundle 2 --runtime-on-full-node 2",
            "--bundle 1",
        ),
        ("--runtime 1 --fail-rate 5", "give 0 to 1"),
        ("--runtime 1 --retries 101", "give 0 to 100"),
    ] {
        let command = format!("run --machine tiny --workload list {flags}");
        sandbox.run(&command).exits(2).says(&[remedy]);
    }
}
