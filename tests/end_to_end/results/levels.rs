//! `levels.csv` sums up `decisions.csv`.

use std::collections::BTreeMap;

use hiersim::Results;

use crate::harness::{Row, Sandbox, number, numbers};

const MIXED: &str = "--machine node:8/core:4 --workload mixed --njobs 150";

/// By level and outcome.
fn decisions(sandbox: &Sandbox) -> BTreeMap<(usize, String), Vec<Row>> {
    let mut found: BTreeMap<_, Vec<Row>> = BTreeMap::new();
    for row in sandbox.rows("out/decisions.csv") {
        let key = (row["instance"].matches('.').count(), row["outcome"].clone());
        found.entry(key).or_default().push(row);
    }
    found
}

#[test]
fn each_row_sums_up_its_decisions() {
    let sandbox = Sandbox::new().with(
        "random.toml",
        "[schedule]\ncpu = { distribution = 'exponential', mean = 0.01 }\n",
    );
    let mut outcomes = Vec::new();
    for settings in [
        "--shape 1 --cost ideal",
        "--shape 1x2x2 --queue-policy easy",
        "--shape 1x3x2 --cost random.toml --deadline 2h",
        "--shape 1x4 --wide-jobs shrink --resize on-demand",
    ] {
        sandbox.simulate(&format!("{MIXED} {settings}"));
        let (levels, decisions) = (sandbox.rows("out/levels.csv"), decisions(&sandbox));
        let instances = numbers(&sandbox.rows("out/instances.csv"), "level");
        assert_eq!(levels.len(), decisions.len(), "{settings}");
        for row in &levels {
            let level = number(row, "level");
            let own = &decisions[&(level as usize, row["outcome"].clone())];
            let mut times = numbers(own, "charged_s");
            times.sort_by(f64::total_cmp);
            let (count, total) = (times.len() as f64, times.iter().sum::<f64>());
            let peers = instances.iter().filter(|&&each| each == level).count();
            let vertices = numbers(own, "vertices_modelled").iter().sum();
            for (column, expected) in [
                ("instances", peers as f64),
                ("decisions", count),
                ("vertices_modelled", vertices),
                ("charged_total_s", total),
                ("charged_mean_s", total / count),
                ("charged_max_s", times[times.len() - 1]),
            ] {
                let error = (number(row, column) - expected).abs();
                assert!(error < 2e-9, "{column} is not {expected} in {row:?}");
            }
            for percent in [5, 25, 50, 75, 95, 99] {
                let exact = times[(count * f64::from(percent) / 100.0).ceil() as usize - 1];
                let error = (number(row, &format!("charged_p{percent:02}_s")) - exact).abs();
                assert!(error <= 0.006 * exact, "{percent}: {exact} in {row:?}");
            }
            outcomes.push(row["outcome"].clone());
        }
    }
    outcomes.sort();
    outcomes.dedup();
    assert_eq!(outcomes, ["allocated", "busy", "released", "reserved"]);
}

#[test]
fn the_curve_of_a_level_has_the_means_of_its_decisions() {
    let sandbox = Sandbox::new();
    // The second has more instances than keep a curve of their own.
    for settings in [
        &format!("{MIXED} --shape 1x2x2 --queue-policy easy"),
        "--machine node:70/core:64 --shape 1x70x64 --njobs 4500",
    ] {
        sandbox.simulate(settings);
        let results = Results::load(sandbox.path("out")).unwrap();
        let curves = results.finished[0].charges.as_ref().unwrap();
        let submissions = numbers(&sandbox.rows("out/jobs.csv"), "submission_time");
        let origin = submissions.into_iter().fold(f64::MAX, f64::min);
        let mut expected: BTreeMap<(usize, bool, u32), Vec<f64>> = BTreeMap::new();
        for ((level, outcome), rows) in decisions(&sandbox) {
            for row in rows {
                let step = (number(&row, "time_s") - origin) / curves.step_s;
                let key = (level, outcome != "allocated", step as u32);
                let charged = number(&row, "charged_s");
                expected.entry(key).or_default().push(charged);
            }
        }
        for (level, both) in curves.levels.iter().enumerate() {
            for (failed, steps) in [false, true].into_iter().zip(both) {
                for &(step, count, mean) in steps {
                    let times = expected.remove(&(level, failed, step)).unwrap();
                    let total = f64::from(mean) * count as f64;
                    assert!(step < 64 && count == times.len() as u64);
                    assert!((total / times.iter().sum::<f64>() - 1.0).abs() < 1e-5);
                }
            }
        }
        assert!(expected.is_empty(), "{expected:?}");
    }
}

#[test]
fn it_is_the_same_whatever_is_recorded_and_however_the_sweep_is_split() {
    let sandbox = Sandbox::new();
    let sweep = format!("sweep {MIXED} --shape 1,1x2,1x2x2 --no-report");
    for command in [
        format!("{sweep} --record summary --out summary"),
        format!("{sweep} --record decisions --window 1s/1h --out windows"),
        format!("{sweep} --shard 0/2 --out even"),
        format!("{sweep} --shard 1/2 --out odd"),
        "merge odd even --no-report --out merged".to_owned(),
        format!("{sweep} --out resumed"),
    ] {
        sandbox.run(&command).exits(0);
    }
    let journal = sandbox.read("resumed/runs.jsonl");
    let first = journal.split_inclusive('\n').next().unwrap();
    sandbox.write("resumed/runs.jsonl", first);
    let resume = format!("{sweep} --out resumed --resume");
    sandbox.run(&resume).exits(0);

    let mut runs = sandbox.column("summary/levels.csv", "run");
    runs.dedup();
    assert_eq!(runs, ["0", "1", "2"]);
    for folder in ["windows", "merged", "resumed"] {
        let levels = sandbox.read(&format!("{folder}/levels.csv"));
        assert_eq!(levels, sandbox.read("summary/levels.csv"), "{folder}");
    }
}
