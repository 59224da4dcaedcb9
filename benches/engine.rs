//! Whole simulations: through the library, and through the command for what only it can set.

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use hiersim::{Machine, Shape, Simulation, Workload};

/// Names the KTH-SP2 log of the Parallel Workloads Archive, which is not ours to ship.
const KTH_VARIABLE: &str = "HIERSIM_KTH";

/// The name, the machine, the shape, and the number of one-core jobs of 5 s.
const TREES: [(&str, &str, &str, u64); 3] = [
    ("100000-jobs", "node:32/core:36", "1x32x36", 100_000),
    ("1000000-jobs", "node:32/core:36", "1x32x36", 1_000_000),
    ("1572864-jobs", "node:98304/core:16", "1x96x1024", 1_572_864),
];

fn equal_jobs(folder: &Path, jobs: u64) -> Workload {
    let path = folder.join(format!("{jobs}.toml"));
    fs::write(
        &path,
        format!("njobs = {jobs}\n[[class]]\ncores = 1\nruntime = \"5s\"\n"),
    )
    .unwrap();
    Workload::load(path.to_str().unwrap()).unwrap()
}

/// Under the `flux` costs, from building the machine to the summary.
fn trees(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let mut group = criterion.benchmark_group("engine/tree");
    group.sampling_mode(SamplingMode::Flat);
    for (name, machine, shape, jobs) in TREES {
        let workload = equal_jobs(folder.path(), jobs);
        group.throughput(Throughput::Elements(jobs));
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let machine = Arc::new(Machine::load(machine).unwrap());
                let simulation = Simulation::new(machine, workload.clone());
                let summary = simulation.shape(Shape::load(shape).unwrap()).run().unwrap();
                assert_eq!(summary.completed, jobs);
            })
        });
    }
}

/// Whole processes, with their files.
fn commands(criterion: &mut Criterion) {
    let million = "--machine node:32/core:36 --shape 1x32x36 --njobs 1000000 --runtime 5s";
    let kth = "--machine node:100/core:1 --cost ideal --queue-policy easy --queue-depth all \
               --reservations floating";
    let mut runs = vec![
        (
            "1000000-jobs-summary",
            "throughput".into(),
            million,
            "summary",
        ),
        (
            "1000000-jobs-decisions",
            "throughput".into(),
            million,
            "decisions",
        ),
    ];
    match env::var_os(KTH_VARIABLE) {
        Some(log) => runs.push(("kth-floating-easy", log, kth, "summary")),
        None => eprintln!("Set {KTH_VARIABLE} to the path of the KTH-SP2 log to time it too."),
    }
    let folder = tempfile::tempdir().unwrap();
    let mut group = criterion.benchmark_group("engine/command");
    group.sampling_mode(SamplingMode::Flat);
    for (name, workload, settings, detail) in runs {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hiersim"));
        command.args(["run", "--no-report", "--force", "--record", detail]);
        command
            .args(settings.split_whitespace())
            .arg("--workload")
            .arg(workload);
        command
            .arg("--out")
            .arg(folder.path().join(name))
            .stdout(Stdio::null());
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let output = command.output().unwrap();
                assert!(
                    output.status.success(),
                    "{}",
                    String::from_utf8_lossy(&output.stderr)
                );
            })
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(5));
    targets = trees, commands
}
criterion_main!(benches);
