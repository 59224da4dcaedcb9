//! A results folder opens anywhere, and in later versions.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::{
    harness::{Outcome, Sandbox},
    sweeps::SMALL,
};

/// As version 1 of the format was written. It must never be regenerated.
fn with_sample() -> Sandbox {
    Sandbox::with_costs().with_data("formats/01227e2/sweep", "sample")
}

#[test]
fn a_moved_folder_is_redrawn_without_its_inputs() {
    let sandbox = Sandbox::with_costs();
    sandbox
        .run("sweep --machine node:2/core:2 --njobs 20 --cost costs.toml --out a/b")
        .exits(0);
    let before = sandbox.snapshot("a/b");
    fs::rename(sandbox.path("a/b"), sandbox.path("moved")).unwrap();
    fs::remove_dir_all(sandbox.path("moved/charts")).unwrap();
    for gone in ["moved/report.html", "costs.toml"] {
        fs::remove_file(sandbox.path(gone)).unwrap();
    }
    sandbox.run("report moved").exits(0);
    assert!(sandbox.snapshot("moved") == before);
}

#[test]
fn a_newer_or_damaged_folder_is_refused() {
    let sandbox = with_sample();
    let manifest = sandbox.read("sample/manifest.json");
    for (text, phrase) in [
        (r#"{"format_version": 2}"#, "format_version 2 is newer"),
        (&manifest[..100], "not a manifest of hiersim"),
        (&manifest.replace(r#""count": 1"#, r#""count": 0"#), "shard"),
    ] {
        sandbox.write("sample/manifest.json", text);
        for arguments in ["report sample", "merge sample --out all"] {
            sandbox
                .run(arguments)
                .exits(2)
                .says(&["manifest.json: ", phrase]);
        }
    }
}

#[test]
fn results_are_replaced_only_by_force_and_other_files_stay() {
    let sandbox = Sandbox::with_costs();
    sandbox.run(&format!("run {SMALL} --out out")).exits(0);
    sandbox.write("out/notes.txt", "mine");
    sandbox
        .run(&format!("sweep {SMALL} --out out"))
        .exits(2)
        .says(&["--force"]);
    sandbox
        .run(&format!("sweep {SMALL} --out out --force"))
        .exits(0);
    let expected = [
        "levels.csv",
        "manifest.json",
        "notes.txt",
        "runs.csv",
        "runs.jsonl",
        "timing.csv",
    ];
    assert_eq!(sandbox.names("out"), expected);
}

#[test]
fn every_file_and_column_is_documented() {
    let sandbox = Sandbox::with_costs();
    sandbox
        .run("run --machine wired --workload power-hungry --njobs 5 --trace --out out")
        .exits(0);
    let page = concat!(
        include_str!("../../../docs/reference/output.md"),
        include_str!("../../../docs/reference/columns.md")
    );
    let mut words = sandbox.names("out");
    words.retain(|name| name.contains('.') && !name.starts_with("charts"));
    for table in words.clone().iter().filter(|name| name.ends_with(".csv")) {
        words.extend(sandbox.rows(&format!("out/{table}")).remove(0).into_keys());
    }
    let manifest: serde_json::Map<_, _> =
        serde_json::from_str(&sandbox.read("out/manifest.json")).unwrap();
    words.extend(manifest.keys().cloned());
    words.retain(|word| !page.contains(&format!("`{word}`")));
    assert_eq!(words, [""; 0]);
}

#[test]
fn no_spelling_of_a_path_lets_a_command_replace_its_input() {
    let sandbox = Sandbox::with_costs();
    sandbox.run(&format!("run {SMALL} --out out")).exits(0);
    sandbox
        .run("workload gen throughput --njobs 3 -o trace.csv")
        .exits(0);
    sandbox
        .run("grug gen node:1/core:2 -o machine.graphml")
        .exits(0);
    sandbox.write("job.yaml", "resources: [{type: core, count: 1}]");
    sandbox.write("commands", "match allocate job.yaml\n");
    std::os::unix::fs::symlink("out", sandbox.path("link")).unwrap();
    fs::hard_link(sandbox.path("trace.csv"), sandbox.path("twin.csv")).unwrap();
    let before = sandbox.snapshot("");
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
            sandbox.run(&format!("sweep {SMALL} --out sweep")).exits(0);
        }
        let mut command = sandbox.command(arguments);
        command.stdin(fs::File::open(sandbox.path("commands")).unwrap());
        Outcome::of(&mut command).exits(2).says(&["is an input"]);
        if is_merge {
            fs::remove_dir_all(sandbox.path("sweep")).unwrap();
        }
        assert!(sandbox.snapshot("") == before, "{arguments}");
    }
}

#[test]
fn force_replaces_only_what_hiersim_wrote() {
    let sandbox = Sandbox::with_costs();
    sandbox
        .run("sweep --njobs 4 --shape 1,1x2 --record jobs --out out")
        .exits(0);
    let own = [
        "charts/mine.svg",
        "charts/mine.png",
        "runs/0/notes.txt",
        "pools.csv",
        "jobs.csv",
    ];
    own.iter()
        .for_each(|name| sandbox.write(&format!("out/{name}"), "mine"));
    sandbox
        .run(&format!("sweep {SMALL} --out out --force"))
        .exits(0);
    for gone in [
        "runs/1",
        "runs/0/jobs.csv",
        "report.html",
        "charts/makespan.png",
    ] {
        assert!(!sandbox.path("out").join(gone).exists(), "{gone}");
    }
    let before = sandbox.snapshot("out");
    sandbox
        .run(&format!("run {SMALL} --out out --force"))
        .exits(2)
        .says(&["hiersim did not write it"]);
    assert!(sandbox.snapshot("out") == before);
    own.iter()
        .for_each(|name| assert_eq!(sandbox.read(&format!("out/{name}")), "mine"));
}

#[test]
fn a_second_command_is_kept_out_of_a_folder() {
    let sandbox = Sandbox::with_costs();
    // Its log is a pipe that is not yet read to the end, so it cannot finish.
    let mut first = sandbox.command("run --njobs 5000 --no-report --out out");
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
        sandbox
            .run(&format!("{second} --out ./out/"))
            .exits(1)
            .says(&["another hiersim is writing there"]);
    }
    log.for_each(drop);
    assert!(first.wait().unwrap().success());
    assert_eq!(sandbox.column("out/runs.csv", "jobs"), ["5000"]);
    assert!(
        !sandbox
            .names("out")
            .iter()
            .any(|name| name.starts_with('.'))
    );
}

#[test]
fn an_array_beyond_slurms_default_size_is_warned_of() {
    let sandbox = Sandbox::with_costs();
    let emit = |rest| {
        sandbox
            .run(&format!(
                "sweep {SMALL} --shape 1 --seed 1..1002 --emit {rest}"
            ))
            .exits(0)
    };
    emit("slurm --shards 1002").says(&["MaxArraySize"]);
    for quiet in ["slurm --shards 1001", "flux --shards 1002"] {
        assert_eq!(emit(quiet).messages, "");
    }
}

#[test]
fn the_manifest_has_the_policy_that_a_machine_brings() {
    let sandbox = Sandbox::with_costs();
    sandbox.write(
        "site.toml",
        "[[resource.config]]\nhosts = 'n[1-2]'\ncores = '0-1'\n[sched-fluxion-qmanager]\nqueue-policy = 'easy'\n",
    );
    for (flag, policy) in [("", "easy"), ("--queue-policy fcfs", "fcfs")] {
        let run = "run --machine site.toml --njobs 2 --no-report --out out --force";
        sandbox.run(&format!("{run} {flag}")).exits(0);
        let manifest = sandbox.read_json("out/manifest.json");
        assert_eq!(
            manifest["settings"]["queue_policy"],
            serde_json::json!([policy])
        );
        assert_eq!(sandbox.column("out/runs.csv", "queue_policy"), [policy]);
    }
}
