//! `hiersim measure`, and `calibrate` on what it and flux-schedbench recorded on real Flux.

use crate::harness::{Outcome, Sandbox, number};

fn with_recordings() -> Sandbox {
    Sandbox::new().with_data("measurements", "")
}

#[test]
fn a_recorded_measurement_predicts_three_other_real_runs() {
    let sandbox = with_recordings();
    sandbox
        .run("calibrate flux-measurements.csv --out site.toml")
        .exits(0);
    let others = sandbox.rows("other-runs.csv");
    assert_eq!(others.len(), 3);
    for real in others {
        let mut arguments = "--cost site.toml --machine node:2/core:2 --host-cores 2".to_owned();
        for (flag, column) in [
            ("shape", "shape"),
            ("client", "client"),
            ("njobs", "jobs"),
            ("nodes-per-job", "nodes_per_job"),
            ("cores-per-job", "cores_per_job"),
            ("runtime", "job_seconds"),
        ] {
            arguments += &format!(" --{flag} {}", real[column]);
        }
        let ratio =
            number(&sandbox.simulate(&arguments), "makespan_s") / number(&real, "makespan_s");
        assert!((0.8..=1.2).contains(&ratio), "{arguments}: {ratio}");
    }
}

#[test]
fn the_script_writes_the_columns_that_were_recorded_and_calibrate_reads_them_all() {
    let sandbox = with_recordings();
    sandbox.run("measure --nodes 3 --out measure.sh").exits(0);
    sandbox
        .run("measure --out measure.sh")
        .refuses(&["already exists"]);
    let script = sandbox.read("measure.sh");
    assert!(script.starts_with("#!/bin/sh\n") && script.contains("\n# flux: --nodes=3 "));
    let joined = script.replace("\"\n    \"", "");
    let table = sandbox.read("flux-measurements.csv");
    let (header, rows) = table.split_once('\n').unwrap();
    // The recording was made before the script had these two.
    let header = format!("{header},other_load,quiet");
    assert!(joined.contains(&format!("\"{header}\"")));
    let table = format!("{header}\n{}", rows.replace('\n', ",0.02,1\n"));
    let sandbox = sandbox.with("flux-measurements.csv", table);
    let outcome = sandbox.run("calibrate flux-measurements.csv --only cost_scale --out site.toml");
    assert!(!outcome.exits(0).messages.contains("ignored"));
}

#[test]
#[ignore = "needs a real Flux on the PATH, and takes two minutes"]
fn real_flux_runs_the_script_and_calibrate_fits_what_it_leaves() {
    let sandbox = Sandbox::new();
    sandbox.run("measure --out measure.sh").exits(0);
    let mut flux = sandbox.program("flux", "start --test-size=2 -Stbon.interface-hint=lo sh -c");
    Outcome::of(flux.arg("flux job attach $(flux batch measure.sh measured.csv 1)")).exits(0);
    sandbox
        .run("calibrate measured.csv --out site.toml")
        .exits(0)
        .prints(&["cost_scale"]);
}

#[test]
fn the_results_of_schedbench_give_a_profile_that_repeats_its_rate() {
    let sandbox = with_recordings();
    let command = "calibrate schedbench-results.json --only cost_scale --force --out site.toml";
    sandbox.run(command).exits(0).says(&["1 of 2 runs used"]);
    // It took 5.65 s for 200 mock jobs, on a host that was busy with other work.
    let same = "--machine node:4/core:64 --brokers per-instance --njobs 200 --runtime 1ms";
    sandbox.run(&format!("{command} --mock")).exits(0);
    let makespan = number(
        &sandbox.simulate(&format!("{same} --cost site.toml")),
        "makespan_s",
    );
    assert!((5.0..6.2).contains(&makespan), "{makespan}");

    sandbox
        .run(&format!("{command} --where scheduler=sched-simple"))
        .refuses(&["0 of 2 runs"]);
    sandbox
        .run(&format!("{command} --where schedular=x"))
        .refuses(&["`scheduler`?"]);
    sandbox
        .run(&format!("{command} --only cost_scal"))
        .refuses(&["`cost_scale`?"]);
    let mut results = sandbox.read_json("schedbench-results.json");
    let runs = results["runs"].as_array_mut().unwrap();
    for mut run in runs.clone() {
        run["scheduler"]["name"] = "sched-simple".into();
        runs.push(run);
    }
    let sandbox = sandbox.with("mixed.json", results.to_string());
    let mixed = command.replace("schedbench-results", "mixed");
    sandbox.run(&mixed).refuses(&["several systems", "--where"]);
    sandbox
        .run(&format!("{mixed} --where scheduler=sched-simple"))
        .exits(0);
    let damaged = sandbox
        .read("schedbench-results.json")
        .replace("\"nodes\": 4", "\"nodes\": -4");
    let sandbox = sandbox.with("schedbench-results.json", damaged);
    sandbox.run(command).refuses(&["run 1", "resources.nodes"]);
}

#[test]
fn the_default_profile_has_the_ceilings_that_threads_imply() {
    let sandbox = Sandbox::new();
    let rate = |more: &str| {
        let run = sandbox.simulate(&format!("--machine node:32/core:36 --runtime 0 {more}"));
        number(&run, "throughput_jobs_per_s")
    };
    assert!((300.0..400.0).contains(&rate("--njobs 4000")));
    assert!((600.0..800.0).contains(&rate("--njobs 4000 --cost flux-mock")));
    assert!((150.0..200.0).contains(&rate("--njobs 4000 --cost-scale 2")));
    assert!((6.0..8.0).contains(&rate("--njobs 100 --client loop")));
}

#[test]
fn a_job_is_spread_evenly_over_its_nodes_or_refused() {
    let sandbox = Sandbox::new();
    // Four jobs fill four nodes of two cores, and the fifth waits.
    let five = "--machine node:4/core:2 --cost ideal --njobs 5 --runtime 10";
    assert_eq!(
        number(
            &sandbox.simulate(&format!("{five} --nodes-per-job 2")),
            "makespan_s"
        ),
        20.0
    );
    let whole = sandbox.simulate(&format!("{five} --nodes-per-job 4 --cores-per-job 8"));
    assert_eq!(number(&whole, "makespan_s"), 50.0);
    sandbox
        .run("run --nodes-per-job 2 --cores-per-job 3")
        .refuses(&["not a multiple"]);
    for scale in ["0", "nan", "1e9"] {
        sandbox
            .run(&format!("run --cost-scale {scale}"))
            .refuses(&["`cost_scale`"]);
    }
}
