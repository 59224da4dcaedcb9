//! Policies in other processes: the examples in Python, and some that misbehave.

use crate::harness::{Sandbox, numbers, quoted, repository};

const SMALL: &str =
    "--machine node:2/core:2 --shape 1x2 --njobs 8 --cost ideal --no-report --out out --force";
const GREETING: &str = r#"read hello; echo '{"protocol":1}'; read instance; read question"#;

fn example(name: &str, file: &str) -> String {
    let path = repository(&format!("examples/policies/{file}.py"));
    let policy = format!("{name}=python3 -B {}", quoted(&path));
    format!("--policy {}", shlex::try_quote(&policy).unwrap())
}

#[track_caller]
fn assert_same_jobs(case: &str, built_in: &str, own: &str) {
    let sandbox = Sandbox::new();
    for (out, flags) in [("a", built_in), ("b", own)] {
        sandbox
            .run(&format!("run {case} {flags} --no-report --out {out}"))
            .exits(0);
    }
    assert!(sandbox.rows("a/jobs.csv").len() > 100);
    assert!(
        sandbox.read("a/jobs.csv") == sandbox.read("b/jobs.csv"),
        "{case}"
    );
}

const CASES: [&str; 4] = [
    "--workload mixed --machine node:8/core:8 --njobs 300 --load 1.5 --shape 1x3 --cost ideal",
    "--workload mixed --machine node:8/core:8 --njobs 300 --load 2 --shape 1x2x2 --node-mtbf 1day --on-failure requeue",
    "--workload ensemble --machine node:3/core:8 --njobs 300 --shape 1x7 --tune link.latency=5ms",
    "--workload mixed --machine node:8/core:8 --njobs 300 --load 2 --shape 1x2 --reservations floating --queue-depth all",
];

#[test]
fn round_robin_in_python_gives_the_built_in_schedules() {
    let own = format!("--routing mine {}", example("mine", "round_robin"));
    for case in CASES {
        assert_same_jobs(case, "--routing round-robin", &own);
    }
}

#[test]
fn easy_in_python_gives_the_built_in_schedules() {
    let own = format!("--queue-policy mine {}", example("mine", "easy"));
    for case in CASES {
        assert_same_jobs(case, "--queue-policy easy", &own);
    }
}

#[test]
fn fair_share_lets_a_light_user_past_a_heavy_one() {
    let job = |id| {
        format!(
            "{id},0,10,20,1,{}\n",
            if id < 5 { "heavy" } else { "light" }
        )
    };
    let trace = "job_id,submit,runtime,limit,cores,user\n".to_owned()
        + &(1..=6).map(job).collect::<String>();
    let sandbox = Sandbox::new().with("trace.csv", trace);
    let flags = "--machine node:1/core:1 --workload trace.csv --cost ideal --no-report --out out";
    let fair = example("fair", "fair_share");
    sandbox
        .run(&format!(
            "run {flags} --queue-policy fair --queue-depth 1 {fair}"
        ))
        .exits(0);
    let order = numbers(&sandbox.rows("out/jobs.csv"), "job_id");
    assert_eq!(order[..4], [1.0, 5.0, 2.0, 6.0]);
}

#[test]
fn a_policy_sees_what_is_free_and_is_woken_when_it_asks() {
    // Of four nodes, the first job may take two by day. The second must then wait for dusk.
    let trace = "job_id,submit,runtime,nodes\n1,0,100000,2\n2,10,5,2\n3,20,5,1\n";
    let sandbox = Sandbox::new().with("trace.csv", trace);
    let flags = "--machine node:4/core:2 --workload trace.csv --cost ideal --no-report --out out";
    let night = example("night", "night_shift");
    (sandbox.run(&format!("run {flags} --queue-policy night {night}"))).exits(0);
    let starts = numbers(&sandbox.rows("out/jobs.csv"), "starting_time");
    assert_eq!(starts, [20.0, 12.0 * 3600.0, 0.0]);
}

#[test]
fn policies_go_by_level_and_through_threads_and_shards() {
    let sandbox = Sandbox::new();
    let sweep = format!(
        "sweep --machine node:4/core:4 --workload ensemble --njobs 100 --shape 1x2x2 --no-report \
         --routing two:pull,round-robin:two --queue-policy fcfs:fcfs:mine --seed 1,2 {} {}",
        example("two", "two_choices"),
        example("mine", "easy")
    );
    for rest in [
        "--threads 2 --out whole",
        "--shard 0/2 --out a",
        "--shard 1/2 --out b",
    ] {
        sandbox.run(&format!("{sweep} {rest}")).exits(0);
    }
    sandbox.run("merge a b --no-report --out merged").exits(0);
    assert_eq!(sandbox.rows("whole/runs.csv").len(), 4);
    assert_eq!(
        sandbox.read("whole/runs.csv"),
        sandbox.read("merged/runs.csv")
    );
    let array = sandbox.run(&format!("{sweep} --emit flux --shards 2 --out array"));
    array.exits(0).prints(&["--policy=two=python3"]);
}

#[test]
fn a_failed_policy_fails_only_its_runs_and_a_resume_notices_new_code() {
    let policy = r#"test -e mended || exit 3
read hello; echo '{"protocol":1}'
while read line; do case $line in *'"route"'*) echo '{"child":0}';; esac; done"#;
    let sandbox = Sandbox::new().with("first.sh", policy);
    let sweep = format!("sweep {SMALL} --routing pull,first --policy 'first=sh first.sh'");
    sandbox.run(&sweep).exits(1).says(&["exit status: 3"]);
    let resume = sweep.replace("--force", "--resume");
    let sandbox = sandbox.with("first.sh", format!("{policy}\n"));
    sandbox.run(&resume).exits(2);
    let sandbox = sandbox.with("first.sh", policy).with("mended", "");
    sandbox.run(&resume).exits(0);
    let runs = sandbox.rows("out/runs.csv");
    assert_eq!(numbers(&runs, "makespan_s"), [10.0, 20.0]);
}

#[test]
fn a_policy_is_judged_by_its_own_exit_whatever_it_leaves_running() {
    // The helper keeps the policy's output open for as long as hiersim lives.
    let opening = r#"(while kill -0 $PPID; do sleep 0.2; done) 2>/dev/null &
read hello; echo '{"protocol":1}'"#;
    let answers =
        r#"while read line; do case $line in *'"route"'*) echo '{"child":0}';; esac; done"#;
    let run = |rest: &str| {
        let sandbox = Sandbox::new().with("own.sh", format!("{opening}\n{rest}"));
        sandbox.run(&format!(
            "run {SMALL} --routing own --policy 'own=sh own.sh' --policy-timeout 2s"
        ))
    };
    run(answers).exits(0);
    run(&format!("{answers}; exit 4")).refuses(&["as the run ended", "exit status: 4"]);
    run("read line; exit 5").refuses(&["`own` failed", "exit status: 5"]);
    run("read line").refuses(&["`own` failed", "exit status: 0"]);
}

#[test]
fn what_a_bad_policy_said_is_shown() {
    for (flag, script, phrases) in [
        (
            "routing",
            "echo Usage: mine".to_owned(),
            ["it said:      Usage: mine", "hello"],
        ),
        (
            "routing",
            r#"read l; echo '{"protocol":7}'"#.to_owned(),
            ["only protocol 1", ":7}"],
        ),
        (
            "routing",
            format!("{GREETING}; echo out of luck >&2; exit 1"),
            ["exit status: 1", "out of luck"],
        ),
        (
            "routing",
            format!("{GREETING}; printf '{{\"ch'; read never"),
            ["--policy-timeout", "{\"ch"],
        ),
        (
            "routing",
            format!("{GREETING}; echo '{{\"child\":9}}'; read l"),
            ["of its 2 children", "\"route\""],
        ),
        (
            "routing",
            format!("{GREETING}; echo '{{\"kid\":0}}'; read l"),
            ["missing field `child`", "kid"],
        ),
        (
            "routing",
            format!("{GREETING}; echo '{{\"child\":null,\"wake\":[0]}}'; read l"),
            ["no time after now", "\"wake\""],
        ),
        (
            "queue-policy",
            format!("{GREETING}; echo '{{\"attempt\":\"go\"}}'; exec cat >/dev/null"),
            ["`go`", "instance root.0"],
        ),
    ] {
        let sandbox = Sandbox::new().with("bad.sh", script);
        let run = format!("run {SMALL} --{flag} bad --policy 'bad=sh bad.sh' --policy-timeout 2s");
        sandbox.run(&run).refuses(&["`bad` failed"]).says(&phrases);
    }
}

#[test]
fn only_the_command_line_names_a_command_and_a_dry_run_starts_none() {
    let sandbox = Sandbox::new()
        .with(
            "command.toml",
            "policy = 'mine=touch ran'\nrouting = 'mine'\n",
        )
        .with("name.toml", "routing = 'mine'\n");
    sandbox
        .run(&format!("run command.toml {SMALL}"))
        .refuses(&["policy"]);
    sandbox
        .run(&format!("run name.toml {SMALL}"))
        .refuses(&["unknown routing `mine`"]);
    sandbox
        .run(&format!(
            "run name.toml {SMALL} --policy 'mine=touch ran' --dry-run"
        ))
        .exits(0);
    assert!(!sandbox.path("ran").exists());
    sandbox.run("run --policy easy=true").refuses(&["built-in"]);
    sandbox
        .run("run --policy mine")
        .refuses(&["has no command"]);
}

#[test]
fn advice_does_not_pass_over_a_policy_that_fails() {
    let advise = "advise --machine node:2/core:2 --njobs 8 --routing bad --policy bad=false";
    Sandbox::new().run(advise).refuses(&["`bad` failed"]);
}
