//! A results folder opens anywhere, and in later versions.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::Stdio,
};

use super::workspace::{Printed, SMALL, Workspace};

/// As version 1 of the format was written. It must never be regenerated.
const SAMPLE: &str = "tests/data/formats/results-1";

fn with_sample() -> Workspace {
    let here = Workspace::new();
    fs::create_dir(here.path("sample")).unwrap();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(SAMPLE)).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), here.path("sample").join(entry.file_name())).unwrap();
    }
    here
}

#[test]
fn a_moved_folder_is_redrawn_without_its_inputs() {
    let here = Workspace::new();
    here.expect(
        0,
        "sweep --machine node:2/core:2 --njobs 20 --cost costs.toml --out a/b",
    );
    let before = here.snapshot("a/b");
    fs::rename(here.path("a/b"), here.path("moved")).unwrap();
    fs::remove_dir_all(here.path("moved/charts")).unwrap();
    for gone in ["moved/report.html", "costs.toml"] {
        fs::remove_file(here.path(gone)).unwrap();
    }
    here.expect(0, "report moved");
    assert!(here.snapshot("moved") == before);
}

#[test]
fn a_folder_of_format_1_still_opens() {
    let here = with_sample();
    here.expect(0, "report sample");
    let page = here.read("sample/report.html");
    assert!(page.contains("A sample of format 1") && page.contains(r#""lanes":[{"#));
    assert!(here.path("sample/charts/waits.png").exists());
    here.expect(0, "merge sample --out again --no-report");
    assert_eq!(here.read("sample/runs.csv"), here.read("again/runs.csv"));
}

#[test]
fn a_newer_or_damaged_folder_is_refused() {
    let here = with_sample();
    let manifest = here.read("sample/manifest.json");
    for (text, phrase) in [
        (r#"{"format_version": 2}"#, "format_version 2 is newer"),
        (&manifest[..100], "not a manifest of hiersim"),
        (&manifest.replace(r#""count": 1"#, r#""count": 0"#), "shard"),
    ] {
        here.write("sample/manifest.json", text);
        for arguments in ["report sample", "merge sample --out all"] {
            here.expect(2, arguments)
                .says("manifest.json: ")
                .says(phrase);
        }
    }
}

#[test]
fn results_are_replaced_only_by_force_and_other_files_stay() {
    let here = Workspace::new();
    here.expect(0, &format!("run {SMALL} --out out"));
    here.write("out/notes.txt", "mine");
    here.expect(2, &format!("sweep {SMALL} --out out"))
        .says("--force");
    here.expect(0, &format!("sweep {SMALL} --out out --force"));
    let expected = [
        "manifest.json",
        "notes.txt",
        "runs.csv",
        "runs.jsonl",
        "timing.csv",
    ];
    assert_eq!(here.names("out"), expected);
}

#[test]
fn every_file_and_column_is_documented() {
    let here = Workspace::new();
    here.expect(
        0,
        "run --machine wired --workload power-hungry --njobs 5 --trace --out out",
    );
    let page = include_str!("../../../docs/output.md");
    let mut words = here.names("out");
    words.retain(|name| name.contains('.') && !name.starts_with("charts"));
    for table in words.clone().iter().filter(|name| name.ends_with(".csv")) {
        words.extend(here.rows(&format!("out/{table}")).remove(0).into_keys());
    }
    let manifest: serde_json::Map<_, _> =
        serde_json::from_str(&here.read("out/manifest.json")).unwrap();
    words.extend(manifest.keys().cloned());
    words.retain(|word| !page.contains(&format!("`{word}`")));
    assert_eq!(words, [""; 0]);
}

#[test]
fn no_spelling_of_a_path_lets_a_command_replace_its_input() {
    let here = Workspace::new();
    here.expect(0, &format!("run {SMALL} --out out"));
    here.expect(0, "workload gen throughput --njobs 3 -o trace.csv");
    here.expect(0, "grug gen node:1/core:2 -o machine.graphml");
    here.write("job.yaml", "resources: [{type: core, count: 1}]");
    here.write("commands", "match allocate job.yaml\n");
    std::os::unix::fs::symlink("out", here.path("link")).unwrap();
    fs::hard_link(here.path("trace.csv"), here.path("twin.csv")).unwrap();
    let before = here.snapshot("");
    for arguments in [
        "run --workload out/jobs.csv --out ./out/../out --force",
        "sweep --workload link/jobs.csv --shape 1 --out out --force",
        "merge out/../sweep --out sweep --force",
        "workload gen trace.csv -o twin.csv --force",
        "grug gen machine.graphml -o ./machine.graphml --force",
        "advise --njobs 2 --shape 1 --cost costs.toml --script costs.toml --force",
        "check --njobs 2 --shape 1 --cost costs.toml --save costs.toml --force",
        "query -L machine.graphml -t machine.graphml",
        "query -L machine.graphml -g graphml -o machine",
        "query -L machine.graphml -t commands",
        "query -L machine.graphml -t job.yaml",
    ] {
        let is_merge = arguments.starts_with("merge");
        if is_merge {
            here.expect(0, &format!("sweep {SMALL} --out sweep"));
        }
        let mut command = here.command(arguments);
        command.stdin(fs::File::open(here.path("commands")).unwrap());
        Printed::by(&mut command, 2).says("is an input");
        if is_merge {
            fs::remove_dir_all(here.path("sweep")).unwrap();
        }
        assert!(here.snapshot("") == before, "{arguments}");
    }
}

#[test]
fn force_replaces_only_what_hiersim_wrote() {
    let here = Workspace::new();
    here.expect(0, "sweep --njobs 4 --shape 1,1x2 --record jobs --out out");
    let own = [
        "charts/mine.svg",
        "charts/mine.png",
        "runs/0/notes.txt",
        "pools.csv",
        "jobs.csv",
    ];
    own.iter()
        .for_each(|name| here.write(&format!("out/{name}"), "mine"));
    here.expect(0, &format!("sweep {SMALL} --out out --force"));
    for gone in [
        "runs/1",
        "runs/0/jobs.csv",
        "report.html",
        "charts/makespan.png",
    ] {
        assert!(!here.path("out").join(gone).exists(), "{gone}");
    }
    let before = here.snapshot("out");
    here.expect(2, &format!("run {SMALL} --out out --force"))
        .says("hiersim did not write it");
    assert!(here.snapshot("out") == before);
    own.iter()
        .for_each(|name| assert_eq!(here.read(&format!("out/{name}")), "mine"));
}

#[test]
fn a_second_command_is_kept_out_of_a_folder() {
    let here = Workspace::new();
    // Its log is a pipe that is not yet read to the end, so it cannot finish.
    let mut first = here.command("run --njobs 5000 --no-report --out out");
    first
        .env("HIERSIM_LOG", "trace")
        .env("HIERSIM_LOG_TO", "/dev/stdout");
    let mut first = first.stdout(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(first.stdout.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("job 9 ")));
    for second in [
        "run --njobs 5",
        "run --njobs 5 --force",
        "sweep --njobs 5 --resume",
        "milestone --quick",
    ] {
        here.expect(1, &format!("{second} --out ./out/"))
            .says("another hiersim is writing there");
    }
    log.for_each(drop);
    assert!(first.wait().unwrap().success());
    assert_eq!(here.column("out/runs.csv", "jobs"), ["5000"]);
    assert!(!here.names("out").iter().any(|name| name.starts_with('.')));
}

#[test]
fn an_array_beyond_slurms_default_size_is_warned_of() {
    let here = Workspace::new();
    let emit = |rest| {
        here.expect(
            0,
            &format!("sweep {SMALL} --shape 1 --seed 1..1002 --emit {rest}"),
        )
    };
    emit("slurm --shards 1002").says("MaxArraySize");
    for quiet in ["slurm --shards 1001", "flux --shards 1002"] {
        assert_eq!(emit(quiet).messages, "");
    }
}

#[test]
fn the_manifest_has_the_policy_that_a_machine_brings() {
    let here = Workspace::new();
    here.write(
        "site.toml",
        "[[resource.config]]\nhosts = 'n[1-2]'\ncores = '0-1'\n[sched-fluxion-qmanager]\nqueue-policy = 'easy'\n",
    );
    for (flag, policy) in [("", "easy"), ("--queue-policy fcfs", "fcfs")] {
        let run = "run --machine site.toml --njobs 2 --no-report --out out --force";
        here.expect(0, &format!("{run} {flag}"));
        let manifest: serde_json::Value =
            serde_json::from_str(&here.read("out/manifest.json")).unwrap();
        assert_eq!(
            manifest["settings"]["queue_policy"],
            serde_json::json!([policy])
        );
        assert_eq!(here.column("out/runs.csv", "queue_policy"), [policy]);
    }
}
