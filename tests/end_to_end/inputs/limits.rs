//! Each limit of `docs/reference/limits.md`: what is within it runs, and what is past it is refused by name.

use std::fs;

use super::simulated_jobs;
use crate::harness::{Sandbox, asking_for, gzip, repository};

/// The message and the manual must both state the limit.
#[track_caller]
fn is_past(sandbox: &Sandbox, limit: &str, command: &str) {
    sandbox
        .run_capped(command)
        .refuses(&[&format!("limit of {limit}")]);
    let manual = fs::read_to_string(repository("docs/reference/limits.md")).unwrap();
    let is_stated = manual.replace(',', "").contains(&limit.replace(',', ""));
    assert!(is_stated, "the manual lacks {limit}");
}

/// As `is_past`, for a file that the command ends with.
#[track_caller]
fn file_is_past(sandbox: &Sandbox, limit: &str, command: &str, bytes: impl AsRef<[u8]>) {
    sandbox.write("input.txt", bytes);
    is_past(sandbox, limit, &format!("{command} input.txt"));
}

#[track_caller]
fn jobspec_is_past(sandbox: &Sandbox, limit: &str, text: &str) {
    sandbox.write("job.yaml", text);
    file_is_past(sandbox, limit, "workload info", asking_for("job.yaml"));
}

/// `opening`, and then 2 GiB of one byte, in a few megabytes of gzip.
fn endless(opening: &[u8], filler: u8) -> Vec<u8> {
    [gzip(opening), gzip(vec![filler; 1 << 20]).repeat(2048)].concat()
}

fn listed(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn a_machine_of_64_million_vertices_loads() {
    let summary = Sandbox::with_samples()
        .run("grug info node:1000000/core:63")
        .exits(0)
        .out;
    assert!(summary.contains(": 64000001 vertices"), "{summary}");
}

#[test]
fn machines() {
    let sandbox = Sandbox::with_samples();
    is_past(
        &sandbox,
        "67108864 vertices",
        "grug info node:1048576/core:63",
    );
    let types = |count, separator| listed(count, separator, |index| format!("t{index}:1"));
    sandbox
        .run(&format!("grug info {}", types(63, "/")))
        .exits(0);
    is_past(
        &sandbox,
        "64 levels",
        &format!("grug info {}", types(64, "/")),
    );
    is_past(
        &sandbox,
        "1024 resource types",
        &format!("grug info {}", types(1024, "+")),
    );
    sandbox
        .run_capped("grug info memory:1@34359738369GB")
        .refuses(&["from 1 to 34359738368"]);
    let filters = listed(7, ",", |index| format!("ALL:t{index}"));
    is_past(
        &sandbox,
        "6 totalled types",
        &format!("query -L {} -p {filters}", types(7, "+")),
    );
}

#[test]
fn recipes_that_would_expand_without_bound() {
    let sandbox = Sandbox::with_samples();
    let tiny = sandbox.read("tiny.graphml");
    let with = |more: &str| tiny.replace("</graph>", &format!("{more}</graph>"));
    let huge = tiny.replace(">4<", ">2000000000<");
    file_is_past(&sandbox, "67108864 vertices", "grug info", huge);

    // 100,000 edges lead to the cores, and each core is to hold 1,000 more vertices.
    let through_association = with(
        r#"<node id="all"><data key="type">core</data></node>
        <node id="bit"><data key="type">bit</data></node>
        <edge source="cluster" target="all"><data key="gen_method">ASSOCIATE_IN</data></edge>
        <edge source="all" target="bit"><data key="multi_scale">1000</data></edge>"#,
    );
    let many_cores = through_association.replace(r#"scale">8<"#, r#"scale">25000<"#);
    file_is_past(&sandbox, "67108864 vertices", "grug info", many_cores);

    sandbox.write(
        "cycle.graphml",
        with(r#"<edge source="core" target="node"/>"#),
    );
    sandbox
        .run_capped("grug info cycle.graphml")
        .refuses(&["makes a cycle"]);
}

#[test]
fn cycles() {
    let sandbox = Sandbox::with_samples();
    let upwards = r#""edges": [{"source": "3", "target": "0"},"#;
    sandbox.write(
        "machine.json",
        sandbox
            .read("machine.json")
            .replace(r#""edges": ["#, upwards),
    );
    sandbox
        .run_capped("grug info machine.json")
        .refuses(&["has a cycle"]);
    sandbox.write(
        "tree.yaml",
        "entrypoint: a\ngroups: [{name: a, launch: [{group: a}]}]",
    );
    sandbox
        .run_capped("run --shape tree.yaml")
        .refuses(&["makes a cycle"]);
    let batsim = sandbox
        .read("batsim.json")
        .replace(r#"["short","#, r#"["twice","#);
    file_is_past(&sandbox, "64 levels", "workload info", batsim);
}

#[test]
fn shapes() {
    let sandbox = Sandbox::with_samples();
    let chain = |levels| vec!["1"; levels].join("x");
    assert_eq!(
        simulated_jobs(&sandbox, &format!("--njobs 2 --shape {}", chain(32))).len(),
        3
    );
    is_past(&sandbox, "32 levels", &format!("run --shape {}", chain(33)));
    is_past(&sandbox, "4194304 instances", "run --shape 1x2048x2048");
    // Each group launches the next twice, so the tree doubles with each line.
    let group = |n: usize| {
        format!(
            "- {{name: g{n}, launch: [{{group: g{0}}}, {{group: g{0}}}]}}",
            n + 1
        )
    };
    let doubling = format!(
        "entrypoint: g0\ngroups:\n{}\n- name: g30",
        listed(30, "\n", group)
    );
    file_is_past(&sandbox, "4194304 instances", "run --shape", doubling);
}

#[test]
fn jobs() {
    let sandbox = Sandbox::with_samples();
    sandbox
        .run("workload info workload.toml --njobs 1000000000 --until 1m")
        .exits(0);
    is_past(&sandbox, "1,000,000,000 jobs", "run --njobs 1000000001");
    let dependent = sandbox.read("workload.toml") + "after = { distance = 1, count = 1001 }\n";
    file_is_past(&sandbox, "1000 dependencies", "workload info", dependent);
}

#[test]
fn runs() {
    let sandbox = Sandbox::with_samples();
    let values = |count| listed(count, ",", |index| (index + 1).to_string());
    let sweep = |seeds| {
        let (seeds, jobs) = (values(seeds), values(1000));
        format!("sweep --machine tiny --shape 1 --seed {seeds} --njobs {jobs} --no-report")
    };
    sandbox
        .run(&format!("{} --shard 0/1000000", sweep(1000)))
        .exits(0);
    is_past(&sandbox, "1000000 runs", &sweep(1001));
}

#[test]
fn times() {
    let sandbox = Sandbox::with_samples();
    sandbox
        .run_capped("run --runtime 101years")
        .refuses(&["between 0 and 100 years"]);
    file_is_past(
        &sandbox,
        "100 years",
        "workload info",
        "job_id,submit,runtime\n1,0,1e300\n",
    );
    is_past(
        &sandbox,
        "100 years",
        "workload info workload.toml --load-scale 1e-12",
    );
    is_past(
        &sandbox,
        "584 years",
        "run --machine node:1/core:1 --njobs 7 --runtime 99years",
    );
}

#[test]
fn endless_files() {
    let sandbox = Sandbox::with_samples();
    file_is_past(
        &sandbox,
        "1 MiB",
        "workload info",
        endless(b"job_id,submit,runtime\n", b'x'),
    );
    file_is_past(
        &sandbox,
        "2000000 empty lines",
        "run --events",
        endless(b"time,event,target", b'\n'),
    );
    file_is_past(
        &sandbox,
        "1 MiB",
        "run --events",
        endless(b"\xff\xfe", b'x'),
    );
    for command in [
        "sweep",
        "grug info",
        "run --shape",
        "run --cost",
        "run --workload",
    ] {
        file_is_past(&sandbox, "8 MiB", command, endless(b"njobs = 1", b'\n'));
    }
    file_is_past(&sandbox, "512 MiB", "grug info", endless(b"{", b' '));
}

#[test]
fn json_may_be_longer_than_other_documents() {
    let sandbox = Sandbox::with_samples();
    let expected = sandbox.run("workload gen batsim.json").exits(0).out;
    let padding = format!("{}\"profiles\"", " ".repeat(9 << 20));
    sandbox.write(
        "batsim.json",
        sandbox
            .read("batsim.json")
            .replace("\"profiles\"", &padding),
    );
    assert_eq!(
        sandbox.run("workload gen batsim.json").exits(0).out,
        expected
    );
}

#[test]
fn deep_nesting() {
    let sandbox = Sandbox::with_samples();
    let deep = |opening: &str, level: &str| opening.to_owned() + &level.repeat(100_000);
    file_is_past(
        &sandbox,
        "200 levels",
        "grug info",
        deep("<graphml>", "<graph>"),
    );
    file_is_past(
        &sandbox,
        "128 levels",
        "grug info",
        deep("", "{\"scheduling\":"),
    );
    file_is_past(&sandbox, "80 levels", "sweep", deep("seed = ", "["));
    file_is_past(&sandbox, "80 levels", "sweep", deep("", "a.") + "b = 1");
    jobspec_is_past(&sandbox, "64 levels", &deep("resources: ", "["));
    jobspec_is_past(
        &sandbox,
        "64 levels",
        &deep("resources:\n", "- ").replace("resources", "tasks"),
    );
}

#[test]
fn entities_and_aliases_that_multiply() {
    let sandbox = Sandbox::with_samples();
    let entity = |n: usize| format!("<!ENTITY e{} \"{}\">", n + 1, format!("&e{n};").repeat(9));
    let entities = listed(30, "", entity);
    sandbox.write(
        "bomb.graphml",
        format!("<!DOCTYPE a [<!ENTITY e0 \"x\">{entities}]><a>&e30;</a>"),
    );
    sandbox
        .run_capped("grug info bomb.graphml")
        .refuses(&["declares an entity, and the limit is none"]);

    let anchor = |n: usize| format!("- &a{} [{}]", n + 1, vec![format!("*a{n}"); 9].join(", "));
    let bomb = |seed: &str| format!("tasks:\n- &a0 {seed}\n{}", listed(30, "\n", anchor));
    jobspec_is_past(&sandbox, "250,000 values", &bomb("x"));
    jobspec_is_past(&sandbox, "64 MiB", &bomb(&"x".repeat(1 << 20)));
}

#[test]
fn a_run_that_cannot_make_progress_ends_and_names_the_stuck_jobs() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("events.csv", "time,event,target\n1,down,node0\n");
    sandbox.write(
        "jobs.csv",
        "job_id,submit,runtime,nodes\nwide,9,5,2\nsmall,10,5,1\nlast,11,5,2\n",
    );
    for shape in ["1", "1x2"] {
        let settings = "--machine node:2/core:2 --workload jobs.csv --events events.csv";
        let jobs = simulated_jobs(
            &sandbox,
            &format!("{settings} --cost ideal --shape {shape}"),
        );
        let is_stuck =
            |row: &&String| row.contains("REJECTED") && row.contains("none is coming back");
        let stuck = jobs
            .iter()
            .filter(is_stuck)
            .flat_map(|row| row.split(',').next());
        assert_eq!(
            (stuck.collect::<Vec<_>>(), jobs.len()),
            (vec!["wide", "last"], 4)
        );
    }
}

#[test]
fn nodes_that_fail_faster_than_a_job_can_run_do_not_hold_the_run_for_ever() {
    let settings = "--machine node:2/core:2 --njobs 2 --runtime 1h --cost ideal --node-mtbf 2";
    for repair in ["1", "10h"] {
        let failures = format!("--node-repair {repair} --on-failure requeue");
        let jobs = simulated_jobs(&Sandbox::with_samples(), &format!("{settings} {failures}"));
        assert_eq!(jobs.len(), 3);
        assert!(
            jobs.iter().all(|row| !row.contains("SUCCESSFULLY")),
            "{jobs:?}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_would_outgrow_its_memory_is_refused() {
    let sandbox = Sandbox::with_samples();
    sandbox.write(
        "backlog.toml",
        "njobs = 100000000\n[arrivals]\nprocess = 'poisson'\ngap = 0.001\n[[class]]\ncores = 1\nruntime = '1h'\n",
    );
    sandbox.write(
        "tangle.toml",
        "njobs = 300000\n[[class]]\nname = 'a'\ncores = 1\nruntime = 1\n\
         after = { count = 1000, distance = { distribution = 'uniform', min = 1, max = 5000 } }\n",
    );
    sandbox.write(
        "sizes.toml",
        "njobs = 250000\n[[class]]\nnodes = 1\nruntime = 1\n\
         cores = { distribution = 'uniform', min = 100, max = 100000000 }\n",
    );
    for (settings, cause) in [
        ("--workload tangle.toml", "jobs that wait"),
        ("--workload tangle.toml --order a", "ordering the jobs"),
        (
            "--workload sizes.toml --machine node:1/core:1 --record summary",
            "distinct sizes",
        ),
        ("--njobs 100000000", "100000000 jobs"),
        ("--machine node:65536/core:16 --shape 1x1048575", "shape"),
        ("--workload backlog.toml --cost ideal", "jobs that wait"),
    ] {
        let outcome = sandbox.run_within("-v 500000", &format!("run --threads 1 {settings}"));
        let (status, messages) = (outcome.status.code(), outcome.messages);
        assert!(matches!(status, Some(1 | 2)), "{settings}: {messages}");
        let is_explained = messages.contains(cause) && messages.contains("more memory");
        assert!(is_explained, "{settings}: {messages}");
    }
}
