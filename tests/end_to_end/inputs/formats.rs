//! Every release must open the samples in `tests/data/formats`, and refuse files from a later one.

use hiersim::{Results, RunFile};
use serde_json::{Value, json};

use super::{LENIENT, simulated_jobs};
use crate::harness::Sandbox;

const MIXED: &str = "these results are of different releases";

/// With the files of one release at the top, and its `folders` of results.
fn with_release(release: &str, folders: &[&str]) -> Sandbox {
    let top = Sandbox::new().with_data(&format!("formats/{release}"), "");
    folders.iter().fold(top, |sandbox, folder| {
        sandbox.with_data(&format!("formats/{release}/{folder}"), folder)
    })
}

/// Every cell of the table `old` is in `new`, under the same heading.
#[track_caller]
fn assert_kept(sandbox: &Sandbox, old: &str, new: &str) {
    let (old, new) = (sandbox.rows(old), sandbox.rows(new));
    assert_eq!(old.len(), new.len());
    for (old, new) in old.iter().zip(new) {
        for (column, cell) in old {
            assert_eq!(&new[column], cell, "{column}");
        }
    }
}

#[test]
fn a_study_of_version_1_runs_with_its_workload_hierarchy_and_profile() {
    let sandbox = Sandbox::with_samples();
    sandbox
        .run("sweep study.toml --no-report --out out")
        .exits(0);
    let columns = "workload shape queue_policy cost seed completed makespan_s";
    let expected = ["fcfs", "easy"]
        .map(|policy| format!("workload,hierarchy,{policy},profile,3,12,59.894365503"));
    assert_eq!(sandbox.column("out/runs.csv", columns), expected);
}

#[test]
fn a_hierarchy_of_version_1_is_the_same_in_yaml_and_in_toml() {
    let sandbox = Sandbox::with_samples();
    let [yaml, toml] = ["yaml", "toml"].map(|kind| {
        simulated_jobs(
            &sandbox,
            &format!("--machine node:4/core:4 --njobs 9 --shape hierarchy.{kind}"),
        )
    });
    assert_eq!(yaml, toml);
    assert_eq!(sandbox.read("out/instances.csv").lines().count(), 1 + 4);
}

#[test]
fn a_baseline_of_version_1_is_compared() {
    let printed = Sandbox::with_samples()
        .run(&format!("check --baseline baseline.json {LENIENT}"))
        .exits(0)
        .out;
    assert!(
        printed.contains("0 of 2 cases of the study study.toml"),
        "{printed}"
    );
}

#[test]
fn a_newer_version_is_named_before_any_key_that_it_brought() {
    let toml = "format_version = 2\nentrypoint = \"top\"\nnovelty = 1\n";
    for (command, text) in [
        ("sweep", toml),
        ("run --workload", toml),
        ("run --cost", toml),
        ("run --shape", toml),
        ("run --shape", "novelty: 1\nformat_version: 2\n"),
        ("check --baseline", r#"{"cases": 1, "format_version": 2}"#),
    ] {
        let sandbox = Sandbox::with_samples();
        sandbox.write("newer.txt", text);
        let refusal = "newer.txt: format_version 2 is newer than this hiersim";
        sandbox
            .run_capped(&format!("{command} newer.txt"))
            .refuses(&[refusal]);
    }
}

#[test]
fn a_sweep_of_the_first_release_keeps_its_cells_and_its_jobs() {
    let sandbox = with_release("01227e2", &["sweep"]);
    let merged = sandbox.json("merge sweep --out again --no-report");
    for table in ["runs.csv", "timing.csv"] {
        assert_kept(
            &sandbox,
            &format!("sweep/{table}"),
            &format!("again/{table}"),
        );
    }
    let best = &merged["rankings"][0]["entrants"][0];
    assert_eq!([&best["shape"], &best["limited_by"]], ["1", "arrivals"]);
    assert_eq!(best["p95_wait_s"], Value::Null);

    sandbox.run("report sweep").exits(0);
    assert!(sandbox.path("sweep/charts/waits.png").exists());
    // Each lane of a core became a part of its job's bar.
    let job = json!([
        "2",
        "root.1",
        0.92664257,
        1099.570491108,
        [[464, 510]],
        "",
        0
    ]);
    assert!(sandbox.read("sweep/report.html").contains(&job.to_string()));
}

#[test]
fn a_run_and_a_sweep_of_the_second_release_are_drawn() {
    let sandbox = with_release("272bbef", &["run", "sweep"]);
    for (folder, charts) in [
        ("run", ["core-time", "utilization"]),
        ("sweep", ["groups", "waits"]),
    ] {
        sandbox.run(&format!("report {folder}")).exits(0);
        for chart in charts {
            assert!(
                sandbox
                    .path(&format!("{folder}/charts/{chart}.svg"))
                    .exists()
            );
        }
        let page = sandbox.read(&format!("{folder}/report.html"));
        assert!(page.contains("flux-v1") && !page.contains(MIXED));
        for makespan in sandbox.column(&format!("{folder}/runs.csv"), "makespan_s") {
            assert!(page.contains(&format!(r#""makespan_s":{makespan}"#)));
        }
    }
}

#[test]
fn shards_of_the_second_release_merge_into_what_they_did() {
    let sandbox = with_release("272bbef", &["shard-0", "shard-1", "sweep"]);
    let merged = sandbox.json("merge shard-0 shard-1 --out all --no-report");
    let earlier = sandbox.read_json("rankings.json");
    for path in [
        "/0/entrants/0",
        "/0/entrants/1",
        "/1/entrants/0",
        "/1/entrants/1",
    ] {
        let now = merged["rankings"].pointer(path).unwrap();
        for (key, value) in earlier.pointer(path).unwrap().as_object().unwrap() {
            assert_eq!(&now[key], value, "{path}/{key}");
        }
    }
    assert_eq!(merged["warnings"], json!([]));
    assert_kept(&sandbox, "sweep/runs.csv", "all/runs.csv");
    assert_eq!(
        sandbox.column("all/runs.csv", "shape depth")[..2],
        ["1,0", "hierarchy,"]
    );
    assert_eq!(
        sandbox.read("all/groups.csv"),
        sandbox.read("sweep/groups.csv")
    );
}

const TABLES: [&str; 4] = ["jobs.csv", "decisions.csv", "instances.csv", "profiles.csv"];
const OLD_TRACE: &str = r#"{"traceEvents":[
{"ph":"M","pid":1,"tid":1,"name":"process_name","args":{"name":"instance 0.10"}},
{"ph":"X","pid":1,"tid":1,"name":"job instance 0.1","ts":0,"dur":1,"args":{}}
]}
"#;

/// Gives `folder` the tables of the sample run, and a trace.
fn with_old_files(sandbox: Sandbox, folder: &str) -> Sandbox {
    std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    for table in TABLES {
        let old = sandbox.read(&format!("run/{table}"));
        sandbox.write(&format!("{folder}/{table}"), old);
    }
    sandbox.with(&format!("{folder}/trace.json"), OLD_TRACE)
}

/// `folder` has what `with_old_files` gave to `old`, with new names and no other change.
#[track_caller]
fn assert_renamed(sandbox: &Sandbox, folder: &str) {
    for table in TABLES {
        let mut expected = sandbox.rows(&format!("old/{table}"));
        for (column, cell) in expected.iter_mut().flatten() {
            if ["instance", "parent"].contains(&&**column) || cell.starts_with("instance-") {
                *cell = cell.replacen('0', "root", 1);
            }
        }
        assert_eq!(sandbox.rows(&format!("{folder}/{table}")), expected);
    }
    let trace = sandbox.read(&format!("{folder}/trace.json"));
    assert_eq!(trace, OLD_TRACE.replace("0.10", "root.10"));
}

#[test]
fn old_names_of_instances_are_replaced_in_all_that_is_drawn_merged_resumed_or_saved() {
    let mut sandbox = with_release("272bbef", &["run", "shard-0", "shard-1", "sweep"]);
    for folder in ["old", "run", "shard-1/runs/3", "sweep/runs/3"] {
        sandbox = with_old_files(sandbox, folder);
    }
    let loaded = Results::load(sandbox.path("run")).unwrap();
    let instances = loaded.file(0, RunFile::Instances).unwrap().unwrap();
    loaded.save(sandbox.path("saved")).unwrap();
    assert_renamed(&sandbox, "saved");
    assert_eq!(*instances, *sandbox.read("saved/instances.csv").as_bytes());

    sandbox.run("report run").exits(0).says(&["5 of its files"]);
    assert_renamed(&sandbox, "run");
    assert_eq!(sandbox.run("report run").exits(0).messages, "");
    assert_renamed(&sandbox, "run");

    (sandbox.run("merge shard-0 shard-1 --out all --no-report")).exits(0);
    assert_renamed(&sandbox, "all/runs/3");
    (sandbox.run("sweep study.toml --no-report --out sweep --resume")).exits(0);
    assert_renamed(&sandbox, "sweep/runs/3");
    for file in ["run/report.html", "all/runs.jsonl", "sweep/runs.jsonl"] {
        let text = sandbox.read(file);
        assert!(text.contains(r#""root.1""#), "{file}");
        assert!(!text.contains(r#""0.1""#), "{file}");
    }
}

#[test]
fn an_unfinished_sweep_of_the_second_release_is_resumed_with_new_names() {
    let sandbox = with_old_files(with_release("272bbef", &["run", "sweep"]), "old");
    let fingerprint = sandbox.read_json("sweep/manifest.json")["fingerprint"].take();
    let begun = format!("cut/unfinished-{}", &fingerprint.as_str().unwrap()[..12]);
    let sandbox = sandbox.with_data("formats/272bbef/sweep", &begun);
    let sandbox = with_old_files(sandbox, &format!("{begun}/runs/3"));
    (sandbox.run("sweep study.toml --no-report --out cut --resume")).exits(0);
    assert_renamed(&sandbox, "cut/runs/3");
}

#[test]
fn a_sweep_that_mixes_two_releases_says_so() {
    let sandbox = with_release("272bbef", &["shard-0", "sweep"]);
    let sweep = "sweep study.toml --no-report";
    sandbox.write("before.csv", sandbox.read("sweep/runs.csv"));
    let resume = format!("{sweep} --out sweep --resume");
    assert!(!sandbox.run(&resume).exits(0).messages.contains(MIXED));
    assert_kept(&sandbox, "before.csv", "sweep/runs.csv");

    let journal = sandbox.read("sweep/runs.jsonl");
    sandbox.write("sweep/runs.jsonl", journal.split_once('\n').unwrap().1);
    sandbox
        .run(&resume)
        .exits(0)
        .says(&[MIXED, "3 of the 4 runs", "--force"]);
    assert!(sandbox.read("sweep/manifest.json").contains(MIXED));

    sandbox
        .run(&format!("{sweep} --shard 1/2 --out shard-1"))
        .exits(0);
    let merge = sandbox.run("merge shard-0 shard-1 --out all --no-report");
    let said = merge.exits(0).says(&["2 of the 4 runs"]).messages;
    assert_eq!(said.matches(MIXED).count(), 1);
}

#[test]
fn files_that_name_a_retired_cost_give_what_they_gave() {
    let sandbox = with_release("272bbef", &["sweep"]);
    sandbox
        .run("sweep study.toml --no-report --out now")
        .exits(0);
    let columns = "cost shape makespan_s total_s mean_wait_s ingest_core_s launch_core_s";
    assert_eq!(
        sandbox.column("now/runs.csv", columns),
        sandbox.column("sweep/runs.csv", columns)
    );
    sandbox
        .run("check --baseline baseline-flux-v1.json")
        .exits(0);
    sandbox
        .run("check --baseline baseline.json")
        .exits(0)
        .prints(&["0 of 4 cases"]);
}

#[test]
fn flux_in_a_baseline_of_the_first_release_keeps_its_meaning() {
    let sandbox = with_release("272bbef", &[]);
    for flag in [None, Some(json!(["flux"]))] {
        let mut baseline = sandbox.read_json("baseline-flux-v1.json");
        for (object, key) in [
            ("", "flux_presets_version"),
            ("/subject/flags", "cost"),
            ("/cases/0/settings", "cost"),
        ] {
            let fields = baseline.pointer_mut(object).unwrap().as_object_mut();
            fields.unwrap().shift_remove(key).unwrap();
        }
        if let Some(flag) = flag {
            baseline["subject"]["flags"]["cost"] = flag;
        }
        sandbox.write("first.json", baseline.to_string());
        sandbox.run("check --baseline first.json").exits(0);
        sandbox
            .run("check --baseline first.json --cost flux")
            .exits(1)
            .prints(&["cost was flux-v1, and is now flux"]);
    }
}

#[test]
fn a_retired_cost_is_refused_as_a_flag() {
    let sandbox = with_release("272bbef", &[]);
    for command in [
        "run --cost flux-v1",
        "sweep --cost ideal,flux:flux-mock-v1",
        "advise --cost flux-v1",
        "check --save new.json --cost flux-v1",
        "calibrate trace.csv --out new.toml --from flux-v1",
    ] {
        sandbox
            .run(command)
            .refuses(&["is no longer a cost preset", "topologies/costs/retired/"]);
    }
}

#[test]
fn a_campaign_trace_of_the_second_release_is_fitted_and_replayed() {
    let sandbox = with_release("272bbef", &[]);
    sandbox.run("calibrate trace.csv --out site.toml").exits(0);
    let replay = |profile: &str| {
        sandbox.simulate(&format!(
            "--machine node:2/core:6 --workload trace.csv --cost {profile}"
        ))
    };
    let (then, now) = (replay("calibrated.toml"), replay("site.toml"));
    assert_eq!(then["completed"], "24");
    assert_eq!(then["total_s"], now["total_s"]);
}
