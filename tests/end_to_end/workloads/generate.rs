//! `hiersim workload`, from the command line: each format, its rules and its errors.

use std::fs;

use crate::harness::{Outcome, Sandbox, quoted, repository, shared};

const MACHINE: &str = "node:4/core:8+gpu:2+memory:16";

fn sample(name: &str) -> String {
    quoted(&repository("tests/data/workloads").join(name))
}

fn generate(workload: &str, flags: &str) -> Outcome {
    Sandbox::new().run(&format!(
        "workload gen {workload} --machine {MACHINE} {flags}"
    ))
}

/// The file has no extension, so only its content can tell its format.
fn generate_from(bytes: impl AsRef<[u8]>) -> Outcome {
    let sandbox = Sandbox::new().with("my jobs", bytes);
    sandbox.run(&format!("workload gen 'my jobs' --machine {MACHINE}"))
}

/// The rows that were printed, without the three labels and empty cells at the end.
#[track_caller]
fn jobs(outcome: &Outcome) -> Vec<&str> {
    assert!(outcome.status.success(), "{}", outcome.messages);
    let rows = outcome.out.lines().skip(1);
    rows.filter_map(|row| row.rsplitn(4, ',').last())
        .map(|row| row.trim_end_matches(','))
        .collect()
}

#[test]
fn swf_rules() {
    let outcome = generate(&sample("rules.swf"), "");
    assert_eq!(
        jobs(&outcome),
        [
            "1,100,50,60,,8,,,16",
            "3,105,0,,,2,,,16",
            "2,110,90,60,,4,,,16",
            "7,140.1,0.25,60,,1,,,16"
        ]
    );
    outcome.says(&[
        "SWF trace: 7 rows, 4 used, 3 skipped",
        "repaired 1: no estimate",
        "repaired 1: no requested processors",
        "skipped 1: no run time",
        "skipped 1: no size",
        "skipped 1: no submit time",
    ]);
}

#[test]
fn sacct_rules() {
    let outcome = generate(&sample("sacct.psv"), "");
    assert_eq!(
        jobs(&outcome),
        [
            "71_3,0,600,,1,1,,,16",
            "70,60,93784,172800,2,16,4,8,16",
            "74,480,3609,3600,48,1536,,,16"
        ]
    );
    outcome.says(&[
        "sacct trace: 6 rows, 3 used",
        "1: a step",
        "1: never started",
        "1: not finished",
    ]);
}

#[test]
fn sacct_rows_with_bars_in_their_text() {
    let outcome = generate_from(
        "JobID|JobName|NCPUS|Comment|Submit|Elapsed\n\
         1|a|b|2|c|d|2024-05-20T08:00:00|00:01:00\n\
         2|a|3|4|c|2024-05-20T08:00:00|00:01:00\n\
         3|\"a|1.50K||2024-05-20T08:00:09|00:01:00\n\
         the rest of a name|00:01:00\n",
    );
    assert_eq!(jobs(&outcome), ["1,0,60,,,2,,,16", "3,9,60,,,1536,,,16"]);
    outcome.says(&[
        "repaired 1: `|` inside",
        "skipped 1: `|` inside",
        "skipped 1: fewer fields",
    ]);
}

#[test]
fn flux_jobs_rules() {
    let outcome = generate(&sample("flux.json"), "");
    assert_eq!(
        jobs(&outcome),
        ["100,0,60,90,1,1,,,16", "200,10.5,2.25,,2,8,,,20"]
    );
    outcome.says(&[
        "flux-jobs trace: 4 rows, 2 used",
        "1: never started",
        "1: not finished",
    ]);
}

#[test]
fn batsim_rules() {
    let outcome = generate(&sample("batsim.json"), "");
    assert_eq!(
        jobs(&outcome),
        ["plain,0.5,1.5,10,,2,,,16", "2,3,43,,,8,,,16"]
    );
    outcome.says(&[
        "Batsim trace: 3 rows, 2 used",
        "`flops` give work, not a run time",
    ]);
}

#[test]
fn flux_fiction_keeps_gpus_that_the_machine_lacks() {
    let file = sample("fiction.csv");
    assert_eq!(
        jobs(&generate(&file, ""))[..2],
        ["11,0,750,1800,2,16,2,,16", "12,300,45,3600,1,4,,,16"]
    );
    let plain = Sandbox::new().run(&format!("workload gen {file} --machine node:4/core:8"));
    assert_eq!(jobs(&plain)[0], "11,0,750,1800,2,16,2,,16");
    plain.says(&["flux-fiction trace", "no GPUs, so the 1 of"]);
}

#[test]
fn native_rules() {
    let outcome = generate(&sample("native.csv"), "");
    assert_eq!(
        jobs(&outcome),
        [
            "1,0,1200.5,3600,2,,,,16,,,,power=450",
            "2,10.25,30,,,4,,,31",
            "café,20,0,60,2,7,3,16,16,1 2",
            "4,1500,45,40,,12,1,,0,,1,1600"
        ]
    );
    outcome.says(&["native trace: 5 rows, 4 used", "skipped 1: no run time"]);
    let sparse = generate_from("job_id,submit,runtime,limt,cancel\n,40000,5,9,3\n");
    assert_eq!(jobs(&sparse), ["line2,40000,5,,,1,,,16,,,40000"]);
    sparse.says(&[
        "did you mean `limit`",
        "so one core",
        "no id",
        "so at submission",
        "day numbers",
    ]);
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected = ["1,0,1234.5,,,2,,,16", "2,86400,0.125,60,,1024,,,16"];
    for text in [
        "job_id,submit,procs,runtime,estimate,start\n1,0,2,1234.5,,0\n2,86400,1024,0.125,60,9\n",
        "\u{feff}My jobs\r\n\r\nCORES , Job ID,Submit,Runtime (s),Limit\r\n1024,2,1d,125ms,1m \r\n,,,,\r\n2,1,0,00:20:34.5,NA\r\n",
        "sep=;\njob_id;submit;runtime;limit;cores\n1;0;1.234,5;;2\n2;86 400;0,125;60;1.024\nTotal;86400;1234,6;60;1026\n",
        "job_id\tsubmit\truntime\tlimit\tcores\r1\t12/01/2024\t1234.5\t\t2\r2\t13/01/2024\t0.125\t60\t1024\r",
        "job_id,submit,runtime,limit,cores,note\n\"1\",0,\"1,234.5\",-1,2.0,\"two\nlines\"\n2,86400,1.25e-1,60,\"1,024\",\n",
    ] {
        assert_eq!(jobs(&generate_from(text)), expected, "{text}");
    }
    assert_eq!(
        jobs(&generate(&sample("dated.csv"), ""))[2],
        "c,1085435,7200,,,16,,,16"
    );
}

#[test]
fn errors_give_the_file_the_line_and_the_cause() {
    let class = |keys: &str| format!("njobs = 5\n\n[[class]]\n{keys}\n");
    let table = |rows: &str| format!("job_id,submit,runtime,cores\n{rows}\n");
    let cyclic = "{\"jobs\": [\n{\"id\": 1, \"profile\": \"a\"}], \"profiles\": {\"a\": {\"type\": \"composed\", \"seq\": [\"a\"]}}}";
    for (text, line, cause) in [
        (class("cores = 1\nruntme = 5"), 5, "did you mean `runtime`"),
        (class("cores = 1"), 3, "no run time"),
        (class("runtime = 1"), 3, "no size"),
        (class("runtime = 1\ncores = 0"), 3, "`cores` is not"),
        (
            class("runtime = 1\ncores = 1\nmemory = '4M'"),
            3,
            "`memory` is not a plain number",
        ),
        (
            class("cores = 1\nruntime = { distribution = 'gamma' }"),
            5,
            "needs `shape`",
        ),
        (
            class("cores = 1\nruntime = 1\n[arrivals]\nprocess = 'bursts'\ngap = 1"),
            6,
            "needs `burst`",
        ),
        (
            class("cores = 1\nruntime = 1").replace('5', "1000000001"),
            1,
            "limit of 1,000,000,000",
        ),
        (table("1,0,5,1\n2,0,nan,1"), 3, "`nan` in column `runtime`"),
        (table("1,0,5,1.5"), 2, "not a whole number"),
        (table("1,0,5,5,1"), 2, "5 cells"),
        (table("1,4e9,5,1"), 2, "limit of 100 years"),
        (table("1,01/02/2024,5,1"), 2, "whether the day or the month"),
        (
            table("1,2024-02-01,5,1\n2,7,5,1"),
            3,
            "dates and others are seconds",
        ),
        (table("1,0,\"1,234\",1"), 2, "1234 or 1.234"),
        (table("1,0,10:30,1"), 2, "hours and minutes"),
        (table("1,0,\"5,1"), 2, "never closed"),
        ("job_id,submit,runtme\n".to_owned(), 1, "rename `runtme`"),
        (
            "job_id,submit,runtime,after\n1,0,5,2\n2,1,5,\n".to_owned(),
            2,
            "not an earlier job",
        ),
        (
            format!("; log\n{}\n1 2 3\n", ["1"; 18].join(" ")),
            3,
            "3 fields",
        ),
        (cyclic.to_owned(), 2, "contains itself"),
    ] {
        generate_from(&text).refuses(&[&format!("my jobs:{line}: "), cause]);
    }
}

#[test]
fn a_window_keeps_times_and_renumbers_dependencies() {
    let file = sample("native.csv");
    let window = generate(&file, "--from 10 --until 1500");
    assert_eq!(
        jobs(&window),
        ["2,10.25,30,,,4,,,31", "café,20,0,60,2,7,3,16,16,2"]
    );
    assert_eq!(jobs(&generate(&file, "--from 10 --njobs 1")).len(), 1);
    generate(&file, "--from 1d").says(&["no job is submitted between"]);
    generate(&file, "--runtime 5").says(&["this is a trace"]);
}

#[test]
fn arrivals_scale_from_the_first_job() {
    let doubled = generate(&sample("rules.swf"), "--load-scale 2");
    assert_eq!(
        jobs(&doubled)[..2],
        ["1,100,50,60,,8,,,16", "3,102.5,0,,,2,,,16"]
    );
    for workload in [&sample("rules.swf"), "throughput", "mixed"] {
        let summary = Sandbox::new()
            .run(&format!(
                "workload info {workload} --machine {MACHINE} --load 0.6"
            ))
            .out;
        assert!(
            summary.contains("offered load on 32 cores: 0.600"),
            "{summary}"
        );
    }
}

#[test]
fn options_override_every_class() {
    for preset in ["mixed", "lublin"] {
        let outcome = generate(preset, "--njobs 40 --runtime 1ms --cores-per-job 3");
        assert_eq!(jobs(&outcome).len(), 40);
        for row in jobs(&outcome) {
            let cells: Vec<_> = row.split(',').collect();
            assert_eq!([cells[2], cells[4], cells[5]], ["0.001", "", "3"]);
        }
    }
}

#[test]
fn what_gen_writes_reads_back_the_same() {
    let sandbox = Sandbox::new();
    for (workload, name, format) in [
        (sample("everything.toml").as_str(), "jobs.csv.gz", "csv"),
        ("mixed", "jobs.swf", "swf"),
    ] {
        let path = &quoted(&sandbox.path(name));
        generate(workload, &format!("--out {path}")).exits(0);
        generate(workload, &format!("--out {path}")).says(&["already exists"]);
        let direct = generate(workload, &format!("--format {format}"));
        assert_eq!(
            jobs(&generate(path, &format!("--format {format}"))),
            jobs(&direct)
        );
        assert_ne!(
            generate(workload, &format!("--format {format} --seed 2")).out,
            direct.out
        );
    }
    generate("ensemble", "--format swf").says(&["leaves out barriers, classes", "dependencies"]);
}

#[test]
#[ignore = "needs ../shared"]
fn every_row_of_the_real_logs_is_accounted_for() {
    let entries = fs::read_dir(shared("traces")).unwrap();
    let stated: [(&str, &[&str]); 10] = [
        (
            "KTH",
            &["28489 rows, 28489 used", "longer than their limit: 475"],
        ),
        ("Atlas", &["43778 rows, 39207 used"]),
        ("Curie", &["29998 rows, 29998 used"]),
        (
            "NASA",
            &[
                "18239 rows, 18239 used",
                "18239: no estimate",
                "18239: no requested",
            ],
        ),
        (
            "HPC2N",
            &[
                "3170 rows",
                "skipped 25: no run time",
                "longer than their limit: 320",
            ],
        ),
        ("phillips", &["4285 rows"]),
        ("dump2101", &["15 rows, 6 used", "skipped 1: fewer fields"]),
        ("dump2110", &["7 rows, 1 used", "skipped 4: the same run"]),
        ("sacct_simple", &["4 rows, 4 used"]),
        ("jobs250", &["250 rows, 250 used"]),
    ];
    let folders = entries.filter_map(|entry| fs::read_dir(entry.unwrap().path()).ok());
    for entry in folders.flatten() {
        let path = quoted(&entry.unwrap().path());
        let outcome =
            Sandbox::new().run(&format!("workload info {path} --machine node:64/core:16"));
        if !outcome.status.success() {
            assert!(path.contains("ptasks"), "{}", outcome.messages);
            outcome.says(&["give work, not a run time"]);
            continue;
        }
        let counts = outcome.out.split_once(" trace: ").unwrap().1;
        let words: Vec<_> = counts.split([' ', ':']).collect();
        let number = |word: &str| word.parse::<u64>().unwrap();
        let skips = counts
            .lines()
            .filter_map(|line| line.strip_prefix("  skipped "));
        let skipped: u64 = skips
            .map(|rule| number(rule.split(':').next().unwrap()))
            .sum();
        assert_eq!(number(words[0]), number(words[2]) + skipped, "{path}");
        assert!(
            outcome.out.contains(&format!(": {} jobs", words[2])),
            "{path}"
        );
        for (_, phrases) in stated.iter().filter(|(name, _)| path.contains(name)) {
            assert!(
                phrases.iter().all(|phrase| outcome.out.contains(phrase)),
                "{}",
                outcome.out
            );
        }
    }
}
