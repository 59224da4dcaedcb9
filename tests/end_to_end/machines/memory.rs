//! On a site's machine, jobs share a node exactly when their megabytes fit in it.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::harness::{Row, Sandbox, jobspec, number, numbers};

const TWO_NODES: &str = "NodeName=n[1-2] CPUs=32 RealMemory=24576";

/// Jobs of one core and 100 s, all submitted at once.
fn site(machine: &str, amounts: &[impl AsRef<str>]) -> Sandbox {
    let mut table = "job_id,submit,runtime,limit,cores,memory\n".to_owned();
    for (id, amount) in amounts.iter().enumerate() {
        table += &format!("{id},0,100,100,1,{}\n", amount.as_ref());
    }
    Sandbox::new().with("m", machine).with("w", table)
}

fn run(sandbox: &Sandbox, flags: &str) -> Row {
    sandbox.simulate(&format!("--machine m --workload w --reruns none {flags}"))
}

fn makespan(sandbox: &Sandbox, flags: &str) -> f64 {
    number(
        &run(sandbox, &format!("--cost ideal {flags}")),
        "makespan_s",
    )
}

#[test]
fn equal_jobs_fill_each_node_in_any_tree_and_under_any_policy() {
    for shape in ["1", "1x2", "1x4", "1x2x2"] {
        for policy in ["fcfs", "easy", "hybrid", "conservative"] {
            let flags = format!("--shape {shape} --queue-policy {policy}");
            for (count, expected) in [(32, 100.0), (33, 200.0)] {
                let sandbox = site(TWO_NODES, &vec!["1.5"; count]);
                assert_eq!(makespan(&sandbox, &flags), expected, "{count}: {flags}");
            }
        }
    }
}

#[test]
fn one_megabyte_decides_whether_jobs_share_a_node() {
    for (installed, amounts, expected) in [
        (8000, &["4001MB", "3999MB"][..], 100.0),
        (8000, &["4001MB", "4000MB"], 200.0),
        (900, &["300MB"; 3], 100.0),
        (899, &["300MB"; 3], 200.0),
        (1024, &["0.1"; 10], 100.0),
        (1024, &["0.1"; 11], 200.0),
        // Slurm's default states no amount.
        (1, &["1MB"; 2], 100.0),
    ] {
        let machine = format!("NodeName=n CPUs=16 RealMemory={installed}");
        let found = makespan(&site(&machine, amounts), "");
        assert_eq!(found, expected, "{amounts:?} in {installed}");
    }
}

#[test]
fn unlike_jobs_start_in_the_waves_that_adding_their_megabytes_gives() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    for step in [1, 7, 100, 512, 1025, 1536] {
        let installed: u64 = rng.random_range(5000..9000);
        let mut draw = || step * rng.random_range(1..=4000 / step);
        let asked: Vec<u64> = (0..24).map(|_| draw()).collect();
        let machine = format!("NodeName=n[1-2] CPUs=32 RealMemory={installed}");
        let amounts: Vec<_> = asked.iter().map(|size| format!("{size}MB")).collect();
        let sandbox = site(&machine, &amounts);
        run(&sandbox, "--cost ideal --shape 1x2");
        let mut rows = sandbox.rows("out/jobs.csv");
        rows.sort_by_key(|row| number(row, "job_id") as u64);
        // The jobs are dealt to the two nodes by turns.
        let mut nodes = [(0.0, 0); 2];
        let start = |(id, &size): (usize, &u64)| {
            let (wave, used) = &mut nodes[id % 2];
            if *used + size > installed {
                (*wave, *used) = (*wave + 100.0, 0);
            }
            *used += size;
            *wave
        };
        let expected: Vec<f64> = asked.iter().enumerate().map(start).collect();
        assert_eq!(numbers(&rows, "starting_time"), expected, "{asked:?}");
    }
}

#[test]
fn a_definition_may_list_fractions_of_a_gigabyte() {
    let class =
        |count: u64, size: &str| format!("[[class]]\ncount = {count}\nruntime = 100\n{size}\n");
    let of = |definition: String| {
        let node = "{type: node, count: 1, with: [{type: slot, count: 1, label: a, \
                    with: [{type: core, count: 1}, {type: memory, count: 12}]}]}";
        let sandbox = Sandbox::new().with("m", TWO_NODES).with("w", definition);
        makespan(&sandbox.with("j.yaml", jobspec(node)), "--shape 1x2")
    };
    let (half, whole) = ("cores = 1\nmemory = 1.5", "cores = 1\nmemory = 12");
    assert_eq!(of(class(32, half)), 100.0);
    assert_eq!(of(class(33, half)), 200.0);
    assert_eq!(of(class(16, half) + &class(2, whole)), 100.0);
    assert_eq!(of(class(17, half) + &class(2, whole)), 200.0);
    assert_eq!(of(class(1, half) + &class(4, "jobspec = 'j.yaml'")), 200.0);
}

#[test]
fn charges_do_not_depend_on_the_grain() {
    for shape in ["1", "1x2", "1x4"] {
        let [coarse, fine] = ["1024MB", "100MB"].map(|amount| {
            let sandbox = site(TWO_NODES, &[amount; 20]);
            let row = run(&sandbox, &format!("--shape {shape} --match-policy low"));
            (row["makespan_s"].clone(), row["vertices_modelled"].clone())
        });
        assert_eq!(coarse, fine, "{shape}");
    }
}

#[test]
fn memory_is_reported_in_gigabytes_at_any_grain() {
    let sandbox = site(TWO_NODES, &["1536MB", "25.5"]);
    run(&sandbox, "--cost ideal --shape 1x2");
    let memory = sandbox.column("out/instances.csv", "memory");
    assert_eq!(memory, ["48", "24", "24"]);
    let reasons = sandbox.column("out/jobs.csv", "reason").concat();
    assert!(reasons.contains("24 of 25.5, short by 1.5"), "{reasons}");
    (sandbox.run("workload gen w --machine m"))
        .exits(0)
        .prints(&[",1.5,", ",25.5,"]);
}

#[test]
fn a_machine_too_large_for_an_exact_grain_carries_fractions() {
    // Only the first node takes jobs, and the second uses up the budget of vertices.
    let machine = "NodeName=a CPUs=32 RealMemory=65536\nNodeName=b CPUs=1 RealMemory=1048576\n\
                   PartitionName=a Nodes=a Default=YES\nPartitionName=b Nodes=b\n";
    for (last, expected) in [("2630MB", 100.0), ("2640MB", 200.0)] {
        let amounts = [&["2621MB"; 24][..], &[last]].concat();
        assert_eq!(makespan(&site(machine, &amounts), ""), expected, "{last}");
    }
}
