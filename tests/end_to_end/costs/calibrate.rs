//! `hiersim calibrate` on measurements whose true costs are known.

use crate::harness::{Sandbox, assert_near, number};

fn fitted(sandbox: &Sandbox, field: &str) -> f64 {
    let profile: toml::Value = toml::from_str(&sandbox.read("fit.toml")).unwrap();
    let value = field.split('.').fold(&profile, |table, key| &table[key]);
    value.as_float().unwrap()
}

/// Ingest takes 0.1 s for each job and each child, and a child 2 s to start.
const RUNS: &str = "shape,nodes,cores_per_node,jobs,job_seconds,makespan_s,quiet
1,4,8,10,0,1.0,1
1,4,8,100,0,9.9,1
1,4,8,100,0,10.0,1
1,4,8,100,0,13.0,1
1,4,8,100,0,99.0,0
1x4,4,8,40,0,3.4,1
1x2,4,8,2,5,7.3,1
";
const GUESS: &str =
    "[ingest]\ncpu = 0.02\n[start.broker]\ndelay = 0.5\n[shutdown.broker]\ndelay = 1.5\n";

#[test]
fn measured_runs_give_back_their_costs_and_name_what_they_leave_open() {
    let sandbox = Sandbox::new()
        .with("runs.csv", RUNS)
        .with("guess.toml", GUESS);
    sandbox
        .run("calibrate runs.csv --from guess.toml --out fit.toml")
        .exits(0)
        .says(&["6 of 7 rows used, for 4 configurations"])
        .prints(&["residual", "do not determine shutdown.broker.delay."]);
    assert_near(fitted(&sandbox, "ingest.cpu"), 0.1);
    assert_near(fitted(&sandbox, "start.broker.delay"), 2.0);
    assert_eq!(fitted(&sandbox, "shutdown.broker.delay"), 1.5);

    let unseen = "--machine node:4/core:8 --shape 1x2 --njobs 200 --runtime 0 --cost fit.toml";
    assert_near(number(&sandbox.simulate(unseen), "makespan_s"), 12.2);
}

#[test]
fn a_condition_leaves_rows_out_and_a_profile_is_not_overwritten() {
    let untidy = format!(
        "Timings\r\n\r\n{}",
        RUNS.replace(',', ";").replace('.', ",")
    );
    let sandbox = Sandbox::new()
        .with("runs.csv", untidy)
        .with("guess.toml", GUESS);
    let command = "calibrate runs.csv --from guess.toml --where shape!=1x2,1x4 --where jobs>=50 --out fit.toml";
    sandbox
        .run(command)
        .exits(0)
        .says(&["3 of 7 rows"])
        .prints(&["start.broker.delay."]);
    assert_near(fitted(&sandbox, "ingest.cpu"), 0.1);
    sandbox.run(command).refuses(&["already exists"]);
}

/// Eight jobs of a second, ten seconds apart: 0.2 s to ingest, 0.05 s to launch and 0.4 s to release.
/// Each also waits 7 s for some job that is not in the log.
fn events(job: u32) -> [(f64, &'static str); 6] {
    let steps = [
        (0.0, "submit"),
        (0.2, "priority"),
        (7.2, "alloc"),
        (7.25, "start"),
        (8.25, "finish"),
        (8.65, "clean"),
    ];
    steps.map(|(after, name)| (1.7e9 + f64::from(10 * job) + after, name))
}

#[test]
fn eventlogs_in_either_form_and_the_journal_give_the_same_stages() {
    let json = |(time, name): (f64, &str)| format!(r#"{{"timestamp":{time},"name":"{name}"}}"#);
    let lines = |line: &dyn Fn(u32) -> String| (0..8).map(line).collect::<Vec<_>>().join("\n");
    let forms = [
        lines(&|job| events(job).map(json).join("\n")),
        lines(&|job| {
            events(job)
                .map(|(time, name)| format!("{time} {name} a=1"))
                .join("\n")
        }),
        lines(&|job| {
            format!(
                r#"{{"id":{job},"events":[{}]}}"#,
                events(job).map(json).join(",")
            )
        }),
    ];
    for form in forms {
        let guess = "[ingest]\ncpu = 0.05\n[launch]\ncpu = 0.1\n[release]\ndelay = 0.1\n";
        let sandbox = Sandbox::new().with("log", form).with("guess.toml", guess);
        sandbox
            .run("calibrate log --from guess.toml --out fit.toml")
            .exits(0)
            .says(&["8 of 8 jobs"]);
        assert_near(fitted(&sandbox, "ingest.cpu"), 0.2);
        assert_near(fitted(&sandbox, "launch.cpu"), 0.05);
        assert_near(fitted(&sandbox, "release.delay"), 0.4);
    }
}

/// Forty jobs of a second, 0.1 s apart, that take 25 ms to ingest, 20 ms to launch and 5 ms to
/// release. `wait` gives the events that put off a job, and when after its submission it is let go.
fn journal_with_waits(wait: impl Fn(u32) -> (Vec<(f64, &'static str)>, f64)) -> String {
    let job = |job: u32| {
        let (mut events, go) = wait(job);
        let is_dependent = events
            .iter()
            .any(|(_, name)| name.starts_with("dependency"));
        let queued = if is_dependent { go } else { 0.025 };
        let script = |name| {
            if events.iter().any(|event| event.1 == name) {
                30.0
            } else {
                0.0
            }
        };
        let start = go + 0.02 + script("prolog-start");
        let clean = start + 1.005 + script("epilog-start");
        events.extend([(0.0, "submit"), (0.012, "validate"), (queued, "depend")]);
        events.extend([(queued, "priority"), (go, "alloc"), (start, "start")]);
        events.extend([(start + 1.0, "finish"), (clean, "clean")]);
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let line =
            |(after, name): &(f64, &str)| format!("{} {name}\n", 0.1 * f64::from(job) + after);
        events.iter().map(line).collect::<String>()
    };
    (0..40).map(job).collect()
}

#[test]
fn waits_that_are_no_cost_do_not_move_the_fit() {
    let one_in_four = |events: &[(f64, &'static str)], go: f64| {
        journal_with_waits(|job| match job % 4 {
            0 => (events.to_vec(), go),
            _ => (Vec::new(), 0.025),
        })
    };
    let dependency = [(0.005, "dependency-add"), (60.012, "dependency-remove")];
    let hold = [(0.025, "urgency urgency=0"), (60.0, "urgency urgency=16")];
    let prolog = [(0.03, "prolog-start"), (30.03, "prolog-finish")];
    let epilog = [(1.046, "epilog-start"), (31.046, "epilog-finish")];
    let stopped_queue = journal_with_waits(|job| (Vec::new(), 90.0 - 0.07 * f64::from(job)));
    for (log, note) in [
        (one_in_four(&dependency, 60.025), "10 jobs waited"),
        (one_in_four(&hold, 60.0), "10 jobs waited"),
        (one_in_four(&prolog, 0.025), "40 of 40"),
        (one_in_four(&epilog, 0.025), "40 of 40"),
        (stopped_queue, "stood still"),
    ] {
        let guess = "[ingest]\ncpu = 0.01\n[launch]\ncpu = 0.01\n[release]\ncpu = 0.01\n";
        let sandbox = Sandbox::new().with("log", log).with("guess.toml", guess);
        sandbox
            .run("calibrate log --from guess.toml --out fit.toml")
            .exits(0)
            .says(&[note]);
        assert_near(fitted(&sandbox, "ingest.cpu"), 0.025);
        assert_near(fitted(&sandbox, "launch.cpu"), 0.02);
        assert_near(fitted(&sandbox, "release.cpu"), 0.005);
    }
}

#[test]
fn timings_of_resource_query_give_the_cost_of_a_call_and_of_a_vertex() {
    let block = |visits: u32| {
        let seconds = 1e-4 + 3e-6 * f64::from(visits);
        format!("INFO: JOBID=1\nINFO: ELAPSE={seconds}\nINFO: PREORDER VISIT COUNT={visits}\n")
    };
    let sandbox = Sandbox::new()
        .with("timings.txt", [3, 10, 100, 3000].map(block).concat())
        .with("guess.toml", "[match]\nper_vertex = \"1us\"");
    sandbox
        .run("calibrate timings.txt --from guess.toml --out fit.toml")
        .exits(0);
    assert_near(fitted(&sandbox, "match.per_call"), 1e-4);
    assert_near(fitted(&sandbox, "match.per_vertex"), 3e-6);
}

#[test]
fn bad_measurements_are_refused_with_their_line() {
    let header = "shape,nodes,cores_per_node,jobs,makespan_s\n1,2,2,4,1\n";
    let cases = [
        (format!("{header}1,2,2,4,-3\n"), "data:3"),
        (format!("{header}1,2,2,0,3\n"), "data:3"),
        (
            "shape,nodes,cores_per_node,jobs,job_seconds,makespan_s\n1,2,2,4,n/a,1".to_owned(),
            "data:2",
        ),
        (
            "shape,nodes,cores_per_node,jobs,total_s,makespan_s\n1,2,2,4,1,2".to_owned(),
            "data:2",
        ),
        (format!("{header}1x9,2,2,4,3\n"), "data:3"),
        (
            "{\"timestamp\":1,\"name\":\"submit\"}\n{\"time".to_owned(),
            "data:2",
        ),
        ("1.0 submit\n2.0 exception\n".to_owned(), "0 of 1 jobs"),
        (
            format!("{header}1,2,2,999997,3\n"),
            "limit of 1,000,000 jobs",
        ),
        ("Dear diary".to_owned(), "no eventlog"),
    ];
    for (text, place) in cases {
        let sandbox = Sandbox::new().with("data", text);
        sandbox
            .run("calibrate data --out fit.toml")
            .refuses(&[place]);
        assert_eq!(sandbox.names(""), ["data"]);
    }
}

#[test]
fn a_misspelt_column_and_a_poor_fit_are_pointed_out() {
    let runs =
        "shape,nodes,cores_per_node,jobs,job_second,makespan_s\n1,1,4,10,0,50\n1,1,4,100,0,1";
    let sandbox = Sandbox::new()
        .with("runs.csv", runs)
        .with("guess.toml", GUESS);
    sandbox
        .run("calibrate runs.csv --from guess.toml --out fit.toml")
        .exits(0)
        .says(&["`job_second`", "`job_seconds`?", "more than a factor of 2"]);
    let sandbox = sandbox.with("guess.toml", "\n[start.\"v0.88\"]\ncpu = 1");
    sandbox
        .run("run --cost guess.toml")
        .refuses(&["guess.toml:2", "cannot name a component"]);
}

#[test]
fn a_script_for_a_tree_that_needs_draining_comes_with_a_warning() {
    let narrow: String = (1..=2000).map(|id| format!("{id},0,0,1\n")).collect();
    let log = format!("job_id,submit,runtime,cores\n{narrow}wide,1,1,32");
    Sandbox::new()
        .with("log.csv", log)
        .run("advise --machine node:4/core:8 --workload log.csv --shape 1x4 --script tree.sh")
        .exits(0)
        .says(&["never drains"]);
}
